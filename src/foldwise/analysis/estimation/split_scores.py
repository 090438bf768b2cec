"""Errors and intervals from split scores alone."""

from dataclasses import replace
from fractions import Fraction
from math import inf, lcm

import numpy as np

from foldwise.analysis.estimation.intervals import Scale
from foldwise.analysis.estimation.pooling import emphasis
from foldwise.analysis.estimation.resampling import DEPENDENCE, SamplingError, fold_noise
from foldwise.core.results.results import SearchResults
from foldwise.engine.problem import Array

# Scores that do not tell how many rows they rest on are taken to rest on few.
_FEW_ROWS = 50
_MAX_FOLD_ROWS = 100_000
# So many folds, and so many scores on each, tell a fold's size well enough.
_SAMPLE = 20


def split_noise(evidence: SearchResults) -> SamplingError:
    """Return the noise of the finishers. In time, better trained folds count for more."""
    seen = evidence.done[evidence.winner]
    scores = weighted = evidence.scores[evidence.finishers][:, seen]
    if evidence.ordered:
        growing = np.arange(1, len(seen) + 1) ** 2
        weights = (emphasis(evidence.folds) if evidence.folds else growing)[seen]
        means = np.average(scores, axis=1, weights=weights, keepdims=True)
        weighted = means + (scores - means) * weights / weights.mean()
    noise = fold_noise(weighted, evidence.test_ratio, evidence.folds)
    return replace(noise, trials=_rows_behind(evidence, scores, noise.trials))


def interval_of(
    metric: str, own: Array, score: float, error: float, noise: SamplingError
) -> tuple[float, float]:
    """Return the interval of a score whose folds scored `own`.

    However closely they agree, stratified folds hide how the classes' shares vary, and a fold
    that scores zero has few of the rows that count.
    """
    scale = Scale.of(metric, own)
    low, high = scale.interval(score, error, noise.freedom, noise.trials)
    if noise.unit != "folds" or scale.worst != 0:
        return low, high
    most = noise.trials / DEPENDENCE if metric == "accuracy" else inf if own.all() else 2 * len(own)
    least, greatest = scale.interval(score, 0, noise.freedom, most)
    return min(low, least), max(high, greatest)


def _rows_behind(evidence: SearchResults, scores: Array, known: float) -> float:
    """Return how many rows decide a score, of so many held out if that is known."""
    if evidence.metric == "accuracy" and known < inf:
        return known
    if evidence.metric == "accuracy" and np.any(scores % 1):
        folds = min(scores.shape[1], 1 + 1 / evidence.test_ratio)  # repeats add no rows
        return float(folds * max(map(_fewest_rows, scores.T[:_SAMPLE])))
    is_share = Scale.of(evidence.metric, scores).worst > -inf
    return min(known, _FEW_ROWS) if is_share and np.ptp(scores, axis=1).min() < 1e-12 else known


def _fewest_rows(accuracies: Array) -> float:
    """Return the smallest fold on which these are whole numbers of rows; weights may allow none."""
    shares = np.unique(accuracies)[:_SAMPLE].tolist()
    rows = lcm(*(Fraction(share).limit_denominator(_MAX_FOLD_ROWS).denominator for share in shares))
    return min(rows, _MAX_FOLD_ROWS)
