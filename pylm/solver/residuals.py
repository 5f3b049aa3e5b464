"""Residuals, computed explicitly, and the refinement of coefficients against them."""

import sys
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pylm.solver import exact
from pylm.solver.blocks import Block
from pylm.solver.decomposition import Decomposition
from pylm.solver.exact import Pair
from pylm.solver.problem import Problem
from pylm.solver.products import combined, dots

_EPSILON = sys.float_info.epsilon
_MOST_STEPS = 8
_MOST_CANCELLATION = 2e3
_NOISE = 2.0**-80  # of the terms that cancel in a residual: what twice the digits cannot resolve


@dataclass(frozen=True)
class Residualiser:
    """Gives a block's residuals. Each row of `weights` combines [X y] into those of one response."""

    weights: Pair
    accurate: bool
    vanishing: np.ndarray | None = None  # responses that are fitted exactly

    @classmethod
    def of(cls, coefficients: np.ndarray) -> "Residualiser":
        p, k = coefficients.shape
        weights = np.eye(k, p + k, p)
        weights[:, :p] = -coefficients.T
        return cls((weights, np.zeros(weights.shape)), False)

    def pair(self, block: Block) -> Pair:
        return block.combine_exactly(self.weights)

    def __call__(self, block: Block) -> np.ndarray:
        residuals = self.pair(block)[0] if self.accurate else block.combine(self.weights[0])
        if self.vanishing is not None:
            fitted_rows = True if block.weights is None else block.weights > 0
            residuals = np.where(self.vanishing[:, None] & fitted_rows, 0.0, residuals)
        return residuals


@dataclass(frozen=True)
class ResidualPass:
    """What one pass found: r'Wr, r'W[X y] if it was accurate, and the residuals if they are kept."""

    products: np.ndarray
    gradient: Pair | None
    pieces: list[np.ndarray]


def _measure(residualiser: Residualiser, keep: bool, block: Block) -> ResidualPass:
    weights, gradient = block.weights, None
    if residualiser.accurate and residualiser.vanishing is None:
        pair = residualiser.pair(block)
        residuals = pair[0]
        gradient = block.dot_exactly(pair if weights is None else exact.multiply(pair, weights))
    else:
        residuals = residualiser(block)
    rooted = residuals if weights is None else residuals * np.sqrt(weights)
    return ResidualPass(dots(rooted, rooted), gradient, [residuals] if keep else [])


def _merge(total: ResidualPass, more: ResidualPass) -> ResidualPass:
    gradient = total.gradient and more.gradient and exact.add(total.gradient, more.gradient)
    return ResidualPass(total.products + more.products, gradient, total.pieces + more.pieces)


@cache
def _probes() -> np.ndarray:
    """Fixed directions that stand for rounding errors."""
    return np.random.default_rng(0).standard_normal((1021, 4))


def _needs_refinement(found: Decomposition, n_rows: int, cancelling: np.ndarray) -> bool:
    """Whether plain floats may have left an error that matters in a coefficient or in sigma."""
    p = len(found.kept)
    rough_rss = found.residual_products.diagonal()
    if found.needed_stand_ins or not (rough_rss > (1e11 * _EPSILON * cancelling) ** 2).all():
        return True
    norms = np.sqrt(found.centred_squares)
    size = np.sqrt(np.square(found.coefficients[1:] * norms[1:p, None]).sum(axis=0) + norms[p:] ** 2)
    # An error in X'y of the centred columns reaches the coefficients through (X'X)⁻¹ = S·S'. Those of
    # the intercept and of an eliminated factor's columns only move a mean.
    shared, own = found.root.shared, found.root.own
    rows = np.arange(1, p) if own is None else 1 + np.flatnonzero(found.kept[1:] & (own[1:] == 0))
    errors = np.resize(_probes(), (len(rows), 4)) * norms[rows, None]
    spread = np.sqrt(np.square(combined(errors.T @ shared[rows], shared.T)).mean(axis=0))
    standard_errors = np.outer(found.root.lengths, np.sqrt(rough_rss / n_rows))
    allowed = np.maximum(1e-12 * np.abs(found.coefficients), 1e-10 * standard_errors)
    return bool((_EPSILON * np.outer(spread, size) > allowed).any())


def _sums_suffice(found: Decomposition, has_intercept: bool) -> bool:
    """Whether so little cancels in y'y − b'X'y that it gives the residual squares to 12 digits."""
    p, norms = len(found.kept), np.sqrt(found.centred_squares)
    in_play = found.kept if found.root.own is None else found.kept & (found.root.own == 0)
    in_play = in_play & (np.arange(p) >= int(has_intercept))  # centring leaves the intercept nothing to do
    sizes = norms[:p][in_play] @ np.abs(found.coefficients[in_play]) + norms[p:]
    return bool((sizes**2 < _MOST_CANCELLATION * found.residual_products.diagonal()).all())


def settle(
    problem: Problem, found: Decomposition, thorough: bool
) -> tuple[np.ndarray, Residualiser, ResidualPass, np.ndarray]:
    """The final coefficients, how to get residuals, the last pass, and the noise in the fitted norm."""
    p, residualiser = len(found.kept), Residualiser.of(found.coefficients)
    cancelling = np.sqrt((np.square(residualiser.weights[0]) * found.squares).sum(axis=1))
    if thorough or _needs_refinement(found, problem.n_weighted_rows, cancelling):
        residualiser = Residualiser(residualiser.weights, True)
    elif not problem.in_memory and _sums_suffice(found, problem.has_intercept):
        return (
            found.coefficients,
            residualiser,
            ResidualPass(found.residual_products, None, []),
            _NOISE * cancelling,
        )

    def measure() -> ResidualPass:
        return problem.fold(partial(_measure, residualiser, problem.in_memory), _merge)

    floor, previous = _NOISE * cancelling, np.full(1, np.inf)
    for _ in range(_MOST_STEPS):
        last = measure()
        if last.gradient is None:
            return found.coefficients, residualiser, last, floor
        gradient = last.gradient[0][:, :p]
        moved, norm = found.root.lengths_of(gradient), np.sqrt(last.products.diagonal())
        high, low = residualiser.weights
        low = low.copy()
        low[:, :p] -= found.root.solved(gradient)
        residualiser = Residualiser(exact.two_sum(high, low), True)
        if ((moved <= (1e-13 if thorough else 1e-11) * norm + floor) | (moved > previous / 2)).all():
            break
        previous = moved

    vanishing = (norm <= 16 * floor) | (found.kept.sum() == problem.n_weighted_rows)
    if vanishing.any():
        residualiser = replace(residualiser, vanishing=vanishing)
        last = measure()
    return -residualiser.weights[0][:, :p].T, residualiser, last, 1e-6 * moved + floor
