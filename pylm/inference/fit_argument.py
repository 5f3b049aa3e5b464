"""The check that an argument is a fit."""

from pylm.errors import PylmTypeError
from pylm.fit import Fit


def require_fit(given: object, function: str, one_response: bool = False) -> None:
    if not isinstance(given, Fit):
        raise PylmTypeError(f"{function}() takes a fit from lm() or aov(), not {type(given).__name__}.")
    if one_response:
        given.require_one_response(f"{function}()")
