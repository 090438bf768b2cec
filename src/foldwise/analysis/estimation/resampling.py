"""The one resampler: how the candidates' scores would move on another sample of the same size.

Each unit (a row, a group, a block of time or a fold) has an influence on each candidate's score.
Counting unit ``i`` ``m[i]`` times moves the scores by ``influence @ (m - 1)``, so a whole
bootstrap is one matrix product. The influences come from predictions, from split scores, or from
scoring resampled rows again. The verdict, racing, nested cross-validation, comparisons and a
study's test interval all start here.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf, sqrt

import numpy as np
from scipy import special

from foldwise._typing import Floats, Indices, Mask
from foldwise.analysis.estimation.pooling import poolable, pooled_influence
from foldwise.core.cv.plan import CVPlan, Unit
from foldwise.core.metrics.formulas import RocAuc
from foldwise.core.results.out_of_fold import OutOfFold
from foldwise.core.results.results import SearchResults

# A row is scored in one fold and trained on in the others, which multiplies the variance that
# held-out rows show by up to two: the covariance of two rows' losses is at most their variance.
DEPENDENCE = 2.0
# In time, of two rows only the earlier trains the other's model. But blocks depend on their
# neighbours too, which doubles the variance of those this many rows long.
_DEPENDENCE_IN_TIME, _SHORT_BLOCK = 1.5, 10
# For the area under the ROC curve, a row is ranked against several.
_PAIRS_PER_ROW = 3
_NEARLY_ALL = 0.999
_MAX_UNITS = 500
_MAX_PREDICTIONS = 6_000_000
_CHUNK = 200_000
DRAWS = 1000
# Scoring again is slow, so it gets fewer draws, the fewer the more rows there are.
_RESCORED_ROWS, _RESCORINGS, _DRAWS_PER_UNIT = 4_000_000, (80, 200), 4


@dataclass(frozen=True)
class SamplingError:
    """Some candidates' scores, and how they vary with the sample.

    Attributes
    ----------
    scores : ndarray of shape (candidates,)
    influence : ndarray of shape (candidates, units)
    unit : {"rows", "groups", "blocks of time", "folds"}
    inflation : float
        The true variance over the sum of the squared influences.
    sample_size : float
        How many independent rows stand behind a score, at least.
    effective_units : float
        How many units carry its error, where a rare class leaves fewer than all.
    """

    scores: Floats
    influence: Floats
    unit: Unit
    inflation: float
    sample_size: float = inf
    effective_units: float = inf

    @property
    def n_units(self) -> int:
        """The number of units."""
        return int(self.influence.shape[1])

    @property
    def degrees_of_freedom(self) -> float:
        """Those of a standard error."""
        return min(self.n_units, max(self.effective_units, 2)) - 1

    def standard_errors(self, against: int | None = None) -> Floats:
        """Return each score's standard error, or that of its difference from one of them."""
        influence = self.influence if against is None else self.influence - self.influence[against]
        return np.asarray(np.sqrt(self.inflation * np.einsum("ij,ij->i", influence, influence)))

    def tail_degrees_of_freedom(self, weights: Floats) -> float:
        """Return the degrees of freedom left when a few units carry most of a mixture's error."""
        squares = (weights @ self.influence) ** 2
        spread = squares.var() * len(squares)
        return min(
            self.degrees_of_freedom, max(2, 2 * squares.sum() ** 2 / spread) if spread else inf
        )

    def critical_value(self, level: float = 0.95) -> float:
        """Return how many standard errors a one-sided test needs."""
        degrees = self.degrees_of_freedom
        return float(special.stdtrit(degrees, level)) if degrees else 0.0

    def margins(self, against: int) -> Floats:
        """Return the gap to one candidate that a one-sided paired test at 5% needs to see."""
        return self.standard_errors(against) * self.critical_value()


@lru_cache(maxsize=4)
def bootstrap_weights(n_units: int) -> tuple[Floats, Floats]:
    """Return each unit's weight in and out of the bag, for each draw that leaves some out."""
    if n_units == 1:
        return np.ones((DRAWS, 1)), np.ones((DRAWS, 1))
    n_draws = DRAWS * (1 if n_units > 25 else 3)
    drawn = np.random.default_rng(0).integers(n_units, size=(n_draws, n_units))
    drawn += n_units * np.arange(n_draws)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    counts = counts[(counts == 0).any(axis=1)][:DRAWS]
    return counts.astype(float), (counts == 0) / (counts == 0).mean(axis=1, keepdims=True)


