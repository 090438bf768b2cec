"""Faults of the data, or of how it was split, that make a cross-validated score mislead."""

from typing import TYPE_CHECKING

import numpy as np

from foldwise._typing import Array, Indices, Label, Samples
from foldwise.analysis.checks.duplicates import (
    chance_explains,
    columns_of,
    duplicate_clusters,
    value_keys,
)
from foldwise.core.finding import Finding
from foldwise.core.metrics.metric import Metric

if TYPE_CHECKING:  # reading a table does not wait for scikit-learn
    from foldwise.core.cv.plan import CVPlan


def data_findings(
    X: Samples, y: Samples | None, cv: "CVPlan", metric: Metric, classifier: bool
) -> list[Finding]:
    """Check the data that a search was run on. `classifier` says that `y` holds class labels."""
    found = [duplicate_rows(X, y, cv), prescaled(X)]
    target = np.asarray(y)
    if target.ndim == 1 or target.shape[1:] == (1,):
        target = target.ravel()
        found.append(sorted_target(target, cv, classifier=classifier))
        if classifier:
            single_rows = all(len(fold.test) < 2 for fold in cv.folds)
            n_folds = 0 if single_rows else round(cv.folds_per_repeat)
            found += [rare_class(target, n_folds), imbalance(target, metric)]
    return [finding for finding in found if finding]


def sorted_target(y: Array, cv: "CVPlan", *, classifier: bool) -> Finding | None:
    """Report folds that are blocks of consecutive rows between which the target differs."""
    from scipy.special import chdtrc

    tests = [fold.test for fold in cv.folds]
    if cv.ordered or len(tests) < 2 or any(len(t) < 2 or np.ptp(t) + 1 != len(t) for t in tests):
        return None
    rows = np.concatenate(tests)
    fold = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    _, codes, counts = np.unique(value_keys(y[rows]), return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return None
    if classifier or y.dtype.kind not in "biuf":
        table = np.zeros((len(tests), len(counts)))
        np.add.at(table, (fold, codes), 1)
        expected = np.outer(table.sum(axis=1), counts) / len(rows)
        statistic, dimensions = ((table - expected) ** 2 / expected).sum(), len(counts) - 1
    else:
        ranks = np.searchsorted(np.sort(y[rows]), y[rows]).astype(float)
        sums = np.bincount(fold, (ranks - ranks.mean()) / ranks.std())
        statistic, dimensions = (sums**2 / np.bincount(fold)).sum(), 1
    share = statistic / len(rows) / min(dimensions, len(tests) - 1)
    if share < 0.1 or chdtrc((len(tests) - 1) * dimensions, statistic) > 1e-4:
        return None
    return Finding(
        "sorted-target",
        "warning",
        f"The folds are blocks of consecutive rows, and the block explains {share:.0%} of the "
        "target's variation, so each fold is tested on targets unlike those it learnt from. "
        "Pass a splitter with shuffle=True, or TimeSeriesSplit if the order is time.",
    )


def duplicate_rows(X: Samples, y: Samples | None, cv: "CVPlan") -> Finding | None:
    """Report validation rows that have a duplicate among the training rows of their fold."""
    clusters = duplicate_clusters(X)
    if chance_explains(X, y, clusters):
        return None
    straddles = np.zeros(len(clusters), bool)
    for train, test in cv.split():
        trained = np.zeros(len(clusters), bool)
        trained[clusters[train]] = True
        straddles[test] |= trained[clusters[test]]
    if not straddles.any():
        return None
    return Finding(
        "duplicate-rows",
        "warning" if straddles.mean() >= 0.02 else "note",
        f"{straddles.sum():,} of {len(clusters):,} rows are validated while a duplicate of them is "
        "in training, more than chance explains, which rewards memorising. Drop the duplicates, or "
        "give them one group and use GroupKFold; oversample only inside the pipeline.",
    )


def prescaled(X: Samples) -> Finding | None:
    """Report columns whose mean is 0 and standard deviation 1 to more digits than chance gives."""
    if hasattr(X, "tocsr"):
        return None
    scaled = measured = 0
    for column in columns_of(X):
        values = np.asarray(column) if column.dtype.kind == "f" else np.empty(0)
        values = values[np.isfinite(values)].astype(float)
        if len(np.unique(values[:1000])) > 2:
            measured += 1
            spreads = values.std() * np.sqrt([1, len(values) / (len(values) - 1)])
            scaled += bool(abs(values.mean()) < 1e-5 and np.abs(spreads - 1).min() < 1e-5)
        if measured == 50:
            break
    if scaled == 0 or scaled < measured / 2:
        return None
    return Finding(
        "prescaled",
        "warning",
        f"{scaled} of {measured} numeric columns checked have mean 0 and standard deviation 1 "
        "over all rows, so they were scaled before the split and each fold's training rows know "
        "a little of its validation rows. Pass the raw values and scale inside a Pipeline.",
    )


def rare_class(y: Array, n_folds: int) -> Finding | None:
    """Report classes with fewer rows than there are folds."""
    labels, counts = _class_counts(y)
    rare = [f"{label!r} ({n})" for label, n in zip(labels, counts, strict=True) if n < n_folds]
    if not rare:
        return None
    listed = ", ".join(rare[:5]) + (f" and {len(rare) - 5} more" if len(rare) > 5 else "")
    return Finding(
        "rare-class",
        "warning",
        f"Some classes have fewer rows than the {n_folds} folds: {listed}. Folds without them "
        "cannot score them. Use fewer folds, merge these classes or collect more rows.",
    )


def imbalance(y: Array, metric: Metric) -> Finding | None:
    """Report a metric on which always guessing the largest class scores well."""
    if not metric.rewards_majority:
        return None
    labels, counts = _class_counts(y)
    share = counts.max() / counts.sum()
    if share < 0.8 or len(labels) < 2:
        return None
    better = "average_precision or roc_auc" if len(labels) == 2 else "f1_macro"
    return Finding(
        "imbalance",
        "warning",
        f"Always answering {labels[counts.argmax()]!r} is right for {share:.1%} of rows, so "
        f"{metric} flatters a model that learns nothing. Score with balanced_accuracy, {better}.",
    )


def _class_counts(y: Array) -> tuple[list[Label], Indices]:
    _, first, counts = np.unique(value_keys(y), return_index=True, return_counts=True)
    return y[first].tolist(), counts
