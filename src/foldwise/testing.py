"""Check that a shortcut keeps the promise: the same answers as plain fits."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from typing import Any, cast

import joblib
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from foldwise._identity import estimator_identity
from foldwise._sklearn import count_rows, take_params, take_rows
from foldwise._typing import Array, Estimator, Indices, Model, Params, Samples, SearchSpace
from foldwise.shortcuts import Data, Decline, Predicted, Shortcut, Transformed

__all__ = ["check_shortcut"]

_METHODS = ("predict", "predict_proba", "decision_function")
_ROWS_LEFT_OUT = 5


def check_shortcut(
    shortcut: Shortcut | type[Shortcut],
    estimator: Estimator,
    param_grid: SearchSpace,
    X: Samples,
    y: Samples | None = None,
    *,
    fit_params: Params | None = None,
) -> None:
    """Compare a shortcut with plain fits, and raise ``AssertionError`` at a difference.

    Every fourth row is held out. The shortcut must answer at least one candidate, match
    plain fits within 1e-9, leave its arguments alone, and answer the same for the training
    rows when the held-out rows change. A leave-one-out form is checked too.

    Parameters
    ----------
    shortcut : Shortcut or its class
    estimator : estimator
        Of a type that the shortcut serves, with a fixed seed if it takes one.
    param_grid : dict or list of dict
        The candidates, as for `GridSearchCV`.
    X : array-like of shape (n_samples, n_features)
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
    fit_params : dict, default=None
        Keyword arguments for ``fit``, such as ``sample_weight``.
    """
    shortcut = shortcut() if isinstance(shortcut, type) else shortcut
    assert type(estimator) in shortcut.estimators, "the shortcut does not serve this type"
    groups: dict[Hashable, list[Model]] = {}
    for params in ParameterGrid(param_grid):
        candidate = clone(estimator).set_params(**clone(params, safe=False))
        try:
            varying = shortcut.varies(candidate)
        except Decline:
            continue
        fixed = {k: v for k, v in candidate.get_params(deep=False).items() if k not in varying}
        groups.setdefault(estimator_identity(candidate, fixed), []).append(candidate)
    rows = np.arange(count_rows(X))
    train, test = rows[rows % 4 > 0], rows[::4]
    answered = 0
    for group in groups.values():
        methods = () if shortcut.transforms else tuple(m for m in _METHODS if hasattr(group[0], m))
        whole = Data(X, y, fit_params or {}, [], methods)
        answered += _check_group(shortcut, group, whole, train, test)
        answered += _check_leave_one_out(shortcut, group, whole)
    assert answered, "the shortcut declined every candidate"


def _split(whole: Data, train: Indices, *queries: Indices) -> Data:
    return Data(
        take_rows(whole.X, train),
        None if whole.y is None else take_rows(whole.y, train),
        take_params(whole.X, whole.fit_params, train),
        [take_rows(whole.X, rows) for rows in queries],
        whole.methods,
    )


def _run(shortcut: Shortcut, group: Sequence[Model], data: Data) -> dict[int, Any]:
    def state() -> str:
        arrays = [_dense(each) for each in (data.X, data.y, *data.queries)]
        return cast(str, joblib.hash([arrays, data.fit_params, group]))

    before, answers = state(), {}
    try:
        for answer in shortcut.answer(group, data):
            assert answer.member not in answers, "a member was answered twice"
            answers[answer.member] = _as_returned(answer, data.methods)
    except Decline:
        pass
    assert state() == before, "the shortcut changed its estimators or its data"
    return answers


def _check_group(
    shortcut: Shortcut, group: Sequence[Model], whole: Data, train: Indices, test: Indices
) -> int:
    answers = _run(shortcut, group, _split(whole, train, test, train))
    for member, answer in answers.items():
        expected = _plainly(group[member], _split(whole, train, test, train))
        _assert_same(answer, expected, f"{group[member]!r} differs from a plain fit")
    for member, answer in _run(shortcut, group, _split(whole, train, train[:2], train)).items():
        if member in answers:
            _assert_same(answer[-1], answers[member][-1], "held-out rows influence the fit")
    return len(answers)


def _check_leave_one_out(shortcut: Shortcut, group: Sequence[Model], whole: Data) -> int:
    whole = Data(whole.X, whole.y, whole.fit_params, [], ("predict",))
    try:
        answers = list(shortcut.leave_one_out(group, whole))
    except Decline:
        return 0
    rows = np.arange(count_rows(whole.X))
    for answer in answers:
        [[predictions]] = _as_returned(answer, whole.methods)
        for row in rows[:: max(1, len(rows) // _ROWS_LEFT_OUT)]:
            [[expected]] = _plainly(
                group[answer.member], _split(whole, np.delete(rows, row), rows[[row]])
            )
            _assert_same(predictions[[row]], expected, "leave-one-out differs from a plain fit")
    return len(answers)


def _as_returned(answer: Predicted | Transformed, methods: Sequence[str]) -> list[Any]:
    """Return what the estimator's own methods would have, query by query."""
    if isinstance(answer, Transformed):
        return [answer.X, *answer.queries]
    return [
        [answer.classes[query[m]] if answer.coded and m == "predict" else query[m] for m in methods]
        for query in answer.outputs
    ]


def _plainly(estimator: Model, data: Data) -> list[Any]:
    model = deepcopy(estimator)
    if not data.methods:
        return [
            model.fit_transform(data.X, data.y, **data.fit_params),
            *map(model.transform, data.queries),
        ]
    model.fit(data.X, data.y, **data.fit_params)
    return [[getattr(model, method)(rows) for method in data.methods] for rows in data.queries]


def _dense(rows: Samples | None) -> Array:
    return np.asarray(rows.toarray() if rows is not None and hasattr(rows, "toarray") else rows)


def _assert_same(actual: Any, expected: Any, message: str) -> None:
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            _assert_same(*pair, message)
        return
    actual, expected = _dense(actual), _dense(expected)
    assert actual.shape == expected.shape, f"{message}: shape {actual.shape}, not {expected.shape}"
    if expected.dtype.kind == "f":
        assert_allclose(actual, expected, rtol=1e-9, atol=1e-9, err_msg=message)
    else:
        assert_array_equal(actual, expected, err_msg=message)
