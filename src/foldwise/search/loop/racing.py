"""Evaluate fold by fold, and drop the candidates that clearly cannot win.

Candidates are compared with the leader on the same rows, so that what makes a row hard for
both cancels. One is dropped when, even with luck on the remaining folds, it is not expected
to finish ahead by an amount that the search could resolve.
"""

from collections.abc import Callable
from math import ceil

import numpy as np
from scipy.special import stdtrit

from foldwise.engine.evaluations import Evaluations
from foldwise.engine.planning.steps import Step
from foldwise.engine.problem import Array

_CONFIDENCE = 0.95
# A lead under this many standard errors of the final score is not worth a fold.
_NEGLIGIBLE = 0.25
# Early folds mislead below so many rows, independent units, or rows of the rarest class.
_MIN_ROWS, _MIN_UNITS, _MIN_RAREST = 100, 20, 30
_CELLS_AT_ONCE = 1 << 21


def race(
    table: Evaluations, rows: list[int], evaluate: Callable[[list[int], list[int]], bool]
) -> None:
    """Race candidates, also against any that finished earlier.

    `evaluate` fills some candidates on some folds, and returns False to end the race.
    """
    n_folds = len(table.folds)
    # The latest folds of a time series are the most like the final model's.
    order = list(range(n_folds))[:: -1 if table.scoring.problem.ordered else 1]
    while rows:
        alive, seen = rows, 0
        while alive and seen < n_folds:
            step = order[seen : seen + max(1, seen // 4, n_folds // 20)]
            if not evaluate(alive, step):
                return
            seen += len(step)
            alive = _contenders(table, alive, order[:seen]) if seen < n_folds else alive
        if table.finishers().any():
            return
        # The leader failed late, so those that it had beaten get their turn.
        again = [row for row in rows if not table.done[row].all() and _is_sound(table, row)]
        if not again:
            evaluate(rows, order)
        rows = again


def _is_sound(table: Evaluations, row: int) -> bool:
    scores = table.scores(table.main_name)[row, table.done[row]]
    return bool(np.isfinite(scores).all() and not table.failed[row].any())


def _contenders(table: Evaluations, alive: list[int], folds: list[int]) -> list[int]:
    scores = table.scores(table.main_name)
    sound = np.isfinite(scores[:, folds]) & ~table.failed[:, folds]
    alive = [row for row in alive if sound[row].all()]
    earlier = table.finishers()
    earlier[alive] = False
    rivals = [max(alive, key=lambda row: scores[row, folds].mean())] if alive else []
    if earlier.any() and alive:
        rivals = [int(np.where(earlier, scores.mean(axis=1), -np.inf).argmax())]
    if not rivals:
        return []
    beaten = _beaten(table, scores[:, folds], alive, rivals[0], folds)
    kept = {row for row, out in zip(alive, beaten, strict=True) if not out or row == rivals[0]}
    return _with_free_riders(table, alive, kept)


def _beaten(
    table: Evaluations, scores: Array, rows: list[int], leader: int, folds: list[int]
) -> Array:
    """Mark the candidates that will clearly not overtake the leader."""
    k, n_folds = len(folds), len(table.folds)
    gaps = scores[rows] - scores[leader]
    ordered = table.scoring.problem.ordered
    by_rows = _row_variances(table, rows, leader, folds)
    if (ordered and k < ceil(n_folds / 2)) or (by_rows is None and k < 3):
        return np.zeros(len(rows), dtype=bool)
    if by_rows is None:
        variance, own, freedom = gaps.var(axis=1, ddof=1) / k, 0.0, k - 1
    else:
        variance, own, freedom = by_rows
        # Rows do not show how much a fit varies with its training set, or with time.
        variance = (
            np.maximum(variance, gaps.var(axis=1, ddof=1) / k) if k > 2 - ordered else variance
        )
    luck = stdtrit(freedom, _CONFIDENCE if by_rows else 0.975) * np.sqrt(
        variance * (1 - k / n_folds)
    )
    # Against an earlier winner every lead counts: a Bayesian search climbs in small steps.
    margin = _NEGLIGIBLE * np.sqrt(own * k / n_folds) if leader in rows else 0
    return gaps.mean(axis=1) + luck < margin  # type: ignore[no-any-return]


def _row_variances(
    table: Evaluations, rows: list[int], leader: int, folds: list[int]
) -> tuple[Array, float, int] | None:
    """Return the variances of the gaps and of the leader's mean, and their degrees of freedom."""
    problem, metric = table.scoring.problem, table.metric
    if metric is None:
        return None
    target, weights = (
        table.scoring.target.read_by(metric),
        problem.score_params.get("sample_weight"),
    )
    variance, own, n_units, held_out = np.zeros(len(rows)), 0.0, 0, []
    for fold in folds:
        size = max(1, _CELLS_AT_ONCE // max(1, len(table.folds[fold].test)))
        for start in range(0, len(rows), size):
            found = table.predictions.of(fold, [leader, *rows[start : start + size]])
            if found is None or len(found[0]) < 2:
                return None
            test, P = found
            w = None if weights is None else np.asarray(weights, dtype=float)[test]
            effects = _by_unit(metric.effects(target[test], P, w), test, table)
            scale = len(test) / len(table.folds[fold].test) / len(folds) ** 2
            scale *= effects.shape[1] / max(1, effects.shape[1] - 1)
            variance[start : start + size] += scale * ((effects[1:] - effects[0]) ** 2).sum(axis=1)
        own += scale * (effects[0] ** 2).sum()
        n_units += effects.shape[1] - 1
        held_out.append(target[test])
    y = np.concatenate(held_out)
    rare = metric.n_classes and np.sort(np.bincount(y, minlength=2))[-2] < _MIN_RAREST
    enough = len(y) >= _MIN_ROWS and n_units >= _MIN_UNITS and not rare
    return (variance, own, n_units) if enough and np.isfinite(variance).all() else None


def _by_unit(effects: Array, test: Array, table: Evaluations) -> Array:
    """Add up the effects of rows that do not vary independently: a group, or a stretch of time."""
    problem = table.scoring.problem
    if problem.groups is not None:
        units = np.unique(np.asarray(problem.groups)[test], return_inverse=True)[1]
    elif problem.ordered:
        units = test.argsort().argsort() // ceil(np.sqrt(len(test)))
    else:
        return effects
    order = units.argsort(kind="stable")
    return np.add.reduceat(
        effects[:, order], np.flatnonzero(np.diff(units[order], prepend=-1)), axis=1
    )


def _with_free_riders(table: Evaluations, alive: list[int], kept: set[int]) -> list[int]:
    """Add to the kept candidates those that their fits answer at no cost."""
    hosts: dict[object, list[Step]] = {}
    for row in kept:
        *above, last = table.chains[row].steps
        hosts.setdefault((*above, last.fit_key), []).append(last)

    def rides(row: int) -> bool:
        *above, last = table.chains[row].steps
        return any(host.answers(last) for host in hosts.get((*above, last.fit_key), ()))

    return [row for row in alive if row in kept or rides(row)]
