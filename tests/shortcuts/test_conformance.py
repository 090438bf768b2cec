"""Every built-in shortcut passes check_shortcut, on each kind of target and weight."""

import numpy as np
import pytest
import scipy.sparse
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, feature_selection, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import foldwise as fw
from foldwise.shortcuts import Decline, _registry, shortcuts_for
from foldwise.testing import check_shortcut
from tests.reference import documents, table

pytestmark = pytest.mark.filterwarnings("ignore")

CLASSES, ALL_CLASSES = ["binary", "multiclass"], ["binary", "multiclass", "multilabel"]
VALUE, VALUES = ["regression"], ["regression", "multioutput"]
KERNELS = {"kernel": ["linear", "rbf", "poly", "sigmoid"], "gamma": [0.3]}
BALANCE = {"class_weight": [None, "balanced"]}
ALPHAS = {"alpha": [0.01, 1.0], "fit_intercept": [True, False]}
NEAR = {"n_neighbors": [1, 4, 9, 40], "weights": ["uniform", "distance"], "p": [1, 2]}
LIMITS = {"max_depth": [2, 5, None], "min_samples_split": [2, 7, 0.2]}
FOREST = LIMITS | {"n_estimators": [2, 4]}
ROUNDS = {"n_estimators": [1, 3, 6]}
SEEDED = {"random_state": 0}
BRANCHES = [("poly", PolynomialFeatures()), ("pca", PCA())]
CASES = [
    (svm.SVC(), KERNELS | BALANCE | {"C": [0.5, 20]}, CLASSES),
    (
        svm.NuSVC(decision_function_shape="ovo"),
        {"nu": [0.2, 0.4], "gamma": ["scale", "auto"]},
        CLASSES,
    ),
    (svm.SVR(coef0=0.5), KERNELS | {"C": [0.5, 5], "epsilon": [0.1, 0.3]}, VALUE),
    (svm.NuSVR(), {"nu": [0.2, 0.6], "C": [1, 30]}, VALUE),
    (KernelRidge(), KERNELS | {"alpha": [0.1, 1]}, VALUES),
    (linear_model.Ridge(), ALPHAS, VALUES),
    (linear_model.RidgeClassifier(), ALPHAS | BALANCE, CLASSES),
    (linear_model.LinearRegression(), {"fit_intercept": [True, False]}, VALUES),
    (linear_model.Lasso(), ALPHAS | {"positive": [False, True], "max_iter": [2, 1000]}, VALUES),
    (linear_model.ElasticNet(), ALPHAS | {"l1_ratio": [0.2, 0.9]}, VALUES),
    (
        linear_model.LogisticRegression(),
        BALANCE | {"C": [0.1, 100], "fit_intercept": [True, False], "max_iter": [3, 100]},
        CLASSES,
    ),
    (neighbors.KNeighborsClassifier(), NEAR, ALL_CLASSES),
    (neighbors.KNeighborsRegressor(), NEAR, VALUES),
    (tree.DecisionTreeClassifier(**SEEDED), LIMITS | BALANCE, ALL_CLASSES),
    (tree.DecisionTreeRegressor(**SEEDED, min_samples_leaf=2), LIMITS, VALUES),
    (tree.ExtraTreeClassifier(**SEEDED), LIMITS, CLASSES),
    (tree.ExtraTreeRegressor(**SEEDED, min_weight_fraction_leaf=0.05), LIMITS, VALUE),
    (tree.DecisionTreeClassifier(**SEEDED, ccp_alpha=0.1), {"ccp_alpha": [0.01, 0.05]}, CLASSES),
    (ensemble.RandomForestClassifier(**SEEDED, class_weight="balanced"), FOREST, ALL_CLASSES),
    (ensemble.RandomForestRegressor(**SEEDED, max_samples=0.7, n_jobs=2), FOREST, VALUES),
    (ensemble.ExtraTreesClassifier(**SEEDED, criterion="entropy"), FOREST, CLASSES),
    (ensemble.ExtraTreesRegressor(**SEEDED, min_impurity_decrease=0.01), FOREST, VALUE),
    (ensemble.RandomForestClassifier(**SEEDED, max_leaf_nodes=4), ROUNDS, CLASSES),
    (ensemble.BaggingClassifier(**SEEDED, max_features=0.5), ROUNDS, CLASSES),
    (ensemble.BaggingRegressor(**SEEDED), ROUNDS, VALUES),
    (ensemble.AdaBoostClassifier(**SEEDED), ROUNDS, CLASSES),
    (ensemble.AdaBoostRegressor(**SEEDED), ROUNDS, VALUE),
    (ensemble.GradientBoostingClassifier(**SEEDED, subsample=0.7), ROUNDS, CLASSES),
    (ensemble.GradientBoostingRegressor(**SEEDED, n_iter_no_change=1, tol=0.1), ROUNDS, VALUE),
    (ensemble.HistGradientBoostingClassifier(**SEEDED, max_bins=8), {"max_iter": [1, 5]}, CLASSES),
    (
        ensemble.HistGradientBoostingRegressor(**SEEDED, n_iter_no_change=1, tol=0.01),
        {"max_iter": [2, 30], "early_stopping": [True, False]},
        VALUE,
    ),
    (
        LGBMClassifier(verbose=-1, subsample=0.8, subsample_freq=1, min_child_samples=5),
        ROUNDS,
        CLASSES,
    ),
    (LGBMRegressor(verbose=-1, colsample_bytree=0.5, min_child_samples=5), ROUNDS, VALUE),
    (XGBClassifier(n_estimators=2, subsample=0.7, **SEEDED), ROUNDS, CLASSES),
    (XGBRegressor(n_estimators=2, colsample_bytree=0.5, **SEEDED), ROUNDS, VALUES),
    (PLSRegression(), {"n_components": [1, 3, 5], "scale": [True, False]}, VALUES),
    (naive_bayes.MultinomialNB(), {"alpha": [0.1, 1]}, CLASSES),
    (naive_bayes.ComplementNB(), {"alpha": [0.1, 1], "norm": [True, False]}, CLASSES),
    (naive_bayes.BernoulliNB(binarize=1.0), {"alpha": [0.1, 1]}, CLASSES),
    (naive_bayes.CategoricalNB(min_categories=9), {"alpha": [0.1, 1]}, CLASSES),
    (StandardScaler(), {"with_mean": [True, False], "with_std": [True, False]}, VALUE),
    (
        PCA(),
        {
            "n_components": [1, 3, 0.8, None],
            "whiten": [False, True],
            "svd_solver": ["auto", "full"],
        },
        VALUE,
    ),
    (feature_selection.SelectKBest(), {"k": [1, 3, "all"]}, CLASSES),
    (
        feature_selection.SelectPercentile(feature_selection.f_regression),
        {"percentile": [20, 50]},
        VALUE,
    ),
    (feature_selection.SelectFdr(), {"alpha": [0.05, 0.9]}, CLASSES),
    (
        feature_selection.RFE(linear_model.Ridge()),
        {"n_features_to_select": [1, 2, 3, 0.9, None], "step": [1, 2, 0.5]},
        VALUE,
    ),
    (FeatureUnion(BRANCHES), {"poly__degree": [1, 2], "pca": [PCA(2), "drop"]}, VALUE),
    (
        ColumnTransformer(
            [(*branch, [i, 3]) for i, branch in enumerate(BRANCHES)], remainder="passthrough"
        ),
        {"poly__degree": [1, 2], "pca__n_components": [1, 2]},
        VALUE,
    ),
]
TEXT = {
    "ngram_range": [(1, 1), (1, 2)],
    "min_df": [1, 2],
    "max_df": [1.0, 0.3],
    "max_features": [None, 9],
    "binary": [False, True],
}


