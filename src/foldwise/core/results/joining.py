"""Judge several searches on the same folds as one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from foldwise.core.results.results import ARRAYS, LISTS, OutOfFold, SearchResults
from foldwise.engine.problem import Array
from foldwise.errors import InputError


def concatenate(parts: Sequence[SearchResults]) -> SearchResults:
    """Join searches made on the same folds. The best of their winners wins.

    Candidates keep their order, so those of the second search follow those of the first.
    """
    if len(parts) == 1:
        return parts[0]
    _check_alike(parts)
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS
    }
    for name in LISTS:
        joined[name] = [item for part in parts for item in getattr(part, name)]
    joined["searches"] = _end_to_end([part.searches for part in parts], gap=1)
    joined["finished"] = _end_to_end([part.finished for part in parts], gap=0)
    best = max(range(len(parts)), key=lambda i: _standing(parts[i]))
    found = {finding.code: finding for part in parts for finding in part.findings}
    limits: dict[str, dict[str, list[float | None]]] = {}
    for family, known in (item for part in parts for item in part.limits.items()):
        limits[family] = limits.get(family, {}) | known
    return replace(
        parts[best],
        **joined,
        winner=sum(len(part.params) for part in parts[:best]) + parts[best].winner,
        held_out=join_predictions([part.held_out for part in parts]),
        limits=limits,
        findings=list(found.values()),
    )


def _standing(evidence: SearchResults) -> tuple[int, float]:
    return evidence.done[evidence.winner].sum(), evidence.means[evidence.winner]


def _end_to_end(counts: list[Array], gap: int) -> Array:
    starts = np.cumsum([0, *(np.nan_to_num(each).max() + gap for each in counts[:-1])])
    return np.concatenate([each + start for each, start in zip(counts, starts, strict=True)])


def _check_alike(parts: Sequence[SearchResults]) -> None:
    first = parts[0]
    for part in parts[1:]:
        if part.metric != first.metric:
            raise InputError(
                f"These searches were scored by {first.metric} and by {part.metric}. "
                "Give them the same scoring to judge them together."
            )
        pairs = zip(first.folds or (), part.folds or (), strict=False)
        if part.done.shape[1] != first.done.shape[1] or not all(
            np.array_equal(one.test, other.test) for one, other in pairs
        ):
            raise InputError(
                "These searches were scored on different folds. Give them the same list of "
                "splits, or the same seeded splitter, to judge them together."
            )


def join_predictions(parts: list[OutOfFold | None]) -> OutOfFold | None:
    """Stack the predictions of the entries that every search kept."""
    kept = [part for part in parts if part and parts[0] and part.metric == parts[0].metric]
    if len(kept) < len(parts):
        return None
    width = 1 + max(int(part.rows.max()) for part in kept)
    keys = [part.fold.astype(np.int64) * width + part.rows for part in kept]
    if not all(np.array_equal(keys[0], each) for each in keys):
        common = reduce(np.intersect1d, keys)
        places = [np.intersect1d(each, common, return_indices=True)[1] for each in keys]
        kept = [part.only(each) for part, each in zip(kept, places, strict=True)]
    return replace(kept[0], predictions=np.concatenate([part.predictions for part in kept]))
