"""Results go to standard output; progress, warnings and errors to standard error."""

import json
import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from foldwise._output import printable

if TYPE_CHECKING:
    from foldwise.analysis.wording import TextTable


_NARROWEST_COLUMN = 20


def say(text: str, stream: TextIO | None = None) -> None:
    """Print a line, by default on standard error."""
    stream = stream or sys.stderr
    encoding = stream.encoding or "utf-8"
    text = printable(text)
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def show(blocks: Sequence["str | TextTable"], stream: TextIO | None = None) -> None:
    """Print paragraphs and tables, wrapped if a person is reading."""
    from foldwise.analysis.wording import text_table

    stream = stream or sys.stdout
    for block in blocks:
        if isinstance(block, str):
            text = _wrapped(block, stream)
        else:
            before_last = list(zip(*block, strict=True))[:-1]
            indent = sum(max(map(len, column)) + 2 for column in before_last)
            text = _wrapped(text_table(block), stream, indent)
        say(f"{text}\n", stream)


def complain(text: str) -> None:
    """Print an error or a warning, wrapped if a person is reading."""
    say(_wrapped(text, sys.stderr))


def _wrapped(text: str, stream: TextIO, indent: int = 0) -> str:
    """Break lines between words. A table's last column, at ``indent``, goes on under itself."""
    width = min(shutil.get_terminal_size().columns, 100)
    if not stream.isatty() or indent > width - _NARROWEST_COLUMN:
        return text
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent=" " * indent, break_on_hyphens=False, break_long_words=False
    )
    return "\n".join(map(wrapper.fill, text.split("\n")))


def show_json(data: object) -> None:
    """Print one JSON object."""
    print(json.dumps(data, indent=2, allow_nan=False), flush=True)


def show_warning(message: object, *_: object, **__: object) -> None:
    """Print a warning without the place in the code that gave it."""
    text = str(message).strip().splitlines()[0] if str(message).strip() else ""
    complain(text if text.startswith(("warning [", "note [")) else f"warning: {text}")
