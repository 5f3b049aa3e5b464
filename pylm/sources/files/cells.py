"""Cells of text, one at a time or as Arrow columns."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# Missing among numbers, dates and logicals, but possibly a level among text. Signs get a warning.
MISSING_WORDS = (
    *("NA", "na", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "#NA", "<NA>"),
    *("NaN", "nan", "NAN", "NaT", "NULL", "null", "\\N", "."),
)
MISSING_SIGNS = ("?", "*", "**", "***", "..")
_FEW_CELLS = 1000
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\u00ad\u200b\ufeff]")
_NO_BREAK_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ")


def tidy_text(text: str) -> str:
    """Text without the differences that cannot be seen, which would split a level in two."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).translate(_NO_BREAK_SPACES).strip()


def tidy(cells: pa.Array) -> pa.Array:
    if pc.ascii_is_printable(cells).false_count:
        return map_distinct(cells, tidy_text, pa.string())
    return pc.ascii_trim_whitespace(cells)


@lru_cache(16)
def _lookup(marks: Sequence[str]) -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array(marks, pa.string()))


def without(cells: pa.Array, marks: tuple[str, ...]) -> pa.Array:
    """The cells with null in place of the marks."""
    if len(cells) > _FEW_CELLS:  # measuring them takes a tenth of the time of looking them up
        shortest = pc.min(pc.binary_length(cells)).as_py() or 0
        if all(len(mark.encode()) < shortest for mark in marks):
            return cells
    is_marked = pc.is_in(cells, options=_lookup(marks))
    return pc.if_else(is_marked, None, cells) if is_marked.true_count else cells


def map_distinct(cells: pa.Array, function: Callable[[str], Any], result_type: pa.DataType) -> pa.Array:
    encoded = cells.dictionary_encode()
    return pa.array(list(map(function, encoded.dictionary.to_pylist())), result_type).take(encoded.indices)


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")
