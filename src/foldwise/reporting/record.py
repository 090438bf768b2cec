"""What a report is made from: plain data, from a search or from a study."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from foldwise._typing import Interval

if TYPE_CHECKING:
    from foldwise._typing import Array
    from foldwise.analysis.verdict import Verdict
    from foldwise.core.results.results import SearchResults
    from foldwise.reporting.diagnostics import Diagnostics
    from foldwise.table import Design


@dataclass(frozen=True)
class TestRecord:
    """One time that the sealed test set was scored.

    Attributes
    ----------
    score : float
    interval : pair of float
    candidate : int
        The position in the results of the model that was scored.
    diagnostics : Diagnostics or None
    remark : str
        How the score compares with the estimate, unless a finding says that.
    """

    score: float
    interval: Interval
    candidate: int
    diagnostics: Diagnostics | None = None
    remark: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyRecord:
    """What a study knows beyond its searches.

    Attributes
    ----------
    name : str
    design : Design
    train_rows, sealed_rows : ndarray
        Positions among the rows read. The results's folds index `train_rows`.
    searches : list of str
        One line for each search made, in the order of ``SearchResults.searches``.
    preparation : list of str
        What the winner does to the columns inside each fold, a line for each step.
    nested : (float, pair of float) or None
        The estimate and interval from nesting the search that found the winner.
    openings : list of TestRecord
        The first one first; empty while the test set is sealed.
    """

    name: str
    design: Design
    train_rows: Array
    sealed_rows: Array
    searches: list[str] = field(default_factory=list)
    preparation: list[str] = field(default_factory=list)
    nested: tuple[float, Interval] | None = None
    openings: list[TestRecord] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """Everything that a report or a figure shows. ``Study.record()`` returns one.

    Attributes
    ----------
    results : SearchResults
        Every candidate tried, with the folds.
    verdict : Verdict
        With every finding to show, those about a study's data included.
    model : str
        The winner as code, such as its ``repr``.
    recipe : dict of str to str
        What it takes to run this again: the command, the data's checksum, library versions.
    study : StudyRecord or None
    branches : ndarray of shape (candidates,), or None
        Which of a list of grids each candidate came from.
    """

    results: SearchResults
    verdict: Verdict
    model: str = ""
    recipe: dict[str, str] = field(default_factory=dict)
    study: StudyRecord | None = None
    branches: Array | None = None
