"""The Call line of `regsubsets`, which has the arguments as they were typed: in order, named or not."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec

from pylm.core.call_line import shown_as
from pylm.leaps.results import Subsets
from pylm.rlang.parse import parse
from pylm.rlang.syntax import Argument, Call, Expr, Literal
from pylm.rlang.written_out import code_for

P = ParamSpec("P")


def _written(value: Any, parameter: str, position: int | None) -> Expr:
    if isinstance(value, str):
        return parse(value) if parameter in ("x", "weights", "subset") else Literal(value, "character")
    if isinstance(value, int | float | None):
        return code_for(value)
    if isinstance(value, list | tuple) and parameter.startswith("force"):
        return Call("c", tuple(Argument(_written(item, parameter, None)) for item in value))
    return shown_as(value, parameter, "regsubsets", position)


def with_call(function: Callable[P, Subsets]) -> Callable[P, Subsets]:
    """Record the call in the result if it has a formula. R shows none for a matrix."""
    parameters = list(inspect.signature(function).parameters)

    @wraps(function)
    def recording(*arguments: P.args, **options: P.kwargs) -> Subsets:
        found = function(*arguments, **options)
        if not isinstance(arguments[0] if arguments else options["x"], str):
            return found
        unnamed = (Argument(_written(value, parameters[at], at)) for at, value in enumerate(arguments))
        given = ((name, value) for name, value in options.items() if name != "env")
        named = (Argument(_written(value, name, None), name.replace("_", ".")) for name, value in given)
        return replace(found, _call=Call("regsubsets.formula", (*unnamed, *named)))

    return recording
