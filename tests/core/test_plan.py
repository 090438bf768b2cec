"""Time order, gaps and groups are read from the splits themselves."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn import model_selection as original
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupShuffleSplit,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)

import foldwise as fw
from foldwise.core.cv.choosing import choose_splitter, needs_groups
from foldwise.core.cv.plan import CVPlan

N = 120
X, Y, GROUPS = np.zeros((N, 1)), np.arange(N) % 2, np.arange(N) % 15
FORWARD = list(TimeSeriesSplit(4, gap=3).split(X))
SHUFFLE = np.random.default_rng(0).permutation(N)


def plan_of(cv, groups=None):
    return CVPlan.draw(choose_splitter(cv, Y, groups, True), X, Y, {"groups": groups})


@pytest.mark.parametrize(
    ("splits", "gap"),
    [
        (TimeSeriesSplit(4, gap=3), 3),
        (TimeSeriesSplit(2, gap=50, test_size=10, max_train_size=10), 50),
        (FORWARD, 3),
        (FORWARD[::-1], 3),
        ([(np.isin(range(N), a), np.isin(range(N), b)) for a, b in FORWARD], 3),
        ([(N - 1 - a, N - 1 - b) for a, b in FORWARD], 3),  # the newest row first
        ([(SHUFFLE[a], SHUFFLE[b]) for a, b in FORWARD], 1),  # a gap is then a period of its own
        ([(SHUFFLE[a], SHUFFLE[b]) for a, b in FORWARD[::-1]], 1),
        ([(np.arange(k), np.arange(k, k + 30)) for k in (50, 60, 70)], 0),
    ],
)
def test_any_walk_forward_splits_are_a_time_series(splits, gap):
    plan = plan_of(splits)
    assert plan.walks_forward and plan.gap == gap
    assert all(plan.times[train].max() < plan.times[test].min() for train, test in plan.split())
    latest = plan.folds[plan.evaluation_order[0]]
    assert plan.times[latest.test].max() == max(plan.times[f.test].max() for f in plan.folds)


@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([None, 0.1, 0.4]))
def test_random_splits_are_not(seed, n_splits, train_size):
    shuffled = ShuffleSplit(n_splits, test_size=0.2, train_size=train_size, random_state=seed)
    for cv in (shuffled, KFold(n_splits), LeaveOneOut(), n_splits):
        assert not plan_of(cv).ordered and not plan_of(cv, GROUPS).ordered


def test_a_single_split_in_row_order_leaves_the_fits_alone():
    plan = plan_of([(np.arange(90), np.arange(90, N))])
    assert plan.ordered and not plan.has_dependent_rows


@pytest.mark.parametrize(
    "cv",
    [
        3,
        KFold(3, shuffle=True, random_state=0),
        StratifiedKFold(3),
        RepeatedKFold(n_splits=3, n_repeats=2),
        RepeatedStratifiedKFold(n_splits=3, n_repeats=2),
        ShuffleSplit(4, test_size=24),
        original.StratifiedShuffleSplit(4, train_size=0.8),
    ],
)
def test_row_splitters_give_way_to_groups(cv):
    plain, grouped = plan_of(cv), plan_of(cv, GROUPS)
    assert plain.n_splits == grouped.n_splits
    assert grouped.test_ratio == pytest.approx(plain.test_ratio, rel=0.05)
    assert not any(set(GROUPS[a]) & set(GROUPS[b]) for a, b in grouped.split())


def test_leave_one_out_leaves_a_group_out():
    assert plan_of(LeaveOneOut(), GROUPS).n_splits == 15


def test_groups_reach_a_row_splitter_under_routing():
    with config_context(enable_metadata_routing=True):
        search = fw.GridSearchCV(Ridge(), {}, cv=KFold(3)).fit(X, Y, groups=GROUPS)
    assert fw.verdict(search).unit == "groups"


@pytest.mark.parametrize("cv", [FORWARD, original.PredefinedSplit(np.arange(N) % 4)])
def test_splits_that_divide_groups_hold_for_known_groups_only(cv):
    rows = np.random.default_rng(0).normal(size=(N, 2))
    search = fw.GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=cv).fit(rows, Y, groups=GROUPS)
    assert search.best_score_ == pytest.approx(clone(search).fit(rows, Y).best_score_)
    verdict = fw.verdict(search)
    assert "known groups only" in verdict.summary() and "groups" not in verdict.method
    assert "known-groups" in {finding.code for finding in verdict.findings}
    models = {"a": search, "b": Ridge()}
    for function, first in ((fw.nested_cv, search), (fw.compare, models)):
        assert "known groups only" in str(function(first, rows, Y, groups=GROUPS))
        assert "known groups" not in str(function(first, rows, Y))


@pytest.mark.parametrize(
    "cv",
    [
        KFold(4),
        RepeatedKFold(n_splits=4, n_repeats=3),
        TimeSeriesSplit(5),
        ShuffleSplit(3),
        ShuffleSplit(3, train_size=0.7),
        ShuffleSplit(3, train_size=30, test_size=10),
        GroupShuffleSplit(3),
        fw.RepeatedGroupKFold(3, n_repeats=2),
        FORWARD,
    ],
)
def test_the_ratio_without_rows_is_that_of_the_folds(cv):
    drawn = plan_of(cv, GROUPS if needs_groups(cv) else None)
    known = CVPlan.without_rows(cv, drawn.n_splits)
    assert (known.test_ratio, known.ordered) == (pytest.approx(drawn.test_ratio), drawn.ordered)


def test_a_share_that_cannot_be_known_is_taken_to_be_large():
    assert CVPlan.without_rows(ShuffleSplit(3, test_size=12), 3).test_ratio == 1
