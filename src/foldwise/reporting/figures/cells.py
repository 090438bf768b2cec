"""Fold a search's candidates into the cells of one table for each branch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise._typing import Array, Params
from foldwise.analysis.parameters import importance
from foldwise.reporting.figures.lettering import breadth, label, settings
from foldwise.reporting.figures.ticks import (
    MAX_LEVELS,
    axis_of,
    axis_title,
    is_binned,
    level_labels,
)
from foldwise.reporting.ranking import (
    NOT_RUN,
    comparable_scores,
    short_names,
    statuses,
    varied_names,
)
from foldwise.reporting.record import Record


@dataclass(frozen=True)
class Side:
    """The rows or the columns of a table, and each candidate's place among them."""

    title: str
    labels: list[str]
    codes: Array
    binned: bool = False


@dataclass(frozen=True)
class Cells:
    """One branch. `scores` and `status` hold the best of each cell's candidates."""

    title: str
    columns: Side
    rows: Side
    scores: Array
    status: Array
    note: str

    def transposed(self) -> "Cells":
        """Swap the rows and the columns."""
        sides = {"rows": self.columns, "columns": self.rows}
        return replace(self, scores=self.scores.T, status=self.status.T, **sides)  # type: ignore[arg-type]


def branches(record: Record) -> list[list[int]]:
    """Group the candidates that set the same parameters of one model. The best come first."""
    results, groups = record.results, dict[object, list[int]]()
    listed = np.zeros(len(results.params)) if record.branches is None else record.branches
    for i in record.results.order.tolist():
        key = (listed[i], results.families[i], frozenset(results.params[i]))
        groups.setdefault(key, []).append(i)
    return list(groups.values())


def tabulate(record: Record, members: list[int], x: str | None, y: str | None) -> Cells:
    """Arrange a branch by `x` and `y`, or where it lacks them, by what matters most."""
    results = record.results
    params = [results.params[i] for i in members]
    varied = varied_names(results, members)
    x, y = (name if name in params[0] else None for name in (x, y))
    ranked = [each.name for each in importance(results, members)] if len(varied) > 2 else []
    rest = [name for name in dict.fromkeys(ranked + varied) if name not in (x, y)]
    names = [name or (rest.pop(0) if rest else None) for name in (x, y)]
    columns, rows = (_side(name, params) for name in names)

    shape = len(rows.labels), len(columns.labels)
    cell = rows.codes * shape[1] + columns.codes
    scores, status = np.full(shape, np.nan), np.full(shape, NOT_RUN)
    np.minimum.at(status.ravel(), cell, statuses(record)[members])
    filled, best = np.unique(cell, return_index=True)
    scores.flat[filled] = comparable_scores(record)[members][best]
    note = _note([axis_title(name, params, 18) for name in rest], rows.binned or columns.binned)
    cells = Cells(_title(record, members[0], varied), columns, rows, scores, status, note)
    # Long labels read better down the side.
    wide = _length(columns) > (_length(rows) if names[1] else 40)
    return cells.transposed() if wide and not (x or y) else cells


def _length(side: Side) -> int:
    return len(side.labels) * (1 + max(map(breadth, side.labels)))


def _side(name: str | None, params: Sequence[Params]) -> Side:
    if name is None:
        return Side("", [""], np.zeros(len(params), int))
    # Read in a fixed order, so that the labels do not follow the scores.
    order = np.argsort([str(each[name]) for each in params], kind="stable")
    axis = axis_of(name, [params[i] for i in order.tolist()])
    labels, codes = level_labels(axis), axis.levels[order.argsort()]
    if len(labels) > MAX_LEVELS + 2:
        kept = sorted([*dict.fromkeys(codes.tolist())][:MAX_LEVELS])
        codes = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), len(kept))
        labels = [*(labels[k] for k in kept), f"{len(labels) - len(kept):,} others"]
    return Side(axis_title(name, params), labels, codes, is_binned(axis))


def _note(rest: list[str], binned: bool) -> str:
    if not rest:
        return "Each cell: the best score in its ranges" * binned
    listed = ", ".join(rest[:2]) + f" and {len(rest) - 2} more" * (len(rest) > 2)
    return f"Each cell: the best score over {listed}"


def _title(record: Record, first: int, varied: list[str]) -> str:
    """Say what sets a branch apart from the other candidates."""
    results = record.results
    family = results.families[first]
    same_family = [i for i, each in enumerate(results.families) if each == family]
    fixed = short_names(name for name in varied_names(results, same_family) if name not in varied)
    parts = [
        family * (len(same_family) < len(results.params)),
        settings(results.params[first], fixed),
    ]
    return label(", ".join(filter(None, parts)), 46)
