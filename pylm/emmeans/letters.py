"""Compact letter displays, by the insert-and-absorb method of Piepho (2004).

An Algorithm for a Letter-Based Representation of All-Pairwise Comparisons. Journal of Computational
and Graphical Statistics 13(2), 456-466.
"""

import string
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from pylm.emmeans.comparisons import contrast_of
from pylm.emmeans.inference import Inference
from pylm.emmeans.options import IntervalKeywords
from pylm.emmeans.results import EmmGrid, estimands_of, with_options
from pylm.emmeans.summaries import EmmSummary, groups_of
from pylm.errors import PylmTypeError, PylmValueError, check_level
from pylm.printing.numbers import format_number

_SYMBOLS = "1234567890" + string.ascii_uppercase + string.ascii_lowercase
_MOST_SETS = 1_000
_CAUTION = (
    "NOTE: If two or more means share the same grouping symbol,\n"
    "      then we cannot show them to be different.\n"
    "      But we also did not show them to be the same."
)


def letter_sets(differ: np.ndarray) -> list[frozenset[int]]:
    """The largest sets in which no two differ, in the order of their members."""
    sets = {frozenset(range(len(differ)))}
    for one, row in enumerate(differ):
        others = frozenset(np.flatnonzero(row).tolist())
        spoilt = {own for own in sets if one in own and own & others}
        inserted = {own - part for own in spoilt for part in ({one}, others)}
        sets = (sets - spoilt) | inserted
        sets -= {own for own in inserted if any(own < larger for larger in sets)}
        if len(sets) > _MOST_SETS:
            raise PylmValueError(
                "These means need too many letters. Use pairs(), or compare within by= groups."
            )
    return sorted(sets, key=sorted)


def _cells(differ: np.ndarray, symbols: str, reverse: bool) -> list[str]:
    sets = letter_sets(differ)[:: -1 if reverse else 1]
    if len(sets) > len(symbols):
        raise PylmValueError(f"These means need {len(sets)} symbols, and Letters has {len(symbols)}.")
    return [
        " " + "".join(symbol if row in own else " " for symbol, own in zip(symbols, sets, strict=False))
        for row in range(len(differ))
    ]


def cld(
    object: EmmGrid,
    *,
    sort: bool = True,
    alpha: float = 0.05,
    Letters: str | Sequence[str] = _SYMBOLS,
    reversed: bool = False,
    decreasing: bool = False,
    level: float | None = None,
    **options: Unpack[IntervalKeywords],
) -> EmmSummary:
    """The means with a column `.group`, in which two share a symbol unless they differ at level `alpha`.

    Parameters
    ----------
    sort : bool
        Put the means of each `by` group in rising order.
    Letters : str or list
        The symbols, such as `string.ascii_lowercase`.
    reversed, decreasing : bool
        Either gives the first symbol to the last means, and if `sort` shows those first.
    **options
        For `EmmGrid.summary`. The pairs are adjusted by Tukey's method unless `adjust` says otherwise.

    Examples
    --------
    >>> from pylm import data, lm
    >>> from pylm.emmeans import emmeans
    >>> shown = cld(emmeans(lm("weight ~ group", data("PlantGrowth")), "group"), Letters="abc")
    >>> shown[".group"].str.strip().tolist()
    ['a', 'ab', 'b']
    """
    check_level(alpha, "alpha")
    symbols = "".join(map(str, Letters)) if np.iterable(Letters) else ""
    if not symbols or len(set(symbols) - {" "}) < len(symbols):
        raise PylmValueError(f"Letters must be distinct symbols, not {Letters!r}.")
    if "side" in options:
        raise PylmTypeError("cld() takes no side, since its comparisons are two-sided.")
    means = with_options(estimands_of(object, "cld"), {"level": level, **options}, "cld")
    shown = Inference(means).summary()
    compared = Inference(contrast_of(means, "pairwise", {"adjust": options.get("adjust")}, "cld")).summary()
    estimates, p_values = shown.table.iloc[:, shown.n_labels].to_numpy(), compared["p.value"].to_numpy()
    # By position, since a predictor may be named like a column of numbers, such as `rate`.
    is_unknown = np.isnan(p_values) & (compared.table.iloc[:, compared.n_labels + 1] != 0).to_numpy()
    groups = (groups_of(own.table.iloc[:, : own.n_labels], own.by) for own in (shown, compared))
    reverse, order, cells = reversed or decreasing, [], np.full(len(estimates), "", "O")
    for rows, of_pairs in zip(*groups, strict=True):
        differ, unknown = np.zeros((2, len(rows), len(rows)), bool)
        for matrix, marks in ((differ, p_values < alpha), (unknown, is_unknown)):
            matrix[np.triu_indices(len(rows), 1)] = marks[of_pairs] if len(rows) > 1 else []
            matrix |= matrix.T
        ranked = np.argsort(estimates[rows], kind="stable") if sort else np.arange(len(rows))
        known = ranked[~np.isnan(estimates[rows][ranked])]
        if unknown[np.ix_(known, known)].any():
            raise PylmValueError("Some pairs have no p-value, so they can have no letters. See pairs().")
        cells[rows[known]] = _cells(differ[np.ix_(known, known)], symbols, reverse)
        order += list(rows[np.r_[known[::-1], ranked[len(known) :]] if sort and reverse else ranked])
    table = shown.table.assign(**{".group": cells.tolist()}).iloc[order].reset_index(drop=True)
    notes = (
        *shown.notes,
        *compared.notes,
        f"significance level used: alpha = {format_number(alpha)}",
        _CAUTION,
    )
    return replace(shown, table=table, notes=tuple(dict.fromkeys(notes)))
