"""The data as a model sees it: the rows in use, their variables, and the columns made from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypedDict, TypeVar, Unpack, overload

import numpy as np
import pandas as pd

from pylm.core.call import ModelCall
from pylm.design.columns import INTERCEPT, lay_out
from pylm.design.frame import FrameExpressions, ModelFrame, fitting_frame
from pylm.design.parts import FrameInMemory, FrameInParts, FrameParts
from pylm.design.problem import DesignProblem, tally_of
from pylm.design.schema import FactorVariable, RowTally, learn_schema
from pylm.design.streaming import columns_used, frame_in_parts, parts_with_beside
from pylm.errors import PylmTypeError, PylmValueError, warn
from pylm.formulas.terms import Terms
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.numbers import NA
from pylm.rlang.deparse import bare_label, deparse_lines
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.syntax import Call, Expr
from pylm.rlang.values import Coded, Vector, as_numeric, doubles
from pylm.solver.blocks import Block
from pylm.solver.crossproducts import Passes
from pylm.solver.limits import require_dense, require_room
from pylm.sources.columns import concatenated, concatenated_labels
from pylm.sources.frames import Table
from pylm.sources.partitions import Merge, Partitions
from pylm.sources.scope import Surroundings, Variables

__all__ = ["INTERCEPT", "Block", "ModelData"]  # a task on the rows gets a `Block`

T = TypeVar("T")


class _Labelling(TypedDict, total=False):
    weighted_only: bool
    padded: bool
    fill: float | np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class ModelData:
    """What every model has, before anything is estimated.

    The *rows in use* are those that `subset` picked and that have no missing value, zero weights
    included. Arrays have an entry for each of them along their last axis; the response has a first
    axis for its columns. They are computed when first asked for, and must not be changed.
    """

    call: ModelCall
    expressions: FrameExpressions  # with what their functions learned, for new data
    problem: DesignProblem  # for fitters and `core` alone

    @classmethod
    def of(cls, call: ModelCall, surroundings: Surroundings | None = None) -> "ModelData":
        """Evaluate the variables and lay out the design. Small files are read into memory here.

        Names that are not columns, nor captured already, come from the surroundings.
        """
        with np.errstate(all="ignore"):
            call, expressions, parts = _evaluated(call, surroundings)
            terms = call.terms
            if terms.response_dropped:
                warn("the response appeared on the right-hand side and was dropped")
            check, tally = partial(_check_rows, call.subset is not None), None
            # Only a factor's levels must be known before the first pass of the fit.
            if parts.in_memory or any(isinstance(parts.sample.variables[i], Coded) for i in terms.predictors):
                check(tally := tally_of(terms, parts))
            schema = learn_schema(terms, parts.sample, tally, call.contrasts)
        return cls(call, expressions, DesignProblem(lay_out(terms, schema), parts, tally, check))

    @property
    def terms(self) -> Terms:
        return self.call.terms

    @property
    def call_lines(self) -> list[str]:
        """The call, wrapped as R prints it."""
        return deparse_lines(self.call.call)

    @property
    def in_memory(self) -> bool:
        return self.problem.in_memory

    @property
    def table(self) -> Table | None:
        """The data, if there is any and it is in memory."""
        return self.call.data if isinstance(self.call.data, Table) else None

    def scope(self, surroundings: Surroundings | None = None) -> Variables:
        """Where to evaluate further expressions on all rows of data that is in memory."""
        return Variables(self.table, self.call.captured.copy(), surroundings)

    def parts_with(self, beside: Sequence[Expr], surroundings: Surroundings | None = None) -> FrameParts:
        """The model's rows, in parts whose frames have these expressions evaluated as `beside`."""
        parts = self.problem.parts
        if not beside:
            return parts
        if isinstance(parts, FrameInParts):
            return parts_with_beside(parts, beside, surroundings)
        assert isinstance(parts, FrameInMemory)
        table = self.table and self.table.with_new_columns()
        return parts.with_beside(beside, Variables(table, self.call.captured.copy(), surroundings))

    # The columns

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.problem.design.column_names

    @property
    def n_columns(self) -> int:
        return self.problem.n_columns

    @property
    def assign(self) -> np.ndarray:
        """For each column the number of its term, counted from 1, and 0 for the intercept."""
        return self.problem.design.assign

    @property
    def term_spans(self) -> list[np.ndarray]:
        """For each term the positions of its columns."""
        return [term.span for term in self.problem.design.term_columns]

    @property
    def factors(self) -> dict[str, FactorVariable]:
        """By name, the `levels`, `contrasts` and `kind` of each variable that is coded as a factor."""
        return self.problem.design.factors

    def factor_at(self, position: int) -> FactorVariable | None:
        """How one of `terms.variables` is coded, or None if it is numeric."""
        return self.factors.get(self.terms.frame_labels[position])

    def fold(self, task: Callable[[Block], T], merge: Merge) -> T:
        """The task's results on all blocks of rows, merged in order. Both functions must pickle."""
        return self.problem.fold(task, merge)

    def per_row(self, task: Callable[[Block], np.ndarray], width: int = 1) -> np.ndarray:
        """The task's results side by side. `width` is the numbers for each row that it works with."""
        return self.problem.per_row(task, width)

    def combined(self, combinations: np.ndarray) -> np.ndarray:
        """combinations @ X'"""
        return self.per_row(partial(Block.combine, coefficients=combinations), len(combinations))

    def cross_products(self) -> np.ndarray:
        """[X y]'W[X y] in plain floats, with any offset taken off y."""
        require_dense(self.n_columns)
        return Passes(self.problem, plain=True).run().products

    def column_means(self) -> np.ndarray:
        """Unweighted."""
        return self.problem.column_means()

    def matrix(self) -> np.ndarray:
        """All of X, for a result that is as large. Anything else works on blocks."""
        require_room(self.n_rows, self.n_columns)
        return self.per_row(partial(_columns, self.n_columns), self.n_columns).T

    # The responses

    @cached_property
    def response_names(self) -> tuple[str, ...] | None:
        """The names of several responses, "" for one that has no name. None for a single response."""
        response = as_numeric(self.problem.parts.sample.variables[0])
        n_responses = response.stored.shape[1] if response.stored.ndim == 2 else 1
        return None if n_responses == 1 else response.column_names or ("",) * n_responses

    @property
    def response_labels(self) -> list[str]:
        """A name for each of several responses: its own, or else its expression, or else its number."""
        names, response = self.response_names or (), self.terms.variables[0]
        if not any(names) and isinstance(response, Call) and response.function == "cbind":
            written = [bare_label(argument.value) for argument in response.arguments if argument.value]
            names = tuple(written) if len(written) == len(names) else names
        return [name or f"Y{number + 1}" for number, name in enumerate(names)]

    def require_one_response(self, purpose: str) -> None:
        if self.response_names is not None:
            raise PylmTypeError(f"{purpose} needs a model with one response. Fit the responses one by one.")

    # The rows

    @property
    def n_rows(self) -> int:
        return self.problem.tally.n_rows

    @property
    def n_counted(self) -> int:
        """The number of observations, which leaves out rows of zero weight."""
        return self.problem.tally.n_weighted_rows

    @property
    def n_omitted(self) -> int:
        return self.problem.tally.n_omitted

    @property
    def omitted_labels(self) -> pd.Index | None:
        return self.selection[0][~self.selection[1]] if self.n_omitted else None

    @property
    def omitted_note(self) -> str:
        """R's line about rows with missing values, or nothing."""
        count = self.n_omitted
        return f"{count} observation{'s' * (count != 1)} deleted due to missingness" if count else ""

    @property
    def is_weighted(self) -> bool:
        return self.call.weights is not None

    @property
    def weight_range(self) -> tuple[float, float]:
        return self.problem.tally.weight_range

    @property
    def has_offset(self) -> bool:
        return bool(self.terms.offsets or self.call.offset)

    def _gathered(self, task: Callable[[ModelFrame], np.ndarray]) -> np.ndarray:
        """A copy, which later changes to the user's arrays cannot reach."""
        return np.concatenate(list(self.problem.parts.map(task, predictors=False)), axis=-1)

    @cached_property
    def response(self) -> np.ndarray:
        """The response, offset and all."""
        return self._gathered(response_of)

    @cached_property
    def weights(self) -> np.ndarray | None:
        return self._gathered(_weights) if self.is_weighted else None

    @property
    def weights_or_ones(self) -> np.ndarray:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @property
    def is_counted(self) -> np.ndarray:
        return self.weights_or_ones > 0

    @cached_property
    def offset(self) -> np.ndarray | None:
        """The sum of all offsets."""
        return self._gathered(_offset) if self.has_offset else None

    @property
    def response_less_offset(self) -> np.ndarray:
        return self.response if self.offset is None else self.response - self.offset

    def variable(self, position: int) -> Vector:
        """One of `terms.variables`, evaluated."""
        return concatenated(list(self.problem.parts.map(partial(ModelFrame.variable, position=position))))

    def numbers(self, position: int) -> np.ndarray:
        """A numeric variable as (rows, columns)."""
        return doubles(self.variable(position)).reshape(self.n_rows, -1)

    @cached_property
    def selection(self) -> tuple[pd.Index, np.ndarray]:
        """The labels of the rows that `subset` picked, and which of them are in use."""
        labels, in_use = zip(*self.problem.parts.map(_selection, predictors=False), strict=True)
        return concatenated_labels(labels), np.concatenate(in_use)

    @property
    def labels(self) -> pd.Index:
        labels, in_use = self.selection
        return labels[in_use] if self.n_omitted else labels

    @overload
    def labelled(
        self, values: np.ndarray, columns: None = None, **options: Unpack[_Labelling]
    ) -> RVector: ...
    @overload
    def labelled(
        self, values: np.ndarray, columns: Sequence[Any], **options: Unpack[_Labelling]
    ) -> RMatrix: ...
    def labelled(
        self,
        values: np.ndarray,
        columns: Sequence[Any] | None = None,
        *,
        weighted_only: bool = False,
        padded: bool = True,
        fill: float | np.ndarray = NA,
    ) -> Any:
        """A copy of values for the rows in use, as a vector or, with `columns`, a matrix.

        `weighted_only` leaves out rows of zero weight. Under na.exclude, `padded` puts back the
        rows that had missing values, with `fill` in them.
        """
        labels, in_use = self.selection
        values = np.array(values.T, dtype=float)
        if self.n_omitted and padded and self.call.na_action == "na.exclude":
            values, given = np.full((len(labels), *values.shape[1:]), fill, float), values
            values[in_use] = given
        elif self.n_omitted:
            labels, in_use = labels[in_use], in_use[in_use]
        if weighted_only and self.n_counted < self.n_rows:
            shown = ~in_use
            shown[in_use] = self.is_counted
            labels, values = labels[shown], values[shown]
        if columns is None:
            return RVector(values.reshape(len(labels)), labels, copy=False)
        return RMatrix(values, labels, list(columns), copy=False)

    def by_response(self, values: np.ndarray, **options: Unpack[_Labelling]) -> Any:
        """`labelled`, for values whose first axis is for the responses."""
        return self.labelled(values, self.response_names, **options)


