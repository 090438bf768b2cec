"""Remedies for those who did not write their search in Python."""

from collections.abc import Mapping
from dataclasses import dataclass

from foldwise.analysis.checks.advice import Advice

# These try their whole path in every run, so a budget adds nothing.
_UNTUNED = ("linear", "neighbors")


class ConfigAdvice(Advice):
    """For a search in a config file, which is offered a line of TOML."""

    choose_simplest = ""

    def grid(self, proposal: Mapping[str, list[float]]) -> str:
        return "grid = { " + ", ".join(f"{k} = {values}" for k, values in proposal.items()) + " }"


@dataclass(frozen=True)
class CatalogueAdvice(Advice):
    """For a built-in family, which is offered no grid: the user wrote none."""

    family: str
    owns_ranges = False
    choose_simplest = ""

    def extend(self, proposal: Mapping[str, list[float]]) -> str:
        budget = "--budget or " * (self.family not in _UNTUNED)
        return f"To search beyond it, give {budget}a grid of your own with --config."

    def flat(self, proposal: Mapping[str, list[float]]) -> str:
        return "Tuning these settings further will not help."
