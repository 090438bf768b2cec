"""scikit-learn's boosting over its number of rounds, and forests that `trees` declines.

Their own early stopping is safe here: it looks only backwards, so a model with fewer
rounds stops where the largest did, or sooner.
"""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

import numpy as np
from sklearn import ensemble

from foldwise._identity import identity
from foldwise._sklearn import internals
from foldwise._typing import Array, Model
from foldwise.shortcuts._base import Data, Predicted
from foldwise.shortcuts._inputs import altered, ask
from foldwise.shortcuts._registry import register
from foldwise.shortcuts.boosting.rounds import RoundsShortcut
from foldwise.shortcuts.trees import FORESTS


@register
class BaggingShortcut(RoundsShortcut):
    """The fitted ensemble, cut short."""

    estimators = (
        *FORESTS,
        ensemble.AdaBoostClassifier,
        ensemble.AdaBoostRegressor,
        ensemble.BaggingClassifier,
        ensemble.BaggingRegressor,
    )
    shares = "the ensemble's members"

    def stopped(self, model: Model, rounds: list[int], data: Data) -> Iterator[Predicted]:
        by_member = ("estimators_", "estimator_weights_", "estimators_features_")
        lists = {name: value for name, value in vars(model).items() if name in by_member}
        for member, n in enumerate(rounds):
            first = {name: items[:n] for name, items in lists.items()}
            yield ask(member, altered(model, n_estimators=n, **first), data)


@register
class BoostingShortcut(RoundsShortcut):
    """One pass of staged predictions."""

    estimators: ClassVar[tuple[type, ...]] = (
        ensemble.GradientBoostingClassifier,
        ensemble.GradientBoostingRegressor,
    )

    def stopped(self, model: Model, rounds: list[int], data: Data) -> Iterator[Predicted]:
        if len(rounds) == 1:
            yield ask(0, model, data)
            return
        last = getattr(model, "n_iter_", None) or model.n_estimators_
        stages = [{m: getattr(model, f"staged_{m}")(X) for m in data.methods} for X in data.queries]
        for stage in range(1, last + 1):
            outputs = [{method: next(each) for method, each in query.items()} for query in stages]
            for member in (i for i, n in enumerate(rounds) if min(n, last) == stage):
                yield Predicted(
                    member, list(map(_flattened, outputs)), getattr(model, "classes_", None)
                )


def _flattened(outputs: dict[str, Array]) -> dict[str, Array]:
    """Give staged outputs a plain one's shape, which differs for two classes and for one row."""
    decision = outputs.get("decision_function")
    if decision is not None and decision.shape[1:] == (1,):
        outputs = outputs | {"decision_function": decision.ravel()}
    return {method: np.atleast_1d(output) for method, output in outputs.items()}


@register
class HistBoostingShortcut(BoostingShortcut):
    """Staged predictions, and the binning once per fold."""

    estimators = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
    shares = "the rounds and the binning"
    free: ClassVar = {"max_iter": "smaller"}
    pays_alone = True

    def prepare(self, model: Model, data: Data) -> None:
        key = ("bins", identity([model.max_bins, model.categorical_features, model.random_state]))
        internals.share_binning(model, partial(data.once, key))
