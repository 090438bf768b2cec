"""Nested cross-validation."""

from collections import Counter
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Literal

from foldwise import _sklearn
from foldwise._typing import (
    CV,
    Estimator,
    Floats,
    Interval,
    Params,
    Progress,
    Samples,
    Scoring,
    StorePath,
)
from foldwise.analysis.estimation.intervals import mean_intervals
from foldwise.analysis.stable_repr import plain_params
from foldwise.analysis.wording import (
    KNOWN_GROUPS,
    Readable,
    TextTable,
    beside_constant,
    mean_and_std,
    number,
    settings,
    span,
)
from foldwise.core.cv.choosing import reusable_cv
from foldwise.engine.problem import EngineOptions
from foldwise.errors import InputError
from foldwise.search.annotate import baseline_of
from foldwise.search.docs import documented
from foldwise.validation.outer import (
    Assessment,
    OuterFolds,
    assess,
    outer_error,
)

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True, repr=False)
class NestedResult(Readable):
    """The result of `nested_cv`. Print it.

    Attributes
    ----------
    scores : ndarray of shape (outer folds,)
    estimate, std : float
        Their mean and standard deviation.
    interval : (float, float)
        The 95% interval of `estimate`, allowing for the overlap of the training folds.
    winners : list of dict
        The hyperparameters chosen within each outer fold.
    metric : str
    baseline : float or None
        The score of the best constant prediction, if it is known.
    known_groups : bool
        Whether the folds divide the groups, so that the estimate holds for known groups only.
    """

    scores: Floats
    estimate: float
    std: float
    interval: Interval
    winners: list[Params]
    metric: str
    baseline: float | None = None
    known_groups: bool = False

    def blocks(self) -> list[str | TextTable]:
        """Return the estimate, and each fold's score and winner."""
        winners = [settings(params) for params in plain_params(self.winners)]
        lead = (
            f"The search, run anew in each of {len(self.scores):,} outer folds, scores "
            f"{mean_and_std(self.estimate, self.std)} on the rows left out ({self.metric}, mean ± "
            f"standard deviation; 95% interval {span(self.interval)}). Its commonest winner was "
            f"chosen in {max(Counter(winners).values()):,} of them."
            f"{beside_constant(self.baseline, self.interval)}"
        )
        lead += f" {KNOWN_GROUPS}" * self.known_groups
        rows = [[str(i), number(self.scores[i]), text] for i, text in enumerate(winners[:50])]
        return [lead, [["fold", "score", "winner"], *rows]]


@documented
def nested_cv(
    search: Estimator,
    X: Samples,
    y: Samples | None = None,
    *,
    cv: CV = None,
    groups: Samples | None = None,
    sample_weight: Samples | None = None,
    params: Params | None = None,
    scoring: Scoring = None,
    inner: Literal["outer", "own"] = "outer",
    n_jobs: int | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: "Client | None" = None,
    progress: Progress = "auto",
) -> NestedResult:
    """Score a whole search on rows that took no part in its choice.

    Parameters
    ----------
    search : search
        From foldwise or scikit-learn. It is left unfitted.
    X, y : array-like
    cv : int, splitter or list of splits, optional
        The outer folds; by default, the search's own ``cv``. If that walks forward in time, so
        does a number of folds.
    groups, sample_weight : array-like, optional
        They reach both levels. Weights reach the fits and the scores.
    params : dict, optional
        Other parameters of ``fit``.
    scoring : str or scorer, optional
        The outer metric; by default, the one by which the search chooses.
    inner : {"outer", "own"}, default="outer"
        "outer" makes the other outer folds the inner folds, which halves the fits, wherever a
        grid or random search asks for k-fold. "own" always splits by the search's ``cv``.
    n_jobs : int, optional
        This and the options below default to the search's.

    Returns
    -------
    NestedResult
    """
    if not isinstance(search, _sklearn.BaseSearchCV):
        raise InputError(
            f"nested_cv takes a search, such as GridSearchCV; got {type(search).__name__}. Put any "
            "pipeline inside the search, or use cross_val_score for a model with nothing to tune."
        )
    if inner not in ("outer", "own"):
        raise InputError(f"inner must be 'outer' or 'own'; got {inner!r}.")
    options = options_for(
        search, EngineOptions(n_jobs, share, store, fit_timeout, client, progress)
    )
    params = {"sample_weight": sample_weight} | (params or {})
    cv = reusable_cv(search) if cv is None else cv
    outer = OuterFolds.draw([search], (X, y, groups), cv, params, options.store)
    return nested_result(assess(search, outer, scoring, options, inner == "own"))


def nested_result(assessment: Assessment) -> NestedResult:
    """Sum up a search's outer scores."""
    scores, metric, problem = assessment.scores, assessment.metric, assessment.problem
    [interval] = mean_intervals(metric, scores[None], outer_error([assessment]))
    summary = float(scores.mean()), float(scores.std()), interval, assessment.winners, metric.name
    return NestedResult(scores, *summary, baseline_of(problem), problem.cv.divides_groups)


def options_for(model: Estimator, given: EngineOptions) -> EngineOptions:
    """Fill the options left at their defaults from a search's own."""
    if not isinstance(model, _sklearn.BaseSearchCV):
        return given
    unset = [each for each in fields(given) if getattr(given, each.name) == each.default]
    own: Params = {each.name: getattr(model, each.name, each.default) for each in unset}
    return replace(given, **own)
