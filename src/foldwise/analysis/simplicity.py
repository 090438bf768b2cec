"""Choose the simplest of the candidates that cannot be told from the best."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any, Literal

import numpy as np

from foldwise.analysis.estimation.resampling import fold_noise
from foldwise.analysis.plateau import on_plateau
from foldwise.engine.problem import Array, Params
from foldwise.errors import InputError

Preference = Literal["low", "high"] | Sequence[Any] | Callable[[Any], float]


def _neurons(sizes: Any) -> float:
    return float(np.sum(sizes))


# The end at which each parameter is simple. Structure comes first and penalties last.
ORDER: dict[str, Preference] = {
    "kernel": ("linear", "poly", "rbf", "sigmoid"),
    "hidden_layer_sizes": _neurons,
    **dict.fromkeys(("degree", "n_knots", "k", "percentile", "n_components"), "low"),
    **dict.fromkeys(("n_features_to_select", "max_depth", "max_leaf_nodes", "num_leaves"), "low"),
    **dict.fromkeys(("min_samples_leaf", "min_child_samples", "min_child_weight"), "high"),
    **dict.fromkeys(("min_samples_split", "ccp_alpha", "min_impurity_decrease"), "high"),
    **dict.fromkeys(("n_estimators", "max_iter", "learning_rate", "max_features"), "low"),
    **dict.fromkeys(("n_neighbors", "min_df"), "high"),
    **dict.fromkeys(("gamma", "C"), "low"),
    **dict.fromkeys(("alpha", "l2_regularization", "reg_lambda", "reg_alpha"), "high"),
    **dict.fromkeys(("l1_ratio", "epsilon", "var_smoothing"), "high"),
}


class Simplest:
    """A ``refit`` rule: the simplest, then steadiest, candidate on the best one's plateau.

    Parameters
    ----------
    order : dict
        For each parameter, the most important first: ``"low"`` or ``"high"`` for its simple
        end, its values from simple to complex, or a function from a value to its complexity.
        A name also matches after a pipeline's prefix.
    metric : str, optional
        Which of a search's several metrics to read; by default, the first.

    Examples
    --------
    >>> GridSearchCV(model, grid, refit=simplest)  # doctest: +SKIP
    >>> GridSearchCV(model, grid, refit=simplest.preferring(n_rules="low"))  # doctest: +SKIP
    """

    def __init__(self, order: Mapping[str, Preference], metric: str | None = None) -> None:
        for name, preference in order.items():
            if preference not in ("low", "high") and not (
                callable(preference) or isinstance(preference, list | tuple)
            ):
                raise InputError(
                    f"The simple end of {name} must be 'low', 'high', a list of its values or a "
                    f"function; got {preference!r}."
                )
        self.order, self.metric = dict(order), metric

    def preferring(self, **order: Preference) -> "Simplest":
        """Return the rule with these parameters ahead of all others."""
        rest = {name: each for name, each in self.order.items() if name not in order}
        return Simplest(order | rest, self.metric)

    def on(self, metric: str) -> "Simplest":
        """Return the rule for one of a search's several metrics."""
        return Simplest(self.order, metric)

    def __call__(self, results: Mapping[str, Any]) -> int:
        """Return the index in ``cv_results_`` of the candidate to refit."""
        names = metric_keys(results)
        if (key := self.metric or names[0]) not in names:
            raise InputError(f"The search has no metric {key!r}. Choose one of {names}.")
        scores = split_scores(results, f"test_{key}")
        best = int(np.argmin(results[f"rank_test_{key}"]))
        scores = scores[:, np.isfinite(scores[best])]
        rivals = np.flatnonzero(np.isfinite(scores).all(axis=1))
        noise = fold_noise(scores[rivals], 1 / max(scores.shape[1] - 1, 1))
        plateau = rivals[on_plateau(noise.scores, noise, int(np.searchsorted(rivals, best)))]
        params = [results["params"][i] for i in plateau]
        return int(plateau[self.ranks(params, scores[plateau]).argmin()])

    def ranks(self, params: Sequence[Params], scores: Array) -> Array:
        """Rank candidates from the simplest; among equals, the steadiest and then the best."""
        keys = [scores.std(axis=1).round(12), -scores.mean(axis=1)]
        names = sorted({name for each in params for name in each})
        complexities = [
            [_complexity(each[name], preference) if name in each else -inf for each in params]
            for known, preference in self.order.items()
            for name in names
            if f"__{name}".endswith(f"__{known}")
        ]
        return np.lexsort(np.array([*complexities, *keys])[::-1]).argsort()

    def __repr__(self) -> str:
        return "simplest"


def _complexity(value: Any, preference: Preference) -> float:
    if callable(preference):
        return preference(value)
    if not isinstance(preference, str):
        return preference.index(value) if value in preference else inf
    if not isinstance(value, Real) or float(value) < 0:
        return inf  # None and -1 lift a limit
    return float(value) if preference == "low" else -float(value)


def metric_keys(results: Mapping[str, Any]) -> list[str]:
    """List the metrics of ``cv_results_``."""
    return [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]


def split_scores(results: Mapping[str, Any], key: str) -> Array:
    """Return the (candidates, folds) scores under a key such as ``"test_score"``."""
    columns: list[Any] = []
    while (column := results.get(f"split{len(columns)}_{key}")) is not None:
        columns.append(column)
    return np.array(columns, float).T


simplest = Simplest(ORDER)
