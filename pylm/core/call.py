"""What a user asked to be fitted: the arguments of `lm`, checked and in R's terms."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.call_line import shown_as
from pylm.design.frame import FrameExpressions
from pylm.errors import FormulaError, PylmTypeError, PylmValueError, did_you_mean, match_arg
from pylm.formulas.terms import Formula, Terms, parse_formula, read_terms, terms_of
from pylm.rlang.contrasts import CONTRAST_NAMES
from pylm.rlang.parse import parse
from pylm.rlang.syntax import Argument, Call, Expr, Literal, Name, Unary
from pylm.rlang.values import Numeric, Vector, as_numeric
from pylm.sources.columns import owned, to_vector
from pylm.sources.file_partitions import Files
from pylm.sources.frames import Table, aligned, in_row_order
from pylm.sources.opening import Data, open_data
from pylm.sources.scope import Captured

DEFAULT_TOL = 1e-7
NA_ACTIONS = ("na.omit", "na.exclude", "na.fail")
ARGUMENTS = ("data", "subset", "weights", "na_action", "singular_ok", "contrasts", "offset", "tol")


@dataclass(frozen=True, eq=False)
class ModelCall:
    """`formula` is as written, and `shown` holds the other arguments as the Call line has them.

    An array given as `subset`, `weights` or `offset` is kept in `captured` under a name such as
    "(weights)", which the expression then holds.
    """

    formula: Formula
    terms: Terms
    data: Data | None = None
    subset: Expr | None = None
    weights: Expr | None = None
    na_action: str = "na.omit"
    singular_ok: bool = True
    contrasts: Mapping[str, str | Numeric] = field(default_factory=dict)
    offset: Expr | None = None
    tol: float = DEFAULT_TOL
    captured: Captured = field(default_factory=Captured)
    shown: Mapping[str, Expr] = field(default_factory=dict)
    function: str = "lm"

    @classmethod
    def of(cls, formula: str, arguments: Mapping[str, Any], function: str = "lm") -> "ModelCall":
        """From the arguments that a user gave to `function`, by their names in `ARGUMENTS`."""
        if not isinstance(formula, str):
            parse_formula(formula)  # refuses it before the data is opened, in case the two were swapped
        captured = Captured()
        fields, shown = _read_arguments(arguments, None, captured, function)
        data = fields.get("data")
        written, terms = read_terms(formula, data and data.names)
        return cls(written, terms, **fields, captured=captured, shown=shown, function=function)

    def with_arguments(self, arguments: Mapping[str, Any], function: str) -> "ModelCall":
        """A copy with some arguments replaced. None restores an argument's default."""
        for name in arguments.keys() - set(ARGUMENTS):
            raise PylmTypeError(f"lm() has no argument '{name}'.{did_you_mean(name, ARGUMENTS)}")
        data = self.data.with_new_columns() if isinstance(self.data, Table) else self.data
        captured = self.captured.copy()
        given = {name: value for name, value in arguments.items() if value is not None}
        fields, shown = _read_arguments(given, data, captured, function)
        blank = ModelCall(self.formula, self.terms)
        defaults = {name: getattr(blank, name) for name in arguments.keys() - given.keys()}
        kept = {name: expr for name, expr in self.shown.items() if name not in defaults}
        changes: dict[str, Any] = {"data": data} | defaults | fields
        return replace(self, **changes, captured=captured, shown=kept | shown)

    def with_terms(self, terms: Terms) -> "ModelCall":
        return replace(self, formula=terms.formula, terms=terms, captured=self.captured.copy())

    def reread(self) -> "ModelCall":
        """A copy in which `.` stands for the columns of the present data."""
        return replace(self, terms=terms_of(self.formula, None if self.data is None else self.data.names))

    @property
    def expressions(self) -> FrameExpressions:
        if self.formula.response is None:
            raise FormulaError("The formula has no response. Write it before the ~, as in y ~ x.")
        missing_allowed = self.na_action != "na.fail"
        return FrameExpressions(
            self.terms, self.terms.variables, self.subset, self.weights, self.offset, missing_allowed
        )

    @property
    def call(self) -> Call:
        """The call as R records it."""
        order = ARGUMENTS if self.function == "lm" else dict.fromkeys(("data", "contrasts", *ARGUMENTS))
        others = (Argument(self.shown[name], name.replace("_", ".")) for name in order if name in self.shown)
        return Call(self.function, (Argument(self.formula.expr, "formula"), *others))


def _read_arguments(
    arguments: Mapping[str, Any], data: Data | None, captured: Captured, function: str
) -> tuple[dict[str, Any], dict[str, Expr]]:
    """The fields of a specification, and how each is shown."""
    fields: dict[str, Any] = {}
    shown: dict[str, Expr] = {}
    if "data" in arguments:
        data = open_data(arguments["data"])
    for name, value in arguments.items():
        if name == "data":
            path = (
                data.path
                if isinstance(data, Files) and isinstance(value, str | os.PathLike | Files)
                else None
            )
            fields[name], shown[name] = (
                data,
                Literal(path, "character") if path else _shown(value, name, function),
            )
        elif name in ("subset", "weights", "offset") and isinstance(value, str):
            fields[name] = shown[name] = row_expression(value)
        elif name in ("subset", "weights", "offset"):
            captured.values[f"({name})"] = row_array(value, name, data, captured)
            fields[name], shown[name] = Name(f"({name})"), _shown(value, name, function)
        else:
            fields[name], shown[name] = _SETTINGS[name](value)
    return fields, shown


def _shown(value: Any, name: str, function: str) -> Expr:
    is_positional = function == "lm" or (function == "aov" and name == "data")
    return shown_as(value, name, function, ARGUMENTS.index(name) + 1 if is_positional else None)


@lru_cache(maxsize=256)
def row_expression(text: str) -> Expr:
    """R text that gives a value for each row, with or without a leading ~."""
    expr = parse(text)
    return expr.operand if isinstance(expr, Unary) and expr.operator == "~" else expr


def row_array(value: Any, role: str, data: Data | None, captured: Captured) -> Vector:
    """An array with a value for each row, or for `subset` one of positions, as R would index."""
    if callable(value):
        raise PylmTypeError(f'{role} takes R text such as "x > 0", or an array, not a function.')
    is_mask_or_values = role != "subset" or pd.api.types.is_bool_dtype(value)
    if isinstance(value, pd.Series) and is_mask_or_values:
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
    if len(positions) > 2 and np.isin(positions, (0, 1)).all():
        raise PylmValueError(
            "subset holds only 0 and 1, which would pick the first two rows over and over. "
            "To keep the rows marked 1, pass subset == 1."
        )
    lowest, highest = (0, np.inf) if n_rows is None else (-n_rows, n_rows - 1)
    if not ((positions % 1 == 0) & (positions >= lowest) & (positions <= highest)).all():
        raise PylmValueError(
            "An array given as subset must hold booleans, or positions within the data counted from 0. "
            'For R\'s subscripts, pass text such as "-c(23, 49)".'
        )
    return Numeric(np.where(positions < 0, positions + (n_rows or 0), positions) + 1.0, "integer")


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
    matrix = as_numeric(owned(to_vector(choice, f"contrasts['{name}']")))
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


_SETTINGS = {"na_action": _na_action, "singular_ok": _singular_ok, "tol": _tol, "contrasts": _contrasts}
