"""How the levels of a factor become columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pylm.errors import PylmValueError, did_you_mean
from pylm.sizes import SIZES

CONTRAST_NAMES = ("contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.SAS")
MAX_POLYNOMIAL_LEVELS = 95


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Columns for `n_levels` levels: the indicators of the `kept` levels, or else `weights`.

    Indicators are held as positions, since a matrix for thousands of levels would be huge.
    """

    n_levels: int
    column_names: tuple[str, ...] | None  # None numbers them
    kept: np.ndarray | None = None
    weights: np.ndarray | None = None

    @property
    def matrix(self) -> np.ndarray:
        if self.kept is not None:
            if self.n_levels > SIZES.most_dense_columns:
                raise PylmValueError(
                    f"This needs a matrix with a row and a column for each of {self.n_levels:,} levels, and "
                    f"the limit is {SIZES.most_dense_columns:,}. Merge levels, or fit fewer of them."
                )
            return np.equal.outer(np.arange(self.n_levels), self.kept).astype(float)
        return np.asarray(self.weights)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.column_names or tuple(str(number + 1) for number in range(self.matrix.shape[1]))


def level_label(level: Any) -> str:
    return "NA" if level is None else str(level)


def indicators(levels: Sequence[Any], without: int | None = None) -> Contrasts:
    """One column for each level, but for the one at `without`."""
    labels, kept = list(map(level_label if None in levels else str, levels)), np.arange(len(levels))
    if without is not None:
        del labels[without]
        kept = kept[kept != without]
    return Contrasts(len(levels), tuple(labels), kept=kept)


def polynomial(n_levels: int, scores: np.ndarray | None = None) -> Contrasts:
    """Orthonormal polynomials in the scores, by default evenly spaced, without the constant one."""
    scores = np.arange(1.0, n_levels + 1) if scores is None else scores
    if not 1 < n_levels == len(scores) == len(np.unique(scores[np.isfinite(scores)])):
        raise PylmValueError("There must be 2 or more levels, and scores needs a distinct number for each.")
    if n_levels > MAX_POLYNOMIAL_LEVELS:
        raise PylmValueError(
            f"Polynomial contrasts are limited to {MAX_POLYNOMIAL_LEVELS} levels, and this ordered factor "
            f"has {n_levels:,}. Use factor(x, ordered = FALSE)."
        )
    centred = scores - scores.mean()
    basis = np.full((n_levels, n_levels), n_levels**-0.5)
    for degree in range(1, n_levels):
        column, earlier = centred * basis[:, degree - 1], basis[:, :degree]
        for _ in range(2):  # the second sweep removes what rounding left of the first
            column = column - earlier @ (earlier.T @ column)
        basis[:, degree] = column / np.linalg.norm(column)
    if (centred == -centred[::-1]).all():  # makes the zeros in the middle exact
        basis = (basis + basis[::-1] * (-1.0) ** np.arange(n_levels)) / 2
    names = (".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, n_levels)))
    return Contrasts(n_levels, names[: n_levels - 1], weights=basis[:, 1:])


def named_contrasts(name: str, levels: Sequence[Any], base: int = 1) -> Contrasts:
    """The contrasts that one of R's five functions gives."""
    n_levels = len(levels)
    if name not in CONTRAST_NAMES:
        raise PylmValueError(
            f"'{name}' is not one of {', '.join(CONTRAST_NAMES)}.{did_you_mean(name, CONTRAST_NAMES)}"
        )
    if n_levels < 2:
        raise PylmValueError("Contrasts need a factor with 2 or more levels.")
    if not 1 <= base <= n_levels:
        raise PylmValueError(f"The base level must be between 1 and {n_levels}, not {base}.")
    if name in ("contr.treatment", "contr.SAS"):
        return indicators(levels, n_levels - 1 if name == "contr.SAS" else base - 1)
    if name == "contr.poly":
        return polynomial(n_levels)
    if n_levels > SIZES.most_dense_columns:
        raise PylmValueError(
            f"{name} is limited to {SIZES.most_dense_columns:,} levels, and this factor has {n_levels:,}. "
            "Use contr.treatment or contr.SAS, which give the same fit."
        )
    if name == "contr.sum":
        weights = np.eye(n_levels, n_levels - 1)
        weights[-1] = -1
    else:
        weights = np.eye(n_levels, n_levels - 1, -1) * np.arange(1, n_levels)
        weights -= np.triu(np.ones_like(weights))
    return Contrasts(n_levels, None, weights=weights)


def matrix_contrasts(
    matrix: np.ndarray, column_names: Sequence[str] | None, n_levels: int, how_many: int | None = None
) -> Contrasts:
    """A user's matrix, cut or completed with orthogonal columns to `how_many`, as R does."""
    matrix = np.atleast_2d(matrix.T).T
    if len(matrix) != n_levels or not np.isfinite(matrix).all():
        raise PylmValueError(
            f"A contrast matrix needs a row of finite numbers for each of the {n_levels} levels; "
            f"this one has {len(matrix)} rows."
        )
    how_many = n_levels - 1 if how_many is None else how_many
    if how_many < 1:
        raise PylmValueError("Contrasts need a factor with 2 or more levels, and at least one column.")
    given = matrix.shape[1]
    if given < how_many:
        spanned = np.column_stack([np.ones(n_levels), matrix])
        if np.linalg.matrix_rank(spanned) <= given:
            raise PylmValueError("The contrast matrix is singular: its columns and a constant are dependent.")
        matrix = np.column_stack([matrix, np.linalg.qr(spanned, mode="complete")[0][:, given + 1 :]])
        column_names = column_names and (*column_names, *[""] * (n_levels - 1 - given))
    names = tuple(column_names[:how_many]) if column_names else None
    return Contrasts(n_levels, names, weights=matrix[:, :how_many].copy())
