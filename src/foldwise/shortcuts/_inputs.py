"""Check a fold once for a whole group, and decline what a shortcut cannot take."""

import copy
import sys
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from foldwise._sklearn import check_sample_weight
from foldwise._typing import Array, Matrix, Model, Samples
from foldwise.shortcuts._base import MEMORY_LIMIT, Data, Decline, Predicted

if TYPE_CHECKING:
    import pandas as pd


def require(condition: object, reason: str) -> None:
    """Decline, giving the reason, unless the condition holds."""
    if not condition:
        raise Decline(reason)


def require_memory(n_floats: float) -> None:
    """Decline work that would hold more than `MEMORY_LIMIT`."""
    require(8 * n_floats <= MEMORY_LIMIT, "sharing would pass the memory limit")


def features(estimator: Model, data: Data, **checks: Any) -> list[Any]:
    """Return the training rows and each query, validated with ``check_array``'s `checks`."""
    require(checks.get("accept_sparse") or not hasattr(data.X, "toarray"), "X is sparse")
    checks.setdefault("dtype", [np.float64, np.float32])

    def check(X: Samples) -> Array:
        if checks["dtype"] is not np.float32 and _reads_as_double(X, checks["dtype"]):
            array = np.asarray(X, np.float64, order=checks.get("order"))
            if array.size and _is_finite(array):
                return array
        checked = validate_data(copy.copy(estimator), X, **checks)
        if hasattr(X, "columns") and isinstance(checks["dtype"], list) and checked.dtype == float:
            # Which precision a model takes from Polars' float32 depends on how it asks.
            require(np.asarray(X[:1]).dtype != np.float32, "the frame's precision is unclear")
        return cast(Array, checked)

    def check_all() -> list[Any]:
        parts = (data.X, *data.queries)
        arrays, names = list(map(check, parts)), [list(getattr(X, "columns", ())) for X in parts]
        alike = len({X.shape[1] for X in arrays}) == 1 and names.count(names[0]) == len(names)
        require(alike, "the held-out rows have other columns")
        return arrays

    return data.once(("features", repr(checks)), check_all)


def _reads_as_double(X: Samples, dtype: DTypeLike) -> bool:
    """Tell whether checking would only make doubles of X. On a frame it outlasts most fits."""
    if type(X) is np.ndarray and X.ndim == 2:
        kinds = {X.dtype}
    elif type(X) is getattr(sys.modules.get("pandas"), "DataFrame", None):
        frame = cast("pd.DataFrame", X)
        names: set[type] = set(map(type, frame.columns.tolist()))
        if not frame.columns.is_unique or not (names == {str} or names == {int}):
            return False
        kinds = set(frame.dtypes.tolist())
    else:
        return False
    whole, double = np.dtype(np.int64), np.dtype(np.float64)
    return kinds <= {whole, double} and (double in kinds or dtype != "numeric")


def _is_finite(X: Array) -> bool:
    flat = X.ravel(order="K")
    with np.errstate(all="ignore"):
        return bool(np.isfinite(flat @ flat))  # twice as fast as a sum


def values(y: Samples | None) -> Array:
    """Return a regression target of one or several columns."""
    array = np.asarray(y)
    usable = array.dtype.kind in "biuf" and array.ndim in (1, 2) and np.isfinite(array).all()
    require(usable, "y is not made of finite numbers")
    return array


def labels(y: Samples | None) -> tuple[Array, Array]:
    """Return the classes of one column of labels, and each row's position in them."""
    array = np.asarray(y)
    require(array.ndim == 1, "y is not one column")
    if not (coded := code_names(array)) and array.dtype.kind not in "biuU":
        check_classification_targets(array)
    classes, codes = coded or np.unique(array, return_inverse=True)
    require(len(classes) > 1, "a fold has one class")
    return classes, codes


def code_names(y: Array) -> tuple[Array, Array] | None:
    """Do what ``np.unique`` would for Python strings, without sorting them all; else None."""
    if y.dtype.kind != "O":
        return None
    distinct = set(names := y.tolist())
    if not all(isinstance(name, str) for name in distinct):
        return None
    place = {name: i for i, name in enumerate(sorted(distinct))}
    return np.array(list(place), dtype=object), np.array([place[name] for name in names])


def sample_weight(data: Data, X: Matrix, dtype: DTypeLike | None = np.float64) -> Array | None:
    """Return the rows' weights, which must be the only fit parameter."""
    require(data.fit_params.keys() <= {"sample_weight"}, "it was given other fit parameters")
    weights = data.fit_params.get("sample_weight")
    if weights is None:
        return None
    require(np.ndim(weights) == 1, "sample_weight is not one weight per row")
    return check_sample_weight(weights, X, dtype=dtype, ensure_non_negative=True)  # type: ignore[no-any-return]


def classify(decision: Array) -> Array:
    """Return the class positions that a linear model's decision values stand for."""
    return (decision > 0).astype(np.intp) if decision.ndim == 1 else decision.argmax(axis=1)


def ask(member: int, model: Model, data: Data, **arguments: object) -> Predicted:
    """Return the answer of a model that has its own prediction methods."""
    outputs = [
        {method: getattr(model, method)(X, **arguments) for method in data.methods}
        for X in data.queries
    ]
    return Predicted(member, outputs, model.classes_ if is_classifier(model) else None)


def altered(model: Model, **attributes: object) -> Model:
    """Return a shallow copy of a fitted model with other attributes."""
    model = copy.copy(model)
    vars(model).update(attributes)
    return model
