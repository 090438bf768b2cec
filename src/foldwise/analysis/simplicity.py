"""Choose the simplest of the candidates that are not significantly worse than the best."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from foldwise._typing import CVResults, Floats, Indices, Params
from foldwise.analysis.plateau import on_plateau, paired_error
from foldwise.core.metrics.scorers import require_metric
from foldwise.core.results.results import SearchResults, metric_names
from foldwise.errors import InputError

Preference = Literal["low", "high"] | Sequence[object] | Callable[[Any], float]


def _neurons(sizes: ArrayLike) -> float:
    return float(np.asarray(sizes).sum())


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

    def __call__(self, results: CVResults) -> int:
        """Return the index in ``cv_results_`` of the candidate to refit.

        These columns do not say how the rows were split, so they are taken for plain k-fold.
        """
        require_metric(metric_names(results), self.metric)
        return self.choose(SearchResults.from_cv_results(results, self.metric))

    def choose(self, results: SearchResults) -> int:
        """Return the candidate that the rule prefers."""
        return self.replay(results)(np.zeros(len(results.params)))

    def replay(self, results: SearchResults) -> Callable[[Floats], int]:
        """Return a function that applies the rule after shifting each candidate's scores."""
        finishers, error = results.finishers, paired_error(results)
        scores = results.scores[finishers][:, results.winners_folds]
        ranks = self.ranks([results.params[i] for i in finishers], scores)

        def choose(shifts: Floats) -> int:
            plateau = on_plateau((results.means + shifts)[finishers], error)
            return int(finishers[np.where(plateau, ranks, np.inf).argmin()])

        return choose

    def ranks(self, params: Sequence[Params], scores: Floats) -> Indices:
        """Rank candidates from the simplest; among equals, the steadiest and then the best."""
        keys = [scores.std(axis=1).round(12), -scores.mean(axis=1)]
        names = sorted({name for each in params for name in each})
        complexities = [
            [_complexity(each[name], preference) if name in each else -inf for each in params]
            for known, preference in self.order.items()
            for name in names
            if f"__{name}".endswith(f"__{known}")
        ]
        return np.asarray(np.lexsort(np.array([*complexities, *keys])[::-1]).argsort())

    def __repr__(self) -> str:
        return "simplest"


def _as_tuple(value: object) -> object:
    return (
        tuple(value) if isinstance(value, list) else value
    )  # saved results turn one into the other


def _complexity(value: object, preference: Preference) -> float:
    if callable(preference):
        return preference(value)
    if not isinstance(preference, str):
        listed = [_as_tuple(each) for each in preference]
        return listed.index(_as_tuple(value)) if _as_tuple(value) in listed else inf
    if not isinstance(value, Real) or float(value) < 0:
        return inf  # None and -1 lift a limit
    return float(value) if preference == "low" else -float(value)


simplest = Simplest(ORDER)
