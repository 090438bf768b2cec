"""Confidence intervals that respect a metric's range."""

from functools import partial
from math import inf, nan

import numpy as np
from scipy import special

from foldwise._typing import Array, Floats, Interval
from foldwise.analysis.estimation.resampling import DEPENDENCE, SamplingError
from foldwise.core.metrics.metric import Metric, ScoreRange

_ENDS = (0.025, 0.975)


def confidence_interval(
    limits: ScoreRange,
    score: float,
    standard_error: float,
    degrees_of_freedom: float,
    sample_size: float = inf,
    wrong_label: float = 0.0,
) -> Interval:
    """Return a 95% interval within a metric's range.

    Near a perfect score the error seen is too small whenever the score is too good, so the
    interval leans away from it. A share of `sample_size` rows is
    uncertain even if none went wrong,
    and so is a loss to which one wrong label would add `wrong_label`.
    """
    if not degrees_of_freedom > 0 or np.isnan(standard_error + score):
        return nan, nan
    half_width = standard_error * float(special.stdtrit(degrees_of_freedom, 0.975))
    if limits.best == inf:
        return score - half_width, score + half_width
    if limits.worst > -inf:
        span = limits.best - limits.worst
        near, far = span * _share_ends((limits.best - score) / span, half_width / span, sample_size)
    else:
        near, far = _loss_ends(limits.best - score, half_width, sample_size, wrong_label)
    return min(float(limits.best - far), score), max(float(limits.best - near), score)


def interval_of(
    metric: Metric, own: Floats, score: float, standard_error: float, error: SamplingError
) -> Interval:
    """Return the interval of a score whose folds scored `own`.

    However closely they agree, stratified folds hide how the classes' shares vary, and a fold
    that scores zero has few of the rows that count.
    """
    around = partial(confidence_interval, limits := metric.range(own), score)
    low, high = around(standard_error, error.degrees_of_freedom, error.sample_size)
    if error.unit != "folds" or limits.worst != 0:
        return low, high
    sample_size = inf if own.all() else 2 * len(own)
    sample_size = error.sample_size / DEPENDENCE if metric.is_share_of_rows else sample_size
    least, greatest = around(0, error.degrees_of_freedom, sample_size)
    return min(low, least), max(high, greatest)


def mean_intervals(metric: Metric, scores: Floats, error: SamplingError) -> list[Interval]:
    """Return a 95% interval for the mean of each row of (models, folds) scores."""
    pairs = zip(scores, error.standard_errors().tolist(), strict=True)
    return [interval_of(metric, own, float(own.mean()), each, error) for own, each in pairs]


def _share_ends(lost: float, half_width: float, sample_size: float) -> Array:
    """Return Jeffreys' interval, which adds half a failure and half a success to those seen."""
    seen, error = sample_size, half_width / 1.96
    if error > 1e-12 and 0 < lost < 1:
        seen = lost * (1 - lost) / error**2
    elif error > 1e-12:  # the correction has pushed the score to its bound
        seen = min(sample_size, 1 / error)
    if seen == inf:
        return np.full(2, lost)
    # One swapped pair in a small fold looks like a small sample, but a further row weighs no more.
    half = 0.5 * (seen / sample_size if seen < sample_size < inf else 1)
    return np.asarray(special.betaincinv(lost * seen + half, (1 - lost) * seen + half, _ENDS))


def _loss_ends(loss: float, half_width: float, sample_size: float, wrong_label: float) -> Array:
    if not loss + wrong_label > 0:
        return np.zeros(2)
    # Rows do not show that even a constant's loss varies with the sample it was fitted on.
    half_width = np.hypot(half_width, 1.96 * loss / (np.sqrt(2) * sample_size))
    if not wrong_label > 0:
        return np.asarray(loss * np.exp(np.array([-1, 1]) * min(half_width / loss, 50)))
    mean, variance = loss + wrong_label / 2, (half_width / 1.96) ** 2 + wrong_label**2 / 2
    return np.asarray(special.gammaincinv(mean**2 / variance, _ENDS) * variance / mean)
