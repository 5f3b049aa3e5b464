"""The table of a data frame: a summary of its columns, or its own cells."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import pandas as pd

from pylm.errors import PylmValueError
from pylm.regression_tables.contents import Cell, Row, number, plain
from pylm.regression_tables.rows import chosen_codes, chosen_rows

_STATISTICS: dict[str, tuple[str, Callable[[pd.Series], float]]] = {
    "n": ("N", pd.Series.count),
    "mean": ("Mean", pd.Series.mean),
    "sd": ("St. Dev.", pd.Series.std),
    "min": ("Min", pd.Series.min),
    "p25": ("Pctl(25)", partial(pd.Series.quantile, q=0.25)),
    "median": ("Median", pd.Series.median),
    "p75": ("Pctl(75)", partial(pd.Series.quantile, q=0.75)),
    "max": ("Max", pd.Series.max),
}
_SWITCHES = {"nobs": ["n"], "mean_sd": ["mean", "sd"], "min_max": ["min", "max"]}
_SWITCHES |= {"median": ["median"], "iqr": ["p25", "p75"]}
SUMMARY_OPTIONS = ("summary_stat", "omit_summary_stat", *_SWITCHES)


def _cell(value: Any, digits: int, whole_allowed: bool = True) -> Cell:
    if pd.isna(value) is True:
        return Cell()
    if not isinstance(value, Real) or isinstance(value, bool):
        return plain(value)
    is_whole = whole_allowed and math.isfinite(value) and value == round(value)
    return Cell([number(float(value), 0 if is_whole else digits)])


def _chosen_columns(frame: pd.DataFrame, options: Mapping[str, Any]) -> tuple[pd.DataFrame, list[str]]:
    shown = chosen_rows(list(map(str, frame.columns)), options, "column")
    return frame.iloc[:, list(shown)], list(shown.values())


def _summary(frame: pd.DataFrame, options: Mapping[str, Any]) -> tuple[pd.DataFrame, list[Row]]:
    frame, labels = _chosen_columns(
        frame.infer_objects().select_dtypes(["number", "bool"], "timedelta"), options
    )
    if not labels:
        raise PylmValueError("There is no column of numbers to summarise. summary=False shows the cells.")
    codes = [code for switch, own in _SWITCHES.items() if options[switch] for code in own]
    codes = [code for code in _STATISTICS if code in codes]
    if options["summary_stat"] is not None:
        codes = chosen_codes(options["summary_stat"], "summary_stat", _STATISTICS)
    omitted = chosen_codes(options["omit_summary_stat"], "omit_summary_stat", _STATISTICS)
    codes = [code for code in codes if code not in omitted]
    if not codes:
        raise PylmValueError("No statistic is left to show. Name some with summary_stat.")
    headings = [_STATISTICS[code][0] for code in codes]
    numbers, rows = [], [list(map(plain, ["Statistic", *headings]))]
    for label, (_, column) in zip(labels, frame.items(), strict=True):
        values = column.dropna().astype(float)
        is_whole = bool((values == values.round()).all())
        numbers.append([float(_STATISTICS[code][1](values)) for code in codes])
        cells = (
            _cell(value, options["digits"], code == "n" or (is_whole and code not in ("mean", "sd")))
            for code, value in zip(codes, numbers[-1], strict=True)
        )
        rows.append([plain(label), *cells])
    return pd.DataFrame(numbers, frame.columns, headings), list(rows)


def _cells(frame: pd.DataFrame, options: Mapping[str, Any]) -> tuple[pd.DataFrame, list[Row]]:
    frame, labels = _chosen_columns(frame, options)
    rows: list[Row] = [[Cell(), *map(plain, labels)]]
    for label, *values in frame.itertuples(name=None):
        rows.append([plain(label), *(_cell(value, options["digits"]) for value in values)])
    return pd.DataFrame(frame), rows if options["rownames"] else [row[1:] for row in rows]


def frame_rows(
    frame: pd.DataFrame, summary: bool, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, list[Row]]:
    """The numbers, and the rows to show, of which the first is the heading."""
    table, rows = (_summary if summary else _cells)(frame, options)
    rows = list(zip(*rows, strict=True)) if options["flip"] else rows
    if not rows or len(rows[0]) < 2:
        raise PylmValueError("A table needs a column beside the first. Keep more columns, or the row names.")
    return table, rows
