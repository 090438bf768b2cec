"""How large a table may be. Each limit counts what a file unpacks to."""

from foldwise.errors import InputError

MAX_BYTES = 2_000_000_000  # Arrow's text arrays stop at 2 GiB.
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 20_000_000, 250_000, 250_000_000
# Each cell of a workbook passes through Python.
MAX_WORKBOOK_CELLS = 50_000_000
_REMEDY = "Save a sample of its rows, or fewer columns."


def require_size(size: float) -> None:
    """Refuse data of too many bytes."""
    if size > MAX_BYTES:
        raise InputError(f"The data is larger than the limit of {MAX_BYTES / 1e9:g} GB. {_REMEDY}")


def require_shape(rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    """Refuse a table that spans too many rows, columns or cells, be they empty or not."""
    for count, most, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, most_cells, "cells"),
    ):
        if count > most:
            raise InputError(
                f"The table spans {count:,} {what}, empty ones included, and the limit is "
                f"{most:,}. {_REMEDY} Delete any empty rows, and stray cells far from the rest."
            )
