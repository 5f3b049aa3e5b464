"""What every format offers: its column names, and chosen columns whole or in chunks."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from pylm.errors import PylmValueError, did_you_mean, listed
from pylm.sources.chunks import Chunk
from pylm.sources.files.source import Source


class TableFile(ABC):
    """A data file whose columns are read, and checked, only when asked for."""

    names: list[str]
    file_starts: Sequence[int] = (0,)  # the first row of each file that the table is made of
    n_rows: int | None = None  # if it is known yet
    schema: Any = None  # if the file states one: equal schemas mean equal types

    def __init__(self, source: Source) -> None:
        self.source = source

    def read(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The given columns, or all, as one frame that can be edited."""
        frames = [chunk.frame() if isinstance(chunk, Chunk) else chunk for chunk in self.chunks(columns)]
        return frames[0].copy() if len(frames) == 1 else pd.concat(frames)

    def chunks(self, columns: Sequence[str] | None = None) -> Iterator[Chunk | pd.DataFrame]:
        """The rows of `read` in one read-only piece or more."""
        if columns is None:
            return self._chunks(list(range(len(self.names))))
        return self._chunks(self._positions([columns] if isinstance(columns, str) else columns))

    @abstractmethod
    def _chunks(self, positions: list[int]) -> Iterator[Chunk | pd.DataFrame]:
        """Pieces of the columns at these positions in `names`."""

    def _positions(self, columns: Sequence[str]) -> list[int]:
        counts, positions = Counter(self.names), {name: at for at, name in enumerate(self.names)}
        for name in columns:
            if name not in counts:
                hint = did_you_mean(str(name), self.names) or f" Its columns are {listed(self.names)}."
                raise PylmValueError(f"There is no column '{name}' in {self.source.label}.{hint}")
            if counts[name] > 1:
                raise self.source.error(f"{counts[name]} columns are named '{name}'. Rename one.")
        return [positions[name] for name in columns]


def check_same_columns(files: Sequence[tuple[Source, list[str]]]) -> None:
    first, names = files[0]
    for source, own in files:
        if differing := list((Counter(names) - Counter(own)) + (Counter(own) - Counter(names))):
            raise PylmValueError(
                f"{source.label} and {first.label} differ in the column(s) {listed(sorted(differing))}. "
                "Use a pattern that picks only the parts of one table."
            )
