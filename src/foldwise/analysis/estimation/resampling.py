"""How the candidates' scores would move on another sample of the same size.

Each unit (a row, a group, a block of time or a fold) has an effect on each candidate's score.
Counting unit ``i`` ``m[i]`` times moves the scores by ``effects @ (m - 1)``, so a whole
bootstrap is one matrix product.
"""

from dataclasses import dataclass, replace
from math import inf, sqrt

import numpy as np
from scipy import special

from foldwise.analysis.estimation.pooling import poolable, pooled_effects
from foldwise.core.metrics.formulas import R2, Confusion, MeanLoss, RocAuc
from foldwise.core.results.results import OutOfFold, SearchResults
from foldwise.engine.problem import Array, Fold

# A row is scored in one fold and trained on in the others, which multiplies the variance that
# held-out rows show by up to two: the covariance of two rows' losses is at most their variance.
DEPENDENCE = 2.0
# In time, of two rows only the earlier trains the other's model. But blocks depend on their
# neighbours too, which doubles the variance of those this many rows long.
_DEPENDENCE_IN_TIME, _SHORT_BLOCK = 1.5, 10
_NEARLY_ALL = 0.999
_MAX_UNITS = 500
_MAX_PREDICTIONS = 6_000_000
_CHUNK = 200_000


@dataclass(frozen=True)
class SamplingError:
    """Some candidates' scores and their sampling error.

    Attributes
    ----------
    scores : ndarray of shape (candidates,)
    effects : ndarray of shape (candidates, units)
    unit : {"rows", "groups", "blocks of time", "folds"}
    inflation : float
        The true variance over the sum of the squared effects.
    trials : float
        How many independent rows stand behind a score, at least.
    deciding : float
        How many units carry its error, where a rare class leaves fewer than all.
    """

    scores: Array
    effects: Array
    unit: str
    inflation: float
    trials: float = inf
    deciding: float = inf

    @property
    def n_units(self) -> int:
        """The number of units."""
        return int(self.effects.shape[1])

    @property
    def freedom(self) -> float:
        """The degrees of freedom of a standard error."""
        return min(self.n_units, max(self.deciding, 2)) - 1

    def errors(self, against: int | None = None) -> Array:
        """Return each score's standard error, or that of its difference from one of them."""
        effects = self.effects if against is None else self.effects - self.effects[against]
        return np.sqrt(self.inflation * np.einsum("ij,ij->i", effects, effects))  # type: ignore[no-any-return]

    def tail_freedom(self, weights: Array) -> float:
        """Return the degrees of freedom left when a few units carry most of a mixture's error."""
        squares = (weights @ self.effects) ** 2
        spread = squares.var() * len(squares)
        return (
            min(self.freedom, max(2, 2 * squares.sum() ** 2 / spread)) if spread else self.freedom
        )

    def critical(self) -> float:
        """Return how many standard errors a one-sided test at 5% needs."""
        return float(special.stdtrit(self.freedom, 0.95)) if self.freedom else 0.0

    def margins(self, against: int) -> Array:
        """Return the gap to one candidate that a one-sided paired test needs to see."""
        return self.errors(against) * self.critical()


