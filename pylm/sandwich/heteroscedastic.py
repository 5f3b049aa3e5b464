"""Covariances for independent rows of unequal variance, as set out by Zeileis (2004, 2006)."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from pylm.core.alignment import by_label
from pylm.core.keywords import check_keywords, check_switch
from pylm.core.model import Model
from pylm.core.working import LeastSquares, Piece
from pylm.errors import PylmValueError, listed, match_arg, warn
from pylm.methods.robust.meat import NO_ROOM, Meat
from pylm.methods.robust.passes import by_row, inflated
from pylm.methods.wald import read_covariance
from pylm.printing.labelled import RMatrix
from pylm.rlang.values import Numeric, doubles
from pylm.sandwich.large import LargeCovariance
from pylm.sandwich.scores import Scores

Type = Literal["HC3", "const", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5"]
Omega = ArrayLike | Callable[[np.ndarray, np.ndarray, int], ArrayLike]

# The power of 1 - h that divides a squared residual, from h and the greatest h, both over the mean.
# The last three are those of Cribari-Neto (2004), with da Silva (2011), and with Souza and others (2007).
_POWERS: dict[str, Callable[[np.ndarray, float], Any]] = {
    "HC2": lambda ratio, greatest: 1,
    "HC3": lambda ratio, greatest: 2,
    "HC4": lambda ratio, greatest: np.minimum(ratio, 4),
    "HC4m": lambda ratio, greatest: np.minimum(ratio, 1) + np.minimum(ratio, 1.5),
    "HC5": lambda ratio, greatest: np.minimum(ratio, max(4, 0.7 * greatest)) / 2,
}


def _by_type(type: str, mean_hat: float, greatest_hat: float, piece: Piece, hat: np.ndarray) -> np.ndarray:
    if type not in _POWERS or not mean_hat:
        return piece.residuals
    return inflated(_POWERS[type](hat / mean_hat, greatest_hat / mean_hat), piece, hat)


def _of_size(sizes: float | np.ndarray, piece: Piece, hat: np.ndarray) -> np.ndarray:
    """Residuals that are of these sizes once they are multiplied by the weights."""
    weights = np.ones_like(hat) if piece.weights is None else piece.weights
    return np.broadcast_to(sizes / np.where(weights > 0, weights, np.inf), piece.residuals.shape)


def _as_given(piece: Piece, hat: np.ndarray) -> np.ndarray:
    return _of_size(doubles(piece.beside[0]), piece, hat)


def _without_room(piece: Piece, hat: np.ndarray) -> np.ndarray:
    return _of_size((hat >= 1 - NO_ROOM) * np.sqrt(1 if piece.weights is None else piece.weights), piece, hat)


def _plain(scores: Scores, adjust: bool = False) -> Meat:
    meat = by_row(scores.fit, scores.basis, partial(_by_type, "HC0", 0, 0)).meat
    meat *= scores.correction(len(scores.names)) if adjust else 1
    return meat


def _constant(scores: Scores) -> Meat:
    fit = scores.fit
    if isinstance(fit, LeastSquares):
        return Meat.uniform(scores.basis, scores.estimates.scale)
    variance = scores.squares_and_weight[0] / (fit.df_residual or np.nan)
    return by_row(fit, scores.basis, partial(_of_size, variance**0.5)).meat


def _given(scores: Scores, omega: Omega) -> Meat:
    fit, counted = scores.fit, scores.fit.data.is_counted
    fit.data.require_one_response("omega")
    if callable(omega):
        residuals = fit.residuals[0] * (1 if fit.weights is None else fit.weights) / scores.dispersion
        omega = omega(residuals[counted], fit.leverages()[counted], fit.df_residual)
    omega = by_label(omega, fit.data, fit.data.labels[counted])
    given, sizes = np.asarray(omega).ravel(), np.zeros(len(counted))
    if given.dtype.kind not in "fiu" or len(given) not in (1, scores.n_rows) or (given < 0).any():
        raise PylmValueError(f"omega must give a variance for each of the {scores.n_rows:,} rows fitted.")
    sizes[counted] = np.sqrt(given) * scores.dispersion
    return by_row(fit, scores.basis, _as_given, [Numeric(sizes)]).meat


def _typed(scores: Scores, type: str, sandwich: bool) -> RMatrix:
    fit, basis = scores.fit, scores.basis
    greatest = by_row(fit, basis, partial(_by_type, "HC0", 0, 0)).greatest_hat if type == "HC5" else 0
    sums = by_row(fit, basis, partial(_by_type, type, fit.rank / scores.n_rows, greatest))
    sums.meat *= scores.correction(fit.rank) if type == "HC1" else 1
    result: Any = scores.finished(sums.meat, sandwich)
    if sums.greatest_hat < 1 - NO_ROOM:
        return result
    fault = "are undefined" if type in _POWERS else "are singular"
    rows = f": {listed(fit.data.labels[fit.leverages() >= 1 - NO_ROOM])}" if fit.data.in_memory else ""
    way_out = '. Leave those rows out, or use type="HC1"' * (type in _POWERS)
    warn(f"{type} covariances {fault} where a row has a coefficient to itself (hat value 1){rows}{way_out}")
    if type in _POWERS and isinstance(result, LargeCovariance):
        shares = by_row(fit, basis, _without_room).meat.diagonal(basis.coefficients)
        result.leave_undefined(shares > NO_ROOM * basis.coefficients.squares())
        return result  # type: ignore[return-value]
    return result * np.nan if type in _POWERS else result


def vcovHC(x: Model, type: Type = "HC3", omega: Omega | None = None, sandwich: bool = True) -> RMatrix:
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
    (Intercept)      35.186 -2.390
    speed            -2.390  0.183
    """
    scores, chosen = Scores(x, "vcovHC"), match_arg("type", type, get_args(Type))
    if omega is None and chosen != "const":
        return _typed(scores, chosen, sandwich)
    return scores.finished(_constant(scores) if omega is None else _given(scores, omega), sandwich)


