"""Time the reference searches beside scikit-learn, refit included, and check the scores.

python -m benchmarks.speed [--jobs 2] [--peers] [--more] [NAME ...]
"""

import argparse
import sys
import tempfile
import warnings
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

import foldwise as fw
from benchmarks import more_workloads, workloads
from benchmarks.timing import header, race, row
from benchmarks.workloads import Workload


def search(kind: Any, work: Workload, estimator: Any = None, **arguments: Any) -> Any:
    estimator = work.estimator if estimator is None else estimator
    return kind(estimator, work.grid, cv=work.cv, scoring=work.scoring, **arguments).fit(
        work.X, work.y
    )


def with_memory(work: Workload, jobs: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        return search(
            GridSearchCV, work, clone(work.estimator).set_params(memory=folder), n_jobs=jobs
        )


def with_dask_ml(work: Workload, jobs: int) -> Any:
    from dask_ml.model_selection import GridSearchCV

    try:
        return search(GridSearchCV, work, n_jobs=jobs, iid=False)
    except Exception as error:
        print(f"dask-ml failed: {error!r:.200}", file=sys.stderr)
        return None


def difference(ours: Any, theirs: Any, seeded: bool) -> tuple[float, bool]:
    """Return the largest difference in scores, and whether it is within the promise."""
    keys = (
        [key for key in theirs.cv_results_ if key.startswith("split")]
        if seeded
        else ["mean_test_score"]
    )
    gap = max(np.abs(ours.cv_results_[key] - theirs.cv_results_[key]).max() for key in keys)
    return float(gap), gap <= (1e-9 if seeded else theirs.cv_results_["std_test_score"].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument(
        "--peers", action="store_true", help="also dask-ml and Pipeline(memory=...)"
    )
    parser.add_argument("--more", action="store_true", help="the ten further workloads")
    arguments = parser.parse_args()
    if not workloads.DATA.is_dir():
        return print("Skipped: the public data files are not beside this checkout.")
    warnings.simplefilter("ignore")
    jobs, faults, ratios = arguments.jobs, [], []
    peers = ["dask-ml", "memory"] if arguments.peers else []
    header(
        "Search",
        "scikit-learn (s)",
        *peers,
        "foldwise (s)",
        "Speed-up",
        "Floor",
        "Score difference",
    )
    for make in (more_workloads if arguments.more else workloads).WORKLOADS:
        if arguments.names and make.__name__ not in arguments.names:
            continue
        work = make()
        runs = {
            name: partial(search, kind, work, n_jobs=jobs)
            for name, kind in [("plain", GridSearchCV), ("ours", fw.GridSearchCV)]
        }
        if peers:
            runs["dask-ml"] = partial(with_dask_ml, work, jobs)
        if peers and isinstance(work.estimator, Pipeline):
            runs["memory"] = partial(with_memory, work, jobs)
        with threadpool_limits(jobs):
            timed = race(runs, seconds=5)
        seconds = {name: time for name, (time, result) in timed.items() if result is not None}
        gap, same = difference(timed["ours"][1], timed["plain"][1], work.seeded)
        ours, floor = seconds.pop("ours"), work.floor if jobs == 1 else 0.9
        ratios.append((seconds["plain"] / ours, min(seconds.values()) / ours))
        others = [seconds.get(name, "") for name in peers]
        row([make.__name__, seconds["plain"], *others, ours, ratios[-1][0], floor, f"{gap:.0e}"])
        faults += [f"{make.__name__}: the scores differ"] * (not same)
        faults += [f"{make.__name__}: under its floor"] * (ratios[-1][0] < floor)
    plain, fastest = map(geometric_mean, zip(*ratios, strict=True))
    print(
        f"\nGeometric mean: {plain:.1f}x scikit-learn"
        + f", {fastest:.1f}x the fastest peer" * bool(peers)
    )
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
