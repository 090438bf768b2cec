import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn import model_selection as original
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, get_scorer, make_scorer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import foldwise as fw
from foldwise.analysis.estimation import resampling as noise
from foldwise.analysis.verdict import judge
from foldwise.core.metrics.baseline import constant_score
from foldwise.core.results import archive
from foldwise.core.results.archive import load_results, save_results
from foldwise.core.results.joining import concatenate
from foldwise.engine.scoring import predictions
from foldwise.errors import InputError
from foldwise.search.fitted import results_of

X, y = make_classification(200, 8, flip_y=0.1, weights=[0.6], random_state=0)
XR, YR = make_regression(120, 8, noise=60, random_state=0)
CS, ALPHAS = {"C": [1e-4, 0.01, 1, 100]}, {"alpha": [0.1, 3, 100, 1e4]}
FOLDS = KFold(5, shuffle=True, random_state=0)


def codes(verdict):
    return {finding.code for finding in verdict.findings}


def width(verdict):
    return verdict.interval[1] - verdict.interval[0]


def noise_search(seed, kind=fw.GridSearchCV, n_rows=100, **options):
    rng = np.random.default_rng(seed)
    model = make_pipeline(SelectKBest(), KNeighborsClassifier())
    grid = {"selectkbest__k": range(1, 11), "kneighborsclassifier__n_neighbors": range(1, 20, 4)}
    return kind(model, grid, **options).fit(rng.normal(size=(n_rows, 10)), np.arange(n_rows) % 2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"race": True, "n_rows": 600},
        {"kind": fw.HalvingGridSearchCV, "min_resources": 50, "factor": 2, "random_state": 0},
    ],
)
def test_the_optimism_on_noise_is_removed(options):
    searches = [noise_search(seed, **options) for seed in range(8)]
    from_splits = [judge(replace(results_of(search), out_of_fold=None)) for search in searches]
    for verdicts in (list(map(fw.verdict, searches)), from_splits):
        optimism = np.mean([v.best_score for v in verdicts]) - 0.5
        assert abs(np.mean([v.estimate for v in verdicts]) - 0.5) < optimism / 2
        assert sum(v.interval[0] < 0.5 < v.interval[1] for v in verdicts) >= 7
    assert sum("no-signal" in codes(fw.verdict(search)) for search in searches) >= 7


@pytest.mark.parametrize(
    "scoring",
    [
        "accuracy",
        "f1",
        "roc_auc",
        "average_precision",
        "neg_log_loss",
        "matthews_corrcoef",
        "precision_macro",
    ],
)
def test_a_lone_candidate_keeps_its_score(scoring):
    search = fw.GridSearchCV(LogisticRegression(), {"C": [1]}, scoring=scoring).fit(X, y)
    verdict = fw.verdict(search)
    assert verdict.estimate == pytest.approx(search.best_score_, abs=0.01)
    assert verdict.interval[0] < verdict.estimate < verdict.interval[1]
    assert verdict.std == pytest.approx(search.cv_results_["std_test_score"][0])
    assert (verdict.ties, verdict.plateau, verdict.simplest, verdict.findings) == ([0], [0], 0, [])
    by_scorer = constant_score(get_scorer(scoring), LogisticRegression(), X, y, {})
    assert verdict.baseline == pytest.approx(by_scorer, abs=1e-3)


@pytest.mark.parametrize(
    "scoring", ["r2", "neg_mean_absolute_error", "neg_root_mean_squared_error"]
)
def test_the_baseline_is_the_best_constant(scoring):
    search = original.GridSearchCV(Ridge(), ALPHAS, scoring=scoring).fit(XR, YR)
    ours = fw.GridSearchCV(Ridge(), ALPHAS, scoring=scoring).fit(XR, YR)
    expected = {"r2": 0, "neg_root_mean_squared_error": -YR.std()}
    expected = expected.get(scoring, -np.abs(YR - np.median(YR)).mean())
    assert fw.verdict(ours).baseline == pytest.approx(expected)
    assert fw.verdict(search, XR, YR).baseline == pytest.approx(expected, abs=1e-9)


def test_small_folds_do_not_drag_r2_down():
    X, y = make_regression(4060, 2, noise=60, random_state=0)
    search = fw.GridSearchCV(Ridge(), {"alpha": [1]}, cv=20).fit(X[:60], y[:60])
    verdict, truth = fw.verdict(search), search.score(X[60:], y[60:])
    assert verdict.best_score < verdict.interval[0] < truth < verdict.interval[1]
    assert "because r2 runs low on small folds" in verdict.summary()


