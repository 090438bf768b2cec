"""What is evaluated, on which rows, and under which options."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.model_selection import LeaveOneOut

from foldwise._sklearn import count_rows
from foldwise.errors import InputError

Array = NDArray[Any]
Params = dict[str, Any]
StorePath = str | os.PathLike[str] | None
Progress = bool | Literal["auto"]


@dataclass(frozen=True)
class Problem:
    """All that stays the same across candidates and folds. A worker receives it once."""

    estimator: Any
    X: Any
    y: Any
    scorer: Any
    fit_params: Params = field(default_factory=dict)
    score_params: Params = field(default_factory=dict)
    error_score: float | Literal["raise"] = np.nan
    train_scores: bool = False
    groups: Any = None
    # Whether the rows are in order of time, and each fold predicts later ones.
    ordered: bool = False
    # The metric whose out-of-fold predictions are kept, if any are.
    kept_metric: str | None = None
    # Called with each fitted estimator and its held-out rows; the result joins the outcome.
    collect: Callable[[Any, Any], Any] | None = None
    # The one method that `collect` calls, if predictions are all that it needs.
    collected_method: str | None = None
    # Whether the same folds will come again, so that their transforms are worth keeping.
    revisits_folds: bool = False
    config: Params = field(default_factory=get_config)


@dataclass(frozen=True, slots=True)
class Fold:
    """One split. ``listed=None`` trains on all other rows, which keeps leave-one-out linear."""

    listed: Array | None
    test: Array
    n_rows: int
    # The order in which to read the target, for permutation tests.
    relabel: Array | None = None

    @property
    def train(self) -> Any:
        """The training rows."""
        return np.delete(np.arange(self.n_rows), self.test) if self.listed is None else self.listed


def as_folds(splits: Iterable[tuple[Any, Any]], n_rows: int) -> list[Fold]:
    """Turn pairs of row indices or masks into folds."""

    def indices(rows: Any) -> Any:
        array = np.asarray(rows)
        if array.dtype == bool:
            return np.arange(n_rows)[array]
        return array if array.size else array.astype(np.intp)

    return [Fold(indices(train), indices(test), n_rows) for train, test in splits]


def draw_folds(cv: Any, X: Any, y: Any, split_params: Params) -> list[Fold]:
    """Draw a splitter's folds, once."""
    n_rows = count_rows(X)
    if type(cv) is LeaveOneOut and n_rows > 1:
        return [Fold(None, row, n_rows) for row in np.arange(n_rows)[:, None]]
    return as_folds(cv.split(X, y, **split_params), n_rows)


@dataclass(frozen=True)
class EngineOptions:
    """How to evaluate. Each has the meaning that the public searches document."""

    n_jobs: int | None = None
    share: bool = True
    store: StorePath = None
    fit_timeout: float | None = None
    client: Any = None
    progress: Progress = "auto"
    verbose: int = 0

    def __post_init__(self) -> None:
        check_switch("share", self.share)
        check_seconds("fit_timeout", self.fit_timeout)
        if self.progress not in (True, False, "auto"):
            raise InputError(f"progress must be True, False or 'auto'; got {self.progress!r}.")
        if not isinstance(self.store, str | os.PathLike | None):
            raise InputError(f"store must be the path of a folder; got {self.store!r}.")
        if self.client is not None and not hasattr(self.client, "register_plugin"):
            raise InputError(
                f"client must be a distributed.Client; got {self.client!r}. "
                "Connect with distributed.Client(address) and pass that."
            )

    @classmethod
    def of(cls, search: Any) -> Self:
        """Read the options from a search's attributes."""
        return cls(**{option.name: getattr(search, option.name) for option in fields(cls)})


def check_switch(name: str, value: Any) -> None:
    """Refuse an option that is neither True nor False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}.")


def check_seconds(name: str, value: Any) -> None:
    """Refuse an option that is neither None nor a positive number."""
    if value is not None and not (isinstance(value, Real) and float(value) > 0):
        raise InputError(f"{name} must be a positive number of seconds, or None; got {value!r}.")
