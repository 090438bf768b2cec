"""Search the catalogue: race each model's first settings, then spend any time left by promise."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from time import perf_counter
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from foldwise.engine.problem import Params
from foldwise.search.base import Search
from foldwise.search.rounds import Rounds
from foldwise.study.catalogue import Model

Trial = tuple[Model, Params]

_MAX_CANDIDATES = 4000
# Trials at random before a model's sampler starts to learn.
_BLIND_TRIALS = 5
_GAIN = 0.2


class CatalogueSearch(Search):
    """One search over all models, so that they share their preparation and race each other.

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
        field = _Field(evaluate_candidates)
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

    def _tune(self, field: "_Field") -> None:
        """Let each model's sampler propose, in shares of time that follow its promise."""
        from foldwise.search.proposals import quiet_optuna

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


class _Field:
    """The candidates so far, and what each model has cost and achieved."""

    def __init__(self, rounds: Rounds) -> None:
        self.rounds, self.table = rounds, rounds.table()
        self.tried: list[Trial] = []
        self._rows: dict[Model, list[int]] = {}
        self._seconds: Counter[Model] = Counter()
        self._fits: Counter[Model] = Counter()

    def enter(self, trials: list[Trial]) -> list[float]:
        """Race some settings with their ladders, and return the best that each achieved."""
        ladders = [[(model, rung) for rung in model.ladder(each)] for model, each in trials]
        new, start = [trial for ladder in ladders for trial in ladder], perf_counter()
        rows = self.rounds.engine.add(self.table, [model.candidate(each) for model, each in new])
        self.tried += new
        for row, (model, _) in zip(rows, new, strict=True):
            self._rows.setdefault(model, []).append(row)
        self.rounds.evaluate(self.table, rows, None, together=True)
        parts = np.split(np.array(rows), np.cumsum([len(ladder) for ladder in ladders])[:-1])
        for (model, _), part in zip(trials, parts, strict=True):
            self._seconds[model] += (perf_counter() - start) / len(trials)  # type: ignore[assignment]
            self._fits[model] += int(self.table.done[part].any(axis=0).sum())
        values = self._projected()
        return [float(values[part].max()) for part in parts]

    def finish_families(self) -> None:
        """Score each family's best on every fold, so that the leaderboard is fair."""
        values, finished = self._projected(), self.table.finishers()
        families = np.array([model.family for model, _ in self.tried])
        behind = [families == name for name in dict.fromkeys(families)]
        rows = [
            np.where(own, values, -np.inf).argmax() for own in behind if not finished[own].any()
        ]
        self.rounds.engine.evaluate(
            self.table, [int(row) for row in rows if np.isfinite(values[row])]
        )

    def has_time_for(self, model: Model) -> bool:
        """Tell whether a typical trial could be scored on every fold and refitted."""
        each = self._seconds[model] / max(1, self._fits[model])
        return self.rounds.budget.left() > each * (len(self.table.folds) + 1)

    def priority(self, model: Model) -> float:
        """Return a model's promise for each second that it has had."""
        if model not in self._rows or (leader := self.table.leader()) is None:
            return 1 / (self._seconds[model] + 1e-3)
        scores = self.table.scores()
        values, rows = self._projected(), self._rows[model]
        # Tuning can close a gap of a standard error, or of some share of the leader's shortfall.
        error = np.nanstd(scores[leader[0]]) / np.sqrt(scores.shape[1])
        shortfall = 1 - leader[1] if leader[1] > 0 else -leader[1]
        reach = max(error, _GAIN * shortfall, 1e-12)
        gap = (leader[1] - values[rows].max()) / reach
        return float(model.reward / (1 + gap) ** 2 / self._seconds[model])

    def _projected(self) -> Any:
        """Return each candidate's mean or, if it was dropped, the mean that it was heading for."""
        table, leader = self.table, self.table.leader()
        if leader is None:
            return np.full(len(self.tried), -np.inf)
        scores = table.scores()
        gaps = np.where(table.done, scores - scores[leader[0]], 0).sum(axis=1)
        gaps = np.minimum(0, gaps / np.maximum(1, table.done.sum(axis=1)))
        return np.where(np.isfinite(gaps) & table.done.any(axis=1), leader[1] + gaps, -np.inf)
