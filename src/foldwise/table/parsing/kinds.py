"""Decide what each column holds."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.table.names import names_date
from foldwise.table.parsing.cells import Cells, as_text, is_text, matches, without_placeholders
from foldwise.table.parsing.column import Column
from foldwise.table.parsing.dates import find_first_year, look_like_dates, read_dates
from foldwise.table.parsing.numbers import read_numbers, shared_unit, shown_marks
from foldwise.table.parsing.spelling import Spelling, settle_spelling
from foldwise.table.reading.grid import Table


def find_columns(table: Table, spelling: Spelling) -> list[Column]:
    """Decide each column's kind and spelling from these rows."""
    cells = table.sample().cells
    columns = [_feature_kind(name, cells[name]) for name in table.names]
    return [
        replace(c, first_year=find_first_year(cells[c.name], c.dates)) if c.kind == "date" else c
        for c in settle_spelling(columns, table, spelling)
    ]


def find_column_kind(table: Table, name: str, spelling: Spelling) -> Column:
    """Decide one column, asking the others only for a decimal mark that it leaves open."""
    sample = table.sample()
    column = _find_kind(name, sample.cells[name])
    if column.kind != "number" or not is_text(sample.cells[name]):
        return column
    shown, either = shown_marks(as_text(sample.cells[name]), column.unit)
    others = [_find_kind(n, sample.cells[n]) for n in table.names if either and not shown]
    numbers = [other for other in others if other.kind == "number" and other.name != name]
    return settle_spelling([column, *numbers], table, spelling)[0]


def _feature_kind(name: str, cells: Cells) -> Column:
    """Take numbers for dates if they are named as dates and all fit."""
    column = _find_kind(name, cells)
    if column.kind == "number" and names_date(name):
        is_known = read_numbers(cells) > 0
        if is_known.any() and not np.isnat(read_dates(cells, None)[is_known]).any():
            return Column(name, "date")
    return column


def _find_kind(name: str, cells: Cells) -> Column:
    if pa.types.is_timestamp(cells.type):
        return Column(name, "date")
    if pa.types.is_floating(cells.type):
        return Column(name, "number")
    text = as_text(cells).drop_null()
    if len(text) and not pc.any(pc.match_substring_regex(text, "[0-9\uff10-\uff19]")).as_py():
        return _words(name, text)
    # Codes with leading zeros, and keys too long for a float, are not quantities.
    if pc.all(pc.ascii_is_decimal(text)).as_py() and matches(text, r"0\d{3,}|\d{17,}").any():
        return Column(name, "category")
    if _are_numbers(text, ""):
        return Column(name, "number")
    values = without_placeholders(text).drop_null()
    if len(values):
        for unit in dict.fromkeys(["", shared_unit(values)]):
            if _are_numbers(values, unit):
                return Column(name, "number", unit=unit)
        if (is_date := look_like_dates(values)).any():
            is_date = is_date | ~np.isnat(read_dates(values, None))  # cells that lost their format
            if np.count_nonzero(~is_date) <= _strays_allowed(values):
                return Column(name, "date")
    return _words(name, text)


def _words(name: str, text: Cells) -> Column:
    return Column(name, "text" if _is_prose(text) else "category")


def _strays_allowed(values: Cells) -> float:
    return max(len(values) > 5, len(values) / 20)


def _are_numbers(text: Cells, unit: str) -> bool:
    numbers = read_numbers(text, unit=unit)
    if not np.isnan(numbers).any():
        return True
    strays = text.filter(np.isnan(numbers))
    if len(np.unique(numbers)) <= 10:
        # Beside 0, 1 and 2, a recurring "3+" is one more category.
        return len(strays) <= max(len(text) > 5, len(text) / 1000)
    is_code_for_missing = len(pc.unique(strays)) <= 2 and len(strays) < len(text) / 2
    return len(strays) <= _strays_allowed(text) or is_code_for_missing


def _is_prose(text: Cells) -> bool:
    distinct = pc.unique(text)
    if len(distinct) <= min(40, len(text) / 2):
        return False
    spaces = pc.mean(pc.count_substring(distinct, " ")).as_py()
    unspaced = matches(distinct, r"(?s).*[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{6}.*")
    return bool(spaces >= 2 or unspaced.mean() > 0.5)
