"""The winner's selection-corrected score, its interval, and its lead over a constant."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldwise.analysis.baseline import best_constant, known_baseline
from foldwise.analysis.evidence import Evidence
from foldwise.analysis.noise import Noise, fold_noise, paired_noise, row_noise, usable_predictions
from foldwise.analysis.plateau import on_plateau
from foldwise.analysis.scales import Scale
from foldwise.analysis.selection import Choose, Corrected, correct
from foldwise.analysis.simplicity import Simplest
from foldwise.engine.problem import Array

# Given a shift of every candidate's scores, returns the index of the winner.
Replay = Callable[[Array], int]


class Estimate(NamedTuple):
    """What the winner can be expected to score."""

    score: float
    interval: tuple[float, float]
    method: str
    baseline: float | None
    # The lead over the baseline that a one-sided test at 5% needs.
    lead_needed: float


def estimate_winner(evidence: Evidence, order: Simplest, replay: Replay | None) -> Estimate:
    """Correct the winner's score by replaying its selection on resampled data."""
    rivals = evidence.finishers
    means, held_out = evidence.means[rivals], usable_predictions(evidence, rivals)
    constant = None
    if held_out is None:
        scores = evidence.scores[rivals][:, evidence.done[evidence.winner]]
        noise, baseline = fold_noise(scores, evidence.test_ratio), known_baseline(evidence)
        method = "bootstrap of split scores"
    else:
        noise = row_noise(evidence, held_out, means)
        constant = row_noise(evidence, best_constant(held_out), np.array([np.nan]))
        baseline = round(float(np.nan_to_num(constant.scores[0])), 12) + 0.0
        method = f"bootstrap of out-of-fold predictions, by {noise.unit}"
    corrected = _replay(evidence, rivals, means, noise, order, replay)
    scale = Scale.of(evidence.metric, means)
    score = scale.clip(corrected.score)
    interval = scale.interval(score, corrected.error, noise.freedom, noise.trials)
    lead = noise if constant is None else replace(noise, effects=noise.effects - constant.effects)
    needed = noise.critical() * np.sqrt(corrected.wins @ lead.errors() ** 2)
    return Estimate(score, interval, method, baseline, float(needed))


def _replay(
    evidence: Evidence,
    rivals: Array,
    means: Array,
    noise: Noise,
    order: Simplest,
    replay: Replay | None,
) -> Corrected:
    if evidence.rule == "simplest":
        return correct(means, noise, _simplest_rule(evidence, order))
    if evidence.rule == "custom" and replay:
        return correct(means, noise, _custom_rule(evidence, replay))
    # Any other winner is charged what choosing the best would cost.
    corrected = correct(means, noise)
    behind = means.max() - evidence.means[evidence.winner]
    return corrected._replace(
        score=min(corrected.score, noise.scores[means.argmax()] - behind)
        if behind > 0
        else corrected.score
    )


def _simplest_rule(evidence: Evidence, order: Simplest) -> Choose:
    rivals = evidence.finishers
    scores = evidence.scores[rivals][:, evidence.done[evidence.winner]]
    ranks, noise = order.ranks([evidence.params[i] for i in rivals], scores), paired_noise(evidence)

    def choose(shift: Array) -> int:
        means = evidence.means[rivals] + shift
        return int(np.where(on_plateau(means, noise, int(means.argmax())), ranks, np.inf).argmin())

    return choose


def _custom_rule(evidence: Evidence, replay: Replay) -> Choose:
    rivals = evidence.finishers
    place = {candidate: i for i, candidate in enumerate(rivals.tolist())}

    def choose(shift: Array) -> int:
        shifts = np.zeros(len(evidence.params))
        shifts[rivals] = shift[: len(rivals)]
        return place.get(replay(shifts), place[evidence.winner])

    return choose
