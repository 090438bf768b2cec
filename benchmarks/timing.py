"""What the benchmarks share: timing beside a peer, and printing a table."""

import gc
import time
from collections.abc import Callable, Iterable
from typing import Any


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
