"""Train and validation scores along a parameter, or along the number of rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from sklearn import model_selection as original
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state

from foldwise import _sklearn
from foldwise._typing import (
    CV,
    Array,
    ErrorScore,
    Estimator,
    Params,
    Progress,
    RandomState,
    Samples,
    Scoring,
    StorePath,
)
from foldwise.core.cv.choosing import choose_splitter
from foldwise.core.cv.folds import Fold
from foldwise.engine.evaluate import evaluate
from foldwise.engine.notices import report_failures
from foldwise.engine.problem import EngineOptions
from foldwise.engine.store.database import stored_seed
from foldwise.errors import InputError
from foldwise.search.docs import documented
from foldwise.validation.arguments import read_arguments

if TYPE_CHECKING:
    from distributed import Client


_TRAIN_SIZES = np.linspace(0.1, 1.0, 5)


@documented
@_sklearn.validated_like(original.validation_curve)
def validation_curve(
    estimator: Estimator,
    X: Samples,
    y: Samples | None,
    *,
    param_name: str,
    param_range: Iterable[object],
    groups: Samples | None = None,
    cv: CV = None,
    scoring: Scoring = None,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    error_score: ErrorScore = np.nan,
    params: Params | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: "Client | None" = None,
    progress: Progress = "auto",
) -> tuple[Array, Array]:
    """Score an estimator for each value of one parameter.

    Returns
    -------
    train_scores, test_scores : ndarray of shape (n_values, n_splits)
    """
    options = EngineOptions(n_jobs, share, store, fit_timeout, client, progress, verbose)
    scorer = check_scoring(estimator, scoring=scoring)
    problem, *_ = read_arguments(
        "validation_curve", estimator, (X, y, groups), cv, scorer, params, store
    )
    problem = replace(problem, error_score=error_score, train_scores=True)
    table = evaluate(problem, [{param_name: value} for value in param_range], options)
    report_failures(table, fatal=False)
    return table.scores(side="train"), table.scores()


@documented
@_sklearn.validated_like(original.learning_curve)
def learning_curve(
    estimator: Estimator,
    X: Samples,
    y: Samples | None,
    *,
    groups: Samples | None = None,
    train_sizes: ArrayLike = _TRAIN_SIZES,
    cv: CV = None,
    scoring: Scoring = None,
    exploit_incremental_learning: bool = False,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    shuffle: bool = False,
    random_state: RandomState = None,
    error_score: ErrorScore = np.nan,
    return_times: bool = False,
    params: Params | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: "Client | None" = None,
    progress: Progress = "auto",
) -> tuple[Array, ...]:
    """Score an estimator for growing numbers of training rows.

    Returns
    -------
    train_sizes : ndarray of shape (n_sizes,)
    train_scores, test_scores : ndarray of shape (n_sizes, n_splits)
    fit_times, score_times : ndarray of shape (n_sizes, n_splits)
        Only with ``return_times``.
    """
    options = EngineOptions(n_jobs, share, store, fit_timeout, client, progress, verbose)
    if exploit_incremental_learning:
        if store is not None or fit_timeout is not None or client is not None:
            raise InputError(
                "store, fit_timeout and client need separate fits. "
                "Leave them out, or set exploit_incremental_learning=False."
            )
        # One model grows through all the sizes: there is nothing left to share.
        cv = choose_splitter(cv, y, (params or {}).get("groups", groups), is_classifier(estimator))
        return original.learning_curve(  # type: ignore[no-any-return]
            estimator, X, y, groups=groups, train_sizes=train_sizes, cv=cv, scoring=scoring,
            exploit_incremental_learning=True, n_jobs=n_jobs, pre_dispatch=pre_dispatch,
            verbose=verbose, shuffle=shuffle, random_state=random_state, error_score=error_score,
            return_times=return_times, params=params,
        )  # fmt: skip
    scorer = check_scoring(estimator, scoring=scoring)
    problem, *_ = read_arguments(
        "learning_curve", estimator, (X, y, groups), cv, scorer, params, store
    )
    whole = problem.cv.folds
    sizes = _sklearn.absolute_train_sizes(train_sizes, len(whole[0].train))
    if verbose > 0:
        print(f"[learning_curve] Training set sizes: {sizes}")
    rng = check_random_state(stored_seed(store) if random_state is None else random_state)
    folds = []
    for fold in whole:
        train = rng.permutation(fold.train) if shuffle else fold.train
        folds += [Fold(train[:size], fold.test, fold.n_rows) for size in sizes]
    table = evaluate(
        replace(problem, error_score=error_score, train_scores=True), [{}], options, folds
    )
    report_failures(table)
    columns = [table.scores(side="train"), table.scores()]
    columns += [table.fit_time, table.score_time] if return_times else []
    return sizes, *(column.reshape(-1, len(sizes)).T for column in columns)
