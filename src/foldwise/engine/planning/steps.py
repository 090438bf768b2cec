"""Read each candidate as a chain of steps, so that equal steps can be recognised."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from foldwise import _sklearn
from foldwise._identity import SCALARS, estimator_identity, identity, is_library_code
from foldwise._typing import Model, Params
from foldwise.engine.copies import may_write, works_in_place
from foldwise.engine.fitting.early_stopping import stopping_parts
from foldwise.engine.fitting.own_cv import cv_owners
from foldwise.engine.planning.configure import configure
from foldwise.engine.planning.pipelines import Component, Disassembler, Route, StepPath
from foldwise.engine.scoring.scoring import BatchScorer
from foldwise.shortcuts import Decline, Shortcut, shortcuts_for
from foldwise.shortcuts.inert import inert_params

# Arithmetic on these overflows or rounds by the order that it is done in.
_NARROW = {kind for kind in np.sctypeDict.values() if issubclass(kind, np.number)}
_NARROW -= {np.float64, np.int64, np.int32}


@dataclass(eq=False, slots=True)
class Step:
    """One configured, unfitted estimator. Equal steps are the same object."""

    key: int
    estimator: Model
    # The estimator and the parameters from which a plain fit starts, as in scikit-learn.
    recipe: tuple[Model, Params]
    route: Route
    resamples: bool
    # Whether it runs only known libraries' code, and whether that leaves its input alone.
    trusted: bool
    read_only: bool
    shortcut: Shortcut | None = None
    # Steps with the same group can be answered together by their shortcut.
    group: int = -1
    # Why there is no shortcut.
    reason: str = ""
    # Whether it stops early, on rows that are set aside from the fold.
    stops: bool = False
    # Whether it, or an estimator inside it, has a ``cv`` that must follow the plan.
    has_own_cv: bool = False
    # Whether it is set to overwrite the training rows, although they are scored.
    spoils_scores: bool = False

    @property
    def fit_key(self) -> int:
        """A number that steps have in common if they are fitted together."""
        return self.group if self.shortcut else -1 - self.key

    def answers(self, other: "Step") -> bool:
        """Tell whether fitting this step also answers another with its `fit_key`, at no cost."""
        if other is self or not self.shortcut:
            return other is self
        for name in self.shortcut.varies(self.estimator):
            own: Any = getattr(self.estimator, name, None)
            theirs: Any = getattr(other.estimator, name, None)
            relation = self.shortcut.free.get(name)
            if not (relation == "any" or theirs == own or (relation and theirs < own)):
                return False
        return True


class Chain(NamedTuple):
    """One candidate: its parameters, its steps, and where each sits in the estimator."""

    params: Params
    steps: tuple[Step, ...]
    paths: tuple[StepPath, ...]
    pairwise: bool
    # Whether the scorers need the whole fitted estimator rather than its predictions.
    inspected: bool

    @property
    def fit_key(self) -> Hashable:
        """Equal for candidates whose last steps are fitted together."""
        return self.steps[:-1], self.steps[-1].fit_key

    def answers(self, other: "Chain") -> bool:
        """Tell whether fitting this candidate also answers another, at no cost."""
        return self.fit_key == other.fit_key and self.steps[-1].answers(other.steps[-1])


class Chains:
    """Makes the chains of one problem's candidates."""

    def __init__(self, scoring: BatchScorer, unshared: str | None) -> None:
        self.scoring, self.problem, self.unshared = scoring, scoring.problem, unshared
        self._route: Route = {"fit": {name: name for name in self.problem.fit_params}}
        self._disassembler = Disassembler(self.problem.fit_params)
        self._steps: dict[Hashable, Step] = {}
        self._groups: dict[Hashable, int] = {}
        # Caches by id. Each entry holds its objects, so that their ids stay theirs.
        self._templates: dict[int, tuple[Model, Model, Params]] = {}
        self._made: dict[Hashable, tuple[Step, Component]] = {}
        self._readable: dict[int, bool] = {}
        self._pairwise: dict[int, bool] = {}
        self._accepted: dict[tuple[type, str, int], object] = {}

    def chain(self, params: Params) -> Chain:
        """Return a candidate's chain, or refuse a parameter that the estimator lacks."""
        whole = Component(cast(Model, self.problem.estimator), params, (), self._route)
        if not self.unshared:
            with suppress(ValueError, TypeError, AttributeError):  # the whole explains it better
                chain = self._link(params, self._disassembler.parts(whole))
                whole_only = any(step.stops or step.spoils_scores for step in chain.steps)
                if not (whole_only and chain.paths[-1]):
                    return chain
        return self._link(params, [whole])

    def _link(self, params: Params, parts: list[Component]) -> Chain:
        last = self._step(parts[-1], final=True, readable=True)
        inspected = not self._is_readable(last)
        if inspected:
            last = self._step(parts[-1], final=True, readable=False)
        steps = (*(self._step(part, False, not inspected) for part in parts[:-1]), last)
        pairwise = parts[0].leads and self._is_pairwise(steps[0])
        return Chain(params, steps, tuple(part.path for part in parts), pairwise, inspected)

    def _is_pairwise(self, step: Step) -> bool:
        if step.fit_key not in self._pairwise:
            self._pairwise[step.fit_key] = get_tags(step.estimator).input_tags.pairwise
        return self._pairwise[step.fit_key]

    def _is_readable(self, step: Step) -> bool:
        if step.fit_key not in self._readable:
            self._readable[step.fit_key] = self.scoring.responses(step.estimator) is not None
        return self._readable[step.fit_key]

    def _step(self, part: Component, final: bool, readable: bool) -> Step:
        known = (id(part.template), identity(part.params), id(part.route) if part.route else 0)
        known += (final, readable, part.resamples)  # type: ignore[assignment]
        if self.unshared or known not in self._made:
            self._made[known] = (self._make_step(part, final, readable), part)
        return self._made[known][0]

    def _make_step(self, part: Component, final: bool, readable: bool) -> Step:
        estimator, params = self._configure(part)
        recipe, known = (part.template, part.params), is_library_code(estimator)
        read_only = known and not may_write(estimator)
        step = Step(
            len(self._steps), estimator, recipe, part.route, part.resamples, known, read_only
        )
        role = (final, readable, part.resamples, identity(part.route))
        cv, fit_params = self.problem.cv, self.problem.fit_params
        step.stops = bool(stopping_parts(estimator, fit_params, cv, transformed=bool(part.path)))
        step.spoils_scores = (
            self.problem.train_scores and not read_only and works_in_place(estimator)
        )
        step.has_own_cv = bool(cv_owners(estimator, cv))
        if self.unshared or step.stops or _sklearn.callbacks(estimator):
            own = "it stops early" if step.stops else "its callbacks expect every fit"
            step.reason = self.unshared or own
            return self._steps.setdefault(step.key, step)
        step.reason = self._obstacle(step, params, final, readable)
        if not step.reason:
            inert = inert_params(estimator)
            params = {name: value for name, value in params.items() if name not in inert}
            self._choose_shortcut(step, params, final, role)
        # A user's set_params may do more than its get_params shows.
        hidden = None if is_library_code(type(estimator)) else identity(part.params)
        key = (role, estimator_identity(estimator, params), hidden)
        return self._steps.setdefault(key, step)

    def _obstacle(self, step: Step, params: Params, final: bool, readable: bool) -> str:
        """Say why a step can have no shortcut, whatever its type; empty if it can."""
        kind = type(step.estimator)
        if not readable:
            return "the fitted estimator itself is needed"
        if step.has_own_cv:
            return "it splits the rows again"
        if step.spoils_scores:
            return "it overwrites the training rows, which are scored"
        if final and self.problem.train_scores and not step.trusted and is_library_code(kind):
            # Each member of an ensemble may change them, and a later one change them back.
            return "code inside it may write into the training rows, which are scored"
        if not _NARROW.isdisjoint(map(type, params.values())):
            return "a parameter is a NumPy number of low precision"
        if not self._accepts(kind, params):
            return "a parameter is not valid"
        return ""

    def _choose_shortcut(self, step: Step, params: Params, final: bool, role: Hashable) -> None:
        step.reason = "there is no shortcut for it"
        if not final and (
            self.problem.config["transform_output"] != "default"
            or _sklearn.has_output_config(step.estimator)
        ):
            step.reason = "it was asked for data frames"
            return
        for shortcut in shortcuts_for(type(step.estimator)):
            if shortcut.transforms == final:
                continue
            try:
                varying = shortcut.varies(step.estimator)
            except Decline as decline:
                step.reason = str(decline)
                continue
            fixed = {name: value for name, value in params.items() if name not in varying}
            group = (type(shortcut), role, estimator_identity(step.estimator, fixed))
            step.shortcut, step.group = shortcut, self._groups.setdefault(group, len(self._groups))
            return

    def _configure(self, part: Component) -> tuple[Model, Params]:
        """Return a part's estimator, which is never fitted itself, and its parameters."""
        if id(part.template) not in self._templates:
            unfitted = clone(part.template)
            entry = (part.template, unfitted, unfitted.get_params(deep=False))
            self._templates[id(part.template)] = entry
        _, unfitted, defaults = self._templates[id(part.template)]
        if not part.params:
            return unfitted, defaults
        kind = type(unfitted)
        simple = all(
            name in defaults and isinstance(value, SCALARS) for name, value in part.params.items()
        )
        if simple and is_library_code(kind):
            estimator = object.__new__(kind)  # a tenth of the cost of a clone
            for name, value in vars(unfitted).items():
                vars(estimator)[name] = dict(value) if type(value) is dict else value
            if kind.set_params is BaseEstimator.set_params:
                vars(estimator).update(part.params)
            else:
                estimator.set_params(**part.params)
            return estimator, defaults | part.params
        estimator = configure(unfitted, part.params)
        return estimator, estimator.get_params(deep=False)

    def _accepts(self, kind: type, params: Params) -> bool:
        for name, value in params.items():
            if (key := (kind, name, id(value))) not in self._accepted:
                if not _sklearn.accepts(kind, name, value):
                    return False
                self._accepted[key] = value
        return True
