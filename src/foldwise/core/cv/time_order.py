"""Tell from the splits alone whether they walk forward in time.

They do if the rows can be put in an order in which every fold trains before it tests. So any
splitter or list counts, whatever its class and however the file was sorted.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from foldwise._typing import Indices
from foldwise.core.cv.folds import Fold


def read_times(folds: Sequence[Fold], group_codes: Indices | None) -> Indices | None:
    """Return each row's time as a whole number, or None if the folds follow no time order."""
    if not folds or not all(fold.n_train and len(fold.test) for fold in folds):
        return None
    if len(folds) == 1:  # any single split can be put in some order, so only the rows' own counts
        orderings: Iterable[Indices] = [np.arange(folds[0].n_rows)]
    elif _trains_on(folds[0], folds[1]) and _trains_on(folds[1], folds[0]):
        return None
    else:
        orderings = _orderings(folds, group_codes)
    return next((times for times in orderings if all(gap_of(f, times) >= 0 for f in folds)), None)


def gap_of(fold: Fold, times: Indices) -> int:
    """Count the times between a fold's two sides: -1 if they share one, and less if they cross."""
    return int(times[fold.test].min() - times[fold.train].max() - 1)


def _trains_on(fold: Fold, other: Fold) -> bool:
    """Tell whether a fold trains on most of the rows that another tests."""
    trained = np.zeros(fold.n_rows, bool)
    trained[fold.train] = True
    return bool(trained[other.test].mean() > 0.5)


def _orderings(folds: Sequence[Fold], group_codes: Indices | None) -> Iterator[Indices]:
    """Yield the orders that time may follow, from the one that says most about each row."""
    if group_codes is not None:
        yield group_codes
    yield np.arange(folds[0].n_rows)
    yield np.arange(folds[0].n_rows)[::-1]
    for in_order in (folds, folds[::-1]):
        if _trains_on(in_order[-1], in_order[0]) or _trains_on(in_order[1], in_order[0]):
            yield _periods(in_order)


def _periods(folds: Sequence[Fold]) -> Indices:
    """Order unsorted rows by the first fold that trains on them, then the first that tests them."""
    n_folds, n_rows = len(folds), folds[0].n_rows
    trained, tested = np.full(n_rows, n_folds), np.full(n_rows, -1)
    for i in reversed(range(n_folds)):
        trained[folds[i].train], tested[folds[i].test] = i, i
    return np.asarray(np.unique(trained * (n_folds + 1) + tested, return_inverse=True)[1])
