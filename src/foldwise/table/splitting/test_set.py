"""Seal the test set. A unit is a set of rows that stay on one side of every split."""

import numpy as np

from foldwise._typing import Floats, Indices, Mask
from foldwise.core.cv.groups import assign_folds

TEST_SHARE = 0.2


def draw_order(count: int, seed: int) -> Indices:
    """Return the order in which `seal_rows` draws rows for training."""
    return np.random.default_rng(seed).permutation(count)


def seal_rows(strata: Indices, units: Indices, seed: int) -> Mask:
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


def seal_groups(strata: Indices, groups: Indices, seed: int) -> Mask:
    """Seal whole groups, as near to the test share and to the class balance as they allow."""
    part = assign_folds(strata, groups, round(1 / TEST_SHARE), seed)
    sizes = np.bincount(part)
    classes = [len(np.unique(strata[part == p])) for p in range(len(sizes))]
    best = np.lexsort((np.abs(sizes - TEST_SHARE * len(part)), np.negative(classes)))[0]
    return np.asarray(part == best)


def seal_latest(times: Floats) -> Mask:
    """Seal the latest rows, cutting between the two times that come nearest to the test share."""
    distinct, before = np.unique(np.sort(times), return_index=True)
    if len(distinct) > 1:
        distinct, before = distinct[1:], before[1:]
    return np.asarray(times >= distinct[np.abs(before - (1 - TEST_SHARE) * len(times)).argmin()])
