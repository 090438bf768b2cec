"""Columns that name a row, and so say nothing about a new one."""

import numpy as np
import pandas as pd

from foldwise._typing import Floats, Indices
from foldwise.analysis.checks.duplicates import first_equal_row
from foldwise.table.names import name_words, named_columns
from foldwise.table.splitting.time_order import names_time

_KEY_WORDS = {"id", "uid", "uuid", "guid", "key", "identifier"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "#", "code", "index", "idx", "ref", "serial", "name"}
_ENTITIES = {
    *("subject", "subj", "patient", "participant", "person", "individual", "respondent"),
    *("user", "customer", "client", "member", "student", "employee", "worker", "account"),
    *("household", "family", "speaker", "author", "writer", "player", "driver", "rater"),
    *("animal", "donor", "specimen", "device", "machine", "sensor", "engine", "vehicle"),
    *("site", "store", "shop", "school", "hospital", "clinic", "farm", "company"),
    *("session", "batch", "lot", "cluster", "group"),
}


def names_key(name: str) -> bool:
    """Say whether the name is that of a key, such as ``User ID`` or ``orderid``."""
    words = name_words(name) or [""]
    stems = _ENTITIES | {"row", "order", "record", "case", "item", "product", "passenger"}
    is_joined = words[-1].endswith("id") and words[-1][:-2] in stems
    return words[-1] in _KEY_WORDS or words[0] == "id" or is_joined


def names_entity(name: str) -> bool:
    """Say whether the name is that of a key, or is like ``subject#`` or ``store``."""
    words = name_words(name)
    if words[1:] and words[-1] in _NUMBER_WORDS:
        words = words[:-1]
    return names_key(name) or (len(words) == 1 and words[0] in _ENTITIES)


def holds_labels(values: pd.Series) -> bool:
    """Say whether the column holds categories or whole numbers."""
    if values.dtype.kind == "f":
        return not (values.to_numpy()[:1000] % 1 > 0).any()
    return bool(values.dtype == "category")


def label_numbers(values: pd.Series) -> Floats:
    """Return a column's numbers, or the codes of its categories; NaN where missing."""
    if values.dtype.kind == "f":
        return np.asarray(values.to_numpy())
    return np.asarray(np.where(values.array.codes < 0, np.nan, values.array.codes))


def find_identifiers(X: pd.DataFrame, positions: Indices) -> dict[str, str]:
    """Return the evidence against each identifier. `positions` are the rows' places in the file."""
    distinct = first_equal_row(X) == np.arange(len(X))  # A copied row repeats its key.
    distinct |= distinct.mean() < 0.25  # So many repeats are rows of a category, not duplicates.
    found = {}
    for name, values in named_columns(X):
        if holds_labels(values) and not names_time(name):
            is_word = values.dtype.kind != "f"
            keys = label_numbers(values)
            known = distinct & ~np.isnan(keys)
            if evidence := _evidence(name, keys[known], is_word, positions[known]):
                found[name] = evidence
    # A lone column that counts up is the series' own axis.
    return {} if X.shape[1] == 1 and X.dtypes.iloc[0].kind == "f" else found


def _evidence(name: str, values: Floats, is_word: bool, positions: Indices) -> str | None:
    count = len(pd.unique(values))
    share = count / max(len(values), 1)
    unique = f"has {count:,} different values in {len(values):,} rows"
    if count < 8 or share < 0.9:
        return None
    is_named = names_entity(name) or (name_words(name) or [""])[-1] in _NUMBER_WORDS - {"index"}
    if is_word:
        return unique if is_named or (share >= 0.95 and count >= 15) else None
    if names_key(name) or (is_named and share >= 0.99):
        return unique
    if share < 0.99 or count < 15:
        return None
    is_dense = np.ptp(values) < 1.5 * (np.ptp(positions) + 1) and count >= 30
    follows_rows = abs(np.corrcoef(values, positions)[0, 1]) > 0.99999
    return "numbers the rows" if is_dense or follows_rows else None
