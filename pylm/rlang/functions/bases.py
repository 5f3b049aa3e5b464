"""Stateful transforms of numbers: scaling, polynomials and splines."""

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from pylm.errors import PylmValueError, warn
from pylm.rlang.column import Column, between
from pylm.rlang.functions.summaries import mean_of, squares_about
from pylm.rlang.operators import power
from pylm.rlang.registry import Reach, r_function
from pylm.rlang.subscripts import member
from pylm.rlang.values import (
    TRUE,
    Numeric,
    Record,
    Value,
    Vector,
    as_numeric,
    check_cells,
    check_one_unit,
    count,
    doubles,
    flag,
    numbers,
)

MAX_DEGREE = 100
MAX_BASIS_COLUMNS = 1_000
Transform = Callable[..., Numeric]
Recurrence = tuple[np.ndarray, np.ndarray]  # R's alpha and norm2
_ONE, _THREE = numbers(1), numbers(3)


def _numbered(columns: np.ndarray) -> Numeric:
    return Numeric(columns, column_names=tuple(str(number + 1) for number in range(columns.shape[1])))


def _matrix_column(position: int, x: Vector) -> Numeric:
    return Numeric(doubles(x)[:, position])


def _separate_columns(x: Column) -> list[Column]:
    shape = as_numeric(x.sample).stored.shape
    return [x] if len(shape) == 1 else [x.changed(partial(_matrix_column, j)) for j in range(shape[1])]


def _scaled(centres: np.ndarray, spreads: np.ndarray, x: Vector) -> Numeric:
    value = as_numeric(x)
    if value.stored.size != len(value) * len(centres):
        raise PylmValueError(f"scale() was fitted with {len(centres)} column(s).")
    return Numeric(
        (value.values.reshape(len(value), len(centres)) - centres) / spreads, "double", value.column_names
    )


@r_function("scale", reach=Reach.STATEFUL)
def scale(x: Column, center: Value = TRUE, scale: Value = TRUE) -> Transform:
    columns = _separate_columns(x)

    def setting(value: Value, name: str, learn: Callable[[int], float], neutral: float) -> np.ndarray:
        if as_numeric(value).kind == "logical":
            return np.array([learn(j) if flag(value, name) else neutral for j in range(len(columns))])
        if doubles(value).size != len(columns):
            raise PylmValueError(f"'{name}' must be TRUE, FALSE or one number for each column.")
        check_one_unit(as_numeric(x.sample), as_numeric(value))
        return doubles(value).ravel()

    def spread(position: int) -> float:
        n_present, squares = squares_about(columns[position], centres[position])
        return math.sqrt(squares / max(1, n_present - 1))  # R scales a lone value by its own size

    centres = setting(center, "center", lambda position: mean_of(columns[position]), 0)
    return partial(_scaled, centres, setting(scale, "scale", spread, 1))


