import re

import pytest

import foldwise as fw
from foldwise.errors import InputError
from foldwise.study.searches.config import read_config

SVC = 'estimator = "sklearn.svm.SVC"\n'
SEVERAL = """
[[search]]
name = "machine"
pipeline = ["sklearn.preprocessing.MinMaxScaler", { name = "svc", class = "sklearn.svm.SVC" }]
params = { svc__class_weight = { no = 2, yes = 1 } }
grid = { svc.C = [0.1, 1], minmaxscaler__feature_range = [[0, 1], [-1, 1]] }

[[search]]
estimator = { class = "sklearn.tree.DecisionTreeClassifier", params = { random_state = 0 } }
method = "random"
n_iter = 3
distributions = { max_depth = [2, "None"], min_samples_leaf = { randint = [1, 9] } }

[[search]]
pipeline = [
  { class = "sklearn.preprocessing.FunctionTransformer", params.func.function = "numpy.tanh" },
  { name = "last", class = "sklearn.svm.SVC" },
]
grid = [{ last = [{ class = "sklearn.naive_bayes.GaussianNB" }], last__var_smoothing = [0.1] }]
"""


def written(folder, text):
    (folder / "own.toml").write_text(text)
    return folder / "own.toml"


def test_several_searches(fresh, tmp_path):
    results = fresh.search(config=written(tmp_path, SEVERAL)).record().results
    assert results.families == ["machine"] * 4 + ["DecisionTreeClassifier"] * 3 + ["GaussianNB"]
    assert not results.failed.any()
    assert results.params[0] == {"minmaxscaler__feature_range": [0, 1], "svc__C": 0.1}


def test_a_sampler_gets_a_pipeline_that_takes_it(fresh, tmp_path):
    pytest.importorskip("imblearn", exc_type=ImportError)
    text = 'pipeline = ["imblearn.under_sampling.TomekLinks", "sklearn.svm.SVC"]'
    model = fresh.search(config=written(tmp_path, text)).model
    assert model[-1].shape_fit_[0] == len(model[0].sample_indices_) < fresh.design.train_rows


def test_distributions_mean_bayesian_search(tmp_path):
    text = f"[search]\n{SVC}distributions = {{ C = {{ uniform = [1, 3] }} }}"
    [(_, search)] = read_config(written(tmp_path, text))
    assert isinstance(search, fw.BayesSearchCV)
    assert search.param_distributions[0]["C"].support() == (1, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("estimator = ", "cannot be read as TOML"),
        ("", "estimator: give one estimator"),
        ('estimater = "x"', "estimater: unknown key. Did you mean 'estimator'"),
        ("search = 3", "search: expected a table"),
        ('estimator = "SVC"', "estimator: expected a full name"),
        ('estimator = "sklearn.svm.SVCC"', "Did you mean 'SVC'"),
        ('estimator = "sklern.svm.SVC"', "estimator: cannot import sklern"),
        ('estimator = "math.sqrt"', "not the class of an estimator"),
        ("pipeline = []", "pipeline: expected a list"),
        ('pipeline = [{ class = "sklearn.svm.SVC", params = { c = 1 } }]', "pipeline[1].params: "),
        (SVC + "params = { gama = 1 }", "params.gama: Invalid parameter"),
        (SVC + "grid = 3", "grid: expected a table"),
        (SVC + "grid = { C = [] }", "grid.C: the list is empty"),
        (f"[[search]]\n{SVC}[[search]]\n{SVC}grid = {{ c = [1] }}", "search[2].grid.c: Invalid"),
        (SVC + "grid = { C = { uniform = [1, 2] } }", "grid.C: a grid takes lists"),
        (SVC + "distributions = { C = { loguniform = [0, 2] } }", "distributions.C: expected two"),
        (SVC + "grid = {}\ndistributions = {}", "grid: give a grid or distributions"),
        (SVC + 'method = "bayesian"', "method: use"),
        (SVC + "n_iter = 5", "n_iter: a whole number"),
        (SVC + "race = 1", "race: use true or false"),
    ],
)
def test_errors_point_to_the_key(text, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        read_config(written(tmp_path, text))
