"""The searches of the calibration study."""

import random
from itertools import cycle
from typing import NamedTuple

import numpy as np
from scipy.stats import loguniform, randint
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw
from benchmarks.calibration.worlds import SIGNALS

NEIGHBOURS = {"n_neighbors": [1, 3, 5, 9, 15, 25], "weights": ["uniform", "distance"]}
MODELS = {
    "neighbors": (KNeighborsClassifier(algorithm="brute"), NEIGHBOURS),
    "neighbors (values)": (KNeighborsRegressor(algorithm="brute"), NEIGHBOURS),
    "logistic": (LogisticRegression(), {"C": np.logspace(-2, 2, 5)}),
    "ridge": (Ridge(), {"alpha": np.logspace(-2, 4, 13)}),
    "svm": (SVC(), {"C": np.logspace(-1, 2, 4), "gamma": np.logspace(-3, 0, 4)}),
    "tree": (
        DecisionTreeClassifier(random_state=0),
        {"max_depth": [1, 2, 3, 5, 8], "min_samples_leaf": [1, 5]},
    ),
    "200 pipelines": (
        make_pipeline(SelectKBest(), KNeighborsClassifier(algorithm="brute")),
        {"selectkbest__k": range(1, 11), "kneighborsclassifier__n_neighbors": range(1, 40, 2)},
    ),
}
SPACES = {
    "svm": {"C": loguniform(0.1, 100), "gamma": loguniform(0.001, 1)},
    "200 pipelines": {
        "selectkbest__k": randint(1, 11),
        "kneighborsclassifier__n_neighbors": randint(1, 40),
    },
}
MAE, LOG_LOSS = "neg_mean_absolute_error", "neg_log_loss"


class Setting(NamedTuple):
    task: str
    signal: str
    rows: int
    metric: str
    model: str
    kind: str = "grid"

    @property
    def regression(self):
        return self.metric in ("r2", MAE)

    def splitter(self, seed):
        if self.task == "grouped":
            return GroupKFold(5)
        if self.task == "time":
            return TimeSeriesSplit(5)
        kind = KFold if self.regression else StratifiedKFold
        return kind(5, shuffle=True, random_state=seed)

    def search(self, seed):
        model, grid = MODELS[self.model]
        common = {"scoring": self.metric, "cv": self.splitter(seed), "progress": False}
        if self.kind == "halving":
            return fw.HalvingGridSearchCV(
                model,
                grid,
                min_resources=self.rows // 2,
                factor=2,
                random_state=seed,
                return_train_score=False,
                **common,
            )
        if self.kind == "bayes":
            return fw.BayesSearchCV(
                model, SPACES[self.model], n_iter=20, random_state=seed, **common
            )
        return fw.GridSearchCV(model, grid, race=self.kind == "raced", **common)


