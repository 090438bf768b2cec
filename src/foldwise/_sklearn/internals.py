"""The private parts of scikit-learn's models. Each module loads when a shortcut first needs it."""

import copy
from collections.abc import Callable
from math import ceil
from numbers import Integral
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import scipy.sparse
import sklearn
from numpy.typing import ArrayLike

from foldwise._typing import Array, Matrix, Model, Params

if TYPE_CHECKING:
    from sklearn.tree._tree import Tree as Tree


_BEFORE_1_10 = sklearn.__version__.startswith("1.9.")


def libsvm() -> ModuleType:
    """Return the binding that dense support vector machines call, silenced."""
    from sklearn.svm import _libsvm

    _libsvm.set_verbosity_wrap(0)
    return cast(ModuleType, _libsvm)


def libsvm_decision(rows: Matrix, X: Matrix, fitted: list[Array], settings: Params) -> Array:
    """Return libsvm's own decisions for some rows, given what it fitted on X's kernel matrix."""
    support, _, counts, coef, bias, *calibration = fitted
    vectors = X[support]
    if not scipy.sparse.issparse(X):
        return cast(
            Array, libsvm().decision_function(rows, support, vectors, *fitted[2:], **settings)
        )
    from sklearn.svm._libsvm_sparse import libsvm_sparse_decision_function

    kernel = ["linear", "poly", "rbf", "sigmoid"].index(settings["kernel"])
    shape = settings["svm_type"], kernel, settings["degree"], settings["gamma"], settings["coef0"]
    only_for_fitting = 0.0, 0.0, np.empty(0), 0.0, 0.0, 0, 0
    sparse: list[scipy.sparse.csr_array] = [rows, vectors]
    arrays = [part for each in sparse for part in (each.data, each.indices, each.indptr)]
    return cast(
        Array,
        libsvm_sparse_decision_function(
            *arrays, coef.ravel(), bias, *shape, *only_for_fitting, counts, *calibration
        ),
    )


def libsvm_type(model: Model) -> int:
    """Return libsvm's number for a support vector machine."""
    from sklearn.svm._base import LIBSVM_IMPL

    return int(LIBSVM_IMPL.index(model._impl))


def one_vs_rest(decision: Array, n_classes: int) -> Array:
    """Turn a support vector classifier's pairwise decisions into one for each class."""
    from sklearn.utils.multiclass import _ovr_decision_function

    return cast(Array, _ovr_decision_function(decision < 0, -decision, n_classes))


def center(
    X: Array, y: Array, fit_intercept: bool, weights: Array | None
) -> tuple[Array, Array, Array, Array]:
    """Return centred and weighted copies of X and y, and their means, as linear models do."""
    from sklearn.linear_model._base import _preprocess_data

    if fit_intercept and weights is None:  # the same result, with one pass less over X
        y = y.astype(X.dtype)
        X_mean, y_mean = X.mean(axis=0), y.mean(axis=0)
        return X - X_mean, y - y_mean, X_mean, y_mean
    return _preprocess_data(  # type: ignore[no-any-return]
        X, y, fit_intercept=fit_intercept, sample_weight=weights, check_input=False
    )[:4]


def solve_dual_ridge(
    kernel: Array, y: Array, alpha: ArrayLike, weights: Array | None = None
) -> Array:
    """Return ridge's dual coefficients, leaving the kernel matrix as it is."""
    from sklearn.linear_model._ridge import _solve_cholesky_kernel

    return cast(Array, _solve_cholesky_kernel(kernel, y, np.atleast_1d(alpha), weights, True))


def logistic_loss(n_classes: int) -> Any:
    """Return the loss that logistic regression minimises."""
    from sklearn._loss.loss import HalfBinomialLoss, HalfMultinomialLoss

    return (
        HalfBinomialLoss().closs
        if n_classes == 2
        else HalfMultinomialLoss(n_classes=n_classes).closs
    )


def logistic_penalty(model: Model, total_weight: float) -> float | None:
    """Return the strength of a purely L2 penalty, or None. 1.10 calls it alpha, 1.9 C."""
    if model.l1_ratio != 0 or getattr(model, "penalty", "deprecated") != "deprecated":
        return None
    if model.C == "deprecated":
        return float(model.alpha / total_weight)
    return float(1 / (model.C * total_weight)) if getattr(model, "alpha", 1) == 1 else None


def logistic_squares(coef: Array) -> float:
    """Return the sum of the squared coefficients, added in this release's order."""
    flat = coef.ravel(order="K" if _BEFORE_1_10 else "C")
    return float(flat @ flat)


def logistic_intercept(intercept: Array | float) -> Array | float:
    """Return the solved intercepts as a fit keeps them: from 1.10, centred if there are several."""
    return intercept if _BEFORE_1_10 or not np.ndim(intercept) else intercept - np.mean(intercept)


def logistic_strength(model: Model, C: float) -> dict[str, float]:
    """Return the parameter that gives a logistic regression this inverse penalty."""
    return {"alpha": 1 / C} if model.C == "deprecated" else {"C": C}


def query_neighbors(neighbors: Model, X: Matrix, k: int) -> tuple[Array, Array]:
    """Return ``kneighbors`` of rows that are already checked."""
    if searches_by_tree(neighbors) and neighbors.n_jobs is None:
        return cast(tuple[Array, Array], neighbors._tree.query(X, k))
    return cast(tuple[Array, Array], neighbors.kneighbors(X, k))


