"""The one way to evaluate candidates."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from math import inf
from time import perf_counter
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from foldwise.engine.evaluations import Evaluations
from foldwise.engine.executors import executor_for
from foldwise.engine.executors._base import Executor
from foldwise.engine.fitting.leave_one_out import closed_forms
from foldwise.engine.fitting.walk import WorkerState
from foldwise.engine.notices import CaughtWarning, counting_warnings, repeat_warnings
from foldwise.engine.outcome import Batch
from foldwise.engine.planning.plan import Plan, Task
from foldwise.engine.planning.steps import Chains
from foldwise.engine.problem import EngineOptions, Fold, Params, Problem
from foldwise.engine.progress import Bar, describe
from foldwise.engine.sharing import Sharing

if TYPE_CHECKING:
    from foldwise.engine.store.keys import ProblemStore

# Given a candidate and a fold, returns what to put around the fit of an estimator.
Watch = Callable[[int, int], Callable[[Any], AbstractContextManager[Any]]]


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
        self.state = WorkerState.of(problem)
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

    def table(self, folds: Sequence[Fold]) -> Evaluations:
        """Return an empty table."""
        return Evaluations(self.chains, folds)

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
            restored = self._store.restore(table, rows, columns)
            self.sharing.restored += len(restored)
            self._accept(table, Batch.of(restored))
        with closing(self._batches(table, plan, columns, watch)) as batches:  # type: ignore[type-var]
            for batch in batches:
                if self._store:
                    self._store.save(table, batch.outcomes)
                self._accept(table, batch)
                if until():
                    break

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
            self._executor = self._executor or executor_for(self.state, self.options)
            yield from self._executor.run(tasks)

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
    problem: Problem, candidates: Iterable[Params], folds: Sequence[Fold], options: EngineOptions
) -> Evaluations:
    """Evaluate candidates on folds, in one round."""
    with Engine(problem, options) as engine:
        table = engine.table(folds)
        engine.add(table, candidates)
        engine.evaluate(table)
    return table
