"""Find a few columns whose weighted sum, product or ratio is the target."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from foldwise._typing import Floats

_MOST_TERMS = 5
_SHORTLIST = 6


def find_formula(X: pd.DataFrame, y: Floats) -> list[str]:
    """Return the fewest numeric columns that reproduce `y` to within rounding, or none."""
    values = X.to_numpy(dtype=float)
    usable = (np.isnan(values).mean(axis=0) <= 0.5) & (
        np.fmin.reduce(values) < np.fmax.reduce(values)
    )
    names, values = X.columns[usable], values[:, usable]
    with np.errstate(all="ignore"):
        for logs in (False, True):
            A, b = (_log(values), _log(y)) if logs else (values, y)
            for shortlist in _shortlists(A[np.isfinite(b)], b[np.isfinite(b)]):
                if not _reproduces(values[:, shortlist], y, logs, roughly=True):
                    continue
                for size in range(1, _MOST_TERMS + 1):
                    for terms in map(list, combinations(sorted(shortlist), size)):
                        if _reproduces(values[:, terms], y, logs):
                            return list(names[terms])
    return []


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _shortlists(A: Floats, b: Floats) -> Iterator[list[int]]:
    """Yield the largest terms of the full regression, then those of a greedy one."""
    known = np.isfinite(A)
    usable = np.flatnonzero(known.sum(axis=0) >= max(10, len(b) / 2))
    if len(usable) == 0:
        return
    A = A[:, usable] - np.nanmean(A[:, usable], axis=0)
    whole = known[:, usable].all(axis=1)
    A = np.nan_to_num(A / np.nanstd(A, axis=0), posinf=0, neginf=0)
    if whole.sum() > 2 * len(usable):
        A, b = A[whole] - A[whole].mean(axis=0), b[whole]
    b = b - b.mean()
    if len(usable) < min(len(b), 500):
        yield usable[np.argsort(-np.abs(np.linalg.lstsq(A, b)[0]))[:_SHORTLIST]].tolist()
    chosen: list[int] = []
    for _ in range(min(_SHORTLIST, len(usable))):
        lengths = np.linalg.norm(A, axis=0)
        gains = np.where(lengths > 1e-6, np.abs(b @ A) / lengths, 0)
        if gains.max() <= 0:
            break
        chosen.append(int(gains.argmax()))
        direction = A[:, chosen[-1]] / lengths[chosen[-1]]
        A = A - np.outer(direction, direction @ A)
    yield usable[chosen].tolist()


def _reproduces(terms: Floats, y: Floats, logs: bool, roughly: bool = False) -> bool:
    A, b = (_log(terms), _log(y)) if logs else (terms, y)
    rows = np.isfinite(A).all(axis=1) & np.isfinite(b)
    if rows.sum() < max(A.shape[1] + 8, len(y) / 4) or A.shape[1] == 0:
        return roughly and A.shape[1] > 0
    A, b = A[rows] - A[rows].mean(axis=0), b[rows] - b[rows].mean()
    # A rounded small value has a large error in its logarithm, so it counts for less.
    trust = y[rows] / y[rows].max() if logs else np.ones(len(b))
    A = np.c_[A, np.ones(len(b))]
    scale = np.maximum(A.std(axis=0), np.abs(A).max(axis=0)) + 1e-300
    weights = np.linalg.lstsq(A / scale * trust[:, None], b * trust)[0] / scale
    errors = np.abs(b - A @ weights)
    unexplained = np.linalg.norm(errors * trust) / np.linalg.norm(b * trust)
    if roughly or not 1e-6 < unexplained < 0.02:
        return bool(unexplained < 0.02)
    exact = np.c_[terms, y][rows]
    steps = np.array(
        [_rounding(column) for column in exact.T[:-1]] + [_rounding(y) or 1.0 * (y % 1 == 0).all()]
    )
    slack = (steps / exact if logs else steps) @ np.r_[np.abs(weights[:-1]), 1]
    return bool(np.mean(errors <= 0.6 * slack) >= 0.99)


def _rounding(values: Floats) -> float:
    """Return the step that fractions were rounded to; whole numbers are taken as exact."""
    values = values[np.isfinite(values)]
    for decimals in range(7):
        if np.allclose(values, values.round(decimals), rtol=1e-12, atol=0):
            return 10.0**-decimals if decimals else 0.0
    return 0.0
