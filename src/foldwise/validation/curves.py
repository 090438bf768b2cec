"""Train and validation scores along a parameter, or along the number of rows."""

from typing import Any

import numpy as np
from sklearn import model_selection as original
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state

from foldwise import _sklearn
from foldwise.engine.evaluate import evaluate
from foldwise.engine.notices import report_failures
from foldwise.engine.problem import Array, EngineOptions, Fold, Params, Progress, StorePath
from foldwise.errors import InputError
from foldwise.search.docs import documented
from foldwise.search.splitting import choose_splitter, stored_seed
from foldwise.validation.arguments import read_request

_TRAIN_SIZES = np.linspace(0.1, 1.0, 5)


@documented
@_sklearn.validated_like(original.validation_curve)
def validation_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    param_name: str,
    param_range: Any,
    groups: Any = None,
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    error_score: Any = np.nan,
    params: Params | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: Any = None,
    progress: Progress = "auto",
) -> tuple[Array, Array]:
    """Score an estimator for each value of one parameter.

    Returns
    -------
    train_scores, test_scores : ndarray of shape (n_values, n_splits)
    """
    options = EngineOptions(n_jobs, share, store, fit_timeout, client, progress, verbose)
    scorer = check_scoring(estimator, scoring=scoring)
    request = read_request(
        "validation_curve",
        estimator,
        X,
        y,
        groups=groups,
        cv=cv,
        scorer=scorer,
        params=params,
        store=store,
    )
    problem = request.asking(error_score=error_score, train_scores=True)
    table = evaluate(
        problem, [{param_name: value} for value in param_range], request.folds(), options
    )
    report_failures(table.errors.values(), table.done.size, error_score, fatal=False)
    return table.scores(side="train"), table.scores()


@documented
@_sklearn.validated_like(original.learning_curve)
def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    train_sizes: Any = _TRAIN_SIZES,
    cv: Any = None,
    scoring: Any = None,
    exploit_incremental_learning: bool = False,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    shuffle: bool = False,
    random_state: Any = None,
    error_score: Any = np.nan,
    return_times: bool = False,
    params: Params | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: Any = None,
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
        cv = choose_splitter(cv, estimator, y, (params or {}).get("groups", groups))
        return original.learning_curve(  # type: ignore[no-any-return]
            estimator, X, y, groups=groups, train_sizes=train_sizes, cv=cv, scoring=scoring,
            exploit_incremental_learning=True, n_jobs=n_jobs, pre_dispatch=pre_dispatch,
            verbose=verbose, shuffle=shuffle, random_state=random_state, error_score=error_score,
            return_times=return_times, params=params,
        )  # fmt: skip
    scorer = check_scoring(estimator, scoring=scoring)
    request = read_request(
        "learning_curve",
        estimator,
        X,
        y,
        groups=groups,
        cv=cv,
        scorer=scorer,
        params=params,
        store=store,
    )
    whole = request.folds()
    sizes = _sklearn.absolute_train_sizes(train_sizes, len(whole[0].train))
    if verbose > 0:
        print(f"[learning_curve] Training set sizes: {sizes}")
    rng = check_random_state(stored_seed(store) if random_state is None else random_state)
    folds = []
    for fold in whole:
        train = rng.permutation(fold.train) if shuffle else fold.train
        folds += [Fold(train[:size], fold.test, fold.n_rows) for size in sizes]
    table = evaluate(
        request.asking(error_score=error_score, train_scores=True), [{}], folds, options
    )
    report_failures(table.errors.values(), table.done.size, error_score, fatal=True)
    columns = [table.scores(side="train"), table.scores()]
    columns += [table.fit_time, table.score_time] if return_times else []
    return sizes, *(column.reshape(-1, len(sizes)).T for column in columns)
