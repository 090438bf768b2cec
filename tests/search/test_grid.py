import pickle
import warnings
from inspect import signature

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.stats import loguniform
from sklearn import config_context, model_selection
from sklearn.callback import ProgressBar, ScoringMonitor
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, get_scorer, make_scorer
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw
from tests.reference import assert_same_results, same_search, shared, table

STEPS = [
    (StandardScaler(), {"with_mean": [True, False]}),
    (MinMaxScaler(copy=False), {"feature_range": [(0, 1), (-1, 1)]}),
    (PCA(), {"n_components": [2, 3], "whiten": [False, True]}),
    (SelectKBest(f_regression), {"k": [2, "all"]}),
    (make_pipeline(MaxAbsScaler(), PCA(2)), {"pca": [PCA(1), "passthrough"]}),
]
CLASSIFIERS = [
    (SVC(), {"C": [0.3, 3], "kernel": ["rbf", "linear"], "gamma": [0.1, 1]}),
    (KNeighborsClassifier(), {"n_neighbors": [1, 4], "weights": ["uniform", "distance"]}),
    (LogisticRegression(), {"C": [0.1, 10], "class_weight": [None, "balanced"]}),
    (RandomForestClassifier(3, random_state=1), {"n_estimators": [2, 4], "max_depth": [2, None]}),
    (GaussianNB(), {"var_smoothing": [1e-9, 0.5]}),
]
REGRESSORS = [
    (Ridge(), {"alpha": [0.1, 10], "fit_intercept": [True, False]}),
    (ElasticNet(0.1), {"alpha": [0.01, 0.1], "l1_ratio": [0.3, 1]}),
    (SVR(), {"C": [1, 3], "epsilon": [0.1, 0.5]}),
    (KNeighborsRegressor(), {"n_neighbors": [2, 5], "p": [1, 2]}),
    (
        ExtraTreesRegressor(3, random_state=1),
        {"max_features": [1, 1.0], "min_samples_split": [2, 9]},
    ),
]
SPLITTERS = [
    3,
    KFold(4, shuffle=True, random_state=0),
    ShuffleSplit(2, random_state=0),
    TimeSeriesSplit(2),
]


def inspects(model, X, y):
    return model.score(X, y) + model[-1].n_features_in_ + len(model.steps) + np.asarray(X).shape[1]


SCORERS = {
    "binary": [
        None,
        "f1",
        "roc_auc",
        "average_precision",
        make_scorer(fbeta_score, beta=2),
        inspects,
    ],
    "multiclass": [None, "balanced_accuracy", "f1_weighted", "matthews_corrcoef", inspects],
    "regression": [None, "neg_mean_absolute_error", "neg_max_error", inspects],
}


@st.composite
def searches(draw):
    task = draw(st.sampled_from(sorted(SCORERS)))
    parts = draw(st.lists(st.sampled_from(STEPS), min_size=1, max_size=3))
    parts.append(draw(st.sampled_from(REGRESSORS if task == "regression" else CLASSIFIERS)))
    grid = {}
    for i, (_, choices) in enumerate(parts):
        names = draw(
            st.sets(
                st.sampled_from(sorted(choices)),
                min_size=i == len(parts) - 1,
                max_size=2 if i else 1,
            )
        )
        grid |= {f"s{i}__{name}": choices[name] for name in names}
    swapped = {key: values for key, values in grid.items() if not key.startswith("s0")}
    grids = [grid, swapped | {"s0": ["passthrough", MaxAbsScaler()]}][: draw(st.integers(1, 2))]
    scorers = draw(st.lists(st.sampled_from(SCORERS[task]), min_size=1, max_size=2, unique=True))
    several = {"scoring": dict(zip("ab", scorers, strict=False)), "refit": "a"}
    arguments = several if len(scorers) > 1 else {"scoring": scorers[0]}
    arguments |= {"cv": draw(st.sampled_from(SPLITTERS))}
    # scikit-learn scores the training rows after a copy=False step has overwritten them.
    writes = any(isinstance(step, MinMaxScaler) for step, _ in parts)
    arguments = (
        {"cv": arguments["cv"], "scoring": scorers[0]}
        if writes
        else arguments | {"return_train_score": draw(st.booleans())}
    )
    pipeline = Pipeline([(f"s{i}", step) for i, (step, _) in enumerate(parts)])
    return pipeline, grids, *table(task, n=72, seed=draw(st.integers(0, 99))), arguments


