"""A local file's bytes, decompressed, and the format that they show."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import IO, Any

from pylm.errors import PylmFileNotFoundError, PylmTypeError, PylmValueError, did_you_mean, listed

PathOrFile = str | os.PathLike[str] | IO[bytes]

# A compressed file may expand to the larger of these two. Real tables shrink 3 to 30 times.
MOST_EXPANSION = 200
ALWAYS_ALLOWED_BYTES = 256 * 2**20

_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "rfiles": rb"RD[XAB][23]\r?\n|[XB]\n[\x00\x02\x03]\x00\x00|A\r?\n[23]\r?\n\d{6}\r?\n\d{6}\r?\n",
    "statistical": rb"<stata_dta>|[f-s][\x01\x02]\x01|\$FL[23]|\x00{12}\xc2\xea\x81|HEADER RECORD\*{7}LIB",
}
_OPENERS: list[tuple[bytes, Any]] = [
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh\d(1AY&SY|\x17rE8)", bz2.open),
    (rb"\xfd7zXZ", lzma.open),
    (rb"\x28\xb5\x2f\xfd", lambda file: import_module("pyarrow").CompressedInputStream(file, "zstd")),
]
_FORMAT_OF_SUFFIX = {".parquet": "parquet", ".rds": "rfiles", ".rdata": "rfiles", ".rda": "rfiles"}


class Source:
    """A file that can be read from its start any number of times."""

    def __init__(self, path: PathOrFile) -> None:
        if isinstance(path, str | os.PathLike):
            self.label = f"'{os.fspath(path)}'"
            self.path = os.path.abspath(os.path.expanduser(path))
            _check_exists(self.path, os.fspath(path))
            if not os.path.isfile(self.path):  # a pipe, which gives its bytes only once
                with open(self.path, "rb") as pipe:
                    self.path = self._copy_of(pipe)
        elif hasattr(path, "read") and isinstance(path.read(0), bytes):
            self.label, self.path = "the input", self._copy_of(path)
        else:
            raise PylmTypeError(f"Give a path or a file opened in binary mode, not {type(path).__name__}.")
        self._stamp, self._expanded = self._current_stamp(), ""
        self.most_bytes = max(ALWAYS_ALLOWED_BYTES, MOST_EXPANSION * self._stamp[0])

    def _copy_of(self, stream: IO[bytes]) -> str:
        with tempfile.NamedTemporaryFile(prefix="pylm-", delete=False) as copy:
            owner = os.getpid()  # a forked process must leave the file to its parent
            weakref.finalize(self, lambda: os.remove(copy.name) if owner == os.getpid() else None)
            shutil.copyfileobj(stream, copy)
        return copy.name

    def expanded_path(self) -> str:
        """A path to the decompressed bytes, for libraries that open files themselves."""
        with self.open() as stream:
            if not stream.seekable() and not os.path.exists(self._expanded):
                self._expanded = self._copy_of(stream)
        return self._expanded or self.path

    def _current_stamp(self) -> tuple[int, int, int]:
        _check_exists(self.path, self.path)
        status = os.stat(self.path)
        return status.st_size, status.st_mtime_ns, status.st_ino

    def check_unchanged(self) -> None:
        if self._current_stamp() != self._stamp:
            raise self.error("it changed after it was first opened. Start again once it is complete.")

    def error(self, problem: str) -> PylmValueError:
        return PylmValueError(f"Cannot read {self.label}: {problem}")

    def damaged(self, cause: BaseException) -> PylmValueError:
        return self.error(f"the file is truncated or damaged ({str(cause)[:200] or type(cause).__name__}).")

    def check_expansion(self, size: int) -> None:
        if size > self.most_bytes:
            raise self.error(f"it expands to more than {MOST_EXPANSION} times its size. Store it unpacked.")

    def format(self) -> str:
        """The module that reads the file. Content decides, since standard input has no name."""
        if not (start := self.head(64)):
            raise self.error("it is empty.")
        by_suffix = _FORMAT_OF_SUFFIX.get(os.path.splitext(self.path)[1].lower(), "delimited")
        return next((name for name, sign in _SIGNATURES.items() if re.match(sign, start)), by_suffix)

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def content(self) -> bytes:
        with self.open() as stream:
            return b"".join(iter(lambda: stream.read(2**24), b""))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        self.check_unchanged()
        try:
            with ExitStack() as stack:
                file = stack.enter_context(open(self.path, "rb"))
                expanded = self._decompressed(file, stack)
                yield io.BufferedReader(_Limited(stack.enter_context(expanded), self)) if expanded else file
        except PermissionError as error:
            raise self.error("permission is denied.") from error
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise self.damaged(error) from error

    def _decompressed(self, file: io.BufferedReader, stack: ExitStack) -> Any:
        if file.peek(4).startswith(b"PK\x03\x04"):
            return self._only_member(stack.enter_context(zipfile.ZipFile(self.path)))
        return next((opener(file) for start, opener in _OPENERS if re.match(start, file.peek(10))), None)

    def _only_member(self, archive: zipfile.ZipFile) -> IO[bytes] | None:
        """The one file in a zip archive, or None when the archive is itself a workbook."""
        if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
            return None
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.[^./]", name)]
        if len(names) != 1:
            raise self.error(f"the archive holds {len(names)} files ({listed(names)}). Unpack the table.")
        try:
            return archive.open(names[0])
        except RuntimeError as error:
            raise self.error("the archive is encrypted or packed in an unusual way. Unpack it.") from error


class _Limited(io.RawIOBase):
    """A decompressing stream that stops at the source's limit."""

    def __init__(self, stream: IO[bytes], source: Source) -> None:
        self._stream, self._source, self._given = stream, source, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._given += len(data)
        self._source.check_expansion(self._given)
        buffer[: len(data)] = data
        return len(data)


def _check_exists(path: str, as_given: str) -> None:
    if re.match(r"\w\w+://", as_given):
        raise PylmValueError(f"Only local files are read. Download '{as_given}' first.")
    if os.path.isdir(path):
        raise PylmValueError(f"'{as_given}' is a folder. Name a file in it.")
    if not os.path.exists(path):
        folder, name = os.path.split(path)
        neighbours = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
        raise PylmFileNotFoundError(f"There is no file '{as_given}'.{did_you_mean(name, neighbours)}")
