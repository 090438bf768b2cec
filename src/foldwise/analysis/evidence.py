"""What a finished search knows, as plain data that outlives the search."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from math import isfinite
from typing import Any, Literal

import numpy as np

from foldwise.analysis.finding import Finding
from foldwise.analysis.spelling import full_repr, without_addresses
from foldwise.engine.evaluations import mean_where
from foldwise.engine.metrics import Metric
from foldwise.engine.problem import Array, Fold, Params
from foldwise.errors import InputError

Rule = Literal["best", "simplest", "custom"]

# The fields with one entry for each candidate, apart from counts that run on.
_ARRAYS = ("scores", "train_scores", "done", "failed", "fit_time", "rounds", "on_folds")
_LISTS = ("params", "causes", "families")


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Out-of-fold predictions, of all held-out rows or of a sample.

    Attributes
    ----------
    metric : Metric
    rows, fold, target, weights, units : ndarray of shape (entries,)
        One entry for each time that a row was held out, fold after fold. Entries with the
        same unit (a row, or a group) are resampled together.
    predictions : ndarray of shape (candidates, entries) or (candidates, entries, classes)
        Zero where a candidate has no score.
    """

    metric: Metric
    rows: Array
    fold: Array
    target: Array
    weights: Array
    units: Array
    predictions: Array

    @property
    def grouped(self) -> bool:
        """Whether some unit holds several rows."""
        return len(np.unique(self.units)) < len(np.unique(self.rows))

    def fold_weights(self) -> Array:
        """Return the weights under which every fold counts the same, as in a mean of folds."""
        return self.weights / np.bincount(self.fold, self.weights)[self.fold]

    def only(self, entries: Array, candidates: Array | None = None) -> "HeldOut":
        """Return some entries, of some candidates or all."""
        P = self.predictions.take(entries, axis=1)
        columns = (self.rows, self.fold, self.target, self.weights, self.units)
        rows, fold, target, weights, units = (column[entries] for column in columns)
        P = P if candidates is None else P[candidates]
        return HeldOut(self.metric, rows, fold, target, weights, units, P)


@dataclass(frozen=True, eq=False)
class Evidence:
    """One metric's record of a search, or of several searches on the same folds.

    Candidates are numbered as in ``cv_results_``. Rounds of halving that it leaves out follow.

    Attributes
    ----------
    metric : str
        A scikit-learn scorer's name, or ``"score"``.
    params : list of dict
        JSON values; anything else is there as its ``repr``.
    scores, train_scores, done, failed : ndarray of shape (candidates, folds)
        Scores are NaN where not measured.
    causes : list of str
        Why each candidate failed; empty if it did not.
    fit_time, finished : ndarray of shape (candidates,)
        Mean seconds for a fit, and seconds from the start to the last score (NaN if unknown).
    families : list of str
        Each candidate's kind of model. Parameters are compared only within one.
    searches : ndarray of shape (candidates,)
        Which search tried each candidate, from 0.
    rounds, on_folds : ndarray of shape (candidates,)
        Each candidate's round of halving, or 0; and whether that was the winner's round.
    winner : int
    rule : {"best", "simplest", "custom"}
        How the winner was chosen.
    test_ratio : float
        Held-out rows over training rows, in a typical fold.
    folds : list of Fold, or None
    ordered : bool
        Whether the folds walk forward in time.
    held_out : HeldOut or None
    baseline : float or None
        The best constant prediction's score, where `held_out` cannot give it.
    defaults : ndarray of shape (folds,), or None
        The scores of the estimator before tuning.
    limits : dict
        By family, then parameter: the least and greatest valid value, None where open.
    findings : list of Finding
        What was found out while the data and the search were at hand.
    overlap : float
        The share of the last round's rows that the round before it saw.
    chance : float or None
        The score of guessing among the classes, which no baseline is below.
    """

    metric: str
    params: list[Params]
    scores: Array
    train_scores: Array
    done: Array
    failed: Array
    causes: list[str]
    fit_time: Array
    finished: Array
    families: list[str]
    searches: Array
    rounds: Array
    on_folds: Array
    winner: int
    rule: Rule
    test_ratio: float
    folds: list[Fold] | None = None
    ordered: bool = False
    held_out: HeldOut | None = None
    baseline: float | None = None
    defaults: Array | None = None
    limits: dict[str, dict[str, list[float | None]]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    overlap: float = 1.0
    chance: float | None = None

    @cached_property
    def means(self) -> Array:
        """Each candidate's mean score over the folds that it saw."""
        return mean_where(self.scores, self.done)

    @cached_property
    def sound(self) -> Array:
        """Whether each candidate was scored on these folds, and never failed."""
        return self.on_folds & np.isfinite(self.means) & ~self.failed.any(axis=1)

    @cached_property
    def finishers(self) -> Array:
        """The sound candidates that saw every fold that the winner saw, and the winner."""
        complete = self.sound & self.done[:, self.done[self.winner]].all(axis=1)
        return np.union1d(np.flatnonzero(complete), [self.winner])

    def reordered(self, order: Array) -> "Evidence":
        """Return the evidence with its candidates in another order."""
        moved: dict[str, Any] = {
            name: getattr(self, name)[order] for name in (*_ARRAYS, "searches", "finished")
        }
        moved |= {name: [getattr(self, name)[i] for i in order] for name in _LISTS}
        if self.held_out:
            moved["held_out"] = replace(self.held_out, predictions=self.held_out.predictions[order])
        return replace(self, **moved, winner=int(np.argsort(order)[self.winner]))


def concatenate(parts: Sequence[Evidence]) -> Evidence:
    """Join searches made on the same folds. The best of their winners wins.

    Candidates keep their order, so those of the second search follow those of the first.
    """
    if len(parts) == 1:
        return parts[0]
    _check_alike(parts)
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS
    }
    for name in _LISTS:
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


def _standing(evidence: Evidence) -> tuple[int, float]:
    return evidence.done[evidence.winner].sum(), evidence.means[evidence.winner]


def _end_to_end(counts: list[Array], gap: int) -> Array:
    starts = np.cumsum([0, *(np.nan_to_num(each).max() + gap for each in counts[:-1])])
    return np.concatenate([each + start for each, start in zip(counts, starts, strict=True)])


def _check_alike(parts: Sequence[Evidence]) -> None:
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


def join_predictions(parts: list[HeldOut | None]) -> HeldOut | None:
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


def plain_params(candidates: Sequence[Params]) -> list[Params]:
    """Return parameters as JSON values, with the ``repr`` of any that are not."""
    texts: dict[int, str] = {}  # an estimator's repr is slow, and grids repeat their values
    namesakes: dict[str, dict[str, int]] = {}  # such as lambdas, which differ only in address

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float):
            return value if isfinite(value) else repr(value)
        if value is None or isinstance(value, int | str):
            return value
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if id(value) not in texts:
            full = " ".join(full_repr(value).split())
            alike = namesakes.setdefault(text := without_addresses(full), {})
            place = alike.setdefault(full, len(alike) + 1)
            texts[id(value)] = text if place == 1 else f"{text} #{place}"
        return texts[id(value)]

    return [{name: plain(value) for name, value in params.items()} for params in candidates]
