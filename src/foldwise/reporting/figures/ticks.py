"""A parameter as an axis: in labelled cells, or along a line."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from foldwise._typing import Array, Params
from foldwise.analysis.parameters import Axis
from foldwise.errors import InputError
from foldwise.reporting.figures.lettering import breadth, distinct_labels, label
from foldwise.reporting.ranking import short_names
from foldwise.table.names import listing, suggestion

MAX_LEVELS = 16
_RANGE = "\N{EN DASH}"


def find_parameter(wanted: str, params: Sequence[Params]) -> str:
    """Return the parameter that a full name, or a name without its steps, stands for."""
    names = short_names(name for each in params for name in each)
    known = {short: name for name, short in names.items()} | {name: name for name in names}
    if wanted not in known:
        raise InputError(
            f"{wanted!r} was not searched.{suggestion(str(wanted), known)} "
            f"The parameters are {listing(list(names), 20) or 'none'}."
        )
    return known[wanted]


def axis_of(name: str, params: Sequence[Params]) -> Axis:
    """Read a parameter, keeping a grid's values apart for as long as their labels fit."""
    axis = Axis.of(name, params)
    numeric = ~np.isnan(axis.numbers)
    distinct, codes = np.unique(axis.numbers[numeric], return_inverse=True)
    if axis.sampled or not 0 < len(distinct) <= MAX_LEVELS:
        return axis
    levels = axis.levels + len(distinct) - 1 - axis.levels[numeric].max()
    levels[numeric] = codes
    return replace(axis, levels=levels)


def level_labels(axis: Axis, width: int = 22) -> list[str]:
    """Name each level by its value, or by the range of its values."""
    n_numeric = axis.levels.max() + 1 - len(axis.others)
    bins = [axis.numbers[axis.levels == level] for level in range(n_numeric)]
    ends = sorted({float(end) for values in bins for end in (values.min(), values.max())})
    rough = [float(f"{end:.2g}") for end in ends]
    is_enough = is_binned(axis) and not axis.integer and len(set(rough)) == len(ends)
    text = dict(zip(ends, distinct_labels(rough if is_enough else ends), strict=True))
    joint = " to " if ends and ends[0] < 0 else _RANGE
    ranges = (dict.fromkeys([text[values.min()], text[values.max()]]) for values in bins)
    return [*(joint.join(each) for each in ranges), *distinct_labels(axis.others, width)]


def is_binned(axis: Axis) -> bool:
    """Tell whether some level holds several values."""
    numeric = ~np.isnan(axis.numbers)
    return len(np.unique(axis.numbers[numeric])) > len(np.unique(axis.levels[numeric]))


class Ruler(NamedTuple):
    """The members' places between 0 and 1, and some labelled places."""

    places: Array
    ticks: dict[float, str]


def ruler(axis: Axis, n_ticks: int, width: int) -> Ruler:
    """Lay out a few values evenly, and many on a linear or a logarithmic scale."""
    if not is_binned(axis):
        labels = level_labels(axis, width)
        places = np.linspace(0, 1, len(labels)) if len(labels) > 1 else np.array([0.5])
        step = ceil(len(labels) / (max(n_ticks, 8) if axis.others else n_ticks))
        ticks = dict(zip(places.tolist()[::step], labels[::step], strict=True))
        return Ruler(places[axis.levels], ticks)
    numeric = ~np.isnan(axis.numbers)
    low, middle, high = np.quantile(axis.numbers[numeric], [0, 0.5, 1])
    is_log = low > 0 and high > 20 * low and middle < (low + high) / 3
    scaled = np.log(axis.numbers) if is_log else axis.numbers
    room = 3 / (3 + len(axis.others))
    places = room * (scaled - np.nanmin(scaled)) / np.ptp(scaled[numeric])
    beyond = np.linspace(room, 1, len(axis.others) + 1)[1:]
    places[~numeric] = beyond[axis.levels[~numeric] - axis.levels[numeric].max() - 1]
    marks = np.geomspace(low, high, 3) if is_log else np.linspace(low, high, 3)
    values = [*(marks.round() if axis.integer else marks).tolist(), *axis.others]
    where = [0, room / 2, room, *beyond.tolist()]
    return Ruler(places, dict(zip(where, distinct_labels(values, width), strict=True)))


def set_xticks(ax: Axes, places: Sequence[float], labels: Sequence[str], taken: int = 0) -> None:
    """Label the horizontal axis, on a slant if need be. `taken` is the margin, in letters."""
    labels = [text.replace(_RANGE, _RANGE + "\n") for text in labels]
    widest = max(breadth(line) for text in labels for line in text.split("\n"))
    if len(labels) * (widest + 0.5) <= letters_across(ax) - taken:
        ax.set_xticks(places, labels, fontsize="small")
    else:
        slant: Params = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        labels = [text.replace("\n", "") for text in labels]
        ax.set_xticks(places, labels, fontsize="small", **slant)


def letters_across(ax: Axes) -> int:
    """Return about how many small letters fit along the axes."""
    return int(14 * ax.bbox.width / ax.figure.dpi)


def axis_title(name: str, params: Sequence[Params], width: int = 30) -> str:
    """Write a parameter's name, without its steps where that is clear."""
    return label(short_names({n for each in params for n in each})[name], width)
