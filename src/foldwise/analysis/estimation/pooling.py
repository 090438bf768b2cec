"""One score from the predictions of all folds, and each row's influence on it.

Labels, values and probabilities are pooled, because a ratio such as F1 or R2 is biased on a
small fold. Ranks mean nothing from one fold to another, so they are scored within each.
"""

from dataclasses import replace

import numpy as np

from foldwise._typing import Array
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.formulas import R2, AveragePrecision, RocAuc
from foldwise.core.results.out_of_fold import OutOfFold

_MAX_AUTOCORRELATION = 0.7


def poolable(predictions: OutOfFold, cv: CVPlan) -> OutOfFold:
    """Weigh the rows so that each fold counts as much as the plan says."""
    weights = predictions.fold_weights() * cv.fold_weights[predictions.fold]
    predictions = replace(predictions, weights=weights)
    # Each period has its own level, so that pooling gives no credit for following a trend.
    return _centred(predictions, cv) if isinstance(predictions.metric, R2) else predictions


def _centred(predictions: OutOfFold, cv: CVPlan) -> OutOfFold:
    """Keep the errors, and give the target its unbiased variance around each period's mean."""
    y, w = predictions.target, predictions.weights
    period = predictions.fold if cv.ordered else np.zeros_like(predictions.fold)
    level = np.bincount(period, w * y)[period] / np.bincount(period, w)[period]
    sizes: Array = np.bincount(period)[period].clip(2, max(2, len(np.unique(predictions.rows))))
    if cv.times is not None:
        order = np.lexsort((cv.times[predictions.rows], period))
        sizes = (sizes / _rows_per_draw((y - level)[order], period)).clip(2)
    target = (y - level) * np.sqrt(sizes / (sizes - 1))
    return replace(predictions, target=target, predictions=predictions.predictions + (target - y))


def _rows_per_draw(residuals: Array, period: Array) -> float:
    """Return how many neighbouring rows say as much about their level as one independent row."""
    paired = np.diff(period) == 0
    if not (paired.any() and residuals.any()):
        return 1.0
    seen = (residuals[1:] * residuals[:-1])[paired].mean() / np.mean(residuals**2)
    # Centring hides part of it (Kendall). More than the limit is taken for a trend.
    rho = np.clip(seen + (1 + 3 * seen) * (1 - paired.mean()), 0, _MAX_AUTOCORRELATION)
    return float((1 + rho) / (1 - rho))


def pooled_influence(predictions: OutOfFold) -> tuple[Array, Array]:
    """Return each candidate's score, and each entry's influence on it."""
    metric, y, P, w = (
        predictions.metric,
        predictions.target,
        predictions.predictions,
        predictions.weights,
    )
    P = P if metric.reads == "label" else P.astype(float, copy=False)
    if not isinstance(metric, RocAuc | AveragePrecision):
        return metric.score(y, P, w), metric.influence(y, P, w)
    scored = [(f, metric.score(y[f], P[:, f], w[f])) for f in predictions.fold_slices()]
    scored = [(f, scores) for f, scores in scored if np.isfinite(scores).all()]
    influence, total = np.zeros(P.shape[:2]), sum(w[f].sum() for f, _ in scored)
    if not scored:
        return np.full(len(P), np.nan), influence
    mean = sum(scores * w[f].sum() for f, scores in scored) / total
    # A fold's lead over the others is owed mostly to its few rows of a rare class, whose own
    # influence cannot show it: they are measured from that fold's score.
    shares = w / np.bincount(y, w)[y] ** 2
    for f, scores in scored:
        between = np.outer(scores - mean, shares[f] / shares[f].sum())
        influence[:, f] = (metric.influence(y[f], P[:, f], w[f]) + between) * (w[f].sum() / total)
    return np.asarray(mean), influence
