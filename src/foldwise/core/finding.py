"""One thing worth knowing about the data or about a search."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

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
    """

    code: str
    severity: Severity
    message: str
    columns: list[str] = field(default_factory=list)
    params: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the finding as JSON-ready data."""
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.severity} [{self.code}] {self.message}"
