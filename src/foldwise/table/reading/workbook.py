"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Sequence
from datetime import timedelta
from typing import cast
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from foldwise.core.finding import Finding
from foldwise.errors import InputError
from foldwise.table.names import listing, match_names, name_key, suggestion
from foldwise.table.reading.grid import Grid, Layout, text_table
from foldwise.table.reading.limits import MAX_WORKBOOK_CELLS, require_shape
from foldwise.table.reading.sheet_size import require_room

Sheet = list[list[object]]


def read_workbook(data: bytes, sheet: str | None, expected: Sequence[str]) -> Grid:
    """Read the named sheet, or else the first visible one that holds the table."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            names = [_find_sheet(sheet, book.sheet_names)]
        require_room(data, names)
        sheets = {name: _rows(book, name) for name in names}
    except (CalamineError, ParseError) as error:
        raise InputError(
            f"The workbook cannot be opened: {error}. Save it again, without a password."
        ) from None
    sheets = {name: rows for name, rows in sheets.items() if rows}
    if not sheets:
        raise InputError(f"There are no cells in {listing(names)}. Check the file and --sheet.")
    chosen = _table_sheet(sheets, expected)
    findings = []
    if others := [name for name in sheets if name != chosen]:
        message = f"Read the sheet {chosen!r}, not {listing(others)}. Choose with --sheet."
        findings.append(Finding("layout", "note", message))
    cells = text_table([[_spell(value) for value in row] for row in sheets[chosen]])
    widths = np.full(len(cells), cells.num_columns)
    return Grid(cells, widths, Layout("workbook", sheet=chosen), findings)


def _rows(book: CalamineWorkbook, name: str) -> Sheet:
    """Return a sheet's values. A cell that is merged over several rows holds for each of them."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in OpenDocument
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    require_shape(sheet.total_height, sheet.total_width, MAX_WORKBOOK_CELLS)
    rows = cast(Sheet, sheet.to_python(skip_empty_area=False))
    for (top, left), (bottom, right) in merged:
        for row in rows[top + 1 : bottom + 1] if left == right else []:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _find_sheet(wanted: str, names: list[str]) -> str:
    if found := match_names([wanted], names):
        return found[wanted]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(
        f"--sheet: there is no sheet {wanted!r}.{suggestion(wanted, names)} "
        f"The sheets are {listing(names, 30)}."
    )


def _table_sheet(sheets: dict[str, Sheet], expected: Sequence[str]) -> str:
    """Prefer sheets that have the expected columns, and pass over the far smaller ones."""
    keys = {name_key(name) for name in expected}
    hits = {
        name: max(len(keys & {name_key(str(value)) for value in row}) for row in rows[:30])
        for name, rows in sheets.items()
    }
    sizes = {
        name: sum(value != "" for row in rows for value in row)
        for name, rows in sheets.items()
        if hits[name] == max(hits.values())
    }
    return next(name for name, size in sizes.items() if size >= max(sizes.values()) / 4)


def _spell(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A fourth decimal keeps 1.234 from ever being taken for a thousand and more.
    return text + "0" if text[-4:-3] == "." and "e" not in text else text
