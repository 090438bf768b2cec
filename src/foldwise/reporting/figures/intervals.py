"""Scores and their intervals on one axis: candidates, estimates, and paired differences."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foldwise._typing import Params
from foldwise.analysis.comparison import Comparison
from foldwise.analysis.estimation.intervals import interval_of
from foldwise.analysis.estimation.split_scores import error_from_split_scores
from foldwise.analysis.plateau import paired_error
from foldwise.analysis.wording import mean_and_std, number, span
from foldwise.core.results.results import SearchResults
from foldwise.errors import InputError
from foldwise.reporting.figures.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    STAR,
    Place,
    finish,
    footnote,
    panel,
    plain_ticks,
)
from foldwise.reporting.figures.lettering import breadth, label, settings
from foldwise.reporting.ranking import (
    BEHIND,
    PLATEAU,
    WINNER,
    short_names,
    statuses,
    varied_names,
)
from foldwise.reporting.sources import record_of

_FILLED = {"marker": "o", "ms": 6, "color": BLUE}
_HOLLOW = {"marker": "o", "ms": 6, "color": GREY, "mfc": "white"}
_SQUARE = {"marker": "s", "ms": 6, "color": INK}
_MARKS = {
    WINNER: (STAR, "★ winner"),
    PLATEAU: (_FILLED, "● plateau"),
    BEHIND: (_HOLLOW, "○ behind"),
}
_UNKNOWN = (np.nan, np.nan)
_MAX_ROWS = 30


class Row(NamedTuple):
    """One line of a figure: its name on the left, its figures on the right."""

    name: str
    figures: str
    value: float
    interval: tuple[float, float]
    style: Params


def leaderboard(search: object, top: int = 8, *, ax: Place = None) -> Figure:
    """Draw the best candidates' mean scores with 95% intervals.

    Parameters
    ----------
    search : fitted search or Study
    top : int
        How many. The best of each other kind of model follows them.
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    if not isinstance(top, int | np.integer) or top < 1:
        raise InputError(f"top is {top!r}. Pass a whole number of candidates, 1 or more.")
    record = record_of(search)
    results, status = record.results, statuses(record)
    order = results.order[: len(results.finishers)].tolist()
    best_of_family = {results.families[i]: i for i in reversed(order)}
    others = [i for i in order[top:] if best_of_family[results.families[i]] == i]
    shown = order[:top] + others[:top]
    error, scores = paired_error(results), results.scores[:, results.winners_folds]
    error = replace(
        error, sample_size=min(error.sample_size, error_from_split_scores(results).sample_size)
    )
    errors = error.standard_errors()[np.searchsorted(results.finishers, shown)]
    rows = [
        Row(
            f"{order.index(i) + 1}. {_name(results, i, shown, room=44)}",
            mean_and_std(results.means[i], np.nanstd(results.scores[i])),
            results.means[i],
            interval_of(results.metric, scores[i], results.means[i], own, error),
            _MARKS[status[i]][0],
        )
        for i, own in zip(shown, errors, strict=True)
    ]
    ax = _draw(rows, ax, results.metric.name)
    marks = "    ".join(text for each, (_, text) in _MARKS.items() if each in status[shown])
    footnote(ax, [marks, "Lines: 95% intervals. Figures: mean ± standard deviation"])
    return finish(ax)


