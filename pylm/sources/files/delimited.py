"""Delimited text, read in blocks of whole rows so that memory stays bounded."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, read_csv

from pylm.errors import warn
from pylm.sizes import SIZES
from pylm.sources.files.dialect import find_dialect
from pylm.sources.files.layout import HEAD_ROWS, SKIP_HINT, RawCells, Row, find_layout, is_note, warn_of_rows
from pylm.sources.files.numerals import numeral
from pylm.sources.files.options import DELIMITED_OPTIONS, ReadOptions
from pylm.sources.files.source import Source
from pylm.sources.files.totals import observations, table_of_rows

MOST_ROW_CHARACTERS = 2**22
MOST_COLUMNS = 50_000
_FEWEST_BLOCK_ROWS = 5_000
_HEAD_CHARACTERS = 2**18
_OTHER_FORMAT = re.compile(r'\s*(<[?!]|<[a-z]+( \w+=|>\s*<)|[\[{]\s*(\{|"[^"\n]*"\s*:)|%PDF)|ARROW1')
_COMMENTS = re.compile(r"(#([ \t#=*-].*)?\n+)+(?=#([ \t#=*-].*)?\n)")  # less the last, which may hold names
# Among more code pages, the few accents of a table are too little to choose by.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ENCODING_SAMPLE = 2**20
_NOT_TEXT = 'it is not {} text, nor a known format. If it is text, name its encoding=, such as "cp1252".'
_TOO_LONG = "Put quotes around a field that holds the separator, or use sep= or skip= to find the header."
_TOO_SHORT = (
    "The file may be truncated. fill=True reads absent fields as missing, and nrows= stops above. "
    "If this line is the header, use skip=."
)


def _encoding_of(source: Source) -> str:
    import chardet

    found = chardet.detect(
        source.head(_ENCODING_SAMPLE),
        max_bytes=_ENCODING_SAMPLE,
        include_encodings=_ENCODINGS,
        compat_names=False,
        no_match_encoding="utf-8",
    )["encoding"]
    if found == "cp1252":
        warn(f"Read {source.label} as Western European text (cp1252). If it is not, name its encoding=.")
    return "utf-8" if found in (None, "ascii") else str(found)


class DelimitedFile(RawCells):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        options.allow_only(DELIMITED_OPTIONS, "a text file")
        self.source, self._options, self._lines_above = source, options, options.skip or 0
        self._encoding = options.encoding or _encoding_of(source)
        with self._text() as stream:
            head = self._lines(stream, _HEAD_CHARACTERS) + self._lines(stream) + self._lines(stream)
        if _OTHER_FORMAT.match(head):
            raise source.error("it is not a delimited table. Save it as CSV, Parquet, Excel or R data.")
        if re.search("\0[^\0]\0[^\0]\0|[\2-\7]", head[:100]):
            raise source.error(_NOT_TEXT.format(self._encoding))
        if hint := re.match(r'"?sep=([ -~\t])"?[,;]*\n', head):  # Excel's way to state the separator
            head, self._lines_above = head[hint.end() :], self._lines_above + 1
            options = replace(options, sep=options.sep or hint[1])
        if options.skip is None and (comments := _COMMENTS.match(head)):
            warn_of_rows([[comments[0].replace("\n", " ")]], "comments above the header", source, SKIP_HINT)
            head, self._lines_above = head[comments.end() :], self._lines_above + comments[0].count("\n")
        dialect = self._dialect = find_dialect(head, options)
        head, self.sep = dialect.standardised(head), dialect.sep
        numbered = list(islice(self._rows(head, self._lines_above), HEAD_ROWS))
        rows = [row for _, row in numbered]
        if max(map(len, rows), default=0) > MOST_COLUMNS:
            raise source.error(f"a line has more than {MOST_COLUMNS:,} fields, which is the limit.")
        if options.skip is None and re.match(r'"[^"\n]*"\n"[^"\n]*"[ \t]"[^"\n]*"\n', head):
            options = replace(options, skip=0)  # write.table's one column, whose name would pass for a title
        layout = self.layout = find_layout(rows, options, source)
        start = layout.first_data_row
        quoted = dialect.quoted_fields(head, start)
        self.quoted = [name for name, at in zip(layout.names, layout.fields, strict=True) if at in quoted]
        self._lines_above = numbered[start - 1][0] if start else self._lines_above
        row_size = len(head) // max(1, head.count("\n"))
        usual_size = max(SIZES.chunk_characters, _FEWEST_BLOCK_ROWS * row_size)
        self._block_size = min(usual_size, SIZES.chunk_rows * row_size, 4 * SIZES.chunk_characters)

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        """The file as text with one kind of line end, from below the lines to pass over."""
        encoding = re.sub(r"(?i)^utf[-_]?8$", "utf-8-sig", self._encoding)
        try:
            with self.source.open() as binary, io.TextIOWrapper(binary, encoding) as stream:
                all(self._lines(stream) for _ in range(self._lines_above))
                yield stream
        except UnicodeError as error:
            raise self.source.error(_NOT_TEXT.format(self._encoding)) from error

    def _lines(self, stream: TextIO, size: int = 0) -> str:
        """So many characters, and the rest of their line."""
        text, rest = stream.read(size), stream.readline(MOST_ROW_CHARACTERS)
        if len(rest) == MOST_ROW_CHARACTERS:
            raise self.source.error(f"a line has over {MOST_ROW_CHARACTERS:,} characters, the limit.")
        return text + rest

    def blocks(self) -> Iterator[pa.Table]:
        lines_above, wanted, is_first, rest = self._lines_above, self._options.nrows, True, ""
        margin = min(self._block_size, _HEAD_CHARACTERS)  # keeps a footer with the rows above it
        with self._text() as stream:
            while is_first or (rest and wanted != 0):
                text, rest = rest + self._lines(stream, self._block_size), self._lines(stream, margin)
                if len(rest) < margin:
                    text, rest = f"{text}{rest}\n", ""
                text = self._dialect.standardised(text)
                end = self._dialect.end_of_rows(text)
                rows = text[:end].encode()
                table = self._parse(rows, lines_above, wanted)
                lines_above += int(np.count_nonzero(np.frombuffer(rows, np.uint8) == ord("\n")))
                if len(text) - end > MOST_ROW_CHARACTERS * bool(rest) and len(table) < (wanted or 2**63):
                    raise self.source.error(
                        f"the quote that opens on line {lines_above + 1} is never closed. The file may be "
                        'truncated. If its quotes are ordinary characters, use quote="".'
                    )
                table = observations(table, wanted, is_first, not rest, self._options.totals, self.source)
                self.source.check_unchanged()
                yield table
                rest, is_first, wanted = text[end:] + rest, False, wanted and wanted - len(table)

    def _parse(self, rows: bytes, lines_above: int, most: int | None) -> pa.Table:
        quote, names = self._dialect.quote, [str(field) for field in range(self.layout.width)]
        reading = pa.csv.ReadOptions(column_names=names, block_size=MOST_ROW_CHARACTERS)
        has_quotes = quote.encode() in rows
        fields = ParseOptions(delimiter=self.sep, quote_char=quote or False, newlines_in_values=has_quotes)
        as_text = ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
        try:
            return read_csv(pa.BufferReader(rows), reading, fields, as_text)
        except pa.ArrowInvalid:
            return table_of_rows(list(islice(self._even_rows(rows.decode(), lines_above), most)), len(names))

    def _even_rows(self, text: str, lines_above: int) -> Iterator[Row]:
        """The slow way through a block whose rows differ in length, which names a faulty line."""
        width, last_field = self.layout.width, max(self.layout.fields, default=0)
        last, after_gap = list[str](), False
        for line, row in self._rows(text, lines_above):
            is_uneven = "".join(row[width:]).strip() or (len(row) <= last_field and not self._options.fill)
            is_aside = is_uneven and after_gap and any(map(numeral, last)) and not any(map(numeral, row))
            if after_gap := is_aside or not "".join(row).strip() or (len(row) != width and is_note(row)):
                warn_of_rows([row], "a note", self.source)
            elif is_uneven:
                found = f"line {line} has {len(row)} fields, not {width}: {self.sep.join(row)[:80]!r}."
                raise self.source.error(f"{found} {_TOO_LONG if len(row) > width else _TOO_SHORT}")
            else:
                yield (last := row + [""] * (width - len(row)))

    def _rows(self, text: str, lines_above: int) -> Iterator[tuple[int, Row]]:
        lines = io.StringIO(text, newline="\n")
        reader = csv.reader(lines, delimiter=self.sep, quotechar=self._dialect.quote or None)
        try:
            yield from ((lines_above + reader.line_num, row) for row in reader)
        except csv.Error as error:
            line = lines_above + reader.line_num
            raise self.source.error(f"line {line}: {error}. Look for an unclosed quote above it.") from error
