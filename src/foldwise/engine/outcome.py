"""What comes back from a worker."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from foldwise._typing import Array, Scores
from foldwise.engine.notices import CaughtWarning


class Outcome(NamedTuple):
    """One candidate on one fold: the unit of storage."""

    candidate: int
    fold: int
    test: Scores | None
    train: Scores | None = None
    fit_time: float = 0.0
    score_time: float = 0.0
    predictions: Array | None = None
    # Why the fit failed; there are no scores then.
    error: str | None = None
    timed_out: bool = False
    collected: Any = None


class Work(NamedTuple):
    """One way in which a step was evaluated."""

    estimator: str
    final: bool
    # What a shortcut shared or, for a plain fit, why there was none.
    how: str
    shortcut: bool


class Batch(NamedTuple):
    """Outcomes that finished together, with the work and the warnings since the last batch."""

    outcomes: list[Outcome]
    fits: Counter[Work]
    served: Counter[Work]
    warnings: Counter[CaughtWarning]

    @classmethod
    def of(cls, outcomes: list[Outcome]) -> "Batch":
        """Return a batch with nothing counted yet."""
        return cls(outcomes, Counter(), Counter(), Counter())

    @property
    def cells(self) -> set[tuple[int, int]]:
        """The candidate and the fold of each outcome."""
        return {(outcome.candidate, outcome.fold) for outcome in self.outcomes}

    @classmethod
    def joined(cls, batches: Iterable["Batch"]) -> "Batch":
        """Return several batches as one."""
        whole = cls.of([])
        for batch in batches:
            whole.outcomes.extend(batch.outcomes)
            for total, counts in zip(whole[1:], batch[1:], strict=True):
                total.update(counts)  # type: ignore[attr-defined]
        return whole
