import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from foldwise.errors import InputError
from foldwise.reporting.diagnostics import RATES, Diagnostics, diagnose


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(2, 4), st.booleans())
def test_counts_and_areas_are_scikit_learns(seed, n_classes, weighted):
    rng, classes = np.random.default_rng(seed), list("abcd")[:n_classes]
    y, scores = np.resize(classes, 30), rng.random((30, n_classes)).round(1)
    predicted, weights = rng.choice(classes, 30), rng.random(30) if weighted else None
    found = diagnose(y, predicted, classes=classes, scores=scores, positive="a", weights=weights)
    assert found.confusion == metrics.confusion_matrix(y, predicted).tolist()
    assert [curve.label for curve in found.curves] == (["a"] if n_classes == 2 else classes)
    for curve, column in zip(found.curves, scores.T, strict=False):
        pair = {"y_true": y == curve.label, "y_score": column, "sample_weight": weights}
        assert curve.auc == pytest.approx(metrics.roc_auc_score(**pair))
        assert curve.average_precision == pytest.approx(metrics.average_precision_score(**pair))
        assert np.trapezoid(curve.true_positive_rate, RATES) == pytest.approx(curve.auc, abs=0.01)
        assert np.mean(curve.precision) == pytest.approx(curve.average_precision, abs=0.02)


def test_one_decision_function_serves_either_class_and_a_new_label_gets_a_row():
    y, scores = [0, 0, 1, 1, 7], [-2, -1, 1, 2, 0]
    for positive in (0, None):
        found = diagnose(y, [0, 0, 1, 1, 1], classes=np.arange(2), scores=scores, positive=positive)
        assert found.curves[0].auc == 1
    assert (found.labels, found.confusion[2]) == (["0", "1", "7"], [0, 1, 0])


@given(st.integers(0, 999), st.integers(1, 80), st.sampled_from([0, 1e-6, 1, 1e6]))
def test_residuals_count_every_row_and_survive_json(seed, n, scale):
    y, predicted = np.random.default_rng(seed).normal(size=(2, n)) * scale
    found = diagnose(y, predicted)
    assert sum(found.residuals.counts) == n
    assert found.residuals.std == pytest.approx(np.std(y - predicted))
    assert len(found.residuals.bands) <= n // 5
    assert Diagnostics.from_dict(json.loads(json.dumps(found.to_dict()))) == found


def test_lengths_must_agree():
    with pytest.raises(InputError, match="3 targets and 2 predictions"):
        diagnose([1, 2, 3], [1, 2])
