"""A table, before it is written in any format."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

_MOST_EXTRA_DECIMALS = 3


class Latex(str):
    r"""A label that goes into LaTeX as it is. The other formats show `text`, or else the source, as text.

    Examples
    --------
    >>> print(Latex(r"Area (m$^2$)", "Area (m²)"))
    Area (m²)
    """

    source: str

    def __new__(cls, source: str, text: str | None = None) -> "Latex":
        label = super().__new__(cls, source if text is None else text)
        label.source = source
        return label


class Span(NamedTuple):
    """A piece of text, which each format escapes. Markup comes only from `style`, or from a `Latex`."""

    text: str
    style: Literal["plain", "number", "raised", "italic"] = "plain"


Phrase = Sequence[Span]


class Cell(NamedTuple):
    """`width` is the number of columns that it spans."""

    phrase: Phrase = ()
    width: int = 1


Row = Sequence[Cell]
"""The first cell is the row's label."""


@dataclass(frozen=True, kw_only=True)
class TableContents:
    """`caption` stands over all the columns, and each of `entries` is the rows of one coefficient.

    Each of `sections` comes under a rule. `header`, `align` and `font_size` are for LaTeX.
    """

    headings: Sequence[Row]
    entries: Sequence[Sequence[Row]]
    sections: Sequence[Sequence[Row]] = ()
    notes: Sequence[Phrase]
    title: str
    label: str
    caption: str = ""
    spaced: bool = False
    is_of_data: bool = False
    header: bool
    align: bool
    font_size: str | None

    @property
    def n_columns(self) -> int:
        """Beside that of the labels."""
        return sum(cell.width for cell in self.headings[0]) - 1

    @property
    def body(self) -> list[Row]:
        """The coefficients, each followed by an empty row if `spaced`."""
        gap = [[Cell()] * (self.n_columns + 1)] * self.spaced
        return [row for entry in self.entries for row in (*entry, *gap)]


def label_of(given: object) -> str:
    """As text, but a `Latex` stays one."""
    return given if isinstance(given, str) else "" if given is None else str(given)


def plain(text: object, width: int = 1) -> Cell:
    return Cell([Span(label_of(text))], width)


def number(value: float, digits: int) -> Span:
    """A number to `digits` decimals, or to as many as it takes not to look like zero."""
    if not math.isfinite(value):
        return Span("NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf", "number")
    for decimals in range(digits, digits + _MOST_EXTRA_DECIMALS + 1):
        if value == 0 or round(value, decimals) != 0:
            return Span(f"{value + 0.0:,.{decimals}f}", "number")
    return Span(f"{value:.1e}", "number")
