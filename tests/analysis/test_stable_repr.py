import numpy as np
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import foldwise as fw
from foldwise.analysis.stable_repr import as_code, plain_params


def test_a_long_estimator_is_written_whole():
    names = [f"column {i}" for i in range(100)]
    text = as_code(make_pipeline(ColumnTransformer([("all", StandardScaler(), names)]), SVC(C=3)))
    assert "..." not in text and "SVC(C=3)" in text
    assert all(repr(name) in text for name in names)


def test_functions_and_objects_are_named_without_an_address():
    assert as_code(SelectKBest(chi2)) == "SelectKBest(score_func=chi2)"
    assert as_code(make_column_selector()) == "<make_column_selector>"
    assert as_code(np.random.RandomState(0)) == "RandomState(MT19937)"


def test_settings_that_differ_only_in_address_stay_apart():
    first, second = (lambda x: x), (lambda x: -x)
    named = plain_params([{"f": first}, {"f": second}, {"f": first}])
    assert [each["f"] for each in named] == ["<lambda>", "<lambda> #2", "<lambda>"]


def test_a_study_keeps_such_settings_apart_too(tmp_path):
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 2
    study = fw.Study.create(tmp_path / "study", X, y, folds=3)
    grid = {"functiontransformer__func": [lambda x: x, lambda x: 2 * x]}
    study.search(make_pipeline(FunctionTransformer(), SVC()), grid, n_jobs=1)
    tried = [each["functiontransformer__func"] for each in study.record().results.params]
    assert tried == ["<lambda>", "<lambda> #2"]


def test_a_report_holds_no_address(tmp_path):
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2
    model = make_pipeline(FunctionTransformer(lambda x: x), SVC())
    grid = {"functiontransformer__func": [lambda x: x, lambda x: 2 * x]}
    search = fw.GridSearchCV(model, grid, scoring=lambda m, X, y: m.score(X, y)).fit(X, y)
    assert " at 0x" not in fw.report(search, tmp_path / "report.html").read_text()
