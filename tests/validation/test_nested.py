import pickle
from itertools import combinations
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from sklearn import model_selection as original
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer, median_absolute_error
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import foldwise as fw
from foldwise.analysis.comparison import compare_scores
from foldwise.analysis.estimation.resampling import error_from_folds
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.metric import Metric
from foldwise.engine.scoring import predictions
from foldwise.errors import InputError

X, y = make_classification(80, 6, flip_y=0.15, random_state=0)
XR, YR = make_regression(60, 20, noise=150, random_state=0)
WEIGHTS = np.random.default_rng(0).exponential(size=60) ** 2
GROUPS = np.arange(60) // 4
ALPHAS = {"alpha": [0.1, 3, 10, 30, 300]}
OUTER = KFold(4, shuffle=True, random_state=0)


class Spy(RegressorMixin, BaseEstimator):
    """Notes the rows of every fit; the first column numbers them."""

    fits: ClassVar = []

    def __init__(self, shift=0):
        self.shift = shift

    def fit(self, X, y):
        self.fits.append(set(X[:, 0].astype(int)))
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_ + self.shift)


@pytest.fixture
def fits():
    Spy.fits.clear()
    return Spy.fits


NUMBERED = np.arange(60.0)[:, None]


def by_hand(model, grid, X, y, scoring, outer=OUTER, **weights):
    """Nest scikit-learn's search, with the other outer folds of the pass as inner folds."""
    splits, scores, winners = list(outer.split(X, y)), [], []
    for i, (train, test) in enumerate(splits):
        others = [t for j, (_, t) in enumerate(splits) if j != i and j // 4 == i // 4]
        inner = [(np.flatnonzero(~np.isin(train, t)), np.searchsorted(train, t)) for t in others]
        search = original.GridSearchCV(model, grid, scoring=scoring, cv=inner)
        search.fit(X[train], y[train], **{k: w[train] for k, w in weights.items()})
        held = {k: w[test] for k, w in weights.items()}
        scores.append(search.scorer_(search.best_estimator_, X[test], y[test], **held))
        winners.append(search.best_params_)
    return scores, winners


def worst_miss(model, X, y):
    return -np.abs(model.predict(X) - y).max()


@pytest.mark.filterwarnings("ignore:Precision is ill-defined")
@pytest.mark.parametrize(
    ("model", "grid", "data", "scoring", "outer"),
    [
        (Ridge(), ALPHAS, (XR, YR), None, OUTER),
        (Ridge(), ALPHAS, (XR, YR), make_scorer(median_absolute_error), OUTER),
        (
            Ridge(),
            ALPHAS,
            (XR, YR),
            worst_miss,
            RepeatedKFold(n_splits=4, n_repeats=2, random_state=0),
        ),
        (SVC(), {"C": [1e-4, 1, 100]}, (X, y), "precision", OUTER),
        (SVC(kernel="precomputed"), {"C": [0.01, 1]}, (X @ X.T, y), "roc_auc", None),
    ],
)
def test_matches_scikit_learn_on_the_other_outer_folds(model, grid, data, scoring, outer):
    search = original.GridSearchCV(model, grid, scoring=scoring)
    if outer is None:
        result = fw.nested_cv(search, *data, cv=OUTER)
        model, data, outer = SVC(kernel="linear"), (X, y), OUTER
    else:
        result = fw.nested_cv(search, *data, cv=outer)
    scores, winners = by_hand(model, grid, *data, scoring, outer)
    assert result.winners == winners
    assert result.scores == pytest.approx(scores)
    assert result.interval[0] < result.estimate == pytest.approx(np.mean(scores))
    assert not hasattr(search, "cv_results_")


def test_predictions_too_many_to_keep_change_nothing(monkeypatch):
    monkeypatch.setattr(predictions, "BUDGET", 7000)
    result = fw.nested_cv(fw.GridSearchCV(Ridge(), ALPHAS), XR, YR, cv=OUTER)
    assert result.winners == by_hand(Ridge(), ALPHAS, XR, YR, None)[1]


@pytest.mark.parametrize("scoring", [None, worst_miss])
def test_each_pair_of_folds_is_left_out_once(fits, scoring):
    fw.nested_cv(fw.GridSearchCV(Spy(), {"shift": [0, 1, 2]}, scoring=scoring), NUMBERED, YR)
    assert len(fits) == 3 * len(list(combinations(range(5), 2))) + 5


@pytest.mark.parametrize(
    "search",
    [
        original.GridSearchCV(Ridge(), ALPHAS, cv=3),
        original.RandomizedSearchCV(Ridge(), ALPHAS, n_iter=3, cv=3, random_state=0),
        fw.HalvingGridSearchCV(Ridge(), ALPHAS, cv=2, random_state=0),
        fw.BayesSearchCV(Ridge(), ALPHAS, n_iter=3, cv=2, random_state=0),
        fw.GridSearchCV(Ridge(), ALPHAS, cv=3, refit=lambda results: 1),
        fw.GridSearchCV(Ridge(), ALPHAS, cv=3, scoring=lambda *a: {"a": worst_miss(*a)}, refit="a"),
        fw.GridSearchCV(
            Ridge(), ALPHAS, cv=3, scoring={"a": "neg_max_error", "b": "r2"}, refit="b"
        ),
    ],
)
def test_own_inner_folds_are_plain_nesting(search):
    result = fw.nested_cv(search, XR, YR, cv=3, inner="own")
    assert result.scores == pytest.approx(original.cross_val_score(search, XR, YR, cv=3))


def test_the_simplest_rule_is_nested_too():
    search = fw.GridSearchCV(Ridge(), {"alpha": [1e-3, 2e-3, 1e6]}, refit=fw.simplest)
    result = fw.nested_cv(search, *make_regression(60, 3, noise=20, random_state=0))
    assert result.winners == [{"alpha": 2e-3}] * 5
    assert "alpha=0.002" in str(result)


@pytest.mark.parametrize("inner", ["outer", "own"])
@pytest.mark.parametrize("cv", [3, KFold(3, shuffle=True), GroupKFold(3)])
def test_groups_stay_whole_at_both_levels(fits, inner, cv):
    groups = np.arange(60) % 12
    search = original.GridSearchCV(Spy(), {"shift": [0, 1]}, cv=cv)
    fw.nested_cv(search, NUMBERED, YR, groups=groups, inner=inner)
    assert {len(rows) for rows in fits} > {40}
    assert all(len(rows) == 5 * len(set(groups[list(rows)])) for rows in fits)


def test_time_runs_forward_at_both_levels(fits):
    fw.nested_cv(
        fw.GridSearchCV(Spy(), {"shift": [0, 1]}, cv=2), NUMBERED, YR, cv=TimeSeriesSplit(3)
    )
    assert all(rows == set(range(len(rows))) for rows in fits)


def test_weights_reach_fits_and_scores_at_both_levels():
    scores, winners = by_hand(Ridge(), ALPHAS, XR, YR, "r2", sample_weight=WEIGHTS)
    assert winners != by_hand(Ridge(), ALPHAS, XR, YR, "r2")[1]
    piped = fw.GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": ALPHAS["alpha"]}, scoring="r2")
    assert fw.nested_cv(piped, XR, YR, cv=OUTER, sample_weight=WEIGHTS).scores == pytest.approx(
        scores
    )
    plain = fw.GridSearchCV(Ridge(), ALPHAS, scoring="r2")
    own = [fw.nested_cv(s, XR, YR, sample_weight=WEIGHTS, inner="own") for s in (plain, piped)]
    assert own[0].scores == pytest.approx(own[1].scores)
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer("r2").set_score_request(sample_weight=True)
        routed = fw.GridSearchCV(
            Ridge().set_fit_request(sample_weight=True), ALPHAS, scoring=scorer
        )
        result = fw.nested_cv(routed, XR, YR, cv=OUTER, params={"sample_weight": WEIGHTS})
    assert result.scores == pytest.approx(scores)


def test_failed_candidates_never_win():
    with pytest.warns(FitFailedWarning):
        result = fw.nested_cv(fw.GridSearchCV(Ridge(), {"alpha": [-1, 1]}), XR, YR)
    assert result.winners == [{"alpha": 1}] * 5


def test_a_store_and_workers_give_the_same_scores(tmp_path):
    search = fw.GridSearchCV(Ridge(), ALPHAS)
    runs = [fw.nested_cv(search, XR, YR, store=tmp_path, n_jobs=2).scores for _ in range(2)]
    assert runs[0] == pytest.approx(runs[1]) and runs[0] == pytest.approx(
        fw.nested_cv(search, XR, YR).scores
    )


MODELS = {
    "logistic": LogisticRegression(),
    "<b>": DummyClassifier(),
    "near": KNeighborsClassifier(1),
}


@pytest.mark.parametrize(
    "cv",
    [
        ShuffleSplit(1, test_size=0.5, random_state=0),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        StratifiedKFold(4),
        GroupKFold(4),
        TimeSeriesSplit(4),
        LeaveOneOut(),
    ],
)
def test_compare_on_every_scheme(cv):
    groups = np.arange(80) // 4 if isinstance(cv, GroupKFold) else None
    models = {name: MODELS[name] for name in ("logistic", "<b>")}
    result = fw.compare(models, X, y, cv=cv, groups=groups)
    expected = original.cross_val_score(LogisticRegression(), X, y, cv=cv, groups=groups)
    assert result.scores["logistic"] == pytest.approx(expected)
    (difference,) = result.differences
    assert result.best == difference.first == "logistic"
    assert difference.interval[0] < difference.mean < difference.interval[1] < 1
    assert "&lt;b&gt;" in result._repr_html_() and "<b>" in str(result)


def test_a_single_split_is_judged_by_its_rows_with_any_scorer():
    split = ShuffleSplit(1, test_size=30, random_state=0)
    fast, slow = (
        fw.compare(MODELS, X, y, cv=split, scoring=scoring).differences[1].interval
        for scoring in ("accuracy", lambda model, X, y: np.mean(model.predict(X) == y))
    )
    assert fast == pytest.approx(slow)


def test_differences_carry_both_corrections():
    result = fw.compare(MODELS, X, y, cv=KFold(10, shuffle=True))
    raw = []
    for difference in result.differences:
        gaps = result.scores[difference.first] - result.scores[difference.second]
        error = gaps.std(ddof=1) * np.sqrt(1 / 10 + 1 / 9)
        assert difference.interval == pytest.approx(
            stats.t.interval(1 - 0.05 / 3, 9, gaps.mean(), error)
        )
        raw.append(2 * stats.t.sf(gaps.mean() / error, 9))
    assert min(d.p_value for d in result.differences) == pytest.approx(min(1, 3 * min(raw)))


def test_compare_nests_searches_on_the_same_unseeded_folds():
    search = original.GridSearchCV(Ridge(), ALPHAS, scoring="neg_mean_absolute_error")
    models = {"tuned": search, "one": Ridge(), "same": Ridge()}
    result = fw.compare(models, XR, YR, cv=KFold(4, shuffle=True))
    assert result.metric == "neg_mean_absolute_error"
    assert (result.scores["one"] == result.scores["same"]).all()
    nested = fw.nested_cv(search, XR, YR, cv=OUTER).scores
    assert fw.compare(models, XR, YR, cv=OUTER).scores["tuned"] == pytest.approx(nested)


def test_of_equal_means_the_steadier_is_chosen():
    scores = np.array([[0.6, 1.0, 0.7, 0.9], [0.79, 0.81, 0.8, 0.8], [0.1, 0.11, 0.1, 0.1]])
    result = compare_scores(
        ["wild", "steady", "poor"],
        scores,
        error_from_folds(scores, CVPlan.without_rows(None, 4)),
        Metric("accuracy"),
    )
    assert (result.best, result.choice, result.tied) == ("steady", "steady", ["steady", "wild"])


def test_split_luck_on_the_ads_file(shared_data):
    table = pd.read_csv(shared_data / "Social_Network_Ads.csv")
    model = make_pipeline(StandardScaler(), SVC())
    luck = fw.split_luck(
        model, table.iloc[:, :-1], table.iloc[:, -1], seeds=range(10), test_size=0.25
    )
    assert luck.scores == pytest.approx([0.93, 0.88, 0.9, 0.89, 0.92, 0.93, 0.93, 0.91, 0.91, 0.95])
    assert "0.880 (seed 1) to 0.950 (seed 9)" in str(luck)


def test_split_luck_repeats_train_test_split(fits):
    search = fw.GridSearchCV(SVC(), {"C": [0.1, 1]}, scoring="f1", cv=2)
    a, b, c, d = original.train_test_split(X, y, random_state=7, stratify=y)
    luck = fw.split_luck(search, X, y, seeds=[7], stratify=True)
    assert luck.scores == pytest.approx([clone(search).fit(a, c).score(b, d)])
    fw.split_luck(Spy(), NUMBERED, YR, seeds=3, groups=GROUPS)
    assert [len(rows) / len(set(GROUPS[list(rows)])) for rows in fits] == [4] * 3


TWO_METRICS = {m: fw.GridSearchCV(Ridge(), ALPHAS, scoring=m) for m in ("r2", "neg_max_error")}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fw.nested_cv(Ridge(), XR, YR), "takes a search"),
        (lambda: fw.nested_cv(TWO_METRICS["r2"], XR, YR, inner="x"), "inner must"),
        (lambda: fw.nested_cv(TWO_METRICS["r2"], XR, YR, cv=[]), "no folds"),
        (lambda: fw.nested_cv(TWO_METRICS["r2"], XR[:5], YR[:5]), "No candidate"),
        (lambda: fw.compare([Ridge(), Ridge()], XR, YR), "dict of two"),
        (lambda: fw.compare({"a": Ridge(), "b": SVC()}, X, y), "one kind"),
        (lambda: fw.compare(TWO_METRICS, XR, YR), "different metrics"),
        (lambda: fw.compare(MODELS, X, y, scoring=["f1"]), "one metric"),
        (
            lambda: fw.compare({"a": Ridge(), "b": Ridge(2)}, X[:5], y[:5], cv=LeaveOneOut()),
            "1 row",
        ),
        (lambda: fw.split_luck(Ridge(), XR, YR, seeds=0), "seeds"),
        (lambda: fw.split_luck(SVC(), X, y, stratify=y), "stratify"),
    ],
)
def test_wrong_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


