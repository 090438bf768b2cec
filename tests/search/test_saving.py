"""A saved search keeps its verdict and no rows, and one from scikit-learn can get a verdict too."""

import copy
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn import model_selection as original
from sklearn.base import clone
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit
from sklearn.svm import SVC

import foldwise as fw
from tests.reference import table

X, y = table(n=200)
GRID, RELEASED = {"C": [0.01, 1, 100]}, Path(__file__).with_name("released_0.2.0")


def last(results):
    return len(results["params"]) - 1


@pytest.mark.parametrize(
    "search",
    [
        fw.GridSearchCV(SVC(), GRID, scoring="roc_auc", race=True),
        fw.GridSearchCV(SVC(), GRID, refit=last),
        fw.GridSearchCV(SVC(), GRID, refit=fw.simplest, cv=ShuffleSplit(3)),
        fw.HalvingGridSearchCV(SVC(), GRID),
        fw.BayesSearchCV(SVC(), GRID, n_iter=3),
    ],
)
def test_a_saved_search_keeps_its_verdict(search, tmp_path):
    groups = np.arange(200) // 2
    verdict = fw.verdict(search.fit(X, y, groups=groups))
    loaded = copy.deepcopy(pickle.loads(pickle.dumps(search)))
    assert fw.verdict(loaded).to_dict() == verdict.to_dict() and "groups" in verdict.method
    assert fw.verdict(loaded, X, y, groups=groups).interval == verdict.interval
    assert f"{verdict.estimate:.3f}" in fw.report(loaded, tmp_path / "a.html").read_text()
    assert fw.verdict(loaded.fit(X[:100], y[:100])).unit == "rows"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GridSearchCV", {"scoring": ["f1", "roc_auc"], "refit": "roc_auc"}),
        ("GridSearchCV", {"cv": TimeSeriesSplit(4, gap=2)}),
        ("GridSearchCV", {"cv": ShuffleSplit(6, test_size=20, random_state=0)}),
        ("HalvingGridSearchCV", {"random_state": 0}),
    ],
)
def test_with_its_data_scikit_learn_s_search_gets_the_full_verdict(name, options):
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401

    ours, theirs = (
        fw.verdict(getattr(library, name)(SVC(), GRID, **options).fit(X, y), X, y)
        for library in (fw, original)
    )
    assert theirs.method == ours.method and "predictions" in ours.method
    assert (theirs.estimate, *theirs.interval) == pytest.approx((ours.estimate, *ours.interval))
    assert [each.code for each in theirs.findings] == [each.code for each in ours.findings]


def test_scikit_learn_s_folds_are_judged_as_they_were():
    groups = np.arange(200) % 20
    with warnings.catch_warnings(action="ignore"):
        search = original.GridSearchCV(SVC(), GRID).fit(X, y, groups=groups)
    assert fw.verdict(search, X, y, groups=groups).known_groups


def test_scores_that_come_out_otherwise_are_noted():
    search = original.GridSearchCV(SVC(), GRID).fit(X, y, sample_weight=1 + 9 * y)
    verdict = fw.verdict(search, X, y)
    assert verdict.best_score == pytest.approx(search.best_score_)
    assert "other-scores" in {finding.code for finding in verdict.findings}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_searches_pickled_by_0_2_0_load_and_predict_the_same():
    searches, predictions = pickle.loads((RELEASED / "searches.pickle").read_bytes())
    rows, labels = table("regression")
    for search, expected in zip(searches, predictions, strict=True):
        assert search.predict(rows) == pytest.approx(expected)
        assert "fits requested" in str(search.sharing_)
        assert (
            fw.verdict(search).unit == "folds" and fw.verdict(search, rows, labels).unit == "rows"
        )
        assert clone(search).fit(rows, labels).best_params_ == search.best_params_
