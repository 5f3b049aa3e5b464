"""The table of estimates, intervals and tests, with emmeans' notes and its way of printing."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pylm.printing.layout import Grid, Part, Printable, pad_all
from pylm.printing.numbers import format_numbers, round_half_even, signif, zapsmall

_ASYMPTOTIC_NAMES = {"lower.CL": "asymp.LCL", "upper.CL": "asymp.UCL", "t.ratio": "z.ratio"}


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


def _digits(estimates: np.ndarray, errors: np.ndarray) -> int:
    """Enough to tell apart the ends of the narrowest interval, and at least three."""
    with np.errstate(all="ignore"):
        widths = 4 * errors / (np.abs(estimates) + 2 * errors)
    return max(3, round(1.51 - math.log10(widths[widths >= 5e-9].min(initial=1))))


def _fixed(value: float, decimals: int) -> str:
    return f"{value + 0.0:.{decimals}f}" if math.isfinite(value) else format_numbers([value])[0]


@dataclass(frozen=True, eq=False, repr=False)
class EmmSummary(Printable):
    """R's `summary_emm`. `table` holds the numbers, NaN where they cannot be estimated.

    `result["SE"]` is one column. The columns before `n_labels` say what each row is.
    """

    table: pd.DataFrame
    n_labels: int
    by: tuple[str, ...]
    notes: tuple[str, ...]

    def __getitem__(self, column: str) -> pd.Series:
        return self.table[column]

    def _number_cells(self, numbers: pd.DataFrame, digits: int) -> Iterator[list[str]]:
        for position, (name, column) in enumerate(numbers.items()):
            values = _zapped(column)
            if name == "p.value":
                shown = zip(values, round_half_even(values, 4), strict=True)
                yield [
                    "NA" if math.isnan(p) else "<0.0001" if p < 1e-4 else f"{near:.4f}" for p, near in shown
                ]
            elif name == "t.ratio":
                yield [_fixed(value, 3) for value in round_half_even(values, 3)]
            else:
                cells = format_numbers(signif(values, 3) if name == "SE" else values, digits)
                missing = np.isnan(values) & (position == 0)
                yield ["nonEst" if gap else cell for gap, cell in zip(missing, cells, strict=True)]

    def printout(self) -> list[Part]:
        labels, numbers = self.table.iloc[:, : self.n_labels], self.table.iloc[:, self.n_labels :]
        digits = _digits(_zapped(numbers.iloc[:, 0]), signif(_zapped(numbers["SE"]), 3))
        columns: list[list[str]] = []
        texts = {name: _label_cells(column, digits) for name, column in labels.items()}
        for name, column in labels.drop(columns=list(self.by)).items():
            columns.append(pad_all([str(name), *texts[name]], right=column.dtype.kind == "f"))
            if not "".join(texts[name]).isascii():  # emmeans fills a heading by letters, not by their widths
                columns[-1][0] = str(name).ljust(max(map(len, pad_all(texts[name]))))
        renamed = _ASYMPTOTIC_NAMES if numbers["df"].isna().all() else {}
        for name, cells in zip(numbers, self._number_cells(numbers, digits), strict=True):
            columns.append([renamed.get(name, name), *pad_all(cells, right=True)])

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


def _label_cells(column: pd.Series, digits: int) -> list[str]:
    if column.dtype.kind == "f":
        return format_numbers(_zapped(column), digits)
    if column.dtype.kind == "b":
        return pad_all(("TRUE" if value else "FALSE" for value in column), right=True)
    return list(map(str, column))
