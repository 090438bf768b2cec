"""The user's own estimators and searches, fitted to a study's folds and metric."""

import secrets
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any, Self, cast

from joblib import effective_n_jobs
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from foldwise import _sklearn
from foldwise._identity import is_estimator, is_library_code
from foldwise._typing import Estimator, Json, Model, Params, SearchSpace
from foldwise.analysis.stable_repr import plain_params
from foldwise.engine.code.fingerprint import Fingerprinter, Unidentifiable, any_version
from foldwise.engine.planning.pipelines import last_step
from foldwise.engine.problem import EngineOptions, Problem
from foldwise.errors import InputError
from foldwise.search.annotate import family_name
from foldwise.search.as_tuner import OWN_CLASS, tuner_of
from foldwise.search.base import Search
from foldwise.search.bayes import BayesSearchCV
from foldwise.search.grid import GridSearchCV
from foldwise.search.loop.loop import Tuner
from foldwise.search.loop.run import SearchRun
from foldwise.study.models.preparation import documents, explain, preparation
from foldwise.study.searches.request import StudySearch
from foldwise.study.storage.rows import StudyRows
from foldwise.table import Design

_READ_TABLES = (
    ColumnTransformer,
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    TargetEncoder,
)
# What the study decides, or what does not change a search's result.
_SET_ASIDE = ("cv", "scoring", "store", "client", "n_jobs", "progress", "verbose", "pre_dispatch")
_TIMEOUT_SECONDS = 3600


@dataclass(frozen=True)
class UserSearch(StudySearch):
    """A search that the user defined. `prefix` leads to their estimator, if steps precede it."""

    template: Search
    name: str | None
    prefix: str
    # All that its key is made of.
    asked: object

    @classmethod
    def of(
        cls,
        rows: StudyRows,
        search: Search,
        budget: float | None,
        name: str | None,
        flags: str | None,
    ) -> "UserSearch":
        """Return the request for a search object, which is left as it is."""
        template = _adopted(search, rows.design)
        _check_estimator(template, rows.design)
        description = name or family_name(template.estimator, {})
        before = _missing_step(template, rows)
        if before is not None:
            template.estimator = Pipeline([("prepare", before), ("model", template.estimator)])
            spaces = [{f"model__{k}": v for k, v in each.items()} for each in _spaces(template)]
            setattr(template, _space_name(template), spaces)
        asked = _settings(template), name, budget
        try:
            key = Fingerprinter(any_version, lenient=True).of(asked).hex()
        except Unidentifiable:
            key = secrets.token_hex(16)
        prefix = "model__" * (before is not None)
        return cls(rows, key, description, flags, template, name, prefix, asked)

    def as_made_in(self, searches: Mapping[str, Json]) -> Self:
        """Recognise a key from foldwise 0.2.0, which includes the versions in its entry."""
        for key, entry in searches.items():
            if "inner_folds" not in entry and not entry.get("catalogue"):
                then = entry["versions"] | {"sklearn": entry["versions"]["scikit-learn"]}
                with suppress(Unidentifiable):
                    if key.startswith(own := Fingerprinter(then.get).of(self.asked).hex()):
                        return replace(self, key=own)
        return self

    def setup(self, options: EngineOptions, budget: float | None) -> tuple[Tuner, Problem]:
        search, rows = self.template, self.rows
        # Such code runs in worker processes anyway, so a limit costs nothing.
        apart = effective_n_jobs(options.n_jobs) > 1 and not is_library_code(search.estimator)
        usual = _TIMEOUT_SECONDS if apart or options.client is not None else None
        timeout = options.fit_timeout or search.fit_timeout or usual
        tuner = tuner_of(search, replace(options, fit_timeout=timeout, share=search.share))
        assert tuner
        tuner = replace(tuner, time_budget=budget or tuner.time_budget, refit_rows=len(rows.frame))
        problem = self.problem(clone(search.estimator), rows.design.scoring, rows.cv)
        settings = {"error_score": search.error_score, "train_scores": search.return_train_score}
        return tuner, replace(problem, **settings)

    def named(self, tuner: Tuner, run: SearchRun) -> list[tuple[str, Params]]:
        tried = run.params
        short = [{k.removeprefix(self.prefix): v for k, v in each.items()} for each in tried]
        families = [self.name or family_name(run.problem.estimator, each) for each in tried]
        return list(zip(families, plain_params(short), strict=True))

    def remarks(self, problem: Problem, winner: Model) -> Json:
        prepared = self.prefix and isinstance(winner.named_steps["prepare"], ColumnTransformer)
        return {"preparation": explain(winner.named_steps["prepare"])} if prepared else {}


