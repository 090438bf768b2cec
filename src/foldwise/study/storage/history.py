"""Everything that a study's ledger held at one moment, and the verdict on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from foldwise._typing import Indices, Json
from foldwise.analysis.checks.advice import Advice
from foldwise.analysis.verdict import Verdict, judge
from foldwise.analysis.wording import number
from foldwise.core.cv.plan import CVPlan
from foldwise.core.finding import Finding, warnings_first
from foldwise.core.results.archive import load_results
from foldwise.core.results.joining import concatenate, without_repeats
from foldwise.core.results.results import SearchResults
from foldwise.study.searches.advice import CatalogueAdvice, ConfigAdvice
from foldwise.study.storage.folder import Ledger


@dataclass(frozen=True)
class History:
    """The searches and the openings of the test set, the oldest first."""

    searches: dict[str, Json]
    parts: list[SearchResults]
    openings: list[Json]
    nested: dict[str, Json]

    @classmethod
    def read(cls, ledger: Ledger, cv: CVPlan, known: "History | None") -> "History":
        """Read a ledger. Searches never change, so those already known are not read again."""
        searches, parts = ledger.all("search"), list(known.parts if known else ())
        parts += [
            load_results(ledger.arrays("search", k), cv) for k in list(searches)[len(parts) :]
        ]
        history = cls(searches, parts, list(ledger.all("test").values()), ledger.all("nested"))
        if known and len(known.parts) == len(parts):
            vars(history).update({k: v for k, v in vars(known).items() if k.startswith("_")})
        return history

    @cached_property
    def _joined(self) -> SearchResults:
        return concatenate(self.parts)

    @cached_property
    def _distinct(self) -> tuple[SearchResults, Indices]:
        return without_repeats(self._joined)

    @cached_property
    def _judged(self) -> Verdict:
        entry, advice = self.searches[self.winning_key], Advice()
        if entry.get("catalogue"):
            advice = CatalogueAdvice(self.results.families[self.results.winner])
        elif entry["flags"]:
            advice = ConfigAdvice()
        return judge(self.results, advice=advice)

    @property
    def results(self) -> SearchResults:
        """Every candidate ever tried, once."""
        return self._distinct[0]

    @property
    def winning_key(self) -> str:
        """The key of the search that found the winner."""
        return list(self.searches)[int(self._joined.searches[self._joined.winner])]

    def position_of(self, key: str) -> int:
        """Return where a search's winner is in `results`."""
        index = list(self.searches).index(key)
        start = sum(len(part.params) for part in self.parts[:index])
        return int(self._distinct[1][start + self.parts[index].winner])

    @property
    def current_opening(self) -> Json | None:
        """The test result, unless a search has been made since."""
        current = self.openings and self.openings[-1]["searches"] == len(self.searches)
        return self.openings[-1] if current else None

    def reopening(self) -> list[Finding]:
        """Report searches that were made after the test set was seen."""
        if not self.openings or not (later := len(self.searches) - self.openings[0]["searches"]):
            return []
        message = (
            f"The test set was seen before {later} of the {len(self.searches)} searches, so "
            f"later scores may flatter. The first test score, {number(self.openings[0]['score'])}, "
            "is the one to report; only fresh rows can test a later choice."
        )
        return [Finding("test-reopened", "warning", message)]

    def verdict(self, about_data: Sequence[Finding] = ()) -> Verdict:
        """Return the verdict, with what the test set has shown."""
        tested = [Finding(**each) for each in (self.current_opening or {}).get("findings", ())]
        findings = [*about_data, *self.reopening(), *tested, *self._judged.findings]
        return replace(self._judged, findings=warnings_first(findings))
