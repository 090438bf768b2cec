"""Logistic regression: check the rows once, then solve each candidate from a cold start.

The loss, the optimiser and the order of every operation are scikit-learn's, so L-BFGS takes
the very same steps. What is saved is the checking around each fit and each step.
"""

import warnings
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.extmath import softmax

from foldwise._sklearn import internals
from foldwise._typing import Array, Matrix, Model
from foldwise.shortcuts._base import Data, Predicted, Shortcut
from foldwise.shortcuts._inputs import classify, features, labels, require, sample_weight
from foldwise.shortcuts._registry import register


@register
class LogisticShortcut(Shortcut):
    """One check of the rows for all penalties and class weights."""

    estimators = (LogisticRegression,)
    shares = "the checked rows"
    pays_alone = fits_each = True

    def varies(self, estimator: Model) -> Collection[str]:
        plain = internals.logistic_penalty(estimator, 1) is not None and estimator.dual is not True
        require(plain and estimator.solver in ("auto", "lbfgs"), "it is not solved by L-BFGS")
        require(not estimator.verbose, "it is verbose")
        return ("C", "alpha", "class_weight", "tol", "max_iter", "fit_intercept", "random_state")

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        X = features(estimators[0], data, accept_sparse="csr", order="C")[0]
        queries = features(estimators[0], data, accept_sparse="csr")[1:]
        require(X.dtype == np.float64, "X is not in double precision")
        (classes, codes), given = labels(data.y), sample_weight(data, X)
        weightings: dict[str, Array | None] = {"None": given}
        for member, model in enumerate(estimators):
            if (key := repr(model.class_weight)) not in weightings:
                weights = np.ones(len(codes)) if given is None else given
                by_class = compute_class_weight(
                    model.class_weight, classes=classes, y=classes[codes], sample_weight=weights
                )
                weightings[key] = weights * by_class[codes]
            coef, intercept = _solve(model, X, codes.astype(float), weightings[key], len(classes))
            outputs = [_outputs(rows @ coef.T + intercept, data.methods) for rows in queries]
            yield Predicted(member, outputs, classes, coded=True)


def _solve(model: Model, X: Matrix, y: Array, weights: Array | None, k: int) -> tuple[Array, Any]:
    d, total = X.shape[1], len(y) if weights is None else weights.sum()
    strength, loss = internals.logistic_penalty(model, float(total)), internals.logistic_loss(k)
    assert strength is not None
    shape = (d + model.fit_intercept,) if k == 2 else (k, d + model.fit_intercept)
    losses, slopes = np.empty(len(y)), np.empty((len(y), k) if k > 2 else len(y))
    transposed = X.T

    def split(flat: Array) -> tuple[Array, Any]:
        full = flat.reshape(shape, order="F")
        return full[..., :d], full[..., d] if model.fit_intercept else 0.0

    def objective(flat: Array) -> tuple[float, Array]:
        coef, intercept = split(flat)
        loss.loss_gradient(y, X @ coef.T + intercept, weights, losses, slopes, 1)
        np.divide(slopes, total, out=slopes)
        gradient = np.empty(shape, order="F")
        gradient[..., :d] = (transposed @ slopes if k == 2 else slopes.T @ X) + strength * coef
        if model.fit_intercept:
            gradient[..., d] = slopes.sum(axis=0)
        penalty = 0.5 * strength * internals.logistic_squares(coef)
        return float(losses.sum() / total) + float(penalty), gradient.ravel("F")

    options = {
        "maxiter": model.max_iter,
        "maxls": 50,
        "gtol": model.tol,
        "ftol": 64 * np.finfo(float).eps,
    }
    result = minimize(
        objective, np.zeros(np.prod(shape)), method="L-BFGS-B", jac=True, options=options
    )
    if result.status:
        warnings.warn(
            f"lbfgs failed to converge within max_iter={model.max_iter}: {result.message}. "
            "Raise max_iter, or scale the features.",
            ConvergenceWarning,
            stacklevel=2,
        )
    coef, intercept = split(result.x)
    return coef, internals.logistic_intercept(intercept)


def _outputs(decision: Array, methods: Collection[str]) -> dict[str, Array]:
    outputs = {"decision_function": decision, "predict": classify(decision)}
    if "predict_proba" in methods and decision.ndim == 1:
        outputs["predict_proba"] = np.stack([1 - (positive := expit(decision)), positive], axis=1)
    elif "predict_proba" in methods:
        outputs["predict_proba"] = softmax(decision)
    return outputs
