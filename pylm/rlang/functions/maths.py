"""Functions of numbers, element by element."""

from collections.abc import Callable
from functools import partial, reduce
from importlib import import_module

import numpy as np

from pylm.errors import PylmTypeError, warn
from pylm.printing.numbers import round_half_even, signif
from pylm.rlang.operators import binary, is_in, unary
from pylm.rlang.registry import r_function
from pylm.rlang.values import (
    FALSE,
    Numeric,
    Value,
    as_numeric,
    as_vector,
    count,
    doubles,
    flag,
    is_missing,
    logical,
    numbers,
    recycled,
    scalar,
)

_ZERO, _SIX = numbers(0), numbers(6)


def _special(name: str, values: np.ndarray) -> np.ndarray:
    return getattr(import_module("scipy.special"), name)(values)


_ELEMENTWISE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    **{name: getattr(np, name) for name in ("sqrt", "exp", "expm1", "log1p", "log2", "log10", "abs", "sign")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "trunc")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "ceiling": np.ceil,
    "sinpi": lambda x: _special("sindg", 180 * x),
    "cospi": lambda x: _special("cosdg", 180 * x),
    "tanpi": lambda x: _special("tandg", 180 * x),
    "gamma": partial(_special, "gamma"),
    "lgamma": partial(_special, "gammaln"),
    "digamma": partial(_special, "digamma"),
    "factorial": lambda x: _special("gamma", x + 1),
    "lfactorial": lambda x: _special("gammaln", x + 1),
}
_DISTRIBUTIONS = {"pnorm": "ndtr", "qnorm": "ndtri", "plogis": "expit", "qlogis": "logit"}


def elementwise(function: Callable[[np.ndarray], np.ndarray], x: Value) -> Numeric:
    """Apply a function of numbers, keeping a matrix's column names and warning of new NaNs."""
    value = as_numeric(x)
    if value.kind in ("Date", "POSIXct", "timedelta"):
        raise PylmTypeError(f"This function is not defined for {value.kind}. Use as.numeric() first.")
    result = function(value.values)
    undefined = np.isnan(result)
    if undefined.any() and (undefined & ~np.isnan(value.values)).any():
        warn("NaNs produced")
    return Numeric(result, "double", value.column_names)


for _name, _function in _ELEMENTWISE.items():
    r_function(_name)(partial(elementwise, _function))
for _name, _scipy_name in _DISTRIBUTIONS.items():
    r_function(_name, package="stats")(partial(elementwise, partial(_special, _scipy_name)))


@r_function("I")
@r_function("offset", package="stats")
def identity(x: Value) -> Value:
    return x


@r_function("log", "logb", settings=("base",))
def log(x: Value, base: Value = None) -> Numeric:
    if base is None:
        return elementwise(np.log, x)
    radix = scalar(base, "base")
    exact: dict[float, Callable[[np.ndarray], np.ndarray]] = {2: np.log2, 10: np.log10}
    return elementwise(exact.get(radix, lambda values: np.log(values) / np.log(radix)), x)


@r_function("atan2")
def atan2(y: Value, x: Value) -> Numeric:
    return Numeric(np.arctan2(*recycled(doubles(y), doubles(x))))


@r_function("round", settings=("digits",))
def round_(x: Value, digits: Value = _ZERO) -> Numeric:
    return elementwise(partial(round_half_even, digits=scalar(digits, "digits")), x)


@r_function("signif", settings=("digits",))
def signif_(x: Value, digits: Value = _SIX) -> Numeric:
    return elementwise(partial(signif, digits=count(digits, "digits", 22)), x)


def _parallel(keeping_na: np.ufunc, skipping_na: np.ufunc, *values: Value, na_rm: Value = FALSE) -> Numeric:
    if not values:
        raise PylmTypeError("At least one vector is needed.")
    first = as_numeric(values[0])
    result = reduce(skipping_na if flag(na_rm, "na.rm") else keeping_na, recycled(*map(doubles, values)))
    return Numeric(result, first.kind if first.kind in ("Date", "POSIXct") else "double", unit=first.unit)


r_function("pmin", settings=("na.rm",))(partial(_parallel, np.minimum, np.fmin))
r_function("pmax", settings=("na.rm",))(partial(_parallel, np.maximum, np.fmax))


@r_function("is.na")
def is_na(x: Value) -> Numeric:
    return logical(is_missing(as_vector(x)))


@r_function("is.finite")
def is_finite(x: Value) -> Numeric:
    return logical(np.isfinite(doubles(x)))


@r_function("is.infinite")
def is_infinite(x: Value) -> Numeric:
    return logical(np.isinf(doubles(x)))


@r_function("is.element", settings=("table",))
def is_element(el: Value, table: Value) -> Numeric:
    return is_in(el, table)


@r_function("xor")
def xor(x: Value, y: Value) -> Value:
    return binary("!=", unary("!", x), unary("!", y))


def _across_columns(function: Callable[..., np.ndarray], x: Value, na_rm: Value = FALSE) -> Numeric:
    values = doubles(x)
    if values.ndim != 2:
        raise PylmTypeError("A matrix is needed, such as cbind(a, b).")
    counted = ~np.isnan(values) if flag(na_rm, "na.rm") else np.ones(values.shape, dtype=bool)
    return Numeric(function(np.where(counted, values, 0).sum(axis=1), counted.sum(axis=1)))


r_function("rowSums", settings=("na.rm",))(partial(_across_columns, lambda total, _: total))
r_function("rowMeans", settings=("na.rm",))(partial(_across_columns, np.divide))
