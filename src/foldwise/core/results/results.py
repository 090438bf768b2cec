"""What a finished search knows, as plain data that outlives the search."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from foldwise._typing import CVResults, Floats, Indices, Mask, Params
from foldwise.core.cv.plan import CVPlan
from foldwise.core.finding import Finding
from foldwise.core.metrics.metric import Metric
from foldwise.core.metrics.scorers import deciding_metric
from foldwise.core.results.out_of_fold import OutOfFold
from foldwise.core.results.ranking import ScoreTable

Rule = Literal["best", "simplest", "custom"]
# By family, then hyperparameter: the least and greatest valid value, None where open.
Bounds = dict[str, dict[str, list[float | None]]]

# The fields with one entry for each candidate, apart from counts that run on.
ARRAYS = ("scores", "train_scores", "done", "failed", "fit_time", "rounds", "on_folds")
LISTS = ("params", "causes", "families")


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchResults(ScoreTable):
    """The deciding metric's results of a search, or of several searches on the same folds.

    Candidates are numbered as in ``cv_results_``. Rounds of halving that it leaves out follow.

    Attributes
    ----------
    metric : Metric
    cv : CVPlan
    params : list of dict
    train_scores : ndarray of shape (candidates, folds)
    causes : list of str
        Why each candidate failed; empty if it did not.
    fit_time, finished : ndarray of shape (candidates,)
        Mean seconds for a fit, and seconds from the start to the last score; NaN if unknown.
    families : list of str
        Each candidate's kind of model. Hyperparameters are compared only within one.
    searches : ndarray of shape (candidates,)
        Which search tried each candidate, from 0.
    on_folds : ndarray of shape (candidates,)
        Whether each was scored on the winner's folds, rather than in another round.
    winner : int
    rule : {"best", "simplest", "custom"}
        How the winner was chosen.
    out_of_fold : OutOfFold or None
    baseline : float or None
        The best constant prediction's score, where there are no predictions to give it.
    chance : float or None
        The score of guessing among the classes, which no baseline is below.
    limits : dict
        By family, then hyperparameter: the least and greatest valid value, None where open.
    findings : list of Finding
        What was found out while the search was at hand.
    overlap : float
        The share of the last round's rows that the round before it saw.
    """

    metric: Metric
    cv: CVPlan
    params: list[Params]
    train_scores: Floats
    causes: list[str]
    fit_time: Floats
    finished: Floats
    families: list[str]
    searches: Indices
    on_folds: Mask
    winner: int
    rule: Rule = "best"
    out_of_fold: OutOfFold | None = None
    baseline: float | None = None
    chance: float | None = None
    limits: Bounds = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    overlap: float = 1.0

    @classmethod
    def of(cls, table: ScoreTable, params: list[Params], cv: CVPlan) -> Self:
        """Return the results of a search of which only the scores are known. Rank 1 wins."""
        n, winner = len(params), int(table.ranks.argmin())
        return cls(
            table.scores,
            table.done,
            table.failed | table.done & np.isnan(table.scores),
            table.rounds,
            metric=Metric("score"),
            cv=cv,
            params=params,
            train_scores=np.full(table.scores.shape, np.nan),
            causes=[""] * n,
            fit_time=np.full(n, np.nan),
            finished=np.full(n, np.nan),
            families=[""] * n,
            searches=np.zeros(n, np.intp),
            on_folds=table.rounds == table.rounds[winner],
            winner=winner,
        )

    @classmethod
    def from_cv_results(cls, results: CVResults, requested: str | None, cv: object = None) -> Self:
        """Read ``cv_results_``, given the metric that was requested and the search's splitter."""
        key, n = deciding_metric(metric_names(results), requested), len(results["params"])
        scores, train = (_split_scores(results, f"{side}_{key}") for side in ("test", "train"))
        n_splits = scores.shape[1]
        done = (
            ~np.isnan(scores)
            | (np.asarray(results.get("n_folds", n_splits)) == n_splits)[..., None]
        )
        rounds = np.asarray(results.get("iter", [0] * n))
        table = ScoreTable(scores, done, np.zeros_like(done), rounds)
        known = cls.of(table, list(results["params"]), CVPlan.without_rows(cv, n_splits))
        return replace(
            known,
            metric=Metric(key),
            train_scores=train if train.size else known.train_scores,
            fit_time=np.asarray(results.get("mean_fit_time", known.fit_time), float),
        )

    @property
    def winners_folds(self) -> Mask:
        """The folds that the winner saw."""
        return np.asarray(self.done[self.winner])

    @cached_property
    def finishers(self) -> Indices:
        """The valid candidates that saw every fold that the winner saw, and the winner."""
        finished = self.valid & self.on_folds & self.done[:, self.winners_folds].all(axis=1)
        return np.union1d(np.flatnonzero(finished), [self.winner])

    @property
    def order(self) -> Indices:
        """The candidates from the winner down."""
        behind = np.arange(len(self.params)) != self.winner
        return np.lexsort((self.ranks, ~(self.valid & self.on_folds), behind))

    def reordered(self, order: Indices) -> Self:
        """Return the results with the candidates in another order."""
        moved: Params = {
            name: getattr(self, name)[order] for name in (*ARRAYS, "searches", "finished")
        }
        moved |= {name: [getattr(self, name)[i] for i in order] for name in LISTS}
        if known := self.out_of_fold:
            moved["out_of_fold"] = replace(known, predictions=known.predictions[order])
        return replace(self, **moved, winner=int(np.argsort(order)[self.winner]))


def metric_names(results: CVResults) -> list[str]:
    """List the metrics of ``cv_results_``."""
    return [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]


def _split_scores(results: CVResults, key: str) -> Floats:
    """Return the (candidates, folds) scores under a key such as ``"test_score"``."""
    columns: list[Floats] = []
    while (column := results.get(f"split{len(columns)}_{key}")) is not None:
        columns.append(column)
    return np.array(columns, float).T
