import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform, randint
from sklearn import model_selection
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris, make_classification
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw

AWKWARD = [
    "</script><img src=x onerror=alert(1)>",
    "$\\frac{$",
    "日本語のとても長いラベルです" * 3,
    "العربية",
    "W" * 500,
    "_a\tb\0<!--",
]


class Tagged(ClassifierMixin, BaseEstimator):
    """Takes parameters of any name, and fails for one pair of values."""

    def __init__(self, **settings):
        self.settings = settings

    def get_params(self, deep=True):
        return self.settings

    def set_params(self, **settings):
        self.settings = self.settings | settings
        return self

    def fit(self, X, y):
        if self.settings["深さ"] == 2 and self.settings["$a$ <b>"] == AWKWARD[0]:
            raise ValueError("no </script> $x$ here")
        self.tree_ = DecisionTreeClassifier(max_depth=self.settings["深さ"], random_state=0)
        self.classes_ = self.tree_.fit(X, y).classes_
        return self

    def predict(self, X):
        return self.tree_.predict(X)


@pytest.fixture(scope="session")
def iris():
    X, _, y, _ = model_selection.train_test_split(*load_iris(return_X_y=True), random_state=0)
    return X, y


@pytest.fixture(scope="session")
def wide(iris):
    grid = dict.fromkeys(["C", "gamma"], np.logspace(-3, 2, 6))
    return fw.GridSearchCV(SVC(), grid, return_train_score=True).fit(*iris)


@pytest.fixture(scope="session")
def flat(iris):
    return fw.GridSearchCV(SVC(), dict.fromkeys(["C", "gamma"], np.linspace(1, 2, 6))).fit(*iris)


@pytest.fixture(scope="session")
def branched(iris):
    """Fitted by scikit-learn."""
    grids = [
        {"kernel": ["linear"], "C": [0.01, 1]},
        {"kernel": ["rbf"], "C": [0.01, 1], "gamma": [0.01, 0.1, 100]},
        {"kernel": ["poly"], "C": [0.01, 1]},
    ]
    return model_selection.GridSearchCV(SVC(), grids).fit(*iris)


@pytest.fixture(scope="session")
def raced():
    space = {
        "max_depth": randint(1, 30),
        "ccp_alpha": loguniform(1e-4, 0.5),
        "criterion": ["gini", "entropy"],
    }
    tree = DecisionTreeClassifier(random_state=0)
    search = fw.RandomizedSearchCV(tree, space, n_iter=40, random_state=0, race=True)
    return search.fit(*make_classification(1000, 6, n_informative=4, random_state=0))


@pytest.fixture(scope="session")
def awkward(iris):
    grid = {"$a$ <b>": AWKWARD, "深さ": [1, 2, None], "long_" * 40: [True, False]}
    with pytest.warns(Warning):
        return fw.GridSearchCV(Tagged(), grid, cv=3).fit(*iris)


@pytest.fixture(scope="session")
def make_study(tmp_path_factory):
    """Return a function that makes a small searched study, with awkward names."""

    def make(task="classification", change=lambda frame: frame, **options):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(150, 2)).round(6)
        signal = x[:, 0] + rng.normal(size=150) / 2
        frame = pd.DataFrame({"<i>x</i>": x[:, 0], "$z$": x[:, 1], "day": np.arange(150)})
        if task == "classification":
            frame["<u>y"] = np.array(AWKWARD[:3])[np.digitize(signal, [-0.5, 0.5])]
            model, grid = RidgeClassifier(), {"alpha": [0.1, 10, 1000]}
        else:
            frame["<u>y"], model, grid = 1e5 * (signal + 5), Ridge(), {"alpha": [0.1, 10, 1000]}
        frame = frame if "time" in options else frame.drop(columns="day")
        folder = tmp_path_factory.mktemp("studies") / "study"
        return fw.Study.create(folder, change(frame), "<u>y", **options).search(
            model, grid, n_jobs=1
        )

    return make


@pytest.fixture(scope="session")
def sealed(make_study):
    return make_study()


@pytest.fixture(scope="session")
def opened(make_study):
    study = make_study()
    study.test()
    return study


@pytest.fixture(scope="session")
def regression(make_study):
    study = make_study("regression", time="day")
    study.test()
    return study


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        launched = driver.chromium.launch(executable_path=chromium, args=quiet)
        yield launched
        launched.close()
