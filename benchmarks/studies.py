"""Time a default ``foldwise run --test`` on each public file, and check its scores.

    python -m benchmarks.studies [NAME ...]

Each run is a new process with an empty study folder. The files are read from ../shared/data.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import header, row

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
LIMIT_SECONDS = 60
# file: its flags, and the least that the corrected score (for the messages, test accuracy) may be
RUNS = {
    "Social_Network_Ads.csv": ("--target Purchased", 0.85),
    "Social_Network_Ads_5col.csv": ("--target Purchased", None),
    "titanic.csv": ("--target survived", None),
    "Telco-Customer-Churn.csv": ("--target Churn", 0.83),
    "bike_hour.csv": ("--target cnt", None),
    "parkinsons_updrs.data": ("--target total_UPDRS", None),
    "50_Startups.csv": ("--target Profit", 0.8),
    "SMSSpamCollection": ("--target first --no-header", 0.98),
    "mammography.csv": ("--target last", None),
    "gasoline.csv": ("--target octane", 0.9),
    "penguins_raw.csv": ("--target Species", None),
    "bank-additional.csv": ("--target y", None),
    "ENB2012_data.xlsx": ("--target Y1", None),
}


def run(name: str, flags: str) -> tuple[dict, float, float]:
    """Return a run's JSON, its seconds, and its seconds of processor time."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "foldwise", "run", str(DATA / name), *flags.split()]
        start, before = time.perf_counter(), os.times()
        done = subprocess.run([*command, "--test", "--json"], cwd=folder, capture_output=True)
        if done.returncode:
            sys.exit(done.stderr.decode())
        used = sum(os.times()[2:4]) - sum(before[2:4])
        return json.loads(done.stdout), time.perf_counter() - start, used


def main(wanted: list[str]) -> int:
    header("File", "Time, s", "CPU, s", "Winner", "Metric", "Estimate", "Test", "Fits run", "Met")
    missed = 0
    for name, (flags, floor) in RUNS.items():
        if wanted and not any(part in name for part in wanted):
            continue
        result, seconds, used = run(name, flags)
        score, test, fits = result["estimate"], result["test"], result["fits"]
        tested = f"{test['score']:.3f}"
        if name == "SMSSpamCollection":
            score = sum(line[i] for i, line in enumerate(test["confusion"])) / test["rows"]
            tested += f" (accuracy {score:.3f})"
        met = seconds < LIMIT_SECONDS and (floor is None or score >= floor)
        missed += not met
        found = [result["winner"]["model"], result["metric"], f"{result['estimate']:.3f}", tested]
        saved = f"{fits['fitted']} of {fits['requested']}"
        row([name, seconds, used, *found, saved, "yes" if met else "NO"])
    return missed


if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit(f"The public files are not in {DATA}.")
    sys.exit(bool(main(sys.argv[1:])))
