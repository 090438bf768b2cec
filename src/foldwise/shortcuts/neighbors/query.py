"""Find a fold's neighbours the quickest way that gives scikit-learn's."""

from functools import cached_property
from typing import cast

import numpy as np
from sklearn import config_context, get_config
from sklearn.neighbors import NearestNeighbors

from foldwise import _sklearn
from foldwise._sklearn import internals
from foldwise._typing import Array, Matrix, Model
from foldwise.shortcuts._base import Data
from foldwise.shortcuts.neighbors.shortlist import TREE_COLUMNS, Nearest, can_weigh, screened

_SETTINGS = ("n_neighbors", "algorithm", "leaf_size", "metric", "p", "metric_params", "n_jobs")
# A tree beats a scan from this many rows for each column, and many threads from this many pairs.
_TREE_ROWS, _THREADED_PAIRS = 500, 500_000

Found = tuple[Array, Array]  # distances and training rows, nearest first


class Query:
    """The neighbours of each of a fold's queries, one more than a model asks for.

    Their order is scikit-learn's. So are their distances, to 11 digits, if they are `weighted`.
    """

    def __init__(
        self, model: Model, X: Matrix, queries: list[Matrix], data: Data, weighted: bool
    ) -> None:
        self._model, self._X, self._weighted = model, X, weighted
        self._k = min(model.n_neighbors + 1, X.shape[0])
        ours = _is_euclidean(model) and _is_measured_finely(X, weighted)
        self.found = [
            (ours and self._shortlisted(rows, data, held_out=i == 0)) or self.plainly(rows, self._k)
            for i, rows in enumerate(queries)
        ]

    @cached_property
    def fitted(self) -> Model:
        """scikit-learn's own index."""
        settings = {name: value for name, value in vars(self._model).items() if name in _SETTINGS}
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return cast(Model, NearestNeighbors(**settings).fit(self._X))

    def plainly(self, rows: Matrix, k: int) -> Found:
        """Ask scikit-learn."""
        return internals.query_neighbors(self.fitted, rows, k)

    @property
    def nbytes(self) -> int:
        """The memory that the answers take."""
        return sum(array.nbytes for pair in self.found for array in pair)

    def _shortlisted(self, rows: Array, data: Data, held_out: bool) -> Found | None:
        # Data with many ties defeats the shortlist, so it is dropped once it mostly fails.
        key = ("shortlist successes", held_out, self._weighted)
        if data.cache.setdefault(key, 0) < 0 or not self._scan_pays(len(rows)):
            return None
        with np.errstate(all="ignore"):  # whatever overflows ends in doubt
            nearest = screened(np.asarray(self._X, float), np.asarray(rows, float), self._k)
            found = self._without_doubt(nearest, rows)
        data.cache[key] += 1 if found else -1
        return found

    def _scan_pays(self, n_queries: int) -> bool:
        n, d = self._X.shape
        if self._model.algorithm.endswith("tree") or (
            self._model.algorithm == "auto" and d <= TREE_COLUMNS
        ):
            return bool(n <= _TREE_ROWS * d and self._model.n_jobs in (None, 1))
        return bool(_sklearn.openmp_threads() <= 2 or n * n_queries < _THREADED_PAIRS)

    def _without_doubt(self, nearest: Nearest, rows: Array) -> Found | None:
        if self._weighted and not can_weigh(nearest, np.asarray(rows, float)):
            return None
        distances, indices, doubtful = nearest
        if doubtful.any():
            # Without a tree, the rounding that settles a tie depends on the whole batch.
            if doubtful.mean() > 0.5 or not internals.searches_by_tree(self.fitted):
                return None
            distances[doubtful], indices[doubtful] = self.plainly(rows[doubtful], self._k)
        return distances, indices


def _is_euclidean(model: Model) -> bool:
    plain = model.metric == "euclidean" or (model.metric == "minkowski" and model.p == 2)
    return bool(plain and not model.metric_params)


def _is_measured_finely(X: Matrix, weighted: bool) -> bool:
    """Tell whether scikit-learn ranks dense rows, and weighs them if asked, in double precision."""
    if hasattr(X, "toarray"):
        return False
    upcast = X.dtype == np.float32 and get_config()["enable_cython_pairwise_dist"]
    return bool(X.dtype == float or (not weighted and (upcast or X.dtype.kind in "iu")))
