"""What the store and a cluster cost, and how time and memory grow.

python -m benchmarks.resilience store|cluster|rows|candidates|budget|interrupt
"""

import argparse
import multiprocessing
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import product
from typing import Any

import joblib
import numpy as np
from scipy.stats import loguniform, randint, uniform
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import foldwise as fw
from benchmarks.timing import header, race, row
from benchmarks.workloads import scaled

DIGITS = load_digits(return_X_y=True)


def store() -> None:
    searches = {
        "few long fits": (
            scaled(MLPClassifier(max_iter=60, random_state=0)),
            {"model__alpha": np.logspace(-5, 0, 8)},
        ),
        "many short fits": (scaled(LogisticRegression()), {"model__C": np.logspace(-3, 1, 120)}),
        "shared fits": (
            RandomForestClassifier(random_state=0),
            {"n_estimators": range(20, 401, 20), "max_depth": [8, None]},
        ),
    }

    def stored(model: Any, grid: Any) -> None:
        with tempfile.TemporaryDirectory() as folder:
            fw.GridSearchCV(model, grid, store=folder).fit(*DIGITS)

    header("Search", "Without (s)", "With a store (s)", "Ratio")
    for name, search in searches.items():
        runs = {
            "without": partial(fw.GridSearchCV(*search).fit, *DIGITS),
            "with": partial(stored, *search),
        }
        without, with_store = (seconds for seconds, _ in race(runs, 15).values())
        row([name, without, with_store, with_store / without])


def cluster() -> None:
    from dask_ml.model_selection import GridSearchCV as DaskSearch
    from distributed import Client, LocalCluster

    # Nothing but the scaling is shared here, so the comparison is one of scheduling.
    model = scaled(MLPClassifier(max_iter=60, random_state=0))
    grid = {
        "model__alpha": np.logspace(-5, 0, 20),
        "model__hidden_layer_sizes": [(64,), (96,), (128,)],
    }

    def backend() -> None:
        with joblib.parallel_config(backend="dask"):
            GridSearchCV(model, grid, n_jobs=-1).fit(*DIGITS)

    header("Run", "Seconds")
    for workers in (1, 2):
        settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with LocalCluster(n_workers=workers, **settings) as local, Client(local) as client:
            client.run(warnings.simplefilter, "ignore")
            trivial = fw.GridSearchCV(DummyClassifier(), {}, client=client, refit=False)
            trivial.fit(*DIGITS)  # every library's first task pays for the imports
            runs = {
                f"foldwise, {workers} worker(s)": partial(
                    fw.GridSearchCV(model, grid, client=client).fit, *DIGITS
                )
            }
            if workers == 2:
                runs["scikit-learn's Dask backend, 2 workers"] = backend
                runs["dask-ml, 2 workers"] = partial(
                    DaskSearch(model, grid, cv=5, iid=False).fit, *DIGITS
                )
                trivial.set_params(cv=[(np.arange(9), np.arange(9, 18))] * 1000)
                runs["1,000 empty tasks"] = partial(trivial.fit, *DIGITS)
            for name, (seconds, _) in race(runs, 1).items():
                row([name, seconds])


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def rows() -> None:
    X = np.random.default_rng(0).normal(size=(1_000_000, 50))
    fw.GridSearchCV(scaled(Ridge()), {"model__alpha": np.logspace(-3, 3, 100)}).fit(
        X, X[:, :5].sum(axis=1)
    )
    print(f"Peak memory of the whole process: {peak_bytes() / X.nbytes:.2f} times the data's size")


def grid_of(count: int) -> tuple[float, float]:
    search = fw.GridSearchCV(scaled(Ridge()), {"model__alpha": np.logspace(-3, 3, count)})
    before, start = peak_bytes(), time.perf_counter()
    search.fit(DIGITS[0][:300, :20], DIGITS[1][:300])
    return time.perf_counter() - start, (peak_bytes() - before) / 1e6


def candidates() -> None:
    header("Candidates", "Seconds", "Memory added (MB)")
    for count in (10_000, 100_000):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            row([f"{count:,}", *pool.apply(grid_of, [count])])


def budget() -> None:
    X, y = DIGITS
    searches = {
        "forests": (
            RandomForestClassifier(random_state=0),
            {"n_estimators": randint(20, 200), "max_features": uniform(0.05, 0.5)},
        ),
        "networks": (
            scaled(MLPClassifier(max_iter=30, random_state=0)),
            {"model__alpha": loguniform(1e-5, 1)},
        ),
    }
    kinds = {
        fw.RandomizedSearchCV: "n_iter",
        fw.BayesSearchCV: "n_iter",
        fw.HalvingRandomSearchCV: "n_candidates",
    }
    header("Search", "Model", "Time taken, as a share of a 6 s budget")
    for (kind, count), (name, search) in product(kinds.items(), searches.items()):
        start = time.perf_counter()
        kind(*search, time_budget=6, random_state=0, **{count: 100}).fit(X, y)
        row([kind.__name__, name, (time.perf_counter() - start) / 6])


def interrupt() -> None:
    script = (
        "import sys, numpy as np, foldwise as fw; from sklearn.svm import SVC;"
        "X = np.random.default_rng(0).normal(size=(900, 2));"
        "fw.GridSearchCV(SVC(kernel='linear'), {'C': [1e12]}, n_jobs=int(sys.argv[1]))"
        ".fit(X * [1, 1000], X[:, 0] ** 2 > 0.5)"
    )
    header("n_jobs", "Seconds from Ctrl-C to exit, inside native code")
    for jobs in (1, 2):
        process = subprocess.Popen(
            [sys.executable, "-c", script, str(jobs)], stderr=subprocess.DEVNULL
        )
        time.sleep(5)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
        process.wait()
        row([jobs, time.perf_counter() - start])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "which", choices=["store", "cluster", "rows", "candidates", "budget", "interrupt"]
    )
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        globals()[parser.parse_args().which]()
