"""White's covariance and its corrections, under car's names."""

from typing import Literal

from pylm.car.common import correction_name, refuse_aliased
from pylm.core.model import Model, least_squares_of
from pylm.errors import PylmValueError, listed
from pylm.printing.labelled import RMatrix
from pylm.sandwich import vcovHC


def hccm(
    model: Model, type: Literal["hc3", "hc0", "hc1", "hc2", "hc4"] = "hc3", singular_ok: bool = True
) -> RMatrix:
    """The heteroscedasticity-corrected covariance of a linear model's coefficients that are not aliased.

    Examples
    --------
    >>> from pylm import data, lm
    >>> hccm(lm("dist ~ speed", data("cars"))).round(3).to_numpy().tolist()
    [[35.186, -2.39], [-2.39, 0.183]]
    """
    fit, name = least_squares_of(model, "hccm", one_response=True), correction_name("type", type)
    if not singular_ok:
        refuse_aliased(fit, "Remove them, or pass singular_ok=True.")
    if len(rows := fit.data.labels[fit.leverages() == 1]):
        raise PylmValueError(
            f"The covariance cannot be estimated, since some rows have a hat value of 1: {listed(rows)}. "
            "Leave them out, or merge the levels that they have to themselves."
        )
    return vcovHC(model, name)
