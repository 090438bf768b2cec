"""Find the table in a grid: its header, and the titles, units and totals around its rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise._typing import Indices, Mask
from foldwise.core.finding import Finding, Severity
from foldwise.errors import InputError
from foldwise.table.names import name_key, row_listing, unique_names
from foldwise.table.parsing.cells import matches
from foldwise.table.parsing.numbers import read_numbers
from foldwise.table.reading.grid import REMARK, Grid, Table
from foldwise.table.reading.header import Head, is_figure

_FOOTER_ROWS = 30
_TOTAL = re.compile(r"((grand |sub)?totals?|sum(me)?|gesamt):?", re.IGNORECASE)
_MEAN = re.compile(r"(average|mean):?", re.IGNORECASE)


def find_table(
    grid: Grid, header: bool | None, expected: Sequence[str], assume_header: bool | None
) -> Table:
    """Cut the table out of the grid, and report each row left outside it.

    A row that holds `expected` names is the header, whatever it looks like.
    """
    filled = np.zeros(len(grid.cells), np.intp)
    for column in grid.cells.columns:
        filled += np.asarray(pc.not_equal(column, ""))
    rows = np.flatnonzero(filled)
    if len(rows) == 0:
        raise InputError("The file is empty. Check the export that wrote it.")
    preamble, rows = _opening_comments(grid, rows)
    head, keys = Head(grid, rows), {name_key(name) for name in expected}
    start = head.start(keys)
    if header is None:
        header = True if head.hits(start, keys) else assume_header
    if header is None:
        header = not head.is_data(start)
    first = start + header
    body = rows[first:]
    aside = {"above the table": np.r_[preamble, rows[:start]]}
    if header and len(body) > 1 and head.is_units(first):
        aside["as units below the header"], body = body[:1], body[1:]
    if header:
        aside["as the header repeated"] = _rows_equal_to(grid, body, head.rows[start])
    aside["as comments"] = _comments(grid, body, filled)
    body = np.setdiff1d(body, np.concatenate(list(aside.values())), assume_unique=True)
    aside["below the table"] = _footer(grid, body, filled, head.numeric)
    body = body[: len(body) - len(aside["below the table"])]
    aside["as subtotals"] = _subtotals(grid, body, aside["below the table"])
    body = np.setdiff1d(body, aside["as subtotals"], assume_unique=True)
    if len(body) == 0:
        raise InputError("The file has a header and no rows. Check the export that wrote it.")
    aside["as empty"] = rows[start] + np.flatnonzero(filled[rows[start] : body[-1]] == 0)
    findings = grid.findings + [_skipped(grid, r, why) for why, r in aside.items() if len(r)]
    names = head.rows[start][: head.widths[start]] if header else None
    table = _name_columns(grid, body, names)
    layout = replace(grid.layout, header=header)
    return replace(table, layout=layout, findings=findings + table.findings)


def _opening_comments(grid: Grid, rows: Indices) -> tuple[Indices, Indices]:
    """Split off the opening ``#`` lines, however many, down to the last that cannot be a header."""
    first = grid.cells.column(0)
    count = next((n for n, row in enumerate(rows) if not REMARK.match(first[row].as_py())), 0)
    misfits = np.flatnonzero(grid.widths[rows[:count]] != grid.widths[rows[count]])
    end = misfits[-1] + 1 if len(misfits) else 0
    return rows[:end], rows[end:]


def _rows_equal_to(grid: Grid, rows: Indices, cells: list[str]) -> Indices:
    for column, cell in zip(grid.cells.columns, cells, strict=True):
        if len(rows):
            rows = rows[np.asarray(pc.equal(column, cell))[rows]]
    return rows


def _comments(grid: Grid, rows: Indices, filled: Indices) -> Indices:
    lone = rows[(filled[rows] == 1) & (grid.widths[rows] < np.median(grid.widths))]
    is_comment = np.asarray(pc.starts_with(grid.cells.column(0).take(lone), "#"), dtype=bool)
    return np.asarray(lone[is_comment])


