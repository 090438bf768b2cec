"""The winner's selection-corrected score, its interval, and its lead over a constant."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from foldwise._typing import Floats, Interval
from foldwise.analysis.estimation.dropped import optimism_from_dropping
from foldwise.analysis.estimation.intervals import confidence_interval, interval_of
from foldwise.analysis.estimation.probabilities import cost_of_a_wrong_label, gain_from_stratifying
from foldwise.analysis.estimation.resampling import (
    SamplingError,
    error_from_predictions,
    usable_predictions,
)
from foldwise.analysis.estimation.selection import Choose, Selection, bootstrap
from foldwise.analysis.estimation.split_scores import error_from_split_scores
from foldwise.core.cv.plan import Unit
from foldwise.core.metrics.baseline import best_constant, unrelated_score
from foldwise.core.metrics.formulas import Confusion
from foldwise.core.results.results import SearchResults

# Given a shift of every candidate's scores, returns the index of the winner.
Replay = Callable[[Floats], int]

# Models that fit only noise are more optimistic than held-out rows show, by up to this much: two
# rows that agree by chance help each other, in both of their folds.
_HIDDEN_OPTIMISM = 0.4


class Estimate(NamedTuple):
    """What the winner can be expected to score."""

    score: float
    interval: Interval
    unit: Unit
    baseline: float | None
    # The lead over the baseline that a one-sided test at 5% needs.
    lead_needed: float


def estimate_winner(results: SearchResults, replay: Replay | None) -> Estimate:
    """Correct the winner's score by replaying its selection on resampled data.

    Without `replay`, the best mean wins.
    """
    means, cv = results.means[results.finishers], results.cv
    error, lead, baseline = _errors(results)
    # Plain means chose the winner, and they vary less than weighted ones.
    spread = np.sqrt(np.mean(cv.fold_weights**2)) if error.unit != "folds" else 1
    as_selected = replace(error, influence=error.influence / spread)
    selection = bootstrap(means, as_selected, _among_finishers(results, replay) if replay else None)
    score = float(selection.wins @ error.scores) - selection.optimism
    if cv.n_splits > 1 and not cv.ordered:
        doubt = _doubt(score, guessing_score(results, baseline), selection.standard_error(lead))
        score -= selection.optimism * _HIDDEN_OPTIMISM * doubt
    if replay is None:
        score = min(score, _own_ceiling(results, error, selection, score))
    score -= gain_from_stratifying(results, score, baseline)
    score = results.metric.range(means).clip(score)
    interval = _interval(results, score, error, selection)
    lead_needed = error.critical_value() * selection.standard_error(lead)
    return Estimate(score, interval, error.unit, baseline, lead_needed)


def _interval(
    results: SearchResults, score: float, error: SamplingError, selection: Selection
) -> Interval:
    limits = results.metric.range(results.means[results.finishers])
    standard_error, degrees = selection.standard_error(error), error.degrees_of_freedom
    if error.unit == "folds" and limits.worst == 0:
        own = results.scores[results.winner, results.winners_folds]
        return interval_of(results.metric, own, score, standard_error, error)
    if limits.worst == -np.inf and not results.cv.ordered:
        degrees = error.tail_degrees_of_freedom(selection.wins)
    wrong_label = cost_of_a_wrong_label(results)
    return confidence_interval(
        limits, score, standard_error, degrees, error.sample_size, wrong_label
    )


def _errors(results: SearchResults) -> tuple[SamplingError, SamplingError, float | None]:
    """Return the errors of the finishers' scores and of their leads over a constant; its score."""
    baseline = results.metric.fixed_baseline if results.baseline is None else results.baseline
    if (predictions := usable_predictions(results, results.finishers)) is None:
        error = error_from_split_scores(results)
        return error, error, baseline
    error = error_from_predictions(predictions, results.cv, results.means[results.finishers])
    P, score = best_constant(predictions.metric, predictions.target, predictions.fold_weights())
    constant = error_from_predictions(replace(predictions, predictions=P), results.cv, np.r_[score])
    baseline = float(f"{constant.scores[0]:.12g}") if baseline is None else baseline
    return error, replace(error, influence=error.influence - constant.influence), baseline


def guessing_score(results: SearchResults, baseline: float | None) -> float | None:
    """Return what the winner would score if it had learnt nothing."""
    known = results.out_of_fold
    if known and isinstance(known.metric, Confusion):
        own = known.predictions[results.winner]
        return unrelated_score(known.metric, known.target, own, known.weights)
    return results.chance if baseline is None else baseline


def _doubt(score: float, guessing: float | None, standard_error: float) -> float:
    """Return how far the models may be fitting only noise: 0 once well clear of guessing."""
    if guessing is None or not standard_error > 0:
        return 0.5
    return float(special.ndtr(2 - (score - guessing) / standard_error))


def _own_ceiling(
    results: SearchResults, error: SamplingError, selection: Selection, score: float
) -> float:
    """Lower a score for the candidates that were dropped, and for a winner that is not the best."""
    own = error.scores[np.searchsorted(results.finishers, results.winner)]
    # An interval takes the largest error that is plausible; a correction, a typical one.
    typical = selection.standard_error(error) * np.sqrt((1 + _HIDDEN_OPTIMISM) / error.inflation)
    missed = optimism_from_dropping(results, float(typical)) - max(own - score, 0)
    behind = results.means[results.finishers].max() > results.means[results.winner]
    return float(min(own if behind else np.inf, score - results.overlap * max(missed, 0)))


def _among_finishers(results: SearchResults, replay: Replay) -> Choose:
    place = {candidate: i for i, candidate in enumerate(results.finishers.tolist())}

    def choose(shift: Floats) -> int:
        shifts = np.zeros(len(results.params))
        shifts[results.finishers] = shift
        return place.get(replay(shifts), place[results.winner])

    return choose
