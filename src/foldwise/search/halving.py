"""Successive halving. The schedule is scikit-learn's."""

from typing import Any

import numpy as np

from foldwise import _sklearn
from foldwise.engine.problem import Progress, StorePath
from foldwise.search.base import Search
from foldwise.search.docs import documented
from foldwise.search.limits import check_count, check_grid, sample_vast_grid
from foldwise.search.loop.loop import Rounds


class _Halving(Search):
    def _conclude(self, rounds: Rounds) -> None:
        if len(rounds.tables) != getattr(self, "n_iterations_", None):  # the time ran out
            self.n_iterations_ = done = len(rounds.tables)
            del self.n_resources_[done:], self.n_candidates_[done:]
        super()._conclude(rounds)


@documented
class HalvingGridSearchCV(_sklearn.HalvingGridSearchCV, _Halving):  # type: ignore[misc]
    """Try every combination on a small budget, and the best on ever larger ones.

    Attributes
    ----------
    sharing_ : Sharing
        The fits requested, run and restored. Print it to see what was shared.
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        factor: float = 3,
        resource: str = "n_samples",
        max_resources: int | str = "auto",
        min_resources: int | str = "exhaust",
        aggressive_elimination: bool = False,
        cv: Any = 5,
        scoring: Any = None,
        refit: bool = True,
        error_score: Any = np.nan,
        return_train_score: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        share: bool = True,
        time_budget: float | None = None,
        store: StorePath = None,
        fit_timeout: float | None = None,
        client: Any = None,
        progress: Progress = "auto",
    ) -> None:
        self._keep_options(locals())

    def _check_size(self) -> None:
        check_grid(self.param_grid)


@documented
class HalvingRandomSearchCV(_sklearn.HalvingRandomSearchCV, _Halving):  # type: ignore[misc]
    """Try sampled parameters on a small budget, and the best on ever larger ones.

    Attributes
    ----------
    sharing_ : Sharing
        The fits requested, run and restored. Print it to see what was shared.
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_candidates: int | str = "exhaust",
        factor: float = 3,
        resource: str = "n_samples",
        max_resources: int | str = "auto",
        min_resources: int | str = "smallest",
        aggressive_elimination: bool = False,
        cv: Any = 5,
        scoring: Any = None,
        refit: bool = True,
        error_score: Any = np.nan,
        return_train_score: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        share: bool = True,
        time_budget: float | None = None,
        store: StorePath = None,
        fit_timeout: float | None = None,
        client: Any = None,
        progress: Progress = "auto",
    ) -> None:
        self._keep_options(locals())

    def _generate_candidate_params(self) -> Any:
        count = self.n_candidates
        if isinstance(count, str):
            count = self.max_resources_ // self.min_resources_
        check_count(count)
        sample = sample_vast_grid(self.param_distributions, count, self.random_state)
        return sample or super()._generate_candidate_params()
