"""Correct a winner's score for having been chosen: pick in the bag, score out of the bag."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from foldwise.analysis.noise import Noise
from foldwise.engine.problem import Array

# Given the shift of each candidate's score, returns the position of the one that wins.
Choose = Callable[[Array], int]

OPTIMISM = 1.25
_DRAWS = 1000
_REPLAYS = 100
_MAX_CELLS = 20_000_000


class Corrected(NamedTuple):
    """A selection-corrected score, its standard error, and how often each candidate won."""

    score: float
    error: float
    wins: Array


def correct(means: Array, noise: Noise, choose: Choose | None = None) -> Corrected:
    """Bootstrap the choice among candidates with these mean scores; by default, of the best."""
    n_draws = _REPLAYS if choose else min(_DRAWS, max(_REPLAYS, _MAX_CELLS // len(means)))
    inside, outside = (
        (weights - weights.mean(axis=0)) @ noise.effects.T
        for weights in (bag[:n_draws] for bag in _bags(noise.freedom + 1))
    )
    chosen = np.array(list(map(choose, inside))) if choose else (means + inside).argmax(axis=1)
    wins = np.bincount(chosen, minlength=len(means)) / n_draws
    score = wins @ noise.scores + OPTIMISM * outside[np.arange(n_draws), chosen].mean()
    return Corrected(float(score), float(np.sqrt(wins @ noise.errors() ** 2)), wins)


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