def _footer(grid: Grid, rows: Indices, filled: Indices, numeric: Mask) -> Indices:
    """Return the closing rows that are a remark on their own, or totals."""
    end = len(rows)
    while end > max(1, len(rows) - _FOOTER_ROWS):
        row = rows[end - 1]
        cells = grid.text_rows(rows[end - 1 : end])[0]
        words = [(c, cell) for c, cell in enumerate(cells) if cell and not is_figure(cell)]
        if len(words) != 1:
            break
        column, label = words[0]
        is_apart = grid.widths[row] < np.median(grid.widths) or filled[row - 1] == 0
        is_remark = filled[row] == 1 < len(cells) and (is_apart or numeric[column])
        is_new = pc.sum(pc.equal(grid.cells.column(column), label)).as_py() == 1
        is_summary = _TOTAL.fullmatch(label) or (
            _MEAN.fullmatch(label) and _is_mean(grid, rows[:end])
        )
        if not (is_new and (is_remark or (is_summary and filled[row] > 1))):
            break
        end -= 1
    return rows[end:]


def _subtotals(grid: Grid, rows: Indices, footer: Indices) -> Indices:
    """Return the rows that are labelled like "East Total" above a closing total."""
    for column in grid.cells.columns if len(footer) else []:
        if any(map(_TOTAL.fullmatch, column.take(footer).to_pylist())):
            return rows[matches(column.take(rows), r"(?i:sub-?total.*|.+ total:?)")]
    return rows[:0]


def _is_mean(grid: Grid, rows: Indices) -> bool:
    """Tell a closing row of means from one that is rated "average". A total may lie above it."""
    columns = [read_numbers(column.take(rows)) for column in grid.cells.columns]
    columns = [c[np.isfinite(c)] for c in columns if np.isfinite(c[-1])]
    fits = [abs(c[-1] - c[:-2].mean()) <= c[:-2].std() / 4 for c in columns if len(c) > 5]
    return sum(fits) > len(fits) / 2


def _skipped(grid: Grid, rows: Indices, why: str) -> Finding:
    text = " ".join(filter(None, grid.text_rows(rows[:1])[0]))
    example = f": {text[:60]!r}" if text else ""
    return _finding("note", f"Skipped {row_listing(rows + 1)} {why}{example}.")


def _finding(severity: Severity, message: str) -> Finding:
    return Finding("layout", severity, message)


def _has_row_names(cells: pa.Table, named: int) -> bool:
    """Tell an extra field in front from a separator that ends each row."""
    is_last_used = pc.any(pc.not_equal(cells.column(named), "")).as_py()
    return bool(is_last_used and len(pc.unique(cells.column(0))) == len(cells))


def _name_columns(grid: Grid, body: Indices, names: list[str] | None) -> Table:
    is_block = body[-1] - body[0] + 1 == len(body)
    cells = grid.cells.slice(body[0], len(body)) if is_block else grid.cells.take(body)
    widths, findings = grid.widths[body], []
    used = [pc.not_equal(column, "") for column in cells.columns]
    if names is None:
        names = [""] * int(np.bincount(widths).argmax())
        message = "There is no header, so the columns are column_1, column_2 and so on."
        findings.append(_finding("note", f"{message} Pass --header if the first row names them."))
    elif (widths == len(names) + 1).all() and _has_row_names(cells, len(names)):
        message = "Each row starts with a name that the header has no field for, as R writes."
        findings.append(_finding("note", f"{message} These row names are not a column."))
        cells, used, widths = cells.remove_column(0), used[1:], widths - 1
    if (long := np.any(used[len(names) :], axis=0)).any():
        raise InputError(
            f"The table has {len(names)} columns, but there are more fields in "
            f"{row_listing(body[long] + 1)}. Put quotes around cells that hold the separator."
        )
    kept = [c for c, name in enumerate(names) if name or pc.any(used[c]).as_py()]
    if (short := widths <= kept[-1]).any():
        message = f"There are fewer fields than columns in {row_listing(body[short] + 1)}."
        remedy = "The last cells are taken as missing; check that none is missing further left."
        findings.append(_finding("warning", f"{message} {remedy}"))
    tidy = [" ".join(names[c].split()) for c in kept]
    return Table(
        cells.select(kept).rename_columns(unique_names(tidy)), body + 1, grid.layout, findings
    )
