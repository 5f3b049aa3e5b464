"""Reading one local data file as a table: delimited text, a workbook, Parquet, or a package's own."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import groupby
from typing import TYPE_CHECKING, Any

import pandas as pd

from pylm.sources.files.options import ReadOptions
from pylm.sources.files.source import PathOrFile, Source

if TYPE_CHECKING:
    from pylm.sources.files.table import TableFile

# By name, so that a format's libraries are loaded only when such a file is opened.
_READERS = {
    "delimited": "DelimitedFile",
    "parquet": "ParquetFile",
    "workbook": "Workbook",
    "rfiles": "RDataFile",
    "statistical": "StatisticalFile",
}


def open_tables(
    paths: Sequence[PathOrFile], if_untyped: Mapping[str, Any] | None = None, **options: Any
) -> list["TableFile"]:
    """Open the files of one table. Text files and workbooks that follow each other are typed as one.

    The options are those of `read`. `if_untyped` holds defaults for them that apply only to text and
    workbooks, whose columns have no stored type.
    """
    from pylm.sources.files.celltable import CellTable

    tables: list[TableFile] = []
    formats = [(source.format(), source) for source in map(Source, paths)]
    for is_untyped, run in groupby(formats, lambda pair: pair[0] in ("delimited", "workbook")):
        checked = ReadOptions.checked({**(if_untyped if if_untyped and is_untyped else {}), **options})
        files = [
            getattr(import_module(f"{__name__}.{module}"), _READERS[module])(source, checked)
            for module, source in run
        ]
        tables += [CellTable(files, checked)] if is_untyped else files
    return tables


def open_table(path: PathOrFile, **options: Any) -> "TableFile":
    return open_tables([path], **options)[0]


def read(
    path: PathOrFile,
    *,
    columns: Sequence[str] | None = None,
    sep: str | None = None,
    dec: str | None = None,
    quote: str | None = None,
    encoding: str | None = None,
    date_format: str | Mapping[str, str] | None = None,
    first_year: int | None = None,
    na_strings: Sequence[str] | None = None,
    text: Sequence[str] | None = None,
    skip: int | None = None,
    skip_under: int | None = None,
    nrows: int | None = None,
    header: bool | None = None,
    units_row: bool | None = None,
    row_names: bool | None = None,
    fill: bool | None = None,
    totals: str | None = None,
    sheet: str | int | None = None,
    object: str | None = None,
) -> pd.DataFrame:
    """Read a table from delimited text, Excel, Parquet, or the files of R, Stata, SPSS and SAS.

    Most files need no option. Where a file is ambiguous, the error names the one that settles it.

    Parameters
    ----------
    path : path or binary file
        A local file, which may be compressed with gzip, bzip2, xz, zstd or zip.
    columns : list of str
        The columns to read and check. By default, all.
    sep, dec, quote, encoding : str
        The separator ("" for runs of spaces), decimal mark, quote ("" for none) and encoding.
    date_format : str or dict
        A `strptime` format such as "%d/%m/%Y", or one for each named column.
    first_year : int
        Two-digit years fall in the hundred years that start with this one.
    na_strings : list of str
        Cells that mean missing, in place of "NA", "#N/A" and their like. An empty cell always does.
    text : list of str
        Columns to keep as text, whatever they look like.
    skip, skip_under, nrows : int
        The lines to pass over above the header, the rows to pass over under it, and the most rows to read.
    header, units_row, row_names : bool
        Whether there are column names, a row of units under them, and row names in the first column.
    fill : bool
        Read the absent fields of a short line as missing.
    totals : {"drop", "keep"}
        What to do with rows that look like totals.
    sheet : str or int
        A workbook's sheet, by name or counted from 1.
    object : str
        The data frame to take from an .RData file.

    Examples
    --------
    >>> import io
    >>> read(io.BytesIO(b"dose;gain\\n1;0,5\\n2;1,25\\n"))["gain"].tolist()
    [0.5, 1.25]
    """
    options = {name: value for name, value in locals().items() if name in vars(ReadOptions())}
    return open_table(path, **options).read(columns)
