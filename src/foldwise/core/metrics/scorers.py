"""Which of a search's scorers decides, and which metric a scorer computes."""

from collections.abc import Collection, Mapping
from typing import cast

from sklearn import metrics
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from foldwise import _sklearn
from foldwise._typing import Scorer, Scoring
from foldwise.core.metrics.formulas import MetricFunction, scorer_name
from foldwise.core.metrics.metric import Metric
from foldwise.errors import InputError


def requested_metric(refit: object) -> str | None:
    """Return the name of the metric that a search's ``refit`` asks for, if it names one."""
    name = refit if isinstance(refit, str) else getattr(refit, "metric", None)
    return name if isinstance(name, str) else None


def deciding_metric(names: Collection[str], requested: str | None) -> str:
    """Return which of a search's metrics decides: the one requested, or else the first."""
    return requested if requested and requested in names else next(iter(names))


def deciding_scoring(scoring: Scoring, requested: str | None) -> str | Scorer | None:
    """Cut a search's ``scoring`` down to the metric that decides, unless it is one function."""
    if scoring is None or isinstance(scoring, str) or callable(scoring):
        return scoring
    require_metric(names := list(scoring), requested)
    name = deciding_metric(names, requested)
    return scoring[name] if isinstance(scoring, Mapping) else name


def require_metric(names: Collection[str], requested: str | None) -> None:
    """Refuse a metric that the search does not have."""
    if requested is not None and requested not in names:
        raise InputError(f"The search has no metric {requested!r}. Choose one of {list(names)}.")


def metric_of(scorer: Scorer | None, model: object, otherwise: str = "score") -> Metric:
    """Return the metric that a scorer computes for a model, the last step of any pipeline."""
    if _sklearn.is_default_scorer(scorer):
        function = default_metric(model)
        return Metric(scorer_name(function, 1) if function else otherwise)
    if parts := _sklearn.scorer_parts(scorer):
        name, average = scorer_name(parts.function, parts.sign), parts.kwargs.get("average")
        if name.isidentifier() and name != "neg_":
            return Metric(name if average in (None, "binary") else f"{name}_{average}")
    return Metric(otherwise)


def default_metric(model: object) -> MetricFunction | None:
    """Return the metric behind a model's ``score`` method, if it is one of the usual two."""
    method = getattr(type(model), "score", None)
    if method is RegressorMixin.score:
        return cast("MetricFunction | None", r2_score)
    # This one overrides the method only to document it.
    neighbors = getattr(method, "__module__", "") == "sklearn.neighbors._classification"
    return accuracy_score if method is ClassifierMixin.score or neighbors else None


def make_scoring(metric: str, positive: object) -> str | Scorer:
    """Return the metric's name, or a scorer where it has to be told the positive label."""
    if positive is None or positive == 1:
        return metric
    if metric == "neg_brier_score":
        options = {"greater_is_better": False, "response_method": "predict_proba"}
        return cast(
            "str | Scorer",
            metrics.make_scorer(metrics.brier_score_loss, pos_label=positive, **options),
        )
    if not Metric(metric).needs_positive_class:
        return metric
    method = ("decision_function", "predict_proba") if Metric(metric).is_ranking else "predict"
    score = getattr(metrics, f"{metric}_score")
    return cast(
        "str | Scorer", metrics.make_scorer(score, response_method=method, pos_label=positive)
    )


def needs_probabilities(scoring: str | Scorer) -> bool:
    """Tell whether a scorer calls ``predict_proba`` and nothing else."""
    parts = _sklearn.scorer_parts(metrics.get_scorer(scoring))
    return parts is not None and parts.methods == ("predict_proba",)
