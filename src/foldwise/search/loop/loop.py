"""The loop that runs every search.

A proposer adds candidates and reads their scores. Racing and the budget decide which of their
folds are evaluated, the engine answers, and a `SearchRun` records it.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter

from foldwise._typing import Params, RefitRule
from foldwise.core.cv.folds import Fold
from foldwise.engine.evaluate import Engine
from foldwise.engine.evaluations import Evaluations
from foldwise.engine.notices import report_failures
from foldwise.engine.problem import EngineOptions, Problem
from foldwise.search.callbacks import CellCallbacks
from foldwise.search.loop.budget import Budget
from foldwise.search.loop.racing import race
from foldwise.search.loop.run import SearchRun


class OutOfTime(Exception):
    """Raised by a proposer to end the search."""


class SearchLoop:
    """What a proposer works with."""

    def __init__(self, engine: Engine, run: SearchRun, budget: Budget, races: bool) -> None:
        self.engine, self.run, self.budget, self.races = engine, run, budget, races
        self.problem, engine.deadline = engine.problem, budget.deadline

    @property
    def table(self) -> Evaluations:
        """The evaluations of the current round."""
        return self.run.tables[-1] if self.run.tables else self.start_round()

    def start_round(self, folds: Sequence[Fold] | None = None) -> Evaluations:
        """Begin a table for the problem's folds, or for others, such as halving's samples."""
        if self.run.tables:
            self.table.predictions.expect(None, 0)  # one table has all the memory for predictions
        self.run.tables.append(self.engine.table(folds))
        return self.table

    def add(self, candidates: Iterable[Params]) -> range:
        """Add candidates to the current round, and return their indices in it."""
        return self.engine.add(self.table, candidates)

    def evaluate(
        self, rows: range, callbacks: CellCallbacks | None = None, together: bool = False
    ) -> None:
        """Evaluate new candidates, racing them and minding the time.

        `together` starts them all at once, however little time is left.
        """
        table, watch = self.table, callbacks.watch if callbacks and callbacks.see_inside else None

        def is_over() -> bool:
            if callbacks:
                callbacks.report_finished()
            return self.budget.is_spent()

        def fill(batch: list[int], folds: list[int] | None = None) -> bool:
            self.engine.evaluate(table, batch, folds, until=is_over, watch=watch)
            return not is_over()

        for batch in self.budget.batches(table, rows, together):
            if self.races:
                race(table, batch, fill)
                self.engine.settled += int((~table.done[batch]).sum())
            else:
                fill(batch)


@dataclass(frozen=True)
class Tuner:
    """A way to search, which can be applied to any problem.

    Attributes
    ----------
    proposer : callable
        Given the loop, it adds candidates and has them evaluated until it has no more.
    options : EngineOptions
    race : bool
    time_budget : float or None
    refit_rows : int
        The rows that the winner will be refitted on, for which the budget sets time aside.
    rule : callable or None
        Chooses the winner; by default, rank 1 wins.
    adaptive : bool
        Whether the proposer comes back to the same folds with new candidates.
    candidates : callable or None
        Given the seed of any store, lists the candidates, if they do not depend on any score.
    """

    proposer: Callable[[SearchLoop], None]
    options: EngineOptions
    race: bool = False
    time_budget: float | None = None
    refit_rows: int = 0
    rule: RefitRule | None = None
    adaptive: bool = False
    candidates: Callable[[int | None], list[Params]] | None = None

    def search(
        self,
        problem: Problem,
        on_interrupt: Callable[[SearchRun], str] | None = None,
        start: float | None = None,
        unshared: str | None = None,
    ) -> SearchRun:
        """Evaluate the proposer's candidates, and report the fits that failed.

        After Ctrl-C, `on_interrupt` gets what has finished and returns a note for the user.
        `start` is when the budget began, and `unshared` a reason to fit every candidate plainly.
        """
        budget = Budget(self.time_budget, start or perf_counter(), self.refit_rows)
        is_timed = self.time_budget is not None
        problem = replace(problem, keeps_predictions=True, revisits_folds=self.adaptive or is_timed)
        with Engine(problem, self.options, unshared) as engine:
            run = SearchRun(problem, engine.sharing, engine.warnings, self.race or is_timed)
            try:
                with suppress(OutOfTime):
                    self.proposer(SearchLoop(engine, run, budget, self.race))
            except KeyboardInterrupt as interrupt:
                if on_interrupt:
                    interrupt.add_note(on_interrupt(run))
                raise
        report_failures(*run.tables)
        return run
