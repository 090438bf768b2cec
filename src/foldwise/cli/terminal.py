"""Results go to standard output; progress, warnings and errors to standard error."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import Any, TextIO

# A cell or a column's name must not be able to steer the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str, stream: TextIO | None = None) -> None:
    """Print a line, by default on standard error."""
    stream = stream or sys.stderr
    encoding = stream.encoding or "utf-8"
    text = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def show(blocks: Sequence[Any], stream: TextIO | None = None) -> None:
    """Print paragraphs and tables, wrapped if a person is reading."""
    from foldwise.analysis.wording import _text_table as text_table

    stream = stream or sys.stdout
    for block in blocks:
        if not isinstance(block, str):
            block = text_table(block)
        elif stream.isatty():
            width = min(shutil.get_terminal_size().columns, 100)
            lines = (
                textwrap.fill(line, width, break_on_hyphens=False) for line in block.split("\n")
            )
            block = "\n".join(lines)
        say(f"{block}\n", stream)


def show_json(data: Any) -> None:
    """Print one JSON object."""
    print(json.dumps(data, indent=2, allow_nan=False), flush=True)


def show_warning(message: Any, *_: Any, **__: Any) -> None:
    """Print a warning without the place in the code that gave it."""
    text = str(message).strip().splitlines()[0] if str(message).strip() else ""
    say(text if text.startswith(("warning [", "note [")) else f"warning: {text}")
