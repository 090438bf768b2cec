"""How the candidates' scores would move on another sample of the same size.

Each unit (a row, a group, a block of time or a fold) has an effect on each candidate's score.
Counting unit ``i`` ``m[i]`` times moves the scores by ``effects @ (m - 1)``, so a whole
bootstrap is one matrix product.
"""

from dataclasses import dataclass, replace
from math import inf, sqrt

import numpy as np
from scipy import special

from foldwise.analysis.evidence import Evidence, HeldOut
from foldwise.engine.metrics import R2, AveragePrecision, Confusion, MeanLoss, RocAuc
from foldwise.engine.problem import Array

# A row is scored in one fold and trained on in the others, which multiplies the variance that
# held-out rows show by between one (a stable model) and two (a model that fits only noise).
DEPENDENCE = 1.5
_MAX_UNITS = 500
_MAX_PREDICTIONS = 6_000_000
_CHUNK = 200_000


@dataclass(frozen=True)
class Noise:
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
    """

    scores: Array
    effects: Array
    unit: str
    inflation: float
    trials: float = inf

    @property
    def freedom(self) -> int:
        """The degrees of freedom of a standard error."""
        return int(self.effects.shape[1]) - 1

    def errors(self, against: int | None = None) -> Array:
        """Return each score's standard error, or that of its difference from one of them."""
        effects = self.effects if against is None else self.effects - self.effects[against]
        return np.sqrt(self.inflation * np.einsum("ij,ij->i", effects, effects))  # type: ignore[no-any-return]

    def critical(self) -> float:
        """Return how many standard errors a one-sided test at 5% needs."""
        return float(special.stdtrit(self.freedom, 0.95)) if self.freedom else 0.0

    def margins(self, against: int) -> Array:
        """Return the gap to one candidate that a one-sided paired test needs to see."""
        return self.errors(against) * self.critical()


def fold_noise(scores: Array, test_ratio: float) -> Noise:
    """Read the noise from split scores, with Nadeau and Bengio's correction for overlap."""
    k, means = scores.shape[1], scores.mean(axis=1)
    effects = (scores - means[:, None]) / sqrt(max(k * (k - 1), 1))
    return Noise(means, effects, "folds", 1 + k * test_ratio)


def paired_noise(evidence: Evidence) -> Noise:
    """Return the noise by which finishers are compared: that of the folds, unless they are few.

    A ``refit`` rule sees only split scores, and so finds the same plateau.
    """
    rivals, seen = evidence.finishers, evidence.done[evidence.winner]
    if seen.sum() < 4 and (held_out := usable_predictions(evidence, rivals)):
        return row_noise(evidence, held_out, evidence.means[rivals])
    return fold_noise(evidence.scores[rivals][:, seen], evidence.test_ratio)


def usable_predictions(evidence: Evidence, candidates: Array) -> HeldOut | None:
    """Return the candidates' predictions on the winner's folds, thinned if they are many."""
    held_out, winner = evidence.held_out, evidence.winner
    if held_out is None or evidence.failed[winner].any():
        return None
    wanted = evidence.done[winner][held_out.fold] & (held_out.weights > 0)
    share = _MAX_PREDICTIONS / (len(candidates) * held_out.predictions[0].size)
    if share < 1:
        units, codes = np.unique(held_out.units, return_inverse=True)
        draws = np.random.default_rng(0).random(len(units))
        wanted &= (draws < max(share, _MAX_UNITS / len(units)))[codes]
    if len(np.unique(held_out.units[wanted])) < 2:
        return None
    return held_out.only(np.flatnonzero(wanted), candidates)


