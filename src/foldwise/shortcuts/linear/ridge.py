"""Ridge models: form the normal equations or the kernel once, and solve them for each alpha.

Each alpha gets scikit-learn's own Cholesky solve on the very same matrix, so ill-conditioned
and single-precision input round as they would in a plain fit. Only the closed form for
leave-one-out computes differently, and it checks the conditioning first.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import ClassVar, cast

import numpy as np
from scipy import linalg
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics.pairwise import euclidean_distances, pairwise_kernels
from sklearn.utils.class_weight import compute_sample_weight

from foldwise._sklearn import internals
from foldwise._typing import Array, Model
from foldwise.shortcuts._base import Data, Decline, Predicted, Shortcut
from foldwise.shortcuts._inputs import (
    classify,
    features,
    labels,
    require,
    require_memory,
    sample_weight,
    values,
)
from foldwise.shortcuts._registry import register

# A plain fit loses about condition * 1e-16, and the two must agree well within 1e-9.
_MAX_CONDITION = 1e5
_MAX_LEVERAGE = 0.999


@register
class RidgeShortcut(Shortcut):
    """One Gram matrix, tall or wide, for all alphas."""

    estimators: ClassVar[tuple[type, ...]] = (Ridge, RidgeClassifier)
    shares = "the Gram matrix"
    free: ClassVar = {"alpha": "any"}
    pays_alone = True

    def varies(self, estimator: Model) -> Collection[str]:
        require(estimator.solver in ("auto", "cholesky"), "its solver is not Cholesky's")
        require(not estimator.positive, "its coefficients are constrained")
        require(np.ndim(estimator.alpha) == 0, "it has an alpha for each output")
        return ("alpha", "tol", "max_iter", "random_state")

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        model = estimators[0]
        X, *queries = features(model, data)
        Y, weights, classes = _targets(model, data, X)
        # SciPy divides where there is one equation, which rounds otherwise than a factorisation.
        require(min(X.shape) > 1 or X.dtype == np.float64, "it has one row or column in float32")
        require_memory(2 * min(X.shape) ** 2)
        X, Y, X_mean, Y_mean = internals.center(X, Y, model.fit_intercept, weights)
        Y, wide = Y.reshape(len(Y), -1), X.shape[1] > len(X)

        def multiply() -> Array:
            return np.asarray(X @ X.T if wide else X.T @ X)

        gram = data.once(("gram", model.fit_intercept), multiply) if weights is None else multiply()
        right = Y if wide else X.T @ Y
        solve = linalg.get_lapack_funcs("posv", [gram])
        for member, estimator in enumerate(estimators):
            system = gram.copy()
            system.flat[:: len(system) + 1] += X.dtype.type(estimator.alpha)
            _, solution, failed = solve(system.T, right, overwrite_a=True)
            if failed:
                continue
            coef = X.T @ solution if wide else solution
            coef = coef.ravel() if coef.shape[1] == 1 else coef
            intercept = Y_mean - X_mean @ coef if model.fit_intercept else 0.0
            yield _answer(member, [rows @ coef + intercept for rows in queries], classes)

    def leave_one_out(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        model = estimators[0]
        (X,) = features(model, data)
        require(X.dtype == np.float64, "X is not in double precision")
        require(not getattr(model, "class_weight", None), "class weights change with the fold")
        Y, weights, classes = _targets(model, data, X)
        require(
            classes is None or np.min([(Y > 0).sum(0), (Y < 0).sum(0)]) > 1, "a class has one row"
        )
        weights = np.ones(len(X)) if weights is None else weights
        require(weights.all() and len(X) > 2, "a row weighs nothing")
        require_memory(3 * X.size)
        root = np.sqrt(weights)[:, None]
        X, centred, _, _ = internals.center(X, Y, model.fit_intercept, weights)
        centred = centred.reshape(len(X), -1)
        U, singular, _ = linalg.svd(X, full_matrices=False)
        projected, squares = U.T @ centred, U**2
        smallest = singular[-1] ** 2 if len(X) > X.shape[1] else 0
        for member, estimator in enumerate(estimators):
            alpha = getattr(estimator, "alpha", 0.0)
            if singular[0] ** 2 + alpha >= _MAX_CONDITION * (smallest + alpha):
                continue
            shrink = singular**2 / (singular**2 + alpha)
            leverage = squares @ shrink + model.fit_intercept * weights / weights.sum()
            residual = (centred - U @ (shrink[:, None] * projected)) / root
            if leverage.max() < _MAX_LEVERAGE:
                decision = Y.reshape(len(X), -1) - residual / (1 - leverage[:, None])
                decision = decision.ravel() if decision.shape[1] == 1 else decision
                if classes is None or _margin(decision) > 1e-8:
                    yield _answer(member, [decision], classes)


@register
class LinearRegressionShortcut(RidgeShortcut):
    """LinearRegression has nothing to tune, but shares ridge's closed form."""

    estimators = (LinearRegression,)
    pays_alone = False

    def varies(self, estimator: Model) -> Collection[str]:
        require(not estimator.positive, "its coefficients are constrained")
        require(estimator.tol <= 1e-4, "its tolerance may drop directions")
        return ()

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        raise Decline("only leave-one-out has anything to share")


