"""Stacking and calibration on folds that walk forward in time.

Both fit a second stage to out-of-fold predictions of *every* row, and nothing comes before the
earliest rows. So here the second stage is fitted to the rows that have a past, and the base models
are then fitted to all of them, as usual. The result is an ordinary fitted scikit-learn model.
"""

from collections.abc import Callable
from functools import cache
from typing import cast

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import has_fit_parameter

from foldwise import _sklearn
from foldwise._typing import Indices, Model, Params, Samples
from foldwise.core.cv.groups import number_groups
from foldwise.engine.scoring.rows import take
from foldwise.engine.scoring.stand_ins import StandIn, all_outputs


def fit_forward(owner: Model) -> None:
    """Make an estimator and its clones fit in this way, if it is one of those two kinds."""
    kinds = {kind.__name__ for kind in type(owner).__mro__}
    stacks = not kinds.isdisjoint(["StackingClassifier", "StackingRegressor"])
    if stacks or ("CalibratedClassifierCV" in kinds and not owner.ensemble):
        owner.__class__ = _forward_class(type(owner))


def with_fit(kind: type, fit: Callable[..., Model]) -> type:
    """Return a subclass with another ``fit``, for an estimator and its clones to take on."""
    return type(
        kind.__name__, (kind,), {"fit": fit, "_original_class": kind, "__module__": kind.__module__}
    )


def restore_class(estimator: object) -> None:
    """Give an estimator the class back that `with_fit` was made from."""
    if original := vars(type(estimator)).get("_original_class"):
        estimator.__class__ = original


@cache
def _forward_class(kind: type) -> type:
    return with_fit(kind, _fit)


def _fit(
    self: Model, X: Samples, y: Samples, sample_weight: Samples | None = None, **params: object
) -> Model:
    restore_class(self)
    params |= {} if sample_weight is None else {"sample_weight": sample_weight}
    plan, stacks = self.cv.plan(X, y), hasattr(self, "estimators")
    if not plan.ordered:
        return self.fit(X, y, **params)
    given = self.estimators if stacks else [("estimator", _sklearn.calibrated_estimator(self))]
    bases = {name: base for name, base in given if base != "drop"}
    # A stack numbers the classes for its base models.
    target = number_groups(y) if stacks and is_classifier(self) and np.asarray(y).ndim == 1 else y
    routed = process_routing(self, "fit", **params) if _sklearn.routing_enabled() else None

    def fitted(name: str, rows: Indices) -> Model:
        own = routed[name].fit if routed else dict(params)
        if not (routed or stacks or has_fit_parameter(bases[name], "sample_weight")):
            own.pop("sample_weight", None)
        own = _sklearn.take_params(X, own, rows)
        return cast(Model, clone(bases[name]).fit(take(X, rows), take(target, rows), **own))

    models = {name: fitted(name, np.arange(_sklearn.count_rows(X))) for name in bases}
    stand_ins = {}
    for name, model in models.items():
        parts = [all_outputs(fitted(name, f.train), take(X, f.test)) for f in plan.folds]
        outputs = {method: np.concatenate([part[method] for part in parts]) for method in parts[0]}
        stand_ins[name] = StandIn(model, outputs, getattr(model, "classes_", None))
    tested = np.concatenate([fold.test for fold in plan.folds])
    weights = {} if sample_weight is None else {"sample_weight": take(sample_weight, tested)}
    settings: Params
    if stacks:
        settings = {"cv": "prefit", "estimators": [(k, stand_ins.get(k, v)) for k, v in given]}
    else:
        settings = {"cv": [(np.arange(len(tested)),) * 2], "estimator": stand_ins["estimator"]}
    before = {name: getattr(self, name) for name in (*settings, "n_jobs")}
    vars(self).update(settings, n_jobs=None)
    with config_context(enable_metadata_routing=False):
        self.fit(take(X, tested), take(y, tested), **weights)
    vars(self).update(before)
    _install(self, models)
    return self


def _install(wrapper: Model, models: dict[str, Model]) -> None:
    """Put the base models where a fitted wrapper holds their stand-ins."""
    first = next(iter(models.values()))
    if hasattr(wrapper, "estimators_"):
        wrapper.estimators_ = list(models.values())
        wrapper.named_estimators_.update(models)
    else:
        wrapper.calibrated_classifiers_[0].estimator = first
        vars(wrapper).update(_attribute(first, "n_features_in_"))
    vars(wrapper).update(_attribute(first, "feature_names_in_"))


def _attribute(model: Model, name: str) -> Params:
    return {name: getattr(model, name)} if hasattr(model, name) else {}
