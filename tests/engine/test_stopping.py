import lightgbm
import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBClassifier, XGBRanker, XGBRegressor

import foldwise as fw
from tests.reference import same_search, table

MODELS = {
    "lightgbm": lightgbm.LGBMClassifier(n_estimators=300, early_stopping_round=3, verbose=-1),
    "xgboost": XGBClassifier(n_estimators=300, early_stopping_rounds=3),
    "histogram": HistGradientBoostingClassifier(
        max_iter=300, early_stopping=True, n_iter_no_change=3
    ),
}


def rounds(model):
    return getattr(model, "n_iter_", None) or model.best_iteration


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
