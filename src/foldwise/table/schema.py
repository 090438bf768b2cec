"""The schema: what training learnt about the columns, so that other rows are read alike."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from foldwise._typing import Json
from foldwise.core.finding import Finding
from foldwise.errors import InputError
from foldwise.table.checks.drift import new_row_findings
from foldwise.table.names import listing, match_names, suggestion
from foldwise.table.parsing.cells import Cells, as_text, find_levels, is_text
from foldwise.table.parsing.column import Column, typed_frame
from foldwise.table.parsing.kinds import find_columns
from foldwise.table.parsing.spelling import Spelling, settle_spelling
from foldwise.table.reading.grid import Layout, Source, Table
from foldwise.table.reading.read import read_table


@dataclass(frozen=True)
class NewRows:
    """Rows to predict: the typed features, all cells under training's names, and what is odd."""

    X: pd.DataFrame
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

    @classmethod
    def from_dict(cls, data: Json) -> "Schema":
        """Rebuild a schema from its part of `Design.to_dict`."""
        columns = [Column(**column) for column in data["columns"]]
        return cls(columns, Layout(**data["layout"]), data["names"], data["target"])

    def read(
        self,
        source: Source,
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
        table = replace(table, cells=table.cells.rename_columns(self._names_of(table)))
        self._require_features(table)
        features = table.select(names)
        inherit = table.layout.delimiter == self.layout.delimiter
        columns = settle_spelling(self.columns, features, Spelling(decimal, dates), inherit=inherit)
        X = typed_frame(columns, features)
        for column in columns:
            if column.unit == "%":
                _require_same_scale(column, features, X[column.name])
        return NewRows(X, table, table.findings + new_row_findings(columns, features, X))

    def _names_of(self, table: Table) -> list[str]:
        """Return what training called each column, by its name or else by its position."""
        if table.layout.header:
            known = {own: name for name, own in match_names(self.names, table.names).items()}
            return [known.get(name, name) for name in table.names]
        without_target = [name for name in self.names if name != self.target]
        orders = [self.names, without_target, [column.name for column in self.columns]]
        if self.layout.format == "data frame":  # groups or weights may have followed X
            orders.append(self.names[: self.names.index(self.target)])
        for order in orders:
            if len(order) == len(table.names):
                return order
        raise InputError(
            f"The rows have {len(table.names)} columns and no header, and training had "
            f"{len(self.names)} with the target. Give the same columns in the same order."
        )

    def _require_features(self, table: Table) -> None:
        present = set(table.names)
        if missing := [column.name for column in self.columns if column.name not in present]:
            raise table.name_error(
                f"The model needs columns that are missing: {listing(missing, 30)}."
                f"{suggestion(missing[0], sorted(present - set(self.names)))} "
                "Add or rename them; their cells may be empty."
            )


def learn_columns(table: Table, spelling: Spelling) -> tuple[list[Column], pd.DataFrame]:
    """Return the columns with their kinds, categories and spans, and these rows typed."""
    columns = [
        replace(c, levels=find_levels(as_text(table.cells[c.name]))) if c.kind == "category" else c
        for c in find_columns(table, spelling)
    ]
    X = typed_frame(columns, table)
    return [_with_span(c, X[c.name], table) if c.kind == "number" else c for c in columns], X


def _with_span(column: Column, values: pd.Series, table: Table) -> Column:
    low, high = (float(end.reduce(values.to_numpy())) for end in (np.fmin, np.fmax))
    unit = "%" if _has_percent_signs(table.cells[column.name]) else column.unit
    return column if np.isnan(low) else replace(column, span=[low, high], unit=unit)


def _has_percent_signs(cells: Cells) -> bool:
    return is_text(cells) and bool(pc.any(pc.ends_with(cells, "%")).as_py())


def _require_same_scale(column: Column, table: Table, values: pd.Series) -> None:
    """A spreadsheet keeps 12% as 0.12, where training read 12."""
    is_large = column.span is not None and np.abs(column.span).max() > 2
    are_fractions = values.abs().max() <= 1 and (values % 1).any()
    if is_large and are_fractions and not _has_percent_signs(table.cells[column.name]):
        raise InputError(
            f"{column.name!r} was written with % in training and is now never over 1, so 0.12 "
            "could mean 12% or 0.12%. Write the signs, as a workbook saved as CSV does."
        )
