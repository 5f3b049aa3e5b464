"""The test of any linear hypothesis about the coefficients."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.car.common import chosen_covariance, least_squares_or_none, refuse_aliased, wald_tests
from pylm.car.equations import EquationReader, left_side, written
from pylm.core.distributions import wald_test
from pylm.core.estimates import Estimates
from pylm.core.model import Model, estimates_of
from pylm.core.results import AnovaTable
from pylm.errors import PylmValueError, listed, match_arg
from pylm.methods.wald import CovarianceLike, coefficient_places
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.numbers import NA
from pylm.rlang.deparse import deparse_lines

_ALIASED = "The hypothesis involves an aliased coefficient, which has no estimate. Leave it out."


@dataclass(frozen=True, eq=False, repr=False)
class LinearHypothesis(AnovaTable):
    """The test's table, and for each equation its left side in `terms` and its right side in `rhs`.

    `value` is each left side less its right side, and `vcov` their covariance.
    """

    terms: list[str] = field(kw_only=True)
    rhs: RVector = field(kw_only=True)
    value: RVector = field(kw_only=True)
    vcov: RMatrix = field(kw_only=True)


def _numbers(given: Any, name: str) -> np.ndarray:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if not np.isfinite(values).all():
        raise PylmValueError(f"{name} must be an array of finite numbers.")
    return values


def _from_numbers(given: Any, estimates: Estimates) -> np.ndarray:
    table = given.to_frame().T if isinstance(given, pd.Series) else given
    matrix = np.atleast_2d(_numbers(table, "A hypothesis that is not text"))
    if matrix.ndim > 2 or not matrix.size:
        raise PylmValueError(
            "hypothesis_matrix must have a row for each equation and a column for each coefficient."
        )
    labels = table.columns if isinstance(table, pd.DataFrame) else pd.RangeIndex(matrix.shape[1])
    places = coefficient_places(estimates, labels, "hypothesis_matrix", partial=True)
    if np.delete(matrix, places[places >= 0], axis=1).any():
        raise PylmValueError(_ALIASED)
    return np.where(places >= 0, matrix[:, places], 0)


def _right_sides(rhs: Any, given: Any, n_rows: int) -> np.ndarray:
    if isinstance(rhs, pd.Series) and isinstance(given, pd.DataFrame) and not rhs.index.equals(given.index):
        if rhs.index.is_unique and set(rhs.index) == set(given.index):
            rhs = rhs.loc[given.index]
        elif rhs.index.inferred_type == given.index.inferred_type == "string":
            raise PylmValueError(f"The labels of rhs must be those of the hypothesis: {listed(given.index)}.")
    values = _numbers(rhs, "rhs").ravel()
    if len(values) not in (1, n_rows):
        raise PylmValueError(f"rhs has {len(values)} values, and the hypothesis has {n_rows} rows.")
    return values


def _restrictions(given: Any, rhs: Any, estimates: Estimates) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """L and c in L·b = c, and the equations in words."""
    names = estimates.data.column_names
    texts: list[Any] = np.ravel(np.array(given, dtype=object)).tolist()
    if texts and all(isinstance(text, str) for text in texts):
        read = map(EquationReader(names, texts).read, texts)
        matrix, constants, has_sides = map(np.array, zip(*read, strict=True))
        if rhs is not None and has_sides.any():
            raise PylmValueError("The hypothesis has an = sign although rhs was specified. Give only one.")
        if matrix[:, ~estimates.kept].any():
            raise PylmValueError(_ALIASED)
    else:
        matrix = _from_numbers(given, estimates)
        constants = np.zeros(len(matrix))
    if rhs is not None:
        constants = constants + _right_sides(rhs, given, len(matrix))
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
    test: Literal["F", "Chisq"] | None = None,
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
        By default "F", on the degrees of freedom of the fit, for `lm` and for `lm_robust` with clusters.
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
    estimates = estimates_of(model, "linearHypothesis", one_response=True)
    chosen = match_arg("test", test or wald_tests(model)[0], ("F", "Chisq"))
    if not singular_ok:
        refuse_aliased(
            estimates, "Remove them, or pass singular_ok=True and leave them out of the hypothesis."
        )
    covariance = chosen_covariance(model, "linearHypothesis", vcov_, white_adjust)
    rows, constants, equations = _restrictions(hypothesis_matrix, rhs, estimates)
    _check_independent(rows)
    values, df = rows @ estimates.values[:, 0] - constants, len(rows)
    statistic, spread = covariance.statistic(rows, values), covariance.of_rows(rows)
    df_residual = covariance.denominator_df(rows) if chosen == "F" else estimates.df_residual

    formula = "\n".join(deparse_lines(model.terms.formula.expr))
    models = f"Model 1: restricted model\nModel 2: {formula}"
    heading = ["\nLinear hypothesis test:", *equations, "", models, ""]
    columns: dict[str, Any] = {"Res.Df": [df_residual + df, df_residual]}
    if covariance.is_classical and (fit := least_squares_or_none(model)):
        rss, squares = fit.rss[0], statistic * fit.dispersion[0]
        columns |= {"RSS": [rss + squares, rss], "Df": [NA, df], "Sum of Sq": [NA, squares]}
    else:
        columns["Df"] = [NA, df]
    if vcov_ is not None or white_adjust:
        heading.append("Note: Coefficient covariance matrix supplied.\n")
    shown, p_value = wald_test(chosen, statistic, df, df_residual)
    columns |= {chosen: [NA, shown], f"Pr(>{chosen})": [NA, p_value]}
    return LinearHypothesis(
        pd.DataFrame(columns, [1, 2]),
        heading,
        terms=[left_side(row, estimates.data.column_names) for row in rows],
        rhs=RVector(constants, equations),
        value=RVector(values, equations),
        vcov=RMatrix(spread, equations, equations),
    )
