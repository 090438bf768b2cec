"""Code that writes into its input changes neither other candidates nor the user's data."""

import copy

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

import foldwise as fw
from foldwise.engine.copies import may_write
from tests import writers
from tests.reference import same_search, table

X, y = table("regression")
WEIGHTS = np.linspace(1, 9, 90)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
@pytest.mark.parametrize("share", [True, False])
@pytest.mark.parametrize("into", writers.ARGUMENTS)
def test_a_model_that_writes(into, share, container):
    same_search(
        writers.WritingRegressor(into),
        {"strength": [1, 2, 3]},
        container(X),
        y,
        {"sample_weight": WEIGHTS},
        {"share": share},
        refit=False,
        return_train_score=True,
        shares=False,
    )


@pytest.mark.parametrize("into", writers.ARGUMENTS)
def test_a_step_or_a_branch_that_writes(into):
    step = writers.WritingStep(into)
    union = FeatureUnion([("a", step), ("b", StandardScaler())])
    grid = {"step": [step, "passthrough", union], "model__alpha": [1, 9]}
    model = Pipeline([("step", step), ("model", Ridge())])
    same_search(model, grid, X, y, refit=False, shares=True)
    grid = {"step__b__with_std": [True, False], "model__alpha": [1, 9]}
    same_search(model.set_params(step=union), grid, X, y, refit=False, shares=True)


def test_a_shared_fit_that_writes_gives_way_to_plain_ones():
    model = make_pipeline(SelectKBest(writers.writing_f_test), Ridge())
    search = same_search(model, {"selectkbest__k": [2, 4]}, X, y, refit=False, shares=True)
    assert any(work.how == "it writes into its input" for work in search.sharing_._fits)


@pytest.mark.parametrize("name", writers.WRITING_SCORERS)
@pytest.mark.parametrize("model", [Ridge(), make_pipeline(StandardScaler(), Ridge())], ids=repr)
def test_a_scorer_that_writes(model, name):
    bare = isinstance(model, Ridge)
    grid = {"alpha" if bare else "ridge__alpha": [1, 1, 9, 99]}
    fit = {"sample_weight": WEIGHTS} if bare and name == "weights" else {}
    scoring, shares = writers.WRITING_SCORERS[name], name not in ("rows", "model")
    same_search(model, grid, X, y, fit, scoring=scoring, shares=shares)


def test_training_scores_leave_the_next_steps_input_alone():
    model = make_pipeline(MinMaxScaler(copy=False), Ridge())
    grid = {"ridge__alpha": [1, 9]}
    same_search(model, grid, X.copy(), y, return_train_score=True, shares=False)


class Counting(Ridge):
    def fit(self, X, y, counter):
        counter.calls += 1
        return super().fit(X, y * counter.calls)


class Counter:
    calls = 0


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_fit_has_its_own_stateful_parameter(n_jobs):
    with joblib.parallel_config("threading"):
        scores = fw.cross_val_score(Counting(), X, y, params={"counter": Counter()}, n_jobs=n_jobs)
    np.testing.assert_allclose(scores, fw.cross_val_score(Ridge(), X, y))


@pytest.mark.parametrize("into", writers.ARGUMENTS)
def test_the_refit_leaves_the_users_data_alone(into):
    given = copy.deepcopy((X, y, WEIGHTS))
    fw.GridSearchCV(writers.WritingRegressor(into), {}).fit(*given[:2], sample_weight=given[2])
    assert all(map(np.array_equal, given, (X, y, WEIGHTS)))


def test_only_settings_that_work_in_place_cost_a_library_model_a_copy():
    assert not may_write(make_pipeline(StandardScaler(), SelectKBest(), Ridge()))
    assert may_write(make_pipeline(make_pipeline(StandardScaler(copy=False)), Ridge()))
    assert may_write(FunctionTransformer(np.nan_to_num, kw_args={"copy": False}))


def test_members_that_undo_each_others_writes():
    model = BaggingRegressor(writers.WritingRegressor("y"), random_state=0)
    grid = {"n_estimators": [1, 11]}  # eleven writes bring the target back to what it was
    same_search(model, grid, X, y.copy(), refit=False, return_train_score=True, shares=False)
