"""The report: one HTML file that needs nothing else."""

import base64
import hashlib
import os
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from foldwise._output import replacing
from foldwise._typing import FilePath, Samples
from foldwise.analysis.wording import number
from foldwise.errors import InputError
from foldwise.reporting.page import prose
from foldwise.reporting.page.listing import candidate_table
from foldwise.reporting.record import Record
from foldwise.reporting.sources import record_of

# For the figures and the table. With the words, the page stays under 3 MB.
_MAX_BYTES = 2_500_000


def report(
    search: object,
    path: FilePath,
    X: Samples | None = None,
    y: Samples | None = None,
    *,
    groups: Samples | None = None,
) -> Path:
    """Write the verdict, the figures and every candidate to one HTML file that works offline.

    Parameters
    ----------
    search : fitted search or Study
        A search may be scikit-learn's. Nothing of a sealed test set is shown, and no raw rows.
    path : path
        Ends in ``.html``. An earlier file is replaced only by a complete one.
    X, y, groups : array-like, optional
        A search's data, to have them checked as `verdict` does.

    Returns
    -------
    Path
    """
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (
        ".html",
        ".htm",
    ):
        raise InputError(f"{path!s:.200} is no name for a web page. Pass one that ends in .html.")
    path = Path(path).expanduser()
    page = _page(record_of(search, X, y, groups))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_bytes(page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another.") from None
    return path


def summary_html(record: Record) -> str:
    """Return the verdict, the three scores and the findings, for a notebook."""
    return _render("summary.html", record)


def _page(record: Record) -> str:
    from foldwise.reporting.page.gallery import figures_by_section

    script = (files(__package__) / "templates" / "table.js").read_text("utf-8")
    figures = figures_by_section(record)
    taken = sum(len(each.svg.encode()) for section in figures.values() for each in section)
    table, n_listed = candidate_table(record, max(_MAX_BYTES - taken, 100_000))
    return _render(
        "page.html",
        record,
        drawn=figures,
        methods=prose.methods(record),
        table=table,
        n_listed=n_listed,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _render(template: str, record: Record, **more: object) -> str:
    return (
        _templates()
        .get_template(template)
        .render(
            record=record,
            verdict=record.verdict,
            study=record.study,
            winner=prose.winner(record),
            scores=prose.scores(record),
            findings=record.verdict.findings,
            **more,
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"score": number, "of": prose.count}
    return templates
