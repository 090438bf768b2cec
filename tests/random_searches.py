"""Random searches with unusual but legal values, and their difference from scikit-learn's.

Each comes from one seed. The tests run a few hundred, and ``benchmarks/differential.py`` thousands.
"""

import copy
import random
import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import (
    config_context,
    ensemble,
    linear_model,
    model_selection,
    naive_bayes,
    neighbors,
    svm,
    tree,
)
from sklearn import feature_selection as selection
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils.validation import has_fit_parameter
from xgboost import XGBClassifier, XGBRegressor

import foldwise as fw
from tests import writers
from tests.reference import documents, table

f32, u8, i8 = np.float32, np.uint8, np.int8
BOTH = [True, False]
PENALTIES = [1e-5, f32(0.1), 1, u8(3), np.float64(0.7), i8(100)]
CLASS_WEIGHTS = {"class_weight": [None, "balanced", {0: 3, 1: f32(0.3)}]}
SIZES = {"n_estimators": [1, u8(2), 5, np.int64(7), i8(3)]}
KERNELS = {
    "kernel": ["rbf", "linear", "poly", "sigmoid"],
    "gamma": ["scale", "auto", f32(0.1), 0, 1, np.float64(0.01), u8(2)],
    "degree": [0, 1, u8(2)],
    "coef0": [0, f32(0.3), -1],
    "max_iter": [5000, 5],
    "tol": [1e-3, f32(0.1)],
    "shrinking": BOTH,
}
NEIGHBORS = {
    "n_neighbors": [1, u8(2), 5, i8(14), u8(255), np.int64(3)],
    "weights": ["uniform", "distance", None],
    "p": [1, 2, f32(1.5), 2.0],
    "algorithm": ["auto", "brute", "kd_tree", "ball_tree"],
    "metric": ["minkowski", "cosine", "euclidean", "chebyshev", "hamming"],
}
TREE = {
    "max_depth": [1, u8(3), None, i8(100)],
    "min_samples_split": [2, u8(9), 0.3, f32(0.1), 1.0],
    "min_samples_leaf": [1, u8(130), 0.1, i8(3)],
    "max_features": [None, 1, 1.0, "sqrt", f32(0.5)],
    "min_impurity_decrease": [0, f32(0.01)],
    "min_weight_fraction_leaf": [0, f32(0.1)],
    "ccp_alpha": [0, f32(0.01), 0.05],
    "max_leaf_nodes": [None, 4],
}
FOREST = TREE | SIZES | {"bootstrap": BOTH, "max_samples": [None, 0.5, u8(9)], "warm_start": BOTH}
SPLITS = {"criterion": ["squared_error", "friedman_mse", "absolute_error", "poisson"]}
BOOSTING = SIZES | {"subsample": [1, 0.6], "n_iter_no_change": [None, 1], "learning_rate": [0, 1]}
HISTOGRAM = {"max_iter": [1, u8(4), 9], "max_bins": [255, u8(5)], "early_stopping": BOTH}
BAGGING = SIZES | {"max_features": [1.0, 2], "bootstrap": BOTH, "oob_score": BOTH}
RIDGE = {"alpha": [*PENALTIES, 0], "fit_intercept": BOTH, "copy_X": BOTH}
LASSO = RIDGE | {"positive": BOTH, "max_iter": [u8(3), 1000], "precompute": BOTH, "tol": [1e-4, 1]}
SMOOTHING = {"alpha": [*PENALTIES, 0], "force_alpha": BOTH, "fit_prior": BOTH}
LIGHTGBM = SIZES | {
    "num_leaves": [2, u8(7)],
    "learning_rate": [f32(0.3), 1],
    "min_child_samples": [1, 30],
    "colsample_bytree": [1, 0.5],
    "boosting_type": ["gbdt", "goss", "dart"],
    "linear_tree": BOTH,
}
XGBOOST = SIZES | {"max_depth": [1, u8(3)], "subsample": [1, 0.5], "num_parallel_tree": [1, 2]}
WRITING = {"into": writers.ARGUMENTS, "strength": [0.1, 1, 3]}
SEED = {"random_state": 0}
QUIET = {"verbose": -1, "n_jobs": 1, "min_child_samples": 3, "n_estimators": 3}

