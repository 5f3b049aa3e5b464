"""The QR decomposition of X, less Q, from cross products alone.

Cross products square the condition number. So a column that is nearly dependent on earlier ones is
replaced by its residual on them, and the cross products are taken again, until the columns in use
are well conditioned.
"""

from dataclasses import dataclass

import numpy as np

from pylm.solver.blocks import Block
from pylm.solver.cholesky import Factorisation, factorise
from pylm.solver.crossproducts import Basis, cross_products
from pylm.solver.problem import Problem

_MOST_INFLATION = 1e3
_MOST_INFLATION_IF_THOROUGH = 32
_MOST_PASSES = 40
_MOST_CANCELLATION = 1e4  # in a stand-in computed with plain floats
_SMALLEST_TOL = 1e-14


@dataclass(frozen=True)
class Decomposition:
    """With √W·X = Q·F: `factor` is F, `inverse` is the S with √W·X·S = Q, and `effects` is Q'√W·y."""

    kept: np.ndarray
    factor: np.ndarray
    inverse: np.ndarray
    effects: np.ndarray
    coefficients: np.ndarray
    squares: np.ndarray  # of each column of [X y]
    centred_squares: np.ndarray
    residual_products: np.ndarray  # by subtraction, so with few digits if the fit is close
    needed_stand_ins: bool


def _layout_and_means(block: Block) -> tuple[Block, np.ndarray]:
    """The means shift the dense columns. They need not be exact, because the column of ones stays."""
    weights = block.weights if block.weights is not None and block.weights.any() else np.ones(block.n_rows)
    means = block.dense @ weights / weights.sum()
    means[0] = 0
    return block.without_rows(), means


