"""Training against validation scores, along a parameter or along the number of rows."""

from collections.abc import Sequence, Sized
from itertools import groupby, pairwise
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from foldwise._typing import Array, Params
from foldwise.analysis.estimation.resampling import error_from_folds
from foldwise.analysis.parameters import is_number
from foldwise.analysis.stable_repr import plain_params
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.metric import Metric
from foldwise.errors import InputError
from foldwise.reporting.figures.canvas import (
    BLUE,
    ORANGE,
    Place,
    finish,
    footnote,
    key,
    panel,
    plain_ticks,
)
from foldwise.reporting.figures.lettering import label
from foldwise.reporting.figures.ticks import axis_of, axis_title, find_parameter, ruler, set_xticks
from foldwise.reporting.record import Record
from foldwise.reporting.sources import record_of

_SHADES = {"underfitting": "#e4e7ea", "overfitting": "#fbe9db"}
_NOTES = {
    "underfitting": "Underfitting (grey): worse on the training rows too",
    "overfitting": "Overfitting (orange): training scores do not carry over",
}


def validation_curve(
    values: object,
    train_scores: ArrayLike | None = None,
    test_scores: ArrayLike | None = None,
    *,
    name: str | None = None,
    metric: str = "score",
    ax: Place = None,
) -> Figure:
    """Draw training and validation scores along one parameter.

    Values that validate worse than the best, by more than its standard error, are named:
    overfitting if a wider gap explains most of the loss, else underfitting.

    Parameters
    ----------
    values : sequence, or a fitted search or Study with training scores
        A search gives the candidates that differ from its winner in one parameter.
    train_scores, test_scores : array-like of shape (values, folds)
        What ``validation_curve`` returns; not with a search.
    name : str, optional
        The parameter. For a search, by default the one that matters most.
    metric : str
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    cv = None
    if train_scores is None and test_scores is None and not hasattr(values, "__array__"):
        record = record_of(values)
        results, (name, members) = record.results, slice_through_winner(record, name)
        if not members:
            raise InputError(
                "No candidates with training scores differ from the winner in just this "
                "parameter. Search a grid with return_train_score=True, or pass the values and "
                "what validation_curve returns."
            )
        values, metric = [results.params[i][name] for i in members], results.metric.name
        train_scores, test_scores = results.train_scores[members], results.scores[members]
        name, cv = axis_title(name, results.params), results.cv
    values = cast(Sequence[object], values)
    train, test = _checked(values, train_scores, test_scores)
    places, ticks = ruler(axis_of("", plain_params([{"": value} for value in values])), 8, 14)
    order, ax = places.argsort(kind="stable"), panel(ax, 3.2)
    places, train, test = places[order], train[order], test[order]
    _draw(ax, places, train, test, _regions_by_value(train, test, cv), metric)
    set_xticks(ax, list(ticks), list(ticks.values()))
    ax.set_xlabel(label(name or "value", 40))
    return finish(ax)


def learning_curve(
    sizes: ArrayLike,
    train_scores: ArrayLike,
    test_scores: ArrayLike,
    *,
    metric: str = "score",
    ax: Place = None,
) -> Figure:
    """Draw training and validation scores against the number of training rows.

    Underfitting is a training score under 0.8 that is twice as far from 1 as from validation.
    Otherwise, overfitting is a lead for training of over two standard errors and 5%.

    Parameters
    ----------
    sizes, train_scores, test_scores : array-like
        What ``learning_curve`` returns.
    metric : str
        A scorer's name tells what a perfect score is; otherwise it is taken as 1 for scores
        between 0 and 1.
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    train, test = _checked(np.asarray(sizes), train_scores, test_scores)
    fitted, gaps = train.mean(axis=1), (train - test).mean(axis=1)
    is_share = np.nanmin(fitted) >= 0 and np.nanmax(fitted) <= 1
    is_one_perfect = is_share or Metric(metric).range(fitted).best == 1
    poor = is_one_perfect & (fitted < 0.8) & (gaps < (1 - fitted) / 2)
    wide = gaps > np.fmax(2 * _errors(test), 0.05 * abs(fitted))
    regions = np.select([poor, wide], ["underfitting", "overfitting"], "")
    ax = panel(ax, 3.2)
    _draw(ax, np.asarray(sizes, float), train, test, regions, metric)
    plain_ticks(ax.xaxis)
    ax.set_xlabel("training rows")
    return finish(ax)


