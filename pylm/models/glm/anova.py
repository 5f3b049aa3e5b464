"""The analysis of deviance: of one fit's terms in turn, or of several fits."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.core.deviance import deviances_of
from pylm.core.model import Model, data_of, estimates_of, likelihood_of, working_fit_of
from pylm.core.results import AnovaTable, check_digits
from pylm.errors import PylmValueError, match_arg, positive_number, warn
from pylm.methods.comparison import add_test, comparable, model_list
from pylm.printing.numbers import NA
from pylm.rlang.deparse import bare_label, deparse

Test = Literal["default", "Chisq", "LRT", "Rao", "F", "Cp", False] | None

_TITLE = "Analysis of Deviance Table\n"
_ROUNDING = 1e-13  # of a deviance: all that an aliased term can change it by


def _changes(df_residual: np.ndarray, deviances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    df, falls = -np.diff(df_residual), -np.diff(deviances)
    is_rounding = (df == 0) & (np.abs(falls) < _ROUNDING * deviances[1:])
    return np.r_[NA, df], np.r_[NA, np.where(is_rounding, 0, falls)]


def _sequential(model: Model, with_scores: bool) -> tuple[pd.DataFrame, list[str]]:
    whole, data = deviances_of(model, "anova"), data_of(model, "anova")
    masks = [data.assign <= number for number in range(len(data.terms.term_labels) + 1)]
    df_residual, deviances, scores = [whole.df_null], [whole.null_deviance], [NA]
    smaller = whole.on_columns(masks[0]) if with_scores else None
    for mask in masks[1:]:
        if with_scores and smaller:
            scores.append(smaller.score(mask))
        smaller = whole.on_columns(mask)
        df_residual.append(data.n_counted - smaller.rank)
        deviances.append(smaller.deviance)
    df, falls = _changes(np.array(df_residual), np.array(deviances))
    columns = {"Df": df, "Deviance": np.where(falls < 0, 0, falls), "Resid. Df": df_residual}
    columns |= {"Resid. Dev": deviances} | ({"Rao": scores} if with_scores else {})
    heading = [
        *(_TITLE, f"Model: {whole.family.family}, link: {whole.family.link}\n"),
        f"Response: {bare_label(data.terms.variables[0])}\n",
        "Terms added sequentially (first to last)\n\n",
    ]
    return pd.DataFrame(columns, index=["NULL", *data.terms.term_labels]), heading


def _score(first: Model, second: Model) -> float:
    """Negative, as the change in deviance is, if the second fit is the smaller."""
    if estimates_of(first, "anova").rank > estimates_of(second, "anova").rank:
        return -_score(second, first)
    return deviances_of(second, "anova").score_from(working_fit_of(first, "anova"))


def _compared(models: Sequence[Model], with_scores: bool) -> tuple[pd.DataFrame, list[str]]:
    families = [deviances_of(own, "anova").family for own in models]
    if any(own.variance != families[0].variance for own in families):
        names = " and ".join(dict.fromkeys(own.family for own in families))
        raise PylmValueError(f"The deviances of {names} fits are not on one scale. Compare them by AIC().")
    df_residual = np.array([estimates_of(own, "anova").df_residual for own in models])
    deviances = np.array([likelihood_of(own, "anova").deviance[0] for own in models])
    df, falls = _changes(df_residual, deviances)
    columns: dict[str, Any] = {"Resid. Df": df_residual, "Resid. Dev": deviances, "Df": df, "Deviance": falls}
    if with_scores:
        columns["Rao"] = [NA, *(_score(*pair) for pair in pairwise(models))]
    heading = [_TITLE, model_list([data_of(own, "anova") for own in models])]
    return pd.DataFrame(columns, index=range(1, len(models) + 1)), heading


def anova(
    model: Model,
    *others: Model,
    dispersion: float | None = None,
    test: Test = "default",
    digits: int = 5,
    signif_stars: bool = True,
) -> AnovaTable:
    """The fall in deviance from each term in turn, or from each fit to the next.

    Parameters
    ----------
    dispersion : float
        A known dispersion. By default, that of the largest model.
    test : {"Chisq", "LRT", "Rao", "F", "Cp", None}
        By default "F" if the dispersion is estimated, and else "Chisq", which is the same as "LRT".
    """
    models = comparable((model, *others), "anova")
    largest = min((estimates_of(own, "anova") for own in models), key=lambda own: own.df_residual)
    scale = float(largest.scale[0, 0])
    if dispersion is not None:
        scale = positive_number(dispersion, "dispersion", finite=True)
    default = "F" if dispersion is None and largest.df < math.inf else "Chisq"
    tests = ("Chisq", "LRT", "Rao", "F", "Cp")
    chosen = match_arg("test", default if test == "default" else test, tests) if test else None
    table, heading = _compared(models, chosen == "Rao") if models[1:] else _sequential(model, chosen == "Rao")
    if chosen == "F" and largest.df == math.inf:
        name = deviances_of(model, "anova").family.family
        warn(f"using F test with a '{name}' family is inappropriate")
    if chosen == "Cp":
        table["Cp"] = table["Resid. Dev"] + 2 * scale * (largest.data.n_counted - table["Resid. Df"])
    elif chosen and (chosen != "F" or largest.df):  # a saturated model leaves nothing to divide by
        add_test(table, chosen, table["Rao" if chosen == "Rao" else "Deviance"], scale, largest.df)
    formulas = [deparse(own.terms.formula.expr) for own in models] if models[1:] else ()
    return AnovaTable(table, heading, check_digits(digits), signif_stars, models=formulas)
