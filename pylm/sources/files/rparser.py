"""`rdata`'s parser, taught the kinds of object that saved fits and workspaces hold and it lacks."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pylm.sources.files.source import Source

if TYPE_CHECKING:
    from rdata.parser import RData, RObject

MOST_SEQUENCE_LENGTH = 200_000_000
UTF8_FLAG = 8
_MOST_DEPTH = 60_000
_WEAK_REFERENCE, _RAW, _S4, _BASE, _PACKAGE, _NAMESPACE, _BASE_NAMESPACE = 23, 24, 25, 241, 248, 249, 250
_UNBOUND, _NULL, _CODE_LIST, _CODE_CALL = 252, 254, 239, 240
# pylm never looks inside these, so each is read as a known type that has the same layout.
_READ_AS = {_WEAK_REFERENCE: _S4, _RAW: _S4, _PACKAGE: _NAMESPACE, _BASE_NAMESPACE: _BASE, _UNBOUND: _NULL}


@cache
def _parser_for(layout: bytes) -> Any:
    from rdata.parser import _ascii, _binary, _parser, _xdr

    base: Any = {b"X": _xdr.ParserXDR, b"A": _ascii.ParserASCII, b"B": _binary.ParserBinary}[layout]
    without_flags = {kind.value for kind in _parser.BYTECODE_SPECIAL_SET}

    class Parser(base):
        flags: int | None = None  # of the next object, if they were read ahead

        def parse_int(self) -> int:
            flags, self.flags = self.flags, None
            return super().parse_int() if flags is None else flags

        def parse_R_object(self, references: Any = None, repeats: Any = None, info_int: Any = None) -> Any:
            if info_int in without_flags:
                return super().parse_R_object(
                    references, repeats, _CODE_CALL if info_int == _CODE_LIST else info_int
                )
            flags = self.parse_int()
            kind = flags & 0xFF
            if kind == _RAW and layout == b"A":
                for _ in zip(range(self.parse_int()), self.file, strict=False):
                    pass
            elif kind == _RAW:
                self.parse_string(self.parse_int())
            elif kind == _WEAK_REFERENCE:
                references.append(None)
            self.flags = flags - kind + _READ_AS.get(kind, kind)
            return super().parse_R_object(references, repeats, info_int)

    return Parser


def parse_serialized(content: bytes, source: Source) -> "RData":
    """The object in what R's `serialize` writes. Its first line names the layout."""
    layout, _, body = content.partition(b"\n")
    if layout.strip() not in (b"X", b"A", b"B"):
        raise source.error("it was not written by R's saveRDS() or save(), or it is damaged.")
    parser = _parser_for(layout.strip())(
        memoryview(body), expand_altrep=True, altrep_constructor_dict=_compact_vector_readers(source)
    )
    with warnings.catch_warnings(), _deep_recursion():
        warnings.filterwarnings("ignore", module="rdata")
        parsed = parser.parse_all()
    parser.check_complete()
    return parsed


@contextmanager
def _deep_recursion() -> Iterator[None]:
    """`rdata` recurses for each object of a workspace and each term of a formula."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _MOST_DEPTH))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _compact_vector_readers(source: Source) -> dict[bytes, Any]:
    """`rdata`'s readers for R's compact vectors, with a limit on their size and R's way with NA."""
    from rdata.parser import DEFAULT_ALTREP_MAP, RObjectType

    def sequence(name: bytes, state: "RObject") -> Any:
        length, start, step = (int(number) for number in state.value)
        if length > MOST_SEQUENCE_LENGTH:
            raise source.error(
                f"a sequence in it is longer than {MOST_SEQUENCE_LENGTH:,}, which is the limit."
            )
        kind, dtype = (RObjectType.INT, np.int32) if b"int" in name else (RObjectType.REAL, np.float64)
        values = np.arange(start, start + length * step, step, dtype=dtype)
        return replace(state.info, type=kind, attributes=False), values

    def numbers_as_strings(state: "RObject") -> Any:
        numbers, penalty = resolved(state.value[0]), int(resolved(state.value[1]).value[0])
        info = replace(numbers.info, type=RObjectType.CHAR, object=False, attributes=False, gp=UTF8_FLAG)
        labels = [_number_label(number, penalty) for number in numbers.value.tolist()]
        strings = [replace(numbers, info=info, value=label, attributes=None) for label in labels]
        return replace(info, type=RObjectType.STR, gp=0), strings

    return {
        **DEFAULT_ALTREP_MAP,
        **{name: partial(sequence, name) for name in (b"compact_intseq", b"compact_realseq")},
        b"deferred_string": numbers_as_strings,
        b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"],
    }


def _number_label(number: float | None, penalty: int) -> bytes | None:
    if number is None or np.isnan(number):
        return None
    if np.isinf(number):
        return b"Inf" if number > 0 else b"-Inf"
    rounded = float(f"{number:.15g}") + 0.0
    fixed = np.format_float_positional(rounded, trim="-")
    scientific = np.format_float_scientific(rounded, trim="-")
    return (scientific if len(fixed) > len(scientific) + penalty else fixed).encode()


def resolved(item: "RObject") -> "RObject":
    """The object itself, where the file has a reference to an earlier one."""
    return item if item.referenced_object is None else item.referenced_object
