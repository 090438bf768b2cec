"""How a finding tells the user to act, which depends on how the search was asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Advice:
    """Remedies for someone who wrote a grid in Python. A study's other searches override them."""

    # Whether the ranges are the user's own, so that a poor one is worth a warning.
    owns_ranges: ClassVar[bool] = True
    choose_simplest: ClassVar[str] = "; refit=foldwise.simplest chooses that way"

    def grid(self, proposal: Mapping[str, list[float]]) -> str:
        """Write the values to search next, ready to be pasted."""
        return str(proposal)

    def extend(self, proposal: Mapping[str, list[float]]) -> str:
        """Say how to search beyond the end of a range."""
        return f"Search next with {self.grid(proposal)}."

    def flat(self, proposal: Mapping[str, list[float]]) -> str:
        """Say what to do about scores that hardly vary, given any wider ranges."""
        if proposal:
            return f"The range spans less than a factor of ten. Try {self.grid(proposal)}."
        return "Keep the simplest, or try other hyperparameters or another model."
