"""Columns that give the target away exactly, and columns that merely predict it well."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from foldwise._typing import Array, Indices
from foldwise.table.checks.formulas import find_formula
from foldwise.table.names import named_columns

_SAMPLE_ROWS = 5000
_FEW_LEVELS = 12
_COMBINED_COLUMNS = {2: 80, 3: 20}
_STRONG = 0.75


def sample_rows(strata: Indices) -> Indices:
    """Return the rows to check: all of a small table, else a sample with every class in it."""
    order = np.random.default_rng(0).permutation(len(strata))
    within = pd.Series(strata[order]).groupby(strata[order]).cumcount().to_numpy()
    is_taken = (np.arange(len(order)) < _SAMPLE_ROWS) | (within < 100)
    return np.sort(order[is_taken])


def find_leaks(X: pd.DataFrame, y: Array, units: Indices, classifier: bool) -> list[list[str]]:
    """Return each set of columns that determines the target.

    Rows of one unit count once as evidence, since they agree anyway.
    """
    target = pd.factorize(y, sort=True)[0]
    codes, leaks = {}, []
    for name, values in named_columns(X):
        codes[name], kind = value_codes(values), values.dtype.kind
        if kind == "M" and not classifier:
            continue  # A series that only rises follows its dates.
        if _gives_away(codes[name], kind in "fM", target, units, classifier, X.shape[1]):
            leaks.append([name])
    while True:
        left = X.drop(columns=[name for leak in leaks for name in leak])
        found = find_formula(left.select_dtypes("number"), y) if y.dtype.kind in "if" else []
        if not found and target.max() < 100:
            found = _find_combination({name: codes[name] for name in left.columns}, target, units)
        if not found:
            return leaks
        leaks.append(found)


def strong_predictors(X: pd.DataFrame, y: Array, classifier: bool) -> dict[str, float]:
    """Return the share of the target's variation that each strong column explains alone."""
    truth = outcomes(y, classifier)
    truth = truth - truth.mean(axis=0)
    shares = {}
    for name, values in named_columns(X) if truth.size else []:
        codes = value_codes(values)
        bins = min(20, len(y) // 5)
        if values.dtype.kind in "fM" and codes.max() >= bins:
            codes = np.where(codes < 0, -1, np.searchsorted(np.sort(codes), codes) * bins // len(y))
        sizes = np.bincount(codes + 1)
        if (used := np.count_nonzero(sizes)) <= len(y) / 3:
            sums = np.array([np.bincount(codes + 1, column) for column in truth.T])
            explained = (sums**2 / np.maximum(sizes, 1)).sum() / (truth**2).sum()
            shares[name] = float(1 - (1 - explained) * (len(y) - 1) / (len(y) - used))
    return {name: share for name, share in shares.items() if share >= _STRONG}


def outcomes(y: Array, classifier: bool) -> Array:
    """Return the target as columns that vary: itself, or an indicator for each of 30 classes."""
    columns = np.eye(30)[pd.factorize(y)[0] % 30] if classifier else y[:, None]
    return np.asarray(columns[:, columns.std(axis=0) > 0])


def value_codes(values: pd.Series | Array) -> Indices:
    """Number the values, in order if they have one; missing is -1."""
    if values.dtype.kind not in "fM":
        return np.asarray(pd.factorize(values)[0])
    values = np.asarray(values)
    return np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])


def _gives_away(
    codes: Indices, is_ordered: bool, target: Indices, units: Indices, classifier: bool, tries: int
) -> bool:
    known = codes >= 0
    if classifier and _is_lookup(known.astype(np.intp), target, units, tries):
        return True  # The cell is filled for one class only.
    most_levels = max(_FEW_LEVELS, 2 * int(target.max()) + 2, 0 if is_ordered else len(codes) // 5)
    is_coarse = codes.max() < most_levels and (classifier or target.max() < len(target) / 3)
    if is_coarse and _is_lookup(codes + 1, target, units, tries):
        return True
    if known.mean() < 0.5:
        return False
    codes, target, units = codes[known], target[known], units[known]
    if is_coarse and not known.all() and _is_lookup(codes, target, units, tries):
        return True
    if not is_ordered:
        return False
    if classifier:
        # Thresholds: in the column's order, each class is one stretch.
        stretches = np.zeros(codes.max() + 1, np.intp)
        stretches[codes] = target
        if np.count_nonzero(np.diff(stretches)) >= len(np.unique(target)):
            return False
        return _is_lookup(stretches[codes], target, units, tries * len(codes))
    is_monotone = (
        (np.diff(target[np.lexsort((target, sign * codes))]) >= 0).all() for sign in (1, -1)
    )
    return bool(
        codes.max() >= 9 and len(np.unique(units)) >= 12 and target.max() >= 4 and any(is_monotone)
    )


def _is_lookup(codes: Indices, target: Indices, units: Indices, tries: int) -> bool:
    """Say whether each code has one target, by more rows than chance in `tries` attempts gives."""
    answer = np.zeros(codes.max() + 1, np.intp)
    answer[codes] = target
    if (answer[codes] != target).any():
        return False
    witnesses = np.unique(units * len(answer) + codes) % len(answer)
    counts = np.bincount(witnesses, minlength=len(answer))
    shares = np.bincount(answer[witnesses]) / len(witnesses)
    used = counts > 0
    log_loss = -((counts[used] - 1) * np.log(shares[answer[used]])).sum()
    return bool(np.mean(counts[witnesses] > 1) >= 0.9 and log_loss > np.log(tries) + 7)


def _find_combination(codes: dict[str, Indices], target: Indices, units: Indices) -> list[str]:
    """Return two or three coarse columns that determine the target together."""
    coarse = {name: c + 1 for name, c in codes.items() if 0 < c.max() < _FEW_LEVELS}
    # Columns that the target determines, such as its one-hot parts, are likeliest to take part.
    parts = [name for name, c in coarse.items() if _is_lookup(target, c, units, 1)]
    names = parts + [name for name in coarse if name not in parts]
    for size, most in _COMBINED_COLUMNS.items():
        for chosen in [*combinations(names[:most], size), *([tuple(parts)] if size == 3 else [])]:
            joint = np.zeros(len(target), np.intp)
            for name in chosen:
                joint = joint * (_FEW_LEVELS + 1) + coarse[name]
                joint = pd.factorize(joint)[0] if len(chosen) > 3 else joint
            if _is_lookup(joint, target, units, max(1, comb(len(names), size))):
                return [name for name in coarse if name in chosen or name in parts]
    return []
