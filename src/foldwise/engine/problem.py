"""What is evaluated, on which rows, and under which options."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import TYPE_CHECKING, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config

from foldwise import _sklearn
from foldwise._typing import (
    ErrorScore,
    Estimator,
    Indices,
    Model,
    Params,
    Progress,
    Samples,
    Scorer,
    StorePath,
)
from foldwise.core.cv.plan import CVPlan
from foldwise.errors import InputError

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Problem:
    """All that stays the same across candidates and folds. A worker receives it once."""

    estimator: Estimator
    X: Samples
    y: Samples | None
    scorer: Scorer | None
    cv: CVPlan
    fit_params: Params = field(default_factory=dict)
    score_params: Params = field(default_factory=dict)
    error_score: ErrorScore = np.nan
    train_scores: bool = False
    # Which of several metrics was asked to decide, and whether to keep its predictions.
    requested_metric: str | None = None
    keeps_predictions: bool = False
    # Called with each fitted estimator and its held-out rows; the result joins the outcome.
    collect: Callable[[Model, Samples | None], object] | None = None
    # The one method that `collect` calls, if predictions are all that it needs.
    collected_method: str | None = None
    # Whether the same folds will come again, so that their transforms are worth keeping.
    revisits_folds: bool = False
    config: Params = field(default_factory=get_config)
    # Whether a shortcut's exception is raised, rather than answered with plain fits.
    strict: bool = field(default_factory=lambda: bool(os.environ.get("FOLDWISE_STRICT")))
    # Names the copy of the user's modules that workers get, if their own are not the same.
    code_copy: str | None = None

    @property
    def code(self) -> Params:
        """The fields that may hold a user's code."""
        return {
            name: getattr(self, name)
            for name in ("estimator", "scorer", "fit_params", "score_params")
        }

    def subset(self, rows: Indices) -> Self:
        """Return the problem on some of its rows. Its plan has no folds yet."""
        X, y = _sklearn.take_split(self.estimator, self.X, self.y, rows)
        return replace(
            self,
            X=X,
            y=y,
            cv=self.cv.subset(rows),
            fit_params=_sklearn.take_params(self.X, self.fit_params, rows),
            score_params=_sklearn.take_params(self.X, self.score_params, rows),
        )


@dataclass(frozen=True)
class EngineOptions:
    """How to evaluate. Each has the meaning that the public searches document."""

    n_jobs: int | None = None
    share: bool = True
    store: StorePath = None
    fit_timeout: float | None = None
    client: "Client | None" = None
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

    @property
    def uses_workers(self) -> bool:
        """Whether fits may leave this process."""
        asked = self.client is not None or self.fit_timeout is not None
        return asked or effective_n_jobs(self.n_jobs) > 1

    @classmethod
    def of(cls, search: object) -> Self:
        """Read the options from a search's attributes, as far as it has them."""
        given: Params = {
            each.name: getattr(search, each.name, each.default) for each in fields(cls)
        }
        return cls(**given)


def check_switch(name: str, value: object) -> None:
    """Refuse an option that is neither True nor False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}.")


def check_seconds(name: str, value: object) -> None:
    """Refuse an option that is neither None nor a positive number."""
    if value is not None and not (isinstance(value, Real) and float(value) > 0):
        raise InputError(f"{name} must be a positive number of seconds, or None; got {value!r}.")
