"""Successive halving. The schedule is scikit-learn's."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from foldwise import _sklearn
from foldwise._typing import (
    CV,
    ErrorScore,
    Estimator,
    Params,
    Progress,
    RandomState,
    Samples,
    Scoring,
    SearchSpace,
    Splitter,
    StorePath,
)
from foldwise.search.base import Search
from foldwise.search.docs import documented
from foldwise.search.limits import check_count, check_grid, sample_vast_grid
from foldwise.search.loop.run import SearchRun

if TYPE_CHECKING:
    from distributed import Client


class _Halving(Search):
    def _use_splitter(
        self, cv: Splitter, X: Samples, y: Samples | None, split_params: Params
    ) -> None:
        self._n_samples_orig = _sklearn.count_rows(X)
        super()._use_splitter(cv, X, y, split_params)

    def _conclude(self, run: SearchRun) -> None:
        if len(run.tables) != getattr(self, "n_iterations_", None):  # the time ran out
            self.n_iterations_ = done = len(run.tables)
            del self.n_resources_[done:], self.n_candidates_[done:]
        super()._conclude(run)
        _sklearn.trim_halving_results(self)


@documented
class HalvingGridSearchCV(_Halving, _sklearn.HalvingGridSearchCV):  # type: ignore[misc]
    """Try every combination on a small budget, and the best on ever larger ones.

    Attributes
    ----------
    sharing_ : Sharing
        The fits requested, run and restored. Print it to see what was shared.
    """

    def __init__(
        self,
        estimator: Estimator,
        param_grid: SearchSpace,
        *,
        factor: float = 3,
        resource: str = "n_samples",
        max_resources: int | str = "auto",
        min_resources: int | str = "exhaust",
        aggressive_elimination: bool = False,
        cv: CV = 5,
        scoring: Scoring = None,
        refit: bool = True,
        error_score: ErrorScore = np.nan,
        return_train_score: bool = True,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        share: bool = True,
        time_budget: float | None = None,
        store: StorePath = None,
        fit_timeout: float | None = None,
        client: "Client | None" = None,
        progress: Progress = "auto",
    ) -> None:
        self._keep_options(locals())

    def _check_size(self) -> None:
        check_grid(self.param_grid)


@documented
class HalvingRandomSearchCV(_Halving, _sklearn.HalvingRandomSearchCV):  # type: ignore[misc]
    """Try sampled hyperparameters on a small budget, and the best on ever larger ones.

    Attributes
    ----------
    sharing_ : Sharing
        The fits requested, run and restored. Print it to see what was shared.
    """

    def __init__(
        self,
        estimator: Estimator,
        param_distributions: SearchSpace,
        *,
        n_candidates: int | str = "exhaust",
        factor: float = 3,
        resource: str = "n_samples",
        max_resources: int | str = "auto",
        min_resources: int | str = "smallest",
        aggressive_elimination: bool = False,
        cv: CV = 5,
        scoring: Scoring = None,
        refit: bool = True,
        error_score: ErrorScore = np.nan,
        return_train_score: bool = True,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        share: bool = True,
        time_budget: float | None = None,
        store: StorePath = None,
        fit_timeout: float | None = None,
        client: "Client | None" = None,
        progress: Progress = "auto",
    ) -> None:
        self._keep_options(locals())

    def _generate_candidate_params(self) -> Iterable[Params]:
        count = self.n_candidates
        if isinstance(count, str):
            count = self.max_resources_ // self.min_resources_
        check_count(count)
        sample = sample_vast_grid(self.param_distributions, count, self.random_state)
        return sample or super()._generate_candidate_params()
