"""Optuna proposes; the engine evaluates; Optuna hears the scores."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution
from optuna.trial import TrialState, create_trial

from foldwise._identity import identity
from foldwise.engine.problem import Params
from foldwise.search.loop.loop import Rounds
from foldwise.search.loop.space import Space

# Trials in flight. It does not depend on n_jobs, so that a seed gives one result.
_TOGETHER = 2
_GOLDEN = (5**0.5 - 1) / 2


class _Proposal(NamedTuple):
    trial: Any
    family: int
    # The trial's own points first, then those that its fit answers at no cost.
    points: list[Params]


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Keep Optuna from logging each trial."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(verbosity, optuna.logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class Proposer:
    """One study's trials, on one table of evaluations."""

    def __init__(self, study: Any, distributions: Any, rounds: Rounds) -> None:
        given = [distributions] if isinstance(distributions, Mapping) else list(distributions)
        self.spaces = [Space(each, f"{i}: " * (len(given) > 1)) for i, each in enumerate(given)]
        self.study, self.rounds, self.table = study, rounds, rounds.table()
        self._rows: dict[Hashable, int] = {}
        self._exhausted = False
        for family, space in enumerate(self.spaces):
            defaults = space.defaults(rounds.engine.problem.estimator)
            for points in [
                defaults,
                *({name: _any_point(each)} | defaults for name, each in space.dimensions.items()),
            ]:
                rounds.engine.chains.chain(space.params(points))  # refuses a misspelt name
            study.enqueue_trial(space.labelled(defaults) | self._family(family))

    def _family(self, family: int) -> Params:
        return {"space": family} if len(self.spaces) > 1 else {}

    def run(self, n_trials: int, context: Any) -> None:
        """Run trials until there are so many, the time is up, or the sampler has no more."""
        for asked in range(0, n_trials, _TOGETHER):
            if self._exhausted or self.rounds.budget.is_spent():
                return
            proposals = [self._ask() for _ in range(min(_TOGETHER, n_trials - asked))]
            new: dict[Hashable, Params] = {}
            for proposal in proposals:
                for points in proposal.points:
                    if (key := self._key(proposal, points)) not in self._rows:
                        new[key] = self.spaces[proposal.family].params(points)
            rows = self.rounds.engine.add(self.table, new.values())
            self._rows.update(zip(new, rows, strict=True))
            self.table.expected = len(self._rows) * n_trials // (asked + len(proposals))
            self.rounds.evaluate(self.table, rows, context, together=True)
            values = self.table.projected()
            for proposal in proposals:
                self._tell(proposal, values)

    def _key(self, proposal: _Proposal, points: Params) -> Hashable:
        return proposal.family, identity(points)

    def _ask(self) -> _Proposal:
        trial, families = self.study.ask(), range(len(self.spaces))
        family = trial.suggest_categorical("space", families) if len(families) > 1 else 0
        space = self.spaces[family]
        points = [space.suggest(trial)]
        chain = self.rounds.engine.chains.chain(space.params(points[0]))
        shortcut = chain.steps[-1].shortcut
        for parameter, relation in shortcut.free.items() if shortcut else ():
            name = "__".join([*chain.paths[-1], parameter])
            if name in space.dimensions:
                # Each trial shifts the rungs, so that together they fill the range evenly.
                shift = trial.number * _GOLDEN % 1
                others = space.dimensions[name].others(
                    points[0][name], relation == "smaller", shift
                )
                points += [each | {name: other} for each in points for other in others]
        return _Proposal(trial, family, points)

    def _tell(self, proposal: _Proposal, values: Any) -> None:
        own = values[[self._rows[self._key(proposal, points)] for points in proposal.points]]
        try:
            if np.isfinite(own[0]):
                self.study.tell(proposal.trial, float(own[0]))
            else:
                self.study.tell(proposal.trial, state=TrialState.FAIL)
        except RuntimeError as error:
            # A sampler that has tried everything stops the study, which only `optimize` allows.
            if "Study.stop" not in str(error):
                raise
            self._exhausted = True
        # Only the best free answer joins the study: all of them would crowd out real trials.
        best = int(np.where(np.isfinite(own), own, -np.inf).argmax())
        if best and not own[best] <= own[0]:
            points = self.spaces[proposal.family].labelled(proposal.points[best])
            self.study.add_trial(
                create_trial(
                    params=points | self._family(proposal.family),
                    distributions=proposal.trial.distributions,
                    value=float(own[best]),
                )
            )


def _any_point(dimension: Any) -> Any:
    space = dimension.distribution
    return space.choices[0] if isinstance(space, CategoricalDistribution) else space.low
