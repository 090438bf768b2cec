"""What held-out rows do not show of a loss on probabilities."""

import numpy as np

from foldwise.analysis.estimation.pooling import fold_slices
from foldwise.core.metrics.formulas import MeanLoss
from foldwise.core.results.results import OutOfFold, SearchResults

# The most that a wrong label is taken to cost: rows that go wrong lie near the boundary.
_SURPRISE = 5.0


def cost_of_a_wrong_label(evidence: SearchResults) -> float:
    """Return how far one row of another class would move the winner's mean loss."""
    if not (held_out := _probabilities(evidence)):
        return 0.0
    metric, y, k = held_out.metric, held_out.target, held_out.metric.n_classes
    P = held_out.predictions[[evidence.winner]]
    scores = [metric.score((y + shift) % k, P)[0] for shift in range(k)]
    cost = min(float(scores[0] - np.mean(scores[1:])), _SURPRISE)
    return cost / len(np.unique(held_out.rows))


def gain_from_stratifying(evidence: SearchResults, score: float, baseline: float | None) -> float:
    """Return what the loss gains from folds that have exactly their training rows' class shares.

    Each share is then a parameter fitted to the held-out rows too, so Akaike's penalty applies,
    as far as the model leans on the shares rather than on the features.
    """
    held_out = _probabilities(evidence)
    if not held_out or not evidence.folds or not baseline or evidence.metric != "neg_log_loss":
        return 0.0
    k, y = held_out.metric.n_classes, held_out.target
    counts = np.array([np.bincount(y[fold], minlength=k) for fold in fold_slices(held_out)])
    alike = len(counts) > 1 and np.ptp(counts, axis=0).max() <= 1
    stratified = alike and counts.sum(axis=1).min() > 1
    return stratified * (k - 1) / evidence.folds[0].n_rows * min(score / baseline, 1)


def _probabilities(evidence: SearchResults) -> OutOfFold | None:
    held_out = evidence.held_out
    if not held_out or not isinstance(held_out.metric, MeanLoss):
        return None
    return held_out if held_out.metric.reads == "probability" else None
