"""Bayesian search."""

import copy
from contextlib import suppress
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from sklearn.callback import CallbackContext

from foldwise._typing import (
    CV,
    ErrorScore,
    Estimator,
    Progress,
    RandomState,
    Refit,
    Scoring,
    SearchSpace,
    StorePath,
)
from foldwise.core.cv.splitters import whole_seed
from foldwise.errors import InputError
from foldwise.search.base import Search
from foldwise.search.docs import documented
from foldwise.search.limits import check_count
from foldwise.search.proposer import EvaluateCandidates

if TYPE_CHECKING:
    from distributed import Client
    from optuna.samplers import BaseSampler


# Trials before TPE starts to learn. Free answers count, and the first has the defaults.
_STARTUP_TRIALS = 6


@documented
class BayesSearchCV(Search):
    """Let Optuna propose each candidate from the scores so far.

    All trials see the same folds. The first try the estimator's own settings, where they lie
    in the space. What a trial's fit answers at no cost, such as fewer boosting rounds or
    other alphas, joins ``cv_results_``, which therefore can have more than `n_iter` rows.

    Parameters
    ----------
    estimator : estimator
    param_distributions : dict or list of dict
        For each parameter a list, a SciPy distribution or an Optuna distribution. A list of
        dicts searches several spaces, one for each model family.
    n_iter : int, default=50
        The number of trials.
    sampler : optuna.samplers.BaseSampler, default=None
        Copied for each fit. None is TPE, seeded from `random_state`.
    random_state : int, RandomState instance or None, default=None
    scoring, n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As in `sklearn.model_selection.RandomizedSearchCV`. Of several metrics, the one that
        `refit` names is optimised, or else the first.

    Attributes
    ----------
    study_ : optuna.Study
        The trials, for Optuna's own plots.
    sharing_ : Sharing
        The fits requested, run and restored. Print it to see what was shared.
    """

    _adaptive = True
    _parameter_constraints: ClassVar = Search._parameter_constraints | {
        "param_distributions": [dict, list],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Estimator,
        param_distributions: SearchSpace,
        *,
        n_iter: int = 50,
        sampler: "BaseSampler | None" = None,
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
        if not isinstance(self.n_iter, Integral) or self.n_iter < 1:
            raise InputError(f"n_iter must be a positive whole number; got {self.n_iter!r}.")
        if self.param_distributions == []:
            raise InputError("param_distributions is empty. Give at least one dict of parameters.")
        check_count(int(self.n_iter))

    def _own_sampler(self) -> "BaseSampler":
        from optuna.samplers import BaseSampler, TPESampler

        if self.sampler is None:
            return TPESampler(seed=whole_seed(self.random_state), n_startup_trials=_STARTUP_TRIALS)
        if isinstance(self.sampler, BaseSampler):
            with suppress(TypeError):  # Optuna 5's genetic samplers hold a lock
                return copy.deepcopy(self.sampler)
        raise InputError(
            "sampler must be an Optuna sampler that can be copied, such as "
            f"optuna.samplers.TPESampler(seed=0); got {self.sampler!r}."
        )

    def _run_search(
        self, evaluate_candidates: EvaluateCandidates, *, callback_ctx: CallbackContext
    ) -> None:
        from foldwise.search.loop.bayesian import BayesianProposer, Trials

        trials = Trials(self.param_distributions, self._own_sampler())
        self.study_ = trials.study
        context = callback_ctx.subcontext(
            task_name="search", max_subtasks=None, sequential_subtasks=False
        )
        context.call_on_fit_task_begin(estimator=self)
        callbacks = partial(evaluate_candidates.callbacks, context)
        BayesianProposer(trials, evaluate_candidates.loop, callbacks).run(self.n_iter)
        context.call_on_fit_task_end(estimator=self)
