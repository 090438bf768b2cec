"""How much a score depends on the rows that it was measured on."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from foldwise._typing import Array, Samples
from foldwise.analysis.wording import mean_and_std
from foldwise.errors import InputError
from foldwise.reporting.figures.canvas import (
    BLUE,
    INK,
    ORANGE,
    SKY,
    Place,
    dots,
    finish,
    footnote,
    key,
    panel,
    plain_ticks,
)
from foldwise.reporting.figures.lettering import label
from foldwise.reporting.record import Record
from foldwise.reporting.sources import record_of
from foldwise.search.fitted import fitted_search, problem_of
from foldwise.search.verdict import is_study
from foldwise.validation.split_luck import SplitLuck

_ROLES = {"unused": "#f4f5f6", "train": SKY, "validate": ORANGE, "sealed": INK}
_UNUSED, _TRAIN, _VALIDATE, _SEALED = range(4)
_MAX_FOLDS, _MAX_ROWS = 20, 150


def fold_scores(search: object, *, ax: Place = None) -> Figure:
    """Draw the winner's score on each fold, with their mean and standard deviation.

    Parameters
    ----------
    search : fitted search or Study
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    results = record_of(search).results
    seen = np.flatnonzero(results.winners_folds)
    ax = _scatter(ax, seen + 1, results.scores[results.winner, seen], results.metric.name)
    ax.set_xlabel("fold")
    return finish(ax)


def split_luck(luck: SplitLuck, *, ax: Place = None) -> Figure:
    """Draw the hold-out score that each seed gave.

    Parameters
    ----------
    luck : SplitLuck
        What `foldwise.split_luck` returns.
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    if not hasattr(luck, "seeds"):
        raise InputError(f"This is a {type(luck).__name__}. Pass what split_luck returns.")
    places, step = np.arange(len(luck.seeds)), -(-len(luck.seeds) // 10)
    ax = _scatter(ax, places, np.asarray(luck.scores, float), luck.metric)
    ax.set_xticks(places[::step], [label(seed, 6) for seed in luck.seeds[::step]])
    ax.set_xlabel("seed of the split")
    return finish(ax)


def _scatter(place: Place, x: Array, scores: Array, metric: str) -> Axes:
    ax, mean, std = panel(place, 2.6), float(np.nanmean(scores)), float(np.nanstd(scores))
    band = ax.axhspan(mean - std, mean + std, color=SKY, alpha=0.5, lw=0)
    line = ax.axhline(mean, color=BLUE)
    dots(ax, x, scores, color=INK, alpha=1, ms=5 if len(x) <= 50 else 2)
    key(ax, {f"mean ± std. dev.: {mean_and_std(mean, std)}": (band, line)})
    plain_ticks(ax.xaxis, 11 if len(x) < 100 else 5, integer=True)
    plain_ticks(ax.yaxis)
    margin = max(0.5, len(x) / 50)
    ax.set(xlim=(x.min() - margin, x.max() + margin), ylabel=label(metric, 30))
    ax.margins(y=0.12)
    return ax


def folds(
    search: object,
    X: Samples | None = None,
    y: Samples | None = None,
    *,
    groups: Samples | None = None,
    ax: Place = None,
) -> Figure:
    """Draw which rows train, validate and stay sealed in each fold.

    Parameters
    ----------
    search : fitted search or Study
        The first 20 folds are drawn, over at most 150 evenly spaced rows.
    X, y, groups : array-like, optional
        Needed to draw the folds again for a search that did not keep them, as scikit-learn's.
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    record = record_of(search)
    if X is not None and not is_study(search, X, y):
        cv = problem_of(fitted_search(search), X, y, groups).cv
        record = replace(record, results=replace(record.results, cv=cv))
    if not record.results.cv.folds:
        raise InputError(
            "This search did not keep its folds. Pass its data, as in plot.folds(search, X, y)."
        )
    roles, n_folds = _roles(record), len(record.results.cv.folds)
    n_drawn, n_rows = roles.shape
    picked = roles[:, np.linspace(0, n_rows - 1, min(n_rows, _MAX_ROWS)).round().astype(int)]
    ax = panel(ax, max(2.0, 1.1 + 0.15 * n_drawn))
    colours, extent = ListedColormap([*_ROLES.values()]), (0, n_rows, n_drawn + 0.5, 0.5)
    ax.imshow(picked, colours, vmin=0, vmax=3, extent=extent, aspect="auto", interpolation="none")
    ax.hlines(np.arange(1, n_drawn) + 0.5, 0, n_rows, color="white", lw=2)
    present = (item for role, item in enumerate(_ROLES.items()) if role in picked)
    key(ax, {name: Patch(fc=colour, ec="#8b929a", lw=0.4) for name, colour in present})
    plain_ticks(ax.xaxis, integer=True)
    ax.set_yticks(range(1, n_drawn + 1, 1 + (n_drawn > 10)))
    order = "in order of time" if _in_time(record) else "as given"
    ax.set(xlabel=f"rows, {order}", ylabel="fold")
    ax.grid(False)
    few_rows = f"{_MAX_ROWS} evenly spaced rows of {n_rows:,}" * (n_rows > _MAX_ROWS)
    footnote(ax, [few_rows, f"The first {n_drawn} of {n_folds:,} folds" * (n_drawn < n_folds)])
    return finish(ax)


def _in_time(record: Record) -> bool:
    return bool(record.study and record.study.design.scheme == "time")


def _roles(record: Record) -> Array:
    """Return what each row does in each of the first folds."""
    assert record.results.cv.folds
    drawn, study = record.results.cv.folds[:_MAX_FOLDS], record.study
    train = np.arange(drawn[0].n_rows)
    sealed = len(train) + np.arange(len(study.sealed_rows) if study else 0)
    n_rows = len(train) + len(sealed)
    if study and not _in_time(record):
        train, sealed, n_rows = study.train_rows, study.sealed_rows, study.design.rows
    roles = np.full((len(drawn), n_rows), _UNUSED, np.uint8)
    roles[:, sealed] = _SEALED
    for row, fold in zip(roles, drawn, strict=True):
        row[train[fold.train]], row[train[fold.test]] = _TRAIN, _VALIDATE
    return roles
