"""Estimators, steps and scorers that write into one of their arguments, as users' own do."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin, clone
from sklearn.feature_selection import f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer

ARGUMENTS = ["X", "y", "sample_weight", "queries"]


def spoil(value):
    """Change an array, a frame or a sparse matrix in place, and more with every call."""
    if hasattr(value, "iloc"):
        value.iloc[:3] = np.roll(value.to_numpy()[:3], 1, axis=0)
    elif value is not None:
        rows = value.data if hasattr(value, "toarray") else value
        rows[:11] = [*rows[1:11].copy(), *rows[:1].copy()]


class Writer(BaseEstimator):
    def __init__(self, into="X", strength=1.0):
        self.into = into
        self.strength = strength

    def spoil(self, **arguments):
        spoil(arguments.get(self.into))


class WritingStep(TransformerMixin, Writer):
    def fit(self, X, y=None, sample_weight=None):
        self.spoil(X=X, y=y, sample_weight=sample_weight)
        self.fitted_ = True
        return self

    def transform(self, X):
        self.spoil(queries=X)
        return X


class WritingRegressor(RegressorMixin, Writer):
    def fit(self, X, y, sample_weight=None):
        self.spoil(X=X, y=y, sample_weight=sample_weight)
        self.model_ = Ridge(self.strength).fit(X, y, sample_weight)
        self.coef_ = self.model_.coef_
        return self

    def predict(self, X):
        self.spoil(queries=X)
        return self.model_.predict(X)


class WritingClassifier(ClassifierMixin, Writer):
    def fit(self, X, y, sample_weight=None):
        self.spoil(X=X, y=y, sample_weight=sample_weight)
        self.model_ = LogisticRegression(tol=self.strength / 100).fit(X, y, sample_weight)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        self.spoil(queries=X)
        return self.model_.predict(X)


def writing_f_test(X, y):
    spoil(y)
    return f_regression(X, np.unique(y, return_inverse=True)[1].ravel())


def _agreement(y, predicted):
    y, predicted = np.ravel(y), np.ravel(predicted)
    return float(np.mean(-abs(y - predicted) if predicted.dtype.kind == "f" else y == predicted))


def _writes_target(y, predicted):
    spoil(y)
    return _agreement(y, predicted)


def _writes_predictions(y, predicted):
    spoil(predicted)
    return _agreement(y, predicted)


def _writes_weights(y, predicted, sample_weight=None):
    spoil(sample_weight)
    return _agreement(y, predicted) + (0 if sample_weight is None else float(sample_weight[0]))


def _writes_rows(model, X, y):
    spoil(X)
    return _agreement(y, model.predict(X))


def _refits_steps(model, X, y):
    score = _agreement(y, model.predict(X))
    first = model.steps[0][1] if hasattr(model, "steps") else model
    if not isinstance(first, str):
        vars(first).update(vars(clone(first).fit(X, y)))
    return score


WRITING_SCORERS = {
    "target": make_scorer(_writes_target),
    "predictions": make_scorer(_writes_predictions),
    "weights": make_scorer(_writes_weights),
    "rows": _writes_rows,
    "model": _refits_steps,
}
