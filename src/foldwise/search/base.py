"""The ``fit`` that all searches share. Everything else they inherit from scikit-learn."""

import copy
import warnings
from functools import partial
from inspect import signature
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import MethodMapping

from foldwise import _sklearn
from foldwise._identity import is_library_code
from foldwise.engine.evaluate import Engine
from foldwise.engine.executors.thread import interruptibly
from foldwise.engine.fitting.early_stopping import fit_with_stopping, stops_early
from foldwise.engine.notices import report_failures
from foldwise.engine.planning.configure import configure
from foldwise.engine.problem import EngineOptions, Params, Problem, check_seconds, check_switch
from foldwise.errors import InputError
from foldwise.search.callbacks import Hooks
from foldwise.search.loop.budget import OutOfTime
from foldwise.search.loop.loop import Rounds
from foldwise.search.splitting import choose_splitter, routing_splitter, stored_seed, walks_forward

# What a fit leaves behind, which the next fit must not inherit if it stops early.
_RESULTS = ("best_index_", "best_score_", "best_params_", "best_estimator_", "_evaluations")


class Search(_sklearn.BaseSearchCV):  # type: ignore[misc]
    """Evaluates a search's candidates with the engine. List it after scikit-learn's class."""

    race = False
    time_budget: float | None = None

    def _keep_options(self, arguments: Params) -> None:
        """Store a constructor's arguments under their own names."""
        self.__dict__.update({k: v for k, v in arguments.items() if k not in ("self", "__class__")})
        self.__dict__.setdefault("pre_dispatch", "2*n_jobs")  # halving has it without taking it

    @_sklearn.fit_context(prefer_skip_nested_validation=False)  # type: ignore[untyped-decorator]
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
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
        start, options = perf_counter(), EngineOptions.of(self)
        check_switch("race", self.race)
        check_seconds("time_budget", self.time_budget)
        self._check_size()
        scorer, metric = self._get_scorers()
        X, y = indexable(X, y)
        params = _sklearn.take_params(X, params)
        routed = self._get_routed_params_for_fit(params)
        hooks = Hooks(self, X, y, _sklearn.callback_metadata(routed, params))
        context = self._init_callback_context(max_subtasks=1 + (self.refit is not False))
        context.call_on_fit_task_begin(**hooks.arguments(end=False))

        split_params, seed = dict(routed.splitter.split), stored_seed(self.store)
        groups = split_params.get("groups")
        self._checked_cv_orig = choose_splitter(self.cv, self.estimator, y, groups, seed)
        self._check_input_parameters(X=X, y=y, split_params=split_params)
        self.n_splits_ = self._checked_cv_orig.get_n_splits(X, y, **split_params)
        names = list(_sklearn.scorers_by_name(scorer))
        problem = Problem(
            clone(self.estimator),
            X,
            y,
            scorer,
            dict(routed.estimator.fit),
            dict(routed.scorer.score),
            self.error_score,
            self.return_train_score,
            groups,
            walks_forward(self._checked_cv_orig),
            kept_metric=metric if metric in names else names[0],
            revisits_folds=self._revisits_folds(),
        )
        inside = "its callbacks expect every fit" if _sklearn.propagates_callbacks(self) else None
        with Engine(problem, options, inside) as engine:
            rounds = Rounds(self, engine, hooks, split_params, start)
            self._run(rounds, context, seed)
        self._conclude(rounds)
        if self.refit:
            with hooks.task(
                context.subcontext(task_name="refit-with-best-params"),
                None,
                model := self._winner(problem),
            ):
                self._refit(model, problem)
        context.call_on_fit_task_end(**hooks.arguments(end=True))
        return self

    def _check_size(self) -> None:
        """Refuse too many candidates before anything else is done."""

    def _revisits_folds(self) -> bool:
        return self.time_budget is not None

    def _run(self, rounds: Rounds, context: Any, seed: int | None) -> None:
        """Let the subclass propose candidates. On Ctrl-C, keep what has finished."""
        for name in _RESULTS:
            self.__dict__.pop(name, None)
        takes_context = "callback_ctx" in signature(self._run_search).parameters
        reseeded = seed is not None and getattr(self, "random_state", 0) is None
        try:
            self.__dict__.update({"random_state": seed} if reseeded else {})
            self._run_search(rounds, **({"callback_ctx": context} if takes_context else {}))
        except OutOfTime:
            pass
        except KeyboardInterrupt as interrupt:
            if rounds.tables:
                self._publish(rounds)
            interrupt.add_note(rounds.farewell())
            raise
        finally:
            self.__dict__.update({"random_state": None} if reseeded else {})

    def _publish(self, rounds: Rounds) -> None:
        scorer = rounds.engine.problem.scorer
        several = isinstance(scorer, _sklearn.MultimetricScorer)
        self.scorer_ = _sklearn.scorers_by_name(scorer) if several else scorer
        self.multimetric_ = several or rounds.tables[0].multimetric
        self.cv_results_ = rounds.results()
        self.sharing_ = rounds.engine.sharing
        self._evaluations = rounds.tables

    def _conclude(self, rounds: Rounds) -> None:
        """Report failures and choose the winner."""
        errors = [error for table in rounds.tables for error in table.errors.values()]
        n_fits = sum(int(table.done.sum()) for table in rounds.tables)
        report_failures(errors, n_fits, self.error_score, fatal=True)
        self._publish(rounds)
        results = self.cv_results_
        if callable(self.scoring) and self.multimetric_:
            self._check_refit_for_multimetric(rounds.tables[0].names())
        _warn_of_missing_scores(results)
        if self.refit or not self.multimetric_:
            metric = self.refit if self.multimetric_ else "score"
            _require_a_score(
                rounds, [metric] if isinstance(metric, str) else rounds.tables[0].names()
            )
            self.best_index_ = self._choose(rounds, metric)
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
            self.best_params_ = results["params"][self.best_index_]

    def _choose(self, rounds: Rounds, metric: Any) -> Any:
        """Apply the search's own rule to the candidates that may win."""
        complete = np.concatenate([table.done.all(axis=1) for table in rounds.tables])
        sound = complete & ~np.concatenate([table.failed.any(axis=1) for table in rounds.tables])
        # A user's rule may know better what to make of failures.
        strict = sound[-len(rounds.tables[-1].chains) :].any() and not callable(self.refit)
        rows, results = np.flatnonzero(sound if strict else complete), self.cv_results_
        if len(rows) == len(complete):
            return self._select_best_index(self.refit, metric, results)
        some = {key: np.asanyarray(column)[rows] for key, column in results.items()}
        some["params"] = list(some["params"])
        return rows[self._select_best_index(self.refit, metric, some)]

    def _winner(self, problem: Problem) -> Any:
        return configure(problem.estimator, self.best_params_)

    def _refit(self, model: Any, problem: Problem) -> None:
        data = (problem.X,) if problem.y is None else (problem.X, problem.y)
        start = perf_counter()
        fit = partial(model.fit, *data, **problem.fit_params)
        if stops_early(model, problem):
            fit = partial(
                fit_with_stopping,
                model,
                problem.X,
                problem.y,
                problem.fit_params,
                problem,
                slice(None),
            )
        if is_library_code(model) and not _sklearn.callbacks(self):
            interruptibly(fit, model)
        else:
            fit()
        self.best_estimator_, self.refit_time_ = model, perf_counter() - start
        if hasattr(model, "feature_names_in_"):
            self.feature_names_in_ = model.feature_names_in_

    def get_metadata_routing(self) -> Any:
        """Return scikit-learn's routing, in which a number of folds also takes ``groups``."""
        mapping = MethodMapping().add(caller="fit", callee="split")
        router = super().get_metadata_routing()
        return router.add(splitter=routing_splitter(self.cv), method_mapping=mapping)

    def __sklearn_clone__(self) -> Any:
        # A connection cannot be copied, and need not be.
        twin = copy.copy(self)
        twin.__dict__.update(self.__dict__, client=None)
        twin = super(Search, twin).__sklearn_clone__()
        twin.client = self.client
        return twin

    def __getstate__(self) -> Params:
        # People ship pickled searches, so rows, labels and predictions stay behind.
        state = dict(super().__getstate__())
        state.pop("_evaluations", None)
        return state | {"client": None}


