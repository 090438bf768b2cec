"""Give scikit-learn's callbacks one begin and one end for each candidate and split."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from foldwise import _sklearn
from foldwise.engine.problem import Fold
from foldwise.engine.scoring.rows import take


@dataclass(frozen=True)
class Hooks:
    """What one search hands to its callbacks."""

    search: Any
    X: Any
    y: Any
    # For the begin and for the end of a task.
    metadata: tuple[Any, Any]

    def arguments(self, end: bool, fold: Fold | None = None) -> dict[str, Any]:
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
    def task(self, context: Any, fold: Fold | None, estimator: Any) -> Iterator[None]:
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


def cell_contexts(
    parent: Any, candidates: range, folds: Sequence[Fold], first_id: int
) -> dict[tuple[int, int], Any]:
    """Make a callback context for each candidate and split, in scikit-learn's order."""
    cells = [(candidate, fold) for candidate in candidates for fold in range(len(folds))]
    return {
        cell: parent.subcontext(task_name="candidate-split-evaluation", task_id=task_id)
        for task_id, cell in enumerate(cells, first_id)
    }
