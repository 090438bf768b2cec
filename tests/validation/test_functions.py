"""The validation functions and halving, beside scikit-learn's."""

import inspect

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose
from sklearn import config_context, model_selection
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import foldwise as fw
from tests.reference import assert_same_results, table
from tests.swap_plugin import NAMES

MODELS = [
    (Ridge(), "regression"),
    (KNeighborsRegressor(), "regression"),
    (KNeighborsClassifier(), "binary"),
    (SVC(), "multiclass"),
    (LGBMRegressor(n_estimators=3, verbose=-1, min_child_samples=5), "regression"),
]


def test_a_whole_import_line_can_move():
    ours = {*fw.__all__, "FixedThresholdClassifier", "TunedThresholdClassifierCV"}
    for name in set(model_selection.__all__) - ours:
        if not name.startswith("Base") and not name.endswith("Display"):
            assert getattr(fw, name) is getattr(model_selection, name)


class Untagged(BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, 0] <= 0

    def predict_proba(self, X):
        return np.column_stack([X[:, 0] > 0, X[:, 0] <= 0]).astype(float)


def test_probabilities_of_a_model_that_is_not_tagged_a_classifier():
    X, y = table()
    predicted = fw.cross_val_predict(Untagged(), X, y, method="predict_proba")
    assert_allclose(predicted, Untagged().predict_proba(X))


@pytest.mark.parametrize("model", [Ridge(), make_pipeline(StandardScaler(), Ridge())])
def test_held_out_rows_with_other_columns_fail_as_in_scikit_learn(model):
    X = pd.DataFrame({"level": list("abcabcabdabd")})
    pipe = make_pipeline(FunctionTransformer(pd.get_dummies), model)
    with pytest.raises(ValueError, match="feature names should match"):
        fw.cross_val_predict(pipe, X, np.arange(12.0), cv=2)


@pytest.mark.parametrize("name", NAMES)
def test_signatures_extend_scikit_learns(name):
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401

    ours, theirs = (
        inspect.signature(getattr(module, name)).parameters for module in (fw, model_selection)
    )
    assert list(ours)[: len(theirs)] == list(theirs)
    assert all(repr(ours[key].default) == repr(each.default) for key, each in theirs.items())
    assert "progress : bool" in getattr(fw, name).__doc__


@pytest.mark.parametrize(("model", "task"), MODELS, ids=repr)
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("cross_val_score", {}),
        ("cross_val_predict", {}),
        ("learning_curve", {"train_sizes": [0.5, 1.0], "shuffle": True, "random_state": 0}),
        (
            "validation_curve",
            {"param_name": "standardscaler__with_std", "param_range": [True, False]},
        ),
        ("permutation_test_score", {"n_permutations": 4}),
        (
            "permutation_test_score",
            {"n_permutations": 4, "cv": GroupKFold(3), "groups": np.arange(90) % 6},
        ),
    ],
)
def test_functions_match(name, arguments, model, task):
    pipe = make_pipeline(StandardScaler(), model)
    ours, theirs = (
        getattr(module, name)(pipe, *table(task), **arguments) for module in (fw, model_selection)
    )
    for pair in zip(ours, theirs, strict=True):
        assert_allclose(*pair, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "resource", [{}, {"resource": "n_neighbors", "min_resources": 2, "max_resources": 20}]
)
def test_halving_matches(resource):
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401

    grid = {"p": [1, 2, 3], "weights": ["uniform", "distance"]}
    ours, theirs = (
        module.HalvingGridSearchCV(KNeighborsClassifier(), grid, random_state=0, **resource).fit(
            *table(n=300)
        )
        for module in (fw, model_selection)
    )
    assert_same_results(ours, theirs)
    assert ours.best_params_ == theirs.best_params_
    assert ours.sharing_.fitted < ours.sharing_.requested


def grouped_noise():
    """Each group has its own place and its own random label."""
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(60), 5)
    return (
        rng.normal(size=(60, 5))[groups] + rng.normal(scale=0.01, size=(300, 5)),
        rng.integers(2, size=60)[groups],
        groups,
    )


@pytest.mark.parametrize("cv", [None, 3])
def test_groups_make_default_folds_group_aware(cv):
    X, y, groups = grouped_noise()
    model = KNeighborsClassifier(1)
    assert fw.cross_val_score(model, X, y, cv=cv).mean() > 0.95
    assert fw.cross_val_score(model, X, y, groups=groups, cv=cv).mean() < 0.7
    assert fw.GridSearchCV(model, {}, cv=cv).fit(X, y, groups=groups).best_score_ < 0.7
    with config_context(enable_metadata_routing=True):
        assert fw.GridSearchCV(model, {}, cv=cv).fit(X, y, groups=groups).best_score_ < 0.7
        assert fw.cross_val_score(model, X, y, params={"groups": groups}, cv=cv).mean() < 0.7


@pytest.mark.parametrize("kind", [fw.GridSearchCV, model_selection.GridSearchCV])
@pytest.mark.parametrize("inner", [3, GroupKFold(3)])
def test_groups_reach_a_nested_search(kind, inner):
    X, y, groups = grouped_noise()
    pipe = make_pipeline(
        StandardScaler(), kind(KNeighborsClassifier(), {"n_neighbors": [1, 2]}, cv=inner)
    )
    result = fw.cross_validate(pipe, X, y, groups=groups, cv=3, return_estimator=True)
    assert all(each[-1].best_score_ < 0.8 for each in result["estimator"])


@pytest.mark.filterwarnings("error")
def test_a_nested_search_s_own_splitter_keeps_groups_whole_too():
    X, y, groups = grouped_noise()
    search = fw.GridSearchCV(KNeighborsClassifier(1), {}, cv=StratifiedKFold(3))
    fitted = fw.cross_validate(search, X, y, groups=groups, return_estimator=True)["estimator"]
    assert all(each.best_score_ < 0.75 and type(each.cv) is StratifiedKFold for each in fitted)


def test_too_few_groups():
    with pytest.raises(ValueError, match="2 groups, too few for 5 folds"):
        fw.cross_val_score(SVC(), *table(), groups=np.arange(90) % 2)


def test_incremental_learning_refuses_what_it_cannot_do():
    with pytest.raises(ValueError, match="need separate fits"):
        fw.learning_curve(
            SGDClassifier(), *table(), exploit_incremental_learning=True, fit_timeout=1, cv=KFold()
        )