def as_search(estimator: object, space: SearchSpace | None) -> _sklearn.BaseSearchCV:
    """Return a search object as it is, or the search that an estimator and a space imply."""
    if isinstance(estimator, _sklearn.BaseSearchCV):
        if space is not None:
            raise InputError("A search object has its own parameters. Pass it without a grid.")
        return estimator
    if not is_estimator(estimator) or not hasattr(estimator, "fit"):
        raise InputError(
            f"Cannot search {estimator!r}. Pass names of model families, an estimator such as "
            "SVC() with a grid, or a search object."
        )
    search = GridSearchCV(estimator, {} if space is None else space)
    values = (value for each in _spaces(search) for value in each.values())
    if any(hasattr(value, "ppf") or hasattr(value, "single") for value in values):
        return BayesSearchCV(estimator, search.param_grid, race=True)
    return search


def _settings(search: Search) -> Params:
    """Return a search's parameters without the random state that SciPy's distributions carry."""

    def steady(values: Any) -> Any:
        frozen = hasattr(values, "ppf") and getattr(getattr(values, "dist", None), "name", None)
        return (type(values.dist), values.args, values.kwds) if frozen else values

    spaces = [{name: steady(values) for name, values in each.items()} for each in _spaces(search)]
    return dict(search.get_params(deep=False), **{_space_name(search): spaces})


def _space_name(search: Search) -> str:
    return "param_grid" if hasattr(search, "param_grid") else "param_distributions"


def _spaces(search: Search) -> list[Params]:
    given = getattr(search, _space_name(search))
    spaces = list(given) if isinstance(given, list | tuple) else [given]
    if not spaces or not all(isinstance(each, Mapping) for each in spaces):
        raise InputError(f"A grid is a dict of parameters, or a list of them; got {given!r}.")
    return spaces


def _adopted(search: Search, design: Design) -> Search:
    """Return foldwise's version of a search, without what the study decides."""
    kind = next((own for base, own in OWN_CLASS.items() if isinstance(search, base)), None)
    if kind is None or hasattr(search, "factor"):
        raise InputError(
            f"A study scores every candidate on the same rows, which {type(search).__name__} may "
            "not. Use a grid, random or Bayesian search; race=True drops poor candidates early."
        )
    if search.scoring is not None and search.scoring != design.metric:
        raise InputError(
            f"The study's metric is {design.metric!r} and this search's is {search.scoring!r}. "
            "Leave scoring out, or create another study with that metric."
        )
    if search.cv is not None:
        message = f"The search's cv is not used: it runs on the study's {design.n_folds} folds."
        warnings.warn(message, stacklevel=5)
    names = signature(kind).parameters.keys() - set(_SET_ASIDE)
    params = {k: v for k, v in sorted(search.get_params(deep=False).items()) if k in names}
    params["refit"] = search.refit if callable(search.refit) else False
    if params.get("random_state", 0) is None:
        params["random_state"] = design.seed
    return cast(Search, clone(kind(**params)))


def _check_estimator(search: Search, design: Design) -> None:
    model = last_step(search.estimator)[1]
    if not is_estimator(model):  # the grid supplies it
        return
    name = type(model).__name__
    if is_regressor(model) if design.classes else is_classifier(model):
        raise InputError(
            f"{name} does not do {design.task}, which is this study's task. Choose another "
            "estimator, or another task (--task) in a new study."
        )
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature(model.fit).parameters.values())
    if design.weight and not (takes_any or has_fit_parameter(model, "sample_weight")):
        raise InputError(f"{name} cannot use the weights in {design.weight!r}. Choose another.")


def _missing_step(search: Search, rows: StudyRows) -> Estimator | None:
    """Return what must come first, if no part of the estimator could read the study's columns."""
    swapped = [
        v for each in _spaces(search) for vs in each.values() if isinstance(vs, list) for v in vs
    ]
    wholes = [each for each in (search.estimator, *swapped) if is_estimator(each)]
    parts = [p for each in wholes for p in (each, *each.get_params().values()) if is_estimator(p)]
    kinds = [column.kind for column in rows.design.schema.columns]
    if any(map(_reads_tables, parts)):
        return None
    if kinds == ["text"] and any(isinstance(p, CountVectorizer | HashingVectorizer) for p in parts):
        return cast("Estimator | None", documents())
    if set(kinds) == {"number"}:
        model = last_step(search.estimator)[1]
        copes = is_estimator(model) and get_tags(model).input_tags.allow_nan
        if (
            copes
            or any("Imputer" in type(p).__name__ for p in parts)
            or rows.features.notna().all(axis=None)
        ):
            return None
    return cast("Estimator | None", preparation(rows))


def _reads_tables(part: object) -> bool:
    unknown = hasattr(part, "transform") and not type(part).__module__.startswith(
        ("sklearn", "imblearn")
    )
    return unknown or isinstance(part, _READ_TABLES)
