"""LightGBM over its number of rounds."""

from collections.abc import Collection, Iterator
from typing import Any

from joblib import cpu_count
from lightgbm import LGBMClassifier, LGBMRegressor

from foldwise import _sklearn
from foldwise.shortcuts._base import Data, Predicted
from foldwise.shortcuts._inputs import ask, require
from foldwise.shortcuts._registry import register
from foldwise.shortcuts._rounds import Rounds

# Parts of the aliases of num_iterations, early_stopping_round and boosting.
_OVERRIDES = ("iter", "round", "num_tree", "early_stop", "boosting", "boost")


@register
class LightGBMRounds(Rounds):
    """One booster for all smaller numbers of rounds."""

    estimators = (LGBMClassifier, LGBMRegressor)
    pays_alone = True  # to keep to the thread budget

    def varies(self, estimator: Any) -> Collection[str]:
        require(estimator.boosting_type in ("gbdt", "goss"), "later rounds change earlier ones")
        names = estimator.get_params().keys() - {"boosting_type", "boost_from_average"}
        require(not any(part in name for name in names for part in _OVERRIDES), "it may stop early")
        require(estimator.n_estimators > 0, "it has no rounds")
        return super().varies(estimator)

    def prepare(self, model: Any, data: Data) -> None:
        # Left alone, LightGBM takes every core whatever OpenMP was told.
        if model.n_jobs is None:
            model.n_jobs = min(_sklearn.openmp_threads(), cpu_count(only_physical_cores=True))

    def stopped(self, model: Any, rounds: list[int], data: Data) -> Iterator[Predicted]:
        for member, n in enumerate(rounds):
            yield ask(member, model, data, num_iteration=n)