CLASSIFIERS = [
    (svm.SVC(max_iter=5000), KERNELS | CLASS_WEIGHTS | {"C": PENALTIES}),
    (svm.NuSVC(max_iter=5000), KERNELS | CLASS_WEIGHTS | {"nu": [f32(0.1), 0.4, 1]}),
    (linear_model.RidgeClassifier(**SEED), RIDGE | CLASS_WEIGHTS),
    (
        linear_model.LogisticRegression(),
        CLASS_WEIGHTS | {"C": [*PENALTIES, np.inf], "max_iter": [0, u8(3), 99], "tol": [0, f32(1)]},
    ),
    (neighbors.KNeighborsClassifier(), NEIGHBORS),
    (tree.DecisionTreeClassifier(**SEED), TREE | CLASS_WEIGHTS | {"criterion": ["log_loss"]}),
    (ensemble.RandomForestClassifier(4, **SEED), FOREST | CLASS_WEIGHTS),
    (ensemble.ExtraTreesClassifier(4, **SEED), FOREST | CLASS_WEIGHTS),
    (ensemble.GradientBoostingClassifier(n_estimators=3, **SEED), BOOSTING),
    (ensemble.HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3, **SEED), HISTOGRAM),
    (ensemble.AdaBoostClassifier(n_estimators=3, **SEED), SIZES | {"learning_rate": [f32(0.1), 2]}),
    (ensemble.BaggingClassifier(n_estimators=3, **SEED), BAGGING),
    (naive_bayes.MultinomialNB(), SMOOTHING),
    (naive_bayes.ComplementNB(), SMOOTHING | {"norm": BOTH}),
    (naive_bayes.BernoulliNB(), SMOOTHING | {"binarize": [None, 0, f32(1.5)]}),
    (naive_bayes.CategoricalNB(min_categories=12), SMOOTHING),
    (LGBMClassifier(**QUIET, **SEED), LIGHTGBM | CLASS_WEIGHTS),
    (XGBClassifier(n_estimators=3, n_jobs=1, **SEED), XGBOOST),
    (writers.WritingClassifier(), WRITING),
]
REGRESSORS = [
    (svm.SVR(max_iter=5000), KERNELS | {"C": PENALTIES, "epsilon": [0, f32(0.1), 9]}),
    (svm.NuSVR(max_iter=5000), KERNELS | {"C": PENALTIES, "nu": [f32(0.1), 1]}),
    (linear_model.Ridge(**SEED), RIDGE | {"solver": ["auto", "cholesky", "svd"]}),
    (linear_model.LinearRegression(), {"fit_intercept": BOTH, "copy_X": BOTH}),
    (linear_model.Lasso(0.1), LASSO),
    (linear_model.ElasticNet(0.1), LASSO | {"l1_ratio": [0, f32(0.3), 1]}),
    (
        KernelRidge(kernel="rbf"),
        {
            "alpha": [*PENALTIES, np.array([0.5])],
            "kernel": ["rbf", "linear", "poly", "laplacian", "cosine", RBF()],
            "gamma": [None, np.float64(0.01), f32(0.1), 1, u8(2), 0.3],
        },
    ),
    (PLSRegression(1), {"n_components": [1, u8(2), 3, 99], "scale": BOTH, "copy": BOTH}),
    (neighbors.KNeighborsRegressor(), NEIGHBORS),
    (tree.DecisionTreeRegressor(**SEED), TREE | SPLITS),
    (tree.ExtraTreeRegressor(**SEED), TREE | SPLITS),
    (ensemble.RandomForestRegressor(4, **SEED), FOREST | SPLITS),
    (ensemble.ExtraTreesRegressor(4, **SEED), FOREST | SPLITS),
    (
        ensemble.GradientBoostingRegressor(n_estimators=3, **SEED),
        BOOSTING | {"loss": ["huber", "quantile"], "init": [None, "zero"]},
    ),
    (ensemble.HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=3, **SEED), HISTOGRAM),
    (ensemble.AdaBoostRegressor(n_estimators=3, **SEED), SIZES | {"loss": ["square", "linear"]}),
    (ensemble.BaggingRegressor(n_estimators=3, **SEED), BAGGING),
    (
        ensemble.BaggingRegressor(writers.WritingRegressor(), 3, **SEED),
        SIZES | {"estimator__into": writers.ARGUMENTS},
    ),
    (LGBMRegressor(**QUIET, **SEED), LIGHTGBM | {"objective": [None, "l1"]}),
    (XGBRegressor(n_estimators=3, n_jobs=1, **SEED), XGBOOST),
    (writers.WritingRegressor(), WRITING),
]
STEPS = [
    (StandardScaler(), {"with_mean": BOTH, "with_std": BOTH, "copy": BOTH}),
    (MinMaxScaler(), {"copy": BOTH, "clip": BOTH}),
    (
        PCA(2, **SEED),
        {
            "n_components": [1, u8(2), f32(0.8), 0.99, None, 0, 99],
            "whiten": BOTH,
            "svd_solver": ["auto", "full", "covariance_eigh"],
            "copy": BOTH,
        },
    ),
    (selection.SelectKBest(k=2), {"k": [0, u8(1), 3, "all", 99]}),
    (selection.SelectKBest(writers.writing_f_test, k=2), {"k": [1, 3]}),
    (selection.SelectPercentile(selection.f_regression), {"percentile": [u8(40), f32(70), 100]}),
    (selection.SelectFdr(), {"alpha": [f32(0.5), 1]}),
    (
        selection.RFE(tree.DecisionTreeRegressor(**SEED)),
        {"n_features_to_select": [None, u8(1), 3, f32(0.5), 1.0], "step": [1, u8(2), f32(0.4)]},
    ),
    (
        selection.RFE(writers.WritingRegressor()),
        {"n_features_to_select": [1, 3], "estimator__into": writers.ARGUMENTS},
    ),
    (
        FeatureUnion([("a", writers.WritingStep()), ("b", MaxAbsScaler())]),
        {"a__into": writers.ARGUMENTS, "b": [StandardScaler(copy=False), "drop", "passthrough"]},
    ),
    (
        ColumnTransformer([("a", StandardScaler(), slice(0, 2)), ("b", PCA(1, **SEED), [0, 1])]),
        {
            "a": [writers.WritingStep(), "passthrough", make_pipeline(MinMaxScaler(copy=False))],
            "b__whiten": BOTH,
            "remainder": ["drop", "passthrough"],
        },
    ),
    (FunctionTransformer(np.clip, kw_args={"a_min": -1, "a_max": 5}), {"validate": BOTH}),
    (writers.WritingStep(), WRITING),
]
COUNTING = {
    "dtype": [u8, i8, bool, f32, np.int64, float],
    "binary": BOTH,
    "max_features": [None, u8(3), 20],
    "min_df": [1, u8(2), f32(0.05)],
    "max_df": [1.0, u8(200), f32(0.5)],
    "ngram_range": [(1, 1), (1, 2)],
    "stop_words": [None, ["the1", "z2"]],
}
VECTORIZERS = [
    (CountVectorizer(), COUNTING),
    (TfidfVectorizer(), COUNTING | {"sublinear_tf": BOTH, "norm": [None, "l1"], "use_idf": BOTH}),
]


