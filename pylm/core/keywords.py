"""Clear errors for a keyword that a function lacks, and for a switch that is neither true nor false."""

import inspect
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from pylm.errors import PylmTypeError, did_you_mean, listed

F = TypeVar("F", bound=Callable[..., Any])
_SWITCHES = (bool, bool | None, "bool", "bool | None")  # text, where a module postpones annotations


def check_keywords(function: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            longer = " or ".join(f"'{full}'" for full in known if full.startswith(name))
            hint = f" Did you mean {longer}?" if longer else did_you_mean(name, known)
            raise PylmTypeError(
                f"{function}() has no argument '{name}'.{hint or f' It takes {listed(list(known), 20)}.'}"
            )


def check_switch(function: str, parameter: str, value: Any) -> None:
    """Refuse what is neither true nor false: the text "FALSE" would count as true."""
    if value is not None and not (np.isscalar(value) and value in (0, 1)):
        shown = repr(value) if np.isscalar(value) else type(value).__name__
        raise PylmTypeError(f"In {function}(), {parameter} must be True or False, not {shown}.")


def keywords_checked(function: F, name: str) -> F:
    """The function, with `check_keywords` in place of Python's own error, and a check of each `bool`."""
    code, annotations = inspect.unwrap(function).__code__, function.__annotations__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    known = dict.fromkeys(parameter for parameter in parameters if parameter != "self")
    positional = code.co_varnames[inspect.ismethod(function) : code.co_argcount]  # a bound self is not passed
    flags = {parameter for parameter in known if annotations.get(parameter) in _SWITCHES}
    takes_any = code.co_flags & inspect.CO_VARKEYWORDS
    if takes_any and not flags:
        return function

    @wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        if not takes_any:
            check_keywords(name, options, known)
        for parameter, value in (*zip(positional, arguments, strict=False), *options.items()):
            if parameter in flags:
                check_switch(name, parameter, value)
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
