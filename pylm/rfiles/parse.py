"""The bytes that R's `serialize` writes, as objects. Nothing in them is ever run.

The layout is that of "R Internals", section 1.8. What it leaves out (byte code, compact vectors)
can be seen with `serialize(x, NULL, ascii = TRUE)`.
"""

import io
import re
import struct
from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from pylm.errors import PylmError, PylmValueError
from pylm.printing.numbers import is_na, number_label
from pylm.rfiles.objects import (
    HAS_ATTRIBUTES,
    HAS_TAG,
    LATIN1,
    NA_DOUBLE_BITS,
    NA_INTEGER,
    NULL,
    UTF8,
    Kind,
    RObject,
)

MOST_DEPTH = 100_000  # R nests a formula once for each term
_OBJECT_BYTES, _MEMBER_BYTES, _STRING_BYTES = 300, 200, 64  # roughly what each takes in memory
_TYPES = {Kind.LOGICAL: "i4", Kind.INTEGER: "i4", Kind.DOUBLE: "f8", Kind.COMPLEX: "c16", Kind.RAW: "u1"}
_STRING = int(Kind.STRING)  # quicker to reach, for millions of strings
_CELLS = (Kind.PAIRLIST, Kind.CALL, Kind.DOTS)
_CELLS_WITH_ATTRIBUTES = (Kind.PAIRLIST_WITH_ATTRIBUTES, Kind.CALL_WITH_ATTRIBUTES)
_CONSTANTS: dict[int, RObject] = {
    kind: NULL if kind == Kind.NULL else RObject(kind)
    for kind in Kind
    if kind in (Kind.BASE_ENVIRONMENT, Kind.EMPTY_ENVIRONMENT) or Kind.BASE_NAMESPACE <= kind <= Kind.NULL
}
_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))

# A step yields the steps for the objects inside it, and is sent their results.
Step = Generator[Any, RObject, RObject]
Decoder = Callable[[int, bytes | None], str | None]


class _Binary:
    def __init__(self, content: bytes, start: int, order: str) -> None:
        self._content, self._at, self._order = content, start, order
        self._one = struct.Struct(f"{order}i").unpack_from

    def integer(self) -> int:
        self._at += 4
        return int(self._one(self._content, self._at - 4)[0])

    def array(self, length: int, dtype: str) -> np.ndarray:
        values = np.frombuffer(self._content, self._order + dtype, length, self._at)
        self._at += values.nbytes
        return values

    def text(self, length: int) -> bytes:
        return self.array(length, "u1").tobytes()

    def strings(self, count: int, decoded: Decoder) -> list[str | None]:
        """A string that comes again is decoded once, and then shared."""
        content, at, integer = self._content, self._at, self._one
        known: dict[bytes, str | None] = {}
        found = []
        for _ in range(count):
            (length,) = integer(content, at + 4)
            whole = content[at : (at := at + 8 + length if length > 0 else at + 8)]
            if whole not in known:
                known[whole] = decoded(integer(whole)[0], None if length < 0 else whole[8:])
            found.append(known[whole])
        if at > len(content):
            raise EOFError
        self._at = at
        return found


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 8) if escape[1] else _ESCAPES.get(escape[2][0], escape[2][0])])


class _Ascii:
    def __init__(self, content: bytes, start: int) -> None:
        self._lines = io.BytesIO(content)
        self._lines.seek(start)

    def _line(self) -> bytes:
        if not (line := self._lines.readline()).endswith(b"\n"):
            raise EOFError
        return line.rstrip(b"\r\n")

    def integer(self) -> int:
        return NA_INTEGER if (line := self._line()) == b"NA" else int(line)

    def _double(self) -> float:
        if (line := self._line()) == b"NA":
            return struct.unpack("d", struct.pack("Q", NA_DOUBLE_BITS))[0]
        return float.fromhex(line.decode()) if b"x" in line else float(line)

    def array(self, length: int, dtype: str) -> np.ndarray:
        if dtype == "c16":
            return self.array(2 * length, "f8").view(dtype)
        read = {"i4": self.integer, "f8": self._double, "u1": lambda: int(self._line(), 16)}[dtype]
        return np.fromiter((read() for _ in range(length)), dtype)

    def text(self, length: int) -> bytes:
        return re.sub(rb"\\(?:([0-7]{3})|(.))", _unescaped, self._line())[:length]

    def strings(self, count: int, decoded: Decoder) -> list[str | None]:
        heads = ((self.integer(), self.integer()) for _ in range(count))
        return [decoded(flags, None if length < 0 else self.text(length)) for flags, length in heads]


