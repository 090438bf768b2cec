"""Score the winner on the sealed rows."""

from dataclasses import dataclass, replace
from math import isfinite

import numpy as np
from sklearn.metrics import get_scorer

from foldwise._typing import Interval, Json, Model
from foldwise.analysis.estimation.intervals import mean_intervals
from foldwise.analysis.estimation.resampling import error_from_scorer
from foldwise.analysis.verdict import Verdict
from foldwise.analysis.wording import Readable, TextTable, json_ready, number, span
from foldwise.core.finding import Finding
from foldwise.core.metrics.metric import Metric
from foldwise.engine.problem import Problem
from foldwise.engine.scoring.stand_ins import all_outputs
from foldwise.reporting.diagnostics import Diagnostics, diagnose
from foldwise.study.fitting import predicting
from foldwise.study.storage.history import History
from foldwise.study.storage.rows import StudyRows
from foldwise.table import Design
from foldwise.validation.outer import rescoring

_MAX_LABELS = 12


@dataclass(frozen=True, repr=False)
class TestResult(Readable):
    """The winner's score on the sealed rows. Print it.

    Attributes
    ----------
    score : float
    interval : (float, float)
        At 95%, from resampling rows, whole groups or blocks of time.
    opened : int
        How many times the test set had been scored, this one included.
    first_score : float
        The score when it was first opened.
    metric : str
    rows : int
    diagnostics : Diagnostics
        The confusion matrix and curves, or the residuals.
    findings : list of Finding
    remark : str
        How the score compares with the estimate, unless a finding says that.
    """

    __test__ = False  # not one of pytest's

    score: float
    interval: Interval
    opened: int
    first_score: float
    metric: str
    rows: int
    diagnostics: Diagnostics
    findings: list[Finding]
    remark: str = ""

    def to_dict(self) -> Json:
        """Return the result as JSON-ready data, without the curves."""
        shown = self.diagnostics
        result = {
            k: getattr(self, k) for k in ("score", "interval", "opened", "first_score", "rows")
        }
        if shown.residuals:
            result["residuals"] = {
                k: getattr(shown.residuals, k) for k in ("mean", "std", "mean_absolute")
            }
        else:
            result |= {"labels": shown.labels, "confusion": shown.confusion}
        return json_ready(result)  # type: ignore[no-any-return]

    def outcome(self) -> list[str | TextTable]:
        """Return the score, and how the model errs."""
        line = (
            f"Test score: {number(self.score)} ({self.metric}, 95% interval "
            f"{span(self.interval)}) on {self.rows:,} sealed rows."
        )
        line += f" This is opening {self.opened}." * (self.opened > 1)
        line += f" {self.remark}" * bool(self.remark)
        shown = self.diagnostics
        if errors := shown.residuals:
            return [
                f"{line}\nResiduals (actual minus predicted): mean {number(errors.mean)}, standard "
                f"deviation {number(errors.std)}, mean absolute {number(errors.mean_absolute)}."
            ]
        if len(shown.labels) > _MAX_LABELS:
            return [line]
        labels = [label[:24] for label in shown.labels]
        counts = [
            [label, *map(str, row)] for label, row in zip(labels, shown.confusion, strict=True)
        ]
        return [line, [["actual \\ predicted", *labels], *counts]]

    def blocks(self) -> list[str | TextTable]:
        """Return the outcome and the findings."""
        return [*self.outcome(), *map(str, self.findings)]


def recorded_result(design: Design, history: History) -> TestResult:
    """Return the latest opening of the test set."""
    last = history.openings[-1]
    return TestResult(
        last["score"],
        tuple(last["interval"]),
        opened=len(history.openings),
        first_score=history.openings[0]["score"],
        metric=design.metric,
        rows=design.test_rows,
        diagnostics=Diagnostics.from_dict(last["diagnostics"]),
        findings=[*history.reopening(), *(Finding(**each) for each in last["findings"])],
        remark=last.get("remark", ""),
    )


def open_test(model: Model, sealed: StudyRows, verdict: Verdict) -> Json:
    """Return the entry that records a model's result on the sealed rows."""
    design, y, weights, cv = sealed.design, sealed.y, sealed.weights, sealed.as_test_set
    weighted = {} if weights is None else {"sample_weight": weights}
    problem = Problem(model, sealed.X, y, get_scorer(design.scoring), cv, score_params=weighted)
    remedy = "They stay sealed. Search a pipeline that copes with gaps and with new categories."
    with predicting(sealed.features, "the sealed rows", remedy):
        outputs = all_outputs(model, sealed.X)
        error = error_from_scorer(rescoring(problem, model, sealed.X, outputs), cv)
    metric, result = Metric(design.metric), float(error.scores[0])
    classes = design.classes or []
    positive = classes.index(design.positive) if design.positive in classes else None
    units = cv.independent_units(cv.folds[0].test)
    sample_size, _ = metric.denominator(sealed.codes if classes else None, units, positive)
    [interval] = mean_intervals(metric, error.scores[None], replace(error, sample_size=sample_size))
    diagnostics = diagnose(
        y,
        outputs["predict"],
        classes=model.classes_ if design.classes else None,
        scores=outputs.get("predict_proba", outputs.get("decision_function")),
        positive=design.positive,
        weights=weights,
    )
    gap = find_gap(result, interval, verdict, design.scheme)
    return {
        "score": result,
        "interval": interval,
        "diagnostics": diagnostics.to_dict(),
        "findings": [gap.to_dict()] if gap else [],
        "remark": "" if gap else _remark(result, interval, verdict.estimate),
    }


def find_gap(score: float, interval: Interval, verdict: Verdict, scheme: str) -> Finding | None:
    """Report a test score that the two scores' uncertainties cannot reconcile with the estimate."""
    gap = score - verdict.estimate
    above = int(gap > 0)
    half_width = np.hypot(interval[1 - above] - score, verdict.interval[above] - verdict.estimate)
    if scheme == "time":  # the sealed rows are one period, and periods differ as the folds do
        half_width = np.hypot(half_width, 2 * verdict.std)
    if not abs(gap) > max(half_width, 0.005 * abs(verdict.estimate)):  # 95%, and enough to matter
        return None
    is_certain = abs(gap) > 1.3 * half_width  # 99%
    checks = {
        "time": "whether the latest period differs from the earlier ones",
        "group": "whether the sealed groups differ from the others",
    }.get(scheme, "whether rows belong to groups (--group) or have an order in time (--time)")
    return Finding(
        "test-gap",
        "warning" if is_certain else "note",
        f"The test score, {number(score)}, is further {'above' if above else 'below'} the "
        f"estimate, {number(verdict.estimate)}, than chance puts it once in "
        f"{100 if is_certain else 20}. Check {checks}; whether a column is recorded after the "
        "outcome (--drop); and whether a few extreme rows decide the score. Do not tune on the "
        "test score: report both.",
    )


def _remark(score: float, interval: Interval, estimate: float) -> str:
    """Compare a score with the estimate, where there is no gap to report."""
    if not isfinite(score):
        return "The metric is undefined on these rows, as when they lack one of the classes."
    if not isfinite(interval[0]):
        return "The test set is too small to compare that with the estimate."
    return (
        f"That is {number(abs(score - estimate))} {'below' if score < estimate else 'above'} the "
        "estimate, which is to be expected on a test set like this one."
    )
