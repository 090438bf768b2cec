"""The common metrics, for many candidates at a time.

Throughout, ``y`` has shape (rows,), ``w`` is None or (rows,), and ``P`` has shape
(candidates, rows), with a last axis of classes for the probabilities of more than two.
Labels are positions in the sorted classes. Where scikit-learn would warn or raise, a score
is NaN, and the engine asks scikit-learn.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn import metrics as reference

from foldwise._typing import Array, Floats, Params
from foldwise.core.metrics.metric import Metric

Reads = Literal["value", "label", "rank", "probability"]
MetricFunction = Callable[..., float]


@dataclass(frozen=True)
class VectorizedMetric(Metric, ABC):
    """A metric that is computed from predictions, and signed so that greater is better."""

    reads: Reads
    sign: int = 1
    n_classes: int = 0
    positive: int = 1

    def score(self, y: Array, P: Array, w: Array | None = None) -> Floats:
        """Return each candidate's score."""
        with np.errstate(all="ignore"):
            return np.asarray(self.sign * self._score(y, P, w))

    def influence(self, y: Array, P: Array, w: Array | None = None) -> Array:
        """Return each row's influence on each candidate's score, shape (candidates, rows).

        To first order, counting row ``i`` ``m[i]`` times moves the scores by
        ``influence @ (m - 1)``. For a mean of losses these are the centred losses over n.
        """
        w = np.ones(len(y)) if w is None else w
        with np.errstate(all="ignore"):
            return self.sign * w * self._gradient(y, P, w)

    @abstractmethod
    def _score(self, y: Array, P: Array, w: Array | None) -> Array: ...

    @abstractmethod
    def _gradient(self, y: Array, P: Array, w: Array) -> Array:
        """The derivative of the score by each row's weight."""


def _mean(values: Array, w: Array | None) -> Array:
    return np.asarray(values.mean(axis=-1) if w is None else (values * w).sum(axis=-1) / w.sum())


def _hit(y: Array, P: Array) -> Array:
    return np.asarray(y == P)


def _squared(y: Array, P: Array) -> Array:
    return np.asarray((y - P) ** 2)


def _absolute(y: Array, P: Array) -> Array:
    return np.asarray(np.abs(y - P))


def _relative(y: Array, P: Array) -> Array:
    return np.asarray(np.abs(y - P) / np.maximum(np.abs(y), np.finfo(float).eps))


def _log_loss(y: Array, P: Array) -> Array:
    truth = np.where(y == 1, P, 1 - P) if P.ndim == 2 else P[:, np.arange(len(y)), y]
    eps = np.finfo(float).eps
    return np.asarray(-np.log(np.clip(truth, eps, 1 - eps)))


# Saved results refer to losses by these names.
LOSSES = {
    "hit": _hit,
    "squared": _squared,
    "absolute": _absolute,
    "relative": _relative,
    "surprise": _log_loss,  # as saved studies name it
}


@dataclass(frozen=True)
class MeanLoss(VectorizedMetric):
    """The mean over rows of a loss or a gain, or its square root."""

    loss: Callable[[Array, Array], Array] = _hit
    root: bool = False

    def row_scores(self, y: Array, P: Array) -> Array:
        """Score each row as a fold of its own."""
        losses = self.loss(y, P).astype(float)
        return np.asarray(self.sign * (np.sqrt(losses) if self.root else losses))

    def _score(self, y: Array, P: Array, w: Array | None) -> Array:
        mean = _mean(self.loss(y, P), w)
        return np.sqrt(mean) if self.root else mean

    def _gradient(self, y: Array, P: Array, w: Array) -> Array:
        losses = self.loss(y, P)
        mean = _mean(losses, w)[:, None]
        gradient = (losses - mean) / w.sum()
        return np.asarray(
            gradient / (2 * np.sqrt(np.where(mean > 0, mean, 1))) if self.root else gradient
        )


@dataclass(frozen=True)
class R2(VectorizedMetric):
    """The coefficient of determination."""

    def _score(self, y: Array, P: Array, w: Array | None) -> Array:
        weights = 1.0 if w is None else w
        spread = (weights * _squared(y, _mean(y, w))).sum()
        error = (weights * _squared(y, P)).sum(axis=-1)
        return np.asarray(1 - error / (spread if spread > 0 and len(y) > 1 else np.nan))

    def _gradient(self, y: Array, P: Array, w: Array) -> Array:
        spread = (y - _mean(y, w)) ** 2
        unexplained = 1 - self._score(y, P, w)[:, None]
        return np.asarray((unexplained * spread - _squared(y, P)) / (spread @ w))


