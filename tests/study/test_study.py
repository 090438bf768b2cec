import json
import pickle
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import confusion_matrix, r2_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

import foldwise as fw
from foldwise.errors import InputError
from foldwise.table import Options, prepare
from tests.study.tables import mixed, numbers


def codes(result):
    return [finding.code for finding in result.findings]


def test_scores_are_scikit_learns_on_the_same_rows(searched):
    data, model = prepare(numbers(), Options(target="y", folds=3)), searched.model
    scores = cross_val_score(model, data.train.X, data.train.y, cv=data.folds, scoring="roc_auc")
    verdict, result = searched.verdict(), searched.test()
    assert (verdict.best_score, verdict.std) == pytest.approx((scores.mean(), scores.std()))
    X, y = data.test.X, data.test.y
    assert result.score == pytest.approx(roc_auc_score(y, model.predict_proba(X)[:, 1]))
    assert result.interval[0] < result.score < result.interval[1] <= 1
    assert result.to_dict()["confusion"] == confusion_matrix(y, model.predict(X)).tolist()


def test_verdict_takes_a_study(searched):
    assert fw.verdict(searched) == searched.verdict()
    with pytest.raises(InputError, match="holds its own data"):
        fw.verdict(searched, [[0]], [0])


def test_the_test_set_is_scored_once(searched):
    assert searched.to_dict()["test"] is None and "is sealed" in str(searched)
    first = searched.test()
    (searched.path / "sealed.parquet").unlink()
    again = fw.Study.open(searched.path).search("linear").test()
    assert again == first and again.opened == 1 and "test-reopened" not in codes(again)


def test_a_later_search_reopens_the_test(searched):
    first = searched.test()
    searched.search(SVC(), {"C": [0.1, 1]})
    assert "test-reopened" in codes(searched.verdict()) and "before the latest" in str(searched)
    second = searched.test()
    assert (second.opened, second.first_score) == (2, first.score)
    assert "test-reopened" in str(second) and searched.test().opened == 2
    assert [each.score for each in searched.record().study.openings] == [first.score, second.score]
    with warnings.catch_warnings(action="error"):  # it is about the score, not about new rows
        assert searched.predict(numbers()).attrs["findings"][0]["code"] == "test-reopened"


def test_searches_add_up_and_count_each_candidate_once(searched):
    linear = searched.verdict().n_candidates
    searched.search(KNeighborsClassifier(), {"n_neighbors": [3, 5]})
    searched.search(KNeighborsClassifier(), {"n_neighbors": [3, 5, 7]})
    verdict, board = searched.verdict(), searched.leaderboard()
    assert verdict.n_candidates == linear + 3 and "reused-folds" in codes(verdict)
    assert dict(zip(board.model, board.candidates, strict=True))["KNeighborsClassifier"] == 3
    assert board["mean"][0] == verdict.best_score == board["mean"].max()


def test_widening_a_grid_on_noise_gains_nothing(tmp_path):
    random = np.random.default_rng(0)
    best, estimates = [], []
    for trial in range(4):
        X, y = random.normal(size=(80, 5)), random.integers(2, size=80)
        study = fw.Study.create(tmp_path / str(trial), X, y, metric="accuracy", folds=3)
        for gamma in (0.03, 0.3, 1, 3):
            study.search(SVC(), {"C": np.logspace(-1, 3, 5), "gamma": [gamma, 2 * gamma]})
        best.append(study.verdict().best_score)
        estimates.append(study.verdict().estimate)
    assert np.mean(best) > 0.57 and np.mean(estimates) < np.mean(best) - 0.04


def test_sealed_features_change_nothing_but_the_test_score(searched, tmp_path):
    changed = numbers()
    changed.loc[searched.record().study.sealed_rows, ["a", "b", "c"]] *= -3
    other = fw.Study.create(tmp_path / "other", changed, "y", folds=3).search("linear")
    assert other.to_dict() == searched.to_dict()
    pd.testing.assert_frame_equal(other.predict(numbers()), searched.predict(numbers()))
    assert other.test().score < 0.5 < searched.test().score
    assert "test-gap" in codes(other.test()) and "test-gap" in codes(other.verdict())
    assert "test-gap" not in codes(searched.test())


