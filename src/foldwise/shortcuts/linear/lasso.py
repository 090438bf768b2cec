"""Lasso and elastic net: one Gram matrix, and each candidate from a cold start.

Coordinate descent takes the same steps on the Gram matrix as on the rows, up to rounding. A
warm start would stop elsewhere within the tolerance, and so change the scores.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import ClassVar

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso

from foldwise._sklearn import internals
from foldwise._typing import Array, Model
from foldwise.shortcuts._base import Data, Predicted, Shortcut
from foldwise.shortcuts._inputs import features, require, require_memory, sample_weight, values
from foldwise.shortcuts._registry import register

# The Gram matrix squares the condition number, and the penalty may not make up for it.
_MAX_CONDITION = 1e6


@register
class LassoShortcut(Shortcut):
    """One Gram matrix for all penalties."""

    estimators = (Lasso, ElasticNet)
    shares = "the Gram matrix"
    free: ClassVar = {"alpha": "any"}

    def varies(self, estimator: Model) -> Collection[str]:
        require(estimator.selection == "cyclic", "it visits the features in random order")
        require(isinstance(estimator.precompute, bool), "it was given a Gram matrix")
        require(estimator.alpha > 0 and estimator.l1_ratio > 0, "it has no L1 penalty")
        require(estimator.tol >= 1e-8, "its tolerance is within rounding of the Gram matrix")
        return ("alpha", "l1_ratio", "max_iter", "tol", "positive")

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        model = estimators[0]
        X, *queries = features(model, data)
        (n, d), y, weights = X.shape, values(data.y), sample_weight(data, X)
        require(X.dtype == np.float64, "X is not in double precision")
        require(n > d, "there are more features than rows")
        require_memory(3 * d * d)
        weights = None if weights is None else weights * (n / weights.sum())
        X, Y, X_mean, Y_mean = internals.center(X, y, model.fit_intercept, weights)
        gram, columns = X.T @ X, np.ascontiguousarray(Y.reshape(n, -1).T)
        products = columns @ X
        require(_is_well_conditioned(gram), "the features are nearly collinear")
        for member, estimator in enumerate(estimators):
            solved = [
                internals.descend(estimator, gram, *each)
                for each in zip(products, columns, strict=True)
            ]
            coef = solved[0] if len(solved) == 1 else np.transpose(solved)
            intercept = Y_mean - X_mean @ coef
            yield Predicted(member, [{"predict": rows @ coef + intercept} for rows in queries])


def _is_well_conditioned(gram: Array) -> bool:
    """Judge the correlations. Exact dependence, as among one-hot columns, does no harm."""
    scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    spectrum = np.linalg.eigvalsh(gram / scale / scale[:, None])
    return not (
        (spectrum > 1e-13 * spectrum[-1]) & (spectrum < spectrum[-1] / _MAX_CONDITION)
    ).any()
