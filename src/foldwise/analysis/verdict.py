"""What to report about a search, who ties, and what to do next."""

from dataclasses import asdict, dataclass
from math import nan
from typing import Self

import numpy as np

from foldwise._typing import Interval, Json, Params
from foldwise.analysis.checks import scores as score_checks
from foldwise.analysis.checks.advice import Advice
from foldwise.analysis.checks.grid import grid_findings
from foldwise.analysis.estimation.estimate import Replay, estimate_winner
from foldwise.analysis.parameters import Importance, importance
from foldwise.analysis.plateau import on_plateau, paired_error, tied_with
from foldwise.analysis.simplicity import simplest
from foldwise.analysis.wording import (
    Readable,
    TextTable,
    json_ready,
    mean_and_std,
    number,
    settings,
    span,
)
from foldwise.core.cv.plan import Unit
from foldwise.core.finding import Finding, warnings_first
from foldwise.core.metrics.metric import Metric
from foldwise.core.results.results import SearchResults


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
        The candidates that equal the winner, and those that are not significantly worse.
    simplest : int
        The plateau's simplest, steadiest member.
    findings : list of Finding
        Warnings first.
    importance : list of Importance
        The hyperparameters of the winner's family, the most important first.
    metric, winner, params, n_candidates, n_folds
        What was judged. `params` are the winner's.
    n_finishers : int
        How many candidates were scored on all the winner's folds.
    family : str
        The winner's kind of model, where several kinds competed and `params` does not say.
    unit : {"rows", "groups", "blocks of time", "folds"}
        What was resampled as one.
    ordered : bool
        Whether the folds walk forward in time.
    known_groups : bool
        Whether the folds divide the groups, so that the estimate holds for known groups only.
    """

    best_score: float
    std: float
    estimate: float
    interval: Interval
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
    unit: Unit
    ordered: bool
    known_groups: bool

    @classmethod
    def from_dict(cls, data: Json) -> Self:
        """Rebuild a verdict from `to_dict`."""
        rebuilt: Json = {
            "interval": tuple(nan if end is None else end for end in data["interval"]),
            "findings": [Finding(**each) for each in data["findings"]],
            "importance": [Importance(**each) for each in data["importance"]],
        }
        return cls(**data | rebuilt)

    def to_dict(self) -> Json:
        """Return the verdict as JSON-ready data."""
        named = {"importance": [each._asdict() for each in self.importance]}
        named["findings"] = [each.to_dict() for each in self.findings]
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
        expected = (
            "which holds for known groups only"
            if self.known_groups
            else "the one to expect on new data"
        )
        second = (
            f"Its selection-corrected score, {expected}, is "
            f"{number(self.estimate)} (95% interval {span(self.interval)}){self._why_higher()}."
        )
        others = len(self.plateau) - 1
        third = (
            f"{others:,} other candidate{'s are' if others > 1 else ' is'} not significantly worse."
        )
        others_are = "candidate" if self.n_finishers == self.n_candidates else "that finished"
        third = third if others else f"no other {others_are} comes close."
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
        if self.ordered:
            return ", above that mean because the later, better trained folds count for more"
        if self.unit != "folds" and Metric(self.metric).is_ratio:
            return (
                f", above that mean because {self.metric} runs low on small folds, and this "
                "scores all their rows together"
            )
        return ""

    def blocks(self) -> list[str | TextTable]:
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
        rough = " (rough, as there are no out-of-fold predictions)" * (self.unit == "folds")
        details.append(f"Method: {self.method}{rough}")
        return [self.summary(), "\n".join(details), *map(str, self.findings)]


def judge(
    results: SearchResults, replay: Replay | None = None, advice: Advice | None = None
) -> Verdict:
    """Judge a search. Nothing is fitted, and the same results give the same verdict.

    Parameters
    ----------
    results : SearchResults
    replay : callable, optional
        The search's ``refit`` rule: given a shift of every candidate's scores, the one that wins.
    advice : Advice, optional
        How to word the remedies; by default, for Python.
    """
    finishers, winner, cv, advice = (
        results.finishers,
        results.winner,
        results.cv,
        advice or Advice(),
    )
    means, error = results.means[finishers], paired_error(results)
    standard_error = float(error.standard_errors()[np.searchsorted(finishers, winner)])
    plateau = np.union1d(finishers[on_plateau(means, error)], [winner]).tolist()
    chosen = winner if results.rule == "simplest" else simplest.choose(results)
    if results.rule == "simplest":
        replay = replay or simplest.replay(results)
    estimate = estimate_winner(results, replay)
    checks = [
        score_checks.no_signal(results, estimate),
        score_checks.known_groups(cv),
        score_checks.failed_fits(results),
        *results.findings,
        *grid_findings(results, plateau, standard_error, advice),
        score_checks.unstable(results),
        score_checks.fit_quality(results, estimate.baseline, standard_error),
        score_checks.plateau_note(results, plateau, chosen, advice),
        score_checks.reused_folds(results),
    ]
    method = f"bootstrap of out-of-fold predictions, by {estimate.unit}"
    if estimate.unit == "folds":
        method = "bootstrap of split scores" + ", weighted by time" * cv.walks_forward
    return Verdict(
        best_score=float(results.means[winner]),
        std=float(results.scores[winner, results.winners_folds].std()),
        estimate=estimate.score,
        interval=estimate.interval,
        method=method,
        baseline=estimate.baseline,
        ties=finishers[tied_with(means, results.means[winner])].tolist(),
        plateau=plateau,
        simplest=chosen,
        findings=warnings_first(checks),
        importance=importance(results),
        metric=results.metric.name,
        winner=winner,
        params=results.params[winner],
        n_candidates=len(results.params),
        n_folds=int(results.winners_folds.sum()),
        n_finishers=len(finishers),
        family=score_checks.unsaid_family(results, winner),
        unit=estimate.unit,
        ordered=cv.ordered,
        known_groups=cv.divides_groups,
    )
