"""What car's functions share: checks of a fit, the choice of a covariance, simulation, and R's messages."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from pylm.core.column_space import ColumnSpace
from pylm.core.estimates import Solved
from pylm.core.model import Model, estimates_of, least_squares_of
from pylm.core.working import LeastSquares, WorkingFit
from pylm.errors import PylmTypeError, PylmValueError, listed, match_arg
from pylm.methods.wald import Covariance, CovarianceLike, read_covariance
from pylm.sandwich import vcovHC

_CORRECTIONS = ("hc3", "hc0", "hc1", "hc2", "hc4")
_SIMULATED_AT_ONCE = 2_000_000


def message(text: str) -> None:
    """R's `message`: a note that is neither a warning nor part of the printout."""
    print(text, file=sys.stderr)


def least_squares_or_none(model: Model) -> LeastSquares | None:
    try:
        return least_squares_of(model, "")
    except PylmTypeError:
        return None


def check_error_variance(fit: WorkingFit) -> None:
    """Refuse a fit that leaves nothing to test against. Of several responses, one will do."""
    if fit.df_residual == 0:
        raise PylmValueError("The model has no residual degrees of freedom. Use more rows or fewer terms.")
    if isinstance(fit, LeastSquares) and all(fit.rss <= 1e-30 * fit.explained_squares(False)):
        raise PylmValueError(
            "The residual sum of squares is 0 (within rounding error), so there is nothing to test against."
        )


def refuse_aliased(fit: Solved, way_out: str) -> None:
    if aliased := list(compress(fit.data.column_names, ~fit.kept)):
        raise PylmValueError(f"There are aliased coefficients in the model: {listed(aliased)}. {way_out}")


def correction_name(argument: str, given: Any) -> Any:
    """sandwich's name for one of car's corrections."""
    return match_arg(argument, given.lower() if isinstance(given, str) else given, _CORRECTIONS).upper()


def chosen_covariance(
    model: Model, function: str, vcov_: CovarianceLike | None, white_adjust: bool | str
) -> Covariance:
    if fit := least_squares_or_none(model):
        check_error_variance(fit)
    if white_adjust:
        if vcov_ is not None:
            raise PylmValueError("white_adjust and vcov_ each choose the covariance. Give only one.")
        vcov_ = partial(
            vcovHC, type=correction_name("white_adjust", "hc3" if white_adjust is True else white_adjust)
        )
    return read_covariance(model, vcov_, function, "vcov_")


def wald_tests(model: Model) -> tuple[str, str]:
    """The kinds of Wald test, the default first. Chi-squared would ignore how few the clusters are."""
    is_clustered = estimates_of(model, "").n_clusters is not None
    return ("F", "Chisq") if is_clustered or least_squares_or_none(model) else ("Chisq", "F")


def simulated_residuals(
    fit: LeastSquares, draw: Callable[[int], np.ndarray], reps: int
) -> Iterator[np.ndarray]:
    """The weighted residuals that drawn errors would leave, some sets at a time and a row for each."""
    space, data = ColumnSpace(fit), fit.data
    step = max(1, _SIMULATED_AT_ONCE // data.n_rows)
    for start in range(0, reps, step):
        errors = np.zeros((min(step, reps - start), data.n_rows))
        errors[:, data.is_counted] = draw(len(errors) * data.n_counted).reshape(len(errors), -1)
        yield space.rest(errors)
