"""The least-squares mean of each cell of a term, adjusted for the terms before it.

It is what the model that ends with the term predicts, on average, if all rows are put in the cell.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from pylm.core.data import ModelData
from pylm.core.estimates import Estimates
from pylm.core.model import Model, data_of, estimates_of, refit
from pylm.design.columns import TermColumns
from pylm.errors import PylmValueError
from pylm.methods.dummy_coefficients import level_names
from pylm.models.aov.error_spaces import crossed
from pylm.printing.numbers import NA
from pylm.rlang.values import Coded, Numeric, as_factor

_MOST_NUMBERS = 10_000_000
_NEGLIGIBLE = 1e-6


def level_codes(data: ModelData, position: int) -> tuple[np.ndarray, list[str]]:
    """Each row's level, and the levels. Those of a numeric variable are its distinct values."""
    name, value = data.terms.frame_labels[position], data.variable(position)
    if variable := data.factors.get(name):
        codes = value.codes_in(variable.levels) if isinstance(value, Coded) else value.stored
        return codes.astype(np.intp), level_names(variable)
    if isinstance(value, Numeric) and value.stored.size > len(value):
        raise PylmValueError(f"'{name}' has several columns, so it has no table. Name other terms in cterms.")
    factor = as_factor(value)
    return factor.codes, list(factor.levels)


def _mean_columns(data: ModelData, term: TermColumns, held: tuple[int, ...], at: np.ndarray) -> np.ndarray:
    """A term's average columns, with the variables in `held` as they are in each of the rows `at`."""
    n_rows, weights = data.n_rows, data.weights_or_ones
    contrasts = dict(term.factors)
    values = {
        own: level_codes(data, own)[0] if own in contrasts else data.numbers(own) for own in term.variables
    }
    factors = [own for own in contrasts if own not in held]
    numbers = [own for own in term.variables if own not in held and own not in contrasts]
    # A factor that is nested in a held one is averaged within it, since its other levels cannot occur.
    inner = crossed([values[own] for own in factors], n_rows)
    outer = [values[own] for own in contrasts if own in held]
    groups = crossed([own for own in outer if crossed([inner, own], n_rows).max() == inner.max()], n_rows)

    shape = (groups.max() + 1, *(contrasts[own].n_levels for own in factors))
    cells = np.ravel_multi_index([groups, *(values[own] for own in factors)], shape)
    means = np.empty((*shape, *(values[own].shape[1] for own in numbers)))
    shares = weights / np.maximum(np.bincount(groups, weights), np.finfo(float).tiny)[groups]
    for picked in np.ndindex(means.shape[len(shape) :]):
        product = math.prod((values[own][:, k] for own, k in zip(numbers, picked, strict=True)), start=shares)
        means[..., *picked] = np.bincount(cells, product, math.prod(shape)).reshape(shape)
    for axis, own in enumerate(factors, 1):
        if (kept := contrasts[own].kept) is not None:
            means = means.take(kept, axis)
        else:
            means = np.moveaxis(np.tensordot(means, contrasts[own].matrix, (axis, 0)), -1, axis)

    axes = {own: axis for axis, own in enumerate(term.variables, 1)}
    operands = [means[groups[at]], [0, *(axes[own] for own in factors + numbers)]]
    for own in axes.keys() & set(held):
        operands += [
            contrasts[own].matrix[values[own][at]] if own in contrasts else values[own][at],
            [0, axes[own]],
        ]
    return np.einsum(*operands, [0, *reversed(axes.values())]).reshape(len(at), -1)


class AdjustedCells:
    """The cells of a term, the first variable varying fastest. Vectors run over those that have rows."""

    def __init__(self, model: Model, term: int, function: str) -> None:
        self._data = data = data_of(model, function)
        self._model, self._term, self._function = model, term, function
        self.label, positions = data.terms.term_labels[term], data.terms.terms[term]
        codes, levels = zip(*(level_codes(data, position) for position in positions), strict=True)
        self.levels = {
            data.terms.frame_labels[own]: names for own, names in zip(positions, levels, strict=True)
        }
        self.shape = tuple(map(len, levels))
        self._check_size(math.prod(self.shape))
        self._cells = np.asarray(np.ravel_multi_index(codes, self.shape, order="F"))[data.is_counted]
        self.present, first, self.counts = np.unique(self._cells, return_index=True, return_counts=True)
        self._examples = np.flatnonzero(data.is_counted)[first]

    def _check_size(self, size: int) -> None:
        if size > _MOST_NUMBERS:
            raise PylmValueError(
                f"'{self.label}' has {math.prod(self.shape):,} cells, too many for {self._function}() "
                "in this model. Name other terms."
            )

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._cells, values[self._data.is_counted])[self.present]

    def table(self, values: np.ndarray, empty: float = NA) -> np.ndarray:
        """A vector as an array with an axis for each variable."""
        every = np.full(math.prod(self.shape), empty)
        every[self.present] = values
        return every.reshape(self.shape, order="F")

    @cached_property
    def estimates(self) -> Estimates:
        """Those of the model that ends with the term. It keeps all variables, and so the same rows."""
        model, terms = self._model, self._data.terms
        if later := terms.terms[self._term + 1 :]:
            model = refit(model, replace(terms, terms=terms.terms[: -len(later)], response_dropped=False))
        return estimates_of(model, self._function)

    @cached_property
    def rows(self) -> np.ndarray:
        """Each cell's mean as a linear function of the `estimates`."""
        data, held = self._data, self._data.terms.terms[self._term]
        self._check_size(len(self.present) * len(self.estimates.kept))
        terms = data.problem.design.term_columns[: self._term + 1]
        constant = np.ones((len(self.present), int(data.terms.intercept)))
        return np.hstack([constant, *(_mean_columns(data, term, held, self._examples) for term in terms)])

    @cached_property
    def undetermined(self) -> np.ndarray:
        """In its columns, the ways in which the means can move without changing the fit."""
        estimates, rows = self.estimates, self.rows
        aliased, dependencies = ~estimates.kept, estimates.dependencies()
        moves = rows[:, aliased] - rows @ dependencies
        sizes = (np.abs(rows[:, aliased]) + np.abs(rows) @ np.abs(dependencies)).max(axis=0)
        sizes += estimates.column_norms[aliased] / math.sqrt(self._data.weights_or_ones.sum())
        moves = np.where(np.abs(moves) > _NEGLIGIBLE * sizes, moves / np.where(sizes > 0, sizes, 1), 0)
        return moves[:, moves.any(axis=0)]

    def differences(self) -> tuple[np.ndarray, np.ndarray]:
        """Each mean less each other, and the variance of that over the error variance. NA if undetermined."""
        from scipy.spatial.distance import cdist

        rows = self.rows - self.rows[0]
        means, roots = rows @ self.estimates.values[:, 0], self.estimates.root.of_rows(rows)
        products = roots @ roots.T
        variances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        unknown = cdist(self.undetermined, self.undetermined, "cityblock") > _NEGLIGIBLE
        return np.where(unknown, NA, np.subtract.outer(means, means)), np.where(unknown, NA, variances)

    def swept(self, values: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """What is left of values for the cells after a weighted regression on some columns."""
        from scipy.linalg import orth

        roots = np.sqrt(self.sums(self._data.weights_or_ones))
        columns = directions[:, directions.any(axis=0)] * roots[:, None]
        if not columns.size:
            return values
        basis = orth(columns / np.linalg.norm(columns, axis=0), 1e-9)
        return values - basis @ (basis.T @ (values * roots)) / roots
