"""The ``fit`` that all searches share. Everything else they inherit from scikit-learn."""

import warnings
from dataclasses import replace
from functools import partial
from inspect import signature
from time import perf_counter
from typing import Self, cast

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.callback import CallbackContext
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from foldwise import _sklearn
from foldwise._identity import is_library_code
from foldwise._typing import CVResults, Model, Params, Samples, Splitter
from foldwise.analysis.simplicity import Simplest
from foldwise.core.cv.choosing import choose_splitter, reusable_cv, routing_splitter
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.scorers import requested_metric, require_metric
from foldwise.engine.executors.thread import interruptibly
from foldwise.engine.fitting.own_cv import InnerSplitter
from foldwise.engine.fitting.refit import refit
from foldwise.engine.planning.configure import configure
from foldwise.engine.problem import EngineOptions, Problem, check_seconds, check_switch
from foldwise.engine.store.database import stored_seed
from foldwise.search.callbacks import Hooks
from foldwise.search.fitted import refit_rule
from foldwise.search.loop.loop import SearchLoop, Tuner
from foldwise.search.loop.run import SearchRun
from foldwise.search.proposer import EvaluateCandidates

# What a fit leaves behind, which the next fit must not inherit if it stops early.
_RESULTS = ("best_index_", "best_score_", "best_params_", "best_estimator_", "_run", "_verdict")


