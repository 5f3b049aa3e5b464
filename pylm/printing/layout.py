"""A printout as parts (lines, vectors and grids), laid out as R's console does or as HTML."""

import html
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pylm.printing.numbers import format_numbers

LINE_WIDTH = 80
_ESCAPES = {sign: "\\" + letter for sign, letter in zip("\\\n\t\r\a\b\f\v", "\\ntrabfv", strict=True)}


def display_width(text: str) -> int:
    """The terminal columns that the text takes: two for CJK characters, none for combining marks."""
    if text.isascii():
        return len(text)
    visible = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in visible)


def escaped(text: str) -> str:
    """The text with backslashes and control characters spelt out, as R prints strings."""
    if text.isprintable() and "\\" not in text:
        return text

    def spelt(letter: str) -> str:
        if letter in _ESCAPES or unicodedata.category(letter) != "Cc":
            return _ESCAPES.get(letter, letter)
        return f"\\{ord(letter):03o}" if letter.isascii() else f"\\u{ord(letter):04x}"

    return "".join(map(spelt, text))


def pad(text: str, width: int, right: bool = True) -> str:
    """The text filled with spaces to a display width."""
    spaces = " " * (width - display_width(text))
    return spaces + text if right else text + spaces


def pad_all(texts: Iterable[str], right: bool = False) -> list[str]:
    """The texts at one width, as R's `format` gives strings."""
    texts = list(texts)
    width = max(map(display_width, texts), default=0)
    return [pad(text, width, right) for text in texts]


def _html_row(cells: Iterable[str], tag: str, label: str | None = None) -> str:
    start = "" if label is None else f'<th style="text-align:left">{html.escape(label)}</th>'
    body = "".join(f'<{tag} style="text-align:right">{html.escape(cell.strip())}</{tag}>' for cell in cells)
    return f"<tr>{start}{body}</tr>"


@dataclass(frozen=True)
class NamedVector:
    """Cells under their names, wrapped at the line width."""

    names: Sequence[str]
    cells: Sequence[str]
    gap: int = 1

    def lines(self) -> list[str]:
        names = [escaped(name) for name in self.names]
        width = max(map(display_width, [*names, *self.cells]), default=0)
        per_line = max(1, LINE_WIDTH // (width + self.gap))
        return [
            "".join(pad(text, width) + " " * self.gap for text in row[start : start + per_line])
            for start in range(0, len(names), per_line)
            for row in (names, self.cells)
        ]

    def html(self) -> str:
        return f"<table>{_html_row(self.names, 'th')}{_html_row(self.cells, 'td')}</table>"


@dataclass(frozen=True)
class Grid:
    """A matrix of cells, given by column. Columns that pass the line width continue below."""

    row_names: Sequence[str]
    column_names: Sequence[str]
    columns: Sequence[Sequence[str]]
    right: bool = True
    gap: int = 1

    def lines(self) -> list[str]:
        margin = pad_all(["", *map(escaped, self.row_names)]) if len(self.row_names) else ["    "]
        lines: list[str] = []
        current = margin
        for name, cells in zip(self.column_names, self.columns, strict=True):
            column = [" " * self.gap + text for text in pad_all(map(escaped, [name, *cells]), self.right)]
            if current is not margin and display_width(current[0] + column[0]) >= LINE_WIDTH:
                lines, current = lines + current, margin
            current = [start + cell for start, cell in zip(current, column, strict=True)]
        return lines + current

    def html(self) -> str:
        cells = zip(*self.columns, strict=True)
        rows = "".join(_html_row(row, "td", name) for name, row in zip(self.row_names, cells, strict=False))
        return f"<table><thead>{_html_row(self.column_names, 'th', '')}</thead><tbody>{rows}</tbody></table>"


Part = str | NamedVector | Grid
"""A string is one line, or several joined by newlines."""


def number_vector(names: Iterable[Any], values: ArrayLike, digits: int = 7, gap: int = 1) -> NamedVector:
    """R's print of a named numeric vector."""
    return NamedVector([str(name) for name in names], format_numbers(values, digits), gap)


def number_grid(rows: Iterable[Any], columns: Iterable[Any], values: ArrayLike, digits: int = 7) -> Grid:
    """R's print of a numeric matrix or data frame, in which each column has its own format."""
    cells = [format_numbers(column, digits) for column in np.asarray(values, dtype=float).T]
    return Grid([str(row) for row in rows], [str(column) for column in columns], cells)


def as_text(parts: Iterable[Part]) -> str:
    """The printout without its last newline, which `print` adds."""
    return "\n".join(part if isinstance(part, str) else "\n".join(part.lines()) for part in parts)


def as_html(parts: Iterable[Part]) -> str:
    """The printout for a notebook, with all text escaped."""
    pieces: list[str] = []
    lines: list[str] = []
    for part in [*parts, None]:
        if isinstance(part, str):
            lines.append(part)
            continue
        if text := "\n".join(lines).strip("\n"):
            pieces.append(f"<pre>{html.escape(text)}</pre>")
        lines = []
        if part is not None:
            pieces.append(part.html())
    # The classes stop notebooks from typesetting the text between two dollar signs.
    return f'<div class="pylm tex2jax_ignore mathjax_ignore">{"".join(pieces)}</div>'


class Printable:
    """A result that prints as it does in R. Subclasses supply `printout`."""

    def printout(self) -> list[Part]:
        """The lines and tables that make up the printed form."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.printout())

    def _repr_html_(self) -> str:
        return as_html(self.printout())
