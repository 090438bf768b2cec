"""Predictions for rows that the models did not train on."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from foldwise._typing import Array, Floats, Indices, Mask
from foldwise.core.metrics.formulas import VectorizedMetric


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Out-of-fold predictions, of all held-out rows or of a sample.

    Attributes
    ----------
    metric : VectorizedMetric
    rows, fold, target, weights, units : ndarray of shape (entries,)
        One entry for each time that a row was held out, fold after fold. `units` holds its
        group, or else the row itself.
    predictions : ndarray of shape (candidates, entries) or (candidates, entries, classes)
        Zero where a candidate has no score.
    """

    metric: VectorizedMetric
    rows: Indices
    fold: Indices
    target: Array
    weights: Floats
    units: Indices
    predictions: Array

    def fold_weights(self) -> Floats:
        """Return the weights under which every fold counts the same, as in a mean of folds."""
        return self.weights / np.bincount(self.fold, self.weights)[self.fold]

    def only(self, entries: Indices, candidates: Indices | None = None) -> "OutOfFold":
        """Return some entries, of some candidates or all."""
        P = self.predictions.take(entries, axis=1)
        columns: list[Array] = [self.rows, self.fold, self.target, self.weights, self.units]
        rows, fold, target, weights, units = (column[entries] for column in columns)
        P = P if candidates is None else P[candidates]
        return OutOfFold(self.metric, rows, fold, target, weights, units, P)

    def among(self, own: Mask) -> "OutOfFold":
        """Return the predictions as those of the marked ones among more candidates."""
        if own.all():
            return self
        P = np.zeros((len(own), *self.predictions.shape[1:]), self.predictions.dtype)
        P[own] = self.predictions
        return replace(self, predictions=P)

    def fold_slices(self) -> list[slice]:
        """Return where each fold's entries lie."""
        edges = [0, *(np.flatnonzero(np.diff(self.fold)) + 1).tolist(), len(self.fold)]
        return list(map(slice, edges[:-1], edges[1:]))


def join_predictions(parts: list[OutOfFold | None]) -> OutOfFold | None:
    """Stack the predictions of the entries that every search kept."""
    kept = [part for part in parts if part and parts[0] and part.metric == parts[0].metric]
    if len(kept) < len(parts):
        return None
    width = 1 + max(int(part.rows.max()) for part in kept)
    keys = [part.fold.astype(np.int64) * width + part.rows for part in kept]
    if not all(np.array_equal(keys[0], each) for each in keys):
        common = reduce(np.intersect1d, keys)
        places = [np.intersect1d(each, common, return_indices=True)[1] for each in keys]
        kept = [part.only(each) for part, each in zip(kept, places, strict=True)]
    return replace(kept[0], predictions=np.concatenate([part.predictions for part in kept]))
