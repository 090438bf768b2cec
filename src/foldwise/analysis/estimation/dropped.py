"""The luck that a winner owes to outlasting the candidates that racing or halving dropped.

Those have no full scores to resample. Their first round shows how they really differ and how
their errors go together, which is enough to simulate the search that had finished them all.
"""

from dataclasses import replace

import numpy as np

from foldwise.analysis.estimation.resampling import (
    SamplingError,
    evidence_noise,
    fold_noise,
    usable_predictions,
)
from foldwise.core.results.results import SearchResults
from foldwise.engine.problem import Array

_DRAWS, _MAX_FIELD = 500, 2000
# Candidates this many standard errors behind the first round's leader never had a chance.
_HOPELESS = 4


def luck_of_the_field(evidence: SearchResults, error: float) -> float:
    """Return the winner's optimism had all finished, with this standard error each."""
    noise = _first_round(evidence)
    if noise is None or not error > 0:
        return 0.0
    if noise.n_units < 2:
        noise = _half_correlated(noise.scores, error * np.sqrt(evidence.done.shape[1]))
    leader = int(noise.scores.argmax())
    near = noise.scores[leader] - noise.scores <= _HOPELESS * noise.errors(leader) + 1e-12
    noise = replace(noise, scores=noise.scores[near], effects=noise.effects[near])
    typical = np.sqrt(np.mean(np.sum(noise.effects**2, axis=1)))
    if not typical > 0:
        return 0.0
    weights = np.random.default_rng(0).normal(size=(_DRAWS // 2, noise.n_units))
    shifts = np.concatenate([weights, -weights]) @ noise.effects.T * (error / typical)
    chosen = (_true_scores(noise) + shifts).argmax(axis=1)
    return float(shifts[np.arange(_DRAWS), chosen].mean())


def _first_round(evidence: SearchResults) -> SamplingError | None:
    """Return the scores of all the starters, on the folds that they all saw."""
    scored = np.isfinite(evidence.means) & ~evidence.failed.any(axis=1)
    first = scored & (evidence.rounds == 0)
    field = np.flatnonzero(first & evidence.done[:, evidence.done[first].sum(axis=0).argmax()])
    if not len(np.setdiff1d(field, evidence.finishers)):
        return None
    shared = np.asarray(evidence.done[field].all(axis=0))
    means = evidence.scores[field][:, shared].mean(axis=1)
    best = np.argsort(-means, kind="stable")[:_MAX_FIELD]
    field, means = field[best], means[best]
    if evidence.on_folds[field].all() and (held_out := usable_predictions(evidence, field, shared)):
        return evidence_noise(evidence, held_out, means)
    return fold_noise(evidence.scores[field][:, shared], evidence.test_ratio)


def _half_correlated(scores: Array, error: float) -> SamplingError:
    """Stand in for the errors of one split score each, of which nothing more is known."""
    effects = np.column_stack([np.ones(len(scores)), np.eye(len(scores))]) * error / np.sqrt(2)
    return SamplingError(scores, effects, "folds", 1.0)


def _true_scores(noise: SamplingError) -> Array:
    """Shrink the scores until they spread only as far as their errors cannot explain."""
    gaps, apart = noise.scores - noise.scores.mean(), noise.effects - noise.effects.mean(axis=0)
    chance = 2 * noise.inflation * np.sum(apart**2)
    return gaps * np.sqrt(max(0, 1 - chance / max(gaps @ gaps, 1e-300)))  # type: ignore[no-any-return]
