import json
import re
import subprocess
import sys
from dataclasses import fields, replace
from html import unescape

import matplotlib
import numpy as np
import pytest
from sklearn import model_selection
from sklearn.cluster import KMeans
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

import foldwise as fw
from foldwise.analysis.verdict import judge
from foldwise.analysis.wording import number
from foldwise.errors import InputError
from foldwise.reporting.page import prose
from foldwise.reporting.page.listing import candidate_table
from foldwise.reporting.sources import record_of


@pytest.fixture
def page_of(tmp_path):
    return lambda source, *data: fw.report(source, tmp_path / "a.html", *data).read_text("utf-8")


def test_the_verdict_comes_first_and_warnings_before_notes(page_of, flat):
    page, verdict = unescape(page_of(flat)), fw.verdict(flat)
    assert [finding.severity for finding in verdict.findings][:: len(verdict.findings) - 1] == [
        "warning",
        "note",
    ]
    parts = [verdict.summary(), *(f.message for f in verdict.findings), "<svg", "<table", "Methods"]
    places = [page.index(part) for part in parts]
    assert places == sorted(places)
    identifiers = re.findall(r' id="([^"]+)"', page)
    assert len(identifiers) == len(set(identifiers))
    assert set(re.findall(r'(?:url\(|href=")#(\w+)', page)) <= set(identifiers)


def test_a_sealed_test_set_leaves_no_trace(page_of, make_study, sealed):
    def scramble(frame):
        frame.loc[sealed.record().study.sealed_rows, ["<i>x</i>", "$z$"]] *= -7
        return frame

    def timeless(study):
        record = study.record()
        ones = np.ones(len(record.results.params))
        results = replace(record.results, fit_time=ones, finished=ones)
        return replace(record, results=results, recipe={})

    page = page_of(timeless(sealed))
    assert page == page_of(timeless(make_study(change=scramble)))
    assert "<strong>sealed</strong>" in page
    assert "On the test set" not in page


def test_an_opened_study_shows_its_test_and_no_rows(page_of, make_study, opened):
    frames = []
    make_study(change=lambda frame: frames.append(frame) or frame)
    page = page_of(opened)
    assert f"<strong>{number(opened.test().score)}</strong>" in page
    assert "Confusion matrix" in page
    words = re.sub("<[^>]*>", " ", page)
    assert not [value for value in frames[0]["<i>x</i>"] if f"{abs(value):.6f}" in words]


def test_a_reopened_test_keeps_the_first_score_on_the_page(opened):
    record = opened.record()
    first = replace(record.study.openings[0], score=0.123, candidate=-1)
    study = replace(
        record.study, openings=[first, *record.study.openings], nested=(0.4, (0.3, 0.5))
    )
    again = replace(record, study=study)
    assert "only the first score, 0.123" in prose.scores(again)[2].origin
    assert "an earlier winner scored 0.123" in prose.methods(again)
    assert "Nested cross-validation gave 0.400" in prose.methods(again)
    names = [text.get_text() for text in fw.plot.estimates(again).axes[0].texts]
    assert {"Test score", "Test score, reopened (1)", "Nested cross-validation"} <= set(names)
    stale = replace(record, study=replace(record.study, openings=[first]))
    assert "earlier winner" in prose.scores(stale)[2].detail


def test_the_methods_count_what_was_dropped(raced):
    dropped = (raced.cv_results_["n_folds"] < 5).sum()
    assert f"Of these, {dropped} stopped early." in prose.methods(record_of(raced))


def test_a_study_shows_in_a_notebook(sealed):
    html = sealed._repr_html_()
    assert sealed.verdict().summary() in unescape(html)
    assert "&lt;u&gt;y" in html
    assert "<u>" not in html


def test_the_data_are_checked_when_given(page_of, branched, iris, sealed):
    assert "Which rows do what" in page_of(branched, *iris)
    with pytest.raises(InputError, match="holds its own data"):
        page_of(sealed, *iris)


