"""The reference grid: the values that each predictor takes, and how often factors' levels meet."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.predictors import OFFSET, Predictors
from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed
from pylm.rlang.values import Coded, Numeric, Vector, as_factor, as_text, is_missing, take, type_name
from pylm.sources.columns import concatenated, conformed, to_vector

WEIGHT = -1
"""The column of weights in a table whose other columns are numbered as the predictors are."""


@dataclass(frozen=True, eq=False)
class Axis:
    """A predictor and its reference values. Only factors count in weights and in nesting."""

    label: str
    name: str
    values: Vector
    is_factor: bool

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_matrix(self) -> bool:
        return isinstance(self.values, Numeric) and self.values.stored.size > len(self)

    def column(self, codes: np.ndarray) -> Any:
        """The values at some positions, as a column of a table."""
        if isinstance(self.values, Coded):
            return pd.Categorical.from_codes(codes, self.values.strings())
        return self.values.values.ravel()[codes].astype(bool if self.values.kind == "logical" else float)

    def codes(self, value: Vector) -> np.ndarray:
        """The position of each element among the reference values, or -1."""
        if isinstance(self.values, Coded):
            return as_text(value).codes_in(self.values.strings().tolist())
        assert isinstance(value, Numeric)
        return pd.Index(self.values.values.ravel()).get_indexer(value.values.ravel())


def _distinct(value: Vector, in_full: bool = True) -> Vector:
    """The distinct values in order. Unless `in_full`, three stand for any greater number."""
    if isinstance(value, Coded):
        return take(value, np.unique(as_factor(value).codes, return_index=True)[1])
    numbers = value.values.reshape(len(value), -1)[:, 0]
    if not in_full:
        low, high = numbers.min(), numbers.max()
        numbers = np.array([low, high, numbers[((numbers > low) & (numbers < high)).argmax()]])
    return replace(value, stored=np.unique(numbers), column_names=None)


def _survey(coerced: set[str], values: dict[str, Vector], weights: np.ndarray) -> tuple[int, dict[str, Any]]:
    """The number of rows, and for each predictor its distinct values and its sum."""
    return len(weights), {
        label: (
            _distinct(value, label in coerced),
            value.values.sum(axis=0, keepdims=True) if isinstance(value, Numeric) else 0,
        )
        for label, value in values.items()
    }


def _covariate(axis: Axis, like: Numeric, values: np.ndarray) -> Axis:
    kind = "double" if like.kind in ("integer", "logical") else like.kind
    return replace(axis, values=replace(like, stored=values, kind=kind), is_factor=False)


def _axis(label: str, name: str, distinct: Vector, mean: np.ndarray, coerced: bool) -> Axis:
    axis = Axis(label, name, distinct, True)
    if isinstance(distinct, Coded) or (mean.size == 1 and (coerced or len(distinct) <= 2)):
        return axis
    return _covariate(axis, distinct, mean)


def _at(axis: Axis, given: Any, coerced: bool) -> Axis:
    """The axis with the values that `at` gives."""
    where, own = f"at['{axis.name}']", axis.values
    value = to_vector(given if np.iterable(given) and not isinstance(given, str) else [given], where)
    if not len(value) or is_missing(value).any():
        raise PylmValueError(f"{where} must hold one value or more, none of them missing.")
    if coerced or isinstance(own, Coded) or own.kind == "logical":
        levels, wanted = as_text(own).strings().tolist(), list(dict.fromkeys(as_text(value).strings()))
        for level in set(wanted) - set(levels):
            raise PylmValueError(
                f"{where} has '{level}', which is not a level in the rows used. "
                f"The levels are {listed(levels)}.{did_you_mean(level, levels)}"
            )
        return replace(axis, values=take(own, pd.Index(levels).get_indexer(wanted)))
    if axis.is_matrix:
        raise PylmValueError(f"'{axis.name}' is a matrix, and at cannot set it. Fit its columns by name.")
    numbers = conformed(value, own)
    if not isinstance(numbers, Numeric) or not np.isfinite(numbers.values).all():
        raise PylmTypeError(
            f"{where} must hold finite values like the fitted ones, which are {type_name(own)}."
        )
    return _covariate(axis, numbers, pd.unique(numbers.values.ravel()))


def summed(table: pd.DataFrame, columns: list[int]) -> pd.DataFrame:
    """The total weight of each combination of some columns."""
    if not columns:
        return pd.DataFrame({WEIGHT: [table[WEIGHT].sum()]})
    return table.groupby(columns, sort=False)[WEIGHT].sum().reset_index()


def _cells(factors: dict[int, Axis], values: dict[str, Vector], weights: np.ndarray) -> pd.DataFrame:
    codes = {number: axis.codes(values[axis.label]) for number, axis in factors.items()}
    table = summed(pd.DataFrame(codes | {WEIGHT: weights}), list(factors))
    return table[(table >= 0).all(axis=1) & (table[WEIGHT] > 0)]


class ReferenceGrid:
    """The grid is never written out, since its size is the product of the lengths of its axes.

    Attributes
    ----------
    axes : list of Axis
        Elsewhere a predictor is known by its position here.
    inputs : dict
        For each variable of the terms, by position, the predictors that it reads.
    cells : DataFrame
        The combinations of the factors' levels that the data has, and their total weights.
    offset : float
        The mean of the `offset` argument of the fit.
    """

    def __init__(self, data: ModelData, at: Mapping[str, Any]) -> None:
        self.data, self.predictors = data, Predictors(data)
        coerced = self.predictors.coerced
        parts = list(self.predictors.map(partial(_survey, coerced)))
        if not parts:
            raise PylmValueError("No row has all the predictors. Fill in the missing values before fitting.")
        n_rows = sum(count for count, _ in parts)
        self.axes, self.offset = list[Axis](), 0.0
        for label, name in self.predictors.names.items():
            distinct, sums = zip(*(found[label] for _, found in parts), strict=True)
            mean = np.asarray(sum(sums)) / n_rows
            if label == OFFSET:
                self.offset = mean.item()
            else:
                self.axes.append(
                    _axis(label, name, _distinct(concatenated(distinct)), mean, label in coerced)
                )
        for name, given in at.items():
            axis = self.axes[number := self.number(name, "at")]
            self.axes[number] = _at(axis, given, axis.label in coerced)

        numbers = {axis.label: number for number, axis in enumerate(self.axes)}
        self.inputs = {
            position: {numbers[label] for label in labels}
            for position, labels in self.predictors.inputs.items()
        }
        factors = {number: axis for number, axis in enumerate(self.axes) if axis.is_factor}
        self.cells = summed(pd.concat(self.predictors.map(partial(_cells, factors))), list(factors))

    def number(self, name: str, parameter: str) -> int:
        """The position of the predictor that an argument names."""
        for number, axis in enumerate(self.axes):
            if name in (axis.name, axis.label):
                return number
        names = [axis.name for axis in self.axes]
        hint = did_you_mean(str(name), names) or f" They are: {listed(names) or 'none'}."
        raise PylmValueError(f"{parameter} has {name!r}, which is not among the model's predictors.{hint}")

    def with_values(self, number: int, values: np.ndarray) -> "ReferenceGrid":
        """A copy in which a predictor has other numbers. A factor must keep as many."""
        other, axis = copy(self), self.axes[number]
        assert isinstance(axis.values, Numeric)
        other.axes = self.axes.copy()
        other.axes[number] = replace(_covariate(axis, axis.values, values), is_factor=axis.is_factor)
        return other

    def term_inputs(self) -> list[set[int]]:
        """For each term, the predictors that it reads."""
        return [set().union(*(self.inputs[position] for position in term)) for term in self.data.terms.terms]
