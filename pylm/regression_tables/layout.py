"""A table of models, before it is written in any format."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

_MOST_EXTRA_DECIMALS = 3


class Span(NamedTuple):
    """A piece of text, which each format escapes. Markup comes only from `style`."""

    text: str
    style: Literal["plain", "number", "raised", "italic"] = "plain"


Phrase = Sequence[Span]


class Cell(NamedTuple):
    """`width` is the number of columns that it spans."""

    phrase: Phrase = ()
    width: int = 1


Row = Sequence[Cell]
"""The first cell is the row's label."""


@dataclass(frozen=True)
class TableContents:
    """`caption` stands over all the models, and each of `entries` is the rows of one coefficient."""

    n_models: int
    title: str
    label: str
    caption: str
    headings: Sequence[Row]
    entries: Sequence[Sequence[Row]]
    statistics: Sequence[Row]
    notes: Sequence[Phrase]
    spaced: bool

    @property
    def body(self) -> list[Row]:
        """The coefficients, each followed by an empty row if `spaced`."""
        gap = [[Cell()] * (self.n_models + 1)] * self.spaced
        return [row for entry in self.entries for row in (*entry, *gap)]


def plain(text: object, width: int = 1) -> Cell:
    return Cell([Span(str(text))], width)


def number(value: float, digits: int) -> Span:
    """A number to `digits` decimals, or to as many as it takes not to look like zero."""
    if not math.isfinite(value):
        return Span("NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf", "number")
    for decimals in range(digits, digits + _MOST_EXTRA_DECIMALS + 1):
        if value == 0 or round(value, decimals) != 0:
            return Span(f"{value + 0.0:,.{decimals}f}", "number")
    return Span(f"{value:.1e}", "number")
