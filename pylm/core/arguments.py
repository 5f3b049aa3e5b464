"""Readers of a fitter's arguments, each of which gives a checked value and its form in the Call line."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, get_args
from typing import Literal as Choice

import numpy as np
import pandas as pd

from pylm.design.schema import LabelledContrasts
from pylm.errors import PylmTypeError, PylmValueError, match_arg
from pylm.rlang.contrasts import CONTRAST_NAMES, level_label
from pylm.rlang.parse import parse
from pylm.rlang.syntax import Argument, Call, Expr, Literal, Name, Unary
from pylm.rlang.values import Numeric, Vector, as_factor, as_numeric
from pylm.sources.columns import owned, to_vector
from pylm.sources.frames import Table, aligned, in_row_order
from pylm.sources.opening import Data
from pylm.sources.scope import Captured

DEFAULT_TOL = 1e-7
NaAction = Choice["na.omit", "na.exclude", "na.fail"]
NA_ACTIONS: tuple[str, ...] = get_args(NaAction)
Readers = Mapping[str, Callable[[Any], tuple[Any, Expr]]]


class _Default(str):
    """A default that can be told from the same text passed by a caller, which the Call line shows."""


NA_OMIT: Any = _Default("na.omit")


@lru_cache(maxsize=256)
def row_expression(text: str) -> Expr:
    """R text that gives a value for each row, with or without a leading ~."""
    expr = parse(text)
    return expr.operand if isinstance(expr, Unary) and expr.operator == "~" else expr


def row_array(value: Any, role: str, data: Data | None, captured: Captured) -> Vector:
    """An array with a value for each row, or for `subset` one of positions, as R would index."""
    if callable(value):
        raise PylmTypeError(f'{role} takes R text such as "x > 0", or an array, not a function.')
    if isinstance(value, pd.Series) and (role != "subset" or pd.api.types.is_bool_dtype(value)):
        if isinstance(data, Table) and data.has_labels:
            value = aligned(value, data.labels)
            if value is None:
                raise PylmValueError(
                    f"The index of {role} does not match the data's, so its values cannot be paired with "
                    "rows. "
                    "Give it the same index, or pass .to_numpy() to pair them by position."
                )
        elif data is None:
            captured.labels = value.index if captured.labels is None else captured.labels
            value = in_row_order(value, captured.labels)
    if role == "subset" and isinstance(value, slice) and isinstance(data, Table):
        value = np.arange(data.n_rows)[value]
    vector = owned(to_vector(value, role))
    if role != "subset" or not isinstance(vector, Numeric) or vector.kind == "logical":
        return vector
    return _positions_from_one(value, vector, data)


def _positions_from_one(given: Any, vector: Numeric, data: Data | None) -> Numeric:
    positions = vector.values
    if isinstance(given, pd.Index) and isinstance(data, Table):
        positions = data.labels.get_indexer_for(given)
        if (positions < 0).any():
            raise PylmValueError("subset is an Index with labels that the data lacks.")
    n_rows = data.n_rows if isinstance(data, Table) else None
    least, greatest = positions.min(initial=np.inf), positions.max(initial=-np.inf)
    are_whole = vector.stored.dtype.kind in "iu" or (positions % 1 == 0).all()
    if len(positions) > 2 and are_whole and 0 <= least <= greatest <= 1:
        raise PylmValueError(
            "subset holds only 0 and 1, which would pick the first two rows over and over. "
            "To keep the rows marked 1, pass subset == 1."
        )
    if len(positions) and greatest < 0:
        raise PylmValueError(
            "subset holds only negative numbers, with which R leaves rows out and Python picks them from "
            'the end. To leave rows out, pass R text such as "-c(3, 9)", which counts from 1, or a mask.'
        )
    lowest, highest = (0, np.inf) if n_rows is None else (-n_rows, n_rows - 1)
    if not (are_whole and lowest <= least and greatest <= highest):
        raise PylmValueError(
            "An array given as subset must hold booleans, or positions within the data counted from 0. "
            'For R\'s subscripts, pass text such as "-c(23, 49)".'
        )
    if least < 0:
        positions = np.where(positions < 0, positions + (n_rows or 0), positions)
    return Numeric(positions + 1.0, "integer")


def _na_action(value: Any) -> tuple[str, Expr]:
    name = match_arg("na_action", value.replace("_", ".") if isinstance(value, str) else value, NA_ACTIONS)
    return name, Name(name)


def _singular_ok(value: Any) -> tuple[bool, Expr]:
    if not isinstance(value, bool | np.bool_):
        raise PylmTypeError(f"singular_ok must be True or False, not {value!r}.")
    return bool(value), Literal(float(value), "logical")


def _tol(value: Any) -> tuple[float, Expr]:
    if not (isinstance(value, int | float) and 0 <= value < 1):
        raise PylmValueError(f"tol must be a small number such as 1e-7, not {value!r}.")
    return float(value), Literal(float(value))


def _contrast(name: str, choice: Any) -> tuple[str | Numeric, Expr]:
    if isinstance(choice, str):
        chosen = match_arg(f"The contrast of '{name}'", choice.replace("_", "."), CONTRAST_NAMES)
        return chosen, Literal(chosen, "character")
    if callable(choice):
        chosen = getattr(choice, "__name__", "").replace("_", ".")
        if chosen not in CONTRAST_NAMES or not choice.__module__.startswith("pylm"):
            raise PylmTypeError(
                f"The contrast of '{name}' is a function other than pylm's, such as contr_sum. "
                "Call it, and pass the matrix."
            )
        return chosen, Name(chosen)
    matrix = as_numeric(owned(to_vector(choice, f"contrasts['{name}']")))
    if isinstance(choice, pd.DataFrame | pd.Series) and not isinstance(choice.index, pd.RangeIndex):
        labels = as_factor(to_vector(choice.index.to_flat_index(), f"The index of contrasts['{name}']"))
        names = tuple(level_label(labels.levels[code] if code >= 0 else None) for code in labels.codes)
        matrix = LabelledContrasts(matrix.stored, matrix.kind, matrix.column_names, row_labels=names)
    numbers = Call(
        "c", tuple(Argument(Literal(number)) for number in matrix.values.ravel(order="F").tolist())
    )
    as_matrix = Call("matrix", (Argument(numbers), Argument(Literal(float(len(matrix))))))
    return matrix, numbers if matrix.stored.ndim == 1 else as_matrix


def _contrasts(value: Any) -> tuple[dict[str, str | Numeric], Expr]:
    if not isinstance(value, Mapping):
        raise PylmTypeError('contrasts must map variables to contrasts, as in {"group": "contr.sum"}.')
    read = {str(name): _contrast(str(name), choice) for name, choice in value.items()}
    shown = Call("list", tuple(Argument(expr, name) for name, (_, expr) in read.items()))
    return {name: choice for name, (choice, _) in read.items()}, shown


READERS = {"na_action": _na_action, "singular_ok": _singular_ok, "tol": _tol, "contrasts": _contrasts}
