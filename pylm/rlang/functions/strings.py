"""Functions of text. Each works on the distinct strings, not on the rows."""

import re
from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd

from pylm.errors import PylmValueError
from pylm.rlang.functions.vectors import repeated
from pylm.rlang.registry import Reach, r_function
from pylm.rlang.values import (
    Coded,
    Numeric,
    Text,
    Value,
    as_text,
    check_cells,
    check_label_count,
    doubles,
    logical,
    numbers,
    relabelled,
    text,
)

MAX_TEXT_SIZE = 200_000_000
_NOTHING, _FAR = text([""]), numbers(1e6)
# R's classes take in all alphabets, and those of RE2 only ASCII.
_CLASSES = {"alpha": r"\pL", "alnum": r"\pL\pN", "upper": r"\p{Lu}", "lower": r"\p{Ll}"}
_ESCAPES = {r"\w": r"[\pL\pN_]", r"\W": r"[^\pL\pN_]", r"\<": r"\b", r"\>": r"\b"}
_BRACKETS_OR_ESCAPE = re.compile(r"\[\^?\]?(?:\[:\w+:\]|[^\]])*+|\\.")


def _check_size(n_characters: int) -> None:
    if n_characters > MAX_TEXT_SIZE:
        raise PylmValueError(
            f"The result could pass {MAX_TEXT_SIZE:,} characters. Compute it first, and pass it as a column."
        )


def _each_string(change: Callable[[str], str], x: Value) -> Text:
    strings = as_text(x)
    return relabelled(strings, map(change, strings.levels))


_CHANGES: dict[str, Callable[[str], str]] = {
    "tolower": str.lower,
    "toupper": str.upper,
    "trimws": lambda label: label.strip(" \t\r\n"),
}
for _name, _change in _CHANGES.items():
    r_function(_name)(partial(_each_string, _change))


def _combinations(*columns: np.ndarray) -> tuple[Coded, list[list[Any]]]:
    """The rows as positions among the distinct combinations, and each column's values in those."""
    size = max(map(len, columns)) if all(map(len, columns)) else 0
    check_cells(size, len(columns))
    rows, columns = np.zeros(size, np.intp), tuple(repeated(column, size) for column in columns)
    for column in columns:
        rows = pd.factorize(rows * size + pd.factorize(column, use_na_sentinel=False)[0])[0]
    firsts = np.unique(rows, return_index=True)[1]
    check_label_count(len(firsts))
    check_cells(10 * len(firsts), len(columns))  # Python's objects are that much larger
    return Coded(rows, ()), [column[firsts].tolist() for column in columns]


@r_function("substr")
def substr(x: Value, start: Value, stop: Value) -> Text:
    strings = as_text(x)
    limits = (doubles(limit).ravel().clip(0, MAX_TEXT_SIZE) for limit in (start, stop))
    rows, distinct = _combinations(strings.codes, *limits)
    _check_size(len(distinct[0]) * max(map(len, strings.levels), default=0))
    return relabelled(
        rows,
        (
            None
            if code < 0 or np.isnan(first + last)
            else strings.levels[code][max(0, int(first) - 1) : int(last)]
            for code, first, last in zip(*distinct, strict=True)
        ),
    )


r_function("substring")(lambda text, first, last=_FAR: substr(text, first, last))


def _per_string(measure: Callable[[str], float], kind: str, x: Value) -> Numeric:
    strings = as_text(x)
    return Numeric(strings.per_row([measure(label) for label in strings.levels], np.nan, float), kind)


r_function("nchar")(partial(_per_string, len, "integer"))


@r_function("startsWith")
def starts_with(x: Value, prefix: str) -> Numeric:
    return _per_string(methodcaller("startswith", prefix), "logical", x)


@r_function("endsWith")
def ends_with(x: Value, suffix: str) -> Numeric:
    return _per_string(methodcaller("endswith", suffix), "logical", x)


@r_function("paste")
def paste(*values: Value, sep: str = " ") -> Text:
    if not values:
        return text([])
    # R also takes an empty vector as "", but here that is a column with no rows.
    parts = [_NOTHING if value is None else as_text(value) for value in values]
    rows, distinct = _combinations(*(part.codes for part in parts))
    labels = [(*part.levels, "NA") for part in parts]
    _check_size(len(distinct[0]) * sum(len(sep) + max(map(len, own)) for own in labels))
    pieces = (map(own.__getitem__, codes) for own, codes in zip(labels, distinct, strict=True))
    return relabelled(rows, map(sep.join, zip(*pieces, strict=True)))


r_function("paste0")(lambda *values: paste(*values, sep=""))


def _with_regex(
    function: str, strings: Text, pattern: str, ignore_case: bool, perl: bool, fixed: bool, **options: Any
) -> list[Any]:
    """Run one of Arrow's functions on the distinct strings. Its engine, RE2, takes linear time."""
    import pyarrow as pa
    import pyarrow.compute as pc

    regex = pattern
    if fixed:
        regex = "".join(f"\\x{{{ord(character):x}}}" for character in pattern)
    elif not perl:  # R's default patterns know the letters of every script, and RE2 and Perl only ASCII
        regex = _BRACKETS_OR_ESCAPE.sub(lambda found: _ESCAPES.get(found[0], found[0]), regex)
        for name, letters in _CLASSES.items():
            regex = regex.replace(f"[:{name}:]", letters)
    regex = f"(?i){regex}" if ignore_case and not fixed else regex
    try:
        return getattr(pc, function)(pa.array(strings.levels, pa.string()), regex, **options).to_pylist()
    except pa.ArrowException as error:
        raise PylmValueError(
            f"The pattern '{pattern[:60]}' cannot be used ({str(error)[:200]}). Look-arounds and "
            "back-references are not supported. For plain text, add fixed = TRUE."
        ) from None


@r_function("grepl")
def grepl(
    pattern: str, x: Value, ignore_case: bool = False, perl: bool = False, fixed: bool = False
) -> Numeric:
    strings = as_text(x)
    found = _with_regex("match_substring_regex", strings, pattern, ignore_case, perl, fixed)
    return logical(strings.per_row(found, False, bool))


@r_function("grep", reach=Reach.POSITION)
def grep(
    pattern: str, x: Value, ignore_case: bool = False, perl: bool = False, *, fixed: bool = False
) -> Numeric:
    return Numeric(np.flatnonzero(grepl(pattern, x, ignore_case, perl, fixed).stored) + 1, "integer")


def _substitute(
    every: bool,
    pattern: str,
    replacement: str,
    x: Value,
    ignore_case: bool = False,
    perl: bool = False,
    fixed: bool = False,
) -> Text:
    strings = as_text(x)
    _check_size(sum(len(label) + 1 for label in strings.levels) * (len(replacement) + 1))
    if perl and not fixed and re.search(r"\\[ULE]", replacement):
        raise PylmValueError("A replacement cannot change case. Use toupper() or tolower().")
    # R drops a backslash that stands before anything but a digit or another backslash.
    new = replacement.replace("\\", "\\\\") if fixed else re.sub(r"(\\[\\0-9])|\\", r"\1", replacement)
    options = {"replacement": new, "max_replacements": None if every else 1}
    replaced = _with_regex("replace_substring_regex", strings, pattern, ignore_case, perl, fixed, **options)
    return relabelled(strings, replaced)


r_function("sub")(partial(_substitute, False))
r_function("gsub")(partial(_substitute, True))
