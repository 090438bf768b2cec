"""Whether rows are in date order, and when each row happened."""

import re

import numpy as np
import pandas as pd

from foldwise._typing import Floats, Indices
from foldwise.errors import InputError
from foldwise.table.names import name_words, named_columns, row_listing
from foldwise.table.parsing.dates import counted_dates

_IN_ORDER = 0.95
_CALENDAR = {"date", "datetime", "timestamp", "year", "datum"}
_CLOCK = {"time", "day", "week", "month", "period", "epoch", "ts"}
_MIN_TIMES = 8


def names_time(name: str) -> bool:
    """Say whether a column of numbers with this name would tell when, not for how long."""
    words = name_words(name)
    return bool(_CALENDAR & set(words)) or (len(words) == 1 and words[0] in _CLOCK)


def find_time_column(X: pd.DataFrame) -> str | None:
    """Return the first column of dates, or else of numbers named as times, that the rows follow."""
    dates = [name for name, values in named_columns(X) if values.dtype.kind == "M"]
    numbers = [
        name
        for name, values in named_columns(X)
        if values.dtype.kind == "f" and _tells_time(name, X)
    ]
    return next((name for name in dates + numbers if order_share(X[name]) >= _IN_ORDER), None)


def _tells_time(name: str, X: pd.DataFrame) -> bool:
    if names_time(name):
        return True
    is_hinted = re.search(r"date|day|dt|time|created|_at$", name.casefold())
    return bool(is_hinted) and not np.isnat(counted_dates(X[name].dropna().to_numpy())).any()


def order_share(values: pd.Series) -> float:
    """Return the share of the column's changes that go its usual way, up or down."""
    known = values.dropna()
    if len(known) < len(values) * 0.9 or known.nunique() < _MIN_TIMES:
        return 0.0
    steps = np.diff(_as_numbers(known))
    rising = np.count_nonzero(steps > 0) / np.count_nonzero(steps)
    return float(max(rising, 1 - rising))


def row_times(values: pd.Series, row_numbers: Indices) -> Floats:
    """Return each row's time as a number; in ordered rows, a gap takes the time above it."""
    if values.dtype.kind not in "Mf":
        raise InputError(
            f"--time: {values.name!r} holds neither dates nor numbers. "
            "Choose another column, or write its dates as 2024-01-31."
        )
    if values.isna().any() and order_share(values) < _IN_ORDER:
        raise InputError(
            f"--time: {values.name!r} is missing in {row_listing(row_numbers[values.isna()])}, "
            "so the order is unknown. Fill these cells or remove these rows."
        )
    return _as_numbers(values.ffill().bfill())


def _as_numbers(values: pd.Series) -> Floats:
    return np.asarray(values.to_numpy().astype(np.float64))
