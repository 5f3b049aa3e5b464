"""Tables of estimates and tests. Each column has a role, and each role a formatter."""

import bisect
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from pylm.printing.layout import Grid, Part, pad_all, shown_positions
from pylm.printing.numbers import (
    format_numbers,
    format_pvalues,
    is_na,
    leading_power,
    round_half_even,
    zapsmall,
)

Role = Literal["estimate", "statistic", "amount", "plain", "p-value"]

STAR_LEGEND = "---\nSignif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"


def stars(p_value: float) -> str:
    """The significance code of a p-value."""
    if math.isnan(p_value):
        return ""
    return ("***", "**", "*", ".", " ")[bisect.bisect_left((0.001, 0.01, 0.05, 0.1), p_value)]


def _estimates(values: np.ndarray, digits: int) -> list[str]:
    """Rounded to the decimals that give the smallest its digits, and to one decimal at least."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    decimals = digits - 1 - int(leading_power(sizes.min())) if sizes.size else 1
    return format_numbers(round_half_even(values, max(1, decimals)), digits)


def _test_digits(digits: int) -> int:
    """The default of `dig.tst` on the help page of R's `printCoefmat`."""
    return max(1, min(5, digits - 1))


def _statistics(values: np.ndarray, digits: int) -> list[str]:
    return format_numbers(round_half_even(values, _test_digits(digits)), digits)


def _amounts(values: np.ndarray, digits: int) -> list[str]:
    return format_numbers(zapsmall(values, digits), digits)


def _p_values(values: np.ndarray, digits: int) -> list[str]:
    texts = format_pvalues(values, _test_digits(digits))
    return ["NaN" if math.isnan(value) else text for value, text in zip(values, texts, strict=True)]


_FORMATTERS: dict[Role, Callable[[np.ndarray, int], list[str]]] = {
    "estimate": _estimates,
    "statistic": _statistics,
    "amount": _amounts,
    "plain": format_numbers,
    "p-value": _p_values,
}
# The columns of one of these roles share their decimals. Any other column has its own.
_FORMATTED_TOGETHER = ("estimate", "statistic")


def table_parts(
    table: pd.DataFrame, roles: Sequence[Role], digits: int = 5, signif_stars: bool = True, na_text: str = ""
) -> list[Part]:
    """A table with each column formatted for its role, and stars if a p-value earns any."""
    rows = shown_positions(*table.shape)
    values = table.to_numpy(dtype=float)[rows]
    groups = defaultdict(list)
    for at, role in enumerate(roles):
        groups[role, None if role in _FORMATTED_TOGETHER else at].append(at)
    cells = np.empty(values.shape, dtype=object)
    for (role, _), group in groups.items():
        cells[:, group] = np.reshape(_FORMATTERS[role](values[:, group].ravel(), digits), (-1, len(group)))
    cells[np.vectorize(is_na, otypes=[bool])(values)] = na_text

    names, columns = [str(name) for name in table.columns], cells.T.tolist()
    starred = signif_stars and roles[-1] == "p-value" and bool((values[:, -1] < 0.1).any())
    if starred:
        names, columns = [*names, ""], [*columns, pad_all(map(stars, values[:, -1]))]
    grid = Grid([str(row) for row in table.index[rows]], names, columns, shape=(len(table), len(names)))
    return [grid, STAR_LEGEND] if starred else [grid]


def coefficient_table(table: pd.DataFrame, digits: int = 5, signif_stars: bool = True) -> list[Part]:
    """R's `printCoefmat` of estimates, standard errors, t or z values and p-values."""
    return table_parts(table, ("estimate", "estimate", "statistic", "p-value"), digits, signif_stars, "NA")


def _anova_role(name: str, is_last: bool) -> Role:
    """The role that R gives a column of this name. LRT, Rao, "approx F" and "LR Chisq" print as amounts."""
    if is_last and name.startswith(("Pr(", "P(")):
        return "p-value"
    if name in ("F", "Cp", "Chisq") or " value" in name:
        return "statistic"
    return "plain" if name.endswith("Df") else "amount"


def anova_table(table: pd.DataFrame, digits: int = 5, signif_stars: bool = True) -> list[Part]:
    """R's print of an analysis of variance or of deviance."""
    roles = [_anova_role(str(name), at == table.shape[1]) for at, name in enumerate(table.columns, 1)]
    return table_parts(table, roles, digits, signif_stars)
