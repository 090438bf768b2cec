"""What scikit-learn's scorers are handed in place of a fitted model."""

from collections.abc import Mapping
from typing import Self, cast

import numpy as np
from sklearn.utils import Tags, get_tags

from foldwise._typing import Array, Estimator, Model, Samples
from foldwise.core.metrics.scorers import default_metric
from foldwise.engine.copies import own_copy
from foldwise.shortcuts import Predicted

_PREDICTING = ("predict", "predict_proba", "decision_function")


class StandIn:
    """A fitted model's tags and classes, with predictions made earlier for one set of rows."""

    def __init__(
        self, model: Estimator, outputs: Mapping[str, Array], classes: Array | None
    ) -> None:
        self._model = model
        if classes is not None:
            self.classes_ = classes
        for method, output in outputs.items():

            def respond(X: object, output: Array = output) -> Array:
                return cast(Array, own_copy(output))  # a metric may write into it

            respond.__name__ = method  # scikit-learn reads the name to choose a column
            setattr(self, method, respond)

    @classmethod
    def of(cls, model: Estimator, answer: Predicted, query: int) -> Self:
        """Return the stand-in that gives a shortcut's answer to one query."""
        outputs = answer.outputs[query]
        if answer.coded and "predict" in outputs:
            outputs = outputs | {"predict": answer.classes[outputs["predict"]]}
        return cls(model, outputs, answer.classes)

    def fit(self, X: object, y: object, sample_weight: object = None) -> Self:
        return self

    def score(self, X: object, y: Samples, sample_weight: Samples | None = None) -> float:
        metric = default_metric(self._model)
        assert metric
        return metric(y, vars(self)["predict"](X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._model)

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


def all_outputs(model: Estimator, X: Samples) -> dict[str, Array]:
    """Return what each of a fitted model's prediction methods gives for some rows."""
    methods = [name for name in _PREDICTING if hasattr(model, name)]
    return {name: np.asarray(getattr(model, name)(X)) for name in methods}


class BrokenModel:
    """A model behind a step that could not transform the rows to score."""

    def __init__(self, model: Model, error: Exception) -> None:
        self._model, self._error = model, error

    def __getattr__(self, name: str) -> object:
        attribute = getattr(self._model, name)
        if name not in (*_PREDICTING, "score", "predict_log_proba"):
            return attribute

        def fail(*args: object, **kwargs: object) -> None:
            raise self._error

        fail.__name__ = name
        return fail
