"""Find the missing and infinite values among a model's variables, and refuse those that it cannot have."""

from functools import reduce
from itertools import chain, compress
from typing import NoReturn

import numpy as np
import pandas as pd

from pylm.errors import PylmValueError
from pylm.rlang.values import Coded, Numeric, Vector, as_numeric
from pylm.sizes import SIZES
from pylm.sources.fingerprints import is_surely_finite
from pylm.threads import mapped

_INSPECTED_AT_ONCE = 2_000_000  # values; fewer are not worth handing to a thread


def label_of_first(faulty: np.ndarray, labels: pd.Index, rows: np.ndarray | None) -> object:
    """The label of the first of the `rows` at which `faulty`, given for all rows, holds. Else None."""
    found = np.flatnonzero(faulty) if rows is None else rows[faulty[rows]]
    return labels[found[:1]].tolist()[0] if found.size else None


def _inspect(value: Vector) -> tuple[np.ndarray | None, bool]:
    """Which rows are missing, packed into bits (None if no row is), and whether any value is infinite."""
    if isinstance(value, Coded):
        return (None if value.codes.min(initial=0) >= 0 else np.packbits(value.codes < 0)), False
    values = value.stored
    if values.dtype.kind != "f":
        return None, False
    if is_surely_finite(values):
        return None, False
    gaps = np.isnan(values) if values.ndim == 1 else np.isnan(values).any(axis=1)
    return (np.packbits(gaps) if gaps.any() else None), bool(np.isinf(values).any())


def _inspect_all(values: list[Vector]) -> list[tuple[np.ndarray | None, bool]]:
    return [_inspect(value) for value in values]


class Screen:
    """Finds the rows with missing values, and the columns that have infinite ones."""

    def __init__(
        self, named: list[tuple[str, Vector]], in_model: list[bool], n_rows: int, finite: list[np.ndarray]
    ) -> None:
        if finite:
            cleared = set(map(id, finite))
            left = [not (isinstance(own, Numeric) and id(own.stored) in cleared) for _, own in named]
            named, in_model = list(compress(named, left)), list(compress(in_model, left))
        values = [value for _, value in named]
        if n_rows < SIZES.fewest_threaded_cells:
            found = _inspect_all(values)
        else:
            size = 1 + _INSPECTED_AT_ONCE // n_rows
            batches = [values[start : start + size] for start in range(0, len(values), size)]
            found = list(chain.from_iterable(mapped(_inspect_all, batches, list)))
        self._with_gaps: list[tuple[str, np.ndarray]] = []
        self._suspects: list[tuple[str, np.ndarray]] = []
        for (name, value), matters, (gaps, has_infinity) in zip(named, in_model, found, strict=True):
            if gaps is not None:
                self._with_gaps.append((name, gaps))
            if has_infinity and matters:
                self._suspects.append((name, as_numeric(value).stored))
        self.missing: np.ndarray | None = None
        if self._with_gaps:
            packed = reduce(np.bitwise_or, [gaps for _, gaps in self._with_gaps])
            self.missing = np.unpackbits(packed, count=n_rows).view(bool)

    def refuse_infinite(self, labels: pd.Index, rows: np.ndarray | None) -> None:
        for name, values in self._suspects:
            row = label_of_first(np.isinf(values).reshape(len(values), -1).any(axis=1), labels, rows)
            if row is not None:
                raise PylmValueError(
                    f"'{name}' is infinite in row {row}. "
                    "Leave that row out with subset=, or make the value missing."
                )

    def refuse_missing(self, labels: pd.Index, selected: np.ndarray | None) -> NoReturn:
        """The error of na.fail, for data of which a row has been left out."""
        for name, packed in self._with_gaps:
            row = label_of_first(np.unpackbits(packed, count=len(labels)).view(bool), labels, selected)
            if row is not None:
                raise PylmValueError(
                    f"'{name}' is missing in row {row}, which na.fail refuses. "
                    'To drop such rows, use "na.omit".'
                )
        raise PylmValueError('subset is missing in some rows, which na.fail refuses. Use "na.omit".')
