"""A search space as Optuna sees it: lists, SciPy's distributions or Optuna's own."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from optuna import Trial
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from foldwise._identity import identity, is_estimator
from foldwise._typing import Estimator, Params
from foldwise.engine.planning.configure import configure
from foldwise.errors import InputError

# The name under which Optuna chooses among several spaces.
SPACE = "space"
_PATH_LENGTH = 6
_FEW = 16

Point = Any  # whatever Optuna chooses: a number, a string, a Boolean or None


@dataclass(frozen=True)
class Dimension:
    """One parameter. Optuna handles a *point*, which stands for the parameter's value."""

    # The name under which Optuna knows it.
    label: str
    distribution: Any
    # The values behind the choices of a list.
    values: Sequence[object] | None = None
    # A SciPy distribution, of which the point is a quantile.
    quantiles_of: Any = None

    @property
    def any_point(self) -> Point:
        """A point that lies in the range."""
        space = self.distribution
        return space.choices[0] if isinstance(space, CategoricalDistribution) else space.low

    def value(self, point: Point) -> object:
        """Return what a point stands for."""
        if self.values is not None:
            return self.values[int(self.distribution.to_internal_repr(point))]
        if self.quantiles_of is not None:
            value = float(self.quantiles_of.ppf(point))
            return int(value) if hasattr(self.quantiles_of, "pmf") and value.is_integer() else value
        return point

    def point(self, value: object) -> list[Point]:
        """Return the point of a value, in a list that is empty if it lies outside."""
        if self.values is not None:
            pairs = zip(self.distribution.choices, self.values, strict=True)
            return [
                point
                for point, own in pairs
                if identity(own) == identity(value) or _is_same_float(own, value)
            ][:1]
        if not isinstance(value, Real) or isinstance(value, bool):
            return []
        if self.quantiles_of is not None:
            return []
        space = self.distribution
        on_step = (
            space.step is None or np.isclose((value - space.low) / space.step % 1, [0, 1]).any()
        )
        whole = isinstance(value, Integral) == isinstance(space, IntDistribution)
        return (
            [value] if space.low <= value <= space.high and on_step and (whole or not value) else []
        )

    def others(self, point: Point, smaller: bool, shift: float) -> list[Point]:
        """Return points spread over the range or, if `smaller`, over the part below a point."""
        space = self.distribution
        if self.values is not None:
            points: Any = list(space.choices)
            points = [
                p for p in points if not smaller or _is_below(self.value(p), self.value(point))
            ]
            return (
                points
                if len(points) <= _FEW
                else [points[int(u * len(points))] for u in _quantiles(shift)]
            )
        high = point if smaller else space.high
        if space.step and (high - space.low) / space.step < _FEW:
            points = np.arange(space.low, high + space.step / 2, space.step)
        else:
            spread = np.array(_quantiles(shift))
            points = (
                space.low * (high / space.low) ** spread
                if space.log
                else space.low + spread * (high - space.low)
            )
            points = (
                space.low + (points - space.low) // space.step * space.step
                if space.step
                else points
            )
        return list(map(type(space.low), np.clip(points, space.low, space.high)))


def _quantiles(shift: float) -> list[float]:
    return [(i + shift) / _PATH_LENGTH for i in range(_PATH_LENGTH)]


def _is_same_float(one: object, other: object) -> bool:
    return isinstance(one, float) and isinstance(other, float) and one == other


def _is_below(one: object, other: object) -> bool:
    return isinstance(one, Real) and isinstance(other, Real) and float(one) < float(other)


def _support(label: str, distribution: Any) -> tuple[float, float]:
    with suppress(TypeError):  # it lacks its arguments, or has arrays for them
        low, high = map(float, distribution.support())
        if low <= high:  # SciPy answers NaN for arguments that are not valid
            return low, high
    raise InputError(
        f"The distribution of {label!r} has no range of values. Check its arguments: "
        "uniform(start, width) needs a width above 0, loguniform(low, high) needs "
        "0 < low < high, and randint(low, high) leaves out high."
    )


def _dimension(label: str, given: object) -> Dimension:
    if isinstance(given, CategoricalDistribution):
        return _dimension(label, given.choices)
    if isinstance(given, BaseDistribution):
        return Dimension(label, given)
    if isinstance(given, range) and len(given) and given.step > 0:
        return Dimension(label, IntDistribution(given[0], given[-1], step=given.step))
    if hasattr(given, "ppf"):
        kind = getattr(getattr(given, "dist", None), "name", None)
        low, high = _support(label, given)
        if kind == "randint":
            return Dimension(label, IntDistribution(int(low), int(high)))
        if kind == "uniform" or (kind in ("loguniform", "reciprocal") and low > 0):
            return Dimension(label, FloatDistribution(low, high, log=kind != "uniform"))
        return Dimension(
            f"{label} (quantile)", FloatDistribution(1e-4, 1 - 1e-4), quantiles_of=given
        )
    if isinstance(given, str) or not isinstance(given, Sequence | np.ndarray) or not len(given):
        raise InputError(
            f"The values of {label!r} must be a list that is not empty, or a SciPy or Optuna "
            f"distribution; got {given!r}. Put a single value in a list."
        )
    values = [value.item() if isinstance(value, np.generic) else value for value in given]
    points = [
        value if isinstance(value, None | bool | int | float | str) else repr(value)
        for value in values
    ]
    if len(set(points)) < len(points):  # 1, 1.0 and True are one choice to Optuna
        points = [f"{i}: {value!r}" for i, value in enumerate(values)]
    return Dimension(label, CategoricalDistribution(points), values)


class Space:
    """The parameters of one model family."""

    def __init__(self, distributions: Params, number: int | None) -> None:
        if not isinstance(distributions, Mapping):
            raise InputError(
                f"Each search space must be a dict of parameters; got {distributions!r}."
            )
        self._choice = {} if number is None else {SPACE: number}
        prefix = "" if number is None else f"{number}: "
        self.dimensions = {
            name: _dimension(prefix + name, given) for name, given in sorted(distributions.items())
        }

    def suggest(self, trial: Trial) -> Params:
        """Let a trial choose a point for each parameter."""
        points = {}
        for name, dimension in self.dimensions.items():
            label, space = dimension.label, dimension.distribution
            if isinstance(space, CategoricalDistribution):
                points[name] = trial.suggest_categorical(label, space.choices)
            else:
                suggest = (
                    trial.suggest_int if isinstance(space, IntDistribution) else trial.suggest_float
                )
                points[name] = suggest(label, space.low, space.high, step=space.step, log=space.log)
        return points

    def params(self, points: Params) -> Params:
        """Return the candidate that points stand for."""
        return {name: self.dimensions[name].value(point) for name, point in points.items()}

    def labelled(self, points: Params) -> Params:
        """Return points under Optuna's names."""
        return {self.dimensions[name].label: point for name, point in points.items()} | self._choice

    def defaults(self, estimator: Estimator) -> Params:
        """Return the points of the estimator's own settings, for those that lie in the space."""
        points: Params = {}
        steps: Params = {}
        for name, dimension in self.dimensions.items():  # sorted, so a step precedes its parameters
            own = configure(estimator, steps).get_params().get(name)
            found = dimension.point(own)
            if dimension.values is not None and any(map(is_estimator, dimension.values)):
                found = found or [dimension.distribution.choices[0]]
                steps[name] = dimension.value(found[0])
            points.update({name: found[0]} if found else {})
        return points
