"""Bayesian proposals: Optuna suggests, the loop evaluates, and Optuna hears the scores."""

import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain as flatten
from typing import NamedTuple

import numpy as np
import optuna
from optuna.samplers import BaseSampler
from optuna.trial import TrialState, create_trial

from foldwise._identity import identity
from foldwise._typing import Params, SearchSpace
from foldwise.search.callbacks import CellCallbacks
from foldwise.search.loop.loop import SearchLoop
from foldwise.search.loop.space import SPACE, Space

# Trials in flight. It does not depend on n_jobs, so that a seed gives one result.
_TOGETHER = 2
_GOLDEN = (5**0.5 - 1) / 2


class Proposal(NamedTuple):
    """One trial, the space that it chose, and its point on each of that space's dimensions."""

    trial: optuna.Trial
    space: Space
    points: Params


class Trials:
    """An Optuna study over one or several spaces, driven by ask and tell."""

    def __init__(self, distributions: SearchSpace, sampler: BaseSampler) -> None:
        given = [distributions] if isinstance(distributions, Mapping) else list(distributions)
        several = len(given) > 1
        self.spaces = [Space(each, i if several else None) for i, each in enumerate(given)]
        with _quiet_optuna():
            self.study = optuna.create_study(direction="maximize", sampler=sampler)
        # Whether the sampler has tried everything.
        self.exhausted = False

    def step(self, count: int, evaluate: Callable[[list[Proposal]], Iterable[float]]) -> None:
        """Ask for some trials, and tell each the score that `evaluate` gives it."""
        with _quiet_optuna():
            proposals = [self._ask() for _ in range(count)]
            for proposal, value in zip(proposals, evaluate(proposals), strict=True):
                self._tell(proposal.trial, value)

    def _ask(self) -> Proposal:
        trial, choices = self.study.ask(), range(len(self.spaces))
        chosen = trial.suggest_categorical(SPACE, choices) if len(choices) > 1 else 0
        space = self.spaces[chosen]
        return Proposal(trial, space, space.suggest(trial))

    def _tell(self, trial: optuna.Trial, value: float) -> None:
        try:
            if np.isfinite(value):
                self.study.tell(trial, float(value))
            else:
                self.study.tell(trial, state=TrialState.FAIL)
        except RuntimeError as error:
            # A sampler that has tried everything stops the study, which only `optimize` allows.
            if traceback.extract_tb(error.__traceback__)[-1].name != self.study.stop.__name__:
                raise
            self.exhausted = True


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    """Keep Optuna from logging each trial."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(verbosity, optuna.logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class BayesianProposer:
    """Proposes each trial's candidate, with those that its fit answers at no cost."""

    def __init__(
        self,
        trials: Trials,
        loop: SearchLoop,
        callbacks: Callable[[range, int], CellCallbacks | None],
    ) -> None:
        self.trials, self.loop, self._callbacks = trials, loop, callbacks
        self._rows: dict[Hashable, int] = {}
        self._share_done = 1.0
        for space in trials.spaces:
            defaults = space.defaults(loop.problem.estimator)
            others = ({name: each.any_point} | defaults for name, each in space.dimensions.items())
            for points in [defaults, *others]:
                loop.engine.chains.chain(space.params(points))  # refuses a misspelt name
            trials.study.enqueue_trial(space.labelled(defaults))

    def run(self, n_trials: int) -> None:
        """Run `n_trials` trials, or fewer if the time is up or the sampler has no more."""
        for asked in range(0, n_trials, _TOGETHER):
            if self.trials.exhausted or self.loop.budget.is_spent():
                return
            count = min(_TOGETHER, n_trials - asked)
            self._share_done = (asked + count) / n_trials
            self.trials.step(count, self._evaluate)

    def _evaluate(self, proposals: list[Proposal]) -> Iterator[float]:
        table, paths = self.loop.table, [self._with_free_points(each) for each in proposals]
        keys = [
            [(proposal.space, identity(points)) for points in path]
            for proposal, path in zip(proposals, paths, strict=True)
        ]
        new = {
            key: key[0].params(points)
            for key, points in zip(flatten(*keys), flatten(*paths), strict=True)
            if key not in self._rows
        }
        rows = self.loop.add(new.values())
        self._rows.update(zip(new, rows, strict=True))
        table.expected = int(len(self._rows) / self._share_done)
        self.loop.evaluate(
            rows, self._callbacks(rows, rows.start * len(table.folds)), together=True
        )
        values = table.ranking().objective_values
        for proposal, path, own_keys in zip(proposals, paths, keys, strict=True):
            own = values[[self._rows[key] for key in own_keys]]
            # Only the best free answer joins the study: all of them would crowd out real trials.
            if best := int(own.argmax()):
                params, value = proposal.space.labelled(path[best]), float(own[best])
                known = proposal.trial.distributions
                self.trials.study.add_trial(
                    create_trial(params=params, distributions=known, value=value)
                )
            yield float(own[0])

    def _with_free_points(self, proposal: Proposal) -> list[Params]:
        """Return a trial's own points, then those that its fit answers at no cost."""
        space, path = proposal.space, [proposal.points]
        chain = self.loop.engine.chains.chain(space.params(proposal.points))
        shortcut = chain.steps[-1].shortcut
        for parameter, relation in shortcut.free.items() if shortcut else ():
            name = "__".join([*chain.paths[-1], parameter])
            if name in space.dimensions:
                # Each trial shifts the values, so that together they fill the range evenly.
                shift = proposal.trial.number * _GOLDEN % 1
                others = space.dimensions[name].others(path[0][name], relation == "smaller", shift)
                path += [each | {name: other} for each in path for other in others]
        return path
