"""Score a model, or all that a search does, on folds that take no part in any choice."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.utils import indexable

from foldwise import _sklearn
from foldwise._identity import identity
from foldwise.analysis.estimation.intervals import Scale
from foldwise.analysis.estimation.resampling import SamplingError, fold_noise, row_noise
from foldwise.core.results.joining import join_predictions
from foldwise.core.results.results import OutOfFold
from foldwise.engine.evaluate import Engine, evaluate
from foldwise.engine.problem import Array, EngineOptions, Fold, Params, Problem, draw_folds
from foldwise.engine.scoring.rows import EncodedTarget, RowSubset, take
from foldwise.engine.scoring.scoring import Scoring
from foldwise.errors import InputError
from foldwise.search.describing import constant_score, metric_name
from foldwise.search.fitted import fold_shape, held_out_of
from foldwise.search.splitting import choose_splitter, nest_groups, stored_seed
from foldwise.validation.inner import inner_winners, route

_BLOCKS = 30


@dataclass(frozen=True)
class Outer:
    """The data and the outer folds, which every model shares."""

    X: Any
    y: Any
    groups: Any
    params: Params
    folds: list[Fold]

    @classmethod
    def draw(
        cls, model: Any, data: Any, cv: Any, params: Params, weights: Any, options: EngineOptions
    ) -> "Outer":
        """Split ``data``, which is X, y and groups."""
        X, y, groups = data
        params = dict(params) | ({} if weights is None else {"sample_weight": weights})
        groups = params.pop("groups", groups)
        X, y, groups, _ = indexable(X, y, groups, params.get("sample_weight"))
        splitter = choose_splitter(cv, model, y, groups, stored_seed(options.store))
        folds = draw_folds(splitter, X, y, {"groups": groups})
        if not folds:
            raise InputError("cv gave no folds. Pass a number of folds or a splitter.")
        return cls(X, y, groups, _sklearn.take_params(X, params), folds)


@dataclass(frozen=True)
class Assessment:
    """One model's outer scores, with the winner of each fold and the predictions of a hold-out."""

    metric: str
    scores: Array
    winners: list[Params]
    held_out: OutOfFold | None
    problem: Problem

    @property
    def baseline(self) -> float | None:
        """The score of the best constant prediction."""
        return constant_score(self.problem, self.problem.scorer)


def assess(model: Any, outer: Outer, scoring: Any, options: EngineOptions, own: bool) -> Assessment:
    """Score a model. A search first chooses within each training fold, `own` by its own cv."""
    searching = isinstance(model, _sklearn.BaseSearchCV)
    estimator = model.estimator if searching else model
    winners = inner_winners(model, outer, options, own) if searching else [{}] * len(outer.folds)
    if isinstance(scoring, list | tuple | set | dict):
        raise InputError(f"scoring must be one metric; got {scoring!r}. Pass a name or a scorer.")
    scorer = check_scoring(estimator, scoring)
    estimator, nested = nest_groups(estimator, outer.y, outer.groups)
    fit_params, score_params = route(estimator, scorer, outer.params)
    problem = Problem(
        clone(estimator),
        outer.X,
        outer.y,
        scorer,
        fit_params | nested,
        score_params,
        "raise",
        groups=outer.groups,
        ordered=fold_shape(outer.folds)[1],
        kept_metric="score" if len(outer.folds) == 1 else None,
    )
    with Engine(problem, options) as engine:
        table = engine.table(outer.folds)
        distinct = {identity(params): params for params in winners}
        row_of = dict(zip(distinct, engine.add(table, distinct.values()), strict=True))
        rows = np.array([row_of[identity(params)] for params in winners])
        for row in row_of.values():
            engine.evaluate(table, [row], np.flatnonzero(rows == row).tolist())
    scores = table.scores(table.names()[0])[rows, np.arange(len(rows))]
    metric = metric_name(scorer, estimator, winners[0], "score")
    _require_scores(scores, metric, outer.folds)
    return Assessment(
        metric, scores, winners, held_out_of(table, "score", np.arange(1), 1), problem
    )


def _require_scores(scores: Array, metric: str, folds: list[Fold]) -> None:
    if len(missing := np.flatnonzero(~np.isfinite(scores))):
        size = len(folds[missing[0]].test)
        raise InputError(
            f"{metric} is undefined on {len(missing)} of {len(folds)} folds, one of which holds "
            f"out {size} row{'s' * (size > 1)}. Use fewer or stratified folds, so that each has "
            "enough rows and every class, or a metric that scores single rows, such as accuracy "
            "or neg_mean_squared_error."
        )


def outer_noise(assessments: list[Assessment], folds: list[Fold]) -> SamplingError:
    """Return the noise of the models' means: over the folds, or the rows of a single split."""
    scores = np.array([each.scores for each in assessments])
    ratio, ordered = fold_shape(folds)
    if held_out := join_predictions([each.held_out for each in assessments]):
        return row_noise(held_out, folds, ordered, scores[:, 0])
    if len(folds) > 1:
        noise = fold_noise(scores, ratio, folds)
        return replace(noise, trials=min(noise.trials, _rows_that_count(assessments[0])))
    effects = np.array([_jackknife(each, folds[0]) for each in assessments])
    return SamplingError(scores[:, 0], np.nan_to_num(effects), "rows", 1.0, len(folds[0].test))


def _rows_that_count(assessment: Assessment) -> float:
    """Return the size of the rarest class, for a share that it may decide."""
    metric, labels = assessment.metric, EncodedTarget(assessment.problem.y).labels
    plain = metric == "accuracy" or metric.endswith(("_micro", "_weighted"))
    if plain or not labels or Scale.of(metric, assessment.scores).worst == -np.inf:
        return np.inf
    return float(np.bincount(labels[1]).min())


def _jackknife(assessment: Assessment, fold: Fold) -> Array:
    """Return the effect of each block of a split's rows, for a scorer with no fast form."""
    problem, units = assessment.problem, np.arange(len(fold.test))
    if problem.groups is not None:
        units = np.unique(np.asarray(problem.groups)[fold.test], return_inverse=True)[1]
    n_blocks = min(_BLOCKS, units.max() + 1)
    blocks = units * n_blocks // (units.max() + 1) if problem.ordered else units % n_blocks
    keeping = replace(problem, scorer=None, collect=_model_and_rows)
    model, X = evaluate(keeping, assessment.winners, [fold], EngineOptions()).collected[0, 0]
    scoring, parts = Scoring(problem), [np.flatnonzero(blocks != i) for i in range(n_blocks)]
    scores = np.array(
        [
            scoring.score_model(model, take(X, part), RowSubset(problem, fold.test[part], None))
            for part in parts
        ]
    )
    return (np.nanmean(scores) - scores) * np.sqrt((n_blocks - 1) / n_blocks)  # type: ignore[no-any-return]


def _model_and_rows(model: Any, X: Any) -> tuple[Any, Any]:
    return model, X
