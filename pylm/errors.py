"""pylm's errors and warnings, and the helpers that word them."""

import difflib
import math
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from types import FrameType
from typing import Any

_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep
_MOST_NAMES_COMPARED = 5_000
_WITHHELD: ContextVar[list[str] | None] = ContextVar("withheld", default=None)


class PylmError(Exception):
    """The base of every error that pylm raises for bad input."""


class PylmValueError(PylmError, ValueError):
    """An argument or the data holds a value that cannot be used."""


class PylmTypeError(PylmError, TypeError):
    """An argument or a column is of a kind that cannot be used."""


class PylmImportError(PylmError, ImportError):
    """An optional dependency is needed and missing."""


class PylmFileNotFoundError(PylmError, FileNotFoundError):
    """A path names no file."""


class FormulaError(PylmValueError):
    """R expression text that cannot be read or evaluated."""


class PylmWarning(UserWarning):
    """A warning that R would also give, or one about a result that is easy to misread."""


def user_frame() -> tuple[FrameType, int]:
    """The innermost frame outside pylm, and its distance from the caller of this function."""
    frame, distance = sys._getframe(1), 0
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, distance = frame.f_back, distance + 1
    return frame, distance


def warn(message: str) -> None:
    """Give a `PylmWarning` that points at the user's own line."""
    if (withheld := _WITHHELD.get()) is not None:
        withheld.append(message)
    else:
        warnings.warn(message, PylmWarning, stacklevel=user_frame()[1] + 1)


@contextmanager
def without_warnings() -> Iterator[list[str]]:
    """List pylm's warnings rather than give them. Unlike a filter, this leaves other threads alone."""
    messages: list[str] = []
    token = _WITHHELD.set(messages)
    try:
        yield messages
    finally:
        _WITHHELD.reset(token)


def with_caret(message: str, text: str, start: int, end: int) -> str:
    """The message, then the part of the text around the fault with carets under it."""
    first = max(0, start - 60)
    shown = re.sub(r"\s", " ", text[first : start + 80])
    return f"{message}\n    {shown}\n    {' ' * (start - first)}{'^' * max(1, min(end - start, 80))}"


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The likeliest intended spelling: first one that differs only in case or punctuation."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text).casefold()

    spellings = {letters(candidate): candidate for candidate in candidates}
    if letters(name) in spellings:
        return spellings[letters(name)]
    close = difflib.get_close_matches(letters(name), list(spellings)[:_MOST_NAMES_COMPARED], n=1)
    return spellings[close[0]] if close else None


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no candidate is near."""
    found = nearest(name, candidates)
    return "" if found is None else f" Did you mean '{found}'?"


def listed(items: Sequence[object], most: int = 8) -> str:
    """Items joined by commas, cut short when they are many."""
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def match_arg(name: str, given: object, choices: Sequence[str]) -> str:
    """The choice that `given` names in full or by a unique prefix, as R's `match.arg` allows."""
    if isinstance(given, str) and given:
        matches = [given] if given in choices else [c for c in choices if c.startswith(given)]
        if len(matches) == 1:
            return matches[0]
    raise PylmValueError(f"{name} should be one of {', '.join(map(repr, choices))}, not {given!r}.")


def check_level(level: float, name: str = "level") -> None:
    """Refuse a confidence level that is not a probability."""
    if not (isinstance(level, int | float) and 0 < level < 1):
        raise PylmValueError(f"{name} must be a number between 0 and 1, such as 0.95, not {level!r}.")


def whole_number(value: Any, name: str, least: int = 0, most: float = math.inf) -> int:
    """Refuse anything but a count within bounds. It may be written as 1e6."""
    is_number = isinstance(value, Real)
    if not (is_number and least <= value <= most and float(value).is_integer()):
        bounds = f", {least} or more" if most == math.inf else f" from {least} to {most:,}"
        raise PylmValueError(f"{name} must be a whole number{bounds}, not {value!r}.")
    return int(value)


def positive_number(value: Any, name: str, finite: bool = False) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and value > 0) or (finite and value == math.inf):
        raise PylmValueError(f"{name} must be a positive number, not {value!r}.")
    return float(value)
