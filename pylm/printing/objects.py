"""Python values printed as R prints their counterparts."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pylm.printing.layout import (
    LINE_WIDTH,
    Grid,
    NamedVector,
    Part,
    display_width,
    escaped,
    omission,
    pad_all,
    quoted_string,
    shown_positions,
)
from pylm.printing.numbers import NA, format_numbers, round_half_even

UNNAMED = "[i]"
"""The name of an index that only counts: R has no labels there, and prints positions."""


def row_names(labels: Iterable[Any]) -> list[str]:
    """Index labels as text, with the levels of a MultiIndex joined by dots."""
    return [".".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in labels]


def _cells(values: pd.Series, digits: int) -> list[str]:
    """The entries of a vector or of a column as text."""
    if values.dtype.kind == "f":
        is_masked = not isinstance(values.dtype, np.dtype)
        return format_numbers(values.to_numpy(float, na_value=NA) if is_masked else values, digits)
    missing = "NA" if values.dtype.kind in "iub" else "<NA>"
    texts = values.astype(str).str.upper() if values.dtype.kind == "b" else values.astype(str)
    return [missing if absent else text for text, absent in zip(texts, values.isna(), strict=True)]


def unnamed_vector(cells: list[str], first: int = 0, length: int | None = None) -> str:
    """Cells of one width, each line led by the position of its first. They may be part of a longer vector."""
    margin = len(str(length or len(cells))) + 2
    per_line = max(1, (LINE_WIDTH - margin) // (display_width(cells[0]) + 1))
    starts = range(0, len(cells), per_line)
    lines = ([f"[{first + at + 1}]".rjust(margin), *cells[at : at + per_line]] for at in starts)
    return "\n".join(map(" ".join, lines))


def _vector_parts(vector: pd.Series, digits: int, is_named: bool) -> list[Part]:
    length = len(vector)
    if not length:
        return ["named numeric(0)" if is_named else "numeric(0)"]
    shown = vector.iloc[shown_positions(length)]
    cells = _cells(shown, digits)
    if shown.dtype.kind in "fiub" or isinstance(shown.dtype, pd.CategoricalDtype):
        cells = list(map(escaped, cells))
    else:
        cells = ["NA" if gap else quoted_string(cell) for cell, gap in zip(cells, shown.isna(), strict=True)]
    if is_named:
        return [NamedVector(row_names(shown.index), cells, length=length)]
    cells = pad_all(cells, right=shown.dtype.kind in "fiub")
    if len(cells) == length:
        return [unnamed_vector(cells)]
    half = len(cells) // 2
    ends = unnamed_vector(cells[:half], 0, length), unnamed_vector(cells[half:], length - half, length)
    return [*ends, omission(length, "entries")]


def frame_grid(frame: pd.DataFrame, digits: int = 7) -> Grid:
    """R's print of a matrix, or of a data frame of numbers and text."""
    n_rows, n_columns = frame.shape
    down, across = shown_positions(n_rows, n_columns), shown_positions(n_columns, n_rows)
    shown = frame.iloc[down, across]
    rows, names = row_names(shown.index), row_names(shown.columns)
    if frame.index.name == UNNAMED:
        rows = pad_all((f"[{at + 1},]" for at in down), right=True)
    if frame.columns.name == UNNAMED:
        names = [f"[,{at + 1}]" for at in across]
    return Grid(rows, names, [_cells(column, digits) for _, column in shown.items()], shape=frame.shape)


def is_printed(attribute: Any) -> bool:
    """Whether the entry of `attrs` with this name is one of R's attributes."""
    return not str(attribute).startswith("_")


def value_parts(value: Any, digits: int = 7) -> list[Part]:
    """A number or an array, or with its `attrs` a Series as a named vector or a DataFrame as a matrix."""
    if isinstance(value, pd.Series):
        parts = _vector_parts(value, digits, is_named=value.index.name != UNNAMED)
    elif isinstance(value, pd.DataFrame):
        parts = [frame_grid(value, digits) if any(value.shape) else "<0 x 0 matrix>"]
    else:
        return _vector_parts(pd.Series(np.ravel(value)), digits, is_named=False)
    for name in filter(is_printed, value.attrs):
        tag, own = f'attr(,"{name}")', value.attrs[name]
        parts += [tag, *(list_parts(own, tag) if isinstance(own, Mapping) else value_parts(own, digits))]
    return parts


def list_parts(members: Mapping[str, Any], owner: str = "") -> list[Part]:
    """R's print of a named list, which `owner` may hold. Members that are None are left out."""
    parts: list[Part] = []
    for name, value in members.items():
        if value is not None:
            is_syntactic = re.fullmatch(r"([^\W\d_]|\.(?!\d))[\w.]*", name)
            parts += [f"{owner}${name}" if is_syntactic else f"{owner}$`{name}`", *value_parts(value), ""]
    return parts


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
