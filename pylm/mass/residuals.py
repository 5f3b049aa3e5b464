"""MASS's names for the scaled residuals of a linear model."""

from pylm.core.model import Model, least_squares_of
from pylm.methods.influence.measures import rstandard, rstudent
from pylm.printing.labelled import RVector


def stdres(object: Model) -> RVector:
    """The standardised residuals of a fit from `lm`, as `rstandard` gives them."""
    least_squares_of(object, "stdres", one_response=True)
    return rstandard(object)


def studres(object: Model) -> RVector:
    """The studentised residuals of a fit from `lm`, as `rstudent` gives them."""
    least_squares_of(object, "studres", one_response=True)
    return rstudent(object)
