"""The QR decomposition of some columns, less Q, from cross products alone.

Cross products square the condition number. So a column that is nearly dependent on earlier ones is
replaced by its residual on them, and the cross products are taken again, until the columns in use
are well conditioned.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pylm.solver.cholesky import Factorisation, factorise

_MOST_PASSES = 40
_MOST_CANCELLATION = 1e4  # in a stand-in computed with plain floats
SMALLEST_TOL = 1e-14
SAFE_SQUARES = 1e-200, 1e200


def most_inflation(thorough: bool) -> float:
    """How many times earlier columns may inflate a column's variance before it needs a stand-in."""
    return 32 if thorough else 1e3


class Gram(NamedTuple):
    """Cross products of centred columns, then responses, then stand-ins.

    Rounding errors in the products are in proportion to the roots of the `scales`.
    """

    products: np.ndarray
    scales: np.ndarray


class Columns(NamedTuple):
    """`n` columns to decompose. `squares` and `shift` cover them, before centring, and any responses.

    `again` makes a pass with a stand-in for each row of a matrix, in twice the digits if it is told to.
    """

    n: int
    squares: np.ndarray
    shift: np.ndarray | None
    most_kept: int
    gram: Gram
    again: Callable[[np.ndarray, bool], Gram]


class Decomposed(NamedTuple):
    """With √W·X = Q·F for the centred columns, `factor` is F and `effects` is Q'√W·y for the centred y.

    `inverse` makes Q from the columns as they were, and `used_inverse` from those at `used` in the
    last cross products.
    """

    kept: np.ndarray
    factor: np.ndarray
    effects: np.ndarray
    inverse: np.ndarray
    used: np.ndarray
    used_inverse: np.ndarray
    residual_products: np.ndarray  # by subtraction, so with few digits if the fit is close
    needed_stand_ins: bool


def decompose(columns: Columns, tol: float | np.ndarray, thorough: bool) -> Decomposed:
    """A column is aliased if the earlier ones leave less than `tol`, or its own `tol`, of its norm."""
    return _Decomposer(columns, tol, thorough).finish()


class _Decomposer:
    def __init__(self, columns: Columns, tol: float | np.ndarray, thorough: bool) -> None:
        self._columns, self._gram, self._thorough, self._exact = columns, columns.gram, thorough, thorough
        self._least_squares = np.maximum(tol, SMALLEST_TOL) ** 2 * columns.squares[: columns.n]
        self._stand_ins: dict[int, np.ndarray] = {}

    @property
    def _used(self) -> np.ndarray:
        """For each column, where it or its stand-in is among the cross products."""
        used = np.arange(self._columns.n)
        if self._stand_ins:
            used[list(self._stand_ins)] = len(self._columns.squares) + np.arange(len(self._stand_ins))
        return used

    def _factorised(
        self, earlier: Factorisation | None, n_unchanged: int
    ) -> tuple[Factorisation, np.ndarray]:
        """The factorisation of the columns in use, scaled to unit norm, and their norms."""
        n, used, (products, scales) = self._columns.n, self._used, self._gram
        scales = scales[used]
        empty = scales <= 0
        norms = np.sqrt(np.where(empty, 1, scales))
        thresholds = np.where(empty, np.inf, self._least_squares / scales)
        gram = (products[np.ix_(used, used)] if self._stand_ins else products[:n, :n]) / norms
        gram /= norms[:, None]
        return factorise(gram, thresholds, self._columns.most_kept, earlier, n_unchanged), norms

    def finish(self) -> Decomposed:
        found, norms = self._factorised(None, 0)
        for _ in range(_MOST_PASSES):
            replaced = list(self._stand_ins)
            if not (self._choose_stand_ins(found, norms) or self._turn_exact(found, norms)):
                break
            stand_ins = np.reshape(list(self._stand_ins.values()), (-1, self._columns.n))
            self._gram = self._columns.again(stand_ins, self._exact)
            found, norms = self._factorised(found, min([*replaced, *self._stand_ins], default=0))
        return self._result(found, norms)

    def _in_first_columns(self, combinations: np.ndarray) -> np.ndarray:
        """Rewrite combinations of the columns in use (one in each column) in the columns as they were."""
        replaced, shift, combinations = list(self._stand_ins), self._columns.shift, combinations.copy()
        if replaced:
            shares = combinations[replaced]
            combinations[replaced] = 0
        if shift is not None:
            combinations[0] -= shift[: len(combinations)] @ combinations
        if replaced:
            touched = shares.any(axis=0)
            combinations[:, touched] += np.array(list(self._stand_ins.values())).T @ shares[:, touched]
        return combinations

    def _choose_stand_ins(self, found: Factorisation, norms: np.ndarray) -> bool:
        """Replace the troubled columns. False means that there were none, and `found` stands."""
        most = most_inflation(self._thorough)
        inflation = np.einsum("ij,ij->j", found.inverse, found.inverse)
        if not (self._stand_ins or found.doubtful) and inflation.max(initial=0) <= most:
            return False
        directions = {int(j): found.inverse[:, j] for j in np.flatnonzero(inflation > most)}
        directions |= found.doubtful
        if directions:
            columns = np.array(list(directions.values())).T / norms[:, None]
            columns /= columns[list(directions), np.arange(len(directions))]
            self._stand_ins |= dict(zip(directions, self._in_first_columns(columns).T, strict=True))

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
        sizes = np.sqrt(self._columns.squares[: len(norms)])
        self._exact = any(
            found.kept[j] and np.abs(stand_in) @ sizes > _MOST_CANCELLATION * norms[j]
            for j, stand_in in self._stand_ins.items()
        )
        return self._exact

    def _result(self, found: Factorisation, norms: np.ndarray) -> Decomposed:
        responses, kept = slice(self._columns.n, len(self._columns.squares)), found.kept
        inverse, factor = (
            (found.inverse, found.upper) if kept.all() else (found.inverse[:, kept], found.upper[kept])
        )
        inverse /= norms[:, None]
        factor *= norms
        used, replaced, products = self._used, list(self._stand_ins), self._gram.products
        if replaced:
            rotated = inverse.T @ products[np.ix_(used, replaced)]
            factor[:, replaced] = np.where(np.flatnonzero(kept)[:, None] <= replaced, rotated, 0)
        effects = inverse.T @ products[used, responses]
        return Decomposed(
            kept,
            factor,
            effects,
            self._in_first_columns(inverse),
            used,
            inverse,
            products[responses, responses] - effects.T @ effects,
            any(kept[column] for column in replaced),
        )
