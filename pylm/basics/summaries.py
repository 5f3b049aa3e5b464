"""R's `summary` of a column, of a data frame and of a table of counts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pylm.basics.counts import expected_counts, pearson_statistic
from pylm.basics.inputs import as_column
from pylm.basics.tables import Counts, CrossTable
from pylm.core.distributions import chisq_upper
from pylm.core.results import NamedResults, check_digits
from pylm.errors import PylmTypeError, whole_number
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Grid, NamedVector, Part, Printable, display_width, pad_all
from pylm.printing.numbers import NA, format_number, format_numbers, signif, zapsmall
from pylm.printing.objects import UNNAMED, value_parts
from pylm.rlang.column import Column
from pylm.rlang.contrasts import level_label
from pylm.rlang.values import SECONDS, Factor, Numeric, Text, Vector, moment
from pylm.sources.frames import Table, is_frame

_STATISTICS = ("Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max.")
_MISSING = "NA's"
_MOST_SUMMED_EXACTLY = 100_000
_DIGITS = 4
_KEPT_IN_A_FRAME = 12  # all that R shows of a frame's summary with `digits = 15`
_ZAP_DIGITS = 4  # `zdigits` on the help page of R's `summary`
# The definitions that R's `quantile` numbers from 1, after Hyndman and Fan (1996).
_QUANTILE_TYPES = (
    *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf"),
    *("hazen", "weibull", "linear", "median_unbiased", "normal_unbiased"),
)


class ColumnSummary(RVector):
    """The summary of one column, by R's labels: `result["Mean"]`. Durations have `.attrs["units"]`."""

    def cells(self, digits: int, kept: int | None = None) -> list[str]:
        """Each entry as text, with numbers first rounded to `kept` digits."""
        if self.dtype.kind == "i":
            return pad_all(map(str, self), right=True)
        n_missing = [str(int(self[_MISSING]))] if _MISSING in self.index else []
        values = self.to_numpy()[: len(self) - len(n_missing)]
        if self.dtype.kind != "f":
            texts = ["NA" if value is None else str(value) for value in values]
            if self.index[0] == _STATISTICS[0]:  # times print without their zone or fractions
                texts = [text[: len("2024-01-01 00:00:00")] for text in texts]
                if all(text.endswith(" 00:00:00") for text in texts):
                    texts = [text.partition(" ")[0] for text in texts]
            return [*texts, *n_missing]
        values = values if kept is None else signif(values, kept)
        finite, zapped = np.isfinite(values), values.copy()
        # R rounds beside the count of missing values too. That is followed unless it leaves only zeros.
        rounded = zapsmall([*values[finite], *map(int, n_missing)], digits + _ZAP_DIGITS)[: finite.sum()]
        zapped[finite] = rounded if rounded.any() else zapsmall(values[finite], digits + _ZAP_DIGITS)
        return [*format_numbers(zapped, digits), *n_missing]

    def printout(self) -> list[Part]:
        if self.empty or self.dtype.kind == "i":
            return value_parts(self)
        cells = self.cells(_DIGITS)
        if self.dtype.kind == "O" and self.index[0] == _STATISTICS[0]:
            cells = [cell if cell == "NA" else f'"{cell}"' for cell in cells]
        elif _MISSING not in self.index:
            cells = ["" if cell.strip() in ("NA", "NaN") else cell for cell in cells]
        heading = [f"Time differences in {self.attrs['units']}"] if "units" in self.attrs else []
        return [*heading, NamedVector(list(self.index), cells)]


