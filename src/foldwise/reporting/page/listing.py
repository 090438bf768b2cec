"""The table of candidates, as compact columns for the page's script."""

import json

import numpy as np

from foldwise._typing import Array, Json
from foldwise.analysis.parameters import is_number
from foldwise.analysis.wording import number
from foldwise.core.results.ranking import mean_where, std_where
from foldwise.reporting.ranking import STATUSES, short_names, statuses, varied_names
from foldwise.reporting.record import Record

_MAX_ROWS = 50_000
_MAX_LETTERS = 300


def candidate_table(record: Record, max_bytes: int) -> tuple[str, int]:
    """Return JSON that is safe inside a script element, and how many of the best it lists."""
    order = record.results.order[:_MAX_ROWS]
    while True:
        columns = [_encode(*column) for column in _columns(record, order).items()]
        text = json.dumps(columns, separators=(",", ":")).replace("<", "\\u003c")
        if len(text) <= max_bytes or len(order) == 1:
            return text, len(order)
        order = order[: max(1, int(0.95 * len(order) * max_bytes / len(text)))]


def _columns(record: Record, order: Array) -> dict[str, list[object]]:
    """Return each column's values, with ``...`` for an empty cell."""
    results, rows = record.results, order.tolist()
    means, done = results.means[order], results.done[order]
    columns: dict[str, list[object]] = {
        "Rank": list(range(1, len(rows) + 1)),
        "Status": [STATUSES[status] for status in statuses(record)[order]],
        "Mean": _scores(means),
        "Std": _scores(std_where(results.scores[order], done)),
    }
    if len(set(results.families)) > 1:
        columns["Model"] = [results.families[i] for i in rows]
    after: dict[str, list[object]] = {
        "Train": _scores(mean_where(results.train_scores[order], done)),
        "Folds": done.sum(axis=1).tolist() if not done.all() else [],
        "Seconds": [float(f"{s:.2g}") if s >= 0 else ... for s in results.fit_time[order]],
        "Search": (results.searches[order] + 1).tolist() if results.searches.any() else [],
        "Index": rows,
        "Cause": [results.causes[i] or ... for i in rows],
    }
    for name, short in short_names(varied_names(results, rows)).items():
        title = f"{name} (parameter)" if short in columns or short in after else short
        columns[title] = [results.params[i].get(name, ...) for i in rows]
    return columns | {k: v for k, v in after.items() if any(each is not ... for each in v)}


class _Score(float):
    """A number that is written as the verdict writes it."""


def _scores(values: Array) -> list[object]:
    return [_Score(value) if np.isfinite(value) else ... for value in values.tolist()]


def _encode(title: str, values: list[object]) -> Json:
    """Keep plain numbers as they are, and anything else as codes into its sorted texts."""
    title = title[:_MAX_LETTERS]
    if all(value is ... or (is_number(value) and type(value) is not _Score) for value in values):
        cells = [
            None if v is ... else float(f"{v:.5g}") if isinstance(v, float) else v for v in values
        ]
        return {"title": title, "cells": cells}
    texts = [None if value is ... else _text(value) for value in values]
    keys = {
        text: (0, value, "") if is_number(value) else (1, 0, text.casefold())
        for text, value in zip(texts, values, strict=True)
        if text is not None
    }
    if title == "Status":
        keys = {text: (0, STATUSES.index(text), "") for text in keys}
    codes = {text: code for code, text in enumerate(sorted(keys, key=keys.__getitem__))}
    return {"title": title, "texts": list(codes), "cells": [codes.get(t) for t in texts]}  # type: ignore[arg-type]


def _text(value: object) -> str:
    if isinstance(value, float):
        return number(value) if isinstance(value, _Score) else f"{value:.5g}"
    text = str(value)
    return text if len(text) <= _MAX_LETTERS else text[:_MAX_LETTERS] + "…"
