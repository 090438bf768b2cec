"""Feature selection: score or eliminate the features once, for every number to keep."""

from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from numbers import Integral

import numpy as np
from sklearn import feature_selection as selection

from foldwise._identity import is_library_code
from foldwise._typing import Matrix, Model
from foldwise.shortcuts._base import Data, Shortcut, Transformed
from foldwise.shortcuts._inputs import altered, features, require
from foldwise.shortcuts._registry import register


def _selected(member: int, selector: Model, data: Data) -> Transformed:
    X, *queries = map(selector.transform, (data.X, *data.queries))
    return Transformed(member, X, queries)


@register
class UnivariateSelectionShortcut(Shortcut):
    """The features' scores once, for every threshold."""

    estimators = (
        selection.SelectKBest,
        selection.SelectPercentile,
        selection.SelectFpr,
        selection.SelectFdr,
        selection.SelectFwe,
    )
    shares = "the feature scores"
    transforms = True

    def varies(self, estimator: Model) -> Collection[str]:
        return ("k", "percentile", "alpha")

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Transformed]:
        scored = deepcopy(estimators[0]).fit(data.X, data.y, **data.fit_params)
        for member, estimator in enumerate(estimators):
            yield _selected(member, altered(scored, **vars(estimator)), data)


@register
class RFEShortcut(Shortcut):
    """One elimination down to the fewest features passes through the larger sets."""

    estimators = (selection.RFE,)
    shares = "the elimination"
    transforms = True

    def varies(self, estimator: Model) -> Collection[str]:
        # It is fitted more often for fewer features, which shows if it writes into the target.
        require(is_library_code(estimator), "its estimator is not a library's")
        return ("n_features_to_select",)

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Transformed]:
        model = estimators[0]
        X = features(model, data, dtype="numeric", accept_sparse="csc", ensure_all_finite=False)[0]
        d = X.shape[1]
        counts = [_count(each.n_features_to_select, d) for each in estimators]
        require(0 < min(counts) <= max(counts) <= d, "it asks for no features, or too many")
        step = int(max(1, model.step * d) if model.step < 1 else model.step)

        def eliminate(rows: Matrix, count: int) -> Model:
            selector = deepcopy(model).set_params(n_features_to_select=count, step=step)
            return selector.fit(rows, data.y, **data.fit_params)

        full = eliminate(data.X, min(counts))
        for member, count in enumerate(counts):
            support = full.ranking_ <= np.sort(full.ranking_)[count - 1]
            if support.sum() > count:  # between two steps: take the shorter last step
                support[support] = eliminate(X[:, np.flatnonzero(support)], count).support_
            yield _selected(member, altered(full, support_=support), data)


def _count(wanted: float | None, d: int) -> int:
    if wanted is None:
        return d // 2
    return int(wanted if isinstance(wanted, Integral) else d * wanted)