class Search(_sklearn.BaseSearchCV):  # type: ignore[misc]
    """Runs a scikit-learn search on the loop.

    List it before scikit-learn's class, so that a ``fit`` which a tool sets there comes second.
    """

    race = False
    time_budget: float | None = None
    # Whether later candidates depend on earlier scores on the same folds.
    _adaptive = False
    # Tells the engine that it passes groups and time order on to the estimators inside it.
    _follows_plan = True

    def _keep_options(self, arguments: Params) -> None:
        """Store a constructor's arguments under their own names."""
        self.__dict__.update({k: v for k, v in arguments.items() if k not in ("self", "__class__")})
        self.__dict__.setdefault("pre_dispatch", "2*n_jobs")  # halving has it without taking it

    @_sklearn.fit_context(prefer_skip_nested_validation=False)  # type: ignore[untyped-decorator]
    def fit(self, X: Samples, y: Samples | None = None, **params: object) -> Self:
        """Evaluate the candidates, and refit the best on all the data.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        **params
            Passed on to the estimator, the scorer and the splitter, as in scikit-learn.

        Returns
        -------
        self
        """
        start, tuner = perf_counter(), self._tuner()
        scorer, _ = self._get_scorers()
        X, y = indexable(X, y)
        params = _sklearn.take_params(X, params)
        routed = self._get_routed_params_for_fit(params)
        hooks = Hooks(self, X, y, _sklearn.callback_metadata(routed, params))
        context = self._init_callback_context(max_subtasks=1 + (self.refit is not False))
        context.call_on_fit_task_begin(**hooks.arguments(end=False))
        split_params = dict(routed.splitter.split)
        problem = Problem(
            clone(self.estimator),
            X,
            y,
            scorer,
            self._draw_plan(X, y, split_params),
            dict(routed.estimator.fit),
            dict(routed.scorer.score),
            self.error_score,
            self.return_train_score,
            requested_metric(self.refit),
        )
        for name in _RESULTS:
            self.__dict__.pop(name, None)
        proposer = partial(self._propose, context=context, split_params=split_params, hooks=hooks)
        tuner = replace(
            tuner, proposer=proposer, refit_rows=_sklearn.count_rows(X) * bool(self.refit)
        )
        inside = "its callbacks expect every fit" if _sklearn.propagates_callbacks(self) else None
        self._conclude(tuner.search(problem, self._interrupted, start, inside))
        if self.refit:
            model = configure(problem.estimator, self.best_params_)
            with hooks.task(context.subcontext(task_name="refit-with-best-params"), None, model):
                self._refit(model, problem)
        context.call_on_fit_task_end(**hooks.arguments(end=True))
        return self

    def _tuner(self) -> Tuner:
        """Check the options, and return this search as the loop runs it on any problem."""
        check_switch("race", self.race)
        check_seconds("time_budget", self.time_budget)
        options, rule = EngineOptions.of(self), refit_rule(self)
        self._check_size()
        return Tuner(self._propose, options, self.race, self.time_budget, 0, rule, self._adaptive)

    def _check_size(self) -> None:
        """Refuse too many candidates before anything else is done."""

    def _draw_plan(self, X: Samples, y: Samples | None, split_params: Params) -> CVPlan:
        groups, classifier = split_params.get("groups"), is_classifier(self.estimator)
        splitter = choose_splitter(
            reusable_cv(self), y, groups, classifier, stored_seed(self.store)
        )
        self._use_splitter(splitter, X, y, split_params)
        if isinstance(splitter, InnerSplitter):  # this search is being cross-validated
            return splitter.plan(X, y, groups)
        return CVPlan.draw(splitter, X, y, split_params)

    def _use_splitter(
        self, cv: Splitter, X: Samples, y: Samples | None, split_params: Params
    ) -> None:
        """Set what scikit-learn's ``_run_search`` reads."""
        self._checked_cv_orig = cv
        self._check_input_parameters(X=X, y=y, split_params=split_params)
        self.n_splits_ = cv.get_n_splits(X, y, **split_params)

    def _propose(
        self,
        loop: SearchLoop,
        context: CallbackContext | None = None,
        split_params: Params | None = None,
        hooks: Hooks | None = None,
    ) -> None:
        """Let ``_run_search`` propose. With no `context`, the caller is not `fit`."""
        if context is None:
            self._use_splitter(loop.problem.cv, loop.problem.X, loop.problem.y, {})
            context = self._init_callback_context(max_subtasks=1)
        takes_context = "callback_ctx" in signature(self._run_search).parameters
        evaluate = EvaluateCandidates(self, loop, split_params or {}, hooks)
        reseeded = loop.engine.seed is not None and getattr(self, "random_state", 0) is None
        try:
            self.__dict__.update({"random_state": loop.engine.seed} if reseeded else {})
            self._run_search(evaluate, **({"callback_ctx": context} if takes_context else {}))
        finally:
            self.__dict__.update({"random_state": None} if reseeded else {})

    def _publish(self, run: SearchRun) -> None:
        several = isinstance(scorer := run.problem.scorer, _sklearn.MultimetricScorer)
        self.scorer_ = _sklearn.scorers_by_name(scorer) if several else scorer
        self.multimetric_ = several or run.tables[0].multimetric
        self.cv_results_, self.sharing_, self._run = run.cv_results(), run.sharing, run

    def _interrupted(self, run: SearchRun) -> str:
        """Keep what has finished, and say how far the search came and how to go on."""
        done = sum(int(table.done.sum()) for table in run.tables)
        lines = [f"Interrupted after {done:,} of {run.sharing.requested:,} evaluations."]
        if run.tables:
            self._publish(run)
        if run.tables and (best := (ranking := run.ranking()).leader) is not None:
            lines.append(
                f"Best so far: {ranking.means[best]:.4g} on {ranking.done[best].sum()} of "
                f"{self.n_splits_} folds, with {run.params[best]}."
            )
        if self.store is None:
            lines.append("They are in cv_results_. To be able to resume, pass store='a-folder'.")
        else:
            lines.append(f"Run the same search again to resume from {self.store}.")
        return "\n".join(lines)

    def _conclude(self, run: SearchRun) -> None:
        """Set the results and the winner."""
        self._publish(run)
        results, table = self.cv_results_, run.tables[0]
        if callable(self.scoring) and self.multimetric_:
            self._check_refit_for_multimetric(table.names)
        _warn_of_missing_scores(results)
        if self.refit or not self.multimetric_:
            if isinstance(rule := refit_rule(self), Simplest):
                require_metric(table.names, rule.metric)
            self.best_index_ = best = run.choose(rule)
            self.best_params_ = results["params"][best]
            if rule is None:
                self.best_score_ = results[f"mean_test_{table.deciding_name}"][best]
            else:
                results[f"rank_test_{table.deciding_name}"] = run.ranking().ranks_with(best)

    def _refit(self, model: Model, problem: Problem) -> None:
        start = perf_counter()
        fit = partial(refit, model, problem.X, problem.y, problem.fit_params, problem.cv)
        if is_library_code(model) and not _sklearn.callbacks(self):
            interruptibly(fit, model)
        else:
            fit()
        self.best_estimator_, self.refit_time_ = model, perf_counter() - start
        if hasattr(model, "feature_names_in_"):
            self.feature_names_in_ = model.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Return scikit-learn's routing, in which k-fold and shuffled splits take ``groups``."""
        mapping = MethodMapping().add(caller="fit", callee="split")
        router = super().get_metadata_routing()
        return router.add(splitter=routing_splitter(self.cv), method_mapping=mapping)

    def __sklearn_clone__(self) -> Self:
        # A connection cannot be copied, and need not be.
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, client=None, cv=reusable_cv(self))
        twin = super(Search, twin).__sklearn_clone__()
        twin.client = self.client
        return twin

    def __getstate__(self) -> Params:
        # People ship pickled searches, so rows and predictions stay behind. The verdict that
        # they give goes along.
        state = super().__getstate__() | {"client": None, "cv": reusable_cv(self)}
        if state.pop("_run", None) and self._run.ranking().valid.any():
            from foldwise.search.verdict import verdict

            try:
                state["_verdict"] = verdict(self).to_dict()
            except Exception as error:  # the search itself must not be lost to it
                warnings.warn(f"The search is saved without its verdict: {error}", stacklevel=2)
        return cast(Params, state)


def _warn_of_missing_scores(results: CVResults) -> None:
    evaluated = results.get("n_folds", 1) > 0
    for key, means in results.items():
        is_mean = key.startswith(("mean_test_", "mean_train_"))
        if is_mean and (~np.isfinite(means) & evaluated).any():
            side = key.split("_")[1]
            warnings.warn(f"One or more of the {side} scores are non-finite: {means}", stacklevel=2)
