"""Data, and the comparison with scikit-learn that most tests make."""

import copy
import warnings

import numpy as np
from numpy.testing import assert_allclose
from sklearn import model_selection

import foldwise as fw


def table(task="binary", n=90, d=6, seed=0):
    """Return X and y. Tasks: binary, multiclass, multilabel, regression, multioutput."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    signal = X @ rng.normal(size=(d, 3)) / np.sqrt(d) + rng.normal(scale=0.5, size=(n, 3))
    ranks = signal.argsort(axis=0).argsort(axis=0)
    return X, {
        "binary": (ranks[:, 0] > 0.6 * n).astype(int),
        "multiclass": ranks[:, 0] * 3 // n,
        "multilabel": (signal > 0).astype(int),
        "regression": signal[:, 0],
        "multioutput": signal[:, :2],
    }[task]


def documents(n=80, seed=0):
    rng = np.random.default_rng(seed)
    words = np.array([f"{a}{b}" for a in ("the", "Fold", "ré", "z") for b in range(15)])
    y = np.arange(n) % 2
    return [" ".join(words[(rng.zipf(1.4, rng.integers(12)) + 3 * k) % 60]) for k in y], y


def assert_same_results(ours, theirs):
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith(("split", "mean_test", "std_test", "mean_train")):
            assert_allclose(ours.cv_results_[key], expected, rtol=1e-12, atol=1e-9, err_msg=key)
    if hasattr(theirs, "best_score_"):
        metric = theirs.refit if theirs.multimetric_ else "score"
        means = theirs.cv_results_[f"mean_test_{metric}"]
        assert abs(means[ours.best_index_] - theirs.best_score_) < 1e-9


def same_search(estimator, grid, X, y=None, fit=None, options=None, *, shares, **arguments):
    """Fit both grid searches, assert that they agree, and return foldwise's.

    `shares` says whether a shortcut must answer for the last step. Without one, the test compares
    scikit-learn's models with themselves.
    """
    arguments.setdefault("cv", 3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = model_selection.GridSearchCV(estimator, grid, **arguments)
        theirs.fit(copy.deepcopy(X), y, **(fit or {}))  # a refit may write into X
        ours = fw.GridSearchCV(estimator, grid, **arguments, **(options or {}))
        ours.fit(X, y, **(fit or {}))
    assert_same_results(ours, theirs)
    assert any(work.shortcut and work.final for work in ours.sharing_._served) == shares, (
        ours.sharing_
    )
    return ours


def shared(search, what):
    """Tell whether a shortcut shared something."""
    return f"shared {what}" in str(search.sharing_)