def fold_noise(scores: Array, test_ratio: float, folds: list[Fold] | None = None) -> SamplingError:
    """Read the noise from split scores, with Nadeau and Bengio's correction for overlap."""
    k, means = scores.shape[1], scores.mean(axis=1)
    effects = (scores - means[:, None]) / sqrt(max(k * (k - 1), 1))
    if k > _MAX_UNITS:
        effects = np.add.reduceat(effects, np.arange(_MAX_UNITS) * k // _MAX_UNITS, axis=1)
    trials = min(folds[0].n_rows, sum(len(fold.test) for fold in folds)) if folds else inf
    return SamplingError(means, effects, "folds", 1 + k * test_ratio, trials)


def paired_noise(evidence: SearchResults) -> SamplingError:
    """Return the noise by which finishers are compared: that of the folds, unless they are few.

    A ``refit`` rule sees only split scores, so under plain k-fold it finds the same plateau.
    """
    rivals, seen = evidence.finishers, evidence.done[evidence.winner]
    if seen.sum() < 4 and (held_out := usable_predictions(evidence, rivals)):
        return evidence_noise(evidence, held_out, evidence.means[rivals])
    return fold_noise(evidence.scores[rivals][:, seen], evidence.test_ratio)


def usable_predictions(
    evidence: SearchResults, candidates: Array, folds: Array | None = None
) -> OutOfFold | None:
    """Return some predictions on the marked folds, or the winner's; thinned if they are many."""
    held_out, winner = evidence.held_out, evidence.winner
    if held_out is None or evidence.failed[winner].any():
        return None
    wanted = (evidence.done[winner] if folds is None else folds)[held_out.fold]
    wanted &= held_out.weights > 0
    share = _MAX_PREDICTIONS / (len(candidates) * held_out.predictions[0].size)
    if share < 1:
        units, codes = np.unique(held_out.units, return_inverse=True)
        draws = np.random.default_rng(0).random(len(units))
        wanted &= (draws < max(share, _MAX_UNITS / len(units)))[codes]
    if len(np.unique(held_out.units[wanted])) < 2:
        return None
    return held_out.only(np.flatnonzero(wanted), candidates)


def evidence_noise(evidence: SearchResults, held_out: OutOfFold, means: Array) -> SamplingError:
    """Read the noise from predictions on a search's folds."""
    assert evidence.folds
    return row_noise(held_out, evidence.folds, evidence.ordered, means)


def row_noise(held_out: OutOfFold, folds: list[Fold], ordered: bool, means: Array) -> SamplingError:
    """Read the noise from predictions. `means` stand in where these cannot give a score."""
    used = [folds[i] for i in np.unique(held_out.fold)]
    sampled = len(held_out.rows) / sum(len(fold.test) for fold in used)
    unit, units = _units(held_out, used, ordered)
    order = units.argsort(kind="stable")
    starts = np.flatnonzero(np.r_[True, np.diff(units[order]) > 0])
    held_out = poolable(held_out, folds, ordered)
    n_parts = min(-(-held_out.predictions.size // _CHUNK), len(means))
    scores, effects = [], []
    for P in np.array_split(held_out.predictions, n_parts):
        score, effect = pooled_effects(replace(held_out, predictions=P))
        scores.append(score)
        effects.append(np.add.reduceat(effect.take(order, axis=1), starts, axis=1))
    pooled = np.concatenate(scores)
    trusted = np.isfinite(pooled) & (sampled > _NEARLY_ALL)
    scale = sqrt(sampled * len(starts) / max(len(starts) - 1, 1))
    inflation = DEPENDENCE if len(used) > 1 else 1.0
    if unit == "blocks of time" and len(used) > 1:
        block = len(held_out.rows) / sampled / len(starts)
        inflation = max(_DEPENDENCE_IN_TIME, 1 + _SHORT_BLOCK / block)
    trials, deciding = _trials(held_out)
    return SamplingError(
        np.where(trusted, pooled, means),
        np.nan_to_num(np.concatenate(effects), posinf=0, neginf=0) * scale,
        unit,
        inflation,
        trials / sampled / inflation,
        deciding,
    )


def _units(held_out: OutOfFold, folds: list[Fold], ordered: bool) -> tuple[str, Array]:
    """Name the unit, and number each entry's. Many are merged at random into fewer."""
    names, units = np.unique(held_out.units, return_inverse=True)
    if held_out.grouped:
        unit = "groups"
    elif ordered:
        tested = np.concatenate([fold.test for fold in folds])
        moment = np.zeros(folds[0].n_rows, int)
        moment[tested] = np.arange(len(tested))
        n_blocks = max(2, round(len(tested) ** 0.6))
        return "blocks of time", moment[held_out.rows] * n_blocks // len(tested)
    else:
        unit = "rows"
    return unit, np.random.default_rng(0).permutation(len(names))[units] % _MAX_UNITS


def _trials(held_out: OutOfFold) -> tuple[float, float]:
    """Count the units behind a share and behind its error: fewer where a rare class decides."""
    metric, units = held_out.metric, held_out.units
    average = metric.average if isinstance(metric, Confusion) else "macro"
    if isinstance(metric, MeanLoss | R2) or average in ("micro", "weighted"):
        return len(np.unique(units)), inf
    labels = [metric.positive] if average == "binary" else np.unique(held_out.target)
    counts = np.array([max(1, len(np.unique(units[held_out.target == k]))) for k in labels])
    count = min(len(np.unique(units)), float(len(counts) ** 2 / (1 / counts).sum()))
    count *= 3 if isinstance(metric, RocAuc) else 1  # a row is ranked against several
    return count, float((1 / counts).sum() ** 2 / (1.0 / counts**3.0).sum())  # Satterthwaite's
