"""Run a user's search object, scikit-learn's or foldwise's, on a problem of our own making."""

from dataclasses import replace
from typing import cast

from sklearn import model_selection as original
from sklearn.base import clone

from foldwise import _sklearn
from foldwise.engine.problem import EngineOptions
from foldwise.search.base import Search
from foldwise.search.bayes import BayesSearchCV
from foldwise.search.grid import GridSearchCV, RandomizedSearchCV
from foldwise.search.halving import HalvingGridSearchCV, HalvingRandomSearchCV
from foldwise.search.loop.loop import Tuner

# Each kind of search that the loop can run, and foldwise's class for it.
OWN_CLASS: dict[type, type[Search]] = {
    original.GridSearchCV: GridSearchCV,
    original.RandomizedSearchCV: RandomizedSearchCV,
    _sklearn.HalvingGridSearchCV: HalvingGridSearchCV,
    _sklearn.HalvingRandomSearchCV: HalvingRandomSearchCV,
    BayesSearchCV: BayesSearchCV,
}
OWN_CLASS |= {kind: kind for kind in OWN_CLASS.values()}


def tuner_of(search: _sklearn.BaseSearchCV, options: EngineOptions) -> Tuner | None:
    """Return how a search searches, or None for a subclass, which may do anything."""
    if (kind := OWN_CLASS.get(type(search))) is None:
        return None
    twin = clone(kind(**search.get_params(deep=False) | {"cv": None}))
    twin._validate_params()
    twin.verbose = options.verbose
    return cast(
        "Tuner | None",
        replace(twin._tuner(), options=options, candidates=getattr(twin, "_candidates", None)),
    )
