"""Exhaustive and random search."""

from typing import Any

import numpy as np
from sklearn import model_selection as original

from foldwise.engine.problem import Progress, StorePath
from foldwise.search.base import Search
from foldwise.search.docs import documented
from foldwise.search.limits import check_count, check_grid, sample_vast_grid


@documented
class GridSearchCV(original.GridSearchCV, Search):  # type: ignore[misc]
    """Try every combination of parameters, sharing the work between them.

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
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
        share: bool = True,
        race: bool = False,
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
class RandomizedSearchCV(original.RandomizedSearchCV, Search):  # type: ignore[misc]
    """Try sampled parameters, sharing the work between them.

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
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
        share: bool = True,
        race: bool = False,
        time_budget: float | None = None,
        store: StorePath = None,
        fit_timeout: float | None = None,
        client: Any = None,
        progress: Progress = "auto",
    ) -> None:
        self._keep_options(locals())

    def _check_size(self) -> None:
        check_count(self.n_iter)

    def _run_search(self, evaluate_candidates: Any, *, callback_ctx: Any = None) -> None:
        sample = sample_vast_grid(self.param_distributions, self.n_iter, self.random_state)
        if sample is None:
            super()._run_search(evaluate_candidates, callback_ctx=callback_ctx)
        else:
            evaluate_candidates(sample)
