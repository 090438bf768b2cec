"""Score a model, or all that a search does, on folds that take no part in any choice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import indexable

from foldwise import _sklearn
from foldwise._identity import identity
from foldwise._typing import (
    CV,
    Array,
    Estimator,
    Floats,
    Indices,
    Model,
    Params,
    Samples,
    Scoring,
    StorePath,
)
from foldwise.analysis.estimation.resampling import (
    SamplingError,
    error_from_folds,
    error_from_predictions,
    error_from_scorer,
)
from foldwise.analysis.simplicity import Simplest
from foldwise.core.cv.choosing import (
    choose_splitter,
    is_fold_count,
    listed_splits,
    may_follow_time,
    reusable_cv,
)
from foldwise.core.cv.folds import Fold
from foldwise.core.cv.inner import inner_plan
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.metric import Metric
from foldwise.core.metrics.scorers import (
    deciding_metric,
    deciding_scoring,
    metric_of,
    requested_metric,
)
from foldwise.core.results.out_of_fold import OutOfFold, join_predictions
from foldwise.engine.evaluate import Engine, evaluate
from foldwise.engine.fitting.refit import refit
from foldwise.engine.planning.pipelines import last_step
from foldwise.engine.problem import EngineOptions, Problem
from foldwise.engine.scoring.rows import EncodedTarget, RowSubset, take
from foldwise.engine.scoring.scoring import BatchScorer
from foldwise.engine.scoring.stand_ins import StandIn, all_outputs
from foldwise.engine.store.database import stored_seed
from foldwise.errors import InputError
from foldwise.search.as_tuner import tuner_of
from foldwise.search.grid import GridSearchCV
from foldwise.validation.inner import inner_winners


@dataclass(frozen=True)
class OuterFolds:
    """The data and the outer folds, which every model shares."""

    X: Samples
    y: Samples | None
    params: Params
    cv: CVPlan

    @classmethod
    def draw(
        cls,
        models: Sequence[Estimator],
        data: tuple[Samples, Samples | None, Samples | None],
        cv: CV,
        params: Params,
        store: StorePath,
    ) -> Self:
        """Split `data`, which is X, y and groups, by `cv`.

        If that is only a number or None, the folds follow the models' own where k-fold would
        leak: forward in time, or by the splits that they list.
        """
        params = {name: value for name, value in params.items() if value is not None}
        groups = params.pop("groups", data[2])
        X, y, groups, _ = indexable(*data[:2], groups, params.get("sample_weight"))
        classifier, seed = is_classifier(models[0]), stored_seed(store)

        def plan_of(cv: CV) -> CVPlan:
            splitter = choose_splitter(cv, y, groups, classifier, seed)
            return CVPlan.draw(splitter, X, y, {"groups": groups})

        owners = [step for model in models if hasattr(step := last_step(model)[1], "cv")]
        own = [
            each for each in map(reusable_cv, owners) if is_fold_count(cv) and may_follow_time(each)
        ]
        plans = [(plan_of(each), bool(listed_splits(each))) for each in own]
        timed = sorted((plan for plan, _ in plans if plan.walks_forward), key=lambda p: -p.gap)
        listed = [plan for plan, is_listed in plans if is_listed and plan.n_splits > 1]
        if timed and cv is not None:
            plan = inner_plan(timed[0], cv, X, y, classifier)
        else:
            plan = next(iter([*timed, *listed] if cv is None else []), None) or plan_of(cv)
        if not plan.folds:
            raise InputError("cv gave no folds. Pass a number of folds or a splitter.")
        return cls(X, y, _sklearn.take_params(X, params), plan)

    def problem(self, estimator: Estimator, scoring: Scoring, requested: str | None) -> Problem:
        """Return an estimator's problem on these folds. Weights go to its fit and to the scorer."""
        scorer = check_scoring(estimator, scoring)
        router = GridSearchCV(estimator, {}, scoring=scorer)
        fit_params, score_params = _sklearn.route_search_params(router, self.params)
        if "sample_weight" in fit_params and not _sklearn.routing_enabled():
            prefix, _ = last_step(estimator)  # a pipeline takes weights only under a step's name
            fit_params[f"{prefix}sample_weight"] = fit_params.pop("sample_weight")
        data = self.X, self.y, scorer, self.cv, fit_params, score_params
        return Problem(clone(estimator), *data, requested_metric=requested)


@dataclass(frozen=True)
class Assessment:
    """One model's outer scores, with the winner of each fold and the predictions of a hold-out."""

    problem: Problem
    metric: Metric
    scores: Floats
    winners: list[Params]
    out_of_fold: OutOfFold | None


