"""The options that settle what a file leaves open."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any

from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed


def _option(expected: str, test: Callable[[Any], Any]) -> Any:
    return field(default=None, metadata={"expected": expected, "test": test})


def _are_strings(items: Any) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(item, str) for item in items)


def _are_formats(given: Any) -> bool:
    return all(str.count(item, "%") for item in (given.values() if isinstance(given, Mapping) else [given]))


_COUNT = "a whole number, 0 or more", lambda count: type(count) is int and count >= 0
_SWITCH = "True or False", lambda switch: isinstance(switch, bool)


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read`, checked. None leaves the choice to the reader."""

    sep: str | None = _option('one character, such as ";"', re.compile(r"[\t\x01-\x08\x1c-!#-~]?").fullmatch)
    quote: str | None = _option("""'"', "'" or "" for none""", lambda quote: quote in ('"', "'", ""))
    encoding: str | None = _option('a name such as "cp1252"', lambda name: str.encode("a", name))
    fill: bool | None = _option(*_SWITCH)
    dec: str | None = _option('"." or ","', lambda dec: dec in (".", ","))
    date_format: str | Mapping[str, str] | None = _option('like "%d/%m/%Y", or a dict of such', _are_formats)
    first_year: int | None = _option("a year", lambda year: type(year) is int and 1000 <= year <= 9000)
    na_strings: Sequence[str] | None = _option("a list of strings", _are_strings)
    text: Sequence[str] | None = _option("a list of strings", _are_strings)
    skip: int | None = _option(*_COUNT)
    skip_under: int | None = _option("from 0 to 100", lambda count: type(count) is int and 0 <= count <= 100)
    nrows: int | None = _option(*_COUNT)
    header: bool | None = _option(*_SWITCH)
    row_names: bool | None = _option(*_SWITCH)
    units_row: bool | None = _option(*_SWITCH)
    totals: str | None = _option('"drop" or "keep"', lambda choice: choice in ("drop", "keep"))
    sheet: str | int | None = _option("a name, or a number from 1", lambda sheet: type(sheet) in (str, int))
    object: str | None = _option("the name of a data frame", lambda name: isinstance(name, str))

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "ReadOptions":
        known, values = {option.name: option.metadata for option in fields(cls)}, dict[str, Any]()
        for name, value in given.items():
            if name not in known:
                hint = did_you_mean(name, known) or f" The options are {listed(list(known), 20)}."
                raise PylmTypeError(f"There is no option '{name}' for reading files.{hint}")
            value = [value] if name in ("na_strings", "text") and isinstance(value, str) else value
            value = "\t" if name == "sep" and value == r"\t" else value  # as it arrives from a shell
            with suppress(LookupError, TypeError):
                if value is None or known[name]["test"](value):
                    values[name] = value
            if name not in values:
                raise PylmValueError(f"{name} must be {known[name]['expected']}, not {value!r}.")
        return cls(**values)

    def allow_only(self, allowed: Collection[str], kind_of_file: str) -> None:
        for name, value in vars(self).items():
            if name not in allowed and value is not None:
                raise PylmValueError(f"{name}= does not apply to {kind_of_file}. Leave it out.")


DELIMITED_OPTIONS = vars(ReadOptions()).keys() - {"sheet", "object"}
WORKBOOK_OPTIONS = vars(ReadOptions()).keys() - {"sep", "quote", "encoding", "fill", "object"}
