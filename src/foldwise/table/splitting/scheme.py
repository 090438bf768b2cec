"""Choose how rows are split, and seal the test set.

The choice has to precede the seal, so it is made on the rows that a plain shuffled split would
train on. A candidate group is measured without its own sealed rows, but with those of the others:
leaving out all of these would hide a real group in most small tables.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from foldwise._typing import Array, Floats, Indices, Mask
from foldwise.analysis.checks.duplicates import chance_explains, duplicate_clusters
from foldwise.core.finding import Finding
from foldwise.errors import InputError
from foldwise.table.checks.identifiers import find_identifiers, names_entity, names_key
from foldwise.table.options import Options
from foldwise.table.parsing.column import Column, typed_frame
from foldwise.table.parsing.kinds import find_columns
from foldwise.table.parsing.spelling import Spelling
from foldwise.table.reading.grid import Table
from foldwise.table.splitting.groups import (
    entity_columns,
    group_codes,
    measure_group_leakage,
    probe_rows,
)
from foldwise.table.splitting.test_set import draw_order, seal_groups, seal_latest, seal_rows
from foldwise.table.splitting.time_order import find_time_column, order_share, row_times
from foldwise.table.target import Target


@dataclass(frozen=True)
class Scheme:
    """How the usable rows are split.

    Attributes
    ----------
    name : {"shuffled", "stratified", "group", "time"}
    sealed, units : ndarray
        For each row, whether it is sealed, and its group or cluster of duplicates.
    column : str or None
        The group or time column.
    times : ndarray or None
        Each row's time.
    harmless_keys : list of str
        Keys of repeated entities that turned out not to matter.
    findings : list of Finding
    """

    name: str
    sealed: Mask
    units: Indices
    column: str | None = None
    times: Floats | None = None
    harmless_keys: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def groups(self) -> Array:
        """What no fold may divide: each row's time, or else its unit."""
        return self.units if self.times is None else self.times


