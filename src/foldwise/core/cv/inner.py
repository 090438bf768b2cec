"""Split a fold's training rows again, keeping to the groups, time order and gap of its plan.

Nested cross-validation, an estimator's own ``cv`` and early stopping all split here. Each takes
a plan of the rows at hand, from `CVPlan.subset`.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import ceil
from typing import cast

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from sklearn.utils.multiclass import type_of_target

from foldwise import _sklearn
from foldwise._typing import CV, Array, Indices, Samples, Split
from foldwise.core.cv.choosing import (
    choose_splitter,
    count_splits,
    is_k_fold,
    listed_splits,
    needs_groups,
    rows_spanned,
)
from foldwise.core.cv.folds import Fold, as_folds, draw_folds
from foldwise.core.cv.groups import number_groups
from foldwise.core.cv.plan import CVPlan
from foldwise.core.cv.splitters import GroupTimeSeriesSplit, RepeatedGroupKFold
from foldwise.core.cv.time_order import gap_of, read_times
from foldwise.errors import InputError


def inner_plan(
    plan: CVPlan, cv: CV, X: Samples, y: Samples | None, classifier: bool, seed: int | None = None
) -> CVPlan:
    """Return folds of the rows at hand, as near to `cv` as those rows and the plan allow."""
    n_rows, n_splits = _sklearn.count_rows(X), count_splits(cv)
    folds: list[Fold] = []
    if splits := listed_splits(cv):
        if rows_spanned(splits) <= n_rows:
            folds = as_folds(splits, n_rows)
        # In time, new folds are better than the few earlier ones, if there are times to cut at.
        elif plan.rows is not None and (plan.times is None or _is_coarse(plan.times, n_splits)):
            folds = _restricted(splits, plan.rows)
    elif plan.times is None and plan.groups is None and needs_groups(cv):
        raise InputError(f"The inner splitter {cv!r} needs groups. Pass them as groups=.")
    elif plan.times is None or not is_k_fold(cv):
        with suppress(ValueError):  # it may need more rows or groups than a training fold has
            splitter = choose_splitter(cv, y, plan.groups, classifier, seed)
            folds = draw_folds(splitter, X, y, {"groups": plan.groups})
    if plan.times is not None:
        folds = _forward(plan, plan.times, folds, cv, _classes(y) if classifier else None)
    return plan.with_folds(folds or _k_folds(plan, n_splits, X, y, classifier))


def _is_coarse(times: Indices, n_splits: int) -> bool:
    """Tell whether there are no more times than `n_splits` folds and their gaps make."""
    return len(np.unique(times)) <= 2 * n_splits


def _restricted(splits: list[tuple[Samples, Samples]], rows: Indices) -> list[Fold]:
    """Keep of listed splits, which name all the user's rows, the part that is at hand."""
    folds = as_folds(splits, rows_spanned(splits))
    sides = [(np.isin(rows, fold.train), np.isin(rows, fold.test)) for fold in folds]
    return as_folds(
        [(train, test) for train, test in sides if train.any() and test.any()], len(rows)
    )


def _k_folds(
    plan: CVPlan, n_splits: int, X: Samples, y: Samples | None, classifier: bool
) -> list[Fold]:
    """Return `n_splits` folds, or as many as there are groups or rows for."""
    units, strata = plan.group_codes, _classes(y) if classifier else None
    if units is None or np.ptp(units) == 0:  # a single group cannot be kept whole
        units = np.arange(_sklearn.count_rows(X))
    n_splits = max(2, min(n_splits if n_splits > 1 else 5, len(np.unique(units))))
    cv = RepeatedGroupKFold(n_splits, n_repeats=1, random_state=0, stratify=strata is not None)
    return draw_folds(cv, X, strata, {"groups": units})


