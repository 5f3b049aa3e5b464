"""Functions of numbers, element by element."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import scipy

from pylm.errors import PylmTypeError, warn
from pylm.printing.numbers import round_half_even, signif
from pylm.rlang.operators import binary, is_in, shaped_like, unary
from pylm.rlang.registry import r_function
from pylm.rlang.values import (
    Numeric,
    Record,
    Value,
    arithmetic_kind,
    as_numeric,
    as_vector,
    doubles,
    is_missing,
    logical,
    numbers,
    recycled,
)

_ZERO, _ONE = numbers(0), numbers(1)


def _special(name: str, *values: np.ndarray) -> np.ndarray:
    return getattr(scipy.special, name)(*values)


def _off_poles(name: str, x: np.ndarray) -> np.ndarray:
    return np.where((x <= 0) & (x % 1 == 0), np.nan, _special(name, x))


_ELEMENTWISE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    **{name: getattr(np, name) for name in ("sqrt", "exp", "expm1", "log1p", "log2", "log10")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "sinpi": lambda x: _special("sindg", 180 * x),
    "cospi": lambda x: _special("cosdg", 180 * x),
    "tanpi": lambda x: np.where(x % 1 == 0.5, np.nan, _special("tandg", 180 * x)),
    "gamma": partial(_off_poles, "gamma"),
    "lgamma": partial(_special, "gammaln"),
    "digamma": partial(_off_poles, "digamma"),
    "factorial": lambda x: _off_poles("gamma", x + 1),
    "lfactorial": lambda x: _special("gammaln", x + 1),
}


def elementwise(function: Callable[[np.ndarray], np.ndarray], x: Value) -> Numeric:
    """Apply a function of numbers, keeping a matrix's column names and warning of new NaNs."""
    value = as_numeric(x)
    if value.kind in ("Date", "POSIXct"):
        raise PylmTypeError(f"This function is not defined for {value.kind}. Use as.numeric() first.")
    return _warning_of_nans(function(value.values), value)


def _warning_of_nans(result: np.ndarray, *inputs: Value) -> Numeric:
    undefined = np.isnan(result)
    if undefined.any():
        for values in recycled(*map(doubles, inputs)):
            undefined = undefined & ~np.isnan(values)
        if undefined.any():
            warn("NaNs produced")
    return shaped_like(Numeric(result), *inputs)


def _keeping_unit(function: Callable[[np.ndarray], np.ndarray], x: Value) -> Numeric:
    value, result = as_numeric(x), elementwise(function, x)
    return replace(value, stored=result.stored) if value.kind == "difftime" else result


@r_function("abs")
def abs_(x: Value) -> Numeric:
    return replace(_keeping_unit(np.abs, x), kind=arithmetic_kind(as_numeric(x)))


for _name, _function in _ELEMENTWISE.items():
    r_function(_name)(partial(elementwise, _function))
for _name, _function in {"floor": np.floor, "ceiling": np.ceil, "trunc": np.trunc, "sign": np.sign}.items():
    r_function(_name)(partial(_keeping_unit, _function))


def _probability(name: str, q: Value, centre: Value, spread: Value, lower_tail: bool, log_p: bool) -> Numeric:
    at, middle, width = recycled(doubles(q), doubles(centre), doubles(spread))
    score = (at - middle) / np.where(width > 0 if name == "expit" else width >= 0, width, np.nan)
    if name == "ndtr":  # with no spread, all of the distribution lies at its mean
        score = np.where((width == 0) & (at == middle), np.inf, score)
    score = score if lower_tail else -score
    return _warning_of_nans(_special(f"log_{name}" if log_p else name, score), q, centre, spread)


def _quantile(name: str, p: Value, centre: Value, spread: Value, lower_tail: bool) -> Numeric:
    share, middle, width = recycled(doubles(p), doubles(centre), doubles(spread))
    score = _special(name, share) * (1 if lower_tail else -1)
    result = np.where(np.isinf(score), score, middle + np.where(width < 0, np.nan, width) * score)
    return _warning_of_nans(result, p, centre, spread)


@r_function("pnorm", package="stats")
def pnorm(
    q: Value, mean: Value = _ZERO, sd: Value = _ONE, lower_tail: bool = True, log_p: bool = False
) -> Numeric:
    return _probability("ndtr", q, mean, sd, lower_tail, log_p)


