import pickle
import sys
from functools import wraps

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBClassifier, XGBRanker, XGBRegressor

import foldwise as fw
from tests.reference import same_search, table

CATS = {
    "verbose": 0,
    "allow_writing_files": False,
    "thread_count": 1,
    "depth": 2,
    "learning_rate": 0.3,
}
MODELS = {
    "lightgbm": lightgbm.LGBMClassifier(n_estimators=300, early_stopping_round=3, verbose=-1),
    "xgboost": XGBClassifier(n_estimators=300, early_stopping_rounds=3),
    "histogram": HistGradientBoostingClassifier(
        max_iter=300, early_stopping=True, n_iter_no_change=3
    ),
}
REGRESSORS = [
    lightgbm.LGBMRegressor(n_estimators=900, early_stopping_round=5, verbose=-1),
    XGBRegressor(n_estimators=900, early_stopping_rounds=5, max_depth=2),
]
if HAS_CATBOOST := sys.version_info < (3, 15):
    from catboost import CatBoostClassifier, CatBoostRegressor

    MODELS["catboost"] = CatBoostClassifier(300, early_stopping_rounds=3, **CATS)
    REGRESSORS.append(CatBoostRegressor(900, early_stopping_rounds=5, **CATS))


def rounds(model):
    own = getattr(model, "n_iter_", None) or getattr(model, "tree_count_", None)
    return own or model.best_iteration


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("scheme", ["groups", "time"])
def test_stopping_rows_come_from_the_training_fold(name, scheme):
    X, y = table(n=600)
    X[:, -1] = np.arange(600)
    seen = []
    spy = FunctionTransformer(lambda rows: seen.append(set(rows[:, -1].astype(int))) or rows)
    pipe = Pipeline([("spy", spy), ("scale", StandardScaler()), ("model", MODELS[name])])
    arguments = (
        {"groups": np.arange(600) // 10, "cv": 3}
        if scheme == "groups"
        else {"cv": TimeSeriesSplit(3)}
    )
    weights = {"model__sample_weight": np.linspace(1, 2, 600)}
    result = fw.cross_validate(pipe, X, y, return_estimator=True, params=weights, **arguments)
    assert all(rounds(each[-1]) < 300 for each in result["estimator"])
    for fit, stop, test in zip(seen[::3], seen[1::3], seen[2::3], strict=True):
        assert not (fit & stop or fit & test or stop & test)
        if scheme == "groups":
            assert not {row // 10 for row in fit} & {row // 10 for row in stop}
        else:
            assert max(fit) < min(stop) <= max(stop) < min(test)


@pytest.mark.parametrize("name", MODELS)
def test_a_raw_eval_set_is_replaced_and_the_refit_stops_too(name, imblearn):
    X, y = table(n=600)
    X = 1000 * X + 5000
    steps = [
        ("scale", StandardScaler()),
        ("sample", imblearn.under_sampling.RandomUnderSampler(random_state=0)),
        ("model", MODELS[name]),
    ]
    raw = (
        {"model__X_val": X[:50], "model__y_val": y[:50]}
        if name == "histogram"
        else {"model__eval_set": [(X, y)]}
    )
    with pytest.warns(UserWarning, match="is not used"):
        search = fw.GridSearchCV(
            imblearn.pipeline.Pipeline(steps), {"model__learning_rate": [0.1]}, cv=3
        ).fit(X, y, **raw)
    assert type(search.best_estimator_[-1]) is type(MODELS[name])
    assert 8 < rounds(search.best_estimator_[-1]) < 300


def test_a_stopping_callback_under_routing():
    X, y = table(n=400)
    with config_context(enable_metadata_routing=True):
        model = lightgbm.LGBMClassifier(n_estimators=300, verbose=-1).set_fit_request(
            callbacks=True
        )
        search = fw.GridSearchCV(
            Pipeline([("scale", StandardScaler()), ("model", model)]), {}, cv=KFold(3)
        )
        search.fit(X, y, callbacks=[lightgbm.early_stopping(3, verbose=False)])
    assert rounds(search.best_estimator_[-1]) < 300


def test_scikit_learns_way_is_kept_where_it_is_sound():
    X, y = table(n=300)
    fit = {"eval_set": [table(n=100, seed=0)], "verbose": False}
    same_search(
        MODELS["xgboost"],
        {"n_estimators": [5, 50]},
        X,
        y,
        fit,
        scoring="neg_log_loss",
        shares=False,
    )
    pipe = Pipeline([("scale", StandardScaler()), ("model", MODELS["histogram"])])
    same_search(pipe, {"model__random_state": [0, 1]}, X, y, scoring="neg_log_loss", shares=True)


def test_a_pipeline_that_transforms_its_stopping_rows_is_left_alone():
    (X, y), (X_val, y_val) = table(n=300), table(n=100)
    with config_context(enable_metadata_routing=True):
        model = clone(MODELS["histogram"]).set_fit_request(X_val=True, y_val=True)
        pipe = Pipeline([("scale", StandardScaler()), ("model", model)], transform_input=["X_val"])
        fit = {"X_val": 9 * X_val, "y_val": y_val}
        same_search(
            pipe, {"model__random_state": [0]}, 9 * X, y, fit, scoring="neg_log_loss", shares=False
        )


@pytest.mark.filterwarnings("error:.*eval_set")
@pytest.mark.parametrize("labels", [[1, 2], [-1, 1], ["no", "yes"]])
def test_the_names_of_the_classes_do_not_move_the_stop(labels):
    X, y = table(n=600)
    scores = [
        fw.cross_val_score(MODELS["lightgbm"], X, target, cv=2, scoring="neg_log_loss")
        for target in (y, np.array(labels)[y])
    ]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMClassifier(n_estimators=3, early_stopping_round=-1, verbose=-1),
        XGBClassifier(n_estimators=3, early_stopping_round=3, verbosity=0),  # not its name
        HistGradientBoostingClassifier(early_stopping=True, validation_fraction=None),
    ],
)
def test_no_rows_are_set_aside_for_a_model_that_would_not_use_them(model):
    arguments = {"cv": TimeSeriesSplit(2), "scoring": "neg_log_loss"}
    same_search(
        model,
        {"random_state": [0]},
        *table(n=300),
        shares=type(model) is HistGradientBoostingClassifier,
        **arguments,
    )


