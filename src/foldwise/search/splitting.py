"""Choose the splitter: scikit-learn's, but aware of groups and able to resume."""

import copy
from contextlib import closing
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import (
    GroupKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    check_cv,
)
from sklearn.pipeline import Pipeline

from foldwise import _sklearn
from foldwise.engine.problem import Params, StorePath
from foldwise.errors import InputError


def is_fold_count(cv: Any) -> bool:
    """Tell whether `cv` leaves the kind of splitter to us."""
    return cv is None or isinstance(cv, Integral)


def routing_splitter(cv: Any) -> Any:
    """Return the splitter whose metadata requests stand for `cv`."""
    return GroupKFold() if is_fold_count(cv) else cv


def choose_splitter(cv: Any, estimator: Any, y: Any, groups: Any, seed: int | None = None) -> Any:
    """Return a splitter. A number of folds keeps groups whole; `seed` fixes unseeded ones."""
    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    if groups is not None and is_fold_count(cv):
        n_groups = len(np.unique(np.asarray(groups)))
        if n_groups < splitter.n_splits:
            raise InputError(
                f"There are {n_groups} groups, too few for {splitter.n_splits} folds that keep "
                "each group whole. Lower cv, or pass a splitter."
            )
        kind = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
        return kind(splitter.n_splits)
    if seed is not None and getattr(splitter, "random_state", 0) is None:
        splitter = copy.copy(splitter)
        splitter.random_state = seed
    return splitter


def walks_forward(splitter: Any) -> bool:
    """Tell whether a splitter treats the rows as a time series."""
    listed = getattr(splitter, "cv", None)  # check_cv keeps listed splits there
    if isinstance(listed, list) and len(listed) > 1:
        return all(
            len(train) and len(test) and np.max(train) < np.min(test) for train, test in listed
        )
    return isinstance(splitter, TimeSeriesSplit)


def stored_seed(store: StorePath) -> int | None:
    """Return the seed with which a store repeats its unseeded draws, if there is a store."""
    if store is None:
        return None
    from foldwise.engine.store.database import Store

    with closing(Store(store)) as opened:
        return opened.seed


def last_step(estimator: Any) -> tuple[str, Any]:
    """Return the prefix of the parameters that reach a pipeline's final step, and that step."""
    prefix = ""
    while isinstance(estimator, Pipeline) and estimator.steps:
        prefix, estimator = f"{prefix}{estimator.steps[-1][0]}__", estimator.steps[-1][1]
    return prefix, estimator


def nest_groups(estimator: Any, y: Any, groups: Any) -> tuple[Any, Params]:
    """Return the estimator and the fit parameters that hand groups to a search inside it."""
    prefix, search = last_step(estimator)
    if groups is None or not isinstance(search, _sklearn.BaseSearchCV):
        return estimator, {}
    if is_fold_count(search.cv):  # scikit-learn's own searches would ignore the groups
        splitter = choose_splitter(search.cv, search, y, groups)
        estimator = clone(estimator).set_params(**{f"{prefix}cv": splitter})
    elif type(search.cv).__module__.startswith("sklearn.") and not _reads_groups(search.cv):
        return estimator, {}
    return estimator, {f"{prefix}groups": groups}


def _reads_groups(splitter: Any) -> bool:
    return isinstance(splitter, _sklearn.GroupsConsumerMixin)
