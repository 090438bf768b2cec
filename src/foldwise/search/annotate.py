"""Add to a search's results what its estimator and its scorer say about themselves."""

from dataclasses import replace

import numpy as np

from foldwise import _sklearn
from foldwise._identity import is_estimator
from foldwise._typing import Estimator, Params, RefitRule, Scorer
from foldwise.analysis.checks.scores import unweighted
from foldwise.analysis.simplicity import Simplest
from foldwise.analysis.stable_repr import plain_params
from foldwise.core.metrics.baseline import constant_score
from foldwise.core.metrics.scorers import deciding_metric, metric_of
from foldwise.core.results.results import Bounds, SearchResults
from foldwise.engine.planning.pipelines import last_step
from foldwise.engine.problem import Problem
from foldwise.errors import InputError

# Hyperparameters that count columns, and limits that LightGBM and XGBoost do not declare.
_COLUMN_COUNTS = ("k", "max_features", "n_components", "n_features_to_select")
_FRACTIONS = ("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode")


def described(
    results: SearchResults,
    estimator: Estimator,
    scorer: Scorer,
    rule: RefitRule | None,
    families: list[str] | None = None,
    refitted: object = None,
) -> SearchResults:
    """Name the metric, the rule and the model families, and spell the hyperparameters as JSON."""
    if not np.isfinite(results.means[results.winner]):
        raise InputError(
            "The winner has no finite score, so there is nothing to judge. Fit the search with "
            "error_score='raise' to see why."
        )
    params, classes = results.params, getattr(refitted, "classes_", None)
    families = families or [family_name(estimator, each) for each in params]
    _, model = last_step(estimator, params[results.winner])
    metric = metric_of(scorer, model, otherwise=results.metric.name)
    n_columns = getattr(refitted, "n_features_in_", None)
    return replace(
        results,
        metric=metric,
        chance=metric.chance(len(classes)) if isinstance(classes, np.ndarray) else None,
        rule="best" if rule is None else "simplest" if isinstance(rule, Simplest) else "custom",
        params=plain_params(params),
        families=families,
        limits=parameter_limits(estimator, params, families, n_columns),
    )


def with_data(results: SearchResults, problem: Problem) -> SearchResults:
    """Add what the rows tell and the predictions do not."""
    found = [*results.findings, *unweighted(problem.fit_params, problem.score_params)]
    baseline = None if results.out_of_fold else baseline_of(problem)
    return replace(results, findings=found, baseline=baseline)


def deciding_scorer(problem: Problem) -> Scorer:
    """Return the scorer of the metric that decides."""
    scorers = _sklearn.scorers_by_name(problem.scorer)
    return scorers[deciding_metric(scorers, problem.requested_metric)]


def baseline_of(problem: Problem) -> float | None:
    """Return the score of the best constant prediction, if the scorer can judge one."""
    _, model = last_step(problem.estimator)
    if not is_estimator(model):  # each candidate supplies it
        return None
    return constant_score(
        deciding_scorer(problem), model, problem.X, problem.y, problem.score_params
    )


def family_name(estimator: Estimator, params: Params) -> str:
    """Name a candidate's kind of model."""
    return type(last_step(estimator, params)[1]).__name__


def parameter_limits(
    estimator: Estimator, candidates: list[Params], families: list[str], n_columns: int | None
) -> Bounds:
    """Return, by family, the least and greatest valid value of each numeric parameter."""
    limits: Bounds = {}
    for family, params in zip(families, candidates, strict=True):
        known = limits.setdefault(family, {})
        for name in params.keys() - known.keys():
            if isinstance(value := params[name], int | float | np.number):
                *path, last = name.split("__")
                owner = _owner(estimator, params, path)
                low, high = _sklearn.numeric_limits(owner, last, value)
                if last in _COLUMN_COUNTS and isinstance(value, int | np.integer):
                    high = high or n_columns
                known[name] = [low, 1.0 if last in _FRACTIONS else high]
    return limits


def _owner(estimator: object, params: Params, path: list[str]) -> object:
    for depth, step in enumerate(path, 1):
        own = estimator.get_params() if hasattr(estimator, "get_params") else {}
        estimator = params.get("__".join(path[:depth]), own.get(step))
    return estimator