def _warn_of_missing_scores(results: Params) -> None:
    evaluated = results.get("n_folds", 1) > 0
    for key, means in results.items():
        if (
            key.startswith(("mean_test_", "mean_train_"))
            and (~np.isfinite(means) & evaluated).any()
        ):
            side = key.split("_")[1]
            warnings.warn(f"One or more of the {side} scores are non-finite: {means}", stacklevel=2)


def _require_a_score(rounds: Rounds, metrics: list[str]) -> None:
    """Refuse to crown a candidate when none has a finite score."""
    table = rounds.tables[-1]
    complete = table.done.all(axis=1)
    if any(np.isfinite(table.means(metric)[complete]).any() for metric in metrics):
        return
    notices = rounds.engine.warnings
    messages = [
        each.message for each in notices if issubclass(each.category, UndefinedMetricWarning)
    ]
    failures = [
        *table.errors.values(),
        *(each.message for each in notices if "Scoring failed" in each.message),
    ]
    causes = [last_error(text) for text in failures] or messages or ["The scorer returned NaN."]
    raise InputError(
        f"No candidate has a finite score, so none can be chosen. {causes[0]} "
        f"{_remedy(causes[0], min(len(fold.test) for fold in table.folds))}"
    )


def last_error(traceback: str) -> str:
    """Return a traceback's closing message."""
    lines = traceback.strip().splitlines()
    frames = [i for i, line in enumerate(lines) if line.startswith("  File ")]
    after = lines[frames[-1] :] if frames else lines
    return " ".join(line for line in after if not line.startswith(" ")).rstrip(".") + "."


def _remedy(cause: str, smallest_fold: int) -> str:
    if "pos_label" in cause:
        return "Name the positive class with make_scorer(..., pos_label=...), or use f1_macro."
    if smallest_fold == 1:
        return (
            "A fold holds out a single row, as in leave-one-out, where R2 and ranking metrics "
            "are undefined. Use scoring='neg_mean_squared_error' or 'accuracy', or larger folds."
        )
    if "class" in cause or "label" in cause:
        return "A fold may lack a class: use fewer, stratified or shuffled folds."
    return "Set error_score='raise' to see the first failure in full."
