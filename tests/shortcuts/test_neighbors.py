import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, model_selection
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, QuantileTransformer, StandardScaler

import foldwise as fw
from foldwise.shortcuts.neighbors.shortlist import screened
from tests.reference import same_search, table

SHAPES = {
    "plain": lambda X: X,
    "far": lambda X: X + 1e6,
    "tiny": lambda X: X * 1e-30,
    "huge": lambda X: X * 1e30,
    "float32": lambda X: X.astype(np.float32),
    "unscaled": lambda X: X * 10.0 ** (np.arange(X.shape[1]) % 7),
    "heavy-tailed": lambda X: X**5,
    "one-outlier": lambda X: np.r_[X[:1] * 1e9, X[1:]],
    "coarse": lambda X: np.round(X).astype(int),
    "one-copy": lambda X: np.r_[X[1:2], X[1:]],
    "near-copies": lambda X: X[np.arange(len(X)) // 3] + 1e-7 * X,
    "constant-column": lambda X: np.c_[X, np.ones(len(X))],
}


def assert_right_where_sure(found, X, queries):
    sure, k = ~found.doubtful, found.rows.shape[1]
    for algorithm in ("brute", "kd_tree"):
        expected = NearestNeighbors(algorithm=algorithm).fit(X).kneighbors(queries, k)
        assert_array_equal(found.rows[sure, :-1], expected[1][sure, :-1])
    lengths = np.linalg.norm(queries[sure], axis=1, keepdims=True) + expected[0][sure]
    assert (abs(found.distances[sure] ** 2 - expected[0][sure] ** 2) <= 1e-13 * lengths**2).all()


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    st.sampled_from(list(SHAPES)),
    st.integers(10, 400),
    st.integers(1, 30),
    st.integers(1, 40),
)
def test_an_answer_that_is_not_in_doubt_is_scikit_learns(shape, n, d, k):
    rng = np.random.default_rng(n)
    Z = SHAPES[shape](rng.normal(size=(n, d))).astype(float)
    train, test = np.split(rng.permutation(n), [n - n // 4])
    k = min(k, len(train))
    with np.errstate(all="ignore"):
        assert_right_where_sure(screened(Z[train], Z[test], k), Z[train], Z[test])


def test_ordinary_rows_leave_no_doubt():
    Z, (train, test) = table(n=1000, d=20)[0], np.split(np.arange(1000), [800])
    Z = StandardScaler().fit(Z[train]).transform(Z)
    assert not screened(Z[train], Z[test], 6).doubtful.any()


@pytest.mark.parametrize("d", [4, 20])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_searches_keep_their_scores(shape, d, weights):
    grid = {"n_neighbors": [1, 4, 9], "weights": [weights]}
    for model, task in (
        (KNeighborsClassifier(), "multiclass"),
        (KNeighborsRegressor(), "regression"),
    ):
        X, y = table(task, n=150, d=d)
        same_search(model, grid, SHAPES[shape](X), y, return_train_score=True, shares=True)


@pytest.mark.parametrize(
    ("step", "shape", "d", "cv"),
    [
        *((StandardScaler(), shape, d, 3) for shape in ("plain", "one-copy") for d in (4, 20)),
        (StandardScaler(), "coarse", 4, 3),
        (MinMaxScaler(), "heavy-tailed", 20, 3),
        (QuantileTransformer(n_quantiles=50), "plain", 4, 3),
        (PCA(0.8), "plain", 20, 3),
        (SelectKBest(k=5), "plain", 20, 3),
        (None, "plain", 20, [(np.arange(2500) // 2 * 2, np.arange(2500, 3000))]),
        (None, "plain", 20, model_selection.TimeSeriesSplit(3)),
    ],
)
def test_permutation_tests_keep_their_scores(step, shape, d, cv):
    X, y = table(n=3000, d=d)
    arguments = make_pipeline(step, KNeighborsClassifier(4)), SHAPES[shape](X), y
    ours, theirs = (
        library.permutation_test_score(*arguments, cv=cv, n_permutations=2)
        for library in (fw, model_selection)
    )
    assert_allclose(np.hstack(ours), np.hstack(theirs), rtol=1e-12)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 18]), st.integers(3, 200))
def test_weighted_votes_on_a_lattice_rank_as_in_scikit_learn(seed, d, levels):
    X, y = np.random.default_rng(seed).integers(levels, size=(36, d)), np.arange(36) // 2 % 2
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(2, weights="distance"))
    same_search(model, {}, X, y, scoring=["accuracy", "roc_auc"], refit=False, shares=True)


@pytest.mark.parametrize("metric", ["l2", "euclidean"])
@pytest.mark.parametrize("cython", [True, False])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_ties_that_only_low_precision_sees(metric, cython, dtype):
    X, y = table("multiclass", n=900, d=40)
    grid, X = {"n_neighbors": [1, 4, 7, 12]}, np.round(X, 1).astype(dtype)
    with config_context(enable_cython_pairwise_dist=cython):
        same_search(
            KNeighborsClassifier(metric=metric), grid, X, y, scoring="roc_auc_ovr", shares=True
        )
