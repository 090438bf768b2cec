"""StandardScaler without its repeated checks and copies. Every bit of the result is the same."""

from collections.abc import Collection, Iterator, Sequence
from typing import cast

import numpy as np
from sklearn.preprocessing import StandardScaler

from foldwise._typing import Array, Model
from foldwise.shortcuts._base import Data, Shortcut, Transformed
from foldwise.shortcuts._inputs import features, require
from foldwise.shortcuts._registry import register

_CHUNK = 1 << 15


@register
class ScalerShortcut(Shortcut):
    """The means and deviations once, for any choice of which to apply."""

    estimators = (StandardScaler,)
    shares = "the means and deviations"
    transforms = pays_alone = True
    reads_target = False

    def varies(self, estimator: Model) -> Collection[str]:
        return ("with_mean", "with_std", "copy")

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Transformed]:
        require(not data.fit_params, "it was given fit parameters")
        X, *queries = features(estimators[0], data, dtype=[np.float64, np.float32, np.float16])
        require(X.dtype != np.float16, "X is in half precision")
        n, eps = len(X), np.finfo(float).eps
        mean = X.sum(axis=0, dtype=float) / n
        centred = X - mean
        variance = (_sum_of_squares(centred) - centred.sum(axis=0) ** 2 / n) / n
        constant = variance <= n * eps * variance + (n * mean * eps) ** 2
        scale = np.sqrt(np.where(constant, 1.0, variance)).astype(X.dtype)
        for member, scaler in enumerate(estimators):
            reuse = len(estimators) == 1 and scaler.with_mean and X.dtype == float
            shift = mean.astype(X.dtype) if scaler.with_mean else 0.0
            outputs = [centred if reuse else X - shift, *(rows - shift for rows in queries)]
            for rows in outputs if scaler.with_std else ():
                rows /= scale
            yield Transformed(member, outputs[0], outputs[1:])


def _sum_of_squares(X: Array) -> Array:
    """Return ``(X**2).sum(axis=0)``, added in the same order, without a second X."""
    if not X.flags.c_contiguous or X.shape[1] == 1 or X.size <= _CHUNK:
        return cast(Array, (X**2).sum(axis=0))
    step = max(1, _CHUNK // X.shape[1])
    block = np.zeros((step + 1, X.shape[1]))
    for start in range(0, len(X), step):
        rows = X[start : start + step]
        np.square(rows, out=block[1 : len(rows) + 1])
        block[0] = block[: len(rows) + 1].sum(axis=0)
    return cast(Array, block[0])
