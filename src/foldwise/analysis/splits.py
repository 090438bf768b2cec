"""The noise of a search that kept only its split scores."""

from dataclasses import replace
from fractions import Fraction
from math import inf, lcm

import numpy as np

from foldwise.analysis.evidence import Evidence
from foldwise.analysis.noise import DEPENDENCE, Noise, fold_noise
from foldwise.engine.problem import Array

# Scores that do not tell how many rows they rest on are taken to rest on few.
_FEW_ROWS = 50
_MAX_FOLD_ROWS, _MAX_SCORES = 100_000, 20


def split_noise(evidence: Evidence) -> Noise:
    """Return the noise of the finishers. In time, later folds count for more."""
    scores = evidence.scores[evidence.finishers][:, evidence.done[evidence.winner]]
    weighted = scores
    if evidence.ordered:
        weights = np.arange(1, scores.shape[1] + 1) ** 2
        means = np.average(scores, axis=1, weights=weights, keepdims=True)
        weighted = means + (scores - means) * weights / weights.mean()
    noise = fold_noise(weighted, evidence.test_ratio, evidence.folds)
    rows = noise.trials
    if rows == inf and evidence.metric == "accuracy" and np.any(scores % 1):
        rows = scores.shape[1] * max(map(_fewest_rows, scores.T[:_MAX_SCORES]))
        rows *= min(1, (1 + 1 / evidence.test_ratio) / scores.shape[1])  # repeats add no rows
    elif rows == inf and np.ptp(scores, axis=1).min() < 1e-12:
        rows = _FEW_ROWS
    return replace(noise, trials=rows)


def most_trials(evidence: Evidence, noise: Noise) -> float:
    """Return how many trials a share can be worth, however closely its folds agree.

    Stratified folds hide how the classes' shares vary, and a fold that scores zero has few
    of the rows that count.
    """
    if evidence.metric == "accuracy":
        return noise.trials / DEPENDENCE
    own = evidence.scores[evidence.winner, evidence.done[evidence.winner]]
    return inf if own.all() else 2.0 * len(own)


def _fewest_rows(accuracies: Array) -> float:
    """Return the smallest fold on which these are whole numbers of rows; weights may allow none."""
    shares = np.unique(accuracies)[:_MAX_SCORES].tolist()
    rows = lcm(*(Fraction(share).limit_denominator(_MAX_FOLD_ROWS).denominator for share in shares))
    return min(rows, _MAX_FOLD_ROWS)
