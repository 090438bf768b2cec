import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn import model_selection
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import foldwise as fw
from foldwise._identity import identity
from foldwise.errors import InputError
from foldwise.study.storage import recipe
from foldwise.table import Options, prepare
from tests.study.tables import mixed, numbers

PIPE, GRID = make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.1, 1, 10]}


def test_a_pipeline_and_a_grid_score_as_in_scikit_learn(fresh):
    data = prepare(numbers(), Options(target="y", folds=3))
    expected = model_selection.GridSearchCV(PIPE, GRID, cv=data.folds, scoring="roc_auc")
    expected.fit(data.train.X, data.train.y)
    verdict = fresh.search(PIPE, GRID).verdict()
    assert (verdict.params, verdict.best_score) == (
        expected.best_params_,
        pytest.approx(expected.best_score_),
    )
    assert fresh.test().score == pytest.approx(expected.score(data.test.X, data.test.y))


def test_search_objects_are_adopted_and_left_unfitted(fresh):
    search = model_selection.GridSearchCV(PIPE, GRID, cv=7, scoring="roc_auc")
    with pytest.warns(UserWarning, match="study's 3 folds"):
        fresh.search(search)
    assert not hasattr(search, "cv_results_") and search.cv == 7
    assert len(fresh.search(PIPE, GRID).record().study.searches) == 1
    sampled = model_selection.RandomizedSearchCV(SVC(), {"C": loguniform(0.1, 10)}, n_iter=4)
    assert fresh.search(sampled).verdict().n_candidates == 3 + 4
    sampled.param_distributions["C"].rvs()  # moves the generator that it carries
    assert len(fresh.search(sampled).record().study.searches) == 2


def test_distributions_are_searched_by_optuna(fresh):
    assert fresh.search(SVC(), {"C": loguniform(0.1, 10)}).verdict().n_candidates >= 40


def test_a_rule_chooses_the_winner(fresh):
    search = fw.GridSearchCV(PIPE, GRID, refit=lambda results: 2)
    assert fresh.search(search, n_jobs=1).model[-1].C == 10


def test_columns_are_prepared_only_for_what_cannot_read_them(tmp_path):
    def steps(name, columns, estimator, grid=None):
        study = fw.Study.create(tmp_path / name, mixed()[[*columns, "y"]], "y", folds=2)
        assert list(study.search(estimator, grid).verdict().params) == list(grid or {})
        return [name for name, _ in study.model.steps]

    added = ["prepare", "model"]
    assert steps("bare", ["size", "colour"], SVC(), {"C": [1]}) == added
    assert steps("gaps", ["size"], PIPE, GRID) == added
    assert steps("text", ["remark"], make_pipeline(TfidfVectorizer(), MultinomialNB())) == added
    assert steps("filled", ["size"], make_pipeline(SimpleImputer(), SVC()))[0] == "simpleimputer"
    encoded = make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"])), SVC())
    assert steps("own", ["size", "colour"], encoded)[0] == "columntransformer"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Ridge(),), "Ridge does not do classification"),
        ((SVC,), "Cannot search"),
        ((SVC(), "C"), "A grid is a dict"),
        ((SVC(), {"C": 1}), "list"),
        ((PIPE, {"C": [1]}), "Did you mean 'svc__C'"),
        ((SVC(), {"C": [-1]}), "'C' parameter of SVC"),
        ((fw.GridSearchCV(PIPE, GRID), GRID), "without a grid"),
        ((fw.GridSearchCV(PIPE, GRID, scoring="f1"),), "metric is 'roc_auc'"),
        ((fw.HalvingGridSearchCV(PIPE, GRID),), "race=True"),
    ],
)
def test_wrong_searches_leave_no_trace(fresh, arguments, message):
    with pytest.raises(InputError, match=message):
        fresh.search(*arguments)
    assert fresh.to_dict()["candidates"] == 0


def test_weights_need_an_estimator_that_takes_them(tmp_path):
    study = fw.Study.create(tmp_path, numbers(), "y", weight=np.arange(100) % 3 + 1)
    with pytest.raises(InputError, match="cannot use the weights"):
        study.search(KNeighborsClassifier())


def test_recipes_name_public_classes_and_leave_out_defaults():
    assert recipe.describe(SVC(C=np.float64(2), class_weight={0: 3})) == {
        "class": "sklearn.svm.SVC",
        "params": {"C": 2.0, "class_weight": {"dict": [[0, 3]]}},
    }
    framed = StandardScaler().set_output(transform="pandas")
    model = Pipeline([("log", FunctionTransformer(np.log1p)), ("scale", framed), ("svc", SVC())])
    assert identity(recipe.build(recipe.describe(model))) == identity(model)


def test_a_users_function_survives_in_the_study(fresh):
    model = make_pipeline(FunctionTransformer(lambda X: X[["a"]]), SVC())
    expected = fresh.search(model, n_jobs=1).predict(numbers())
    (fresh.path / "model.pkl").unlink()
    assert fw.Study.open(fresh.path).predict(numbers()).equals(expected)