def _counts(X):
    return np.round(2 * abs(X)).clip(max=9)


FORMS = {
    "double": np.asarray,
    "single": lambda X: X.astype(f32),
    "half": lambda X: X.astype(np.float16),
    "by column": np.asfortranarray,
    "counts": _counts,
    "int64": lambda X: _counts(X).astype(int),
    "uint8": lambda X: (25 * _counts(X)).astype(u8),
    "int8": lambda X: (40 * X).clip(-127, 127).astype(i8),
    "bool": lambda X: X > 0,
    "object": lambda X: X.astype(object),
    "lists": np.ndarray.tolist,
    "gaps": lambda X: np.where(X > 1.8, np.nan, X),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "mixed pandas": lambda X: pd.DataFrame(_counts(X)).astype({0: f32, 1: u8, 2: bool}),
    "nullable pandas": lambda X: pd.DataFrame(X).astype("Float32"),
    "polars": lambda X: pl.DataFrame(X.astype(f32)),
    "csr": lambda X: scipy.sparse.csr_array(_counts(X)),
    "csc single": lambda X: scipy.sparse.csc_matrix(_counts(X).astype(f32)),
    "csr uint8": lambda X: scipy.sparse.csr_matrix((25 * _counts(X)).astype(u8)),
}
LABELS = [
    lambda y: y.astype(u8),
    lambda y: y.astype(f32),
    lambda y: y > 0,
    lambda y: np.array(["b", "é", "A"])[y],
    lambda y: pd.Series(100 * y - 100, dtype=i8),
    lambda y: pd.Series(y, dtype="category"),
    lambda y: y[:, None],
]
VALUES = [
    lambda y: y.astype(f32),
    lambda y: (60 * abs(y)).clip(max=255).astype(u8),
    lambda y: (50 * y).clip(-127, 127).astype(i8),
    lambda y: pd.Series(abs(y)),
    lambda y: y[:, None],
    lambda y: np.c_[y, y**2],
]
CLASS_SCORERS = ["accuracy", "f1_macro", "neg_log_loss", "roc_auc", "balanced_accuracy"]
CLASS_SCORERS += ["neg_brier_score", "average_precision", "matthews_corrcoef"]
VALUE_SCORERS = ["r2", "neg_mean_squared_error", "neg_mean_absolute_error", "neg_max_error"]


