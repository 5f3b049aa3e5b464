"""Functions that choose the contrasts of a factor."""

from dataclasses import replace
from functools import partial
from typing import Any

from pylm.errors import PylmValueError, warn
from pylm.rlang.column import Column
from pylm.rlang.contrasts import CONTRAST_NAMES, Contrasts, matrix_contrasts, named_contrasts, polynomial
from pylm.rlang.functions.factors import Transform, learn_factor, stateful
from pylm.rlang.registry import Reach, r_function
from pylm.rlang.values import (
    Factor,
    Numeric,
    Text,
    Value,
    Vector,
    as_factor,
    as_text,
    count,
    doubles,
    numbers,
    string,
)

MAX_CONTRAST_LEVELS = 5_000
_SHORT_CONTRAST_NAMES = tuple(name.removeprefix("contr.") for name in CONTRAST_NAMES)


def _chosen_contrasts(original: Factor, contr: Value, how_many: Value, base: int | None) -> str | Contrasts:
    n_levels = len(original.levels)
    if n_levels > MAX_CONTRAST_LEVELS:
        raise PylmValueError(f"C() is limited to {MAX_CONTRAST_LEVELS:,} levels, not {n_levels:,}.")
    n_columns = None if how_many is None else count(how_many, "how.many", n_levels)
    if isinstance(contr, Numeric):
        if base is not None:
            raise PylmValueError("'base' goes only with contr.treatment.")
        return matrix_contrasts(contr.values, contr.column_names, n_levels, n_columns)
    name = ("poly" if original.ordered else "treatment") if contr is None else string(contr, "contr")
    name = f"contr.{name}" if name in _SHORT_CONTRAST_NAMES else name
    if base is not None and name != "contr.treatment":
        raise PylmValueError("'base' goes only with contr.treatment.")
    chosen = named_contrasts(name, original.levels, 1 if base is None else base)
    if n_columns is not None:
        chosen = matrix_contrasts(chosen.matrix, chosen.column_names, n_levels, n_columns)
    return chosen if base is not None or n_columns is not None else name


def _with_contrasts(to_factor: Transform, contrasts: str | Contrasts, x: Vector) -> Factor:
    return replace(as_factor(to_factor(x)), contrasts=contrasts)


@stateful("C", package="stats", symbols=("contr", (*CONTRAST_NAMES, *_SHORT_CONTRAST_NAMES)))
def set_contrasts(
    object_: Column, contr: Value = None, how_many: Value = None, *, base: int | None = None
) -> Transform:
    if isinstance(object_.sample, Numeric) and contr is None and base is None:
        warn("C() makes a factor of these numbers. R's usual spelling is factor(x); C() is for contrasts.")
    to_factor = learn_factor(object_)
    chosen = _chosen_contrasts(as_factor(to_factor(object_.sample)), contr, how_many, base)
    return partial(_with_contrasts, to_factor, chosen)


def _as_matrix(contrasts: Contrasts) -> Numeric:
    return Numeric(contrasts.matrix, column_names=contrasts.column_names)


def _levels_argument(n: Value) -> tuple[Any, ...]:
    if isinstance(n, Text) or (n is not None and len(n) > 1):
        count(numbers(len(n)), "the number of levels", MAX_CONTRAST_LEVELS)
        return tuple(as_text(n).strings())
    return tuple(range(1, count(n, "n", MAX_CONTRAST_LEVELS) + 1))


def _contrast_matrix(name: str, n: Value) -> Numeric:
    return _as_matrix(named_contrasts(name, _levels_argument(n)))


for _name in ("contr.sum", "contr.helmert", "contr.SAS"):
    r_function(_name, reach=Reach.POSITION, package="stats")(partial(_contrast_matrix, _name))


@r_function("contr.treatment", reach=Reach.POSITION, package="stats")
def contr_treatment(n: Value, base: int = 1) -> Numeric:
    return _as_matrix(named_contrasts("contr.treatment", _levels_argument(n), base))


@r_function("contr.poly", reach=Reach.POSITION, package="stats")
def contr_poly(n: Value, scores: Value = None) -> Numeric:
    values = None if scores is None else doubles(scores).ravel()
    return _as_matrix(polynomial(len(_levels_argument(n)), values))
