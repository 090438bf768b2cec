"""The command line: argument parsing and terminal output only."""

from foldwise.cli.commands import main

__all__ = ["main"]
