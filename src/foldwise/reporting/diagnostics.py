"""How a model errs on the test rows, as counts and curves from which no row can be read."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from foldwise._typing import Array, Json, Label
from foldwise.errors import InputError

# Curves are read off at these rates, whatever the number of rows.
RATES = np.linspace(0, 1, 101)
_MAX_CURVES = 8
_ROWS_PER_BAND = 5


@dataclass(frozen=True)
class Curve:
    """One class against the rest.

    Attributes
    ----------
    label : str
    share, auc, average_precision : float
        `share` is the class's share of the rows: the precision of a guess.
    true_positive_rate : list of float
        At each false positive rate in `RATES`.
    precision : list of float
        Where recall first reaches each of `RATES`.
    """

    label: str
    share: float
    auc: float
    average_precision: float
    true_positive_rate: list[float]
    precision: list[float]


@dataclass(frozen=True)
class Residuals:
    """Actual minus predicted.

    Attributes
    ----------
    mean, std, mean_absolute : float
    edges, counts : list
        A histogram.
    bands : list of [float, float, float]
        For up to ten equal groups of rows, by prediction: the mean prediction, and the
        residuals' mean and standard deviation.
    """

    mean: float
    std: float
    mean_absolute: float
    edges: list[float]
    counts: list[int]
    bands: list[list[float]]


@dataclass(frozen=True)
class Diagnostics:
    """A confusion matrix with curves, or residuals.

    Attributes
    ----------
    labels : list of str
    confusion : list of list of int
        Rows counted by actual label, then by predicted label.
    curves : list of Curve
    residuals : Residuals or None
    """

    labels: list[str] = field(default_factory=list)
    confusion: list[list[int]] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    residuals: Residuals | None = None

    def to_dict(self) -> Json:
        """Return JSON-ready data."""
        return asdict(self)

    @classmethod
    def from_dict(cls, data: Json) -> Self:
        """Rebuild from `to_dict`."""
        residuals = Residuals(**data["residuals"]) if data["residuals"] else None
        curves = [Curve(**curve) for curve in data["curves"]]
        return cls(data["labels"], data["confusion"], curves, residuals)


def diagnose(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    classes: Sequence[Label] | Array | None = None,
    scores: ArrayLike | None = None,
    positive: Label | None = None,
    weights: ArrayLike | None = None,
) -> Diagnostics:
    """Aggregate a model's predictions of the test rows.

    Parameters
    ----------
    y, predicted : array-like of shape (rows,)
    classes : sequence, optional
        The classifier's ``classes_``; None for a regression.
    scores : array-like of shape (rows, classes) or (rows,), optional
        From ``predict_proba`` or ``decision_function``. Without them there are no curves.
    positive : label, optional
        Which of two classes the curves are about; by default, the second.
    weights : array-like of shape (rows,), optional
        Weigh the curves and the residuals' mean and spread. Counts are always of rows.

    Returns
    -------
    Diagnostics
    """
    y, predicted = np.ravel(y), np.ravel(predicted)
    if len(y) != len(predicted) or len(y) == 0:
        raise InputError(f"Got {len(y)} targets and {len(predicted)} predictions. Pass one a row.")
    w = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    if classes is None:
        return Diagnostics(residuals=_residuals(y.astype(float), predicted.astype(float), w))
    known = classes.tolist() if isinstance(classes, np.ndarray) else list(classes)
    codes = {label: code for code, label in enumerate(known)}
    actual, guessed = (
        np.array([codes.setdefault(label, len(codes)) for label in side.tolist()])
        for side in (y, predicted)
    )
    confusion = np.zeros((len(codes), len(codes)), int)
    np.add.at(confusion, (actual, guessed), 1)
    labels, curves = [str(label) for label in codes], []
    if scores is not None:
        columns = np.asarray(scores, float).reshape(len(y), -1).T
        columns = np.vstack([-columns, columns]) if len(columns) == 1 else columns
        shown = np.sort(np.argsort(-confusion.sum(axis=1)[: len(known)])[:_MAX_CURVES]).tolist()
        if len(known) == 2:
            shown = [1 if positive is None else codes[positive]]
        curves = [
            _curve(labels[k], actual == k, columns[k], w)
            for k in shown
            if w[actual == k].any() and w[actual != k].any()
        ]
    return Diagnostics(labels, confusion.tolist(), curves)


def _curve(label: str, hit: Array, scores: Array, w: Array) -> Curve:
    from sklearn import metrics

    _, false, _, true, _ = metrics.confusion_matrix_at_thresholds(hit, scores, sample_weight=w)
    false_rate, true_rate = np.r_[0, false / false[-1]], np.r_[0, true / true[-1]]
    precision = np.r_[1, true / (true + false)]
    reached = np.searchsorted(true_rate, np.maximum(RATES - 1e-12, 1e-12))
    return Curve(
        label,
        share=float(np.average(hit, weights=w)),
        auc=float(metrics.auc(false_rate, true_rate)),
        average_precision=float(np.diff(true_rate) @ precision[1:]),
        true_positive_rate=np.interp(RATES, false_rate, true_rate).round(4).tolist(),
        precision=precision[reached].round(4).tolist(),
    )


def _residuals(y: Array, predicted: Array, w: Array) -> Residuals:
    errors = y - predicted

    def moments(rows: Array) -> list[float]:
        mean = np.average(errors[rows], weights=w[rows])
        variance = np.average((errors[rows] - mean) ** 2, weights=w[rows])
        return [float(mean), float(np.sqrt(variance))]

    order = np.flatnonzero(w)[predicted[w > 0].argsort()]
    n_bands = min(10, len(order) // _ROWS_PER_BAND)
    bands = np.array_split(order, n_bands) if n_bands > 1 else []
    # Round edges, because the outer edges of a plain histogram are two rows' own residuals.
    width = float(f"{(np.ptp(errors) or 1) / np.clip(np.sqrt(len(y)), 5, 40):.1g}")
    edges = np.arange(np.floor(errors.min() / width), np.floor(errors.max() / width) + 2) * width
    mean, std = moments(order)
    return Residuals(
        mean,
        std,
        float(np.average(np.abs(errors), weights=w)),
        edges.tolist(),
        np.histogram(errors.clip(edges[0], edges[-1]), edges)[0].tolist(),
        [[float(predicted[rows].mean()), *moments(rows)] for rows in bands],
    )
