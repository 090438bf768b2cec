"""Tables that arrive with types: data frames and arrays."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.errors import InputError
from foldwise.table.names import unique_names
from foldwise.table.parsing.cells import Cells, trimmed
from foldwise.table.reading.grid import Layout, Table

_DATED = ("datetime64", "datetime", "date", "period")


def read_frame(data: Any, format: str = "data frame") -> Table:
    """Take a pandas, Polars or Arrow table, a dict of columns, an array or a pair ``(X, y)``."""
    names, columns = _columns(data)
    if not columns or len(columns[0]) == 0:
        raise InputError("The table has no rows or no columns. Check the step that made it.")
    if len(lengths := {len(column) for column in columns}) > 1:
        raise InputError(f"X and y need the same number of rows, not {sorted(lengths)}.")
    cells = pa.table([_simplified(column) for column in columns], names=unique_names(names))
    return Table(cells, np.arange(1, len(cells) + 1), Layout(format, header=bool(names[0])))


def _columns(data: Any) -> tuple[list[str], list[Cells]]:
    if isinstance(data, tuple) and len(data) == 2:
        names, columns = _columns(data[0])
        targets = _columns(data[1])[1]
        if len(targets) != 1 or "target" in names:
            raise InputError("In (X, y), y must be one column and X must have none named 'target'.")
        return [*names, "target"], columns + targets
    if hasattr(data, "get_columns"):
        data = data.to_arrow()
    if isinstance(data, pa.Table):
        return data.column_names, data.columns
    if hasattr(data, "tocsr"):
        raise InputError(
            "A sparse matrix is not a table. Pass X.toarray(), or search on it directly."
        )
    try:
        frame = pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise InputError(f"Pass a path, a data frame or a 2-D array, not this: {error}") from None
    is_named = isinstance(data, pd.DataFrame) or not isinstance(frame.columns, pd.RangeIndex)
    levels = range(frame.index.nlevels if isinstance(data, pd.DataFrame) else 0)
    if dated := [n for n in levels if frame.index.get_level_values(n).inferred_type in _DATED]:
        frame = frame.reset_index(dated, allow_duplicates=True)
    names = [str(name) if is_named else "" for name in frame.columns]
    return names, [_from_pandas(column) for _, column in frame.items()]


def _from_pandas(column: pd.Series) -> Cells:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype == "category" and isinstance(column.cat.categories, pd.IntervalIndex):
        column = column.cat.rename_categories(str)
    try:
        return pa.chunked_array(pa.array(column, from_pandas=True))
    except (pa.ArrowException, TypeError, OverflowError):  # mixed or unusual objects
        return pa.chunked_array(pa.array(column.astype(object).map(str, na_action="ignore")))


def _simplified(cells: Cells) -> Cells:
    """Reduce Arrow's types to numbers, Booleans, timestamps and trimmed text."""
    kind, types = cells.type, pa.types
    if types.is_dictionary(kind):
        return _simplified(
            cells.cast(pa.string() if types.is_string_view(kind.value_type) else kind.value_type)
        )
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        return cells
    if types.is_timestamp(kind) or types.is_date(kind):
        return cells.cast(pa.timestamp("us"), safe=False)
    if types.is_decimal(kind):
        return cells.cast(pa.float64())
    if types.is_duration(kind):
        return pa.chunked_array([np.asarray(cells) / np.timedelta64(1, "s")])
    if kind not in (pa.string(), pa.large_string(), pa.string_view()):
        values = [None if value is None else str(value) for value in cells.to_pylist()]
        cells = pa.chunked_array([values], pa.string())
    return trimmed(cells.cast(pa.string()))
