"""What reading produces: first a grid of cells, then a table with named columns."""

import re
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from foldwise._typing import FilePath, Indices, Samples
from foldwise.core.finding import Finding
from foldwise.errors import InputError
from foldwise.table.parsing.cells import trimmed

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SAMPLE_ROWS = 5000
REMARK = re.compile(r"#(?:[\s#]|$)")


@dataclass(frozen=True)
class Layout:
    """How a table was stored. Its text form is one line for the terminal."""

    format: str
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header: bool = True

    def __str__(self) -> str:
        parts = [
            self.format,
            self.sheet and f"sheet {self.sheet!r} (--sheet)",
            self.delimiter and f"separated by {DELIMITERS[self.delimiter]}",
            self.encoding and f"{self.encoding} (--encoding)",
            not self.header and "no header (--header)",
        ]
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Grid:
    """Every row of a text file or a sheet, as trimmed text, with the fields that each row had."""

    cells: pa.Table
    widths: Indices
    layout: Layout
    findings: list[Finding] = field(default_factory=list)

    def text_rows(self, rows: Indices) -> list[list[str]]:
        """Return a few rows that lie close together."""
        part = self.cells.slice(rows[0], rows[-1] - rows[0] + 1).take(rows - rows[0])
        return [list(row) for row in zip(*(c.to_pylist() for c in part.columns), strict=True)]


@dataclass(frozen=True)
class Table:
    """Named columns whose text has not been interpreted yet.

    Attributes
    ----------
    cells : pyarrow.Table
    row_numbers : ndarray
        The number that a spreadsheet would show beside each row.
    layout : Layout
    findings : list of Finding
        Every row that was not taken as data, and why.
    """

    cells: pa.Table
    row_numbers: Indices
    layout: Layout
    findings: list[Finding] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The column names, which are unique."""
        return list(self.cells.column_names)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: Indices) -> "Table":
        """Return the rows at these positions."""
        return replace(self, cells=self.cells.take(rows), row_numbers=self.row_numbers[rows])

    def name_error(self, message: str) -> InputError:
        """Return an error about column names, with the encoding if that may have garbled them."""
        notes = [finding.message for finding in self.findings if finding.code == "encoding"]
        return InputError(" ".join([message, *notes]))

    def sample(self) -> "Table":
        """Return enough of the rows to tell what the columns hold, the same ones each time."""
        if len(self) <= _SAMPLE_ROWS:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), _SAMPLE_ROWS, False)))

    def select(self, names: list[str]) -> "Table":
        """Return these columns."""
        return replace(self, cells=self.cells.select(names))


def text_table(rows: list[list[str]]) -> pa.Table:
    """Turn rows of any lengths into an Arrow table of trimmed text."""
    columns = zip_longest(*rows, fillvalue="")
    return pa.table({str(i): trimmed(pa.array(c, pa.string())) for i, c in enumerate(columns)})


# What a table can be read from: a path, "-", a data frame, an array, or a pair of X and y.
Source = FilePath | Samples | Table
