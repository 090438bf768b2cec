"""Select rows, and hold the target in the forms that scorers and fast metrics take."""

from functools import cached_property
from typing import cast

import numpy as np

from foldwise import _sklearn
from foldwise._typing import Array, Params, Samples
from foldwise.core.metrics.formulas import VectorizedMetric
from foldwise.engine.problem import Problem
from foldwise.shortcuts._inputs import code_names


class RowSubset:
    """The target and the scorer's metadata for some rows, sliced when first needed."""

    def __init__(self, problem: Problem, rows: Array, relabel: Array | None) -> None:
        self._problem, self._rows = problem, rows
        self.target_rows = rows if relabel is None else relabel[rows]

    @cached_property
    def y(self) -> Samples | None:
        """The target, in its own container."""
        return None if self._problem.y is None else take(self._problem.y, self.target_rows)

    @cached_property
    def params(self) -> Params:
        """The keyword arguments of the scorer."""
        return _sklearn.take_params(self._problem.X, self._problem.score_params, self._rows)  # type: ignore[no-any-return]


def take(container: Samples, rows: Array) -> Samples:
    """Select rows, keeping the container."""
    if type(container) is np.ndarray:
        return container.take(rows, axis=0) if container.flags.c_contiguous else container[rows]
    return cast(Samples, _sklearn.take_rows(container, rows))


class EncodedTarget:
    """The target in the form that `metrics` takes."""

    def __init__(self, y: Samples | None) -> None:
        array = np.asarray(y) if y is not None and not hasattr(y, "toarray") else np.empty((0, 0))
        self.array = array if array.ndim == 1 else None

    @cached_property
    def values(self) -> Array | None:
        """The target as floats, if it is one column of finite numbers."""
        y = self.array
        if y is None or y.dtype.kind not in "iuf" or not np.isfinite(y).all():
            return None
        return y.astype(float, copy=False)

    @cached_property
    def labels(self) -> tuple[Array, Array] | None:
        """The sorted classes and each row's position in them, if it is one column of labels."""
        y = self.array
        if y is None or y.dtype.kind not in "iufbUO":
            return None
        if y.dtype.kind == "O":
            return code_names(y)
        if y.dtype.kind == "f" and (self.values is None or (y != np.floor(y)).any()):
            return None
        return np.unique(y, return_inverse=True)

    def read_by(self, metric: VectorizedMetric) -> Array:
        """Return the target as one metric takes it."""
        y = self.values if metric.reads == "value" else self.labels and self.labels[1]
        assert isinstance(y, np.ndarray)
        return y