def row_noise(evidence: Evidence, held_out: HeldOut, means: Array) -> Noise:
    """Read the noise from predictions. `means` stand in where these cannot give a score."""
    assert evidence.folds
    folds = [evidence.folds[i] for i in np.unique(held_out.fold)]
    sampled = len(held_out.rows) / sum(len(fold.test) for fold in folds)
    unit, units = _units(evidence, held_out)
    order = units.argsort(kind="stable")
    starts = np.flatnonzero(np.r_[True, np.diff(units[order]) > 0])
    if evidence.ordered and isinstance(held_out.metric, R2):
        held_out = _centre_folds(held_out)
    parts = -(-held_out.predictions.size // _CHUNK)
    scores, effects = [], []
    for P in np.array_split(held_out.predictions, min(parts, len(means))):
        score, effect = row_effects(replace(held_out, predictions=P))
        scores.append(score)
        effects.append(np.add.reduceat(effect.take(order, axis=1), starts, axis=1))
    pooled = np.concatenate(scores)
    if sampled < 1 and held_out.weights.all() or _ranks(held_out):
        pooled = np.where(np.isnan(means), pooled, means)
    scale = sqrt(sampled * len(starts) / max(len(starts) - 1, 1))
    return Noise(
        np.where(np.isfinite(pooled), pooled, means),
        np.nan_to_num(np.concatenate(effects), posinf=0, neginf=0) * scale,
        unit,
        DEPENDENCE if len(folds) > 1 else 1.0,
        _trials(held_out) / sampled,
    )


def row_effects(held_out: HeldOut) -> tuple[Array, Array]:
    """Return the scores over all folds, each fold weighing the same, and each entry's effect.

    Labels, values and probabilities are pooled, because a ratio such as F1 or R2 is biased on a
    small fold. Ranks mean nothing across folds, so they are scored within each.
    """
    metric, y, P = held_out.metric, held_out.target, held_out.predictions
    P = P if metric.reads == "label" else P.astype(float, copy=False)
    w = held_out.fold_weights()
    if not _ranks(held_out):
        return metric.score(y, P, w), metric.effects(y, P, w)
    folds = fold_slices(held_out)
    scores = np.stack([metric.score(y[f], P[:, f], w[f]) for f in folds], axis=1)
    defined = np.isfinite(scores).all(axis=0)
    mean, effects = scores[:, defined].sum(axis=1) / max(defined.sum(), 1), np.zeros(P.shape[:2])
    for i in np.flatnonzero(defined):
        f = folds[i]
        effects[:, f] = metric.effects(y[f], P[:, f], w[f]) + np.outer(scores[:, i] - mean, w[f])
    return mean, effects / max(defined.sum(), 1)


def _ranks(held_out: HeldOut) -> bool:
    return isinstance(held_out.metric, RocAuc | AveragePrecision)


def fold_slices(held_out: HeldOut) -> list[slice]:
    """Return where each fold's entries lie."""
    edges = [0, *(np.flatnonzero(np.diff(held_out.fold)) + 1).tolist(), len(held_out.fold)]
    return list(map(slice, edges[:-1], edges[1:]))


def _centre_folds(held_out: HeldOut) -> HeldOut:
    """Remove each period's level, so that pooling gives no credit for following a trend."""
    fold, w = held_out.fold, held_out.weights
    level = np.bincount(fold, w * held_out.target)[fold] / np.bincount(fold, w)[fold]
    sizes = np.bincount(fold)[fold]
    target = (held_out.target - level) * np.sqrt(sizes / np.maximum(sizes - 1, 1))
    predictions = held_out.predictions + (target - held_out.target)
    return replace(held_out, target=target, predictions=predictions)


def _units(evidence: Evidence, held_out: HeldOut) -> tuple[str, Array]:
    """Name the unit, and number each entry's. Many are merged at random into fewer."""
    assert evidence.folds
    names, units = np.unique(held_out.units, return_inverse=True)
    if held_out.grouped:
        unit = "groups"
    elif evidence.ordered:
        tested = np.concatenate([fold.test for fold in evidence.folds])
        moment = np.zeros(evidence.folds[0].n_rows, int)
        moment[tested] = np.arange(len(tested))
        n_blocks = max(2, round(len(tested) ** 0.6))
        return "blocks of time", moment[held_out.rows] * n_blocks // len(tested)
    else:
        unit = "rows"
    return unit, np.random.default_rng(0).permutation(len(names))[units] % _MAX_UNITS


def _trials(held_out: HeldOut) -> float:
    """Count the units behind a share: all for accuracy, else as many as the classes allow."""
    metric, units = held_out.metric, held_out.units
    if isinstance(metric, MeanLoss | R2):
        return len(np.unique(units))
    counts = np.array(
        [len(np.unique(units[held_out.target == k])) for k in range(metric.n_classes)]
    )
    if isinstance(metric, Confusion) and metric.average in ("micro", "weighted"):
        return len(np.unique(units))
    counts = counts[counts > 0]
    return min(len(np.unique(units)), float(len(counts) ** 2 / (1 / counts).sum()))
