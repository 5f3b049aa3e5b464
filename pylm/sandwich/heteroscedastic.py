"""Covariances for independent rows of unequal variance, as set out by Zeileis (2004, 2006)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.fit import Fit
from pylm.errors import PylmValueError, listed, match_arg, warn
from pylm.methods.influence.measures import Diagnostics
from pylm.printing.numbers import EPSILON
from pylm.sandwich.scores import Piece, Scores

_TYPES = ("HC3", "const", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5")
_NEARLY_ONE = 1 - EPSILON**0.5

# The power of 1 - h that divides a squared residual, from h and the greatest h, both over the mean.
_POWERS: dict[str, Callable[[np.ndarray, float], Any]] = {
    "HC2": lambda ratio, greatest: 1,
    "HC3": lambda ratio, greatest: 2,
    "HC4": lambda ratio, greatest: np.minimum(ratio, 4),
    "HC4m": lambda ratio, greatest: np.minimum(ratio, 1) + np.minimum(ratio, 1.5),
    "HC5": lambda ratio, greatest: np.minimum(ratio, max(4, 0.7 * greatest)) / 2,
}


def _products(
    inverse: np.ndarray, type: str, mean_hat: float, greatest_hat: float, piece: Piece
) -> tuple[np.ndarray, float]:
    """The products of a piece's adjusted scores, and its greatest leverage."""
    rotated = piece.block.combine(inverse.T)
    hat = np.einsum("ij,ij->j", rotated, rotated)
    if piece.block.weights is not None:
        hat *= piece.block.weights
    if type in _POWERS and len(rotated):
        power = _POWERS[type](hat / mean_hat, greatest_hat / mean_hat)
        piece = Piece(piece.block, piece.residuals / np.maximum(1 - hat, EPSILON) ** (power / 2))
    scores = piece.scores(rotated)
    return scores @ scores.T, hat.max()


def _merged(total: tuple[np.ndarray, float], more: tuple[np.ndarray, float]) -> tuple[np.ndarray, float]:
    return total[0] + more[0], max(total[1], more[1])


def _pass(scores: Scores, type: str, greatest_hat: float = 0) -> tuple[np.ndarray, float]:
    fit = scores.fit
    task = partial(_products, fit.solution.inverse, type, fit.rank / scores.n_rows, greatest_hat)
    return scores.fold(task, _merged)


def _typed_products(scores: Scores, type: str) -> np.ndarray:
    fit = scores.fit
    if type == "const":
        return np.kron(fit.solution.residual_products / (fit.df_residual or np.nan), np.eye(fit.rank))
    products, greatest_hat = _pass(scores, type, _pass(scores, "HC0")[1] if type == "HC5" else 0)
    if greatest_hat > _NEARLY_ONE:
        hat = Diagnostics(fit._working).hat
        fault = (
            "are numerically unstable for hat values close to 1 (and undefined if exactly 1)"
            if type in _POWERS
            else "become (close to) singular if hat values are (close to) 1"
        )
        warn(f"{type} covariances {fault} as for observation(s) {listed(fit.row_labels[hat > _NEARLY_ONE])}")
        if type in _POWERS and (hat == 1).any():
            return products * np.nan
    return products * scores.correction(fit.rank) if type == "HC1" else products


def _given_products(scores: Scores, omega: Any) -> np.ndarray:
    fit = scores.fit
    fit.require_one_response("omega")
    weights = fit.row_weights_or_ones
    counted = weights > 0
    if callable(omega):
        omega = omega(
            (weights * fit.row_residuals[0])[counted], Diagnostics(fit._working).hat[counted], fit.df_residual
        )
    given, variances = np.asarray(omega).ravel(), np.zeros(len(weights))
    if given.dtype.kind not in "fiu" or len(given) not in (1, scores.n_rows) or (given < 0).any():
        raise PylmValueError(f"omega must give a variance for each of the {scores.n_rows:,} rows fitted.")
    variances[counted] = given
    products = np.zeros((fit.rank, fit.rank))
    for rows, piece in scores.in_order():
        rotated = piece.block.combine(fit.solution.inverse.T)
        products += (rotated * variances[rows]) @ rotated.T
    return products


def vcovHC(x: Fit, type: str = "HC3", omega: Any = None, sandwich: bool = True) -> pd.DataFrame:
    """The heteroscedasticity-consistent covariance of the coefficients that are not aliased.

    Parameters
    ----------
    type : {"HC3", "const", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5"}
        "HC0" and "HC" are White's estimator, and "HC1" is Stata's `robust`. From "HC2" on, a row of
        leverage 1 makes the result NaN.
    omega : array or function
        In place of `type`: each row's variance, or a function of `(residuals, diaghat, df)` for them.
    sandwich : bool
        False gives the meat alone.

    Examples
    --------
    >>> from pylm import data, lm
    >>> vcovHC(lm("dist ~ speed", data("cars"))).round(3)
                 (Intercept)  speed
    (Intercept)       35.186 -2.390
    speed             -2.390  0.183
    """
    scores, type = Scores(x, "vcovHC"), match_arg("type", type, _TYPES)
    products = _typed_products(scores, type) if omega is None else _given_products(scores, omega)
    return scores.finished(products, sandwich)


def estfun(x: Fit) -> pd.DataFrame:
    """The scores: each row of the model matrix times its weight and its residual."""
    scores = Scores(x, "estfun")
    kept = x.solution.kept
    return x.labelled(scores.whole(np.eye(len(kept))[:, kept]), list(scores.names))


def bread(x: Fit) -> pd.DataFrame:
    """The number of rows times the inverse of X'WX."""
    scores = Scores(x, "bread")
    return scores.labelled(scores.n_rows * scores.inverse @ scores.inverse.T)


def _plain(scores: Scores, adjust: bool = False) -> np.ndarray:
    return _pass(scores, "HC0")[0] * (scores.correction(len(scores.names)) if adjust else 1)


def meat(x: Fit, adjust: bool = False) -> pd.DataFrame:
    """The mean product of the scores, times n / (n - k) if `adjust`."""
    scores = Scores(x, "meat")
    return scores.finished(_plain(scores, adjust), sandwich=False)


def sandwich(x: Fit, bread_: Any = bread, meat_: Any = meat, **options: Any) -> pd.DataFrame:
    """Bread times meat times bread, over n. Each is a matrix or a function; `meat_` gets the options."""
    scores = Scores(x, "sandwich")
    if bread_ is bread and meat_ is meat:
        return scores.finished(_plain(scores, **options))
    if options and not callable(meat_):
        raise PylmValueError(f"{listed(list(options))} cannot be used when meat_ is a matrix.")
    outer = np.asarray(bread_(x) if callable(bread_) else bread_, dtype=float)
    inner = np.asarray(meat_(x, **options) if callable(meat_) else meat_, dtype=float)
    if not outer.shape == inner.shape == scores.inverse.shape:
        raise PylmValueError(f"bread_ and meat_ must each have {len(scores.names)} rows and columns.")
    return scores.labelled(outer @ inner @ outer / scores.n_rows)
