"""Delimited text, read in blocks of whole rows so that memory stays bounded."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TextIO

import pyarrow as pa

from pylm.sources.files.celltable import CellTable, is_empty_row, table_of_rows, without_empty_rows
from pylm.sources.files.dialect import detect_dialect, detect_encoding
from pylm.sources.files.layout import HEAD_ROWS, find_layout, is_note
from pylm.sources.files.options import DELIMITED_OPTIONS, Options
from pylm.sources.files.source import Source
from pylm.sources.files.table import CHUNK_ROWS
from pylm.sources.files.totals import warn_of_note, without_summaries

MOST_ROW_CHARACTERS = 2**22
MOST_COLUMNS = 50_000
MOST_BLOCK_CHARACTERS = 2**25
# Small blocks reuse their memory, which halves the time. Wide tables need more, to have enough rows.
_USUAL_BLOCK_CHARACTERS, _FEWEST_BLOCK_ROWS = 2**23, 5_000
_HEAD_CHARACTERS = 2**18
_SAMPLE_CELLS = 2_000


class DelimitedFile(CellTable):
    def __init__(self, source: Source, options: Options) -> None:
        options.allow_only(DELIMITED_OPTIONS, "a text file")
        self._source = source
        self._encoding = options.encoding or detect_encoding(source)
        self._lines_above = options.skip or 0
        with self._text() as stream:
            head = self._whole_lines(stream, _HEAD_CHARACTERS) + self._line(stream) + self._line(stream)
        if re.match(r'\s*(<[?!]?\w+[^\n]*>|[\[{]\s*(\{|"[^"\n]*"\s*:)|%PDF)|ARROW1', head):
            raise source.error("it is not a delimited table. Save it as CSV, Parquet, Excel or R data.")
        if hint := re.match(r'"?sep=([ -~\t])"?[,;]*\n', head):  # Excel's way to state the separator
            head, self._lines_above = head[hint.end() :], self._lines_above + 1
            options = replace(options, sep=options.sep or hint[1])
        self._dialect = detect_dialect(head, options)

        rows, last_lines = [], [0]
        for line, row in islice(self._rows(self._dialect.standardised(head), self._lines_above), HEAD_ROWS):
            if len(row) > MOST_COLUMNS:
                raise source.error(f"line {line} has more than {MOST_COLUMNS:,} fields, which is the limit.")
            rows.append(row)
            last_lines.append(line - self._lines_above)
        if options.skip is None and re.match(r'"[^"\n]*"\n"[^"\n]*"[ \t]"[^"\n]*"\n', head):
            # One text column from write.table, whose name would pass for a title.
            options = replace(options, skip=0)
        layout = find_layout(rows, options, source)
        self._lines_above += last_lines[layout.first_data_row]
        row_size = len(head) // max(1, head.count("\n"))
        usual_size = max(_USUAL_BLOCK_CHARACTERS, _FEWEST_BLOCK_ROWS * row_size)
        self._block_size = min(usual_size, CHUNK_ROWS * row_size, MOST_BLOCK_CHARACTERS)
        sample = islice((cell for row in rows[layout.first_data_row :] for cell in row), _SAMPLE_CELLS)
        super().__init__(source, options, layout, sample, point_is_usual=self._dialect.sep != ";")

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        """The file as text with one kind of line end, from below the lines to pass over."""
        encoding = "utf-8-sig" if re.fullmatch(r"(?i)utf[-_]?8", self._encoding) else self._encoding
        try:
            with self._source.open() as binary, io.TextIOWrapper(binary, encoding) as stream:
                for _ in range(self._lines_above):
                    if not self._line(stream):
                        break
                yield stream
        except UnicodeError as error:
            raise self._source.error(
                f'not all of it is {self._encoding} text. Name its encoding, such as encoding="cp1252".'
            ) from error

    def _line(self, stream: TextIO) -> str:
        line = stream.readline(MOST_ROW_CHARACTERS)
        if len(line) == MOST_ROW_CHARACTERS:
            raise self._source.error(
                f"a line has over {MOST_ROW_CHARACTERS:,} characters, which is the limit."
            )
        return line

    def _whole_lines(self, stream: TextIO, size: int) -> str:
        return stream.read(size) + self._line(stream)

    def _texts(self) -> Iterator[tuple[str, int, bool]]:
        """Blocks of whole rows, each with the number of lines above it and whether it is the last."""
        lines_above = self._lines_above
        # Reading this much ahead keeps a footer in one block with the rows above it.
        margin = min(self._block_size, _HEAD_CHARACTERS)
        with self._text() as stream:
            ahead = ""
            while True:
                text = self._dialect.standardised(ahead + self._whole_lines(stream, self._block_size))
                text = self._with_quote_closed(text, stream, lines_above)
                ahead = self._whole_lines(stream, margin)
                if len(ahead) < margin:
                    rest = self._dialect.standardised(ahead)
                    text += self._with_quote_closed(rest, stream, lines_above + text.count("\n"))
                    self._source.check_unchanged()
                    yield text, lines_above, True
                    return
                yield text, lines_above, False
                lines_above += text.count("\n")

    def _with_quote_closed(self, text: str, stream: TextIO, lines_above: int) -> str:
        opening = self._dialect.open_quote(text)
        if opening is None:
            return text
        text, rest = text[:opening], text[opening:]
        while (opening := self._dialect.open_quote(rest)) is not None:
            text, rest = text + rest[:opening], rest[opening:]
            more = self._whole_lines(stream, len(rest) // 2)
            if not more or len(rest) > MOST_ROW_CHARACTERS:
                line = lines_above + text.count("\n") + 1
                raise self._source.error(
                    f"the quote that opens on line {line} is never closed. The file may be truncated. "
                    'If its quotes are ordinary characters, use quote="".'
                )
            # These lines start inside the quotes.
            rest += self._dialect.standardised(self._dialect.quote + more)[1:]
        return text + rest

    def _blocks(self, fields: list[int]) -> Iterator[pa.Table]:
        every_field = list(range(self._layout.width))
        wanted, given = self._options.nrows, 0
        for text, lines_above, is_last in self._texts():
            most = None if wanted is None else wanted - given
            # Whether a row is empty or a total depends on all its fields, not on those asked for.
            table = self._parse(text, every_field if is_last else fields, lines_above, most)
            if table.num_columns < len(every_field) and is_empty_row(table) is not None:
                table = self._parse(text, every_field, lines_above, most)
            table = without_empty_rows(table)
            if most is not None and len(table) >= most:
                yield table.slice(0, most)
                return
            if is_last:
                table = without_summaries(table, given == 0, self._options.totals, self._source)
            if len(table) or (is_last and not given):
                yield table
            given += len(table)

    def _parse(self, text: str, fields: list[int], lines_above: int, most: int | None) -> pa.Table:
        from pyarrow import csv as arrow_csv

        quote, names = self._dialect.quote, [str(field) for field in fields]
        try:
            return arrow_csv.read_csv(
                pa.BufferReader(text.encode()),
                arrow_csv.ReadOptions(
                    column_names=[str(field) for field in range(self._layout.width)],
                    block_size=MOST_ROW_CHARACTERS,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._dialect.sep,
                    quote_char=quote or False,
                    newlines_in_values=bool(quote) and quote in text,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), include_columns=names, check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return table_of_rows(list(islice(self._even_rows(text, lines_above), most)), self._layout.width)

    def _even_rows(self, text: str, lines_above: int) -> Iterator[list[str]]:
        """The slow way through a block whose rows differ in length, which names a faulty line."""
        width = self._layout.width
        for line, row in self._rows(text, lines_above):
            if not any(cell.strip() for cell in row):
                continue
            if len(row) < width and is_note(row):
                warn_of_note(row[0], self._source)
            elif any(cell.strip() for cell in row[width:]):
                raise self._source.error(
                    f"line {line} has {len(row)} fields, not {width}: {self._shown(row)}. Put quotes around "
                    "a field that holds the separator, or use sep= or skip= if the header was misjudged."
                )
            elif len(row) <= max(self._layout.fields, default=0) and not self._options.fill:
                raise self._source.error(
                    f"line {line} has only {len(row)} of {width} fields: {self._shown(row)}. The file may be "
                    "truncated. Use fill=True to read absent fields as missing, or nrows= to stop above it."
                )
            else:
                yield row + [""] * (width - len(row))

    def _shown(self, row: list[str]) -> str:
        return repr(self._dialect.sep.join(row)[:80])

    def _rows(self, text: str, lines_above: int) -> Iterator[tuple[int, list[str]]]:
        reader = self._dialect.rows(text)
        try:
            for row in reader:
                yield lines_above + reader.line_num, row
        except csv.Error as error:
            line = lines_above + reader.line_num
            raise self._source.error(f"line {line}: {error}. Look for an unclosed quote above it.") from error
