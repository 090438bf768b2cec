"""Write docs/api.md from the docstrings: python docs/make_api.py"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import foldwise as fw

PAGE = Path(__file__).with_name("api.md")
HEAD = "# API reference\n\nMade from the docstrings by `python docs/make_api.py`.\n"


def signature(name: str, target: Any) -> str:
    """Return a call with its defaults, leaving the types to the text below it."""
    found = inspect.signature(target)
    bare = [
        each.replace(annotation=each.empty)
        for each in found.parameters.values()
        if each.name != "self"
    ]
    text = name + str(found.replace(parameters=bare, return_annotation=found.empty))
    return "\n".join(textwrap.wrap(text, 96, subsequent_indent="    "))


def markdown(docstring: str) -> str:
    """Turn numpydoc's sections into headed lists."""
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring.replace("``", "`"), flags=re.M)
    parts = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            body = f"```pycon\n{body.strip()}\n```"
        elif title != "Notes":
            body = re.sub(r"^(\S.*)$", r"- `\1`", body.strip(), flags=re.M).replace(
                "\n    ", "\n  "
            )
        parts.append(f"**{title}**\n\n{body.strip()}")
    return "\n\n".join(parts)


def entries(name: str, target: Any, level: int = 3) -> Iterator[str]:
    yield f"{'#' * level} {name}"
    if callable(target) and not (isinstance(target, type) and issubclass(target, Exception)):
        yield f"```text\n{signature(name.rpartition('.')[2], target)}\n```"
    yield markdown(inspect.getdoc(target) or "")
    for member in vars(target) if isinstance(target, type) else ():
        if not member.startswith("_") and inspect.isroutine(method := getattr(target, member)):
            yield from entries(f"{name}.{member}", method, level + 1)


def page() -> str:
    parts = [HEAD.strip()]
    for module in (fw, fw.plot, fw.shortcuts, fw.testing):
        parts.append(f"## {module.__name__}")
        for name in module.__all__:
            if callable(target := getattr(module, name)):
                parts += entries(name, target)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
