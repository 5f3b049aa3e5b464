"""The rows that `predict` works on, the fitted ones or new ones, behind one interface."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pylm.core.arguments import row_array, row_expression
from pylm.core.data import Block
from pylm.core.model import LinearPredictor
from pylm.core.newdata import new_frame, new_scope
from pylm.design.frame import evaluate_variable
from pylm.design.matrix import ModelMatrix, grouped_terms
from pylm.errors import PylmError, PylmValueError
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.numbers import NA
from pylm.rlang.deparse import deparse
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.values import Numeric, Vector, doubles, is_missing
from pylm.sources.scope import Captured, Variables


def _one_for_each(values: np.ndarray, name: str, n_rows: int) -> np.ndarray:
    if values.size not in (1, n_rows) or (values < 0).any():
        raise PylmValueError(
            f"{name} must be one number or one for each of the {n_rows:,} rows, none negative."
        )
    return values


def _evaluated(value: Any, name: str, scope: Variables) -> np.ndarray:
    if isinstance(value, str):
        return doubles(evaluate_variable(Evaluator(scope), row_expression(value))).ravel()
    return doubles(row_array(value, name, scope.table, Captured())).ravel()


class FittedRows:
    def __init__(self, predictor: LinearPredictor) -> None:
        self._data = data = predictor.estimates.data
        self.values, self.per_row, self.labelled = predictor.fitted, data.per_row, data.labelled

    def gaps(self, term: tuple[int, ...]) -> np.ndarray | bool:
        return False

    def weights(self) -> np.ndarray:
        return self._data.weights_or_ones

    def argument(self, value: Any, name: str) -> np.ndarray:
        """One number, an array, or R text that is evaluated in these rows."""
        data = self._data
        if isinstance(value, str) and not data.in_memory:
            raise PylmValueError(f"For data that is read in parts, give {name} as numbers, or pass newdata.")
        is_own_length = not isinstance(value, str) and np.size(value) == data.n_rows
        scope = Variables(None, Captured()) if is_own_length else data.scope(data.call.surroundings())
        values, frame = _evaluated(value, name, scope), data.problem.parts.sample
        spans_data = data.in_memory and values.size == len(frame.all_labels) > 1
        return _one_for_each(frame.used(values) if spans_data else values, name, data.n_rows)


def _without_gaps(value: Vector | None) -> Vector | None:
    if not isinstance(value, Numeric) or not np.isnan(value.stored).any():
        return value
    return replace(value, stored=np.where(np.isnan(value.stored), 0, value.stored))


class NewRows:
    """All rows are computed, with stand-ins for missing values, and then those rows are blanked."""

    def __init__(self, predictor: LinearPredictor, newdata: Any, na_action: str) -> None:
        self._estimates, self._newdata = predictor.estimates, newdata
        self._data = data = predictor.estimates.data
        self._scope = new_scope(data, newdata)
        self._frame = frame = new_frame(data, self._scope)
        self._shown = slice(None) if frame.complete is None or na_action != "na.omit" else frame.complete
        if na_action == "na.fail" and frame.complete is not None:
            row = frame.all_labels[~frame.complete][0]
            raise PylmValueError(f"newdata has a missing value in row {row}, which na.fail refuses.")
        variables = frame.variables if frame.complete is None else tuple(map(_without_gaps, frame.variables))
        filled, design = replace(frame, variables=variables, complete=None), data.problem.design
        matrix = ModelMatrix(design, filled, grouped_terms(design, filled.n_rows), with_response=False)
        self.per_row = matrix.per_row

    def values(self) -> np.ndarray:
        values = self.per_row(partial(Block.combine, coefficients=self._estimates.values.T))
        values = values if self._frame.offset is None else values + self._frame.offset
        return values if self._frame.complete is None else np.where(self._frame.complete, values, NA)

    def gaps(self, term: tuple[int, ...]) -> np.ndarray | bool:
        values = (self._frame.variables[position] for position in term)
        missing = (is_missing(value) for value in values if value is not None)
        return np.any([gaps if gaps.ndim == 1 else gaps.any(axis=1) for gaps in missing], axis=0)

    def weights(self) -> np.ndarray:
        """The fit's own rule for weights, in these rows."""
        data, rule = self._data, self._data.expressions.weights
        lightest, heaviest = data.weight_range
        if rule is None:
            return np.ones(1)
        try:
            values = doubles(evaluate_variable(Evaluator(new_scope(data, self._newdata, [rule])), rule))
            return _one_for_each(values.ravel(), "The weights", len(self._frame.all_labels))
        except PylmError as error:
            if lightest == heaviest:
                return np.full(1, heaviest)
            shown = deparse(data.call.shown.get("weights", rule))
            raise PylmValueError(
                f"A prediction interval depends on the new rows' weights, and the fit's, {shown}, cannot be "
                f"worked out for them. Pass weights= or pred_var=. ({error})"
            ) from None

    def argument(self, value: Any, name: str) -> np.ndarray:
        scope = Variables(self._scope.table, self._scope.captured, self._data.call.surroundings())
        return _one_for_each(_evaluated(value, name, scope), name, len(self._frame.all_labels))

    def labelled(self, values: np.ndarray, columns: Sequence[str] | None = None) -> Any:
        labels, values = self._frame.all_labels[self._shown], values[..., self._shown]
        return (
            RVector(values.ravel(), labels) if columns is None else RMatrix(values.T, labels, list(columns))
        )


PredictedRows = FittedRows | NewRows
