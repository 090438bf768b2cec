"""Early stopping for boosted models, on rows taken from the training fold.

Pipelines and other wrappers hand ``eval_set`` on untransformed, and a fixed ``eval_set`` may hold
the very rows that are scored. So for one fit, each boosted model sets aside some of the rows that
reach it. If it ends a pipeline, the pipeline does so, before any of its steps is fitted.
"""

import warnings
from collections.abc import Iterator
from functools import wraps
from inspect import signature
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

from foldwise import _sklearn
from foldwise._identity import SCALARS, is_estimator
from foldwise._typing import Model, Params, Samples
from foldwise.core.cv.inner import stopping_split
from foldwise.core.cv.plan import CVPlan
from foldwise.engine.fitting.boosters import (
    ROWS,
    TWINS,
    is_told_to_stop,
    library_of,
    stopping_arguments,
)
from foldwise.engine.fitting.forward import restore_class, with_fit
from foldwise.engine.fitting.own_cv import KnownRows, inner_folds
from foldwise.engine.scoring.rows import take

_FRACTION = 0.1
# The wrappers of these modules pass on columns and target as they are, so an eval_set suits.
_TRANSPARENT = ("sklearn.calibration", "sklearn.ensemble", "sklearn.model_selection")


def stopping_parts(
    estimator: object, fit_params: Params, cv: CVPlan, transformed: bool = False
) -> list[Model]:
    """List the boosted models within an estimator, or their pipelines, that need stopping rows.

    `transformed` says that steps come before it. Where scikit-learn's way is right, it is kept.
    """
    given = {name.rpartition("__")[2]: value for name, value in fit_params.items()}

    def within(part: object, transformed: bool) -> Iterator[Model]:
        if isinstance(part, list | tuple | dict):
            for item in part.values() if isinstance(part, dict) else part:
                if not isinstance(item, SCALARS):
                    yield from within(item, transformed)
        elif is_estimator(part):
            *pipelines, model = _ends(part)
            if any(_sklearn.transforms_metadata(each, given) for each in pipelines):
                return
            if _needs_rows(model, given, cv, transformed or bool(pipelines)):
                yield part
                yield from within([each.steps[:-1] for each in pipelines], True)
            elif _is_wrapper(part):
                changes = not type(part).__module__.startswith(_TRANSPARENT)
                yield from within(vars(part), transformed or changes)

    return list(within(estimator, transformed))


def _ends(estimator: Model) -> list[Model]:
    """Return an estimator, its last step if it is a pipeline, that one's last step, and so on."""
    is_pipeline = isinstance(estimator, Pipeline) and estimator.steps
    return [estimator, *_ends(estimator.steps[-1][1])] if is_pipeline else [estimator]


def _is_wrapper(estimator: Model) -> bool:
    """Tell whether it may fit the estimators in it. A user's own wrapper sees to them itself."""
    known = type(estimator).__module__.startswith(("sklearn.", "imblearn."))
    return isinstance(estimator, Pipeline) or (known and not _sklearn.is_frozen(estimator))


def _needs_rows(model: Model, given: Params, cv: CVPlan, transformed: bool) -> bool:
    if (library := library_of(model)) is None:
        return False
    if any(given.get(name) is not None for name in ROWS[library]):
        return transformed and (library == "sklearn" or is_told_to_stop(model, library, given))
    # scikit-learn's own random split serves, unless it would cut through groups or time.
    splits_itself = library == "sklearn" and not cv.has_dependent_rows
    return not splits_itself and is_told_to_stop(model, library, given)


def fit_with_stopping(estimator: Model, X: Samples, y: Samples, params: Params, cv: CVPlan) -> None:
    """Fit an estimator on the rows that `cv` describes, and stop its boosted models on some."""
    rows = np.arange(_sklearn.count_rows(X))
    known, parts = KnownRows(cv.subset(rows)), stopping_parts(estimator, params, cv)
    with inner_folds(estimator, cv, rows, known):
        for part in {id(each): each for each in parts}.values():
            part.__class__ = _stopping_class(type(part), known)
        estimator.fit(X, y, **params)


def _stopping_class(kind: type[Model], known: KnownRows) -> type:
    @wraps(kind.fit)  # wrappers read from the signature whether it takes weights
    def fit(self: Model, X: Samples, y: Samples, *args: object, **params: object) -> Model:
        restore_class(self)
        params |= dict(zip(list(signature(self.fit).parameters)[2:], args, strict=False))
        _fit_and_stop(self, X, y, params, known)
        return self

    return with_fit(kind, fit)


def _fit_and_stop(
    estimator: Model, X: Samples, y: Samples, params: Params, known: KnownRows
) -> None:
    *pipelines, model = _ends(estimator)
    library, cv = library_of(model), known.plan_of(X, type(model).__name__)
    assert library
    size = getattr(model, "validation_fraction", None) or _FRACTION
    fit, stop = stopping_split(cv, y, size, is_classifier(model))
    known.plans.setdefault(len(fit), cv.subset(fit))
    X_stop, y_stop = take(X, stop), take(y, stop)
    fitted, stopping = (_sklearn.take_params(X, params, rows) for rows in (fit, stop))
    X, y, params = take(X, fit), take(y, fit), dict(fitted)
    if pipelines:
        holder, catcher = pipelines[-1], _Catcher(model)
        name = holder.steps[-1][0]
        holder.steps = [*holder.steps[:-1], (name, catcher)]
        try:
            X_stop = estimator.fit(X, y, **params).predict(X_stop)
        finally:
            holder.steps[-1] = (name, model)
        X, y, params = catcher.caught_
    keywords = (*ROWS[library], "eval_y", "y_val", *TWINS[library].values())
    ignored = [name for name in keywords if name not in TWINS[library]]
    if unused := [name for name in ignored if params.pop(name, None) is not None]:
        warnings.warn(
            f"{unused[0]} is not used: it would skip the steps before the model, and may hold rows "
            "that are scored. The model stops on rows from its training fold. Leave it out.",
            stacklevel=2,
        )
    # Several steps may take weights. The model's own are those that have reached it.
    per_row = {
        keyword: np.asarray(stopping[name])
        for keyword in TWINS[library]
        for name, value in fitted.items()
        if value is not None and value is params.get(keyword)
    }
    arguments = stopping_arguments(model, library, X_stop, y_stop, per_row, params)
    with warnings.catch_warnings():
        # LightGBM 4.7 recommends eval_X and eval_y, but does not encode the labels in eval_y.
        warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
        model.fit(X, y, **arguments | params)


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
