"""Refuse a grid too large to evaluate, and sample one too large to index."""

from collections.abc import Mapping, Sized
from math import prod

import numpy as np
from sklearn.model_selection import ParameterGrid
from sklearn.utils import check_random_state

from foldwise._typing import Params, RandomState, SearchSpace
from foldwise.errors import InputError

MAX_CANDIDATES = 1_000_000
_MAX_INDEX = np.iinfo(np.intp).max


def check_grid(grid: SearchSpace) -> None:
    """Refuse a grid of more than `MAX_CANDIDATES`, without expanding it."""
    check_count(sum(map(_size, ParameterGrid(grid).param_grid)))


def check_count(count: int) -> None:
    """Refuse more than `MAX_CANDIDATES`."""
    if count > MAX_CANDIDATES:
        raise InputError(
            f"The search has {count:,} candidates, and the limit is {MAX_CANDIDATES:,}. Sample "
            "fewer with RandomizedSearchCV or BayesSearchCV (n_iter), or use coarser ranges."
        )


def _size(space: Params) -> int:
    return prod(map(len, space.values()))


def sample_vast_grid(
    distributions: SearchSpace, count: int, random_state: RandomState
) -> list[Params] | None:
    """Draw from a grid whose size overflows scikit-learn's sampler; None for any other."""
    spaces = [distributions] if isinstance(distributions, Mapping) else distributions
    listed = all(
        isinstance(space, dict) and all(isinstance(values, Sized) for values in space.values())
        for space in spaces
    )
    if not listed or (total := sum(map(_size, spaces))) <= _MAX_INDEX:
        return None
    rng = check_random_state(random_state)
    chosen = rng.choice(len(spaces), count, p=[_size(space) / total for space in spaces])
    return [
        {name: values[rng.randint(len(values))] for name, values in sorted(spaces[i].items())}
        for i in chosen
    ]
