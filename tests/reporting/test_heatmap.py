import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import foldwise as fw
from foldwise.errors import InputError
from foldwise.reporting.figures.heatmap import heatmap
from foldwise.reporting.figures.lettering import CellText
from foldwise.reporting.sources import record_of


def cells(ax):
    """Return each cell's text by its column's and its row's label."""
    columns, rows = ([t.get_text() for t in axis.get_ticklabels()] for axis in (ax.xaxis, ax.yaxis))
    texts = (text for text in ax.texts if isinstance(text, CellText))
    return {(columns[t.get_position()[0]], rows[t.get_position()[1]]): t.get_text() for t in texts}


def note(ax):
    return ax.texts[-1].get_text()


def colours_used(ax):
    mesh = ax.collections[0]
    return np.ptp(mesh.norm(mesh.get_array()))


def test_each_cell_is_its_candidates_score_and_the_marks_are_the_verdicts(wide):
    ax, results = heatmap(wide, x="gamma", y="C").axes[0], wide.cv_results_
    assert cells(ax) == {
        (f"{params['gamma']:g}", f"{params['C']:g}"): f"{mean:.3f}"
        for params, mean in zip(results["params"], results["mean_test_score"], strict=True)
    }
    plateau, winner = ([6 * (y - 0.5) + x + 0.5 for x, y in line.get_xydata()] for line in ax.lines)
    assert winner == [wide.best_index_]
    assert sorted(plateau + winner) == fw.verdict(wide).plateau


def test_a_flat_grid_looks_flat_and_a_steep_one_does_not(flat, wide):
    assert colours_used(heatmap(flat).axes[0]) < 0.1
    assert colours_used(heatmap(wide).axes[0]) == pytest.approx(1)


def test_pure_noise_takes_less_than_half_of_the_colours():
    rng = np.random.default_rng(0)
    grid = {"C": np.logspace(0, 3, 8), "gamma": np.logspace(-2, 0, 8)}
    search = fw.GridSearchCV(SVC(), grid).fit(rng.normal(size=(100, 5)), rng.permutation(100) % 2)
    assert colours_used(heatmap(search).axes[0]) < 0.5


def test_one_disaster_does_not_flatten_the_rest(iris):
    search = fw.GridSearchCV(Ridge(), {"alpha": [0.1, 10, 100, 1000]}).fit(*iris)
    record = record_of(search)
    record.results.means[3] = -1e6
    assert heatmap(record).axes[0].collections[0].norm.vmin > -1


def test_each_grid_of_a_list_has_its_panel(branched):
    *axes, _ = heatmap(branched).axes
    assert [ax.get_title("left") for ax in axes] == ["kernel=linear", "kernel=rbf", "kernel=poly"]
    assert [len(cells(ax)) for ax in axes] == [2, 6, 2]


def test_the_two_parameters_that_matter_are_picked_and_the_rest_is_named(iris):
    grid = {"svc__cache_size": [100, 200], "svc__gamma": [0.001, 0.1], "svc__C": [0.01, 100]}
    search = fw.GridSearchCV(make_pipeline(SVC()), grid).fit(*iris)
    ax = heatmap(search).axes[0]
    assert {ax.get_xlabel(), ax.get_ylabel()} == {"C", "gamma"}
    assert "the best score over cache_size" in note(ax)
    ax, results = heatmap(search, x="cache_size", y="svc__gamma").axes[0], search.cv_results_
    best = results["mean_test_score"][results["param_svc__gamma"] == 0.001].max()
    assert cells(ax)["100", "0.001"] == f"{best:.3f}"


def test_sampled_values_are_binned_and_dropped_candidates_bracketed(raced):
    ax = heatmap(raced, "ccp_alpha", "max_depth").axes[0]
    assert ax.collections[0].get_array().shape == (6, 6)
    assert f"{raced.best_score_:.3f}" in cells(ax).values()
    assert any(text.startswith("(") for text in cells(ax).values())
    assert "dropped early" in note(ax)


def test_failed_cells_are_marked(awkward):
    ax = heatmap(awkward, "深さ", "$a$ <b>").axes[0]
    assert [place[0] for place, text in cells(ax).items() if text == "failed"] == ["2"]


def test_many_categories_keep_the_best(iris):
    weights = [{0: 1, 1: 1, 2: 2.0**-k} for k in range(25)]
    search = fw.GridSearchCV(SVC(), {"class_weight": weights}, cv=3).fit(*iris)
    shown = cells(heatmap(search).axes[0])
    assert len(shown) == 17
    assert shown["", "9 others"] == min(shown.values())


def test_searches_share_one_scale(flat, wide):
    one, other, _ = heatmap({"narrow": flat, "wide": wide}).axes
    assert one.collections[0].get_clim() == other.collections[0].get_clim()
    assert one.collections[0].get_clim()[0] == wide.cv_results_["mean_test_score"].min()
    assert heatmap([flat], vmin=0, vmax=1).axes[0].collections[0].get_clim() == (0, 1)


def test_given_axes_are_used_or_divided(branched):
    figure = Figure()
    axes = figure.subplots(2, 2)
    assert heatmap(branched, ax=axes[:1, 0]) is figure
    assert sum(bool(cells(ax)) for ax in figure.axes) == 3
    heatmap(branched, ax=axes.flat[1:])
    assert all(cells(ax) for ax in axes.flat[1:])
    with pytest.raises(InputError, match="3 panels"):
        heatmap(branched, ax=axes[0])
    with pytest.raises(InputError, match="Pass matplotlib Axes"):
        heatmap(branched, ax=figure)


def test_bad_input_names_the_remedy(wide, regression):
    with pytest.raises(InputError, match="Did you mean 'gamma'"):
        heatmap(wide, x="gama")
    with pytest.raises(InputError, match="both 'C'"):
        heatmap(wide, "C", "C")
    with pytest.raises(InputError, match="Lower vmin"):
        heatmap(wide, vmin=2)
    with pytest.raises(InputError, match="one metric"):
        heatmap([wide, regression])
