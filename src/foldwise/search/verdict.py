"""Judge a fitted search."""

import io
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import indexable

from foldwise import _sklearn
from foldwise.analysis.checks.data import data_findings
from foldwise.analysis.estimation.estimate import Replay
from foldwise.analysis.simplicity import simplest
from foldwise.analysis.verdict import Verdict, judge
from foldwise.core.results.results import SearchResults
from foldwise.engine.evaluate import evaluate
from foldwise.engine.problem import Array, EngineOptions, Fold, Problem, draw_folds
from foldwise.errors import InputError
from foldwise.search.describing import constant_score
from foldwise.search.fitted import (
    fitted_search,
    on_these_folds,
    result_key,
    results_of,
    scorer_of,
)
from foldwise.search.splitting import choose_splitter


def verdict(search: Any, X: Any = None, y: Any = None, *, groups: Any = None) -> Verdict:
    """Say what a search's winner can be expected to score, who ties, and what to try next.

    Parameters
    ----------
    search : fitted search or Study
        From foldwise or scikit-learn. A foldwise search that was not pickled still has its
        out-of-fold predictions, which give a tighter interval than split scores do.
    X, y : array-like, optional
        The data that the search was fitted on. They are checked too, and the untuned estimator
        is cross-validated for comparison. Without them nothing is fitted.
    groups : array-like, optional
        Needed with `X` only to redraw the group folds of a search that did not keep them.

    Returns
    -------
    Verdict
    """
    if is_study(search, X, y):
        return search.verdict()  # type: ignore[no-any-return]
    search = fitted_search(search)
    evidence = results_of(search)
    if X is not None:
        evidence = _with_data(evidence, search, *indexable(X, y, groups))
    elif y is not None:
        raise InputError("y was given without X. Pass both, as in verdict(search, X, y).")
    if evidence.rule == "custom":
        return judge(evidence, replay=_replay_of(search, evidence.winner))
    return judge(evidence, search.refit if evidence.rule == "simplest" else simplest)


def is_study(source: Any, X: Any, y: Any) -> bool:
    """Tell a study from a search, and refuse data that are given with one."""
    study = hasattr(source, "record")
    if study and (X is not None or y is not None):
        raise InputError("A study holds its own data. Leave out X and y.")
    return study


def _replay_of(search: Any, winner: int) -> Replay:
    """Return a function that asks the search's ``refit`` rule about shifted scores."""
    results, key = search.cv_results_, f"test_{result_key(search)}"
    shifted = [f"mean_{key}", *(f"split{i}_{key}" for i in range(search.n_splits_))]

    def replay(shifts: Array) -> int:
        changed = {name: results[name] + shifts[: len(results[name])] for name in shifted}
        means = np.nan_to_num(changed[f"mean_{key}"], nan=-np.inf)
        changed[f"rank_{key}"] = rankdata(-means, method="min")
        # A rule may print its reasoning, or find no candidate that meets its conditions.
        with suppress(Exception), redirect_stdout(io.StringIO()):
            return int(search.refit(results | changed))
        return winner

    return replay


def _with_data(evidence: SearchResults, search: Any, X: Any, y: Any, groups: Any) -> SearchResults:
    scorer, classifier = scorer_of(search), is_classifier(search.estimator)
    tables = getattr(search, "_evaluations", None)
    if y is None and (classifier or is_regressor(search.estimator)):
        raise InputError("X was given without y. Pass both, as in verdict(search, X, y).")
    if tables:
        problem = tables[-1].scoring.problem
        _check_rows(X, problem.X)
    else:
        problem = Problem(search.estimator, X, y, scorer, groups=groups)
        evidence = on_these_folds(evidence, redraw_folds(search, X, y, groups))
        evidence = replace(evidence, baseline=constant_score(problem, scorer))
    assert evidence.folds
    folds = _Splits(evidence.folds)
    found = data_findings(X, y, folds, metric=evidence.metric, classifier=classifier)
    defaults = _untuned_scores(search, problem, evidence.folds)
    return replace(evidence, findings=[*evidence.findings, *found], defaults=defaults)


class _Splits(Sequence[tuple[Array, Array]]):
    """Folds as pairs made on demand, since leave-one-out's would take quadratic memory."""

    def __init__(self, folds: list[Fold]) -> None:
        self._folds = folds

    def __len__(self) -> int:
        return len(self._folds)

    def __getitem__(self, index: Any) -> Any:
        return self._folds[index].train, self._folds[index].test


def _check_rows(X: Any, fitted_on: Any) -> None:
    given, expected = _sklearn.count_rows(X), _sklearn.count_rows(fitted_on)
    if given != expected:
        raise InputError(
            f"X has {given:,} rows, but the search was fitted on {expected:,}. "
            "Pass the data that it was fitted on."
        )


def redraw_folds(search: Any, X: Any, y: Any, groups: Any) -> list[Fold]:
    """Draw the folds of a search that did not keep them."""
    if groups is None and isinstance(search.cv, _sklearn.GroupsConsumerMixin):
        raise InputError(
            "This search did not keep its folds, and its splitter needs groups to redraw them. "
            "Pass them, as in verdict(search, X, y, groups=groups)."
        )
    folds = draw_folds(
        choose_splitter(search.cv, search.estimator, y, groups), X, y, {"groups": groups}
    )
    if len(folds) != search.n_splits_:
        raise InputError(
            f"The search had {search.n_splits_} folds, but its cv gives {len(folds)} on these "
            "data. Pass the data that it was fitted on, or none; a generator cannot be reused."
        )
    return folds


def _untuned_scores(search: Any, problem: Problem, folds: list[Fold]) -> Array | None:
    """Cross-validate the estimator as it was given to the search, if it can be fitted so."""
    problem = replace(problem, error_score=np.nan, train_scores=False, kept_metric=None)
    options = EngineOptions(search.n_jobs, fit_timeout=getattr(search, "fit_timeout", None))
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        table = evaluate(problem, [{}], folds, options)
        return table.scores(result_key(search) if table.multimetric else "score")[0]  # type: ignore[no-any-return]
    return None
