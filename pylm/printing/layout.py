"""A printout as parts (lines, vectors and grids), laid out as R's console does or as HTML."""

import html
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pylm.printing.numbers import format_numbers

T = TypeVar("T")

LINE_WIDTH = 80
# A result with more rows, columns or cells than these shows only its two ends.
_MOST_IN_A_ROW, _MOST_CELLS, _SHOWN_AT_EACH_END = 1_000, 100_000, 20
_GAP = "..."
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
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


def quoted_string(text: str) -> str:
    """The text as an R string constant."""
    return '"' + escaped(text).replace('"', '\\"') + '"'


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


def shown_positions(length: int, across: int = 1) -> list[int]:
    """The positions that are printed along one side of a result, whose other side has `across`."""
    is_short = length <= _MOST_IN_A_ROW and length * min(across, _MOST_IN_A_ROW) <= _MOST_CELLS
    if is_short or length <= 2 * _SHOWN_AT_EACH_END:
        return list(range(length))
    return [*range(_SHOWN_AT_EACH_END), *range(length - _SHOWN_AT_EACH_END, length)]


def _ends(items: Sequence[T], gap: T) -> list[T]:
    return [*items[:_SHOWN_AT_EACH_END], gap, *items[-_SHOWN_AT_EACH_END:]]


def omission(length: int, what: str) -> str:
    """The line under a result of which only the ends are shown."""
    return f" [ {length - 2 * _SHOWN_AT_EACH_END} of {length} {what} omitted ]"


