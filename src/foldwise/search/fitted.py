"""Read a fitted search, foldwise's or scikit-learn's, as `SearchResults`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise import _sklearn
from foldwise.analysis.simplicity import Simplest, metric_keys, split_scores
from foldwise.analysis.spelling import plain_params
from foldwise.core.finding import Finding
from foldwise.core.results.results import OutOfFold, Rule, SearchResults
from foldwise.engine.evaluations import Evaluations
from foldwise.engine.problem import Array, Fold, Problem
from foldwise.errors import InputError
from foldwise.search.base import last_error
from foldwise.search.describing import (
    chance_score,
    constant_score,
    family_name,
    metric_name,
    parameter_limits,
    splitter_shape,
)
from foldwise.search.splitting import last_step


def results_of(search: Any, family: str | None = None) -> SearchResults:
    """Return what a fitted search knows about the metric that chose its winner.

    Parameters
    ----------
    search : fitted search, or a fitted pipeline that ends in one
        A foldwise search also gives its folds and predictions, unless it was pickled.
    family : str, optional
        A name for the kind of model; by default, its class's.

    Returns
    -------
    SearchResults
    """
    search = fitted_search(search)
    evidence = _from_results(search, family)
    tables = getattr(search, "_evaluations", None)
    evidence = _with_tables(evidence, search, tables) if tables else evidence
    trimmed = len(search.cv_results_["params"]) < len(evidence.params)
    return (
        evidence.reordered(np.argsort(~evidence.on_folds, kind="stable")) if trimmed else evidence
    )


def fitted_search(search: Any) -> Any:
    """Return the search itself or the one that ends a pipeline, and refuse anything else."""
    _, search = last_step(search)
    if not hasattr(search, "cv_results_"):
        remedy = "Call its fit(X, y) first"
        if not isinstance(search, _sklearn.BaseSearchCV):
            remedy = "Pass a fitted GridSearchCV or one of its relatives"
        if hasattr(search, "blocks"):
            remedy += "; print this result, or draw it with foldwise.plot"
        raise InputError(f"This {type(search).__name__} holds no results of a search. {remedy}.")
    return search


def result_key(search: Any) -> str:
    """Return the metric's name in ``cv_results_``: the one that refits, or else the first."""
    names = metric_keys(search.cv_results_)
    chosen = search.refit.metric if isinstance(search.refit, Simplest) else search.refit
    return str(chosen) if chosen in names else names[0]


def scorer_of(search: Any) -> Any:
    """Return the scorer of the metric under `result_key`."""
    scorer = search.scorer_
    return scorer[result_key(search)] if isinstance(scorer, dict) else scorer


def _from_results(search: Any, family: str | None) -> SearchResults:
    # From scikit-learn 1.10, halving's cv_results_ holds only the last round.
    results, key = getattr(search, "all_cv_results_", search.cv_results_), result_key(search)
    n = len(results["params"])
    scores, train_scores = (split_scores(results, f"{side}_{key}") for side in ("test", "train"))
    seen = np.asarray(results.get("n_folds", [search.n_splits_] * n))
    done = ~np.isnan(scores) | (seen == search.n_splits_)[:, None]
    rounds = np.asarray(results.get("iter", [0] * n))
    winner = int(getattr(search, "best_index_", np.argmin(search.cv_results_[f"rank_test_{key}"])))
    winner += n - len(search.cv_results_["params"])
    if not np.isfinite(results[f"mean_test_{key}"][winner]):
        raise InputError(
            "The winner has no finite score, so there is nothing to judge. Fit the search with "
            "error_score='raise' to see why."
        )
    families = [family or family_name(search.estimator, params) for params in results["params"]]
    test_ratio, ordered = splitter_shape(search.cv, search.n_splits_)
    metric = metric_name(scorer_of(search), search.estimator, results["params"][winner], key)
    return SearchResults(
        metric=metric,
        chance=chance_score(metric, search),
        params=plain_params(results["params"]),
        scores=scores,
        train_scores=train_scores if train_scores.size else np.full(scores.shape, np.nan),
        done=done,
        failed=done & np.isnan(scores),
        causes=[""] * n,
        fit_time=np.asarray(results["mean_fit_time"], float),
        finished=np.full(n, np.nan),
        families=families,
        searches=np.zeros(n, int),
        on_folds=rounds == rounds[winner],
        rounds=rounds,
        overlap=1 / search.factor if getattr(search, "resource", None) == "n_samples" else 1.0,
        winner=winner,
        rule=_rule(search.refit),
        test_ratio=test_ratio,
        ordered=ordered,
        limits=parameter_limits(search, results["params"], families),
    )


