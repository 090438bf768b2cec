"""Column names: finding the one a user means, and what a name says about its column."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from foldwise.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "dob"}


def name_key(name: str) -> str:
    """Reduce a name to what stays when its case, spacing or separators change."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def name_words(name: str) -> list[str]:
    """Split ``customerID`` or ``customer_id`` into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|#", spaced.casefold())


def names_date(name: str) -> bool:
    """Say whether the name is like ``saledate`` or ``created_at``, unlike ``sales to date``."""
    words = name_words(name) or [""]
    is_dated = bool(_DATE_WORDS & set(words)) or words[-1].endswith(("date", "datum"))
    return (is_dated or words[-1] in ("at", "dt")) and words[-2:] != ["to", "date"]


def match_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Pair each wanted name with its exact spelling in `names`, or its only loose one."""
    wanted = list(wanted)
    exact = set(names) & set(wanted)
    loose: dict[str, list[str]] = {}
    for name in names:
        if name not in exact:
            loose.setdefault(name_key(name), []).append(name)
    pairs = {name: [name] if name in exact else loose.get(name_key(name), []) for name in wanted}
    return {name: found[0] for name, found in pairs.items() if len(found) == 1}


def find_column(wanted: str, names: Sequence[str], flag: str) -> str:
    """Return the column that an option means: a name in any case, ``first`` or ``last``."""
    if found := match_names([wanted], names):
        return found[wanted]
    if wanted.casefold() in ("first", "last"):
        return names[0 if wanted.casefold() == "first" else -1]
    raise InputError(
        f"{flag}: there is no column {wanted!r}.{suggestion(wanted, names)} "
        f"The columns are {listing(names, 30)}."
    )


def suggestion(wanted: str, names: Iterable[str]) -> str:
    """Return a sentence that offers the closest name, or nothing."""
    by_key = {name_key(name): name for name in names}
    close = difflib.get_close_matches(name_key(wanted), by_key, n=1)
    return f" Did you mean {by_key[close[0]]!r}?" if close else ""


def listing(values: Iterable[object], limit: int = 5) -> str:
    """List the first few values for a message."""
    shown = [repr(v[:60]) if isinstance(v, str) else str(v) for v in values]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def row_listing(numbers: Iterable[object]) -> str:
    """Say which rows, as ``row 4`` or ``2 rows (4, 9)``."""
    rows = list(numbers)
    return f"row {rows[0]}" if len(rows) == 1 else f"{len(rows):,} rows ({listing(rows)})"


def unique_names(cells: Sequence[str]) -> list[str]:
    """Name the unnamed columns by position and number the repeated names."""
    names: dict[str, None] = {}
    taken = set(cells)
    for position, cell in enumerate(cells, start=1):
        base = name = cell or f"column_{position}"
        copy = 1
        while name in names or (name != cell and name in taken):
            copy += 1
            name = f"{base}_{copy}"
        names[name] = None
    return list(names)


def named_columns(frame: "pd.DataFrame") -> Iterator[tuple[str, "pd.Series"]]:
    """Yield a typed frame's columns with their names, which are always strings."""
    return ((str(name), values) for name, values in frame.items())
