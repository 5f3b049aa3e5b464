"""`Anova`'s tables for one response: from sums of squares, from deviances and from a covariance."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from pylm.car.common import check_error_variance, message
from pylm.car.hypotheses import Hypothesis, Type, hypotheses
from pylm.core.deviance import deviances_of
from pylm.core.distributions import chisq_upper, f_test, wald_test
from pylm.core.model import Model, data_of, least_squares_of, refit, working_fit_of
from pylm.core.results import AnovaTable
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, warn
from pylm.methods.comparison import response_lines
from pylm.methods.selection.submodels import ReducedFit, Reduction
from pylm.methods.wald import Covariance
from pylm.printing.numbers import NA
from pylm.sizes import SIZES

_MOST_CELLS = 150_000_000


def _title(model: Model, type: Type) -> list[str]:
    return [f"Analysis of Deviance Table (Type {type} tests)\n", *response_lines(data_of(model, "Anova"))]


def _f_table(rows: dict[str, tuple[float, int]], rss: float, df_error: int, name: str) -> pd.DataFrame:
    squares, df = np.reshape(list(rows.values()), (-1, 2)).T
    ratios, p_values = f_test(squares, df, rss, df_error)
    columns = {"Sum Sq": [*squares, rss], "Df": [*df.astype(int), df_error]}
    columns |= {name: [*ratios, NA], "Pr(>F)": [*p_values, NA]}
    return pd.DataFrame(columns, [*rows, "Residuals"])


def _by_refitting(model: Model, own: Hypothesis) -> tuple[float, int] | None:
    """None if the models compared cannot be written as formulas, since their factors would be recoded."""
    data, fits = data_of(model, "Anova"), []
    for mask in own.compared(data.n_columns):
        kept = tuple(
            term for term, span in zip(data.terms.terms, data.term_spans, strict=True) if mask[span[0]]
        )
        fit = model if mask.all() else refit(model, replace(data.terms, terms=kept, response_dropped=False))
        fits.append(least_squares_of(fit, "Anova"))
        if fits[-1].data.n_columns != mask.sum():
            return None
    df = fits[1].rank - fits[0].rank
    return max(0.0, fits[0].rss[0] - fits[1].rss[0]) if df else 0.0, df


def by_squares(model: Model, type: Type, error: LeastSquares) -> AnovaTable:
    fit = least_squares_of(model, "Anova")
    data, is_aliased, reduction = fit.data, not fit.kept.all(), cache(lambda: Reduction(fit))
    if is_aliased:
        message("Note: model has aliased coefficients\n      sums of squares computed by model comparison")
    terms, rows = dict(zip(data.terms.term_labels, data.terms.term_sets, strict=True)), {}
    for own in hypotheses(data, type, type == "III" and not is_aliased):
        is_large = (data.n_columns if is_aliased else len(own.columns)) >= SIZES.fewest_refitted_columns
        if is_large and (found := _by_refitting(model, own)):
            squares, df = found
        elif is_aliased:
            others = (other for other in terms.values() if type == "III" or not terms[own.label] < other)
            df, squares, _ = ReducedFit(reduction(), others).without(terms[own.label])
        else:
            squares, df = own.products(fit).item(), len(own.own)
        rows[own.label] = squares if df or type == "III" else NA, df
    table = _f_table(
        rows, error.rss[0], error.df_residual, "F values" if is_aliased and type == "III" else "F value"
    )
    return AnovaTable(table, [f"Anova Table (Type {type} tests)\n", *response_lines(data)])


def _deviance_changes(model: Model, type: Type) -> dict[str, tuple[float, int]]:
    data, deviances, rows = data_of(model, "Anova"), deviances_of(model, "Anova"), {}
    fitted = cache(lambda mask: deviances.on_columns(np.frombuffer(mask, bool)))
    for own in hypotheses(data, type, not data.terms.terms):
        smaller, larger = (fitted(mask.tobytes()) for mask in own.compared(data.n_columns))
        df = larger.rank - smaller.rank
        rows[own.label] = max(0.0, smaller.deviance - larger.deviance) if df else NA, df
    return rows


def by_likelihood(model: Model, type: Type) -> AnovaTable:
    rows = _deviance_changes(model, type)
    changes, df = np.transpose(list(rows.values()))
    with np.errstate(all="ignore"):
        ratios = np.where(df > 0, changes / working_fit_of(model, "Anova").dispersion[0], NA)
    columns = {
        "LR Chisq": ratios,
        "Df": df.astype(int),
        "Pr(>Chisq)": np.where(df > 0, chisq_upper(ratios, df), NA),
    }
    return AnovaTable(pd.DataFrame(columns, list(rows)), _title(model, type))


def by_deviance_ratios(model: Model, type: Type, error: Model, estimate: str) -> AnovaTable:
    """F tests, with the dispersion of `error` estimated in one of three ways."""
    fit, deviances = working_fit_of(error, "Anova"), deviances_of(error, "Anova")
    check_error_variance(fit)
    if estimate == "dispersion" and deviances.dispersion_is_fixed:
        warn("dispersion parameter estimated from the Pearson residuals, not taken as 1")
        estimate = "pearson"
    if estimate == "dispersion":
        rss, source = fit.dispersion[0] * fit.df_residual, "estimated dispersion"
    elif estimate == "pearson":
        rss, source = np.square(fit.pearson_residuals[0, fit.data.is_counted]).sum(), "Pearson residuals"
    else:
        rss, source = np.square(fit.deviance_residuals[0, fit.data.is_counted]).sum(), "deviance"
    rows = _deviance_changes(model, type)
    if type == "III":
        rows = {label: (change if df else 0.0, df) for label, (change, df) in rows.items()}
    table = _f_table(rows, rss, fit.df_residual, "F value" if type == "II" else "F values")
    return AnovaTable(table, [*_title(model, type), f"Error estimate based on {source} \n"])


def by_covariance(model: Model, type: Type, covariance: Covariance, test: str) -> AnovaTable:
    """Wald tests, as "F" or "Chisq"."""
    estimates, found = covariance.estimates, {}
    for own in hypotheses(estimates.data, type, type == "III"):
        if len(own.columns) * len(estimates.kept) > _MOST_CELLS:
            raise PylmValueError(
                f"A Wald test of '{own.label}' has {len(own.columns):,} restrictions, which is too many. "
                "Test the other terms with linearHypothesis()."
            )
        rows = np.equal.outer(own.columns, np.arange(len(estimates.kept))).astype(float)
        statistic = covariance.statistic(rows, estimates.values[own.columns, 0], len(own.ignored))
        found[own.label] = len(own.own), statistic, covariance.denominator_df(rows[len(own.ignored) :])
    df, statistics, df_error = map(np.array, zip(*found.values(), strict=True))
    shown, p_values = wald_test(test, statistics, df, df_error)
    table = pd.DataFrame({"Df": df, test: shown, f"Pr(>{test})": p_values}, list(found))
    if test == "F" and np.ptp(df_error):
        table.insert(1, "den Df", df_error)
    elif test == "F":
        table = pd.concat([table, pd.DataFrame({"Df": df_error[:1], "F": NA, "Pr(>F)": NA}, ["Residuals"])])
    return AnovaTable(table, _title(model, type))