def expects_a_shortcut(pipeline, grids, arguments):
    scoring, model = arguments["scoring"], pipeline[-1]
    if inspects in (scoring.values() if isinstance(scoring, dict) else [scoring]):
        return False
    if isinstance(model, ExtraTreesRegressor | RandomForestClassifier):
        return any(name.endswith(("n_estimators", "max_depth", "_split")) for name in grids[0])
    return not isinstance(model, GaussianNB)


@settings(max_examples=60, phases=[Phase.generate])
@given(searches())
def test_random_searches_match_scikit_learn_and_share_work(case):
    *search, arguments = case
    sharing = same_search(
        *search, shares=expects_a_shortcut(*search[:2], arguments), **arguments
    ).sharing_
    first_steps = sum(count for work, count in sharing._fits.items() if not work.final)
    assert first_steps < sum(count for work, count in sharing._served.items() if not work.final)


def scaled(model):
    return Pipeline([("scale", MaxAbsScaler()), ("model", model)])


@pytest.mark.parametrize(
    "container", [np.asarray, pd.DataFrame, pl.DataFrame, scipy.sparse.csr_array, np.ndarray.tolist]
)
@pytest.mark.parametrize(
    "target", [np.asarray, pd.Series, pl.Series, np.ndarray.tolist, pd.Categorical]
)
def test_containers(container, target):
    X, y = table()
    labels = target(np.array(["no", "yes"])[y])
    search = same_search(
        LogisticRegression(),
        {"C": [0.1, 1]},
        container(X),
        labels,
        scoring=["accuracy", "roc_auc"],
        refit="roc_auc",
        shares=True,
    )
    assert shared(search, "the checked rows")


def test_share_false_fits_everything():
    search = same_search(
        scaled(Ridge()),
        {"model__alpha": [1, 1, 2]},
        *table("regression"),
        options={"share": False},
        shares=False,
    )
    assert (search.sharing_.requested, search.sharing_.fitted, search.sharing_.restored) == (
        9,
        9,
        0,
    )
    assert "share=False" in str(search.sharing_)


def test_samplers_are_shared_and_skip_held_out_rows(imblearn):
    pipe = imblearn.pipeline.Pipeline(
        [
            ("sample", imblearn.over_sampling.RandomOverSampler(random_state=0)),
            ("scale", StandardScaler()),
            ("model", SVC()),
        ]
    )
    for scoring in ("f1", inspects):
        search = same_search(
            pipe,
            {"model__C": [1, 2, 3]},
            *table(),
            scoring=scoring,
            return_train_score=True,
            shares=scoring == "f1",
        )
        assert "RandomOverSampler: 3 fits for 9" in str(search.sharing_)


def test_fit_transform_is_not_fit_then_transform():
    X, y = table()
    pipe = make_pipeline(TargetEncoder(cv=KFold(3)), LogisticRegression())
    same_search(
        pipe,
        {"logisticregression__C": [1, 9]},
        X.round(),
        y,
        scoring="neg_log_loss",
        return_train_score=True,
        shares=True,
    )


def test_shared_rows_survive_steps_that_write_into_them():
    def spoil(X):
        X *= 2
        return X

    pipe = Pipeline(
        [
            ("first", StandardScaler()),
            ("second", "passthrough"),
            ("model", Ridge(copy_X=False, solver="svd")),
        ]
    )
    grid = {
        "second": [FunctionTransformer(spoil), MinMaxScaler(copy=False), None],
        "model__alpha": [5, 50],
    }
    for scoring in (None, inspects):
        same_search(pipe, grid, *table("regression"), scoring=scoring, shares=False)


def test_values_that_python_finds_equal_stay_apart():
    search = same_search(
        DecisionTreeClassifier(random_state=0), {"max_features": [1, 1.0]}, *table(), shares=False
    )
    assert search.sharing_.fitted == 6


def test_frozen_steps_and_output_settings_are_part_of_a_step():
    X, y = table("regression")
    frozen = [FrozenEstimator(PCA(2).fit(rows)) for rows in (X, X[:9])]
    same_search(scaled(Ridge()), {"scale": frozen}, X, y, shares=True)
    by_type = FunctionTransformer(lambda rows: np.asarray(rows)[:, : 1 + 3 * hasattr(rows, "iloc")])
    pipe = make_pipeline(StandardScaler(), by_type, Ridge())
    same_search(
        pipe,
        {"standardscaler": [StandardScaler(), StandardScaler().set_output(transform="pandas")]},
        X,
        y,
        shares=True,
    )


