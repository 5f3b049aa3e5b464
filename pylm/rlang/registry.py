"""The table of functions that a formula may call, and R's rules for matching their arguments."""

import inspect
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

from pylm.errors import PylmTypeError, listed
from pylm.rlang.syntax import Argument, Expr, Name
from pylm.rlang.values import count, flag, scalar, string

F = TypeVar("F", bound=Callable[..., Any])
DOTS = "..."
_READERS: dict[Any, Callable[[Any, str], Any]] = {bool: flag, int: count, float: scalar, str: string}
_READERS |= {kind | None: read for kind, read in _READERS.items()}


class Reach(Enum):
    """Which rows a function's result for one row depends on."""

    ROW = "that row alone"
    STATEFUL = "all rows when fitting; returns a transform, which predict reuses"
    SUMMARY = "all rows when fitting, through a Column; predict reuses the result"
    POSITION = "the order and number of rows, so it needs them all in memory"


@dataclass(frozen=True)
class Function:
    """An R function. Its parameters are those of `body`, where `_` stands for `.` too.

    A parameter annotated bool, int (a count), float or str gets its argument checked and converted.
    It does not run along the rows, and nor do the `settings`, such as the table of `%in%`. For
    STATEFUL and SUMMARY functions only the first parameter and the dots do.
    `symbols` maps a parameter to bare names that it takes as strings, as `C(f, sum)` does.
    With `named_dots`, the dots arrive as (name, value) pairs.
    """

    name: str
    body: Callable[..., Any]
    reach: Reach = Reach.ROW
    package: str = "base"
    settings: tuple[str, ...] = ()
    symbols: tuple[str, Container[str]] | None = None
    named_dots: bool = False

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return {
            DOTS
            if parameter.kind is parameter.VAR_POSITIONAL
            else name.strip("_").replace("_", "."): parameter
            for name, parameter in inspect.signature(self.body).parameters.items()
        }

    def runs_along_rows(self, parameter: str) -> bool:
        if self.reach in (Reach.STATEFUL, Reach.SUMMARY):
            return parameter in (DOTS, next(iter(self.parameters)))
        return parameter not in self.settings and self.parameters[parameter].annotation not in _READERS

    def match(self, arguments: Sequence[Argument]) -> list[str]:
        """The parameter that each argument fills: by exact name, then by prefix, then by position."""
        names = list(self.parameters)
        leading = names[: names.index(DOTS)] if DOTS in names else names
        spelt = [argument.name and argument.name.replace("_", ".") for argument in arguments]
        filled = [name if name in names else None for name in spelt]
        for position, argument in enumerate(arguments):
            if (start := spelt[position]) and filled[position] is None:
                starting = [name for name in leading if name.startswith(start) and name not in filled]
                if len(starting) != 1 and not self.named_dots:
                    raise PylmTypeError(
                        f"{self.name}() has no argument '{argument.name}'. It takes: {listed(names, 12)}."
                    )
                filled[position] = starting[0] if len(starting) == 1 else DOTS
        free = (name for name in leading if name not in filled)
        matched = [name or next(free, DOTS) for name in list(filled)]
        self._check(matched, arguments)
        return matched

    def _check(self, matched: list[str], arguments: Sequence[Argument]) -> None:
        if DOTS in matched and DOTS not in self.parameters:
            raise PylmTypeError(f"{self.name}() takes at most {len(self.parameters)} argument(s).")
        given = [
            name for name, argument in zip(matched, arguments, strict=True) if argument.value is not None
        ]
        for name, parameter in self.parameters.items():
            if name != DOTS and given.count(name) > 1:
                raise PylmTypeError(f"{self.name}() got the argument '{name}' twice.")
            if name != DOTS and name not in given and parameter.default is parameter.empty:
                raise PylmTypeError(f"{self.name}() needs the argument '{name}'.")

    def takes_as_symbol(self, parameter: str, expr: Expr) -> bool:
        if self.symbols is None or not isinstance(expr, Name):
            return False
        return parameter == self.symbols[0] and expr.name in self.symbols[1]

    def call(self, given: Sequence[tuple[str, Any]]) -> Any:
        """Run the body on (parameter, value) pairs."""
        by_name = dict(given)
        positional, keywords = [], {}
        for name, parameter in self.parameters.items():
            argument = by_name.get(name, parameter.default)
            if argument is not parameter.default and parameter.annotation in _READERS:
                argument = _READERS[parameter.annotation](argument, name)
            if name == DOTS:
                positional += [value for filled, value in given if filled == DOTS]
            elif parameter.kind is parameter.KEYWORD_ONLY:
                keywords[parameter.name] = argument
            else:
                positional.append(argument)
        return self.body(*positional, **keywords)


FUNCTIONS: dict[str, Function] = {}


def r_function(*names: str, **traits: Any) -> Callable[[F], F]:
    """Enter the decorated function in the table under its R names."""

    def enter(body: F) -> F:
        FUNCTIONS.update({name: Function(name, body, **traits) for name in names})
        return body

    return enter
