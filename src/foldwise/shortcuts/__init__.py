"""One fit answers many candidates.

A `Shortcut` receives several estimators of one exact type, which differ only in the
parameters it says may vary, and one fold's `Data`. It yields what each of them would
have returned had it been fitted alone, or raises `Decline`, and the engine fits plainly.
"""

from foldwise.shortcuts._base import (
    MEMORY_LIMIT,
    Data,
    Decline,
    Predicted,
    Shortcut,
    Transformed,
)
from foldwise.shortcuts._registry import register, shortcuts_for

__all__ = [
    "MEMORY_LIMIT",
    "Data",
    "Decline",
    "Predicted",
    "Shortcut",
    "Transformed",
    "register",
    "shortcuts_for",
]
