"""Euclidean neighbours from a cheap shortlist, with a proof that nothing nearer was left off.

A shortlist may be rough. Its rows are measured in full, and the answer stands only if it lies
well inside the shortlist's radius and no rounding could reorder it.
"""

from typing import NamedTuple

import numpy as np

from foldwise._typing import Array

_CELLS = 1 << 19
_SPARE = 2
# Up to this many columns, scikit-learn searches by a tree.
TREE_COLUMNS = 15
# Squares beyond this, or below its inverse, are lost in single precision.
_RANGE = 1e30


class Shortlist(NamedTuple):
    """For each query, some training rows (-1 for none), and a distance that all others exceed."""

    rows: Array
    radius: Array


class Nearest(NamedTuple):
    """Distances and training rows, nearest first, and which queries are in doubt."""

    distances: Array
    rows: Array
    doubtful: Array


def screened(X: Array, queries: Array, k: int, spare: int = _SPARE) -> Nearest:
    """Find the k nearest rows from a shortlist drawn up in single precision."""
    found = _settle(X, queries, _screen(X, queries, min(k + spare, len(X))), k)
    few = spare == _SPARE and found.doubtful.mean() < 0.02  # more are ties, which stay in doubt
    return _second_look(found, X, queries) if few else found


def _second_look(found: Nearest, X: Array, queries: Array) -> Nearest:
    if len(again := np.flatnonzero(found.doubtful)):
        closer = screened(X, queries[again], found.rows.shape[1], 5 * _SPARE)
        for whole, part in zip(found, closer, strict=True):
            whole[again] = part
    return found


def can_weigh(nearest: Nearest, queries: Array) -> bool:
    """Tell whether votes weighted by these distances are scikit-learn's, however it rounds.

    Rounding shows in a distance near zero, and decides the rank of rows with equal votes.
    """
    first = nearest.distances[:, 0]
    alike = np.diff(np.sort(first)) <= 1e-11 * first.max()
    return not (
        nearest.doubtful.any() or alike.any() or (first**2 <= 1e-4 * _squares(queries)).any()
    )


def _screen(X: Array, queries: Array, width: int) -> Shortlist:
    (n, d), centre = X.shape, np.full(len(X), 1 / len(X)) @ X
    # The nearest rows lie in the blocks with the nearest minima, which are quick to find.
    depth = max(1, int(np.sqrt(n / width) / 2))
    blocks = 16 * -(-n // (16 * depth))  # a whole number of vector registers
    # One product gives each squared distance, less the query's own squared length.
    train, queries = np.zeros((depth * blocks, d + 1), np.float32), queries - centre
    np.subtract(X, centre, out=train[:n, :d])
    train[:n, d], train[n:, d] = _squares(train[:n, :d]), 10 * _RANGE
    asked, lengths = np.ones((len(queries), d + 1), np.float32), _squares(queries)
    np.multiply(queries, -2, out=asked[:, :d])
    if not max(train[:n, d].max(), lengths.max()) < _RANGE:
        return Shortlist(np.full((len(queries), width), -1), np.zeros(len(queries)))
    rows, edge = np.empty((len(queries), width), np.intp), np.empty(len(queries))
    # Products with fewer than 128 queries are slow, so parts grow until they radius 64 MB.
    for part in _parts(len(queries), max(min(n, _CELLS // 128), n // 32)):
        products = asked[part] @ train.T
        each = np.arange(len(products))[:, None]
        minima = products.reshape(-1, depth, blocks).min(axis=1)
        near = minima.argpartition(width - 1, axis=1)[:, :width]
        members = (near[:, :, None] + blocks * np.arange(depth)).reshape(len(each), -1)
        values = products.take(members + each * products.shape[1])
        best = values.argpartition(width - 1, axis=1)[:, :width]
        rows[part], edge[part] = members[each, best], values[each[:, 0], best[:, -1]]
        del products  # so that the next part reuses its memory
    radius = _less_rounding(edge + lengths - 1 / _RANGE, queries, np.float32)
    return Shortlist(rows, radius if width < n else np.full(len(queries), np.inf))


def _settle(X: Array, queries: Array, shortlist: Shortlist, k: int) -> Nearest:
    squared = _squares(X)[shortlist.rows] + _squares(queries)[:, None]
    for part in _parts(len(queries), 8 * squared.shape[1] * X.shape[1]):
        squared[part] -= 2 * (X.take(shortlist.rows[part], axis=0) @ queries[part, :, None])[..., 0]
    squared[shortlist.rows < 0] = np.inf
    each, order = np.arange(len(queries))[:, None], squared.argsort(axis=1)[:, :k]
    squared = squared[each, order].clip(0)
    distances, floor = np.sqrt(squared), _less_rounding(squared, queries, np.float64)
    sure = (distances[:, -1] < shortlist.radius) & (distances[:, :-1] < floor[:, 1:]).all(axis=1)
    return Nearest(distances, shortlist.rows[each, order], ~sure)


def _less_rounding(squared: Array, queries: Array, precision: type[np.floating]) -> Array:
    """Return distances, less the most that working them out from dot products could be off."""
    squared = squared.clip(0).T
    lengths = 2 * np.sqrt(_squares(queries)) + np.sqrt(squared)
    relative = max((queries.shape[1] + 4) * float(np.finfo(precision).eps), 1e-11)
    return np.asarray(np.sqrt((squared - relative * lengths**2).clip(0)).T)


def _squares(rows: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", rows, rows))


def _parts(n: int, cells_each: int) -> list[slice]:
    step = max(1, _CELLS // cells_each)
    return [slice(start, start + step) for start in range(0, n, step)]
