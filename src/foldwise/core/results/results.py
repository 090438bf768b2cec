"""What a finished search knows, as plain data that outlives the search."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from foldwise.core.finding import Finding
from foldwise.core.metrics.formulas import Metric
from foldwise.engine.evaluations import mean_where
from foldwise.engine.problem import Array, Fold, Params

Rule = Literal["best", "simplest", "custom"]

# The fields with one entry for each candidate, apart from counts that run on.
ARRAYS = ("scores", "train_scores", "done", "failed", "fit_time", "rounds", "on_folds")
LISTS = ("params", "causes", "families")


@dataclass(frozen=True, eq=False)
class OutOfFold:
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

    def only(self, entries: Array, candidates: Array | None = None) -> "OutOfFold":
        """Return some entries, of some candidates or all."""
        P = self.predictions.take(entries, axis=1)
        columns = (self.rows, self.fold, self.target, self.weights, self.units)
        rows, fold, target, weights, units = (column[entries] for column in columns)
        P = P if candidates is None else P[candidates]
        return OutOfFold(self.metric, rows, fold, target, weights, units, P)


@dataclass(frozen=True, eq=False)
class SearchResults:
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
    held_out : OutOfFold or None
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
    held_out: OutOfFold | None = None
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

    def reordered(self, order: Array) -> "SearchResults":
        """Return the evidence with its candidates in another order."""
        moved: dict[str, Any] = {
            name: getattr(self, name)[order] for name in (*ARRAYS, "searches", "finished")
        }
        moved |= {name: [getattr(self, name)[i] for i in order] for name in LISTS}
        if self.held_out:
            moved["held_out"] = replace(self.held_out, predictions=self.held_out.predictions[order])
        return replace(self, **moved, winner=int(np.argsort(order)[self.winner]))
