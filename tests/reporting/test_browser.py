"""The page in a real browser."""

import numpy as np
import pytest

import foldwise as fw
from tests.reporting.conftest import AWKWARD

# Text that leaves its figure, and level text that runs into other text.
MISPLACED = """() => [...document.querySelectorAll("svg")].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")].filter((each) => each.textContent.trim());
  const level = texts.filter((each) => Math.abs(each.getCTM().b) < 1e-6);
  const box = (each) => each.getBoundingClientRect();
  const outside = (a) => a.left < frame.left - 1 || a.right > frame.right + 1
    || a.top < frame.top - 2 || a.bottom > frame.bottom + 2;
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > a.height / 3;
  return [
    ...level.filter((each) => outside(box(each))),
    ...level.filter((one) => level.some((other) => one !== other && meet(box(one), box(other)))),
  ].map((each) => each.textContent);
})"""


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report, and afterwards check that it logged nothing and asked for nothing."""
    page, complaints, requests = browser.new_page(), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("dialog", complaints.append)
    page.on("request", lambda request: requests.append(request.url))
    path = tmp_path / "report.html"

    def visit(source):
        page.goto(fw.report(source, path).as_uri())
        return page

    yield visit
    page.close()
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def column(page, title):
    place = page.locator("#table th").all_text_contents().index(title)
    return page.locator(f"#table td:nth-child({place + 1})").all_text_contents()


def test_sorting_and_filtering_with_the_mouse(visit, wide):
    page, results = visit(wide), wide.cv_results_
    assert column(page, "Index")[0] == str(wide.best_index_)
    assert column(page, "Mean") == [
        f"{m:.3f}" for m in np.sort(results["mean_test_score"])[:-21:-1]
    ]
    page.get_by_role("button", name="gamma").click()
    assert list(map(float, column(page, "gamma"))) == sorted(results["param_gamma"])[:20]
    page.get_by_role("button", name="gamma").click()
    page.get_by_role("button", name="Next").click()
    assert list(map(float, column(page, "gamma"))) == sorted(results["param_gamma"])[15::-1]

    page.get_by_label("Filter").fill("mean > 0.9 C=1e1")
    wanted = (results["mean_test_score"] > 0.9) & (results["param_C"] == 10)
    assert sorted(map(int, column(page, "Index"))) == np.flatnonzero(wanted).tolist()
    page.get_by_label("Filter").fill("nothing like it")
    assert page.get_by_role("status").inner_text() == "No row matches"


def test_sorting_and_filtering_by_keyboard_alone(visit, branched):
    page = visit(branched)
    page.keyboard.press("Tab")
    page.keyboard.type("RBF")
    assert column(page, "kernel") == ["rbf"] * 6
    for _ in range(3):
        page.keyboard.press("Backspace")
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "gamma":
            break
    page.keyboard.press("Enter")
    assert column(page, "gamma") == ["0.01", "0.01", "0.1", "0.1", "100", "100", *[""] * 4]
    page.keyboard.press("Space")
    assert column(page, "gamma") == ["100", "100", "0.1", "0.1", "0.01", "0.01", *[""] * 4]
    assert page.locator("th[aria-sort=descending]").all_text_contents() == ["gamma"]


def test_names_and_values_stay_text(visit, awkward):
    page = visit(awkward)
    assert page.locator("img, b").count() == 0
    assert page.locator("script").count() == 2
    assert {"$a$ <b>", AWKWARD[1], AWKWARD[3]} <= set(page.locator("svg text").all_text_contents())
    page.get_by_label("Filter").fill("failed </script>")
    assert column(page, "$a$ <b>") == [AWKWARD[0]] * 2
    assert "no </script> $x$ here" in column(page, "Cause")[0]


@pytest.mark.parametrize("name", ["wide", "raced", "awkward", "opened", "regression"])
def test_nothing_overlaps_or_is_cut_off(visit, request, name):
    page = visit(request.getfixturevalue(name))
    assert page.locator("img, i, u").count() == 0
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(MISPLACED) == []
