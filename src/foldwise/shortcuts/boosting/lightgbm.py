"""LightGBM: bin each fold once, and fit one booster for all smaller numbers of rounds.

This calls the native interface with the settings that the estimator would pass it, which
also spares the estimator's checks: on small data they cost as much as the trees.
"""

from collections.abc import Collection, Iterator, Sequence
from numbers import Integral
from typing import Any, ClassVar

import lightgbm
import numpy as np
from joblib import cpu_count
from sklearn.utils.class_weight import compute_sample_weight

from foldwise import _sklearn
from foldwise._identity import identity
from foldwise._typing import Array, Matrix, Model, Params
from foldwise.shortcuts._base import Data, Predicted, Shortcut
from foldwise.shortcuts._inputs import features, labels, require, sample_weight, values
from foldwise.shortcuts._registry import register

# Parts of the native names for the rounds, early stopping, the kind of boosting and the like.
_OVERRIDES = ("iter", "round", "num_tree", "stop", "boost", "pred", "obj", "app", "loss", "thread")
_HARMLESS = {"boosting_type", "boost_from_average", "objective"}
_NOT_NATIVE = {"n_estimators", "class_weight", "importance_type", "n_jobs"}
_AFTER_BINNING = {
    "learning_rate",
    "num_leaves",
    "max_depth",
    "min_split_gain",
    "min_child_weight",
    "subsample",
    "subsample_freq",
    "colsample_bytree",
    "reg_alpha",
    "reg_lambda",
}


@register
class LightGBMShortcut(Shortcut):
    """One booster for all smaller numbers of rounds."""

    estimators = (lightgbm.LGBMClassifier, lightgbm.LGBMRegressor)
    shares = "the rounds and the binning"
    free: ClassVar = {"n_estimators": "smaller"}
    pays_alone = True

    def varies(self, estimator: Model) -> Collection[str]:
        require(estimator.boosting_type in ("gbdt", "goss"), "later rounds change earlier ones")
        names = _settings(estimator).keys() - _HARMLESS
        overridden = any(part in name for name in names for part in _OVERRIDES)
        require(not overridden, "a native parameter overrides the estimator's own")
        require(isinstance(estimator.objective, str | None), "its objective is a function")
        require(isinstance(estimator.random_state, Integral | None), "its seed is a generator")
        rounds = estimator.n_estimators
        require(isinstance(rounds, Integral), "its rounds are not a whole number")
        require(rounds > 0 and rounds is not True, "it has no rounds")
        return self.free.keys()

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        model, rows = estimators[0], [data.X, *data.queries]
        if not hasattr(data.X, "iloc"):
            require(not hasattr(data.X, "columns"), "X is a frame, but not of pandas")
            rows = features(
                model, data, dtype="numeric", accept_sparse=True, ensure_all_finite=False
            )
        classes, y = (
            labels(data.y) if type(model) is lightgbm.LGBMClassifier else (None, values(data.y))
        )
        require(y.ndim == 1, "y is not one column")
        require(len(y) > 1, "a fold has one row")
        weights = sample_weight(data, rows[0], None)
        if isinstance(model.class_weight, dict) and classes is not None:
            require(model.class_weight.keys() <= set(classes), "a weighted class is not in a fold")
        if model.class_weight is not None:
            by_class = compute_sample_weight(model.class_weight, data.y)
            weights = by_class if weights is None else weights * by_class
        params = _native(model, classes)
        # Only the last binning is kept: candidates that can share one mostly come in a row.
        key = identity({name: params[name] for name in sorted(params.keys() - _AFTER_BINNING)})
        binned_for, binned = data.memo.pop("lightgbm", (None, None))
        if binned_for != key or weights is not None:
            binned = lightgbm.Dataset(rows[0], y, weight=weights, params=params)
        most = max(each.n_estimators for each in estimators)
        booster, kept = _train(params, binned.set_label(y), most)
        data.memo["lightgbm"] = key if weights is None else None, binned
        for member, estimator in enumerate(estimators):
            iterations = kept[estimator.n_estimators - 1]
            stop = {"num_iteration": iterations, "num_threads": params["num_threads"]}
            outputs = [_respond(booster, X, stop, classes, data.methods) for X in rows[1:]]
            yield Predicted(member, outputs, classes, coded=classes is not None)


def _train(
    params: Params, binned: lightgbm.Dataset, rounds: int
) -> tuple[lightgbm.Booster, list[int]]:
    """Return a booster, and how many iterations it held after each round.

    A round that finds no split leaves none, and a later one, on other columns, still may.
    """
    kept: list[int] = []
    callbacks: Any = [lambda state: kept.append(state.model.current_iteration())]
    booster = lightgbm.train(
        params, binned, rounds, keep_training_booster=True, callbacks=callbacks
    )
    return booster, kept


def _settings(model: Model) -> Params:
    """Return the parameters, at a hundredth of the cost of ``get_params``."""
    return {name: value for name, value in vars(model).items() if not name.startswith("_")}


def _native(model: Model, classes: Array | None) -> Params:
    params = {name: value for name, value in _settings(model).items() if name not in _NOT_NATIVE}
    several = classes is not None and len(classes) > 2
    usual = "regression" if classes is None else "multiclass" if several else "binary"
    params["num_threads"] = _threads(model.n_jobs)
    params["objective"] = usual if model.objective is None else model.objective
    return params | ({"num_class": len(classes)} if classes is not None and several else {})


def _threads(n_jobs: int | None) -> int:
    if not n_jobs:  # left alone, LightGBM would take every core whatever the thread budget
        return int(min(_sklearn.openmp_threads(), cpu_count(only_physical_cores=True)))
    # These are threads, so joblib's backend has no say in their number.
    return n_jobs if n_jobs > 0 else int(max(1, cpu_count() + 1 + n_jobs))


def _respond(
    booster: lightgbm.Booster,
    X: Matrix,
    stop: dict[str, int],
    classes: Array | None,
    methods: Collection[str],
) -> Params:
    if classes is None:
        return {"predict": booster.predict(X, **stop)}
    outputs = {}
    if "decision_function" in methods:
        outputs["decision_function"] = booster.predict(X, raw_score=True, **stop)
    if len(outputs) < len(methods):
        shares = booster.predict(X, **stop)
        shares = np.column_stack([1.0 - shares, shares]) if shares.ndim == 1 else shares
        outputs |= {"predict_proba": shares, "predict": shares.argmax(axis=1)}
    return outputs
