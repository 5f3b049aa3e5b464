"""The table of estimates, intervals and tests, with emmeans' notes and its way of printing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.emmeans.drawing import draw_intervals
from pylm.errors import PylmValueError
from pylm.printing.layout import Grid, Part, Printable, pad_all
from pylm.printing.numbers import format_numbers, round_half_even, signif, zapsmall

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ASYMPTOTIC_NAMES = {"lower.CL": "asymp.LCL", "upper.CL": "asymp.UCL", "t.ratio": "z.ratio"}
NO_CONTRASTS = 'No contrasts were asked for. Use pairs() or contrast(), or specs such as "pairwise ~ a".'
# Both were found by bisection on R's printouts. They count how many standard errors the far end of
# estimate ± 2 SE lies from zero. A fourth digit is shown past the first, and one more at each tenfold.
_ERRORS_FOR_FOUR_DIGITS = 390.895
_ERRORS_OF_A_CONSTANT = 8e8


def groups_of(table: pd.DataFrame, by: Sequence[str]) -> list[np.ndarray]:
    """The positions of the rows of each group. The first of `by` varies fastest."""
    if not by:
        return [np.arange(len(table))]
    numbers = table.groupby(list(by)[::-1], observed=True).ngroup().to_numpy()
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])


def _zapped(values: pd.Series) -> np.ndarray:
    numbers = values.to_numpy(float, copy=True)
    finite = np.isfinite(numbers)
    numbers[finite] = zapsmall(numbers[finite])
    return numbers


def _digits(numbers: pd.DataFrame) -> int:
    """Enough to tell the most precise estimate from the ends of its interval, and at least three."""
    if "SE" not in numbers:
        return 7
    with np.errstate(all="ignore"):
        distances = np.abs(_zapped(numbers.iloc[:, 0])) / signif(_zapped(numbers["SE"]), 3) + 2
    farthest = distances[distances <= _ERRORS_OF_A_CONSTANT].max(initial=_ERRORS_FOR_FOUR_DIGITS)
    return 3 + math.ceil(math.log10(farthest / _ERRORS_FOR_FOUR_DIGITS))


def _three_decimals(values: np.ndarray) -> list[str]:
    rounded = round_half_even(values, 3)
    return [f"{own + 0.0:.3f}" if math.isfinite(own) else format_numbers([own])[0] for own in rounded]


def _number_cells(numbers: pd.DataFrame, name: str, digits: int) -> list[str]:
    values = _zapped(numbers[name])
    match name:
        case "p.value":
            shown = zip(values, round_half_even(values, 4), strict=True)
            return ["NA" if math.isnan(p) else "<0.0001" if p < 1e-4 else f"{near:.4f}" for p, near in shown]
        case "t.ratio" | "z.ratio" | "F.ratio" | "Chisq":
            return _three_decimals(numbers[name].to_numpy() if "df1" in numbers else values)
        case "SE":
            values = signif(values, 3)
        case "df" | "df2":
            values = round_half_even(values, 2)
    missing = np.isnan(values) & (name == numbers.columns[0])
    return [
        "nonEst" if gap else cell for gap, cell in zip(missing, format_numbers(values, digits), strict=True)
    ]


def _label_cells(column: pd.Series, digits: int) -> list[str]:
    if column.dtype.kind == "f":
        return format_numbers(_zapped(column), digits)
    if column.dtype.kind == "b":
        return pad_all(("TRUE" if value else "FALSE" for value in column), right=True)
    return list(map(str, column))


def _text_column(name: object, cells: list[str], right: bool = False) -> list[str]:
    column = pad_all([str(name), *cells], right=right)
    if not "".join(cells).isascii():  # R fills a heading by letters, not by their widths
        column[0] = str(name).ljust(max(map(len, pad_all(cells))))
    return column


@dataclass(frozen=True, eq=False, repr=False)
class EmmSummary(Printable):
    """R's `summary_emm`. `result["SE"]` is one column.

    Attributes
    ----------
    table : DataFrame
        The numbers, unrounded, and NaN where they cannot be estimated.
    n_labels : int
        How many of its first columns say what each row is. The estimates come next.
    by : tuple of str
        Those of them that split the printout.
    adjust : str
        The adjustment of the p-values.
    term : str or None
        For contrasts, the predictors that were contrasted.
    """

    table: pd.DataFrame
    n_labels: int
    by: tuple[str, ...]
    notes: tuple[str, ...]
    adjust: str = "none"
    term: str | None = None
    _members: tuple[str, EmmSummary] | None = None  # its own name in a list, and the contrasts

    def __getitem__(self, column: str) -> pd.Series:
        return self.table[column]

    @property
    def emmeans(self) -> EmmSummary:
        """The summary without any `contrasts`."""
        return EmmSummary(self.table, self.n_labels, self.by, self.notes, self.adjust, self.term)

    emtrends = emmeans

    @property
    def contrasts(self) -> EmmSummary:
        """The summary of the contrasts that specs such as "pairwise ~ a" asked for."""
        if self._members is None:
            raise PylmValueError(NO_CONTRASTS)
        return self._members[1]

    def plot(
        self, horizontal: bool = True, xlab: str | None = None, ylab: str | None = None, *, ax: Any = None
    ) -> Figure:
        """The estimates and their intervals, with a panel for each `by` group."""
        if "SE" not in self.table:
            raise PylmValueError("plot() shows estimates, and this table has only tests.")
        labels, numbers = self.table.iloc[:, : self.n_labels], self.table.iloc[:, self.n_labels :]
        return draw_intervals(
            labels, numbers, self.by, groups_of(labels, self.by), horizontal, xlab, ylab, ax
        )

    def printout(self) -> list[Part]:
        if self._members:
            own, contrasts = self.emmeans.printout(), self.contrasts.printout()
            return [f"${self._members[0]}", *own, "", "$contrasts", *contrasts, ""]
        labels, numbers = self.table.iloc[:, : self.n_labels], self.table.iloc[:, self.n_labels :]
        digits = _digits(numbers)
        if "model term" in labels and "Chisq" in numbers:  # R's table of terms multiplies the rounded F
            numbers = numbers.assign(Chisq=numbers["df1"] * round_half_even(numbers["F.ratio"].to_numpy(), 3))
        texts = {name: _label_cells(column, digits) for name, column in labels.items()}
        columns = [
            _text_column(name, texts[name], column.dtype.kind == "f")
            for name, column in labels.drop(columns=list(self.by)).items()
        ]
        renamed = ASYMPTOTIC_NAMES if "df" in numbers and numbers["df"].isna().all() else {}
        for name in map(str, numbers):
            if numbers[name].dtype.kind in "fi":
                columns.append(
                    [renamed.get(name, name), *pad_all(_number_cells(numbers, name, digits), right=True)]
                )
            else:
                columns.append(_text_column(name, list(numbers[name])))

        parts: list[Part] = []
        names = [column[0] for column in columns]
        for rows in groups_of(labels, self.by):
            if self.by:
                parts.append(", ".join(f"{name} = {texts[name][rows[0]]}" for name in self.by) + ":")
            parts += [
                Grid([""] * len(rows), names, [[column[row + 1] for row in rows] for column in columns]),
                "",
            ]
        return [*parts, *(f"{note} " for note in self.notes)]
