"""Find a search's winner within each outer training fold."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from sklearn.base import is_classifier

from foldwise._typing import CV, Params
from foldwise.analysis.simplicity import Simplest
from foldwise.core.cv.choosing import count_splits, is_k_fold, needs_groups
from foldwise.core.cv.folds import Fold
from foldwise.core.cv.inner import inner_plan
from foldwise.core.cv.plan import CVPlan
from foldwise.core.results.ranking import ScoreTable
from foldwise.core.results.results import SearchResults
from foldwise.engine.evaluate import evaluate
from foldwise.engine.notices import report_failures
from foldwise.engine.problem import EngineOptions, Problem
from foldwise.engine.store.database import stored_seed
from foldwise.errors import InputError
from foldwise.search.loop.loop import Tuner


def inner_winners(tuner: Tuner, problem: Problem, cv: CV, own_folds: bool = False) -> list[Params]:
    """Return what a tuner chooses on the training rows of each of a problem's folds.

    These are split as `cv` asks or, unless `own_folds`, by the other outer folds if those serve.
    """
    seed = stored_seed(tuner.options.store)
    repeats = None if own_folds or not _may_share(tuner, problem.cv, cv) else _repeats(problem.cv)
    # With many outer folds, all their pairs are more fits than the search's own folds.
    if tuner.candidates and repeats and 3 <= len(repeats[0]) <= 2 * count_splits(cv) + 1:
        candidates = tuner.candidates(seed)
        tables = _pairwise_scores(problem, candidates, repeats, tuner.options)
        return [candidates[_choose(tuner, candidates, table)] for table in tables]
    winners, classifier = [], is_classifier(problem.estimator)
    for fold in problem.cv.folds:
        inner = problem.subset(fold.train)
        run = tuner.search(
            replace(inner, cv=inner_plan(inner.cv, cv, inner.X, inner.y, classifier, seed))
        )
        winners.append(run.params[run.choose(tuner.rule)])
    return winners


def _may_share(tuner: Tuner, outer: CVPlan, cv: CV) -> bool:
    """Tell whether the outer folds are what the search asks for, and it scores them all."""
    is_plain = not tuner.race and not tuner.time_budget and isinstance(tuner.rule, Simplest | None)
    lacks_groups = outer.groups is None and needs_groups(cv)
    return is_plain and is_k_fold(cv) and not outer.divides_groups and not lacks_groups


def _repeats(cv: CVPlan) -> list[list[Fold]] | None:
    """Cut the folds into repeats that each test every row once and train on the rest."""
    n_rows, repeats = cv.folds[0].n_rows, []
    current, seen = [], np.zeros(n_rows, bool)
    for fold in cv.folds:
        if seen[fold.test].any() or fold.n_train + len(fold.test) != n_rows:
            return None
        seen[fold.test] = True
        current.append(fold)
        if seen.all():
            repeats.append(current)
            current, seen = [], np.zeros(n_rows, bool)
    return None if current or len(set(map(len, repeats))) > 1 else repeats


def _pairwise_scores(
    problem: Problem, candidates: list[Params], repeats: list[list[Fold]], options: EngineOptions
) -> list[ScoreTable]:
    """Return each outer fold's scores on the other folds of its repeat.

    The fit that leaves out folds i and j is scored on j for outer fold i, and on i for j.
    """
    k, rows = len(repeats[0]), np.arange(repeats[0][0].n_rows)
    pairs = [
        Fold(np.delete(rows, np.r_[i.test, j.test]), j.test, len(rows), second_test=i.test)
        for folds in repeats
        for i, j in combinations(folds, 2)
    ]
    table = evaluate(problem, candidates, options, pairs)
    report_failures(table)
    # The second test rows are scored in the place of the training rows.
    scores = np.hstack([table.scores(side="train"), table.scores()])
    failed = np.hstack([table.failed, table.failed])
    first, second = np.triu_indices(k, 1)
    starts = k * np.arange(len(repeats))[:, None]
    outer_fold = np.r_[(starts + second).ravel(), (starts + first).ravel()]
    done, rounds = np.ones((len(candidates), k - 1), bool), np.zeros(len(candidates), np.intp)
    columns = (outer_fold == fold for fold in range(k * len(repeats)))
    return [ScoreTable(scores[:, own], done, failed[:, own], rounds) for own in columns]


def _choose(tuner: Tuner, candidates: list[Params], table: ScoreTable) -> int:
    if not np.isfinite(table.means).any():
        raise InputError(
            "No candidate has a finite score on the inner folds. Give the search "
            "error_score='raise' to see why, or use fewer folds."
        )
    results = SearchResults.of(table, candidates, CVPlan.without_rows(None, table.done.shape[1]))
    return tuner.rule.choose(results) if isinstance(tuner.rule, Simplest) else results.winner
