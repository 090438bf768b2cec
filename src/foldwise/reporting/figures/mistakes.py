"""How the winner erred on the test set, once that has been opened."""

from collections.abc import Sequence
from itertools import cycle
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from foldwise.analysis.wording import mean_and_std
from foldwise.errors import InputError
from foldwise.reporting.diagnostics import RATES, Curve, Diagnostics
from foldwise.reporting.figures.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    SKY,
    WIDTH,
    Place,
    finish,
    footnote,
    key,
    panel,
    panels,
    plain_ticks,
)
from foldwise.reporting.figures.lettering import CellText, breadth, distinct_labels
from foldwise.reporting.figures.ticks import set_xticks
from foldwise.reporting.sources import record_of

_MAX_CLASSES = 15
_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", INK)
_DASHES = ("-", "--", "-.", ":")


def confusion(study: object, *, ax: Place = None) -> Figure:
    """Draw the test rows counted by actual and by predicted class.

    Parameters
    ----------
    study : Study whose test set was opened, or what `diagnose` returns
        Past the 15 largest classes, the others are drawn as one.
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    found = _diagnostics(study, "confusion", "This is a regression. Draw its residuals.")
    counts, names = np.array(found.confusion), distinct_labels(found.labels, 18)
    if len(names) > _MAX_CLASSES + 1:
        kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MAX_CLASSES])
        merge = np.eye(len(names), dtype=int)[kept]
        merge = np.vstack([merge, 1 - merge.sum(axis=0)])
        counts = merge @ counts @ merge.T
        names = [*(names[k] for k in kept), f"{len(names) - len(kept):,} others"]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    ax, edges = panel(ax, min(2.4 + 0.2 * len(names), WIDTH)), np.arange(len(names) + 1) - 0.5
    ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, ec="white", lw=0.5)
    for (row, column), share in np.ndenumerate(shares):
        if count := counts[row, column]:
            text = f"{count:,}" + f" ({share:.0%})" * (len(names) <= 4)
            ax.add_artist(CellText(column, row, text, "white" if share > 0.55 else INK))
    set_xticks(ax, range(len(names)), names, max(map(breadth, names)))
    ax.set_yticks(range(len(names)), names, fontsize="small")
    ax.set(xlabel="predicted", ylabel="actual", ylim=(edges[-1], edges[0]), frame_on=False)
    ax.tick_params(length=0)
    ax.grid(False)
    footnote(ax, ["Rows counted; shaded by their share of the actual class"])
    return finish(ax)


def roc(study: object, *, ax: Place = None) -> Figure:
    """Draw the ROC curve of the positive class, or of each of the eight largest.

    Parameters
    ----------
    study : Study whose test set was opened, or what `diagnose` returns
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    curves = _curves(study)
    lines = [
        ([0, *RATES], [0, *curve.true_positive_rate], f"AUC {curve.auc:.3f}") for curve in curves
    ]
    ax = _draw_curves(ax, curves, lines, chance=[0, 1])
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    return finish(ax)


def precision_recall(study: object, *, ax: Place = None) -> Figure:
    """Draw precision against recall for the positive class, or each of the eight largest.

    Parameters
    ----------
    study : Study whose test set was opened, or what `diagnose` returns
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    curves = _curves(study)
    lines = [(RATES, curve.precision, f"AP {curve.average_precision:.3f}") for curve in curves]
    ax = _draw_curves(ax, curves, lines, chance=[curves[0].share] * 2 * (len(curves) == 1))
    ax.set(xlabel="recall", ylabel="precision")
    return finish(ax)


def residuals(study: object, *, ax: Place = None) -> Figure:
    """Draw the residuals' histogram, and their mean and spread by the size of the prediction.

    Parameters
    ----------
    study : Study whose test set was opened, or what `diagnose` returns
    ax : Axes or sequence of two Axes, optional

    Returns
    -------
    Figure
    """
    found = _diagnostics(
        study, "residuals", "This is a classification. Draw its confusion."
    ).residuals
    assert found
    axes = panels(ax, 2, (WIDTH / 2, 2.8)) if found.bands else [panel(ax, 2.8)]
    axes[0].stairs(found.counts, found.edges, orientation="horizontal", fill=True, color=SKY)
    axes[0].set(xlabel="rows", ylabel="actual less predicted")
    axes[0].set_title(f"all: {mean_and_std(found.mean, found.std)}", loc="left", fontsize="small")
    plain_ticks(axes[0].xaxis, 3, integer=True)
    if found.bands:
        predicted, mean, std = np.transpose(found.bands)
        axes[1].errorbar(predicted, mean, std, fmt="o", color=BLUE, ms=4)
        axes[1].sharey(axes[0])
        axes[1].tick_params(labelleft=False)
        axes[1].set_title("mean ± standard deviation", loc="left", fontsize="small")
        axes[1].set_xlabel("predicted")
        plain_ticks(axes[1].xaxis, 3)
        axes[0].autoscale(axis="y")
    for each in axes:
        each.axhline(0, color=INK, lw=0.8)
        plain_ticks(each.yaxis)
    return finish(*axes)


def _diagnostics(source: object, part: str, otherwise: str) -> Diagnostics:
    found = source
    if not isinstance(source, Diagnostics):
        study = record_of(source).study
        if not study:
            raise InputError("A search has no test set. Pass plot.diagnose(y, predicted, ...).")
        if not study.openings:
            raise InputError("The test set is still sealed. Open it with test() when you are done.")
        found = study.openings[-1].diagnostics or Diagnostics()
    if not getattr(found, part):
        raise InputError(otherwise)
    return cast(Diagnostics, found)


def _curves(source: object) -> list[Curve]:
    reason = "Curves need a classifier with probabilities or scores, and test rows of two classes."
    return _diagnostics(source, "curves", reason).curves


def _draw_curves(
    place: Place,
    curves: list[Curve],
    lines: Sequence[tuple[ArrayLike, ArrayLike, str]],
    chance: list[float],
) -> Axes:
    ax, entries = panel(place, 3 + 0.08 * len(curves)), {}
    names = distinct_labels([curve.label for curve in curves], 16)
    for name, (x, y, area), colour, dash in zip(names, lines, cycle(_COLOURS), cycle(_DASHES)):
        entries[f"{'class ' * name.isdigit()}{name}: {area}"] = ax.plot(
            x, y, color=colour, ls=dash
        )[0]
    if chance:
        entries["chance"] = ax.plot([0, 1], chance, color=GREY, lw=0.8, ls=(0, (2, 3)))[0]
    key(ax, entries, columns=2)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax
