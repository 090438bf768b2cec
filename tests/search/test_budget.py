import threading
import time
import warnings

import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

import foldwise as fw
from tests.reference import table

ALPHAS = {"alpha": list(range(1, 400))}


class SlowRidge(Ridge):
    def fit(self, X, y):
        time.sleep(0.005)
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (fw.GridSearchCV, {}),
        (fw.GridSearchCV, {"race": True}),
        (fw.RandomizedSearchCV, {"n_iter": 300}),
        (fw.BayesSearchCV, {"n_iter": 10_000}),
        (fw.HalvingGridSearchCV, {"min_resources": 30}),
    ],
)
@pytest.mark.parametrize("seconds", [1e-6, 0.3])
def test_a_budget_returns_the_best_fully_scored_candidate(kind, arguments, seconds):
    search = kind(SlowRidge(), ALPHAS, cv=3, time_budget=seconds, **arguments).fit(
        *table("regression")
    )
    results = search.cv_results_
    complete = results["n_folds"] == 3
    assert 0 < complete.sum() < 100
    assert search.best_score_ == results["mean_test_score"][complete].max()
    assert search.best_estimator_.alpha == search.best_params_["alpha"]


def test_an_abandoned_fit_stops_and_leaves_the_warning_filters_alone():
    filters, threads = list(warnings.filters), set(threading.enumerate())
    grid = [{"n_estimators": [1]}, {"n_estimators": [5000], "oob_score": [True]}]
    search = fw.GridSearchCV(RandomForestRegressor(), grid, cv=2, time_budget=1.5)
    assert search.fit(*table("regression", n=3000)).best_params_ == {"n_estimators": 1}
    for thread in set(threading.enumerate()) - threads:
        thread.join(5)
        assert not thread.is_alive()
    assert warnings.filters == filters


def test_an_ample_budget_changes_nothing():
    X, y = table("regression")
    bounded, free = (fw.GridSearchCV(Ridge(), ALPHAS, time_budget=t).fit(X, y) for t in (1e6, None))
    assert (
        bounded.cv_results_["mean_test_score"].tolist()
        == free.cv_results_["mean_test_score"].tolist()
    )


@pytest.mark.parametrize(
    "option",
    [
        {"time_budget": 0},
        {"fit_timeout": "1"},
        {"race": "yes"},
        {"share": None},
        {"progress": "no"},
        {"store": 3},
        {"client": "tcp://"},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        fw.GridSearchCV(Ridge(), {}, **option).fit(*table("regression"))