def serving(estimator):
    for shortcut in shortcuts_for(type(estimator)):
        try:
            shortcut.varies(estimator)
        except Decline:
            continue
        return shortcut
    raise AssertionError(f"no shortcut serves {estimator}")


@pytest.mark.parametrize(
    ("estimator", "grid", "task"),
    [
        pytest.param(e, grid, task, id=f"{type(e).__name__}-{task}")
        for e, grid, tasks in CASES
        for task in tasks
    ],
)
def test_built_in_shortcuts_match_plain_fits(estimator, grid, task):
    X, y = table(task)
    X = np.abs(X) if "NB" in type(estimator).__name__ else X
    check_shortcut(serving(estimator), estimator, grid, X, y)
    unweighted = serving(estimator).transforms or isinstance(estimator, PLSRegression)
    if not unweighted and not hasattr(estimator, "n_neighbors"):
        weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
        check_shortcut(
            serving(estimator), estimator, grid, X, y, fit_params={"sample_weight": weights}
        )


@pytest.mark.parametrize(
    ("estimator", "task"),
    [
        pytest.param(e, task, id=f"{type(e).__name__}-{task}")
        for e, _, tasks in CASES
        for task in tasks
        if hasattr(e, "predict") and serving(e).pays_alone
    ],
)
def test_cross_val_predict_has_the_same_values_shapes_and_types(estimator, task):
    X, y = table(task, n=40)
    if "n_estimators" in estimator.get_params():
        estimator = clone(estimator).set_params(n_estimators=3)
    targets = [y, y.astype(np.float32), y.astype(int)]
    if y.ndim == 1:
        targets += [y[:, None]] + [np.char.add("c", y.astype(str)).astype(object)] * (
            task in CLASSES
        )
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        for target in targets if method == "predict" else [y] * hasattr(estimator, method):
            ours, theirs = (
                np.asarray(predict(estimator, X, target, cv=2, method=method))
                for predict in (fw.cross_val_predict, cross_val_predict)
            )
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            assert (ours == theirs).all() or np.allclose(ours, theirs, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    "estimator", [CountVectorizer(), TfidfVectorizer(sublinear_tf=True, strip_accents="ascii")]
)
def test_vectorisers_match_plain_fits(estimator):
    check_shortcut(serving(estimator), estimator, TEXT, *documents())


