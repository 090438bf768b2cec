"""Inputs on which a careless shortcut would change scores."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from numpy.testing import assert_array_equal
from scipy.stats import ks_2samp
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, RadiusNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier

import foldwise as fw
from foldwise.shortcuts import Data, _inputs, shortcuts_for
from tests.reference import documents, same_search, shared, table

DISTORTIONS = {
    "far": lambda X: X + 10_000,
    "float32": lambda X: X.astype(np.float32),
    "unscaled": lambda X: X * 10.0 ** np.arange(-3, X.shape[1] - 3).clip(max=4),
    "collinear": lambda X: np.c_[X, X[:, :2] + 1e-6 * X[:, 2:4]],
    "dependent": lambda X: np.c_[X, X[:, 0] + X[:, 1], np.ones(len(X))],
    "coarse": np.round,
    "sparse": lambda X: scipy.sparse.csr_array(np.round(X)),
    "repeated": lambda X: X[np.arange(len(X)) % 17],
    "wide-coarse": lambda X: np.tile(np.sign(X), 3),
    "wide-far": lambda X: np.tile(X, 3) + 1e6,
}
NEAR = {"n_neighbors": [1, 2, 3, 8, 12], "weights": ["uniform", "distance"], "p": [1, 2]}
RANKED = {"scoring": ["accuracy", "roc_auc"], "refit": False}
MODELS = {
    "svc": (SVC(), {"C": [0.1, 100], "gamma": [0.01, 1, 50]}, "binary", RANKED),
    "svc-linear": (SVC(kernel="linear", max_iter=2000), {"C": [0.1, 1]}, "multiclass", {}),
    "svr": (SVR(), {"C": [1, 100], "gamma": ["scale", 0.5]}, "regression", {}),
    "ridge": (Ridge(), {"alpha": [0, 1e-9, 1e-3, 10]}, "regression", {}),
    "ridge-classifier": (RidgeClassifier(), {"alpha": [1e-6, 1]}, "binary", RANKED),
    "lasso": (Lasso(), {"alpha": [1e-5, 1e-2, 1]}, "regression", {}),
    "logistic": (LogisticRegression(), {"C": [0.01, 1e4]}, "binary", RANKED),
    "neighbors": (KNeighborsClassifier(), NEAR, "binary", RANKED),
    "neighbors-regressor": (KNeighborsRegressor(), NEAR, "regression", {}),
    "pca-tree": (
        make_pipeline(StandardScaler(), PCA(), DecisionTreeRegressor(random_state=0)),
        {"pca__n_components": [1, 4], "decisiontreeregressor__max_depth": [2, None]},
        "regression",
        {},
    ),
}

DECLINED = {"lasso float32", "lasso sparse", "logistic float32", "pca-tree sparse"}
DECLINED |= {"ridge sparse", "ridge-classifier sparse", "svc-linear unscaled"}


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize("name", MODELS)
def test_scores_survive_awkward_data(name, distortion):
    model, grid, task, arguments = MODELS[name]
    X, y = table(task)
    if (name, distortion) == ("pca-tree", "sparse"):
        model = model[1:]
        grid = {"pca__n_components": [1, 4], "pca__random_state": [0]}
    same_search(
        model,
        grid,
        DISTORTIONS[distortion](X),
        y,
        shares=f"{name} {distortion}" not in DECLINED,
        **arguments,
    )


@pytest.mark.parametrize("distortion", ["far", "collinear", "dependent", "unscaled"])
@pytest.mark.parametrize("model", [Ridge(1e-8), Ridge(), LinearRegression()], ids=repr)
def test_leave_one_out_on_awkward_data(model, distortion):
    X, y = table("regression", n=25)
    same_search(
        model,
        {},
        DISTORTIONS[distortion](X),
        y,
        cv=LeaveOneOut(),
        scoring="neg_mean_squared_error",
        shares=type(model) is Ridge or distortion == "far",
    )


@pytest.mark.parametrize(
    ("model", "task", "scoring"),
    [
        (Ridge(), "regression", ["neg_mean_absolute_error", "neg_root_mean_squared_error"]),
        (RidgeClassifier(), "multiclass", ["accuracy"]),
    ],
)
def test_leave_one_out_takes_one_fit(model, task, scoring):
    X, y = table(task, n=30)
    fit = {"sample_weight": np.linspace(1, 2, 30)}
    search = same_search(
        model,
        {"alpha": [0.1, 10]},
        X,
        y,
        fit,
        cv=LeaveOneOut(),
        scoring=scoring,
        refit=False,
        shares=True,
    )
    assert search.sharing_.fitted == 1


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("target", [np.float32, float, int])
@pytest.mark.parametrize("n", [90, 30_000])
def test_single_precision_is_shared_and_rounds_alike(n, target, order):
    X, y = table("regression", n=n)
    X, y = np.asarray(X + 30, np.float32, order=order), (100 * y).astype(target)
    errors = ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error"]
    scoring = ["r2", *(f"neg_{name}" for name in errors)]
    grid = {"ridge__alpha": [0.1, 10], "standardscaler__with_mean": [True, False]}
    pipe = make_pipeline(StandardScaler(), Ridge())
    assert shared(
        same_search(pipe, grid, X, y, scoring=scoring, refit=False, shares=True), "the means"
    )


@pytest.mark.parametrize(
    "frame",
    [
        lambda X: X.add_prefix("x"),
        lambda X: (100 * X).astype(int),
        lambda X: X.astype({0: int, 3: int}),
        lambda X: X.astype({0: np.float32, 1: bool}),
        lambda X: X.convert_dtypes(),
    ],
)
@pytest.mark.parametrize("model", [SVC(), KNeighborsClassifier(), RidgeClassifier()], ids=repr)
def test_frames_with_named_classes(frame, model):
    X, y = table("multiclass")
    X, y = frame(pd.DataFrame(X)), pd.Series(np.array(["b", "é", "A"])[y])
    pipe = make_pipeline(StandardScaler(), model)
    same_search(pipe, {"standardscaler": [StandardScaler(), "passthrough"]}, X, y, shares=True)


def test_low_precision_with_gaps_lists_and_halves():
    X, y = table("regression")
    grid = {"radius": [1e-3, 10]}
    same_search(RadiusNeighborsRegressor(), grid, X, y.astype(np.float32), shares=False)
    same_search(Ridge(), {}, X.astype(np.float32), (y + 1000).tolist(), shares=True)
    same_search(make_pipeline(StandardScaler(), Ridge()), {}, X.astype(np.float16), y, shares=True)


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_logistic_regression_stays_in_step_over_many_iterations(load):
    grid = {"fit_intercept": [True, False]}
    same_search(
        LogisticRegression(),
        grid,
        *load(return_X_y=True),
        cv=5,
        scoring="neg_log_loss",
        shares=True,
    )


def test_svr_on_many_rows_takes_libsvms_own_steps():
    X, y = table("regression", n=1200, d=20)
    assert shared(
        same_search(
            SVR(),
            {"C": [1, 3, 10]},
            X + 5,
            y,
            cv=[(np.arange(900), np.arange(900, 1200))],
            shares=True,
        ),
        "the kernel",
    )


def test_sparse_text_takes_libsvms_own_steps():
    pipe = make_pipeline(TfidfVectorizer(ngram_range=(1, 3)), SVC())
    grid = {"svc__C": [1, 30], "svc__kernel": ["linear", "rbf", "poly"]}
    search = same_search(pipe, grid, *documents(1000), cv=2, shares=True, **RANKED)
    assert search.sharing_.fitted == 6


def test_an_easy_problem_is_not_worth_a_kernel_matrix():
    X, _ = table(n=1500, d=2)
    y = X[:, 0] > 0
    search = same_search(SVC(), {"C": [10, 100]}, X + 3 * y[:, None], y, shares=False)
    assert "would cost more than it saves" in str(search.sharing_)


@pytest.mark.parametrize("model", [SVC(), RidgeClassifier(), LogisticRegression()], ids=repr)
def test_zero_weights(model):
    X, y = table()
    fit = {"sample_weight": np.arange(len(y)) % 3 * 1.0}
    same_search(
        model,
        {"class_weight": [None, "balanced"]},
        X,
        y,
        fit,
        scoring=["f1", "roc_auc"],
        refit=False,
        shares=type(model) is not SVC,
    )


@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(boosting_type="dart", verbose=-1, min_child_samples=5),
        XGBClassifier(booster="dart", rate_drop=0.5),
    ],
)
def test_dart_is_fitted_plainly(model):
    search = same_search(
        model, {"n_estimators": [3, 9]}, *table(), scoring="neg_log_loss", shares=False
    )
    assert search.sharing_.fitted == search.sharing_.requested


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_matrix, "categories"])
def test_lightgbm_on_shared_bins(container):
    X, y = table("multiclass", n=300)
    X[X < -1] = 0
    if container == "categories":
        X = (
            pd.DataFrame(X)
            .mask(X > 2)
            .assign(kind=pd.Categorical(np.array(list("abc"))[y * (X[:, 0] > 0)]))
            .rename(columns=str)
        )
    else:
        X = container(X)
    model = LGBMClassifier(verbose=-1, subsample_freq=1, random_state=1, max_bin=20)
    grid = {
        "class_weight": [None, {"a": 3, "b": 1, "c": 1}],
        "colsample_bytree": [1, 0.5],
        "min_child_samples": [5, 90],
        "n_estimators": [2, 5],
        "subsample": [0.6, 1],
    }
    search = same_search(
        model, grid, X, np.array(list("abc"))[y], scoring="neg_log_loss", cv=2, shares=True
    )
    assert search.sharing_.fitted == 32


def test_a_subclass_is_fitted_plainly():
    class Doubled(Ridge):
        def predict(self, X):
            return 2 * super().predict(X)

    assert (
        same_search(
            Doubled(), {"alpha": [1, 2]}, *table("regression"), shares=False
        ).sharing_.fitted
        == 6
    )


def test_a_failed_shared_fit_does_not_fail_the_others():
    search = same_search(
        KNeighborsClassifier(), {"n_neighbors": [1, 5, 1000]}, *table(), shares=True
    )
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [False, False, True]


def test_an_invalid_value_fails_even_where_it_is_inert():
    search = same_search(
        SVC(kernel="linear"), {"gamma": [0.1, 0.2, -1], "C": [1, -1]}, *table(), shares=True
    )
    assert np.isfinite(search.cv_results_["mean_test_score"]).sum() == 2


def test_inert_and_repeated_settings_cost_nothing():
    grid = {"gamma": [0.1, 1, 1], "degree": [2, 3]}
    search = same_search(SVC(kernel="linear", break_ties=True), grid, *table(), shares=False)
    assert (search.sharing_.requested, search.sharing_.fitted) == (18, 3)


def test_past_the_memory_limit_fits_are_plain(monkeypatch):
    monkeypatch.setattr(_inputs, "MEMORY_LIMIT", 10_000)
    search = same_search(SVC(), {"C": [1, 2]}, *table(), shares=False)
    assert "memory limit" in str(search.sharing_)
    assert search.sharing_.fitted == 6


def test_unseeded_forests_have_the_same_distribution():
    X, y = table("regression")
    grid, cv = (
        {"max_depth": [1, 3, None], "min_samples_split": [2, 25]},
        [(np.arange(60), np.arange(60, 90))] * 40,
    )
    np.random.seed(0)  # noqa: NPY002
    ours, theirs = (
        kind(RandomForestRegressor(3, max_features=2), grid, cv=cv, refit=False).fit(X, y)
        for kind in (fw.GridSearchCV, GridSearchCV)
    )
    assert ours.sharing_.fitted == 40
    for candidate in range(6):
        samples = [
            [s.cv_results_[f"split{i}_test_score"][candidate] for i in range(40)]
            for s in (ours, theirs)
        ]
        assert ks_2samp(*samples).pvalue > 0.001


def test_cutting_back_gives_the_limited_tree_where_nothing_is_random():
    X, y = table("regression", d=1)
    search = same_search(
        DecisionTreeRegressor(),
        {"max_depth": [1, 3, None], "min_samples_split": [2, 9]},
        X,
        y,
        shares=True,
    )
    assert search.sharing_.fitted == 3


@pytest.mark.parametrize("shape", [(9000, 7), (50, 1), (30, 2000)])
@pytest.mark.parametrize("order", "CF")
def test_scaling_is_the_same_to_the_bit(shape, order):
    X = np.asarray(np.random.default_rng(0).lognormal(size=shape), order=order)
    [answer] = shortcuts_for(StandardScaler)[0].answer([StandardScaler()], Data(X, None))
    assert_array_equal(answer.X, StandardScaler().fit_transform(X))


def test_tfidf_is_the_same_to_the_bit():
    texts, _ = documents()
    model = TfidfVectorizer(min_df=2)
    [answer] = shortcuts_for(TfidfVectorizer)[0].answer(
        [model], Data(texts[:60], None, {}, [texts[60:]])
    )
    for ours, theirs in [
        (answer.X, model.fit_transform(texts[:60])),
        (answer.queries[0], model.transform(texts[60:])),
    ]:
        assert type(ours) is type(theirs)
        assert_array_equal(ours.indices, theirs.indices)
        assert_array_equal(ours.data, theirs.data)


@settings(max_examples=30)
@given(st.sampled_from([*MODELS, "text"]), st.integers(0, 1000))
def test_held_out_rows_never_influence_a_fit(name, seed):
    """Train scores read the fitted state alone, so they must ignore the held-out rows."""
    if name == "text":
        model = make_pipeline(TfidfVectorizer(), LogisticRegression())
        grid, arguments = {"tfidfvectorizer__min_df": [1, 2]}, {"scoring": "neg_log_loss"}
        (X, y), (other_X, other_y) = documents(90), documents(90, seed + 1)
        X, other_X = np.array(X, dtype=object), np.array(other_X, dtype=object) + " unseen"
    else:
        model, grid, task, arguments = MODELS[name]
        (X, y), (other_X, other_y) = table(task), table(task, seed=seed + 1)
    scores = []
    for rows, target in [(X, y), (np.r_[X[:60], other_X[60:]], np.r_[y[:60], other_y[60:]])]:
        cv = [(np.arange(30, 90), np.arange(30)), (np.arange(60), np.arange(60, 90))]
        search = fw.GridSearchCV(model, grid, cv=cv, return_train_score=True, **arguments)
        results = search.fit(rows, target).cv_results_
        scores.append([column for key, column in results.items() if key.startswith("split1_train")])
    np.testing.assert_allclose(*scores, rtol=0, atol=1e-12)
