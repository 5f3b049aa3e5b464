"""Analysis of variance in which each term is tested after the others."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pylm.car.common import check_error_variance, chosen_covariance, message, refuse_aliased
from pylm.core.call_line import shown_as
from pylm.core.distributions import f_upper
from pylm.core.model import Model, least_squares_of
from pylm.core.results import AnovaTable
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, match_arg, warn
from pylm.methods.comparison import response_lines
from pylm.methods.multivariate import TESTS, multivariate_test
from pylm.methods.selection.submodels import Reduction, Submodel
from pylm.methods.wald import Covariance, CovarianceLike, hypothesis_products
from pylm.printing.numbers import NA
from pylm.rlang.deparse import deparse

_TYPES = {"II": "II", "2": "II", "III": "III", "3": "III"}


class _Hypothesis(NamedTuple):
    """`columns` holds those of the terms that are ignored, and then the `df` of the term itself."""

    label: str
    columns: np.ndarray
    df: int

    @property
    def n_ignored(self) -> int:
        return len(self.columns) - self.df

    def rows(self, fit: LeastSquares) -> np.ndarray:
        return np.equal.outer(self.columns, range(len(fit.kept))).astype(float)

    def products(self, fit: LeastSquares) -> np.ndarray:
        return hypothesis_products(
            fit.coefficients[self.columns], fit.root.of_rows(self.rows(fit)), self.n_ignored
        )


def _hypotheses(fit: LeastSquares, type: str) -> Iterator[_Hypothesis]:
    if type == "III" and fit.data.terms.intercept:
        yield _Hypothesis("(Intercept)", np.array([0]), 1)
    columns = dict(zip(fit.data.terms.term_sets, fit.data.term_spans, strict=True))
    interactions = [term for term in columns if len(term) > 1 and type == "II"]
    for label, (term, own) in zip(fit.data.terms.term_labels, columns.items(), strict=True):
        relatives = [columns[other] for other in interactions if term < other]
        yield _Hypothesis(label, np.concatenate([*relatives, own]), len(own))


def _by_comparison(fit: Any, type: str) -> list[tuple[str, float, int]]:
    message("Note: model has aliased coefficients\n      sums of squares computed by model comparison")
    reduction, terms = Reduction(least_squares_of(fit, "Anova")), fit.terms.term_sets
    rows = []
    for label, term in zip(fit.terms.term_labels, terms, strict=True):
        others = (other for other in terms if type == "III" or not term < other)
        df, squares, _ = Submodel(reduction, others).without(term)
        rows.append((label, squares if df or type == "III" else NA, df))
    return rows


def _by_squares(model: Model, type: str, error: LeastSquares) -> AnovaTable:
    fit = least_squares_of(model, "Anova")
    is_aliased = not fit.kept.all()
    labels, squares, df = zip(
        *(
            _by_comparison(model, type)
            if is_aliased
            else [(own.label, own.products(fit).item(), own.df) for own in _hypotheses(fit, type)]
        ),
        strict=True,
    )
    testable = np.array(df) > 0
    ratios = np.divide(squares, np.maximum(df, 1)) / error.dispersion
    columns = {
        "Sum Sq": [*squares, error.rss[0]],
        "Df": [*df, error.df_residual],
        "F values" if is_aliased and type == "III" else "F value": [*np.where(testable, ratios, NA), NA],
        "Pr(>F)": [*np.where(testable, f_upper(ratios, df, error.df_residual), NA), NA],
    }
    heading = [f"Anova Table (Type {type} tests)\n", *response_lines(fit.data)]
    return AnovaTable(pd.DataFrame(columns, [*labels, "Residuals"]), heading)


def _by_covariance(fit: LeastSquares, type: str, covariance: Covariance) -> AnovaTable:
    hypotheses, estimates = list(_hypotheses(fit, type)), fit.coefficients[:, 0]
    df = [own.df for own in hypotheses]
    ratios = [
        covariance.statistic(own.rows(fit), estimates[own.columns], own.n_ignored) / own.df
        for own in hypotheses
    ]
    columns = {
        "Df": [*df, fit.df_residual],
        "F": [*ratios, NA],
        "Pr(>F)": [*f_upper(ratios, df, fit.df_residual), NA],
    }
    heading = [f"Analysis of Deviance Table (Type {type} tests)\n", *response_lines(fit.data)]
    return AnovaTable(pd.DataFrame(columns, [*(own.label for own in hypotheses), "Residuals"]), heading)


def _multivariate(fit: LeastSquares, type: str, test: str) -> AnovaTable:
    error = fit.residual_products
    rows = {
        own.label: [own.df, *multivariate_test(test, own.products(fit), error, own.df, fit.df_residual)]
        for own in _hypotheses(fit, type)
    }
    names = ["Df", "test stat", "approx F", "num Df", "den Df", "Pr(>F)"]
    table = pd.DataFrame(list(rows.values()), list(rows), names)
    return AnovaTable(table, [f"\nType {type} MANOVA Tests: {test} test statistic"])


def _type_for(fit: LeastSquares, type: int | str) -> str:
    if str(type) not in _TYPES:
        raise PylmValueError(f"type must be 2, 3, 'II' or 'III', not {type!r}. For type I, use anova().")
    if not fit.data.column_names:
        raise PylmValueError("The model has no coefficients, so there is nothing to test.")
    if not fit.data.terms.terms and _TYPES[str(type)] == "II":
        warn("the model contains only an intercept: Type III test substituted")
        return "III"
    return _TYPES[str(type)]


def Anova(
    mod: Model,
    error: Model | None = None,
    type: int | str = "II",
    white_adjust: bool | str = False,
    vcov_: CovarianceLike | None = None,
    singular_ok: bool | None = None,
    *,
    test_statistic: str | None = None,
) -> AnovaTable:
    """Test each term after all the others (type III), or all that do not contain it (type II).

    Parameters
    ----------
    error : fit
        Another model, whose residual mean square divides each F.
    type : {2, 3, "II", "III"}
        With interactions, type III needs contrasts that sum to zero, such as "contr.sum".
    white_adjust, vcov_
        Another covariance for the coefficients, as in `linearHypothesis`.
    singular_ok : bool
        Whether to accept aliased coefficients. By default, only for type II.
    test_statistic : {"Pillai", "Wilks", "Hotelling-Lawley", "Roy"}
        For several responses.

    Examples
    --------
    >>> from pylm import data, lm
    >>> Anova(lm("mpg ~ wt * hp", data("mtcars")))["Sum Sq"].round(2).tolist()
    [252.63, 83.27, 65.29, 129.76]
    """
    fit = least_squares_of(mod, "Anova")
    type = _type_for(fit, type)
    is_adjusted, is_multivariate = white_adjust or vcov_ is not None, fit.data.response_names is not None
    if is_adjusted or is_multivariate:
        refuse_aliased(fit, "With white_adjust, vcov_ or several responses, remove them first.")
    if not (type == "II" if singular_ok is None else singular_ok):
        refuse_aliased(fit, "Remove them, or pass singular_ok=True.")
    if is_adjusted or error is not None:
        fit.data.require_one_response("Anova() with error, white_adjust or vcov_")
    if is_adjusted and error is not None:
        raise PylmValueError("error has no part in tests with white_adjust or vcov_. Give only one.")
    against = fit if error is None else least_squares_of(error, "Anova", one_response=True)
    check_error_variance(against)
    if is_multivariate:
        return _multivariate(fit, type, match_arg("test_statistic", test_statistic or TESTS[0], TESTS[:4]))
    if test_statistic not in (None, "F"):
        raise PylmValueError("With one response, test_statistic can only be 'F'.")
    covariance = chosen_covariance(mod, "Anova", vcov_, white_adjust)
    if covariance.is_classical:
        return _by_squares(mod, type, against)
    source = "hccm()" if white_adjust else deparse(shown_as(vcov_, "vcov_", "Anova", 4))
    message(f"Coefficient covariances computed by {source}")
    return _by_covariance(fit, type, covariance)
