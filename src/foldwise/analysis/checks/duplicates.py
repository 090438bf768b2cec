"""Find rows that are duplicates of one another, and tell duplicates from coincidences.

Rows of a few coarse columns repeat by chance. To measure how often, the most varied columns are
shuffled against the others: coincidences come back at about the same rate, and duplicates do not.
"""

from collections.abc import Iterator, Sized
from typing import TYPE_CHECKING, Union, cast

import numpy as np
from numpy.typing import NDArray

from foldwise._typing import Array, Indices, Samples

if TYPE_CHECKING:
    import pandas as pd

ColumnValues = Union[Array, "pd.Series"]
Keys = NDArray[np.uint64]

_SAMPLE = 2000


def columns_of(X: Samples) -> Iterator[ColumnValues]:
    """Yield the columns of an array, a data frame or a list; a sparse matrix gives two digests."""
    if hasattr(X, "tocsr"):
        sparse = X.tocsr().sorted_indices()
        weights = np.random.default_rng(0).random((sparse.shape[1], 2))
        weights[::2, 0] = weights[1::2, 1] = 0
        yield from (sparse @ weights).T
    elif hasattr(X, "items") and hasattr(X, "columns") and hasattr(X, "iloc"):
        yield from (column for _, column in X.items())
    elif hasattr(X, "get_columns"):
        yield from (column.to_numpy() for column in X.get_columns())
    else:
        table = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
        yield from table.reshape(len(table), -1).T


def value_keys(column: ColumnValues) -> Keys:
    """Return one integer per cell, equal where the cells are equal."""
    if hasattr(column, "factorize") and column.dtype != object and column.dtype.kind != "f":
        return np.asarray(column.factorize()[0]).astype(np.uint64)
    values = np.asarray(column)
    if values.dtype.kind == "f":
        # Adding zero turns -0.0 into 0.0.
        return np.asarray(np.where(np.isnan(values), np.nan, values + 0.0), float).view(np.uint64)
    if values.dtype.kind in "biumM":
        return values.astype(np.uint64)
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(_spell(v), len(codes)) for v in values.tolist()], np.uint64)


def first_equal_row(X: Samples) -> Indices:
    """Return, for each row, the position of the first row that equals it."""
    keys = None
    for count, column in enumerate(columns_of(X), start=1):
        keys = _combine([value_keys(column)], keys)
        if count in (4, 32) and _surplus(keys) == 0:
            return np.arange(len(keys))
    return np.arange(len(cast(Sized, X))) if keys is None else _first_equal(keys)


def duplicate_clusters(X: Samples) -> Indices:
    """Like `first_equal_row`, but a row so common that it is a pattern stands for itself."""
    first = first_equal_row(X)
    is_pattern = np.bincount(first)[first] > max(20, len(first) // 50)
    return np.where(is_pattern, np.arange(len(first)), first)


def chance_explains(X: Samples, y: Samples | None, clusters: Indices) -> bool:
    """Say whether separate observations would repeat about as often as these rows do."""
    repeats = np.flatnonzero(clusters != np.arange(len(clusters)))
    if len(repeats) == 0:
        return True
    target = [] if y is None else [value_keys(column) for column in columns_of(y)]
    if any(np.mean(keys[repeats] != keys[clusters[repeats]]) > 0.25 for keys in target):
        return True  # A copy would repeat its target too.
    columns = list(columns_of(X))
    if any(_is_prose(column) for column in columns):
        return False
    features = [value_keys(column) for column in columns]
    first = _first_equal(_combine(features))
    ordinary = np.bincount(clusters)[clusters] == np.bincount(first)[first]  # not a pattern
    keys = [column[ordinary] for column in features + target]
    expected = _surplus_by_chance(keys)
    return bool(_surplus(_combine(keys)) <= 1.5 * expected + 3 * np.sqrt(expected) + 1)


def _surplus_by_chance(columns: list[Keys]) -> int:
    rng = np.random.default_rng(0)
    sample = rng.permutation(len(columns[0]))[:_SAMPLE]
    columns = sorted(columns, key=lambda keys: _match_rate(keys[sample]))
    most = 0
    # A column that another one restates cannot be shuffled alone, so several take the lead in turn.
    for lead in range(min(3, len(columns))):
        turn = columns[lead:] + columns[:lead]
        size = 1
        while size < len(turn) and _match_rate(_combine([k[sample] for k in turn[:size]])) > 0.1:
            size += 1
        if size < len(turn) or lead == 0:
            most = max(
                most, _surplus(_combine(turn[size:], rng.permutation(_combine(turn[:size]))))
            )
    return most


def _is_prose(column: ColumnValues) -> bool:
    values = np.asarray(
        column[:_SAMPLE] if isinstance(column, np.ndarray) else column.head(_SAMPLE)
    )
    texts = {value for value in values.tolist() if isinstance(value, str)}
    return len(texts) > len(values) / 5 and sum(t.count(" ") for t in texts) >= 3 * len(texts)


def _spell(value: object) -> str:
    # The text form of a long array leaves out its middle.
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)


def _combine(columns: list[Keys], keys: Keys | None = None) -> Keys:
    if keys is None:
        keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = keys + column
        for _ in range(2):
            keys = (keys ^ (keys >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return keys


def _first_equal(keys: Keys) -> Indices:
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def _surplus(keys: Keys) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _match_rate(keys: Keys) -> float:
    shares = np.unique(keys, return_counts=True)[1] / len(keys)
    return float(shares @ shares)
