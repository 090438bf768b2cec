"""The scores of a search as a coloured table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import offset_copy

from foldwise._typing import Params
from foldwise.analysis.wording import number
from foldwise.errors import InputError
from foldwise.reporting.figures.canvas import (
    INK,
    SCORE_COLOURS,
    WIDTH,
    Place,
    finish,
    footnote,
    panels,
    plain_ticks,
)
from foldwise.reporting.figures.cells import Cells, branches, tabulate
from foldwise.reporting.figures.lettering import CellText, breadth, label
from foldwise.reporting.figures.ticks import find_parameter, set_xticks
from foldwise.reporting.ranking import DROPPED, FAILED, NOT_RUN, PLATEAU, WINNER, score_range
from foldwise.reporting.record import Record
from foldwise.reporting.sources import record_of

# The colours span at least this many widths of the winner's interval, so noise takes few of them.
COLOUR_REACH = 3
MAX_BRANCHES = 8
_KEY = {
    WINNER: "★ winner",
    PLATEAU: "● plateau",
    DROPPED: "( ) dropped early",
    NOT_RUN: "blank: not tried",
}


def heatmap(
    search: object,
    x: str | None = None,
    y: str | None = None,
    *,
    vmin: float | None = None,
    vmax: float | None = None,
    ax: Place = None,
) -> Figure:
    """Draw the mean score by two parameters, with a panel for each branch of the search.

    Parameters
    ----------
    search : fitted search or Study, or a list or dict of them
        Several share one colour scale. Of each, the best eight branches are drawn.
    x, y : str, optional
        By default, the two parameters that matter most. A cell shows the best score over the
        others, and the winner's cell the winner's. Sampled values are binned.
    vmin, vmax : float, optional
        The ends of the colour scale, which by default is too wide for error to show.
    ax : Axes or sequence of Axes, optional
        One for each panel, or one to be divided.

    Returns
    -------
    Figure
    """
    records = _named_records(search)
    tried = [params for record in records.values() for params in record.results.params]
    x, y = (None if name is None else find_parameter(name, tried) for name in (x, y))
    if x is not None and x == y:
        raise InputError(f"x and y are both {x!r}. Name two parameters, or only one.")
    tables = [
        replace(cells, title="\n".join(filter(None, [label(name, 46), cells.title])))
        for name, record in records.items()
        for cells in (tabulate(record, each, x, y) for each in _shown(branches(record)))
    ]
    lows, highs = zip(*(score_range(each, COLOUR_REACH) for each in records.values()), strict=True)
    limits = (min(lows) if vmin is None else vmin, max(highs) if vmax is None else vmax)
    if not limits[0] < limits[1]:
        raise InputError(f"The colours would run from {limits[0]:g} to {limits[1]:g}. Lower vmin.")
    return draw_cells(_alike(tables), limits, next(iter(records.values())).verdict.metric, ax)


def draw_cells(
    tables: Sequence[Cells], limits: tuple[float, float], metric: str, ax: Place = None
) -> Figure:
    """Draw tables side by side, with one colour bar."""
    widths, heights = zip(*map(_size, tables), strict=True)
    axes = panels(ax, len(tables), (max(widths), max(heights)))
    for each, cells, height in zip(axes, tables, heights, strict=True):
        mesh = _draw(each, cells, Normalize(*limits))
        if height < 0.7 * max(heights):
            each.set(box_aspect=0.12 * len(cells.rows.labels), anchor="N")
    clipped = any((cells.scores < limits[0]).any() for cells in tables)
    bar = axes[0].figure.colorbar(
        mesh,
        ax=axes,
        extend="min" if clipped else "neither",
        pad=0.02,
        panchor=False,
        aspect=6 * max(heights) * ((len(axes) + 1) // 2),
    )
    bar.set_label(label(metric, 30), fontsize="small")
    bar.ax.tick_params(labelsize="small")
    plain_ticks(bar.ax.yaxis)
    return finish(*axes, bar.ax)


def _named_records(search: object) -> dict[str, Record]:
    if isinstance(search, list | tuple):
        search = {f"Search {i}": each for i, each in enumerate(search, 1)}
    named = search if isinstance(search, Mapping) else {"": search}
    records = {str(name): record_of(each) for name, each in named.items()}
    metrics = sorted({record.verdict.metric for record in records.values()})
    if len(metrics) != 1:
        raise InputError(
            f"One colour scale needs searches with one metric, and these have {metrics or 'none'}. "
            "Draw them one by one."
        )
    return records


def _shown(groups: list[list[int]]) -> list[list[int]]:
    return sorted(groups[:MAX_BRANCHES], key=min)


def _alike(tables: list[Cells]) -> list[Cells]:
    """Turn panels of the same two parameters the same way."""
    across: dict[frozenset[str], str] = {}
    for cells in tables:
        across.setdefault(frozenset([cells.columns.title, cells.rows.title]), cells.columns.title)
    return [
        t
        if across[frozenset([t.columns.title, t.rows.title])] == t.columns.title
        else t.transposed()
        for t in tables
    ]


def _size(cells: Cells) -> tuple[float, float]:
    n_rows, n_columns = cells.scores.shape
    digits = max(map(len, map(number, cells.scores[np.isfinite(cells.scores)].tolist())), default=5)
    margin = 1.2 + 0.06 * max(map(breadth, cells.rows.labels))
    slant = 0.04 * max(map(breadth, cells.columns.labels))
    return max(WIDTH, margin + 0.07 * digits * n_columns), max(1.3 + slant + 0.3 * n_rows, 2.1)


def _draw(ax: Axes, cells: Cells, norm: Normalize) -> QuadMesh:
    n_rows, n_columns = cells.scores.shape
    edges = np.arange(n_columns + 1) - 0.5, np.arange(n_rows + 1) - 0.5
    mesh = ax.pcolormesh(*edges, cells.scores, cmap=SCORE_COLOURS, norm=norm, ec="white", lw=0.5)
    for (row, column), status in np.ndenumerate(cells.status):
        score = float(cells.scores[row, column])
        if status == FAILED:
            corner = (column - 0.5, row - 0.5)
            ax.add_artist(Rectangle(corner, 1, 1, fc="#eeeeee", ec="#c4c4c4", hatch="////", lw=0))
            ax.add_artist(CellText(column, row, "failed", INK))
        elif np.isfinite(score):
            text = f"({number(score)})" if status == DROPPED else number(score)
            ax.add_artist(CellText(column, row, text, "black" if norm(score) > 0.45 else "white"))
    _mark(ax, cells)
    set_xticks(ax, range(n_columns), cells.columns.labels, max(map(breadth, cells.rows.labels)))
    ax.set_yticks(range(n_rows), cells.rows.labels, fontsize="small")
    ax.set(xlabel=cells.columns.title, ylabel=cells.rows.title, frame_on=False)
    ax.set_title(cells.title, loc="left", fontsize="medium")
    ax.tick_params(length=0)
    ax.grid(False)
    marks = "    ".join(text for status, text in _KEY.items() if status in cells.status)
    footnote(ax, [marks, cells.note])
    return mesh


def _mark(ax: Axes, cells: Cells) -> None:
    inset = offset_copy(ax.transData, ax.get_figure(root=True), x=5.5, y=-5.5, units="points")
    style: Params = {"ls": "", "color": INK, "mec": "white", "mew": 0.3, "transform": inset}
    for status, marker, size in ((PLATEAU, "o", 3.5), (WINNER, "*", 10)):
        rows, columns = np.nonzero(cells.status == status)
        ax.plot(
            columns - 0.5, rows + 0.5, marker=marker, ms=size, scalex=False, scaley=False, **style
        )
    for row, column in np.argwhere(cells.status == WINNER):
        corner = (column - 0.5, row - 0.5)
        ax.add_artist(Rectangle(corner, 1, 1, fill=False, ec=INK, lw=1.5, clip_on=False))
