"""Blocks of Arrow columns, kept in memory while they are few and in a temporary file after that."""

import mmap
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import numpy as np
import pyarrow as pa

from pylm.errors import PylmValueError
from pylm.sizes import SIZES


class Spool:
    """The file has no name, so the system removes it however the process ends.

    It is read by mapping, which moves no shared position, so threads and forked processes can all read it.
    """

    def __init__(self, most_in_memory: int) -> None:
        self._blocks: list[dict[str, pa.Array] | tuple[int, int]] = []
        self._room = most_in_memory
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return len(self._blocks)

    def append(self, columns: dict[str, pa.Array]) -> None:
        self._room -= sum(column.get_total_buffer_size() for column in columns.values())
        try:
            self._blocks.append(columns if self._room >= 0 else self._written(columns))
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


def spooled(arrays: Iterable[np.ndarray]) -> Callable[[], Iterator[np.ndarray]]:
    """Keep vectors of numbers, and give a function that goes through them again."""
    spool = Spool(SIZES.most_spooled_bytes // 4)
    for array in arrays:
        spool.append({"": pa.array(array)})
    return lambda: (spool[number][""].to_numpy() for number in range(len(spool)))
