"""Correct a winner's score for having been chosen: pick in the bag, score out of the bag."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from foldwise.analysis.estimation.resampling import SamplingError
from foldwise.engine.problem import Array

# Given the shift of each candidate's score, returns the position of the one that wins.
Choose = Callable[[Array], int]

_DRAWS, _REPLAYS = 1000, 200
_MAX_CELLS = 20_000_000


class Selection(NamedTuple):
    """What a choice among candidates comes to, over the bootstrap's draws.

    Attributes
    ----------
    wins : ndarray of shape (candidates,)
        The share of draws that each candidate won.
    luck : float
        How far the chosen candidate falls out of the bag, below its score on all the data.
    """

    wins: Array
    luck: float

    def error(self, noise: SamplingError) -> float:
        """Return the standard error of a typical winner's score."""
        return float(np.sqrt(self.wins @ noise.errors() ** 2))


def bootstrap(means: Array, noise: SamplingError, choose: Choose | None = None) -> Selection:
    """Replay the choice among candidates with these mean scores; by default, of the best."""
    n_draws = _REPLAYS if choose else min(_DRAWS, max(_REPLAYS, _MAX_CELLS // len(means)))
    inside, outside = (bag[:n_draws] - bag[:n_draws].mean(0) for bag in _bags(noise.n_units))
    shifts = inside @ noise.effects.T
    chosen = np.array(list(map(choose, shifts))) if choose else (means + shifts).argmax(axis=1)
    luck = -np.einsum("ij,ij->", outside, noise.effects[chosen]) / n_draws
    return Selection(np.bincount(chosen, minlength=len(means)) / n_draws, float(luck))


@lru_cache(maxsize=4)
def _bags(n_units: int) -> tuple[Array, Array]:
    """Return each unit's weight in and out of the bag, for each draw that leaves some out."""
    if n_units == 1:
        return np.ones((_DRAWS, 1)), np.ones((_DRAWS, 1))
    n_draws = _DRAWS * (1 if n_units > 25 else 3)
    drawn = np.random.default_rng(0).integers(n_units, size=(n_draws, n_units))
    drawn += n_units * np.arange(n_draws)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    counts = counts[(counts == 0).any(axis=1)][:_DRAWS]
    return counts.astype(float), (counts == 0) / (counts == 0).mean(axis=1, keepdims=True)
