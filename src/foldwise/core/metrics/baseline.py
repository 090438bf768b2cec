"""The score of a prediction that ignores the features."""

import warnings
from contextlib import suppress
from typing import cast

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor

from foldwise import _sklearn
from foldwise._typing import Array, Floats, Params, Samples, Scorer
from foldwise.core.metrics.formulas import Confusion, VectorizedMetric
from foldwise.core.metrics.scorers import default_metric


def best_constant(metric: VectorizedMetric, y: Array, w: Floats) -> tuple[Array, float]:
    """Return the best constant's predictions, of shape (1, rows), and its score."""
    P = np.repeat(_constants(metric, y, w)[:, None], len(y), axis=1)
    if isinstance(metric, Confusion):  # like scikit-learn, count an undefined ratio as zero
        with np.errstate(all="ignore"):
            scores = metric.sign * metric.of_counts(metric.counts(y, P, w), 0)
    else:
        scores = np.nan_to_num(metric.score(y, P, w))
    return P[scores.argmax()][None], float(scores.max())


def _constants(metric: VectorizedMetric, y: Array, w: Floats) -> Array:
    if metric.reads == "value":
        # These minimise the squared, the absolute and the relative error.
        weights = (w, w / np.maximum(np.abs(y), np.finfo(float).eps))
        medians = [np.quantile(y, 0.5, weights=each, method="inverted_cdf") for each in weights]
        return np.array([np.average(y, weights=w), *medians])
    shares = np.bincount(y, w / w.sum(), metric.n_classes)
    if metric.reads == "label":
        return np.array([shares.argmax(), metric.positive])
    return shares[None] if metric.reads == "probability" and len(shares) > 2 else shares[1:2]


def unrelated_score(metric: Confusion, y: Array, predicted: Array, w: Floats) -> float:
    """Return what predicted labels would score if they had nothing to do with the true ones.

    That is about the baseline, except that a constant can earn a much higher F1 or recall.
    """
    _, true, guessed = metric.counts(y, predicted[None], w)
    with np.errstate(all="ignore"):
        counts = np.stack([true * guessed / true.sum(), true, guessed])
        return float(metric.sign * metric.of_counts(counts, 0)[0])


def constant_score(
    scorer: Scorer, model: object, X: Samples, y: Samples | None, score_params: Params
) -> float | None:
    """Return the best score that a scorer gives a constant in a model's place, if it gives any."""
    if _sklearn.is_default_scorer(scorer) and not default_metric(model):
        return None
    constants, scores = [], []
    if is_regressor(model):
        constants = [DummyRegressor(), DummyRegressor(strategy="median")]
    elif is_classifier(model):
        constants = [DummyClassifier()]
        if np.ndim(target := cast(Array, y)) == 1 and len(labels := np.unique(target)) == 2:
            constants += [DummyClassifier(strategy="constant", constant=[k]) for k in labels]
    for constant in constants:
        # A scorer may look inside the real model, which a constant cannot offer.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            scores.append(float(cast(float, scorer(constant.fit(X, y), X, y, **score_params))))
    return max(filter(np.isfinite, scores), default=None)
