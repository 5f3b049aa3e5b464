"""Where a formula's names are found: the data first, then the caller's variables or `env`."""

import decimal
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed, user_frame
from pylm.rlang.registry import Function, Reach
from pylm.rlang.values import Factor, Numeric, Record, Value, as_vector
from pylm.sources.caller import OutOfReach, visible_variables
from pylm.sources.columns import library_of, owned, to_vector
from pylm.sources.frames import Table, is_frame
from pylm.sources.row_order import check_label_order

_DATA_TYPES = (
    *(numbers.Real, decimal.Decimal, np.bool_, np.ndarray, list, tuple, range),
    *(pd.Series, pd.Index, pd.api.extensions.ExtensionArray),
)


@dataclass(frozen=True)
class Surroundings:
    """The variables around a call. Only a mapping that the user passed may give functions or strings."""

    mappings: tuple[Mapping[str, Any], ...] = ()
    trusted: bool = False

    @classmethod
    def of_caller(cls, env: Mapping[str, Any] | None = None) -> "Surroundings":
        if env is not None and not isinstance(env, Mapping):
            raise PylmTypeError(f"env must be a dict of names and values, not {type(env).__name__}.")
        if env is not None:
            return cls((env,), True)
        return cls(visible_variables(user_frame()[0]))

    def get(self, name: str) -> Any:
        return next((mapping[name] for mapping in self.mappings if name in mapping), None)

    def offers(self, thing: Any) -> bool:
        if isinstance(thing, (*_DATA_TYPES, OutOfReach)) or is_frame(thing):
            return True
        if library_of(thing) in ("polars", "pyarrow"):
            return type(thing).__name__.endswith(("Series", "Array"))
        return self.trusted and isinstance(thing, str | Mapping)


def to_python(value: Value) -> Any:
    """A value as NumPy or pandas would hold it."""
    vector = as_vector(value)
    if isinstance(vector, Numeric):
        return vector.values.copy()
    if isinstance(vector, Factor) and None not in vector.levels:
        return pd.Categorical.from_codes(vector.codes, vector.levels, vector.ordered)
    return vector.strings()


def _call_users(function: Callable[..., Any], name: str, *arguments: tuple[str | None, Value]) -> Value:
    converted = [(keyword, to_python(value)) for keyword, value in arguments]
    # After the first argument, a vector of one is a setting such as a power: pass it as a scalar.
    converted[1:] = [
        (keyword, value[0] if value.shape == (1,) else value) for keyword, value in converted[1:]
    ]
    positional = [value for keyword, value in converted if keyword is None]
    keywords = {keyword: value for keyword, value in converted if keyword is not None}
    return owned(to_vector(function(*positional, **keywords), f"{name}()"))


@dataclass
class Captured:
    """What a model took from its surroundings, kept so that it does not depend on them later."""

    values: dict[str, Value] = field(default_factory=dict)
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    labels: pd.Index | None = None  # of the first Series or frame, for a model with no data
    indexes: dict[str, pd.Index] = field(default_factory=dict)  # of each Series and frame

    def copy(self) -> "Captured":
        return Captured(dict(self.values), dict(self.functions), self.labels, dict(self.indexes))


class Variables:
    """The scope in which a model's expressions are evaluated."""

    def __init__(
        self, table: Table | None, captured: Captured, surroundings: Surroundings | None = None
    ) -> None:
        self.table = table
        self.captured = captured
        self.surroundings = surroundings or Surroundings()
        self._first_index: dict[int, pd.Index] = {}  # for each length, among the variables found

    @property
    def labels(self) -> pd.Index | None:
        return self.captured.labels if self.table is None else self.table.labels

    def find(self, name: str) -> Value:
        value: Value = None if self.table is None else self.table.column(name)
        if value is not None:
            return value
        value = self.captured.values.get(name)
        if value is None and self.surroundings.offers(thing := self.surroundings.get(name)):
            value = self.captured.values[name] = self._convert(thing, name)
        if (index := self.captured.indexes.get(name)) is not None:  # update() may have brought other data
            if self.table is None or self.table.has_labels:
                check_label_order(index, self.labels, name)
            check_label_order(index, self._first_index.setdefault(len(index), index), name)
        return value

    def _convert(self, thing: Any, name: str) -> Value:
        if isinstance(thing, OutOfReach):
            raise PylmValueError(thing.message(name))
        self.captured.indexes.pop(name, None)
        if isinstance(thing, pd.Series | pd.DataFrame):
            self.captured.indexes[name] = thing.index
            if self.labels is None:
                self.captured.labels = thing.index
        if is_frame(thing) or isinstance(thing, Mapping):
            return Table.of(thing).as_record()
        return owned(to_vector(thing, name))

    def function(self, name: str) -> Function | None:
        if self.surroundings.trusted and callable(given := self.surroundings.get(name)):
            self.captured.functions[name] = given
        if name not in self.captured.functions:
            return None
        function = self.captured.functions[name]
        reach = Reach.ROW if isinstance(function, np.ufunc) else Reach.POSITION
        return Function(name, partial(_call_users, function, name), reach, named_dots=True)

    def why_not_found(self, name: str) -> str:
        columns = [] if self.table is None else self.table.names
        thing = self.surroundings.get(name)
        if name in columns:
            return "A fit from R holds only its model frame. Refit it with update(fit, data=...)."
        if isinstance(thing, str) and not did_you_mean(name, columns):
            return "A formula does not read the caller's strings. Write it in quotes, or pass it in env."
        if self.table is not None:
            hint = did_you_mean(name, columns) or f" It has: {listed(columns)}."
            return f"It is not a column of the data.{hint}"
        visible = [
            key
            for mapping in self.surroundings.mappings
            for key in mapping
            if self.surroundings.offers(mapping[key])
        ]
        return f"Pass data=, or define it as numbers, an array or a Series.{did_you_mean(name, visible)}"


def n_rows_of(value: Value) -> int | None:
    """The length of a vector, or the rows of a frame."""
    return value.n_rows if isinstance(value, Record) else len(as_vector(value))
