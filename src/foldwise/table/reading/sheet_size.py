"""Measure an .xlsx file's sheets first: reading fills in every gap and repeated text."""

import io
import re
from collections.abc import Collection
from functools import reduce
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from foldwise.errors import InputError
from foldwise.table.reading.limits import MAX_WORKBOOK_CELLS, require_shape, require_size

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
# A cell's column and row, if it has a value; maybe after a formula.
_FILLED_CELL = re.compile(
    rb' r="([A-Z]{1,3})(\d+)"[^>/]*>\s*(?:<(?:\w+:)?f\b[^<]*(?:</(?:\w+:)?f>\s*)?)?'
    rb"<(?:\w+:)?(?:v>[^<]|is>)"
)
_SHARED_TEXT = re.compile(rb' t="s"[^>]*>\s*<(?:\w+:)?v>(\d+)')


def require_room(data: bytes, sheets: Collection[str]) -> None:
    """Refuse a workbook in which these sheets pass a limit."""
    if not is_zipfile(io.BytesIO(data)):
        return
    archive = ZipFile(io.BytesIO(data))
    if not {_BOOK, _LINKS} <= set(members := archive.namelist()):
        return
    shared = b"".join(archive.read(name) for name in members if name.endswith("sharedStrings.xml"))
    lengths, size = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si[ >/]", shared)[1:]))), 0
    for name, member in _members(archive).items():
        if name in sheets and member in members:
            sheet = archive.read(member)
            size += sum(lengths.get(int(cell[1]), 0) for cell in _SHARED_TEXT.finditer(sheet))
            require_size(size)
            try:
                require_shape(*_extent(sheet), MAX_WORKBOOK_CELLS)
            except InputError as error:
                raise InputError(f"Sheet {name!r}: {error} Or choose another --sheet.") from None


def _members(archive: ZipFile) -> dict[str, str]:
    """Return where each sheet is in the archive."""
    book, links = (ElementTree.fromstring(archive.read(name)) for name in (_BOOK, _LINKS))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    return {
        sheet.get("name", ""): "xl/" + targets.get(value, "").lstrip("/").removeprefix("xl/")
        for sheet in book.iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _extent(sheet: bytes) -> tuple[int, int]:
    """Return the last row and the last column that have a value."""
    columns, last_row = set(), 0
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    numbers = (reduce(lambda n, letter: 26 * n + letter - 64, each, 0) for each in columns)
    return last_row, max(numbers, default=0)