def test_a_step_that_cannot_transform_one_fold_fails_its_scoring():
    X, y = table(d=1)
    X = np.sign(X)
    X[0] = 7
    pipe = make_pipeline(OneHotEncoder(), MaxAbsScaler(), LogisticRegression())
    search = same_search(
        pipe,
        {"onehotencoder__handle_unknown": ["error", "ignore"]},
        X,
        y,
        error_score=-1,
        shares=True,
    )
    assert search.cv_results_["split0_test_score"][0] == -1


def test_a_failing_step_fails_all_below_it():
    grid = {"scale": [PCA(99), PCA(2), KFold(), "nonsense"], "model__C": [1, 2]}
    with (
        pytest.warns(FitFailedWarning, match="18 fits failed out of a total of 24"),
        pytest.warns(UserWarning, match="non-finite"),
    ):
        fw.GridSearchCV(scaled(SVC()), grid, cv=3).fit(*table())


def test_precomputed_kernels_are_read_after_the_parameters_are_set():
    X, y = table()
    same_search(
        make_pipeline(SVC()),
        {"svc__kernel": ["precomputed", "rbf"], "svc__C": [1, 2]},
        X @ X.T,
        y,
        shares=True,
    )


def test_without_a_target():
    same_search(
        scaled(KMeans(random_state=0)), {"model__n_clusters": [2, 3]}, table()[0], shares=False
    )


@pytest.mark.parametrize("scoring", [None, "f1", ["f1", "roc_auc"]])
def test_weights_with_and_without_routing(scoring):
    X, y = table()
    weights, grid = np.linspace(0.1, 3, 90), {"model__C": [0.1, 1]}
    same_search(
        LogisticRegression(),
        {"C": [0.1, 1]},
        X,
        y,
        {"sample_weight": weights},
        scoring=scoring,
        refit=False,
        shares=True,
    )
    same_search(
        scaled(LogisticRegression()),
        grid,
        X,
        y,
        {"model__sample_weight": weights},
        scoring=scoring,
        refit=False,
        shares=True,
    )
    with config_context(enable_metadata_routing=True):
        model = (
            LogisticRegression()
            .set_fit_request(sample_weight="other")
            .set_score_request(sample_weight=True)
        )
        pipe = Pipeline(
            [
                ("inner", make_pipeline(StandardScaler().set_fit_request(sample_weight=True))),
                ("model", model),
            ]
        )
        if isinstance(scoring, list):
            scoring = {
                name: get_scorer(name).set_score_request(sample_weight=name == "f1")
                for name in scoring
            }
        elif scoring:
            scoring = get_scorer(scoring).set_score_request(sample_weight=True)
        fit = {"sample_weight": weights, "other": weights[::-1], "groups": np.arange(90) % 7}
        search = same_search(
            pipe, grid, X, y, fit, scoring=scoring, refit=False, cv=GroupKFold(3), shares=True
        )
    assert shared(search, "the checked rows")


def test_random_search_draws_the_same_candidates():
    ours, theirs = (
        kind(SVC(), {"C": loguniform(0.1, 9)}, n_iter=5, random_state=0).fit(*table())
        for kind in (fw.RandomizedSearchCV, model_selection.RandomizedSearchCV)
    )
    assert_same_results(ours, theirs)
    assert ours.sharing_.fitted == 5