def _monic_polynomials(alpha: np.ndarray, norm2: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
    """Degrees 0 to len(alpha), by the three-term recurrence (Kennedy and Gentle, 1980)."""
    columns = [np.zeros_like(x), np.ones_like(x)]
    for degree, centre in enumerate(alpha):
        columns.append((x - centre) * columns[-1] - norm2[degree + 1] / norm2[degree] * columns[-2])
    return columns[1:]


def _recurrence_sums(origin: float, alpha: np.ndarray, norm2: np.ndarray, x: np.ndarray) -> np.ndarray:
    centred = x - origin
    squares = np.square(_monic_polynomials(alpha, norm2, centred)[-1])
    return np.array([squares.sum(), (centred * squares).sum()])


def _few_distinct(most: int, x: Vector) -> list[float]:
    values = doubles(x)
    early = np.unique(values[: 100 * most])
    return (early if len(early) >= most else np.unique(values))[:most].tolist()


def _learn_recurrence(x: Column, degree: int) -> tuple[float, Recurrence]:
    extent = x.extent()
    if extent.n_missing or not np.isfinite(extent.largest - extent.smallest):
        raise PylmValueError(
            "poly() cannot take missing or infinite values. Drop those rows from the data, or use raw = TRUE."
        )
    if len(set(itertools.chain(*x.map(partial(_few_distinct, degree + 1))))) <= degree:
        raise PylmValueError(f"poly() of degree {degree} needs more than {degree} distinct values.")
    check_cells(len(x.sample), degree + 1)
    origin, alpha, norm2 = mean_of(x), np.empty(0), np.ones(1)
    for _ in range(degree + 1):
        squares, moment = x.total(partial(_recurrence_sums, origin, alpha, norm2))
        alpha, norm2 = np.append(alpha, moment / squares), np.append(norm2, squares)
    if not (np.isfinite(norm2) & (norm2 > 0)).all():
        raise PylmValueError(f"poly() of degree {degree} overflows on these values. Rescale them.")
    return origin, (alpha[:-1], norm2)


def _orthogonal_powers(origin: float, recurrence: Recurrence, x: np.ndarray) -> list[np.ndarray]:
    alpha, norm2 = recurrence
    monic = _monic_polynomials(alpha, norm2, x - origin)
    return [monic[0], *(column / math.sqrt(norm) for column, norm in zip(monic[1:], norm2[2:], strict=True))]


def _raw_powers(degree: int, x: np.ndarray) -> list[np.ndarray]:
    return [np.ones_like(x), x, *(power(x, np.array([exponent])) for exponent in range(2, degree + 1))]


def _exponents(n_variables: int, degree: int) -> list[tuple[int, ...]]:
    """Exponents with a total of at most `degree`, the first varying fastest."""
    if n_variables == 0:
        return [()]
    return [
        (*rest, last) for last in range(degree + 1) for rest in _exponents(n_variables - 1, degree - last)
    ]


def _polynomial(
    degree: int, bases: list[Callable[[np.ndarray], list[np.ndarray]]], *values: Vector
) -> Numeric:
    variables = [column for value in values for column in np.atleast_2d(doubles(value).T)][: len(bases)]
    if len({len(variable) for variable in variables}) > 1:
        raise PylmValueError("poly() needs vectors of one length.")
    check_cells(len(variables[0]), math.comb(len(bases) + degree, degree))
    powers = [basis(variable) for basis, variable in zip(bases, variables, strict=True)]
    exponents = _exponents(len(bases), degree)[1:]
    columns = [
        math.prod(own[exponent] for own, exponent in zip(powers, row, strict=True)) for row in exponents
    ]
    return Numeric(np.array(columns).T, column_names=tuple(".".join(map(str, row)) for row in exponents))


def _given_recurrences(coefs: Value, n_variables: int, degree: int) -> list[tuple[float, Recurrence]]:
    records = [coefs]
    if isinstance(coefs, Record) and "alpha" not in coefs.names:  # a list for each variable
        records = list(map(coefs.member, range(len(coefs))))
    given = [(doubles(member(record, "alpha")), doubles(member(record, "norm2"))) for record in records]
    if len(given) != n_variables or any(len(a) < degree or len(n) < degree + 2 for a, n in given):
        raise PylmValueError("'coefs' does not fit the variables and the degree.")
    return [(0.0, (alpha[:degree], norm2[: degree + 2])) for alpha, norm2 in given]


@r_function("poly", "polym", reach=Reach.STATEFUL, package="stats")
def poly(
    x: Column,
    *more: Column,
    degree: Value = _ONE,
    coefs: Value = None,
    raw: bool = False,
    simple: bool = False,
) -> Transform:
    if degree is _ONE and len(more) == 1 and more[0].parts is None and len(more[0].sample) == 1:
        degree, more = more[0].sample, ()
    highest = count(degree, "degree", MAX_DEGREE)
    columns = [column for given in (x, *more) for column in _separate_columns(given)]
    if (
        not columns
        or highest < 1
        or math.comb(len(columns) + highest, highest) > MAX_BASIS_COLUMNS
        or len(columns) > 100
    ):
        raise PylmValueError(
            f"poly() needs a degree of at least 1, and is limited to {MAX_BASIS_COLUMNS:,} columns."
        )
    if raw:
        return partial(_polynomial, highest, [partial(_raw_powers, highest)] * len(columns))
    if coefs is None:
        learned = [_learn_recurrence(column, highest) for column in columns]
    else:
        learned = _given_recurrences(coefs, len(columns), highest)
    return partial(_polynomial, highest, [partial(_orthogonal_powers, *state) for state in learned])


def _b_splines(knots: np.ndarray, degree: int, x: np.ndarray, derivative: int = 0) -> np.ndarray:
    """Every B-spline at x. The outer pieces continue beyond the boundary."""
    from scipy.interpolate import BSpline

    n_splines = len(knots) - degree - 1
    check_cells(len(x), n_splines)
    # Splines squeezed to nothing by inner knots on the boundary are zero, and SciPy must not see them.
    first = np.count_nonzero(knots == knots[0]) - degree - 1
    last = n_splines - (np.count_nonzero(knots == knots[-1]) - degree - 1)
    splines = BSpline(knots[first : last + degree + 1], np.eye(n_splines)[first:last], degree)
    return splines(x, nu=derivative)


def _bs(knots: np.ndarray, degree: int, boundary: np.ndarray, intercept: bool, x: Vector) -> Numeric:
    values = doubles(x).ravel(order="F")
    if ((values < boundary[0]) | (values > boundary[1])).any():
        warn("some 'x' values beyond boundary knots may cause ill-conditioned bases")
    return _numbered(_b_splines(knots, degree, values)[:, 0 if intercept else 1 :])


def _ns(knots: np.ndarray, boundary: np.ndarray, intercept: bool, x: Vector) -> Numeric:
    values = doubles(x).ravel(order="F")
    inside = np.clip(values, *boundary)
    basis = _b_splines(knots, 3, inside)
    outside = np.abs(values - inside) > 0
    basis[outside] += (values - inside)[outside, None] * _b_splines(knots, 3, inside[outside], 1)
    # A natural spline has no curvature at the boundary: keep the combinations that have none.
    used = slice(0 if intercept else 1, None)
    rotation = np.linalg.qr(_b_splines(knots, 3, boundary, 2)[:, used].T, mode="complete")[0]
    return _numbered(basis[:, used] @ rotation[:, 2:])


def _spline_knots(
    x: Column, df: Value, knots: Value, boundary_knots: Value, degree: int, n_fixed: int, natural: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The whole knot sequence and the boundary. `n_fixed` is the df of a spline with no inner knot."""
    check_one_unit(*map(as_numeric, (x.sample, knots, boundary_knots)))
    if boundary_knots is None:
        extent = x.extent()
        boundary = np.array([extent.smallest, extent.largest])
    else:
        boundary = np.sort(doubles(boundary_knots).ravel())
    if boundary.size != 2 or not 0 < boundary[1] - boundary[0] < np.inf:
        raise PylmValueError("A spline needs finite values, and two distinct boundary knots.")
    inner = np.empty(0) if knots is None else doubles(knots).ravel()
    if knots is None and df is not None:
        n_inner = count(df, "df", MAX_BASIS_COLUMNS) - n_fixed
        if n_inner < 0:
            warn(f"'df' was too small; have used {n_fixed}")
        shares = np.linspace(0, 1, max(0, n_inner) + 2)[1:-1]
        inner = _off_the_boundary(x.changed(partial(between, *boundary)).quantiles(shares), boundary, natural)
    if inner.size > MAX_BASIS_COLUMNS or not np.isfinite(inner).all():
        raise PylmValueError(f"A spline takes at most {MAX_BASIS_COLUMNS:,} knots, all finite.")
    # A knot beyond the boundary has the effect of one on it: a column of zeros.
    return np.sort(np.concatenate([np.repeat(boundary, degree + 1), inner.clip(*boundary)])), boundary


def _off_the_boundary(inner: np.ndarray, boundary: np.ndarray, natural: bool) -> np.ndarray:
    """Move quantile knots that tie with the boundary toward the next knot.

    R's knots go an eighth of the way: for ten zeros and 1:8, `ns(x, 4)` has them at 0.875 and 7.
    """
    for limit in boundary:
        tied = inner == limit
        if tied.size and tied.all():
            if natural:
                raise PylmValueError(
                    "All inner knots of the spline fall on its boundary. Give the knots yourself."
                )
            warn(f"all interior knots match {'left' if limit == boundary[0] else 'right'} boundary knot")
        elif tied.any():
            warn("shoving 'interior' knots matching boundary knots to inside")
            gaps = inner[~tied] - limit
            inner = np.where(tied, limit + gaps[np.abs(gaps).argmin()] / 8, inner)
    return inner


@r_function("bs", reach=Reach.STATEFUL, package="splines")
def bs(
    x: Column,
    df: Value = None,
    knots: Value = None,
    degree: Value = _THREE,
    intercept: bool = False,
    Boundary_knots: Value = None,
) -> Transform:
    order = count(degree, "degree", MAX_DEGREE)
    if order < 1:
        raise PylmValueError("bs() needs a degree of at least 1.")
    sequence, boundary = _spline_knots(x, df, knots, Boundary_knots, order, order + intercept, natural=False)
    return partial(_bs, sequence, order, boundary, intercept)


@r_function("ns", reach=Reach.STATEFUL, package="splines")
def ns(
    x: Column, df: Value = None, knots: Value = None, intercept: bool = False, Boundary_knots: Value = None
) -> Transform:
    sequence, boundary = _spline_knots(x, df, knots, Boundary_knots, 3, 1 + intercept, natural=True)
    if sequence[-5] == boundary[1]:
        raise PylmValueError(f"The knots of ns() must lie below the upper boundary, {boundary[1]:g}.")
    return partial(_ns, sequence, boundary, intercept)
