"""One score from the predictions of all folds, and each row's effect on it.

Labels, values and probabilities are pooled, because a ratio such as F1 or R2 is biased on a
small fold. Ranks mean nothing from one fold to another, so they are scored within each.
"""

from dataclasses import replace

import numpy as np

from foldwise.core.metrics.formulas import R2, AveragePrecision, RocAuc
from foldwise.core.results.results import OutOfFold
from foldwise.engine.problem import Array, Fold

_MEMORY = 0.7


def poolable(held_out: OutOfFold, folds: list[Fold], ordered: bool) -> OutOfFold:
    """Weigh all folds the same or, in time, more the nearer their training is to all the rows."""
    weights = held_out.fold_weights()
    if ordered:
        weights = weights * emphasis(folds)[held_out.fold]
    held_out = replace(held_out, weights=weights)
    if not isinstance(held_out.metric, R2):
        return held_out
    # Each period has its own level, so that pooling gives no credit for following a trend.
    return _centred(held_out, ordered)


def emphasis(folds: list[Fold]) -> Array:
    """Return the weights of folds that walk forward in time, which average one."""
    squares = np.array([len(fold.train) for fold in folds], float) ** 2
    return np.asarray(squares / squares.mean())


def _centred(held_out: OutOfFold, ordered: bool) -> OutOfFold:
    """Keep the errors, and give the target its unbiased variance around each period's mean."""
    y, w = held_out.target, held_out.weights
    period = held_out.fold if ordered else np.zeros_like(held_out.fold)
    level = np.bincount(period, w * y)[period] / np.bincount(period, w)[period]
    sizes = np.bincount(period)[period].clip(2, max(2, len(np.unique(held_out.rows))))
    if ordered:
        sizes = (sizes / _rows_per_draw(y - level, period)).clip(2)
    target = (y - level) * np.sqrt(sizes / (sizes - 1))
    return replace(held_out, target=target, predictions=held_out.predictions + (target - y))


def _rows_per_draw(wander: Array, period: Array) -> float:
    """Return how many neighbouring rows say as much about their level as one independent row."""
    paired = np.diff(period) == 0
    if not (paired.any() and wander.any()):
        return 1.0
    seen = (wander[1:] * wander[:-1])[paired].mean() / np.mean(wander**2)
    # Centring hides part of the memory (Kendall). More than the limit is a trend, not memory.
    memory = np.clip(seen + (1 + 3 * seen) * (1 - paired.mean()), 0, _MEMORY)
    return float((1 + memory) / (1 - memory))


def pooled_effects(held_out: OutOfFold) -> tuple[Array, Array]:
    """Return each candidate's score, and each entry's effect on it."""
    metric, y, P, w = held_out.metric, held_out.target, held_out.predictions, held_out.weights
    P = P if metric.reads == "label" else P.astype(float, copy=False)
    if not isinstance(metric, RocAuc | AveragePrecision):
        return metric.score(y, P, w), metric.effects(y, P, w)
    scored = [(f, metric.score(y[f], P[:, f], w[f])) for f in fold_slices(held_out)]
    scored = [(f, scores) for f, scores in scored if np.isfinite(scores).all()]
    effects, total = np.zeros(P.shape[:2]), sum(w[f].sum() for f, _ in scored)
    if not scored:
        return np.full(len(P), np.nan), effects
    mean = sum(scores * w[f].sum() for f, scores in scored) / total
    # A fold's lead over the others is owed mostly to its few rows of a rare class, whose own
    # effects cannot show it: they are measured from that fold's score.
    blame = w / np.bincount(y, w)[y] ** 2
    for f, scores in scored:
        between = np.outer(scores - mean, blame[f] / blame[f].sum())
        effects[:, f] = (metric.effects(y[f], P[:, f], w[f]) + between) * (w[f].sum() / total)
    return np.asarray(mean), effects


def fold_slices(held_out: OutOfFold) -> list[slice]:
    """Return where each fold's entries lie."""
    edges = [0, *(np.flatnonzero(np.diff(held_out.fold)) + 1).tolist(), len(held_out.fold)]
    return list(map(slice, edges[:-1], edges[1:]))
