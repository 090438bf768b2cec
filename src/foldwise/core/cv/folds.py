"""One split of the rows, and drawing a splitter's splits."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

import numpy as np
from sklearn.model_selection import LeaveOneOut

from foldwise import _sklearn
from foldwise._typing import Indices, Params, Samples, Splitter


@dataclass(frozen=True, slots=True)
class Fold:
    """The rows that one fit trains on, and those that it is scored on.

    Attributes
    ----------
    listed : ndarray or None
        The training rows. None stands for all the others, which keeps leave-one-out linear.
    test : ndarray
    n_rows : int
    relabel : ndarray or None
        The order in which to read the target, for permutation tests.
    second_test : ndarray or None
        Rows that are scored in place of the training rows, so that one fit serves two folds.
    """

    listed: Indices | None
    test: Indices
    n_rows: int
    relabel: Indices | None = None
    second_test: Indices | None = None

    @property
    def train(self) -> Indices:
        """The training rows."""
        return np.delete(np.arange(self.n_rows), self.test) if self.listed is None else self.listed

    @property
    def n_train(self) -> int:
        """The number of training rows."""
        return self.n_rows - len(self.test) if self.listed is None else len(self.listed)


def as_folds(splits: Iterable[tuple[Samples, Samples]], n_rows: int) -> list[Fold]:
    """Turn pairs of row indices or masks into folds."""

    def indices(rows: Samples) -> Indices:
        array = np.asarray(rows)
        if array.dtype == bool:
            return cast(Indices, np.arange(n_rows)[array])
        return array if array.size else array.astype(np.intp)

    return [Fold(indices(train), indices(test), n_rows) for train, test in splits]


def draw_folds(cv: Splitter, X: Samples, y: Samples | None, split_params: Params) -> list[Fold]:
    """Draw a splitter's folds, once."""
    n_rows = _sklearn.count_rows(X)
    if type(cv) is LeaveOneOut and n_rows > 1:
        return [Fold(None, row, n_rows) for row in np.arange(n_rows)[:, None]]
    if _sklearn.ignores_groups(cv):  # it would warn of that, although the plan does use them
        split_params = {name: value for name, value in split_params.items() if name != "groups"}
    return as_folds(cv.split(X, y, **split_params), n_rows)
