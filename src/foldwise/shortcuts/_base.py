"""The protocol between the engine and a shortcut."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeVar

from foldwise._typing import Model, Params, Samples, Split

T = TypeVar("T")

MEMORY_LIMIT = 1 << 30
"""Bytes that one worker may hold in kernel matrices or in cached transforms."""


class Decline(Exception):
    """Raised by a shortcut that cannot match a plain fit. The message says why."""


@dataclass
class Data:
    """One fold, as it reaches one step. A shortcut must not write into it.

    Attributes
    ----------
    X, y : array-like
        The training rows.
    fit_params : dict
        Keyword arguments for the step's ``fit``.
    queries : list of array-like
        The rows to predict or transform: the held-out ones, then any others.
    methods : tuple of str
        The prediction methods that the scorers need. Empty for a transformer.
    memo : dict
        Lives as long as these rows do; see `once`.
    cache : dict
        Lives as long as the search does. Only for facts about single rows, such as a
        document's tokens, and hints that cannot change an answer: anything else would carry
        held-out rows into a fit.
    split : pair of ndarray, or None
        Where `X` and the held-out rows stand among all rows, if they are all of them, and
        will be split anew many times.
    """

    X: Samples
    y: Samples | None
    fit_params: Params = field(default_factory=dict)
    queries: list[Samples] = field(default_factory=list)
    methods: tuple[str, ...] = ()
    memo: dict[Hashable, Any] = field(default_factory=dict)
    cache: dict[Hashable, Any] = field(default_factory=dict)
    split: Split | None = None

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something of `X` and `queries` alone once, for all groups on these rows."""
        if key not in self.memo:
            self.memo[key] = compute()
        return self.memo[key]  # type: ignore[no-any-return]


class Predicted(NamedTuple):
    """What one model answers.

    Attributes
    ----------
    member : int
        Its position among the estimators that the shortcut was given.
    outputs : list of dict
        For each query, ``{method: array}``.
    classes : ndarray, list of ndarray or None
        A classifier's ``classes_``.
    coded : bool
        Whether ``"predict"`` holds positions in `classes` rather than labels.
    """

    member: int
    outputs: list[Params]
    classes: Any = None
    coded: bool = False


class Transformed(NamedTuple):
    """What one transformer answers.

    Attributes
    ----------
    member : int
        Its position among the estimators that the shortcut was given.
    X : array-like
        The result of ``fit_transform``.
    queries : list of array-like
        The result of ``transform`` for each query.
    """

    member: int
    X: Samples
    queries: list[Samples]


class Shortcut(ABC):
    """A way to answer many candidates for less than the cost of fitting each.

    Attributes
    ----------
    estimators : tuple of type
        The exact types served. A subclass may behave differently, so it is not.
    shares : str
        What is shared, in a few words, for ``sharing_``.
    transforms : bool
        Whether it serves an intermediate step rather than the final one.
    pays_alone : bool
        Whether it beats a plain fit even for a single candidate.
    fits_each : bool
        Whether every candidate still costs a whole fit, and is counted as one.
    reads_target : bool
        False for a transformer whose output does not depend on ``y``.
    free : dict
        The parameters for which a fit also answers ``"smaller"`` or ``"any"`` values at next
        to no cost. Racing keeps such candidates, and Bayesian search adds them.
    """

    estimators: ClassVar[tuple[type, ...]]
    shares: ClassVar[str]
    transforms: ClassVar[bool] = False
    pays_alone: ClassVar[bool] = False
    fits_each: ClassVar[bool] = False
    reads_target: ClassVar[bool] = True
    free: ClassVar[Mapping[str, str]] = {}

    @abstractmethod
    def varies(self, estimator: Model) -> Collection[str]:
        """Name the parameters that may differ within one group, or raise `Decline`."""

    @abstractmethod
    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted | Transformed]:
        """Yield the answers, in any order. A member left out is fitted plainly.

        The estimators are unfitted and shared between folds: fit a ``deepcopy`` of one. ``clone``
        would pass the candidate's values through a constructor, which a plain fit does not.
        """

    def leave_one_out(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        """Optionally, answer for each row of ``data.X`` as if fitted on all the others."""
        raise Decline("no closed form for leave-one-out")
