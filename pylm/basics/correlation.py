"""Correlations and covariances."""

from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
import scipy

from pylm.basics.inputs import as_numbers, check_paired, is_matrix
from pylm.errors import PylmTypeError, PylmValueError, match_arg, warn
from pylm.printing.labelled import RMatrix, r_matrix
from pylm.printing.numbers import EPSILON, NA
from pylm.sources.frames import Table, is_frame

Use = Literal["everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs"]
Method = Literal["pearson", "kendall", "spearman"]


def _variables(value: Any, name: str) -> tuple[np.ndarray, list[str] | None, bool]:
    """A row for each variable, their names, and whether they came as a matrix."""
    if is_frame(value) or isinstance(value, dict):
        record = Table.of(value).as_record()
        rows = [as_numbers(record.member(at), f"Column '{label}'") for at, label in enumerate(record.names)]
        if not rows:
            raise PylmValueError(f"{name} has no columns.")
        return np.array(rows), list(record.names), True
    if is_matrix(value):
        return np.array([as_numbers(column, name) for column in np.asarray(value).T]), None, True
    return as_numbers(value, name)[None], None, False


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1, with ties sharing their mean rank."""
    return pd.Series(values).rank().to_numpy()


def tie_sizes(values: np.ndarray) -> np.ndarray:
    """How often each distinct value occurs."""
    return np.unique(values, return_counts=True)[1].astype(float)


def untied_pairs(values: np.ndarray) -> float:
    """The number of pairs of values that differ."""
    return float(len(values) ** 2 - np.square(tie_sizes(values)).sum()) / 2


def _kendall(x: np.ndarray, y: np.ndarray, scaled: bool) -> float:
    pairs = np.sqrt(untied_pairs(x) * untied_pairs(y))
    if not pairs:
        return np.nan if scaled else 0
    tau = scipy.stats.kendalltau(x, y, method="exact" if len(x) == 2 else "asymptotic").statistic
    # The covariance sums the products of signs over pairs in both orders.
    return tau if scaled else 2 * np.rint(tau * pairs)


def _centred(rows: np.ndarray, scaled: bool) -> np.ndarray:
    rows = rows - rows[:, :1]  # makes a constant exactly zero
    rows -= rows.mean(axis=1, keepdims=True)
    if scaled:
        rows /= np.abs(rows).max(axis=1, keepdims=True)  # so that the squares cannot overflow
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def _products(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Those that are only rounding error, as between the factors of a balanced design, are zero."""
    products, lengths = x @ y.T, np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(y, axis=1))
    return np.where((np.abs(products) < 2 * EPSILON * lengths) & np.isfinite(lengths), 0, products)


def association(x: np.ndarray, y: np.ndarray, method: str, scaled: bool = True) -> np.ndarray:
    """The correlations, or unless `scaled` the covariances, of the rows of x with those of y."""
    n = x.shape[1]
    if n < 2:
        return np.full((len(x), len(y)), NA)
    missing = np.logical_or.outer(np.isnan(x).any(axis=1), np.isnan(y).any(axis=1))
    constant = np.logical_or.outer((x == x[:, :1]).all(axis=1), (y == y[:, :1]).all(axis=1)) & ~missing
    if method == "spearman":
        x, y = (np.array([ranks(row) for row in rows]) for rows in (x, y))
    with np.errstate(all="ignore"):
        if method == "kendall":
            result = np.array([[_kendall(one, other, scaled) for other in y] for one in x], dtype=float)
        else:
            result = _products(_centred(x, scaled), _centred(y, scaled)) / (1 if scaled else n - 1)
    if scaled and constant.any():
        warn("the standard deviation is zero")
    return np.where(missing | (constant & scaled), NA, np.clip(result, -1, 1) if scaled else result)


def _pairwise(x: np.ndarray, y: np.ndarray, method: str, scaled: bool) -> np.ndarray:
    """Variables that are missing in the same rows are taken together."""

    def by_pattern(rows: np.ndarray) -> list[tuple[np.ndarray, list[int]]]:
        patterns: dict[bytes, tuple[np.ndarray, list[int]]] = {}
        for at, present in enumerate(~np.isnan(rows)):
            patterns.setdefault(present.tobytes(), (present, []))[1].append(at)
        return list(patterns.values())

    result, of_y = np.empty((len(x), len(y))), by_pattern(y)
    for in_x, down in by_pattern(x):
        for in_y, across in of_y:
            both = in_x & in_y
            result[np.ix_(down, across)] = association(x[down][:, both], y[across][:, both], method, scaled)
    return result


def _matrix(x: Any, y: Any, use: str, method: str, scaled: bool) -> float | RMatrix:
    use = match_arg("use", use.replace("_", ".") if isinstance(use, str) else use, get_args(Use))
    method = match_arg("method", method, get_args(Method))
    first, rows, x_is_matrix = _variables(x, "x")
    second, columns, y_is_matrix = (first, rows, x_is_matrix) if y is None else _variables(y, "y")
    if y is None and not x_is_matrix:
        raise PylmTypeError("Give both x and y, or a data frame or a matrix as x.")
    check_paired(first.T, second.T)
    if all(isinstance(value, pd.Series | pd.DataFrame) for value in (x, y)):
        check_paired(x, y)
    complete = ~(np.isnan(first).any(axis=0) | np.isnan(second).any(axis=0))
    if use == "all.obs" and not complete.all():
        raise PylmValueError('Some values are missing. To leave their rows out, pass use="complete.obs".')
    if use == "complete.obs" and not complete.any():
        raise PylmValueError('No row is complete. To use each pair\'s own rows, pass use="pairwise".')
    if use in ("complete.obs", "na.or.complete"):
        first, second = first[:, complete], second[:, complete]
    result = (_pairwise if use.startswith("pairwise") else association)(first, second, method, scaled)
    if y is None:
        result = np.where(np.tri(len(result), dtype=bool), result, result.T)
        if scaled and first.shape[1] > 1:
            unknown = np.isnan(result.diagonal()) & use.startswith("pairwise")
            np.fill_diagonal(result, np.where(unknown, NA, 1))
    return r_matrix(result, rows, columns) if x_is_matrix or y_is_matrix else float(result.item())


def cor(x: Any, y: Any = None, use: Use = "everything", method: Method = "pearson") -> float | RMatrix:
    """The correlation of two vectors, or the correlations between the columns of frames or matrices.

    Parameters
    ----------
    use : {"everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs"}
        A missing value gives NaN, gives an error, drops its row (twice: the second gives NaN where
        no row is left), or drops its row only from the pairs that it is in.
    method : {"pearson", "kendall", "spearman"}

    Examples
    --------
    >>> round(cor([1, 2, 3, 4], [1, 3, 2, 4]), 3)
    0.8
    """
    return _matrix(x, y, use, method, scaled=True)


def cov(x: Any, y: Any = None, use: Use = "everything", method: Method = "pearson") -> float | RMatrix:
    """The covariance of two vectors, or the covariances between columns. The arguments are those of `cor`."""
    return _matrix(x, y, use, method, scaled=False)