def _number_labels(numbers: np.ndarray, penalty: int) -> list[str | None]:
    """R's `as.character` of numbers, with its option `scipen` as the penalty."""
    if numbers.dtype.kind == "i":
        return [None if number == NA_INTEGER else str(number) for number in numbers.tolist()]

    def label(number: float) -> str | None:
        if not np.isfinite(number):
            return None if is_na(number) else number_label(number)
        rounded = float(f"{number:.15g}") + 0.0
        fixed = np.format_float_positional(rounded, trim="-")
        scientific = np.format_float_scientific(rounded, trim="-")
        return scientific if len(fixed) > len(scientific) + penalty else fixed

    return list(map(label, numbers.tolist()))


class _Unserializer:
    def __init__(self, stream: _Binary | _Ascii, most_bytes: int) -> None:
        self._stream, self._most_bytes = stream, most_bytes
        self._room = self._room_for_compact = most_bytes
        self._shared: list[RObject] = []
        version, _writer, _oldest_reader = (stream.integer() for _ in range(3))
        if version not in (2, 3):
            raise PylmValueError(f"it is in version {version} of R's format. Save it with version = 3.")
        self._encoding = stream.text(self._length()).decode() if version == 3 else "utf-8"

    def whole(self) -> RObject:
        """Runs the steps on a stack of its own, since objects nest more deeply than Python's calls may."""
        steps = [self._object()]
        result: Any = None
        while steps:
            try:
                steps.append(steps[-1].send(result))
                result = None
            except StopIteration as done:
                steps.pop()
                result = done.value
            if len(steps) > MOST_DEPTH:
                raise PylmValueError(f"its objects are nested more than {MOST_DEPTH:,} deep.")
        return result

    def _spend(self, n_bytes: int) -> None:
        self._room -= n_bytes
        if self._room < 0:
            raise PylmValueError(f"it {self._too_large()}")

    def _too_large(self) -> str:
        return (
            f"would take more than {self._most_bytes // 2**20:,} MB, the limit for a file of this size. "
            "If it is real data, save it with version = 2 and compress = FALSE."
        )

    def _length(self) -> int:
        if (length := self._stream.integer()) == -1:
            length = self._stream.integer() << 32 | self._stream.integer() % 2**32
        if length < 0:
            raise ValueError("a negative length")
        return length

    def _strings(self, length: int) -> list[str | None]:
        self._spend(8 * length)
        return self._stream.strings(length, self._decoded)

    def _decoded(self, flags: int, content: bytes | None) -> str | None:
        if flags & 0xFF != _STRING:
            raise ValueError("a string is expected")
        if content is None:
            return None
        try:
            return content.decode("cp1252" if flags & LATIN1 else "utf-8" if flags & UTF8 else self._encoding)
        except (UnicodeError, LookupError):
            # As R prints them, and distinct strings stay distinct.
            return content.decode("utf-8", "backslashreplace")

    def _object(self, flags: int | None = None) -> Step:
        stream = self._stream
        flags = stream.integer() if flags is None else flags
        if flags & 0xFF == Kind.REFERENCE:
            return self._shared[(flags >> 8 or stream.integer()) - 1]
        if flags & 0xFF in _CONSTANTS:
            return _CONSTANTS[flags & 0xFF]
        self._spend(_OBJECT_BYTES)
        item = RObject(kind := Kind(flags & 0xFF))
        if kind in (*_CELLS, Kind.FUNCTION, Kind.PROMISE):
            return (yield from self._cells(item, flags))
        if kind in _TYPES:
            item.value = stream.array(self._length(), _TYPES[kind])
        elif kind == Kind.CHARACTER:
            item.value = self._strings(self._length())
        elif kind in (Kind.LIST, Kind.EXPRESSION):
            item.value = yield from self._several(self._length())
        elif kind == Kind.SYMBOL:
            item.value = self._strings(1)[0]
            self._shared.append(item)
        elif kind == Kind.ENVIRONMENT:
            self._shared.append(item)
            stream.integer()  # whether it is locked
            enclosure, frame, table, _attributes = yield from self._several(4)
            item.value = enclosure, {k: v for part in (frame, *table.value) for k, v in part.members.items()}
        elif kind in (Kind.PACKAGE, Kind.NAMESPACE, Kind.EXTERNAL):
            self._shared.append(item)
            stream.integer()
            self._strings(self._length())
        elif kind in (Kind.POINTER, Kind.WEAK_REFERENCE):
            self._shared.append(item)
            yield from self._several(2 if kind == Kind.POINTER else 0)
        elif kind in (Kind.BUILTIN, Kind.SPECIAL):
            item.kind, item.value = Kind.FUNCTION, stream.text(self._length())
        elif kind == Kind.STRING:
            item.value = None if (length := stream.integer()) < 0 else stream.text(length)
        elif kind == Kind.BYTE_CODE:
            stream.integer()  # the number of repeated calls
            yield self._past_byte_code()
        elif kind == Kind.COMPACT:
            about, state, attributes = yield from self._several(3)
            return RObject(*self._written_out(about.value[0].value, state), attributes.members)
        elif kind != Kind.S4:
            raise ValueError(f"an object of type {kind}")
        if flags & HAS_ATTRIBUTES:
            item.attributes = (yield self._object()).members
        return item

    def _several(self, count: int) -> Generator[Any, RObject, list[RObject]]:
        self._spend(_MEMBER_BYTES * count)
        items = []
        for _ in range(count):
            items.append((yield self._object()))
        return items

    def _cells(self, item: RObject, flags: int) -> Step:
        """A chain of pairs, flat. A last cell that is neither a pair nor NULL becomes one more item."""
        item.value = []
        tags: list[str | None] = []
        while not tags or (item.kind in _CELLS and flags & 0xFF in _CELLS):
            self._spend(16)
            attributes = (yield self._object()) if flags & HAS_ATTRIBUTES else NULL
            item.attributes = item.attributes if tags else attributes.members
            tag = (yield self._object()) if flags & HAS_TAG else NULL
            tags.append(tag.value if tag.kind == Kind.SYMBOL else None)
            item.value.append((yield self._object()))
            flags = self._stream.integer()
        if last := (yield self._object(flags)):
            item.value.append(last)
        item.tags = tags
        return item

    def _past_byte_code(self) -> Step:
        """Byte code is of no use here, but later objects may refer to the symbols in it."""
        stream = self._stream
        yield self._object()
        pending = self._length()  # its constants, and then the two halves of each pair among them
        while pending:
            self._spend(16)
            pending, kind = pending - 1, stream.integer()
            if kind == Kind.TO_BE_REPEATED:
                _position, kind = stream.integer(), stream.integer()
            if kind == Kind.REPEAT:
                stream.integer()
            elif kind == Kind.BYTE_CODE:
                yield self._past_byte_code()
            elif kind in (Kind.PAIRLIST, Kind.CALL, *_CELLS_WITH_ATTRIBUTES):
                yield from self._several(1 + (kind in _CELLS_WITH_ATTRIBUTES))  # these, and the tag
                pending += 2
            else:
                yield self._object()
        return NULL

    def _written_out(self, form: str, state: RObject) -> tuple[Kind, Any]:
        """A compact vector in full, or else the reason why not, so that other objects can still be read."""
        is_sequence = form in ("compact_intseq", "compact_realseq")
        if not (is_sequence or form == "deferred_string" or form.startswith("wrap_")):
            return Kind.COMPACT, f"is stored in a package's own form ({form}). Save it with version = 2."
        inner = state if is_sequence else state.value[0]
        if form.startswith("wrap_") or inner.kind == Kind.COMPACT:
            return inner.kind, inner.value
        n_bytes = 8 * abs(int(state.value[0])) if is_sequence else _STRING_BYTES * len(inner.value)
        if n_bytes > self._room_for_compact:
            return Kind.COMPACT, self._too_large()
        self._room_for_compact -= n_bytes
        if not is_sequence:
            return Kind.CHARACTER, _number_labels(inner.value, int(state.value[1].value[0]))
        length, start, step = map(int, state.value)
        kind = Kind.INTEGER if form == "compact_intseq" else Kind.DOUBLE
        return kind, np.arange(start, start + length * step, step, dtype=_TYPES[kind])


def parse(content: bytes, most_bytes: int) -> dict[str, RObject]:
    """The objects of a workspace by name, or the one object of an .rds file under the name "".

    `most_bytes` bounds what the file's objects may grow to. Messages end a sentence that names the file.
    """
    header = re.match(rb"(RD[XAB][23]\r?\n)?([XAB])\r?\n", content)
    if header is None:
        raise PylmValueError("it was not written by R's saveRDS() or save(), or it is damaged.")
    start, layout = header.end(), header[2]
    order = "<" if content[start : start + 1] != b"\0" else ">"  # the version comes first, and is small
    try:
        stream = _Ascii(content, start) if layout == b"A" else _Binary(content, start, order)
        item = _Unserializer(stream, most_bytes).whole()
    except PylmError:
        raise
    except (
        EOFError,
        struct.error,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
    ) as error:
        raise PylmValueError(f"it is truncated or damaged ({error!r:.100}).") from error
    return item.members if header[1] else {"": item}
