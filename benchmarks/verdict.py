"""Time `verdict`, and `nested_cv` beside scikit-learn: ``python -m benchmarks.verdict``."""

import sys
import warnings

import numpy as np
from sklearn import model_selection as original
from sklearn.datasets import load_digits, make_classification
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.neural_network import MLPClassifier

import foldwise as fw
from benchmarks.timing import header, race, row

# Candidates, rows, and the seconds allowed.
SIZES = [(100, 1000, 0.2), (1000, 100_000, 5.0)]
NESTING_FLOOR = 1.8


def verdict_times():
    header("Candidates", "Rows", "Metric", "Seconds", "Limit")
    for n_candidates, n_rows, limit in SIZES:
        X, y = make_classification(n_rows, 10, flip_y=0.2, random_state=0)
        grid = {"alpha": np.logspace(-2, 6, n_candidates)}
        for scoring in ("accuracy", "f1", "roc_auc", "r2"):
            model = Ridge() if scoring == "r2" else RidgeClassifier()
            search = fw.GridSearchCV(model, grid, scoring=scoring, progress=False).fit(X, y)
            seconds, _ = race({"verdict": lambda search=search: fw.verdict(search)}, 1)["verdict"]
            row([n_candidates, n_rows, scoring, seconds, limit])
            yield seconds < limit


def nesting_times():
    """Nest a search in which no fit can answer for another, five folds at both levels."""
    X, y = load_digits(return_X_y=True)
    grid = {"hidden_layer_sizes": [(16,), (32,)], "alpha": [1e-4, 1e-2, 1]}
    search = original.GridSearchCV(MLPClassifier(max_iter=20, random_state=0), grid, cv=5)
    with warnings.catch_warnings(action="ignore"):
        times = race(
            {
                "scikit-learn": lambda: original.cross_val_score(search, X / 16, y, cv=5).mean(),
                "foldwise": lambda: fw.nested_cv(search, X / 16, y, progress=False).estimate,
            }
        )
    header("Nested with", "Seconds", "Estimate", "Speed-up")
    for name, (seconds, estimate) in times.items():
        row([name, seconds, float(estimate), times["scikit-learn"][0] / seconds])
    return times["scikit-learn"][0] / times["foldwise"][0] >= NESTING_FLOOR


if __name__ == "__main__":
    met = list(verdict_times())
    print()
    sys.exit(not (nesting_times() and all(met)))
