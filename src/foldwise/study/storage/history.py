"""Everything that a study's ledger held at one moment, and the verdict on it."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.analysis.verdict import Verdict, judge
from foldwise.analysis.wording import number
from foldwise.core.finding import Finding
from foldwise.core.results.archive import load_results
from foldwise.core.results.joining import concatenate
from foldwise.core.results.results import SearchResults
from foldwise.engine.problem import Fold
from foldwise.study.searches import advice
from foldwise.study.storage.folder import Fields, Ledger


@dataclass(frozen=True)
class History:
    """The searches and the openings of the test set, the oldest first."""

    searches: dict[str, Fields]
    parts: list[SearchResults]
    openings: list[Fields]
    nested: dict[str, Fields]

    @classmethod
    def read(cls, ledger: Ledger, folds: list[Fold], known: "History | None") -> "History":
        """Read a ledger. Searches never change, so those already known are not read again."""
        searches, parts = ledger.all("search"), list(known.parts if known else ())
        for key in list(searches)[len(parts) :]:
            evidence = load_results(io.BytesIO(ledger.arrays("search", key)))
            parts.append(replace(evidence, folds=folds))
        history = cls(searches, parts, list(ledger.all("test").values()), ledger.all("nested"))
        if known and len(known.parts) == len(parts):
            vars(history).update({k: v for k, v in vars(known).items() if k.startswith("_")})
        return history

    @cached_property
    def _joined(self) -> SearchResults:
        return concatenate(self.parts)

    @cached_property
    def _distinct(self) -> tuple[SearchResults, Any]:
        return _without_repeats(self._joined)

    @cached_property
    def _judged(self) -> Verdict:
        verdict, family = judge(self.evidence), self.evidence.families[self.evidence.winner]
        entry = self.searches[self.winning_key]
        if entry.get("catalogue"):
            return replace(verdict, findings=advice.for_catalogue(verdict.findings, family))
        if entry["flags"]:
            return replace(verdict, findings=advice.for_config(verdict.findings))
        return verdict

    @property
    def evidence(self) -> SearchResults:
        """Every candidate ever tried, once."""
        return self._distinct[0]

    @property
    def winning_key(self) -> str:
        """The key of the search that found the winner."""
        return list(self.searches)[int(self._joined.searches[self._joined.winner])]

    def position_of(self, key: str) -> int:
        """Return where a search's winner is in `evidence`."""
        index = list(self.searches).index(key)
        start = sum(len(part.params) for part in self.parts[:index])
        return int(self._distinct[1][start + self.parts[index].winner])

    @property
    def current_opening(self) -> Fields | None:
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
        return replace(
            self._judged, findings=sorted(findings, key=lambda f: f.severity != "warning")
        )


def _without_repeats(evidence: SearchResults) -> tuple[SearchResults, Any]:
    """Drop the candidates that another search also scored. Also return each one's new position."""
    twin, scores = np.arange(len(evidence.params)), evidence.scores
    done = evidence.done & ~evidence.failed  # a fit that once timed out may have finished since
    seen: dict[str, list[int]] = {}
    for i in np.argsort(-done.sum(axis=1), kind="stable").tolist():
        alike = seen.setdefault(json.dumps([evidence.families[i], evidence.params[i]]), [])
        own = scores[i, done[i]]
        same = (j for j in alike if np.allclose(scores[j, done[i]], own, 1e-9, 0, equal_nan=True))
        twin[i] = next((j for j in same if evidence.searches[j] != evidence.searches[i]), i)
        alike += [i] * bool(twin[i] == i)
    kept, places = np.unique(twin, return_inverse=True)
    if len(kept) == len(twin):
        return evidence, places
    fewer = replace(evidence, winner=0).reordered(kept)
    return replace(fewer, winner=int(places[evidence.winner])), places