def _rule(refit: Any) -> Rule:
    return "simplest" if isinstance(refit, Simplest) else "custom" if callable(refit) else "best"


def _with_tables(evidence: SearchResults, search: Any, tables: list[Evaluations]) -> SearchResults:
    """Add what only the engine saw."""
    owners = np.repeat(np.arange(len(tables)), [len(table.chains) for table in tables])
    table = tables[owners[evidence.winner]]
    on_folds, problem = owners == owners[evidence.winner], table.scoring.problem
    finished = np.concatenate([np.fmax.reduce(each.finished, axis=1) for each in tables])
    lengths = [np.nan_to_num(each.finished).max() for each in tables]
    done = np.concatenate([each.done for each in tables])
    held_out = held_out_of(table, result_key(search), np.flatnonzero(on_folds), len(owners))
    evidence = replace(
        on_these_folds(evidence, table.folds),
        done=done,
        failed=np.concatenate([each.failed for each in tables]) | done & np.isnan(evidence.scores),
        causes=[cause for each in tables for cause in _causes(each)],
        finished=finished + np.cumsum([0, *lengths])[owners],
        on_folds=on_folds,
        held_out=held_out,
        findings=_unweighted(problem),
    )
    if held_out is None:
        return replace(evidence, baseline=constant_score(problem, scorer_of(search)))
    return evidence


def on_these_folds(evidence: SearchResults, folds: Sequence[Fold]) -> SearchResults:
    """Return the evidence with its folds and what they tell."""
    ratio, ordered = fold_shape(folds)
    return replace(evidence, folds=list(folds), test_ratio=ratio, ordered=ordered)


def fold_shape(folds: Sequence[Fold]) -> tuple[float, bool]:
    """Return held-out over training rows, and whether no fold trains on a later fold's rows."""
    trained = sum(f.n_rows - len(f.test) if f.listed is None else len(f.listed) for f in folds)
    ratio = sum(len(fold.test) for fold in folds) / max(trained, 1)
    used = np.zeros(folds[0].n_rows, bool)
    for fold in folds:
        used[fold.train] = True
        if used[fold.test].any():
            return ratio, False
    return ratio, len(folds) > 1 or bool(folds[0].train.max() < folds[0].test.min())


def held_out_of(table: Evaluations, key: str, places: Array, n_candidates: int) -> OutOfFold | None:
    """Gather a table's predictions, its candidates going to these places among so many."""
    metric, problem = table.metric, table.scoring.problem
    if metric is None or problem.kept_metric != key or table.scoring.weighted is None:
        return None
    rows, blocks = [], []
    for fold, scored in enumerate((table.done & ~table.failed).T):
        kept = table.predictions.of(fold, np.flatnonzero(scored).tolist())
        if kept is None and scored.any():
            return None
        if kept is not None:
            rows.append(kept[0])
            blocks.append((fold, places[scored], kept[1]))
    entries, sizes = np.concatenate(rows), [len(each) for each in rows]
    shape = (n_candidates, len(entries), *blocks[0][2].shape[2:])
    predictions = np.zeros(shape, np.result_type(*{block.dtype for *_, block in blocks}))
    for (_, candidates, block), end in zip(blocks, np.cumsum(sizes), strict=True):
        predictions[candidates, end - block.shape[1] : end] = block
    weights, units = np.ones(len(entries)), entries
    if table.scoring.weighted[key]:
        weights = np.asarray(problem.score_params["sample_weight"], float)[entries]
    if problem.groups is not None:
        units = np.unique(np.asarray(problem.groups), return_inverse=True)[1].ravel()[entries]
    fold_of = np.repeat([fold for fold, *_ in blocks], sizes)
    target = table.scoring.target.read_by(metric)[entries]
    return OutOfFold(metric, entries, fold_of, target, weights, units, predictions)


def _causes(table: Evaluations) -> list[str]:
    causes = [""] * len(table.chains)
    for (candidate, _), error in table.errors.items():
        causes[candidate] = causes[candidate] or last_error(error)
    return causes


def _unweighted(problem: Problem) -> list[Finding]:
    names = [name for name in problem.fit_params if name.endswith("sample_weight")]
    names = [name for name in names if problem.fit_params[name] is not None]
    if not names or problem.score_params.get("sample_weight") is not None:
        return []
    weights = np.asarray(problem.fit_params[names[0]], float)
    if weights.min() == weights.max():
        return []
    message = (
        f"The fits were weighted by {names[0]} (from {weights.min():.3g} to {weights.max():.3g}) "
        "but the scores were not, so the winner is the best for equal weights. To weight both, "
        "enable metadata routing and call set_score_request(sample_weight=True) on the scorer."
    )
    return [Finding("unweighted-score", "warning", message, params=names)]
