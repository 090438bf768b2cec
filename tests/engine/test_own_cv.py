"""No fit, at any level, sees a later row or a held-out group."""

import pickle
import re
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from sklearn import model_selection as original
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import foldwise as fw
from tests.reference import same_search, table

N, GAP = 480, 2
RNG = np.random.default_rng(0)
ROWS = np.arange(N)
GROUPS, DAYS = RNG.permutation(ROWS // 6), RNG.permutation(ROWS // 2)
# Both columns number the rows, so that a spy knows them after a selector has dropped either.
X, Y = np.column_stack([ROWS, ROWS]).astype(float), RNG.integers(2, size=N)


class Spy(ClassifierMixin, BaseEstimator):
    """Notes which rows each prediction was fitted on and asked about."""

    seen: ClassVar = []

    def __init__(self, shift=0):
        self.shift = shift

    def fit(self, X, y):
        self.rows_, self.classes_ = X[:, 0].astype(int), np.unique(y)
        self.coef_, self.n_features_in_ = np.ones(X.shape[1]), X.shape[1]
        return self

    def predict_proba(self, X):
        self.seen.append((self.rows_, X[:, 0].astype(int)))
        share = (X[:, 0] * 0.37 + self.shift) % 0.8 + 0.1
        return np.column_stack([1 - share, share])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class Walking:
    """A walk-forward splitter of a user's own."""

    def split(self, X, y=None, groups=None):
        rows = np.arange(len(X))
        return (
            (rows[: k - GAP], rows[k : k + len(X) // 5]) for k in (len(X) // 2, 3 * len(X) // 4)
        )

    def get_n_splits(self, X=None, y=None, groups=None):
        return 2


FORWARD = list(TimeSeriesSplit(2, gap=GAP).split(X))
# Each splitter, with the groups that it is given and each row's true time, if it has one.
SCHEMES = {
    "time": (TimeSeriesSplit(2, gap=GAP), None, ROWS),
    "listed time": (FORWARD, None, ROWS),
    "newest first": ([(N - 1 - a, N - 1 - b) for a, b in FORWARD], None, -ROWS),
    "own time": (Walking(), None, ROWS),
    "days": (fw.GroupTimeSeriesSplit(2, gap=GAP), DAYS, DAYS),
    "count": (3, GROUPS, None),
    "k-fold": (StratifiedKFold(3, shuffle=True, random_state=0), GROUPS, None),
    "repeated": (RepeatedKFold(n_splits=2, n_repeats=2, random_state=0), GROUPS, None),
    "shuffled": (ShuffleSplit(2, test_size=0.3, random_state=0), GROUPS, None),
    "listed groups": (list(GroupKFold(3).split(X, groups=GROUPS)), GROUPS, None),
}


def beside_the_rest(selector):
    """Let a selector choose one of the two columns, and hand two on all the same."""
    return make_pipeline(
        selector, FunctionTransformer(np.take, kw_args={"indices": [0, 0], "axis": 1})
    )


WRAPPERS = {
    "calibration": lambda m: CalibratedClassifierCV(m, cv=2),
    "one calibration": lambda m: CalibratedClassifierCV(m, cv=KFold(2), ensemble=False),
    "stack": lambda m: StackingClassifier([("a", m), ("b", "drop")], GaussianNB(), cv=2),
    "threshold": lambda m: TunedThresholdClassifierCV(m, cv=2, thresholds=3),
    "threshold on a share": lambda m: TunedThresholdClassifierCV(m, cv=0.3, thresholds=3),
    "elimination": lambda m: make_pipeline(beside_the_rest(RFECV(Spy(), cv=2)), m),
    "selection": lambda m: make_pipeline(
        beside_the_rest(SequentialFeatureSelector(Spy(), cv=2)), m
    ),
    "their search": lambda m: original.GridSearchCV(m, {}, cv=GroupKFold(2)),
    "our search": lambda m: fw.GridSearchCV(m, {}, cv=2),
}


def search(model, cv, kind=fw.GridSearchCV, **options):
    return kind(make_pipeline(model), {"memory": [None]}, cv=cv, error_score="raise", **options)


CALLS = {
    "search": lambda m, cv, g: search(m, cv).fit(X, Y, groups=g),
    "halving": lambda m, cv, g: search(
        m, cv, fw.HalvingGridSearchCV, return_train_score=False, min_resources=400
    ).fit(X, Y, groups=g),
    "function": lambda m, cv, g: fw.cross_val_score(m, X, Y, cv=cv, groups=g, error_score="raise"),
    "nested": lambda m, cv, g: fw.nested_cv(search(m, cv), X, Y, groups=g),
    "nested own": lambda m, cv, g: fw.nested_cv(search(m, 2), X, Y, cv=cv, groups=g, inner="own"),
    "compare": lambda m, cv, g: fw.compare({"a": search(m, cv), "b": m}, X, Y, groups=g),
}


def assert_no_leak(scheme, wrappers, call):
    (cv, groups, times), model = SCHEMES[scheme], Spy()
    for name in wrappers:
        model = WRAPPERS[name](model)
    Spy.seen.clear()
    CALLS[call](model, cv, groups)
    assert len({tuple(fitted) for fitted, _ in Spy.seen}) >= 2 + bool(wrappers)
    for fitted, asked in Spy.seen:
        if times is None:
            assert not set(groups[fitted]) & set(groups[asked])
        else:
            assert times[fitted].max() + GAP < times[asked].min()


@settings(max_examples=150, phases=[Phase.generate])
@given(
    st.sampled_from(list(SCHEMES)),
    st.lists(st.sampled_from(list(WRAPPERS)), max_size=2),
    st.sampled_from(list(CALLS)),
)
def test_no_fit_at_any_level_sees_a_later_row_or_a_held_out_group(scheme, wrappers, call):
    assert_no_leak(scheme, wrappers, call)


@pytest.mark.parametrize("scheme", ["time", "count"])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_each_wrapper_follows_the_plan_and_comes_back_as_it_was(scheme, wrapper):
    assert_no_leak(scheme, [wrapper], "search")
    model, (cv, groups, _) = WRAPPERS[wrapper](LogisticRegression()), SCHEMES[scheme]
    best = search(model, cv).fit(X, Y, groups=groups).best_estimator_[0]
    assert repr(best) == repr(model) and type(best) is type(model)
    assert not re.search(rb"foldwise\.(engine\.(fitting|scoring)|core)", pickle.dumps(best))


@pytest.mark.parametrize("model", [LassoCV(), RidgeCV(cv=5), StackingRegressor([("a", Ridge())])])
def test_group_folds_inside_are_those_that_scikit_learn_would_be_given(model):
    rows, y = make_regression(N, 4, noise=50, random_state=0)
    expected = []
    for train, test in GroupKFold(3).split(rows, groups=GROUPS):
        inner = list(GroupKFold(5).split(train, groups=GROUPS[train]))
        fitted = clone(model).set_params(cv=inner).fit(rows[train], y[train])
        expected.append(fitted.score(rows[test], y[test]))
    assert fw.cross_val_score(model, rows, y, groups=GROUPS, cv=3) == pytest.approx(expected)


def test_a_stack_in_time_learns_from_forward_predictions():
    rows, y = make_regression(N, 4, noise=50, random_state=0)
    weights, bases = (
        np.linspace(1, 2, N),
        [("a", Ridge(300)), ("b", DecisionTreeRegressor(random_state=0))],
    )
    model = StackingRegressor(bases, Ridge(), cv=3)
    fitted = fw.GridSearchCV(model, {}, cv=TimeSeriesSplit(2)).fit(rows, y, sample_weight=weights)

    def outputs(train, test):
        models = [clone(m).fit(rows[train], y[train], weights[train]) for _, m in model.estimators]
        return np.column_stack([each.predict(rows[test]) for each in models])

    forward = np.vstack([outputs(*split) for split in TimeSeriesSplit(3).split(rows)])
    final = Ridge().fit(forward, y[N // 4 :], weights[N // 4 :])
    assert fitted.predict(rows) == pytest.approx(final.predict(outputs(ROWS, ROWS)))


@pytest.mark.parametrize("method", ["sigmoid", "temperature"])
@pytest.mark.parametrize("stacked", [False, True])
def test_forward_fits_keep_labels_and_column_names(method, stacked):
    rows, y = make_classification(N, 6, n_informative=4, n_classes=3, class_sep=3, random_state=0)
    rows, y = pd.DataFrame(rows).add_prefix("x"), np.array(["c", "a", "b"])[y]
    model = CalibratedClassifierCV(
        SVC(), method=method, ensemble=False, n_jobs=2 if stacked else None
    )
    model = StackingClassifier([("a", model), ("b", SVC())], passthrough=True) if stacked else model
    best = (
        fw.GridSearchCV(model, {}, cv=TimeSeriesSplit(2), error_score="raise")
        .fit(rows, y)
        .best_estimator_
    )
    assert best.score(rows, y) > 0.9 and list(best.feature_names_in_) == list(rows)


def test_without_groups_or_time_the_scores_are_scikit_learns():
    model = CalibratedClassifierCV(LogisticRegression(), cv=3)
    holdout = [(ROWS[:200], ROWS[200:])]
    for cv in (3, holdout):
        same_search(model, {}, *table(n=N), cv=cv, scoring="neg_log_loss", shares=False)


def test_an_own_cv_made_for_all_rows_fits_a_training_fold():
    model = CalibratedClassifierCV(Spy(), cv=original.PredefinedSplit(GROUPS % 4))
    Spy.seen.clear()
    fw.cross_val_score(model, X, Y, cv=original.PredefinedSplit(GROUPS % 3), error_score="raise")
    assert not any(set(GROUPS[fitted]) & set(GROUPS[asked]) for fitted, asked in Spy.seen)
    assert len(Spy.seen) == 2 * 3 * 4


def test_rows_that_were_resampled_are_split_as_before_with_a_warning(imblearn):
    steps = imblearn.over_sampling.RandomOverSampler(), CalibratedClassifierCV(LogisticRegression())
    with pytest.warns(UserWarning, match="Move the resampling inside"):
        scores = fw.cross_val_score(
            imblearn.pipeline.make_pipeline(*steps), X, ROWS % 3 > 0, groups=GROUPS
        )
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("scheme", ["listed time", "newest first", "own time", "days"])
def test_early_stopping_keeps_the_order_and_the_gap(scheme):
    (cv, groups, times), seen = SCHEMES[scheme], []
    spy = FunctionTransformer(lambda rows: seen.append(times[rows[:, 0].astype(int)]) or rows)
    model = make_pipeline(spy, LGBMClassifier(early_stopping_round=2, verbose=-1))
    fw.cross_val_score(model, X, Y, cv=cv, groups=groups)
    assert len(seen) == 6
    for fit, stop, test in zip(seen[::3], seen[1::3], seen[2::3], strict=True):
        assert fit.max() + GAP < stop.min() and stop.max() + GAP < test.min()