def test_searching_does_not_read_the_sealed_rows(fresh):
    (fresh.path / "sealed.parquet").unlink()
    assert fresh.search("linear").verdict().estimate > 0.7
    with pytest.raises(InputError, match=r"sealed\.parquet .* missing or damaged"):
        fresh.test()


def test_arrays_give_what_a_frame_gives(searched, tmp_path):
    frame = numbers()
    X = frame[["a", "b", "c"]].to_numpy()
    study = fw.Study.create(tmp_path / "s", X, target=list(frame.y), folds=3).search(["linear"])
    assert study.verdict().best_score == pytest.approx(searched.verdict().best_score)
    assert list(study.predict(X).prediction) == list(study.model.predict(X))


def test_arrays_with_groups_and_an_excluded_column(tmp_path):
    X = numbers().assign(y=0).to_numpy()
    study = fw.Study.create(tmp_path, X, numbers().y, group=np.arange(100) // 2, folds=2)
    assert study.design.excluded["column_4"] == "constant"
    assert list(study.search(SVC()).predict(X).prediction) == list(study.model.predict(X[:, :3]))


def test_the_verdict_tells_of_excluded_columns(tmp_path):
    study = fw.Study.create(tmp_path, numbers().assign(told=numbers().y), "y", folds=2)
    assert codes(study.search(SVC()).verdict())[0] == "target-leak"


def test_a_target_given_as_its_own_column_is_no_feature(tmp_path):
    frame = numbers()
    study = fw.Study.create(tmp_path, frame, target=frame.y)
    assert list(study.design.kinds) == ["a", "b", "c"] and study.design.schema.target == "y"


@pytest.mark.parametrize("split", ["group", "time"])
def test_weights_and_splits_given_as_values(split, tmp_path):
    frame, random = numbers(), np.random.default_rng(1)
    y, weights = frame.a + random.normal(size=100), random.uniform(0.1, 2, 100)
    given = {split: np.arange(100) // 4, "weight": weights, "drop": [split] * (split == "time")}
    study = fw.Study.create(tmp_path, frame[["a", "b"]], y.rename("z"), folds=3, **given)
    record = study.search(Ridge(), {"alpha": [5.0]}, nested=True).record()
    X, y, w = (np.asarray(v)[record.study.train_rows] for v in (frame[["a", "b"]], y, weights))
    expected = []
    for fold in record.results.cv.folds:
        model = Ridge(5.0).fit(X[fold.train], y[fold.train], w[fold.train])
        expected.append(
            r2_score(y[fold.test], model.predict(X[fold.test]), sample_weight=w[fold.test])
        )
    assert study.design.scheme == split and record.results.scores[0] == pytest.approx(expected)
    assert record.study.nested[0] == pytest.approx(np.mean(expected))
    assert "Residuals" in str(study.test()) and "Nested" in str(study)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": "a"}, "the target is 'y' there and 'a' now"),
        ({"metric": "f1"}, "the metric is 'roc_auc' there and 'f1' now"),
        ({"seed": 1}, "seed of the split is 0 there and 1 now"),
        ({"folds": 4}, "folds is 3 there and 4 now"),
        ({"drop": "c"}, "features include 'c' only there"),
        ({"data": numbers().assign(b=lambda f: f.b + (f.index == 7))}, "data differs in 'b'"),
        ({"data": numbers(seed=1)}, "data differs"),
        ({"metrik": "f1"}, "Did you mean 'metric'"),
        ({"target": [1, 2]}, "one value for each of the 100 rows"),
    ],
)
def test_another_study_is_refused(searched, change, message):
    before = {file: file.read_bytes() for file in searched.path.glob("*.*")}
    with pytest.raises(InputError, match=message):
        fw.Study.create(searched.path, **{"data": numbers(), "target": "y", "folds": 3} | change)
    assert before == {file: file.read_bytes() for file in searched.path.glob("*.*")}


def test_a_study_without_a_search_says_so(fresh):
    assert fresh.to_dict()["winner"] is None and "No search" in fresh._repr_html_()
    for ask in (fresh.verdict, fresh.test, lambda: fresh.predict(numbers())):
        with pytest.raises(InputError, match="No search has finished"):
            ask()


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    path = tmp_path_factory.mktemp("mixed")
    return fw.Study.create(path, mixed(), "y", drop="amount", folds=2).search("svm")


def test_the_same_mixed_table_continues_the_study(everything):
    assert set(everything.design.kinds.values()) == {"number", "category", "date", "text"}
    again = fw.Study.create(everything.path, mixed(), "y", drop="amount", folds=2)
    assert again.to_dict() == everything.to_dict()


