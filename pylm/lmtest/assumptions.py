"""Tests of constant variance, serial independence and linearity, each by a further regression.

They test the model that was fitted: its offset is off the response, and its residuals are weighted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pylm.core.alignment import Alignment, counted_in_order
from pylm.core.distributions import chisq_upper, f_upper
from pylm.core.model import Model, estimates_of, least_squares_of
from pylm.core.results import HypothesisTest
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, match_arg, whole_number
from pylm.lmtest.arguments import coded_variables, regression, tested_fit
from pylm.lmtest.nested import wald
from pylm.methods.wald import CovarianceLike
from pylm.printing.labelled import RMatrix, RVector, r_matrix, r_vector
from pylm.rlang.values import Numeric, Vector


def bptest(
    formula: Model | str,
    varformula: str | None = None,
    studentize: bool = True,
    data: Any = None,
    weights: Any = None,
) -> HypothesisTest:
    """The Breusch-Pagan test of constant variance.

    Parameters
    ----------
    formula : fit, or a formula with `data` and `weights`
    varformula : str
        What the variance may depend on, from `data` or else the fit's data. By default, the model's terms.
    studentize : bool
        Use Koenker's (1981) statistic, which does not rely on normal errors.

    Examples
    --------
    >>> from pylm import data
    >>> round(bptest("dist ~ speed", data=data("cars")).p_value, 5)
    0.07297
    """
    fit, name = tested_fit(formula, data, "bptest", varformula, weights)
    if varformula is None:
        terms, variables = fit.data.terms, coded_variables(fit.data)
    elif isinstance(varformula, str):
        terms, variables = Alignment(fit.data, "varformula").of_formula(varformula, data)
    else:
        raise PylmValueError(
            'varformula must be a formula such as "~ x + I(x^2)". Pass data by name, as data=.'
        )
    n_rows, counted = fit.data.n_counted, fit.data.is_counted
    variance = fit.rss[0] / n_rows
    excess = (np.square(fit.weighted_residuals[0]) - variance) * counted
    auxiliary = least_squares_of(regression(excess, terms, variables, counted * 1.0), "bptest")
    if auxiliary.rank < 2:
        raise PylmValueError(
            "The auxiliary variance regression requires at least an intercept and a regressor. "
            'Name one, as in varformula="~ x".'
        )
    explained, df = auxiliary.explained_squares(False)[0], auxiliary.rank - 1
    with np.errstate(all="ignore"):
        statistic = float(explained / (excess @ excess / n_rows if studentize else 2 * variance**2))
    method = "studentized " * bool(studentize) + "Breusch-Pagan test"
    return HypothesisTest(method, name, "BP", statistic, float(chisq_upper(statistic, df)), {"df": df})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BreuschGodfreyTest(HypothesisTest):
    """A test, with the estimates of its regression on lagged residuals for `coeftest`."""

    coefficients: RVector
    auxiliary: Model

    @property
    def vcov(self) -> RMatrix:
        estimates, names = estimates_of(self.auxiliary, "vcov"), self.coefficients.index
        return r_matrix(estimates.covariance()[np.ix_(estimates.kept, estimates.kept)], names, names)


def bgtest(
    formula: Model | str,
    order: int = 1,
    order_by: Any = None,
    type: Literal["Chisq", "F"] = "Chisq",
    data: Any = None,
    fill: float | None = 0,
) -> BreuschGodfreyTest:
    """The Breusch-Godfrey test of serial correlation.

    Parameters
    ----------
    formula : fit, or a formula with `data`
    order : int
        The greatest lag.
    order_by : formula, array or Series
        What puts the rows in time order.
    type : {"Chisq", "F"}
    fill : number
        Stands for the residuals before the first row. None or NaN leaves out the rows that need them.
    """
    fit, name = tested_fit(formula, data, "bgtest", order_by)
    is_f = match_arg("type", type, ("Chisq", "F")) == "F"
    order, weights = whole_number(order, "order", 1, fit.data.n_counted - 1), fit.data.weights_or_ones.copy()
    if not isinstance(fill, int | float | np.number | None):
        raise PylmValueError(f"fill must be a number, or None to leave out the first rows, not {fill!r}.")
    rows = counted_in_order(fit.data, order_by, data)
    padded = np.concatenate([np.full(order, fill, dtype=float), fit.weighted_residuals[0][rows]])
    lagged = np.zeros((len(weights), order))
    for lag in range(1, order + 1):
        lagged[rows, lag - 1] = padded[order - lag : -lag] / np.sqrt(weights[rows])
    weights[np.isnan(lagged).any(axis=1)] = 0
    model = regression(
        fit.residuals[0], fit.data.terms, coded_variables(fit.data), weights, np.nan_to_num(lagged)
    )

    auxiliary = least_squares_of(model, "bgtest")
    explained, df = auxiliary.explained_squares(False)[0], auxiliary.df_residual
    with np.errstate(all="ignore"):
        if is_f:
            statistic = float(explained / order / auxiliary.dispersion[0])
            p_value, parameters = f_upper(statistic, order, df), {"df1": order, "df2": df}
        else:
            statistic = float(auxiliary.data.n_counted * explained / (explained + auxiliary.rss[0]))
            p_value, parameters = chisq_upper(statistic, order), {"df": order}
    names = [*fit.data.column_names, *(f"lag(resid)_{lag + 1}" for lag in range(order))]
    return BreuschGodfreyTest(
        f"Breusch-Godfrey test for serial correlation of order up to {order}",
        name,
        "LM test",
        statistic,
        float(p_value),
        parameters,
        coefficients=r_vector(auxiliary.coefficients[:, 0], names)[auxiliary.kept],
        auxiliary=model,
    )


def _reset_bases(fit: LeastSquares, variables: Sequence[Vector], type: str) -> np.ndarray:
    """The columns whose powers are added."""
    data, weights = fit.data, fit.data.weights_or_ones
    if type == "fitted":
        fitted = data.combined(fit.coefficients.T).T
        return fitted - np.average(fitted, 0, weights) if data.terms.intercept else fitted
    estimated = {
        at for number in np.unique(data.assign[fit.kept]) if number for at in data.terms.terms[number - 1]
    }
    numeric = [value.values for at in sorted(estimated) if isinstance(value := variables[at], Numeric)]
    if not numeric:
        raise PylmValueError(f'type="{type}" needs a numeric regressor. Use type="fitted".')
    columns = np.column_stack(numeric)
    if type == "regressor":
        return columns
    return columns @ np.linalg.eigh(np.atleast_2d(np.cov(columns.T, aweights=weights)))[1][:, -1:]


def resettest(
    formula: Model | str,
    power: int | Sequence[int] = (2, 3),
    type: Literal["fitted", "regressor", "princomp"] = "fitted",
    data: Any = None,
    vcov: CovarianceLike | None = None,
    *,
    test: Literal["F", "Chisq"] = "F",
) -> HypothesisTest:
    """Ramsey's RESET test of a model's functional form.

    Parameters
    ----------
    formula : fit, or a formula with `data`
    power : int or several
    type : {"fitted", "regressor", "princomp"}
        Add powers of the fitted values, of each numeric variable, or of their first principal component.
    vcov, test
        As for `waldtest`, which tests the added columns.
    """
    (fit, name), powers = tested_fit(formula, data, "resettest"), np.ravel(power)
    kind = match_arg("type", type, ("fitted", "regressor", "princomp"))
    chosen = match_arg("test", test, ("F", "Chisq"))
    if not powers.size or powers.dtype.kind not in "fiu" or not ((powers > 0) & (powers % 1 == 0)).all():
        raise PylmValueError(f"power must hold positive whole numbers, such as [2, 3], not {power!r}.")
    variables = coded_variables(fit.data)
    bases = _reset_bases(fit, variables, kind) * fit.data.is_counted[:, None]
    bases /= np.maximum(np.abs(bases).max(axis=0), np.finfo(float).tiny)
    added = np.concatenate([bases**exponent for exponent in powers], axis=1)
    larger = regression(fit.residuals[0], fit.data.terms, variables, fit.data.weights_or_ones, added)
    kept = estimates_of(larger, "resettest").kept
    gained = kept & (np.arange(len(kept)) >= fit.data.n_columns)
    # Powers that add nothing give 0 and a p-value of 1, on whatever degrees of freedom.
    statistic, p_value = (0.0, 1.0) if fit.df_residual else (np.nan, np.nan)
    if gained.any():
        statistic, p_value = wald(larger, gained, vcov, chosen, "resettest")
    df1 = int(gained.sum()) or min(added.shape[1], fit.df_residual)
    return HypothesisTest(
        "RESET test", name, "RESET", statistic, p_value, {"df1": df1, "df2": fit.df_residual - df1}
    )
