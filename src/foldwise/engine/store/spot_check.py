"""Compute a stored result again. No key sees all that a user's code may read."""

from collections.abc import Callable, Sequence

import numpy as np

from foldwise._typing import Floats
from foldwise.engine.outcome import Outcome

_MOST_FITS = 5
# A stored result may lie this many standard deviations from fresh ones that vary by chance.
_DEVIATIONS = 5


def still_holds(stored: Sequence[Outcome], compute: Callable[[Outcome], Outcome]) -> bool:
    """Tell whether the best of some stored outcomes comes out the same again.

    It takes one fit if so. An unseeded model never repeats itself, so after a difference further
    fits show how much it varies.
    """
    # A poor candidate may predict a constant, whatever has changed.
    chosen = max(stored, key=lambda outcome: _scores(outcome)[0])
    fresh: list[Outcome] = []
    for _ in range(_MOST_FITS):
        fresh.append(compute(chosen))
        if fresh[-1].test is None:
            return False
        if all(_is_among(read(chosen), list(map(read, fresh))) for read in (_scores, _predictions)):
            return True
    return False


def _scores(outcome: Outcome) -> Floats:
    sides = [outcome.test, outcome.train]
    values = [v for side in sides for v in (side.values() if isinstance(side, dict) else [side])]
    return np.array([value for value in values if isinstance(value, int | float)], float)


def _predictions(outcome: Outcome) -> Floats:
    return np.asarray([] if outcome.predictions is None else outcome.predictions, float).ravel()


def _is_among(stored: Floats, fresh: list[Floats]) -> bool:
    if any(each.shape != stored.shape for each in fresh):
        return not stored.size or not fresh[0].size  # predictions are not always kept
    stored, values = np.nan_to_num(stored), np.nan_to_num(fresh)
    spread = np.sqrt(values.var(axis=0).sum())
    rounding = 1e-9 * (1 + np.linalg.norm(stored))
    return bool(np.linalg.norm(stored - values.mean(axis=0)) <= rounding + _DEVIATIONS * spread)