def estimates(search: object, *, ax: Place = None) -> Figure:
    """Draw ``best_score_``, the corrected estimate, the baseline and any test score.

    Parameters
    ----------
    search : fitted search or Study
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    record = record_of(search)
    verdict, study = record.verdict, record.study
    best = mean_and_std(verdict.best_score, verdict.std)
    rows = [
        Row("Best cross-validated score", best, verdict.best_score, _UNKNOWN, _HOLLOW),
        _row("Corrected estimate", verdict.estimate, verdict.interval, _FILLED),
    ]
    if study and study.nested:
        rows.append(_row("Nested cross-validation", *study.nested, _FILLED))
    for i, opening in enumerate(study.openings if study else []):
        name = f"Test score, reopened ({i})" if i else "Test score"
        rows.append(_row(name, opening.score, opening.interval, _SQUARE | {"color": ORANGE}))
    if verdict.baseline is not None:
        rows.append(
            _row("Constant prediction", verdict.baseline, _UNKNOWN, _SQUARE | {"marker": "D"})
        )
    ax = _draw(rows, ax, verdict.metric)
    footnote(ax, ["Lines and brackets: 95% intervals"])
    return finish(ax)


def differences(comparison: Comparison, *, ax: Place = None) -> Figure:
    """Draw the paired differences that `foldwise.compare` found, with their intervals.

    Parameters
    ----------
    comparison : Comparison
        Of more than 30 pairs, those with the best model are drawn.
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    if not hasattr(comparison, "differences"):
        raise InputError(f"This is a {type(comparison).__name__}. Pass what compare returns.")
    pairs = comparison.differences
    if len(pairs) > _MAX_ROWS:
        pairs = [pair for pair in pairs if comparison.best in (pair.first, pair.second)]
    rows = [
        _row(
            f"{label(pair.first, 17)} vs {label(pair.second, 17)}",
            pair.mean,
            pair.interval,
            _FILLED if pair.interval[0] > 0 or pair.interval[1] < 0 else _HOLLOW,
        )
        for pair in pairs
    ]
    ax = _draw(rows, ax, f"first less second, {comparison.metric}")
    for y in range(len(rows)):
        ax.plot([0, 0], [y - 0.2, y + 0.25], color=INK, lw=1)
    footnote(ax, ["● differ    ○ not significantly different: the interval crosses zero"])
    return finish(ax)


def _row(name: str, value: float, interval: tuple[float, float], style: Params) -> Row:
    known = f" ({span(interval)})" * bool(np.isfinite(interval).all())
    return Row(name, number(value) + known, value, interval, style)


def _name(results: SearchResults, candidate: int, shown: list[int], room: int) -> str:
    """Name a candidate by as many as fit of the parameters that best tell it from its family."""
    family, params = results.families[candidate], results.params[candidate]
    everyone = [i for i, each in enumerate(results.families) if each == family]
    same_family = [i for i in shown if results.families[i] == family]
    short = short_names(varied_names(results, same_family) or varied_names(results, everyone))
    variety = {
        name: len({repr(results.params[i].get(name)) for i in same_family}) for name in short
    }
    names = sorted((name for name in short if name in params), key=lambda name: -variety[name])
    prefix = [label(family, 20)] * (len(everyone) < len(results.params) or not names)
    parts = prefix + [settings(params, {name: short[name]}) for name in names]
    kept = len(parts)
    while kept > len(prefix) + 1 and breadth(", ".join(parts[:kept])) > room:
        kept -= 1
    return ", ".join(parts[:kept] + ["…"] * (kept < len(parts)))


def _draw(rows: Sequence[Row], place: Place, title: str) -> Axes:
    ax = panel(place, 0.95 + 0.38 * len(rows))
    text: Params = {"transform": ax.get_yaxis_transform(), "fontsize": "small"}
    text |= {"va": "bottom", "in_layout": False}
    for y, row in enumerate(rows):
        ax.axhline(y, color="#e6e9ec", lw=0.6, zorder=0)
        ax.plot(row.interval, [y, y], color=row.style["color"], lw=1.6)
        ax.plot(row.value, y, **row.style)
        ax.text(0, y - 0.23, label(row.name, 65 - len(row.figures)), **text)
        ax.text(1, y - 0.23, row.figures, ha="right", **text)
    ax.set(ylim=(len(rows) - 0.6, -0.78), yticks=[], xlabel=label(title, 50))
    ax.spines["left"].set_visible(False)
    plain_ticks(ax.xaxis)
    return ax
