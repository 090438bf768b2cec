"""Keep a search, with its refit, within a number of seconds."""

from collections.abc import Iterator
from math import inf
from time import perf_counter

from foldwise.engine.evaluations import Evaluations
from foldwise.engine.planning.plan import Plan

# How much larger each batch of candidates is than the last, at most.
_GROWTH = 4
# Fits take somewhat more than linear time in the rows.
_EXPONENT = 1.3


class Budget:
    """A deadline, which counts only once some candidate has been scored on every fold."""

    def __init__(self, seconds: float | None, start: float, refit_rows: int) -> None:
        self.deadline = inf if seconds is None else start + seconds
        self._refit_rows = refit_rows
        self._reserve = 0.0
        self._has_answer = False

    def left(self) -> float:
        """Return the seconds that may still go to evaluations."""
        return self.deadline - self._reserve - perf_counter() if self._has_answer else inf

    def is_spent(self) -> bool:
        """Tell whether to stop."""
        return self.left() <= 0

    def batches(self, table: Evaluations, rows: range, together: bool) -> Iterator[list[int]]:
        """Hand out candidates in batches that are likely to finish, in the order of the plan."""
        if self.deadline == inf:
            yield list(rows)
            return
        plan = Plan.of({row: table.chains[row] for row in rows})
        waiting = [row for unit in plan.units() for row in unit]
        size = len(rows) if together else 1
        while waiting and not self.is_spent():
            batch, waiting, start = waiting[:size], waiting[size:], perf_counter()
            yield batch
            each = (perf_counter() - start) / len(batch)
            if (ranking := table.ranking()).complete.any() and ranking.leader is not None:
                self._has_answer, self._reserve = True, self.refit_seconds(table, ranking.leader)
            size = int(max(1, min(_GROWTH * size, self.left() / 2 / each)))

    def refit_seconds(self, table: Evaluations, row: int) -> float:
        """Estimate how long refitting a candidate would take, from its slowest fold."""
        fold, chains = int(table.fit_time[row].argmax()), table.chains
        # Earlier steps are kept, so only the first candidate to need them has paid for them.
        above = chains[row].steps[:-1]
        first = next(each for each in chains if each.steps[:-1] == above) if above else chains[row]
        # A shared fit's time was divided among those that it answered at no cost.
        paid = [
            i
            for i, other in enumerate(chains)
            if any(own.answers(other) or other.answers(own) for own in (chains[row], first))
        ]
        growth = self._refit_rows / max(1, table.folds[fold].n_train)
        return float(table.fit_time[paid, fold].sum() * growth**_EXPONENT)