class FrameSummary(NamedResults[ColumnSummary]):
    """The summary of each column, by its name: `result["mpg"]["Mean"]`."""

    def __init__(self, summaries: list[tuple[str, ColumnSummary]], digits: int) -> None:
        super().__init__(summaries)
        self.digits = digits

    @property
    def table(self) -> RMatrix:
        """The summaries of the columns of numbers, side by side."""
        numeric = {name: {_MISSING: 0, **own} for name, own in self._members if own.dtype.kind == "f"}
        return RMatrix(numeric, [*_STATISTICS, _MISSING], dtype=float)

    def printout(self) -> list[Part]:
        if not self._members:
            return ["< table of extent 0 x 0 >"]
        height = max(len(own) for _, own in self._members)
        names, columns = [], []
        for name, own in self._members:
            labels, cells = pad_all(own.index), own.cells(self.digits, _KEPT_IN_A_FRAME)
            if "units" in own.attrs:
                cells[: len(_STATISTICS)] = [f"{x} {own.attrs['units']}" for x in cells[: len(_STATISTICS)]]
            lines = [f"{label}:{cell}  " for label, cell in zip(labels, cells, strict=True)]
            columns.append(lines + [""] * (height - len(lines)))
            # A name is centred on the colons.
            indent = max(map(display_width, labels), default=0) - math.ceil(display_width(name) / 2)
            names.append(" " * indent + name)
        return [Grid([""] * height, names, columns, right=False)]


@dataclass(frozen=True, eq=False, repr=False)
class TableSummary(Printable):
    """The size of a table of counts and, for two variables, the chi-squared test of independence."""

    n_cases: float
    n_vars: int
    statistic: float = math.nan
    parameter: int = 0
    p_value: float = math.nan
    approx_ok: bool = True

    def printout(self) -> list[Part]:
        parts: list[Part] = [
            f"Number of cases in table: {format_number(self.n_cases)} ",
            f"Number of factors: {self.n_vars} ",
        ]
        if self.n_vars > 1:
            p_value = "NA" if math.isnan(self.p_value) else format_number(self.p_value, 4)
            statistic = format_number(float(zapsmall(self.statistic, 4)))
            parts += [
                "Test for independence of all factors:",
                f"\tChisq = {statistic}, df = {self.parameter}, p-value = {p_value}",
            ]
        return parts if self.approx_ok else [*parts, "\tChi-squared approximation may be incorrect"]


def _of_table(counts: np.ndarray) -> TableSummary:
    if counts.ndim == 1:
        return TableSummary(counts.sum(), 1)
    with np.errstate(all="ignore"):
        expected = expected_counts(counts)
        statistic = float(pearson_statistic(counts, expected))
    df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    p_value = float(chisq_upper(statistic, df))
    return TableSummary(counts.sum(), 2, statistic, df, p_value, bool((expected >= 5).all()))


def exact_mean(values: np.ndarray) -> float:
    """The mean to its last bit, which decides how a short sample's 20.090625 is printed."""
    rough = float(values.mean())
    if len(values) > _MOST_SUMMED_EXACTLY or not math.isfinite(rough * len(values)):
        return rough
    return rough + math.fsum(values.tolist() + [-rough] * len(values)) / len(values)


def quantile_method(number: Any, name: str) -> Any:
    """NumPy's name for a type of R's `quantile`."""
    return _QUANTILE_TYPES[whole_number(number, name, 1, len(_QUANTILE_TYPES)) - 1]


def _six_numbers(values: np.ndarray, method: Any) -> np.ndarray:
    if not len(values):
        return np.array([NA, NA, NA, np.nan, NA, NA])
    shares = np.linspace(0, 1, 5)
    with np.errstate(invalid="ignore"):
        if method == "linear":  # NumPy's differs in the last bit, which shows in a quartile such as 15.425
            quartiles = Column(Numeric(values)).quantiles(shares, len(values))
        else:
            quartiles = np.quantile(values, shares, method=method)
        return np.insert(quartiles, 3, exact_mean(values))


def _of_numbers(column: Numeric, digits: int | None, method: str) -> ColumnSummary:
    values = column.values[~np.isnan(column.values)]
    numbers, attrs = _six_numbers(values, method), dict[str, Any]()
    n_missing = {_MISSING: len(column) - len(values)} if len(values) < len(column) else {}
    if column.kind in ("Date", "POSIXct"):
        moments = [moment(column, number) if math.isfinite(number) else None for number in numbers]
        times = [time and time.date() for time in moments] if column.kind == "Date" else moments
        return ColumnSummary(dict(zip(_STATISTICS, times, strict=True)) | n_missing, dtype=object)
    if column.kind == "timedelta":  # R's difftime takes the largest unit that is under every value
        least = np.abs(values).min(initial=np.inf)
        attrs["units"] = next((unit for unit in ("days", "hours", "mins") if SECONDS[unit] <= least), "secs")
        numbers = numbers / SECONDS[attrs["units"]]
    if digits is not None:
        numbers = signif(numbers, digits)
    result = ColumnSummary(dict(zip(_STATISTICS, numbers, strict=True)) | n_missing, dtype=float)
    result.attrs = attrs
    return result