def slice_through_winner(record: Record, name: str | None = None) -> tuple[str, list[int]]:
    """Return a parameter, and the candidates with training scores that vary only that one."""
    results, own = record.results, record.verdict.params
    ranked = [each.name for each in record.verdict.importance if is_number(own.get(each.name))]
    for each in ranked if name is None else [find_parameter(name, results.params)]:
        members = [
            i
            for i in results.finishers[~np.isnan(results.train_scores[results.finishers, 0])]
            if results.families[i] == results.families[results.winner]
            and each in results.params[i]
            and results.params[i] | {each: own.get(each)} == own
        ]
        if len({repr(results.params[i][each]) for i in members}) > (2 if name is None else 1):
            return each, members
    return "", []


def _checked(values: Sized, *scores: ArrayLike | None) -> tuple[Array, Array]:
    train, test = (np.asarray(each, float) for each in scores)
    if train.ndim != 2 or train.shape != test.shape or len(train) != len(values):
        raise InputError(
            f"There are {len(values)} values, and scores of shapes {train.shape} and {test.shape}. "
            "Pass both arrays as the curve function returned them, with a row for each value."
        )
    if np.isnan(test.mean(axis=1)).all():
        raise InputError("No value was scored on every fold. error_score='raise' shows why.")
    return train, test


def _errors(test: Array, cv: CVPlan | None = None) -> Array:
    """Return each row's standard error. Bare arrays of scores are taken to be from k-fold."""
    return error_from_folds(test, cv or CVPlan.without_rows(None, test.shape[1])).standard_errors()


def _regions_by_value(train: Array, test: Array, cv: CVPlan | None) -> Array:
    fitted, validated = train.mean(axis=1), test.mean(axis=1)
    best = np.nanargmax(validated)
    loss = validated[best] - validated
    kind = np.where(fitted[best] - fitted > loss / 2, "underfitting", "overfitting")
    return np.where(loss > _errors(test, cv)[best] + 1e-12, kind, "")


def _draw(ax: Axes, x: Array, train: Array, test: Array, regions: Array, metric: str) -> None:
    entries = {}
    for name, scores, colour, style in (
        ("train", train, ORANGE, "s--"),
        ("validation", test, BLUE, "o-"),
    ):
        mean, std = scores.mean(axis=1), scores.std(axis=1)
        ax.fill_between(x, mean - std, mean + std, color=colour, alpha=0.15, lw=0)
        entries[name] = ax.plot(x, mean, style, color=colour, ms=4 * (len(x) < 40))[0]
    key(ax, entries)
    (left, right), (low, high) = ax.get_xlim(), ax.get_ylim()
    edges = [left, *((a + b) / 2 for a, b in pairwise(x)), right]
    for region, run in groupby(range(len(x)), lambda i: str(regions[i])):
        inside = list(run)
        if region:
            is_high = test[inside].mean() > (low + high) / 2
            _shade(ax, region, (edges[inside[0]], edges[inside[-1] + 1]), right - left, is_high)
    ax.set(xlim=(left, right), ylim=(low, high + 0.1 * (high - low)), ylabel=label(metric, 30))
    plain_ticks(ax.yaxis)
    notes = [text for region, text in _NOTES.items() if region in regions]
    footnote(ax, ["Bands: one standard deviation over the folds", *notes])


def _shade(ax: Axes, region: str, ends: tuple[float, float], whole: float, is_high: bool) -> None:
    """Name a region at its top or, if it is narrow, upright and clear of the validation curve."""
    ax.axvspan(*ends, color=_SHADES[region], lw=0, zorder=0)
    if (share := (ends[1] - ends[0]) / whole) > 0.04:
        y, turn = (0.95, 0) if share > 0.2 else (0.25 if is_high else 0.62, 90)
        style: Params = {"ha": "center", "va": "center", "fontsize": "small"}
        ax.text(
            sum(ends) / 2, y, region, rotation=turn, transform=ax.get_xaxis_transform(), **style
        )
