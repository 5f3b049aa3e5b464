"""Columns of cells as Arrow strings: tidying them, and pointing at a faulty one."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# Missing among numbers, dates and logicals, but possibly a level among text.
MISSING_MARKS = (
    *("NA", "na", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "#NA", "<NA>"),
    *("NaN", "nan", "NAN", "NaT", "NULL", "null", "\\N", "."),
)
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\u00ad\u200b\ufeff]")
_NO_BREAK_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ")


class CellProblem(Exception):
    """A cell that does not fit its column. The table adds the file, the column and the row."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(cell, problem)
        self.cell, self.problem = cell, problem


class Ambiguity(CellProblem):
    """A cell with two readings, which later rows may still settle."""


def tidy_text(text: str) -> str:
    """Text without the differences that cannot be seen, which would split a level in two."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).translate(_NO_BREAK_SPACES).strip()


def tidy(cells: pa.Array, na_strings: Sequence[str]) -> pa.Array:
    """Tidy cells, with null for the missing ones."""
    if pc.all(pc.ascii_is_printable(cells)).as_py():
        cells = pc.ascii_trim_whitespace(cells)
    else:
        cells = map_distinct(cells, tidy_text, pa.string())
    return without(cells, ["", *na_strings])


def without(cells: pa.Array, marks: Sequence[str]) -> pa.Array:
    is_marked = pc.is_in(cells, pa.array(marks, pa.string()))
    return pc.if_else(is_marked, None, cells) if is_marked.true_count else cells


def map_distinct(cells: pa.Array, function: Callable[[str], Any], result_type: pa.DataType) -> pa.Array:
    encoded = cells.dictionary_encode()
    results = pa.array([function(cell) for cell in encoded.dictionary.to_pylist()], result_type)
    return results.take(encoded.indices)


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def first(cells: pa.Array, mask: pa.Array) -> str:
    return str(cells[pc.index(mask, True).as_py()].as_py())


def check_all_read(cells: pa.Array, values: pa.Array, problem: str) -> None:
    if values.null_count > cells.null_count:
        raise CellProblem(first(cells, pc.and_(values.is_null(), cells.is_valid())), problem)
