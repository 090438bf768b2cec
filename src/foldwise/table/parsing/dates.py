"""Dates as people write them, or as programs count them. Times with an offset become UTC."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise._typing import Floats, Mask
from foldwise.table.parsing.cells import Cells, as_text, is_text, matches, rewritten
from foldwise.table.parsing.numbers import read_numbers

Dates = NDArray[np.datetime64]

FIRST_YEAR = 1970

_TIME = r"(?:[T ,]+\d{1,2}:\d\d.{0,24})?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:[A-Za-z]{3,9},? )?"
_DAY_MONTH = rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?"
_YEAR_FIRST = rf"[12]\d{{3}}(?:[-/.]\d{{1,2}}[-/.]\d{{1,2}}{_TIME}|-(?:0\d|1[012]))"
_YEAR_LAST = (
    rf"(?:(?:[0-3]?\d[-/]){{2}}(?:\d\d|\d{{4}})|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d){_TIME}"
)
_NAMED = (
    rf"{_WEEKDAY}(?:{_DAY_MONTH}(?:\d\d|\d{{4}})"
    rf"|{_MONTH} {_DAY},? \d{{4}}|{_MONTH}[- ]\d{{4}}){_TIME}"
)
_SHAPES = (_YEAR_FIRST, _YEAR_LAST, _NAMED)
_RARER_SHAPES = [
    (r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일](.*)", r"\1-\2-\3\4"),
    (r"^([12]\d{3})/(0\d|1[012])$", r"\1-\2"),
    (r"^(0?\d|1[012])[-/]((?:19|20)\d\d)$", r"\2-\1-01"),
    (rf"^(\d{{4}})[- ]({_MONTH})[- ](\d\d?)({_TIME})$", r"\3 \2 \1\4"),
    (rf"^({_MONTH})-(\d\d)$", r"1 \1 \2"),
    (rf"^\w{{3}} ({_MONTH}) +(\d\d?) (\d\d:\d\d.*) (\d{{4}})$", r"\2 \1 \4 \3"),
    (r"^([-/.\d]{8,10} \d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3"),
    *(
        (rf"^(?:(\d{{4}})[- ]?Q{q}|Q{q}[- ]?(\d{{4}}))$", rf"\1\2-{3 * q - 2:02}")
        for q in (1, 2, 3, 4)
    ),
]
_ANY_SHAPE = "|".join([*_SHAPES, *(shape for shape, _ in _RARER_SHAPES)])
_BEFORE_SHORT_YEAR = rf"^((?:\d\d?[-/.]){{2}}|{_WEEKDAY}{_DAY_MONTH})"
_PAST_TWELVE = r"(?:1[3-9]|[23]\d)"
# The range of each count, its origin and its unit in milliseconds.
_SERIALS = [
    (10_000, 73_050, np.datetime64("1899-12-30"), 86_400_000),  # spreadsheets
    (5e8, 3e9, np.datetime64("1970"), 1000),
    (5e11, 3e12, np.datetime64("1970"), 1),
]


def look_like_dates(text: Cells) -> Mask:
    """Mark the cells that have the shape of a date."""
    if not matches(text, r".*\d\d.*").any():  # The long pattern is slow to compile.
        return np.zeros(len(text), bool)
    return matches(text, _ANY_SHAPE)


def shown_orders(text: Cells) -> tuple[set[str], str | None]:
    """Return the day and month orders that the cells prove, and one cell that fits either."""
    text = _in_usual_shapes(text)
    text = text.filter(matches(text, _YEAR_LAST))
    proofs = {"day-first": rf"{_PAST_TWELVE}\D.*", "month-first": rf"\d+\D{_PAST_TWELVE}\D.*"}
    orders = {order for order, proof in proofs.items() if matches(text, proof).any()}
    if not orders and matches(text, r"\d+\..*").any():
        orders = {"day-first"}  # Nobody puts the month first between dots.
    return orders, text[0].as_py() if len(text) else None


def find_first_year(cells: Cells, order: str | None) -> int:
    """Return the start of the hundred years around these dates, where two-digit years belong."""
    years = pd.DatetimeIndex(read_dates(cells, order)).dropna().year.to_numpy()
    if len(years) == 0:
        return FIRST_YEAR
    if not (
        is_text(cells) and matches(_in_usual_shapes(cells), rf"{_BEFORE_SHORT_YEAR}\d\d\b.*").any()
    ):
        return int(np.median(years)) - 50
    # Take the reading that keeps the years closest to each other, and then to 2000.
    readings = ((years - first) % 100 + first for first in range(1900, FIRST_YEAR + 1))
    years = min(readings, key=lambda years: (np.ptp(years), abs(years.mean() - 2000)))
    return int(years.min() + years.max() - 99) // 2


def read_dates(cells: Cells, order: str | None, first_year: int = FIRST_YEAR) -> Dates:
    """Return the cells as timestamps, NaT where missing or not a date."""
    if pa.types.is_timestamp(cells.type):
        return np.asarray(cells.cast(pa.timestamp("us"), safe=False))
    if not is_text(cells):
        return counted_dates(read_numbers(cells))
    encoded = as_text(cells).combine_chunks().dictionary_encode()
    text = _in_usual_shapes(encoded.dictionary)
    dates = np.full(len(text) + 1, np.datetime64("NaT", "us"))
    for shape in _SHAPES:
        if len(fits := np.flatnonzero(matches(text, shape))):
            dates[fits] = _parse(text.take(fits), shape, order, first_year)
    if len(rest := np.flatnonzero(matches(text, r"[\d.,]+") & np.isnat(dates[:-1]))):
        dates[rest] = counted_dates(read_numbers(text.take(rest)))
    return dates[np.asarray(encoded.indices.fill_null(-1), np.intp)]


def counted_dates(numbers: Floats) -> Dates:
    """Read spreadsheet serial days, Unix time and the likes of 20240131; others become NaT."""
    dates = np.full(len(numbers), np.datetime64("NaT", "us"))
    for low, high, origin, unit in _SERIALS:
        fits = (numbers >= low) & (numbers <= high)
        dates[fits] = origin + (numbers[fits] * unit).round().astype("timedelta64[ms]")
    if (fits := (numbers > 1.9e7) & (numbers < 2.1e7)).any():
        digits = numbers[fits].astype(int).astype(str)
        dates[fits] = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
    return dates


def _in_usual_shapes(text: Cells) -> Cells:
    is_usual = matches(text.drop_null(), "|".join(_SHAPES)).all()
    return text if is_usual else rewritten(text, _RARER_SHAPES)


def _parse(text: Cells, shape: str, order: str | None, first_year: int) -> Dates:
    if shape != _YEAR_FIRST:
        text = _with_centuries(text, first_year)
    if shape == _YEAR_LAST:
        # With the year in front, no parser is tempted to swap the day and the month.
        iso = r"\3-\2-\1" if order == "day-first" else r"\3-\1-\2"
        text = pc.replace_substring_regex(text, r"^(\d+)\D(\d+)\D(\d+)", iso)
    # pandas refuses a zone's name, such as CST, which can mean several offsets.
    values = pd.Series(pc.replace_substring_regex(text, " [A-Z]{2,3}T$", ""), dtype="str")
    dates = np.full(len(values), np.datetime64("NaT", "us"))
    with warnings.catch_warnings(action="ignore"):
        for layout in ("ISO8601", None, "mixed"):  # from the fastest to the most tolerant
            left = np.isnat(dates)
            if layout != "ISO8601" and shape != _NAMED:
                left &= ~matches(text, rf"\d+\D{_PAST_TWELVE}\D.*")
            parsed = pd.to_datetime(values[left], format=layout, errors="coerce", utc=True)
            dates[left] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
    return dates


def _with_centuries(text: Cells, first_year: int) -> Cells:
    years = [divmod(year, 100) for year in range(first_year, first_year + 100)]
    for century in {century for century, _ in years}:
        short = "|".join(f"{year:02}" for c, year in years if c == century)
        text = pc.replace_substring_regex(
            text, rf"{_BEFORE_SHORT_YEAR}({short})\b", rf"\1{century}\2"
        )
    return text
