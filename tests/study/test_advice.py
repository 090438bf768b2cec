import re

from sklearn.linear_model import Ridge

import foldwise as fw
from tests.study.tables import numbers


def messages(study):
    return {finding.code: finding.message for finding in study.verdict().findings}


def regression(folder):
    frame = numbers()
    return fw.Study.create(folder / "study", frame.assign(y=frame.a + frame.b**3), "y", folds=5)


def test_a_config_is_offered_a_line_that_it_can_take(tmp_path):
    config, estimator = tmp_path / "own.toml", 'estimator = "sklearn.linear_model.Ridge"\n'
    config.write_text(estimator + "grid = { alpha = [1000, 10000] }")
    study = regression(tmp_path).search(config=config)
    before = study.verdict().best_score
    config.write_text(estimator + re.search(r"grid = \{.*\}", messages(study)["grid-edge"])[0])
    assert study.search(config=config).verdict().best_score > before
    assert "refit=" not in str(study)


def test_python_is_offered_python(tmp_path):
    study = regression(tmp_path).search(Ridge(), {"alpha": [1000, 10000]})
    assert "{'alpha': [" in messages(study)["grid-edge"]


def test_the_catalogue_is_offered_no_grid(tmp_path):
    frame = numbers()
    study = fw.Study.create(tmp_path, frame.assign(y=frame.a * frame.b * frame.c), "y")
    edge = messages(study.search("svm"))["grid-edge"]
    assert edge.startswith("The best") and "{" not in edge and "--budget" in edge
