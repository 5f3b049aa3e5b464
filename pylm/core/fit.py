"""Run the passes that fit a model, and hold what they found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from pylm.core.call import ModelCall
from pylm.design.columns import Design, lay_out
from pylm.design.frame import FrameExpressions, ModelFrame, fitting_frame
from pylm.design.parts import FrameInMemory, FrameParts
from pylm.design.problem import DesignProblem
from pylm.design.schema import RowTally, learn_schema
from pylm.design.streaming import columns_used, frame_in_parts
from pylm.errors import PylmTypeError, PylmValueError, listed, warn
from pylm.formulas.terms import Terms
from pylm.printing.numbers import NA
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.values import Vector, as_numeric, doubles
from pylm.solver.solve import Solution
from pylm.sources.columns import concatenated, concatenated_labels
from pylm.sources.frames import Table
from pylm.sources.partitions import Partitions
from pylm.sources.scope import Surroundings, Variables


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model as arrays.

    The *rows in use* are those that `subset` picked and that have no missing value, zero weights
    included. Each `row_` attribute has an entry for each of them along its last axis; those of the
    response have a first axis for the responses. They are computed when first asked for, and must
    not be changed.
    """

    specification: ModelCall
    expressions: FrameExpressions  # with what its functions learned, for new data
    problem: DesignProblem
    solution: Solution

    @classmethod
    def of(cls, specification: ModelCall, surroundings: Surroundings | None = None) -> Self:
        """Fit a model. Names that are not columns, nor captured already, come from the surroundings."""
        with np.errstate(all="ignore"):
            specification, expressions, problem = prepare(specification, surroundings)
        solution = problem.solved(specification.tol)
        if not specification.singular_ok and not solution.kept.all():
            aliased = np.array(problem.design.column_names)[~solution.kept].tolist()
            raise PylmValueError(
                f"singular fit encountered: {listed(aliased)} can be made from earlier columns. "
                "Remove what is redundant, or pass singular_ok=True."
            )
        return cls(specification, expressions, problem, solution)

    @property
    def design(self) -> Design:
        return self.problem.design

    @property
    def tally(self) -> RowTally:
        return self.problem.tally

    @property
    def terms(self) -> Terms:
        return self.specification.terms

    @property
    def table(self) -> Table | None:
        """The data, if it is in memory."""
        data = self.specification.data
        return data if isinstance(data, Table) else None

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        return self.tally.n_weighted_rows - self.rank

    @property
    def is_weighted(self) -> bool:
        return self.specification.weights is not None

    @property
    def has_offset(self) -> bool:
        return bool(self.terms.offsets or self.specification.offset)

    @cached_property
    def response_names(self) -> tuple[str, ...] | None:
        """The names of several responses, "" for one that has no name. None for a single response."""
        n_responses = len(self.solution.rss)
        names = as_numeric(self.problem.parts.sample.variables[0]).column_names
        return None if n_responses == 1 else names or ("",) * n_responses

    @property
    def residual_variance(self) -> np.ndarray:
        """One for each response, NaN if there are no residual degrees of freedom."""
        return self.solution.rss / (self.df_residual or np.nan)

    @property
    def is_essentially_perfect(self) -> bool:
        """Whether the first response leaves too little for F tests or selection to mean anything."""
        return bool(self.solution.rss[0] < 1e-10 * np.square(self.solution.effects).sum())

    def require_one_response(self, purpose: str) -> None:
        if self.response_names is not None:
            raise PylmTypeError(f"{purpose} needs a model with one response. Fit the responses one by one.")

    def _gathered(self, task: Callable[[ModelFrame], np.ndarray]) -> np.ndarray:
        parts = list(self.problem.parts.map(task))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    @cached_property
    def row_response(self) -> np.ndarray:
        """The response, offset and all."""
        return self._gathered(_response)

    @cached_property
    def row_weights(self) -> np.ndarray | None:
        return self._gathered(_weights) if self.is_weighted else None

    @property
    def row_weights_or_ones(self) -> np.ndarray:
        return np.ones(self.tally.n_rows) if self.row_weights is None else self.row_weights

    @property
    def row_is_counted(self) -> np.ndarray:
        """Whether each row counts as an observation, which one of zero weight does not."""
        return self.row_weights_or_ones > 0

    @cached_property
    def row_offset(self) -> np.ndarray | None:
        """The sum of all offsets."""
        return self._gathered(_offset) if self.has_offset else None

    @cached_property
    def row_residuals(self) -> np.ndarray:
        """The response less the fitted values, unweighted."""
        kept = self.solution.residuals
        return self.problem.per_row(self.solution.residuals_of) if kept is None else kept

    @property
    def row_weighted_residuals(self) -> np.ndarray:
        return (
            self.row_residuals if self.row_weights is None else self.row_residuals * np.sqrt(self.row_weights)
        )

    @property
    def row_fitted(self) -> np.ndarray:
        return self.row_response - self.row_residuals

    def row_variable(self, position: int) -> Vector:
        """One of `terms.variables`, evaluated."""
        return concatenated(list(self.problem.parts.map(partial(ModelFrame.variable, position=position))))

    @cached_property
    def selection(self) -> tuple[pd.Index, np.ndarray]:
        """The labels of the rows that `subset` picked, and which of them are in use."""
        return selection_of(self.problem.parts)

    @property
    def row_labels(self) -> pd.Index:
        labels, in_use = self.selection
        return labels[in_use] if self.tally.n_omitted else labels

    def labelled(
        self,
        values: np.ndarray,
        columns: Sequence[Any] | None = None,
        *,
        weighted_only: bool = False,
        padded: bool = True,
        fill: float | np.ndarray = NA,
    ) -> Any:
        """A copy of values for the rows in use, as a Series or, with `columns`, a DataFrame.

        `weighted_only` leaves out rows of zero weight. Under na.exclude, `padded` puts back the
        rows that had missing values, with `fill` in them.
        """
        labels, in_use = self.selection
        values = np.array(values.T, dtype=float)
        if self.tally.n_omitted and padded and self.specification.na_action == "na.exclude":
            values, given = np.full((len(labels), *values.shape[1:]), fill, float), values
            values[in_use] = given
        elif self.tally.n_omitted:
            labels, in_use = labels[in_use], in_use[in_use]
        if weighted_only and self.row_weights is not None and not self.row_weights.all():
            shown = ~in_use
            shown[in_use] = self.row_is_counted
            labels, values = labels[shown], values[shown]
        if columns is None:
            return pd.Series(values.reshape(len(labels)), labels, copy=False)
        return pd.DataFrame(values, labels, list(columns), copy=False)


