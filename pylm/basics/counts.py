"""Chi-squared tests of counts: Pearson's and McNemar's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from pylm.basics.inputs import (
    as_column,
    as_groups,
    as_numbers,
    check_paired,
    data_name,
    is_matrix,
    written_name,
)
from pylm.basics.tables import Counts, CrossTable, TitledMatrix, counted
from pylm.core.distributions import chisq_upper
from pylm.core.results import HypothesisTest
from pylm.errors import PylmTypeError, PylmValueError, listed, warn, whole_number
from pylm.printing.labelled import RMatrix, RVector, r_matrix, r_vector
from pylm.printing.numbers import NA
from pylm.printing.objects import UNNAMED
from pylm.rlang.random import shared_stream
from pylm.rlang.values import Factor, as_factor, is_missing, take
from pylm.sources.frames import aligned

ROUNDING = 1e-7
"""Chances or statistics that differ by less than this share count as equal."""
_CELLS_AT_ONCE = 10**6


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChiSquaredTest(HypothesisTest):
    """A `HypothesisTest` with the counts, their expected values, and Pearson's and standardised residuals."""

    observed: RVector | RMatrix
    expected: RVector | RMatrix
    residuals: RVector | RMatrix
    stdres: RVector | RMatrix


def check_counts(counts: np.ndarray, whole: bool = False) -> None:
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise PylmValueError("Counts must be 0 or more, and none may be missing.")
    if whole and not np.allclose(counts, counts.round(), rtol=1e-12, atol=1e-9):
        raise PylmValueError("Counts must be whole numbers. Give the counts themselves, not shares.")


def count_matrix(x: Any) -> RMatrix:
    """A matrix of counts, with its labels if it has any."""
    frame = pd.DataFrame(x)
    counts = np.array([as_numbers(column, f"Column {name}") for name, column in frame.items()]).T
    check_counts(counts)
    if not isinstance(x, pd.DataFrame):
        return r_matrix(counts)
    if x.index[-1:].tolist() == x.columns[-1:].tolist() == ["All"]:
        raise PylmValueError(
            "The table holds its totals, which would be counted twice. Leave out margins=True."
        )
    has_titles = isinstance(x, TitledMatrix) or (
        x.index.name and x.columns.name and not isinstance(x, RMatrix)
    )
    return (CrossTable if has_titles else RMatrix)(
        counts.astype(int) if (counts % 1 == 0).all() else counts, *x.axes
    )


def _complete_factors(x: Any, y: Any) -> list[Factor]:
    columns = as_column(x, "x"), as_column(y, "y")
    check_paired(x, y)
    rows = np.flatnonzero(~(is_missing(columns[0]) | is_missing(columns[1])))
    return [as_factor(take(column, rows)) for column in columns]


def two_way_table(function: str, x: Any, y: Any, unused_levels: bool = False) -> tuple[RMatrix, str]:
    """The table that a test is given or makes from two variables, and the name of the data."""
    if is_matrix(x) == (y is not None):
        raise PylmTypeError(f"{function}() takes either a table of counts or two variables.")
    table: Any
    if y is None:
        table = count_matrix(x)
    else:
        factors = _complete_factors(x, y)
        titles = [written_name(x, "x", function, 0) or "x", written_name(y, "y", function, 1) or "y"]
        table = counted(factors if unused_levels else [as_groups(own, "x") for own in factors], titles)
    if min(table.shape) < 2:
        raise PylmValueError(
            f"The table must have 2 or more rows and columns, and it is {table.shape[0]} by {table.shape[1]}."
        )
    return table, data_name(function, x=x, y=y)


