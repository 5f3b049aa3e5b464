"""Tables of estimates and tests, with p-values and their stars."""

import bisect
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pylm.printing.layout import Grid, Part, pad_all
from pylm.printing.numbers import EPSILON, format_numbers, format_pvalues, is_na, round_half_even, zapsmall

STAR_LEGEND = "---\nSignif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"


def stars(p_value: float) -> str:
    """The significance code of a p-value."""
    if math.isnan(p_value):
        return ""
    return ("***", "**", "*", ".", " ")[bisect.bisect_left((0.001, 0.01, 0.05, 0.1), p_value)]


def _format_together(block: np.ndarray, decimals: float, digits: int) -> np.ndarray:
    return np.array(format_numbers(round_half_even(block, decimals), digits), object).reshape(block.shape)


def _estimate_decimals(block: np.ndarray, digits: int) -> int:
    """Decimals that show the smallest estimate or standard error to `digits` digits."""
    sizes = np.abs(block[np.isfinite(block) & (block != 0)])
    whole_digits = 1 + math.floor(math.log10(sizes.min())) if sizes.size else 1
    return max(1, digits - whole_digits)


def coefficient_table(
    table: pd.DataFrame,
    digits: int = 5,
    *,
    estimates: Sequence[int] = (0, 1),
    statistics: Sequence[int] = (2,),
    zapped: Sequence[int] = (),
    has_p_values: bool = True,
    signif_stars: bool = True,
    legend: bool = True,
    na_text: str = "NA",
    eps: float = EPSILON,
) -> list[Part]:
    """R's `printCoefmat`. The sequences hold column positions; p-values are the last column."""
    numbers = table.to_numpy(dtype=float, copy=True)
    test_digits = max(1, min(5, digits - 1))
    n_plain = numbers.shape[1] - has_p_values
    estimates, statistics = list(estimates), list(statistics)
    for column in zapped:
        numbers[:, column] = zapsmall(numbers[:, column], digits)

    cells = np.full(numbers.shape, na_text, dtype=object)
    block = numbers[:, estimates]
    cells[:, estimates] = _format_together(block, _estimate_decimals(block, digits), digits)
    cells[:, statistics] = _format_together(numbers[:, statistics], test_digits, digits)
    for column in set(range(n_plain)) - {*estimates, *statistics}:
        cells[:, column] = format_numbers(numbers[:, column], digits)

    # An estimate that is not zero must not be shown as zero.
    vanished = np.zeros(numbers.shape, dtype=bool)
    for row, column in np.argwhere(np.isfinite(block) & (block != 0)):
        vanished[row, estimates[column]] = float(cells[row, estimates[column]]) == 0
    cells[vanished] = format_numbers(numbers[vanished], max(1, digits - 1))
    for row, column in np.argwhere(np.isnan(numbers)):
        cells[row, column] = na_text if is_na(numbers[row, column]) else "NaN"

    names = [str(name) for name in table.columns]
    starred = False
    if has_p_values:
        p_values = numbers[:, -1]
        known = ~np.isnan(p_values)
        cells[known, -1] = format_pvalues(p_values[known], test_digits, eps)
        starred = signif_stars and bool((p_values < 0.1).any())
    columns = cells.T.tolist()
    if starred:
        names.append("")
        columns.append(pad_all(map(stars, p_values)))
    grid = Grid([str(name) for name in table.index], names, columns)
    return [grid, STAR_LEGEND] if starred and legend else [grid]


def anova_table(table: pd.DataFrame, digits: int = 5, signif_stars: bool = True) -> list[Part]:
    """R's print of an `anova` table, in which a column's name decides its format."""
    names = [str(name) for name in table.columns]
    has_p_values = names[-1].startswith(("Pr(", "P("))
    statistics = [i for i, name in enumerate(names) if name in ("F", "Cp", "Chisq") or name[1:7] == " value"]
    return coefficient_table(
        table,
        digits,
        estimates=(),
        statistics=statistics,
        zapped=[i for i in range(len(names) - has_p_values) if i not in statistics],
        has_p_values=has_p_values,
        signif_stars=signif_stars,
        na_text="",
    )
