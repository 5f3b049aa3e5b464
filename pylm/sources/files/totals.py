"""Rows that are empty, annotate the others or sum them up, and must not be fitted as observations."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pylm.sources.files.cells import matches, tidy, tidy_text
from pylm.sources.files.layout import Row, is_note, warn_of_rows
from pylm.sources.files.numerals import Numbers, numeral
from pylm.sources.files.source import Source

_AVERAGE = "mean|average|avg|median|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|среднее|平均值?"
_LABEL = (
    r"(?i)\s*(?:(?:grand |sub-? ?|overall )?totals?(?: \(.*\)| général)?|sum|summe|gesamt(?:summe|ergebnis)?"
    r"|insgesamt|totaal|totale|totalt|i alt|yhteensä|suma|razem|ogółem|celkem|összesen|toplam"
    rf"|итого|всего|合計|合计|总计|합계|{_AVERAGE})\s*:?\s*"
)
# Alone these may be levels, such as SD for South Dakota. Below a total or a mean they are not.
_STATISTIC = r"\s*(s\.?[de]\.?|sem|std|st\w*[. ]*dev\w*\.?|var(iance)?|count|n|(min|max)(imum)?)\s*:?\s*"
_LABEL_FIELDS, _MOST_NOTES = 3, 50


def table_of_rows(rows: list[Row], width: int) -> pa.Table:
    return pa.table({str(at): pa.array([row[at] for row in rows], pa.string()) for at in range(width)})


def observations(
    table: pa.Table, most: int | None, is_first: bool, is_last: bool, choice: str | None, source: Source
) -> pa.Table:
    """A block's first observations, up to `most`. `choice` is the option `totals`."""
    is_empty = np.ones(len(table), bool)
    for field in range(table.num_columns):
        if is_empty.any():
            is_empty &= pc.equal(pc.utf8_trim_whitespace(table[field]), "").to_numpy()
    table = table.filter(~is_empty) if is_empty.any() else table
    if not is_last or (most is not None and most <= len(table)):
        return table.slice(0, most)
    # Last rows with only a first cell are a footer from the first that is set apart, or is a note.
    end, places = len(table), np.flatnonzero(~is_empty)
    for number in range(end - 1, 0, -1)[: _MOST_NOTES * (table.num_columns > 1)]:
        if any((row := _row(table, number))[1:]):
            break
        is_apart = is_empty[places[number] - 1] and not numeral(row[0])
        if is_apart or (is_note(row) and not any(is_note([c]) for c in table[0][:number][:20].to_pylist())):
            end = number
    warn_of_rows((_row(table, number) for number in range(end, len(table))), "a note", source)
    table = table.slice(0, end)
    if choice == "keep" or len(table) < 2:
        return table
    labelled = _labelled_rows(table, is_first)
    suspects = labelled or ([len(table) - 1] if is_first and _ends_in_sums(table) else [])
    rest = table.filter(~np.isin(np.arange(len(table)), suspects)) if suspects else table
    if choice == "drop" or not suspects:
        return rest
    row = _row(table, suspects[0])
    # A total in the middle may be a subtotal, with observations below it.
    if is_first and labelled in ([0], [len(table) - 1]) and any(_sums_match(row, rest)):
        warn_of_rows([row], "the totals row", source, 'totals="keep" keeps it.')
        return rest
    place = f"row {suspects[0] + 1}" if is_first else "a row at the end"
    raise source.error(
        f"{place} ({', '.join(filter(None, row))[:80]}) looks like a summary of other rows. "
        'Use totals="drop" to leave out such rows, or totals="keep" if they are observations.'
    )


def _row(table: pa.Table, number: int) -> Row:
    return [tidy_text(column[number].as_py()) for column in table.columns]


def _rows_matching(column: pa.ChunkedArray, pattern: str) -> list[int]:
    return np.flatnonzero(matches(column, pattern).to_numpy()).tolist()


def _labelled_rows(table: pa.Table, is_whole: bool) -> list[int]:
    """Rows labelled as summaries. A label that recurs among the data, as in "total, partial", is a level."""
    found: set[int] = set()
    for field, (column, last) in enumerate(zip(table.columns, _row(table, -1), strict=True)):
        rows = _rows_matching(column, _LABEL) if field < _LABEL_FIELDS or re.fullmatch(_LABEL, last) else []
        labels = [column[row].as_py().strip().lower() for row in rows]
        if is_whole and any(label.startswith(("sub", "grand")) for label in labels):
            found.update(_rows_matching(column, f"{_LABEL}|.+ total"))
        elif rows and len(set(labels)) == len(labels):
            statistics = set(_rows_matching(column, f"{_LABEL}|{_STATISTIC}"))
            for row, label in zip(rows, labels, strict=True):
                may_add_up = is_whole and not re.match(_AVERAGE, label)
                if statistics.issuperset(closing := range(row, len(table))):
                    found.update(closing)
                elif may_add_up and any(_sums_match(_row(table, row), table[:row] if row else table[1:])):
                    found.add(row)  # away from the end, the label alone is not enough
    return sorted(found)


def _ends_in_sums(table: pa.Table) -> bool:
    last = _row(table, -1)
    is_marked = not all(last) or re.search(rf"(?i)\b(total|all|overall|{_AVERAGE})", " ".join(last))
    if len(table) < 4 or not is_marked:
        return False
    sums, means = (_sums_match(last, table[:-1], as_mean) for as_mean in (False, True))
    if re.search(r"(?i)\btotals?\b", " ".join(last)):
        return any(sums)
    count = sum(bool(numeral(cell)) for cell in last)
    return (count > 0 and all(sums)) or (count > 1 and all(means))  # one value is often the mean by chance


def _sums_match(row: Row, others: pa.Table, as_mean: bool = False) -> Iterator[bool]:
    """For each of the row's first numbers, whether it is its column's sum or mean, to the digits shown."""
    numbers = [(field, cell) for field, cell in enumerate(row) if numeral(cell)][:20]
    return (any(_is_sum(cell, others[field], dec, as_mean) for dec in ".,") for field, cell in numbers)


def _is_sum(cell: str, column: pa.ChunkedArray, dec: str, as_mean: bool) -> bool:
    if not (total := numeral(cell, dec)) or not float(total.plain):
        return False
    values = Numbers(dec, total.unit).convert(tidy(column.combine_chunks())).drop_null().to_numpy()
    stated, digits = float(total.plain), len(total.plain.partition(".")[2])
    rounding = 0.51 * 10.0**-digits * (digits > 0) + 1e-9 * abs(stated)
    values = values[np.isfinite(values)]
    if as_mean:  # a middle setting of an experiment is a mean too, but is not the only one of its value
        return bool(len(values) and stated not in values and abs(values.mean() - stated) <= rounding)
    return bool(np.count_nonzero(values) > 1 and abs(values.sum() - stated) <= rounding)
