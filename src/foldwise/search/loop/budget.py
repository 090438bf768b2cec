"""Keep a search, with its refit, within a number of seconds."""

from collections.abc import Iterator
from math import inf
from time import perf_counter

from foldwise.engine.evaluations import Evaluations
from foldwise.engine.planning.plan import Plan

# How much larger each lot of candidates is than the last, at most.
_GROWTH = 4
# Fits take somewhat more than linear time in the rows.
_EXPONENT = 1.3


class OutOfTime(Exception):
    """Ends a search's proposals."""


class Budget:
    """A deadline, which counts only once some candidate has been scored on every fold."""

    def __init__(self, seconds: float | None, start: float, refits: bool) -> None:
        self.deadline = inf if seconds is None else start + seconds
        self._refits = refits
        self._reserve = 0.0
        self._has_answer = False

    def left(self) -> float:
        """Return the seconds that may still go to evaluations."""
        return self.deadline - self._reserve - perf_counter() if self._has_answer else inf

    def is_spent(self) -> bool:
        """Tell whether to stop."""
        return self.left() <= 0

    def lots(self, table: Evaluations, rows: range, together: bool) -> Iterator[list[int]]:
        """Hand out candidates in lots that are likely to finish, keeping sharers together."""
        if self.deadline == inf:
            yield list(rows)
            return
        waiting = [
            row
            for unit in Plan.of({row: table.chains[row] for row in rows}).units()
            for row in unit
        ]
        size = len(rows) if together else 1
        while waiting and not self.is_spent():
            lot, waiting, start = waiting[:size], waiting[size:], perf_counter()
            yield lot
            each = (perf_counter() - start) / len(lot)
            self._foresee_refit(table)
            size = int(max(1, min(_GROWTH * size, self.left() / 2 / each)))

    def _foresee_refit(self, table: Evaluations) -> None:
        leader = table.leader()
        if leader is None or leader[2] < len(table.folds):
            return
        self._has_answer = True
        if self._refits:
            row = leader[0]
            fold = max(range(len(table.folds)), key=lambda i: table.fit_time[row, i])
            growth = table.folds[fold].n_rows / max(1, len(table.folds[fold].train))
            # A shared fit's time was divided among those that it answered at no cost.
            *above, last = table.chains[row].steps
            sharers = [
                other
                for other, (_, (*before, step), *_) in enumerate(table.chains)
                if before == above
                and step.fit_key == last.fit_key
                and (step.answers(last) or last.answers(step))
            ]
            self._reserve = table.fit_time[sharers, fold].sum() * growth**_EXPONENT
