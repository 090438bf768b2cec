"""How the score follows each parameter, one at a time and all together."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from foldwise._typing import Array, Params
from foldwise.analysis.parameters import Axis, family_of_winner
from foldwise.analysis.wording import number
from foldwise.errors import InputError
from foldwise.reporting.figures.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    STAR,
    WIDTH,
    Place,
    dots,
    finish,
    footnote,
    key,
    panel,
    panels,
    score_axis,
    score_label,
)
from foldwise.reporting.figures.lettering import breadth, label
from foldwise.reporting.figures.ticks import (
    axis_of,
    axis_title,
    find_parameter,
    letters_across,
    ruler,
    set_xticks,
)
from foldwise.reporting.ranking import PLATEAU, WINNER, comparable_scores, score_range, statuses
from foldwise.reporting.record import Record
from foldwise.reporting.sources import record_of

_MAX_LINES = 200
_PLATE = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.85}


def effects(search: object, params: Sequence[str] | None = None, *, ax: Place = None) -> Figure:
    """Draw the score against each parameter: every candidate, and the mean at each value.

    Parameters
    ----------
    search : fitted search or Study
    params : list of str, optional
        By default, the four that matter most in the winner's kind of model.
    ax : Axes or sequence of Axes, optional

    Returns
    -------
    Figure
    """
    record = record_of(search)
    names, tried, scores, status = _chosen(record, params, most=4)
    axes = panels(ax, len(names), (WIDTH / 2, 2.3) if len(names) > 1 else (WIDTH, 2.8))
    limits = score_range(record, widths=1)
    for i, (each, name) in enumerate(zip(axes, names, strict=True)):
        _effect(each, axis_of(name, tried), scores, status, limits)
        each.set_xlabel(axis_title(name, tried, 22))
        if i % 2:
            each.tick_params(labelleft=False)
        else:
            each.set_ylabel(score_label(label(record.verdict.metric), limits, scores))
    entries = dict(zip(["candidate", "mean", "winner"], axes[0].lines[-3:], strict=True))
    key(axes[0], entries)
    # The legend may run over the next panel's margin; a blank title keeps its place.
    axes[0].set_title(" ", fontsize="small")
    axes[0].legend_.set_in_layout(False)  # type: ignore[union-attr]
    return finish(*axes)


def parallel(search: object, params: Sequence[str] | None = None, *, ax: Place = None) -> Figure:
    """Draw each candidate as a line through its parameters to its score.

    Parameters
    ----------
    search : fitted search or Study
        Of more than 200 candidates, 200 are drawn, spread evenly from the worst to the best.
    params : list of str, optional
        By default, the five that matter most in the winner's kind of model.
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    record = record_of(search)
    names, tried, scores, status = _chosen(record, params, most=5)
    ax, (low, high) = panel(ax, 3.6), score_range(record, widths=1)
    places = np.full((len(tried), len(names) + 1), -0.12)
    for i, name in enumerate(names):
        axis = axis_of(name, tried)
        places[axis.members, i], ticks = ruler(axis, n_ticks=6, width=14)
        _upright(ax, i, ticks | ({-0.12: "not set"} if len(axis.members) < len(tried) else {}))
    places[:, -1] = ((scores - low) / (high - low)).clip(0, 1)
    lowest = "≤" * bool(scores.min() < low) + number(low)
    _upright(ax, len(names), {0: lowest, 0.5: number((low + high) / 2), 1: number(high)})

    steps = np.arange(len(names) + 1)
    n_shown = min(len(scores), _MAX_LINES)
    shown = scores.argsort()[np.linspace(0, len(scores) - 1, n_shown, dtype=int)]
    entries = {}
    for name, chosen, colour, width, alpha in (
        ("others", shown[status[shown] > PLATEAU], GREY, 0.6, 0.45),
        ("plateau", shown[status[shown] == PLATEAU], BLUE, 1.1, 0.55),
        ("winner", status == WINNER, ORANGE, 2.5, 1),
    ):
        if paths := [np.c_[steps, row] for row in places[chosen]]:
            lines = LineCollection(paths, color=colour, lw=width, alpha=alpha)
            entries[name] = ax.add_collection(lines)
    key(ax, entries)
    titles = [*(axis_title(name, tried, 20) for name in names), label(record.verdict.metric, 20)]
    is_crowded = len(titles) * max(map(breadth, titles)) > letters_across(ax)
    staggered = ["\n" * (is_crowded * i % 2) + title for i, title in enumerate(titles)]
    ax.set_xticks(steps, staggered, fontsize="small")
    ax.set(xlim=(-0.45, len(names) + 0.35), ylim=(min(places.min(), 0) - 0.05, 1.05))
    ax.set(yticks=[], frame_on=False)
    ax.tick_params(length=0)
    footnote(ax, [f"{len(shown)} of {len(scores):,} candidates" * (len(shown) < len(scores))])
    return finish(ax)


def _chosen(
    record: Record, wanted: Sequence[str] | None, most: int
) -> tuple[list[str], list[Params], Array, Array]:
    """Return the parameters to draw, and their candidates' settings, scores and statuses."""
    results, scores = record.results, comparable_scores(record)
    scored = np.flatnonzero(np.isfinite(scores)).tolist()
    if wanted is None:
        names = [each.name for each in record.verdict.importance[:most]]
        members = sorted({*family_of_winner(results), results.winner})
    else:
        listed = [wanted] if isinstance(wanted, str) else wanted
        names = [find_parameter(name, [results.params[i] for i in scored]) for name in listed]
        members = [i for i in scored if results.params[i].keys() & names]
    if not names:
        raise InputError("No parameter of the winner's model varies. Name some with params=.")
    return names, [results.params[i] for i in members], scores[members], statuses(record)[members]


def _effect(
    ax: Axes, axis: Axis, scores: Array, status: Array, limits: tuple[float, float]
) -> None:
    places, ticks = ruler(axis, n_ticks=max(2, letters_across(ax) // 5), width=14)
    shown = score_axis(ax, limits, scores)[axis.members]
    centres = np.bincount(axis.levels, places) / np.bincount(axis.levels)
    means = score_axis(ax, limits, axis.averages(scores))
    n_numeric = len(means) - len(axis.others)
    ax.plot(centres[:n_numeric], means[:n_numeric], color=BLUE, zorder=3)
    dots(ax, places, shown)
    ax.plot(centres, means, "D", color=BLUE, ms=4.5, zorder=3)
    won = status[axis.members] == WINNER
    ax.plot(places[won], shown[won], ls="", zorder=4, **STAR)
    set_xticks(ax, list(ticks), list(ticks.values()))
    margin = max(0.1, 0.6 / len(ticks)) if axis.others else 0.08
    ax.set_xlim(-margin, 1 + margin)


def _upright(ax: Axes, x: int, ticks: dict[float, str]) -> None:
    ax.axvline(x, color=GREY, lw=0.8)
    for y, text in ticks.items():
        style = {"ha": "center", "va": "center", "fontsize": "small", "color": INK}
        ax.text(x, y, text, bbox=_PLATE, zorder=5, **style)  # type: ignore[arg-type]
