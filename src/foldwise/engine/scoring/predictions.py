"""Out-of-fold predictions, kept for later analysis within a fixed budget.

When all rows do not fit, every candidate keeps the same random sample of each fold's rows,
whole groups first. A smaller sample is a prefix of a larger one, so stored predictions
still serve a wider search.
"""

from collections.abc import Sequence

import numpy as np

from foldwise._typing import Array
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.formulas import VectorizedMetric

BUDGET = 80_000_000
_BYTES_PER_ARRAY = 200


class Predictions:
    """The predictions behind one metric, as `VectorizedMetric` takes them."""

    def __init__(self, cv: CVPlan) -> None:
        self._cv, self._folds = cv, cv.folds
        self._arrays: list[dict[int, Array]] = [{} for _ in cv.folds]
        self._fraction = 1.0
        self._priority: Array | None = None
        self._kept: dict[int, Array] = {}

    def expect(self, metric: VectorizedMetric | None, n_candidates: int) -> None:
        """Make room for `n_candidates` candidates, dropping rows if need be."""
        fraction = 0.0
        if metric is not None:
            k = metric.n_classes
            per_row = 8 * (k if metric.reads == "probability" and k > 2 else 1)
            per_row = np.min_scalar_type(k).itemsize if metric.reads == "label" else per_row
            each = BUDGET / max(n_candidates, 1) - _BYTES_PER_ARRAY * len(self._folds)
            fraction = max(0, each / per_row / max(1, sum(len(fold.test) for fold in self._folds)))
        if fraction < self._fraction:
            # A table that keeps growing is thinned in steps, not at every addition.
            self._fraction = fraction * (0.7 if any(self._arrays) else 1)
            self._kept.clear()
            for fold, arrays in enumerate(self._arrays):
                self._arrays[fold] = {}
                self.record(list(arrays), [fold] * len(arrays), list(arrays.values()))

    def kept(self, fold: int) -> Array | None:
        """Return the positions among a fold's held-out rows that are kept; None for all."""
        if self._fraction == 1:
            return None
        if fold not in self._kept:
            test = self._folds[fold].test
            size = int(self._fraction * len(test))
            order = self._priorities()[test].argsort(kind="stable") if size else test
            self._kept[fold] = order[:size].copy()
        return self._kept[fold]

    def _priorities(self) -> Array:
        if self._priority is None:
            units = self._cv.independent_units(np.arange(self._folds[0].n_rows))
            self._priority = np.random.default_rng(0).permutation(len(units))[units]
        return self._priority

    def record(
        self, candidates: Sequence[int], folds: Sequence[int], arrays: Sequence[Array | None]
    ) -> None:
        """Keep predictions of all held-out rows, or of a sample at least as large as ours."""
        for candidate, fold, array in zip(candidates, folds, arrays, strict=True):
            if self._fraction < 1:
                array = self.thinned(fold, array)
            if array is not None:
                self._arrays[fold][candidate] = array

    def thinned(self, fold: int, array: Array | None) -> Array | None:
        """Cut a fold's predictions down to the rows that are kept."""
        kept = self.kept(fold)
        if array is None or kept is None or len(array) == len(kept):
            return array
        sampled = len(array) < len(self._folds[fold].test)
        return (array[: len(kept)].copy() if sampled else array[kept]) if len(kept) else None

    def of(self, fold: int, candidates: Sequence[int]) -> tuple[Array, Array] | None:
        """Return a fold's kept rows and the candidates' predictions, unless some are missing."""
        kept, test = self.kept(fold), self._folds[fold].test
        rows = test if kept is None else test[kept]
        arrays = [self._arrays[fold].get(candidate) for candidate in candidates]
        if not arrays or any(array is None or len(array) != len(rows) for array in arrays):
            return None
        return rows, np.array(arrays)
