import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from sklearn.svm import SVC

import foldwise as fw
from tests.reference import table

GRID = {"C": [0.001, 1], "gamma": [1e-5, 0.1, 10, 100]}


def raced(*data, model=None, grid=GRID, fit=None, **arguments):
    search = fw.GridSearchCV(
        SVC() if model is None else model, grid, **{"cv": 10, "race": True} | arguments
    )
    return search.fit(*data, **(fit or {}))


@pytest.mark.parametrize(
    "scoring", ["accuracy", "f1", "roc_auc", lambda model, X, y: model.score(X, y)]
)
def test_hopeless_candidates_are_dropped_and_scores_are_unchanged(scoring):
    X, y = table(n=1000)
    search, full = raced(X, y, scoring=scoring), raced(X, y, scoring=scoring, race=False)
    results, seen = search.cv_results_, search.cv_results_["n_folds"]
    assert seen.sum() < 50
    assert seen[search.best_index_] == 10
    assert search.best_score_ > full.best_score_ - 0.005
    assert (
        results["rank_test_score"][seen < 10].min() > results["rank_test_score"][seen == 10].max()
    )
    for fold in range(10):
        ours, theirs = (s.cv_results_[f"split{fold}_test_score"] for s in (search, full))
        np.testing.assert_allclose(ours[seen > fold], theirs[seen > fold])
        assert np.isnan(ours[seen <= fold]).all()


def test_few_rows_few_groups_and_time_series_get_more_folds():
    X, y = table(n=1000)
    assert raced(X, y).cv_results_["n_folds"].min() == 1
    assert raced(X[:80], y[:80]).cv_results_["n_folds"].min() >= 3
    grouped = raced(X, y, cv=GroupKFold(10), fit={"groups": np.arange(1000) // 50})
    assert 3 <= grouped.cv_results_["n_folds"].min() < 10
    assert 4 <= raced(X, y, cv=TimeSeriesSplit(8)).cv_results_["n_folds"].min() < 8


def test_what_a_shared_fit_answers_for_free_is_kept():
    X, y = table("regression", n=1000)
    assert (raced(X, y, model=Ridge(), grid={"alpha": [1, 1e6]}).cv_results_["n_folds"] == 10).all()
    forest = RandomForestRegressor(random_state=0)
    search = raced(X, y, model=forest, grid={"max_depth": [1, 6], "n_estimators": [1, 9]}, cv=5)
    assert search.cv_results_["n_folds"].tolist() == [1, 1, 5, 5]


class FailsLate(RegressorMixin, BaseEstimator):
    def __init__(self, alpha=1):
        self.alpha = alpha

    def fit(self, X, y):
        if self.alpha == 1 and X[-1, 0] != 99:
            raise ValueError("the last fold")
        self.model_ = Ridge(self.alpha).fit(X[:-1], y[:-1])
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.mark.filterwarnings("ignore")
def test_a_leader_that_fails_late_hands_over():
    X, y = table("regression", n=1000)
    X[-1, 0] = 99
    search = raced(X, y, model=FailsLate(), grid={"alpha": [1, 1e4, 1e7]})
    assert search.best_params_ == {"alpha": 1e4}


def test_a_refit_rule_chooses_among_finishers():
    search = raced(*table(n=1000), refit=lambda results: results["mean_test_score"].argmin())
    assert search.cv_results_["n_folds"][search.best_index_] == 10
