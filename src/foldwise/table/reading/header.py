"""The first rows of a grid: which is a title, which is the header, and which is data.

The evidence is in the columns that hold figures (numbers or dates): a header has words there.
"""

import re
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa

from foldwise._typing import Indices
from foldwise.table.names import name_key
from foldwise.table.parsing.cells import as_text, level_key
from foldwise.table.parsing.numbers import read_numbers
from foldwise.table.reading.grid import Grid

_HEAD_ROWS = 200
_TITLE_ROWS = 30
_FIGURE = re.compile(r"[-+(\u2212$€£]{0,2} ?([.,]?\d[\d.,:/' TZeE+-]*|(?i:inf|infinity))[)%€]?")


def is_figure(cell: str) -> bool:
    """Say whether the cell looks like a number or a date."""
    return bool(_FIGURE.fullmatch(unicodedata.normalize("NFKC", cell)))


class Head:
    """The first rows that are not empty."""

    def __init__(self, grid: Grid, rows: Indices) -> None:
        count = max(_TITLE_ROWS, min(_HEAD_ROWS, 100_000 // grid.cells.num_columns))
        self.rows = grid.text_rows(rows[:count])
        self.widths = grid.widths[rows[:count]]
        self.filled = np.array([sum(map(bool, row)) for row in self.rows])
        body, shape = slice(len(self.rows) // 2, None), (len(self.rows), -1)
        self.usual = float(np.median(self.filled[body]))
        cells = as_text(pa.array([cell for row in self.rows for cell in row])).to_pylist()
        self.figures = np.reshape([bool(cell and is_figure(cell)) for cell in cells], shape)
        self.words = np.reshape([cell is not None for cell in cells], shape) & ~self.figures
        self.numeric = self.figures[body].sum(axis=0) > 4 * self.words[body].sum(axis=0)

    def start(self, expected: set[str]) -> int:
        """Return the first row below any titles."""
        top = []
        for row in range(min(_TITLE_ROWS, len(self.rows))):
            top.append(row)
            if self.filled[row] >= max(self.usual, 3) and self.figures[row, self.numeric].any():
                break
        wide = [row for row in top if self.filled[row] > self.usual / 2]
        if named := [row for row in wide if self.hits(row, expected)]:
            return max(named, key=lambda row: self.hits(row, expected))
        if wordy := [row for row in wide if self._is_wordy(row)]:
            return max(wordy, key=lambda row: len(set(self.rows[row]) - {""}))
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
        """Say whether the row resembles those below it."""
        if row + 1 == len(self.rows):
            return bool(self.figures[row].any())
        figures = np.flatnonzero(self.figures[row] & self.numeric)
        words, recurs = self.words[row, self.numeric].sum(), self._recurrences(row)
        if len(figures) <= words:
            return not words and bool(recurs) and all(recurs)
        if any(recurs):
            return True
        # Names can be numbers too, as in 0, 1, 2 or 1990, 1995, 2000.
        steps = np.diff(read_numbers(pa.array([self.rows[row][c] for c in figures])))
        if not (steps > 0).all():
            return True
        below = self.rows[row + 1 :]
        is_new = [all(other[c] != self.rows[row][c] for other in below) for c in figures]
        is_series = len(steps) > 1 and np.allclose(steps, steps[0]) and np.mean(is_new) >= 0.5
        return not (words or recurs or is_series)

    def is_units(self, row: int) -> bool:
        """Say whether the row has words in most columns of figures, and is otherwise unusual."""
        is_filled = self.words[row, self.numeric].sum() >= self.numeric.sum() / 2
        return bool(self._is_wordy(row) and is_filled and not any(self._recurrences(row)))

    def _is_wordy(self, row: int) -> bool:
        return bool(
            self.words[row, self.numeric].any() and not self.figures[row, self.numeric].any()
        )

    def _recurrences(self, row: int) -> list[bool]:
        """For each column of repeating labels, say whether the row's label comes again."""
        below = [other for other in self.rows[row + 1 :] if other != self.rows[row]]
        recurs = []
        for column in np.flatnonzero(~self.numeric & self.words[row]):
            counts = Counter(level_key(other[column]) for other in below)
            if sum(count == 1 for count in counts.values()) < len(below) / 10:
                recurs.append(level_key(self.rows[row][column]) in counts)
        return recurs
