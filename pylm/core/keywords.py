"""Clear errors for a keyword that a function lacks, and for a switch that is neither true nor false."""

import inspect
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from pylm.errors import PylmTypeError, did_you_mean, listed

F = TypeVar("F", bound=Callable[..., Any])


def check_keywords(function: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            longer = " or ".join(f"'{full}'" for full in known if full.startswith(name))
            hint = f" Did you mean {longer}?" if longer else did_you_mean(name, known)
            raise PylmTypeError(
                f"{function}() has no argument '{name}'.{hint or f' It takes {listed(list(known), 20)}.'}"
            )


def keywords_checked(function: F, name: str) -> F:
    """The function, with `check_keywords` in place of Python's own error, and a check of each `bool`."""
    code, annotations = inspect.unwrap(function).__code__, function.__annotations__
    known = dict.fromkeys(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    positional = code.co_varnames[inspect.ismethod(function) : code.co_argcount]  # a bound self is not passed
    flags = {parameter for parameter in known if annotations.get(parameter) in (bool, bool | None)}
    takes_any = code.co_flags & inspect.CO_VARKEYWORDS
    if takes_any and not flags:
        return function

    @wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        if not takes_any:
            check_keywords(name, options, known)
        for parameter, value in (*zip(positional, arguments, strict=False), *options.items()):
            # The text "FALSE" would count as true.
            if parameter in flags and value is not None and not (np.isscalar(value) and value in (0, 1)):
                shown = repr(value) if np.isscalar(value) else type(value).__name__
                raise PylmTypeError(f"In {name}(), {parameter} must be True or False, not {shown}.")
        return function(*arguments, **options)

    checked.__name__ = checked.__qualname__ = name
    return cast(F, checked)


def check_keywords_in(package: dict[str, Any]) -> None:
    """Apply `keywords_checked` to each function in the `__all__` of a package, given its `globals()`."""
    for name in package["__all__"]:
        function = package.get(name)
        if inspect.isfunction(function) and (checked := keywords_checked(function, name)) is not function:
            checked.__module__ = package["__name__"]  # where pickle will look for it
            package[name] = checked