def _response(frame: ModelFrame) -> np.ndarray:
    return np.atleast_2d(doubles(frame.variable(0)).T)


def _weights(frame: ModelFrame) -> np.ndarray:
    return frame.used(np.asarray(frame.weights))


def _offset(frame: ModelFrame) -> np.ndarray:
    return frame.used(np.asarray(frame.offset))


def _selection(frame: ModelFrame) -> tuple[pd.Index, np.ndarray]:
    labels = frame.selected_labels()
    return labels, np.ones(len(labels), dtype=bool) if frame.complete is None else frame.complete


def selection_of(rows: FrameParts) -> tuple[pd.Index, np.ndarray]:
    """The labels of the rows that `subset` picked, and which of them are complete."""
    labels, in_use = zip(*rows.map(_selection), strict=True)
    return concatenated_labels(labels), np.concatenate(in_use)


def _check_rows(specification: ModelCall, tally: RowTally) -> None:
    if tally.n_rows == 0 and tally.n_omitted:
        raise PylmValueError(
            f"There are no complete rows: each of the {tally.n_omitted:,} has a missing value. "
            "Look for a variable that is all missing, and leave it out."
        )
    if tally.n_rows == 0:
        raise PylmValueError("subset picks no rows." if specification.subset else "The data has no rows.")
    if tally.n_weighted_rows == 0:
        raise PylmValueError("All the weights are zero. At least one row needs a positive weight.")


def prepare(
    specification: ModelCall, surroundings: Surroundings | None
) -> tuple[ModelCall, FrameExpressions, DesignProblem]:
    """Evaluate the variables and lay out the design. Small files are read into memory here."""
    expressions, data, terms = specification.expressions, specification.data, specification.terms
    if isinstance(data, Partitions):
        data = data.in_memory(columns_used(expressions.every, data.names)) or data
        specification = replace(specification, data=data)
    rows: FrameParts
    if isinstance(data, Partitions):
        rows, expressions = frame_in_parts(expressions, data, specification.captured, surroundings)
    else:
        scope = Variables(data, specification.captured, surroundings)
        evaluator = Evaluator(scope)
        rows = FrameInMemory(fitting_frame(expressions, scope, evaluator))
        expressions = expressions.with_learned_state(evaluator)
    if terms.response_dropped:
        warn("the response appeared on the right-hand side and was dropped")
    tally = rows.fold(partial(RowTally.of, terms), partial(RowTally.merged, terms=terms))
    assert tally is not None
    _check_rows(specification, tally)
    schema = learn_schema(terms, rows.sample, tally, specification.contrasts)
    return specification, expressions, DesignProblem(lay_out(terms, schema), rows, tally)
