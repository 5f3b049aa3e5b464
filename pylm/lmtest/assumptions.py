"""Tests of constant variance, serial independence and linearity, each by a further regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.alignment import Alignment, row_order
from pylm.core.distributions import chisq_upper, f_upper
from pylm.core.fit import Fit
from pylm.core.results import HypothesisTest
from pylm.errors import PylmValueError, match_arg, warn
from pylm.lmtest.arguments import as_fit, as_tested, data_name, has_weights, refuse_unused_data, regression
from pylm.lmtest.nested import wald
from pylm.methods.generics import coef, vcov
from pylm.models.lm.model import lm
from pylm.rlang.values import Numeric
from pylm.sources.frames import Table


def _variance_regression(fit: Fit, excess: np.ndarray, varformula: Any, data: Any) -> Fit:
    if varformula is None:
        return regression(excess, fit._data.matrix(), weights=fit.row_weights)
    if not isinstance(varformula, str):
        raise PylmValueError(
            'varformula must be a formula such as "~ x + I(x^2)". Pass data by name, as data=.'
        )
    terms, values = Alignment(fit._data, "varformula").of_formula(varformula, data)
    columns = {"y": Numeric(excess), **{f"v{position}": value for position, value in enumerate(values)}}
    right = [
        str(int(terms.intercept)),
        *(":".join(f"v{position}" for position in term) for term in terms.terms),
    ]
    table = Table.of_vectors(columns, pd.RangeIndex(len(excess)))
    return lm(f"y ~ {' + '.join(right)}", table, weights=fit.row_weights, env={})


def bptest(
    formula: Any,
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
    fit = as_fit(formula, data, "bptest", weights)
    refuse_unused_data(formula, data, varformula)
    if has_weights(fit):
        warn("with weights, bptest() depends on their scale, as in R: car.ncvTest() does not")
    tested = as_tested(fit, "bptest", weighted=True)
    n_rows = fit.tally.n_weighted_rows
    variance = tested.solution.rss[0] / n_rows
    excess = np.square(tested.row_residuals[0]) - variance
    auxiliary = _variance_regression(fit, excess, varformula, data)
    if auxiliary.rank < 2:
        raise PylmValueError(
            "The auxiliary variance regression requires at least an intercept and a regressor. "
            'Name one, as in varformula="~ x".'
        )
    explained, df = np.square(auxiliary.solution.effects).sum(), auxiliary.rank - 1
    with np.errstate(all="ignore"):
        statistic = float(explained / (excess @ excess / n_rows if studentize else 2 * variance**2))
    method, name = "studentized " * bool(studentize) + "Breusch-Pagan test", data_name(formula, fit, "bptest")
    return HypothesisTest(method, name, "BP", statistic, float(chisq_upper(statistic, df)), {"df": df})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BreuschGodfreyTest(HypothesisTest):
    """A test, with the estimates of its regression on lagged residuals for `coeftest`."""

    coefficients: pd.Series
    vcov: pd.DataFrame


def bgtest(
    formula: Any,
    order: int = 1,
    order_by: Any = None,
    type: str = "Chisq",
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
    fit, type = as_fit(formula, data, "bgtest"), match_arg("type", type, ("Chisq", "F"))
    refuse_unused_data(formula, data, order_by)
    n_rows = fit.tally.n_rows
    if not (isinstance(order, int | np.integer) and 0 < order < n_rows):
        raise PylmValueError(f"order must be a whole number from 1 to {n_rows - 1:,}, not {order!r}.")
    if not isinstance(fill, int | float | np.number | None):
        raise PylmValueError(f"fill must be a number, or None to leave out the first rows, not {fill!r}.")
    rows, tested = row_order(fit._data, order_by, data), as_tested(fit, "bgtest")
    residuals, kept = tested.row_residuals[0][rows], tested.solution.kept
    padded = np.concatenate([np.full(order, fill, dtype=float), residuals])
    lagged = np.column_stack([padded[order - lag : -lag] for lag in range(1, order + 1)])
    auxiliary = regression(residuals, fit._data.matrix()[rows][:, kept], lagged)

    explained, df = np.square(auxiliary.solution.effects).sum(), auxiliary.df_residual
    with np.errstate(all="ignore"):
        if type == "F":
            statistic = float(explained / order / auxiliary.residual_variance[0])
            p_value, parameters = f_upper(statistic, order, df), {"df1": order, "df2": df}
        else:
            statistic = float(auxiliary.tally.n_rows * explained / (explained + auxiliary.solution.rss[0]))
            p_value, parameters = chisq_upper(statistic, order), {"df": order}
    names = [*pd.Index(fit.design.column_names)[kept], *(f"lag(resid)_{lag + 1}" for lag in range(order))]
    return BreuschGodfreyTest(
        f"Breusch-Godfrey test for serial correlation of order up to {order}",
        data_name(formula, fit, "bgtest"),
        "LM test",
        statistic,
        float(p_value),
        parameters,
        coefficients=coef(auxiliary).set_axis(names),
        vcov=pd.DataFrame(vcov(auxiliary).to_numpy(), names, names),
    )


def _reset_bases(fit: Fit, tested: Fit, type: str) -> np.ndarray:
    """The columns whose powers are added."""
    if type == "fitted":
        fitted = fit._data.matrix() @ tested.solution.coefficients
        return fitted - fitted.mean() if fit.terms.intercept else fitted
    variables = (fit.row_variable(position) for position in fit.terms.predictors)
    numeric = [value.values for value in variables if isinstance(value, Numeric)]
    if not numeric:
        raise PylmValueError(f'type="{type}" needs a numeric regressor. Use type="fitted".')
    columns = np.column_stack(numeric)
    if type == "regressor":
        return columns
    return columns @ np.linalg.eigh(np.atleast_2d(np.cov(columns.T)))[1][:, -1:]


def resettest(
    formula: Any,
    power: int | Sequence[int] = (2, 3),
    type: str = "fitted",
    data: Any = None,
    vcov: Any = None,
    *,
    test: str = "F",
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
    fit, type = (
        as_fit(formula, data, "resettest"),
        match_arg("type", type, ("fitted", "regressor", "princomp")),
    )
    test, powers = match_arg("test", test, ("F", "Chisq")), np.ravel(power)
    refuse_unused_data(formula, data)
    if not powers.size or powers.dtype.kind not in "fiu" or not ((powers > 0) & (powers % 1 == 0)).all():
        raise PylmValueError(f"power must hold positive whole numbers, such as [2, 3], not {power!r}.")
    tested = as_tested(fit, "resettest")
    bases = _reset_bases(fit, tested, type)
    bases = bases / np.maximum(np.abs(bases).max(axis=0), np.finfo(float).tiny)
    added = np.concatenate([bases**exponent for exponent in powers], axis=1)
    larger = regression(tested.row_response[0], fit._data.matrix()[:, tested.solution.kept], added)
    gained = larger.solution.kept & (np.arange(len(larger.solution.kept)) >= tested.rank)
    statistic, p_value = wald(larger, gained, vcov, test) if gained.any() else (0.0, 1.0)
    df1, df2 = int(gained.sum()), larger.df_residual
    counted = added.shape[1], fit.tally.n_rows - fit.problem.n_columns - added.shape[1]
    if vcov is None and test == "F" and counted != (df1, df2):
        without = f"without them, p-value = {p_value:.4g}" if df1 else "the powers add nothing to this model"
        warn(f"resettest() counts aliased columns in its degrees of freedom, as R does: {without}")
        (df1, df2), squares = counted, np.square(larger.solution.effects[tested.rank :]).sum()
        with np.errstate(all="ignore"):
            statistic = float(squares / larger.solution.rss[0] * df2 / df1)
        p_value = float(f_upper(statistic, df1, df2)) if df2 > 0 else np.nan
    name = data_name(formula, fit, "resettest")
    return HypothesisTest("RESET test", name, "RESET", statistic, p_value, {"df1": df1, "df2": df2})
