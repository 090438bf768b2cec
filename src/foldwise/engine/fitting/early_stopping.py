"""Early stopping for boosted models, on rows taken from the training fold.

A pipeline hands ``eval_set`` to its last step untransformed, and a fixed ``eval_set`` may
hold the very rows that are scored. So the stopping rows are set aside here, before any
step is fitted, and reach the model through the fitted steps.
"""

import warnings
from numbers import Integral
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

from foldwise import _sklearn
from foldwise._typing import Model, Params, Samples
from foldwise.core.cv.inner import stopping_split
from foldwise.core.cv.plan import CVPlan
from foldwise.engine.fitting.own_cv import inner_folds
from foldwise.engine.scoring.rows import take

_FRACTION = 0.1
# For each library: the keywords that bring stopping rows.
_ROWS = {"lightgbm": ("eval_set", "eval_X"), "xgboost": ("eval_set",), "sklearn": ("X_val",)}
# Its keywords for one value per training row, and their twins for the stopping rows.
_TWINS = {
    "lightgbm": {"sample_weight": "eval_sample_weight", "init_score": "eval_init_score"},
    "xgboost": {"sample_weight": "sample_weight_eval_set", "base_margin": "base_margin_eval_set"},
    "sklearn": {"sample_weight": "sample_weight_val"},
}
# Its names for the rounds to wait for a gain. The first one that is set counts.
_PATIENCE = {
    "lightgbm": (
        "early_stopping_round",
        "early_stopping",
        "n_iter_no_change",
        "early_stopping_rounds",
    ),
    "xgboost": ("early_stopping_rounds",),
}


def _library(model: Model) -> str | None:
    kind = type(model)
    library = kind.__module__.partition(".")[0]
    boosts = library != "sklearn" or kind.__name__.startswith("HistGradientBoosting")
    ranks = kind.__name__.endswith("Ranker")  # its stopping rows must be whole queries
    return library if library in _ROWS and boosts and not ranks else None


def stops_early(estimator: Model, fit_params: Params, cv: CVPlan, last: bool = False) -> bool:
    """Tell whether an estimator must be fitted with `fit_with_stopping`.

    `last` says that it ends a pipeline. Where scikit-learn's way is sound, it is kept.
    """
    model = estimator
    given = {name.rpartition("__")[2]: value for name, value in fit_params.items()}
    while isinstance(model, Pipeline) and model.steps:
        if _sklearn.transforms_metadata(model, given):
            return False
        model, last = model.steps[-1][1], True
    library = _library(model)
    if library is None:
        return False
    has_rows = any(given.get(name) is not None for name in _ROWS[library])
    if library == "sklearn":  # its own random split would cut through groups and time
        splits = model.early_stopping is True and model.validation_fraction is not None
        return last if has_rows else splits and cv.has_dependent_rows
    return _is_told_to_stop(model, library, given) and (last or not has_rows)


def _is_told_to_stop(model: Model, library: str, given: Params) -> bool:
    settings = vars(model)  # a hundredth of the cost of get_params
    patience = next((settings[name] for name in _PATIENCE[library] if name in settings), None)
    callbacks = [*(given.get("callbacks") or ()), *(settings.get("callbacks") or ())]
    return (isinstance(patience, Integral) and int(patience) > 0) or any(
        "EarlyStopping" in type(callback).__name__ for callback in callbacks
    )


def fit_with_stopping(estimator: Model, X: Samples, y: Samples, params: Params, cv: CVPlan) -> None:
    """Fit an estimator on some of the rows that `cv` describes, and stop it on the others."""
    holder, model = None, estimator
    while isinstance(model, Pipeline):
        holder, model = model, model.steps[-1][1]
    library = _library(model)
    assert library
    size = getattr(model, "validation_fraction", None) or _FRACTION
    fit, stop = stopping_split(cv, y, size, is_classifier(model))
    X_stop, y_stop = take(X, stop), take(y, stop)
    per_row = {
        keyword: take(np.asarray(value), stop)
        for name, value in params.items()
        if (keyword := name.rpartition("__")[2]) in _TWINS[library] and value is not None
    }
    X, y, params = take(X, fit), take(y, fit), _sklearn.take_params(X, params, fit)
    if holder is not None:
        name, catcher = holder.steps[-1][0], _Catcher(model)
        holder.steps = [*holder.steps[:-1], (name, catcher)]
        try:
            with inner_folds(estimator, cv, fit):
                estimator.fit(X, y, **params)
            X_stop = estimator.predict(X_stop)
        finally:
            holder.steps[-1] = (name, model)
        X, y, params = catcher.caught_
    keywords = (*_ROWS[library], "eval_y", "y_val", *_TWINS[library].values())
    if unused := [name for name in keywords if params.pop(name, None) is not None]:
        warnings.warn(
            f"{unused[0]} is not used: it would skip the pipeline's steps, and may hold rows "
            "that are scored. The model stops on rows from its training fold. Leave it out.",
            stacklevel=2,
        )
    per_row = {name: value for name, value in per_row.items() if params.get(name) is not None}
    with warnings.catch_warnings():
        # LightGBM 4.7 recommends eval_X and eval_y, but does not encode the labels in eval_y.
        warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
        model.fit(X, y, **_arguments(library, X_stop, y_stop, per_row) | params)


def _arguments(library: str, X: Samples, y: Samples, per_row: Params) -> Params:
    twins = {_TWINS[library][name]: value for name, value in per_row.items()}
    if library == "sklearn":
        return {"X_val": X, "y_val": y} | twins
    quiet: Params = {"verbose": False} if library == "xgboost" else {}
    return {"eval_set": [(X, y)]} | {name: [value] for name, value in twins.items()} | quiet


class _Catcher(BaseEstimator):  # type: ignore[misc]
    """Stands in for a pipeline's last step, to catch what would have reached it."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def fit(self, X: Samples, y: Samples, **params: object) -> Self:
        self.caught_ = X, y, params
        return self

    def predict(self, X: Samples) -> Samples:
        return X

    def get_metadata_routing(self) -> MetadataRouter:
        return get_routing_for_object(self.model)
