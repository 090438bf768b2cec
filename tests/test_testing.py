import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

from foldwise.shortcuts import Decline, Predicted, Shortcut, register
from foldwise.testing import check_shortcut
from tests.reference import same_search, shared, table

GRID = {"factor": [0.5, 1.0]}


class ShrunkMean(RegressorMixin, BaseEstimator):
    def __init__(self, factor=1.0):
        self.factor = factor

    def fit(self, X, y):
        self.mean_ = np.mean(y) * self.factor
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


class OneMean(Shortcut):
    estimators = (ShrunkMean,)
    shares = "the mean"

    def varies(self, estimator):
        return ["factor"]

    def mean(self, data):
        return data.y.mean()

    def answer(self, estimators, data):
        for member, model in enumerate(estimators):
            value = self.mean(data) * model.factor
            yield Predicted(member, [{"predict": np.full(len(X), value)} for X in data.queries])


class Wrong(OneMean):
    def mean(self, data):
        return np.median(data.y)


class Leaky(OneMean):
    def mean(self, data):
        return data.y.mean() + (len(data.queries[0]) == 2)


class Writes(OneMean):
    def mean(self, data):
        data.X[0] = 0
        return data.y.mean()


class Declines(OneMean):
    def varies(self, estimator):
        raise Decline("never")


def test_a_users_shortcut_can_be_checked_and_registered():
    X, y = table("regression")
    check_shortcut(OneMean, ShrunkMean(), GRID, X, y)
    register(OneMean)
    search = same_search(ShrunkMean(), GRID, X, y, shares=True)
    assert shared(search, "the mean")
    assert search.sharing_.fitted == 3


@pytest.mark.parametrize(
    ("shortcut", "message"),
    [
        (Wrong, "differs from a plain fit"),
        (Leaky, "held-out rows"),
        (Writes, "changed"),
        (Declines, "declined every"),
    ],
)
def test_faults_are_caught(shortcut, message):
    with pytest.raises(AssertionError, match=message):
        check_shortcut(shortcut, ShrunkMean(), GRID, *table("regression"))