@dataclass(frozen=True)
class Confusion(VectorizedMetric):
    """A function of each class's hits, true count and predicted count."""

    ratio: str = "f1"
    average: str = "binary"

    def counts(self, y: Array, P: Array, w: Array | None) -> Array:
        """Return hits, true and predicted counts, shape (3, candidates, classes)."""
        k = self.n_classes
        cells = (P + k * np.arange(len(P))[:, None]).ravel()
        weights = np.broadcast_to(1.0 if w is None else w, P.shape)
        hits = np.bincount(cells, (weights * (y == P)).ravel(), k * len(P)).reshape(-1, k)
        predicted = np.bincount(cells, weights.ravel(), k * len(P)).reshape(-1, k)
        return np.stack([hits, np.broadcast_to(np.bincount(y, w, k), hits.shape), predicted])

    def of_counts(self, counts: Array, undefined: float = np.nan) -> Array:
        """Return the unsigned score, with `undefined` for each ratio of zero to zero."""
        hits, true, predicted = counts
        if self.ratio == "matthews":
            n = true.sum(-1)
            spread = (n**2 - (true**2).sum(-1)) * (n**2 - (predicted**2).sum(-1))
            agreement = hits.sum(-1) * n - (true * predicted).sum(-1)
            return np.asarray(
                np.where(spread > 1e-9 * n**4, agreement / np.sqrt(spread), undefined)
            )
        if self.average == "micro":
            hits, true, predicted = counts.sum(-1, keepdims=True)
        total = {
            "precision": predicted,
            "recall": true,
            "f1": (true + predicted) / 2,
            "jaccard": true + predicted - hits,
        }[self.ratio]
        ratios = np.where(total > 0, hits / total, undefined)
        if self.average == "binary":
            return np.asarray(ratios[..., self.positive])
        shares = true if self.average == "weighted" else true + predicted > 0
        return np.asarray(
            np.where(true + predicted > 0, ratios * shares, 0).sum(-1) / shares.sum(-1)
        )

    def _score(self, y: Array, P: Array, w: Array | None) -> Array:
        if w is not None and not w.all():  # a class can be present and still weigh nothing
            return np.full(len(P), np.nan)
        return self.of_counts(self.counts(y, P, w))

    def _gradient(self, y: Array, P: Array, w: Array) -> Array:
        counts = self.counts(y, P, w)
        step = 1e-6 * w.mean()
        gradient = np.empty_like(counts)
        for kind, label in np.ndindex(3, self.n_classes):
            nudged = counts.copy()
            nudged[kind, :, label] += step * (counts[kind, :, label] > 0)
            gradient[kind, :, label] = (
                self.of_counts(nudged, 0) - self.of_counts(counts, 0)
            ) / step
        if self.ratio == "matthews":  # a constant prediction scores 0 under any weights
            gradient[:, np.isnan(self.of_counts(counts))] = 0
        hits, true, predicted = gradient
        return np.asarray(
            hits[:, y] * (y == P) + true[:, y] + np.take_along_axis(predicted, P, axis=1)
        )


class _Ranking:
    """Each candidate's rows in order of score, with ties."""

    def __init__(self, P: Array) -> None:
        self.order = P.argsort(axis=1)
        ranked = np.take_along_axis(P, self.order, axis=1)
        n = P.shape[1]
        edge = np.ones((len(P), n + 1), dtype=bool)
        edge[:, 1:-1] = ranked[:, 1:] != ranked[:, :-1]
        places = np.arange(n + 1)
        self.first = np.maximum.accumulate(np.where(edge, places, 0), axis=1)[:, :-1]
        self.past = np.minimum.accumulate(np.where(edge, places, n)[:, ::-1], axis=1)[:, -2::-1]

    def below(self, mass: Array) -> tuple[Array, Array]:
        """For ranked rows, the ranked mass strictly below each, and at or below it."""
        total = np.zeros((len(mass), mass.shape[1] + 1))
        mass.cumsum(axis=1, out=total[:, 1:])
        return np.take_along_axis(total, self.first, 1), np.take_along_axis(total, self.past, 1)

    def unrank(self, values: Array) -> Array:
        """Put ranked values back in row order."""
        restored = np.empty_like(values)
        np.put_along_axis(restored, self.order, values, axis=1)
        return restored


@dataclass(frozen=True)
class RocAuc(VectorizedMetric):
    """The area under the ROC curve, for two classes."""

    def _score(self, y: Array, P: Array, w: Array | None) -> Array:
        ranking = _Ranking(P)
        good, bad = ((y == label) * (1.0 if w is None else w) for label in (1, 0))
        beaten = np.add(*ranking.below(bad[ranking.order]))
        return np.asarray((beaten * good[ranking.order]).sum(axis=1) / (2 * good.sum() * bad.sum()))

    def _gradient(self, y: Array, P: Array, w: Array) -> Array:
        ranking = _Ranking(P)
        good, bad = (y == 1) * w, (y == 0) * w
        beats = ranking.unrank(np.add(*ranking.below(bad[ranking.order]))) / (2 * bad.sum())
        beaten = 1 - ranking.unrank(np.add(*ranking.below(good[ranking.order]))) / (2 * good.sum())
        area = (beats @ good / good.sum())[:, None]
        return np.asarray(
            np.where(y == 1, (beats - area) / good.sum(), (beaten - area) / bad.sum())
        )