@dataclass(frozen=True)
class NamedVector:
    """Cells under their names, wrapped at the line width.

    `length` is that of the whole vector, where only its `shown_positions` are given.
    """

    names: Sequence[str]
    cells: Sequence[str]
    gap: int = 1
    length: int | None = None

    def shortened(self) -> list["Part"]:
        length = self.length or len(self.cells)
        if len(shown_positions(length)) == length:
            return [self]
        ends = NamedVector(_ends(self.names, _GAP), _ends(self.cells, _GAP), self.gap)
        return [ends, omission(length, "entries")]

    def _rows(self) -> tuple[int, list[Sequence[str]]]:
        names = [escaped(name) for name in self.names]
        width = max(map(display_width, [*names, *self.cells]), default=0)
        per_line = max(1, LINE_WIDTH // (width + self.gap))
        starts = range(0, len(names), per_line)
        return width, [row[start : start + per_line] for start in starts for row in (names, self.cells)]

    def lines(self) -> list[str]:
        width, rows = self._rows()
        return ["".join(pad(text, width) + " " * self.gap for text in row) for row in rows]

    def html(self) -> str:
        rows = (_html_row(row, "td" if at % 2 else "th") for at, row in enumerate(self._rows()[1]))
        return f"<table>{''.join(rows)}</table>"


@dataclass(frozen=True)
class Grid:
    """A matrix of cells, given by column. Columns that pass the line width continue below.

    `shape` is that of the whole matrix, where only its `shown_positions` are given. `variables` name
    what the rows and the columns stand for, as in a table of counts.
    """

    row_names: Sequence[str]
    column_names: Sequence[str]
    columns: Sequence[Sequence[str]]
    right: bool = True
    gap: int = 1
    shape: tuple[int, int] | None = None
    variables: tuple[str, str] | None = None

    def shortened(self) -> list["Part"]:
        n_rows, n_columns = self.shape or (len(self.row_names), len(self.columns))
        rows, names, columns, notes = self.row_names, self.column_names, self.columns, []
        if len(shown_positions(n_rows, n_columns)) < n_rows:
            rows, columns = _ends(rows, _GAP), [_ends(column, "") for column in columns]
            notes.append(omission(n_rows, "rows"))
        if len(shown_positions(n_columns, n_rows)) < n_columns:
            names, columns = _ends(names, _GAP), _ends(columns, [""] * len(rows))
            notes.append(omission(n_columns, "columns"))
        return [replace(self, row_names=rows, column_names=names, columns=columns, shape=None), *notes]

    def _margin(self) -> list[str]:
        labels = pad_all(map(escaped, self.row_names))
        if not labels:
            return ["    "]
        if self.variables is None:
            return pad_all(["", *labels])
        title = escaped(self.variables[0])
        width = max(display_width(title), display_width(labels[0]) + 2)
        return [pad(title, width, right=False), *(pad(label, width) for label in labels)]

    def lines(self) -> list[str]:
        margin = self._margin()
        above = [" " * display_width(margin[0]) + escaped(self.variables[1])] if self.variables else []
        lines: list[str] = []
        current = margin
        for name, cells in zip(self.column_names, self.columns, strict=True):
            column = [" " * self.gap + text for text in pad_all(map(escaped, [name, *cells]), self.right)]
            if current is not margin and display_width(current[0] + column[0]) >= LINE_WIDTH:
                lines, current = lines + above + current, margin
            current = [start + cell for start, cell in zip(current, column, strict=True)]
        return lines + above + current

    def html(self) -> str:
        cells = zip(*self.columns, strict=True)
        rows = "".join(_html_row(row, "td", name) for name, row in zip(self.row_names, cells, strict=False))
        head = _html_row(self.column_names, "th", self.variables[0] if self.variables else "")
        head = _html_row(self.variables[1:], "th", "") + head if self.variables else head
        return f"<table><thead>{head}</thead><tbody>{rows}</tbody></table>"


Part = str | NamedVector | Grid
"""A string is one line, or several joined by newlines."""


def _labels_at(labels: Iterable[Any], positions: list[int]) -> list[str]:
    indexable = labels if isinstance(labels, Sequence | pd.Index) else list(labels)
    return [str(indexable[at]) for at in positions]


def number_vector(names: Iterable[Any], values: ArrayLike, digits: int = 7, gap: int = 1) -> NamedVector:
    """R's print of a named numeric vector."""
    numbers = np.asarray(values, dtype=float).ravel()
    shown = shown_positions(len(numbers))
    return NamedVector(_labels_at(names, shown), format_numbers(numbers[shown], digits), gap, len(numbers))


def number_grid(rows: Iterable[Any], columns: Iterable[Any], values: ArrayLike, digits: int = 7) -> Grid:
    """R's print of a numeric matrix or data frame, in which each column has its own format."""
    numbers = np.asarray(values, dtype=float)
    n_rows, n_columns = numbers.shape
    down, across = shown_positions(n_rows, n_columns), shown_positions(n_columns, n_rows)
    cells = [format_numbers(numbers[down, at], digits) for at in across]
    return Grid(_labels_at(rows, down), _labels_at(columns, across), cells, shape=(n_rows, n_columns))


def _bounded(parts: Iterable[Part]) -> list[Part]:
    return [piece for part in parts for piece in ([part] if isinstance(part, str) else part.shortened())]


def as_text(parts: Iterable[Part]) -> str:
    """The printout without its last newline, which `print` adds."""
    return "\n".join(part if isinstance(part, str) else "\n".join(part.lines()) for part in _bounded(parts))


def for_console(text: str) -> str:
    """The text as standard output can write it: failing that, with plain quotes and with escapes."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if not "‘’“”".encode(encoding, "ignore"):
        text = text.translate(_PLAIN_QUOTES)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def as_html(parts: Iterable[Part]) -> str:
    """The printout for a notebook, with all text escaped."""
    pieces: list[str] = []
    lines: list[str] = []
    for part in [*_bounded(parts), None]:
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
        return for_console(as_text(self.printout()))

    def _repr_html_(self) -> str:
        return as_html(self.printout())

    if not TYPE_CHECKING:  # a type checker would take any name for an attribute

        def __getattr__(self, name: str) -> Any:
            """R's `$` reads a list's members, and takes a name cut short, for which this gives a hint."""
            if not (name.startswith("_") or hasattr(type(self), name)):
                if isinstance(self, Mapping) and name in self:
                    return self[name]
                if longer := " or ".join(f"'{full}'" for full in dir(self) if full.startswith(name)):
                    raise AttributeError(f"Write '{name}' in full, as {longer}.", name=None)
            return object.__getattribute__(self, name)
