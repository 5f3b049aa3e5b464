"""What car's functions share: checks of a fit, the choice of a covariance, and R's messages."""

import sys
from functools import partial
from itertools import compress

import numpy as np

from pylm.core.estimates import Estimates
from pylm.core.model import Model
from pylm.core.working import LeastSquares, WorkingFit
from pylm.errors import PylmValueError, listed, match_arg
from pylm.methods.wald import Covariance, CovarianceLike, read_covariance
from pylm.sandwich import vcovHC

_CORRECTIONS = ("hc3", "hc0", "hc1", "hc2", "hc4")


def message(text: str) -> None:
    """R's `message`: a note that is neither a warning nor part of the printout."""
    print(text, file=sys.stderr)


def check_error_variance(fit: LeastSquares) -> None:
    """Refuse a fit that leaves nothing to test against."""
    if fit.df_residual == 0:
        raise PylmValueError("The model has no residual degrees of freedom. Use more rows or fewer terms.")
    if (fit.rss <= 1e-30 * np.square(fit.effects).sum(axis=0)).any():
        raise PylmValueError(
            "The residual sum of squares is 0 (within rounding error), so there is nothing to test against."
        )


def refuse_aliased(fit: Estimates | WorkingFit, way_out: str) -> None:
    if aliased := list(compress(fit.data.column_names, ~fit.kept)):
        raise PylmValueError(f"There are aliased coefficients in the model: {listed(aliased)}. {way_out}")


def chosen_covariance(
    model: Model, function: str, vcov_: CovarianceLike | None, white_adjust: bool | str = False
) -> Covariance:
    if white_adjust:
        if vcov_ is not None:
            raise PylmValueError("white_adjust and vcov_ each choose the covariance. Give only one.")
        chosen = white_adjust.lower() if isinstance(white_adjust, str) else "hc3"
        vcov_ = partial(vcovHC, type=match_arg("white_adjust", chosen, _CORRECTIONS).upper())
    return read_covariance(model, vcov_, function, "vcov_")
