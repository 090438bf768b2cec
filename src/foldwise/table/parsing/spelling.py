"""Settle what single cells leave open: the decimal mark, and whether the day comes first."""

from dataclasses import dataclass, replace

import pyarrow.compute as pc

from foldwise.errors import InputError
from foldwise.table.parsing.cells import as_text, is_text, matches
from foldwise.table.parsing.column import Column
from foldwise.table.parsing.dates import shown_orders
from foldwise.table.parsing.numbers import shown_marks
from foldwise.table.reading.grid import Table

# By column: the spellings that its cells prove, and a cell that could be read either way.
Evidence = dict[str, tuple[set[str], str | None]]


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


def settle_spelling(
    columns: list[Column], table: Table, given: Spelling, *, inherit: bool = False
) -> list[Column]:
    """Set each column's decimal mark or date order, or refuse to guess.

    The user's answer comes first, then the column's own cells, then the other columns', and then,
    with `inherit`, the spelling that the column already has.
    """
    marks, orders = _evidence(columns, table, given)
    all_marks = set[str]().union(*(shown for shown, _ in marks.values()))
    all_orders = set[str]().union(*(shown for shown, _ in orders.values()))
    settled = []
    for column in columns:
        if column.name in marks:
            shown, either = marks[column.name]
            mark = given.decimal or _only(shown or all_marks) or (inherit and column.decimal)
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


def _evidence(columns: list[Column], table: Table, given: Spelling) -> tuple[Evidence, Evidence]:
    """Return what each column of text shows of its decimal mark, and of its date order."""
    sample = table.sample()
    marks: Evidence = {}
    orders: Evidence = {}
    for column in columns:
        name = column.name
        if column.kind == "number" and is_text(cells := sample.cells[name]):
            marks[name] = (
                (set(), None) if given.decimal else shown_marks(as_text(cells), column.unit)
            )
        elif column.kind == "date" and is_text(cells := table.cells[name]):
            orders[name] = shown_orders(pc.unique(cells))
    return marks, orders


def _only(values: set[str]) -> str | None:
    return next(iter(values)) if len(values) == 1 else None


def _usual_mark(column: Column, either: str | None, shown: set[str], table: Table) -> str:
    delimiter = table.layout.delimiter
    if either is None:
        return "."
    # Whatever writes 1.200 as a fraction writes 629.000 too.
    could_group = "," in either or matches(table.cells[column.name], r"-?\d{3}").any()
    if shown or delimiter == ";" or (could_group and delimiter != ","):
        raise InputError(
            f"In column {column.name!r}, the mark in {either!r} could separate thousands or "
            "decimals. Name the decimal mark with --decimal . or --decimal ,"
        )
    return "."
