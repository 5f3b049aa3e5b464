"""Sequential analysis of variance, and the comparison of several fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.distributions import chisq_upper, f_upper
from pylm.core.fit import Fit
from pylm.core.fit_argument import require_fit
from pylm.core.results import AnovaTable, check_digits
from pylm.design.frame import ModelFrame
from pylm.errors import PylmValueError, listed, match_arg, warn
from pylm.methods.multivariate import TESTS, compared_multivariate, sequential_multivariate
from pylm.printing.numbers import NA
from pylm.rlang.deparse import deparse_lines
from pylm.rlang.syntax import Name
from pylm.rlang.values import doubles

TITLE = "Analysis of Variance Table\n"


def term_effects(fit: Fit) -> dict[str, np.ndarray]:
    """The effects of the intercept and of each term that has any, with a column for each response."""
    labels = ("(Intercept)", *fit.terms.term_labels)
    owners = fit.design.assign[fit.solution.kept]
    numbers, starts = np.unique(owners, return_index=True)
    return dict(
        zip((labels[number] for number in numbers), np.split(fit.solution.effects, starts[1:]), strict=False)
    )


def sequential_table(fit: Fit, response: int = 0, intercept: bool = False) -> pd.DataFrame:
    """Each term's sum of squares given those before it, then the residuals."""
    effects = {name: own for name, own in term_effects(fit).items() if intercept or name != "(Intercept)"}
    df = np.array([*map(len, effects.values()), fit.df_residual])
    squares = np.array(
        [*(np.square(own[:, response]).sum() for own in effects.values()), fit.solution.rss[response]]
    )
    with np.errstate(all="ignore"):
        means = squares / df
        ratios = means[:-1] / means[-1]
    p_values = f_upper(ratios, df[:-1], fit.df_residual)
    columns = {
        "Df": df,
        "Sum Sq": squares,
        "Mean Sq": means,
        "F value": [*ratios, NA],
        "Pr(>F)": [*p_values, NA],
    }
    return pd.DataFrame(columns, index=[*effects, "Residuals"])


def response_lines(fit: Fit) -> list[str]:
    """The line "Response: y" above a table, which R repeats for each line of a long response."""
    response = fit.terms.variables[0]
    return [
        f"Response: {line}"
        for line in ([response.name] if isinstance(response, Name) else deparse_lines(response))
    ]


def _sequential(fit: Fit) -> tuple[pd.DataFrame, list[str]]:
    if fit.is_essentially_perfect:
        warn("ANOVA F-tests on an essentially perfect fit are unreliable")
    return sequential_table(fit), [TITLE, *response_lines(fit)]


def _response_sums(frame: ModelFrame) -> np.ndarray:
    values = doubles(frame.variable(0))
    return np.array([np.abs(values).sum(), np.square(values).sum(), values.size])


def _row_positions(fit: Fit) -> np.ndarray:
    frame = fit.problem.parts.sample
    return np.sort(frame.used(np.arange(len(frame.all_labels))))


def check_same_rows(fits: Sequence[Fit]) -> None:
    """Refuse to compare fits unless they have the same rows and the same response in them."""
    way_out = "Fit them all to the same complete rows, for example with data.dropna(subset=[...])."
    counts = [fit.tally.n_rows for fit in fits]
    if len(set(counts)) > 1:
        raise PylmValueError(
            f"The models were not all fitted to the same size of dataset: they used {listed(counts)} rows. "
            f"{way_out}"
        )
    first, *others = fits
    sums = first.problem.parts.fold(_response_sums, np.add)
    for fit in others:
        same = np.allclose(
            np.asarray(sums), np.asarray(fit.problem.parts.fold(_response_sums, np.add)), 1e-10, 0
        )
        if same and first.problem.in_memory and fit.problem.in_memory:
            both = [own.problem.parts.sample for own in (first, fit)]
            if both[0].all_labels.equals(both[1].all_labels) and both[0].rows is not None:
                same = np.array_equal(_row_positions(first), _row_positions(fit))
        if not same:
            raise PylmValueError(f"The models were fitted to different rows. {way_out}")


