"""Small calibrations: estimates and intervals against scores that are known."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn import model_selection
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, r2_score
from sklearn.model_selection import KFold, RepeatedStratifiedKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier

import foldwise as fw
from foldwise.analysis.estimation.estimate import guessing_score
from foldwise.analysis.estimation.intervals import confidence_interval
from foldwise.core.metrics.metric import ScoreRange
from foldwise.search.fitted import results_of

LOG_LOSS = "neg_log_loss"


def apart(n, distance, rng):
    y = np.arange(n) % 2
    return rng.normal(size=(n, 4)) + distance / 2 * y[:, None], y


@pytest.mark.parametrize("cv", [5, KFold(5, shuffle=True, random_state=0)])
def test_stratifying_earns_no_log_loss(cv):
    rng, errors = np.random.default_rng(0), []
    for _ in range(40):
        y = rng.integers(4, size=200)
        search = fw.GridSearchCV(LogisticRegression(), {}, scoring=LOG_LOSS, cv=cv)
        search.fit(np.zeros((200, 1)), y)
        errors.append(fw.verdict(search).estimate - np.log(np.bincount(y) / 200).mean())
    assert abs(np.mean(errors)) < 0.007  # stratified folds flatter it by 3 / 200


def test_a_log_loss_without_a_mistake_allows_for_one():
    rng, covered = np.random.default_rng(0), []
    fresh = apart(5000, 4.4, rng)
    for _ in range(30):
        search = fw.GridSearchCV(LogisticRegression(), {"C": [1, 100]}, scoring=LOG_LOSS)
        low, high = fw.verdict(search.fit(*apart(50, 4.4, rng))).interval
        covered.append(-1 < low < search.score(*fresh) < high)
    assert sum(covered) >= 28


def test_short_periods_of_a_slow_series_do_not_drag_r2_down():
    rng, errors = np.random.default_rng(0), []
    for _ in range(60):
        x, noise = lfilter([0.8], [1, -0.6], rng.normal(size=(2, 2100)))
        X, y = x[:, None], x + noise / 2
        search = fw.GridSearchCV(Ridge(), {}, cv=TimeSeriesSplit(5)).fit(X[:100], y[:100])
        errors.append(fw.verdict(search).estimate - r2_score(y[100:], search.predict(X[100:])))
    assert abs(np.mean(errors)) < 0.025


@pytest.mark.parametrize("cv", [5, RepeatedStratifiedKFold(n_repeats=4, random_state=0)])
def test_split_scores_that_agree_are_still_a_sample_of_rows(cv):
    y = np.arange(1005) < 155
    search = model_selection.GridSearchCV(DummyClassifier(), {}, cv=cv, scoring="accuracy")
    search.fit(y[:, None], y)
    reach = 1.96 * np.sqrt(2 * y.var() / len(y))
    assert np.ptp(fw.verdict(search).interval) == pytest.approx(2 * reach, rel=0.02)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "f1"])
def test_perfect_split_scores_are_uncertain(scoring):
    search = model_selection.GridSearchCV(LogisticRegression(), {}, scoring=scoring)
    verdict = fw.verdict(search.fit(*apart(50, 20, np.random.default_rng(0))))
    assert verdict.estimate == 1 and 0.85 < verdict.interval[0] < 0.96


def test_an_f1_of_zero_on_few_positives_is_uncertain():
    X, y = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) < 10
    search = model_selection.GridSearchCV(KNeighborsClassifier(25), {}, scoring="f1").fit(X, y)
    assert fw.verdict(search).estimate == 0 and fw.verdict(search).interval[1] > 0.2


def test_later_split_scores_count_for_more():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 15))
    search = model_selection.GridSearchCV(Ridge(), {}, cv=TimeSeriesSplit(5))
    verdict = fw.verdict(search.fit(X, X.sum(axis=1) + rng.normal(size=120)))
    scores = [search.cv_results_[f"split{i}_test_score"][0] for i in range(5)]
    assert verdict.estimate == pytest.approx(np.average(scores, weights=[1, 4, 9, 16, 25]))
    assert "later, better trained folds" in str(verdict)


def test_a_blind_f1_is_that_of_unrelated_predictions():
    X, y = apart(2000, 3, np.random.default_rng(0))
    keep = (y == 0) | (np.arange(2000) < 250)
    search = fw.GridSearchCV(LogisticRegression(), {}, scoring="f1").fit(X[keep], y[keep])
    rng, predicted = np.random.default_rng(0), search.predict(X[keep])
    shuffled = np.mean([f1_score(rng.permutation(y[keep]), predicted) for _ in range(100)])
    assert guessing_score(results_of(search), 0.2) == pytest.approx(shuffled, abs=0.01)


def test_a_brier_score_of_zero_is_uncertain():
    search = fw.GridSearchCV(KNeighborsClassifier(), {}, scoring="neg_brier_score")
    assert fw.verdict(search.fit(*apart(50, 20, np.random.default_rng(0)))).interval[0] < -0.02


@pytest.mark.parametrize(("distance", "expected"), [(20, (0.78, 1)), (0, (0, 0.22))])
def test_a_recall_rests_on_the_rare_rows(distance, expected):
    y = np.arange(2000) < 10
    X = np.random.default_rng(0).normal(size=(2000, 2)) + distance * y[:, None]
    search = fw.GridSearchCV(LogisticRegression(), {}, scoring="recall")
    assert fw.nested_cv(search, X, y).interval == pytest.approx(expected, abs=0.01)


def test_split_scores_of_a_sliding_window_count_alike():
    X, y = apart(300, 1, np.random.default_rng(0))
    cv, scoring = TimeSeriesSplit(max_train_size=50), "neg_median_absolute_error"
    search = model_selection.GridSearchCV(Ridge(), {}, cv=cv, scoring=scoring)
    assert fw.verdict(search.fit(X, y), X, y).estimate == pytest.approx(search.best_score_)


def test_a_few_positive_groups_decide_an_auc():
    rng, groups, covered = np.random.default_rng(0), np.arange(600) // 4, []
    for _ in range(60):
        X = rng.normal(size=(150, 4))[groups] + rng.normal(scale=0.3, size=(600, 4))
        search = fw.GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, scoring="roc_auc")
        low, high = fw.verdict(search.fit(X, groups < 6, groups=groups)).interval
        covered.append(low < 0.5 < high)
    assert sum(covered) >= 54


def test_a_score_pushed_to_its_bound_keeps_its_error():
    assert confidence_interval(ScoreRange(0, 1), 0.0, 0.1, 20)[1] > 0.15
