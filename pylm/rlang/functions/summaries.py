"""Functions that reduce a whole column to a few numbers."""

from functools import partial

import numpy as np

from pylm.errors import PylmTypeError, PylmValueError, warn
from pylm.rlang.column import Column
from pylm.rlang.registry import Reach, r_function
from pylm.rlang.values import Numeric, Value, Vector, arithmetic_kind, as_numeric, doubles, numbers, take

MAX_QUANTILES = 100_000
_QUARTILES = numbers([0, 0.25, 0.5, 0.75, 1])


def _deviation_sums(centre: float, values: np.ndarray) -> np.ndarray:
    deviations = values - centre
    return np.array([values.size, deviations.sum(), np.square(deviations).sum()])


def _count_and_sum(values: np.ndarray) -> np.ndarray:
    return np.array([values.size, values.sum()])


def squares_about(column: Column, centre: float) -> tuple[float, float]:
    """The number of values present, and their sum of squares about a centre."""
    n_present, _, squares = column.total(partial(_deviation_sums, centre))
    return n_present, squares


def mean_of(column: Column) -> float:
    """The mean of the values present, with a second pass to remove the rounding of the first."""
    n_present, total = column.total(_count_and_sum)
    rough = total / n_present
    return (
        rough + column.total(partial(_deviation_sums, rough))[1] / n_present if np.isfinite(rough) else rough
    )


def _like(column: Column, values: float | np.ndarray | list[float]) -> Numeric:
    """Values on the scale of the column: dates for dates, and otherwise plain numbers."""
    sample = as_numeric(column.sample)
    kind = "double" if sample.kind in ("logical", "integer") else sample.kind
    return Numeric(numbers(values).stored, kind, unit=sample.unit)


def _combined(columns: tuple[Column, ...], values: float | list[float]) -> Numeric:
    samples = [as_numeric(column.sample) for column in columns]
    return Numeric(numbers(values).stored, arithmetic_kind(*samples), unit=samples[0].unit)


def _unknown(columns: tuple[Column, ...], na_rm: bool) -> bool:
    if not columns:
        raise PylmValueError("At least one vector is needed.")
    return not na_rm and any(column.any_missing() for column in columns)


