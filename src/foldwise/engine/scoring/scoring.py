"""From a model's outputs to its scores.

A scorer from ``make_scorer``, or the usual ``score`` method, needs only predictions. These
are made once for all metrics, and scored in batches where there is a `VectorizedMetric`.
Otherwise scikit-learn's scorer reads them from a stand-in for the model.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, cast

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing

from foldwise import _sklearn
from foldwise._identity import is_library_code
from foldwise._typing import Array, Floats, Model, Samples, Scorer, Scores
from foldwise.core.metrics.formulas import (
    VectorizedMetric,
    classification_metric,
    regression_metric,
)
from foldwise.core.metrics.scorers import deciding_metric, default_metric
from foldwise.engine.copies import copy_rows, own_copy
from foldwise.engine.problem import Problem
from foldwise.engine.scoring.rows import EncodedTarget, RowSubset
from foldwise.engine.scoring.stand_ins import StandIn
from foldwise.shortcuts import Predicted

_METHODS = {
    "value": ("predict",),
    "label": ("predict",),
    "rank": ("decision_function", "predict_proba"),
    "probability": ("predict_proba",),
}
# The metrics that round exactly as scikit-learn's do in single precision.
_SAME_IN_SINGLE = (
    "r2",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
)


class FailedScore(float):
    """The ``error_score`` of a scorer that raised, told apart from a real score of that value."""


class Responses(NamedTuple):
    """How the scorers read one kind of model: a method and maybe a fast metric for each."""

    methods: tuple[str, ...]
    metrics: tuple[VectorizedMetric | None, ...]


class BatchScorer:
    """The scorers of one problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.scorers = _sklearn.scorers_by_name(problem.scorer)
        deciding = deciding_metric(self.scorers, problem.requested_metric)
        self.kept_name = deciding if problem.keeps_predictions else None
        self.trusted = is_library_code(list(self.scorers.values()))
        self.target = EncodedTarget(problem.y)
        self.weighted = self._who_gets_weights()
        self._responses: dict[Hashable, Responses] = {}

    def responses(self, model: Model) -> Responses | None:
        """Return how a model is scored from its predictions, or None if that is not enough."""
        if self.problem.config["array_api_dispatch"]:
            return None
        if self.problem.collect:
            method = self.problem.collected_method
            usable = method and hasattr(model, method) and hasattr(model, "__sklearn_tags__")
            return Responses((str(method),), ()) if usable else None
        parts = [part for each in self.scorers.values() if (part := self._parts(each, model))]
        methods = tuple(next((m for m in part.methods if hasattr(model, m)), "") for part in parts)
        if (
            len(parts) < len(self.scorers)
            or not all(methods)
            or not hasattr(model, "__sklearn_tags__")
        ):
            return None
        key = (get_tags(model).estimator_type, methods, *(part.function for part in parts))
        if key not in self._responses:
            pairs = zip(parts, methods, strict=True)
            metrics = tuple(self._metric(model, part, method) for part, method in pairs)
            self._responses[key] = Responses(methods, metrics)
        return self._responses[key]

    def kept_metric(self, model: Model) -> VectorizedMetric | None:
        """Return the fast form of the metric whose predictions are kept for a model."""
        if self.kept_name is None or not (responses := self.responses(model)):
            return None
        return responses.metrics[list(self.scorers).index(self.kept_name)]

    def _parts(self, scorer: Scorer, model: Model) -> _sklearn.ScorerParts | None:
        if not _sklearn.is_default_scorer(scorer):
            return _sklearn.scorer_parts(scorer)
        function = default_metric(model)
        if function and self.problem.score_params and _sklearn.routing_enabled():
            # Routed metadata may be meant for something other than the metric's weights.
            names = self.problem.score_params.keys()
            weighted = get_routing_for_object(model).consumes("score", names)
            function = function if names == weighted == {"sample_weight"} else None
        return _sklearn.ScorerParts(function, {}, 1, ("predict",)) if function else None

    def _metric(
        self, model: Model, parts: _sklearn.ScorerParts, method: str
    ) -> VectorizedMetric | None:
        (function, kwargs, sign, _), metric = parts, None
        if is_regressor(model) and self.target.values is not None:
            metric = regression_metric(function, kwargs, sign)
        elif is_classifier(model) and self.target.labels and len(self.target.labels[0]) > 1:
            metric = classification_metric(function, kwargs, sign, self.target.labels[0].tolist())
        return metric if metric and method in _METHODS[metric.reads] else None

    def _who_gets_weights(self) -> dict[str, bool] | None:
        """Tell for each scorer whether it is weighted; None if other metadata is involved."""
        params, scorer = self.problem.score_params, self.problem.scorer
        if not params:
            return dict.fromkeys(self.scorers, False)
        weights = np.asarray(params.get("sample_weight"))
        usable = weights.shape == (_sklearn.count_rows(self.problem.X),) and (
            weights.dtype == float or weights.dtype.kind in "iu"
        )
        if len(params) > 1 or not usable or not (np.isfinite(weights) & (weights >= 0)).all():
            return None
        if isinstance(scorer, _sklearn.MultimetricScorer) and _sklearn.routing_enabled():
            routed = process_routing(scorer, "score", **params)
            if any(routed[name].score.keys() - {"sample_weight"} for name in self.scorers):
                return None
            return {name: bool(routed[name].score) for name in self.scorers}
        return dict.fromkeys(self.scorers, True)

    def stack(
        self, answers: Sequence[Predicted], query: int, method: str, metric: VectorizedMetric
    ) -> Array | None:
        """Return the answers' predictions as a metric takes them, or None if they are unusual."""
        outputs = [answer.outputs[query][method] for answer in answers]
        if not isinstance(outputs[0], np.ndarray) or len({each.dtype for each in outputs}) > 1:
            return None
        P = np.array(outputs)
        if metric.reads == "value":
            return P if P.ndim == 2 and P.dtype.kind == "f" else None
        assert self.target.labels
        classes, own = self.target.labels[0], answers[0].classes
        if not isinstance(own, np.ndarray) or (own.dtype.kind in "OU") != (
            classes.dtype.kind in "OU"
        ):
            return None
        if metric.reads == "label":
            labels = own if answers[0].coded else P
            if P.ndim != 2 or (labels.dtype.kind in "OU") != (classes.dtype.kind in "OU"):
                return None
            codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
            if not (classes[codes] == labels).all():
                return None
            codes = codes.astype(np.min_scalar_type(len(classes)))
            return codes[P] if answers[0].coded else codes
        if not np.array_equal(own, classes) or P.dtype.kind != "f" or not np.isfinite(P).all():
            return None
        if method == "decision_function":
            return (P if metric.positive else -P) if P.ndim == 2 else None
        if P.shape[2:] != (len(classes),):
            return None
        return P[:, :, metric.positive].copy() if len(classes) == 2 else P

    def score_predictions(
        self, model: Model, answers: Sequence[Predicted], query: int, rows: RowSubset
    ) -> tuple[list[Scores], Array | None]:
        """Score answers of one fit on one query. Also return the predictions to keep."""
        responses = self.responses(model)
        assert responses
        table = np.full((len(self.scorers), len(answers)), np.nan)
        kept = None
        for i, (name, method, metric) in enumerate(zip(self.scorers, *responses, strict=True)):
            if metric and (P := self.stack(answers, query, method, metric)) is not None:
                kept = P if name == self.kept_name else kept
                table[i] = self.fast_scores(name, metric, P, rows)
        finite = np.isfinite(table).all(axis=0).tolist()
        scores = [
            fast if ok else self.score_model(StandIn.of(model, answer, query), None, rows)
            for answer, fast, ok in zip(answers, self.as_scores(table), finite, strict=True)
        ]
        return scores, kept

    def fast_scores(
        self, name: str, metric: VectorizedMetric, P: Array, rows: RowSubset
    ) -> Floats | float:
        """Score stacked predictions, or return NaN where only scikit-learn can tell."""
        y = self.target.read_by(metric)[rows.target_rows]
        if self.weighted is None or P.shape[1] != len(y) or not len(y):
            return np.nan
        rounds = metric.reads in ("value", "probability") or metric.name == "average_precision"
        if rounds and P.dtype != float:
            if metric.name not in _SAME_IN_SINGLE or P.dtype != np.float32 or self.weighted[name]:
                return np.nan
            dtype = _sklearn.metric_dtype(cast(Samples, self.problem.y), P.dtype)
            y, P = y.astype(dtype), P.astype(dtype)
        # scikit-learn needs every class present.
        if metric.reads in ("rank", "probability") and len(np.unique(y)) < metric.n_classes:
            return np.nan
        if metric.reads == "probability" and not _are_probabilities(P):
            return np.nan
        if metric.name == "balanced_accuracy" and y.min() == y.max():
            return np.nan
        w = np.asarray(rows.params["sample_weight"], float) if self.weighted[name] else None
        return metric.score(y, P, w)

    def as_scores(self, table: Array) -> list[Scores]:
        """Turn an array of shape (scorers, candidates) into what the scorer would return."""
        if isinstance(self.problem.scorer, _sklearn.MultimetricScorer):
            return [dict(zip(self.scorers, column, strict=True)) for column in table.T.tolist()]
        return table[0].tolist()  # type: ignore[no-any-return]

    def score_model(self, model: object, X: Samples | None, rows: RowSubset) -> Scores:
        """Let scikit-learn score a fitted model."""
        scorer, failure = self.problem.scorer, self.problem.error_score
        failure = failure if failure == "raise" else FailedScore(failure)
        y, params = copy_rows(rows.y), own_copy(rows.params)
        scores = _sklearn.apply_scorer(model, X, y, scorer, params, failure)
        return scores  # type: ignore[no-any-return]


def _are_probabilities(P: Array) -> bool:
    return bool(P.min() >= 0 and P.max() <= 1 and (P.ndim == 2 or abs(P.sum(2) - 1).max() < 1e-9))
