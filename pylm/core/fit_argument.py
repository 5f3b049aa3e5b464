"""The check that an argument is a least-squares fit, for modules that do not yet use the interface."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from pylm.core.fit import Fit
from pylm.errors import PylmTypeError

F = TypeVar("F", bound=Callable[..., Any])


def require_fit(given: object, function: str, one_response: bool = False) -> None:
    if not isinstance(given, Fit):
        raise PylmTypeError(f"{function}() takes a fit from lm() or aov(), not {type(given).__name__}.")
    if one_response:
        given.require_one_response(f"{function}()")


def takes_fit(function: F) -> F:
    """Make a function whose first parameter is `fit` refuse anything else there."""

    @wraps(function)
    def checked(fit: object, *arguments: Any, **options: Any) -> Any:
        require_fit(fit, function.__name__)
        return function(fit, *arguments, **options)

    return cast(F, checked)
