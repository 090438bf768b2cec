"""Cross-validate one estimator."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np
import scipy.sparse
from sklearn import model_selection as original
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.preprocessing import LabelEncoder

from foldwise import _sklearn
from foldwise._typing import (
    CV,
    Array,
    CVResults,
    ErrorScore,
    Estimator,
    Floats,
    Model,
    Params,
    Progress,
    Samples,
    Scoring,
    StorePath,
)
from foldwise.engine.evaluate import evaluate
from foldwise.engine.notices import report_failures
from foldwise.engine.problem import EngineOptions
from foldwise.search.docs import documented
from foldwise.validation.arguments import read_arguments

if TYPE_CHECKING:
    from distributed import Client


@documented
@_sklearn.validated_like(original.cross_validate)
def cross_validate(
    estimator: Estimator,
    X: Samples,
    y: Samples | None = None,
    *,
    groups: Samples | None = None,
    scoring: Scoring = None,
    cv: CV = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Params | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: ErrorScore = np.nan,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: "Client | None" = None,
    progress: Progress = "auto",
) -> CVResults:
    """Score an estimator by cross-validation, with one or several metrics.

    Returns
    -------
    dict
        Arrays of shape (n_splits,) under scikit-learn's keys.
    """
    options = EngineOptions(n_jobs, share, store, fit_timeout, client, progress, verbose)
    scorer = check_scoring(estimator, scoring=scoring, raise_exc=error_score == "raise")
    problem, *_ = read_arguments(
        "cross_validate", estimator, (X, y, groups), cv, scorer, params, store
    )
    problem = replace(
        problem,
        error_score=error_score,
        train_scores=return_train_score,
        collect=_the_estimator if return_estimator else None,
    )
    table = evaluate(problem, [{}], options)
    report_failures(table)
    results: CVResults = {"fit_time": table.fit_time[0], "score_time": table.score_time[0]}
    if return_estimator:
        results["estimator"] = [
            clone(estimator) if table.failed[0, fold] else table.collected[0, fold]
            for fold in range(len(table.folds))
        ]
    if return_indices:
        results["indices"] = {
            "train": tuple(fold.train for fold in table.folds),
            "test": tuple(fold.test for fold in table.folds),
        }
    for name in table.names:
        for side in ("test", "train")[: 1 + return_train_score]:
            results[f"{side}_{name}"] = table.scores(name, side)[0]
    return results


def _the_estimator(estimator: Model, X: Samples | None) -> Model:
    return estimator


@documented
@_sklearn.validated_like(original.cross_val_score)
def cross_val_score(
    estimator: Estimator,
    X: Samples,
    y: Samples | None = None,
    *,
    groups: Samples | None = None,
    scoring: Scoring = None,
    cv: CV = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Params | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    error_score: ErrorScore = np.nan,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: "Client | None" = None,
    progress: Progress = "auto",
) -> Floats:
    """Score an estimator by cross-validation, with one metric.

    Returns
    -------
    ndarray of shape (n_splits,)
    """
    results = cross_validate(
        estimator,
        X,
        y,
        groups=groups,
        scoring={"score": check_scoring(estimator, scoring=scoring)},
        cv=cv,
        n_jobs=n_jobs,
        verbose=verbose,
        params=params,
        error_score=error_score,
        share=share,
        store=store,
        fit_timeout=fit_timeout,
        client=client,
        progress=progress,
    )
    return results["test_score"]  # type: ignore[no-any-return]


@documented
@_sklearn.validated_like(original.cross_val_predict)
def cross_val_predict(
    estimator: Estimator,
    X: Samples,
    y: Samples | None = None,
    *,
    groups: Samples | None = None,
    cv: CV = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Params | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    method: str = "predict",
    share: bool = True,
    fit_timeout: float | None = None,
    client: "Client | None" = None,
    progress: Progress = "auto",
) -> Samples:
    """Predict each row with a model that was fitted without it.

    Returns
    -------
    ndarray, sparse matrix or list of ndarray
        The output of `method`, in the order of the rows.
    """
    options = EngineOptions(n_jobs, share, None, fit_timeout, client, progress, verbose)
    problem, *_ = read_arguments("cross_val_predict", estimator, (X, y, groups), cv, None, params)
    folds, X, y = problem.cv.folds, problem.X, problem.y
    rows = np.concatenate([fold.test for fold in folds])
    if not _sklearn.is_permutation(rows, _sklearn.count_rows(X)):
        raise ValueError(
            "cross_val_predict only works for partitions: each row must be held out exactly "
            "once. Use KFold or one of its relatives."
        )
    n_classes = None
    if method != "predict" and y is not None:
        y, n_classes = _number_classes(y)
    xp, _, device = _sklearn.get_namespace_and_device(X)
    y = _sklearn.move_to(y, xp=xp, device=device)
    collect = partial(_respond, method, n_classes)
    shared = None if method == "predict_log_proba" else method  # which no shortcut gives
    problem = replace(problem, y=y, error_score="raise", collect=collect, collected_method=shared)
    table = evaluate(problem, [{}], options)
    parts, order = [table.collected[0, fold] for fold in range(len(folds))], rows.argsort()
    if scipy.sparse.issparse(parts[0]):
        return cast(Samples, scipy.sparse.vstack(parts, format=parts[0].format)[order])
    if n_classes is not None and isinstance(parts[0], list):
        return [np.concatenate(output)[order] for output in zip(*parts, strict=True)]
    return cast(Samples, xp.take(xp.concat(parts), xp.asarray(order, device=device), axis=0))


def _number_classes(labels: Samples) -> tuple[Array, list[int]]:
    """Replace labels by their positions, so that a fold which lacks a class can be aligned."""
    y = _sklearn.get_namespace(labels)[0].asarray(labels)
    encoders = [LabelEncoder().fit(column) for column in ([y] if y.ndim == 1 else y.T)]
    if y.ndim == 1:
        return encoders[0].transform(y), [encoders[0].classes_.shape[0]]
    columns = [encoder.transform(column) for encoder, column in zip(encoders, y.T, strict=True)]
    return np.column_stack(columns), [len(encoder.classes_) for encoder in encoders]


def _respond(
    method: str, n_classes: list[int] | None, estimator: Model, X: Samples | None
) -> Samples:
    output = getattr(estimator, method)(X)
    if n_classes is None:
        return cast(Samples, output)
    if isinstance(output, list):
        outputs = zip(estimator.classes_, output, n_classes, strict=True)
        return [_sklearn.order_predictions(*each, method) for each in outputs]
    columns = n_classes[0] if len(n_classes) == 1 else len(n_classes)
    return cast(Samples, _sklearn.order_predictions(estimator.classes_, output, columns, method))
