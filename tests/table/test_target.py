import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, f1_score, get_scorer

from foldwise.errors import InputError
from foldwise.table import Options, prepare


def with_target(healthy, values, **options):
    frame = healthy(200).assign(y=np.resize(np.array(values, object), 200))
    return prepare(frame, Options(**{"target": "y", **options}))


@pytest.mark.parametrize(
    ("values", "classes", "positive", "metric"),
    [
        ([0, 1, 1], [0, 1], 1, "roc_auc"),
        (["0", "1.0", "1"], [0, 1], 1, "roc_auc"),
        (["Yes", "Yes", " yes", "No"], ["No", "Yes"], "Yes", "roc_auc"),
        ([True, True, False], [False, True], True, "roc_auc"),
        (["fraud"] + ["ok"] * 19, ["fraud", "ok"], "fraud", "average_precision"),
        ([0.5, 1.5], ["0.5", "1.5"], "1.5", "roc_auc"),
        ([3, 4, 5], [3, 4, 5], None, "accuracy"),
        (["a", "b"] + ["c"] * 8, ["a", "b", "c"], None, "balanced_accuracy"),
        (list("abcdefABCDEF"), list("ABCDEFabcdef"), None, "accuracy"),
        (range(25), None, None, "r2"),
        ([0.5, 1.5, 2.5], None, None, "r2"),
    ],
)
def test_task_labels_and_metric(values, classes, positive, metric, healthy):
    dataset = with_target(healthy, values)
    design = dataset.design
    assert (design.classes, design.positive, design.metric) == (classes, positive, metric)
    assert classes is None or np.unique(dataset.train.y).tolist() == classes


def test_overrides(healthy):
    assert (
        with_target(healthy, [3, 4, 5], task="regression", metric="MAE").design.metric
        == "neg_mean_absolute_error"
    )
    assert with_target(healthy, range(25), task="classification").design.scheme == "stratified"
    design = with_target(
        healthy, ["a"] + ["b"] * 9, target="Y", metric="accuracy", positive="B"
    ).design
    assert (design.positive, [f.code for f in design.findings]) == ("b", ["imbalance"])
    assert "Positive label: 'b' (--positive)" in design.decisions()


@pytest.mark.parametrize("metric", ["f1", "average_precision", "neg_brier_score"])
def test_scoring_aims_at_the_positive_label(metric, healthy):
    dataset = prepare(healthy(classes=2), Options(target="y", metric=metric, positive="no"))
    X, y = dataset.train.X[["length"]], dataset.train.y
    model = LogisticRegression().fit(X, y)
    truth, chance = y == "no", model.predict_proba(X)[:, 0]
    expected = {
        "f1": f1_score(truth, chance > 0.5),
        "average_precision": average_precision_score(truth, chance),
        "neg_brier_score": -brier_score_loss(truth, chance),
    }
    assert get_scorer(dataset.design.scoring)(model, X, y) == pytest.approx(expected[metric])


def test_rows_without_a_target_and_rare_classes_are_reported(healthy):
    dataset = with_target(healthy, ["a", "b"] * 95 + ["c"] * 6 + ["typo", "?", None, "a"])
    design = dataset.design
    assert (design.classes, design.n_folds) == (["a", "b", "c"], 5)
    assert sorted({*range(200)} - {*dataset.train.rows, *dataset.test.rows}) == [196, 197, 198]
    assert [f.code for f in design.findings] == ["missing-target", "rare-class"]
    dataset = with_target(healthy, ["a", "b"] * 97 + ["c"] * 6, folds=10)
    assert [f.code for f in dataset.design.findings] == ["rare-class"]
    assert [list(dataset.train.y[test]).count("c") for _, test in dataset.folds] == [1] * 5


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a", "A"], {}, "constant"),
        ([None], {}, "Only 0 rows"),
        (["a"] * 198 + ["b"] * 2, {}, "too few"),
        ([f"n{n}" for n in range(200)], {}, "200 classes"),
        (["a", "b"], {"target": "joined"}, "holds dates"),
        (["a", "b"], {"task": "regression"}, "needs numbers"),
        (["a", "b"], {"task": "sorting"}, "--task"),
        (["a", "b"], {"metric": "acuracy"}, "Did you mean 'accuracy'"),
        (["a", "b"], {"metric": "r2"}, "does not score classification"),
        (["a", "b", "c"], {"metric": "auc"}, "roc_auc_ovr"),
        (["a", "b"], {"metric": "f1_samples"}, "several labels"),
        (["a", "b"], {"positive": "c"}, "one of 'a', 'b'"),
        (["a", "b", "c"], {"positive": "c"}, "two classes"),
        (["a", "b"], {"folds": 1}, "--folds"),
        (["a", "b"], {"seed": -1}, "--seed"),
        (["a", "b"], {"decimal": "x"}, "--decimal"),
        (["a", "b"], {"dates": "x"}, "--dates"),
        (["a", "b"], {"drop": ["y"]}, "is the target"),
        (["a", "b"], {"drop": "age", "keep": "AGE"}, "both name"),
        (["a", "b"], {"drop": "length,income, age,city,joined"}, "No column is left"),
        (["a", "b"], {"group": "city", "time": "joined"}, "either"),
        (["a", "b"], {"time": "city"}, "neither dates nor numbers"),
        (["a", "b"], {"weight": "city"}, "--weight"),
        *[
            (["a", "b"], {flag: "incme"}, f"--{flag}.*Did you mean 'income'")
            for flag in ("target", "group", "time", "weight", "drop", "keep")
        ],
    ],
)
def test_refusals_name_the_cause(values, options, message, healthy):
    with pytest.raises(InputError, match=message):
        with_target(healthy, values, **options)
