"""How the score depends on each hyperparameter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise._typing import Array, Params
from foldwise.core.results.results import SearchResults

_MAX_LEVELS, _BINS = 12, 6


def is_number(value: object) -> bool:
    """Tell whether a parameter's value lies on a scale."""
    return isinstance(value, int | float) and not isinstance(value, bool)


@dataclass(frozen=True)
class Axis:
    """One parameter, over the candidates that set it.

    Attributes
    ----------
    members, levels : ndarray
        The positions of those candidates, and each one's level. Numbers come first, in
        order; many distinct numbers are binned.
    numbers : ndarray
        Each member's value, NaN unless it is a number.
    others : list
        The values that are not numbers.
    integer : bool
        Whether all the numbers are whole.
    sampled : bool
        Whether the values were drawn along with other parameters', so that few repeat.
    """

    name: str
    members: Array
    levels: Array
    numbers: Array
    others: list[object]
    integer: bool
    sampled: bool

    @classmethod
    def of(cls, name: str, params: Sequence[Params]) -> "Axis":
        """Read one parameter of some candidates."""
        members = [i for i, each in enumerate(params) if name in each]
        values = [params[i][name] for i in members]
        numbers = np.array([value if is_number(value) else np.nan for value in values], float)
        numeric, levels = ~np.isnan(numbers), np.zeros(len(values), int)
        distinct, codes = np.unique(numbers[numeric], return_inverse=True)
        n_levels = len(distinct) if len(distinct) <= _MAX_LEVELS else _BINS
        sampled = len(distinct) > max(3, len(members) / 2) and _others_vary(name, params)
        if sampled:
            n_levels = min(n_levels, max(2, len(members) // 3))  # a sample needs company to average
        levels[numeric] = codes * n_levels // max(len(distinct), 1)
        others = {repr(value): value for value in values if not is_number(value)}
        place = {text: n_levels + i for i, text in enumerate(others)}
        levels[~numeric] = [place[repr(value)] for value in values if not is_number(value)]
        integer = not any(isinstance(value, float) for value in values)
        return cls(name, np.array(members), levels, numbers, [*others.values()], integer, sampled)

    def averages(self, values: Array) -> Array:
        """Average one value for each candidate within each level."""
        return np.bincount(self.levels, values[self.members]) / np.bincount(self.levels)


def _others_vary(name: str, params: Sequence[Params]) -> bool:
    rest = [each | {name: None} for each in params if name in each]
    return any(each != rest[0] for each in rest)


def varied_axes(params: Sequence[Params]) -> list[Axis]:
    """Return the parameters that take more than one value."""
    names = dict.fromkeys(name for each in params for name in each)
    return [axis for name in names if (axis := Axis.of(name, params)).levels.any()]


class Importance(NamedTuple):
    """How much one parameter matters.

    Attributes
    ----------
    share : float
        The share of the variance between candidates that it explains alone, beyond chance.
    swing : float
        The mean score at its best value, less that at its worst.
    """

    name: str
    share: float
    swing: float


def importance(results: SearchResults, candidates: Sequence[int] | None = None) -> list[Importance]:
    """Rank the parameters that vary among some candidates; by default, the winner's family."""
    chosen = family_of_winner(results) if candidates is None else candidates
    chosen = [i for i in chosen if np.isfinite(results.means[i])]
    means = results.projected_means[chosen]
    axes = varied_axes([results.params[i] for i in chosen])
    return sorted(
        (weigh(axis, means) for axis in axes), key=lambda each: (-each.share, -each.swing)
    )


def weigh(axis: Axis, means: Array) -> Importance:
    """Measure one parameter's effect on the candidates' mean scores."""
    own, averages = means[axis.members], axis.averages(means)
    between = ((averages[axis.levels] - own.mean()) ** 2).sum()
    within = ((own - averages[axis.levels]) ** 2).sum()
    # In a full grid the other parameters cancel. In a sample they leak into the averages.
    counts = np.bincount(axis.levels)
    balanced = np.ptp(counts) == 0 and len(np.unique(axis.numbers)) <= len(counts)
    chance = 0 if balanced else within * (len(counts) - 1) / max(len(own) - len(counts), 1)
    total = ((means - means.mean()) ** 2).sum()
    share = max(0, between - chance) / total if np.ptp(means) > 1e-12 else 0
    return Importance(axis.name, float(share), float(np.ptp(averages)))


def family_of_winner(results: SearchResults) -> list[int]:
    """List the scored candidates of the winner's kind of model; of halving, the first round's."""
    family, among = results.families[results.winner], results.valid & (results.rounds == 0)
    return [i for i in np.flatnonzero(among).tolist() if results.families[i] == family]