@pytest.mark.parametrize(
    ("estimator", "grid", "task"),
    [
        (ensemble.RandomForestClassifier(**SEEDED), FOREST, "multiclass"),
        (neighbors.KNeighborsRegressor(), NEAR, "regression"),
        (linear_model.LogisticRegression(), {"C": [0.1, 10]}, "multiclass"),
        (svm.SVC(), [KERNELS | {"C": [1, 30]}, {"gamma": ["scale", 99]}], "multiclass"),
        (svm.SVR(), [KERNELS | {"C": [1, 30]}, {"gamma": ["scale", 99]}], "regression"),
        (KernelRidge(kernel="rbf"), {"alpha": [0.1, 1]}, "regression"),
    ],
)
def test_sparse_rows(estimator, grid, task):
    X, y = table(task)
    check_shortcut(serving(estimator), estimator, grid, scipy.sparse.csr_array(X * (X > 0)), y)


def test_missing_values_in_forests():
    X, y = table()
    X[np.abs(X) < 0.1] = np.nan
    for forest in (
        ensemble.RandomForestClassifier(**SEEDED),
        ensemble.ExtraTreesClassifier(**SEEDED),
    ):
        check_shortcut(serving(forest), forest, FOREST, X, y)


def test_wide_ridge():
    check_shortcut(
        serving(linear_model.Ridge()), linear_model.Ridge(), ALPHAS, *table("multioutput", 40, 100)
    )


def test_no_built_in_shortcut_is_left_out():
    checked = {
        type(serving(estimator)) for estimator in [CountVectorizer(), *(case[0] for case in CASES)]
    }
    everyone = {type(each) for served in _registry._registered.values() for each in served}
    assert {kind for kind in everyone if kind.__module__.startswith("foldwise")} == checked
