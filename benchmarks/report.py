"""Time the report for 100 and for 10,000 candidates; fail past 3 and 10 seconds, or 3 MB.

    python -m benchmarks.report

Each case runs in a new process. The first report's time includes the verdict and importing
matplotlib and Jinja, as a command that writes one page would pay them. CPU seconds show
how much of a slow run was waiting on a busy machine.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import loguniform, randint, uniform
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import ElasticNet
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw
from benchmarks.timing import header, row

LIMIT_BYTES = 3_000_000


def small_grid():
    grid = {"C": np.logspace(-2, 3, 10), "gamma": np.logspace(-4, 0, 10)}
    return fw.GridSearchCV(SVC(), grid, return_train_score=True).fit(*make_classification(1000))


def small_sample():
    return sampled_trees(100, rows=1000, folds=5)


def large_grid():
    grid = {"alpha": np.logspace(-3, 2, 100), "l1_ratio": np.linspace(0.01, 1, 100)}
    return fw.GridSearchCV(ElasticNet(), grid).fit(*make_regression(1000, 10, noise=50))


def large_sample():
    return sampled_trees(10_000, rows=100, folds=3)


def sampled_trees(n_iter, rows, folds):
    space = {
        "max_depth": randint(1, 12),
        "min_samples_leaf": randint(1, 30),
        "ccp_alpha": loguniform(1e-4, 0.1),
        "max_features": uniform(0.2, 0.8),
        "min_impurity_decrease": loguniform(1e-5, 0.1),
        "criterion": ["gini", "entropy"],
    }
    search = fw.RandomizedSearchCV(DecisionTreeClassifier(), space, n_iter=n_iter, cv=folds)
    return search.fit(*make_classification(rows, 6))


CASES = {
    "grid of 100": (small_grid, 3),
    "100 sampled, six parameters": (small_sample, 3),
    "grid of 10,000": (large_grid, 10),
    "10,000 sampled, six parameters": (large_sample, 10),
}


def measure(name):
    np.random.seed(0)  # noqa: NPY002 (seeds the data, the sample and the trees alike)
    search, seconds = CASES[name][0](), []
    with TemporaryDirectory() as folder:
        for _ in range(2):
            start, busy = time.perf_counter(), time.process_time()
            path = fw.report(search, Path(folder, "report.html"))
            seconds += [time.perf_counter() - start, time.process_time() - busy]
        print(json.dumps([*seconds, path.stat().st_size]))


def main():
    header(
        "Candidates",
        "First (s)",
        "Its CPU (s)",
        "Again (s)",
        "Its CPU (s)",
        "Limit (s)",
        "Size (MB)",
    )
    passed = True
    for name, (_, limit) in CASES.items():
        *seconds, size = json.loads(
            subprocess.check_output([sys.executable, "-m", __spec__.name, name])
        )
        row([name, *seconds, limit, size / 1e6])
        passed &= seconds[0] < limit and size < LIMIT_BYTES
    return int(not passed)


if __name__ == "__main__":
    sys.exit(measure(sys.argv[1]) if sys.argv[1:] else main())
