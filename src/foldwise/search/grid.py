"""Exhaustive and random search."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn import model_selection as original
from sklearn.callback import CallbackContext
from sklearn.model_selection import ParameterGrid, ParameterSampler

from foldwise._typing import (
    CV,
    ErrorScore,
    Estimator,
    Params,
    Progress,
    RandomState,
    Refit,
    Scoring,
    SearchSpace,
    StorePath,
)
from foldwise.search.base import Search
from foldwise.search.docs import documented
from foldwise.search.limits import check_count, check_grid, sample_vast_grid
from foldwise.search.proposer import EvaluateCandidates

if TYPE_CHECKING:
    from distributed import Client


@documented
class GridSearchCV(Search, original.GridSearchCV):  # type: ignore[misc]
    """Try every combination of hyperparameters, sharing the work between them.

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
        scoring: Scoring = None,
        n_jobs: int | None = None,
        refit: Refit = True,
        cv: CV = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: ErrorScore = np.nan,
        return_train_score: bool = False,
        share: bool = True,
        race: bool = False,
        time_budget: float | None = None,
        store: StorePath = None,
        fit_timeout: float | None = None,
        client: "Client | None" = None,
        progress: Progress = "auto",
    ) -> None:
        self._keep_options(locals())

    def _check_size(self) -> None:
        check_grid(self.param_grid)

    def _candidates(self, seed: int | None) -> list[Params]:
        return list(ParameterGrid(self.param_grid))


@documented
class RandomizedSearchCV(Search, original.RandomizedSearchCV):  # type: ignore[misc]
    """Try sampled hyperparameters, sharing the work between them.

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
        n_iter: int = 10,
        scoring: Scoring = None,
        n_jobs: int | None = None,
        refit: Refit = True,
        cv: CV = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: RandomState = None,
        error_score: ErrorScore = np.nan,
        return_train_score: bool = False,
        share: bool = True,
        race: bool = False,
        time_budget: float | None = None,
        store: StorePath = None,
        fit_timeout: float | None = None,
        client: "Client | None" = None,
        progress: Progress = "auto",
    ) -> None:
        self._keep_options(locals())

    def _check_size(self) -> None:
        check_count(self.n_iter)

    def _candidates(self, seed: int | None) -> list[Params]:
        state = seed if self.random_state is None else self.random_state
        vast = sample_vast_grid(self.param_distributions, self.n_iter, state)
        return vast or list(
            ParameterSampler(self.param_distributions, self.n_iter, random_state=state)
        )

    def _run_search(
        self,
        evaluate_candidates: EvaluateCandidates,
        *,
        callback_ctx: CallbackContext | None = None,
    ) -> None:
        sample = sample_vast_grid(self.param_distributions, self.n_iter, self.random_state)
        if sample is None:
            super()._run_search(evaluate_candidates, callback_ctx=callback_ctx)
        else:
            evaluate_candidates(sample)
