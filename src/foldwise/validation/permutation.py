"""Test a cross-validated score against those of shuffled targets."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import model_selection as original
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, TimeSeriesSplit
from sklearn.utils import check_random_state

from foldwise import _sklearn
from foldwise.engine.evaluate import Engine
from foldwise.engine.problem import (
    Array,
    EngineOptions,
    Fold,
    Params,
    Progress,
    StorePath,
    draw_folds,
)
from foldwise.engine.scoring.rows import take
from foldwise.search.docs import documented
from foldwise.search.splitting import stored_seed
from foldwise.validation.arguments import Request, read_request

# Row indices held at once, over the permutations of one round.
_INDICES_PER_ROUND = 1 << 22


@documented
@_sklearn.validated_like(original.permutation_test_score)
def permutation_test_score(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    n_permutations: int = 100,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: int = 0,
    scoring: Any = None,
    params: Params | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: Any = None,
    progress: Progress = "auto",
) -> tuple[float, Array, float]:
    """Tell how often a shuffled target scores as well as the real one.

    Returns
    -------
    score : float
    permutation_scores : ndarray of shape (n_permutations,)
    pvalue : float
    """
    options = EngineOptions(n_jobs, share, store, fit_timeout, client, progress, verbose)
    scorer = check_scoring(estimator, scoring=scoring)
    request = read_request(
        "permutation_test_score",
        estimator,
        X,
        y,
        groups=groups,
        cv=cv,
        scorer=scorer,
        params=params,
        store=store,
    )
    _warn_if_unshuffleable(request.problem.y, groups)
    rng = check_random_state(stored_seed(store) if random_state is None else random_state)
    fixed = request.folds() if _ignores_target(request.splitter) else None
    rows = np.arange(_sklearn.count_rows(X))
    means: list[float] = []
    pending: list[list[Fold]] = []
    with Engine(request.asking(error_score="raise", revisits_folds=bool(fixed)), options) as engine:
        for turn in range(n_permutations + 1):
            order = _sklearn.shuffle_within_groups(rows, groups, rng) if turn else rows
            pending.append(
                [replace(fold, relabel=order) for fold in fixed or _redraw(request, order)]
            )
            if (
                turn == n_permutations
                or len(pending) * len(pending[0]) * len(rows) > _INDICES_PER_ROUND
            ):
                means += _mean_scores(engine, pending)
                pending = []
    score, others = means[0], np.array(means[1:])
    # Equal scores count against the model, also when rounding has set them apart.
    as_good = others >= score - 1e-12 * abs(score)
    return score, others, (as_good.sum() + 1) / (n_permutations + 1)


def _ignores_target(splitter: Any) -> bool:
    plain = type(splitter) in (KFold, GroupKFold, LeaveOneGroupOut, TimeSeriesSplit)
    shuffles = getattr(splitter, "shuffle", False)
    return plain and (not shuffles or isinstance(splitter.random_state, int))


def _redraw(request: Request, order: Array) -> list[Fold]:
    y = take(request.problem.y, order)
    return draw_folds(request.splitter, request.problem.X, y, request.split_params)


def _mean_scores(engine: Engine, permutations: list[list[Fold]]) -> list[float]:
    table = engine.table([fold for folds in permutations for fold in folds])
    engine.add(table, [{}])
    engine.evaluate(table)
    ends = np.cumsum([len(folds) for folds in permutations])
    return [scores.mean() for scores in np.split(table.scores()[0], ends[:-1])]


def _warn_if_unshuffleable(y: Any, groups: Any) -> None:
    if groups is None:
        return
    _, first, member_of = np.unique(np.asarray(groups), return_index=True, return_inverse=True)
    if np.array_equal(np.asarray(y), np.asarray(y)[first][member_of.ravel()]):
        warnings.warn(
            "Each group in `groups` has a single value of `y`, so shuffling within groups "
            "changes nothing and the test says nothing. Test on one row per group instead.",
            stacklevel=4,
        )