@r_function("plogis", package="stats")
def plogis(
    q: Value, location: Value = _ZERO, scale: Value = _ONE, lower_tail: bool = True, log_p: bool = False
) -> Numeric:
    return _probability("expit", q, location, scale, lower_tail, log_p)


@r_function("qnorm", package="stats")
def qnorm(p: Value, mean: Value = _ZERO, sd: Value = _ONE, lower_tail: bool = True) -> Numeric:
    return _quantile("ndtri", p, mean, sd, lower_tail)


@r_function("qlogis", package="stats")
def qlogis(p: Value, location: Value = _ZERO, scale: Value = _ONE, lower_tail: bool = True) -> Numeric:
    return _quantile("logit", p, location, scale, lower_tail)


@r_function("dnorm", package="stats")
def dnorm(x: Value, mean: Value = _ZERO, sd: Value = _ONE, log: bool = False) -> Numeric:
    at, middle, width = recycled(doubles(x), doubles(mean), doubles(sd))
    logged = -np.square((at - middle) / width) / 2 - np.log(width * np.sqrt(2 * np.pi))
    logged = np.where((width == 0) & ~np.isnan(at - middle), np.where(at == middle, np.inf, -np.inf), logged)
    return _warning_of_nans(logged if log else np.exp(logged), x, mean, sd)


@r_function("I", "identity", "unname")
@r_function("offset", package="stats")
def identity(x: Value) -> Value:
    return x


@r_function("log", "logb")
def log(x: Value, base: Value = None) -> Value:
    if base is None:
        return elementwise(np.log, x)
    if (radix := doubles(base).ravel()[:2].tolist()) in ([2], [10]):
        return elementwise(np.log2 if radix == [2] else np.log10, x)
    # The last digit decides floor(log(x, 3)), and with NumPy's log it would depend on the processor.
    natural = partial(_special, "xlogy", np.ones(1))
    return binary("/", elementwise(natural, x), elementwise(natural, base))


@r_function("atan2")
def atan2(y: Value, x: Value) -> Numeric:
    return Numeric(np.arctan2(*recycled(doubles(y), doubles(x))))


@r_function("round")
def round_(x: Value, digits: float = 0) -> Numeric:
    return _keeping_unit(partial(round_half_even, digits=digits), x)


@r_function("signif")
def signif_(x: Value, digits: float = 6) -> Numeric:
    return _keeping_unit(partial(signif, digits=digits), x)


def _parallel(keeping_na: np.ufunc, skipping_na: np.ufunc, *values: Value, na_rm: bool = False) -> Numeric:
    if not values:
        raise PylmTypeError("At least one vector is needed.")
    first = as_numeric(values[0])
    result = reduce(skipping_na if na_rm else keeping_na, recycled(*map(doubles, values)))
    kind = first.kind if len(values) == 1 else arithmetic_kind(*map(as_numeric, values))
    return shaped_like(Numeric(result, kind, unit=first.unit), first)


r_function("pmin")(partial(_parallel, np.minimum, np.fmin))
r_function("pmax")(partial(_parallel, np.maximum, np.fmax))


@r_function("is.na")
def is_na(x: Value) -> Numeric:
    if not isinstance(x, Record) or x.n_rows is None or not len(x):
        return shaped_like(logical(is_missing(as_vector(x))), x)
    gaps = [is_na(x.member(position)) for position in range(len(x))]
    return replace(as_numeric(replace(x, member=gaps.__getitem__)), kind="logical")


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


def _across_columns(function: Callable[..., np.ndarray], x: Value, na_rm: bool = False) -> Numeric:
    values = as_numeric(x).values
    if values.ndim != 2:
        raise PylmTypeError("A matrix is needed, such as cbind(a, b).")
    counted = ~np.isnan(values) if na_rm else np.ones(values.shape, dtype=bool)
    return Numeric(function(np.where(counted, values, 0).sum(axis=1), counted.sum(axis=1)))


r_function("rowSums")(partial(_across_columns, lambda total, _: total))
r_function("rowMeans")(partial(_across_columns, np.divide))
