"""The winner's selection-corrected score, its interval, and its lead over a constant."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from foldwise.analysis.estimation.dropped import luck_of_the_field
from foldwise.analysis.estimation.intervals import Scale
from foldwise.analysis.estimation.pooling import emphasis
from foldwise.analysis.estimation.probabilities import cost_of_a_wrong_label, gain_from_stratifying
from foldwise.analysis.estimation.resampling import (
    SamplingError,
    evidence_noise,
    paired_noise,
    usable_predictions,
)
from foldwise.analysis.estimation.selection import Choose, Selection, bootstrap
from foldwise.analysis.estimation.split_scores import interval_of, split_noise
from foldwise.analysis.plateau import on_plateau
from foldwise.analysis.simplicity import Simplest
from foldwise.core.metrics.baseline import best_constant, blind_score, known_baseline
from foldwise.core.results.results import SearchResults
from foldwise.engine.problem import Array

# Given a shift of every candidate's scores, returns the index of the winner.
Replay = Callable[[Array], int]

# Models that fit only noise are luckier than held-out rows show, by up to this much: two rows
# that agree by chance help each other, in both of their folds.
_HIDDEN_LUCK = 0.4


class Estimate(NamedTuple):
    """What the winner can be expected to score."""

    score: float
    interval: tuple[float, float]
    method: str
    baseline: float | None
    # The lead over the baseline that a one-sided test at 5% needs.
    lead_needed: float


def estimate_winner(evidence: SearchResults, order: Simplest, replay: Replay | None) -> Estimate:
    """Correct the winner's score by replaying its selection on resampled data."""
    means = evidence.means[evidence.finishers]
    noise, lead, baseline = _noises(evidence)
    choose = _rule(evidence, order, replay)
    selection = bootstrap(means, _as_selected(evidence, noise), choose)
    score = float(selection.wins @ noise.scores) - selection.luck
    if evidence.done.shape[1] > 1 and not evidence.ordered:
        floor = blind_score(evidence, baseline)
        score -= selection.luck * _HIDDEN_LUCK * _doubt(score, floor, selection.error(lead))
    if choose is None:
        score = min(score, _own_ceiling(evidence, noise, selection, score))
    score -= gain_from_stratifying(evidence, score, baseline)
    scale = Scale.of(evidence.metric, means)
    score = scale.clip(score)
    interval = _interval(evidence, scale, score, noise, selection)
    method = f"bootstrap of out-of-fold predictions, by {noise.unit}"
    if noise.unit == "folds":
        method = "bootstrap of split scores" + ", weighted by time" * evidence.ordered
    return Estimate(score, interval, method, baseline, noise.critical() * selection.error(lead))


def _interval(
    evidence: SearchResults, scale: Scale, score: float, noise: SamplingError, selection: Selection
) -> tuple[float, float]:
    error = selection.error(noise)
    if noise.unit == "folds" and scale.worst == 0:
        own = evidence.scores[evidence.winner, evidence.done[evidence.winner]]
        return interval_of(evidence.metric, own, score, error, noise)
    tailed = scale.worst == -np.inf and not evidence.ordered
    freedom = noise.tail_freedom(selection.wins) if tailed else noise.freedom
    return scale.interval(score, error, freedom, noise.trials, cost_of_a_wrong_label(evidence))


def _noises(evidence: SearchResults) -> tuple[SamplingError, SamplingError, float | None]:
    """Return the noise of the finishers' scores and of their leads over a constant; its score."""
    rivals = evidence.finishers
    held_out = usable_predictions(evidence, rivals)
    if held_out is None:
        noise = split_noise(evidence)
        return noise, noise, known_baseline(evidence)
    noise = evidence_noise(evidence, held_out, evidence.means[rivals])
    predictions, score = best_constant(held_out)
    constant = evidence_noise(evidence, predictions, np.array([score]))
    baseline = known_baseline(evidence)
    if baseline is None:
        baseline = float(f"{constant.scores[0]:.12g}")
    return noise, replace(noise, effects=noise.effects - constant.effects), baseline


def _as_selected(evidence: SearchResults, noise: SamplingError) -> SamplingError:
    """Return the noise of the plain means that chose, which is less than that of weighted ones."""
    if not evidence.ordered or noise.unit == "folds" or not evidence.folds:
        return noise
    return replace(noise, effects=noise.effects / np.sqrt(np.mean(emphasis(evidence.folds) ** 2)))


def _doubt(score: float, blind: float | None, error: float) -> float:
    """Return how far the models may be fitting only noise: 0 once well clear of guessing."""
    if blind is None or not error > 0:
        return 0.5
    return float(special.ndtr(2 - (score - blind) / error))


def _own_ceiling(
    evidence: SearchResults, noise: SamplingError, selection: Selection, score: float
) -> float:
    """Lower a score for the rivals that were dropped, and for a winner that is not the best."""
    own = int(np.searchsorted(evidence.finishers, evidence.winner))
    luck = noise.scores[own] - score
    # An interval takes the largest error that is plausible; a correction, a typical one.
    error = selection.error(noise) * np.sqrt((1 + _HIDDEN_LUCK) / noise.inflation)
    missed = luck_of_the_field(evidence, float(error)) - max(luck, 0)
    behind = evidence.means[evidence.finishers].max() - evidence.means[evidence.winner]
    ceiling = noise.scores[own] if behind > 0 else np.inf
    return float(min(ceiling, score - evidence.overlap * max(missed, 0)))


def _rule(evidence: SearchResults, order: Simplest, replay: Replay | None) -> Choose | None:
    if evidence.rule == "simplest":
        return _simplest_rule(evidence, order)
    return _custom_rule(evidence, replay) if evidence.rule == "custom" and replay else None


def _simplest_rule(evidence: SearchResults, order: Simplest) -> Choose:
    rivals = evidence.finishers
    scores = evidence.scores[rivals][:, evidence.done[evidence.winner]]
    ranks, noise = order.ranks([evidence.params[i] for i in rivals], scores), paired_noise(evidence)

    def choose(shift: Array) -> int:
        means = evidence.means[rivals] + shift
        return int(np.where(on_plateau(means, noise, int(means.argmax())), ranks, np.inf).argmin())

    return choose


def _custom_rule(evidence: SearchResults, replay: Replay) -> Choose:
    rivals = evidence.finishers
    place = {candidate: i for i, candidate in enumerate(rivals.tolist())}

    def choose(shift: Array) -> int:
        shifts = np.zeros(len(evidence.params))
        shifts[rivals] = shift
        return place.get(replay(shifts), place[evidence.winner])

    return choose
