"""Early stopping for boosted models, on rows taken from the training fold.

A pipeline hands ``eval_set`` to its last step untransformed, and a fixed ``eval_set`` may
hold the very rows that are scored. So the stopping rows are set aside here, before any
step is fitted, and reach the model through the fitted steps.
"""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from foldwise import _sklearn
from foldwise.engine.problem import Array, Params, Problem
from foldwise.engine.rows import take

_FRACTION = 0.1
# For each library: the keywords for the stopping rows, their target and their weights.
_KEYWORDS = {
    "lightgbm": ("eval_set", "eval_X", "eval_y", "eval_sample_weight"),
    "xgboost": ("eval_set", "sample_weight_eval_set"),
    "sklearn": ("X_val", "y_val", "sample_weight_val"),
}


def _library(model: Any) -> str | None:
    kind = type(model)
    library = kind.__module__.partition(".")[0]
    boosts = library != "sklearn" or kind.__name__.startswith("HistGradientBoosting")
    return library if library in _KEYWORDS and boosts else None


def stops_early(estimator: Any, problem: Problem, last: bool = False) -> bool:
    """Tell whether an estimator must be fitted with `fit_with_stopping`.

    `last` says that it ends a pipeline. Where scikit-learn's way is sound, it is kept.
    """
    model = estimator
    given = {name.rpartition("__")[2]: value for name, value in problem.fit_params.items()}
    while isinstance(model, Pipeline) and model.steps:
        if _sklearn.transforms_metadata(model, given):
            return False
        model, last = model.steps[-1][1], True
    library = _library(model)
    if library is None:
        return False
    has_rows = not given.keys().isdisjoint(_KEYWORDS[library])
    if library == "sklearn":  # its own random split would cut through groups and time
        dependent = problem.groups is not None or problem.ordered
        return last if has_rows else model.early_stopping is True and dependent
    settings = vars(model) | getattr(model, "kwargs", {})  # a hundredth of the cost of get_params
    callbacks = [*(given.get("callbacks") or ()), *(settings.get("callbacks") or ())]
    stops = any("EarlyStopping" in type(callback).__name__ for callback in callbacks) or any(
        value and name.startswith(("early_stopping", "n_iter_no_change")) and "delta" not in name
        for name, value in settings.items()
    )
    return stops and (last or not has_rows)


def fit_with_stopping(
    estimator: Any, X: Any, y: Any, params: Params, problem: Problem, rows: Any
) -> None:
    """Fit an estimator on some of the problem's `rows`, and stop it on the others."""
    holder, model = None, estimator
    while isinstance(model, Pipeline):
        holder, model = model, model.steps[-1][1]
    groups = None if problem.groups is None else np.asarray(problem.groups)[rows]
    fit, stop = _set_aside(model, y, groups, problem.ordered)
    X_stop, y_stop = take(X, stop), take(y, stop)
    weights = [
        take(np.asarray(value), stop)
        for name, value in params.items()
        if name.endswith("sample_weight") and "eval_" not in name and value is not None
    ]
    X, y, params = take(X, fit), take(y, fit), _sklearn.take_params(X, params, fit)
    if holder is not None:
        name, catcher = holder.steps[-1][0], _Catcher(model)
        holder.steps = [*holder.steps[:-1], (name, catcher)]
        try:
            X_stop = estimator.fit(X, y, **params).predict(X_stop)
        finally:
            holder.steps[-1] = (name, model)
        X, y, params = catcher.caught_
    library = _library(model)
    assert library
    if unused := [name for name in _KEYWORDS[library] if params.pop(name, None) is not None]:
        warnings.warn(
            f"{unused[0]} is not used: it would skip the pipeline's steps, and may hold rows "
            "that are scored. The model stops on rows from its training fold. Leave it out.",
            stacklevel=2,
        )
    weight = weights[-1] if weights and params.get("sample_weight") is not None else None
    model.fit(X, y, **_arguments(library, X_stop, y_stop, weight) | params)


def _arguments(library: str, X: Any, y: Any, weight: Array | None) -> Params:
    listed = None if weight is None else [weight]
    if library == "lightgbm":
        return {"eval_X": X, "eval_y": y, "eval_sample_weight": listed}
    if library == "xgboost":
        return {"eval_set": [(X, y)], "sample_weight_eval_set": listed, "verbose": False}
    return {"X_val": X, "y_val": y, "sample_weight_val": weight}


def _set_aside(model: Any, y: Any, groups: Array | None, ordered: bool) -> tuple[Array, Array]:
    """Return the rows to fit on and to stop on: the latest, whole groups, or a fair sample."""
    rows = np.arange(_sklearn.count_rows(y))
    size = getattr(model, "validation_fraction", None) or _FRACTION
    if ordered:
        return train_test_split(rows, test_size=size, shuffle=False)  # type: ignore[no-any-return]
    if groups is not None:
        size = size if size < 1 else size / len(rows)
        return next(GroupShuffleSplit(1, test_size=size, random_state=0).split(rows, groups=groups))  # type: ignore[no-any-return]
    strata = None
    if is_classifier(model) and np.ndim(y) == 1:
        _, strata, counts = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
        size = max(len(counts), int(np.ceil(size * len(rows))) if size < 1 else size)
        rows, strata = rows[counts[strata] > 1], strata[counts[strata] > 1]
    stop = np.sort(train_test_split(rows, test_size=size, stratify=strata, random_state=0)[1])
    return np.delete(np.arange(_sklearn.count_rows(y)), stop), stop


class _Catcher(BaseEstimator):  # type: ignore[misc]
    """Stands in for a pipeline's last step, to catch what would have reached it."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        self.caught_ = X, y, params
        return self

    def predict(self, X: Any) -> Any:
        return X

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.model)