def assess(
    model: Estimator, outer: OuterFolds, scoring: Scoring, options: EngineOptions, own_folds: bool
) -> Assessment:
    """Score a model. A search first chooses within each training fold."""
    if isinstance(scoring, list | tuple | set | dict):
        raise InputError(f"scoring must be one metric; got {scoring!r}. Pass a name or a scorer.")
    if not isinstance(model, _sklearn.BaseSearchCV):
        return score_winners(outer.problem(model, scoring, None), [{}] * outer.cv.n_splits, options)
    requested, cv = requested_metric(model.refit), reusable_cv(model)
    deciding = deciding_scoring(model.scoring, requested)
    if tuner := tuner_of(model, options):
        sees_all = not isinstance(tuner.rule, Simplest | None)
        inner = outer.problem(model.estimator, model.scoring if sees_all else deciding, requested)
        train_scores = sees_all and model.return_train_score
        inner = replace(inner, error_score=model.error_score, train_scores=train_scores)
        winners = inner_winners(tuner, inner, cv, own_folds)
    else:
        whole = Problem(model, outer.X, outer.y, None, outer.cv, outer.params)
        winners = [_own_winner(whole.subset(fold.train)) for fold in outer.cv.folds]
    problem = outer.problem(model.estimator, deciding if scoring is None else scoring, requested)
    return score_winners(problem, winners, options)


def _own_winner(problem: Problem) -> Params:
    """Let a kind of search that the loop does not know fit itself."""
    search = clone(problem.estimator)
    refit(search, problem.X, problem.y, problem.fit_params, problem.cv)
    return dict(search.best_params_)


def score_winners(problem: Problem, winners: list[Params], options: EngineOptions) -> Assessment:
    """Fit and score each fold's winner on that fold."""
    cv, distinct = problem.cv, {identity(params): params for params in winners}
    problem = replace(problem, error_score="raise", keeps_predictions=cv.n_splits == 1)
    with Engine(problem, options) as engine:
        table = engine.table()
        row_of = dict(zip(distinct, engine.add(table, distinct.values()), strict=True))
        rows = np.array([row_of[identity(params)] for params in winners])
        engine.evaluate_cells(table, np.arange(len(distinct))[:, None] == rows)
    scores = table.scores()[rows, np.arange(len(rows))]
    metric = metric_of(problem.scorer, last_step(problem.estimator, winners[0])[1])
    _require_scores(scores, metric, cv.folds)
    return Assessment(problem, metric, scores, winners, table.out_of_fold([0], [0]))


def _require_scores(scores: Floats, metric: Metric, folds: Sequence[Fold]) -> None:
    if len(missing := np.flatnonzero(~np.isfinite(scores))):
        size = len(folds[int(missing[0])].test)
        raise InputError(
            f"{metric} is undefined on {len(missing)} of {len(folds)} folds, one of which holds "
            f"out {size} row{'s' * (size > 1)}. Use fewer or stratified folds, so that each has "
            "enough rows and every class, or a metric that scores single rows, such as accuracy "
            "or neg_mean_squared_error."
        )


def outer_error(assessments: list[Assessment]) -> SamplingError:
    """Return the error of the models' means: over the folds, or the rows of a single split."""
    scores, problem = np.array([each.scores for each in assessments]), assessments[0].problem
    if predictions := join_predictions([each.out_of_fold for each in assessments]):
        return error_from_predictions(predictions, problem.cv, scores[:, 0])
    if problem.cv.n_splits == 1:
        errors = list(map(_holdout_error, assessments))
        influence = np.nan_to_num(np.concatenate([each.influence for each in errors]))
        return replace(errors[0], scores=scores[:, 0], influence=influence)
    error, labels = error_from_folds(scores, problem.cv), EncodedTarget(problem.y).labels
    units = problem.cv.independent_units(np.arange(_sklearn.count_rows(problem.X)))
    sample_size, _ = assessments[0].metric.denominator(labels[1] if labels else None, units)
    return replace(error, sample_size=min(error.sample_size, sample_size))


def _holdout_error(assessment: Assessment) -> SamplingError:
    problem = assessment.problem
    keeping = replace(problem, scorer=None, collect=_model_and_rows)
    model, X = evaluate(keeping, assessment.winners, EngineOptions()).collected[0, 0]
    outputs = all_outputs(model, X) if _sklearn.scorer_parts(problem.scorer) else None
    return error_from_scorer(rescoring(problem, model, X, outputs), problem.cv)


def _model_and_rows(model: Model, X: Samples | None) -> tuple[Model, Samples | None]:
    return model, X


def rescoring(
    problem: Problem, model: Model, X: Samples, outputs: dict[str, Array] | None
) -> Callable[[Indices], float]:
    """Return a function that scores a fitted model on some of a single split's test rows, `X`.

    With `outputs`, the model is not asked again.
    """
    scoring, test = BatchScorer(replace(problem, error_score="raise")), problem.cv.folds[0].test

    def score(positions: Indices) -> float:
        subject: Model | StandIn = model
        if outputs is not None:
            own = {method: output[positions] for method, output in outputs.items()}
            subject = StandIn(model, own, getattr(model, "classes_", None))
        try:
            rows = take(X, positions) if outputs is None else None
            scores = scoring.score_model(subject, rows, RowSubset(problem, test[positions], None))
        except ValueError:  # these rows lack a class that the metric needs
            return np.nan
        if isinstance(scores, dict):
            return scores[deciding_metric(scores, problem.requested_metric)]
        return float(scores)

    return score
