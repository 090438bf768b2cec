"""The cross-validation plan: the folds, and all that follows from how they were drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from numbers import Integral
from typing import Literal, Self, cast

import numpy as np
from sklearn.model_selection import BaseShuffleSplit, TimeSeriesSplit
from sklearn.utils import check_consistent_length

from foldwise import _sklearn
from foldwise._typing import Floats, Indices, Params, Samples, Split, Splitter
from foldwise.core.cv.choosing import listed_splits, rows_spanned
from foldwise.core.cv.folds import Fold, as_folds, draw_folds
from foldwise.core.cv.groups import number_groups
from foldwise.core.cv.time_order import gap_of, read_times

Unit = Literal["rows", "groups", "blocks of time", "folds"]

# Blocks of time grow both in length and in number with the rows: n rows make n ** 0.6 of them.
_BLOCKS_EXPONENT = 0.6


@dataclass(frozen=True, eq=False)
class CVPlan:
    """A search's folds, groups and time order. It can stand wherever a splitter does.

    Attributes
    ----------
    n_splits : int
    test_ratio : float
        Test rows over training rows, in a typical fold.
    ordered : bool
        Whether every fold trains before it tests. Rows are then resampled in blocks, which is
        safe even for a single split. `walks_forward` says whether they are a time series.
    folds : sequence of Fold
        Empty for a search that did not keep them, and in a worker, which is sent one at a time.
    groups : array-like of shape (n_rows,), or None
        As the user gave them.
    group_codes : ndarray of shape (n_rows,), or None
        The groups as numbers, unless they are the times.
    divides_groups : bool
        Whether some group lies on both sides of a fold. Scores then hold for known groups only.
    times : ndarray of shape (n_rows,), or None
        Each row's time as a whole number. Rows of one time stay together.
    gap : int
        How many times lie between the training rows and the test rows.
    rows : ndarray of shape (n_rows,), or None
        Where the rows stand in the user's data, if they are only some of them.
    """

    n_splits: int
    test_ratio: float
    ordered: bool = False
    folds: Sequence[Fold] = ()
    groups: Samples | None = None
    group_codes: Indices | None = None
    divides_groups: bool = False
    times: Indices | None = None
    gap: int = 0
    rows: Indices | None = None

    @classmethod
    def of(
        cls, folds: Sequence[Fold], groups: Samples | None = None, shuffled: bool = False
    ) -> Self:
        """Return the plan of some folds, whose time order is read from the splits.

        A few `shuffled` splits of a few groups may fall into an order by chance, which is ignored.
        """
        codes = None if groups is None else number_groups(groups)
        times = None if shuffled else read_times(folds, codes)
        plan = cls(0, 0, times is not None, groups=groups, times=times)
        if times is not None:
            plan = replace(plan, gap=min(gap_of(fold, times) for fold in folds))
        return replace(plan, group_codes=None if times is codes else codes).with_folds(folds)

    @classmethod
    def draw(cls, cv: Splitter, X: Samples, y: Samples | None, split_params: Params) -> Self:
        """Draw a splitter's folds once, and return their plan."""
        check_consistent_length(X, groups := split_params.get("groups"))
        return cls.of(draw_folds(cv, X, y, split_params), groups, isinstance(cv, BaseShuffleSplit))

    @classmethod
    def without_rows(cls, cv: object, n_splits: int) -> Self:
        """Return what a splitter tells without any data. None stands for k-fold."""
        if splits := listed_splits(cv):
            return cls.of(as_folds(splits, rows_spanned(splits)))
        if isinstance(cv, TimeSeriesSplit):
            return cls(n_splits, 2 / (n_splits + 1), ordered=True)
        if not hasattr(cv, "train_size"):
            return cls(n_splits, 1 / max(n_splits // getattr(cv, "n_repeats", 1) - 1, 1))
        train, test = cv.train_size, getattr(cv, "test_size", None)
        if all(isinstance(size, Integral) for size in (train, test)):
            return cls(n_splits, cast(int, test) / train)
        if any(isinstance(size, Integral) for size in (train, test)):
            return cls(n_splits, 1.0)  # its share is unknown, and a large one errs on the safe side
        test = test or (1 - train if train else _sklearn.default_test_share(cv))
        return cls(n_splits, test / (train or 1 - test))

    def with_folds(self, folds: Sequence[Fold]) -> Self:
        """Return the plan with other folds of the same rows, groups and times."""
        n_test, n_train = sum(len(f.test) for f in folds), sum(f.n_train for f in folds)
        codes = self.group_codes
        divides = codes is not None and any(
            np.isin(codes[fold.test], codes[fold.train], kind="table").any() for fold in folds
        )
        ratio = n_test / max(n_train, 1)
        return replace(
            self, n_splits=len(folds), test_ratio=ratio, folds=folds, divides_groups=divides
        )

    def subset(self, rows: Indices) -> Self:
        """Return what is known of some rows, so that `inner` can split them again."""
        return replace(
            self,
            folds=(),
            groups=None if self.groups is None else _sklearn.take_rows(self.groups, rows),
            group_codes=None if self.group_codes is None else self.group_codes[rows],
            times=None if self.times is None else self.times[rows],
            rows=rows if self.rows is None else self.rows[rows],
        )

    @property
    def walks_forward(self) -> bool:
        """Whether the rows are a time series. A single split may follow their order by habit."""
        return self.ordered and self.n_splits > 1

    @property
    def has_dependent_rows(self) -> bool:
        """Whether a split of the rows at random would leak."""
        return self.groups is not None or self.walks_forward

    @property
    def whole_groups(self) -> Indices | None:
        """The groups as numbers, if every fold keeps them whole."""
        return None if self.divides_groups else self.group_codes

    @property
    def n_tested(self) -> float:
        """How many different rows are tested, at most; infinite if that is unknown."""
        n_tests = sum(len(fold.test) for fold in self.folds)
        return min(self.folds[0].n_rows, n_tests) if self.folds else inf

    @property
    def folds_per_repeat(self) -> float:
        """How many folds it takes to test each row once."""
        return self.n_splits if self.ordered else min(self.n_splits, 1 + 1 / self.test_ratio)

    @property
    def fold_weights(self) -> Floats:
        """The folds' weights, with mean one. In time, better trained folds count for more."""
        if not self.ordered:
            return np.ones(self.n_splits)
        sizes = [fold.n_train for fold in self.folds] or range(1, self.n_splits + 1)
        squares = np.array(sizes, float) ** 2
        return np.asarray(squares / squares.mean())

    @property
    def evaluation_order(self) -> list[int]:
        """The folds' numbers; in time, from the latest, which is most like the final model's."""
        if (times := self.times) is None:
            return list(range(self.n_splits))
        return sorted(range(self.n_splits), key=lambda i: -times[self.folds[i].test].max())

    def independent_units(self, rows: Indices) -> Indices:
        """Return, for each of some rows, the number of its whole group, or else its own."""
        return rows if self.whole_groups is None else self.whole_groups[rows]

    def resampling_units(self, rows: Indices, most: int) -> tuple[Unit, Indices]:
        """Say what is resampled as one among some test rows, and give each row its unit.

        Rows and groups are merged at random into at most `most` units, which leaves the
        variance of a sum as it is.
        """
        distinct, place = np.unique(rows, return_inverse=True)
        names, units = np.unique(self.independent_units(distinct), return_inverse=True)
        if self.times is None or len(names) < len(distinct):
            merged = np.random.default_rng(0).permutation(len(names))[units] % most
            return "groups" if len(names) < len(distinct) else "rows", merged[place]
        times = self.times[distinct]
        n_blocks = np.clip(round(len(times) ** _BLOCKS_EXPONENT), 2, most)
        blocks = np.searchsorted(np.sort(times), times) * n_blocks // len(times)
        return "blocks of time", np.unique(blocks, return_inverse=True)[1][place]

    def split(self, *data: object, **params: object) -> Iterator[Split]:
        """Yield the training and test rows of each fold."""
        return ((fold.train, fold.test) for fold in self.folds)

    def get_n_splits(self, *data: object, **params: object) -> int:
        """Return the number of folds."""
        return self.n_splits
