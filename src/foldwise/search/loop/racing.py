"""Evaluate fold by fold, and drop the candidates that clearly cannot win.

Candidates are compared with the leader on the same rows, so that what makes a row hard for
both cancels. One is dropped when, even if the remaining folds favour it, it is not expected
to finish ahead by an amount that the search could resolve.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foldwise._typing import Floats, Mask
from foldwise.analysis.estimation.resampling import (
    SamplingError,
    error_from_folds,
    error_from_predictions,
)
from foldwise.engine.evaluations import Evaluations

_CONFIDENCE, _CONFIDENCE_FROM_FOLDS = 0.95, 0.975
# A lead under this many standard errors of the final score is not worth a fold.
_NEGLIGIBLE = 0.25
# Early folds mislead below this many rows, independent units, or rows of the rarest class.
_MIN_ROWS, _MIN_UNITS, _MIN_RAREST = 100, 20, 30


def race(
    table: Evaluations, rows: list[int], evaluate: Callable[[list[int], list[int]], bool]
) -> None:
    """Race candidates, also against any that finished earlier.

    `evaluate` fills some candidates on some folds, and returns False to end the race.
    """
    n_folds, order = table.cv.n_splits, table.cv.evaluation_order
    while rows:
        alive, seen = rows, 0
        while alive and seen < n_folds:
            step = order[seen : seen + max(1, seen // 4, n_folds // 20)]
            if not evaluate(alive, step):
                return
            seen += len(step)
            alive = _contenders(table, alive, order[:seen]) if seen < n_folds else alive
        if (ranking := table.ranking()).complete.any():
            return
        # The leader failed late, so those that it had beaten get their turn.
        again = [row for row in rows if ranking.valid[row]]
        if not again:
            evaluate(rows, order)
        rows = again


def _contenders(table: Evaluations, alive: list[int], folds: list[int]) -> list[int]:
    """Return the candidates that go on to the next folds."""
    ranking = table.ranking()
    alive = [row for row in alive if ranking.valid[row]]
    if not alive or (leader := ranking.leader) is None:
        return alive
    if not ranking.complete[leader]:  # one that was dropped earlier may have seen more folds
        leader = max(alive, key=lambda row: ranking.scores[row, folds].mean())
    beaten = _beaten(table, ranking.scores[[leader, *alive]][:, folds], [leader, *alive], folds)
    kept = {row for row, out in zip(alive, beaten, strict=True) if not out or row == leader}
    # A candidate that a survivor's fit answers at no cost stays in too.
    chains, hosts = table.chains, defaultdict(list)
    for row in kept:
        hosts[chains[row].fit_key].append(chains[row])
    return [
        row
        for row in alive
        if row in kept or any(host.answers(chains[row]) for host in hosts[chains[row].fit_key])
    ]


def _beaten(table: Evaluations, scores: Floats, rows: list[int], folds: list[int]) -> Mask:
    """Mark which of the candidates after the first will clearly not overtake it."""
    k, cv = len(folds), table.cv
    if cv.walks_forward and k < cv.n_splits / 2:
        return np.zeros(len(rows) - 1, dtype=bool)
    # The question is how the other folds of these same rows will go, so overlap adds nothing.
    by_folds = replace(error_from_folds(scores, cv), inflation=1)
    errors, margin = by_folds.standard_errors(against=0), 0.0
    critical = by_folds.critical_value(_CONFIDENCE_FROM_FOLDS)
    if by_rows := _error_by_rows(table, rows, folds, by_folds.scores):
        # Rows do not show how much a fit varies with its training set, or with time.
        shows_spread = k > 2 - cv.walks_forward
        errors = np.maximum(by_rows.standard_errors(against=0), errors * shows_spread)
        critical = by_rows.critical_value(_CONFIDENCE)
        # Against an earlier winner every lead counts: a Bayesian search climbs in small steps.
        if rows[0] in rows[1:]:
            margin = _NEGLIGIBLE * by_rows.standard_errors()[0] * np.sqrt(k / cv.n_splits)
    elif k < 3:
        return np.zeros(len(rows) - 1, dtype=bool)
    gaps = (scores - scores[0]).mean(axis=1)
    return np.asarray(gaps + critical * errors * np.sqrt(1 - k / cv.n_splits) < margin)[1:]


def _error_by_rows(
    table: Evaluations, rows: list[int], folds: list[int], means: Floats
) -> SamplingError | None:
    """Return the error that the predictions show, if there are enough of them to trust."""
    predictions = table.out_of_fold(rows, folds)
    if predictions is None or len(predictions.rows) < _MIN_ROWS:
        return None
    is_classes = predictions.metric.n_classes > 0
    if is_classes and np.sort(np.bincount(predictions.target, minlength=2))[-2] < _MIN_RAREST:
        return None
    weighted = predictions.only(np.flatnonzero(predictions.weights > 0))
    error = replace(error_from_predictions(weighted, table.cv, means), inflation=1)
    return error if error.n_units > _MIN_UNITS else None