class Case(NamedTuple):
    estimator: object
    grid: dict
    X: object
    y: object
    fit_params: dict
    arguments: dict


def random_search(seed):
    """Return the search that a seed stands for."""
    rng = random.Random(seed)
    task = rng.choice(["binary", "multiclass", "regression", "regression"])
    n, cv = _folds(rng)
    X, y = table(task, n, rng.choice([4, 4, 12]), seed)
    parts = [rng.choice(STEPS) for _ in range(rng.choice([0, 0, 1, 1, 2]))]
    if rng.random() < 0.1:
        X, parts = documents(n, seed)[0], [rng.choice(VECTORIZERS)]
        X = [" ".join([text] * rng.choice([1, 40])) for text in X]
    else:
        X = FORMS[rng.choice([*FORMS, *["double"] * 4, "single"])](X)
    y = rng.choice(VALUES if task == "regression" else LABELS)(y) if rng.random() < 0.4 else y
    parts.append(rng.choice(REGRESSORS if task == "regression" else CLASSIFIERS))
    steps, grid, widen = [], {}, rng.choice([_as_python, _as_64_bits, _as_python, lambda v: v])
    # The model's first parameter varies, and one more: few candidates, so that many searches fit.
    last = len(parts) - 1
    varied = [(last, 0), rng.choice([(last, 0), (last, 1), *((i, 0) for i in range(last))])]
    for i, (step, choices) in enumerate(parts):
        names = rng.sample(sorted(choices), min(len(choices), rng.randint(1, 4)))
        for k, name in enumerate(names):
            count = min(len(choices[name]), varied.count((i, k)) + 1)
            grid[f"s{i}__{name}"] = list(map(widen, rng.sample(choices[name], count)))
        steps.append((f"s{i}", clone(step)))
    estimator, fit_params = Pipeline(steps), {}
    for name, step in steps if rng.random() < 0.3 else ():
        if has_fit_parameter(step, "sample_weight"):
            weights = np.arange(n) % 4 + rng.choice([0, 1, 1, 60])
            fit_params[f"{name}__sample_weight"] = weights.astype(rng.choice([float, f32, u8]))
    if len(steps) == 1:
        estimator, grid, fit_params = steps[0][1], _unprefixed(grid), _unprefixed(fit_params)
    arguments = {"cv": cv, "refit": False, "return_train_score": rng.random() < 0.3}
    arguments["scoring"] = _scoring(rng, task)
    return _without_listed_differences(Case(estimator, grid, X, y, fit_params, arguments))


