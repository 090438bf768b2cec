"""Where each candidate stands: its status, and a score that can be compared."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from foldwise._typing import Array
from foldwise.core.results.results import SearchResults
from foldwise.reporting.record import Record

STATUSES = ("winner", "plateau", "behind", "dropped", "failed", "not run")
WINNER, PLATEAU, BEHIND, DROPPED, FAILED, NOT_RUN = range(len(STATUSES))


def statuses(record: Record) -> Array:
    """Return each candidate's position in `STATUSES`."""
    results = record.results
    status = np.full(len(results.params), DROPPED)
    status[~results.valid] = FAILED
    status[~results.done.any(axis=1)] = NOT_RUN
    status[results.finishers] = BEHIND
    status[record.verdict.plateau] = PLATEAU
    status[results.winner] = WINNER
    return status


def comparable_scores(record: Record) -> Array:
    """Return mean scores, NaN for failures, allowing for the folds that racing left out."""
    return np.where(statuses(record) < FAILED, record.results.projected_means, np.nan)


def score_range(record: Record, widths: float) -> tuple[float, float]:
    """Return the scores to draw between, at least `widths` times the winner's interval apart.

    So noise never fills the range, and a few disastrous scores do not flatten the others.
    """
    verdict, scores = record.verdict, comparable_scores(record)
    scale = record.results.metric.range(scores)
    best = float(record.results.means[record.results.finishers].max())
    lower, upper = np.nanquantile(scores, [0.25, 0.75])
    floor = lower - 3 * (upper - lower) if verdict.baseline is None else verdict.baseline
    worst = np.nanmin(scores)
    low = worst if np.isfinite(scale.worst) else max(worst, min(floor, np.nanmedian(scores)))
    width = max(np.nan_to_num(np.ptp(verdict.interval)), 0.02 * abs(best)) or 0.02
    return max(float(min(low, best - widths * width)), min(scale.worst, best - width)), best


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Drop the pipeline's steps from each parameter's name, unless two would then be the same."""
    last = {name: name.rpartition("__")[2] or name for name in names}
    counts = Counter(last.values())
    return {name: short if counts[short] == 1 else name for name, short in last.items()}


def varied_names(results: SearchResults, candidates: Sequence[int]) -> list[str]:
    """List the parameters that are not the same for all these candidates."""
    params = [results.params[i] for i in candidates]
    names = dict.fromkeys(name for each in params for name in each)
    first = params[0]
    return [n for n in names if any(each.get(n, ...) != first.get(n, ...) for each in params)]
