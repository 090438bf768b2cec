"""The catalogue's candidates during a search: what each model has cost, and what it promises."""

from collections import defaultdict
from math import inf
from time import perf_counter
from typing import Any

import numpy as np

from foldwise.engine.problem import Array, Params
from foldwise.search.loop.budget import Budget
from foldwise.search.loop.loop import Rounds
from foldwise.study.models.catalogue import Model

Trial = tuple[Model, Params]

_GAIN = 0.2


class Scheduler:
    """The candidates so far, and what each model has cost and achieved."""

    def __init__(self, rounds: Rounds, refit_rows: int) -> None:
        self.rounds, self.table = rounds, rounds.table()
        self.tried: list[Trial] = []
        self._rows: dict[Model, list[int]] = {}
        self._seconds: dict[Model, float] = defaultdict(float)
        self._fits: dict[Model, int] = defaultdict(int)
        # For each candidate, the rows of the trial whose fit answered it.
        self._trials: list[Array] = []
        self._first = len(self.table.folds) - 1 if self.table.scoring.problem.ordered else 0
        self._growth = refit_rows / len(self.table.folds[self._first].train)
        self._end = rounds.budget.deadline
        if self._end < inf:  # the search's own would reserve time to refit on all rows
            rounds.budget = Budget(0, self._end, refits=False)

    def enter(self, trials: list[Trial]) -> list[float]:
        """Race some settings with their ladders, and return the best that each achieved."""
        ladders = [[(model, rung) for rung in model.ladder(each)] for model, each in trials]
        new, start = [trial for ladder in ladders for trial in ladder], perf_counter()
        rows = self.rounds.engine.add(self.table, [model.candidate(each) for model, each in new])
        self.tried += new
        for row, (model, _) in zip(rows, new, strict=True):
            self._rows.setdefault(model, []).append(row)
        parts = np.split(np.array(rows), np.cumsum([len(ladder) for ladder in ladders])[:-1])
        self._trials += [part for part in parts for _ in part]
        if self._end == inf or self._is_affordable(rows):
            self.rounds.evaluate(self.table, rows, None, together=True)
        if self._end < inf and (leader := self.table.leader()):
            self.rounds.budget.deadline = self._end - self._refit_seconds(leader[0])
        for (model, _), part in zip(trials, parts, strict=True):
            self._seconds[model] += (perf_counter() - start) / len(trials)
            self._fits[model] += int(self.table.done[part].any(axis=0).sum())
        values = self._projected()
        return [float(values[part].max()) for part in parts]

    def _is_affordable(self, rows: range) -> bool:
        """Fit one fold, and tell whether there is time for the others and for a refit."""
        if not self.table.finishers().any():
            return True
        start = perf_counter()
        self.rounds.engine.evaluate(
            self.table, rows, [self._first], until=self.rounds.budget.is_spent
        )
        others = (perf_counter() - start) * (len(self.table.folds) - 1)
        return perf_counter() + others + max(map(self._refit_seconds, rows)) < self._end

    def _refit_seconds(self, row: int) -> float:
        # Only the very first trial paid for the preparation, which the refit repeats.
        rows = np.union1d(self._trials[0], self._trials[row])
        return float(self.table.fit_time[rows, self._first].sum() * self._growth)

    def finish_families(self) -> None:
        """Score each family's best on every fold, so that the leaderboard is fair."""
        values, finished = self._projected(), self.table.finishers()
        families = np.array([model.family for model, _ in self.tried])
        behind = [families == name for name in dict.fromkeys(families)]
        rows = [
            np.where(own, values, -np.inf).argmax() for own in behind if not finished[own].any()
        ]
        self.rounds.engine.evaluate(
            self.table, [int(row) for row in rows if np.isfinite(values[row])]
        )

    def has_time_for(self, model: Model) -> bool:
        """Tell whether one of a model's cheaper trials could be scored on every fold."""
        each = self._seconds[model] / max(1, self._fits[model])
        return self.rounds.budget.left() > each * len(self.table.folds) / 2

    def priority(self, model: Model) -> float:
        """Return a model's promise for each second that it has had."""
        if model not in self._rows or (leader := self.table.leader()) is None:
            return 1 / (self._seconds[model] + 1e-3)
        scores = self.table.scores()
        values, rows = self._projected(), self._rows[model]
        # Tuning can close a gap of a standard error, or of some share of the leader's shortfall.
        error = np.nanstd(scores[leader[0]]) / np.sqrt(scores.shape[1])
        shortfall = 1 - leader[1] if leader[1] > 0 else -leader[1]
        reach = max(error, _GAIN * shortfall, 1e-12)
        gap = (leader[1] - values[rows].max()) / reach
        return float(model.reward / (1 + gap) ** 2 / self._seconds[model])

    def _projected(self) -> Any:
        """Return the mean that each candidate was heading for, the worst for one without any."""
        return np.nan_to_num(self.table.projected(), nan=-inf)
