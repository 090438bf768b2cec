"""The table of outcomes that results, racing, verdicts and reports all read."""

from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from foldwise.core.metrics.formulas import Metric
from foldwise.engine.outcome import Outcome
from foldwise.engine.planning.steps import Chain, Chains
from foldwise.engine.problem import Array, Fold, Params
from foldwise.engine.scoring.predictions import Predictions
from foldwise.engine.scoring.scoring import Scoring

_COLUMNS = {"done": False, "failed": False, "fit_time": 0.0, "score_time": 0.0, "finished": np.nan}


class Evaluations:
    """Candidates by folds. Candidates can be added; cells fill as outcomes arrive.

    Attributes
    ----------
    done, failed, fit_time, score_time, finished : ndarray of shape (candidates, folds)
        `finished` holds the seconds from the table's creation to each outcome.
    metric : Metric or None
        The fast form of the metric whose predictions are kept, if all candidates share one.
    errors, collected : dict
        By ``(candidate, fold)``: why a fit failed, and what the problem's ``collect`` gave.
    """

    done: Array
    failed: Array
    fit_time: Array
    score_time: Array
    finished: Array

    def __init__(self, chains: Chains, folds: Sequence[Fold]) -> None:
        self.scoring: Scoring = chains.scoring
        self.folds = folds
        # How many candidates there will be in the end, where that is known to be more.
        self.expected = 0
        self.chains: list[Chain] = []
        self.errors: dict[tuple[int, int], str] = {}
        self.collected: dict[tuple[int, int], Any] = {}
        self.predictions = Predictions(self.scoring, folds)
        self.multimetric = False
        self.metric: Metric | None = None
        self._make_chain = chains.chain
        self._scores: dict[tuple[str, str], Array] = {}
        self._start = perf_counter()
        for name, blank in _COLUMNS.items():
            setattr(self, name, np.full((0, len(folds)), blank))

    @property
    def params(self) -> list[Params]:
        """Each candidate's parameters."""
        return [chain.params for chain in self.chains]

    @property
    def main_name(self) -> str:
        """The name of the metric that decides."""
        name, names = self.scoring.problem.kept_metric, self.names()
        return name if name in names else names[0]

    def add(self, candidates: Iterable[Params]) -> range:
        """Add candidates, refusing any unknown parameter, and return their indices."""
        before = len(self.chains)
        self.chains += [self._make_chain(params) for params in candidates]
        shape = (len(self.chains) - before, len(self.folds))
        for name, blank in _COLUMNS.items():
            setattr(self, name, np.concatenate([getattr(self, name), np.full(shape, blank)]))
        for key, scores in self._scores.items():
            self._scores[key] = np.concatenate([scores, np.full(shape, np.nan)])
        models = {chain.steps[-1].fit_key: chain.steps[-1] for chain in self.chains[before:]}
        metrics = {self.scoring.kept_metric(step.estimator) for step in models.values()}
        metrics |= {self.metric} if before else set()
        self.metric = metrics.pop() if len(metrics) == 1 else None
        self.predictions.expect(self.metric, len(self.chains))
        return range(before, len(self.chains))

    def record(self, outcomes: Sequence[Outcome]) -> None:
        """Fill in cells."""
        if not outcomes:
            return
        rows, folds, test, train, fit_time, score_time, predictions, errors, _, collected = zip(
            *outcomes, strict=True
        )
        cells = np.array(rows), np.array(folds)
        self.fit_time[cells], self.score_time[cells] = fit_time, score_time
        self.finished[cells] = perf_counter() - self._start
        self._record_scores("test", cells, test)
        self._record_scores("train", cells, train)
        self.predictions.record(rows, folds, predictions)
        if any(errors) or self.scoring.problem.collect:
            for row, fold, error, result in zip(rows, folds, errors, collected, strict=True):
                self.collected[row, fold] = result
                if error:
                    self.errors[row, fold], self.failed[row, fold] = error, True
        self.done[cells] = True

    def _record_scores(self, side: str, cells: tuple[Array, Array], scores: Sequence[Any]) -> None:
        kinds = set(map(type, scores)) - {type(None)}
        named = [each for each in scores if isinstance(each, dict)] if dict in kinds else []
        self.multimetric |= bool(named)
        for name in named[0] if named else ["score"] * bool(kinds):
            if (side, name) not in self._scores:
                self._scores[side, name] = np.full(self.done.shape, np.nan)
            values = (
                [each[name] if isinstance(each, dict) else each for each in scores]
                if named
                else scores
            )
            self._scores[side, name][cells] = np.array(values, dtype=float)

    def names(self) -> list[str]:
        """List the metrics' names; a single one is called ``"score"``."""
        return [name for side, name in self._scores if side == "test"] or list(self.scoring.scorers)

    def scores(self, name: str = "score", side: str = "test") -> Array:
        """Return (candidates, folds) scores: ``error_score`` if failed, NaN if not evaluated."""
        scores = self._scores.get((side, name))
        scores = np.full(self.done.shape, np.nan) if scores is None else scores.copy()
        if self.errors:
            scores[self.failed] = self.scoring.problem.error_score
        return scores

    def means(self, name: str = "score", side: str = "test") -> Array:
        """Return each candidate's mean score over the folds that it was evaluated on."""
        return mean_where(self.scores(name, side), self.done)

    def projected(self) -> Array:
        """Return the finishers' means and, for the others, the means that they were heading for.

        That is the leader's mean, less the gap to it on the folds seen, and always below it.
        """
        scores, leader = self.scores(self.main_name), self.leader()
        if leader is None:
            return np.full(len(scores), np.nan)
        row, best, _ = leader
        heading = best + mean_where(scores - np.nan_to_num(scores[row], nan=best), self.done)
        heading = np.minimum(heading, np.nextafter(best, -np.inf))
        means = np.where(self.done.all(axis=1), mean_where(scores, self.done), heading)
        return np.where(self.failed.any(axis=1), np.nan, means)

    def finishers(self) -> Array:
        """Mark the candidates with a finite score from a sound fit on every fold."""
        sound = self.done & ~self.failed & np.isfinite(self.scores(self.main_name))
        return np.asarray(sound.all(axis=1))

    def leader(self) -> tuple[int, float, int] | None:
        """Return the best of the candidates seen on most folds, its mean, and that number."""
        means = self.means(self.main_name)
        seen = np.where(np.isfinite(means) & ~self.failed.any(axis=1), self.done.sum(axis=1), 0)
        if not seen.any():
            return None
        best = int(np.where(seen == seen.max(), means, -np.inf).argmax())
        return best, float(means[best]), int(seen[best])


def mean_where(values: Array, done: Array) -> Array:
    """Average each row over its finished cells; NaN if there are none."""
    with np.errstate(invalid="ignore"):
        return np.where(done, values, 0).sum(axis=1) / done.sum(axis=1)  # type: ignore[no-any-return]
