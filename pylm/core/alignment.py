"""Variables given after a fit, such as clusters and times, lined up with the rows that it uses."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.design.frame import ModelFrame, evaluate_variable
from pylm.design.streaming import columns_used
from pylm.errors import PylmValueError
from pylm.formulas.terms import Formula, Terms, parse_formula, terms_of
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.syntax import Expr
from pylm.rlang.values import Numeric, Vector, as_factor, is_missing, take
from pylm.sources.columns import concatenated_labels, to_vector
from pylm.sources.frames import Table, aligned, is_frame
from pylm.sources.opening import Data, open_data
from pylm.sources.partitions import Partitions
from pylm.sources.scope import Variables


def _places(frame: ModelFrame) -> tuple[pd.Index, np.ndarray]:
    return frame.all_labels, frame.used(np.arange(len(frame.all_labels)))


def _terms(text: str, source: Data | None) -> Terms:
    formula = parse_formula(text if "~" in text else f"~{text}")
    return terms_of(Formula(None, terms_of(formula, source.names if source else None).formula.right))


class Alignment:
    """Picks a fit's rows from values for all of its data, for its subset, or for those rows alone."""

    def __init__(self, fit: ModelData, name: str) -> None:
        self.fit, self.name = fit, name

    @cached_property
    def in_data(self) -> tuple[pd.Index, np.ndarray]:
        """The labels of all rows of the data, and the positions of those in use."""
        labels, positions = zip(*self.fit.problem.parts.map(_places, predictors=False), strict=True)
        starts = np.cumsum([0, *map(len, labels[:-1])])
        every = concatenated_labels(labels)
        return every, np.concatenate([own + start for own, start in zip(positions, starts, strict=True)])

    def positions(self, length: int, labels: pd.Index | None = None) -> np.ndarray:
        """Where the rows in use lie among some values: by label if both sides have labels, else by count."""
        fit, (every, in_data) = self.fit, self.in_data
        if labels is not None and labels.equals(every):
            return in_data
        if labels is not None and (fit.table is None or fit.table.has_labels):
            found = aligned(pd.Series(np.arange(length), labels), fit.labels)
            if found is not None:
                return found.to_numpy()
            if not labels.equals(fit.selection[0]):
                raise PylmValueError(
                    f"The index of {self.name} does not match the data's, so its values cannot be paired "
                    "with rows. Give it the same index, or pass .to_numpy() to pair them by position."
                )
        if length == len(in_data):
            return np.arange(length)
        if length == len(fit.selection[1]):
            return np.flatnonzero(fit.selection[1])
        if length == len(every):
            return in_data
        raise PylmValueError(
            f"{self.name} has {length:,} values. It needs one for each of the {len(in_data):,} rows fitted"
            + (f", or for each of the data's {len(every):,}." if len(every) != len(in_data) else ".")
        )

    def _picked(self, value: Vector, labels: pd.Index | None) -> Vector:
        are_its_labels = labels is not None and len(labels) == len(value)
        value = take(value, self.positions(len(value), labels if are_its_labels else None))
        missing = is_missing(value).reshape(len(value), -1).any(axis=1)
        if missing.any():
            raise PylmValueError(
                f"{self.name} is missing in row {self.fit.labels[missing.argmax()]}. "
                "Fill it in, or fit the model without the rows that lack it."
            )
        return value

    def of_column(self, column: Any) -> Vector:
        return self._picked(
            to_vector(column, self.name), column.index if isinstance(column, pd.Series) else None
        )

    def in_each_part(self, given: Any) -> list[Expr]:
        """For data in parts, the variables of a formula if each part can evaluate them all. Else none."""
        source = self.fit.call.data
        if not (isinstance(given, str) and isinstance(source, Partitions)):
            return []
        terms = _terms(given, source)
        chosen = [terms.variables[position] for position in terms.predictors]
        return chosen if all(columns_used([expr], source.names) for expr in chosen) else []

    def of_formula(self, text: str, data: Any = None) -> tuple[Terms, list[Vector]]:
        """The terms of a formula's right side, and its variables from `data` or else the fit's data."""
        call = self.fit.call
        source = call.data if data is None else open_data(data)
        source = source.with_new_columns() if isinstance(source, Table) else source
        terms = _terms(text, source)
        if isinstance(source, Partitions):
            columns = columns_used(terms.variables, source.names)
            source = source.whole(columns) if columns else None
        evaluator = Evaluator(Variables(source, call.captured.copy(), call.surroundings()))
        with np.errstate(all="ignore"):
            values = [evaluate_variable(evaluator, expr) for expr in terms.variables]
        labels = self.in_data[0] if data is None else source.labels if source and source.has_labels else None
        return terms, [self._picked(value, labels) for value in values]

    def variables(self, given: Any, data: Any = None) -> list[Vector]:
        """The variables of a formula, the columns of a frame, a dict, a list or a matrix, or one column."""
        if isinstance(given, str):
            terms, values = self.of_formula(given, data)
            values = [values[position] for position in terms.predictors]
        else:
            values = [self.of_column(column) for column in _columns(given)]
        if not values or any(
            isinstance(value, Numeric) and value.stored.size != len(value) for value in values
        ):
            raise PylmValueError(f'{self.name} must give plain columns, as in "~ firm" or data["firm"].')
        return values


def by_label(given: Any, fit: ModelData, labels: pd.Index) -> Any:
    """A Series that has these labels of a fit's rows, in their order. Anything else is left as it is."""
    has_labels = isinstance(given, pd.Series) and (fit.table is None or fit.table.has_labels)
    found = aligned(given, labels) if has_labels else None
    return given if found is None else found


def _columns(given: Any) -> list[Any]:
    if isinstance(given, pd.DataFrame | Mapping):
        return [column for _, column in given.items()]
    if is_frame(given):
        table = Table.of(given)
        return list(map(table.column, table.names))
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return list(given.T)
    return list(given) if isinstance(given, list | tuple) and given and np.ndim(given[0]) else [given]


def counted_in_order(fit: ModelData, order_by: Any, data: Any = None) -> np.ndarray:
    """The counted rows, sorted by a variable. As in R, it is a formula's last, and ties keep their order."""
    if order_by is None:
        return np.flatnonzero(fit.is_counted)
    value = Alignment(fit, "order_by").variables(order_by, data)[-1]
    keys = value.stored.ravel() if isinstance(value, Numeric) else as_factor(value).codes
    rows = np.argsort(keys, kind="stable")
    return rows[fit.is_counted[rows]]
