"""XGBoost over its number of rounds."""

from collections.abc import Collection, Iterator
from numbers import Integral

from xgboost import XGBClassifier, XGBRegressor

from foldwise._typing import Model
from foldwise.shortcuts._base import Data, Predicted
from foldwise.shortcuts._inputs import ask, require
from foldwise.shortcuts._registry import register
from foldwise.shortcuts.boosting.rounds import RoundsShortcut


@register
class XGBoostShortcut(RoundsShortcut):
    """One booster for all smaller numbers of rounds."""

    estimators = (XGBClassifier, XGBRegressor)

    def varies(self, estimator: Model) -> Collection[str]:
        params = getattr(estimator, "kwargs", {})
        drops = any(params.get(name) for name in ("rate_drop", "one_drop"))
        require(
            estimator.booster in (None, "gbtree") and not drops, "later rounds change earlier ones"
        )
        require(not (estimator.early_stopping_rounds or estimator.callbacks), "it may stop early")
        rounds = estimator.n_estimators
        require(isinstance(rounds, Integral) and int(rounds) > 0, "its number of rounds is not set")
        return super().varies(estimator)

    def stopped(self, model: Model, rounds: list[int], data: Data) -> Iterator[Predicted]:
        for member, n in enumerate(rounds):
            yield ask(member, model, data, iteration_range=(0, n))
