"""Test a cross-validated score against those of shuffled targets."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
from sklearn import model_selection as original
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, TimeSeriesSplit
from sklearn.utils import check_random_state

from foldwise import _sklearn
from foldwise._typing import (
    CV,
    Array,
    Estimator,
    Params,
    Progress,
    RandomState,
    Samples,
    Scoring,
    Splitter,
    StorePath,
)
from foldwise.core.cv.folds import Fold, draw_folds
from foldwise.engine.evaluate import Engine
from foldwise.engine.problem import EngineOptions
from foldwise.engine.scoring.rows import take
from foldwise.engine.store.database import stored_seed
from foldwise.search.docs import documented
from foldwise.validation.arguments import read_arguments

if TYPE_CHECKING:
    from distributed import Client


# Row indices held at once, over the permutations of one round.
_INDICES_PER_ROUND = 1 << 22


@documented
@_sklearn.validated_like(original.permutation_test_score)
def permutation_test_score(
    estimator: Estimator,
    X: Samples,
    y: Samples | None,
    *,
    groups: Samples | None = None,
    cv: CV = None,
    n_permutations: int = 100,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    verbose: int = 0,
    scoring: Scoring = None,
    params: Params | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: "Client | None" = None,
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
    problem, splitter, split_params = read_arguments(
        "permutation_test_score", estimator, (X, y, groups), cv, scorer, params, store
    )
    _warn_if_unshuffleable(problem.y, groups)
    rng = check_random_state(stored_seed(store) if random_state is None else random_state)
    fixed, folds = _ignores_target(splitter), problem.cv.folds
    rows = np.arange(_sklearn.count_rows(X))
    means: list[float] = []
    pending: list[list[Fold]] = []
    with Engine(replace(problem, error_score="raise", revisits_folds=fixed), options) as engine:
        for turn in range(n_permutations + 1):
            order = _sklearn.shuffle_within_groups(rows, groups, rng) if turn else rows
            if turn and not fixed:
                folds = draw_folds(
                    splitter, problem.X, take(cast(Samples, problem.y), order), split_params
                )
            pending.append([replace(fold, relabel=order) for fold in folds])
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


def _ignores_target(splitter: Splitter) -> bool:
    plain = type(splitter) in (KFold, GroupKFold, LeaveOneGroupOut, TimeSeriesSplit)
    shuffles = getattr(splitter, "shuffle", False)
    return plain and (not shuffles or isinstance(getattr(splitter, "random_state", None), int))


def _mean_scores(engine: Engine, permutations: list[list[Fold]]) -> list[float]:
    table = engine.table([fold for folds in permutations for fold in folds])
    engine.add(table, [{}])
    engine.evaluate(table)
    ends = np.cumsum([len(folds) for folds in permutations])
    return [scores.mean() for scores in np.split(table.scores()[0], ends[:-1])]


def _warn_if_unshuffleable(y: Samples | None, groups: Samples | None) -> None:
    if groups is None:
        return
    _, first, member_of = np.unique(np.asarray(groups), return_index=True, return_inverse=True)
    if np.array_equal(np.asarray(y), np.asarray(y)[first][member_of.ravel()]):
        warnings.warn(
            "Each group in `groups` has a single value of `y`, so shuffling within groups "
            "changes nothing and the test says nothing. Test on one row per group instead.",
            stacklevel=4,
        )
