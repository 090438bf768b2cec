"""What is odd about cells: those that cannot be read, and those unlike the training rows."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from foldwise.core.finding import Finding
from foldwise.table.names import listing, row_listing
from foldwise.table.parsing.cells import as_text, without_placeholders
from foldwise.table.parsing.column import Column
from foldwise.table.reading.grid import Table


def unreadable_cells(column: Column, table: Table, values: pd.Series) -> list[Finding]:
    """Report the cells that hold something, but not a number or a date as their column does."""
    if column.kind not in ("number", "date"):
        return []
    if len(gaps := np.flatnonzero(pd.isna(values.to_numpy()))) == 0:
        return []
    text = without_placeholders(as_text(table.cells[column.name].take(gaps)))
    if len(rows := gaps[np.asarray(text.is_valid())]) == 0:
        return []
    message = (
        f"{column.name!r} is not a {column.kind} in {row_listing(table.row_numbers[rows])}: "
        f"{listing(pc.unique(text.drop_null()).to_pylist())}. "
        "These cells are taken as missing; correct them if they are not."
    )
    return [Finding("unreadable-cells", "warning", message, [column.name])]


def new_row_findings(columns: list[Column], table: Table, X: pd.DataFrame) -> list[Finding]:
    """Report what a model fitted on the training rows has not met."""
    findings = []
    for column in columns:
        values = X[column.name]
        findings += unreadable_cells(column, table, values) + _novelty(column, table, values)
    return findings


def _novelty(column: Column, table: Table, values: pd.Series) -> list[Finding]:
    name = column.name
    if pd.isna(values.array).all():
        message = f"{name!r} has no values, so the predictions do without it."
        return [Finding("empty-column", "warning", message, [name])]
    if column.kind == "category" and len(new := values.cat.categories[len(column.levels) :]):
        message = f"{name!r} has categories that training did not: {listing(new)}."
        return [Finding("unseen-category", "note", message, [name])]
    if not column.span:
        return []
    (low, high), numbers = column.span, values.to_numpy()
    if len(far := np.flatnonzero((numbers < 2 * low - high) | (numbers > 2 * high - low))):
        message = (
            f"{name!r} is far outside the training range, {low:g} to {high:g}, in "
            f"{row_listing(table.row_numbers[far])}: {listing(numbers[far])}. "
            "Check the unit, and trust these predictions less."
        )
        return [Finding("out-of-range", "warning", message, [name])]
    return []
