"""A model frame that stands in for the data of a fit saved by R.

The frame has `log(x)` but not `x`. So the rows are fitted from its columns, and new data goes
through R's `predvars`, the variables with what they learned written in.
"""

from dataclasses import dataclass, field, replace

import pandas as pd

from pylm.core.call import ModelCall
from pylm.design.frame import FrameExpressions
from pylm.errors import PylmValueError, listed
from pylm.formulas.terms import Formula
from pylm.models.glm.call import GlmCall
from pylm.rlang.deparse import bare_label
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.syntax import Argument, Call, Expr, Name, variable_names
from pylm.rlang.values import Vector
from pylm.sources.frames import Table


class SavedFrame(Table):
    """`names` are what new data must have, though only those that are variables themselves have values.

    `predvars` has an entry for each variable, and `arguments` holds the expressions that gave the
    subset, the weights and the offset.
    """

    def __init__(
        self,
        names: list[str],
        columns: dict[str, Vector],
        labels: pd.Index,
        predvars: dict[Expr, Expr],
        arguments: dict[str, Expr | None],
    ) -> None:
        super().__init__(names, list(columns.values()).__getitem__, labels, shareable=True)
        self.converted, self.predvars, self.arguments = columns, predvars, arguments

    def column(self, name: str) -> Vector | None:
        return self.converted.get(name)

    def checked(self, expr: Expr | None) -> Expr | None:
        """An expression that the saved fit did not have, if the frame has what it needs."""
        absent = [name for name in variable_names(*filter(None, [expr])) if name in self.names]
        if absent := [name for name in absent if name not in self.converted]:
            raise PylmValueError(
                f"A fit from R holds only its model frame, which lacks {listed(absent)}. Pass data=."
            )
        return expr


@dataclass(frozen=True, eq=False)
class StoredExpressions(FrameExpressions):
    """Names of the columns of a saved frame. `for_new_data` maps those to their expressions."""

    for_new_data: dict[Expr | None, Expr] = field(default_factory=dict)

    def with_learned_state(self, evaluator: Evaluator) -> FrameExpressions:
        learned = super().with_learned_state(evaluator)
        variables = tuple(self.for_new_data.get(variable, variable) for variable in learned.variables)
        weights, offset = (self.for_new_data.get(own, own) for own in (learned.weights, learned.offset))
        return replace(learned, variables=variables, weights=weights, offset=offset)


@dataclass(frozen=True, eq=False)
class SavedCall(ModelCall):
    """`written` is the call as R recorded it, perhaps with a name in place of the `original` formula."""

    written: Call | None = None
    original: Formula | None = None

    @property
    def call(self) -> Call:
        assert self.written is not None
        # R's own order, with the arguments that pylm lacks, such as x = TRUE.
        current = {name.replace("_", "."): expr for name, expr in self.shown.items()}
        kept = {str(argument.name): argument.value for argument in self.written.arguments}
        formula = kept.get("formula") if self.formula is self.original else self.formula.expr
        others = (Argument(current[name], name) for name in kept | current if name in current)
        return replace(self.written, arguments=(Argument(formula, "formula"), *others))

    @property
    def expressions(self) -> FrameExpressions:
        expressions, data = super().expressions, self.data
        if not isinstance(data, SavedFrame):
            return expressions
        if data.arguments["subset"] not in (None, self.subset):
            raise PylmValueError("A fit from R holds only the rows of its own subset. Pass data=.")
        for_new_data: dict[Expr | None, Expr] = {}

        def stored(expr: Expr, column: str, predvar: Expr | None) -> Expr:
            if predvar is None:
                return data.checked(expr) or expr
            for_new_data[Name(column)] = predvar
            return Name(column)

        def argument(role: str, expr: Expr | None) -> Expr | None:
            return expr and stored(expr, f"({role})", expr if expr == data.arguments[role] else None)

        return StoredExpressions(
            self.terms,
            tuple(stored(expr, bare_label(expr), data.predvars.get(expr)) for expr in expressions.variables),
            None if data.arguments["subset"] else data.checked(self.subset),
            argument("weights", self.weights),
            argument("offset", self.offset),
            expressions.missing_allowed,
            for_new_data,
        )


@dataclass(frozen=True, eq=False)
class SavedGlmCall(GlmCall, SavedCall):
    """The same, with the arguments of `glm`."""
