"""Rows that sum up the others, or annotate them, and must not be fitted as observations."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pylm.errors import warn
from pylm.sources.files.cells import matches, tidy_text
from pylm.sources.files.layout import is_note
from pylm.sources.files.numerals import as_number, plain_numbers
from pylm.sources.files.source import Source

_AVERAGE = "mean|average|avg|median"
_LABEL = (
    r"(?i)\s*(?:(?:grand |sub-? ?|overall )?totals?(?: \(.*\)| général)?|sum|summe|gesamt(?:summe|ergebnis)?"
    rf"|insgesamt|totaal|totale|totalt|suma|итого|всего|合計|合计|总计|{_AVERAGE})\s*:?\s*"
)
# Alone these may be levels, such as SD for South Dakota. Below a total or a mean they are not.
_STATISTIC = (
    r"(?i)\s*(?:s\.?[de]\.?|sem|std|st(?:d|andard)?[. ]*dev\w*\.?|var|variance|count|n"
    r"|min|minimum|max|maximum)\s*:?\s*"
)
_LABEL_FIELDS = 3
_MOST_FOOTER_ROWS = 20


def without_summaries(table: pa.Table, is_whole: bool, choice: str | None, source: Source) -> pa.Table:
    """The last block of a table (`is_whole` if it is the only one) less its footnotes and totals."""
    for _ in range(_MOST_FOOTER_ROWS if table.num_columns > 1 else 0):
        if not len(table) or not is_note(last := _row(table, len(table) - 1)):
            break
        warn_of_note(last[0], source)
        table = table.slice(0, len(table) - 1)
    if choice == "keep" or len(table) < 2:
        return table
    labelled = _labelled_rows(table, is_whole)
    suspects = labelled or ([len(table) - 1] if is_whole and _is_unlabelled_total(table) else [])
    if not suspects:
        return table
    rest = table.filter(~np.isin(np.arange(len(table)), suspects))
    row = _row(table, suspects[0])
    shown = ", ".join(cell for cell in row if cell)[:80]
    if choice == "drop":
        return rest
    # A total in the middle may be a subtotal, with observations below it.
    if is_whole and labelled in ([0], [len(table) - 1]) and any(_sums_match(row, rest)):
        warn(f'Left out the totals row of {source.label} ({shown}). totals="keep" keeps it.')
        return rest
    place = f"row {suspects[0] + 1}" if is_whole else "a row at the end"
    raise source.error(
        f"{place} ({shown}) looks like a summary of other rows. "
        'Use totals="drop" to leave out such rows, or totals="keep" if they are observations.'
    )


def warn_of_note(note: str, source: Source) -> None:
    if any(character.isalnum() for character in note.removeprefix("```csv")):
        warn(f"Left out a note in {source.label}: {note[:80]}")


def _row(table: pa.Table, number: int) -> list[str]:
    return [tidy_text(column[number].as_py()) for column in table.columns]


def _rows_matching(column: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return np.flatnonzero(matches(column, pattern).to_numpy())


def _labelled_rows(table: pa.Table, is_whole: bool) -> list[int]:
    """Rows labelled as summaries. A label that recurs among the data, as in "total, partial", is a level."""
    last = _row(table, len(table) - 1)
    found: set[int] = set()
    for field, column in enumerate(table.columns):
        if field >= _LABEL_FIELDS and not re.fullmatch(_LABEL, last[field]):
            continue
        rows = _rows_matching(column, _LABEL).tolist()
        labels = [column[row].as_py().strip().lower() for row in rows]
        if is_whole and any(label.startswith(("sub", "grand")) for label in labels):
            found.update(_rows_matching(column, f"{_LABEL}|.+ total").tolist())
        elif rows and len(set(labels)) == len(labels):
            found.update(_closing_statistics(column, rows))
            # Elsewhere the label alone is not enough: the row must add up those above, or all below.
            for row, label in zip(rows, labels, strict=True):
                others = table.slice(0, row) if row else table.slice(1)
                if is_whole and not re.match(_AVERAGE, label) and any(_sums_match(_row(table, row), others)):
                    found.add(row)
    return sorted(found)


def _closing_statistics(column: pa.ChunkedArray, labelled: list[int]) -> list[int]:
    """The run of rows such as Mean, SD and Count that ends the column, from the first labelled one."""
    rows = _rows_matching(column, f"{_LABEL}|{_STATISTIC}")
    at_end = rows[len(column) - rows == np.arange(len(rows), 0, -1)]
    return at_end[np.logical_or.accumulate(np.isin(at_end, labelled))].tolist()


def _is_unlabelled_total(table: pa.Table) -> bool:
    last = _row(table, len(table) - 1)
    is_labelled_otherwise = any(re.search(r"(?i)\b(total|all|overall)", cell) for cell in last)
    if len(table) < 4 or (all(last) and not is_labelled_otherwise):
        return False
    agreements = _sums_match(last, table.slice(0, len(table) - 1))
    is_called_total = any(re.search(r"(?i)\btotals?\b", cell) for cell in last)
    return any(agreements) and (is_called_total or all(agreements))


def _sums_match(row: list[str], others: pa.Table) -> list[bool]:
    """For each number in the row, whether it is the sum of its column, to the digits shown."""
    agreements = []
    for cell, column in zip(row, others.columns, strict=True):
        totals = {dec: total for dec in ".," if (total := as_number(cell, dec)) is not None}
        if totals:
            digits = re.search(r"[.,](\d+)\D*$", cell)
            rounding = 0.51 * 10.0 ** -len(digits[1]) if digits else 0.0
            agreements.append(any(_is_sum(total, column, dec, rounding) for dec, total in totals.items()))
    return agreements


def _is_sum(total: float, column: pa.ChunkedArray, dec: str, rounding: float) -> bool:
    cells = column.filter(pc.invert(pc.is_in(column, pa.array(["", "NA"])))).combine_chunks()
    plain = plain_numbers(cells, dec)
    values = np.array([as_number(cell, dec) or 0.0 for cell in cells.to_pylist()] if plain is None else plain)
    values = values[np.isfinite(values)]
    is_close = abs(values.sum() - total) <= rounding + 1e-9 * abs(total)
    return bool(total != 0 and np.count_nonzero(values) > 1 and is_close)
