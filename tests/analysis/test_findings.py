import ast

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn import model_selection as original
from sklearn.datasets import load_iris, make_circles, make_classification, make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import foldwise as fw

NARROW, WIDE = np.linspace(1, 2, 6), np.logspace(-3, 2, 6)
ABOUT_RANGES = {"flat-grid", "inert-parameter", "grid-edge"}
X, y = make_classification(300, 8, random_state=0)
XR, YR = make_regression(300, 4, n_informative=4, noise=5, random_state=0)


def found(model, grid, X, y, kind=fw.GridSearchCV, given=False, **options):
    search = kind(model, grid, **options).fit(X, y)
    verdict = fw.verdict(search, X, y) if given else fw.verdict(search)
    return {finding.code: finding for finding in verdict.findings}


def proposal(finding):
    return ast.literal_eval(finding.message[finding.message.index("{") : -1])


@pytest.mark.parametrize("kind", [fw.GridSearchCV, original.GridSearchCV])
@pytest.mark.parametrize(
    ("C", "gamma", "expected"),
    [
        (NARROW, NARROW, {"flat-grid": ["C", "gamma"]}),
        (NARROW, WIDE, {"inert-parameter": ["C"]}),
        (WIDE, np.logspace(-7, -2, 6), {"grid-edge": ["C", "gamma"]}),
        (WIDE, WIDE, {}),
    ],
)
def test_the_four_iris_grids(kind, C, gamma, expected):
    X, _, y, _ = original.train_test_split(*load_iris(return_X_y=True), random_state=0)
    findings = found(SVC(), {"C": C, "gamma": gamma}, X, y, kind)
    assert {code: findings[code].params for code in ABOUT_RANGES & set(findings)} == expected
    assert {code for code, each in findings.items() if each.severity == "warning"} == set(expected)


def test_the_ads_search(shared_data):
    table = pd.read_csv(shared_data / "Social_Network_Ads.csv").to_numpy()
    X, _, y, _ = original.train_test_split(table[:, :-1], table[:, -1], random_state=0)
    X, C, gamma = StandardScaler().fit_transform(X), [0.25, 0.5, 0.75, 1], np.arange(1, 10) / 10
    grid = [{"C": C, "kernel": ["linear"]}, {"C": C, "kernel": ["rbf"], "gamma": gamma}]
    search = fw.GridSearchCV(SVC(random_state=0), grid, cv=10).fit(X, y)
    verdict = fw.verdict(search, X, y)
    assert len(verdict.ties) == 8
    assert {search.cv_results_["params"][i]["kernel"] for i in verdict.plateau} == {"rbf"}
    assert {"no-gain", "plateau", "prescaled"} <= {finding.code for finding in verdict.findings}
    assert verdict.importance[0].name == "kernel"


@pytest.mark.parametrize(
    ("model", "grid", "expected"),
    [
        (Ridge(), {"alpha": [100, 1000, 10000]}, [0.01, 0.1, 1, 10, 100, 1000]),
        (DecisionTreeRegressor(random_state=0), {"max_depth": [1, 2, 3]}, [2, 3, 4, 5, 6, 7]),
        (ElasticNet(), {"l1_ratio": [0.2, 0.5, 0.8]}, [0.5, 0.8, 1]),
    ],
)
def test_the_next_grid_can_be_pasted(model, grid, expected):
    edge = found(model, grid, XR, YR)["grid-edge"]
    assert edge.severity == "warning" and proposal(edge) == dict.fromkeys(grid, expected)
    searches = [fw.GridSearchCV(model, each).fit(XR, YR) for each in (grid, proposal(edge))]
    assert searches[1].best_score_ > searches[0].best_score_


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (Ridge(), {"alpha": [0, 100, 1000]}),
        (Ridge(), {"alpha": np.logspace(-4, 4, 9)}),
        (ElasticNet(), {"l1_ratio": [0.2, 0.6, 1]}),
        (DecisionTreeRegressor(random_state=0), {"max_depth": [1, 2, None]}),
        (DecisionTreeRegressor(random_state=0), {"min_samples_split": [2, 100, 200]}),
        (make_pipeline(SelectKBest(f_regression), Ridge()), {"selectkbest__k": [1, 2, 4]}),
    ],
)
def test_no_edge_at_a_natural_bound_or_where_the_score_has_levelled(model, grid):
    assert "grid-edge" not in found(model, grid, XR, YR)


def test_sampled_values_have_edges_too():
    space = {"alpha": loguniform(50, 1e4), "tol": loguniform(1e-6, 1e-3)}
    findings = found(Ridge(), space, XR, YR, fw.RandomizedSearchCV, n_iter=60, random_state=0)
    assert findings["grid-edge"].params == ["alpha"]
    assert min(proposal(findings["grid-edge"])["alpha"]) < 10


