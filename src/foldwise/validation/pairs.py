"""Inner scores for every outer fold, when the inner folds are the other outer folds.

The fit that leaves out folds i and j is scored on j for outer fold i, and on i for outer fold j.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from foldwise import _sklearn
from foldwise.engine.evaluate import Engine, evaluate
from foldwise.engine.evaluations import Evaluations
from foldwise.engine.notices import report_failures
from foldwise.engine.problem import Array, EngineOptions, Fold, Params, Problem
from foldwise.engine.scoring.rows import RowSubset, take

_HALVES = ("first", "second")


def partitions(folds: list[Fold]) -> list[list[Fold]] | None:
    """Cut folds into passes that each hold out every row once and train on the rest."""
    n_rows, passes = folds[0].n_rows, []
    current, seen = [], np.zeros(n_rows, bool)
    for fold in folds:
        if seen[fold.test].any() or len(fold.train) + len(fold.test) != n_rows:
            return None
        seen[fold.test] = True
        current.append(fold)
        if seen.all():
            passes.append(current)
            current, seen = [], np.zeros(n_rows, bool)
    return None if current or len(set(map(len, passes))) > 1 else passes


def crosswise_scores(
    problem: Problem, candidates: list[Params], passes: list[list[Fold]], options: EngineOptions
) -> list[Array]:
    """Return, for each outer fold, the (candidates, other folds) scores."""
    k, n_rows = len(passes[0]), passes[0][0].n_rows
    pairs = [(a.test, b.test) for folds in passes for a, b in combinations(folds, 2)]
    joint = [Fold(None, np.concatenate(pair), n_rows) for pair in pairs]
    with Engine(replace(problem, kept_metric="score"), options) as engine:
        apart = engine.table(_apart(joint, pairs))
        apart.add(candidates)
        predicted = apart.metric or any(chain.steps[-1].shortcut for chain in apart.chains)
        halves = _from_predictions(engine, apart, joint, pairs) if predicted else None
    if halves is None:
        halves = _from_models(problem, candidates, joint, passes, options)
    halves = halves.reshape(2, len(passes), -1, len(candidates))
    scores, (first, second) = np.empty((len(passes), k, k, len(candidates))), np.triu_indices(k, 1)
    scores[:, second, first], scores[:, first, second] = halves
    return [np.delete(table[i], i, axis=0).T for table in scores for i in range(k)]


def _apart(joint: list[Fold], pairs: list[tuple[Array, Array]]) -> list[Fold]:
    """Return a fold for each half: all the first halves, then all the second."""
    trains = [fold.train for fold in joint]
    return [
        Fold(train, pair[half], joint[0].n_rows)
        for half in (0, 1)
        for train, pair in zip(trains, pairs, strict=True)
    ]


def _from_predictions(
    engine: Engine, apart: Evaluations, joint: list[Fold], pairs: list[tuple[Array, Array]]
) -> Array:
    """Score each half from the joint fit's predictions, and refit only where those fall short."""
    table, shape = engine.table(joint), (2, len(joint), len(apart.chains))
    engine.add(table, apart.params)
    scores, settled = np.full(shape, np.nan), np.zeros(shape, bool)
    if table.metric and table.scoring.weighted and table.predictions.kept(0) is None:
        engine.evaluate(table)
        for i, pair in enumerate(pairs):
            scores[:, i] = _halves_of(table, i, pair)
        settled = ~np.isnan(scores) | table.failed.T
        scores[:, table.failed.T] = table.scores().T[table.failed.T]
    missing = ~settled.reshape(-1, shape[2])
    for rows in np.unique(missing[missing.any(axis=1)], axis=0):
        columns = np.flatnonzero((missing == rows).all(axis=1)).tolist()
        engine.evaluate(apart, np.flatnonzero(rows).tolist(), columns)
    _report(table, apart)
    return np.where(settled, scores, apart.scores().T.reshape(shape))


def _halves_of(table: Evaluations, fold: int, pair: tuple[Array, Array]) -> Array:
    metric, scoring = table.metric, table.scoring
    scores, fitted = np.full((2, len(table.chains)), np.nan), np.flatnonzero(~table.failed[:, fold])
    if metric and (kept := table.predictions.of(fold, fitted.tolist())):
        parts = np.split(kept[1], [len(pair[0])], axis=1)
        for half, (rows, P) in enumerate(zip(pair, parts, strict=True)):
            scores[half, fitted] = scoring.fast_scores(
                "score", metric, P, RowSubset(scoring.problem, rows, None)
            )
    return scores


@dataclass(frozen=True)
class _BothHalves:
    """A scorer that scores the rows of each of two folds apart."""

    scorer: Any

    def __call__(self, model: Any, X: Any, y: Any = None, *, homes: Array, **params: Any) -> Params:
        # In the pass that these rows come from, their fold changes once.
        changes = homes[1:] != homes[:-1]
        cut = 1 + changes[:, changes.sum(axis=0) == 1][:, 0].argmax()
        scores = {}
        for name, rows in zip(_HALVES, np.split(np.arange(len(homes)), [cut]), strict=True):
            data = [take(each, rows) for each in (X, y) if each is not None]
            scores[name] = self.scorer(model, *data, **_sklearn.take_params(X, params, rows))
        return scores


def _from_models(
    problem: Problem,
    candidates: list[Params],
    joint: list[Fold],
    passes: list[list[Fold]],
    options: EngineOptions,
) -> Array:
    """Let a scorer that has no fast form see each fitted model twice."""
    homes = np.empty((joint[0].n_rows, len(passes)), int)
    for repeat, folds in enumerate(passes):
        for i, fold in enumerate(folds):
            homes[fold.test, repeat] = i
    score_params = problem.score_params | {"homes": homes}
    problem = replace(problem, scorer=_BothHalves(problem.scorer), score_params=score_params)
    table = evaluate(problem, candidates, joint, options)
    _report(table)
    return np.array([table.scores(name).T for name in _HALVES])


def _report(*tables: Evaluations) -> None:
    errors = [error for table in tables for error in table.errors.values()]
    n_fits = sum(int(table.done.sum()) for table in tables)
    report_failures(errors, n_fits, tables[0].scoring.problem.error_score, fatal=True)
