"""The optimism that a winner owes to outlasting the candidates that racing or halving dropped.

Those have no full scores to resample. Their first round shows how they really differ and how
their errors go together, which is enough to simulate the search that had finished them all.
"""

from dataclasses import replace

import numpy as np

from foldwise._typing import Array
from foldwise.analysis.estimation.resampling import (
    SamplingError,
    error_from_folds,
    error_from_predictions,
    usable_predictions,
)
from foldwise.core.results.results import SearchResults

_DRAWS, _MAX_CANDIDATES = 500, 2000
# Candidates this many standard errors behind the first round's leader never had a chance.
_HOPELESS = 4


def optimism_from_dropping(results: SearchResults, standard_error: float) -> float:
    """Return the winner's optimism had all finished, with this standard error each."""
    error = _first_round(results)
    if error is None or not standard_error > 0:
        return 0.0
    if error.n_units < 2:
        error = _half_correlated(error.scores, standard_error * np.sqrt(results.done.shape[1]))
    leader = int(error.scores.argmax())
    near = error.scores[leader] - error.scores <= _HOPELESS * error.standard_errors(leader) + 1e-12
    error = replace(error, scores=error.scores[near], influence=error.influence[near])
    typical = np.sqrt(np.mean(np.sum(error.influence**2, axis=1)))
    if not typical > 0:
        return 0.0
    weights = np.random.default_rng(0).normal(size=(_DRAWS // 2, error.n_units))
    shifts = np.concatenate([weights, -weights]) @ error.influence.T * (standard_error / typical)
    chosen = (_true_scores(error) + shifts).argmax(axis=1)
    return float(shifts[np.arange(_DRAWS), chosen].mean())


def _first_round(results: SearchResults) -> SamplingError | None:
    """Return the scores of all the candidates, on the folds that they all saw."""
    first = results.valid & (results.rounds == 0)
    candidates = np.flatnonzero(first & results.done[:, results.done[first].sum(axis=0).argmax()])
    if not len(np.setdiff1d(candidates, results.finishers)):
        return None
    shared = np.asarray(results.done[candidates].all(axis=0))
    means = results.scores[candidates][:, shared].mean(axis=1)
    best = np.argsort(-means, kind="stable")[:_MAX_CANDIDATES]
    candidates, means = candidates[best], means[best]
    if results.on_folds[candidates].all() and (
        predictions := usable_predictions(results, candidates, shared)
    ):
        return error_from_predictions(predictions, results.cv, means)
    return error_from_folds(results.scores[candidates][:, shared], results.cv)


def _half_correlated(scores: Array, standard_error: float) -> SamplingError:
    """Stand in for the errors of one split score each, of which nothing more is known."""
    influence = (
        np.column_stack([np.ones(len(scores)), np.eye(len(scores))]) * standard_error / np.sqrt(2)
    )
    return SamplingError(scores, influence, "folds", 1.0)


def _true_scores(error: SamplingError) -> Array:
    """Shrink the scores until they spread only as far as their errors cannot explain."""
    gaps, apart = error.scores - error.scores.mean(), error.influence - error.influence.mean(axis=0)
    chance = 2 * error.inflation * np.sum(apart**2)
    return gaps * np.sqrt(max(0, 1 - chance / max(gaps @ gaps, 1e-300)))
