"""What the functions without a model take: vectors, the caller's names for them, and formulas."""

import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.call import row_array, row_expression
from pylm.core.call_line import shown_as
from pylm.design.frame import evaluate_variable
from pylm.errors import PylmTypeError, PylmValueError, match_arg, user_frame
from pylm.printing.layout import Printable
from pylm.printing.numbers import number_label
from pylm.rlang.deparse import deparse, quoted_name
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.subscripts import positions
from pylm.rlang.syntax import Expr
from pylm.rlang.values import (
    Factor,
    Numeric,
    Vector,
    as_codes,
    as_factor,
    doubles,
    is_missing,
    take,
    type_name,
)
from pylm.sources.columns import to_vector
from pylm.sources.frames import Table, aligned, is_frame
from pylm.sources.scope import Captured, Surroundings, Variables

_COLUMN = re.compile(r"""(\w+)\[(["'])([^"'\\]+)\2\]""")
_LIST_OF_NUMBERS = re.compile(r"\[([-+\d.e/, ]+)\]")


def _in_r_spelling(source: str) -> str:
    source = _COLUMN.sub(lambda found: f"{found[1]}${quoted_name(found[3])}", source)
    return f"c({source[1:-1]})" if _LIST_OF_NUMBERS.fullmatch(source) else source


def _name_without_source(value: Any) -> str | None:
    """A console keeps no source, but the running code still lists the variables that it uses."""
    frame = user_frame()[0]
    variables = frame.f_locals
    names = (*frame.f_code.co_varnames, *frame.f_code.co_freevars, *frame.f_code.co_names)
    used = {name: variables.get(name, frame.f_globals.get(name)) for name in names}
    for name, held in used.items():
        if held is value:
            return name
    if isinstance(value, pd.Series) and isinstance(value.name, str):
        for name, held in used.items():
            if isinstance(held, pd.DataFrame) and value.equals(held.get(value.name)):
                return f"{name}${quoted_name(value.name)}"
    if isinstance(value, numbers.Real):
        return number_label(float(value))
    if isinstance(value, list) and len(value) <= 20 and all(isinstance(x, int | float) for x in value):
        return f"c({', '.join(map(number_label, value))})"
    return None


def written_name(value: Any, parameter: str, function: str, position: int) -> str | None:
    """What the caller wrote for an argument, as R would spell it, if that can be found."""
    # No variable holds a new object, so this asks for the source alone: any variable might hold a 7.
    source = deparse(shown_as(object(), parameter, function, position))
    return _name_without_source(value) if source == parameter else _in_r_spelling(source)


def data_name(function: str, joined_by: str = " and ", /, **arguments: Any) -> str:
    """The caller's names for the leading arguments of `function`, leaving out those that are None."""
    return joined_by.join(
        written_name(value, parameter, function, position) or parameter
        for position, (parameter, value) in enumerate(arguments.items())
        if value is not None
    )


def as_column(value: Any, name: str) -> Vector:
    """One variable, of any type."""
    if value is None or isinstance(value, str | Mapping | set):
        raise PylmTypeError(f"{name} must be a list, an array or a Series, not {type(value).__name__}.")
    if isinstance(value, Printable) and not isinstance(value, pd.Series | pd.DataFrame):
        raise PylmTypeError(f"{name} must hold values, such as residuals(fit), and it is a result.")
    if isinstance(value, pd.DataFrame) and value.shape[1] == 1:
        value = value.iloc[:, 0]
    vector = None if is_frame(value) else to_vector(value, name)
    if isinstance(vector, Numeric) and vector.stored.shape[1:] == (1,):
        return Numeric(vector.stored[:, 0], vector.kind, unit=vector.unit)
    if vector is None or (isinstance(vector, Numeric) and vector.stored.ndim > 1):
        raise PylmTypeError(f"{name} has several columns. Pick one.")
    return vector


def as_numbers(value: Any, name: str, ordinal: bool = False) -> np.ndarray:
    """One variable of numbers, NaN where it is missing. If `ordinal`, an ordered factor gives its codes."""
    vector = as_column(value, name)
    if ordinal and isinstance(vector, Factor) and vector.ordered:
        vector = as_codes(vector)
    if not isinstance(vector, Numeric) or vector.kind not in ("double", "integer", "logical", "difftime"):
        raise PylmTypeError(f"{name} must hold numbers, and it is {type_name(vector)}.")
    return vector.values


