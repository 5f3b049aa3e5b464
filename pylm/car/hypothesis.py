"""The test of any linear hypothesis about the coefficients."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pylm.car.common import check_error_variance, chosen_covariance, refuse_aliased
from pylm.car.equations import EquationReader, written
from pylm.core.distributions import chisq_upper, f_upper
from pylm.core.model import Model, least_squares_of
from pylm.core.results import AnovaTable
from pylm.errors import PylmValueError, match_arg
from pylm.methods.coefficients import chosen_positions
from pylm.methods.wald import CovarianceLike
from pylm.printing.numbers import NA
from pylm.rlang.deparse import deparse_lines


@dataclass(frozen=True, eq=False, repr=False)
class LinearHypothesis(AnovaTable):
    """The test's table. `value` is each left side less its right side, and `vcov` their covariance."""

    value: pd.Series = field(kw_only=True)
    vcov: pd.DataFrame = field(kw_only=True)


def _numbers(given: Any, name: str) -> np.ndarray:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if not np.isfinite(values).all():
        raise PylmValueError(f"{name} must be an array of finite numbers.")
    return values


def _from_numbers(given: Any, names: list[str]) -> np.ndarray:
    table = given.to_frame().T if isinstance(given, pd.Series) else given
    matrix = np.atleast_2d(_numbers(table, "A hypothesis that is not text"))
    if isinstance(table, pd.DataFrame) and table.columns.inferred_type == "string":
        positions = chosen_positions(table.columns, names, "hypothesis_matrix")
        matrix = matrix @ np.equal.outer(positions, range(len(names)))
    if matrix.ndim > 2 or matrix.shape[1] != len(names) or not matrix.size:
        raise PylmValueError(
            f"hypothesis_matrix must have a row for each equation and {len(names)} columns, "
            "one for each coefficient that is not aliased."
        )
    return matrix


def _restrictions(given: Any, rhs: Any, names: list[str]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """L and c in L·b = c, and the equations in words."""
    texts: list[Any] = np.ravel(np.array(given, dtype=object)).tolist()
    if texts and all(isinstance(text, str) for text in texts):
        matrix, constants, has_sides = map(
            np.array, zip(*map(EquationReader(names).read, texts), strict=True)
        )
        if rhs is not None and has_sides.any():
            raise PylmValueError("The hypothesis has an = sign although rhs was specified. Give only one.")
    else:
        matrix = _from_numbers(given, names)
        constants = np.zeros(len(matrix))
    if rhs is not None:
        values = _numbers(rhs, "rhs").ravel()
        if len(values) not in (1, len(matrix)):
            raise PylmValueError(f"rhs has {len(values)} values, and the hypothesis has {len(matrix)} rows.")
        constants = constants + values
    typed = texts if isinstance(texts[0], str) and rhs is None else [None] * len(matrix)
    equations = zip(matrix, constants.tolist(), typed, strict=True)
    return matrix, constants, [written(row, constant, names, text) for row, constant, text in equations]


def _check_independent(matrix: np.ndarray) -> None:
    for axis in (0, 1):
        sizes = np.abs(matrix).max(axis=axis, keepdims=True)
        matrix = matrix / np.where(sizes > 0, sizes, 1)
    if np.linalg.matrix_rank(matrix) < len(matrix):
        raise PylmValueError(
            "An equation of the hypothesis has no coefficient, or follows from the others. Remove it."
        )


def linearHypothesis(
    model: Model,
    hypothesis_matrix: Any,
    rhs: Any = None,
    test: str = "F",
    vcov_: CovarianceLike | None = None,
    white_adjust: bool | str = False,
    singular_ok: bool = False,
) -> LinearHypothesis:
    """Test one linear equation in the coefficients, or several jointly.

    Parameters
    ----------
    hypothesis_matrix : text, list of text, or matrix
        Equations such as "wt = 2 * hp", where a missing right side is 0. Or a row of multiples for
        each equation. A Series or DataFrame is matched to the coefficients by name.
    rhs : number or array
        The right sides, 0 by default.
    test : {"F", "Chisq"}
    vcov_ : matrix or function of the fit
        The covariance of the coefficients, such as `sandwich.vcovCL(fit, "~ firm")`.
    white_adjust : bool or {"hc0", "hc1", "hc2", "hc3", "hc4"}
        Use a heteroscedasticity-consistent covariance. True is "hc3".
    singular_ok : bool
        Accept aliased coefficients. The hypothesis must leave them out.

    Examples
    --------
    >>> from pylm import data, lm
    >>> print(linearHypothesis(lm("mpg ~ wt + hp", data("mtcars")), "wt = -3")["F"][2].round(4))
    1.9248
    """
    fit = least_squares_of(model, "linearHypothesis", one_response=True)
    test, df_residual = match_arg("test", test, ("F", "Chisq")), fit.df_residual
    if not singular_ok:
        refuse_aliased(fit, "Remove them, or pass singular_ok=True and leave them out of the hypothesis.")
    check_error_variance(fit)
    matrix, constants, equations = _restrictions(hypothesis_matrix, rhs, fit.kept_names)
    _check_independent(matrix)
    rows, df = np.zeros((len(matrix), len(fit.kept))), len(matrix)
    rows[:, fit.kept] = matrix
    values = rows @ fit.coefficients[:, 0] - constants
    covariance = chosen_covariance(model, "linearHypothesis", vcov_, white_adjust)
    statistic, spread = covariance.statistic(rows, values), covariance.of_rows(rows)

    formula = "\n".join(deparse_lines(model.terms.formula.expr))
    heading = [
        "\nLinear hypothesis test:",
        *equations,
        "",
        f"Model 1: restricted model\nModel 2: {formula}",
        "",
    ]
    columns: dict[str, Any] = {"Res.Df": [df_residual + df, df_residual]}
    if covariance.is_classical:
        rss, squares = fit.rss[0], statistic * fit.dispersion[0]
        columns |= {"RSS": [rss + squares, rss], "Df": [NA, df], "Sum of Sq": [NA, squares]}
    else:
        columns["Df"] = [NA, df]
        heading.append("Note: Coefficient covariance matrix supplied.\n")
    if test == "F":
        columns |= {"F": [NA, statistic / df], "Pr(>F)": [NA, f_upper(statistic / df, df, df_residual)]}
    else:
        columns |= {"Chisq": [NA, statistic], "Pr(>Chisq)": [NA, chisq_upper(statistic, df)]}
    return LinearHypothesis(
        pd.DataFrame(columns, [1, 2]),
        heading,
        value=pd.Series(values, equations),
        vcov=pd.DataFrame(spread, equations, equations),
    )
