"""The course of a search in time."""

import numpy as np
from matplotlib.figure import Figure

from foldwise.reporting.figures.canvas import (
    BLUE,
    INK,
    STAR,
    Place,
    dots,
    finish,
    key,
    panel,
    plain_ticks,
    score_axis,
    score_label,
)
from foldwise.reporting.figures.lettering import label
from foldwise.reporting.ranking import (
    DROPPED,
    FAILED,
    comparable_scores,
    score_range,
    statuses,
)
from foldwise.reporting.sources import record_of


def progress(search: object, *, ax: Place = None) -> Figure:
    """Draw the best score so far against time, and the candidates that were dropped early.

    Parameters
    ----------
    search : fitted search or Study
        One that kept no clock, as scikit-learn's, is drawn against the sum of its fit times.
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    record, ax = record_of(search), panel(ax, 2.8)
    results, status, scores = record.results, statuses(record), comparable_scores(record)
    seconds, title = results.finished, "seconds"
    if not np.isfinite(seconds[status < FAILED]).all() or not np.nanmax(seconds) > 0:
        seconds = np.nancumsum(results.fit_time * results.done.sum(axis=1))
        title = "seconds of fitting, candidate after candidate"
    limits = score_range(record, widths=1)
    shown, winner = score_axis(ax, limits, scores), results.winner
    order = results.finishers[seconds[results.finishers].argsort(kind="stable")]
    best, end = np.maximum.accumulate(shown[order]), np.nanmax(seconds)
    gains = np.diff(best, prepend=-np.inf) > 0
    steps = [*seconds[order][gains], end], [*best[gains], best[-1]]
    entries = {
        "best so far": ax.step(*steps, where="post", color=BLUE, zorder=3)[0],
        "finished": dots(ax, seconds[order], shown[order]),
        "winner": ax.plot(seconds[winner], shown[winner], ls="", zorder=4, **STAR)[0],
    }
    if (dropped := status == DROPPED).any():
        cross = {"marker": "x", "mew": 0.8, "color": INK}
        entries["dropped early"] = dots(ax, seconds[dropped], shown[dropped], **cross)
    key(ax, entries)
    plain_ticks(ax.xaxis)
    ax.set(xlabel=title, ylabel=score_label(label(results.metric.name, 30), limits, scores))
    ax.set_xlim(0, 1.04 * end or 1)
    return finish(ax)
