"""Users' names and values as labels: short, literal, and in a font that has their letters."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from foldwise._typing import Params


def label(value: object, width: int = 24) -> str:
    """Write a value on one line, cutting out its middle if it is wider than `width` letters."""
    text = _compact(value) if isinstance(value, float) else str(value)
    if len(text) > 2 * width:
        text = text[:width] + text[-width:]
    text = "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
    if breadth(text) <= width:
        return text
    head = sum(end <= width * 0.6 for end in accumulate(map(breadth, text)))
    tail = sum(end < width * 0.4 for end in accumulate(map(breadth, reversed(text))))
    return f"{text[:head]}…{text[len(text) - tail :]}"


def breadth(text: str) -> int:
    """Count letters, the wide ones twice."""
    return sum(1 + (c in "MW" or unicodedata.east_asian_width(c) in "WF") for c in text)


def _compact(value: float) -> str:
    text = f"{value:.0f}" if 100 <= abs(value) < 1e5 else f"{value:.3g}"
    return text.replace("e-0", "e-").replace("e+0", "e")


def distinct_labels(values: Sequence[object], width: int = 24) -> list[str]:
    """Label values, with more digits or with a number where they would otherwise look alike."""
    labels = [label(value, width) for value in values]
    for digits in (4, 6, 10):
        if len(set(labels)) < len(labels):
            labels = [
                label(f"{v:.{digits}g}" if isinstance(v, float) else v, width) for v in values
            ]
    if len(set(labels)) < len(labels):
        labels = [f"{text} ({i})" for i, text in enumerate(labels, 1)]
    return labels


def settings(params: Params, names: dict[str, str]) -> str:
    """Write those of a candidate's parameters that are named, by their short names."""
    shown = (name for name in names if name in params)
    return ", ".join(f"{label(names[name], 20)}={label(params[name], 20)}" for name in shown)


def keep_literal(ax: Axes) -> None:
    """Stop text from being read as mathematics, and find fonts for other scripts."""
    for text in ax.findobj(Text):
        text.set_parse_math(False)
        text.set_usetex(False)
        if not text.get_text().isascii():
            own = font_manager.findfont(text.get_fontproperties())
            font, letters = font_manager.get_font(own), set(text.get_text()) - {"\n"}
            lacking = {_family_with(c) for c in letters if not font.get_char_index(ord(c))}
            text.set_fontfamily([*text.get_fontfamily(), *sorted(filter(None, lacking))])


@lru_cache(maxsize=4096)
def _family_with(letter: str) -> str | None:
    return next((name for name, font in _fonts() if font.get_char_index(ord(letter))), None)


@lru_cache(maxsize=1)
def _fonts() -> list[tuple[str, FT2Font]]:
    files = {entry.name: entry.fname for entry in font_manager.fontManager.ttflist}
    fonts = []
    for name in sorted(files, key=lambda name: ("Sans" not in name, name)):
        with suppress(OSError, RuntimeError):  # matplotlib's list can outlive a font.
            fonts += [] if name.startswith("Last Resort") else [(name, FT2Font(files[name]))]
    return fonts


class CellText(Text):
    """Text in the middle of a unit cell, which shrinks to fit it."""

    def __init__(self, x: int, y: int, text: str, color: str) -> None:
        super().__init__(
            x, y, text, color=color, ha="center", va="center_baseline", in_layout=False
        )
        self._largest = 0.9 * float(self.get_fontsize())

    def draw(self, renderer: RendererBase) -> None:
        """Draw at the size that the finished layout allows."""
        corner, opposite = self.get_transform().transform([(0, 0), (1, 1)])
        width, height = abs(opposite - corner) / renderer.points_to_pixels(1)
        fits = min(self._largest, 1.45 * width / len(self.get_text()), 0.6 * height)
        self.set_fontsize(max(round(fits, 1), 1))
        super().draw(renderer)
