"""Unusual values, types and folds, and code that writes into its input, beside scikit-learn."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.ensemble import BaggingRegressor, GradientBoostingClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import LeaveOneOut
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

from tests.random_searches import compare, random_search
from tests.reference import documents, same_search, table


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_searches_give_scikit_learns_scores(first, monkeypatch):
    monkeypatch.delenv("FOLDWISE_STRICT")  # many of these fits fail, shared or not
    results = {seed: compare(random_search(seed)) for seed in range(first, first + 50)}
    assert {seed: found for seed, (found, _) in results.items() if found} == {}
    assert (
        sum(bool(search) and "shared the" in str(search.sharing_) for _, search in results.values())
        > 15
    )


def test_boosting_on_folds_of_one_row():
    model, grid = GradientBoostingClassifier(random_state=0), {"n_estimators": [3, 6]}
    same_search(model, grid, *table(n=12), cv=LeaveOneOut(), error_score="raise", shares=True)


@pytest.mark.parametrize("share", [True, False])
def test_a_value_that_the_constructor_would_change(share):
    model, grid = (
        RandomForestRegressor(5, random_state=0),
        {"criterion": ["squared_error", "friedman_mse"]},
    )
    same_search(model, grid, *table("regression"), options={"share": share}, shares=share)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, bool])
def test_the_commonest_terms_in_a_small_type(dtype):
    model = make_pipeline(CountVectorizer(binary=True, dtype=dtype), MultinomialNB())
    grid = {"countvectorizer__max_features": [2, 9], "multinomialnb__alpha": [1, 2]}
    same_search(model, grid, *documents(1500), scoring="neg_log_loss", shares=True)


def test_kernel_ridge_in_single_precision_or_with_a_kernel_object():
    X, y = table("regression")
    model = KernelRidge(kernel="rbf", alpha=1e-5)
    same_search(model, {"gamma": np.logspace(-3, -1, 3)}, X.astype(np.float32), y, shares=True)
    model = clone(model).set_params(kernel=RBF())
    same_search(model, {"kernel__length_scale": [1, 5]}, X, y, shares=False)


def test_numbers_of_low_precision_are_left_to_plain_fits():
    grid = {"C": [np.int8(100), np.float32(0.1)]}
    same_search(LogisticRegression(), grid, *table(), scoring="neg_log_loss", shares=False)


def test_single_precision_where_the_order_of_sums_shows():
    X, y = table("regression")
    grid = {"n_neighbors": [3, 5, 9]}
    same_search(KNeighborsRegressor(), grid, (X > 0) * 1.0, y.astype(np.float32), shares=False)
    model, grid = XGBClassifier(n_jobs=1), {"n_estimators": [2, 5]}
    same_search(model, grid, *table(), scoring="average_precision", shares=True)


def test_libsvm_prints_nothing_about_a_rare_class():
    code = (
        "import numpy as np, foldwise as fw; from sklearn.svm import SVC\n"
        "X = np.random.default_rng(0).normal(size=(1500, 4))\n"
        "y = (X[:, 0] > 0) * 1; y[1:11:2] = 2\n"
        "fw.GridSearchCV(SVC(), {'C': [1, 10]}).fit(X, y)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""


def test_single_precision_in_one_column_or_in_polars():
    X, y = table(n=200)
    arguments = {"scoring": "average_precision", "shares": False}
    for rows in (X[:, :1].astype(np.float32), pl.DataFrame(X.astype(np.float32))):
        same_search(RidgeClassifier(), {"alpha": [1, 9]}, rows, y, **arguments)


def test_members_that_predict_in_different_precisions():
    X, y = table("regression")
    model, grid = BaggingRegressor(Ridge(), random_state=0), {"n_estimators": [np.int64(7), 5]}
    same_search(model, grid, X.astype(np.float32), y.astype(np.float32), shares=True)
