"""Where a parameter's range can still be extended, and with which values."""

from collections.abc import Mapping
from math import inf

import numpy as np

from foldwise._typing import Array, Interval
from foldwise.analysis.parameters import Axis

Limits = Mapping[str, list[float | None]]

# Parameters whose effect shows only over powers of ten.
_LOGARITHMIC = ("C", "gamma", "alpha", "reg_alpha", "reg_lambda", "l2_regularization")


def _distinct(axis: Axis) -> Array:
    return np.unique(axis.numbers[~np.isnan(axis.numbers)])


def _bounds(axis: Axis, limits: Limits) -> Interval:
    """Return the valid range. Where none is declared, a sign is taken to be meant."""
    low, high = limits.get(axis.name, (None, None))
    if low is None:
        least = _distinct(axis)[0]
        low = -inf if least < 0 else 1 if axis.integer and least > 0 else 0
    return low, inf if high is None else high


def is_narrow(axis: Axis) -> bool:
    """Tell whether a parameter that acts by powers of ten was tried over less than one."""
    values = _distinct(axis)
    logarithmic = axis.name.rpartition("__")[2] in _LOGARITHMIC
    return logarithmic and len(values) > 1 and bool(0 < values[-1] < 10 * values[0])


def open_side(axis: Axis, candidate: int, limits: Limits) -> int:
    """Return 1 or -1 if a candidate sits at the top or bottom of a range that could go on."""
    values, own = _distinct(axis), axis.numbers[axis.members == candidate]
    if len(values) < 2 or not len(own) or np.isnan(own[0]):
        return 0
    # Sampled values seldom repeat, so the outermost tenth stands for the end.
    margin = len(values) // 10 if axis.sampled else 0
    place = int(np.searchsorted(values, own[0]))
    side = 1 if place >= len(values) - 1 - margin else -1 if place <= margin else 0
    unlimited = None in axis.others or "all" in axis.others or (axis.integer and values[0] == -1)
    if not side or (unlimited and (side > 0 or own[0] == -1)):
        return 0
    further = next_range(axis, side, limits)
    return side if further[-1] > values[-1] * 1.001 or further[0] < values[0] * 0.999 else 0


def next_range(axis: Axis, side: int, limits: Limits) -> list[float]:
    """Continue a range beyond one end, at its own pace, keeping that end and its neighbour."""
    values = _distinct(axis)
    low, high = _bounds(axis, limits)
    outward, n_steps = values[::side], min(len(values) - 1, 5)
    ahead = np.arange(-1, 5)
    uneven = len(values) == 2 or np.ptp(np.diff(values)) > 0.5 * np.diff(values).mean()
    linear = outward[-1] + ahead * (outward[-1] - outward[0]) / n_steps
    if values[0] > 0 and ((uneven and values[-1] >= 4 * values[0]) or linear[-1] <= 0 == low):
        proposed = outward[-1] * (outward[-1] / outward[0]) ** (ahead / n_steps)
    else:
        proposed = linear
    proposed = proposed.clip(low, high)
    if axis.integer and axis.name.rpartition("__")[2] not in _LOGARITHMIC:
        return sorted({max(round(value), min(1, int(values[0]))) for value in proposed.tolist()})
    return sorted({float(f"{value:.3g}") for value in proposed})