def flat_numbers(value: Any, name: str) -> np.ndarray:
    """`as_numbers`, where times count as numbers too."""
    return doubles(as_column(value, name))


def as_groups(value: Any, name: str) -> Factor:
    """One variable as a factor, without the levels that it does not use."""
    return as_factor(as_column(value, name)).with_used_levels()


def is_matrix(x: Any) -> bool:
    try:
        return np.ndim(x) == 2
    except ValueError:
        raise PylmValueError("The rows of a matrix must have the same length.") from None


def one_number(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real) or not np.isfinite(float(value)):
        raise PylmValueError(f"{name} must be one finite number, not {value!r}.")
    return float(value)


def check_paired(x: Any, y: Any, names: str = "x and y") -> None:
    """Refuse two variables whose rows cannot be paired, or could be paired in two ways."""
    lengths = [len(value) if hasattr(value, "__len__") else 1 for value in (x, y)]
    if lengths[0] != lengths[1]:
        raise PylmValueError(f"{names} must have the same length, not {lengths[0]:,} and {lengths[1]:,}.")
    are_labelled = all(isinstance(value, pd.Series | pd.DataFrame) for value in (x, y))
    if are_labelled and not x.index.equals(y.index) and x.index.is_unique and aligned(y, x.index) is not None:
        raise PylmValueError(
            f"{names} have the same row labels in different orders. Pair them by label with "
            ".reindex(), or by position with .to_numpy()."
        )


def check_no_formula(**options: Any) -> None:
    """Refuse the arguments that go only with a formula."""
    for name, value in options.items():
        if value is not None:
            raise PylmTypeError(f'{name}= goes only with a formula, such as "y ~ group".')


def _subset_rows(subset: Any, evaluator: Evaluator, scope: Variables, n_rows: int) -> np.ndarray:
    if isinstance(subset, str):
        index = evaluate_variable(evaluator, row_expression(subset))
    else:
        index = row_array(subset, "subset", scope.table, scope.captured)
    if isinstance(index, Numeric) and index.kind == "logical" and len(index) != n_rows:
        raise PylmValueError(f"Lengths differ: subset has {len(index):,} and the data has {n_rows:,} rows.")
    rows = positions(index, n_rows)
    return rows[(rows >= 0) & (rows < n_rows)]


def formula_values(expressions: Sequence[Expr], data: Any, subset: Any) -> tuple[list[Vector], np.ndarray]:
    """The values of a formula's expressions in all rows, and the rows that `subset` picks."""
    if isinstance(data, str):
        raise PylmTypeError("data must be a data frame. To read a file, use read(path).")
    scope = Variables(None if data is None else Table.of(data), Captured(), Surroundings.of_caller())
    evaluator = Evaluator(scope)
    columns = [as_column(evaluate_variable(evaluator, expr), f"'{deparse(expr)}'") for expr in expressions]
    for expr, column in zip(expressions, columns, strict=True):
        check_paired(columns[0], column, f"'{deparse(expressions[0])}' and '{deparse(expr)}'")
    n_rows = len(columns[0])
    return columns, np.arange(n_rows) if subset is None else _subset_rows(subset, evaluator, scope, n_rows)


def formula_columns(
    expressions: Sequence[Expr], data: Any, subset: Any, na_action: str | None
) -> list[Vector]:
    """The values of a formula's expressions, in the complete rows that `subset` picks."""
    columns, rows = formula_values(expressions, data, subset)
    columns = [take(column, rows) for column in columns]
    missing = np.any([is_missing(column) for column in columns], axis=0)
    actions = ("na.omit", "na.exclude", "na.pass", "na.fail")
    action = match_arg("na_action", str(na_action or "na.omit").replace("_", "."), actions)
    if action == "na.fail" and missing.any():
        raise PylmValueError('Some values are missing, which na.fail refuses. To drop them, use "na.omit".')
    return [take(column, np.flatnonzero(~missing)) for column in columns]
