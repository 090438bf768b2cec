"""The metric: a default that suits the target, and the scorer that honours the positive label."""

from typing import Any

import numpy as np

from foldwise.errors import InputError
from foldwise.table.names import suggestion
from foldwise.table.parsing.cells import Rows
from foldwise.table.target import Target

_SHORT_NAMES = {
    "auc": "roc_auc",
    "mae": "neg_mean_absolute_error",
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
}
_OF_POSITIVE_CLASS = {"f1", "precision", "recall", "jaccard", "average_precision"}
_REGRESSION_WORDS = ("r2", "error", "variance", "deviance")


def choose_metric(target: Target, train: Rows, wanted: str | None) -> str:
    """Return the scorer name that the user means, or the default for these training rows."""
    if wanted is not None:
        return _checked(_find_scorer(wanted), target)
    if target.classes is None:
        return "r2"
    counts = np.bincount(target.values[train], minlength=len(target.classes))
    if len(counts) > 2:
        return "accuracy" if counts.max() <= 3 * counts.min() else "balanced_accuracy"
    is_rare = counts[target.classes.index(target.positive)] < counts.sum() / 10
    return "average_precision" if is_rare else "roc_auc"


def make_scoring(metric: str, positive: Any) -> Any:
    """Return the metric's name, or a scorer where it has to be told the positive label."""
    from sklearn import metrics

    if positive is None or positive == 1:
        return metric
    if metric == "neg_brier_score":
        options = {"greater_is_better": False, "response_method": "predict_proba"}
        return metrics.make_scorer(metrics.brier_score_loss, pos_label=positive, **options)
    if metric not in _OF_POSITIVE_CLASS:
        return metric
    method = ("decision_function", "predict_proba") if "average" in metric else "predict"
    score = getattr(metrics, f"{metric}_score")
    return metrics.make_scorer(score, response_method=method, pos_label=positive)


def _find_scorer(wanted: str) -> str:
    from sklearn.metrics import get_scorer_names

    names, key = get_scorer_names(), str(wanted).casefold().replace("-", "_")
    for name in (key, f"neg_{key}", _SHORT_NAMES.get(key)):
        if name in names:
            return str(name)
    raise InputError(
        f"--metric: {wanted!r} is not a scikit-learn scorer.{suggestion(key, names)} "
        "Common ones are accuracy, roc_auc, f1, neg_log_loss, r2 and neg_mean_absolute_error."
    )


def _checked(metric: str, target: Target) -> str:
    for_regression = any(word in metric for word in _REGRESSION_WORDS)
    if for_regression != (target.classes is None):
        task, example = ("classification", "accuracy") if for_regression else ("regression", "r2")
        raise InputError(f"--metric {metric} does not score {task}. Try {example}, or set --task.")
    is_binary_only = metric in _OF_POSITIVE_CLASS | {"roc_auc"} or "likelihood" in metric
    if is_binary_only and len(target.classes or []) > 2:
        other = {"roc_auc": "roc_auc_ovr"}.get(metric, "f1_macro")
        raise InputError(f"--metric {metric} needs two classes, and there are more. Try {other}.")
    if metric.endswith("_samples"):
        raise InputError(f"--metric {metric} needs several labels a row. Try f1_macro.")
    return metric
