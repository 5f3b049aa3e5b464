"""The options that settle what a file leaves open."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed

CELL_OPTIONS = (
    *("dec", "date_format", "na_strings", "text"),
    *("skip", "nrows", "header", "units_row", "row_names", "totals"),
)
DELIMITED_OPTIONS = (*CELL_OPTIONS, "sep", "quote", "encoding", "fill")


@dataclass(frozen=True)
class Options:
    """The options of `read`, checked. None leaves the choice to the reader."""

    sep: str | None = None
    quote: str | None = None
    encoding: str | None = None
    fill: bool | None = None
    dec: str | None = None
    date_format: str | Mapping[str, str] | None = None
    na_strings: Sequence[str] | None = None
    text: Sequence[str] | None = None
    skip: int | None = None
    nrows: int | None = None
    header: bool | None = None
    units_row: bool | None = None
    row_names: bool | None = None
    totals: str | None = None
    sheet: str | int | None = None
    object: str | None = None

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Options":
        known = [field.name for field in fields(cls)]
        values = {name: value for name, value in given.items() if value is not None}
        for name in ("na_strings", "text"):
            if isinstance(values.get(name), str):
                values[name] = [values[name]]
        if values.get("sep") == r"\t":  # as it arrives from a shell
            values["sep"] = "\t"
        for name, value in values.items():
            if name not in known:
                hint = did_you_mean(name, known) or f" The options are {listed(known, 20)}."
                raise PylmTypeError(f"There is no option '{name}' for reading files.{hint}")
            is_valid, expected = _validity(name, value)
            if not is_valid:
                raise PylmValueError(f"{name} must be {expected}, not {value!r}.")
        return cls(**values)

    def allow_only(self, allowed: Sequence[str], kind_of_file: str) -> None:
        for field in fields(self):
            if field.name not in allowed and getattr(self, field.name) is not None:
                raise PylmValueError(f"{field.name}= does not apply to {kind_of_file}. Leave it out.")


def _validity(name: str, value: Any) -> tuple[bool, str]:
    match name:
        case "sep":
            is_character = isinstance(value, str) and len(value) <= 1 and value.isascii()
            return is_character and value not in ("\n", "\r", '"', "\0"), 'one character, such as ";"'
        case "quote":
            return value in ('"', "'", ""), """'"', "'" or "" for none"""
        case "dec":
            return value in (".", ","), '"." or ","'
        case "totals":
            return value in ("drop", "keep"), '"drop" or "keep"'
        case "encoding":
            return _is_encoding(value), 'the name of an encoding, such as "cp1252"'
        case "skip" | "nrows":
            return type(value) is int and value >= 0, "a whole number, 0 or more"
        case "na_strings" | "text":
            is_list = isinstance(value, list | tuple)
            return is_list and all(isinstance(item, str) for item in value), "a list of strings"
        case "date_format":
            formats = value.values() if isinstance(value, Mapping) else [value]
            expected = 'a format such as "%d/%m/%Y", or a dict of them by column'
            return all(isinstance(item, str) and "%" in item for item in formats), expected
        case "sheet":
            return type(value) in (str, int), "a sheet's name, or its number counted from 1"
        case "object":
            return isinstance(value, str), "the name of a data frame"
    return isinstance(value, bool), "True or False"


def _is_encoding(name: Any) -> bool:
    try:
        return isinstance(codecs.encode("", name), bytes)
    except (LookupError, TypeError):
        return False
