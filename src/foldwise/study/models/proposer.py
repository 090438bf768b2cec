"""Propose the built-in models: race their first settings, then spend time left on the likeliest."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from math import inf
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np
from joblib import effective_n_jobs

from foldwise._typing import Indices, Params
from foldwise.search.loop.loop import SearchLoop
from foldwise.study.models.catalogue import CatalogueModel

if TYPE_CHECKING:
    from foldwise.search.loop.bayesian import Proposal, Trials

_MAX_CANDIDATES = 4000
# Trials at random before a model's sampler starts to learn.
_STARTUP_TRIALS = 5
# Tuning can close a gap of a standard error, or of this share of the leader's shortfall.
_GAIN = 0.2

Setting = tuple[CatalogueModel, Params]


class CatalogueProposer:
    """One search over all models, so that they share their preparation and race each other.

    Attributes
    ----------
    tried : list of (CatalogueModel, dict)
        Each candidate's model and settings, in the latest search.
    """

    def __init__(self, models: Sequence[CatalogueModel], seed: int) -> None:
        self.models, self.seed = models, seed
        self.tried: list[Setting] = []

    def __call__(self, loop: SearchLoop) -> None:
        """Run one search."""
        scheduler = Scheduler(loop)
        self.tried = scheduler.tried
        turns = zip_longest(*([(model, each) for each in model.starts] for model in self.models))
        starts = [start for turn in turns for start in turn if start]
        if loop.budget.deadline == inf:
            scheduler.evaluate(starts)
            scheduler.finish_families()
            return
        # A cheap answer first, then the models most likely to beat it.
        cheap, *others = starts
        others.sort(key=lambda start: (start[0].starts.index(start[1]), -start[0].reward))
        for start in [cheap, *others]:
            if scheduler.has_time_for(start[0]):
                scheduler.evaluate([start])
        trials = {model: self._trials(model) for model in self.models if model.space}
        together = min(4, effective_n_jobs(loop.engine.options.n_jobs))
        while len(self.tried) < _MAX_CANDIDATES:
            if not (possible := list(filter(scheduler.has_time_for, trials))):
                return
            model = max(possible, key=scheduler.priority)
            trials[model].step(together, partial(scheduler.evaluate_trials, model))

    def _trials(self, model: CatalogueModel) -> "Trials":
        from optuna.distributions import FloatDistribution, IntDistribution
        from optuna.samplers import TPESampler

        from foldwise.search.loop.bayesian import Trials

        space = dict(model.space)
        for name, values in model.space.items():
            if isinstance(values, tuple):
                kind = IntDistribution if isinstance(values[0], int) else FloatDistribution
                space[name] = kind(values[0], values[1], log=True)
        return Trials(space, TPESampler(seed=self.seed, n_startup_trials=_STARTUP_TRIALS))


class Scheduler:
    """The candidates so far, and what each model has cost and achieved."""

    def __init__(self, loop: SearchLoop) -> None:
        self.loop, self.table = loop, loop.table
        self.tried: list[Setting] = []
        self._rows: dict[CatalogueModel, list[int]] = defaultdict(list)
        self._seconds: dict[CatalogueModel, float] = defaultdict(float)
        self._fits: dict[CatalogueModel, int] = defaultdict(int)

    def evaluate(self, settings: list[Setting]) -> list[float]:
        """Race some settings with their parameter paths, and return the best that each achieved."""
        paths = [[(model, step) for step in model.path(each)] for model, each in settings]
        new, start = [step for path in paths for step in path], perf_counter()
        rows = self.loop.add([model.candidate(each) for model, each in new])
        self.tried += new
        parts = np.split(np.array(rows), np.cumsum([len(path) for path in paths])[:-1])
        if self._is_affordable(parts):
            self.loop.evaluate(rows, together=True)
        for (model, _), part in zip(settings, parts, strict=True):
            self._rows[model] += part.tolist()
            self._seconds[model] += (perf_counter() - start) / len(settings)
            self._fits[model] += int(self.table.done[part].any(axis=0).sum())
        values = self.table.ranking().objective_values
        return [float(values[part].max()) for part in parts]

    def evaluate_trials(self, model: CatalogueModel, proposals: "list[Proposal]") -> list[float]:
        """Evaluate what Optuna has proposed for a model."""
        return self.evaluate([(model, each.space.params(each.points)) for each in proposals])

    def _is_affordable(self, paths: list[Indices]) -> bool:
        """Fit one fold, and tell whether there is time for the others and for a refit."""
        budget, table, start = self.loop.budget, self.table, perf_counter()
        if budget.left() == inf:
            return True
        rows, first = np.concatenate(paths).tolist(), table.cv.evaluation_order[:1]
        self.loop.engine.evaluate(table, rows, first, until=budget.is_spent)
        others = (perf_counter() - start) * (table.cv.n_splits - 1)
        refit = max(budget.refit_seconds(table, path[-1]) for path in paths)
        return perf_counter() + others + refit < budget.deadline

    def finish_families(self) -> None:
        """Score each family's best on every fold, so that the leaderboard is fair."""
        ranking, families = self.table.ranking(), np.array([m.family for m, _ in self.tried])
        members = [families == name for name in dict.fromkeys(families)]
        behind = [
            own for own in members if not ranking.complete[own].any() and ranking.valid[own].any()
        ]
        rows = [int(np.where(own, ranking.objective_values, -inf).argmax()) for own in behind]
        self.loop.engine.evaluate(self.table, rows)

    def has_time_for(self, model: CatalogueModel) -> bool:
        """Tell whether one of a model's cheaper trials could be scored on every fold."""
        each = self._seconds[model] / max(1, self._fits[model])
        return self.loop.budget.left() > each * self.table.cv.n_splits / 2

    def priority(self, model: CatalogueModel) -> float:
        """Return a model's expected gain for each second that it has had."""
        ranking = self.table.ranking()
        if not self._rows[model] or ranking.leader is None:
            return 1 / (self._seconds[model] + 1e-3)
        best, scores = ranking.means[ranking.leader], ranking.scores[ranking.leader]
        shortfall = 1 - best if best > 0 else -best
        closable = max(np.nanstd(scores) / np.sqrt(len(scores)), _GAIN * shortfall, 1e-12)
        gap = (best - ranking.objective_values[self._rows[model]].max()) / closable
        return float(model.reward / (1 + gap) ** 2 / self._seconds[model])
