"""What is known about one column, and reading its cells by that."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
import pyarrow.compute as pc

from foldwise.table.parsing.cells import Cells, as_text, read_levels
from foldwise.table.parsing.dates import FIRST_YEAR, read_dates
from foldwise.table.parsing.numbers import read_numbers
from foldwise.table.reading.grid import Table

Kind = Literal["number", "category", "text", "date"]


@dataclass(frozen=True)
class Column:
    """How to read one column.

    Attributes
    ----------
    name : str
    kind : {"number", "category", "text", "date"}
    decimal, unit : str
        A number's decimal mark, and the unit typed after it.
    dates : {"day-first", "month-first"} or None
    levels : list of str
        The categories of the training rows.
    span : [float, float] or None
        The smallest and the largest number of the training rows.
    first_year : int
        A year of two digits falls in the hundred years from this one.
    """

    name: str
    kind: Kind
    decimal: str = "."
    unit: str = ""
    dates: str | None = None
    levels: list[str] = field(default_factory=list)
    span: list[float] | None = None
    first_year: int = FIRST_YEAR

    def read(self, cells: Cells) -> Any:
        """Return the cells as floats, timestamps, strings or a categorical."""
        if self.kind == "number":
            return read_numbers(cells, self.decimal, self.unit)
        if self.kind == "date":
            return read_dates(cells, self.dates, self.first_year)
        if self.kind == "text":
            return pd.array(pc.utf8_normalize(as_text(cells), "NFKC"), dtype="str")
        codes, levels = read_levels(as_text(cells), self.levels)
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str"))


def typed_frame(columns: list[Column], table: Table) -> pd.DataFrame:
    """Return these columns of the table as a pandas frame."""
    values = {column.name: column.read(table.cells[column.name]) for column in columns}
    return pd.DataFrame(values, index=pd.RangeIndex(len(table)), copy=False)