def _of_factor(column: Factor, maxsum: int) -> ColumnSummary:
    labels, counts = [level_label(level) for level in column.levels], column.level_counts().tolist()
    n_missing = len(column) - sum(counts)
    room = maxsum - bool(n_missing)
    if len(counts) > room:
        order = np.argsort(np.negative(counts), kind="stable")[: max(0, room - 1)]
        labels, counts = [*(labels[at] for at in order), "(Other)"], [counts[at] for at in order]
        counts.append(len(column) - n_missing - sum(counts))
    if n_missing:
        labels, counts = [*labels, _MISSING], [*counts, n_missing]
    return ColumnSummary(counts, labels, dtype=np.int64)


def _of_column(column: Vector, maxsum: int, digits: int | None, method: str) -> ColumnSummary:
    if isinstance(column, Factor):
        return _of_factor(column, maxsum)
    if isinstance(column, Text):
        return ColumnSummary({"Length": len(column), "Class": "character", "Mode": "character"})
    if column.kind != "logical":
        return _of_numbers(column, digits, method)
    values = column.values
    kinds = {"FALSE": values == 0, "TRUE": values == 1, _MISSING: np.isnan(values)}
    counts = {label: int(rows.sum()) for label, rows in kinds.items() if rows.any()}
    return ColumnSummary({"Mode": "logical", **counts}, dtype=object)


def _columns_of(x: Any) -> list[tuple[str, Any]] | None:
    if isinstance(x, np.ndarray) and x.ndim == 2:
        return [(f"V{number}", column) for number, column in enumerate(x.T, 1)]
    if isinstance(x, pd.DataFrame):
        return _columns_of(x.to_numpy()) if x.columns.name == UNNAMED else [(str(k), v) for k, v in x.items()]
    if is_frame(x) or isinstance(x, Mapping):
        record = Table.of(x).as_record()
        return [(name, record.member(position)) for position, name in enumerate(record.names)]
    return None


def summarise_data(
    x: Any, maxsum: int | None = None, digits: int | None = None, quantile_type: int = 7
) -> ColumnSummary | FrameSummary | TableSummary:
    """R's `summary` of a column, a data frame, a matrix or a table of counts.

    Parameters
    ----------
    maxsum : int
        The most lines for a factor: 100 for a column, and 7 in a frame.
    digits : int
        The significant digits to which a column's numbers are rounded, or a frame's are printed.
    quantile_type : int
        The `type` of R's `quantile`, from 1 to 9.

    Examples
    --------
    >>> float(summarise_data([1, 2, 6, None])["Mean"])
    3.0
    """
    if isinstance(x, Counts | CrossTable):
        if maxsum is not None or digits is not None or quantile_type != 7:
            raise PylmTypeError("The summary of a table of counts has no options.")
        return _of_table(x.to_numpy(dtype=float))
    method = quantile_method(quantile_type, "quantile_type")
    maxsum = None if maxsum is None else whole_number(maxsum, "maxsum", 1)
    digits = None if digits is None else check_digits(digits)
    columns = _columns_of(x)
    if columns is None:
        if isinstance(x, str) or not (np.iterable(x) or np.isscalar(x)):
            raise PylmTypeError(f"summary() takes a fit, a data frame or a column, not {type(x).__name__}.")
        return _of_column(as_column(x, "The object"), maxsum or 100, digits, method)
    summaries = [
        (name, _of_column(as_column(column, name), maxsum or 7, None, method)) for name, column in columns
    ]
    return FrameSummary(summaries, digits or _DIGITS)
