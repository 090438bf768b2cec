"""Turn evaluations into ``cv_results_``."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from foldwise import _sklearn
from foldwise.engine.evaluations import Evaluations, mean_where
from foldwise.engine.problem import Array


def tabulate(
    tables: Sequence[Evaluations], extra: Mapping[str, list[Any]], partial: bool
) -> dict[str, Any]:
    """Return scikit-learn's columns for the rounds of a search.

    Means and deviations cover the folds that a candidate saw; `partial` adds how many.
    """
    done = np.concatenate([table.done for table in tables])
    failed = np.concatenate([table.failed.any(axis=1) for table in tables])
    results: dict[str, Any] = {name: np.asarray(column) for name, column in extra.items()}

    def summarise(name: str, values: Array) -> None:
        mean = results[f"mean_{name}"] = mean_where(values, done)
        with np.errstate(invalid="ignore"):
            results[f"std_{name}"] = np.sqrt(mean_where((values - mean[:, None]) ** 2, done))

    for name in ("fit_time", "score_time"):
        summarise(name, np.concatenate([getattr(table, name) for table in tables]))
    params = [candidate for table in tables for candidate in table.params]
    results.update(_sklearn.param_columns(params), params=params)
    for name in tables[0].names():
        for side in ("test", "train")[: 1 + tables[0].scoring.problem.train_scores]:
            key = f"{side}_{name}"
            scores = np.concatenate([table.scores(name, side) for table in tables])
            results.update({f"split{i}_{key}": column for i, column in enumerate(scores.T)})
            summarise(key, scores)
            if side == "test":
                results[f"rank_{key}"] = rank(results[f"mean_{key}"], done.sum(axis=1), failed)
    if partial:
        results["n_folds"] = done.sum(axis=1)
    return results


def rank(means: Array, seen: Array, failed: Array) -> Array:
    """Rank from 1, ties alike: more folds seen first, then by mean. Failures come last."""
    scored = ~np.isnan(means)
    tier = np.where(scored, np.where(failed, 0, seen), -1)
    means = np.where(scored, means, 0)
    order = np.lexsort((-means, -tier))
    tier, means = tier[order], means[order]
    new = np.r_[True, (tier[1:] != tier[:-1]) | (means[1:] != means[:-1])]
    ranks = np.empty(len(order), dtype=np.int32)
    ranks[order] = np.maximum.accumulate(np.where(new, np.arange(1, len(order) + 1), 0))
    return ranks
