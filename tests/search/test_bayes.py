import pickle

import numpy as np
import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from scipy import stats
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import foldwise as fw
from tests.reference import table

SPACE = {"C": stats.loguniform(0.01, 100), "gamma": FloatDistribution(1e-3, 10, log=True)}


def assert_scores_are_scikit_learns(search, X, y, cv, key="mean_test_score", **fit):
    grid = [
        {name: [value] for name, value in params.items()} for params in search.cv_results_["params"]
    ]
    plain = GridSearchCV(search.estimator, grid, cv=cv, scoring=search.scoring, refit=False)
    np.testing.assert_allclose(
        search.cv_results_[key], plain.fit(X, y, **fit).cv_results_[key], atol=1e-9
    )


def test_several_families_and_kinds_of_distribution():
    X, y = table()
    pipe = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    spaces = [
        {
            "scale": [MinMaxScaler(), StandardScaler(), "passthrough"],
            "model__C": stats.expon(),
            "model__tol": stats.uniform(1e-4, 1e-2),
            "model__kernel": CategoricalDistribution(["poly", "rbf"]),
            "model__degree": stats.poisson(2),
        },
        {
            "model": [KNeighborsClassifier()],
            "model__n_neighbors": stats.randint(1, 30),
            "model__weights": np.array(["distance", "uniform"]),
            "model__p": range(1, 3),
        },
    ]
    arguments = {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc", "cv": 3, "random_state": 0}
    search = fw.BayesSearchCV(pipe, spaces, n_iter=5, **arguments).fit(
        X, y, groups=np.arange(90) % 9
    )
    first, second = search.study_.trials[:2]
    assert (first.params["0: scale"], first.params["0: model__kernel"]) == (
        "StandardScaler()",
        "rbf",
    )
    assert (second.params["1: model__n_neighbors"], second.params["1: model__weights"]) == (
        5,
        "uniform",
    )
    assert search.study_.best_value == search.best_score_
    assert_scores_are_scikit_learns(
        search, X, y, search._checked_cv_orig, "mean_test_roc_auc", groups=np.arange(90) % 9
    )
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()


def test_a_seed_gives_one_result_and_a_store_resumes_it(tmp_path):
    X, y = table()
    search = fw.BayesSearchCV(SVC(), SPACE, n_iter=14, cv=3, random_state=0)
    whole = clone(search).fit(X, y)
    clone(search).set_params(n_iter=12, store=tmp_path).fit(X, y)
    resumed = search.set_params(store=tmp_path).fit(X, y)
    assert resumed.cv_results_["params"] == whole.cv_results_["params"]
    assert (resumed.sharing_.restored, resumed.sharing_.fitted) == (36, 6)


def test_all_trials_see_the_same_unseeded_folds_and_share_steps():
    pipe = Pipeline([("scale", MinMaxScaler()), ("model", SVC())])
    search = fw.BayesSearchCV(
        pipe, {"model__cache_size": stats.uniform(50, 50)}, n_iter=8, cv=KFold(3, shuffle=True)
    )
    search.fit(*table())
    assert np.ptp(search.cv_results_["split0_test_score"]) == 0
    assert "MinMaxScaler: 3 fits" in str(search.sharing_)


@pytest.mark.parametrize(
    ("model", "space", "task"),
    [
        (Ridge(), {"alpha": stats.loguniform(1e-3, 1e3)}, "regression"),
        (
            GradientBoostingClassifier(random_state=0, max_depth=1),
            {"n_estimators": IntDistribution(2, 100, step=2)},
            "binary",
        ),
        (
            GradientBoostingClassifier(random_state=0, n_estimators=9),
            {"n_estimators": [2, 4, 9]},
            "binary",
        ),
    ],
)
def test_free_answers_are_reported(model, space, task):
    X, y = table(task)
    search = fw.BayesSearchCV(model, space, n_iter=1, cv=3, random_state=0).fit(X, y)
    assert len(search.cv_results_["params"]) >= 3
    assert search.sharing_.fitted == 3
    assert_scores_are_scikit_learns(search, X, y, 3)


def test_racing_with_another_sampler():
    sampler = optuna.samplers.RandomSampler(0)
    search = fw.BayesSearchCV(SVC(), SPACE, n_iter=10, sampler=sampler, race=True, cv=GroupKFold(5))
    seen = search.fit(*table(n=600), groups=np.arange(600) // 2).cv_results_["n_folds"]
    assert seen.min() < seen[search.best_index_] == 5
    assert search.study_.best_value == search.best_score_


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["grid", "brute force"])
def test_a_sampler_that_runs_out_ends_the_search(kind):
    space, samplers = {"C": [0.1, 1.0, 10.0], "kernel": ["linear", "rbf"]}, optuna.samplers
    sampler = samplers.GridSampler(space) if kind == "grid" else samplers.BruteForceSampler()
    search = fw.BayesSearchCV(SVC(), space, n_iter=50, sampler=sampler, cv=2).fit(*table())
    assert len(search.cv_results_["params"]) == 6
    assert len(search.study_.trials) < 20


@pytest.mark.parametrize(
    ("given", "values"),
    [
        (stats.rv_discrete(values=([0.25, 2.5], [0.5, 0.5])), {"0.25", "2.5"}),
        (CategoricalDistribution([1, 1.0]), {"1", "1.0"}),
    ],
)
def test_candidates_are_the_values_that_were_given(given, values):
    search = fw.BayesSearchCV(Ridge(), {"alpha": given}, n_iter=2, cv=2, random_state=0)
    search.fit(*table("regression"))
    assert {repr(each["alpha"]) for each in search.cv_results_["params"]} == values


@pytest.mark.filterwarnings("ignore")
def test_failed_trials_do_not_end_the_search():
    search = fw.BayesSearchCV(SVC(), {"C": [-1, 1, -2]}, n_iter=6, random_state=0).fit(*table())
    assert search.best_params_ == {"C": 1}


@pytest.mark.parametrize(
    ("space", "arguments", "message"),
    [
        ({"C": 1}, {}, "single value in a list"),
        ([SPACE, {"gama": [1]}], {}, "Did you mean 'gamma'"),
        ([], {}, "is empty"),
        ([1], {}, "must be a dict"),
        (SPACE, {"n_iter": 0}, "n_iter"),
        (SPACE, {"sampler": "tpe"}, "must be an Optuna sampler"),
        ({"C": stats.loguniform(0, 1)}, {}, "'C' has no range"),
        ({"C": stats.uniform(2, -1)}, {}, "'C' has no range"),
        ({"degree": stats.randint(3, 3)}, {}, "'degree' has no range"),
        ({"C": stats.gamma}, {}, "'C' has no range"),
    ],
)
def test_bad_spaces_are_refused(space, arguments, message):
    with pytest.raises(ValueError, match=message):
        fw.BayesSearchCV(SVC(), space, **arguments).fit(*table())