def estfun(x: Model) -> RMatrix:
    """The scores: each row of the model matrix times its weight and its residual."""
    scores = Scores(x, "estfun")
    fit = scores.fit
    factors = fit.residuals * (1 if fit.weights is None else fit.weights) / scores.dispersion
    values = factors[:, None] * fit.data.matrix().T[fit.kept]
    return fit.data.labelled(values.reshape(-1, fit.data.n_rows), list(scores.names))


def bread(x: Model) -> RMatrix:
    """The number of rows times the inverse of X'WX."""
    scores = Scores(x, "bread")
    scale = np.eye(scores.basis.n_responses) * scores.n_rows * scores.dispersion
    return scores.finished(Meat.uniform(scores.basis, scale))


def meat(x: Model, adjust: bool = False) -> RMatrix:
    """The mean product of the scores, times n / (n - k) if `adjust`."""
    scores = Scores(x, "meat")
    return scores.finished(_plain(scores, adjust), sandwich=False)


def sandwich(x: Model, bread_: Any = bread, meat_: Any = meat, **options: Any) -> RMatrix:
    """Bread times meat times bread, over n. Each is a matrix or a function; `meat_` gets the options."""
    scores = Scores(x, "sandwich")
    if bread_ is bread and meat_ is meat:
        check_keywords("sandwich", options, ["adjust"])
        check_switch("sandwich", "adjust", options.get("adjust"))
        return scores.finished(_plain(scores, **options))
    if options and not callable(meat_):
        raise PylmValueError(f"{listed(list(options))} cannot be used when meat_ is a matrix.")

    def matched(given: Any, name: str) -> np.ndarray:
        rows = np.eye(len(scores.kept))[scores.kept]
        return read_covariance(x, given, "sandwich", name, options if name == "meat_" else {}).of_rows(rows)

    scores.require_small("A sandwich of your own")
    outer = matched(bread_, "bread_")
    return scores.labelled(outer @ matched(meat_, "meat_") @ outer / scores.n_rows)