@pytest.mark.parametrize("alias", ["early_stopping", "early_stopping_rounds", "n_iter_no_change"])
def test_lightgbms_other_names_for_stopping(alias):
    model = lightgbm.LGBMClassifier(n_estimators=300, verbose=-1, **{alias: 3})
    assert rounds(fw.GridSearchCV(model, {}, cv=2).fit(*table(n=400)).best_estimator_) < 300


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (lightgbm.LGBMRegressor(early_stopping_round=3, verbose=-1), "init_score"),
        (XGBRegressor(early_stopping_rounds=3, max_depth=1), "base_margin"),
    ],
)
def test_the_stopping_rows_keep_their_offsets(model, keyword):
    X, y = table("regression", n=600)
    offset = 100 + 50 * X[:, 0]
    stops = [
        rounds(fw.GridSearchCV(model, {}, cv=2).fit(X, y + each, **{keyword: each}).best_estimator_)
        for each in (0 * offset, offset)
    ]
    assert stops[0] == stops[1]


@pytest.mark.parametrize("name", MODELS)
def test_a_class_in_the_latest_rows_alone_is_still_learnt(name):
    X, y = table(n=300)
    y[190:] = np.arange(110) % 3
    search = fw.GridSearchCV(MODELS[name], {}, cv=TimeSeriesSplit(2, test_size=50), refit=False)
    search.set_params(scoring="neg_log_loss", error_score="raise")
    assert np.isfinite(search.fit(X, y).cv_results_["mean_test_score"]).all()


@pytest.mark.parametrize("name", MODELS)
def test_a_training_fold_of_one_group_can_stop(name):
    groups = np.arange(400) % 2
    result = fw.cross_validate(
        MODELS[name], *table(n=400), groups=groups, cv=2, return_estimator=True
    )
    assert all(rounds(each) < 300 for each in result["estimator"])


def test_a_ranker_keeps_its_own_stopping_queries():
    X, y = table(n=120)
    queries = np.arange(120) // 10
    pipe = Pipeline([("model", XGBRanker(n_estimators=9, early_stopping_rounds=2))])
    fit = {"qid": queries, "eval_set": [(X, y)], "eval_qid": [queries], "verbose": False}
    fit = {f"model__{name}": value for name, value in fit.items()}
    same_search(pipe, {}, X, y, fit, scoring="r2", error_score="raise", shares=False)