def model_list(fits: Sequence[Fit]) -> str:
    """The lines "Model 1: y ~ x" above a comparison."""
    formulas = ("\n".join(deparse_lines(fit.terms.formula.expr)) for fit in fits)
    width = len(str(len(fits)))
    return "\n".join(f"Model {number:{width}}: {text}" for number, text in enumerate(formulas, 1))


def _compared(fits: Sequence[Fit], test: str | None, scale: float) -> pd.DataFrame:
    df_residual = np.array([fit.df_residual for fit in fits])
    rss = np.array([fit.solution.rss[0] for fit in fits])
    df, squares = -np.diff(df_residual), -np.diff(rss)
    # A change within rounding is no change, as between two codings of one model.
    squares[np.abs(squares) < 1e-14 * rss[1:]] = 0
    columns: dict[str, Any] = {
        "Res.Df": df_residual,
        "RSS": rss,
        "Df": [NA, *df],
        "Sum of Sq": [NA, *squares],
    }
    largest = df_residual.argmin()
    with np.errstate(all="ignore"):
        scale = scale if scale > 0 else rss[largest] / df_residual[largest]
        ratios = squares / df / scale
    untestable = (df == 0) | (ratios < 0)
    if test == "F":
        columns["F"] = [NA, *np.where(untestable, NA, ratios)]
        columns["Pr(>F)"] = [NA, *np.where(untestable, NA, f_upper(ratios, abs(df), df_residual[largest]))]
    elif test == "Cp":
        columns["Cp"] = rss + 2 * scale * (fits[0].tally.n_rows - df_residual)
    elif test is not None:
        columns["Pr(>Chi)"] = [
            NA,
            *np.where(untestable, NA, chisq_upper(squares * np.sign(df) / scale, abs(df))),
        ]
    return pd.DataFrame(columns, index=range(1, len(fits) + 1))


def _with_one_response(fits: Sequence[Fit]) -> list[Fit]:
    responses = [fit.terms.variable_labels[0] for fit in fits]
    if differing := [name for name in responses if name != responses[0]]:
        names = listed([f"‘{name}’" for name in differing])
        warn(f"models with response {names} removed because response differs from model 1")
    return [fit for fit, name in zip(fits, responses, strict=True) if name == responses[0]]


def anova(
    fit: Fit,
    *others: Fit,
    test: str | None = "default",
    scale: float = 0,
    digits: int = 5,
    signif_stars: bool = True,
) -> AnovaTable:
    """The sequential ANOVA table of one fit, or a comparison of several in the order given.

    Parameters
    ----------
    test : str or None
        To compare fits: "F" (the default), "Chisq", "Cp" or None. For several responses: "Pillai"
        (the default), "Wilks", "Hotelling-Lawley", "Roy" or "Spherical".
    scale : float
        A known error variance for a comparison. By default, that of the largest model.

    Examples
    --------
    >>> from pylm import data, lm
    >>> anova(lm("weight ~ group", data("PlantGrowth")))["Df"].tolist()
    [2, 27]
    """
    for given in (fit, *others):
        require_fit(given, "anova")
    fits = _with_one_response((fit, *others))
    if len(fits) > 1:
        check_same_rows(fits)
    if fit.response_names is not None:
        test = match_arg("test", TESTS[0] if test == "default" else test, TESTS)
        if len(fits) == 1:
            table, notes = sequential_multivariate(fit, term_effects(fit), test)
            heading = [TITLE, *notes]
        else:
            table, notes = compared_multivariate(fits, test)
            heading = [TITLE, model_list(fits), *notes]
    else:
        test = test and match_arg("test", "F" if test == "default" else test, ("F", "Chisq", "LRT", "Cp"))
        if len(fits) == 1 and (test != "F" or scale):
            raise PylmValueError("test and scale are for comparing fits. For one fit, anova() gives F tests.")
        table, heading = (
            _sequential(fit) if len(fits) == 1 else (_compared(fits, test, scale), [TITLE, model_list(fits)])
        )
    return AnovaTable(table, heading, check_digits(digits), signif_stars)
