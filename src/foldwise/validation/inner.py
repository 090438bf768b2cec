"""Find a search's winner within each outer training fold."""

from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import model_selection as original
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.utils import get_tags

from foldwise import _sklearn
from foldwise.analysis.simplicity import Simplest
from foldwise.engine.problem import Array, EngineOptions, Params, Problem
from foldwise.engine.scoring.rows import take
from foldwise.errors import InputError
from foldwise.search import grid, halving
from foldwise.search.base import Search
from foldwise.search.fitted import fold_shape
from foldwise.search.splitting import is_fold_count, last_step, nest_groups
from foldwise.validation.pairs import crosswise_scores, partitions

if TYPE_CHECKING:
    from foldwise.validation.outer import Outer

_OURS = {
    original.GridSearchCV: grid.GridSearchCV,
    original.RandomizedSearchCV: grid.RandomizedSearchCV,
    _sklearn.HalvingGridSearchCV: halving.HalvingGridSearchCV,
    _sklearn.HalvingRandomSearchCV: halving.HalvingRandomSearchCV,
}
_PLAIN_FOLDS = (original.KFold, original.StratifiedKFold)
_GROUP_FOLDS = (original.GroupKFold, original.StratifiedGroupKFold)


def main_scoring(search: Any) -> Any:
    """Return the one metric by which a search chooses."""
    scoring = search.scoring
    if callable(scoring) and isinstance(search.refit, str):
        return partial(_one_score, scoring, search.refit)
    if not isinstance(scoring, list | tuple | set | dict):
        return scoring
    chosen = search.refit.metric if isinstance(search.refit, Simplest) else search.refit
    name = chosen if isinstance(chosen, str) else next(iter(scoring))
    if name not in scoring:
        raise InputError(f"refit={name!r} is not among the metrics. Choose one of {list(scoring)}.")
    return scoring[name] if isinstance(scoring, dict) else name


def _one_score(scorer: Any, name: str, *data: Any, **params: Any) -> Any:
    scores = scorer(*data, **params)
    return scores[name] if isinstance(scores, dict) else scores


def grouped_cv(cv: Any, groups: Any) -> Any:
    """Turn plain k-fold into a number of folds, which keeps any groups whole."""
    return cv.n_splits if groups is not None and type(cv) in _PLAIN_FOLDS else cv


def route(estimator: Any, scorer: Any, params: Params) -> tuple[Params, Params]:
    """Return the parameters of the fit and of the scorer. Weights go to both."""
    routed = _route_search(grid.GridSearchCV(estimator, {}, scoring=scorer), params)
    return dict(routed.estimator.fit), dict(routed.scorer.score)


def _route_search(search: Any, params: Params) -> Any:
    routed = type(search)._get_routed_params_for_fit(search, params)
    name = "sample_weight"
    if name in routed.estimator.fit and not _sklearn.routing_enabled():
        prefix, _ = last_step(search.estimator)  # a pipeline takes weights only under a step's name
        routed.estimator.fit[prefix + name] = routed.estimator.fit.pop(name)
    return routed


def inner_winners(search: Any, outer: "Outer", options: EngineOptions, own: bool) -> list[Params]:
    """Return the parameters that the search chooses on each outer fold's training rows."""
    search = _prepared(search, outer, options)
    passes = None if own or not _may_use_outer_folds(search, outer) else partitions(outer.folds)
    # With many outer folds, all their pairs are more fits than the search's own folds.
    if not passes or not 3 <= len(passes[0]) <= 2 * _n_splits(search.cv) + 1:
        return [_search_within(search, outer, fold.train) for fold in outer.folds]
    candidates, scorer = _candidates(search), check_scoring(search.estimator, search.scoring)
    problem = Problem(
        clone(search.estimator),
        outer.X,
        outer.y,
        scorer,
        *route(search.estimator, scorer, outer.params),
        error_score=search.error_score,
        groups=outer.groups,
    )
    tables = crosswise_scores(problem, candidates, passes, options)
    return [candidates[_choose(search.refit, candidates, scores)] for scores in tables]


def _prepared(search: Any, outer: "Outer", options: EngineOptions) -> Any:
    """Return foldwise's form of a search, with one metric and folds that suit the outer ones."""
    search = clone(search)
    if type(search) in _OURS:
        search = _OURS[type(search)](**search.get_params(deep=False))
    if isinstance(search, Search):
        search.set_params(**{each.name: getattr(options, each.name) for each in fields(options)})
    if not callable(search.refit) or isinstance(search.refit, Simplest):
        rule = Simplest(search.refit.order) if callable(search.refit) else False
        search.set_params(scoring=main_scoring(search), refit=rule)
    ordered = len(outer.folds) > 1 and fold_shape(outer.folds)[1]
    if ordered and is_fold_count(search.cv):
        return search.set_params(cv=original.TimeSeriesSplit(search.cv or 5))
    if not is_fold_count(search.cv) and not hasattr(search.cv, "split"):
        search.cv = len(list(search.cv))  # listed splits index all the rows, not a training fold's
    return search.set_params(cv=grouped_cv(search.cv, outer.groups))


def _n_splits(cv: Any) -> int:
    return int(cv or 5 if is_fold_count(cv) else cv.n_splits)


def _may_use_outer_folds(search: Any, outer: "Outer") -> bool:
    """Tell whether the candidates are known in advance, and the search's folds plain k-fold."""
    if type(search) not in (grid.GridSearchCV, grid.RandomizedSearchCV):
        return False
    if search.race or search.time_budget or not isinstance(search.refit, bool | Simplest):
        return False
    if outer.groups is None:
        return is_fold_count(search.cv) or type(search.cv) in _PLAIN_FOLDS
    groups = np.asarray(outer.groups)
    whole = not any(set(groups[fold.test]) & set(groups[fold.train]) for fold in outer.folds)
    return whole and (is_fold_count(search.cv) or type(search.cv) in _GROUP_FOLDS)


def _candidates(search: Any) -> list[Params]:
    search._validate_params()
    search._check_size()
    candidates: list[Params] = []
    search.n_splits_ = _n_splits(search.cv)
    context = search._init_callback_context(max_subtasks=1)
    search._run_search(lambda params, **_: candidates.extend(params), callback_ctx=context)
    return candidates


def _choose(rule: Any, candidates: list[Params], scores: Array) -> int:
    means = np.nan_to_num(scores.mean(axis=1), nan=-np.inf, neginf=-np.inf)
    if not np.isfinite(means).any():
        raise InputError(
            "No candidate has a finite score on the inner folds. Give the search "
            "error_score='raise' to see why, or use fewer folds."
        )
    if not rule:
        return int(means.argmax())
    splits = {f"split{i}_test_score": column for i, column in enumerate(scores.T)}
    return int(
        rule({"params": candidates, "mean_test_score": means, "rank_test_score": -means} | splits)
    )


def _search_within(search: Any, outer: "Outer", rows: Array) -> Params:
    search, nested = nest_groups(clone(search), outer.y, outer.groups)
    search._get_routed_params_for_fit = partial(_route_search, search)
    if get_tags(search).input_tags.pairwise:
        X = _sklearn.take_split(search, outer.X, None, rows)[0]
    else:
        X = take(outer.X, rows)
    y = None if outer.y is None else take(outer.y, rows)
    search.fit(X, y, **_sklearn.take_params(outer.X, outer.params | nested, rows))
    return dict(search.best_params_)
