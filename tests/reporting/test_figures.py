import io
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.svm import SVC

import foldwise as fw
from foldwise import plot
from foldwise.analysis.wording import number
from foldwise.errors import InputError
from foldwise.reporting.figures.lettering import breadth, distinct_labels, label
from foldwise.reporting.ranking import comparable_scores
from foldwise.reporting.sources import record_of

OF_A_SEARCH = [
    "heatmap",
    "effects",
    "parallel",
    "leaderboard",
    "fold_scores",
    "estimates",
    "progress",
]


def texts(figure):
    return [text.get_text() for ax in figure.axes for text in ax.texts]


def marked(ax, marker):
    return [line for line in ax.lines if line.get_marker() == marker]


@pytest.mark.parametrize("name", OF_A_SEARCH)
@pytest.mark.filterwarnings("error", "ignore:Glyph")
def test_a_figure_takes_axes_touches_no_global_state_and_draws_any_text(name, branched, awkward):
    before, figure = dict(matplotlib.rcParams.items()), Figure()
    assert getattr(plot, name)(branched, ax=figure.subplots()) is figure
    assert any(ax.has_data() for ax in figure.axes)
    assert getattr(plot, name)(awkward)._repr_png_().startswith(b"\x89PNG")
    assert pyplot.get_fignums() == []
    assert dict(matplotlib.rcParams.items()) == before


def test_a_letter_that_the_font_lacks_is_taken_from_another(recwarn):
    script_g = "\N{SCRIPT SMALL G}"  # matplotlib ships it, but not in its default font
    figure = plot.learning_curve([1, 2], [[1, 1]] * 2, [[0, 1]] * 2, metric=script_g)
    figure.savefig(io.BytesIO())
    assert not recwarn


def test_labels_are_short_and_distinct():
    assert breadth(label("語" * 99, 20)) <= 20
    assert distinct_labels([1.0001, 1.0002]) == ["1.0001", "1.0002"]
    assert len(set(distinct_labels([f"{'a' * 50}{i}{'a' * 50}" for i in range(3)]))) == 3


def test_effects_are_the_means_at_each_value(wide):
    ax = plot.effects(wide, "gamma").axes[0]
    means = wide.cv_results_["mean_test_score"].reshape(6, 6).mean(axis=0)
    assert marked(ax, "D")[0].get_ydata() == pytest.approx(means)
    assert marked(ax, "*")[0].get_ydata() == pytest.approx([wide.best_score_])


def test_a_search_that_varies_nothing_has_no_effects(iris):
    with pytest.raises(InputError, match="No parameter"):
        plot.effects(fw.GridSearchCV(SVC(), {}).fit(*iris))


def test_parallel_coordinates_place_the_winner_on_a_logarithmic_scale(raced):
    ax = plot.parallel(raced, ["ccp_alpha", "max_depth"]).axes[0]
    assert sum(len(lines.get_segments()) for lines in ax.collections) == 40
    logs = np.log(raced.cv_results_["param_ccp_alpha"].data)
    place = (logs[raced.best_index_] - logs.min()) / np.ptp(logs)
    assert ax.collections[-1].get_segments()[0][[0, 2], 1] == pytest.approx([place, 1])


def test_the_leaderboard_has_the_best_scores_with_corrected_intervals(iris):
    def accuracy(model, X, y):
        return model.score(X, y)

    search = fw.GridSearchCV(SVC(), {"C": [0.01, 0.1, 1, 10]}, scoring=accuracy).fit(*iris)
    ax, results = plot.leaderboard(search, top=3).axes[0], search.cv_results_
    intervals = [line.get_xdata() for line in ax.lines[1::3]]
    assert np.mean(intervals, axis=1) == pytest.approx(np.sort(results["mean_test_score"])[:0:-1])
    variance = results["std_test_score"][search.best_index_] ** 2 * 5 / 4
    reach = stats.t.ppf(0.975, 4) * np.sqrt(variance * (1 / 5 + 1 / 4))
    assert np.ptp(intervals[0]) == pytest.approx(2 * reach)
    with pytest.raises(InputError, match="1 or more"):
        plot.leaderboard(search, top=0)


def test_the_leaderboard_names_candidates_by_what_tells_them_apart(iris):
    tied = {"decision_function_shape": ["ovo", "ovr"], "shrinking": [True, False]}
    grid = tied | {"cache_size": [10, 20, 30], "verbose": [0, False]}
    names = texts(plot.leaderboard(fw.GridSearchCV(SVC(), grid).fit(*iris), top=24))[:-1:2]
    assert names[0].startswith("1. cache_size=10, ")
    assert all(name.endswith(", …") for name in names)


def test_fold_scores_are_the_winners(branched):
    scores = [branched.cv_results_[f"split{i}_test_score"][branched.best_index_] for i in range(5)]
    assert marked(plot.fold_scores(branched).axes[0], "o")[0].get_ydata().tolist() == scores


def test_estimates_show_the_test_score_only_once_opened(sealed, opened):
    verdict = opened.verdict()
    values = [verdict.best_score, verdict.estimate, opened.test().score, verdict.baseline]
    assert [line.get_xdata()[0] for line in plot.estimates(opened).axes[0].lines[2::3]] == values
    assert "Test score" not in texts(plot.estimates(sealed))


