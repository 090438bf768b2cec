"""Columns that name a repeated entity, and how much shuffled folds would flatter the score."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise._typing import Array, Floats, Indices
from foldwise.analysis.checks.duplicates import first_equal_row
from foldwise.core.cv.splitters import RepeatedGroupKFold
from foldwise.table.checks.identifiers import holds_labels, label_numbers, names_entity
from foldwise.table.checks.leaks import find_leaks, outcomes, value_codes
from foldwise.table.names import named_columns
from foldwise.table.splitting.time_order import names_time

_PROBE_ROWS = 2000
_PROBE_COLUMNS = 50
_CANDIDATES = 4


@dataclass(frozen=True)
class GroupLeakage:
    """The share of the target's variation that a small forest explains, by kind of fold."""

    shuffled: float
    grouped: float
    is_measurable: bool


def group_codes(values: pd.Series | Array) -> Indices:
    """Number the groups; a row with no value is a group of its own."""
    codes = pd.factorize(values)[0]
    return np.asarray(np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes))


def entity_columns(X: pd.DataFrame) -> list[str]:
    """Return the columns that could name an entity, those whose name says so first."""
    traits = _traits(X.iloc[:_PROBE_ROWS, :_PROBE_COLUMNS])
    names = [
        name
        for name, values in named_columns(X)
        if holds_labels(values) and not names_time(name) and _is_entity(name, values, traits)
    ]
    return sorted(names, key=lambda name: not names_entity(name))[:_CANDIDATES]


def _is_entity(name: str, values: pd.Series, traits: dict[str, Indices]) -> bool:
    codes = pd.factorize(label_numbers(values))[0]
    codes = codes[codes >= 0]
    count = int(codes.max(initial=-1)) + 1
    if count < 5 or count > 0.9 * len(codes) or len(codes) < len(values) / 2:
        return False
    if names_entity(name):
        return True
    if np.bincount(codes).max() > len(codes) / 5:
        return False  # a few large categories with a tail of rare ones
    in_runs = bool(np.count_nonzero(np.diff(codes)) < 1.2 * count)
    if values.dtype.kind != "f":
        labels = values.dropna().unique()[:100]
        is_coded = all(re.fullmatch(r"\D*\d+|\S{16,}", label) for label in labels)
        if (count >= 10 and (is_coded or in_runs)) or count >= max(30, len(codes) / 25):
            return True
    is_repeated = 15 <= count <= len(codes) / 2.2
    return is_repeated and (in_runs or _has_trait(name, values, traits))


def _traits(X: pd.DataFrame) -> dict[str, Indices]:
    """Number the values of each column that is varied enough to tell entities apart."""
    codes = {name: pd.factorize(values)[0] for name, values in named_columns(X)}
    return {name: c for name, c in codes.items() if np.bincount(c + 1).max() < 0.8 * len(c)}


def _has_trait(name: str, values: pd.Series, traits: dict[str, Indices]) -> bool:
    """Say whether another column is constant within each value of this one, as an age is."""
    codes = group_codes(label_numbers(values)[:_PROBE_ROWS])
    first = np.unique(codes, return_index=True)[1][codes]
    if np.count_nonzero(first != np.arange(len(first))) < 20:
        return False
    return any((trait == trait[first]).all() for other, trait in traits.items() if other != name)


def measure_group_leakage(X: pd.DataFrame, y: Array, name: str, classifier: bool) -> GroupLeakage:
    """Score a small forest on shuffled folds and on folds of whole groups of column `name`."""
    rows = np.flatnonzero(first_equal_row(X) == np.arange(len(X)))  # Duplicates are another matter.
    groups = group_codes(X[name].iloc[rows])
    count, is_named = groups.max() + 1, names_entity(name)
    # Any useful category loses by being unseen, so an unnamed one must show through other columns.
    others = X.iloc[rows][sorted(X.columns.drop(name))[:_PROBE_COLUMNS]]
    # A leak would be perfect on either kind of fold, and is excluded later.
    leaks = {column for leak in find_leaks(others, y[rows], groups, classifier) for column in leak}
    used = [column for column in others if column not in leaks] + [name] * is_named
    columns = [value_codes(X[column].iloc[rows]) for column in used]
    truth = outcomes(y[rows] if classifier else value_codes(y[rows]), classifier)
    if count < 4 or len(rows) < 20 or not columns or truth.size == 0:
        return GroupLeakage(0.0, 0.0, False)
    features = np.column_stack(columns)
    shuffled, grouped = (_errors(features, truth, u) for u in (np.arange(len(rows)), groups))
    gap = grouped - shuffled
    noise = np.sqrt((np.bincount(groups, gap - gap.mean()) ** 2).sum()) / len(gap)
    bar = max(min(0.02, grouped.mean() / 3), 1.5 * noise) if is_named else max(0.05, 3 * noise)
    return GroupLeakage(1 - shuffled.mean(), 1 - grouped.mean(), bool(gap.mean() > bar))


def probe_rows(groups: Indices) -> Indices:
    """Sample by group, so that rows keep their siblings."""
    rows = np.random.default_rng(0).permutation(len(groups))
    codes = pd.Series(pd.factorize(groups[rows])[0])
    codes = codes[codes.groupby(codes).cumcount() < max(20, _PROBE_ROWS // codes.nunique())]
    return np.asarray(rows[codes.sort_values(kind="stable").index[:_PROBE_ROWS]])


def _errors(features: Array, truth: Array, units: Indices) -> Floats:
    """Return each row's out-of-fold squared error, as a share of the target's variance."""
    from sklearn.ensemble import ExtraTreesRegressor

    predicted = np.empty(truth.shape)
    for train, test in RepeatedGroupKFold(4, n_repeats=1, random_state=0).split(
        units, groups=units
    ):
        forest = ExtraTreesRegressor(15, max_features=0.7, random_state=0)
        forest.fit(features[train], np.squeeze(truth[train]))
        predicted[test] = forest.predict(features[test]).reshape(len(test), -1)
    return np.asarray(((truth - predicted) ** 2).sum(axis=1) / truth.var(axis=0).sum())
