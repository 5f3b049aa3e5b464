"""Sequential analysis of variance, and the comparison of several fits."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from pylm.core.distributions import f_test
from pylm.core.model import Model, least_squares_of
from pylm.core.results import AnovaTable, check_digits
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, match_arg, warn
from pylm.methods.comparison import add_test, comparable, model_list, response_lines
from pylm.methods.multivariate import TESTS, compared_multivariate, sequential_multivariate
from pylm.printing.numbers import NA
from pylm.rlang.deparse import deparse

TITLE = "Analysis of Variance Table\n"
Test = Literal[
    "default", "F", "Chisq", "LRT", "Cp", "Pillai", "Wilks", "Hotelling-Lawley", "Roy", "Spherical"
]


def sequential_table(fit: LeastSquares, response: int = 0, intercept: bool = False) -> pd.DataFrame:
    """Each term's sum of squares given those before it, then the residuals."""
    effects = fit.term_effects(intercept)
    df = np.array([*map(len, effects.values()), fit.df_residual])
    squares = np.array([*(np.square(own[:, response]).sum() for own in effects.values()), fit.rss[response]])
    squares[:-1] = fit.beyond_rounding(squares[:-1], squares[-1], response)
    ratios, p_values = f_test(squares[:-1], df[:-1], squares[-1], fit.df_residual)
    with np.errstate(all="ignore"):
        columns = {"Df": df, "Sum Sq": squares, "Mean Sq": squares / df}
    columns |= {"F value": [*ratios, NA], "Pr(>F)": [*p_values, NA]}
    return pd.DataFrame(columns, index=[*effects, "Residuals"])


def _compared(fits: Sequence[LeastSquares], test: str | None, scale: float) -> pd.DataFrame:
    df_residual = np.array([fit.df_residual for fit in fits])
    rss = np.array([fit.rss[0] for fit in fits])
    df, squares = -np.diff(df_residual), fits[0].beyond_rounding(-np.diff(rss), rss.min())
    # A change within rounding is no change, as between two codings of one model.
    squares[np.abs(squares) < 1e-14 * rss[1:]] = 0
    columns = {"Res.Df": df_residual, "RSS": rss, "Df": [NA, *df], "Sum of Sq": [NA, *squares]}
    table, largest = pd.DataFrame(columns, range(1, len(fits) + 1)), df_residual.argmin()
    with np.errstate(all="ignore"):
        scale = scale if scale > 0 else rss[largest] / df_residual[largest]
    if test == "Cp":
        table["Cp"] = rss + 2 * scale * (fits[0].data.n_counted - df_residual)
    elif test is not None:
        add_test(table, test, table["Sum of Sq"], scale, df_residual[largest])
    return table


def anova(
    model: Model,
    *others: Model,
    test: Test | None = "default",
    scale: float = 0,
    digits: int = 5,
    signif_stars: bool = True,
) -> AnovaTable:
    """The sequential ANOVA table of one fit, or a comparison of several.

    Parameters
    ----------
    test : str or None
        To compare fits: "F" (the default), "Chisq", "Cp" or None. For several responses: "Pillai"
        (the default), "Wilks", "Hotelling-Lawley", "Roy" or "Spherical".
    scale : float
        A known error variance for a comparison. By default, that of the largest model.
    """
    fits = [least_squares_of(own, "anova") for own in comparable((model, *others), "anova")]
    fit, names = fits[0], model_list([own.data for own in fits])
    if fit.data.response_names is not None:
        chosen = match_arg("test", TESTS[0] if test == "default" else test, TESTS)
        if len(fits) == 1:
            table, notes = sequential_multivariate(fit, chosen)
        else:
            table, notes = compared_multivariate(fits, chosen)
    else:
        kind = test and match_arg("test", "F" if test == "default" else test, ("F", "Chisq", "LRT", "Cp"))
        if len(fits) > 1:
            table, notes = _compared(fits, kind, scale), []
        elif kind != "F" or scale:
            raise PylmValueError("test and scale are for comparing fits. For one fit, anova() gives F tests.")
        else:
            if fit.is_essentially_perfect:
                warn("ANOVA F-tests on an essentially perfect fit are unreliable")
            table, notes = sequential_table(fit), response_lines(fit.data)
    heading = [TITLE, names, *notes] if fits[1:] else [TITLE, *notes]
    models = [deparse(own.data.terms.formula.expr) for own in fits] if fits[1:] else ()
    return AnovaTable(table, heading, check_digits(digits), signif_stars, models=models)
