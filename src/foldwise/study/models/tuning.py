"""Search the catalogue: race each model's first settings, then spend any time left by promise."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from foldwise.search.base import Search
from foldwise.study.models.catalogue import Model
from foldwise.study.models.scheduler import Scheduler

_MAX_CANDIDATES = 4000
# Trials at random before a model's sampler starts to learn.
_BLIND_TRIALS = 5


class CatalogueSearch(Search):
    """One search over all models, so that they share their preparation and race each other.

    A time budget sets aside what it takes to refit the leader on `refit_rows` rows.

    Attributes
    ----------
    tried_ : list of (Model, dict)
        Each candidate's model and settings.
    """

    def __init__(
        self,
        estimator: Any,
        models: Sequence[Model],
        *,
        scoring: Any = None,
        cv: Any = None,
        refit_rows: int = 0,
        random_state: int = 0,
        n_jobs: int | None = None,
        refit: bool = True,
        share: bool = True,
        verbose: int = 0,
        time_budget: float | None = None,
        store: Any = None,
        fit_timeout: float | None = None,
        client: Any = None,
        progress: Any = "auto",
    ) -> None:
        self._keep_options(locals())
        self.race, self.return_train_score, self.error_score = True, False, np.nan

    def _revisits_folds(self) -> bool:
        return True

    def _run_search(self, evaluate_candidates: Any) -> None:
        field = Scheduler(evaluate_candidates, self.refit_rows)
        self.tried_ = field.tried
        ranks = zip_longest(*([(model, each) for each in model.starts] for model in self.models))
        starts = [trial for rank in ranks for trial in rank if trial]
        if self.time_budget is None:
            field.enter(starts)
            field.finish_families()
            return
        # A cheap answer first, then the models most likely to beat it.
        cheap, *others = starts
        others.sort(key=lambda trial: (trial[0].starts.index(trial[1]), -trial[0].reward))
        for trial in [cheap, *others]:
            if field.has_time_for(trial[0]):
                field.enter([trial])
        self._tune(field)

    def _tune(self, field: Scheduler) -> None:
        """Let each model's sampler propose, in shares of time that follow its promise."""
        from foldwise.search.loop.optuna import quiet_optuna

        with quiet_optuna():
            samplers = {m: _Sampler(m, self.random_state) for m in self.models if m.space}
            while len(field.tried) < _MAX_CANDIDATES:
                if not (possible := list(filter(field.has_time_for, samplers))):
                    return
                model = max(possible, key=field.priority)
                asked = [
                    samplers[model].ask() for _ in range(min(4, effective_n_jobs(self.n_jobs)))
                ]
                values = field.enter([(model, trial.params) for trial in asked])
                for trial, value in zip(asked, values, strict=True):
                    samplers[model].tell(trial, value)


class _Sampler:
    """Optuna's TPE over one model's space."""

    def __init__(self, model: Model, seed: int) -> None:
        import optuna
        from optuna import distributions as kinds

        def distribution(values: Any) -> Any:
            if isinstance(values, list):
                return kinds.CategoricalDistribution(values)
            kind = kinds.IntDistribution if isinstance(values[0], int) else kinds.FloatDistribution
            return kind(values[0], values[1], log=True)

        self.space = {name: distribution(values) for name, values in model.space.items()}
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_BLIND_TRIALS)
        self.study = optuna.create_study(direction="maximize", sampler=sampler)

    def ask(self) -> Any:
        return self.study.ask(self.space)

    def tell(self, trial: Any, value: float) -> None:
        self.study.tell(trial, value)
