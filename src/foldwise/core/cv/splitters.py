"""The splitters that scikit-learn lacks.

They draw a study's folds too, so this module loads without scikit-learn, which takes a second.
"""

from collections.abc import Iterator, Sized
from itertools import pairwise
from numbers import Integral
from typing import cast

import numpy as np

from foldwise._typing import Indices, RandomState, Samples, Split
from foldwise.core.cv.groups import assign_folds, number_groups
from foldwise.errors import InputError


class GroupSplitter:
    """A splitter that needs groups, and asks for them under metadata routing."""

    def get_metadata_routing(self) -> object:
        """Request ``groups``, as scikit-learn's group splitters do."""
        from sklearn.model_selection import GroupKFold

        return GroupKFold().get_metadata_routing()

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in sorted(vars(self).items()))
        return f"{type(self).__name__}({settings})"

    def _number_groups(self, X: Samples, groups: Samples | None, needed: int) -> Indices:
        name = type(self).__name__
        if groups is None:
            raise InputError(f"{name} needs groups. Pass them, as in fit(X, y, groups=groups).")
        labels, n_rows = np.asarray(groups), getattr(X, "shape", None) or [len(cast(Sized, X))]
        if len(labels) != n_rows[0]:
            raise InputError(
                f"There are {n_rows[0]:,} rows and {len(labels):,} groups. Give one each."
            )
        if (labels != labels).any() or (labels.dtype == object and None in labels.tolist()):
            raise InputError(f"{name} needs a group for every row. Fill in the missing ones.")
        codes = number_groups(labels)
        if (count := codes.max(initial=-1) + 1) < needed:
            raise InputError(
                f"There are {count} groups, and {self!r} needs at least {needed}. "
                "Ask for fewer splits."
            )
        return codes


def _require_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least} up; got {value!r}.")


class RepeatedGroupKFold(GroupSplitter):
    """Repeat k-fold cross-validation with other folds each time, keeping every group whole.

    The folds of a repeat have about the same number of rows.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds in each repeat.
    n_repeats : int, default=10
    random_state : int, RandomState instance or None, default=None
    stratify : bool, default=False
        Also give the folds about the same share of each class, as far as the groups allow.
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        n_repeats: int = 10,
        random_state: RandomState = None,
        stratify: bool = False,
    ) -> None:
        _require_count("n_splits", n_splits, 2)
        _require_count("n_repeats", n_repeats, 1)
        self.n_splits, self.n_repeats = n_splits, n_repeats
        self.random_state, self.stratify = random_state, stratify

    def split(
        self, X: Samples, y: Samples | None = None, groups: Samples | None = None
    ) -> Iterator[Split]:
        """Yield the training and test rows of each fold of each repeat."""
        codes = self._number_groups(X, groups, self.n_splits)
        if self.stratify and y is None:
            raise InputError("stratify=True needs the classes. Pass y, or set stratify=False.")
        strata = number_groups(y) if self.stratify and y is not None else np.zeros_like(codes)
        seed = whole_seed(self.random_state)
        for repeat in range(self.n_repeats):
            fold_of = assign_folds(strata, codes, self.n_splits, seed, repeat)
            for fold in range(self.n_splits):
                yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)

    def get_n_splits(
        self, X: Samples | None = None, y: Samples | None = None, groups: Samples | None = None
    ) -> int:
        """Return the number of folds in all repeats."""
        return self.n_splits * self.n_repeats


class GroupTimeSeriesSplit(GroupSplitter):
    """Walk forward through rows whose `groups` are their times, such as dates.

    Each fold tests the next period and trains on the times before it. Rows of one time stay
    together, and the rows need not be sorted. If every time has equally many rows, the periods
    are those of `TimeSeriesSplit` on the times. Otherwise they hold about equally many rows.

    Parameters
    ----------
    n_splits : int, default=5
    gap : int, default=0
        How many distinct times to leave out before each test period.
    """

    def __init__(self, n_splits: int = 5, gap: int = 0) -> None:
        _require_count("n_splits", n_splits, 2)
        _require_count("gap", gap, 0)
        self.n_splits, self.gap = n_splits, gap

    def split(
        self, X: Samples, y: Samples | None = None, groups: Samples | None = None
    ) -> Iterator[Split]:
        """Yield the training and test rows of each fold, from the earliest."""
        times = self._number_groups(X, groups, self.n_splits + self.gap + 1)
        before = np.r_[0, np.bincount(times).cumsum()]
        n_times, starts = len(before) - 1, [self.gap]
        for n_later in range(self.n_splits, 0, -1):
            share = 1 - n_later * (n_times // (self.n_splits + 1)) / n_times
            nearest = int(np.abs(before - share * len(times)).argmin())
            starts.append(min(max(nearest, starts[-1] + 1), n_times - n_later))
        for start, end in pairwise([*starts[1:], n_times]):
            test = (start <= times) & (times < end)
            yield np.flatnonzero(times < start - self.gap), np.flatnonzero(test)

    def get_n_splits(
        self, X: Samples | None = None, y: Samples | None = None, groups: Samples | None = None
    ) -> int:
        """Return the number of folds."""
        return self.n_splits


def whole_seed(random_state: RandomState) -> int:
    """Return a seed as it is, or draw one from a generator; None is NumPy's global one."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31 - 1))
