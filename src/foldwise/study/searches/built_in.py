"""The request to search the built-in families."""

from dataclasses import dataclass, replace
from sys import maxsize
from typing import ClassVar, cast

from sklearn.pipeline import Pipeline

from foldwise._typing import Array, Json, Model, Params
from foldwise.core.metrics.scorers import make_scoring
from foldwise.core.results.results import SearchResults
from foldwise.engine.problem import EngineOptions, Problem
from foldwise.search.loop.loop import Tuner
from foldwise.search.loop.run import SearchRun
from foldwise.study.fitting import quiet_libraries
from foldwise.study.models.catalogue import Catalogue
from foldwise.study.models.preparation import explain
from foldwise.study.models.proposer import CatalogueProposer
from foldwise.study.searches.request import StudySearch
from foldwise.study.storage.rows import StudyRows

# A fold trains on at most this many rows, or this many for each second of a budget.
_MOST_ROWS, _FEWEST_ROWS, _ROWS_PER_SECOND = 100_000, 20_000, 1500


@dataclass(frozen=True)
class BuiltInSearch(StudySearch):
    """A search of the built-in families."""

    families: list[str]
    budget: float | None
    built_in: ClassVar[bool] = True

    @classmethod
    def of(cls, rows: StudyRows, families: list[str], budget: float | None) -> "BuiltInSearch":
        """Return the request for some families, within a budget or not."""
        flags = f"--models {','.join(families)}" + (f" --budget {budget:g}" if budget else "")
        description = ", ".join(families) + (f" for {budget:g} s" if budget else "")
        return cls(rows, flags, description, flags, families, budget)

    @property
    def target(self) -> Array:
        """Labels are searched as numbers, which is quicker and which XGBoost insists on."""
        return self.rows.codes

    def setup(self, options: EngineOptions, budget: float | None) -> tuple[Tuner, Problem]:
        rows, design = self.rows, self.rows.design
        models = Catalogue(rows, self.budget is not None).models(self.families)
        proposer = CatalogueProposer(models, design.seed)
        tuner = Tuner(proposer, options, True, budget, self._refit_rows, adaptive=True)
        pipeline = Pipeline([("prepare", models[0].prepare), ("model", models[0].estimator)])
        positive = (
            None if design.positive is None else (design.classes or []).index(design.positive)
        )
        folds = [replace(f, listed=rows.thinned(f.train, self._fold_rows)) for f in rows.cv.folds]
        scoring = make_scoring(design.metric, positive)
        return tuner, self.problem(pipeline, scoring, rows.cv.with_folds(folds))

    @property
    def _fold_rows(self) -> int:
        timed = self.budget and max(_FEWEST_ROWS, self.budget * _ROWS_PER_SECOND)
        return int(timed or _MOST_ROWS)

    @property
    def _refit_rows(self) -> int:
        return min(self.rows.design.train_rows, 4 * self._fold_rows if self.budget else maxsize)

    def named(self, tuner: Tuner, run: SearchRun) -> list[tuple[str, Params]]:
        tried = cast(CatalogueProposer, tuner.proposer).tried
        return [(model.family, model.shown(own)) for model, own in tried]

    def remarks(self, problem: Problem, winner: Model) -> Json:
        prepare, description = winner.named_steps["prepare"], self.description
        used, whole = (max(fold.n_train for fold in cv.folds) for cv in (problem.cv, self.rows.cv))
        if used < whole:
            sizes = f"{used:,} rows, and the winner on {self._refit_rows:,}"
            description += f" (each fold trained on a sample of about {sizes})"
        columns = prepare["columns"] if isinstance(prepare, Pipeline) else prepare
        entry = {"catalogue": True, "refit_rows": self._refit_rows}
        return entry | {"preparation": explain(columns), "description": description}

    def run(self, options: EngineOptions, budget: float | None) -> tuple[SearchResults, Json]:
        with quiet_libraries():
            return super().run(options, budget)

    def nest(self, options: EngineOptions) -> Json:
        with quiet_libraries():
            return super().nest(options)
