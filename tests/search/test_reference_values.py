"""Published results that the searches must reproduce."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import LeaveOneOut, train_test_split
from sklearn.preprocessing import StandardScaler

import foldwise as fw
from benchmarks.workloads import svm_ads, svm_or_forest


def test_svm_ads(shared_data):
    work = svm_ads()
    scores = fw.cross_val_score(work.estimator, work.X, work.y, cv=10)
    assert (scores * 30).round().tolist() == [24, 29, 24, 29, 26, 26, 27, 28, 30, 28]
    assert (round(scores.mean(), 4), round(scores.std(), 4)) == (0.9033, 0.0657)
    assert round(fw.cross_val_score(work.estimator, work.X, work.y, cv=5).std(), 4) == 0.0386
    assert fw.cross_val_score(work.estimator, work.X, work.y, cv=LeaveOneOut()).sum() == 271

    search = fw.GridSearchCV(work.estimator, work.grid, cv=10).fit(work.X, work.y)
    means = search.cv_results_["mean_test_score"]
    assert search.best_params_ == {"kernel": "rbf", "C": 0.5, "gamma": 0.6}
    assert (round(search.best_score_, 4), np.isclose(means, means.max()).sum()) == (0.9067, 8)
    assert round(means[:4].max(), 4) == 0.8233

    rows = pd.read_csv(shared_data / "Social_Network_Ads.csv").to_numpy()
    X, X_test, _, y_test = train_test_split(rows[:, :-1], rows[:, -1], random_state=0)
    assert search.score(StandardScaler().fit(X).transform(X_test), y_test) == pytest.approx(0.93)


def test_svm_or_forest():
    work = svm_or_forest()
    search = fw.GridSearchCV(work.estimator, work.grid).fit(work.X, work.y)
    best = search.best_params_
    assert (best["classifier__C"], best["classifier__gamma"]) == (10, 0.01)
    assert isinstance(best["preprocessing"], StandardScaler)
    _, X_test, _, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    assert (round(search.best_score_, 4), round(search.score(X_test, y_test), 4)) == (
        0.9859,
        0.9790,
    )
