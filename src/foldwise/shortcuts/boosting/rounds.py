"""Ensembles whose first members are the smaller ensemble: fit the largest, and stop early."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from typing import ClassVar

from foldwise._typing import Model
from foldwise.shortcuts._base import Data, Predicted, Shortcut
from foldwise.shortcuts._inputs import require


class RoundsShortcut(Shortcut):
    """One fit with the most rounds, for every smaller number."""

    shares = "the rounds"
    free: ClassVar = {"n_estimators": "smaller"}

    def varies(self, estimator: Model) -> Collection[str]:
        return self.free.keys()

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        harmless = {"sample_weight", "verbose"}
        require(data.fit_params.keys() <= harmless, "its fit parameters may stop it early")
        [parameter] = self.free
        rounds = [getattr(each, parameter) for each in estimators]
        model = deepcopy(estimators[rounds.index(max(rounds))])
        self.prepare(model, data)
        yield from self.stopped(model.fit(data.X, data.y, **data.fit_params), rounds, data)

    def prepare(self, model: Model, data: Data) -> None:
        """Adjust the largest model before it is fitted."""

    @abstractmethod
    def stopped(self, model: Model, rounds: list[int], data: Data) -> Iterator[Predicted]:
        """Yield what the fitted model answers after each number of rounds."""
