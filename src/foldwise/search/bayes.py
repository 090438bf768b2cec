"""Bayesian search."""

import copy
from contextlib import suppress
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from foldwise.engine.problem import Progress, StorePath
from foldwise.errors import InputError
from foldwise.search.base import Search
from foldwise.search.docs import documented
from foldwise.search.limits import check_count

# Trials before TPE starts to learn. Free answers count, and the first has the defaults.
_BLIND_TRIALS = 6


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

    _parameter_constraints: ClassVar = Search._parameter_constraints | {
        "param_distributions": [dict, list],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 50,
        sampler: Any = None,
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
        if not isinstance(self.n_iter, Integral) or self.n_iter < 1:
            raise InputError(f"n_iter must be a positive whole number; got {self.n_iter!r}.")
        if self.param_distributions == []:
            raise InputError("param_distributions is empty. Give at least one dict of parameters.")
        check_count(int(self.n_iter))

    def _revisits_folds(self) -> bool:
        return True

    def _own_sampler(self) -> Any:
        from optuna.samplers import BaseSampler, TPESampler

        if self.sampler is None:
            seed = self.random_state
            if not isinstance(seed, Integral):
                seed = check_random_state(seed).randint(2**31 - 1)
            return TPESampler(seed=int(seed), n_startup_trials=_BLIND_TRIALS)
        if isinstance(self.sampler, BaseSampler):
            with suppress(TypeError):  # Optuna 5's genetic samplers hold a lock
                return copy.deepcopy(self.sampler)
        raise InputError(
            "sampler must be an Optuna sampler that can be copied, such as "
            f"optuna.samplers.TPESampler(seed=0); got {self.sampler!r}."
        )

    def _run_search(self, evaluate_candidates: Any, *, callback_ctx: Any = None) -> None:
        import optuna

        from foldwise.search.loop.optuna import Proposer, quiet_optuna

        sampler = self._own_sampler()
        context = callback_ctx.subcontext(
            task_name="search", max_subtasks=None, sequential_subtasks=False
        )
        context.call_on_fit_task_begin(estimator=self)
        with quiet_optuna():
            self.study_ = optuna.create_study(direction="maximize", sampler=sampler)
            proposer = Proposer(self.study_, self.param_distributions, evaluate_candidates)
            proposer.run(self.n_iter, context)
        context.call_on_fit_task_end(estimator=self)
