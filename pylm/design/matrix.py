"""A design applied to a frame: the model matrix, one block of rows at a time."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import compress
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pylm.design.columns import Design, TermColumns
from pylm.design.frame import ModelFrame
from pylm.design.schema import LOGICAL_LEVELS, FactorVariable, is_logical, numeric_variable
from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed
from pylm.rlang.values import Coded, Factor, Numeric, Vector, type_name
from pylm.sizes import SIZES
from pylm.solver.blocks import Block, Group
from pylm.solver.limits import require_room
from pylm.solver.products import MOST_TILED_VECTORS, new_vectors
from pylm.threads import mapped

T = TypeVar("T")

_MOST_BLOCK_CELLS = 1 << 22
_SAMPLE_ROWS = 256
_FEW_LEVELS = 100
_MOST_SCATTERED = 1 / 16
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def _codes(name: str, value: Vector, variable: FactorVariable, frame: ModelFrame) -> np.ndarray:
    if isinstance(value, Numeric):
        if not is_logical(value) or not set(variable.levels) <= set(LOGICAL_LEVELS):
            raise PylmTypeError(
                f"'{name}' was fitted as a {variable.kind} variable, and here it is {type_name(value)}."
            )
        return (value.stored == 1).view(np.int8)
    if isinstance(value, Factor) and len(value.levels) > len(variable.levels) > _FEW_LEVELS:
        occurs = Coded(frame.used(value.codes), value.levels).level_counts() > 0
        if tuple(compress(value.levels, occurs.tolist())) == variable.levels:  # which needs no look-ups
            return np.append(np.where(occurs, occurs.cumsum() - 1, -1), -1).astype(np.int32).take(value.codes)
    codes = value.codes_in(variable.levels)
    if codes is not value.codes and (unknown := frame.used(codes) < 0).any():
        new = Coded(frame.used(value.codes)[unknown], value.levels).used_levels()
        if new:
            raise PylmValueError(
                f"The factor '{name}' has the new level(s) {listed(new)}. The model knows "
                f"{listed(variable.levels)}.{did_you_mean(new[0], filter(None, variable.levels))}"
            )
    return codes


def _products(factors: list[np.ndarray]) -> np.ndarray:
    """Every product of one row from each array, the first array varying fastest."""
    result = factors[0]
    for factor in factors[1:]:
        result = (factor[:, None, :] * result).reshape(len(factor) * len(result), -1 if result.size else 0)
    return result


def _taken(rows: np.ndarray, column: np.ndarray) -> np.ndarray:
    # `take` is quick, but would first copy all of an array that is not contiguous.
    return column.take(rows, axis=-1) if column.flags.c_contiguous else column[..., rows]


def _copy(column: np.ndarray, rows: np.ndarray | slice, out: np.ndarray) -> None:
    if isinstance(rows, np.ndarray) and column.flags.c_contiguous and column.dtype == out.dtype:
        column.take(rows, axis=-1, out=out, mode="wrap")  # the default mode goes through a buffer
    else:
        out[...] = column[..., rows]


def _follows(first: np.ndarray, second: np.ndarray) -> bool:
    is_alike = first.dtype == second.dtype and first.flags.c_contiguous and second.flags.c_contiguous
    return is_alike and first.ctypes.data + first.nbytes == second.ctypes.data


def _joined(terms: list[TermColumns | np.ndarray]) -> list[TermColumns | np.ndarray]:
    """Columns that lie end to end in memory, as pandas often has them, as one view that one call copies."""
    joined = terms[:1]
    for term in terms[1:]:
        last = joined[-1]
        if isinstance(last, np.ndarray) and isinstance(term, np.ndarray) and _follows(last, term):
            shape, strides = (len(last) + len(term), last.shape[1]), (last[0].nbytes, last.itemsize)
            joined[-1] = as_strided(last, shape, strides, writeable=False)
        else:
            joined.append(term)
    return joined


def grouped_terms(design: Design, n_rows: int) -> frozenset[int]:
    """The terms whose cross products are quicker from group sums than from plain columns."""
    n_columns = len(design.column_names)
    if n_rows * n_columns < SIZES.fewest_grouped_cells and n_columns < 500:
        return frozenset()
    return frozenset(number for number, term in enumerate(design.term_columns) if term.suits_group_sums)


class ModelMatrix:
    """[X y] for the rows of a frame that are in use, where y is the response less the offset."""

    def __init__(
        self, design: Design, frame: ModelFrame, grouped: frozenset[int], with_response: bool = True
    ) -> None:
        self.frame = frame
        self._intercept = design.terms.intercept
        self._columns = {i: self._read(design, i) for i in design.terms.predictors}
        response = frame.variables[0] if with_response else None
        self._response = np.atleast_2d(response.stored.T) if isinstance(response, Numeric) else None
        self._dense_terms: list[TermColumns | np.ndarray] = [
            self._columns[term.variables[0]] if term.contrasts == (None,) else term
            for i, term in enumerate(design.term_columns)
            if i not in grouped
        ]
        if frame.n_rows > SIZES.most_copied_rows:
            self._dense_terms = _joined(self._dense_terms)
        self._grouped_terms = [design.term_columns[i] for i in sorted(grouped)]

        self._width = len(design.column_names) + (0 if self._response is None else len(self._response))
        self._dense_positions = np.arange(self._width)
        if grouped:
            in_groups = np.concatenate([term.positions.ravel() for term in self._grouped_terms])
            self._dense_positions = np.delete(self._dense_positions, in_groups)

    def _read(self, design: Design, position: int) -> np.ndarray:
        """A factor's codes, or a numeric variable with one row for each of its columns."""
        name, variable, value = (
            design.terms.frame_labels[position],
            design.schema[position],
            self.frame.variables[position],
        )
        assert value is not None
        if isinstance(variable, FactorVariable):
            return _codes(name, value, variable, self.frame)
        if not isinstance(value, Numeric) or is_logical(value):
            raise PylmTypeError(f"'{name}' was fitted as numeric, and here it is {type_name(value)}.")
        if variable is None or len(numeric_variable(value).suffixes) != len(variable.suffixes):
            raise PylmValueError(f"'{name}' was fitted with another number of columns.")
        return value.stored.T if value.stored.ndim == 2 else value.stored[None]

    def _block_rows(self, width: int, n_sums: int = 0) -> int:
        n_dense = max(1, len(self._dense_positions))
        rows = max(SIZES.fewest_block_rows, SIZES.block_cells // (n_dense + len(self._grouped_terms)))
        # Each block fills tables for its dense columns and its cells, so it needs rows to match.
        n_cells = max([n_sums, *(term.n_cells for term in self._grouped_terms)])
        rows = max(rows, min(max(4 * n_dense, 2 * n_cells), _MOST_BLOCK_CELLS // n_dense))
        return min(rows, max(1, _MOST_BLOCK_CELLS // max(1, width)))

    def _spans(self, block_rows: int) -> list[slice]:
        """One run of rows, or an even number of nearly one length, so that threads finish together."""
        n_rows = self.frame.n_rows
        n_blocks = 1 if n_rows <= 1.5 * block_rows else 2 * -(-n_rows // (2 * block_rows))
        return [slice(n_rows * i // n_blocks, n_rows * (i + 1) // n_blocks) for i in range(n_blocks)]

    def blocks(self, width: int = 1) -> Iterator[Block]:
        """All the rows in use. `width` is the numbers that the caller needs for each row."""
        return map(self.block, self.spans(width))

    def spans(self, width: int, n_sums: int = 0) -> list[slice]:
        return self._spans(self._block_rows(width, n_sums))

    def _each(self, task: Callable[[slice], T], block_rows: int, use: Callable[[Iterator[T]], Any]) -> Any:
        spans, n_dense = self._spans(block_rows), len(self._dense_positions)
        if self.frame.n_rows * self._width < SIZES.fewest_threaded_cells or n_dense > MOST_TILED_VECTORS:
            return use(map(task, spans))
        return mapped(task, spans, use)

    def fold(self, task: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        """The task's results on all blocks, merged in order."""
        return self._each(lambda span: task(self.block(span)), self._block_rows(1), partial(reduce, merge))

    def fold_placed(self, task: Callable[[Block, slice], T], merge: Callable[[T, T], T], width: int) -> T:
        """`fold`, for a task that is told where each block lies."""
        return self._each(
            lambda span: task(self.block(span), span), self._block_rows(width), partial(reduce, merge)
        )

    def per_row(self, task: Callable[[Block], np.ndarray], width: int = 1) -> np.ndarray:
        """The task's results side by side."""

        def gather(pieces: Iterator[tuple[slice, np.ndarray]]) -> np.ndarray:
            for span, piece in pieces:
                if span.start == 0:
                    require_room(self.frame.n_rows, math.prod(piece.shape[:-1]))
                    result = np.empty((*piece.shape[:-1], self.frame.n_rows))
                result[..., span] = piece
            return result

        block_rows = self._block_rows(4 * width)  # there are no tables to fill, so short blocks will do
        return self._each(lambda span: (span, task(self.block(span))), block_rows, gather)

    def sample(self) -> Block:
        """A few hundred rows, evenly spread."""
        return self.block(slice(None, None, 1 + self.frame.n_rows // _SAMPLE_ROWS))

    def scattered(self, cells_per_row: float) -> Block:
        """Rows that hold so many cells for each row in use, spread so as to follow no period in the data."""
        share = min(_MOST_SCATTERED, cells_per_row / (len(self._dense_positions) + len(self._grouped_terms)))
        places = np.arange(1, 1 + math.ceil(share * self.frame.n_rows)) * _GOLDEN_RATIO % 1
        return self.block((places * self.frame.n_rows).astype(np.intp))

    def block(self, span: slice | np.ndarray) -> Block:
        """Some of the rows in use. Its `dense` is new, and the caller's to overwrite."""
        frame = self.frame
        rows = span if frame.rows is None else frame.rows[span]
        cut: Callable[[np.ndarray], np.ndarray] = (
            itemgetter((..., rows)) if isinstance(rows, slice) else partial(_taken, rows)
        )

        n_rows = len(range(frame.n_rows)[span] if isinstance(span, slice) else span)
        dense = new_vectors(len(self._dense_positions), n_rows)
        at = int(self._intercept)
        dense[:at] = 1
        for term in self._dense_terms:
            if isinstance(term, np.ndarray):
                _copy(term, rows, dense[at : at + len(term)])
                at += len(term)
                continue
            parts = zip((cut(self._columns[i]) for i in term.variables), term.level_columns, strict=True)
            dense[at : at + term.width] = _products(
                [
                    part.astype(float, copy=False) if table is None else table.take(part, axis=1)
                    for part, table in parts
                ]
            )
            at += term.width
        response = None if self._response is None else cut(self._response).astype(float, copy=False)
        offset = None if frame.offset is None else cut(frame.offset)
        if response is not None:
            dense[at:] = response
            if offset is not None:
                dense[at:] -= offset

        cells: dict[tuple[int, ...], np.ndarray] = {}
        groups = [
            group
            for term in self._grouped_terms
            for group in _groups(term, {i: cut(self._columns[i]) for i in term.variables}, cells)
        ]
        weights = None if frame.weights is None else cut(frame.weights)
        return Block(dense, self._dense_positions, tuple(groups), weights, self._width, response, offset)


def _groups(
    term: TermColumns, columns: dict[int, np.ndarray], known_cells: dict[tuple[int, ...], np.ndarray]
) -> list[Group]:
    """One group for each product of the term's numeric columns. Terms with the same factors share cells."""
    key = tuple(variable for variable, _ in term.factors)
    if key not in known_cells:
        cells = columns[key[-1]].astype(np.intp)
        for variable, contrasts in term.factors[-2::-1]:
            cells *= contrasts.n_levels
            cells += columns[variable]
        known_cells[key] = cells
    numeric = [
        columns[variable].astype(float, copy=False) for variable in term.variables if variable not in key
    ]
    products = list(_products(numeric)) if numeric else [None]
    return [
        Group(known_cells[key], values, term.coding, positions)
        for values, positions in zip(products, term.positions, strict=True)
    ]
