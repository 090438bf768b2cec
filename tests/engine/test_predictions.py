import gc
import weakref

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import foldwise as fw
from foldwise.engine.scoring import predictions
from tests.reference import table


def test_past_the_budget_a_sample_of_whole_groups_is_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(predictions, "BUDGET", 30_000)
    X, y = table("regression", n=1000)
    groups, cv = np.arange(1000) % 100, GroupKFold(2)
    expected = cross_val_predict(Ridge(1), X, y, groups=groups, cv=cv)
    for count, restored in [(2, 0), (10, 4), (20, 20), (5, 4)]:
        search = fw.GridSearchCV(Ridge(), {"alpha": range(1, count + 1)}, cv=cv, store=tmp_path)
        [evaluations] = search.fit(X, y, groups=groups)._run.tables
        rows, P = evaluations.predictions.of(0, range(count))
        assert 2 * P.nbytes <= 30_000
        assert (np.unique(groups[rows], return_counts=True)[1] < 10).sum() <= 1
        np.testing.assert_allclose(P[0], expected[rows])
        assert search.sharing_.restored == restored


def test_memory_holds_one_branch():
    outputs, most = [], []

    class Step(TransformerMixin, BaseEstimator):
        def __init__(self, shift=0):
            self.shift = shift

        def fit_transform(self, X, y=None):
            gc.collect(0)
            most.append(sum(output() is not None for output in outputs))
            outputs.append(weakref.ref(result := X + self.shift))
            return result

        def transform(self, X):
            return X + self.shift

    grid = {"step-1__shift": range(4), "step-2__shift": range(4), "ridge__alpha": [1, 2]}
    fw.GridSearchCV(make_pipeline(Step(), Step(), Ridge()), grid, cv=2, refit=False).fit(
        *table("regression")
    )
    assert len(outputs) == 2 * (4 + 16)
    assert max(most) <= 2
