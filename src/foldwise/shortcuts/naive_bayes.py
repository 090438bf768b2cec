"""Discrete naive Bayes: count once, and smooth for each alpha."""

from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from typing import ClassVar

from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB

from foldwise._sklearn import internals
from foldwise._typing import Model
from foldwise.shortcuts._base import Data, Predicted, Shortcut
from foldwise.shortcuts._inputs import ask
from foldwise.shortcuts._registry import register


@register
class NaiveBayesShortcut(Shortcut):
    """One count for all amounts of smoothing."""

    estimators = (MultinomialNB, ComplementNB, BernoulliNB, CategoricalNB)
    shares = "the counts"
    free: ClassVar = {"alpha": "any"}

    def varies(self, estimator: Model) -> Collection[str]:
        return ("alpha", "force_alpha", "norm")

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        counted = deepcopy(estimators[0]).fit(data.X, data.y, **data.fit_params)
        for member, estimator in enumerate(estimators):
            yield ask(member, internals.with_smoothing_of(counted, estimator), data)