class Decomposer:
    """Holds the passes of one decomposition. The first is made at once."""

    def __init__(self, problem: Problem, thorough: bool) -> None:
        self._problem, self._thorough, self._exact = problem, thorough, thorough
        model, means = problem.on_sample(_layout_and_means)
        self._model, self._dense_shift = model, means if problem.has_intercept else None
        self._shift = np.zeros(model.width)
        if self._dense_shift is not None:
            self._shift[model.dense_positions] = self._dense_shift
        self._stand_ins: dict[int, np.ndarray] = {}
        self._products = products = cross_products(problem, model, Basis(self._dense_shift, np.empty((0, 0))))
        self._centred_squares = products.diagonal().copy()
        self.squares = self._centred_squares + self._shift * (2 * products[0] + self._shift * products[0, 0])

    @property
    def _used(self) -> np.ndarray:
        """For each column of X, where it or its stand-in is among the cross products."""
        used = np.arange(self._problem.n_columns)
        used[list(self._stand_ins)] = self._model.width + np.arange(len(self._stand_ins))
        return used

    def _factorised(
        self, tol: float, earlier: Factorisation | None, n_unchanged: int
    ) -> tuple[Factorisation, np.ndarray]:
        """The factorisation of the columns in use, scaled to unit norm, and their norms."""
        p = self._problem.n_columns
        gram = (
            self._products[np.ix_(self._used, self._used)]
            if self._stand_ins
            else self._products[:p, :p].copy()
        )
        empty = gram.diagonal() <= 0
        norms = np.sqrt(np.where(empty, 1, gram.diagonal()))
        thresholds = np.where(empty, np.inf, max(tol, _SMALLEST_TOL) ** 2 * self.squares[:p] / norms**2)
        gram /= norms
        gram /= norms[:, None]
        return factorise(gram, thresholds, self._problem.n_weighted_rows, earlier, n_unchanged), norms

    def finish(self, tol: float) -> Decomposition:
        found, norms = self._factorised(tol, None, 0)
        for _ in range(_MOST_PASSES):
            replaced = list(self._stand_ins)
            if not (self._choose_stand_ins(found, norms) or self._turn_exact(found, norms)):
                break
            self._products = cross_products(self._problem, self._model, self._basis())
            found, norms = self._factorised(tol, found, min([*replaced, *self._stand_ins], default=0))
        return self._result(found, norms)

    def _in_columns_of_x(self, combinations: np.ndarray) -> np.ndarray:
        """Rewrite, in place, combinations of the columns in use (one in each column) in X's own columns."""
        replaced = list(self._stand_ins)
        shares = combinations[replaced]
        combinations[replaced] = 0
        if self._dense_shift is not None:
            combinations[0] -= self._shift[: len(combinations)] @ combinations
        if replaced:
            touched = shares.any(axis=0)
            combinations[:, touched] += np.array(list(self._stand_ins.values())).T @ shares[:, touched]
        return combinations

    def _choose_stand_ins(self, found: Factorisation, norms: np.ndarray) -> bool:
        """Replace the troubled columns. False means that there were none, and `found` stands."""
        most = _MOST_INFLATION_IF_THOROUGH if self._thorough else _MOST_INFLATION
        inflation = np.einsum("ij,ij->j", found.inverse, found.inverse)
        if not (self._stand_ins or found.doubtful) and inflation.max(initial=0) <= most:
            return False
        directions = {int(j): found.inverse[:, j] for j in np.flatnonzero(inflation > most)}
        directions |= found.doubtful
        if directions:
            columns = np.array(list(directions.values())).T / norms[:, None]
            columns /= columns[list(directions), np.arange(len(directions))]
            self._stand_ins |= dict(zip(directions, self._in_columns_of_x(columns).T, strict=True))

        # A stand-in built on a column that has since been dropped spans the wrong space.
        aliased = ~found.kept
        aliased[list(found.doubtful)] = False
        spoilt = [j for j, stand_in in self._stand_ins.items() if stand_in[:j][aliased[:j]].any()]
        if spoilt:
            self._stand_ins = {j: stand_in for j, stand_in in self._stand_ins.items() if j < min(spoilt)}
        return bool(directions or spoilt)

    def _turn_exact(self, found: Factorisation, norms: np.ndarray) -> bool:
        """Whether a kept stand-in lost too many digits in plain floats, so that the pass must be redone."""
        if self._exact or not self._stand_ins:
            return False
        sizes = np.sqrt(self.squares[: len(norms)])
        self._exact = any(
            found.kept[j] and np.abs(stand_in) @ sizes > _MOST_CANCELLATION * norms[j]
            for j, stand_in in self._stand_ins.items()
        )
        return self._exact

    def _basis(self) -> Basis:
        p = self._problem.n_columns
        stand_ins = np.zeros((len(self._stand_ins), self._model.width))
        stand_ins[:, :p] = np.reshape(list(self._stand_ins.values()), (-1, p))
        return Basis(self._dense_shift, stand_ins, self._exact)

    def _result(self, found: Factorisation, norms: np.ndarray) -> Decomposition:
        p, width, kept = self._problem.n_columns, self._model.width, found.kept
        inverse, factor = (
            (found.inverse, found.upper) if kept.all() else (found.inverse[:, kept], found.upper[kept])
        )
        inverse /= norms[:, None]
        factor *= norms
        used, replaced = self._used, list(self._stand_ins)
        if replaced:
            rotated = inverse.T @ self._products[np.ix_(used, replaced)]
            factor[:, replaced] = np.where(np.flatnonzero(kept)[:, None] <= replaced, rotated, 0)
        centred_effects = inverse.T @ self._products[used, p:width]
        inverse = self._in_columns_of_x(inverse)
        coefficients, effects = inverse @ centred_effects, centred_effects.copy()
        if self._dense_shift is not None:
            coefficients[0] += self._shift[p:]
            effects[0] += factor[0, 0] * self._shift[p:]
            factor[0] += factor[0, 0] * self._shift[:p]
        return Decomposition(
            kept,
            factor,
            inverse,
            effects,
            coefficients,
            self.squares,
            self._centred_squares,
            self._products[p:width, p:width] - centred_effects.T @ centred_effects,
            any(kept[column] for column in replaced),
        )
