"""The rows that `predict` works on, the fitted ones or new ones, behind one interface."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.fit import Fit
from pylm.core.newdata import new_frame, new_scope
from pylm.design.matrix import ModelMatrix, grouped_terms
from pylm.errors import PylmValueError
from pylm.printing.numbers import NA
from pylm.rlang.values import Numeric, Vector, is_missing
from pylm.solver.blocks import Block
from pylm.sources.scope import Variables

BlockTask = Callable[[Block], np.ndarray]


class FittedRows:
    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self.scope = (
            None if not fit.problem.in_memory else Variables(fit.table, fit.specification.captured.copy())
        )

    def per_row(self, task: BlockTask, width: int = 1) -> np.ndarray:
        return self._fit.problem.per_row(task, width)

    def values(self) -> np.ndarray:
        return self._fit.row_fitted

    def gaps(self, term: tuple[int, ...]) -> np.ndarray | bool:
        return False

    def of_all_rows(self, values: np.ndarray) -> np.ndarray:
        frame = self._fit.problem.parts.sample
        return (
            frame.used(values)
            if self._fit.problem.in_memory and len(values) == len(frame.all_labels)
            else values
        )

    def labelled(self, values: np.ndarray, columns: Sequence[str] | None = None) -> Any:
        return self._fit.labelled(values, columns)


def _without_gaps(value: Vector | None) -> Vector | None:
    if not isinstance(value, Numeric) or not np.isnan(value.stored).any():
        return value
    return replace(value, stored=np.where(np.isnan(value.stored), 0, value.stored))


class NewRows:
    """All rows are computed, with stand-ins for missing values, and then those rows are blanked."""

    def __init__(self, fit: Fit, newdata: Any, na_action: str) -> None:
        self._fit, self.scope = fit, new_scope(fit, newdata)
        self._frame = frame = new_frame(fit, self.scope)
        self._shown = slice(None) if frame.complete is None or na_action != "na.omit" else frame.complete
        if na_action == "na.fail" and frame.complete is not None:
            row = frame.all_labels[~frame.complete][0]
            raise PylmValueError(f"newdata has a missing value in row {row}, which na.fail refuses.")
        variables = frame.variables if frame.complete is None else tuple(map(_without_gaps, frame.variables))
        filled = replace(frame, variables=variables, complete=None)
        self._matrix = ModelMatrix(
            fit.design, filled, grouped_terms(fit.design, filled.n_rows), with_response=False
        )

    def per_row(self, task: BlockTask, width: int = 1) -> np.ndarray:
        return self._matrix.per_row(task, width)

    def values(self) -> np.ndarray:
        values = self.per_row(partial(_linear_predictor, self._fit.solution.coefficients))
        values = values if self._frame.offset is None else values + self._frame.offset
        return values if self._frame.complete is None else np.where(self._frame.complete, values, NA)

    def gaps(self, term: tuple[int, ...]) -> np.ndarray | bool:
        values = (self._frame.variables[position] for position in term)
        missing = (is_missing(value) for value in values if value is not None)
        return np.any([gaps if gaps.ndim == 1 else gaps.any(axis=1) for gaps in missing], axis=0)

    def of_all_rows(self, values: np.ndarray) -> np.ndarray:
        return values

    def labelled(self, values: np.ndarray, columns: Sequence[str] | None = None) -> Any:
        labels, values = self._frame.all_labels[self._shown], values[..., self._shown]
        return (
            pd.Series(values.ravel(), labels)
            if columns is None
            else pd.DataFrame(values.T, labels, list(columns))
        )


PredictedRows = FittedRows | NewRows


def _linear_predictor(coefficients: np.ndarray, block: Block) -> np.ndarray:
    return block.combine(coefficients.T)
