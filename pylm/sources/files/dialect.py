"""How a text file is written: its encoding, separator and quotes."""

import csv
import io
import re
import statistics
from dataclasses import dataclass
from typing import Any

from pylm.errors import warn
from pylm.sources.files.numerals import is_number_like
from pylm.sources.files.options import Options
from pylm.sources.files.source import Source

_ENCODING_SAMPLE_BYTES = 8 * 2**20
# Unicode, and the code pages in which Excel saves text on Windows.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1258), 932, 949)),
    "gb18030",
]
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 60, 30_000
_NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Dialect:
    """A space as `sep` stands for any run of spaces and tabs, as in R's `read.table`."""

    sep: str
    quote: str
    escapes_quotes: bool = False

    def rows(self, text: str) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        lines = io.StringIO(text, newline="\n")
        return csv.reader(lines, delimiter=self.sep, quotechar=self.quote or None, quoting=quoting)

    def standardised(self, text: str) -> str:
        """Whole lines with doubled quotes and no padding, which is what the parsers take."""
        quote, sep = self.quote, re.escape(self.sep)
        if self.escapes_quotes:
            text = text.replace("\\" + quote, 2 * quote)
        quoted = f"({quote}[^{quote}]*+{quote}?)" if quote else "((?!))"
        if self.sep == " ":
            if text.startswith(" ") or any(padding in text for padding in ("  ", "\t", " \n", "\n ")):
                padding = rf"(?m){quoted}|^[ \t]++|[ \t]++$|([ \t]++)"
                return re.sub(padding, lambda found: found[1] or (" " if found[2] else ""), text)
        elif quote and quote in text and f"{self.sep} {quote}" in text:
            return re.sub(rf"{quoted}|(?<={sep}) ++(?={quote})", r"\1", text)
        return text

    def open_quote(self, text: str, start: int = 0) -> int | None:
        """Where a quoted field opens that the text does not close. A quote within a field opens none."""
        quote = self.quote
        if not quote or quote not in text:
            return None
        within_field = rf"(?<=[^{re.escape(self.sep)}\n]){quote}"
        closed = f"{quote}(?:[^{quote}]++|{quote}{quote})*+{quote}"
        found = re.compile(f"(?:[^{quote}]++|{within_field}|{closed})*+").match(text, start)
        return found.end() if found and found.end() < len(text) else None


def detect_encoding(source: Source) -> str:
    import chardet

    sample = source.head(_ENCODING_SAMPLE_BYTES)
    # The library knows prose, so it gets each accented word once. Text with zero bytes has no such words.
    words = [word for word in dict.fromkeys(re.findall(rb"[@-\xff]+", sample)) if not word.isascii()]
    shown = sample if b"\0" in sample else b" ".join(words)
    encoding = chardet.detect(shown, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if encoding is None:
        raise source.error(
            "it is not Parquet, Excel or R data, nor text in a known encoding. "
            'If it is text, name its encoding, such as encoding="cp1251".'
        )
    if words and not encoding.startswith(("utf", "cp1252")):
        warn(
            f"Read {source.label} as {encoding}, which gives words such as "
            f"'{words[0].decode(encoding, 'replace')[:40]}'. If that is garbled, name its encoding, "
            'such as encoding="cp1252".'
        )
    return encoding


def detect_dialect(head: str, options: Options) -> Dialect:
    from clevercsv import Sniffer

    lines = [line.strip(" ") for line in head.split("\n") if line.strip()][:_SNIFFED_LINES]
    sample = "\n".join(lines).replace("\0", "")[:_SNIFFED_CHARACTERS]
    sample = sample.rpartition("\n")[0] if len(sample) == _SNIFFED_CHARACTERS and "\n" in sample else sample
    given = None if options.sep is None else options.sep or " "
    marks = _possible_separators(lines)
    found = Sniffer().sniff(sample, delimiters=[given] if given else marks or [","]) if sample else None
    sep = given or (found and found.delimiter) or next(iter(marks), _NO_SEPARATOR)
    sniffed_quote = "'" if found and found.quotechar == "'" and '"' not in sample else '"'
    quote = sniffed_quote if options.quote is None else options.quote
    # R's write.table puts a backslash before a quote.
    escapes_quotes = bool(quote) and (sep == " " or (found is not None and found.escapechar == "\\"))
    if given is None and _is_one_column(lines, sep):
        sep = _NO_SEPARATOR
    return Dialect(sep, quote, escapes_quotes)


def _possible_separators(lines: list[str]) -> list[str]:
    """Spaces and commas are common within fields, so a rarer mark on every row rules them out."""
    marks = [mark for mark in ",;\t|" if 2 * sum(mark in line for line in lines) > len(lines)]
    if not marks or (marks == [","] and "," not in lines[0]):
        return [mark for mark in ",;\t| " if any(mark in line for line in lines)]
    # A title may lack the mark. A header with as many commas as the rows may not.
    most_commas = statistics.mode(line.count(",") for line in lines)
    table = [line for line in lines if line.count(",") >= most_commas]
    for mark in "\t;":
        if mark in marks and all(mark in line for line in table):
            return [mark]
    return marks


def _is_one_column(lines: list[str], sep: str) -> bool:
    """Whether the separator is only a decimal comma or a space within a name."""
    if len(lines) < 2 or sep not in ", ":
        return False
    header, *data = lines
    if sep == " " and 2 * sum(" " in line for line in data) < len(data):
        return True
    if sep in header.strip('"') or all(line.startswith(f"{n}{sep}") for n, line in enumerate(data, 1)):
        return False
    if sep == ",":
        return all(re.fullmatch(r"NA|-?\d+(,\d+)?(e[-+]\d+)?", line) for line in data)
    return not any(line.startswith('"') or is_number_like(line.split()[-1]) for line in data if line.split())
