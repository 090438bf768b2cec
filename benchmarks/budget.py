"""Compare `foldwise run --budget 30` with FLAML at 30 seconds, on one core and the same rows.

python -m benchmarks.budget [--seeds 5] [--only foldwise|flaml] [--results FILE.json]

Both train on a study's training rows and are scored on its sealed ones. foldwise's time
includes starting Python, reading the file and the refit; FLAML's does not. A results file
lets the two halves, a quarter of an hour each, be run apart.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn import metrics
from threadpoolctl import threadpool_limits

from benchmarks.tasks import FILES
from benchmarks.timing import header, row
from benchmarks.workloads import DATA
from foldwise.table import Options, prepare

SECONDS = 30
BINARY = {"telco", "bank", "titanic", "mammography"}


def settings(name: str, seed: int) -> dict[str, object]:
    _, target, unused, _ = FILES[name]
    chosen = {"target": "last" if name == "mammography" else target, "seed": seed}
    chosen |= {"metric": "roc_auc" if name in BINARY else "r2", "group": "none", "time": "none"}
    return chosen | ({"drop": ",".join(unused)} if unused else {})


def with_foldwise(name: str, seed: int) -> tuple[float, float]:
    flags = [f"--{key}={value}" for key, value in settings(name, seed).items()]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "foldwise", "run", DATA / FILES[name][0], *flags]
        command += [
            "--out",
            f"{folder}/study",
            f"--budget={SECONDS}",
            "--jobs=1",
            "--test",
            "--json",
        ]
        start = time.perf_counter()
        output = subprocess.run(command, capture_output=True, check=True).stdout
        return json.loads(output)["test"]["score"], time.perf_counter() - start


def with_flaml(name: str, seed: int) -> tuple[float, float]:
    from flaml import AutoML

    chosen = settings(name, seed)
    data = prepare(DATA / FILES[name][0], Options(**chosen | {"drop": FILES[name][2]}))
    X, X_test = (
        part.X.astype(dict.fromkeys(part.X.select_dtypes(exclude="number"), "category"))
        for part in (data.train, data.test)
    )
    X.columns = X_test.columns = [f"c{i}" for i in range(X.shape[1])]  # LightGBM refuses some names
    binary, automl, start = name in BINARY, AutoML(), time.perf_counter()
    y, y_test = (
        np.asarray(part.y == data.design.positive if binary else part.y, float)
        for part in (data.train, data.test)
    )
    task = "classification" if binary else "regression"
    automl.fit(
        X,
        y,
        task=task,
        metric=chosen["metric"],
        time_budget=SECONDS,
        n_jobs=1,
        seed=seed,
        verbose=0,
    )
    seconds = time.perf_counter() - start
    if binary:
        return metrics.roc_auc_score(y_test, automl.predict_proba(X_test)[:, 1]), seconds
    return metrics.r2_score(y_test, automl.predict(X_test)), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", choices=["foldwise", "flaml"])
    parser.add_argument("--results", type=Path)
    arguments = parser.parse_args()
    if not DATA.is_dir():
        return print("Skipped: the public data files are not beside this checkout.")
    warnings.simplefilter("ignore")
    path, seeds = arguments.results, range(arguments.seeds)
    results = json.loads(path.read_text()) if path and path.exists() else {}
    tools = {"foldwise": with_foldwise, "flaml": with_flaml}
    for seed, name, tool in (
        (seed, name, tool) for seed in seeds for name in FILES for tool in tools
    ):
        if f"{tool} {name} {seed}" not in results and arguments.only in (None, tool):
            with threadpool_limits(1):
                results[f"{tool} {name} {seed}"] = tools[tool](name, seed)
            if path:
                path.write_text(json.dumps(results))
    if arguments.only:
        return
    header("Data", "foldwise", "FLAML", "Difference", "foldwise's longest run (s)", "FLAML's")
    for name in FILES:
        ours, theirs = (
            np.array([results[f"{tool} {name} {seed}"] for seed in seeds]) for tool in tools
        )
        gap = ours[:, 0] - theirs[:, 0]
        scores = [f"{each[:, 0].mean():.4f}" for each in (ours, theirs)]
        spread = f"{gap.mean():+.4f} ± {gap.std(ddof=1) / np.sqrt(len(gap)):.4f}"
        row([name, *scores, spread, ours[:, 1].max(), theirs[:, 1].max()])


if __name__ == "__main__":
    main()
