"""The score of a prediction that ignores the features."""

from dataclasses import replace

import numpy as np

from foldwise.core.metrics.formulas import Confusion
from foldwise.core.results.results import OutOfFold, SearchResults
from foldwise.engine.problem import Array

# What the best constant scores whatever the data.
_CHANCE = {"r2": 0.0, "explained_variance": 0.0, "matthews_corrcoef": 0.0}


def known_baseline(evidence: SearchResults) -> float | None:
    """Return the baseline where there are no predictions to work it out from."""
    if evidence.baseline is not None:
        return evidence.baseline
    return 0.5 if evidence.metric.startswith("roc_auc") else _CHANCE.get(evidence.metric)


def blind_score(evidence: SearchResults, baseline: float | None) -> float | None:
    """Return what the winner would score if its predictions had nothing to do with the labels.

    That is about the baseline, except that a constant can earn a much higher F1 or recall.
    """
    held_out = evidence.held_out
    if not (held_out and isinstance(metric := held_out.metric, Confusion)):
        return evidence.chance if baseline is None else baseline
    P = held_out.predictions[[evidence.winner]]
    _, true, predicted = metric.counts(held_out.target, P, held_out.weights)
    with np.errstate(all="ignore"):
        counts = np.stack([true * predicted / true.sum(), true, predicted])
        return float(metric.sign * metric.of_counts(counts, 0)[0])


def best_constant(held_out: OutOfFold) -> tuple[OutOfFold, float]:
    """Return the held-out rows with one candidate, the best constant, and its score."""
    metric, y, w = held_out.metric, held_out.target, held_out.fold_weights()
    options = _constants(held_out, w)
    P = np.repeat(options[:, None], len(y), axis=1)
    if isinstance(metric, Confusion):  # like scikit-learn, count an undefined ratio as zero
        with np.errstate(all="ignore"):
            scores = metric.sign * metric.of_counts(metric.counts(y, P, w), 0)
    else:
        scores = np.nan_to_num(metric.score(y, P, w))
    return replace(held_out, predictions=P[scores.argmax()][None]), float(scores.max())


def _constants(held_out: OutOfFold, w: Array) -> Array:
    metric, y = held_out.metric, held_out.target
    if metric.reads == "value":
        # These minimise the squared, the absolute and the relative error.
        weights = (w, w / np.maximum(np.abs(y), np.finfo(float).eps))
        medians = [np.quantile(y, 0.5, weights=each, method="inverted_cdf") for each in weights]
        return np.array([np.average(y, weights=w), *medians])
    shares = np.bincount(y, w / w.sum(), metric.n_classes)
    if metric.reads == "label":
        return np.array([shares.argmax(), metric.positive])
    return shares[None] if metric.reads == "probability" and len(shares) > 2 else shares[1:2]
