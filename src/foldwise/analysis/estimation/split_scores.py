"""Sampling errors from split scores alone."""

from dataclasses import replace
from fractions import Fraction
from math import inf, lcm

import numpy as np

from foldwise._typing import Array
from foldwise.analysis.estimation.resampling import SamplingError, error_from_folds
from foldwise.core.results.results import SearchResults

# Scores that do not tell how many rows they rest on are taken to rest on few.
_FEW_ROWS = 50
_MAX_FOLD_ROWS = 100_000
# This number of folds, and of scores on each, tells a fold's size well enough.
_SAMPLE = 20


def error_from_split_scores(results: SearchResults) -> SamplingError:
    """Return the finishers' sampling error, with each fold weighted as the plan says."""
    scores = results.scores[results.finishers][:, results.winners_folds]
    weights = results.cv.fold_weights[results.winners_folds]
    means = np.average(scores, axis=1, weights=weights, keepdims=True)
    error = error_from_folds(means + (scores - means) * weights / weights.mean(), results.cv)
    return replace(error, sample_size=_rows_behind(results, scores, error.sample_size))


def _rows_behind(results: SearchResults, scores: Array, known: float) -> float:
    """Return how many rows decide a score, given the number tested if that is `known`."""
    if results.metric.is_share_of_rows and known < inf:
        return known
    if results.metric.is_share_of_rows and np.any(scores % 1):
        return float(results.cv.folds_per_repeat * max(map(_fewest_rows, scores.T[:_SAMPLE])))
    is_share = results.metric.range(scores).worst > -inf
    return min(known, _FEW_ROWS) if is_share and np.ptp(scores, axis=1).min() < 1e-12 else known


def _fewest_rows(accuracies: Array) -> float:
    """Return the smallest fold on which these are whole numbers of rows; weights may allow none."""
    shares = np.unique(accuracies)[:_SAMPLE].tolist()
    rows = lcm(*(Fraction(share).limit_denominator(_MAX_FOLD_ROWS).denominator for share in shares))
    return min(rows, _MAX_FOLD_ROWS)