def _without_listed_differences(case):
    """Avoid the cases in which scikit-learn scores rows that something else has spoilt."""
    parts = case.estimator.steps if isinstance(case.estimator, Pipeline) else [("", case.estimator)]
    with config_context(print_changed_only=True):
        own = [
            repr((step, [i for i in case.grid.items() if i[0].startswith(k)])) for k, step in parts
        ]
    n_writers = sum(bool(re.search("[wW]riting|copy", text)) for text in own)
    if n_writers and isinstance(case.arguments["scoring"], list):
        case.arguments["scoring"] = case.arguments["scoring"][0]
    if n_writers and any("Writing" in text for text in own[:-1]):
        case.arguments["return_train_score"] &= n_writers == 1
    writes_scored_rows = "queries" in str(own) or "_writes_rows" in repr(case.arguments["scoring"])
    if writes_scored_rows and re.search("KNeighbors|KernelRidge", own[-1]):  # they keep their rows
        case.arguments["return_train_score"] = False
    if "XGB" in own[-1] and isinstance(case.arguments["cv"], list):
        # XGBoost corrupts its memory after a fit on one sparse row, in any search.
        case.arguments["cv"] = [fold for fold in case.arguments["cv"] if len(fold[0]) > 1]
    return case


def _as_python(value):
    return value.item() if isinstance(value, np.number) else value


def _as_64_bits(value):
    value = _as_python(value)
    return np.array(value)[()] if type(value) in (int, float) else value


def _unprefixed(params):
    return {name.removeprefix("s0__"): value for name, value in params.items()}


def _folds(rng):
    """Return a number of rows, and folds that may have a single row on either side."""
    rows = np.arange(40)
    return rng.choice(
        [
            (60, 2),
            (45, model_selection.KFold(2, shuffle=True, random_state=0)),
            (600, model_selection.ShuffleSplit(1, random_state=0)),
            (7, model_selection.LeaveOneOut()),
            (40, [(rows[1:], rows[:1]), (rows[:20], rows[20:22])]),
            (40, [(rows[:1], rows[20:]), (rows[:3], rows[20:]), (rows[20:], rows[:20])]),
            (40, [(rows[:30] // 2, rows[::-1])]),
        ]
    )


def _scoring(rng, task):
    names = VALUE_SCORERS if task == "regression" else CLASS_SCORERS
    writing = rng.choice(list(writers.WRITING_SCORERS.values()))
    return rng.choice([None, rng.choice(names), rng.choice(names), rng.sample(names, 2), writing])


def split_scores(module, case):
    """Return a search's split scores by name, or the error that it raised; and the search."""
    X, y, fit_params = copy.deepcopy((case.X, case.y, case.fit_params))
    search = module.GridSearchCV(case.estimator, case.grid, **case.arguments)
    with warnings.catch_warnings(action="ignore"):
        try:
            results = search.fit(X, y, **fit_params).cv_results_
        except Exception as error:
            return error, search
    return {key: value for key, value in results.items() if key.startswith("split")}, search


def compare(case):
    """Return how foldwise differs from scikit-learn, or None; and the search, if it had scores."""
    theirs, _ = split_scores(model_selection, case)
    if isinstance(theirs, Exception):
        return None, None  # there are no scores to keep to
    ours, search = split_scores(fw, case)
    if isinstance(ours, Exception):
        # A listed difference: with no finite score, there is no winner.
        tests = np.array([value for key, value in theirs.items() if "_test_" in key])
        has_no_winner = not np.isfinite(tests.mean(axis=0)).any()
        return None if has_no_winner and isinstance(ours, fw.InputError) else repr(ours), None
    for key, expected in theirs.items():
        if not np.allclose(ours[key], expected, rtol=1e-12, atol=1e-9, equal_nan=True):
            return f"{key} is {ours[key].tolist()}, not {expected.tolist()}", search
    return None, search
