"""The table that the engine fills: every outcome of some candidates on one set of folds."""

from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from foldwise._typing import Floats, Indices, Mask, Params, Scores
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.formulas import VectorizedMetric
from foldwise.core.metrics.scorers import deciding_metric
from foldwise.core.results.out_of_fold import OutOfFold
from foldwise.core.results.ranking import ScoreTable
from foldwise.engine.outcome import Outcome
from foldwise.engine.planning.steps import Chain, Chains
from foldwise.engine.scoring.predictions import Predictions
from foldwise.engine.scoring.scoring import FailedScore

_COLUMNS = {"done": False, "failed": False, "fit_time": 0.0, "score_time": 0.0, "finished": np.nan}


class Evaluations:
    """Candidates by folds. Candidates can be added, and cells fill as outcomes arrive.

    Attributes
    ----------
    done, failed, fit_time, score_time, finished : ndarray of shape (candidates, folds)
        A cell has `failed` if its fit or the deciding scorer raised. `finished` holds the seconds
        from the table's creation to each outcome.
    metric : VectorizedMetric or None
        The deciding metric, if its predictions are kept.
    errors, collected : dict
        By ``(candidate, fold)``: why a fit failed, and what the problem's ``collect`` gave.
    """

    done: Mask
    failed: Mask
    fit_time: Floats
    score_time: Floats
    finished: Floats

    def __init__(self, chains: Chains, cv: CVPlan) -> None:
        self.scoring, self.problem = chains.scoring, chains.problem
        self.cv, self.folds = cv, cv.folds
        # How many candidates there will be in the end, where that is known to be more.
        self.expected = 0
        self.chains: list[Chain] = []
        self.errors: dict[tuple[int, int], str] = {}
        self.collected: dict[tuple[int, int], Any] = {}
        self.predictions = Predictions(cv)
        self.multimetric = self.timed_out = False
        self.metric: VectorizedMetric | None = None
        self._metrics: set[VectorizedMetric | None] = set()
        self._make_chain = chains.chain
        self._scores: dict[tuple[str, str], Floats] = {}
        self._start = perf_counter()
        for name, blank in _COLUMNS.items():
            setattr(self, name, np.full((0, cv.n_splits), blank))

    @property
    def params(self) -> list[Params]:
        """Each candidate's hyperparameters."""
        return [chain.params for chain in self.chains]

    def add(self, candidates: Iterable[Params]) -> range:
        """Add candidates, refusing any unknown hyperparameter, and return their indices."""
        before = len(self.chains)
        self.chains += [self._make_chain(params) for params in candidates]
        shape = (len(self.chains) - before, len(self.folds))
        for name, blank in _COLUMNS.items():
            setattr(self, name, np.concatenate([getattr(self, name), np.full(shape, blank)]))
        for key, scores in self._scores.items():
            self._scores[key] = np.concatenate([scores, np.full(shape, np.nan)])
        models = {chain.steps[-1].fit_key: chain.steps[-1] for chain in self.chains[before:]}
        self._metrics |= {self.scoring.kept_metric(step.estimator) for step in models.values()}
        # A model that cannot give such predictions will probably fail, at no cost to the others.
        metrics = self._metrics - {None}
        self.metric = metrics.pop() if len(metrics) == 1 else None
        self.predictions.expect(self.metric, len(self.chains))
        return range(before, len(self.chains))

    def record(self, outcomes: Sequence[Outcome]) -> None:
        """Fill in cells."""
        if not outcomes:
            return
        rows, folds, test, train, fit_time, score_time, predictions, errors, late, collected = zip(
            *outcomes, strict=True
        )
        cells = np.array(rows), np.array(folds)
        self.fit_time[cells], self.score_time[cells] = fit_time, score_time
        self.finished[cells] = perf_counter() - self._start
        self._record_scores("test", cells, test)
        self._record_scores("train", cells, train)
        self.predictions.record(rows, folds, predictions)
        if any(errors) or self.problem.collect:
            self.timed_out |= any(late)
            for row, fold, error, result in zip(rows, folds, errors, collected, strict=True):
                self.collected[row, fold] = result
                if error:
                    self.errors[row, fold], self.failed[row, fold] = error, True
        self.done[cells] = True

    def _record_scores(
        self, side: str, cells: tuple[Indices, Indices], scores: Sequence[Scores | None]
    ) -> None:
        kinds = set(map(type, scores)) - {type(None)}
        named = [each for each in scores if isinstance(each, dict)] if dict in kinds else []
        self.multimetric |= bool(named)
        for name in named[0] if named else ["score"] * bool(kinds):
            if (side, name) not in self._scores:
                self._scores[side, name] = np.full(self.done.shape, np.nan)
            values = [s[name] if isinstance(s, dict) else s for s in scores] if named else scores
            self._scores[side, name][cells] = np.array(values, dtype=float)
            if side == "test" and (named or FailedScore in kinds) and name == self.deciding_name:
                self.failed[cells] = [type(value) is FailedScore for value in values]

    @property
    def names(self) -> list[str]:
        """The metrics' names; a single one is called ``"score"``."""
        return [name for side, name in self._scores if side == "test"] or list(self.scoring.scorers)

    @property
    def deciding_name(self) -> str:
        """The name of the metric that decides."""
        return deciding_metric(self.names, self.problem.requested_metric)

    def scores(self, name: str | None = None, side: str = "test") -> Floats:
        """Return one metric's (candidates, folds) scores; by default, the deciding one's."""
        scores = self._scores.get((side, name or self.deciding_name))
        scores = np.full(self.done.shape, np.nan) if scores is None else scores.copy()
        if self.errors:
            scores[tuple(np.transpose(list(self.errors)))] = self.problem.error_score
        return scores

    def ranking(self) -> ScoreTable:
        """Return the deciding metric's scores as they stand, with their ranking."""
        rounds = np.zeros(len(self.chains), np.intp)
        return ScoreTable(self.scores(), self.done.copy(), self.failed.copy(), rounds)

    def out_of_fold(self, candidates: Iterable[int], folds: Iterable[int]) -> OutOfFold | None:
        """Gather some candidates' predictions on some folds, unless a valid one lacks them."""
        metric, weighted, chosen = self.metric, self.scoring.weighted, np.array(list(candidates))
        if metric is None or weighted is None:
            return None
        scored, blocks = (self.done & self.ranking().valid[:, None])[chosen], []
        for fold in sorted(folds):
            if len(places := np.flatnonzero(scored[:, fold])):
                if (kept := self.predictions.of(fold, chosen[places].tolist())) is None:
                    return None
                blocks.append((fold, places, *kept))
        if not blocks:
            return None
        numbers, _, tested, arrays = zip(*blocks, strict=True)
        rows, sizes = np.concatenate(tested), [len(each) for each in tested]
        shape = (len(chosen), len(rows), *arrays[0].shape[2:])
        predictions = np.zeros(shape, np.result_type(*{array.dtype for array in arrays}))
        for (_, places, _, array), end in zip(blocks, np.cumsum(sizes), strict=True):
            predictions[places, end - array.shape[1] : end] = array
        weights = np.ones(len(rows))
        if weighted[self.deciding_name]:
            weights = np.asarray(self.problem.score_params["sample_weight"], float)[rows]
        target, units = self.scoring.target.read_by(metric)[rows], self.cv.independent_units(rows)
        return OutOfFold(
            metric, rows, np.repeat(numbers, sizes), target, weights, units, predictions
        )