SPLITS = list(OUTER.split(XR))


@pytest.mark.parametrize("kind", [fw.GridSearchCV, original.GridSearchCV])
@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("form", ["list", "generator", "predefined"])
def test_splits_made_for_all_rows_can_be_nested(kind, fitted, form):
    numbers = np.argmax([np.isin(range(60), test) for _, test in SPLITS], axis=0)
    cv = {
        "list": SPLITS,
        "generator": iter(SPLITS),
        "predefined": original.PredefinedSplit(numbers),
    }
    search = kind(Ridge(), ALPHAS, cv=cv[form])
    search = search.fit(XR, YR) if fitted else search
    scores, winners = by_hand(Ridge(), ALPHAS, XR, YR, None)
    result = fw.nested_cv(search, XR, YR)
    assert (result.winners, list(result.scores)) == (winners, pytest.approx(scores))
    compared = fw.compare({"tuned": search, "untuned": Ridge()}, XR, YR)
    assert compared.scores["tuned"] == pytest.approx(scores)


def test_a_generator_can_be_refitted_cloned_and_pickled():
    search = fw.GridSearchCV(Ridge(), ALPHAS, cv=OUTER.split(XR))
    scores = {pickle.loads(pickle.dumps(search)).fit(XR, YR).best_score_}
    scores |= {clone(search).fit(XR, YR).best_score_, search.fit(XR, YR).best_score_}
    assert scores == {search.fit(XR, YR).best_score_}


