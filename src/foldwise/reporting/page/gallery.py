"""Choose the figures of a report, and write each as SVG whose text stays text."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import matplotlib.style
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from foldwise.reporting.figures import curves, intervals, mistakes, parameters, spread
from foldwise.reporting.figures.cells import branches, tabulate
from foldwise.reporting.figures.heatmap import COLOUR_REACH, MAX_BRANCHES, draw_cells
from foldwise.reporting.figures.progress import progress
from foldwise.reporting.ranking import score_range
from foldwise.reporting.record import Record

Drawn = Iterator[tuple[str, str, Figure]]
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "foldwise"}
_DPI = 150


class CaptionedFigure(NamedTuple):
    """A figure with its heading, and a sentence on how to read it."""

    title: str
    caption: str
    svg: Markup


def figures_by_section(record: Record) -> dict[str, list[CaptionedFigure]]:
    """Return the figures by section of the page."""
    sections = {"result": _result, "test": _test, "search": _search, "folds": _folds}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the letters.
        return {
            name: [
                CaptionedFigure(title, caption, _svg(figure, f"{name}{i}"))
                for i, (title, caption, figure) in enumerate(draw(record))
            ]
            for name, draw in sections.items()
        }


def _result(record: Record) -> Drawn:
    yield (
        "The scores on one axis",
        "The best cross-validated score tends to flatter.",
        intervals.estimates(record),
    )
    yield (
        "The winner, fold by fold",
        "How far the score moves with the rows that it is measured on.",
        spread.fold_scores(record),
    )


def _test(record: Record) -> Drawn:
    openings = record.study.openings if record.study else []
    if not openings or not (found := openings[-1].diagnostics):
        return
    if found.confusion:
        yield (
            "Confusion matrix",
            "Correct predictions lie on the diagonal.",
            mistakes.confusion(found),
        )
    if found.curves:
        yield "ROC", "Nearer the top left is better.", mistakes.roc(found)
        yield (
            "Precision and recall",
            "Nearer the top right is better.",
            mistakes.precision_recall(found),
        )
    if found.residuals:
        yield "Residuals", "Above zero, the model predicted too little.", mistakes.residuals(found)


def _search(record: Record) -> Drawn:
    n_varied, groups = len(record.verdict.importance), branches(record)
    if len(record.results.params) == 1:
        return
    yield (
        "Leaderboard",
        "The plateau is not significantly worse than the winner.",
        intervals.leaderboard(record),
    )
    limits = score_range(record, COLOUR_REACH)
    for i, members in enumerate(groups[:MAX_BRANCHES], 1):
        if len(members) > 1:
            which = f", branch {i} of {len(groups):,}: {record.results.families[members[0]]}"
            yield (
                "Scores by parameter" + which * (len(groups) > 1),
                "Lighter is better. Noise barely changes the colour.",
                draw_cells([tabulate(record, members, None, None)], limits, record.verdict.metric),
            )
    if n_varied:
        caption = "In the winner's kind of model, most important first."
        yield "Each hyperparameter's effect", caption, parameters.effects(record)
    if n_varied > 2:
        caption = "Each line is a candidate, from its settings to its score."
        yield "All parameters together", caption, parameters.parallel(record)
    if curves.slice_through_winner(record)[1]:
        caption = "Along one parameter, with the others at the winner's values."
        yield "Training against validation", caption, curves.validation_curve(record)
    yield "Best so far", "Each candidate appears when it got its last score.", progress(record)


def _folds(record: Record) -> Drawn:
    if record.results.cv.folds:
        caption = "Each fold fits on its training rows and is scored on its validation rows."
        yield "Which rows do what", caption, spread.folds(record)


def _svg(figure: Figure, name: str) -> Markup:
    canvas, text = FigureCanvasSVG(figure), io.StringIO()
    figure.set_dpi(_DPI)
    canvas.print_svg(text, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))  # type: ignore[no-untyped-call]
    svg = re.sub(r"<style.*?</style>", "", text.getvalue().partition("<svg")[2], flags=re.S)
    # The figures share one page, so their identifiers must differ. Text holds no "<".
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    svg = re.sub(
        "<[^>]*>", lambda tag: re.sub(r'( id="|href="#|url\(#)', rf"\1{name}", tag[0]), svg
    )
    return Markup("<svg" + re.sub(r">\n\s*", ">", svg))
