"""The request to search the built-in families."""

from dataclasses import dataclass
from sys import maxsize
from typing import Any, ClassVar

from sklearn.pipeline import Pipeline

from foldwise.core.results.results import SearchResults
from foldwise.engine.problem import Array, Params
from foldwise.study.fitting import quiet_libraries
from foldwise.study.models.catalogue import Catalogue
from foldwise.study.models.preparation import explain
from foldwise.study.models.tuning import CatalogueSearch
from foldwise.study.searches.request import StudySearch
from foldwise.study.storage.folder import Fields
from foldwise.study.storage.rows import StudyRows
from foldwise.table.metric import make_scoring

# A fold of the catalogue trains on at most so many rows, or so many for each second of a budget.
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

    def search(self, options: Params) -> Any:
        design, budget = self.rows.design, self.budget
        models = Catalogue(self.rows, budget is not None).models(self.families)
        positive = (
            None if design.positive is None else (design.classes or []).index(design.positive)
        )
        return CatalogueSearch(
            Pipeline([("prepare", models[0].prepare), ("model", models[0].estimator)]),
            models,
            scoring=make_scoring(design.metric, positive),
            cv=[
                (self.rows.thinned(train, self._fold_rows), test) for train, test in self.rows.folds
            ],
            refit_rows=self._refit_rows,
            random_state=design.seed,
            **options,
        )

    @property
    def _fold_rows(self) -> int:
        timed = self.budget and max(_FEWEST_ROWS, self.budget * _ROWS_PER_SECOND)
        return int(timed or _MOST_ROWS)

    @property
    def _refit_rows(self) -> int:
        return min(self.rows.design.train_rows, 4 * self._fold_rows if self.budget else maxsize)

    def named(self, search: Any) -> list[tuple[str, Params]]:
        return [(model.family, model.shown(own)) for model, own in search.tried_]

    def remarks(self, search: Any, winner: Any) -> Fields:
        prepare, description = winner["prepare"], self.description
        used, whole = (max(len(train) for train, _ in cv) for cv in (search.cv, self.rows.folds))
        if used < whole:
            sizes = f"{used:,} rows, and the winner on {self._refit_rows:,}"
            description += f" (each fold trained on a sample of about {sizes})"
        columns = prepare["columns"] if isinstance(prepare, Pipeline) else prepare
        entry = {"catalogue": True, "refit_rows": self._refit_rows}
        return entry | {"preparation": explain(columns), "description": description}

    def run(self, options: Params) -> tuple[SearchResults, Fields]:
        with quiet_libraries():
            return super().run(options)

    def nest(self, options: Params) -> Fields:
        with quiet_libraries():
            return super().nest(options)
