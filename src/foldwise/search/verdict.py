"""Judge a fitted search."""

import io
import warnings
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from typing import cast

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import indexable

from foldwise import _sklearn
from foldwise._typing import Floats, Model, Samples
from foldwise.analysis.checks.data import data_findings
from foldwise.analysis.checks.scores import no_gain
from foldwise.analysis.estimation.estimate import Replay
from foldwise.analysis.simplicity import Simplest
from foldwise.analysis.verdict import Verdict, judge
from foldwise.core.finding import Finding, warnings_first
from foldwise.core.metrics.scorers import deciding_metric, requested_metric
from foldwise.core.results.results import SearchResults, metric_names
from foldwise.engine.evaluate import evaluate
from foldwise.engine.problem import Problem
from foldwise.errors import InputError
from foldwise.search.fitted import fitted_search, problem_of, quiet_options, refit_rule, results_of


def verdict(
    search: object,
    X: Samples | None = None,
    y: Samples | None = None,
    *,
    groups: Samples | None = None,
) -> Verdict:
    """Say what a search's winner can be expected to score, who ties, and what to try next.

    Parameters
    ----------
    search : fitted search or Study
        From foldwise or scikit-learn. A foldwise search keeps its verdict when it is saved.
    X, y : array-like, optional
        The data that the search was fitted on. They are checked too, and the untuned estimator
        is cross-validated for comparison. A search that scikit-learn fitted is evaluated again,
        since out-of-fold predictions give a tighter interval than split scores do. Without the
        data, nothing is fitted.
    groups : array-like, optional
        Needed with `X` only for a search that did not keep its folds.

    Returns
    -------
    Verdict
    """
    if is_study(search, X, y):
        return cast(Verdict, cast(Model, search).verdict())
    return examine(search, X, y, groups)[1]


def is_study(source: object, X: Samples | None, y: Samples | None) -> bool:
    """Tell a study from a search, and refuse data that are given with one."""
    study = hasattr(source, "record")
    if study and (X is not None or y is not None):
        raise InputError("A study holds its own data. Leave out X and y.")
    return study


def examine(
    source: object, X: Samples | None, y: Samples | None, groups: Samples | None
) -> tuple[SearchResults, Verdict]:
    """Return a fitted search's results and the verdict on them, with any data's findings."""
    search, problem = fitted_search(source), None
    classifier, saved = is_classifier(search.estimator), getattr(search, "_verdict", None)
    if X is None and y is not None:
        raise InputError("y was given without X. Pass both, as in verdict(search, X, y).")
    if X is not None:
        if y is None and (classifier or is_regressor(search.estimator)):
            raise InputError("X was given without y. Pass both, as in verdict(search, X, y).")
        X, y, groups = indexable(X, y, groups)
        problem = problem_of(search, X, y, groups)
    results = results_of(search, None if saved else problem)
    judged = Verdict.from_dict(saved) if saved else judge(results, _replay(search, results))
    if problem is None or X is None:
        return results, judged
    results = replace(results, cv=problem.cv)
    found = data_findings(X, y, problem.cv, results.metric, classifier)
    found = warnings_first([*found, *judged.findings, _against_untuned(results, problem, search)])
    return results, replace(judged, findings=found)


def _replay(search: _sklearn.BaseSearchCV, results: SearchResults) -> Replay | None:
    """Return a function that asks the search's ``refit`` rule about shifted scores."""
    if (rule := refit_rule(search)) is None or isinstance(rule, Simplest):
        return rule.replay(results) if rule else None
    columns = search.cv_results_
    key = f"test_{deciding_metric(metric_names(columns), requested_metric(rule))}"
    shifted = [f"mean_{key}", *(f"split{i}_{key}" for i in range(search.n_splits_))]

    def replay(shifts: Floats) -> int:
        changed = {name: columns[name] + shifts for name in shifted}
        changed[f"rank_{key}"] = replace(results, scores=results.scores + shifts[:, None]).ranks
        # A rule may print its reasoning, or find no candidate that meets its conditions.
        with suppress(Exception), redirect_stdout(io.StringIO()):
            return int(rule(columns | changed))
        return results.winner

    return replay


def _against_untuned(
    results: SearchResults, problem: Problem, search: _sklearn.BaseSearchCV
) -> Finding | None:
    """Cross-validate the estimator as it was given to the search, if it can be fitted so."""
    problem = replace(problem, error_score=np.nan, train_scores=False, keeps_predictions=False)
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        return no_gain(results, evaluate(problem, [{}], quiet_options(search)).scores()[0])
    return None
