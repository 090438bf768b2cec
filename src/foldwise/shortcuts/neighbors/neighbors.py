"""Nearest neighbours: one query for the largest k holds the answers for all smaller ones.

Where the k-th and the next neighbour are equally far, which of them a plain fit keeps
depends on k, so those rows are queried again with that k.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import ClassVar, cast

import numpy as np
from sklearn.base import is_classifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils.extmath import weighted_mode

from foldwise._identity import identity
from foldwise._sklearn import internals
from foldwise._typing import Array, Matrix, Model, Params, Samples
from foldwise.shortcuts._base import Data, Predicted, Shortcut
from foldwise.shortcuts._inputs import features, labels, require, require_memory, values
from foldwise.shortcuts._registry import register
from foldwise.shortcuts.neighbors.query import Found, Query


@register
class NeighborsShortcut(Shortcut):
    """One query for all k and both weightings."""

    estimators = (KNeighborsClassifier, KNeighborsRegressor)
    shares = "the neighbour query"
    free: ClassVar = {"n_neighbors": "any", "weights": "any"}
    pays_alone = True

    def varies(self, estimator: Model) -> Collection[str]:
        require(estimator.weights in ("uniform", "distance"), "its weights are a function")
        require(estimator.metric not in ("precomputed", "nan_euclidean"), "of its metric")
        return ("n_neighbors", "weights")

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        require(not data.fit_params, "it was given fit parameters")
        X, *queries = features(estimators[0], data, dtype="numeric", accept_sparse="csr", order="C")
        n, target = X.shape[0], _Target(estimators[0], data.y)
        members = sorted(range(len(estimators)), key=lambda i: estimators[i].n_neighbors)
        # algorithm="auto" gives up its tree when k reaches half the rows.
        for low, high in ((0, n // 2), (n // 2, n + 1)):
            part = [i for i in members if low <= estimators[i].n_neighbors < high]
            if not part:
                continue
            widest = estimators[part[-1]]
            require_memory(6 * widest.n_neighbors * sum(rows.shape[0] for rows in queries))
            weighted = any(estimators[member].weights == "distance" for member in part)
            index = _Index(widest, X, queries, data, weighted)
            require(
                not (target.rounds_coarsely and index.has_ties),
                "the order of tied neighbours would show in a target of low precision",
            )
            coarse = (
                weighted and not is_classifier(widest) and index.query.found[0][0].dtype != float
            )
            require(not coarse, "its weights are in single precision")
            for member in part:
                model = estimators[member]
                if found := index.nearest(model):
                    outputs = [target.outputs(*each, model.weights) for each in found]
                    yield Predicted(member, outputs, target.classes, target.coded)


class _Index:
    """The training rows, queried once for one more than the largest k."""

    def __init__(
        self, model: Model, X: Matrix, queries: list[Matrix], data: Data, weighted: bool
    ) -> None:
        key = ("neighbors", weighted, identity(vars(model) | {"weights": None}))
        self.queries = queries
        self.query = data.once(key, lambda: Query(model, X, queries, data, weighted))
        self._last: tuple[int, list[Found], bool] = (0, [], False)

    @property
    def has_ties(self) -> bool:
        """Whether any row has two neighbours that are equally far."""
        return any((d[:, 1:] <= d[:, :-1] * (1 + 1e-12)).any() for d, _ in self.query.found)

    def nearest(self, model: Model) -> list[Found] | None:
        """Return each query's neighbours for a model, or None if only a plain fit can tell."""
        if self._last[0] != model.n_neighbors:
            cuts = [
                self._cut(*each, model.n_neighbors)
                for each in zip(self.queries, self.query.found, strict=True)
            ]
            self._last = model.n_neighbors, [cut for cut, _ in cuts], any(tied for _, tied in cuts)
        _, found, tied = self._last
        if tied and is_classifier(model) and model.weights == "uniform":
            fitted = self.query.fitted
            # This case counts votes in a loop of its own, which may break ties otherwise.
            if not internals.searches_by_tree(fitted) and fitted.effective_metric_ != "euclidean":
                return None
        return found

    def _cut(self, rows: Matrix, found: Found, k: int) -> tuple[Found, bool]:
        distances, indices = found[0][:, :k], found[1][:, :k]
        tied = (found[0][:, k : k + 1] <= distances[:, -1:] * (1 + 1e-12)).any(axis=1)
        if not tied.any():
            return (distances, indices), False
        if not internals.searches_by_tree(self.query.fitted):  # it rounds by the whole batch
            return self.query.plainly(rows, k), True
        distances, indices = distances.copy(), indices.copy()
        distances[tied], indices[tied] = self.query.plainly(rows[tied], k)
        return (distances, indices), True


class _Target:
    """The training target, and how neighbours' values combine."""

    def __init__(self, model: Model, y: Samples | None) -> None:
        y = np.asarray(y)
        self.flat, self.coded = y.ndim == 1, False
        self.rounds_coarsely = not is_classifier(model) and y.dtype in (np.float32, np.float16)
        self.classes: Array | list[Array] | None = None
        columns = y.reshape(len(y), -1).T
        if is_classifier(model):
            require(self.flat or len(columns) > 1, "y is a column vector")
            self.labelled = [labels(column) for column in columns]
            classes = [own for own, _ in self.labelled]
            self.classes, self.coded = classes[0] if self.flat else classes, self.flat
        else:
            self.y = values(y).reshape(len(y), -1)

    def outputs(self, distances: Array, indices: Array, weighting: str) -> Params:
        weights = None
        if weighting == "distance":
            with np.errstate(divide="ignore"):
                weights = 1.0 / distances
            touching = np.isinf(weights[:, 0])
            weights[touching] = np.isinf(weights[touching])
        if self.classes is None:
            return {"predict": self._average(indices, weights)}
        votes = [_vote(codes[indices], weights, len(own)) for own, codes in self.labelled]
        if self.flat:
            return {"predict": votes[0][0], "predict_proba": votes[0][1]}
        chosen = [own[winner] for own, (winner, _) in zip(self.classes, votes, strict=True)]
        return {
            "predict": np.column_stack(chosen),
            "predict_proba": [shares for _, shares in votes],
        }

    def _average(self, indices: Array, weights: Array | None) -> Array:
        if weights is None:
            mean = self.y[indices].mean(axis=1)
        else:
            sums = [(column[indices] * weights).sum(axis=1) for column in self.y.T]
            mean = (np.column_stack(sums) / weights.sum(axis=1)[:, None]).astype(float)
        return cast(Array, mean.ravel() if self.flat else mean)


def _vote(codes: Array, weights: Array | None, k: int) -> tuple[Array, Array]:
    """Return each row's winning class and its shares of the vote."""
    cells = (codes + k * np.arange(len(codes))[:, None]).ravel()
    flat = None if weights is None else weights.ravel()
    votes = np.bincount(cells, flat, k * len(codes)).reshape(-1, k)
    winners = votes.argmax(axis=1)
    if weights is not None:
        top = np.take_along_axis(votes, winners[:, None], axis=1)
        margin = 1e3 * np.finfo(weights.dtype).eps
        if np.count_nonzero(close := votes >= top * (1 - margin)) > len(votes):
            rows = close.sum(axis=1) > 1  # here the order of addition decides
            winners[rows] = weighted_mode(codes[rows], weights[rows], axis=1)[0].ravel()
    return winners, votes / votes.sum(axis=1, keepdims=True)
