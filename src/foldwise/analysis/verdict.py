"""What to report about a search, who ties, and what to do next."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from foldwise.analysis.checks import scores as score_checks
from foldwise.analysis.checks.grid import grid_findings
from foldwise.analysis.estimation.estimate import Replay, estimate_winner
from foldwise.analysis.estimation.resampling import paired_noise
from foldwise.analysis.parameters import Importance, importance
from foldwise.analysis.plateau import on_plateau, tied_with
from foldwise.analysis.simplicity import Simplest, simplest
from foldwise.analysis.wording import (
    Readable,
    Table,
    json_ready,
    mean_and_std,
    number,
    settings,
    span,
)
from foldwise.core.finding import Finding
from foldwise.core.results.results import SearchResults
from foldwise.engine.problem import Params

# Ratios that a mean over small folds understates.
_POOLED = ("r2", "f1", "precision", "recall", "jaccard", "balanced_accuracy", "matthews")


@dataclass(frozen=True, repr=False)
class Verdict(Readable):
    """The judgement of a search. Print it.

    Attributes
    ----------
    best_score, std : float
        The mean and standard deviation of the winner's fold scores. The mean flatters it.
    estimate : float
        The selection-corrected score: what to expect on new rows.
    interval : (float, float)
        The 95% interval of `estimate`; NaN after a single split with no predictions.
    method : str
        What was resampled: out-of-fold predictions, or split scores.
    baseline : float or None
        The score of the best constant prediction, if it is known.
    ties, plateau : list of int
        The candidates that equal the winner, and those that a paired test cannot tell from it.
    simplest : int
        The plateau's simplest, steadiest member.
    findings : list of Finding
        Warnings first.
    importance : list of Importance
        The parameters of the winner's family, the most important first.
    metric, winner, params, n_candidates, n_folds
        What was judged. `params` are the winner's.
    n_finishers : int
        How many candidates were scored on all the winner's folds.
    family : str
        The winner's kind of model, where several kinds competed and `params` does not say.
    """

    best_score: float
    std: float
    estimate: float
    interval: tuple[float, float]
    method: str
    baseline: float | None
    ties: list[int]
    plateau: list[int]
    simplest: int
    findings: list[Finding]
    importance: list[Importance]
    metric: str
    winner: int
    params: Params
    n_candidates: int
    n_folds: int
    n_finishers: int
    family: str

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict as JSON-ready data."""
        named = {"importance": [each._asdict() for each in self.importance]}
        return json_ready(asdict(self) | named)  # type: ignore[no-any-return]

    def summary(self) -> str:
        """Return three sentences that can go into a report."""
        who = f"The best of {self.n_candidates:,} candidates"
        folds = f"mean ± standard deviation over {self.n_folds:,} folds"
        first = (
            f"{who if self.n_candidates > 1 else 'The only candidate'} scored "
            f"{mean_and_std(self.best_score, self.std)} "
            f"({self.metric}, {folds if self.n_folds > 1 else 'one split'})."
        )
        second = (
            f"Its selection-corrected score, the one to expect on new data, is "
            f"{number(self.estimate)} (95% interval {span(self.interval)}){self._why_higher()}."
        )
        others = len(self.plateau) - 1
        third = f"{others:,} other candidate{'s' * (others > 1)} cannot be told from it."
        rivals = "candidate" if self.n_finishers == self.n_candidates else "that finished"
        third = third if others else f"no other {rivals} comes close."
        beaten = all(finding.code != "no-signal" for finding in self.findings)
        if self.baseline is None and beaten:
            return f"{first} {second} In a paired comparison, {third}"
        verb = "beats" if beaten else "is not shown to beat"
        if beaten and self.baseline is not None and self.interval[0] <= self.baseline:
            verb = "probably beats"  # by a one-sided paired test, which is the keener
        constant = "" if self.baseline is None else f" ({number(self.baseline)})"
        return f"{first} {second} It {verb} a constant prediction{constant}, and {third}"

    def _why_higher(self) -> str:
        if self.estimate <= self.best_score or number(self.estimate) == number(self.best_score):
            return ""
        if "time" in self.method:
            return ", above that mean because the later, better trained folds count for more"
        if "predictions" in self.method and self.metric.startswith(_POOLED):
            return (
                f", above that mean because {self.metric} runs low on small folds, and this "
                "scores all their rows together"
            )
        return ""

    def blocks(self) -> list[str | Table]:
        """Return the summary, the details and the findings."""
        details = [f"Winner: {self.family}{', ' * bool(self.family)}{settings(self.params)}"]
        if len(self.ties) > 1:
            details.append(f"Ties: {len(self.ties):,} candidates have exactly this score")
        flat = any(finding.code == "flat-grid" for finding in self.findings)
        if self.importance and not flat and (top := self.importance[0]).swing > 1e-12:
            rest = ", ".join(f"{each.name} {each.share:.0%}" for each in self.importance[1:4])
            share = f" and explains {top.share:.0%} of the differences ({rest})" * bool(rest)
            details.append(
                f"Matters most: {top.name}, which moves the score by {number(top.swing)}{share}"
            )
        rough = " (rough: no predictions were kept, as after pickling)" * ("split" in self.method)
        details.append(f"Method: {self.method}{rough}")
        return [self.summary(), "\n".join(details), *map(str, self.findings)]


def judge(
    evidence: SearchResults, order: Simplest = simplest, replay: Replay | None = None
) -> Verdict:
    """Judge a search. Nothing is fitted, and the same evidence gives the same verdict.

    Parameters
    ----------
    evidence : SearchResults
    order : Simplest
        Which candidates are simple.
    replay : callable, optional
        A custom selection rule: given a shift of every candidate's scores, the index that wins.
    """
    rivals, winner, seen = evidence.finishers, evidence.winner, evidence.done[evidence.winner]
    means, noise = evidence.means[rivals], paired_noise(evidence)
    own = int(np.searchsorted(rivals, winner))
    best = own if evidence.rule == "best" else int(means.argmax())
    members = np.union1d(rivals[on_plateau(means, noise, best)], [winner])
    ranks = order.ranks([evidence.params[i] for i in members], evidence.scores[members][:, seen])
    plateau, error = members.tolist(), float(noise.errors()[own])
    chosen = winner if evidence.rule == "simplest" else plateau[ranks.argmin()]
    estimate = estimate_winner(evidence, order, replay)
    checks = [
        score_checks.no_signal(evidence, estimate),
        score_checks.failed_fits(evidence),
        *evidence.findings,
        *grid_findings(evidence, plateau, error),
        score_checks.unstable(evidence),
        score_checks.fit_quality(evidence, estimate.baseline, error),
        score_checks.no_gain(evidence),
        score_checks.plateau_note(evidence, plateau, chosen),
        score_checks.reused_folds(evidence),
    ]
    return Verdict(
        best_score=float(evidence.means[winner]),
        std=float(evidence.scores[winner, seen].std()),
        estimate=estimate.score,
        interval=estimate.interval,
        method=estimate.method,
        baseline=estimate.baseline,
        ties=rivals[tied_with(means, means[own])].tolist(),
        plateau=plateau,
        simplest=chosen,
        findings=sorted(filter(None, checks), key=lambda finding: finding.severity != "warning"),
        importance=importance(evidence),
        metric=evidence.metric,
        winner=winner,
        params=evidence.params[winner],
        n_candidates=len(evidence.params),
        n_folds=int(seen.sum()),
        n_finishers=len(rivals),
        family=score_checks.unsaid_family(evidence, winner),
    )
