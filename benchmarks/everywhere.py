"""Time each drop-in beside scikit-learn's, over containers, sizes and cold starts.

python -m benchmarks.everywhere [--jobs 2] [WORD]
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
from scipy.stats import loguniform, randint
from sklearn import datasets, model_selection
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import foldwise as fw
from benchmarks.timing import NOISE, Pair, compare_all
from benchmarks.workloads import scaled

# A name, the speed-up to reach, and the call, given the library and n_jobs.
Case = tuple[str, float, Callable[[Any, int], Any]]


def searching(name: str, *args: Any, data: Any, **kwargs: Any) -> Callable[[Any, int], Any]:
    return lambda library, jobs: getattr(library, name)(*args, n_jobs=jobs, **kwargs).fit(*data)


def calling(name: str, *args: Any, **kwargs: Any) -> Callable[[Any, int], Any]:
    return lambda library, jobs: getattr(library, name)(*args, n_jobs=jobs, **kwargs)


def families(
    label: str, model: Any, parameter: str, values: Any, draws: Any, data: Any
) -> Iterator[Case]:
    pipe, name = scaled(model), f"model__{parameter}"
    grid, seeded = {name: values}, {"random_state": 0}

    def nested(library: Any, jobs: int) -> Any:
        return library.cross_val_score(library.GridSearchCV(pipe, grid), *data, n_jobs=jobs)

    yield (
        f"random search, {label}",
        10,
        searching("RandomizedSearchCV", pipe, {name: draws}, n_iter=40, data=data, **seeded),
    )
    yield (
        f"validation_curve, {label}",
        5,
        calling("validation_curve", pipe, *data, param_name=name, param_range=values),
    )
    yield f"nested search, {label}", 5, nested
    yield f"halving, {label}", 2, searching("HalvingGridSearchCV", pipe, grid, data=data, **seeded)
    halving = searching(
        "HalvingRandomSearchCV",
        pipe,
        {name: draws},
        data=data,
        n_candidates=27,
        min_resources="exhaust",
        **seeded,
    )
    yield f"random halving, {label}", 2, halving
    yield (
        f"permutation test, {label}",
        2,
        calling("permutation_test_score", pipe, *data, n_permutations=30),
    )
    for function in ("cross_val_score", "cross_val_predict", "learning_curve"):
        yield f"{function}, {label}", NOISE, calling(function, pipe, *data)


def cases() -> Iterator[Case]:
    for n in (300, 5000):
        data = datasets.make_regression(n, 25, noise=20, random_state=1)
        yield from families(
            f"Ridge, {n:,} rows",
            Ridge(),
            "alpha",
            np.logspace(-2, 3, 15),
            loguniform(0.01, 1000),
            data,
        )
        data = datasets.make_classification(n, 25, n_informative=8, random_state=1)
        model = KNeighborsClassifier()
        yield from families(
            f"neighbours, {n:,} rows", model, "n_neighbors", np.arange(1, 16), randint(1, 40), data
        )
    X, y = datasets.make_classification(20_000, 20, random_state=2)
    containers = {
        "pandas": pd.DataFrame(X),
        "Polars": pl.DataFrame(X),
        "lists": X.tolist(),
        "sparse": scipy.sparse.csr_array(X * (X > 1)),
    }
    for name, rows in containers.items():
        yield (
            f"grid, logistic, {name}",
            NOISE,
            searching("GridSearchCV", LogisticRegression(), {"C": [0.01, 1]}, data=(rows, y)),
        )
    texts = [
        " ".join(f"w{i}x{int(2 * value)}" for i, value in enumerate(each)) for each in X[:5000]
    ]
    text_model = make_pipeline(TfidfVectorizer(), MultinomialNB())
    yield "cross_val_score, text", NOISE, calling("cross_val_score", text_model, texts, y[:5000])
    for name, rows in [("100 rows", X[:100]), ("pandas", containers["pandas"])]:
        yield (
            f"cross_validate, no shortcut, {name}",
            NOISE,
            calling("cross_validate", GaussianNB(), rows, y[: len(rows)]),
        )
    yield (
        "grid, 1 candidate, no shortcut",
        NOISE,
        searching("GridSearchCV", GaussianNB(), {}, data=(X[:100], y[:100])),
    )
    many = {"alpha": np.logspace(-3, 3, 10_000)}
    yield (
        "grid, 10,000 candidates",
        NOISE,
        searching("GridSearchCV", Ridge(), many, cv=2, data=(X[:100], y[:100])),
    )
    data = datasets.make_regression(1_000_000, 20, random_state=3)
    yield (
        "cross_val_score, 1,000,000 rows",
        NOISE,
        calling("cross_val_score", scaled(Ridge()), *data),
    )
    yield (
        "grid, 1,000,000 rows",
        NOISE,
        searching("GridSearchCV", scaled(Ridge()), {"model__alpha": [1, 10, 100]}, data=data),
    )
    yield "cold import", NOISE, partial(cold, "from {} import GridSearchCV")
    script = (
        "from sklearn import datasets, svm; from {} import cross_val_score as f;"
        "f(svm.SVC(), *datasets.load_iris(return_X_y=True), n_jobs={})"
    )
    yield "cold cross_val_score", NOISE, partial(cold, script)


def cold(script: str, library: Any, jobs: int) -> None:
    subprocess.run([sys.executable, "-c", script.format(library.__name__, jobs)], check=True)


def beside_scikit_learn(jobs: int, word: str) -> Iterator[Pair]:
    for name, floor, call in cases():
        # scikit-learn sends its workers the whole grid with every fit, which takes quadratic time.
        if word in name and not (jobs > 1 and "10,000 candidates" in name):
            yield name, floor, partial(call, model_selection, jobs), partial(call, fw, jobs)


if __name__ == "__main__":
    compare_all(beside_scikit_learn, __doc__)