def test_folds_are_drawn_once():
    X, y = table("regression")
    for cv in (KFold(3, shuffle=True), KFold(3, shuffle=True).split(X)):
        search = fw.GridSearchCV(Ridge(), {"tol": [1e-3, 1e-4]}, cv=cv, share=False).fit(X, y)
        assert np.ptp(search.cv_results_["split1_test_score"]) == 0


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("C", "model__C"),
        ("model__c", "model__C"),
        ("modle__C", "model__C"),
        ("model__gama", "model__gamma"),
        ("model_C", "model__C"),
    ],
)
def test_a_wrong_name_is_refused_before_any_fit(name, meant):
    fits = []
    pipe = Pipeline([("spy", FunctionTransformer(fits.append)), ("model", SVC())])
    with pytest.raises(ValueError, match=f"Invalid parameter '{name}'.*Did you mean '{meant}'"):
        fw.GridSearchCV(pipe, [{"model__C": [1]}, {name: [1]}]).fit(*table())
    assert not fits


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "target", "arguments", "cause"),
    [
        (Ridge(), lambda y: y * 1.5, {"cv": LeaveOneOut()}, "R\\^2.*leave-one-out"),
        (SVC(), lambda y: np.array(["a", "b"])[y], {"scoring": "f1"}, "pos_label=1.*make_scorer"),
        (SVC(), np.sort, {"scoring": "roc_auc", "cv": KFold(5)}, "one class.*stratified"),
    ],
)
def test_no_finite_score_is_an_error_that_names_the_cause(model, target, arguments, cause):
    X, y = table(n=30)
    with pytest.raises(ValueError, match=f"No candidate has a finite score.*{cause}"):
        fw.GridSearchCV(model, {"tol": [1e-3, 1e-4]}, **arguments).fit(X, target(y))


@pytest.mark.filterwarnings("ignore")
def test_a_failed_candidate_cannot_win():
    search = fw.GridSearchCV(
        Ridge(), {"alpha": [-1, 1]}, scoring="neg_mean_squared_error", error_score=0
    )
    assert search.fit(*table("regression")).best_params_ == {"alpha": 1}
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1]


def test_each_distinct_warning_comes_once_with_a_count():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        fw.GridSearchCV(SVC(max_iter=1), {"C": [1, 2]}, refit=False).fit(*table())
    [warning] = caught
    assert warning.category is ConvergenceWarning
    assert "10 times" in str(warning.message)


def test_a_pickled_search_holds_nothing_per_row():
    sizes = [
        len(pickle.dumps(fw.GridSearchCV(Ridge(), {"alpha": [1, 2]}).fit(*table("regression", n))))
        for n in (1000, 100_000)
    ]
    assert sizes[1] < sizes[0] + 100


def test_a_vast_grid_is_refused_or_sampled():
    names = ["alpha", "tol", "max_iter", "random_state"]
    grid = dict.fromkeys(names, range(1, 10**6))
    with pytest.raises(
        ValueError, match=r"999,996,000,005,999,996,000,001 candidates.*RandomizedSearchCV"
    ):
        fw.GridSearchCV(Ridge(), grid).fit(None, None)
    for kind, arguments in [
        (fw.RandomizedSearchCV, {"n_iter": 9}),
        (fw.HalvingRandomSearchCV, {"n_candidates": 9}),
    ]:
        assert kind(Ridge(), grid, **arguments).fit(
            *table("regression")
        ).best_params_.keys() == set(names)


# The monitor's first keyword was renamed in scikit-learn 1.10.
MONITOR = ScoringMonitor(**{next(iter(signature(ScoringMonitor).parameters)): "accuracy"})


@pytest.mark.parametrize("callback", [MONITOR, ProgressBar()], ids=["own", "propagated"])
def test_callbacks_get_one_begin_and_end_for_each_cell(callback, monkeypatch):
    calls = []

    def recorder(hook):
        def record(self, estimator, context, *, X=None):
            calls.append((context.task_name, context.task_id, hook, np.shape(X)))

        return record

    for hook in ("on_fit_task_begin", "on_fit_task_end"):
        monkeypatch.setattr(type(callback), hook, recorder(hook))
    seen = []
    for kind in (model_selection.GridSearchCV, fw.GridSearchCV):
        search = kind(scaled(LogisticRegression()), {"model__C": [1, 2]}, cv=3)
        search.set_callbacks(callback).fit(*table())
        seen.append(sorted(calls))
        calls.clear()
    assert len(seen[0]) > 12
    assert seen[0] == seen[1]
    assert ("callbacks" in str(search.sharing_)) == isinstance(callback, ProgressBar)


def test_the_progress_bar(capsys):
    fw.GridSearchCV(Ridge(), {"alpha": [1, 2]}).fit(*table("regression"))
    assert capsys.readouterr() == ("", "")
    fw.GridSearchCV(Ridge(), {"alpha": [1, 2]}, progress=True).fit(*table("regression"))
    shown = capsys.readouterr()
    assert not shown.out
    assert all(text in shown.err for text in ("10/10", "left", "best so far"))
