"""The files of Stata, SPSS and SAS, through pyreadstat."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyreadstat

from pylm.sources.chunks import Chunk, to_series
from pylm.sources.files.options import ReadOptions
from pylm.sources.files.source import Source
from pylm.sources.files.table import TableFile

_READERS = {b"$FL": "read_sav", b"HEA": "read_xport", b"\0\0\0": "read_sas7bdat"}


class StatisticalFile(TableFile):
    """A column is read whole, since only all its values tell whether it is a factor."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        options.allow_only(("encoding",), "a Stata, SPSS or SAS file")
        super().__init__(source)
        self._reader, self._encoding = _READERS.get(source.head(3), "read_dta"), options.encoding
        self._kept: dict[str, pd.Series] = {}
        self.names = list(self._read(metadataonly=True)[1].column_names)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}

    def _read(self, **arguments: Any) -> tuple[Any, Any]:
        path = self.source.expanded_path()
        try:
            return getattr(pyreadstat, self._reader)(path, encoding=self._encoding, **arguments)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
            if isinstance(error, UnicodeError) or "encoding" in str(error):
                raise self.source.error(
                    'its text is not in the encoding that it states. Name one, such as encoding="cp1252".'
                ) from error
            raise self.source.damaged(error) from error

    def _chunks(self, positions: list[int]) -> Iterator[Chunk]:
        names = [self.names[position] for position in positions]
        counted = names or self.names[:1]
        if unread := [name for name in dict.fromkeys(counted) if name not in self._kept]:
            frame, about = self._read(usecols=unread)
            labels = about.variable_value_labels
            self._kept |= {name: _column(frame[name], labels.get(name, {})) for name in unread}
        self.source.check_unchanged()
        rows = pd.RangeIndex(len(self._kept[counted[0]]))
        yield Chunk(names, [self._kept[name] for name in names].copy, rows)


def _column(stored: pd.Series, labels: dict[Any, str]) -> pd.Series:
    values = pa.array(stored, from_pandas=True)
    if pa.types.is_integer(values.type) or pa.types.is_null(values.type):
        values = values.cast(pa.float64())  # as haven reads them
    if pa.types.is_time(values.type):
        values = values.cast(pa.time64("us")).cast(pa.int64()).cast(pa.duration("us"))
    column = to_series(values)
    is_text = pd.api.types.is_string_dtype(column.dtype)
    if is_text and "" not in labels:
        column = column.mask(column == "")
    # Stata's missing codes .a to .z have labels too, under their letters.
    codes = sorted(code for code in labels if isinstance(code, str) == is_text and code == code)
    if not codes or not column.dropna().isin(codes).all():
        return column
    return pd.Series(pd.Categorical(column.map(labels), list(dict.fromkeys(labels[code] for code in codes))))
