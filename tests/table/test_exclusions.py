import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from foldwise.table import Options, prepare


def design_of(frame, **options):
    return prepare(frame, Options(target="y", **options)).design


def noise(seed=1, rows=400):
    return np.random.default_rng(seed).uniform(1, 9, rows)


def assert_healthy(design):
    assert not design.excluded
    assert design.scheme in ("shuffled", "stratified")
    assert all(finding.severity == "note" for finding in design.findings)


@pytest.mark.parametrize("rows", [20, 60, 300, 3000])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_nothing_fires_on_healthy_rows(rows, classes, healthy):
    frame = healthy(rows, seed=rows + classes, classes=classes)
    for order in ("y", "age", "city"):
        assert_healthy(design_of(frame.sort_values(order)))


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_nothing_fires_on_scikit_learns_data(name):
    data = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert_healthy(prepare(data, Options(target="last")).design)


def test_a_lone_column_of_many_categories_is_no_identifier():
    random = np.random.default_rng(0)
    shop = random.integers(60, size=600)
    table = {"outlet": [f"s{k}" for k in shop], "y": shop % 7 + random.normal(size=600)}
    assert prepare(table, Options(target="y", group="none")).design.excluded == {}


def test_luck_among_many_columns_is_no_leak():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.c_[rng.normal(size=(20, 200)), rng.integers(2, size=(20, 40))])
    assert_healthy(design_of(frame.assign(y=np.arange(20) < 6)))
    assert_healthy(design_of(frame.assign(y=rng.normal(size=20))))


REGRESSION_LEAKS = {
    "other unit": lambda y: {"a": (y * 2.54).round(2)},
    "logarithm": lambda y: {"a": -np.log(y)},
    "with gaps": lambda y: {"a": y.where(noise() > 3)},
    "difference": lambda y: {"a": (y + 99 * noise()).round(2), "b": (99 * noise()).round(2)},
    "sum of three": lambda y: {"a": noise(), "b": noise(2), "c": y - noise() - noise(2)},
    "sum with gaps": lambda y: {"a": noise(), "b": (y - noise()).where(noise(2) > 2)},
    "product": lambda y: {"a": noise().round(), "b": (y / noise().round()).round(3)},
    "ratio": lambda y: {"a": (y * noise() ** 2).round(2), "b": noise().round(4)},
}
CLASS_LEAKS = {
    "other words": lambda y: {"a": y.map({"no": "open", "yes": "shut", "very": "lost"})},
    "finer labels": lambda y: {"a": y + noise().round().astype(str)},
    "with gaps": lambda y: {"a": y.where(noise() > 2)},
    "thresholds": lambda y: {"a": y.map({"no": 20, "yes": 0, "very": 10}) + noise()},
    "one-hot": lambda y: {label: y == label for label in ("no", "yes", "very")},
    "pair": lambda y: {"a": (pd.factorize(y)[0] + noise() // 3) % 3, "b": noise() // 3},
}


@pytest.mark.parametrize(
    ("classes", "make"),
    [pytest.param(0, make, id=name) for name, make in REGRESSION_LEAKS.items()]
    + [pytest.param(3, make, id=name) for name, make in CLASS_LEAKS.items()],
)
def test_exact_leaks_are_excluded(classes, make, healthy):
    frame = healthy(classes=classes)
    leak = make(frame["y"])
    assert design_of(frame.assign(**leak)).excluded == dict.fromkeys(leak, "target-leak")


def test_a_cell_filled_for_one_class_is_a_leak_unless_kept(healthy):
    frame = healthy(classes=2)
    frame["left_on"] = frame["joined"].where(frame["y"] == "yes")
    assert design_of(frame).excluded == {"left_on": "target-leak"}
    assert not design_of(frame, keep=["Left On"]).excluded


@pytest.mark.parametrize("classes", [0, 2])
def test_a_strong_predictor_is_kept_and_noted(classes, healthy):
    frame = healthy(classes=classes)
    frame["a"] = frame["y"].where(noise() > 1.2, "no") if classes else frame["y"] + noise() / 99
    design = design_of(frame)
    assert_healthy(design)
    assert [finding.columns for finding in design.findings] == [["a"]]


def test_the_only_columns_are_kept_with_a_warning():
    design = design_of(pd.DataFrame({"a": noise(), "b": noise(2), "y": noise() + noise(2)}))
    assert not design.excluded
    assert [(f.code, f.severity) for f in design.findings] == [("target-leak", "warning")]


def test_identifiers_and_what_only_resembles_them(healthy):
    rng = np.random.default_rng(0)
    keys = {
        "Unnamed: 0": np.arange(400),
        "shuffled": rng.permutation(400) + 5000,
        "tens": np.arange(400) * 10,
        "orderid": rng.integers(10**9, size=400),
        "account_no": rng.integers(10**9, size=400),
        "token": [f"{n:x}z" for n in rng.integers(10**9, size=400)],
    }
    others = {
        "paid": rng.integers(10**7, size=400),
        "price": np.sort(rng.integers(10**7, size=400)),
    }
    design = design_of(healthy().assign(**keys, **others, flat=1, blank=None), drop=["age"])
    reasons = {"flat": "constant", "blank": "constant", "age": "dropped"}
    assert design.excluded == dict.fromkeys(keys, "identifier") | reasons
