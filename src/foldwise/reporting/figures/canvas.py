"""What all figures share: where they are drawn, their colours, and their finish."""

import io
from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from foldwise._typing import Array, Params
from foldwise.errors import InputError
from foldwise.reporting.figures.lettering import keep_literal

# From Okabe and Ito's palette. Shape or line style always says the same as colour.
BLUE, ORANGE, SKY, GREY, INK = "#0072b2", "#d55e00", "#a9d6f0", "#8b929a", "#1c2530"
SCORE_COLOURS = "viridis"
STAR: Params = {"marker": "*", "ms": 13, "color": ORANGE, "mec": "white", "mew": 0.6}
# Narrow enough to read on a phone, or in one column of a paper.
WIDTH = 4.8
Place = Axes | Sequence[Axes] | Array | None
_MAX_VECTOR_POINTS = 400


class Picture(Figure):
    """A figure that pyplot does not hold, and that still shows as a notebook cell's value."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def panels(ax: Place, count: int, size: tuple[float, float]) -> list[Axes]:
    """Return axes for panels of some size, two abreast: new ones, those given, or parts of one."""
    columns = min(count, 2)
    rows = ceil(count / columns)
    if ax is None:
        figure = Picture((size[0] * columns, size[1] * rows), layout="constrained")
        grid = figure.add_gridspec(rows, columns)
        return [figure.add_subplot(grid[i]) for i in range(count)]
    given: list[Axes] = list(np.ravel(np.asarray(ax, object)))
    if not all(isinstance(each, Axes) for each in given):
        raise InputError(f"ax is a {type(ax).__name__}. Pass matplotlib Axes, or leave it out.")
    if len(given) >= count:
        return given[:count]
    if len(given) == 1 and (spec := given[0].get_subplotspec()):
        given[0].set_visible(False)
        gaps = {} if _figure(given[0]).get_layout_engine() else {"wspace": 0.4, "hspace": 0.6}
        parts = spec.subgridspec(rows, columns, **gaps)
        return [given[0].figure.add_subplot(parts[i]) for i in range(count)]
    raise InputError(f"This figure has {count} panels. Pass as many Axes, or one subplot.")


def panel(ax: Place, height: float = 3.0) -> Axes:
    """Return the axes for a figure of one panel."""
    return panels(ax, 1, (WIDTH, height))[0]


def finish(*axes: Axes) -> Figure:
    """Tidy the axes, and return their figure."""
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        keep_literal(ax)
    return _figure(axes[0])


def _figure(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure
    return figure


def plain_ticks(axis: Axis, count: int = 5, integer: bool = False) -> None:
    """Give an axis a few ticks that each show their whole value."""
    axis.set_major_locator(MaxNLocator(count, steps=[1, 2, 5, 10], integer=integer))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value)))


def _tick(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e12:
            return f"{value / size:.10g}{suffix}"
    return f"{value + 0:,.10g}"


def key(ax: Axes, entries: Mapping[str, Artist | tuple[Artist, ...]], columns: int = 4) -> None:
    """Put a legend above the axes, where it cannot cover data."""
    ax.legend(
        entries.values(),
        entries.keys(),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0.1,
        borderpad=0.2,
        columnspacing=1.1,
        handlelength=1.6,
        handletextpad=0.4,
    )


def footnote(ax: Axes, lines: Sequence[str]) -> None:
    """Write a few short lines under the axes."""
    ax.annotate(
        "\n".join(filter(None, lines)),
        (0, 0),
        (0, -5),
        xycoords=(ax.yaxis.label, ax.xaxis.label),
        textcoords="offset points",
        va="top",
        fontsize="small",
        color="#4b5560",
        annotation_clip=False,
    )


def dots(ax: Axes, x: Array, y: Array, **style: Any) -> Artist:
    """Draw points; many as an image, so that a vector file stays small."""
    many = len(x) > _MAX_VECTOR_POINTS
    usual: Params = {
        "marker": "o",
        "ms": 2 if many else 4,
        "color": GREY,
        "mew": 0,
        "alpha": 0.6,
    }
    return ax.plot(x, y, ls="", rasterized=many, **(usual | style))[0]


def score_axis(ax: Axes, limits: tuple[float, float], scores: Array) -> Array:
    """Set up the vertical axis, and return the scores with those beyond it moved to its ends."""
    low, high = limits
    margin = 0.07 * (high - low)
    ax.set_ylim(low - margin, high + margin)
    plain_ticks(ax.yaxis)
    return scores.clip(low - margin / 2, high + margin / 2)


def score_label(metric: str, limits: tuple[float, float], scores: Array) -> str:
    """Name a score axis, and say so if some scores lie below it."""
    return metric + "\n(lowest scores clipped)" * bool((scores < limits[0]).any())
