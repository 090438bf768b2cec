"""What held-out rows do not show of a loss on probabilities."""

import numpy as np

from foldwise.core.metrics.formulas import MeanLoss
from foldwise.core.results.out_of_fold import OutOfFold
from foldwise.core.results.results import SearchResults

# The most that a wrong label is taken to cost: rows that go wrong lie near the boundary.
_MAX_LOG_LOSS = 5.0


def cost_of_a_wrong_label(results: SearchResults) -> float:
    """Return how far one row of another class would move the winner's mean loss."""
    if not (predictions := _probabilities(results)):
        return 0.0
    metric, y, k = predictions.metric, predictions.target, predictions.metric.n_classes
    P = predictions.predictions[[results.winner]]
    scores = [metric.score((y + shift) % k, P)[0] for shift in range(k)]
    cost = min(float(scores[0] - np.mean(scores[1:])), _MAX_LOG_LOSS)
    return cost / len(np.unique(predictions.rows))


def gain_from_stratifying(results: SearchResults, score: float, baseline: float | None) -> float:
    """Return what the loss gains from folds that have exactly their training rows' class shares.

    Each share is then a parameter fitted to the held-out rows too, so Akaike's penalty applies,
    as far as the model leans on the shares rather than on the features.
    """
    predictions = _probabilities(results)
    if not predictions or not results.cv.folds or not baseline or not results.metric.is_log_loss:
        return 0.0
    k, y = predictions.metric.n_classes, predictions.target
    counts = np.array([np.bincount(y[fold], minlength=k) for fold in predictions.fold_slices()])
    alike = len(counts) > 1 and np.ptp(counts, axis=0).max() <= 1
    stratified = alike and counts.sum(axis=1).min() > 1
    return stratified * (k - 1) / results.cv.folds[0].n_rows * min(score / baseline, 1)


def _probabilities(results: SearchResults) -> OutOfFold | None:
    predictions = results.out_of_fold
    if not predictions or not isinstance(predictions.metric, MeanLoss):
        return None
    return predictions if predictions.metric.reads == "probability" else None
