"""The variables that the code which called pylm can see, by Python's scoping.

A name inside a formula is only text to Python, so an inner function does not close over it. The
functions around the caller are looked for among the running frames instead.
"""

import inspect
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

# In a qualified name, these end the name of a scope that inner code can see. A class is not one.
_END_OF_SCOPE = re.compile(r"(?=\.<locals>\.)|(?<=comp>|expr>)(?=\.)")


@dataclass(frozen=True)
class OutOfReach:
    """Stands for a variable of an enclosing function whose value cannot be known."""

    function: str
    reason: str

    def message(self, name: str) -> str:
        return (
            f"'{name}' may be a variable of {self.function}, which {self.reason}, so the formula cannot "
            f'read it. Pass it in env=, as in env={{"{name}": {name}}}.'
        )


class _Lookup(Mapping[str, Any]):
    """The variables of several calls of one function, where they agree. With no calls, those it had."""

    def __init__(self, function: str, calls: list[Mapping[str, Any]], code: CodeType | None) -> None:
        self._function, self._calls, self._code = function, calls, code

    def __getitem__(self, name: str) -> Any:
        if self._calls:
            values = [call[name] for call in self._calls if name in call]
            if not values:
                raise KeyError(name)
            if len(values) == len(self._calls) and all(value is values[0] for value in values):
                return values[0]
            return OutOfReach(self._function, "is running more than once")
        if self._code is None or name in (*self._code.co_varnames, *self._code.co_cellvars):
            return OutOfReach(self._function, "has returned or runs in another thread")
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._calls[0] if self._calls else ())

    def __len__(self) -> int:
        return len(self._calls[0] if self._calls else ())


def _path(outer: CodeType, inner: CodeType) -> list[CodeType]:
    """The code from `outer` down to `inner`, or nothing if the one is not written inside the other."""
    if outer is inner:
        return [outer]
    for constant in outer.co_consts:
        if isinstance(constant, CodeType) and (rest := _path(constant, inner)):
            return [outer, *rest]
    return []


def _running(frame: FrameType, qualified_name: str) -> Iterator[FrameType]:
    """The frames of that name, on the way to this one, in whose code it is written."""
    outer = frame.f_back
    while outer is not None:
        if outer.f_code.co_qualname == qualified_name and _path(outer.f_code, frame.f_code):
            yield outer
        outer = outer.f_back


def _code_around(frame: FrameType, names: list[str]) -> dict[str, CodeType]:
    """The code that the frame's is written in, by qualified name, as far as it can still be found."""
    first, *attributes = names[0].split(".")
    outermost = frame.f_globals.get(first)
    for attribute in attributes:
        outermost = inspect.getattr_static(outermost, attribute, None)
    roots = [outer.f_code for name in ("<module>", *names) for outer in _running(frame, name)]
    if callable(outermost) and inspect.isfunction(outermost := inspect.unwrap(outermost)):
        roots.append(outermost.__code__)
    return {code.co_qualname: code for root in roots for code in _path(root, frame.f_code)}


def _made_by(frame: FrameType, call: Mapping[str, Any], code: CodeType) -> bool:
    """False if the variables that the frame closes over show that another call defined its function."""
    own = frame.f_locals
    shared = set(frame.f_code.co_freevars) & set(code.co_cellvars)
    return all(own[name] is call[name] for name in shared if name in own and name in call)


def visible_variables(frame: FrameType) -> tuple[Mapping[str, Any], ...]:
    """The frame's own variables, then those of each function around it, then the globals."""
    qualified = frame.f_code.co_qualname
    scopes: list[Mapping[str, Any]] = [frame.f_locals]
    names = [qualified[: end.start()] for end in _END_OF_SCOPE.finditer(qualified)]
    for name in reversed(names):
        running = [(outer.f_locals, outer.f_code) for outer in _running(frame, name)]
        calls: list[Mapping[str, Any]] = [call for call, code in running if _made_by(frame, call, code)]
        scopes.append(_Lookup(name, calls, None if calls else _code_around(frame, names).get(name)))
    if qualified.startswith("<") and qualified != "<module>":
        # From Python 3.12, a comprehension around a lambda keeps its variables in the module's frame.
        scopes += [outer.f_locals for outer in _running(frame, "<module>")]
    return (*scopes, frame.f_globals)
