"""Correct a winner's score for having been chosen: pick in the bag, score out of the bag."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from foldwise._typing import Floats
from foldwise.analysis.estimation.resampling import DRAWS, SamplingError, bootstrap_weights

# Given the shift of each candidate's score, returns the position of the one that wins.
Choose = Callable[[Floats], int]

_REPLAYS = 200
_MAX_CELLS = 20_000_000


class Selection(NamedTuple):
    """What a choice among candidates comes to, over the bootstrap's draws.

    Attributes
    ----------
    wins : ndarray of shape (candidates,)
        The share of draws that each candidate won.
    optimism : float
        How far the chosen candidate falls out of the bag, below its score on all the data.
    """

    wins: Floats
    optimism: float

    def standard_error(self, error: SamplingError) -> float:
        """Return the standard error of a typical winner's score."""
        return float(np.sqrt(self.wins @ error.standard_errors() ** 2))


def bootstrap(means: Floats, error: SamplingError, choose: Choose | None = None) -> Selection:
    """Replay the choice among candidates with these mean scores; by default, of the best."""
    n_draws = _REPLAYS if choose else min(DRAWS, max(_REPLAYS, _MAX_CELLS // len(means)))
    inside, outside = (
        bag[:n_draws] - bag[:n_draws].mean(0) for bag in bootstrap_weights(error.n_units)
    )
    shifts = inside @ error.influence.T
    chosen = np.array(list(map(choose, shifts))) if choose else (means + shifts).argmax(axis=1)
    optimism = -np.einsum("ij,ij->", outside, error.influence[chosen]) / n_draws
    return Selection(np.bincount(chosen, minlength=len(means)) / n_draws, float(optimism))
