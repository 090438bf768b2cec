"""Compare peak memory with scikit-learn's, on each workload and on ten times its rows.

python -m benchmarks.memory [NAME ...]

Each run has a process of its own and one fold. scikit-learn fits only the grid's last
candidate, so its peak is if anything understated. A run is cut off after `SECONDS`.
"""

import multiprocessing
import resource
import sys
import threading
import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import resample
from threadpoolctl import threadpool_limits

import foldwise as fw
from benchmarks import workloads
from benchmarks.timing import header, row
from foldwise.shortcuts import MEMORY_LIMIT

SECONDS = 10


def peak(name: str, factor: int, ours: bool) -> float:
    warnings.simplefilter("ignore")
    work = getattr(workloads, name)()
    X, y = resample(work.X, work.y, n_samples=factor * len(work.y), random_state=0)
    grid = [{key: [value] for key, value in params.items()} for params in ParameterGrid(work.grid)][
        ::-1
    ]
    cv: Any = [next(check_cv(work.cv).split(np.empty(len(y))))]
    kind = fw.GridSearchCV if ours else GridSearchCV
    search = kind(
        work.estimator, grid if ours else grid[:1], cv=cv, scoring=work.scoring, refit=False
    )
    with threadpool_limits(1):
        fit = threading.Thread(target=search.fit, args=(X, y), daemon=True)
        fit.start()
        fit.join(SECONDS)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main() -> None:
    if not workloads.DATA.is_dir():
        return print("Skipped: the public data files are not beside this checkout.")
    header(
        "Search",
        "scikit-learn (MB)",
        "foldwise (MB)",
        "At ten times the rows: scikit-learn",
        "foldwise",
    )
    faults = []
    for name in sys.argv[1:] or [make.__name__ for make in workloads.WORKLOADS]:
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            peaks = [
                pool.apply(peak, [name, factor, ours])
                for factor in (1, 10)
                for ours in (False, True)
            ]
        row([name, *map(round, peaks)])
        over = any(
            ours > 2 * theirs + MEMORY_LIMIT / 1e6 for theirs, ours in (peaks[:2], peaks[2:])
        )
        faults += [f"{name}: over twice scikit-learn's plus the limit"] * over
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
