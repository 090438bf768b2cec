"""One metric decides, one ranking follows, and the winner is first in it."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import RepeatedStratifiedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw
from foldwise.search.fitted import results_of
from tests.reference import table

pytestmark = pytest.mark.filterwarnings("ignore")

RARE = make_classification(2000, weights=[0.9], class_sep=0.6, random_state=0)
CLASS_WEIGHTS = {"class_weight": [None, "balanced"]}
DEPTHS = DecisionTreeClassifier(random_state=0), {"max_depth": range(1, 10)}


def both_metrics(model, X, y):
    return {name: get_scorer(name)(model, X, y) for name in ("accuracy", "recall")}


@pytest.mark.parametrize("refit", ["recall", fw.simplest.on("recall")])
@pytest.mark.parametrize("scoring", [["accuracy", "recall"], both_metrics])
def test_the_metric_that_refit_names_decides_everywhere(scoring, refit):
    options = {"cv": 10, "scoring": scoring, "refit": refit, "race": True}
    search = fw.GridSearchCV(LogisticRegression(), CLASS_WEIGHTS, **options).fit(*RARE)
    assert search.best_params_ == {"class_weight": "balanced"}
    assert fw.verdict(search).metric == "recall"
    nested = fw.nested_cv(search, *RARE, cv=3)
    assert nested.winners == [search.best_params_] * 3 and nested.estimate == pytest.approx(
        fw.verdict(search).estimate, abs=0.03
    )
    bayes = fw.BayesSearchCV(
        LogisticRegression(), CLASS_WEIGHTS, n_iter=6, random_state=0, **options
    )
    assert bayes.fit(*RARE).study_.best_params == search.best_params_


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (fw.GridSearchCV, {"race": True}),
        (fw.GridSearchCV, {"time_budget": 1e-6}),
        (fw.GridSearchCV, {"refit": fw.simplest}),
        (fw.GridSearchCV, {"refit": lambda results: results["mean_test_score"].argmin()}),
        (fw.HalvingGridSearchCV, {"random_state": 0}),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_the_winner_is_rank_one(kind, options, seed):
    search = kind(*DEPTHS, **options).fit(*table(n=300, seed=seed))
    assert search.cv_results_["rank_test_score"].argmin() == search.best_index_
    assert search.cv_results_["rank_test_score"][search.best_index_] == 1
    assert results_of(search).order[0] == fw.verdict(search).winner == search.best_index_


@pytest.mark.parametrize(
    "cv",
    [
        2,
        RepeatedStratifiedKFold(n_repeats=6, random_state=0),
        ShuffleSplit(9, random_state=0),
        TimeSeriesSplit(),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_the_verdict_s_simplest_is_the_one_that_the_rule_picks(cv, seed):
    X, y = make_classification(300, n_informative=6, random_state=seed)
    said = fw.verdict(fw.GridSearchCV(*DEPTHS, cv=cv).fit(X, y)).simplest
    assert said == fw.GridSearchCV(*DEPTHS, cv=cv, refit=fw.simplest).fit(X, y).best_index_


@pytest.mark.parametrize("error_score", [np.nan, 0])
@pytest.mark.parametrize(
    "bad",
    [KNeighborsClassifier(-1), KNeighborsClassifier(500), SVC()],
    ids=["in fit", "in predict", "lacks the method"],
)
@pytest.mark.parametrize("race", [False, True])
def test_a_failed_candidate_costs_the_others_nothing(bad, error_score, race):
    def judged(*more):
        models = [KNeighborsClassifier(15), KNeighborsClassifier(35), *more]
        options = {"scoring": "neg_brier_score", "error_score": error_score, "race": race}
        search = fw.GridSearchCV(Pipeline([("model", SVC())]), {"model": models}, **options)
        return fw.verdict(search.fit(*table(n=400)))

    alone, beside = judged(), judged(bad)
    for name in ("winner", "estimate", "interval", "method", "plateau", "simplest"):
        assert getattr(beside, name) == getattr(alone, name)
    assert "failed-fits" in {finding.code for finding in beside.findings}


def test_a_failed_candidate_takes_no_place_in_the_next_round():
    options = {"scoring": "neg_mean_squared_error", "error_score": 0, "random_state": 0}
    search = fw.HalvingGridSearchCV(Ridge(), {"alpha": [-1, -2, -3, 1, 1e3, 1e6]}, **options)
    assert search.fit(*table("regression", n=300)).best_params_ == {"alpha": 1}


@pytest.mark.parametrize(
    "kind",
    [
        fw.GridSearchCV,
        fw.RandomizedSearchCV,
        fw.HalvingGridSearchCV,
        fw.HalvingRandomSearchCV,
        fw.BayesSearchCV,
    ],
)
def test_a_fit_set_on_scikit_learn_s_classes_does_not_replace_ours(kind, monkeypatch):
    # As MLflow's autologging does.
    for parent in kind.__mro__:
        if parent.__module__.startswith("sklearn.model_selection"):
            monkeypatch.setattr(parent, "fit", lambda *_, **__: 1 / 0, raising=False)
    assert kind(DummyClassifier(), {"random_state": [1, 2]}).fit(*table()).sharing_.requested
