"""Kill a search and a `foldwise run` at random moments, and check that nothing is lost.

python -m benchmarks.soak [--kills 200]

Half the kills go to each. A job is started again until it finishes; its result must then
equal an uninterrupted run's, and no evaluation that was in the store may have left it.
"""

import argparse
import json
import multiprocessing
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, redirect_stdout, suppress
from pathlib import Path

from scipy.stats import loguniform
from sklearn.datasets import load_digits
from sklearn.svm import SVC

import foldwise as fw
from benchmarks.workloads import scaled
from foldwise.engine.store.database import FILE_NAME

EXAMPLE = Path(__file__).parents[1] / "examples" / "breast_cancer.csv"


def search(folder: Path) -> None:
    space = {"model__C": loguniform(0.1, 100), "model__gamma": [0.003, 0.01, 0.03]}
    found = fw.RandomizedSearchCV(
        scaled(SVC()), space, n_iter=12, random_state=0, store=folder / "store"
    )
    found.fit(*load_digits(return_X_y=True))
    scores = {key: column.tolist() for key, column in found.cv_results_.items() if "test" in key}
    (folder / "result.json").write_text(json.dumps([scores, fw.verdict(found).to_dict()]))


def study(folder: Path) -> None:
    from foldwise.cli import main

    options = [
        "--target",
        "diagnosis",
        "--out",
        str(folder / "study"),
        "--jobs",
        "1",
        "--test",
        "--json",
    ]
    sys.argv = ["foldwise", "run", str(EXAMPLE), "--models", "linear,svm,neighbors", *options]
    sys.stderr = (folder / "errors.txt").open("a")
    with (folder / "result.json").open("w") as file, redirect_stdout(file):
        main()


def stored(folder: Path) -> set[bytes]:
    """Read the keys from a copy, so that looking does not repair what the kill left."""
    keys: set[bytes] = set()
    for path in folder.rglob(FILE_NAME):
        with tempfile.TemporaryDirectory() as scratch:
            for part in path.parent.glob(f"{FILE_NAME}*"):
                shutil.copy(part, scratch)
            with (
                closing(sqlite3.connect(Path(scratch, FILE_NAME))) as db,
                suppress(sqlite3.OperationalError),
            ):
                keys |= {key for (key,) in db.execute("SELECT key FROM outcomes")}
    return keys


def attempt(job: Callable[[Path], None], folder: Path, seconds: float | None) -> bool:
    """Run a job, kill it after so long, and tell whether it had finished."""
    # Forking skips the imports, so that the kills land in foldwise's own work.
    process = multiprocessing.get_context("fork").Process(target=job, args=(folder,))
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    assert process.exitcode in (0, -9), f"{job.__name__} failed; see {folder}"
    return process.exitcode == 0


def soak(job: Callable[[Path], None], kills: int, rng: random.Random) -> None:
    def result(folder: Path) -> object:
        found = json.loads((folder / "result.json").read_text())
        return (
            {key: found[key] for key in found.keys() - VARYING}
            if isinstance(found, dict)
            else found
        )

    start, folder = time.perf_counter(), Path(tempfile.mkdtemp())
    attempt(job, folder, None)
    seconds, expected, killed, runs = time.perf_counter() - start, result(folder), 0, 0
    while killed < kills:
        shutil.rmtree(folder)
        folder.mkdir()
        kept, longest = set(), seconds / 2
        while not attempt(job, folder, rng.uniform(0, longest)):
            assert kept <= (kept := stored(folder)), "a stored evaluation was lost"
            killed, longest = killed + 1, longest * 1.1
        assert kept <= stored(folder), "a stored evaluation was lost"
        assert result(folder) == expected, f"the result differs; see {folder}"
        runs += 1
    shutil.rmtree(folder)
    print(f"{job.__name__}: {killed} kills over {runs} runs; nothing lost, every result equal")


VARYING = {"fits"}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    import matplotlib.figure  # noqa: F401
    import skrub  # noqa: F401

    for each in (search, study):
        soak(each, parser.parse_args().kills // 2, random.Random(0))
