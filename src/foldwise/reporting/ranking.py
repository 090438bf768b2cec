"""Where each candidate stands: its status, its rank, and a score that can be compared."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from foldwise.analysis.estimation.intervals import Scale
from foldwise.analysis.parameters import levelled_means
from foldwise.core.results.results import SearchResults
from foldwise.engine.problem import Array
from foldwise.reporting.record import Record

STATUSES = ("winner", "plateau", "behind", "dropped", "failed", "not run")
WINNER, PLATEAU, BEHIND, DROPPED, FAILED, NOT_RUN = range(len(STATUSES))


def statuses(record: Record) -> Array:
    """Return each candidate's position in `STATUSES`."""
    evidence = record.evidence
    status = np.full(len(evidence.params), DROPPED)
    status[evidence.failed.any(axis=1) | ~np.isfinite(evidence.means)] = FAILED
    status[~evidence.done.any(axis=1)] = NOT_RUN
    status[evidence.finishers] = BEHIND
    status[record.verdict.plateau] = PLATEAU
    status[evidence.winner] = WINNER
    return status


def comparable_scores(record: Record) -> Array:
    """Return mean scores, NaN for failures, allowing for the folds that racing left out."""
    return np.where(statuses(record) < FAILED, levelled_means(record.evidence), np.nan)


def ranking(record: Record) -> Array:
    """Order the candidates: the winner, the other finishers by score, the dropped, the failed."""
    status = statuses(record)
    status[status == PLATEAU] = BEHIND
    return np.lexsort((-comparable_scores(record).round(12), status))


def score_range(record: Record, reach: float) -> tuple[float, float]:
    """Return the scores to draw between, at least `reach` times the winner's interval apart.

    So noise never fills the range, and a few disastrous scores do not flatten the others.
    """
    verdict, scores = record.verdict, comparable_scores(record)
    scale = Scale.of(verdict.metric, scores)
    best = float(record.evidence.means[record.evidence.finishers].max())
    lower, upper = np.nanquantile(scores, [0.25, 0.75])
    floor = lower - 3 * (upper - lower) if verdict.baseline is None else verdict.baseline
    worst = np.nanmin(scores)
    low = worst if np.isfinite(scale.worst) else max(worst, min(floor, np.nanmedian(scores)))
    width = max(np.nan_to_num(np.ptp(verdict.interval)), 0.02 * abs(best)) or 0.02
    return max(float(min(low, best - reach * width)), min(scale.worst, best - width)), best


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Drop the pipeline's steps from each parameter's name, unless two would then be the same."""
    last = {name: name.rpartition("__")[2] or name for name in names}
    counts = Counter(last.values())
    return {name: short if counts[short] == 1 else name for name, short in last.items()}


def varied_names(evidence: SearchResults, candidates: Sequence[int]) -> list[str]:
    """List the parameters that are not the same for all these candidates."""
    params = [evidence.params[i] for i in candidates]
    names = dict.fromkeys(name for each in params for name in each)
    first = params[0]
    return [n for n in names if any(each.get(n, ...) != first.get(n, ...) for each in params)]
