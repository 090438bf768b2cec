"""One thing worth knowing about the data or about a search."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Literal

from foldwise._output import printable
from foldwise._typing import Json

Severity = Literal["note", "warning"]


@dataclass(frozen=True)
class Finding:
    """An observation, with its evidence and its remedy.

    Attributes
    ----------
    code : str
        A stable name, such as ``"grid-edge"``.
    severity : {"note", "warning"}
        Healthy data and a well-posed search give nothing above a note.
    message : str
        The evidence in numbers, then the remedy.
    columns, params : list of str
        The columns or the parameters concerned.
    proposal : dict
        The values to search next, by parameter, where the remedy is another grid.
    """

    code: str
    severity: Severity
    message: str
    columns: list[str] = field(default_factory=list)
    params: list[str] = field(default_factory=list)
    proposal: dict[str, list[float]] = field(default_factory=dict)

    def to_dict(self) -> Json:
        """Return the finding as JSON-ready data."""
        return {key: value for key, value in asdict(self).items() if key != "proposal" or value}

    def __str__(self) -> str:
        return printable(f"{self.severity} [{self.code}] {self.message}")


def warnings_first(findings: Iterable[Finding | None]) -> list[Finding]:
    """Sort findings by severity, leaving out the checks that found nothing."""
    return sorted(filter(None, findings), key=lambda finding: finding.severity != "warning")
