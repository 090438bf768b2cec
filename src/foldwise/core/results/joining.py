"""Judge several searches on the same folds as one."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise._typing import Array, Indices, Params
from foldwise.core.results.out_of_fold import join_predictions
from foldwise.core.results.results import ARRAYS, LISTS, Bounds, SearchResults


def concatenate(parts: Sequence[SearchResults]) -> SearchResults:
    """Join searches by the same metric on the same folds. The best of their winners wins.

    Candidates keep their order, so those of the second search follow those of the first.
    """
    if len(parts) == 1:
        return parts[0]
    joined: Params = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS
    }
    for name in LISTS:
        joined[name] = [item for part in parts for item in getattr(part, name)]
    joined["searches"] = _end_to_end([part.searches for part in parts], gap=1)
    joined["finished"] = _end_to_end([part.finished for part in parts], gap=0)
    starts = np.cumsum([0, *(len(part.params) for part in parts[:-1])])
    winners = starts + [part.winner for part in parts]
    best = int(replace(parts[0], **joined).ranks[winners].argmin())
    found = {finding.code: finding for part in parts for finding in part.findings}
    limits: Bounds = {}
    for family, known in (item for part in parts for item in part.limits.items()):
        limits[family] = limits.get(family, {}) | known
    return replace(
        parts[best],
        **joined,
        winner=int(winners[best]),
        out_of_fold=join_predictions([part.out_of_fold for part in parts]),
        limits=limits,
        findings=list(found.values()),
    )


def _end_to_end(counts: list[Array], gap: int) -> Array:
    starts = np.cumsum([0, *(np.nan_to_num(each).max() + gap for each in counts[:-1])])
    return np.concatenate([each + start for each, start in zip(counts, starts, strict=True)])


def without_repeats(results: SearchResults) -> tuple[SearchResults, Indices]:
    """Drop the candidates that another search also scored. Also return each one's new position."""
    twin, scores = np.arange(len(results.params)), results.scores
    done = results.done & ~results.failed  # a fit that once timed out may have finished since
    seen: dict[str, list[int]] = {}
    for i in np.argsort(-done.sum(axis=1), kind="stable").tolist():
        alike = seen.setdefault(json.dumps([results.families[i], results.params[i]]), [])
        own = scores[i, done[i]]
        same = (j for j in alike if np.allclose(scores[j, done[i]], own, 1e-9, 0, equal_nan=True))
        twin[i] = next((j for j in same if results.searches[j] != results.searches[i]), i)
        alike += [i] * bool(twin[i] == i)
    kept, places = np.unique(twin, return_inverse=True)
    if len(kept) == len(twin):
        return results, places
    fewer = replace(results, winner=0).reordered(kept)
    return replace(fewer, winner=int(places[results.winner])), places
