"""Wald and likelihood ratio tests of each model against the one before it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pylm.car.wald import hypothesis_products, wald_statistic
from pylm.core.distributions import chisq_upper, f_upper
from pylm.core.fit import Fit
from pylm.core.results import AnovaTable
from pylm.errors import PylmValueError, listed, match_arg, warn
from pylm.lmtest.arguments import as_fit, given_covariance, positions_in, refuse_unused_data
from pylm.methods.coefficients import chosen_positions
from pylm.methods.comparison import check_same_rows, model_list
from pylm.methods.generics import coef
from pylm.methods.likelihood import logLik
from pylm.methods.updating import update
from pylm.printing.numbers import NA


def _changed(fit: Fit, change: Any) -> Fit:
    """The fit under an update formula or without some terms, on the same rows."""
    if not (isinstance(change, str) and "~" in change):
        labels = fit.terms.term_labels
        if not (isinstance(change, str | int | np.integer) or np.iterable(change)):
            raise PylmValueError(f"{change!r} is not a fit, an update formula or a term to leave out.")
        dropped = chosen_positions(change, labels, "The list of terms")
        change = " - ".join([". ~ .", *(labels[position] for position in dropped)])
    other: Fit = update(fit, change)
    if other.tally.n_rows <= fit.tally.n_rows:
        return other
    # Variables that are in no term still take out the rows in which they are missing.
    variables = tuple(dict.fromkeys([*other.terms.variables, *fit.terms.variables]))
    return type(other).of(other.specification.with_terms(replace(other.terms, variables=variables)))


def _models(first: Fit, others: Sequence[Any], function: str) -> list[Fit]:
    fits = [first]
    for other in others:
        fits.append(other if isinstance(other, Fit) else _changed(fits[-1], other))
    responses = list(dict.fromkeys(fit.terms.variable_labels[0] for fit in fits))
    if len(responses) > 1:
        raise PylmValueError(
            f"{function}() compares models of one response, and these have {listed(responses)}."
        )
    check_same_rows([fit._data for fit in fits])
    return fits


def _table(
    title: str, fits: list[Fit], name: Callable[[Fit], Any] | None, columns: dict[str, Any]
) -> AnovaTable:
    numbers = range(1, len(fits) + 1)
    lines = model_list([fit._data for fit in fits])
    if name is not None:
        lines = "\n".join(
            f"Model {number:{len(str(len(fits)))}}: {name(fits[number - 1])}" for number in numbers
        )
    return AnovaTable(pd.DataFrame(columns, index=numbers), [f"{title}\n", lines])


def _restricted(small: Fit, large: Fit) -> np.ndarray:
    """Which of the larger model's coefficients the smaller one sets to zero."""
    kept, every = ([frozenset(name.split(":")) for name in fit.design.column_names] for fit in (small, large))
    if not set(kept) < set(every):
        raise PylmValueError(
            "waldtest() needs nested models: one must have all the coefficients of the other, and more. "
            "For models that are coded differently, use anova()."
        )
    return ~pd.Index(every).isin(kept)


def waldtest(
    object: Any,
    *others: Any,
    vcov: Any = None,
    test: str = "F",
    name: Callable[[Fit], Any] | None = None,
    data: Any = None,
) -> AnovaTable:
    """Wald tests of nested models. One model alone is compared with that of no terms.

    Parameters
    ----------
    object : fit, or a formula with `data`
    others : fits, update formulas, or terms
        Terms, by name or by position from 0, are left out of the model before.
    vcov : function or matrix
        The covariance of the larger model of each pair. A matrix serves for one pair only.
    test : {"F", "Chisq"}
    name : function
        Describes a fit in the heading, in place of its formula.

    Examples
    --------
    >>> from pylm import data, lm, sandwich
    >>> fit = lm("mpg ~ wt + hp", data("mtcars"))
    >>> waldtest(fit, "hp", vcov=sandwich.vcovHC)["F"].round(3).tolist()
    [nan, 11.461]
    """
    test, first = match_arg("test", test, ("F", "Chisq")), as_fit(object, data, "waldtest")
    refuse_unused_data(object, data)
    fits = _models(first, others or [f". ~ {int(first.terms.intercept)}"], "waldtest")
    if not all(fit.solution.kept.all() for fit in fits):
        raise PylmValueError("There are aliased coefficients in the model. Remove them, or use anova().")
    if len(fits) > 2 and not (vcov is None or callable(vcov)):
        raise PylmValueError(
            "To compare more than two models, vcov must be a function such as sandwich.vcovHC."
        )
    pairs = (sorted(pair, key=lambda fit: fit.rank) for pair in pairwise(fits))
    statistics, p_values = zip(
        *(wald(large, _restricted(small, large), vcov, test) for small, large in pairs), strict=True
    )
    df_residual = np.array([fit.df_residual for fit in fits])
    columns = {
        "Res.Df": df_residual,
        "Df": [NA, *-np.diff(df_residual)],
        test: [NA, *statistics],
        f"Pr(>{test})": [NA, *p_values],
    }
    return _table("Wald test", fits, name, columns)


def lrtest(
    object: Any, *others: Any, name: Callable[[Fit], Any] | None = None, data: Any = None
) -> AnovaTable:
    """Likelihood ratio tests of nested models, which are given as for `waldtest`.

    Examples
    --------
    >>> from pylm import data
    >>> lrtest("mpg ~ wt", ". ~ . + hp", data=data("mtcars"))["Chisq"].round(3).tolist()
    [nan, 11.377]
    """
    refuse_unused_data(object, data)
    fits = _models(as_fit(object, data, "lrtest"), others or [". ~ 1"], "lrtest")
    likelihoods = [logLik(fit) for fit in fits]
    sizes = [found.df for found in likelihoods]
    df, statistics = np.diff(sizes), 2 * np.abs(np.diff(likelihoods))
    if not df.all():
        warn("models with the same number of parameters are not nested: their p-value means nothing")
    p_values = np.where(df == 0, statistics == 0, chisq_upper(statistics, np.maximum(abs(df), 1)))
    columns = {
        "#Df": sizes,
        "LogLik": np.array(likelihoods),
        "Df": [NA, *df],
        "Chisq": [NA, *statistics],
        "Pr(>Chisq)": [NA, *p_values],
    }
    return _table("Likelihood ratio test", fits, name, columns)


def wald(fit: Fit, tested: np.ndarray, vcov: Any, test: str) -> tuple[float, float]:
    """The statistic and p-value for the hypothesis that the coefficients marked in `tested` are zero."""
    estimates, df = coef(fit), int(tested.sum())
    values = estimates.to_numpy()[tested]
    if vcov is None:
        squares = hypothesis_products(values[:, None], fit.solution.inverse[tested])[0, 0]
        statistic = squares / (fit.residual_variance[0] or np.nan)
    else:
        covariance = given_covariance(fit, vcov, estimates, {})
        positions = positions_in(covariance, estimates)[tested]
        if (positions < 0).any():
            lacking = listed(estimates.index[tested][positions < 0])
            raise PylmValueError(f"vcov lacks {lacking}. It must be that of the larger model.")
        matrix = covariance.to_numpy()[np.ix_(positions, positions)]
        statistic = wald_statistic(values, matrix) if np.isfinite(matrix).all() else np.nan
    if test == "F":
        return float(statistic / df), float(f_upper(statistic / df, df, fit.df_residual))
    return float(statistic), float(chisq_upper(statistic, df))