def test_a_perfect_score_is_still_uncertain():
    easy = np.repeat([[0.0], [9.0]], 25, axis=0) + np.linspace(0, 1, 50)[:, None]
    verdict = fw.verdict(fw.GridSearchCV(SVC(), {"C": [1, 100]}).fit(easy, np.repeat([0, 1], 25)))
    assert verdict.estimate == verdict.interval[1] == 1
    assert 0.88 < verdict.interval[0] < 0.94


def test_copies_of_rows_add_no_certainty():
    def judged(cv, times=1, **groups):
        data = np.repeat(XR, times, axis=0), np.repeat(YR, times)
        return fw.verdict(fw.GridSearchCV(Ridge(), {"alpha": [1]}, cv=cv).fit(*data, **groups))

    once, grouped = judged(5), judged(GroupKFold(5), 9, groups=np.arange(1080) // 9)
    assert "groups" in grouped.method
    assert width(grouped) == pytest.approx(width(once), rel=0.2)
    assert width(judged(RepeatedKFold(n_repeats=6, random_state=0))) == pytest.approx(
        width(once), rel=0.2
    )


def test_slow_errors_widen_a_time_series_interval():
    rng = np.random.default_rng(0)
    spread, features = np.repeat(rng.exponential(size=30), 20), rng.normal(size=(600, 2))
    target, shuffle = features[:, 0] + spread * rng.normal(size=600), rng.permutation(600)
    search = fw.GridSearchCV(
        Ridge(), ALPHAS, cv=TimeSeriesSplit(), scoring="neg_mean_absolute_error"
    )
    ordered = fw.verdict(search.fit(features, target))
    assert "time" in ordered.method
    assert width(ordered) > 1.5 * width(fw.verdict(search.fit(features[shuffle], target[shuffle])))


def test_following_a_trend_earns_no_r2():
    rng = np.random.default_rng(0)
    moment = np.arange(300.0)[:, None]
    search = fw.GridSearchCV(Ridge(), {"alpha": [1]}, cv=TimeSeriesSplit())
    verdict = fw.verdict(search.fit(moment, moment[:, 0] + 20 * rng.normal(size=300)))
    assert "later, better trained folds" in verdict.summary()
    # Within a period the trend is a third of the variance; over all periods, nine tenths.
    assert verdict.estimate == pytest.approx(1 / 3, abs=0.15)


@pytest.mark.parametrize("cv", [LeaveOneOut(), ShuffleSplit(1, test_size=0.3, random_state=0), 2])
def test_few_or_tiny_folds(cv):
    search = fw.GridSearchCV(Ridge(), ALPHAS, cv=cv, scoring="neg_mean_squared_error").fit(XR, YR)
    verdict = fw.verdict(search, XR, YR)
    assert verdict.interval[0] < -(60**2) < verdict.interval[1]
    assert 3 not in verdict.plateau


def test_one_split_score_gives_no_interval():
    search = original.GridSearchCV(SVC(), CS, cv=ShuffleSplit(1, random_state=0)).fit(X, y)
    verdict = fw.verdict(search)
    assert verdict.to_dict()["interval"] == [None, None]
    assert "interval unknown" in str(verdict)


def test_weights_count_in_the_estimate():
    weights = np.where(y == 1, 5.0, 1.0) * (np.arange(200) > 10)
    search = fw.GridSearchCV(SVC(), {"C": [1]}).fit(X, y, sample_weight=weights)
    verdict = fw.verdict(search)
    assert verdict.estimate == pytest.approx(search.best_score_)
    assert verdict.baseline == pytest.approx(np.average(y, weights=weights), abs=0.01)


def test_sampled_predictions_give_about_the_same_interval(monkeypatch):
    data = make_regression(4000, 5, noise=50, random_state=0)
    whole = fw.GridSearchCV(Ridge(), ALPHAS).fit(*data)
    expected = fw.verdict(whole)
    monkeypatch.setattr(predictions, "BUDGET", 40_000)
    thinned = fw.GridSearchCV(Ridge(), ALPHAS).fit(*data)
    joined = concatenate([results_of(whole), results_of(thinned)])
    assert len(joined.out_of_fold.rows) < 1500
    verdicts = [fw.verdict(thinned), judge(joined)]
    monkeypatch.setattr(noise, "_MAX_PREDICTIONS", 4000)
    for verdict in [*verdicts, fw.verdict(whole)]:
        assert width(verdict) == pytest.approx(width(expected), rel=0.2)
        assert verdict.estimate == pytest.approx(expected.estimate, abs=0.002)


def test_without_predictions_the_split_scores_serve():
    ours = fw.GridSearchCV(SVC(), CS).fit(X, y)
    custom = make_scorer(lambda truth, guess: accuracy_score(truth, guess))
    others = [
        original.GridSearchCV(SVC(), CS).fit(X, y),
        make_pipeline(original.GridSearchCV(SVC(), CS)).fit(X, y),
        fw.GridSearchCV(SVC(), CS, scoring=custom).fit(X, y),
        original.GridSearchCV(SVC(), CS, scoring=["f1", "accuracy"], refit="accuracy").fit(X, y),
    ]
    verdict, verdicts = fw.verdict(ours), [fw.verdict(search) for search in others]
    assert "predictions" in verdict.method
    for other in verdicts:
        assert "split scores" in other.method
        assert other.plateau == verdict.plateau
        assert other.estimate == pytest.approx(verdict.estimate, abs=0.02)
    assert verdicts[2].baseline == pytest.approx(verdict.baseline)


def test_indices_refer_to_the_results_of_halving():
    search = fw.HalvingGridSearchCV(SVC(), {"C": np.logspace(-3, 2, 9)}, random_state=0).fit(X, y)
    for verdict in (fw.verdict(search), fw.verdict(pickle.loads(pickle.dumps(search)))):
        assert (verdict.winner, verdict.params) == (search.best_index_, search.best_params_)
        assert verdict.best_score == pytest.approx(search.best_score_)
        assert set(search.cv_results_["iter"][verdict.plateau]) == {search.n_iterations_ - 1}


def test_a_search_with_no_target():
    search = fw.GridSearchCV(KMeans(n_init=1, random_state=0), {"n_clusters": [2, 3]}).fit(X)
    verdict = fw.verdict(search, X)
    assert verdict.baseline is None and "constant" not in verdict.summary()


def test_the_search_s_own_rule_is_replayed(capsys):
    def always_first(results):
        print("choosing")
        return 0

    def best(results):
        return int(results["rank_test_score"].argmin())

    fixed = noise_search(0, refit=always_first)
    capsys.readouterr()
    assert fw.verdict(fixed).estimate == pytest.approx(fixed.cv_results_["mean_test_score"][0])
    assert not capsys.readouterr().out
    assert judge(results_of(fixed)).estimate <= fw.verdict(fixed).estimate + 1e-9
    usual = fw.verdict(noise_search(0)).estimate
    assert fw.verdict(noise_search(0, refit=best)).estimate == pytest.approx(usual, abs=0.015)


@pytest.mark.parametrize("kind", [fw.GridSearchCV, original.GridSearchCV])
def test_simplest_as_a_refit_rule(kind):
    grid = {"C": [100, 1, 1e-4], "kernel": ["rbf", "linear"]}
    data = X[:100, :4] + 2 * y[:100, None], y[:100]
    search = kind(SVC(), grid, refit=fw.simplest).fit(*data)
    assert search.best_params_ == {"C": 1, "kernel": "linear"}
    assert fw.verdict(kind(SVC(), grid).fit(*data)).simplest == search.best_index_
    verdict = fw.verdict(pickle.loads(pickle.dumps(search)))
    assert verdict.winner == verdict.simplest == search.best_index_
    assert verdict.estimate == pytest.approx(verdict.best_score, abs=0.05)
    rule = fw.simplest.preferring(kernel=["rbf"], C="high").on("accuracy")
    several = kind(SVC(), grid, refit=rule, scoring=["f1", "accuracy"]).fit(*data)
    assert several.best_params_ == {"C": 100, "kernel": "rbf"}
    assert fw.verdict(several).metric == "accuracy"


def test_the_order_of_simplicity():
    def order(name, values, rule=fw.simplest):
        ranks = rule.ranks([{name: value} for value in values], np.zeros((len(values), 2)))
        return [values[i] for i in ranks.argsort()]

    assert order("tree__max_depth", [None, 5, 2]) == [2, 5, None]
    assert order("n_neighbors", [1, 9]) == [9, 1]
    assert order("hidden_layer_sizes", [(8, 8), (4,)]) == [(4,), (8, 8)]
    assert order("word", ["ccc", "a"], fw.simplest.preferring(word=len)) == ["a", "ccc"]
    assert fw.simplest.ranks([{}, {}], np.array([[0.5, 1], [0.7, 0.7]])).tolist() == [1, 0]
    with pytest.raises(InputError, match="'low', 'high'"):
        fw.simplest.preferring(depth="small")


def test_text_html_and_json():
    class Odd(dict):
        def __repr__(self):
            return "<script>"

    search = fw.GridSearchCV(SVC(), {"class_weight": [Odd()], "C": np.logspace(-3, 1, 3)})
    verdict = fw.verdict(search.fit(X, y))
    assert str(verdict).startswith(verdict.summary()) and verdict.summary().count(". ") == 2
    assert f"{verdict.best_score:.3f} ± {verdict.std:.3f}" in verdict.summary()
    assert "selection-corrected" in str(verdict) and "Matters most: C" in str(verdict)
    assert "&lt;script&gt;" in verdict._repr_html_() and "<script>" not in verdict._repr_html_()
    assert json.loads(json.dumps(verdict.to_dict(), allow_nan=False)) == verdict.to_dict()


def test_the_text_names_the_winner_s_family_and_speaks_only_for_finishers():
    lone = fw.GridSearchCV(LogisticRegression(), {"C": [1]}, cv=FOLDS).fit(X, y)
    rival = results_of(fw.GridSearchCV(SVC(), {"C": [1e-4]}, cv=FOLDS).fit(X, y))
    text = str(judge(concatenate([results_of(lone), rival])))
    assert "Winner: LogisticRegression, C=1" in text and "no other candidate comes" in text
    dropped = replace(rival, done=np.arange(5)[None] < 2)
    assert "no other that finished comes" in str(judge(concatenate([results_of(lone), dropped])))
    assert "Winner: C=1" in str(fw.verdict(lone))


def test_the_text_says_what_each_claim_rests_on():
    searches = (
        fw.GridSearchCV(LogisticRegression(), {"C": [10, 20]}, cv=FOLDS).fit(X, y),
        fw.GridSearchCV(SVC(), {"C": [1e-4]}, cv=FOLDS).fit(X, y),
    )
    verdict = judge(concatenate(list(map(results_of, searches))))
    assert "Within LogisticRegression: All 2 settings" in str(verdict)
    assert "It beats" in str(verdict) and "rough" not in str(verdict)
    assert "It probably beats" in str(replace(verdict, interval=(0.1, 0.9)))
    assert "rough" in str(fw.verdict(original.GridSearchCV(SVC(), CS).fit(X, y)))


def test_searching_again_gains_nothing():
    rng = np.random.default_rng(3)
    data = rng.normal(size=(100, 5)), np.arange(100) % 2
    grids = [{"C": [0.1, 10], "gamma": [0.01, 1]}, {"n_neighbors": range(1, 30)}]
    parts = [
        results_of(fw.GridSearchCV(model, grid, cv=FOLDS).fit(*data))
        for model, grid in zip([SVC(), KNeighborsClassifier()], grids, strict=True)
    ]
    verdict, alone = judge(concatenate(parts)), [judge(part) for part in parts]
    assert verdict.best_score == max(each.best_score for each in alone)
    assert verdict.n_candidates == 33 and verdict.estimate < max(each.estimate for each in alone)
    assert {each.name for each in verdict.importance} == verdict.params.keys()
    assert "reused-folds" in codes(verdict) - codes(alone[0])


@pytest.mark.parametrize("scoring", ["f1_macro", "neg_log_loss", "roc_auc_ovr", None])
def test_saved_results_gives_the_same_verdict(scoring):
    kind = fw.GridSearchCV if scoring else original.GridSearchCV
    grid = {"n_neighbors": np.array([3, 30]), "weights": ["uniform", np.ones_like]}
    results = results_of(
        kind(KNeighborsClassifier(), grid, scoring=scoring).fit(*load_iris(return_X_y=True))
    )
    assert (
        judge(load_results(save_results(results), results.cv)).to_dict() == judge(results).to_dict()
    )


def test_damaged_and_newer_files_are_refused(monkeypatch):
    results = results_of(fw.GridSearchCV(SVC(), CS).fit(X, y))
    content = save_results(results)
    with pytest.raises(InputError, match="damaged"):
        load_results(content[:500], results.cv)
    monkeypatch.setattr(archive, "VERSION", 0)
    with pytest.raises(InputError, match="Upgrade"):
        load_results(content, results.cv)


def test_wrong_input_names_its_cause():
    ours, groups = fw.GridSearchCV(SVC(), CS).fit(X, y), np.arange(200) // 4
    grouped = original.GridSearchCV(SVC(), CS, cv=GroupKFold(), scoring=get_scorer("f1"))
    grouped.fit(X, y, groups=groups)
    listed = original.GridSearchCV(SVC(), CS, cv=FOLDS.split(X)).fit(X, y)
    for arguments, cause in [
        ((fw.GridSearchCV(SVC(), CS),), "Call its fit"),
        ((SVC(),), "Pass a fitted GridSearchCV"),
        ((ours, X), "without y"),
        ((ours, None, y), "without X"),
        ((ours, X[:9], y[:9]), "fitted on 200"),
        ((grouped, X, y), "groups=groups"),
        ((listed, X[:99], y[:99]), "cannot be drawn again"),
    ]:
        with pytest.raises(InputError, match=cause):
            fw.verdict(*arguments)
    assert fw.verdict(grouped, X, y, groups=groups).baseline > 0.5
