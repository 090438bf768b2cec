"""Give scikit-learn's callbacks one begin and one end for each candidate and split."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import product

from sklearn.callback import CallbackContext

from foldwise import _sklearn
from foldwise._typing import Estimator, Params, Samples
from foldwise.core.cv.folds import Fold
from foldwise.engine.evaluations import Evaluations
from foldwise.engine.scoring.rows import take


@dataclass(frozen=True)
class Hooks:
    """What one search hands to its callbacks."""

    search: _sklearn.BaseSearchCV
    X: Samples
    y: Samples | None
    # For the begin and for the end of a task.
    metadata: tuple[Params | None, Params | None]

    def arguments(self, end: bool, fold: Fold | None = None) -> Params:
        """Return a hook's arguments. A fold's rows are sliced only if a callback asks."""
        X, y, metadata = self.X, self.y, self.metadata[end]
        if fold is None:
            return {"estimator": self.search, "X": X, "y": y, "metadata": metadata}
        return {
            "estimator": self.search,
            "X": lambda: _sklearn.take_split(self.search.estimator, X, None, fold.train)[0],
            "y": lambda: None if y is None else take(y, fold.train),
            "metadata": metadata and _sklearn.take_params(X, metadata, fold.train),
        }

    @contextmanager
    def task(
        self, context: CallbackContext, fold: Fold | None, estimator: Estimator | None
    ) -> Iterator[None]:
        """Report a task, and let callbacks see inside the estimator's fit if one is given."""
        inside = (
            nullcontext() if estimator is None else context.propagate_callback_context(estimator)
        )
        try:
            with inside:
                context.call_on_fit_task_begin(**self.arguments(False, fold))
                yield
        finally:
            context.call_on_fit_task_end(**self.arguments(True, fold))


class CellCallbacks:
    """The callback contexts of some new candidates on each fold, in scikit-learn's order."""

    def __init__(
        self, hooks: Hooks, parent: CallbackContext, table: Evaluations, rows: range, first_id: int
    ) -> None:
        self._hooks, self._table = hooks, table
        self.see_inside = _sklearn.propagates_callbacks(hooks.search)
        self._waiting = {
            cell: parent.subcontext(task_name="candidate-split-evaluation", task_id=task_id)
            for task_id, cell in enumerate(product(rows, range(len(table.folds))), first_id)
        }

    def watch(
        self, row: int, fold: int
    ) -> Callable[[Estimator | None], AbstractContextManager[None]]:
        """Return what to put around one cell's fit."""
        return partial(self._hooks.task, self._waiting.pop((row, fold)), self._table.folds[fold])

    def report_finished(self) -> None:
        """Report the cells that have finished without being watched."""
        for cell in [cell for cell in self._waiting if self._table.done[cell]]:
            with self.watch(*cell)(None):
                pass