@pytest.mark.parametrize(
    "options", [{"kind": fw.HalvingGridSearchCV, "random_state": 0}, {"race": True}]
)
def test_ranges_are_judged_with_the_candidates_that_were_dropped(options):
    data = make_regression(900, 4, n_informative=4, noise=5, random_state=0)
    model = make_pipeline(ElasticNet(l1_ratio=0.1))
    short = found(model, {"elasticnet__alpha": np.logspace(0, 3, 7)}, *data, **options)
    assert ABOUT_RANGES & set(short) == {"grid-edge"}
    assert not ABOUT_RANGES & set(
        found(model, {"elasticnet__alpha": np.logspace(-6, 2, 9)}, *data, **options)
    )


def test_parameters_are_compared_within_a_family():
    grid = [
        {"svc": [SVC()], "svc__C": [1e-4, 2e-4]},
        {"svc": [LogisticRegression()], "svc__C": [1e-4, 0.1, 100]},
    ]
    assert found(make_pipeline(SVC()), grid, X, y)["flat-grid"].message.startswith(
        "Within LogisticRegression: All 3 "
    )


def test_overfit_and_underfit():
    def fit_codes(model, grid, data):
        return {"overfit", "underfit"} & set(found(model, grid, *data, return_train_score=True))

    noisy = make_classification(300, 8, flip_y=0.4, random_state=0)
    rings = make_circles(300, noise=0.05, random_state=0)
    assert fit_codes(DecisionTreeClassifier(random_state=0), {"max_depth": [None]}, noisy) == {
        "overfit"
    }
    assert fit_codes(LogisticRegression(), {"C": [1]}, rings) == {"underfit"}
    assert not fit_codes(SVC(), {"C": [1]}, rings)


def test_no_gain_needs_defaults_that_were_good_enough():
    assert "no-gain" in found(Ridge(), {"alpha": [0.9, 1.1]}, XR, YR, given=True)
    assert "no-gain" not in found(Ridge(1e4), {"alpha": [0.9, 1.1]}, XR, YR, given=True)


def test_no_signal():
    shuffled = np.random.default_rng(0).permutation(y)
    assert found(SVC(), {"C": WIDE}, X, shuffled)["no-signal"].severity == "warning"
    assert "no-signal" not in found(SVC(), {"C": WIDE}, X, y)
    unseen = found(SVC(), {"C": WIDE}, X, shuffled, original.GridSearchCV)
    assert "at least 0.5;" in unseen["no-signal"].message


@pytest.mark.parametrize("kind", [fw.GridSearchCV, original.GridSearchCV])
def test_unstable(kind):
    easy, flipped = X + 3 * y[:, None], np.where(np.arange(300) < 60, 1 - y, y)
    options = {"kind": kind, "given": True, "cv": original.KFold()}
    assert found(SVC(), {"C": [1]}, easy, flipped, **options)["unstable"].severity == "warning"
    assert "unstable" not in found(SVC(), {"C": [1]}, X, y, **options)


@pytest.mark.filterwarnings("ignore:One or more")
@pytest.mark.parametrize("error_score", [np.nan, 0])
def test_failed_fits(error_score):
    with pytest.warns(FitFailedWarning):
        grid = {"C": [-1, 1], "gamma": [0.1, 1]}
        failed = found(SVC(), grid, X, y, error_score=error_score)["failed-fits"]
    assert failed.params == ["C"]
    assert "2 of 4 candidates failed (index 0, 1)" in failed.message and "Got -1" in failed.message


def test_unweighted_score():
    def codes(model, **weights):
        search = fw.GridSearchCV(model, {}).fit(X, y, **weights)
        return [finding.code for finding in fw.verdict(search).findings]

    assert codes(make_pipeline(SVC()), svc__sample_weight=1 + y) == ["unweighted-score"]
    assert codes(make_pipeline(SVC()), svc__sample_weight=np.ones(300)) == []
    assert codes(SVC(), sample_weight=1 + y) == []


def test_the_data_are_checked_only_when_given():
    order = YR.argsort()
    assert "sorted-target" in found(Ridge(), {}, XR[order], YR[order], given=True)
    assert "sorted-target" not in found(Ridge(), {}, XR[order], YR[order])


def test_healthy_searches_seldom_warn():
    warned = 0
    for seed in range(20):
        data = make_classification(200, 8, random_state=seed)
        for model, grid in [
            (SVC(), {"C": np.logspace(-2, 3, 4), "gamma": np.logspace(-4, 1, 4)}),
            (KNeighborsClassifier(), {"n_neighbors": [1, 5, 15, 45, 135]}),
        ]:
            findings = found(model, grid, *data, given=True).values()
            warned += any(finding.severity == "warning" for finding in findings)
    assert warned < 0.05 * 40
