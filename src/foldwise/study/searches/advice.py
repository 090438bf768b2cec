"""Reword the advice on a grid, which is Python, for those who did not search from Python."""

import re
from dataclasses import replace

from foldwise.core.finding import Finding

# These try their whole ladder in every run, so a budget adds nothing.
_UNTUNED = ("linear", "neighbors")


def for_catalogue(findings: list[Finding], family: str) -> list[Finding]:
    """Keep the evidence, but no remedy that edits a grid: the user wrote none."""
    budget = "--budget or " * (family not in _UNTUNED)
    remedies = {
        "grid-edge": f"To search beyond it, give {budget}a grid of your own with --config.",
        "flat-grid": "Tuning these settings further will not help.",
    }

    def reworded(finding: Finding) -> Finding:
        if not (remedy := remedies.get(finding.code)):
            return _without_refit(finding)
        message = f"{finding.message.partition('. ')[0]}. {remedy}"
        return replace(finding, severity="note", message=message)

    return [reworded(each) for each in findings if each.code != "inert-parameter"]


def for_config(findings: list[Finding]) -> list[Finding]:
    """Spell each proposed grid as a line of TOML."""

    def line(grid: re.Match[str]) -> str:
        return "grid = { " + re.sub(r"'(\w+)':", r"\1 =", grid[1]) + " }"

    return [
        replace(each, message=re.sub(r"\{('\w+': \[.*\])\}(?=\.$)", line, each.message))
        for each in map(_without_refit, findings)
    ]


def _without_refit(finding: Finding) -> Finding:
    return replace(finding, message=re.sub(r"; refit=.*", ".", finding.message))
