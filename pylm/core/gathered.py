"""A model's variables in memory, for what needs its rows in an order of its own."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.working import Piece, WorkingFit
from pylm.design.frame import ModelFrame
from pylm.design.matrix import ModelMatrix, grouped_terms
from pylm.rlang.syntax import Expr
from pylm.rlang.values import Vector, take
from pylm.sources.columns import concatenated
from pylm.sources.scope import Surroundings


def _in_use(frame: ModelFrame) -> tuple[list[Vector], list[np.ndarray | None]]:
    rows = slice(None) if frame.rows is None else frame.rows
    vectors = [take(value, rows) for value in (*frame.variables, *frame.beside) if value is not None]
    return vectors, [None if column is None else column[rows] for column in (frame.weights, frame.offset)]


class Gathered:
    """The `variables` of the terms, and those `beside` them, in the rows in use.

    They come from one pass, so they belong together even if the rows have no fixed order.
    """

    def __init__(
        self, data: ModelData, beside: Sequence[Expr] = (), surroundings: Surroundings | None = None
    ) -> None:
        vectors, columns = zip(*data.parts_with(beside, surroundings).collect(_in_use), strict=True)
        whole, n_variables = tuple(map(concatenated, zip(*vectors, strict=True))), len(data.terms.variables)
        self.variables, self.beside = whole[:n_variables], whole[n_variables:]
        weights, offset = (None if c[0] is None else np.concatenate(c) for c in zip(*columns, strict=True))
        self._frame = ModelFrame(self.variables, weights, offset, pd.RangeIndex(data.n_rows), None, None)
        self.is_counted = np.ones(data.n_rows, bool) if weights is None else weights > 0

    def pieces(self, fit: WorkingFit, order: np.ndarray) -> Callable[[int, int], Piece]:
        """A function that gives the rows `order[start:stop]`."""
        design, piece_of = fit.data.problem.design, fit.piece_of
        frame = replace(self._frame, selected=order)
        matrix = ModelMatrix(design, frame, grouped_terms(design, fit.data.n_rows))
        return lambda start, stop: piece_of(matrix.block(slice(start, stop)))