@pytest.mark.parametrize(
    "search",
    [
        fw.GridSearchCV(SVC(), {}),
        fw.GridSearchCV(
            Ridge(), {"alpha": [1, 2]}, cv=model_selection.ShuffleSplit(1), refit=False
        ),
        fw.GridSearchCV(
            Ridge(), {"alpha": [1, 2]}, cv=model_selection.LeaveOneOut(), scoring="neg_max_error"
        ),
        model_selection.HalvingGridSearchCV(SVC(), {"C": [0.01, 0.1, 1, 10]}, random_state=0),
        model_selection.GridSearchCV(KMeans(n_init=1, random_state=0), {"n_clusters": [2, 3]}),
    ],
    ids=["one candidate", "one split", "leave one out", "halving", "no baseline"],
)
@pytest.mark.filterwarnings("error")
def test_unusual_searches_have_a_page(page_of, iris, search):
    page = page_of(search.fit(*iris))
    assert f"<strong>{number(fw.verdict(search).best_score)}</strong>" in page
    assert not re.search(r"\bnan\b", re.sub(r'"data:[^"]*"', "", page))


def test_ten_thousand_wordy_candidates_stay_under_three_megabytes(page_of, branched):
    results, rng = record_of(branched).results, np.random.default_rng(0)
    arrays = {f.name: getattr(results, f.name) for f in fields(results)}
    many = {k: v.repeat(1000, axis=0) for k, v in arrays.items() if isinstance(v, np.ndarray)}
    params = [{"a": a, "b": b, "text": f"{a}" * 20} for a, b in rng.random((10_000, 2)).tolist()]
    lists = {"causes": [""] * 10_000, "families": ["SVC"] * 10_000}
    results = replace(results, **many, **lists, params=params, winner=results.winner * 1000)
    record = replace(record_of(branched), results=results, verdict=judge(results), branches=None)
    page = page_of(record)
    assert len(page.encode()) < 3_000_000
    assert "the table lists the best" in page


def test_the_table_holds_every_candidate_as_searched(raced):
    text, n_listed = candidate_table(record_of(raced), max_bytes=10**6)
    columns = {column["title"]: column for column in json.loads(text)}
    order, results = columns["Index"]["cells"], raced.cv_results_
    assert sorted(order) == list(range(n_listed)) == list(range(40))
    assert columns["Folds"]["cells"] == results["n_folds"][order].tolist()
    assert columns["max_depth"]["cells"] == results["param_max_depth"][order].tolist()
    for title, key in (("Mean", "mean_test_score"), ("Std", "std_test_score")):
        shown = [columns[title]["texts"][cell] for cell in columns[title]["cells"]]
        assert shown == [number(value) for value in results[key][order]]


def test_the_users_style_neither_changes_the_page_nor_is_changed(page_of, branched):
    plain = page_of(branched)
    with matplotlib.rc_context({"text.color": "white", "font.size": 30}):
        before = dict(matplotlib.rcParams.items())
        assert page_of(branched) == plain
        assert dict(matplotlib.rcParams.items()) == before


def test_bad_input_is_refused_and_nothing_is_overwritten(wide, tmp_path):
    for name in ("data.csv", "old.html"):
        (tmp_path / name).write_text("kept")
    with pytest.raises(InputError, match=r"ends in \.html"):
        fw.report(wide, tmp_path / "data.csv")
    with pytest.raises(InputError, match="Call its fit"):
        fw.report(fw.GridSearchCV(SVC(), {}), tmp_path / "old.html")
    with pytest.raises(InputError, match="cannot be written"):
        fw.report(wide, tmp_path / "data.csv" / "a.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept", "kept"]


def test_a_study_can_describe_itself_without_matplotlib():
    code = (
        "import sys, foldwise.reporting.record, foldwise.reporting.diagnostics;"
        "sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
