"""The target: its task, its labels, and the rows that can be used."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from foldwise._typing import Array, Indices, Label
from foldwise.core.finding import Finding
from foldwise.errors import InputError
from foldwise.table.checks.drift import unreadable_cells
from foldwise.table.names import listing, row_listing
from foldwise.table.options import Options
from foldwise.table.parsing.cells import as_text, find_levels, level_key
from foldwise.table.parsing.kinds import find_column_kind
from foldwise.table.reading.grid import Table

MIN_ROWS = 10
MIN_CLASS_ROWS = 4  # one to seal, and one for each of three folds
_AFFIRMATIVE = {"1", "yes", "y", "true", "t", "positive", "pos", "ja", "oui", "si"}


@dataclass(frozen=True)
class Target:
    """The target of the usable rows.

    Attributes
    ----------
    rows : ndarray
        The positions in the table of the rows that have a usable target.
    values : ndarray
        Floats, or for classification each row's position in `classes`.
    classes : list or None
        The labels, sorted as scikit-learn sorts them.
    positive : label or None
    findings : list of Finding
    """

    rows: Indices
    values: Array
    classes: list[Label] | None
    positive: Label | None
    findings: list[Finding]

    @property
    def strata(self) -> Indices:
        """Each row's class; one stratum for regression."""
        return self.values if self.classes else np.zeros(len(self.rows), np.intp)

    def labels(self, rows: Indices) -> Array:
        """Return the target of these rows as the model will see it."""
        if self.classes is None:
            return self.values[rows]
        return np.asarray(pd.Series(self.classes).to_numpy()[self.values[rows]])


def read_target(table: Table, options: Options) -> Target:
    """Read the target column, decide the task, and set aside the rows that cannot be used."""
    name = options.target
    values, findings = _read_values(table, options)
    rows = np.flatnonzero(values.notna())
    if len(rows) < len(table):
        gaps = table.row_numbers[values.isna()]
        message = f"Left out {row_listing(gaps)} with no {name!r}: there is nothing to learn from."
        findings.append(Finding("missing-target", "warning", message, [name]))
    values = values.iloc[rows]
    _require_variety(values, name)
    if (options.task or _usual_task(values)) == "regression":
        if values.dtype.kind != "f":
            raise InputError(
                f"Regression needs numbers, and {name!r} holds {listing(values.unique())}. "
                "Use --task classification or another --target."
            )
        target = Target(rows, values.to_numpy(), None, None, findings)
    else:
        target = _without_rare_classes(_classes(rows, values, findings), table, name)
    return replace(target, positive=_positive(target, options.positive))


def _read_values(table: Table, options: Options) -> tuple[pd.Series, list[Finding]]:
    name = options.target
    column = find_column_kind(table, name, options.spelling)
    if column.kind == "date":
        raise InputError(f"{name!r} holds dates. Choose a --target of numbers or labels.")
    text = as_text(table.cells[name])
    if column.kind == "number":
        values = pd.Series(column.read(table.cells[name]))
        if not column.unit or options.task == "regression" or values.nunique() > 10:
            return values, unreadable_cells(column, table, values)
    column = replace(column, kind="category", levels=find_levels(text))
    values = pd.Series(column.read(text))
    findings = []
    if other := sorted(set(pc.unique(text.drop_null()).to_pylist()) - set(column.levels)):
        message = (
            f"Read {listing(other)} in {name!r} as other spellings of {listing(column.levels)}."
        )
        findings.append(Finding("target-spelling", "note", message, [name]))
    if {level.casefold() for level in column.levels} == {"true", "false"}:
        values = values.map(lambda level: level.casefold() == "true", na_action="ignore")
    return values.astype(object), findings


def _require_variety(values: pd.Series, name: str) -> None:
    if len(values) < MIN_ROWS:
        raise InputError(
            f"Only {len(values)} rows have a value in {name!r}, and a test set and folds need "
            f"at least {MIN_ROWS}. Check --target, or collect more rows."
        )
    if values.nunique() == 1:
        raise InputError(
            f"{name!r} is constant: every row has the one value {listing(values.iloc[:1])}, so "
            "there is nothing to predict. Check --target, or add rows of another class or value."
        )


def _usual_task(values: pd.Series) -> str:
    if values.dtype.kind != "f" or values.nunique() == 2:
        return "classification"
    counts = values.value_counts()
    is_coded = (counts.index % 1 == 0).all() and len(counts) <= 10
    is_filled = counts[counts < MIN_CLASS_ROWS].sum() <= len(values) / 10
    return "classification" if is_coded and is_filled else "regression"


def _classes(rows: Indices, values: pd.Series, findings: list[Finding]) -> Target:
    if values.dtype.kind == "f":
        # scikit-learn takes fractions for a regression target.
        values = values.astype(int) if (values % 1 == 0).all() else values.astype(str)
    codes, classes = pd.factorize(values, sort=True)
    return Target(rows, codes, classes.tolist(), None, findings)


def _without_rare_classes(target: Target, table: Table, name: str) -> Target:
    counts, classes = np.bincount(target.values), target.classes or []
    is_rare = counts < MIN_CLASS_ROWS
    if not is_rare.any():
        return target
    rare = listing(classes[code] for code in np.flatnonzero(is_rare))
    lost = is_rare[target.values]
    if np.count_nonzero(~is_rare) < 2 or lost.mean() > 0.1:
        raise InputError(
            f"{name!r} has {len(counts):,} classes, and these rare ones have under "
            f"{MIN_CLASS_ROWS} rows each, too few to learn and to test: {rare}. "
            "Merge classes or collect more rows, or check --target and --task."
        )
    message = (
        f"Left out {row_listing(table.row_numbers[target.rows[lost]])} of classes with under "
        f"{MIN_CLASS_ROWS} rows, which cannot be both learnt and tested: {rare}. The model will "
        "never predict them. Correct or merge these labels, or collect more rows."
    )
    return Target(
        target.rows[~lost],
        (np.cumsum(~is_rare) - 1)[target.values[~lost]],
        [classes[code] for code in np.flatnonzero(~is_rare)],
        None,
        [*target.findings, Finding("rare-class", "warning", message, [name])],
    )


def _positive(target: Target, wanted: str | None) -> Label | None:
    if target.classes is None or len(target.classes) != 2:
        if wanted is not None:
            raise InputError("--positive applies to a target with two classes. Leave it out.")
        return None
    by_key = {level_key(str(label)).strip("'"): label for label in target.classes}
    if wanted is not None:
        if (key := level_key(str(wanted)).strip("'")) not in by_key:
            raise InputError(f"--positive is one of {listing(target.classes)}, not {wanted!r}.")
        return by_key[key]
    affirmative = [label for key, label in by_key.items() if key in _AFFIRMATIVE]
    if len(affirmative) == 1 and "2" not in by_key:
        return affirmative[0]
    first, second = np.bincount(target.values)
    return target.classes[int(second <= first)]
