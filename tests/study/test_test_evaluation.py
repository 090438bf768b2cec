from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.svm import SVC

import foldwise as fw
from foldwise.errors import InputError
from foldwise.study.test_evaluation import find_gap
from tests.study.tables import numbers


@pytest.mark.parametrize(("score", "severity"), [(0.76, None), (0.74, "note"), (0.73, "warning")])
def test_a_gap_is_a_note_at_95_and_a_warning_at_99_percent(score, severity):
    verdict = SimpleNamespace(estimate=0.8, interval=(0.77, 0.83))
    gap = find_gap(score, (score - 0.04, score + 0.04), verdict, "shuffled")
    assert (gap and gap.severity) == severity


def test_a_gap_that_only_looks_large_is_explained(searched, tmp_path):
    frame = numbers()
    frame.loc[searched.record().study.sealed_rows[:9], ["a", "b", "c"]] *= -1
    study = fw.Study.create(tmp_path / "s", frame, "y", folds=3).search("linear")
    result = study.test()
    gap = study.verdict().estimate - result.score
    assert result.score < study.verdict().interval[0] and not result.findings
    for text in (str(result), str(study), fw.report(study, tmp_path / "a.html").read_text()):
        assert f"{gap:.3f} below the estimate, which is to be expected" in text


def test_an_undefined_score_is_explained(tmp_path):
    frame = numbers().assign(day=np.arange(100))
    frame.loc[:79:3, "y"] = "maybe"
    study = fw.Study.create(tmp_path, frame, "y", time="day", folds=2, metric="neg_log_loss")
    assert "undefined on these rows" in str(study.search("linear").test())


def test_rows_that_the_model_refuses_stay_sealed(searched, tmp_path):
    frame = numbers()
    frame.loc[searched.record().study.sealed_rows[0], "a"] = np.nan
    study = fw.Study.create(tmp_path / "s", frame, "y", folds=3).search(SVC())
    with pytest.raises(InputError, match=r"cannot take the sealed rows: .* NaN\. They stay"):
        study.test()
    assert study.to_dict()["test"] is None
