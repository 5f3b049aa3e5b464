"""Python values printed as R prints their counterparts."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pylm.printing.layout import LINE_WIDTH, Grid, Part, number_grid, number_vector, pad_all
from pylm.printing.numbers import format_numbers, round_half_even


def row_names(labels: Iterable[Any]) -> list[str]:
    """Index labels as text, with the levels of a MultiIndex joined by dots."""
    return [".".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in labels]


def unnamed_vector(cells: list[str]) -> str:
    """Cells of one width, each line led by the position of its first."""
    margin = len(str(len(cells))) + 2
    per_line = max(1, (LINE_WIDTH - margin) // (len(cells[0]) + 1))
    starts = range(0, len(cells), per_line)
    return "\n".join(" ".join([f"[{at + 1}]".rjust(margin), *cells[at : at + per_line]]) for at in starts)


def frame_grid(frame: pd.DataFrame, digits: int = 7) -> Grid:
    """R's print of a data frame of numbers and text."""
    columns = [
        format_numbers(column, digits)
        if column.dtype.kind in "fiu"
        else pad_all(map(str, column), right=True)
        for _, column in frame.items()
    ]
    return Grid(row_names(frame.index), [str(name) for name in frame.columns], columns)


def value_parts(value: Any, digits: int = 7) -> list[Part]:
    """A number, an array, a Series as a named vector, or a DataFrame as a matrix with its `attrs`."""
    if isinstance(value, pd.Series):
        return [number_vector(row_names(value.index), value, digits)]
    if not isinstance(value, pd.DataFrame):
        return [unnamed_vector(format_numbers(np.asarray(value), digits))]
    parts: list[Part] = [number_grid(row_names(value.index), value.columns, value, digits)]
    for name, attribute in value.attrs.items():
        parts += [f'attr(,"{name}")', *value_parts(attribute, digits)]
    return parts


def list_parts(members: Mapping[str, Any]) -> list[Part]:
    """R's print of a named list. Members that are None are left out."""
    present = ((name, value) for name, value in members.items() if value is not None)
    return [part for name, value in present for part in (f"${name}", *value_parts(value), "")]


def lower_triangle(names: list[str], correlations: np.ndarray, digits: int) -> Grid:
    """A correlation matrix to two decimals, without its diagonal and what lies above it."""
    cells = np.array(format_numbers(round_half_even(correlations, 2), digits, nsmall=2), dtype=object)
    cells = np.where(np.tri(len(names), k=-1, dtype=bool), cells.reshape(correlations.shape), "")
    return Grid(names[1:], names[:-1], cells[1:, :-1].T.tolist(), right=False)


def symbolic_triangle(names: list[str], correlations: np.ndarray) -> list[Part]:
    """R's `symnum` of a correlation matrix."""
    symbols = np.array(list(" .,+*B1"))[
        np.searchsorted([0.3, 0.6, 0.8, 0.9, 0.95, np.nextafter(1 - 1e-5, 0)], np.abs(correlations))
    ]
    cells = np.where(np.tri(len(names), dtype=bool), symbols, "")
    legend = 'attr(,"legend")\n[1] 0 ‘ ’ 0.3 ‘.’ 0.6 ‘,’ 0.8 ‘+’ 0.9 ‘*’ 0.95 ‘B’ 1'
    return [Grid(names, [""] * len(names), cells.T.tolist(), right=False), legend]
