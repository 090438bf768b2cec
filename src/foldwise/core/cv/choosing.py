"""From a ``cv`` argument to a splitter: scikit-learn's, but aware of groups."""

import copy
from collections.abc import Collection, Iterable, Iterator
from numbers import Integral
from typing import cast

import numpy as np
from sklearn import model_selection as original

from foldwise import _sklearn
from foldwise._typing import CV, Indices, Model, Samples, Split, Splitter
from foldwise.core.cv.groups import number_groups
from foldwise.core.cv.splitters import GroupSplitter, RepeatedGroupKFold
from foldwise.errors import InputError

_K_FOLDS = (original.KFold, original.StratifiedKFold)
_GROUP_K_FOLDS = (original.GroupKFold, original.StratifiedGroupKFold)
_REPEATED = (original.RepeatedKFold, original.RepeatedStratifiedKFold)
_SHUFFLED = (original.ShuffleSplit, original.StratifiedShuffleSplit)
# These ignore groups, and have a counterpart that does not. A subclass may do anything.
_ROW_SPLITTERS = (*_K_FOLDS, *_REPEATED, *_SHUFFLED, original.LeaveOneOut, original.LeavePOut)


def is_fold_count(cv: object) -> bool:
    """Tell whether `cv` leaves the kind of splitter to us."""
    return cv is None or isinstance(cv, Integral)


def is_k_fold(cv: object) -> bool:
    """Tell whether `cv` asks for nothing more than one pass of k-fold."""
    return is_fold_count(cv) or type(cv) in (*_K_FOLDS, *_GROUP_K_FOLDS)


def may_follow_time(cv: object) -> bool:
    """Tell whether `cv` is a splitter or a list whose splits could walk forward."""
    is_splits = hasattr(cv, "split") or bool(listed_splits(cv))
    return (
        is_splits
        and not isinstance(cv, str)
        and not is_k_fold(cv)
        and type(cv) not in _ROW_SPLITTERS
    )


def needs_groups(cv: object) -> bool:
    """Tell whether a splitter cannot do without groups."""
    return isinstance(cv, _sklearn.GroupsConsumerMixin | GroupSplitter)


def count_splits(cv: object) -> int:
    """Return the number of folds that `cv` asks for, or 5 if it does not say without data."""
    if isinstance(cv, Integral):
        return int(cv)
    settings = getattr(cv, "cvargs", {})  # where a repeated splitter keeps the folds of one repeat
    return len(listed_splits(cv)) or settings.get("n_splits", getattr(cv, "n_splits", 5))


def listed_splits(cv: object) -> list[tuple[Samples, Samples]]:
    """Return the splits of a `cv` that names its rows, and none for any other."""
    if isinstance(cv, original.PredefinedSplit):
        return list(cv.split())
    listed = _sklearn.unwrap_splits(cv)
    is_list = isinstance(listed, Collection) and not hasattr(listed, "split")
    return list(cast(Collection[Split], listed)) if is_list else []


def rows_spanned(splits: Iterable[tuple[Samples, Samples]]) -> int:
    """Return the fewest rows that listed splits can have been made for."""
    sides = [np.asarray(side) for split in splits for side in split]
    return max(len(each) if each.dtype == bool else int(each.max(initial=0)) + 1 for each in sides)


def reusable_cv(owner: Model) -> CV:
    """Return an estimator's ``cv``. A generator, which runs once, is replaced by its splits."""
    if isinstance(owner.cv, Iterator):
        owner.cv = list(owner.cv) or listed_splits(_sklearn.fitted_splitter(owner))
    return cast(CV, owner.cv)


def routing_splitter(cv: CV) -> CV:
    """Return the splitter whose metadata requests stand for `cv`."""
    return original.GroupKFold() if is_fold_count(cv) or type(cv) in _ROW_SPLITTERS else cv


def choose_splitter(
    cv: CV, y: Samples | None, groups: Samples | None, classifier: bool, seed: int | None = None
) -> Splitter:
    """Return the splitter for `cv`. It keeps any groups whole, and `seed` fixes unseeded draws."""
    splitter = original.check_cv(cv, y, classifier=classifier)
    if groups is not None and type(splitter) in _ROW_SPLITTERS:
        splitter = _group_aware(splitter, number_groups(groups))
    draws = getattr(splitter, "shuffle", True) and getattr(splitter, "random_state", 0) is None
    if seed is not None and draws:
        splitter = copy.copy(splitter)
        splitter.random_state = seed
    return cast(Splitter, splitter)


def _group_aware(cv: original.BaseCrossValidator, codes: Indices) -> Splitter:
    kind, n_splits, n_groups = type(cv), count_splits(cv), codes.max() + 1
    stratified = kind in (_K_FOLDS[1], _REPEATED[1])
    if kind in (*_K_FOLDS, *_REPEATED) and n_groups < n_splits:
        raise InputError(
            f"There are {n_groups} groups, too few for {n_splits} folds that keep each group "
            "whole. Ask for fewer folds, or list the splits yourself."
        )
    if kind in _K_FOLDS:
        aware = _GROUP_K_FOLDS[stratified](
            n_splits, shuffle=cv.shuffle, random_state=cv.random_state
        )
    elif kind in _REPEATED:
        aware = RepeatedGroupKFold(
            n_splits, n_repeats=cv.n_repeats, random_state=cv.random_state, stratify=stratified
        )
    elif kind in _SHUFFLED:
        # A number of rows becomes a share, since the counterpart would count groups.
        train, test = (
            size / len(codes) if isinstance(size, Integral) else size
            for size in (cv.train_size, cv.test_size)
        )
        test = test or (None if train else _sklearn.default_test_share(cv))
        aware = original.GroupShuffleSplit(
            n_splits, test_size=test, train_size=train, random_state=cv.random_state
        )
    else:
        aware = original.LeavePGroupsOut(getattr(cv, "p", 1))
    return cast(Splitter, aware)
