"""Results as text and as notebook HTML, both from the same paragraphs and table."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from math import isfinite
from typing import Any

from foldwise._output import printable
from foldwise._typing import Interval, Params

TextTable = Sequence[Sequence[str]]
KNOWN_GROUPS = "The folds divide groups, so the score holds for known groups only."


class Readable(ABC):
    """A result that prints well in a terminal and in a notebook."""

    @abstractmethod
    def blocks(self) -> list[str | TextTable]:
        """Return paragraphs, and tables whose first row is the header."""

    def __repr__(self) -> str:
        texts = (b if isinstance(b, str) else text_table(b) for b in self.blocks())
        return printable("\n\n".join(texts))

    def _repr_html_(self) -> str:
        parts = (
            "<p>" + escape(block).replace("\n", "<br>") + "</p>"
            if isinstance(block, str)
            else _html_table(block)
            for block in self.blocks()
        )
        # The classes keep notebooks from reading dollar signs as mathematics.
        return f'<div class="foldwise tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def text_table(table: TextTable) -> str:
    """Return a table in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def _html_table(table: TextTable) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        tagged = (f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(tagged)}</tr>"

    body = "".join(row(cells, "td") for cells in table[1:])
    return f"<table><thead>{row(table[0], 'th')}</thead><tbody>{body}</tbody></table>"


def number(value: float) -> str:
    """Write a score with three decimals, or in significant digits if it is far from one."""
    if value == 0 or 0.01 <= abs(value) < 100:
        return f"{value:.3f}"
    return (
        f"{value:,.0f}"
        if 1e3 <= abs(value) < 1e12
        else f"{value:.4g}"
        if abs(value) > 1
        else f"{value:.2g}"
    )


def mean_and_std(mean: float, std: float) -> str:
    """Write a mean over folds, which never appears without its standard deviation."""
    return f"{number(mean)} ± {number(std)}"


def span(interval: Interval) -> str:
    """Write an interval."""
    return " to ".join(map(number, interval)) if all(map(isfinite, interval)) else "unknown"


def beside_constant(baseline: float | None, interval: Interval) -> str:
    """Write a further sentence that sets the best score's interval beside a constant's score."""
    if baseline is None:
        return ""
    doubt = ", which is not shown to be beaten" * (interval[0] <= baseline)
    return f" A constant prediction scores {number(baseline)}{doubt}."


def settings(params: Params) -> str:
    """Write a candidate's parameters."""

    def value(item: object) -> str:
        return f"{item:.4g}" if isinstance(item, float) else str(item)

    return ", ".join(f"{k}={value(v)}" for k, v in params.items()) or "the estimator as given"


def json_ready(value: object) -> Any:
    """Replace the numbers that JSON lacks with None, and tuples with lists."""
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value
