"""The schema: what training learnt about the columns, so that other rows are read alike."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from foldwise.analysis.finding import Finding
from foldwise.errors import InputError
from foldwise.table.cells import Cells, as_text, find_levels, read_levels, without_placeholders
from foldwise.table.dates import read_dates
from foldwise.table.grid import Layout, Table
from foldwise.table.kinds import Column, Spelling, find_columns, settle_spelling
from foldwise.table.names import listing, match_names, row_listing, suggestion
from foldwise.table.numbers import read_numbers
from foldwise.table.read import read_table


@dataclass(frozen=True)
class NewRows:
    """Rows to predict: the typed features, the table as it was read, and what was noticed."""

    X: Any
    table: Table
    findings: list[Finding]


@dataclass(frozen=True)
class Schema:
    """The features that a model takes.

    Attributes
    ----------
    columns : list of Column
    layout : Layout
        How the training file was stored.
    names : list of str
        All columns of the training file, which a file without a header is matched to by position.
    target : str
    """

    columns: list[Column]
    layout: Layout
    names: list[str]
    target: str

    def to_dict(self) -> dict[str, Any]:
        """Return the schema as JSON-ready data."""
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Schema":
        """Rebuild a schema from `to_dict`."""
        columns = [Column(**column) for column in data["columns"]]
        return cls(columns, Layout(**data["layout"]), data["names"], data["target"])

    def read(
        self,
        source: Any,
        *,
        header: bool | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        dates: str | None = None,
    ) -> NewRows:
        """Read new rows as the training rows were read: one typed row for each, in order.

        The arguments are those of `read_table` and `Options`.
        """
        names = [column.name for column in self.columns]
        table = read_table(
            source,
            header=header,
            sheet=sheet,
            encoding=encoding,
            expected=names,
            like=self.layout,
        )
        features = self._features(table)
        inherit = table.layout.delimiter == self.layout.delimiter
        columns = settle_spelling(self.columns, features, Spelling(decimal, dates), inherit=inherit)
        X = typed_frame(columns, features)
        return NewRows(X, table, table.findings + new_row_findings(columns, features, X))

    def _features(self, table: Table) -> Table:
        names, found = [column.name for column in self.columns], table.names
        if not table.layout.header:
            without_target = [name for name in self.names if name != self.target]
            orders = [self.names, without_target, names]
            if self.layout.format == "data frame":  # groups or weights may have followed X
                orders.append(self.names[: self.names.index(self.target)])
            fitting = [order for order in orders if len(order) == len(found)]
            if not fitting:
                raise InputError(
                    f"The rows have {len(found)} columns and no header, and training had "
                    f"{len(self.names)} with the target. Give the same columns in the same order."
                )
            found = fitting[0]
        pairs = match_names(names, found)
        if missing := [name for name in names if name not in pairs]:
            spare = [name for name in found if name not in {*pairs.values(), *self.names}]
            raise InputError(
                f"The model needs columns that are missing: {listing(missing, 30)}."
                f"{suggestion(missing[0], spare)} Add or rename them; their cells may be empty."
            )
        cells = table.cells.rename_columns(found).select([pairs[name] for name in names])
        return replace(table, cells=cells.rename_columns(names))


def learn_columns(table: Table, spelling: Spelling) -> tuple[list[Column], Any]:
    """Return the columns with their kinds, categories and spans, and these rows typed."""
    columns = [
        replace(c, levels=find_levels(as_text(table.cells[c.name]))) if c.kind == "category" else c
        for c in find_columns(table, spelling)
    ]
    X = typed_frame(columns, table)
    for position, column in enumerate(columns):
        if column.kind == "number" and (values := X[column.name]).notna().any():
            columns[position] = replace(column, span=[float(values.min()), float(values.max())])
    return columns, X


def typed_frame(columns: list[Column], table: Table) -> Any:
    """Return a pandas frame of floats, categoricals, strings and timestamps."""
    values = {column.name: typed_values(column, table.cells[column.name]) for column in columns}
    return pd.DataFrame(values, index=pd.RangeIndex(len(table)), copy=False)


def typed_values(column: Column, cells: Cells) -> Any:
    """Read one column's cells."""
    if column.kind == "number":
        return read_numbers(cells, column.decimal, column.unit)
    if column.kind == "date":
        return read_dates(cells, column.dates)
    if column.kind == "text":
        return pd.array(pc.utf8_normalize(as_text(cells), "NFKC"), dtype="str")
    codes, levels = read_levels(as_text(cells), column.levels)
    return pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str"))


def unreadable_cells(columns: list[Column], table: Table, X: Any) -> list[Finding]:
    """Report the cells that hold something, but not a number or a date as their column does."""
    findings = []
    for column in columns:
        if column.kind in ("number", "date") and len(gaps := np.flatnonzero(X[column.name].isna())):
            text = without_placeholders(as_text(table.cells[column.name].take(gaps)))
            if len(rows := gaps[np.asarray(text.is_valid())]):
                message = (
                    f"{column.name!r} is not a {column.kind} in "
                    f"{row_listing(table.row_numbers[rows])}: "
                    f"{listing(pc.unique(text.drop_null()).to_pylist())}. "
                    "These cells are taken as missing; correct them if they are not."
                )
                findings.append(Finding("unreadable-cells", "warning", message, [column.name]))
    return findings


def new_row_findings(columns: list[Column], table: Table, X: Any) -> list[Finding]:
    """Report what a model fitted on the training rows has not met."""
    findings = unreadable_cells(columns, table, X)
    for column in columns:
        name, values = column.name, X[column.name]
        if values.isna().all():
            message = f"{name!r} has no values, so the predictions do without it."
            findings.append(Finding("empty-column", "warning", message, [name]))
        elif column.kind == "category" and len(new := values.cat.categories[len(column.levels) :]):
            message = f"{name!r} has categories that training did not: {listing(new)}."
            findings.append(Finding("unseen-category", "note", message, [name]))
        elif column.span:
            low, high = column.span
            far = np.flatnonzero((values < 2 * low - high) | (values > 2 * high - low))
            if len(far):
                message = (
                    f"{name!r} is far outside the training range, {low:g} to {high:g}, in "
                    f"{row_listing(table.row_numbers[far])}: {listing(values.iloc[far])}. "
                    "Check the unit, and trust these predictions less."
                )
                findings.append(Finding("out-of-range", "warning", message, [name]))
    return findings
