"""Tell what the arguments of ``Study.search`` ask for."""

import shlex
from collections.abc import Sequence
from math import inf
from numbers import Integral, Real
from pathlib import Path

from foldwise._typing import Estimator, FilePath, SearchSpace
from foldwise.errors import InputError
from foldwise.study.models.families import choose_families, named_families
from foldwise.study.searches.built_in import BuiltInSearch
from foldwise.study.searches.config import read_config
from foldwise.study.searches.request import StudySearch
from foldwise.study.searches.user_search import UserSearch, as_search
from foldwise.study.storage.rows import StudyRows


def check_search(
    models: str | Sequence[str] | None,
    config: FilePath | None,
    time_budget: float | None,
    nested: bool,
    n_jobs: int | None,
    fit_timeout: float | None,
) -> None:
    """Refuse what is wrong whatever the data, before a study is made for it."""
    for name, value in (("--budget", time_budget), ("--fit-timeout", fit_timeout)):
        if value is not None and not (isinstance(value, Real) and 0 < float(value) < inf):
            raise InputError(f"{name} is a positive number of seconds, not {value!r}.")
    if n_jobs == 0 or not isinstance(n_jobs, Integral | None):
        raise InputError(f"--jobs is a number of cores, or -1 for all; not {n_jobs!r}.")
    if nested and time_budget:
        raise InputError("--nested repeats the search, so --budget cannot hold. Choose one.")
    if models is not None:
        named_families(models)
    if config is not None:
        read_config(config)


def read_requests(
    rows: StudyRows,
    estimator: Estimator | str | Sequence[str] | None,
    grid: SearchSpace | None,
    models: str | Sequence[str] | None,
    config: FilePath | None,
    budget: float | None,
) -> list[StudySearch]:
    """Return the searches to make, having checked them all."""
    if isinstance(estimator, str | list | tuple) and models is None:
        estimator, models = None, estimator
    if estimator is None and grid is not None:
        raise InputError("A grid needs its estimator, as in search(SVC(), {'C': [1, 10]}).")
    requests: list[StudySearch] = []
    if estimator is not None:
        requests.append(UserSearch.of(rows, as_search(estimator, grid), budget, None, None))
    if config is not None:
        flags = f"--config {shlex.quote(Path(config).name)}" + (
            f" --budget {budget:g}" if budget else ""
        )
        for name, search in read_config(config):
            requests.append(UserSearch.of(rows, search, budget, name, flags))
    if models is not None or not requests:
        families = choose_families(models, rows, timed=budget is not None)
        requests.append(BuiltInSearch.of(rows, families, budget))
    return requests
