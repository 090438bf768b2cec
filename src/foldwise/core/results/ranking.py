"""One metric's scores of candidates on folds, and the one ranking that follows from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from foldwise._typing import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Candidates by folds. Racing, the winner, ``rank_test_score`` and every report rank by it.

    Attributes
    ----------
    scores : ndarray of shape (candidates, folds)
        NaN where not evaluated, and ``error_score`` where failed.
    done, failed : ndarray of shape (candidates, folds)
    rounds : ndarray of shape (candidates,)
        Each candidate's round of halving, or 0.
    """

    scores: Floats
    done: Mask
    failed: Mask
    rounds: Indices

    @cached_property
    def means(self) -> Floats:
        """Each candidate's mean score over the folds that it saw."""
        return mean_where(self.scores, self.done)

    @cached_property
    def valid(self) -> Mask:
        """Whether each candidate has a finite mean, and never failed."""
        return np.isfinite(self.means) & ~self.failed.any(axis=1)

    @cached_property
    def complete(self) -> Mask:
        """Whether each candidate is valid and saw every fold."""
        return self.valid & self.done.all(axis=1)

    @cached_property
    def ranks(self) -> NDArray[np.int32]:
        """Ranks from 1, equal for ties: later rounds first, then more folds, then the mean.

        A candidate that failed follows the others of its round, and one with no mean all others.
        """
        scored = ~np.isnan(self.means)
        seen = np.where(self.failed.any(axis=1) | (self.means == -np.inf), 0, self.done.sum(axis=1))
        keys = -np.where(scored, [self.means, seen, self.rounds, scored], 0)
        order = np.lexsort(keys)
        new = np.r_[True, (keys[:, order[1:]] != keys[:, order[:-1]]).any(axis=0)]
        ranks = np.empty(len(order), dtype=np.int32)
        ranks[order] = np.maximum.accumulate(np.where(new, np.arange(1, len(order) + 1), 0))
        return ranks

    @property
    def leader(self) -> int | None:
        """The first candidate of rank 1, if it is valid."""
        best = int(self.ranks.argmin()) if self.valid.any() else None
        return best if best is not None and self.valid[best] else None

    def ranks_with(self, winner: int) -> NDArray[np.int32]:
        """Return the ranks with a winner first, which a ``refit`` rule may have chosen."""
        own = self.ranks[winner]
        ranks = self.ranks + ((self.ranks <= own) & (own > 1))
        ranks[winner] = 1
        return cast(NDArray[np.int32], ranks)

    @cached_property
    def projected_means(self) -> Floats:
        """The means, and for a candidate that missed folds, the mean that it was heading for.

        That is the leader's mean less the gap to it on the folds seen, and always below it.
        """
        if self.leader is None:
            return self.means
        best = self.means[self.leader]
        gaps = self.scores - np.nan_to_num(self.scores[self.leader], nan=best)
        heading = np.minimum(best + mean_where(gaps, self.done), np.nextafter(best, -np.inf))
        return np.where(self.done.all(axis=1), self.means, heading)

    @property
    def objective_values(self) -> Floats:
        """What a proposer learns from: the projected means, and the worst value for failures."""
        return np.where(self.valid, self.projected_means, -np.inf)


def mean_where(values: Floats, done: Mask) -> Floats:
    """Average each row over its finished cells; NaN if there are none."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(done, values, 0).sum(axis=1) / done.sum(axis=1))


def std_where(values: Floats, done: Mask) -> Floats:
    """Return each row's standard deviation over its finished cells."""
    with np.errstate(invalid="ignore"):
        return np.sqrt(mean_where((values - mean_where(values, done)[:, None]) ** 2, done))
