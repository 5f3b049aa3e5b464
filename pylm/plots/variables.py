"""What a plot of data is given: vectors, a frame or a formula, and a style for each row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pylm.basics.inputs import as_column, check_no_formula, check_paired, formula_values, written_name
from pylm.basics.samples import data_of_formula, formula_variables
from pylm.basics.tables import Counts, CrossTable
from pylm.core.arguments import row_expression
from pylm.errors import PylmError, PylmTypeError, PylmValueError
from pylm.plots.predictors import Predictor
from pylm.plots.style import colour
from pylm.rlang.deparse import bare_label
from pylm.rlang.syntax import Chain, Name
from pylm.rlang.values import Factor, Numeric, Vector, take
from pylm.sources.frames import Table, is_frame

Pair = tuple[Predictor, Predictor | None]
"""What goes across and what goes up. A factor alone is counted."""


def on_axis(name: str, values: Vector) -> Predictor:
    """As in R, logical values are drawn as 0 and 1."""
    if isinstance(values, Numeric) and values.kind == "logical":
        values = Numeric(values.values)
    return Predictor(name, values)


def named_column(value: Any, parameter: str, function: str, position: int) -> Predictor:
    """An argument, named as the caller wrote it, or else as its Series is."""
    values, own = as_column(value, parameter), getattr(value, "name", None)
    written = written_name(value, parameter, function, position)
    if not written or len(written) > 60 or written.startswith(("[", "c(")):  # too long to be a name
        written = own if isinstance(own, str) else parameter
    return Predictor(written, values)


@dataclass(frozen=True)
class Drawn:
    """The variables in the chosen `rows`, of `n_rows`. Without a `response`, each goes against the others."""

    variables: list[Predictor]
    response: Predictor | None
    rows: np.ndarray
    n_rows: int
    labelled: Any = None  # what holds the rows' labels
    data: Any = None  # where R text finds its columns

    @classmethod
    def of(cls, x: Any, y: Any, data: Any, subset: Any) -> "Drawn":
        if isinstance(x, str):
            return cls._of_formula(x, data_of_formula(y, data), subset)
        check_no_formula(data=data, subset=subset)
        if isinstance(x, CrossTable):
            raise PylmTypeError("plot() draws a table of one variable. For two, use its pandas .plot.bar().")
        if isinstance(x, np.ndarray) and x.shape[1:] == (2,):
            x = pd.DataFrame(x, columns=["x[, 1]", "x[, 2]"])
        if y is None and (is_frame(x) or isinstance(x, Mapping)):
            names = Table.of(x).names
            if not names:
                raise PylmValueError("The data has no columns.")
            columns, rows = formula_values([Name(name) for name in names], x, None)
            return cls(list(map(on_axis, names, columns)), None, rows, len(rows), x, x)
        if not hasattr(x, "__len__") and not np.isscalar(x):
            raise PylmTypeError(
                f"plot() takes a fit, a result that has a plot, a formula or data, not {type(x).__name__}."
            )
        first = named_column(x, "x", "plot", 0)
        first, rows = on_axis(first.name, first.values), np.arange(len(first.values))
        if y is None and isinstance(x, Counts):
            levels = Predictor(x.index.name or "", Factor(rows, tuple(map(str, x.index))))
            return cls([levels], Predictor("Count", first.values), rows, len(rows))
        if y is None:
            return cls([first], None, rows, len(rows), x)
        second = named_column(y, "y", "plot", 1)
        check_paired(x, y)
        return cls([first], on_axis(second.name, second.values), rows, len(rows), x)

    @classmethod
    def _of_formula(cls, formula: str, data: Any, subset: Any) -> "Drawn":
        response, right = formula_variables(formula, data)
        expressions = [*right, *filter(None, [response])]
        if not expressions:
            raise PylmValueError('The formula has no variables. Write it as in "y ~ x".')
        if any(isinstance(own, Chain) and own.operators[0] in ("|", "||") for own in right):
            raise PylmValueError(
                'plot() has no panels by group. Pass col="factor(g)" for colours, or write I(a | b) for "or".'
            )
        columns, rows = formula_values(expressions, data, subset)
        found = [on_axis(bare_label(e), take(own, rows)) for e, own in zip(expressions, columns, strict=True)]
        up = found.pop() if response is not None and right else None
        return cls(found, up, rows, len(columns[0]), data, data)

    def pairs(self) -> list[Pair]:
        """One for each panel."""
        first, *others = self.variables
        if self.response is not None:
            return [(own, self.response) for own in self.variables]
        if others:
            return [(first, others[0])]
        index = Predictor("Index", Numeric(np.arange(len(self.rows)) + 1.0))
        return [(first, None) if first.levels else (index, first)]

    def style(self, value: Any, name: str) -> Predictor:
        """`col` or `pch`: values to repeat, one for each row of the data, or R text that gives those."""
        if isinstance(value, str) and self.data is not None and self._is_text_of_r(value, name):
            try:
                column = formula_values([row_expression(value)], self.data, None)[0][0]
            except PylmError as error:
                kind = "colour" if name == "col" else "symbol"
                raise PylmValueError(
                    f"{name}={value!r} is no {kind}, nor R text that gives them. {error}"
                ) from None
            found = Predictor(value, column)
        else:
            if isinstance(value, pd.Series) and len(value) == self.n_rows and hasattr(self.labelled, "index"):
                check_paired(self.labelled, value, f"The data and {name}")
            each = value if np.ndim(value) else [value]
            is_mixed = isinstance(each, list | tuple) and any(isinstance(own, str) for own in each)
            column = as_column(
                [None if own is None else str(own) for own in each] if is_mixed else each, name
            )
            found = Predictor(str(getattr(value, "name", None) or ""), column)
        if not len(found.values):
            raise PylmValueError(f"{name} is empty.")
        is_by_row = len(found.values) == self.n_rows
        return Predictor(found.name, take(found.values, self.rows)) if is_by_row else found

    def _is_text_of_r(self, value: str, name: str) -> bool:
        if name == "pch":
            return len(value) > 1
        # matplotlib knows "g" as a colour and R does not, so a column of that name comes first.
        if len(value) <= 2 and value in Table.of(self.data).names:
            return True
        try:
            colour(value)
        except PylmValueError:
            return True
        return False
