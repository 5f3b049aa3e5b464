"""Tests of constant variance: Cook and Weisberg's score test, and Levene's test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.car.common import check_error_variance
from pylm.core.column_space import ColumnSpace
from pylm.core.data import ModelData
from pylm.core.distributions import chisq_upper, f_test
from pylm.core.model import Model, data_of, least_squares_of
from pylm.core.results import AnovaTable, HypothesisTest
from pylm.core.working import LeastSquares
from pylm.errors import PylmTypeError, PylmValueError, match_arg
from pylm.formulas.terms import Formula, parse_formula, updated
from pylm.models.aov.error_spaces import crossed
from pylm.models.lm.model import LinearModel, lm
from pylm.printing.layout import Part
from pylm.printing.numbers import NA, format_number, format_pvalue
from pylm.rlang.deparse import deparse
from pylm.rlang.syntax import Argument, Call
from pylm.rlang.values import as_factor


@dataclass(frozen=True, eq=False, repr=False)
class ScoreTest(HypothesisTest):
    """A `HypothesisTest` that also has car's names for its parts, and car's printout."""

    @property
    def ChiSquare(self) -> float:
        return self.statistic

    @property
    def Df(self) -> float:
        return self.parameters["Df"]

    @property
    def p(self) -> float:
        return self.p_value

    @property
    def formula(self) -> str:
        return self.data_name

    def printout(self) -> list[Part]:
        return [
            f"{self.method} ",
            f"Variance formula: {self.formula} ",
            f"Chisquare = {format_number(self.statistic)}, Df = {self.Df}, p = {format_pvalue(self.p_value)}",
        ]


class LeveneTest(AnovaTable):
    """Its `table` has a row for the groups, and one with the residual degrees of freedom."""


def _variance_fit(data: ModelData, formula: Formula, env: Mapping[str, Any] | None) -> LeastSquares:
    """An unweighted fit on the formula's columns, in those of the counted rows in which it has no gap."""
    if formula.response is not None:
        raise PylmValueError('var_formula must have one side, as in "~ x + z".')
    call = data.call.with_arguments({"contrasts": None, "singular_ok": None}, "ncvTest")
    # I(.) keeps the response from being dropped if it is also a term. The old variables keep their gaps.
    terms = updated(call.terms.formula, parse_formula(f"I(.) {formula}"))
    call = call.with_terms(replace(terms, variables=terms.variables + call.terms.variables, intercept=True))
    if call.weights is not None:
        call = replace(call, weights=Call("sign", (Argument(call.weights),)))
    return least_squares_of(LinearModel.of(call, call.surroundings(env)), "ncvTest")


def ncvTest(
    model: Model, var_formula: str | None = None, *, env: Mapping[str, Any] | None = None
) -> ScoreTest:
    """Test whether the error variance changes with the fitted values, or with `var_formula`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> round(ncvTest(lm("dist ~ speed", data("cars")), "~ speed").p, 4)
    0.031
    """
    fit = least_squares_of(model, "ncvTest", one_response=True)
    check_error_variance(fit)
    data = fit.data
    scaled = np.square(fit.weighted_residuals[0]) / (fit.rss[0] / data.n_counted)
    if var_formula is None:
        columns = {"scaled": scaled[data.is_counted], "fitted": fit.fitted[0, data.is_counted]}
        explained = least_squares_of(lm("scaled ~ fitted", env=columns), "ncvTest").explained_squares(True)[0]
        df, name = 1, "fitted.values"
    else:
        other = _variance_fit(data, formula := parse_formula(var_formula), env)
        space, scaled = ColumnSpace(other), scaled[other.data.selection[1][data.selection[1]]]
        centred = space.roots * (scaled - scaled[other.data.is_counted].mean())
        explained = np.square(centred - space.rest(centred)).sum()
        df = other.rank - 1
        name = deparse(formula.right)
    statistic = float(explained / 2)
    if df == 0:
        raise PylmValueError("var_formula has no term that varies. Name one, or leave var_formula out.")
    p_value = float(chisq_upper(statistic, df))
    return ScoreTest(
        "Non-constant Variance Score Test", f"~ {name}", "Chisquare", statistic, p_value, {"Df": df}
    )


def _crossed_groups(data: ModelData) -> np.ndarray:
    """Each row's cell among the model's factors, which must be fully crossed, counted from 0."""
    terms = data.terms
    for position in terms.predictors:
        if (name := terms.frame_labels[position]) not in data.factors:
            raise PylmValueError(f"The groups must be factors, and '{name}' is numeric. Use factor({name}).")
    if terms.predictors not in terms.terms:
        raise PylmValueError(
            'The model must be one factor, or factors completely crossed, as in "y ~ a * b".'
        )
    return crossed([as_factor(data.variable(position)).codes for position in terms.predictors], data.n_rows)


def _centre(center: str | Callable[..., float], trim: float | None) -> tuple[Any, str]:
    """What pandas should apply to each group, and its name in the heading."""
    name = (
        getattr(center, "__name__", "center")
        if callable(center)
        else match_arg("center", center, ("median", "mean"))
    )
    if trim is None:
        return (lambda values: center(values.to_numpy())) if callable(center) else name, name
    if name != "mean" or not 0 <= trim < 0.5:
        raise PylmValueError('trim needs center="mean", and must be at least 0 and under 0.5.')
    from scipy.stats import trim_mean

    return partial(trim_mean, proportiontocut=trim), f"mean: {format_number(trim)}"


def _as_fit(y: Any, group: Any, data: Any) -> Model:
    if isinstance(y, str) and (group is None or data is None):
        return lm(y, group if data is None else data)
    if isinstance(y, Model) and group is None and data is None:
        return y
    if isinstance(y, str | Model) or group is None or data is not None:
        raise PylmTypeError("leveneTest() takes a fit, a formula and its data, or values and their groups.")
    return lm("y ~ factor(group)", env={"y": y, "group": group})


def leveneTest(
    y: Any,
    group: Any = None,
    center: Literal["median", "mean"] | Callable[..., float] = "median",
    *,
    data: Any = None,
    trim: float | None = None,
) -> LeveneTest:
    """Test whether groups have equal variances, by an ANOVA of the distances from their centres.

    Parameters
    ----------
    y : fit, formula or values
        A formula is followed by its data, and values by their groups. A fit's weights play no part.
    center : {"median", "mean"} or function
    trim : float
        The share to leave out at each end of a group before taking its mean.

    Examples
    --------
    >>> from pylm import data
    >>> leveneTest("weight ~ group", data("PlantGrowth"))["Df"].tolist()
    [2, 27]
    """
    centre, name = _centre(center, trim)
    rows = data_of(_as_fit(y, group, data), "leveneTest", one_response=True)
    cells, values = _crossed_groups(rows), pd.Series(rows.response[0])
    distances = (values - values.groupby(cells).transform(centre)).abs().to_numpy()
    counts = np.bincount(cells)
    means, df, df_residual = np.bincount(cells, distances) / counts, len(counts) - 1, len(cells) - len(counts)
    between, within = counts @ np.square(means - distances.mean()), np.square(distances - means[cells]).sum()
    ratio, p_value = map(float, f_test(between, df, within, df_residual))
    columns = {"Df": [df, df_residual], "F value": [ratio, NA], "Pr(>F)": [p_value, NA]}
    heading = [f"Levene's Test for Homogeneity of Variance (center = {name})"]
    return LeveneTest(pd.DataFrame(columns, ["group", " "]), heading)
