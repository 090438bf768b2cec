"""What the benchmarks share: timing beside a peer, and printing a table."""

import argparse
import gc
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from threadpoolctl import threadpool_limits

# A name, the speed-up to reach, the peer's call and foldwise's.
Pair = tuple[str, float, Callable[[], Any], Callable[[], Any]]
NOISE = 0.9


def race(runs: dict[str, Callable[[], Any]], seconds: float = 3.0) -> dict[str, tuple[float, Any]]:
    """Return each run's best time and its result.

    Runs take turns, so that a noisy moment hits them all. Each is repeated, up to seven
    times, until it has had `seconds` in all.
    """
    times: dict[str, list[float]] = {name: [] for name in runs}
    results = {}
    for _ in range(7):
        for name, run in runs.items():
            if sum(times[name]) < seconds:
                gc.collect()
                start = time.perf_counter()
                results[name] = run()
                times[name].append(time.perf_counter() - start)
    return {name: (min(times[name]), results[name]) for name in runs}


def compare_all(pairs: Callable[[int, str], Iterable[Pair]], description: str) -> None:
    """Print a table of the pairs for the command line's cores and word, and fail under a floor."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("word", nargs="?", default="", help="run only the cases that contain it")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    header("Call", "Peer (s)", "foldwise (s)", "Speed-up", "Floor")
    faults = []
    for name, floor, *calls in pairs(arguments.jobs, arguments.word):
        with threadpool_limits(arguments.jobs):
            runs = dict(zip(("peer", "foldwise"), calls, strict=True))
            theirs, ours = (time for time, _ in race(runs).values())
        row([name, theirs, ours, theirs / ours, floor])
        faults += [f"{name}: under its floor"] * (theirs / ours < floor)
    sys.exit("\n".join(faults) or None)


def header(*names: str) -> None:
    """Print the head of a Markdown table."""
    row(names)
    row(["---"] * len(names))


def row(cells: Iterable[Any]) -> None:
    """Print one row of a Markdown table."""
    print(
        f"| {' | '.join(f'{c:.3g}' if isinstance(c, float) else str(c) for c in cells)} |",
        flush=True,
    )
