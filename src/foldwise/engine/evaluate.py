"""The one way to evaluate candidates."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from functools import partial
from math import inf
from time import perf_counter
from types import TracebackType
from typing import TYPE_CHECKING, Self

import numpy as np

from foldwise._typing import Estimator, Mask, Params
from foldwise.core.cv.folds import Fold
from foldwise.engine.evaluations import Evaluations
from foldwise.engine.executors import executor_for
from foldwise.engine.executors._base import Executor
from foldwise.engine.executors.proven import ProvenExecutor
from foldwise.engine.fitting.leave_one_out import closed_forms
from foldwise.engine.fitting.walk import WorkerState
from foldwise.engine.notices import CaughtWarning, counting_warnings, repeat_warnings
from foldwise.engine.outcome import Batch, Outcome
from foldwise.engine.planning.plan import Plan, Task
from foldwise.engine.planning.steps import Chains
from foldwise.engine.problem import EngineOptions, Problem
from foldwise.engine.progress import Bar, describe
from foldwise.engine.sharing import Sharing

if TYPE_CHECKING:
    from foldwise.engine.store.keys import ProblemStore

# Given a candidate and a fold, returns what to put around the fit of an estimator.
Watch = Callable[[int, int], Callable[[Estimator], AbstractContextManager[None]]]


class Engine:
    """Evaluates one problem's candidates. Use it in a ``with`` block.

    Workers, the store and the progress bar last as long as the block, so a search may
    evaluate in as many rounds as it likes. Warnings are given when it ends.

    Parameters
    ----------
    problem : Problem
    options : EngineOptions
    unshared : str, optional
        A reason to fit every candidate plainly.
    """

    def __init__(
        self, problem: Problem, options: EngineOptions, unshared: str | None = None
    ) -> None:
        self.problem, self.options = problem, options
        if problem.config["array_api_dispatch"]:
            unshared = "array API dispatch is on"
        self.state = WorkerState.of(replace(problem, cv=replace(problem.cv, folds=())))
        self.chains = Chains(self.state.scoring, unshared if options.share else "share=False")
        self.sharing = Sharing()
        self.warnings: Counter[CaughtWarning] = Counter()
        # Cells that the progress bar counts as settled, and the moment it expects to end by.
        self.settled, self.deadline = 0, inf
        self._executor: Executor | None = None
        self._store: ProblemStore | None = None
        self._exit = ExitStack()

    def __enter__(self) -> Self:
        if self.options.store is not None:
            from foldwise.engine.store.keys import ProblemStore

            self._store = self._exit.enter_context(
                closing(ProblemStore(self.problem, self.options))
            )
        self._bar = self._exit.enter_context(closing(Bar(self.options.progress)))
        self.warnings = self._exit.enter_context(counting_warnings())
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        with self._exit:
            if self._executor:
                self._executor.close(interrupted=isinstance(error, KeyboardInterrupt))
        repeat_warnings(self.warnings)

    @property
    def seed(self) -> int | None:
        """The seed with which the store repeats unseeded draws, if there is a store."""
        return self._store.store.seed if self._store else None

    def table(self, folds: Sequence[Fold] | None = None) -> Evaluations:
        """Return an empty table for the problem's folds, or for others of the same rows."""
        cv = self.problem.cv
        return Evaluations(self.chains, cv if folds is None else cv.with_folds(folds))

    def add(self, table: Evaluations, candidates: Iterable[Params]) -> range:
        """Add candidates to a table and to the work requested."""
        added = table.add(candidates)
        self.sharing.requested += len(added) * len(table.folds)
        return added

    def evaluate(
        self,
        table: Evaluations,
        candidates: Iterable[int] | None = None,
        folds: Iterable[int] | None = None,
        *,
        until: Callable[[], bool] = lambda: False,
        watch: Watch | None = None,
    ) -> None:
        """Fill the missing cells of some candidates on some folds; by default, all.

        Running fits are abandoned as soon as `until` is true.
        """
        rows = np.array(list(range(len(table.chains)) if candidates is None else candidates), int)
        columns = list(range(len(table.folds)) if folds is None else folds)
        plan = Plan.of({row: table.chains[row] for row in rows.tolist()})
        if self._store:
            restored = self._store.restore(
                table, rows, columns, partial(self._compute_again, table)
            )
            self.sharing.restored += len(restored)
            self._accept(table, Batch.of(restored))
        with closing(self._batches(table, plan, columns, watch)) as batches:  # type: ignore[type-var]
            for batch in batches:
                if self._store:
                    self._store.save(table, batch.outcomes)
                self._accept(table, batch)
                if until():
                    break

    def evaluate_cells(self, table: Evaluations, wanted: Mask) -> None:
        """Fill the cells that a (candidates, folds) mask marks."""
        patterns, pattern_of = np.unique(wanted, axis=0, return_inverse=True)
        for i, folds in enumerate(patterns):
            rows = np.flatnonzero(pattern_of.ravel() == i)
            self.evaluate(table, rows.tolist(), np.flatnonzero(folds).tolist())

    def _batches(
        self, table: Evaluations, plan: Plan, columns: list[int], watch: Watch | None
    ) -> Iterator[Batch]:
        rows = np.array(list(plan.chains), int)
        if self.options.fit_timeout is None and not table.done[rows].any():
            yield from closed_forms(self.state.scoring, plan, table.folds)
        missing, tasks = ~table.done[rows], []
        for index in np.array(columns, int)[missing.any(axis=0)[columns]].tolist():
            wanted = rows[missing[:, index]].tolist()
            watchers = {row: watch(row, index) for row in wanted} if watch else {}
            fold, kept = table.folds[index], table.predictions.kept(index)
            tasks.append(Task(plan.only(wanted), index, fold, kept, watchers=watchers))
        if tasks:
            yield from self._run(tasks)

    def _run(self, tasks: list[Task]) -> Iterator[Batch]:
        if self._executor is None and self.options.uses_workers:
            libraries = self._store.libraries if self._store else {}
            self._executor = ProvenExecutor(self.state, self.options, libraries)
        self._executor = self._executor or executor_for(self.state, self.options)
        return self._executor.run(tasks)

    def _compute_again(self, table: Evaluations, cell: Outcome) -> Outcome:
        plan, index = Plan.of({cell.candidate: table.chains[cell.candidate]}), cell.fold
        task = Task(plan, index, table.folds[index], table.predictions.kept(index))
        return Batch.joined(self._run([task])).outcomes[0]

    def _accept(self, table: Evaluations, batch: Batch) -> None:
        table.record(batch.outcomes)
        self.sharing.count(batch)
        self.warnings.update(batch.warnings)
        self.settled += len(batch.outcomes)
        for outcome in batch.outcomes:
            if outcome.error and self.problem.error_score == "raise":
                params = table.chains[outcome.candidate].params
                kind = TimeoutError if outcome.timed_out else RuntimeError
                raise kind(f"Fitting {params or 'the estimator'} failed. {outcome.error}")
            if self.options.verbose > 1:
                print(describe(outcome, table, self.options.verbose))
        total = max(self.sharing.requested, table.expected * len(table.folds), self.settled)
        self._bar.update(table, self.settled, total, self.deadline - perf_counter())


def evaluate(
    problem: Problem,
    candidates: Iterable[Params],
    options: EngineOptions,
    folds: Sequence[Fold] | None = None,
) -> Evaluations:
    """Evaluate candidates in one round, on the problem's folds or on others of the same rows."""
    with Engine(problem, options) as engine:
        table = engine.table(folds)
        engine.add(table, candidates)
        engine.evaluate(table)
    return table