SETTINGS = [
    Setting("binary", "noise", 100, "accuracy", "200 pipelines"),
    Setting("binary", "noise", 50, "accuracy", "svm"),
    Setting("binary", "noise", 200, "roc_auc", "neighbors"),
    Setting("binary", "weak", 50, "roc_auc", "logistic"),
    Setting("binary", "weak", 300, "accuracy", "tree"),
    Setting("binary", "weak", 2000, LOG_LOSS, "logistic"),
    Setting("binary", "strong", 100, "f1", "svm"),
    Setting("binary", "strong", 100, LOG_LOSS, "logistic"),
    Setting("binary", "near-perfect", 50, "accuracy", "neighbors"),
    Setting("binary", "near-perfect", 300, "accuracy", "svm"),
    Setting("binary", "near-perfect", 200, "roc_auc", "logistic"),
    Setting("binary", "near-perfect", 300, LOG_LOSS, "logistic"),
    Setting("imbalanced", "weak", 300, "roc_auc", "neighbors"),
    Setting("imbalanced", "strong", 200, "f1", "neighbors"),
    Setting("multiclass", "noise", 100, "accuracy", "neighbors"),
    Setting("multiclass", "weak", 200, LOG_LOSS, "logistic"),
    Setting("multiclass", "strong", 150, "f1_macro", "neighbors"),
    Setting("multiclass", "near-perfect", 200, "accuracy", "neighbors"),
    Setting("regression", "noise", 100, "r2", "ridge"),
    Setting("regression", "weak", 50, MAE, "ridge"),
    Setting("regression", "strong", 50, "r2", "ridge"),
    Setting("regression", "weak", 300, "r2", "neighbors (values)"),
    Setting("regression", "near-perfect", 2000, MAE, "ridge"),
    Setting("grouped", "weak", 240, "accuracy", "neighbors"),
    Setting("grouped", "strong", 400, "r2", "ridge"),
    Setting("time", "weak", 300, "accuracy", "neighbors"),
    Setting("time", "strong", 600, MAE, "ridge"),
    Setting("binary", "noise", 600, "accuracy", "tree", "raced"),
    Setting("binary", "weak", 600, "roc_auc", "tree", "raced"),
    Setting("binary", "noise", 150, "accuracy", "svm", "halving"),
    Setting("binary", "strong", 300, "accuracy", "neighbors", "halving"),
    Setting("binary", "noise", 100, "accuracy", "svm", "bayes"),
    Setting("binary", "weak", 100, "roc_auc", "svm", "bayes"),
    Setting("binary", "noise", 100, "accuracy", "200 pipelines", "bayes"),
    Setting("binary", "noise", 100, "accuracy", "200 pipelines", "halving"),
    Setting("regression", "weak", 600, "r2", "neighbors (values)", "raced"),
    Setting("binary", "strong", 2000, "accuracy", "logistic"),
    Setting("imbalanced", "noise", 100, "f1", "neighbors"),
    Setting("imbalanced", "near-perfect", 100, "f1", "logistic"),
    Setting("imbalanced", "weak", 100, "accuracy", "neighbors"),
    Setting("grouped", "strong", 96, MAE, "ridge"),
    Setting("grouped", "noise", 96, "accuracy", "logistic"),
    Setting("time", "strong", 100, "r2", "ridge"),
    Setting("time", "strong", 2000, "roc_auc", "logistic"),
    Setting("binary", "near-perfect", 50, "roc_auc", "logistic"),
    Setting("binary", "near-perfect", 50, LOG_LOSS, "logistic"),
    Setting("multiclass", "noise", 200, LOG_LOSS, "logistic"),
    Setting("mislabelled", "near-perfect", 50, "roc_auc", "logistic"),
    Setting("mislabelled", "near-perfect", 200, "accuracy", "logistic"),
]


def drawn(count):
    """Return other settings, drawn at random from those on which every fold can be scored."""
    rng, settings = random.Random(0), []
    for task in cycle(["binary", "imbalanced", "multiclass", "regression", "grouped", "time"]):
        rows, metrics = rng.choice([50, 100, 200, 500, 1000]), ["accuracy", "f1", LOG_LOSS]
        models = ["logistic", "neighbors", "tree"] + ["svm"] * (rows <= 200)
        if task == "regression" or (task in ("grouped", "time") and rng.random() < 0.5):
            metrics, models = ["r2", MAE], ["ridge", "neighbors (values)"]
        elif task == "multiclass":
            metrics[1] = "f1_macro"
        else:
            metrics.append("roc_auc")
        metric = rng.choice(metrics)
        model = "logistic" if metric == LOG_LOSS else rng.choice(models)
        setting = Setting(task, rng.choice(list(SIGNALS)), rows, metric, model)
        needs_rows = task == "time" or (task != "binary" and metric in (LOG_LOSS, "roc_auc"))
        if not (needs_rows and rows < 200) and setting not in SETTINGS + settings:
            settings.append(setting)
        if len(settings) == count:
            return settings
