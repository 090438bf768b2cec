import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import foldwise as fw

X, y = load_iris(return_X_y=True)


def messages(verdict):
    return {finding.code: finding.message for finding in verdict.findings}


def test_high_accuracy_on_rare_labels_is_set_beside_a_constant():
    noise, rare = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 20 == 0
    search = fw.GridSearchCV(LogisticRegression(), {"C": [0.1, 1]})
    models = {"linear": search, "near": KNeighborsClassifier()}
    for result in (fw.nested_cv(search, noise, rare), fw.compare(models, noise, rare)):
        assert result.baseline == pytest.approx(0.95)
        assert "scores 0.950, which is not shown to be beaten" in str(result)
    assert "scores 0.333." in str(fw.compare({"svm": SVC(), "dummy": DummyClassifier()}, X, y))


def test_a_narrow_grid_is_widened_in_powers_of_ten_and_nothing_in_it_matters_most():
    verdict = fw.verdict(fw.GridSearchCV(SVC(), {"C": [0.25, 0.5, 0.75, 1]}).fit(X, y))
    assert "{'C': [0.01, 0.1, 1.0, 10.0, 100.0]}" in messages(verdict)["flat-grid"]
    assert "Matters most" not in str(verdict)


def test_the_simplest_of_several_families_is_named_with_its_family(tmp_path):
    study = fw.Study.create(tmp_path / "study", X, y, folds=3)
    verdict = study.search(models="svm,neighbors", n_jobs=1).verdict()
    family = study.record().results.families[verdict.simplest]
    assert verdict.simplest != verdict.winner
    assert f"The simplest is {family} (" in messages(verdict)["plateau"]
    assert "inert-parameter" not in messages(verdict)
