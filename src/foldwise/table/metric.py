"""A table's metric: the one that the user names, or a default that suits the target."""

from typing import cast

import numpy as np

from foldwise._typing import Indices, Label
from foldwise.core.metrics.metric import Metric
from foldwise.errors import InputError
from foldwise.table.names import suggestion
from foldwise.table.target import Target

_SHORT_NAMES = {
    "auc": "roc_auc",
    "mae": "neg_mean_absolute_error",
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
}


def choose_metric(target: Target, train: Indices, wanted: str | None) -> str:
    """Return the scorer name that the user means, or the default for these training rows."""
    if wanted is not None:
        return _checked(_find_scorer(wanted), target)
    if target.classes is None:
        return "r2"
    counts = np.bincount(target.values[train], minlength=len(target.classes))
    if len(counts) > 2:
        return "accuracy" if counts.max() <= 3 * counts.min() else "balanced_accuracy"
    is_rare = counts[target.classes.index(cast(Label, target.positive))] < counts.sum() / 10
    return "average_precision" if is_rare else "roc_auc"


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
    for_regression = Metric(metric).is_for_regression
    if for_regression != (target.classes is None):
        task, example = ("classification", "accuracy") if for_regression else ("regression", "r2")
        raise InputError(f"--metric {metric} does not score {task}. Try {example}, or set --task.")
    if Metric(metric).needs_two_classes and len(target.classes or []) > 2:
        other = {"roc_auc": "roc_auc_ovr"}.get(metric, "f1_macro")
        raise InputError(f"--metric {metric} needs two classes, and there are more. Try {other}.")
    if metric.endswith("_samples"):
        raise InputError(f"--metric {metric} needs several labels a row. Try f1_macro.")
    return metric
