"""What the LightGBM and XGBoost shortcuts assume of their libraries."""

import joblib
import numpy as np
import pytest
from lightgbm import LGBMClassifier
from xgboost import XGBClassifier

from foldwise.shortcuts.boosting.lightgbm import _threads
from tests.reference import same_search, table

X, y = table(n=200)
LOSS = {"scoring": "neg_log_loss"}


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_rounds_that_find_no_split_still_count(task):
    model = LGBMClassifier(verbose=-1, min_split_gain=8, colsample_bytree=0.2)
    search = same_search(
        model, {"n_estimators": range(1, 15)}, *table(task, n=200), shares=True, **LOSS
    )
    assert search.sharing_.fitted == 3


@pytest.mark.parametrize(
    ("settings", "fits"),
    [
        ({"boosting_type": "goss", "learning_rate": 0.5}, 3),
        ({"linear_tree": True}, 3),
        ({"seed": 4, "bagging_fraction": 0.5, "bagging_freq": 2}, 3),
        ({"objective": ""}, 3),
        ({"boosting": "dart"}, 6),
        ({"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}, 6),
        ({"max_iter": 3}, 6),
    ],
)
def test_lightgbms_native_parameters(settings, fits):
    model = LGBMClassifier(verbose=-1, **settings)
    assert (
        same_search(model, {"n_estimators": [2, 4]}, X, y, shares=fits == 3, **LOSS).sharing_.fitted
        == fits
    )


def test_a_weight_for_an_absent_class_fails_as_in_lightgbm():
    grid = {"class_weight": [{0: 2, 1: 1}, {0: 2, 1: 1, 2: 5}]}
    search = same_search(
        LGBMClassifier(n_estimators=2, verbose=-1), grid, X, y, shares=True, **LOSS
    )
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [False, True]


@pytest.mark.parametrize("model", [LGBMClassifier(verbose=-1), XGBClassifier()])
def test_odd_numbers_of_rounds_do_what_they_do_alone(model):
    same_search(
        model, {"n_estimators": [True, 2.5, "2", 0, -1, np.int64(3), 4]}, X, y, shares=True, **LOSS
    )


def test_a_linear_booster_is_fitted_plainly():
    model = XGBClassifier(booster="gblinear", updater="coord_descent")
    assert (
        same_search(model, {"n_estimators": [1, 4]}, X, y, shares=False, **LOSS).sharing_.fitted
        == 6
    )


def test_joblibs_backend_does_not_set_lightgbms_threads():
    with joblib.parallel_config(backend="sequential"):
        assert (_threads(3), _threads(-1)) == (3, joblib.cpu_count())
