"""Let scikit-learn's own ``_run_search`` propose: its grids, its samples and its halving."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.callback import CallbackContext

from foldwise import _sklearn
from foldwise._typing import CVResults, Params, Splitter
from foldwise.core.cv.folds import draw_folds
from foldwise.search.callbacks import CellCallbacks, Hooks
from foldwise.search.loop.loop import OutOfTime, SearchLoop


@dataclass
class EvaluateCandidates:
    """The function that ``_run_search`` calls to have candidates evaluated by the loop."""

    search: _sklearn.BaseSearchCV
    loop: SearchLoop
    split_params: Params
    hooks: Hooks | None
    _splitter: Splitter | None = None

    def __call__(
        self,
        candidate_params: Iterable[Params],
        cv: Splitter | None = None,
        more_results: Mapping[str, list[object]] | None = None,
        callback_ctx: CallbackContext | None = None,
    ) -> CVResults:
        """Evaluate candidates and return the results so far, as scikit-learn's would."""
        loop, run = self.loop, self.loop.run
        splitter = cv or self.search._checked_cv_orig
        if splitter is not self._splitter or more_results:
            self._start_round(splitter)
        rows, n_folds = loop.add(candidate_params), len(loop.table.folds)
        if not rows or not n_folds:
            raise ValueError(
                "No fits were performed. Was the CV iterator empty? Were there no candidates?"
            )
        for name, column in (more_results or {}).items():
            run.columns.setdefault(name, []).extend(column)
        if self.search.verbose > 0:
            print(
                f"Fitting {n_folds} folds for each of {len(rows)} candidates, "
                f"totalling {n_folds * len(rows)} fits"
            )
        loop.evaluate(rows, self.callbacks(callback_ctx, rows))
        if more_results and loop.budget.is_spent():
            if len(run.tables) > 1 and not loop.table.ranking().complete.any():
                run.tables.pop()  # a last round that no candidate finished does not count
                for name in more_results:
                    del run.columns[name][-len(rows) :]
            raise OutOfTime
        results = run.cv_results()
        if (
            "iter" in results
            and "mean_test_score" in results
            and loop.table.ranking().complete.any()
        ):
            # Halving promotes by this column, in which a failure's error_score may look good.
            results["mean_test_score"][run.ranking().failed.any(axis=1)] = np.nan
        return results

    def _start_round(self, splitter: Splitter) -> None:
        problem, folds = self.loop.problem, None
        if splitter is self._splitter:
            folds = self.loop.table.folds
        elif splitter is not self.search._checked_cv_orig:
            folds = draw_folds(splitter, problem.X, problem.y, self.split_params)
        self._splitter, table = splitter, self.loop.start_round(folds)
        if len(table.folds) != self.search.n_splits_:
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {self.search.n_splits_} splits, got {len(table.folds)}"
            )

    def callbacks(
        self, context: CallbackContext | None, rows: range, first_id: int = 0
    ) -> CellCallbacks | None:
        """Return what tells the search's callbacks about new candidates, if it has any."""
        if self.hooks is None or context is None or not _sklearn.callbacks(self.search):
            return None
        return CellCallbacks(self.hooks, context, self.loop.table, rows, first_id)
