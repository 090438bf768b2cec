"""The types that the packages share. scikit-learn ships none, so its interfaces are protocols."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, Union

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import sparray

# An array whose element type depends on the data, as that of labels and predictions does.
Array = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
# The training rows and the test rows.
Split = tuple[Indices, Indices]
Interval = tuple[float, float]

# Hyperparameters or keyword arguments, by name. Their values can be anything.
Params = dict[str, Any]
# An object that is ready for JSON.
Json = dict[str, Any]
# Columns by name, as in a search's ``cv_results_``.
CVResults = dict[str, Any]
# What a scorer returns: one score, or several by name.
Scores = float | dict[str, float]


class Samples(Protocol):
    """One entry for each row: an array, a sparse matrix, a data frame, a series or a list."""

    def __getitem__(self, key: Any, /) -> Any: ...


class Estimator(Protocol):
    """Anything that follows scikit-learn's estimator interface."""

    def fit(self, *data: Any, **params: Any) -> Self: ...

    def get_params(self, deep: bool = True) -> Params: ...

    def set_params(self, **params: Any) -> Self: ...


class Model(Estimator, Protocol):
    """An estimator whose hyperparameters, fitted attributes and other methods are used by name."""

    def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: object) -> None: ...


class Splitter(Protocol):
    """A cross-validation splitter."""

    def split(
        self, X: Samples, y: Samples | None, *args: Any, **params: Any
    ) -> Iterator[Split]: ...

    def get_n_splits(self, *data: Any, **params: Any) -> int: ...


# Called with a fitted estimator, X, and usually y.
Scorer = Callable[..., Scores]
# Given ``cv_results_``, returns the index of the winner.
RefitRule = Callable[[CVResults], int]

# What the public arguments of these names accept.
CV = int | Splitter | Iterable[tuple[Samples, Samples]] | None
Scoring = str | Scorer | Iterable[str] | Mapping[str, str | Scorer] | None
Refit = bool | str | RefitRule
# A grid or distributions: the values of each hyperparameter, or a list of such spaces.
SearchSpace = Params | list[Params]
ErrorScore = float | Literal["raise"]
RandomState = int | np.random.RandomState | None
FilePath = str | os.PathLike[str]
StorePath = FilePath | None
Progress = bool | Literal["auto"]


# Validated features: a dense array or a SciPy sparse matrix.
Matrix = Union[Array, "sparray"]
# A class label, as JSON keeps it.
Label = str | int | float | bool