def test_differences_and_split_luck(iris, wide):
    comparison = fw.compare({"$svm": SVC(), "guess$": DummyClassifier()}, *iris)
    assert texts(plot.differences(comparison))[0] == "$svm vs guess$"
    assert number(comparison.differences[0].mean) in texts(plot.differences(comparison))[1]
    luck = fw.split_luck(SVC(), *iris, seeds=range(5))
    assert marked(plot.split_luck(luck).axes[0], "o")[0].get_ydata() == pytest.approx(luck.scores)
    for draw in (plot.differences, plot.split_luck):
        with pytest.raises(InputError, match="Pass what"):
            draw(wide)


def regions(figure):
    named = (text for text in figure.axes[0].texts if text.get_text().endswith("fitting"))
    return [text.get_text() for text in sorted(named, key=lambda text: text.get_position())]


def test_validation_curves_name_the_regions_whichever_way_complexity_runs(iris, wide, flat):
    gammas = np.logspace(-4, 3, 8)
    scores = fw.validation_curve(SVC(), *iris, param_name="gamma", param_range=gammas)
    assert regions(plot.validation_curve(gammas, *scores)) == ["underfitting", "overfitting"]
    assert regions(plot.validation_curve(1 / gammas, *scores)) == ["overfitting", "underfitting"]
    assert regions(plot.validation_curve(wide, name="gamma")) == ["underfitting", "overfitting"]
    with pytest.raises(InputError, match="return_train_score"):
        plot.validation_curve(flat)
    with pytest.raises(InputError, match="a row for each value"):
        plot.validation_curve(gammas[1:], *scores)
    with pytest.raises(InputError, match="No value was scored"):
        plot.validation_curve(gammas, scores[0], scores[1] * np.nan)


def test_repeating_the_folds_does_not_make_small_gaps_significant():
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=0)
    values = [0.3, 0.5, 0.7, 1, 2, 3, 5]
    search = fw.GridSearchCV(SVC(), {"C": values}, cv=cv, return_train_score=True)
    search.fit(*load_iris(return_X_y=True))
    results = record_of(search).results
    as_50_folds = plot.validation_curve(values, results.train_scores, results.scores)
    assert "underfitting" in regions(as_50_folds)
    assert regions(plot.validation_curve(search)) == []


@pytest.mark.parametrize(("gamma", "expected"), [(100, ["overfitting"]), (1e-6, ["underfitting"])])
def test_learning_curves_name_the_regions(iris, gamma, expected):
    curve = fw.learning_curve(SVC(gamma=gamma), *iris, train_sizes=[0.6, 0.8, 1.0])
    assert regions(plot.learning_curve(*curve)) == expected


def test_folds_are_redrawn_for_a_search_that_did_not_keep_them(branched, iris):
    roles = plot.folds(branched, *iris).axes[0].images[0].get_array()
    for row, (train, test) in zip(roles, StratifiedKFold().split(*iris), strict=True):
        assert (row[train] == 1).all() and (row[test] == 2).all()
    with pytest.raises(InputError, match="Pass its data"):
        plot.folds(branched)


def test_folds_of_a_study_show_the_sealed_rows(sealed, regression):
    roles = plot.folds(sealed).axes[0].images[0].get_array()
    assert np.flatnonzero(roles[0] == 3).tolist() == sorted(sealed.record().study.sealed_rows)
    for row in plot.folds(regression).axes[0].images[0].get_array():
        assert (np.diff(row[row > 0].astype(int)) >= 0).all()  # train, validate, sealed


def test_progress_ends_at_the_best_score_and_shows_the_drops(raced):
    ax = plot.progress(raced).axes[0]
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(raced.best_score_)
    assert len(marked(ax, "x")[0].get_xdata()) == (raced.cv_results_["n_folds"] < 5).sum() > 0


def test_a_dropped_candidate_is_placed_by_its_gap_to_the_winner(raced):
    first, early = raced.cv_results_["split0_test_score"], raced.cv_results_["n_folds"] == 1
    expected = raced.best_score_ + first[early] - first[raced.best_index_]
    assert early.any()
    assert comparable_scores(record_of(raced))[early] == pytest.approx(expected)


def test_figures_of_the_test_need_it_opened(sealed, opened, regression, wide):
    counts = [int(text.split()[0]) for text in texts(plot.confusion(opened))[:-1]]
    assert sum(counts) == opened.design.test_rows
    assert len(plot.roc(opened).axes[0].lines) == 4
    assert len(plot.precision_recall(opened).axes[0].lines) == 3
    assert plot.residuals(regression).axes[0].patches[0].get_data().values.sum() == 30
    for source, cause in (
        (sealed, "still sealed"),
        (wide, "no test set"),
        (regression, "residuals"),
    ):
        with pytest.raises(InputError, match=cause):
            plot.confusion(source)


def test_small_classes_are_merged_in_the_confusion_matrix():
    y = np.repeat(np.arange(30), np.arange(1, 31))
    figure = plot.confusion(plot.diagnose(y, y, classes=range(30)))
    assert texts(figure)[:-1] == [*map(str, range(16, 31)), str(sum(range(16)))]
    assert figure.axes[0].get_yticklabels()[-1].get_text() == "15 others"


def test_a_validation_curve_keeps_to_the_winners_kind_of_model(make_study):
    study = make_study("regression")
    for model in (Ridge(), Lasso()):
        study.search(fw.GridSearchCV(model, {"alpha": [2, 3, 4]}, return_train_score=True))
    record = study.record()
    winner = record.results.families.index("Lasso")
    record = replace(
        record,
        results=replace(record.results, winner=winner),
        verdict=replace(record.verdict, params={"alpha": 2}),
    )
    drawn = fw.plot.validation_curve(record, name="alpha").axes[0].lines[1].get_ydata()
    assert drawn == pytest.approx(record.results.means[winner:])
