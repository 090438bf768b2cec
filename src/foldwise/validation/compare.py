"""Compare models on the same folds."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import clone, is_classifier

from foldwise import _sklearn
from foldwise._typing import CV, Estimator, Progress, Samples, Scorer, Scoring, StorePath
from foldwise.analysis.comparison import Comparison, compare_scores
from foldwise.core.metrics.formulas import scorer_name
from foldwise.core.metrics.scorers import deciding_scoring, default_metric, requested_metric
from foldwise.engine.planning.pipelines import last_step
from foldwise.engine.problem import EngineOptions
from foldwise.errors import InputError
from foldwise.search.annotate import baseline_of
from foldwise.search.docs import documented
from foldwise.validation.nested import options_for
from foldwise.validation.outer import OuterFolds, assess, outer_error

if TYPE_CHECKING:
    from distributed import Client


@documented
def compare(
    models: Mapping[str, Estimator],
    X: Samples,
    y: Samples | None = None,
    *,
    cv: CV = None,
    scoring: Scoring = None,
    groups: Samples | None = None,
    sample_weight: Samples | None = None,
    n_jobs: int | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: "Client | None" = None,
    progress: Progress = "auto",
) -> Comparison:
    """Score models on the same folds, and test their differences in pairs.

    Parameters
    ----------
    models : dict
        Estimators or searches, by name. Searches are nested, as in `nested_cv`.
    X, y : array-like
    cv : int, splitter or list of splits, optional
        Drawn once. By default a model's own folds if they walk forward in time or are listed, and
        otherwise 5. A number of folds follows that time order too. A single split is judged by
        its rows.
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
    weights = {"sample_weight": sample_weight}
    outer = OuterFolds.draw(list(models.values()), (X, y, groups), cv, weights, store)
    scoring, assessments = _common_scoring(models.values()) if scoring is None else scoring, []
    for name, model in models.items():
        if isinstance(model, _sklearn.BaseSearchCV) and model.scoring is None:
            model = clone(model).set_params(scoring=scoring)
        try:
            assessments.append(assess(model, outer, scoring, options_for(model, given), False))
        except Exception as error:
            error.add_note(f"This happened while scoring {name!r}.")
            raise
    scores, first = np.array([each.scores for each in assessments]), assessments[0]
    comparison = compare_scores(list(models), scores, outer_error(assessments), first.metric)
    return replace(
        comparison, baseline=baseline_of(first.problem), known_groups=outer.cv.divides_groups
    )


def _common_scoring(models: Collection[Estimator]) -> str | Scorer | None:
    searches = [model for model in models if isinstance(model, _sklearn.BaseSearchCV)]
    deciding = (deciding_scoring(each.scoring, requested_metric(each.refit)) for each in searches)
    metrics = {repr(each): each for each in deciding if each is not None}
    if len(metrics) > 1:
        raise InputError(
            f"The searches use different metrics: {', '.join(metrics)}. Pass scoring= to say "
            "which one to compare them by."
        )
    if metrics:
        return next(iter(metrics.values()))
    # Models may differ in what their own `score` means, so the first usual one serves all.
    estimators = [
        each.estimator if isinstance(each, _sklearn.BaseSearchCV) else each for each in models
    ]
    usual = (default_metric(last_step(each)[1]) for each in estimators)
    return next((scorer_name(function, 1) for function in usual if function), None)