def error_from_folds(scores: Floats, cv: CVPlan) -> SamplingError:
    """Resample the folds of (candidates, folds) scores, with Nadeau and Bengio's correction."""
    k, means = scores.shape[1], scores.mean(axis=1)
    influence = (scores - means[:, None]) / sqrt(max(k * (k - 1), 1))
    if k > _MAX_UNITS:
        influence = np.add.reduceat(influence, np.arange(_MAX_UNITS) * k // _MAX_UNITS, axis=1)
    return SamplingError(means, influence, "folds", 1 + k * cv.test_ratio, cv.n_tested)


def error_from_predictions(predictions: OutOfFold, cv: CVPlan, means: Floats) -> SamplingError:
    """Resample the rows that were predicted. `means` stand in where these cannot give a score."""
    metric, used = predictions.metric, np.unique(predictions.fold)
    sampled = len(predictions.rows) / sum(len(cv.folds[i].test) for i in used.tolist())
    unit, units = cv.resampling_units(predictions.rows, _MAX_UNITS)
    order = units.argsort(kind="stable")
    starts = np.flatnonzero(np.r_[True, np.diff(units[order]) > 0])
    predictions = poolable(predictions, cv)
    n_parts = min(-(-predictions.predictions.size // _CHUNK), len(means))
    scores, influences = [], []
    for P in np.array_split(predictions.predictions, n_parts):
        score, influence = pooled_influence(replace(predictions, predictions=P))
        scores.append(score)
        influences.append(np.add.reduceat(influence.take(order, axis=1), starts, axis=1))
    pooled = np.concatenate(scores)
    trusted = np.isfinite(pooled) & (sampled > _NEARLY_ALL)
    scale = sqrt(sampled * len(starts) / max(len(starts) - 1, 1))
    inflation = DEPENDENCE if len(used) > 1 else 1.0
    if unit == "blocks of time" and len(used) > 1:
        block = len(predictions.rows) / sampled / len(starts)
        inflation = max(_DEPENDENCE_IN_TIME, 1 + _SHORT_BLOCK / block)
    sample_size, effective = metric.denominator(
        predictions.target, predictions.units, metric.positive
    )
    sample_size *= _PAIRS_PER_ROW if isinstance(metric, RocAuc) else 1
    return SamplingError(
        np.where(trusted, pooled, means),
        np.nan_to_num(np.concatenate(influences), posinf=0, neginf=0) * scale,
        unit,
        inflation,
        sample_size / sampled / inflation,
        effective,
    )


def error_from_scorer(score: Callable[[Indices], float], cv: CVPlan) -> SamplingError:
    """Resample the test rows of a single split, for a metric with no influence function.

    `score` is given positions among those rows. Regressing its answers on how often each unit was
    drawn gives the influences (Davison and Hinkley 1997, section 2.7.4).
    """
    rows = cv.folds[0].test
    positions, n_draws = np.arange(len(rows)), np.clip(_RESCORED_ROWS // len(rows), *_RESCORINGS)
    unit, units = cv.resampling_units(rows, n_draws // _DRAWS_PER_UNIT)
    n_units = int(units.max()) + 1
    counts = bootstrap_weights(n_units)[0][:n_draws].astype(int)
    scores = np.array([score(np.repeat(positions, each[units])) for each in counts])
    counts, scores = counts[np.isfinite(scores)], scores[np.isfinite(scores)]
    influence = np.full(n_units, np.nan)
    if len(scores) > n_units:
        influence = np.linalg.lstsq(counts - counts.mean(axis=0), scores - scores.mean())[0]
    inflation = n_units / max(n_units - 1, 1)
    return SamplingError(np.array([score(positions)]), influence[None], unit, inflation, len(rows))


def usable_predictions(
    results: SearchResults, candidates: Indices, folds: Mask | None = None
) -> OutOfFold | None:
    """Return some predictions on the marked folds, or the winner's; thinned if they are many."""
    predictions, winner = results.out_of_fold, results.winner
    if predictions is None or not results.valid[winner]:
        return None
    wanted = (results.done[winner] if folds is None else folds)[predictions.fold]
    wanted &= predictions.weights > 0
    share = _MAX_PREDICTIONS / (len(candidates) * predictions.predictions[0].size)
    if share < 1:
        units, codes = np.unique(predictions.units, return_inverse=True)
        draws = np.random.default_rng(0).random(len(units))
        wanted &= (draws < max(share, _MAX_UNITS / len(units)))[codes]
    if len(np.unique(predictions.units[wanted])) < 2:
        return None
    return predictions.only(np.flatnonzero(wanted), candidates)
