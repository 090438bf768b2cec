"""Nested cross-validation, and comparing models on the same folds."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring

from foldwise import _sklearn
from foldwise.analysis.comparison import Comparison, compare_scores, mean_intervals
from foldwise.analysis.spelling import plain_params
from foldwise.analysis.wording import (
    Readable,
    Table,
    beside_constant,
    mean_and_std,
    number,
    settings,
    span,
)
from foldwise.engine.problem import Array, EngineOptions, Params, Progress, StorePath
from foldwise.errors import InputError
from foldwise.search.describing import metric_name
from foldwise.search.docs import documented
from foldwise.validation.inner import grouped_cv, main_scoring
from foldwise.validation.outer import Outer, assess, outer_noise


@dataclass(frozen=True, repr=False)
class NestedResult(Readable):
    """The result of `nested_cv`. Print it.

    Attributes
    ----------
    scores : ndarray of shape (outer folds,)
    estimate, std : float
        Their mean and standard deviation.
    interval : (float, float)
        The 95% interval of `estimate`, allowing for the overlap of the training folds.
    winners : list of dict
        The parameters chosen within each outer fold.
    metric : str
    baseline : float or None
        The score of the best constant prediction, if it is known.
    """

    scores: Array
    estimate: float
    std: float
    interval: tuple[float, float]
    winners: list[Params]
    metric: str
    baseline: float | None = None

    def blocks(self) -> list[str | Table]:
        """Return the estimate, and each fold's score and winner."""
        winners = [settings(params) for params in plain_params(self.winners)]
        lead = (
            f"The search, run anew in each of {len(self.scores):,} outer folds, scores "
            f"{mean_and_std(self.estimate, self.std)} on the rows left out ({self.metric}, mean ± "
            f"standard deviation; 95% interval {span(self.interval)}). Its commonest winner was "
            f"chosen in {max(Counter(winners).values()):,} of them."
            f"{beside_constant(self.baseline, self.interval)}"
        )
        rows = [[str(i), number(self.scores[i]), text] for i, text in enumerate(winners[:50])]
        return [lead, [["fold", "score", "winner"], *rows]]


@documented
def nested_cv(
    search: Any,
    X: Any,
    y: Any = None,
    *,
    cv: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    params: Params | None = None,
    scoring: Any = None,
    inner: Literal["outer", "own"] = "outer",
    n_jobs: int | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: Any = None,
    progress: Progress = "auto",
) -> NestedResult:
    """Score a whole search on rows that took no part in its choice.

    Parameters
    ----------
    search : search
        From foldwise or scikit-learn. It is left unfitted.
    X, y : array-like
    cv : int, splitter or list of splits, optional
        The outer folds; by default, the search's own ``cv``.
    groups, sample_weight : array-like, optional
        They reach both levels. Weights reach the fits and the scores.
    params : dict, optional
        Other parameters of ``fit``.
    scoring : str or scorer, optional
        The outer metric; by default, the one by which the search chooses.
    inner : {"outer", "own"}, default="outer"
        "outer" makes the other outer folds the inner folds, which halves the fits, wherever a
        grid or random search asks for k-fold. "own" always splits by the search's ``cv``.
    n_jobs : int, optional
        This and the options below default to the search's.

    Returns
    -------
    NestedResult
    """
    if not isinstance(search, _sklearn.BaseSearchCV):
        raise InputError(
            f"nested_cv takes a search, such as GridSearchCV; got {type(search).__name__}. Put any "
            "pipeline inside the search, or use cross_val_score for a model with nothing to tune."
        )
    if inner not in ("outer", "own"):
        raise InputError(f"inner must be 'outer' or 'own'; got {inner!r}.")
    options = _options_for(
        search, EngineOptions(n_jobs, share, store, fit_timeout, client, progress)
    )
    cv = grouped_cv(search.cv, groups) if cv is None else cv
    outer = Outer.draw(search, (X, y, groups), cv, params or {}, sample_weight, options)
    scoring = main_scoring(search) if scoring is None else scoring
    result = assess(search, outer, scoring, options, inner == "own")
    scores = result.scores
    (interval,) = mean_intervals(scores[None], outer_noise([result], outer.folds), result.metric)
    mean, std = float(scores.mean()), float(scores.std())
    return NestedResult(scores, mean, std, interval, result.winners, result.metric, result.baseline)


@documented
def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any = None,
    *,
    cv: Any = None,
    scoring: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: Any = None,
    progress: Progress = "auto",
) -> Comparison:
    """Score models on the same folds, and test their differences in pairs.

    Parameters
    ----------
    models : dict
        Estimators or searches, by name. Searches are nested, as in `nested_cv`.
    X, y : array-like
    cv : int, splitter or list of splits, default=5
        Drawn once. A single split is judged by its rows.
    scoring : str or scorer, optional
        By default the searches' metric, or else the estimators' own. A search with no metric
        of its own tunes for this one.
    groups, sample_weight : array-like, optional
    n_jobs : int, optional

    Returns
    -------
    Comparison
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise InputError("compare takes a dict of two or more models: {'name': model, ...}.")
    if len({is_classifier(model) for model in models.values()}) > 1:
        raise InputError("Only some of these models are classifiers. Compare models of one kind.")
    given = EngineOptions(n_jobs, share, store, fit_timeout, client, progress)
    outer = Outer.draw(next(iter(models.values())), (X, y, groups), cv, {}, sample_weight, given)
    scoring, results = _common_scoring(models) if scoring is None else scoring, []
    for name, model in models.items():
        if isinstance(model, _sklearn.BaseSearchCV) and model.scoring is None:
            model = clone(model).set_params(scoring=scoring)
        try:
            results.append(assess(model, outer, scoring, _options_for(model, given), own=False))
        except Exception as error:
            error.add_note(f"This happened while scoring {name!r}.")
            raise
    scores, noise = np.array([each.scores for each in results]), outer_noise(results, outer.folds)
    comparison = compare_scores(list(models), scores, noise, results[0].metric)
    return replace(comparison, baseline=results[0].baseline)


def _options_for(model: Any, given: EngineOptions) -> EngineOptions:
    """Fill the options left at their defaults from a search's own."""
    if not isinstance(model, _sklearn.BaseSearchCV):
        return given
    unset = [each for each in fields(given) if getattr(given, each.name) == each.default]
    own: Params = {each.name: getattr(model, each.name, each.default) for each in unset}
    return replace(given, **own)


def _common_scoring(models: Mapping[str, Any]) -> Any:
    searches = [model for model in models.values() if isinstance(model, _sklearn.BaseSearchCV)]
    metrics = {repr(each): each for each in map(main_scoring, searches) if each is not None}
    if len(metrics) > 1:
        raise InputError(
            f"The searches use different metrics: {', '.join(metrics)}. Pass scoring= to say "
            "which one to compare them by."
        )
    # Models may differ in what their own `score` means, so the first usual one serves all.
    estimators = [each.estimator if each in searches else each for each in models.values()]
    usual = [metric_name(check_scoring(each), each, {}, "") for each in estimators if not metrics]
    return next(iter(metrics.values()), None) or next(filter(None, usual), None)
