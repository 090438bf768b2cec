"""Sealing rows and dealing folds. A unit is a set of rows that stay on one side of every split."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.table.parsing.cells import Rows

Mask = NDArray[np.bool_]
Fold = tuple[Rows, Rows]

TEST_SHARE = 0.2
_PLACED_ONE_BY_ONE = 2000


def draw_order(count: int, seed: int) -> Rows:
    """Return the order in which `seal_rows` draws rows for training."""
    return np.random.default_rng(seed).permutation(count)


def seal_rows(strata: Rows, units: Rows, seed: int) -> Mask:
    """Seal a share of each stratum.

    Rows are drawn for training in a random order, each bringing its unit along, until the stratum
    has enough. The rest is sealed, so how the sealed rows form units plays no part.
    """
    order = draw_order(len(strata), seed)
    trained = np.zeros(units.max() + 1, bool)
    for stratum in np.argsort(np.bincount(strata), kind="stable"):
        members = units[order[strata[order] == stratum]]
        quota = len(members) - max(1, round(len(members) * TEST_SHARE))
        waiting = members[~trained[members]]
        names, first, sizes = np.unique(waiting, return_index=True, return_counts=True)
        drawn = np.argsort(first)
        held = len(members) - len(waiting) + np.cumsum(sizes[drawn]) - sizes[drawn]
        trained[names[drawn[held < quota]]] = True
    return ~trained[units]


def seal_groups(strata: Rows, groups: Rows, seed: int) -> Mask:
    """Seal whole groups, as near to the test share and to the class balance as they allow."""
    part = deal(strata, groups, round(1 / TEST_SHARE), seed)
    sizes = np.bincount(part)
    classes = [len(np.unique(strata[part == p])) for p in range(len(sizes))]
    best = np.lexsort((np.abs(sizes - TEST_SHARE * len(part)), np.negative(classes)))[0]
    return np.asarray(part == best)


def seal_latest(moments: NDArray[Any]) -> Mask:
    """Seal the latest rows, cutting between two moments."""
    return np.asarray(moments >= _cuts(moments, np.array([1 - TEST_SHARE]))[0])


def deal(strata: Rows, units: Rows, count: int, seed: int) -> Rows:
    """Give each row one of `count` parts, of like size and class balance, keeping units whole."""
    _, first, units, sizes = np.unique(
        units, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.random.default_rng([seed, 1]).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    large, small = order[:_PLACED_ONE_BY_ONE], order[_PLACED_ONE_BY_ONE:]
    part = np.empty(len(sizes), np.intp)
    totals = np.maximum(np.bincount(strata), 1)
    held = np.zeros((count, len(totals)))
    by_unit, ends = strata[np.argsort(units, kind="stable")], np.cumsum(sizes)
    for unit in large:
        content = np.bincount(by_unit[ends[unit] - sizes[unit] : ends[unit]], minlength=len(totals))
        part[unit] = np.lexsort((held.sum(axis=1), held @ (content / totals**2)))[0]
        held[part[unit]] += content
    small = small[np.argsort(strata[first[small]], kind="stable")]
    part[small] = np.arange(len(small)) % count
    return part[units]


def dealt_folds(strata: Rows, units: Rows, count: int, seed: int) -> list[Fold]:
    """Return folds that each validate on one part of `deal`."""
    part = deal(strata, units, count, seed)
    return [(np.flatnonzero(part != p), np.flatnonzero(part == p)) for p in range(count)]


def forward_folds(moments: NDArray[Any], count: int) -> list[Fold]:
    """Return folds that each train on the past and validate on the period after it."""
    starts = np.unique(_cuts(moments, np.arange(1, count + 1) / (count + 1)))
    period = np.searchsorted(starts, moments, side="right")
    periods = range(1, len(starts) + 1)
    return [(np.flatnonzero(period < p), np.flatnonzero(period == p)) for p in periods]


def _cuts(moments: NDArray[Any], shares: NDArray[np.float64]) -> NDArray[Any]:
    """Return, for each share, the moment that has most nearly that share of the rows before it."""
    distinct, before = np.unique(np.sort(moments), return_index=True)
    if len(distinct) > 1:
        distinct, before = distinct[1:], before[1:]
    return distinct[[np.abs(before - share * len(moments)).argmin() for share in shares]]
