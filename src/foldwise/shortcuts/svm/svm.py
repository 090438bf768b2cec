"""Support vector machines: distances once, one kernel matrix per gamma, libsvm for each C."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, cast

import numpy as np
from sklearn.base import is_classifier
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.utils.class_weight import compute_class_weight

from foldwise._sklearn import internals
from foldwise._typing import Array, Mask, Matrix, Model
from foldwise.shortcuts._base import Data, Predicted, Shortcut
from foldwise.shortcuts._inputs import (
    features,
    labels,
    require,
    require_memory,
    sample_weight,
    values,
)
from foldwise.shortcuts._registry import register
from foldwise.shortcuts.svm.kernels import Kernel, Products

_NONE = np.empty(0)
# Below this many rows, a matrix always costs less than the checks around plain fits.
_ALWAYS_PAYS = 600


@register
class SVMShortcut(Shortcut):
    """One kernel matrix for all C, nu, epsilon and class weights."""

    estimators = (SVC, NuSVC, SVR, NuSVR)
    shares = "the kernel matrix"
    pays_alone = True

    def varies(self, estimator: Model) -> Collection[str]:
        named = estimator.kernel in ("linear", "rbf", "poly", "sigmoid")
        require(named, "its kernel is precomputed or a function")
        require(estimator.probability in (False, "deprecated"), "it calibrates probabilities")
        require(
            not (estimator.verbose or getattr(estimator, "break_ties", False)),
            "it is verbose or breaks ties",
        )
        return ("C", "nu", "epsilon", "class_weight", "tol", "shrinking", "max_iter")

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        model = estimators[0]
        X, *queries = features(model, data, dtype=np.float64, order="C", accept_sparse="csr")
        if hasattr(X, "toarray"):
            require(X.indices.dtype == np.int32, "X has 64-bit indices")
            X, *queries = (rows.sorted_indices() for rows in (X, *queries))
        weights, n = sample_weight(data, X), X.shape[0]
        require(weights is None or weights.all(), "some rows weigh nothing")
        classes, y = labels(data.y) if is_classifier(model) else (None, values(data.y))
        require(y.ndim == 1, "y is not one column")
        require_memory(2 * n * (n + sum(rows.shape[0] for rows in queries)))
        solver = _Solver(model, X, y, weights, classes)
        require(solver.pays(estimators), "a kernel matrix would cost more than it saves")
        rbf = model.kernel == "rbf"
        data.memo.pop(("products", not rbf), None)
        products = data.once(("products", rbf), lambda: Products(X, queries, rbf))
        matrix, others, error = solver.kernel.matrices(products)
        for member, estimator in enumerate(estimators):
            *fitted, stopped_early, _ = solver.fit(estimator, matrix, slice(None))
            if not stopped_early and np.isfinite(fitted[3]).all() and np.isfinite(fitted[4]).all():
                outputs = [
                    solver.outputs(fitted, *pair, error, data.methods)
                    for pair in zip(queries, others, strict=True)
                ]
                yield Predicted(member, outputs, classes, coded=classes is not None)


class _Solver:
    """libsvm's binding, with one fold's rows."""

    def __init__(
        self, model: Model, X: Matrix, y: Array, weights: Array | None, classes: Array | None
    ) -> None:
        self.model, self.X, self.y, self.classes = model, X, y.astype(float), classes
        self.weights = np.ones(len(y)) if weights is None else np.ascontiguousarray(weights)
        self.libsvm = internals.libsvm()
        gamma = model.gamma
        if gamma == "scale":
            variance = X.multiply(X).mean() - X.mean() ** 2 if hasattr(X, "multiply") else X.var()
            gamma = 1.0 / (X.shape[1] * variance) if variance else 1.0
        gamma = 1.0 / X.shape[1] if gamma == "auto" else float(gamma)
        self.kernel = Kernel(model.kernel, gamma, float(model.coef0), int(model.degree))
        self.settings = vars(self.kernel) | {"svm_type": internals.libsvm_type(model)}

    def pays(self, estimators: Sequence[Model]) -> bool:
        """Estimate whether plain fits would compute more than the whole matrix between them.

        They compute the rows of their support vectors, whose share a small fit shows.
        """
        n = self.X.shape[0]
        if n <= _ALWAYS_PAYS:
            return True
        rows = np.linspace(0, n - 1, max(n // 10, 100), dtype=int)
        if self.classes is not None:  # libsvm would print a warning of any class that is missing
            rows = np.union1d(rows, np.unique(self.y, return_index=True)[1])
        matrix = self.kernel.matrices(Products(self.X[rows], [], self.kernel.kernel == "rbf"))[0]
        support = self.fit(estimators[len(estimators) // 2], matrix, rows, max_iter=2 * n)[0]
        # Nanoseconds for one kernel value in libsvm, against about 8 in a matrix.
        cost = 8 + self.X.size / n * (3 if hasattr(self.X, "toarray") else 0.25)
        return bool(len(estimators) * len(support) / len(rows) * cost > 8)

    def fit(
        self, model: Model, matrix: Array, rows: Matrix, max_iter: int | None = None
    ) -> list[Array]:
        by_class = _NONE
        if self.classes is not None:
            by_class = np.ones(len(self.classes))
            if model.class_weight is not None:
                y = self.classes[self.y.astype(int)]
                by_class = compute_class_weight(model.class_weight, classes=self.classes, y=y)
        return cast(
            list[Array],
            self.libsvm.fit(
                matrix,
                self.y[rows],
                sample_weight=self.weights[rows],
                class_weight=by_class,
                C=model.C,
                nu=model.nu,
                epsilon=model.epsilon,
                tol=model.tol,
                shrinking=model.shrinking,
                cache_size=model.cache_size,
                max_iter=max_iter or model.max_iter,
                **self.settings | {"kernel": "precomputed"},
            ),
        )

    def outputs(
        self,
        fitted: list[Array],
        rows: Matrix,
        matrix: Array,
        error: float,
        methods: Collection[str],
    ) -> dict[str, Array]:
        decision = _decide(matrix, *fitted)
        graded = self.classes is None or "decision_function" in methods
        if (doubtful := _doubtful(decision, fitted[3], error, graded)).any():
            decision[doubtful] = internals.libsvm_decision(
                rows[doubtful], self.X, fitted, self.settings
            )
        if self.classes is None:
            return {"predict": decision.ravel()}
        k = len(self.classes)
        if k == 2:
            return {
                "predict": (decision.ravel() <= 0).view(np.uint8),
                "decision_function": -decision.ravel(),
            }
        winners = np.where(decision > 0, *np.triu_indices(k, 1))
        cells = winners + k * np.arange(len(matrix))[:, None]
        outputs = {
            "predict": np.bincount(cells.ravel(), minlength=k * len(matrix))
            .reshape(-1, k)
            .argmax(1)
        }
        if graded:
            ovr = self.model.decision_function_shape == "ovr"
            outputs["decision_function"] = internals.one_vs_rest(decision, k) if ovr else decision
        return outputs


def _decide(
    matrix: Array, support: Array, _: Array, counts: Array, coef: Array, bias: Array, *rest: Array
) -> Any:
    """Return the decision for each pair of classes. Support vectors come class by class."""
    if len(coef) == 1:
        weights = np.zeros(matrix.shape[1])
        weights[support] = coef[0]
        return (matrix @ weights + bias)[:, None]
    blocks = np.split(np.arange(len(support)), counts.cumsum()[:-1])
    sums = np.array([coef[:, block] @ matrix[:, support[block]].T for block in blocks])
    first, second = np.triu_indices(len(counts), 1)
    return (sums[first, second - 1] + sums[second, first]).T + bias


def _doubtful(decision: Array, coef: Array, error: float, graded: bool) -> Mask:
    """Mark the rows whose sign or, if `graded`, whose rank or value the error could change."""
    bound = np.abs(coef).sum() * error
    doubtful = (np.abs(decision) <= bound).any(axis=1)
    if graded:
        if np.linalg.norm(coef) * error > 1e-9 * min(1, np.ptp(decision)):
            return cast(Mask, np.ones_like(doubtful))
        order = decision.argsort(axis=0)
        close = np.diff(np.take_along_axis(decision, order, axis=0), axis=0) <= 2 * bound
        doubtful[order[:-1][close]] = doubtful[order[1:][close]] = True
    return cast(Mask, doubtful)
