"""Make an estimator's own ``cv`` keep to the groups and the time order of the plan.

Calibration, stacking, threshold tuning, RFECV and inner searches split their training rows again,
and know nothing of either. For one fit, each gets an `InnerSplitter` in place of its ``cv``.
Afterwards the estimator holds its own again, so it is plain scikit-learn and keeps no rows.
"""

import secrets
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Self, cast

import numpy as np
from sklearn.base import is_regressor
from sklearn.model_selection import StratifiedShuffleSplit

from foldwise import _sklearn
from foldwise._identity import SCALARS, is_estimator
from foldwise._typing import Estimator, Indices, Model, Samples, Split
from foldwise.core.cv.choosing import count_splits, listed_splits, reusable_cv
from foldwise.core.cv.folds import Fold
from foldwise.core.cv.groups import number_groups
from foldwise.core.cv.inner import inner_plan
from foldwise.core.cv.plan import CVPlan
from foldwise.core.cv.splitters import GroupSplitter
from foldwise.engine.fitting.forward import fit_forward, restore_class

# Without a cv these do not split: chains train on the true labels, and ridge has a closed form.
_NONE_IS_NO_SPLIT = ("ClassifierChain", "RegressorChain", "RidgeCV", "RidgeClassifierCV")
# These must predict every row, and nothing comes before the earliest.
_CANNOT_WALK_FORWARD = ("ClassifierChain", "RegressorChain", "TargetEncoder")


def cv_owners(value: object, cv: CVPlan) -> list[Model]:
    """List the estimators within an unfitted one whose own ``cv`` must follow a plan."""
    if isinstance(value, list | tuple | dict):
        held, found = value.values() if isinstance(value, dict) else value, []
    elif is_estimator(value) and not _sklearn.is_frozen(value):
        settings = getattr(value, "__dict__", {})
        found = [value] * ("cv" in settings and _must_follow(value, cv))
        if getattr(value, "_follows_plan", False):  # a foldwise search sees to those inside it
            return found
        held = [
            item
            for name, item in settings.items()
            if not isinstance(item, SCALARS) and name != "cv" and "_" not in (name[0], name[-1])
        ]
    else:
        return []
    return found + [owner for item in held for owner in cv_owners(item, cv)]


def _must_follow(owner: Model, cv: CVPlan) -> bool:
    kinds = {kind.__name__ for kind in type(owner).__mro__}
    if (
        not _sklearn.takes_any_splitter(owner)
        or isinstance(owner.cv, str)
        or _sklearn.is_frozen(getattr(owner, "estimator", None))
        or (owner.cv is None and not kinds.isdisjoint(_NONE_IS_NO_SPLIT))
        or (cv.ordered and not kinds.isdisjoint(_CANNOT_WALK_FORWARD))
    ):
        return False
    return cv.has_dependent_rows or bool(listed_splits(reusable_cv(owner)))


class KnownRows:
    """The plan of each set of rows that the parts of one fit may be given.

    scikit-learn does not tell a part which rows it has, so they are known by their number.
    """

    def __init__(self, whole: CVPlan) -> None:
        self.plans = {len(cast(Indices, whole.rows)): whole}
        self._dependent = whole.has_dependent_rows

    def plan_of(self, X: Samples, owner: str) -> CVPlan:
        """Return what is known of the rows that an estimator is about to split."""
        plan = self.plans.get(_sklearn.count_rows(X))
        if plan is None and self._dependent:
            warnings.warn(
                f"{owner} splits rows that were resampled on their way to it, so it cannot keep "
                "to the groups or the time order. Move the resampling inside it.",
                stacklevel=2,
            )
        return plan or CVPlan(0, 0.0)


class InnerSplitter(GroupSplitter):
    """Splits the rows of one fit as an estimator's ``cv`` asks, as far as the plan allows."""

    def __init__(self, owner: Model, known: KnownRows, has_inner: bool) -> None:
        self.original, self._known, self._has_inner = owner.cv, known, has_inner
        self._owner, self._seed = type(owner).__name__, secrets.randbits(31)
        self._cv = owner.cv
        if isinstance(owner.cv, float):  # the share that tunes a threshold
            self._cv = StratifiedShuffleSplit(
                1, test_size=owner.cv, random_state=owner.random_state
            )
        models = [each for each in (owner, getattr(owner, "estimator", None)) if each is not None]
        continuous = getattr(owner, "target_type", None) == "continuous"
        self._classifier = not (continuous or any(map(is_regressor, models)))

    def plan(self, X: Samples, y: Samples | None, groups: Samples | None = None) -> CVPlan:
        """Return the folds of some rows. Groups that the user routed here replace the plan's."""
        known = self._known.plan_of(X, self._owner)
        if groups is not None:
            known = replace(known, groups=groups, group_codes=number_groups(groups))
        plan = inner_plan(known, self._cv, X, y, self._classifier, self._seed)
        if not self._has_inner:
            return plan
        return plan.with_folds([self._registered(plan, fold) for fold in plan.folds])

    def _registered(self, plan: CVPlan, fold: Fold) -> Fold:
        """Note a fold's rows for the splitters inside, less a few if their number is taken."""
        for size in range(fold.n_train, 0, -1):
            own = plan.subset(fold.train[:size])
            if np.array_equal(
                cast(Indices, self._known.plans.setdefault(size, own).rows), cast(Indices, own.rows)
            ):
                return replace(fold, listed=fold.train[:size])
        return fold

    def split(
        self, X: Samples, y: Samples | None = None, groups: Samples | None = None
    ) -> Iterator[Split]:
        """Yield the training and test rows of each fold."""
        return self.plan(X, y, groups).split()

    def get_n_splits(
        self, X: Samples | None = None, y: Samples | None = None, groups: Samples | None = None
    ) -> int:
        """Return the number of folds of some rows, or else the number that was asked for."""
        return count_splits(self._cv) if X is None else self.plan(X, y, groups).n_splits

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return repr(self.original)


@contextmanager
def inner_folds(
    estimator: Estimator, cv: CVPlan, rows: Indices, known: KnownRows | None = None
) -> Iterator[None]:
    """Let an estimator that is fitted on these rows within the block split them by the plan.

    The rows of every inner fold are noted in `known`, if it is given.
    """
    if not (owners := cv_owners(estimator, cv)) and not known:
        yield
        return
    has_inner = [bool(known) or len(cv_owners(owner, cv)) > 1 for owner in owners]
    known = known or KnownRows(cv.subset(rows))
    for owner, nests in zip(owners, has_inner, strict=True):
        if not isinstance(owner.cv, InnerSplitter):  # one object may stand in two places
            owner.cv = InnerSplitter(owner, known, nests)
            if cv.ordered:
                fit_forward(owner)
    try:
        yield
    finally:
        _restore(estimator, set())


def _restore(value: object, seen: set[int]) -> None:
    """Give every estimator within a fitted one, its clones too, its own ``cv`` and class back."""
    if isinstance(value, SCALARS) or id(value) in seen:
        return
    seen.add(id(value))
    held: Iterable[object] = ()
    if isinstance(value, list | tuple | dict):
        held = value.values() if isinstance(value, dict) else value
    elif is_estimator(value) or type(value).__module__.startswith("sklearn."):
        restore_class(value)
        state = getattr(value, "__dict__", {})
        for name in [name for name, item in state.items() if isinstance(item, InnerSplitter)]:
            state[name] = state[name].original
        held = state.values()
    for item in held:
        _restore(item, seen)