def test_predictions_cope_with_new_rows(everything):
    new = mixed(6, seed=1).iloc[:, ::-1].set_axis(list("uvwxyz"))
    new = new.assign(colour="pink", joined=None, remark=None, size=[9, 10, 11, 12, 13, 1e6])
    with pytest.warns(UserWarning) as caught:
        predicted = everything.predict(new)
    found = {finding["code"] for finding in predicted.attrs["findings"]}
    assert found == {"unseen-category", "empty-column", "out-of-range"} and len(caught) >= 3
    assert list(predicted) == ["prediction", "probability_=churn", "probability_stay"]
    assert list(predicted.index) == list("uvwxyz")
    assert list(predicted.iloc[:, 1:].idxmax(axis=1)) == list("probability_" + predicted.prediction)
    with pytest.raises(InputError, match="missing: 'colour'"):
        everything.predict(new.drop(columns="colour"))


def test_the_model_loads_without_foldwise(everything, tmp_path):
    mixed().to_csv(tmp_path / "new.csv", index=False)
    script = (
        "import sys, joblib, pandas; sys.modules['foldwise'] = None\n"
        "model = joblib.load(sys.argv[1])\n"
        "print(model.predict_proba(pandas.read_csv('new.csv'))[:, 0].tolist())"
    )
    command = [sys.executable, "-c", script, everything.path / "model.pkl"]
    loaded = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert isinstance(everything.model, Pipeline)
    assert loaded == pytest.approx(list(everything.predict(mixed())["probability_=churn"]))


def test_showing_and_reporting_unpickle_nothing(searched, monkeypatch, tmp_path):
    searched.test()
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    study = fw.Study.open(searched.path)
    assert "linear" in str(study) and study.to_dict()["test"]["opened"] == 1
    assert "roc_auc" in study._repr_html_()
    assert "roc_auc" in fw.report(study, tmp_path / "page.html").read_text()


def test_the_nested_score_is_that_of_the_winners_search(fresh):
    good = fresh.search(SVC(), nested=True).to_dict()["nested"]
    fresh.search(KNeighborsClassifier(1), nested=True)
    assert fresh.to_dict()["nested"] == good and fresh.record().study.nested[0] == good["estimate"]
    assert str(fresh).count("Nested cross-validation of") == 2


class Slow(SVC):
    def fit(self, X, y):
        time.sleep(1.5 * (self.C == 1))
        return super().fit(X, y)


@pytest.mark.filterwarnings("ignore")
def test_a_search_that_timed_out_is_finished_with_more_time(tmp_path):
    study = fw.Study.create(tmp_path, numbers(), "y", folds=2)
    for limit, searches, failed in ((1, 1, True), (1.0, 1, True), (None, 2, False), (9, 2, False)):
        verdict = study.search(Slow(), {"C": [1, 2]}, fit_timeout=limit, n_jobs=1).verdict()
        assert len(study.record().study.searches) == searches and verdict.n_candidates == 2
        assert ("failed-fits" in codes(verdict)) == failed


def test_options_may_come_from_numpy_and_pandas(tmp_path):
    numbers().to_csv(file := tmp_path / "a.csv", index=False)
    options = {"folds": np.int64(3), "drop": numbers().columns[1:3]}
    study = fw.Study.create(tmp_path / "s", file, "y", **options).search("linear", nested=True)
    command = "foldwise run a.csv --target y --drop b,c --folds 3 --models linear --nested"
    assert study.record().recipe["Command"] == command


def test_folds_in_time_keep_each_date_whole_and_a_calibration_walks_forward(tmp_path):
    frame = numbers(240).assign(day=np.arange(240) // 7)
    study = fw.Study.create(tmp_path, frame, "y", time="day", folds=3).search("svm", nested=True)
    record = study.record()
    days = frame.day.to_numpy()[record.study.train_rows]
    expected = fw.GroupTimeSeriesSplit(3).split(days, groups=days)
    assert [list(f.test) for f in record.results.cv.folds] == [list(test) for _, test in expected]
    assert record.verdict.unit == "blocks of time" and not record.verdict.known_groups
    assert b"foldwise" not in (study.path / "model.pkl").read_bytes()
    assert study.test().interval[0] < study.test().score
