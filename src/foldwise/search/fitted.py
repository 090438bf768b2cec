"""Read a fitted search, foldwise's or scikit-learn's, as `SearchResults`."""

import warnings
from dataclasses import replace
from typing import cast

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from foldwise import _sklearn
from foldwise._typing import Estimator, RefitRule, Samples, Scorer
from foldwise.analysis.checks.scores import other_scores
from foldwise.core.cv.choosing import listed_splits, needs_groups, rows_spanned
from foldwise.core.cv.folds import draw_folds
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.scorers import deciding_metric, requested_metric
from foldwise.core.results.results import SearchResults
from foldwise.engine.evaluate import Engine
from foldwise.engine.planning.pipelines import last_step
from foldwise.engine.problem import EngineOptions, Problem
from foldwise.errors import InputError
from foldwise.search.annotate import described, with_data


def fitted_search(search: object) -> _sklearn.BaseSearchCV:
    """Return the search itself or the one that ends a pipeline, and refuse anything else."""
    _, search = last_step(cast(Estimator, search))
    if not hasattr(search, "cv_results_"):
        remedy = "Call its fit(X, y) first"
        if not isinstance(search, _sklearn.BaseSearchCV):
            remedy = "Pass a fitted GridSearchCV or one of its relatives"
        if hasattr(search, "blocks"):
            remedy += "; print this result, or draw it with foldwise.plot"
        raise InputError(f"This {type(search).__name__} holds no results of a search. {remedy}.")
    return search


def refit_rule(search: _sklearn.BaseSearchCV) -> RefitRule | None:
    """Return the function by which a search chooses its winner. Halving ignores any."""
    return search.refit if callable(search.refit) and not hasattr(search, "factor") else None


def results_of(search: object, again: Problem | None = None) -> SearchResults:
    """Return what a fitted search knows about the metric that chose its winner.

    A foldwise search that was not pickled has its folds and predictions. For any other they
    come from evaluating its candidates on the problem `again`, if one is given.
    """
    fitted = fitted_search(search)
    # From scikit-learn 1.10, halving's cv_results_ holds only the last round.
    n_listed = len(fitted.cv_results_["params"])
    if run := getattr(fitted, "_run", None):
        results = with_data(run.results(), run.problem)
    else:
        columns = getattr(fitted, "all_cv_results_", fitted.cv_results_)
        cv = _sklearn.fitted_splitter(fitted) or fitted.cv
        results = SearchResults.from_cv_results(columns, requested_metric(fitted.refit), cv)
        if hasattr(fitted, "best_index_"):
            results = replace(
                results, winner=int(fitted.best_index_) + len(results.params) - n_listed
            )
        if again:
            results = with_data(_evaluated_again(results, again, fitted), again)
    if getattr(fitted, "resource", None) == "n_samples":
        results = replace(results, overlap=1 / fitted.factor)
    refitted = getattr(fitted, "best_estimator_", None)
    results = described(
        results, fitted.estimator, _scorer(fitted), refit_rule(fitted), None, refitted
    )
    if n_listed < len(results.params):
        return results.reordered(np.argsort(~results.on_folds, kind="stable"))
    return results


def _scorer(search: _sklearn.BaseSearchCV) -> Scorer:
    scorer = search.scorer_
    several = isinstance(scorer, dict)
    return cast(
        Scorer,
        scorer[deciding_metric(scorer, requested_metric(search.refit))] if several else scorer,
    )


def problem_of(
    search: _sklearn.BaseSearchCV, X: Samples, y: Samples | None, groups: Samples | None
) -> Problem:
    """Return a fitted search's problem, given its data. Folds that it did not keep are redrawn."""
    if run := getattr(search, "_run", None):
        given, expected = _sklearn.count_rows(X), _sklearn.count_rows(run.problem.X)
        if given != expected:
            raise InputError(
                f"X has {given:,} rows, but the search was fitted on {expected:,}. "
                "Pass the data that it was fitted on."
            )
        return cast(Problem, replace(run.problem, cv=run.tables[-1].cv))
    cv = _sklearn.fitted_splitter(search) or search.cv
    splitter = check_cv(cv, y, classifier=is_classifier(search.estimator))
    if groups is None and needs_groups(splitter):
        raise InputError(
            "This search did not keep its folds, and its splitter needs groups to redraw them. "
            "Pass them, as in verdict(search, X, y, groups=groups)."
        )
    listed = listed_splits(splitter)
    fits = not listed or rows_spanned(listed) <= _sklearn.count_rows(X)
    plan = CVPlan.draw(splitter, X, y, {"groups": groups}) if fits else None
    if plan is None or plan.n_splits != search.n_splits_:
        raise InputError(
            f"The search's {search.n_splits_} folds cannot be drawn again from these "
            f"{_sklearn.count_rows(X):,} rows. Pass the data that it was fitted on, or none."
        )
    if (sample := _sklearn.halving_subsample(search, plan)) is not plan:
        plan = plan.with_folds(draw_folds(sample, X, y, {}))
    requested = requested_metric(search.refit)
    return Problem(search.estimator, X, y, _scorer(search), plan, requested_metric=requested)


def quiet_options(search: _sklearn.BaseSearchCV) -> EngineOptions:
    """Return a search's cores and timeout, for fits that are made after it."""
    return EngineOptions(search.n_jobs, fit_timeout=getattr(search, "fit_timeout", None))


def _evaluated_again(
    results: SearchResults, problem: Problem, search: _sklearn.BaseSearchCV
) -> SearchResults:
    """Add the folds and the out-of-fold predictions. The scores stay the search's own."""
    own, problem = results.on_folds, replace(problem, keeps_predictions=True)
    results = replace(results, cv=problem.cv)
    with warnings.catch_warnings(action="ignore"), Engine(problem, quiet_options(search)) as engine:
        table = engine.table()
        rows = engine.add(table, [results.params[i] for i in np.flatnonzero(own)])
        wanted = (results.done & results.valid[:, None])[own]
        if table.metric is None:
            return results
        engine.evaluate_cells(table, wanted)
    predictions = table.out_of_fold(rows, range(problem.cv.n_splits))
    if predictions is None or (table.ranking().valid != results.valid[own]).any():
        return results
    found = other_scores(results.scores[own][wanted], table.scores()[wanted])
    return replace(results, out_of_fold=predictions.among(own), findings=found)
