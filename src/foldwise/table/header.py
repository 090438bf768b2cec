"""Find the table in a grid: its header, and the titles, units and totals around its rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.analysis.finding import Finding, Severity
from foldwise.errors import InputError
from foldwise.table.cells import Rows, as_text
from foldwise.table.grid import Grid, Table
from foldwise.table.names import name_key, row_listing, unique_names

_HEAD_ROWS = 200
_TITLE_ROWS = 30
_FIGURE = re.compile(r"[-+(\u2212$€£]{0,2} ?[.,]?\d([\d.,:/' \u00a0\u202fTZeE+-]*)[)%€]?")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|average:?|mean:?|gesamt:?", re.IGNORECASE)


class _Head:
    """The first rows, and the columns in which they hold figures (numbers or dates)."""

    def __init__(self, grid: Grid, rows: Rows) -> None:
        count = max(_TITLE_ROWS, min(_HEAD_ROWS, 100_000 // grid.cells.num_columns))
        self.rows = _text_rows(grid, rows[:count])
        self.widths = grid.widths[rows[:count]]
        self.filled = np.array([sum(map(bool, row)) for row in self.rows])
        self.usual = float(np.median(self.filled[len(self.rows) // 2 :]))
        cells = as_text(pa.array([cell for row in self.rows for cell in row])).to_pylist()
        shape = (len(self.rows), -1)
        self.figures = np.reshape([bool(c and _FIGURE.fullmatch(c)) for c in cells], shape)
        self.words = np.reshape([c is not None for c in cells], shape) & ~self.figures
        body = slice(len(self.rows) // 2, None)
        self.numeric = self.figures[body].sum(axis=0) > 4 * self.words[body].sum(axis=0)

    def is_wordy(self, row: int) -> bool:
        """Say whether the row has words, and no figures, where the others have figures."""
        return bool(
            self.words[row, self.numeric].any() and not self.figures[row, self.numeric].any()
        )

    def start(self, expected: set[str]) -> int:
        """Return the first row below any titles."""
        top = range(min(_TITLE_ROWS, len(self.rows)))
        for row in top:
            is_full = self.filled[row] >= self.usual
            if is_full and self.figures[row, self.numeric].any() and self.filled[row] > 2:
                top = range(row + 1)
                break
        wordy = [row for row in top if self.is_wordy(row) and self.filled[row] > self.usual / 2]
        if wordy:
            return max(wordy, key=lambda r: (self.hits(r, expected), len(set(self.rows[r]) - {""})))
        for row in top:
            is_short = self.widths[row] < np.median(self.widths) - 1
            is_lone = self.filled[row] == 1 < self.usual and not self.figures[row].any()
            if not is_short and not is_lone:
                return row
        return 0

    def hits(self, row: int, expected: set[str]) -> int:
        """Count the expected names in the row."""
        return len(expected & {name_key(cell) for cell in self.rows[row]})

    def is_data(self, row: int) -> bool:
        """Say whether the row resembles those below it in some column, and differs in none."""
        first, below = self.rows[row], [r for r in self.rows[row + 1 :] if r != self.rows[row]]
        if self.words[row, self.numeric].any() or not below:
            return bool(not below and self.figures[row].any())
        whole = [int(c) for c in first if c.isdecimal()]
        steps = set(np.diff(whole).tolist())
        if len(whole) > 2 and len(steps) == 1 and min(steps) > 0 and self._stands_out(row):
            return False  # names such as 0, 1, 2 or 1990, 1991, 1992
        recurs = []
        for column in np.flatnonzero(~self.numeric & self.words[row]):
            counts = Counter(r[column].casefold() for r in below)
            if len(counts) < len(below) / 4 and min(counts.values()) > 2:
                recurs.append(first[column].casefold() in counts)
        return all(recurs) and bool(recurs or self.figures[row, self.numeric].any())

    def _stands_out(self, row: int) -> bool:
        columns = [c for c, cell in enumerate(self.rows[row]) if cell.isdecimal()]
        new = [all(r[c] != self.rows[row][c] for r in self.rows[row + 1 :]) for c in columns]
        return sum(new) >= len(new) / 2


def find_table(
    grid: Grid, header: bool | None, expected: Sequence[str], assume_header: bool | None
) -> Table:
    """Cut the table out of the grid, and report each row left outside it.

    A row that holds `expected` names is the header, whatever it looks like.
    """
    filled = sum(np.asarray(pc.not_equal(column, ""), dtype=int) for column in grid.cells.columns)
    filled = np.asarray(filled)
    rows = np.flatnonzero(filled)
    if len(rows) == 0:
        raise InputError("The file is empty. Check the export that wrote it.")
    head, keys = _Head(grid, rows), {name_key(name) for name in expected}
    start = head.start(keys)
    if header is None:
        header = True if head.hits(start, keys) else assume_header
    if header is None:
        header = not head.is_data(start)
    first = start + header
    body = rows[first:]
    aside = {"above the table": rows[:start]}
    if header and len(body) > 1 and _is_units(head, first):
        aside["as units below the header"], body = body[:1], body[1:]
    if header:
        aside["as the header repeated"] = _rows_equal_to(grid, body, head.rows[start])
    aside["as comments"] = _comments(grid, body, filled)
    body = np.setdiff1d(body, np.concatenate(list(aside.values())), assume_unique=True)
    aside["below the table"] = _footer(grid, body, filled, head.numeric)
    body = body[: len(body) - len(aside["below the table"])]
    if len(body) == 0:
        raise InputError("The file has a header and no rows. Check the export that wrote it.")
    aside["as empty"] = np.flatnonzero(filled[: body[-1]] == 0)
    findings = grid.findings + [_skipped(grid, r, why) for why, r in aside.items() if len(r)]
    names = head.rows[start][: head.widths[start]] if header else None
    table = _name_columns(grid, body, names)
    layout = replace(grid.layout, header=header)
    return replace(table, layout=layout, findings=findings + table.findings)


def _text_rows(grid: Grid, rows: Rows) -> list[list[str]]:
    part = grid.cells.slice(rows[0], rows[-1] - rows[0] + 1).take(rows - rows[0])
    return [list(row) for row in zip(*(c.to_pylist() for c in part.columns), strict=True)]


def _is_units(head: _Head, row: int) -> bool:
    cells = [cell for cell, numeric in zip(head.rows[row], head.numeric, strict=True) if numeric]
    others = np.flatnonzero(~head.numeric & head.words[row])
    if any(head.rows[row][c] == below[c] for c in others for below in head.rows[row + 1 :]):
        return False
    return head.is_wordy(row) and head.words[row, head.numeric].sum() >= len(cells) / 2


def _rows_equal_to(grid: Grid, rows: Rows, cells: list[str]) -> Rows:
    for column, cell in zip(grid.cells.columns, cells, strict=True):
        if len(rows):
            rows = rows[np.asarray(pc.equal(column, cell))[rows]]
    return rows


def _comments(grid: Grid, rows: Rows, filled: Rows) -> Rows:
    lone = rows[(filled[rows] == 1) & (grid.widths[rows] < np.median(grid.widths))]
    return lone[np.asarray(pc.starts_with(grid.cells.column(0).take(lone), "#"), dtype=bool)]


def _footer(grid: Grid, rows: Rows, filled: Rows, numeric: NDArray[np.bool_]) -> Rows:
    """Return the closing rows that are a remark on their own, or totals."""
    end = len(rows)
    while end > max(1, len(rows) - _TITLE_ROWS):
        row = rows[end - 1]
        cells = _text_rows(grid, rows[end - 1 : end])[0]
        words = [(c, cell) for c, cell in enumerate(cells) if cell and not _FIGURE.fullmatch(cell)]
        if len(words) != 1:
            break
        column, label = words[0]
        is_apart = grid.widths[row] < np.median(grid.widths) or filled[row - 1] == 0
        is_remark = filled[row] == 1 < len(cells) and (is_apart or numeric[column])
        is_new = pc.sum(pc.equal(grid.cells.column(column), label)).as_py() == 1
        if not (is_new and (is_remark or (_TOTAL.fullmatch(label) and filled[row] > 1))):
            break
        end -= 1
    return rows[end:]


def _skipped(grid: Grid, rows: Rows, why: str) -> Finding:
    text = " ".join(filter(None, _text_rows(grid, rows[:1])[0]))
    example = f": {text[:60]!r}" if text else ""
    return _finding("note", f"Skipped {row_listing(rows + 1)} {why}{example}.")


def _finding(severity: Severity, message: str) -> Finding:
    return Finding("layout", severity, message)


def _name_columns(grid: Grid, body: Rows, names: list[str] | None) -> Table:
    is_block = body[-1] - body[0] + 1 == len(body)
    cells = grid.cells.slice(body[0], len(body)) if is_block else grid.cells.take(body)
    widths, findings = grid.widths[body], []
    used = [pc.not_equal(column, "") for column in cells.columns]
    if names is None:
        names = [""] * int(np.bincount(widths).argmax())
        message = "There is no header, so the columns are column_1, column_2 and so on."
        findings.append(_finding("note", f"{message} Pass --header if the first row names them."))
    elif (widths == len(names) + 1).all() and pc.any(used[len(names)]).as_py():
        if len(pc.unique(cells.column(0))) == len(body):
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
