"""Tests for several responses, with the usual F approximations (Rencher, 2002, chapter 6)."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from pylm.core.distributions import chisq_upper, f_upper
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError
from pylm.printing.numbers import NA, format_numbers

TESTS = ("Pillai", "Wilks", "Hotelling-Lawley", "Roy", "Spherical")


def residual_rank(error: np.ndarray) -> int:
    """That of the residuals' sums of squares and products, whatever their units."""
    norms = np.sqrt(np.abs(error.diagonal()))
    if not norms.all():
        return int(np.count_nonzero(norms))
    return int(np.linalg.matrix_rank(error / np.outer(norms, norms), tol=1e-7))


def _roots(hypothesis: np.ndarray, error: np.ndarray) -> np.ndarray:
    """The eigenvalues of E⁻¹H."""
    if (rank := residual_rank(error)) < len(error):
        raise PylmValueError(
            f"The residuals have rank {rank} < {len(error)}. "
            "Remove a response that the others determine, or use more rows."
        )
    lower = np.linalg.cholesky(error)
    return np.linalg.eigvalsh(np.linalg.solve(lower, np.linalg.solve(lower, hypothesis).T))


def multivariate_test(
    test: str, hypothesis: np.ndarray, error: np.ndarray, df: int, df_error: int
) -> list[float]:
    """The statistic, the approximate F, its two degrees of freedom and its p-value."""
    roots, p = _roots(hypothesis, error), len(error)
    s, larger = min(p, df), max(p, df)
    numerator_df: float = p * df
    denominator_df: float
    if test == "Pillai":
        statistic = (roots / (1 + roots)).sum()
        ratio, denominator_df = statistic / (s - statistic), s * (df_error - p + s)
    elif test == "Wilks":
        statistic = np.prod(1 / (1 + roots))
        power = np.sqrt(((p * df) ** 2 - 4) / (p**2 + df**2 - 5)) if p**2 + df**2 > 5 else 1
        ratio = statistic ** (-1 / power) - 1
        denominator_df = (df_error - (p - df + 1) / 2) * power - (p * df - 2) / 2
    elif test == "Hotelling-Lawley":
        statistic = roots.sum()
        ratio, denominator_df = statistic / s, s * (df_error - p - 1) + 2
    else:
        statistic = ratio = roots.max()
        numerator_df, denominator_df = larger, df_error - larger + df
    f_value = ratio * denominator_df / numerator_df
    p_value = float(f_upper(f_value, numerator_df, denominator_df))
    return [statistic, f_value, numerator_df, denominator_df, p_value]


def sphericity(error: np.ndarray, df_error: int) -> tuple[float, float]:
    """The corrections of Greenhouse and Geisser, and of Huynh and Feldt."""
    p = len(error)
    greenhouse = np.trace(error) ** 2 / (p * np.square(error).sum())
    return greenhouse, ((df_error + 1) * p * greenhouse - 2) / (p * (df_error - p * greenhouse))


def mauchly_test(error: np.ndarray, df_error: int, n_responses: int) -> tuple[float, float]:
    """Mauchly's W for orthonormal contrasts, and its p-value to second order (Anderson, 1958, chapter 10)."""
    p = len(error)
    log_w = np.linalg.slogdet(error)[1] - p * np.log(error.trace() / p)
    size, df = df_error - (2 * p**2 + p + 2) / (6 * p), p * (p + 1) / 2 - 1
    # Anderson has 3p. Solving R's p-values for this weight shows the number of responses in place of p.
    weight = (
        (p + 2) * (p - 1) * (p - 2) * (2 * p**3 + 6 * p**2 + 3 * n_responses + 2) / (288 * (size * p) ** 2)
    )
    first, second = chisq_upper(-size * log_w, np.array([df, df + 4]))
    return np.exp(log_w), min(1, first + weight * (second - first))


def _spherical_test(hypothesis: np.ndarray, error: np.ndarray, df: int, df_error: int) -> list[float]:
    f_value = (np.trace(hypothesis) / df) / (np.trace(error) / df_error)
    dfs = len(error) * np.array([df, df_error])
    corrections = 1, *(min(1, epsilon) for epsilon in sphericity(error, df_error))
    return [f_value, *dfs, *(float(f_upper(f_value, *(dfs * epsilon))) for epsilon in corrections)]


def _tests(
    test: str, hypotheses: Sequence[tuple[np.ndarray, int]], fit: LeastSquares
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each hypothesis, blank where it has no degrees of freedom, and lines for the heading."""
    error, df_error = fit.residual_products, fit.df_residual
    run: Callable[..., list[float]]
    if test != "Spherical":
        columns, notes = [test, "approx F", "num Df", "den Df", "Pr(>F)"], []
        run = partial(multivariate_test, test)
    else:
        columns, run = ["F", "num Df", "den Df", "Pr(>F)", "G-G Pr", "H-F Pr"], _spherical_test
        greenhouse, huynh = format_numbers(sphericity(error, df_error), 4)
        notes = [f"Greenhouse-Geisser epsilon: {greenhouse}", f"Huynh-Feldt epsilon:        {huynh}", ""]
    rows = [run(products, error, df, df_error) if df else [NA] * len(columns) for products, df in hypotheses]
    return pd.DataFrame(rows, columns=columns), notes


def sequential_multivariate(fit: LeastSquares, test: str) -> tuple[pd.DataFrame, list[str]]:
    effects = fit.term_effects()
    hypotheses = [(own.T @ own, len(own)) for own in effects.values()]
    table, notes = _tests(test, [*hypotheses, (np.empty(0), 0)], fit)
    table.insert(0, "Df", [*(df for _, df in hypotheses), fit.df_residual])
    return table.set_axis([*effects, "Residuals"]), notes


def compared_multivariate(fits: Sequence[LeastSquares], test: str) -> tuple[pd.DataFrame, list[str]]:
    df_residual = np.array([fit.df_residual for fit in fits])
    products = np.array([fit.residual_products for fit in fits])
    steps = zip(np.diff(products, axis=0), np.diff(df_residual), strict=True)
    hypotheses = [(change * np.sign(df), abs(df)) for change, df in steps]
    table, notes = _tests(test, [(np.empty(0), 0), *hypotheses], min(fits, key=lambda fit: fit.df_residual))
    variances = np.exp(np.linalg.slogdet(products)[1] / products.shape[1]) / df_residual
    start = pd.DataFrame({"Res.Df": df_residual, "Df": [NA, *np.diff(df_residual)], "Gen.var.": variances})
    return pd.concat([start, table], axis=1).set_axis(range(1, len(fits) + 1)), notes