def test_listed_time_splits_nest_as_their_splitter_does():
    cv = TimeSeriesSplit(3, gap=2)
    results = [
        fw.nested_cv(fw.GridSearchCV(Ridge(), ALPHAS, cv=each), XR, YR, inner="own").scores
        for each in (cv, list(cv.split(XR)))
    ]
    plain = original.cross_val_score(original.GridSearchCV(Ridge(), ALPHAS, cv=cv), XR, YR, cv=cv)
    assert results[0] == pytest.approx(plain) and results[1] == pytest.approx(plain)


@pytest.mark.parametrize("cv", [None, 3])
def test_a_number_of_outer_folds_follows_a_search_s_time_order(fits, cv):
    search = fw.GridSearchCV(Spy(), {"shift": [0, 1]}, cv=TimeSeriesSplit(2, gap=3))
    result = fw.compare({"untuned": Spy(), "tuned": search}, NUMBERED, YR, cv=cv)
    assert len(result.scores["tuned"]) == (cv or 2)
    assert all(rows == set(range(len(rows))) for rows in fits)


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (TimeSeriesSplit(3, gap=10, test_size=8), None),
        (GroupKFold(5), np.arange(60) % 5),
        (original.LeaveOneGroupOut(), np.arange(60) % 2),
        (ShuffleSplit(2, train_size=45, test_size=15), None),
        ([(np.arange(40), np.arange(40, 60))], None),
    ],
)
def test_inner_folds_fit_the_rows_that_they_have(cv, groups):
    search = fw.GridSearchCV(Ridge(), ALPHAS, cv=cv, scoring="neg_mean_absolute_error")
    assert np.isfinite(fw.nested_cv(search, XR, YR, groups=groups, inner="own").scores).all()


def test_a_gap_that_leaves_no_room_is_named():
    search = fw.GridSearchCV(Ridge(), ALPHAS, cv=TimeSeriesSplit(2, gap=15))
    with pytest.raises(InputError, match="too short to be split again with a gap of 15"):
        fw.nested_cv(search, XR, YR)


def test_a_search_of_another_kind_fits_itself(fits):
    class Own(original.GridSearchCV):
        pass

    fw.nested_cv(Own(Spy(), {"shift": [0, 1]}, cv=2), NUMBERED, YR, cv=TimeSeriesSplit(3))
    assert len(fits) == 3 * (2 * 2 + 1) + 3 and all(rows == set(range(len(rows))) for rows in fits)
