"""Run a search on a study's folds, and reduce it to what the study keeps."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

from sklearn.metrics import check_scoring
from sklearn.model_selection import KFold, StratifiedKFold

from foldwise._typing import Array, Estimator, Json, Model, Params, Scorer
from foldwise.analysis.stable_repr import as_code
from foldwise.analysis.wording import number, settings
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.metric import Metric
from foldwise.core.results.results import SearchResults
from foldwise.engine.notices import last_error
from foldwise.engine.planning.configure import configure
from foldwise.engine.problem import EngineOptions, Problem
from foldwise.errors import InputError
from foldwise.search.annotate import deciding_scorer, described, with_data
from foldwise.search.loop.loop import Tuner
from foldwise.search.loop.run import SearchRun
from foldwise.study.fitting import weighting
from foldwise.study.storage import recipe
from foldwise.study.storage.kept_code import keep_code
from foldwise.study.storage.rows import StudyRows
from foldwise.validation.inner import inner_winners
from foldwise.validation.nested import nested_result
from foldwise.validation.outer import score_winners


@dataclass(frozen=True)
class StudySearch(ABC):
    """A search that a study is asked to make.

    Attributes
    ----------
    key : str
        Equal for requests that would do the same.
    description, flags : str
        The request in words, and as the command line spells it.
    """

    rows: StudyRows
    key: str
    description: str
    flags: str | None
    built_in: ClassVar[bool] = False

    @abstractmethod
    def setup(self, options: EngineOptions, budget: float | None) -> tuple[Tuner, Problem]:
        """Return how to search, and the problem that `problem` makes of its estimator."""

    def problem(self, estimator: Estimator, scoring: str | Scorer, cv: CVPlan) -> Problem:
        """Return an estimator's problem on the training rows. Weights reach fits and scores."""
        rows, scorer = self.rows, check_scoring(estimator, scoring)
        scored = {} if rows.weights is None else {"sample_weight": rows.weights}
        fitted = weighting(estimator, rows, self.built_in)
        return Problem(estimator, rows.X, self.target, scorer, cv, fitted, scored)

    @abstractmethod
    def named(self, tuner: Tuner, run: SearchRun) -> list[tuple[str, Params]]:
        """Return each candidate's family and settings as the user knows them."""

    @property
    def target(self) -> Array:
        """What the search predicts."""
        return self.rows.y

    def as_made_in(self, searches: Mapping[str, Json]) -> Self:
        """Return the request under the key that some of a study's searches know it by."""
        return self

    def timed_out_key(self, fit_timeout: float | None) -> str:
        """Return its key for when a timeout stopped fits, so that another run can finish it."""
        return f"{self.key} cut at {fit_timeout and float(fit_timeout)}"

    def remarks(self, problem: Problem, winner: Model) -> Json:
        """Return more to record about a search and its unfitted winner."""
        return {}

    def run(self, options: EngineOptions, budget: float | None) -> tuple[SearchResults, Json]:
        """Search, and return the results and the entry for the ledger."""
        try:
            tuner, problem = self.setup(options, budget)
            run = tuner.search(problem, partial(self._interrupted, tuner))
            winner = configure(problem.estimator, run.params[run.choose(tuner.rule)])
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            raise InputError(
                f"The search of {self.description} failed: {last_error(str(error))} "
                "Correct the estimator or its settings."
            ) from error
        families, params = map(list, zip(*self.named(tuner, run), strict=True))
        results, scorer = with_data(run.results(), problem), deciding_scorer(problem)
        results = described(results, problem.estimator, scorer, tuner.rule, families)
        limits = {
            family: known | {name.removeprefix("model__"): ends for name, ends in known.items()}
            for family, known in results.limits.items()
        }
        entry = {
            "description": self.description,
            "recipe": recipe.describe(winner),
            "model": as_code(winner),
            "fits": {key: getattr(run.sharing, key) for key in ("requested", "fitted", "restored")},
            "inner_folds": True,
            "timed_out": any(table.timed_out for table in run.tables),
        }
        metric = Metric(self.rows.design.metric)
        results = replace(results, metric=metric, params=params, limits=limits)
        return results, entry | keep_code(winner) | self.remarks(problem, winner)

    def nest(self, options: EngineOptions) -> Json:
        """Repeat the search within each fold's training rows, and return the ledger's entry."""
        design, (tuner, problem) = self.rows.design, self.setup(options, None)
        kind = StratifiedKFold if design.classes else KFold
        cv = kind(min(5, design.n_folds), shuffle=True, random_state=design.seed)
        winners = inner_winners(tuner, problem, cv)
        result = nested_result(score_winners(problem, winners, tuner.options))
        scores = {"estimate": result.estimate, "std": result.std, "interval": result.interval}
        return {"search": self.description, **scores}

    def _interrupted(self, tuner: Tuner, run: SearchRun) -> str:
        best = ""
        if run.tables and (row := (ranking := run.ranking()).leader) is not None:
            family, params = self.named(tuner, run)[row]
            best = (
                f"Best so far: {number(ranking.means[row])} on {ranking.done[row].sum()} of "
                f"{self.rows.design.n_folds} folds, by {family} ({settings(params)}).\n"
            )
        return f"{best}The finished fits are kept. Run the same again to resume."
