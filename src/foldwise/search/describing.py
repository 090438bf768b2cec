"""What a search's estimator, scorer and splitter say about themselves."""

import warnings
from contextlib import suppress
from math import log
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import Pipeline

from foldwise import _sklearn
from foldwise.core.metrics.formulas import scorer_name
from foldwise.engine.problem import Params, Problem
from foldwise.engine.scoring.stand_ins import default_metric

# Parameters that count columns, and limits that LightGBM and XGBoost do not declare.
_COLUMN_COUNTS = ("k", "max_features", "n_components", "n_features_to_select")
_FRACTIONS = ("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode")


def final_model(estimator: Any, params: Params) -> Any:
    """Return the last step of a pipeline, as a candidate replaces it."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        estimator, prefix = params.get(prefix + name, step), f"{prefix}{name}__"
    return estimator


def family_name(estimator: Any, params: Params) -> str:
    """Name a candidate's kind of model."""
    return type(final_model(estimator, params)).__name__


def metric_name(scorer: Any, estimator: Any, params: Params, otherwise: str) -> str:
    """Return the name under which scikit-learn lists a scorer."""
    if _sklearn.is_default_scorer(scorer):
        function = default_metric(final_model(estimator, params))
        return scorer_name(function, 1) if function else otherwise
    if parts := _sklearn.scorer_parts(scorer):
        name, average = scorer_name(parts[0], parts[2]), parts[1].get("average")
        if name.isidentifier() and name != "neg_":
            return name if average in (None, "binary") else f"{name}_{average}"
    return otherwise


def splitter_shape(cv: Any, n_splits: int) -> tuple[float, bool]:
    """Return held-out over training rows, and whether time runs forward, without any data."""
    if isinstance(cv, TimeSeriesSplit):
        return 2 / (n_splits + 1), True
    if isinstance(cv, list | tuple):
        return sum(len(test) for _, test in cv) / sum(len(train) for train, _ in cv), False
    if hasattr(cv, "train_size"):
        test = cv.test_size if isinstance(cv.test_size, float) else None
        train = cv.train_size if isinstance(cv.train_size, float) else None
        test = test or (1 - train if train else 0.1)
        return test / (train or 1 - test), False
    return 1 / max(n_splits // getattr(cv, "n_repeats", 1) - 1, 1), False


def parameter_limits(
    search: Any, candidates: list[Params], families: list[str]
) -> dict[str, dict[str, list[float | None]]]:
    """Return, by family, the least and greatest valid value of each numeric parameter."""
    limits: dict[str, dict[str, list[float | None]]] = {}
    n_columns = getattr(getattr(search, "best_estimator_", None), "n_features_in_", None)
    for family, params in zip(families, candidates, strict=True):
        known = limits.setdefault(family, {})
        for name in params.keys() - known.keys():
            if isinstance(value := params[name], int | float | np.number):
                *path, last = name.split("__")
                owner = _owner(search.estimator, params, path)
                low, high = _sklearn.numeric_limits(owner, last, value)
                if last in _COLUMN_COUNTS and isinstance(value, int | np.integer):
                    high = high or n_columns
                known[name] = [low, 1.0 if last in _FRACTIONS else high]
    return limits


def _owner(estimator: Any, params: Params, path: list[str]) -> Any:
    for depth, step in enumerate(path, 1):
        own = estimator.get_params() if hasattr(estimator, "get_params") else {}
        estimator = params.get("__".join(path[:depth]), own.get(step))
    return estimator


def chance_score(metric: str, search: Any) -> float | None:
    """Return the score of treating all classes as equally likely, for metrics where it is known."""
    classes = getattr(search, "classes_", None)
    if not isinstance(classes, np.ndarray):
        return None
    share = 1 / len(classes)
    return {"accuracy": share, "balanced_accuracy": share, "neg_log_loss": log(share)}.get(metric)


def constant_score(problem: Problem, scorer: Any) -> float | None:
    """Return the best score of a constant prediction, if the scorer can judge one."""
    X, y, scores = problem.X, problem.y, []
    constants = []
    if is_regressor(problem.estimator):
        constants = [DummyRegressor(), DummyRegressor(strategy="median")]
    elif is_classifier(problem.estimator):
        constants = [DummyClassifier()]
        if np.ndim(y) == 1 and len(labels := np.unique(y)) == 2:
            constants += [DummyClassifier(strategy="constant", constant=[k]) for k in labels]
    if _sklearn.is_default_scorer(scorer) and not default_metric(
        final_model(problem.estimator, {})
    ):
        return None
    for constant in constants:
        # A scorer may look inside the real model, which a constant cannot offer.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            scores.append(float(scorer(constant.fit(X, y), X, y, **problem.score_params)))
    return max(filter(np.isfinite, scores), default=None)