def _targets(model: Model, data: Data, X: Array) -> tuple[Array, Array | None, Array | None]:
    """Return what is regressed on, the row weights, and a classifier's classes."""
    weights = sample_weight(data, X, X.dtype)
    if not isinstance(model, RidgeClassifier):
        return values(data.y), weights, None
    classes, codes = labels(data.y)
    classes = np.array(classes.tolist()) if classes.dtype == object else classes  # as it predicts
    weights = np.ones(len(X), X.dtype) if weights is None else weights
    if model.class_weight:
        weights = (weights * compute_sample_weight(model.class_weight, data.y)).astype(X.dtype)
    signs = np.where(codes[:, None] == np.arange(len(classes)), 1, -1)
    return signs[:, 1:] if len(classes) == 2 else signs, weights, classes


def _answer(member: int, decisions: list[Array], classes: Array | None) -> Predicted:
    if classes is None:
        return Predicted(member, [{"predict": decision} for decision in decisions])
    outputs = [{"predict": classify(each), "decision_function": each} for each in decisions]
    return Predicted(member, outputs, classes, coded=True)


def _margin(decision: Array) -> Array:
    """Return how near any row comes to being given another class."""
    if decision.ndim == 1:
        return cast(Array, np.abs(decision).min())
    return cast(Array, np.diff(np.sort(decision, axis=1)[:, -2:]).min())


@register
class KernelRidgeShortcut(Shortcut):
    """Distances once, and one kernel matrix for all alphas."""

    estimators = (KernelRidge,)
    shares = "the kernel matrix"
    pays_alone = True

    def varies(self, estimator: Model) -> Collection[str]:
        named = isinstance(estimator.kernel, str) and estimator.kernel != "precomputed"
        require(named, "its kernel is precomputed or a function")
        return ("alpha",)

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        model = estimators[0]
        X, *queries = features(model, data, dtype="numeric", accept_sparse=("csr", "csc"))
        y, weights = values(data.y), sample_weight(data, X, None)
        n = X.shape[0]
        require_memory(2 * n * (2 * n + sum(rows.shape[0] for rows in queries)))
        pairs = [(X, None), *((rows, X) for rows in queries)]
        if model.kernel == "rbf":
            gamma = 1.0 / X.shape[1] if model.gamma is None else model.gamma
            squares = data.once(
                "distances", lambda: [euclidean_distances(*p, squared=True) for p in pairs]
            )
            # In place, as a plain fit multiplies: a NumPy gamma then rounds once, in the result.
            scaled = (np.multiply(square, -gamma, out=np.empty_like(square)) for square in squares)
            kernel, *others = (np.exp(each, out=each) for each in scaled)
        else:
            settings = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
            kernel, *others = (
                pairwise_kernels(*pair, model.kernel, filter_params=True, **settings)
                for pair in pairs
            )
        for member, estimator in enumerate(estimators):
            dual = internals.solve_dual_ridge(kernel, y.reshape(n, -1), estimator.alpha, weights)
            dual = dual.ravel() if y.ndim == 1 else dual
            yield Predicted(member, [{"predict": np.dot(other, dual)} for other in others])
