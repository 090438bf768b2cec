"""Run a search on a study's folds, and reduce it to what the study keeps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from sklearn.model_selection import KFold, StratifiedKFold

from foldwise import _sklearn
from foldwise.analysis.spelling import as_code
from foldwise.analysis.wording import number, settings
from foldwise.core.results.results import SearchResults
from foldwise.engine.planning.configure import configure
from foldwise.engine.problem import Array, Params
from foldwise.errors import InputError
from foldwise.search.base import last_error
from foldwise.search.fitted import results_of
from foldwise.study.fitting import weighting
from foldwise.study.storage import recipe
from foldwise.study.storage.folder import Fields
from foldwise.study.storage.rows import StudyRows
from foldwise.validation.nested import nested_cv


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
    def search(self, options: Params) -> Any:
        """Return the unfitted search, with the engine's options."""

    @abstractmethod
    def named(self, search: Any) -> list[tuple[str, Params]]:
        """Return each candidate's family and settings as the user knows them."""

    @property
    def target(self) -> Array:
        """What the search predicts."""
        return self.rows.y

    def cut(self, fit_timeout: float | None) -> str:
        """Return its key for when a timeout stopped fits, so that another run can finish it."""
        return f"{self.key} cut at {fit_timeout and float(fit_timeout)}"

    def remarks(self, search: Any, winner: Any) -> Fields:
        """Return more to record about a search and its unfitted winner."""
        return {}

    def run(self, options: Params) -> tuple[SearchResults, Fields]:
        """Search, and return the evidence and the entry for the ledger."""
        rows, search = self.rows, self.search(options)
        scored = {} if rows.weights is None else {"sample_weight": rows.weights}
        _sklearn.fix_routing(
            search,
            weighting(search.estimator, rows, self.built_in),
            scored,
            {"groups": rows.groups},
        )
        # The study refits the winner itself, but a budget must set the time for that aside.
        search.refit, search._refit = search.refit or True, lambda *_: None
        try:
            search.fit(rows.X, self.target)
        except KeyboardInterrupt as interrupt:
            interrupt.__notes__ = [self._farewell(search)]
            raise
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            raise InputError(
                f"The search of {self.description} failed: {last_error(str(error))} "
                "Correct the estimator or its settings."
            ) from error
        evidence = results_of(search)
        families, params = zip(*self.named(search)[: len(evidence.params)], strict=True)
        winner, sharing = configure(search.estimator, search.best_params_), search.sharing_
        entry = {
            "description": self.description,
            "recipe": recipe.describe(winner),
            "model": as_code(winner),
            "fits": {key: getattr(sharing, key) for key in ("requested", "fitted", "restored")},
        }
        evidence = replace(
            evidence,
            metric=rows.design.metric,
            families=list(families),
            params=list(params),
            limits=_limits(evidence, families),
            folds=None,
        )
        return evidence, entry | self.remarks(search, winner)

    def nest(self, options: Params) -> Fields:
        """Repeat the search within each fold's training rows, and return the ledger's entry."""
        rows, design, search = self.rows, self.rows.design, self.search(options)
        count, outer = min(5, design.n_folds), search.cv
        shuffled = StratifiedKFold if design.classes else KFold
        search.cv = (
            count
            if design.scheme == "time"
            else shuffled(count, shuffle=True, random_state=design.seed)
        )
        weights = next(iter(weighting(search.estimator, rows, self.built_in).values()), None)
        result = nested_cv(
            search, rows.X, self.target, cv=outer, groups=rows.groups, sample_weight=weights
        )
        scores = {"estimate": result.estimate, "std": result.std, "interval": result.interval}
        return {"search": self.description, **scores}

    def _farewell(self, search: Any) -> str:
        best = ""
        if hasattr(search, "_evaluations") and (leader := search._evaluations[-1].leader()):
            family, params = self.named(search)[leader[0]]
            best = (
                f"Best so far: {number(leader[1])} on {leader[2]} of {self.rows.design.n_folds} "
                f"folds, by {family} ({settings(params)}).\n"
            )
        return f"{best}The finished fits are kept. Run the same again to resume."


def _limits(evidence: SearchResults, families: tuple[str, ...]) -> dict[str, Any]:
    """Return the parameters' limits under the new names of their families."""
    limits: dict[str, Any] = {}
    for old, new in set(zip(evidence.families, families, strict=True)):
        known = evidence.limits.get(old, {})
        bare = {name.removeprefix("model__"): ends for name, ends in known.items()}
        limits[new] = limits.get(new, {}) | known | bare
    return dict(sorted(limits.items()))