def _columns(n_columns: int, block: Block) -> np.ndarray:
    return block.columns()[:n_columns]


def response_of(frame: ModelFrame) -> np.ndarray:
    return np.atleast_2d(doubles(frame.variable(0)).T)


def _weights(frame: ModelFrame) -> np.ndarray:
    return frame.used(np.asarray(frame.weights))


def _offset(frame: ModelFrame) -> np.ndarray:
    return frame.used(np.asarray(frame.offset))


def _selection(frame: ModelFrame) -> tuple[pd.Index, np.ndarray]:
    labels = frame.selected_labels()
    return labels, np.ones(len(labels), dtype=bool) if frame.complete is None else frame.complete


def _check_rows(has_subset: bool, tally: RowTally) -> None:
    if tally.n_rows == 0 and tally.n_omitted:
        raise PylmValueError(
            f"There are no complete rows: each of the {tally.n_omitted:,} has a missing value. "
            "Look for a variable that is all missing, and leave it out."
        )
    if tally.n_rows == 0:
        raise PylmValueError("subset picks no rows." if has_subset else "The data has no rows.")
    if tally.n_weighted_rows == 0:
        raise PylmValueError("All the weights are zero. At least one row needs a positive weight.")


def _evaluated(
    call: ModelCall, surroundings: Surroundings | None
) -> tuple[ModelCall, FrameExpressions, FrameParts]:
    expressions, data = call.expressions, call.data
    if isinstance(data, Partitions):
        data = data.in_memory(columns_used(expressions.every, data.names)) or data
        call = replace(call, data=data)
    if isinstance(data, Partitions):
        parts, expressions = frame_in_parts(expressions, data, call.captured, surroundings)
        return call, expressions, parts
    scope = Variables(data, call.captured, surroundings)
    evaluator = Evaluator(scope)
    frame = fitting_frame(expressions, scope, evaluator)
    return call, expressions.with_learned_state(evaluator), FrameInMemory(frame)
