"""The delta method: a standard error for a smooth function of the coefficients."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pylm.car.common import refuse_aliased
from pylm.core.distributions import t_quantile, t_two_sided
from pylm.core.model import Model, estimates_of
from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed
from pylm.methods.coefficients import limit_names
from pylm.methods.wald import CovarianceLike, read_covariance
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Part, Printable
from pylm.printing.tables import Role, table_parts
from pylm.rlang.deparse import deparse
from pylm.rlang.parse import error_at, parse
from pylm.rlang.syntax import (
    Call,
    Chain,
    Expr,
    Literal,
    Name,
    Parenthesis,
    Unary,
    variable_names,
    with_children,
)
from pylm.sources.scope import Surroundings

_Smooth = tuple[Any, Any]  # a value and its gradient


def _density(x: float) -> float:
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


# Each function, and its derivative.
_FUNCTIONS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "exp": (np.exp, np.exp),
    "expm1": (np.expm1, np.exp),
    "log": (np.log, lambda x: 1 / x),
    "log1p": (np.log1p, lambda x: 1 / (1 + x)),
    "log2": (np.log2, lambda x: 1 / (x * math.log(2))),
    "log10": (np.log10, lambda x: 1 / (x * math.log(10))),
    "sqrt": (np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    "sin": (np.sin, np.cos),
    "cos": (np.cos, lambda x: -np.sin(x)),
    "tan": (np.tan, lambda x: np.cos(x) ** -2),
    "asin": (np.arcsin, lambda x: 1 / np.sqrt(1 - x * x)),
    "acos": (np.arccos, lambda x: -1 / np.sqrt(1 - x * x)),
    "atan": (np.arctan, lambda x: 1 / (1 + x * x)),
    "sinh": (np.sinh, np.cosh),
    "cosh": (np.cosh, np.sinh),
    "tanh": (np.tanh, lambda x: np.cosh(x) ** -2),
    "pnorm": (special.ndtr, _density),
    "dnorm": (_density, lambda x: -x * _density(x)),
    "plogis": (special.expit, lambda x: special.expit(x) * special.expit(-x)),
    "gamma": (special.gamma, lambda x: special.gamma(x) * special.digamma(x)),
    "lgamma": (special.gammaln, special.digamma),
    "digamma": (special.digamma, lambda x: special.polygamma(1, x)),
}
_OPERATORS: dict[str, Callable[..., _Smooth]] = {
    "+": lambda a, da, b, db: (a + b, da + db),
    "-": lambda a, da, b, db: (a - b, da - db),
    "*": lambda a, da, b, db: (a * b, da * b + a * db),
    "/": lambda a, da, b, db: (a / b, (da - a / b * db) / b),
    "^": lambda a, da, b, db: (a**b, b * a ** (b - 1) * da + (a**b * np.log(a) * db if np.any(db) else 0)),
}
_QUOTING = "Put a coefficient's name in backticks if it is not a plain name, as in `x:z` or `I(x^2)`."


def _differentiated(expr: Expr, value_of: Callable[[Name], _Smooth]) -> _Smooth:
    match expr:
        case Name():
            return value_of(expr)
        case Literal(value=float() | int() as number):
            return np.float64(number), 0.0
        case Parenthesis():
            return _differentiated(expr.inner, value_of)
        case Unary(operator="+" | "-"):
            return _OPERATORS[expr.operator](0, 0, *_differentiated(expr.operand, value_of))
        case Chain() if expr.operators[0] in _OPERATORS:
            result = _differentiated(expr.operands[0], value_of)
            for sign, operand in zip(expr.operators, expr.operands[1:], strict=True):
                result = _OPERATORS[sign](*result, *_differentiated(operand, value_of))
            return result
        case Call(arguments=[only]) if expr.function in _FUNCTIONS and only.value is not None:
            function, slope = _FUNCTIONS[expr.function]
            value, gradient = _differentiated(only.value, value_of)
            return function(value), slope(value) * gradient if np.any(gradient) else gradient
    raise error_at(
        expr,
        f"deltaMethod() takes arithmetic, and with one argument {listed(list(_FUNCTIONS), 30)}. {_QUOTING}",
    )


def _bare_intercept(expr: Expr) -> Expr:
    return (
        Name("Intercept") if expr == Parenthesis(Name("Intercept")) else with_children(expr, _bare_intercept)
    )


def _value_and_gradient(
    expr: Expr, names: Sequence[str], values: np.ndarray, constant: Callable[[str], Any]
) -> tuple[float, np.ndarray]:
    used = set(variable_names(expr))
    places: dict[str, list[int]] = {}
    for at, name in enumerate(names):
        for spelling in {name, name.replace("`", ""), name.replace("(Intercept)", "Intercept")} & used:
            places.setdefault(spelling, []).append(at)

    def value_of(name: Name) -> _Smooth:
        found = places.get(name.name, [])
        if len(found) > 1:
            raise error_at(
                name, f"Several coefficients are called '{name.name}'. Name them in parameterNames."
            )
        if found and np.isnan(values[found[0]]):
            raise error_at(name, f"'{name.name}' is aliased, so it has no estimate.")
        if found:
            return values[found[0]], 1.0 * (np.arange(len(names)) == found[0])
        if not isinstance(number := constant(name.name), int | float | np.integer | np.floating):
            hint = did_you_mean(name.name, names) or f" They are {listed(names)}."
            raise error_at(name, f"'{name.name}' is neither a number nor a coefficient.{hint} {_QUOTING}")
        return np.float64(number), 0.0

    with np.errstate(all="ignore"):
        value, gradient = _differentiated(expr, value_of)
    if not (np.isfinite(value) and np.isfinite(gradient).all()):
        raise PylmValueError(f"{deparse(expr)} has no finite value or no finite slope at the estimates.")
    return float(value), gradient + np.zeros(len(names))


@dataclass(frozen=True, eq=False, repr=False)
class DeltaMethod(Printable):
    """One row in `table`, with the `Estimate`, its `SE`, limits and any test. `result["SE"]` is a column."""

    table: RMatrix
    level: float

    @property
    def Estimate(self) -> float:
        return float(self.table.iat[0, 0])

    @property
    def SE(self) -> float:
        return float(self.table.iat[0, 1])

    def __getitem__(self, column: str) -> RVector:
        return self.table[column]

    def printout(self) -> list[Part]:
        # R rounds the upper limit as if it were a test statistic, even if that leaves nothing of it.
        upper: Role = "statistic" if abs(self.table.iat[0, 3]) >= 5e-5 else "estimate"
        last: list[Role] = (
            [upper] if self.table.shape[1] == 4 else ["estimate", "estimate", "statistic", "p-value"]
        )
        return table_parts(self.table, ["estimate", "estimate", "estimate", *last])


def _plain_covariance(given: Any, names: list[str]) -> np.ndarray:
    if isinstance(given, pd.DataFrame) and given.columns.inferred_type == "string":
        fits = all(axis.is_unique and set(axis) >= set(names) for axis in given.axes)
        given = given.loc[names, names] if fits else None
    matrix = np.asarray(given)
    if matrix.shape != (len(names),) * 2 or matrix.dtype.kind not in "fiu":
        raise PylmValueError(f"vcov_ must be a matrix with a row and a column for each of {listed(names)}.")
    return matrix


def deltaMethod(
    object: Model | pd.Series | Mapping[str, float],
    g_: str,
    vcov_: CovarianceLike | None = None,
    parameterNames: Sequence[str] | None = None,
    *,
    func: str | None = None,
    constants: Mapping[str, float] | None = None,
    level: float = 0.95,
    rhs: float | None = None,
    singular_ok: bool = False,
) -> DeltaMethod:
    """The estimate of a function of the coefficients, with its first-order standard error.

    Limits and tests use the normal distribution, and for `lm_robust` with clusters the t distribution.

    Parameters
    ----------
    object : fit, or named estimates together with `vcov_`
    g_ : str
        An R expression in the coefficients' names, such as "-x / (2 * `I(x^2)`)".
    vcov_ : matrix or function of the fit
    parameterNames : list of str
        Other names for all the coefficients, in their order.
    func : str
        A label for the row.
    constants : dict
        Numbers that `g_` names. Others are looked up among the caller's variables.
    rhs : float
        Test that the function has this value.
    singular_ok : bool
        Accept aliased coefficients. The function must leave them out.

    Examples
    --------
    >>> from pylm import data, lm
    >>> deltaMethod(lm("mpg ~ wt + hp", data("mtcars")), "wt / hp")
          Estimate      SE   2.5 % 97.5 %
    wt/hp  122.048  50.097  23.860 220.24
    """
    if not isinstance(g_, str):
        raise PylmTypeError(f'g_ must be R text such as "x / z", not {type(g_).__name__}.')
    if not isinstance(rhs, int | float | np.number | None):
        raise PylmTypeError(f"rhs must be a number, not {type(rhs).__name__}.")
    if is_plain := isinstance(object, pd.Series | Mapping):
        given = pd.Series(object, dtype=float)
        names, values, surroundings = list(map(str, given.index)), given.to_numpy(), Surroundings.of_caller()
    else:
        estimates = estimates_of(object, "deltaMethod", one_response=True)
        if not singular_ok:
            refuse_aliased(estimates, "Remove them, or pass singular_ok=True.")
        names, values = list(estimates.data.column_names), estimates.values_or_na[:, 0]
        surroundings = estimates.data.call.surroundings()
    if parameterNames is not None and (isinstance(parameterNames, str) or len(parameterNames) != len(names)):
        raise PylmValueError(f"parameterNames must have a name for each of the {len(names)} coefficients.")

    def constant(name: str) -> Any:
        found = dict(constants if constants is not None else {}).get(name, surroundings.get(name))
        return math.pi if found is None and name == "pi" else found

    expr = _bare_intercept(parse(g_))
    value, gradient = _value_and_gradient(
        expr, names if parameterNames is None else list(parameterNames), values, constant
    )
    df, used = math.inf, gradient != 0
    if is_plain:
        variance = gradient[used] @ _plain_covariance(vcov_, names)[np.ix_(used, used)] @ gradient[used]
    else:
        covariance = read_covariance(object, vcov_, "deltaMethod", "vcov_")
        variance = covariance.of_rows(gradient[None]).item()
        if estimates.n_clusters and used.any():
            df = covariance.denominator_df(gradient[None])
    error = np.sqrt(variance if variance >= 0 else np.nan)
    row = {"Estimate": value, "SE": error}
    row |= zip(
        limit_names(level), value + t_quantile((1 - level) / 2, df) * error * np.array([1, -1]), strict=True
    )
    if rhs is not None:
        ratio, letter = (value - rhs) / (error or np.nan), "z" if df == math.inf else "t"
        row |= {"Hypothesis": rhs, f"{letter} value": ratio, f"Pr(>|{letter}|)": t_two_sided(ratio, df)}
    return DeltaMethod(RMatrix(row, [func or deparse(expr)], dtype=float), level)