@pytest.mark.filterwarnings("ignore:eval_set is not used")
@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("model", REGRESSORS, ids=lambda model: type(model).__name__)
def test_stopping_rows_follow_a_transformed_target(model, raw):
    X, y = table("regression", n=600)
    y = 1e4 * np.exp(y / 9)
    wrapped = TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)
    fit = {"eval_set": [(X[:99], y[:99])]} if raw else {}
    search = fw.GridSearchCV(wrapped, {}, cv=3).fit(X, y, **fit)
    assert search.best_score_ > 0.55
    fitted = pickle.loads(pickle.dumps(search.best_estimator_))
    assert type(fitted.regressor) is type(fitted.regressor_) is type(model)
    assert 8 < rounds(fitted.regressor_) < 900


WRAPPERS = {
    "bagging": lambda model: BaggingClassifier(model, 2, random_state=0),
    "calibration": lambda model: CalibratedClassifierCV(model, cv=2),
    "in a pipeline": lambda model: make_pipeline(StandardScaler(), OneVsRestClassifier(model)),
    "stacking": lambda model: StackingClassifier([("a", make_pipeline(model))], cv=2),
    "voting": lambda model: VotingClassifier([("a", model), ("b", model)]),
    "selection": lambda model: make_pipeline(SelectFromModel(model), LogisticRegression()),
}


@pytest.mark.filterwarnings("error:.*resampled")
@pytest.mark.parametrize("scheme", ["groups", "time"])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapped_model_stops_on_other_groups_or_later_rows(wrapper, scheme, monkeypatch):
    X, y = table(n=400)
    X[:, -1] = np.arange(400) // 10
    seen, fit = [], lightgbm.LGBMClassifier.fit

    @wraps(fit)
    def spy(self, X, y, **params):
        seen.append((set(X[:, -1]), set(params["eval_set"][0][0][:, -1])))
        return fit(self, X, y, **params)

    monkeypatch.setattr(lightgbm.LGBMClassifier, "fit", spy)
    groups, cv = (X[:, -1], 2) if scheme == "groups" else (None, TimeSeriesSplit(2))
    model = WRAPPERS[wrapper](MODELS["lightgbm"])
    search = fw.GridSearchCV(model, {}, cv=cv, error_score="raise").fit(X, y, groups=groups)
    assert search.best_score_ > 0.6
    assert len(seen) >= 3
    for fitted, stopped in seen:
        assert max(fitted) <= min(stopped) if scheme == "time" else fitted.isdisjoint(stopped)
    assert b"foldwise" not in pickle.dumps(search.best_estimator_)


def test_an_eval_set_is_kept_where_the_wrapper_leaves_the_rows_as_they_are():
    fit = {"eval_set": [table(n=100)], "verbose": False}
    model = CalibratedClassifierCV(MODELS["xgboost"], cv=2)
    same_search(model, {}, *table(n=300), fit, scoring="neg_log_loss", shares=False)


@pytest.mark.parametrize("name", MODELS)
def test_each_steps_weights_stay_its_own(name):
    X, y = table(n=600)
    pipe = Pipeline(
        [("s", StandardScaler()), ("m", clone(MODELS[name]).set_params(random_state=0))]
    )
    scaler, model = {"s__sample_weight": np.ones(600)}, {"m__sample_weight": 1 + 20.0 * y}
    arguments = {"cv": TimeSeriesSplit(2), "scoring": "neg_log_loss"}
    alone, *others = (
        fw.cross_val_score(pipe, X, y, params=params, **arguments)
        for params in (model, scaler | model, model | scaler)
    )
    np.testing.assert_allclose(others, [alone] * 2, rtol=1e-6)


@pytest.mark.skipif(not HAS_CATBOOST, reason="CatBoost has no build for this Python")
def test_catboost_stops_on_categories_when_its_fit_asks_for_it():
    X, y = table(n=400)
    X = pd.DataFrame(X).add_prefix("x").assign(kind=np.array(["a", "b"])[(X[:, 0] > 0) * 1])
    search = fw.GridSearchCV(CatBoostClassifier(300, **CATS), {}, cv=2)
    search.fit(X, y, cat_features=["kind"], early_stopping_rounds=3, sample_weight=1.0 + y)
    assert rounds(search.best_estimator_) < 100


class Renamed(lightgbm.LGBMClassifier):
    pass


def test_a_subclass_and_a_candidate_of_an_inner_search_stop_too():
    model = Renamed(n_estimators=300, early_stopping_round=3, verbose=-1)
    inner = GridSearchCV(Pipeline([("model", LogisticRegression())]), {"model": [model]}, cv=2)
    search = fw.GridSearchCV(inner, {}, cv=2, error_score="raise").fit(*table(n=400))
    assert rounds(search.best_estimator_.best_estimator_[-1]) < 300
