import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    get_scorer,
    get_scorer_names,
    make_scorer,
)
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import foldwise as fw
from tests.reference import same_search, table

pytestmark = pytest.mark.filterwarnings("ignore")

OF_VALUES = [
    "r2",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
    "neg_mean_absolute_percentage_error",
]
OF_CLASSES = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "neg_log_loss"] + [
    f"{ratio}_{average}"
    for ratio in ("f1", "precision", "recall", "jaccard")
    for average in ("macro", "micro", "weighted")
]
OF_TWO = ["f1", "precision", "recall", "jaccard", "roc_auc", "average_precision", "neg_brier_score"]
FAST = [(name, "regression") for name in OF_VALUES] + [(name, "multiclass") for name in OF_CLASSES]
FAST += [("roc_auc_ovr", "multiclass")]
FAST += [(name, "binary") for name in OF_CLASSES + OF_TWO]


class Weighted(KNeighborsClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y)


@settings(max_examples=200, phases=[Phase.generate])
@given(
    st.sampled_from(FAST),
    st.sampled_from([[0, 1, 2], [-1, 1, 5], [1, 2, 3], ["a", "b", "c"], [0.0, 1.0, 2.0]]),
    st.sampled_from([None, [0.5, 1, 3], [0, 1, 1]]),
    st.integers(0, 99),
    st.sampled_from([12, 40]),
)
def test_fast_metrics_match_scikit_learn(case, names, weights, seed, n):
    metric, task = case
    X, y = table(task, n=n, seed=seed)
    fit = weights and {"sample_weight": np.resize(np.array(weights, float), n)}
    arguments = {"scoring": [metric], "refit": False, "cv": KFold(3), "error_score": -7}
    if task == "regression":
        same_search(Ridge(), {"alpha": [1, 9]}, X, y.round(seed % 2), fit, shares=True, **arguments)
    else:
        same_search(
            Weighted(),
            {"n_neighbors": [1, 5]},
            X,
            np.array(names)[y],
            fit,
            shares=False,
            **arguments,
        )


@pytest.mark.parametrize(
    "task", ["binary", "multiclass", "multilabel", "regression", "multioutput"]
)
def test_every_named_scorer(task):
    model = (
        KNeighborsRegressor() if task in ("regression", "multioutput") else KNeighborsClassifier()
    )
    names = [
        name
        for name in get_scorer_names()
        if get_scorer(name)._response_method == "predict" or hasattr(model, "predict_proba")
    ]
    same_search(
        model,
        {"n_neighbors": [3]},
        *table(task),
        scoring=names,
        refit=False,
        cv=KFold(2),
        shares=True,
    )


@pytest.mark.parametrize("label", ["a", "b"])
def test_a_named_positive_class(label):
    X, y = table()
    ranked = make_scorer(
        average_precision_score,
        pos_label=label,
        response_method=("decision_function", "predict_proba"),
    )
    for model in (KNeighborsClassifier(), fw.GridSearchCV(DummyClassifier(), {})):
        for scorer in (make_scorer(f1_score, pos_label=label), ranked):
            same_search(
                model,
                {},
                X,
                np.array(["a", "b"])[y],
                scoring=scorer,
                shares=type(model) is KNeighborsClassifier,
            )


@pytest.mark.parametrize(("name", "task"), FAST)
def test_influences_are_the_gradient_of_the_score(name, task):
    model = KNeighborsRegressor() if task == "regression" else KNeighborsClassifier()
    search = fw.GridSearchCV(model, {"n_neighbors": [3, 9]}, scoring=name, cv=2).fit(*table(task))
    [evaluations] = search._run.tables
    metric, (rows, P) = evaluations.metric, evaluations.predictions.of(0, [0, 1])
    y, rng = evaluations.scoring.target.read_by(metric)[rows], np.random.default_rng(0)
    np.testing.assert_allclose(metric.score(y, P), evaluations.scores()[:, 0])
    assert metric.name == name
    weights, nudge = rng.uniform(1, 2, len(y)), rng.normal(scale=1e-6, size=len(y))
    change = metric.score(y, P, weights * (1 + nudge)) - metric.score(y, P, weights)
    np.testing.assert_allclose(
        metric.influence(y, P, weights) @ nudge, change, rtol=1e-3, atol=1e-12
    )