@dataclass(frozen=True)
class OneVsRestAuc(RocAuc):
    """The mean area under the ROC curve of each class against the others."""

    def _score(self, y: Array, P: Array, w: Array | None) -> Array:
        return np.asarray(
            np.mean([RocAuc._score(self, y == k, P[..., k], w) for k in range(self.n_classes)], 0)
        )

    def _gradient(self, y: Array, P: Array, w: Array) -> Array:
        return np.asarray(
            np.mean(
                [RocAuc._gradient(self, y == k, P[..., k], w) for k in range(self.n_classes)], 0
            )
        )


@dataclass(frozen=True)
class AveragePrecision(VectorizedMetric):
    """The mean precision at the scores of the positive rows."""

    def _curve(self, y: Array, P: Array, w: Array) -> tuple[_Ranking, Array, Array, Array]:
        ranking = _Ranking(-P)
        good = ((y == self.positive) * w)[ranking.order]
        flagged = np.maximum(ranking.below(w[ranking.order])[1], np.finfo(float).tiny)
        return ranking, good, flagged, ranking.below(good)[1] / flagged

    def _score(self, y: Array, P: Array, w: Array | None) -> Array:
        _, good, _, precision = self._curve(y, P, np.ones(len(y)) if w is None else w)
        return np.asarray((good * precision).sum(axis=1) / good.sum(axis=1))

    def _gradient(self, y: Array, P: Array, w: Array) -> Array:
        ranking, good, flagged, precision = self._curve(y, P, w)

        def from_here_on(mass: Array) -> Array:
            return np.asarray(mass.sum(axis=1, keepdims=True) - ranking.below(mass)[0])

        gain = precision - self._score(y, P, w)[:, None] + from_here_on(good / flagged)
        slopes = (y == self.positive)[ranking.order] * gain
        return np.asarray(
            ranking.unrank(slopes - from_here_on(good * precision / flagged)) / good[0].sum()
        )


_OF_VALUES: dict[MetricFunction, tuple[type[VectorizedMetric], Params]] = {
    reference.r2_score: (R2, {}),
    reference.mean_squared_error: (MeanLoss, {"loss": _squared}),
    reference.root_mean_squared_error: (MeanLoss, {"loss": _squared, "root": True}),
    reference.mean_absolute_error: (MeanLoss, {"loss": _absolute}),
    reference.mean_absolute_percentage_error: (MeanLoss, {"loss": _relative}),
}
_RATIOS = {
    reference.f1_score: "f1",
    reference.precision_score: "precision",
    reference.recall_score: "recall",
    reference.jaccard_score: "jaccard",
}


def regression_metric(
    function: MetricFunction, kwargs: Params, sign: int
) -> VectorizedMetric | None:
    """Return the fast form of a scikit-learn regression metric, if it has one."""
    if function not in _OF_VALUES or kwargs:
        return None
    kind, settings = _OF_VALUES[function]
    return kind(scorer_name(function, sign), "value", sign, **settings)


def classification_metric(
    function: MetricFunction, kwargs: Params, sign: int, classes: list[object]
) -> VectorizedMetric | None:
    """Return the fast form of a scikit-learn classification metric, if it has one."""
    k, name = len(classes), scorer_name(function, sign)
    label = kwargs.get("pos_label", 1)
    positive = classes.index(label) if k == 2 and label in classes else None
    if function in _RATIOS and kwargs.keys() <= {"pos_label", "average"}:
        ratio, average = _RATIOS[function], kwargs.get("average", "binary")
        if average == "binary" and positive is not None:
            return Confusion(name, "label", sign, k, positive, ratio)
        ignores_label = label is None or (label == 1 and (k > 2 or positive is not None))
        if average in ("macro", "micro", "weighted") and ignores_label:
            return Confusion(f"{name}_{average}", "label", sign, k, 1, ratio, average)
    elif function is reference.average_precision_score and kwargs.keys() <= {"pos_label"}:
        return None if positive is None else AveragePrecision(name, "rank", sign, k, positive)
    elif function is reference.roc_auc_score and kwargs == {"multi_class": "ovr"} and k > 2:
        return OneVsRestAuc(f"{name}_ovr", "probability", sign, k)
    elif not kwargs:
        known: dict[MetricFunction, VectorizedMetric] = {
            reference.accuracy_score: MeanLoss(name, "label", sign, k),
            reference.balanced_accuracy_score: Confusion(
                name, "label", sign, k, 1, "recall", "macro"
            ),
            reference.matthews_corrcoef: Confusion(name, "label", sign, k, 1, "matthews"),
            reference.log_loss: MeanLoss(name, "probability", sign, k, loss=_log_loss),
        }
        if k == 2:
            known[reference.roc_auc_score] = RocAuc(name, "rank", sign, k)
        if classes in ([0, 1], [-1, 1]):  # other labels need a pos_label
            known[reference.brier_score_loss] = MeanLoss(
                name, "probability", sign, k, loss=_squared
            )
        return known.get(function)
    return None


def scorer_name(function: MetricFunction, sign: int) -> str:
    """Return the name under which scikit-learn lists the scorer."""
    name = getattr(function, "__name__", "").removesuffix("_score").replace("_score_loss", "_score")
    return name if sign > 0 else f"neg_{name}"
