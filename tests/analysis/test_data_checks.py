import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.preprocessing import StandardScaler

from foldwise.analysis.checks.data import data_findings
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.metric import Metric

SHUFFLED = KFold(5, shuffle=True, random_state=0)


def codes(X, y, cv=SHUFFLED, metric="accuracy", classifier=True, groups=None):
    found = data_findings(
        X, y, CVPlan.draw(cv, X, y, {"groups": groups}), Metric(metric), classifier
    )
    return {finding.code for finding in found if finding.severity == "warning"}


def noise(rows=300, columns=5, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)), rng.integers(2, size=rows)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_healthy_data_gives_no_warning(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    classifier = name != "diabetes"
    assert not codes(X, y, StratifiedKFold() if classifier else KFold(), classifier=classifier)


def test_sorted_target_needs_unshuffled_folds():
    X, y = datasets.load_iris(return_X_y=True)
    assert codes(X, y, KFold()) == {"sorted-target"}
    assert not codes(X, y)
    X, _ = noise(50)
    y = np.sort(X[:, 0])
    assert codes(X, y, KFold(), classifier=False) == {"sorted-target"}
    assert not codes(X, y, TimeSeriesSplit(), classifier=False)


@pytest.mark.parametrize(
    "container",
    [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array, np.ndarray.tolist],
)
def test_copies_are_found_in_every_container(container):
    X, y = noise()
    rows = np.r_[0:300, 0:60]
    assert codes(container(X[rows]), y[rows]) == {"duplicate-rows"}
    assert not codes(container(X[rows]), y[rows], GroupKFold(), groups=rows)
    assert not codes(container(X), y)


def test_copies_of_texts_and_of_binary_columns():
    X, y = noise(columns=30)
    rows = np.r_[0:300, 0:60]
    assert codes([f"this is message number {i}" for i in rows], y[rows]) == {"duplicate-rows"}
    assert codes(X[rows] > 0, y[rows]) == {"duplicate-rows"}


@pytest.mark.parametrize(("levels", "columns"), [(2, 3), (2, 10), (5, 4), (40, 2), (200, 1)])
@pytest.mark.parametrize("rows", [100, 3000])
def test_chance_explains_repeats_of_coarse_columns(levels, columns, rows):
    rng = np.random.default_rng(levels)
    X = rng.integers(levels, size=(rows, columns))
    y = X.mean(axis=1) / levels + rng.normal(scale=0.1, size=rows) > 0.45
    assert not codes(X, y, metric="roc_auc")
    if columns > 1:
        assert not codes(np.c_[X, 2 * X[:, 0]], y, metric="roc_auc")


def test_prescaled():
    X, y = noise()
    assert codes(StandardScaler().fit_transform(X).astype("float32"), y) == {"prescaled"}
    frame = pd.DataFrame(X)
    assert codes(((frame - frame.mean()) / frame.std()).assign(kind="a"), y) == {"prescaled"}


def test_rare_class_counts_the_folds_of_one_pass():
    X, y = noise(60)
    y[:3] = 2
    assert codes(X, y) == {"rare-class"}
    assert not codes(X, y, RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=0))
    assert not codes(X, y, LeaveOneOut())


def test_imbalance_depends_on_the_metric():
    X, _ = noise()
    y = np.where(np.arange(300) % 20, "fine", "fraud")
    assert codes(X, y) == {"imbalance"}
    assert not codes(X, y, metric="balanced_accuracy")


def test_no_target_and_several_targets():
    X, _ = noise()
    assert not codes(X, None, classifier=False)
    assert not codes(X, X[:, :2], classifier=False)
