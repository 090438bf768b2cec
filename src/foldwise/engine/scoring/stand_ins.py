"""What scikit-learn's scorers are handed in place of a fitted model."""

from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import get_tags

from foldwise.shortcuts import Predicted


def default_metric(model: Any) -> Any:
    """Return the metric behind a model's ``score`` method, if it is one of the usual two."""
    method = getattr(type(model), "score", None)
    if method is RegressorMixin.score:
        return r2_score
    # This one overrides the method only to document it.
    neighbors = getattr(method, "__module__", "") == "sklearn.neighbors._classification"
    return accuracy_score if method is ClassifierMixin.score or neighbors else None


class _StandIn:
    """Answers a scorer with predictions made earlier."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._model)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        predictions = self.predict(X)  # type: ignore[attr-defined]
        return default_metric(self._model)(y, predictions, sample_weight=sample_weight)


def answering(model: Any, answer: Predicted, query: int) -> Any:
    """Return a stand-in for a model, which gives its answer to one query whatever it is asked."""
    stand_in = _StandIn(model)
    if answer.classes is not None:
        vars(stand_in)["classes_"] = answer.classes
    for method, output in answer.outputs[query].items():
        if method == "predict" and answer.coded:
            output = answer.classes[output]

        def respond(X: Any, output: Any = output) -> Any:
            return output

        respond.__name__ = method  # scikit-learn reads the name to choose a column
        setattr(stand_in, method, respond)
    return stand_in


class Broken:
    """A model behind a step that could not transform the rows to score."""

    def __init__(self, model: Any, error: Exception) -> None:
        self._model, self._error = model, error

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._model, name)
        if name not in (
            "score",
            "predict",
            "predict_proba",
            "predict_log_proba",
            "decision_function",
        ):
            return attribute

        def fail(*args: Any, **kwargs: Any) -> None:
            raise self._error

        fail.__name__ = name
        return fail