@r_function("mean", reach=Reach.SUMMARY)
def mean(x: Column, trim: float = 0, na_rm: bool = False) -> Numeric:
    if _unknown((x,), na_rm):
        return _like(x, np.nan)
    if trim > 0:
        if x.parts is not None:
            raise PylmValueError("A trimmed mean needs all rows in memory.")
        ordered = np.sort(doubles(x.sample).ravel())[: x.extent().n_present]
        cut = min(int(len(ordered) * min(trim, 0.5)), (len(ordered) - 1) // 2)
        return _like(x, mean_of(Column(Numeric(ordered[cut : len(ordered) - cut]))))
    return _like(x, mean_of(x))


def _variance(x: Column, na_rm: bool) -> float:
    n_present, squares = squares_about(x, mean_of(x))
    return np.nan if n_present < 2 or _unknown((x,), na_rm) else squares / (n_present - 1)


@r_function("var", reach=Reach.SUMMARY, package="stats")
def var(x: Column, *, na_rm: bool = False) -> Numeric:
    if doubles(x.sample).shape[1:] not in ((), (1,)):
        raise PylmTypeError("var() takes one column here, not a matrix.")
    return numbers(_variance(x, na_rm))


@r_function("sd", reach=Reach.SUMMARY, package="stats")
def sd(x: Column, na_rm: bool = False) -> Numeric:
    return numbers(np.sqrt(_variance(x, na_rm)))


@r_function("sum", reach=Reach.SUMMARY)
def sum_(*columns: Column, na_rm: bool = False) -> Numeric:
    total = np.nan if _unknown(columns, na_rm) else sum(column.total(np.sum) for column in columns)
    if (result := _combined(columns, total)).kind in ("Date", "POSIXct"):
        raise PylmTypeError("Dates cannot be added up. Use as.numeric() first.")
    return result


def _product(x: Vector) -> float:
    return np.nanprod(doubles(x))


@r_function("prod", reach=Reach.SUMMARY)
def prod(*columns: Column, na_rm: bool = False) -> Numeric:
    parts = [part for column in columns for part in column.map(_product)]
    return numbers(np.nan if _unknown(columns, na_rm) else np.prod(parts))


@r_function("range", reach=Reach.SUMMARY)
def range_(*columns: Column, na_rm: bool = False) -> Numeric:
    if _unknown(columns, na_rm):
        return _combined(columns, [np.nan, np.nan])
    extents = [column.extent() for column in columns]
    if not any(extent.n_present for extent in extents):
        warn("no non-missing arguments to min or max; returning an infinite value")
    return _combined(columns, [min(e.smallest for e in extents), max(e.largest for e in extents)])


@r_function("min", reach=Reach.SUMMARY)
def min_(*columns: Column, na_rm: bool = False) -> Vector:
    return take(range_(*columns, na_rm=na_rm), slice(1))


@r_function("max", reach=Reach.SUMMARY)
def max_(*columns: Column, na_rm: bool = False) -> Vector:
    return take(range_(*columns, na_rm=na_rm), slice(1, 2))


def _count_equal(truth: bool, values: np.ndarray) -> int:
    return int(np.count_nonzero((values != 0) == truth))


def _decided_by(truth: bool, *columns: Column, na_rm: bool = False) -> Numeric:
    """One TRUE decides `any`, and one FALSE decides `all`, whatever is missing."""
    if any(column.total(partial(_count_equal, truth)) for column in columns):
        return numbers(truth, "logical")
    return numbers(np.nan if _unknown(columns, na_rm) else not truth, "logical")


r_function("any", reach=Reach.SUMMARY)(partial(_decided_by, True))
r_function("all", reach=Reach.SUMMARY)(partial(_decided_by, False))


@r_function("weighted.mean", reach=Reach.POSITION, package="stats")
def weighted_mean(x: Value, w: Value, *, na_rm: bool = False) -> Numeric:
    values, weights = doubles(x).ravel(order="F"), doubles(w).ravel(order="F")
    if len(values) != len(weights):
        raise PylmValueError("weighted.mean() needs one weight for each value.")
    counted = (weights != 0) & ~(np.isnan(values) & na_rm)
    return numbers(values[counted] @ weights[counted] / weights[counted].sum())


@r_function("median", reach=Reach.SUMMARY, package="stats")
def median(x: Column, na_rm: bool = False) -> Numeric:
    return _like(x, np.nan if _unknown((x,), na_rm) else x.quantiles([0.5]))


def _distances(centre: float, x: Vector) -> Numeric:
    return Numeric(np.abs(doubles(x) - centre))


@r_function("mad", reach=Reach.SUMMARY, package="stats")
def mad(x: Column, center: float | None = None, constant: float = 1.4826, na_rm: bool = False) -> Numeric:
    centre = median(x, na_rm).values.item() if center is None else center
    distances = x.changed(partial(_distances, centre))
    return Numeric(constant * median(distances, na_rm).values)


@r_function("quantile", reach=Reach.SUMMARY, package="stats")
def quantile(
    x: Column, probs: Value = _QUARTILES, na_rm: bool = False, names: bool = True, type_: float = 7
) -> Numeric:
    if _unknown((x,), na_rm):
        raise PylmValueError("quantile() met missing values. Add na.rm = TRUE.")
    if type_ != 7:
        raise PylmValueError("Only R's default quantiles, type = 7, are supported.")
    shares = doubles(probs).ravel()
    if len(shares) > MAX_QUANTILES:
        raise PylmValueError(f"quantile() takes at most {MAX_QUANTILES:,} probabilities.")
    if not (np.abs(shares - 0.5) <= 0.5 + 2e-14).all():  # the allowance of R's ?quantile
        raise PylmValueError("'probs' must lie between 0 and 1.")
    return _like(x, x.quantiles(np.clip(shares, 0, 1)))


@r_function("IQR", reach=Reach.SUMMARY, package="stats")
def interquartile_range(x: Column, na_rm: bool = False) -> Numeric:
    return Numeric(np.diff(quantile(x, numbers([0.25, 0.75]), na_rm).values))