def searches_by_tree(neighbors: Model) -> bool:
    """Tell whether a fitted neighbours model queries a tree rather than all rows."""
    return bool(neighbors._fit_method != "brute")


def with_smoothing_of(counted: Model, estimator: Model) -> Model:
    """Return a fitted naive Bayes model with another estimator's smoothing."""
    model = copy.copy(counted)
    vars(model).update(vars(estimator))
    model._update_feature_log_prob(model._check_alpha())
    return model


def pruned(tree: Model, ccp_alpha: float) -> Model:
    """Return a pruned copy of a fitted decision tree."""
    model = copy.copy(tree)
    model.ccp_alpha = ccp_alpha
    model._prune_tree()
    return model


def pls_scales(model: Model) -> tuple[Array, Array]:
    """Return the deviations by which a fitted PLS model divided X and y."""
    return model._x_std, model._y_std


def share_binning(
    model: Model, once: Callable[[Callable[[], tuple[object, Array]]], tuple[object, Array]]
) -> None:
    """Make a histogram boosting model get its bins through `once`, where y has no say in them."""

    def bin_data(X: Matrix, sample_weight: Array | None, is_training_data: bool) -> Array:
        def compute() -> tuple[object, Array]:
            return model._bin_mapper, cast(Model, type(model))._bin_data(
                model, X, sample_weight, is_training_data
            )

        if model.do_early_stopping_ or sample_weight is not None:
            return compute()[1]
        del model._bin_data
        model._bin_mapper, binned = once(compute)
        return binned

    model._bin_data = bin_data


class TreeGrower:
    """Grows trees as a fitted tree or forest grew its own, without checking the data again.

    X is validated float32; y is float64 of shape (rows, outputs), with classes numbered.
    """

    def __init__(self, fitted: Model, X: Matrix, y: Array, weights: Array | None) -> None:
        self.fitted, self.X, self.y = fitted, X, y
        self.tree = tree = getattr(fitted, "estimators_", [fitted])[0]
        self.weights = getattr(fitted, "_sample_weight", weights)
        self.missing = tree._compute_missing_values_in_feature_mask(X)
        self.n_classes = np.atleast_1d(getattr(tree, "n_classes_", [1] * y.shape[1])).astype(
            np.intp
        )
        self.min_leaf = self.count(tree.min_samples_leaf)

    def count(self, size: float) -> int:
        """Return a number of rows, given as such or as a fraction."""
        return int(size) if isinstance(size, Integral) else ceil(size * len(self.y))

    def draw(self, random_state: np.random.RandomState) -> Array | None:
        """Return the row weights of one tree."""
        if not getattr(self.fitted, "bootstrap", False):
            return self.weights
        from sklearn.ensemble._forest import _generate_sample_indices

        n_rows, n_drawn = len(self.y), self.fitted._n_samples_bootstrap
        rows = _generate_sample_indices(random_state, n_rows, n_drawn, self.weights)
        return np.bincount(rows, minlength=n_rows).astype(float)

    def grow(
        self,
        random_state: np.random.RandomState,
        weights: Array | None,
        max_depth: int,
        min_split: int,
    ) -> "Tree":
        """Return a low-level tree."""
        from sklearn.tree import _classes as trees

        tree, (n_rows, n_outputs), n_features = self.tree, self.y.shape, self.X.shape[1]
        if hasattr(tree, "classes_"):
            criterion = trees.CRITERIA_CLF[tree.criterion](n_outputs, self.n_classes)
        else:
            criterion = trees.CRITERIA_REG[tree.criterion](n_outputs, n_rows)
        min_weight = tree.min_weight_fraction_leaf * (n_rows if weights is None else weights.sum())
        splitters = (
            trees.SPARSE_SPLITTERS if scipy.sparse.issparse(self.X) else trees.DENSE_SPLITTERS
        )
        splitter = splitters[tree.splitter](
            criterion, tree.max_features_, self.min_leaf, min_weight, random_state, None
        )
        categories = () if _BEFORE_1_10 else (np.full(n_features, -1, dtype=np.intp),)
        grown = trees.Tree(n_features, self.n_classes, n_outputs, *categories)
        builder = trees.DepthFirstTreeBuilder(
            splitter, min_split, self.min_leaf, min_weight, max_depth, tree.min_impurity_decrease
        )
        builder.build(grown, self.X, self.y, weights, self.missing)
        return grown


def descend(model: Model, gram: Array, Xy: Array, y: Array) -> Array:
    """Return an elastic net's coefficients, by coordinate descent from zero on a Gram matrix."""
    from sklearn.linear_model._cd_fast import enet_coordinate_descent_gram

    coef = np.zeros(len(gram))
    l1, l2 = model.alpha * model.l1_ratio * len(y), model.alpha * (1.0 - model.l1_ratio) * len(y)
    settings = {"max_iter": model.max_iter, "tol": model.tol, "positive": model.positive}
    settings |= {} if _BEFORE_1_10 else {"Qw": np.zeros(len(gram))}
    unused = sklearn.utils.check_random_state(None)
    enet_coordinate_descent_gram(coef, l1, l2, gram, Xy, y, rng=unused, random=False, **settings)
    return coef