def _forward(
    plan: CVPlan, times: Indices, asked: list[Fold], cv: CV, classes: Indices | None
) -> list[Fold]:
    """Return the folds that were asked for if they walk forward, and otherwise new ones."""
    forward = read_times(asked, times) is not None
    options = [asked] if forward and all(gap_of(fold, times) >= -1 for fold in asked) else []
    ranks, n_splits = np.unique(times, return_inverse=True)[1], count_splits(cv)
    if n_splits > 1 and ranks.max() > 1:
        splitter = GroupTimeSeriesSplit(min(n_splits, int(ranks.max())))
        options.append(as_folds(splitter.split(ranks, groups=ranks), len(ranks)))
    share = min(CVPlan.without_rows(cv, n_splits).test_ratio, 1 / 3) if n_splits == 1 else 1 / 3
    options += [[_latest(times, share / (1 + share))], [_latest(times, 1)]]
    for folds in options:
        folds = [fold for fold in map(partial(_purged, plan, times), folds) if fold.n_train]
        # The gap may leave the first folds a handful of rows, and early rows may lack a class.
        folds = [f for f in folds if not plan.gap or 2 * f.n_train >= len(f.test)] or folds
        if folds := [f for f in folds if _has_all(classes, f.train)] or folds:
            return folds
    if ranks.max() > 0 or len(times) < 2:
        raise InputError(
            f"A training fold of {len(times):,} rows is too short to be split again with a gap "
            f"of {plan.gap}. Use fewer folds or a smaller gap."
        )
    # The splits tell nothing of the order within these rows, so their own order has to serve.
    by_row = replace(plan, times=np.arange(len(times)), gap=0)
    return asked if forward else _forward(by_row, np.arange(len(times)), [], cv, classes)


def _latest(times: Indices, size: float) -> Fold:
    """Hold out the latest rows: a share of them, or a number."""
    count = ceil(size * len(times)) if size < 1 else int(size)
    test = times >= np.sort(times)[-min(count, len(times))]
    return Fold(np.flatnonzero(~test), np.flatnonzero(test), len(times))


def _purged(plan: CVPlan, times: Indices, fold: Fold) -> Fold:
    """Take out of training the rows within the gap, and those of a whole group that is tested."""
    train = fold.train[times[fold.train] < times[fold.test].min() - plan.gap]
    if (groups := plan.whole_groups) is not None:
        train = train[~np.isin(groups[train], groups[fold.test])]
    return replace(fold, listed=train)


def _classes(y: Samples | None) -> Indices | None:
    """Number the classes of a target that is one column of labels."""
    is_labels = y is not None and type_of_target(y) in ("binary", "multiclass")
    return number_groups(np.ravel(cast(Array, y))) if is_labels else None


def _has_all(classes: Indices | None, rows: Indices) -> bool:
    return classes is None or len(np.unique(classes[rows])) > int(classes.max())


def stopping_split(plan: CVPlan, y: Samples, size: float, classifier: bool) -> Split:
    """Return the rows to fit on and to stop on: the latest, whole groups, or a random sample.

    `size` is a share of the rows, or their number.
    """
    rows, classes = np.arange(_sklearn.count_rows(y)), _classes(y) if classifier else None
    fit, stop = rows, rows[:0]
    if plan.times is not None:
        latest = _purged(plan, plan.times, _latest(plan.times, size))
        fit, stop = (latest.train, latest.test) if latest.n_train else (fit, stop)
    elif plan.group_codes is not None and np.ptp(plan.group_codes):
        share = size if size < 1 else size / len(rows)
        splitter = GroupShuffleSplit(1, test_size=share, random_state=0)
        fit, stop = next(splitter.split(rows, groups=plan.group_codes))
    if classes is not None:  # the fit must see every class
        unseen = rows[~np.isin(classes, classes[fit])]
        fit, stop = np.union1d(fit, unseen), np.setdiff1d(stop, unseen)
    if len(stop):
        return fit, stop
    pool = rows
    if classes is not None:
        counts = np.bincount(classes)
        size = max(len(counts), ceil(size * len(rows)) if size < 1 else size)
        pool, classes = rows[counts[classes] > 1], classes[counts[classes] > 1]
    stop = np.sort(train_test_split(pool, test_size=size, stratify=classes, random_state=0)[1])
    return np.delete(rows, stop), stop