def simulated_p_value(
    counts: np.ndarray, extremity: Callable[[np.ndarray], Any], B: int, shares: np.ndarray | None = None
) -> float:
    """The share of tables as extreme, among the table itself and B random ones.

    They have its margins or, for a table of one row, its total and the probabilities `shares`.
    """
    check_counts(counts, whole=True)
    whole, generator = counts.round().astype(np.int64), shared_stream().generator()

    def tables(size: int) -> np.ndarray:
        if shares is not None:
            return generator.multinomial(whole.sum(), shares, (size, 1))
        return scipy.stats.random_table.rvs(
            whole.sum(axis=1), whole.sum(axis=0), size=size, random_state=generator
        )

    least, batch = extremity(counts) - ROUNDING, max(1, _CELLS_AT_ONCE // counts.size)
    sizes = (min(batch, B - done) for done in range(0, B, batch))
    return (1 + sum(int(np.sum(extremity(tables(size)) >= least)) for size in sizes)) / (B + 1)


def simulation_note(B: int) -> str:
    return f" with simulated p-value (based on {B} replicates)"


def expected_counts(counts: np.ndarray) -> np.ndarray:
    """Those of a table with the same margins, whose rows and columns are independent."""
    return np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()


def pearson_statistic(counts: np.ndarray, expected: np.ndarray, correction: float = 0) -> Any:
    """For a table, or for each of a stack of tables."""
    return np.sum((np.abs(counts - expected) - correction) ** 2 / expected, axis=(-2, -1))


def warn_if_sparse(expected: np.ndarray) -> None:
    if (expected < 5).any():
        warn("Chi-squared approximation may be incorrect")


def _given_shares(observed: RVector, p: Any, rescale_p: bool) -> np.ndarray:
    if p is None:
        return np.full(len(observed), 1 / len(observed))
    if isinstance(p, dict | pd.Series):
        p = pd.Series(p)
        by_label = aligned(p.rename(index=str), observed.index.astype(str))
        has_labels = observed.index.name != UNNAMED and not isinstance(p.index, pd.RangeIndex)
        if by_label is None and has_labels:
            raise PylmValueError(f"p must have the labels of the counts: {listed(list(observed.index))}.")
        p = p if by_label is None or len(p) != len(observed) else by_label
    shares = as_numbers(pd.Series(p), "p")
    if len(shares) != len(observed) or not (np.isfinite(shares) & (shares > 0)).all():
        raise PylmValueError(f"p must have a probability above 0 for each of the {len(observed)} counts.")
    if not rescale_p and abs(shares.sum() - 1) > ROUNDING:
        raise PylmValueError("The probabilities must sum to 1. To scale them, pass rescale_p=True.")
    return shares / shares.sum()


def _one_way_counts(x: Any) -> RVector:
    x = pd.Series(x) if isinstance(x, dict) else np.ravel(x) if is_matrix(x) else x
    counts = as_numbers(x, "x, which holds counts such as table(values),")
    check_counts(counts)
    if len(counts) < 2 or not counts.any():
        raise PylmValueError("x must have 2 or more counts, not all 0.")
    return x.copy() if isinstance(x, Counts) else r_vector(counts.copy(), getattr(x, "axes", [None])[0])


def chisq_test(
    x: Any,
    y: Any = None,
    correct: bool = True,
    p: Any = None,
    rescale_p: bool = False,
    simulate_p_value: bool = False,
    B: int = 2000,
) -> ChiSquaredTest:
    """Pearson's test of independence in a table, or of given probabilities for a vector of counts.

    Parameters
    ----------
    x, y
        A table of counts, two variables to tabulate, or a vector of counts.
    correct : bool
        Apply Yates' continuity correction to a 2 by 2 table.
    p, rescale_p
        The probabilities for a vector of counts, equal by default, and whether to scale them to sum to 1.
    simulate_p_value, B
        Take the p-value from B random tables. See `set_seed`.

    Examples
    --------
    >>> round(chisq_test([[12, 5], [7, 16]]).p_value, 4)
    0.0283
    """
    B, correction = whole_number(B, "B", 1), 0.0
    observed: RVector | RMatrix
    if y is None and not (is_matrix(x) and min(np.shape(x)) > 1):
        observed, name = _one_way_counts(x), data_name("chisq_test", x=x)
        counts, shares = observed.to_numpy(dtype=float)[None], _given_shares(observed, p, rescale_p)
        expected, unexplained = counts.sum() * shares[None], 1 - shares
        method, df = "Chi-squared test for given probabilities", len(shares) - 1
    else:
        if p is not None:
            raise PylmValueError("p goes only with a vector of counts, not with a table of two variables.")
        observed, name = two_way_table("chisq_test", x, y)
        counts, shares = observed.to_numpy(dtype=float), None
        rows, columns, total = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
        if not (rows.all() and columns.all()):
            raise PylmValueError("A row or a column of the table has no counts. Leave it out.")
        expected, unexplained = expected_counts(counts), np.outer(1 - rows / total, 1 - columns / total)
        method, df = "Pearson's Chi-squared test", (len(rows) - 1) * (len(columns) - 1)
        if correct and df == 1 and not simulate_p_value:
            correction = min(0.5, np.abs(counts - expected).min())
            method += " with Yates' continuity correction" if correction else ""
    statistic = float(pearson_statistic(counts, expected, correction))
    if not simulate_p_value:
        warn_if_sparse(expected)
        p_value = float(chisq_upper(statistic, df))
    else:
        p_value = simulated_p_value(counts, lambda tables: pearson_statistic(tables, expected), B, shares)

    def labelled(values: np.ndarray, kind: Any) -> Any:
        return kind(values.reshape(observed.shape), *observed.axes)

    residuals = (counts - expected) / np.sqrt(expected)
    plain = TitledMatrix if isinstance(observed, CrossTable) else RVector if observed.ndim == 1 else RMatrix
    return ChiSquaredTest(
        method + simulation_note(B) * simulate_p_value,
        *(name, "X-squared", statistic, p_value, {"df": NA if simulate_p_value else df}),
        observed=observed,
        expected=labelled(expected, plain),
        residuals=labelled(residuals, type(observed)),
        stdres=labelled(residuals / np.sqrt(unexplained), type(observed)),
    )


def mcnemar_test(x: Any, y: Any = None, correct: bool = True) -> HypothesisTest:
    """Test whether a square table is symmetric, as for the same people asked twice.

    `x` is the table, or `x` and `y` are the two variables. `correct` applies a continuity correction
    to a 2 by 2 table.
    """
    table, name = two_way_table("mcnemar_test", x, y, unused_levels=True)
    if table.shape[0] != table.shape[1]:
        raise PylmValueError("The table must be square: both variables need the same levels.")
    if table.index.is_unique and set(table.index) == set(table.columns):
        table = table[table.index]
    counts, above = table.to_numpy(dtype=float), np.triu_indices(len(table), 1)
    changes, excess = (counts + counts.T)[above], np.abs(counts - counts.T)[above]
    if not changes.all():
        raise PylmValueError("No case changes between some two levels, so the statistic is not defined.")
    corrected = bool(correct and len(table) == 2 and excess.any())
    statistic, df = float(np.sum((excess - corrected) ** 2 / changes)), len(changes)
    method = "McNemar's Chi-squared test" + " with continuity correction" * corrected
    p_value = float(chisq_upper(statistic, df))
    return HypothesisTest(method, name, "McNemar's chi-squared", statistic, p_value, {"df": df})
