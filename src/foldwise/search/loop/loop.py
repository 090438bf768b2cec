"""The function that scikit-learn's searches call to have candidates evaluated."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from foldwise import _sklearn
from foldwise.engine.evaluate import Engine
from foldwise.engine.evaluations import Evaluations
from foldwise.engine.problem import Params, draw_folds
from foldwise.search.callbacks import Hooks, cell_contexts
from foldwise.search.cv_results import tabulate
from foldwise.search.loop.budget import Budget, OutOfTime
from foldwise.search.loop.racing import race


class Rounds:
    """One fit's evaluations: a table for each set of folds, filled round by round."""

    def __init__(
        self, search: Any, engine: Engine, hooks: Hooks, split_params: Params, start: float
    ) -> None:
        self.search, self.engine, self.hooks = search, engine, hooks
        self.tables: list[Evaluations] = []
        self.budget = Budget(search.time_budget, start, bool(search.refit))
        engine.deadline = self.budget.deadline
        self._split_params = split_params
        self._splitter: Any = None
        self._extra: dict[str, list[Any]] = defaultdict(list)
        self._results: Params | None = None

    def __call__(
        self,
        candidate_params: Iterable[Params],
        cv: Any = None,
        more_results: Mapping[str, list[Any]] | None = None,
        callback_ctx: Any = None,
    ) -> Params:
        """Evaluate candidates and return the results so far, as scikit-learn's would."""
        table = self.table(cv, fresh=bool(more_results))
        rows = self.engine.add(table, candidate_params)
        if not rows or not table.folds:
            raise ValueError(
                "No fits were performed. Was the CV iterator empty? Were there no candidates?"
            )
        for name, column in (more_results or {}).items():
            self._extra[name] += column
        if self.search.verbose > 0:
            n_folds = len(table.folds)
            print(
                f"Fitting {n_folds} folds for each of {len(rows)} candidates, "
                f"totalling {n_folds * len(rows)} fits"
            )
        self.evaluate(table, rows, callback_ctx)
        if self.budget.is_spent() and more_results:
            self._end_early(more_results)
        return self.results()

    def _end_early(self, more_results: Mapping[str, list[Any]]) -> None:
        """End a search in stages. A last stage that no candidate finished does not count."""
        if len(self.tables) > 1 and not self.tables[-1].finishers().any():
            count = len(self.tables.pop().chains)
            for name in more_results:
                del self._extra[name][-count:]
        raise OutOfTime

    def table(self, cv: Any = None, fresh: bool = False) -> Evaluations:
        """Return the table of a splitter's folds, which are drawn when it is first seen."""
        splitter, problem = cv or self.search._checked_cv_orig, self.engine.problem
        if splitter is self._splitter:
            if not fresh:
                return self.tables[-1]
            folds = self.tables[-1].folds
        else:
            folds = draw_folds(splitter, problem.X, problem.y, self._split_params)
        if len(folds) != self.search.n_splits_:
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {self.search.n_splits_} splits, got {len(folds)}"
            )
        if self.tables:
            self.tables[-1].predictions.expect(None, 0)  # one table has the whole budget
        self._splitter = splitter
        self.tables.append(self.engine.table(folds))
        return self.tables[-1]

    def evaluate(
        self, table: Evaluations, rows: range, context: Any, together: bool = False
    ) -> None:
        """Evaluate new candidates, racing and minding the time, and tell the callbacks.

        `together` keeps them in one lot, however little time is left.
        """
        self._results = None
        watched = context is not None and _sklearn.callbacks(self.search)
        first_id = rows.start * len(table.folds) * together
        contexts = cell_contexts(context, rows, table.folds, first_id) if watched else {}
        inside = watched and _sklearn.propagates_callbacks(self.search)

        def watch(row: int, fold: int) -> Any:
            return partial(self.hooks.task, contexts.pop((row, fold)), table.folds[fold])

        def report() -> bool:
            for cell in [cell for cell in contexts if table.done[cell]]:
                with watch(*cell)(None):
                    pass
            return self.budget.is_spent()

        def fill(lot: list[int], folds: list[int] | None = None) -> bool:
            self.engine.evaluate(table, lot, folds, until=report, watch=watch if inside else None)
            return not report()

        for lot in self.budget.lots(table, rows, together):
            if self.search.race:
                race(table, lot, fill)
                self.engine.settled += int((~table.done[lot]).sum())
            else:
                fill(lot)

    def results(self) -> Params:
        """Return ``cv_results_``."""
        if self._results is None:
            complete = all(table.done.all() for table in self.tables)
            bounded = self.search.race or self.search.time_budget is not None
            self._results = tabulate(self.tables, self._extra, bounded or not complete)
        return self._results

    def farewell(self) -> str:
        """Say, after Ctrl-C, how far the search came and how to go on."""
        done = sum(int(table.done.sum()) for table in self.tables)
        lines = [f"Interrupted after {done:,} of {self.engine.sharing.requested:,} evaluations."]
        if self.tables and (leader := self.tables[-1].leader()):
            row, score, seen = leader
            lines.append(
                f"Best so far: {score:.4g} on {seen} of {self.search.n_splits_} folds, "
                f"with {self.tables[-1].chains[row].params}."
            )
        if self.search.store is None:
            lines.append("They are in cv_results_. To be able to resume, pass store='a-folder'.")
        else:
            lines.append(f"Run the same search again to resume from {self.search.store}.")
        return "\n".join(lines)
