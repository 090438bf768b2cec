import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn import model_selection as original
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit

import foldwise as fw

SIZES = st.lists(st.integers(1, 30), min_size=12, max_size=40)


def groups_of(sizes):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))


@given(SIZES, st.integers(2, 5), st.booleans())
def test_each_repeat_tests_every_row_once_and_keeps_groups_whole(sizes, n_splits, stratify):
    groups = groups_of(sizes)
    cv = fw.RepeatedGroupKFold(n_splits, n_repeats=3, random_state=0, stratify=stratify)
    splits = list(cv.split(groups, groups % 2, groups))
    assert len(splits) == cv.get_n_splits() == 3 * n_splits
    assert all(len(test) and not set(groups[train]) & set(groups[test]) for train, test in splits)
    for start in range(0, len(splits), n_splits):
        tested = np.concatenate([test for _, test in splits[start : start + n_splits]])
        assert sorted(tested) == list(range(len(groups)))


def test_repeats_and_seeds_differ_and_classes_are_balanced():
    groups = groups_of(range(1, 41))

    def folds(**settings):
        cv = fw.RepeatedGroupKFold(4, n_repeats=5, **settings)
        return [tuple(test) for _, test in cv.split(groups, groups % 5 == 0, groups)]

    assert len(set(folds(random_state=0))) == 20
    assert folds(random_state=0) == folds(random_state=0) != folds(random_state=1)
    assert all((groups[list(test)] % 5 == 0).any() for test in folds(stratify=True))


@given(SIZES, st.integers(2, 5), st.integers(0, 4))
def test_times_stay_whole_and_the_gap_counts_times(sizes, n_splits, gap):
    times = groups_of(sizes)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * times, "D")
    splits = list(fw.GroupTimeSeriesSplit(n_splits, gap=gap).split(times, groups=dates))
    assert len(splits) == n_splits and times[splits[-1][1]].max() == times.max()
    for train, test in splits:
        assert list(train) == list(np.flatnonzero(times < times[test].min() - gap))
        assert list(test) == list(np.flatnonzero(np.isin(times, times[test])))


@given(st.integers(20, 60), st.integers(1, 4), st.integers(2, 5), st.integers(0, 2))
def test_equal_times_are_split_as_time_series_split_does(n_times, size, n_splits, gap):
    times = groups_of([size] * n_times)
    ours = fw.GroupTimeSeriesSplit(n_splits, gap).split(times, groups=times)
    theirs = TimeSeriesSplit(n_splits, gap=gap).split(np.arange(n_times))
    for own, other in zip(ours, theirs, strict=True):
        assert [set(times[rows]) for rows in own] == [set(rows) for rows in other]


@pytest.mark.parametrize(
    "cv", [fw.RepeatedGroupKFold(3, random_state=0), fw.GroupTimeSeriesSplit(3)]
)
def test_scikit_learn_takes_them_with_and_without_routing(cv):
    (X, y), groups = make_regression(60, 2, random_state=0), np.arange(60) // 4
    expected = fw.cross_val_score(Ridge(), X, y, groups=groups, cv=pickle.loads(pickle.dumps(cv)))
    assert original.cross_val_score(Ridge(), X, y, groups=groups, cv=cv) == pytest.approx(expected)
    with config_context(enable_metadata_routing=True):
        routed = original.cross_val_score(Ridge(), X, y, params={"groups": groups}, cv=cv)
    assert routed == pytest.approx(expected)


@pytest.mark.parametrize("kind", [fw.RepeatedGroupKFold, fw.GroupTimeSeriesSplit])
@pytest.mark.parametrize(
    ("n_splits", "groups", "cause"),
    [
        (1, range(6), "from 2 up"),
        (2, None, "needs groups"),
        (2, range(5), "6 rows and 5 groups"),
        (4, [0, 0, 1, 1, 2, 2], "3 groups"),
        (2, [0, 1, 2, 3, 4, np.nan], "missing"),
        (2, ["a", "b", "c", "d", "e", None], "missing"),
    ],
)
def test_wrong_input_names_its_cause(kind, n_splits, groups, cause):
    with pytest.raises(fw.InputError, match=cause):
        list(kind(n_splits).split(np.zeros((6, 1)), groups=groups))