def choose_scheme(table: Table, target: Target, options: Options) -> Scheme:
    """Split by time, else by group, else at random."""
    alone = np.arange(len(table))
    name = "stratified" if target.classes else "shuffled"
    plain = Scheme(name, seal_rows(target.strata, alone, options.seed), alone)
    X = typed_frame(
        _splitting_candidates(table.take(np.flatnonzero(~plain.sealed)), options), table
    )
    scheme = _follow_column(X, table, target, plain, options)
    if scheme.name == "time":
        return scheme
    # The rows drawn first stay in training even when duplicates fill it sooner.
    order = draw_order(len(table), options.seed)
    first = order[~scheme.sealed[order]][: np.clip(len(table) // 4, 60, 20_000)]
    features = table.select(options.allowed(table.names))
    keys = [name for name in _sample_frame(features, first, target)[1] if name not in options.keep]
    ignored = [scheme.column, *options.drop, *scheme.harmless_keys, *keys]
    return _with_duplicates(scheme, X.drop(columns=ignored, errors="ignore"), target, options.seed)


def _follow_column(
    X: pd.DataFrame, table: Table, target: Target, plain: Scheme, options: Options
) -> Scheme:
    """Split by the column that the user named, or by one that is found, or else plainly."""
    if options.time in options.split_columns:
        return _by_time(X[options.time], table)
    if options.group in options.split_columns:
        return _by_group(X[options.group], target, options.seed)
    time = None if options.time == "none" else find_time_column(X[~plain.sealed])
    # Dates that start again for each entity leave room for groups.
    is_sorted = time and order_share(X[time][~plain.sealed]) == 1
    scheme = plain
    if options.group != "none" and not is_sorted:
        scheme = _find_groups(X, table, target, plain, options)
    return _by_time(X[time], table) if time and scheme.name != "group" else scheme


def _splitting_candidates(table: Table, options: Options) -> list[Column]:
    """Return the columns that could split the rows. Dropping one does not make rows independent."""
    columns = find_columns(table.select(options.allowed(table.names)), options.spelling)
    for name in dict.fromkeys([] if options.split_columns else options.drop):
        with suppress(InputError):  # Its spelling may be why it was dropped.
            columns += find_columns(table.select([name]), options.spelling)
    return columns


def _sample_frame(table: Table, rows: Indices, target: Target) -> tuple[pd.DataFrame, list[str]]:
    """Type a few rows and find their identifiers, reading no other row."""
    part = table.take(rows)
    # Any spelling will do: these values are only compared with each other.
    X = typed_frame(find_columns(part, Spelling(".", "day-first")), part)
    return X, list(find_identifiers(X, target.rows[rows]))


def _by_time(values: pd.Series, table: Table) -> Scheme:
    times = row_times(values, table.row_numbers)
    message = (
        f"Rows are ordered in time by {values.name!r}, so each fold trains on the past and the "
        "latest rows are sealed. Pass --time none to shuffle instead."
    )
    findings = [Finding("time-order", "note", message, [str(values.name)])]
    units = np.arange(len(table))
    return Scheme("time", seal_latest(times), units, str(values.name), times, findings=findings)


def _by_group(values: pd.Series, target: Target, seed: int) -> Scheme:
    groups = group_codes(values)
    if groups.max() < 2:
        raise InputError(
            f"--group: {values.name!r} has under 3 groups, and a test set and two folds need "
            "one each. Choose another column, or --group none."
        )
    message = f"Rows with the same {values.name!r} stay on one side of every split (--group)."
    findings = [Finding("possible-groups", "note", message, [str(values.name)])]
    sealed = seal_groups(target.strata, groups, seed)
    return Scheme("group", sealed, groups, str(values.name), findings=findings)


def _find_groups(
    X: pd.DataFrame, table: Table, target: Target, plain: Scheme, options: Options
) -> Scheme:
    found, harmless = [], []
    features = options.allowed(table.names)
    named = [name for name in X.columns if name in options.drop and names_entity(name)]
    for name in entity_columns(X.loc[~plain.sealed, features + named]):
        scheme = _by_group(X[name], target, options.seed)
        rows = np.flatnonzero(~plain.sealed & ~scheme.sealed)
        rows = rows[probe_rows(scheme.units[rows])]
        probe, keys = _sample_frame(table.select(features + [name] * (name in named)), rows, target)
        probe = probe.drop(columns=[key for key in keys if key != name])
        leakage = measure_group_leakage(probe, target.values[rows], name, bool(target.classes))
        if leakage.is_measurable:
            found.append((names_entity(name), leakage.shuffled - leakage.grouped, leakage, scheme))
        elif names_key(name) and probe[name].nunique() >= 20:
            harmless.append(name)
    if not found:
        return replace(plain, harmless_keys=harmless)
    *_, leakage, scheme = max(found, key=lambda candidate: candidate[:2])
    message = (
        f"{scheme.column!r} names a repeated entity. A small forest explains "
        f"{leakage.shuffled:.0%} of the target's variation on shuffled folds and "
        f"{max(leakage.grouped, 0):.0%} on new entities, so each entity stays on one side of "
        "every split. Pass --group none if the model will only meet these same entities."
    )
    return replace(
        scheme, findings=[replace(scheme.findings[0], severity="warning", message=message)]
    )


def _with_duplicates(scheme: Scheme, X: pd.DataFrame, target: Target, seed: int) -> Scheme:
    """Tie duplicates of a row together, unless chance explains them."""
    clusters = duplicate_clusters(X) if X.shape[1] else np.arange(len(X))
    if (clusters == np.arange(len(X))).all():
        return scheme
    if scheme.name == "group":
        units = _joined(scheme.units, clusters)
        sealed = ~np.isin(units, units[~scheme.sealed])
    else:
        units, sealed = clusters, seal_rows(target.strata, clusters, seed)
    rows = ~scheme.sealed & (~sealed | (scheme.name == "group"))
    if chance_explains(X[rows], target.values[rows], duplicate_clusters(X[rows])):
        return scheme
    count = np.count_nonzero(~sealed) - len(np.unique(clusters[~sealed]))
    evidence = f"{count:,} training rows duplicate another row, more than chance explains"
    if sealed.sum() < scheme.sealed.sum() / 2 or len(np.unique(units[~sealed])) < 3:
        message = f"{evidence}, and they tie too many rows together to be kept apart. Remove them."
        return replace(
            scheme, findings=[*scheme.findings, Finding("duplicate-rows", "warning", message)]
        )
    message = f"{evidence}. Duplicates stay on one side of every split."
    findings = [*scheme.findings, Finding("duplicate-rows", "note", message)]
    return replace(scheme, sealed=sealed, units=units, findings=findings)


def _joined(groups: Indices, clusters: Indices) -> Indices:
    """Merge the groups that share a copy."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = groups.max() + 1
    links = coo_array((np.ones(len(groups)), (groups, groups[clusters])), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][groups], dtype=np.intp)
