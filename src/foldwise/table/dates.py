"""Dates as people write them. Times with an offset become UTC."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.table.cells import Cells, as_text, matches

_TIME = r"(?:[T ,]+\d{1,2}:\d\d.{0,24})?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR_FIRST = rf"[12]\d{{3}}(?:[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_TIME}|-(?:0\d|1[012]))"
_YEAR_LAST = (
    rf"(?:\d\d?[-/]\d\d?[-/](?:\d\d|\d{{4}})|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d){_TIME}"
)
_NAMED = (
    rf"(?:[A-Za-z]{{3,9}},? )?(?:{_DAY}[-/ ]?{_MONTH},?[-/ ]?(?:\d\d|\d{{4}})"
    rf"|{_MONTH} {_DAY},? \d{{4}}|{_MONTH}[- ]\d{{4}}){_TIME}"
)
_PAST_TWELVE = r"(?:1[3-9]|[23]\d)"


def look_like_dates(text: Cells) -> NDArray[np.bool_]:
    """Mark the cells that have the shape of a date."""
    return matches(text, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}")


def shown_orders(text: Cells) -> tuple[set[str], str | None]:
    """Return the day and month orders that the cells prove, and one cell that fits either."""
    text = text.filter(matches(text, _YEAR_LAST))
    proofs = {"day-first": rf"{_PAST_TWELVE}\D.*", "month-first": rf"\d+\D{_PAST_TWELVE}\D.*"}
    orders = {order for order, proof in proofs.items() if matches(text, proof).any()}
    if not orders and matches(text, r"\d+\..*").any():
        orders = {"day-first"}  # Nobody puts the month first between dots.
    return orders, text[0].as_py() if len(text) else None


def read_dates(cells: Cells, order: str | None) -> NDArray[np.datetime64]:
    """Return the cells as timestamps, NaT where missing or not a date."""
    if pa.types.is_timestamp(cells.type):
        return np.asarray(cells.cast(pa.timestamp("us"), safe=False))
    encoded = as_text(cells).combine_chunks().dictionary_encode()
    text = encoded.dictionary
    dates = np.full(len(text) + 1, np.datetime64("NaT", "us"))
    for shape in (_YEAR_FIRST, _YEAR_LAST, _NAMED):
        if len(fits := np.flatnonzero(matches(text, shape))):
            dates[fits] = _parse(text.take(fits), shape, order)
    return dates[np.asarray(encoded.indices.fill_null(-1), np.intp)]


def _parse(text: Cells, shape: str, order: str | None) -> NDArray[np.datetime64]:
    if shape == _YEAR_LAST:
        # With the year in front, no parser is tempted to swap the day and the month.
        for short, full in ((r"([0-6]\d)", r"20\2"), (r"([7-9]\d)", r"19\2")):
            text = pc.replace_substring_regex(text, rf"^(\d+\D\d+\D){short}\b", rf"\1{full}")
        iso = r"\3-\2-\1" if order == "day-first" else r"\3-\1-\2"
        text = pc.replace_substring_regex(text, r"^(\d+)\D(\d+)\D(\d+)", iso)
    values = pd.Series(text, dtype="str")
    dates = np.full(len(values), np.datetime64("NaT", "us"))
    with warnings.catch_warnings(action="ignore"):
        for layout in ("ISO8601", None, "mixed"):  # from the fastest to the most tolerant
            left = np.isnat(dates)
            if layout != "ISO8601" and shape != _NAMED:
                left &= ~matches(text, rf"\d+\D{_PAST_TWELVE}\D.*")
            parsed = pd.to_datetime(values[left], format=layout, errors="coerce", utc=True)
            dates[left] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
    return dates
