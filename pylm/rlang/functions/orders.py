"""Functions that sort, search and group the elements of vectors."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from pylm.errors import PylmTypeError, PylmValueError, match_arg
from pylm.rlang.functions.factors import few_levels
from pylm.rlang.functions.vectors import by_position, combine, flattened
from pylm.rlang.operators import first_matches
from pylm.rlang.registry import FUNCTIONS, r_function
from pylm.rlang.values import (
    TRUE,
    Coded,
    Factor,
    Numeric,
    Value,
    Vector,
    as_codes,
    as_factor,
    as_numeric,
    as_vector,
    doubles,
    flag,
    is_missing,
    logical,
    numbers,
    string,
    take,
)

_NA = numbers(np.nan, "integer")


def _sort_values(x: Value) -> np.ndarray:
    vector = as_vector(x)
    return doubles(as_codes(as_factor(vector)) if isinstance(vector, Coded) else vector).ravel(order="F")


@by_position("rank")
def rank(x: Value, na_last: Value = TRUE, ties_method: str = "average") -> Numeric:
    method = match_arg("ties.method", ties_method, ("average", "min", "max", "first"))
    values = _sort_values(x)
    ranks, missing = pd.Series(values).rank(method=method).to_numpy(copy=True), np.isnan(values)
    if isinstance(na_last, Coded):
        match_arg("na.last", string(na_last, "na.last"), ("keep",))
    elif flag(na_last, "na.last"):
        ranks[missing] = np.arange(len(values) - missing.sum(), len(values)) + 1
    else:
        raise PylmValueError("'na.last' must be TRUE or \"keep\".")
    return Numeric(ranks, "double" if method == "average" else "integer")


def _ordering(keys: list[np.ndarray], decreasing: bool) -> np.ndarray:
    if len({len(key) for key in keys}) != 1:
        raise PylmValueError("order() needs vectors of one length.")
    return np.lexsort([-key if decreasing else key for key in reversed(keys)])


@by_position("order")
def order(*keys: Value, decreasing: bool = False) -> Numeric:
    return Numeric(_ordering([_sort_values(key) for key in keys], decreasing) + 1, "integer")


@by_position("sort")
def sort(x: Value, decreasing: bool = False) -> Vector:
    values = _sort_values(x)
    rows = _ordering([values], decreasing)
    return take(flattened(x), rows[~np.isnan(values[rows])])


@r_function("match", settings=("table", "nomatch"))
def match(x: Value, table: Value, nomatch: Value = _NA) -> Numeric:
    found = first_matches(x, table)
    if doubles(nomatch).size != 1:
        raise PylmValueError("'nomatch' must be one number.")
    return Numeric(np.where(found < 0, doubles(nomatch).item(), found + 1), "integer")


@by_position("duplicated")
def duplicated(x: Value) -> Numeric:
    if isinstance(x, Numeric) and x.stored.shape[1:] not in ((), (1,)):
        raise PylmTypeError("A vector is needed, not a matrix. Pick a column, or join them with paste().")
    found = first_matches(x, x)
    return logical(found != np.arange(len(found)))


@by_position("unique")
def unique(x: Value) -> Vector:
    return take(as_vector(x), ~duplicated(x).stored)


def _set_operation(shared: bool, x: Value, y: Value) -> Vector:
    return unique(take(flattened(x), (first_matches(x, y) >= 0) == shared))


by_position("intersect")(partial(_set_operation, True))
by_position("setdiff")(partial(_set_operation, False))
by_position("union")(lambda x, y: unique(combine((None, x), (None, y))))


@by_position("which")
def which(x: Value) -> Numeric:
    if as_numeric(x).kind != "logical":
        raise PylmTypeError("which() needs a condition, such as x > 0.")
    return Numeric(np.flatnonzero(doubles(x).ravel(order="F") > 0) + 1, "integer")


def _which_extreme(function: Callable[[np.ndarray], np.intp], x: Value) -> Numeric:
    values = doubles(x).ravel(order="F")
    return numbers([] if np.isnan(values).all() else function(values) + 1, "integer")


by_position("which.min")(partial(_which_extreme, np.nanargmin))
by_position("which.max")(partial(_which_extreme, np.nanargmax))


GROUP_SUMMARIES = {name: name for name in ("mean", "median", "sum", "min", "max", "var")}
GROUP_SUMMARIES |= {"sd": "std", "length": "size"}
by_group = partial(by_position, package="stats", symbols=("FUN", FUNCTIONS))


def _group_summaries(x: Value, groups: np.ndarray, name: str, na_rm: bool = False) -> pd.Series:
    """One summary of `x` for each group, NA where the group has a missing value."""
    values = pd.Series(doubles(x).ravel())
    if name not in GROUP_SUMMARIES or len(values) != len(groups):
        raise PylmValueError(
            f"The vectors must be of one length, and FUN one of {', '.join(GROUP_SUMMARIES)}."
        )
    result = values.groupby(groups).agg(GROUP_SUMMARIES[name]).astype(float)
    if name == "length" or na_rm:
        return result
    return result.mask(values.isna().groupby(groups).any())


@by_group("ave")
def ave(x: Value, *by: Value, FUN: str = "mean") -> Numeric:
    values = doubles(x).ravel()
    groups, unknown = np.zeros(len(values), np.intp), np.zeros(len(values), bool)
    for key in by:
        if len(found := first_matches(key, key)) != len(values):
            raise PylmValueError("ave() needs vectors of one length.")
        groups = pd.factorize(groups * len(values) + found)[0]
        unknown |= is_missing(flattened(key))
    return Numeric(np.where(unknown, values, _group_summaries(x, groups, FUN).to_numpy()[groups]))


@by_group("reorder")
def reorder(
    x: Value, X: Value, FUN: str = "mean", *, na_rm: bool = False, decreasing: bool = False
) -> Factor:
    factor = as_factor(few_levels(as_vector(x)))
    scores = _group_summaries(X, factor.codes, FUN, na_rm).reindex(range(len(factor.levels)))
    levels = tuple(factor.levels[i] for i in _ordering([scores.to_numpy()], decreasing))
    return Factor(factor.codes_in(levels), levels, factor.ordered)
