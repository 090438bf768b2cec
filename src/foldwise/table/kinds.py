"""Decide what each column holds, and how its numbers and dates are spelt."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.errors import InputError
from foldwise.table.cells import Cells, as_text, is_text, matches, without_placeholders
from foldwise.table.dates import look_like_dates, shown_orders
from foldwise.table.grid import Table
from foldwise.table.numbers import read_numbers, shared_unit, shown_marks

Kind = Literal["number", "category", "text", "date"]

_SAMPLE_ROWS = 5000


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
    """

    name: str
    kind: Kind
    decimal: str = "."
    unit: str = ""
    dates: str | None = None
    levels: list[str] = field(default_factory=list)
    span: list[float] | None = None


@dataclass(frozen=True)
class Spelling:
    """The user's answers, if any, to what a file can leave open."""

    decimal: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, "day-first", "month-first"):
            raise InputError(f"--dates is day-first or month-first, not {self.dates!r}.")


def find_columns(table: Table, spelling: Spelling) -> list[Column]:
    """Decide each column's kind and spelling from these rows."""
    sample = _sample(table)
    columns = [_find_kind(name, sample.cells[name]) for name in table.names]
    return settle_spelling(columns, table, spelling)


def find_column_kind(table: Table, name: str, spelling: Spelling) -> Column:
    """Decide one column, asking the others only for a decimal mark that it leaves open."""
    sample = _sample(table)
    column = _find_kind(name, sample.cells[name])
    if column.kind != "number" or not is_text(sample.cells[name]):
        return column
    shown, either = shown_marks(as_text(sample.cells[name]), column.unit)
    others = [_find_kind(n, sample.cells[n]) for n in table.names if either and not shown]
    numbers = [other for other in others if other.kind == "number" and other.name != name]
    return settle_spelling([column, *numbers], table, spelling)[0]


def settle_spelling(
    columns: list[Column], table: Table, given: Spelling, *, inherit: bool = False
) -> list[Column]:
    """Set each column's decimal mark or date order, or refuse to guess.

    The user's answer comes first, then the column's own cells, then the other columns', and then,
    with `inherit`, the spelling that the column already has.
    """
    sample = _sample(table)
    marks, orders = {}, {}
    for column in columns:
        if not is_text(table.cells[column.name]):
            continue
        if column.kind == "number":
            marks[column.name] = shown_marks(as_text(sample.cells[column.name]), column.unit)
        elif column.kind == "date":
            orders[column.name] = shown_orders(pc.unique(table.cells[column.name]))
    all_marks = set[str]().union(*(shown for shown, _ in marks.values()))
    all_orders = set[str]().union(*(shown for shown, _ in orders.values()))
    settled = []
    for column in columns:
        if column.name in marks:
            shown, either = marks[column.name]
            mark = (
                given.decimal or _only(shown or all_marks) or (column.decimal if inherit else None)
            )
            column = replace(column, decimal=mark or _usual_mark(column, either, shown, table))
        elif column.name in orders:
            shown, either = orders[column.name]
            order = given.dates or _only(shown or all_orders)
            order = order or (column.dates if inherit and not shown else None)
            if either and not order:
                raise InputError(
                    f"In column {column.name!r}, the day or the month could come first in "
                    f"{either!r}. Pass --dates day-first or --dates month-first."
                )
            column = replace(column, dates=order)
        settled.append(column)
    return settled


def _sample(table: Table) -> Table:
    if len(table) <= _SAMPLE_ROWS:
        return table
    return table.take(np.sort(np.random.default_rng(0).choice(len(table), _SAMPLE_ROWS, False)))


def _only(values: set[str]) -> str | None:
    return next(iter(values)) if len(values) == 1 else None


def _usual_mark(column: Column, either: str | None, shown: set[str], table: Table) -> str:
    delimiter = table.layout.delimiter
    if either and (shown or delimiter == ";" or ("," in either and delimiter != ",")):
        raise InputError(
            f"In column {column.name!r}, the mark in {either!r} could separate thousands or "
            "decimals. Name the decimal mark with --decimal . or --decimal ,"
        )
    return "."


def _find_kind(name: str, cells: Cells) -> Column:
    if pa.types.is_timestamp(cells.type):
        return Column(name, "date")
    if pa.types.is_floating(cells.type):
        return Column(name, "number")
    text = as_text(cells).drop_null()
    # Codes with leading zeros, and keys too long for a float, are not quantities.
    if matches(text, r"\d+").all() and matches(text, r"0\d{3,}|\d{17,}").any():
        return Column(name, "category")
    if _are_numbers(text, ""):
        return Column(name, "number")
    values = without_placeholders(text).drop_null()
    if len(values):
        for unit in dict.fromkeys(["", shared_unit(values)]):
            if _are_numbers(values, unit):
                return Column(name, "number", unit=unit)
        if np.count_nonzero(~look_like_dates(values)) <= _strays_allowed(values):
            return Column(name, "date")
    return Column(name, "text" if _is_prose(text) else "category")


def _strays_allowed(values: Cells) -> float:
    return max(len(values) > 5, len(values) / 20)


def _are_numbers(text: Cells, unit: str) -> bool:
    numbers = read_numbers(text, unit=unit)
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
