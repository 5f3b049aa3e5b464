"""Blocks of Arrow columns, kept in memory while they are few and in a temporary file after that."""

import mmap
import tempfile
import weakref
from typing import IO

import pyarrow as pa

from pylm.errors import PylmValueError
from pylm.sizes import SIZES


class Spool:
    """The file has no name, so the system removes it however the process ends.

    It is read by mapping, which moves no shared position, so threads and forked processes can all read it.
    """

    def __init__(self) -> None:
        self._blocks: list[dict[str, pa.Array] | tuple[int, int]] = []
        self._bytes = 0
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return len(self._blocks)

    def append(self, columns: dict[str, pa.Array]) -> None:
        self._bytes += sum(column.get_total_buffer_size() for column in columns.values())
        try:
            self._blocks.append(
                columns if self._bytes <= SIZES.most_spooled_bytes else self._written(columns)
            )
        except OSError as error:
            raise PylmValueError(
                f"Cannot keep the parsed data in a temporary file ({error}). "
                "Free some space, or name another folder in the environment variable TMPDIR."
            ) from error

    def _written(self, columns: dict[str, pa.Array]) -> tuple[int, int]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="pylm-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = self._file.seek(-self._file.tell() % mmap.ALLOCATIONGRANULARITY, 1)
        batch = pa.record_batch(columns)
        with pa.ipc.new_stream(self._file, batch.schema) as writer:
            writer.write_batch(batch)
        self._file.flush()
        return start, self._file.tell() - start

    def __getitem__(self, number: int) -> dict[str, pa.Array]:
        block = self._blocks[number]
        if isinstance(block, dict):
            return block
        assert self._file is not None
        mapped = mmap.mmap(self._file.fileno(), block[1], access=mmap.ACCESS_READ, offset=block[0])
        batch = pa.ipc.open_stream(pa.py_buffer(mapped)).read_next_batch()
        return dict(zip(batch.schema.names, batch.columns, strict=True))
