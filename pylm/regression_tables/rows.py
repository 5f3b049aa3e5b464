"""Which rows a table has, and its headings."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np

from pylm.core.data import INTERCEPT
from pylm.errors import PylmValueError, did_you_mean, listed, match_arg, warn, without_warnings
from pylm.methods.coefficients import chosen_positions
from pylm.regression_tables.contents import Cell, Row, Span, label_of, plain
from pylm.regression_tables.models import ModelColumn


def several(given: Any) -> list[Any]:
    """One value, several or none, as a list."""
    if given is None:
        return []
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]


def _relabelled(defaults: Sequence[str], labels: Any, parameter: str, what: str) -> list[str]:
    """Labels by name, or in order with None keeping one."""
    if isinstance(labels, Mapping):
        for name in labels.keys() - set(defaults):
            hint = did_you_mean(str(name), defaults) or f" It has {listed(defaults)}."
            raise PylmValueError(f"{parameter} has {name!r}, which the table lacks.{hint}")
        return [label_of(labels.get(name, name)) for name in defaults]
    given = several(labels)
    if len(given) > len(defaults):
        raise PylmValueError(
            f"{parameter} has {len(given)} labels, and the table has {len(defaults)} {what}."
        )
    given += [None] * (len(defaults) - len(given))
    return [
        default if label is None else label_of(label) for default, label in zip(defaults, given, strict=True)
    ]


def heading_rows(
    fits: Sequence[ModelColumn],
    dep_var_labels: Any,
    model_names: bool | None,
    column_labels: Any,
    column_separate: Any,
) -> list[Row]:
    """The responses, which neighbours share, the kinds of model, and then any labels for the columns."""
    responses = [own.fit.terms.frame_labels[0] for own in fits]
    runs = [(name, len(list(run))) for name, run in groupby(responses)]
    if not isinstance(dep_var_labels, Mapping) and len(several(dep_var_labels)) > len(runs):
        runs = [(name, 1) for name in responses]
    names, widths = zip(*runs, strict=True)
    rows = [[Cell(), *map(plain, _relabelled(names, dep_var_labels, "dep_var_labels", "models"), widths)]]

    kinds = [own.kind for own in fits]
    if len(set(kinds)) > 1 if model_names is None else model_names:
        alike = [(kind, len(list(run))) for (kind, _), run in groupby(zip(kinds, responses, strict=True))]
        for line in range(1 + any(second for _, second in kinds)):
            rows.append(
                [Cell(), *(Cell([Span(kind[line], "italic")] * bool(kind[line]), n) for kind, n in alike)]
            )

    spans = several(column_separate)
    if not all(isinstance(span, int | np.integer) and span > 0 for span in spans) or sum(spans) > len(fits):
        raise PylmValueError(
            f"column_separate must be numbers of columns that add up to {len(fits)} at most."
        )
    spans += [1] * (len(fits) - sum(spans))
    if column_labels is not None:
        labels = _relabelled([""] * len(spans), column_labels, "column_labels", "columns")
        rows.append([Cell(), *map(plain, labels, spans)])
    return list(rows)


def merged_order(keys: list[Any], added: Iterable[Any]) -> list[Any]:
    """The rows so far with those of one more model, in R's order, which a list of labels relies on.

    New rows that follow a shared one go in before the next shared one, or else at the end.
    """
    known, own = set(keys), list(added)
    runs = {None: (run := list[Any]())}
    for key in own:
        if key in known:
            run = runs[key] = []
        else:
            run.append(key)
    merged, previous = [], None
    for key in keys:
        if key in runs:
            merged += runs[previous]
            previous = key
        merged.append(key)
    return list(dict.fromkeys(merged + own))


def _matching(names: list[str], patterns: Any, parameter: str, what: str) -> list[int]:
    """Positions, by pattern. Text also matches as it stands, since names are full of parentheses."""
    positions: list[int] = []
    for pattern in several(patterns):
        if not isinstance(pattern, str):
            positions += chosen_positions([pattern], names, parameter)
            continue
        found = {i for i, name in enumerate(names) if pattern in name}
        with suppress(re.error):
            found |= {i for i, name in enumerate(names) if re.search(pattern, name)}
        if pattern == INTERCEPT and "Constant" in names:
            found.add(names.index("Constant"))
        if not found:
            warn(f"{parameter} has {pattern!r}, which matches no {what}.{did_you_mean(pattern, names)}")
        positions += sorted(found)
    return list(dict.fromkeys(positions))


def chosen_rows(names: list[str], options: Mapping[str, Any], what: str) -> dict[int, str]:
    """The positions of the names to show, in order, and their labels."""
    keep, omit, order, labels = (options[name] for name in ("keep", "omit", "order", "covariate_labels"))
    wanted = set(range(len(names)) if keep is None else _matching(names, keep, "keep", what))
    wanted -= set(_matching(names, omit, "omit", what))
    ordered = dict.fromkeys([*_matching(names, order, "order", what), *range(len(names))])
    shown = [i for i in ordered if i in wanted]
    texts = _relabelled([names[i] for i in shown], labels, "covariate_labels", f"{what}s")
    return dict(zip(shown, texts, strict=True))


def omitted_rows(names: list[str], present: np.ndarray, omit: Any, labels: Any, yes_no: Any) -> list[Row]:
    """For each pattern of `omit`, whether each model has it. `present` is (names, models)."""
    if labels is None:
        return []
    patterns, labels, words = several(omit), several(labels), several(yes_no)
    if len(labels) != len(patterns):
        raise PylmValueError(
            f"omit_labels needs a label, or None, for each of omit's {len(patterns)} pattern(s)."
        )
    if len(words) != 2:
        raise PylmValueError('omit_yes_no must be two words, such as ["Yes", "No"].')
    rows: list[Row] = []
    for pattern, label in zip(patterns, labels, strict=True):
        if label is not None:
            with without_warnings():  # choosing the rows has given them
                has = present[_matching(names, [pattern], "omit", "")].any(axis=0)
            rows.append([plain(label), *(plain(words[0] if own else words[1]) for own in has)])
    return rows


def chosen_codes(given: Any, parameter: str, known: Collection[str]) -> list[str]:
    """The statistics that a user names, in their order."""
    spelt = (str(code).lower().replace("_", ".") for code in several(given))
    found = [match_arg(parameter, code, (*known, "all")) for code in spelt]
    return list(dict.fromkeys(known if "all" in found else found))


def added_rows(add_lines: Any, n_models: int) -> list[Row]:
    lines = (
        [[label, *several(cells)] for label, cells in add_lines.items()]
        if isinstance(add_lines, Mapping)
        else several(add_lines)
    )
    if lines and isinstance(lines[0], str):
        lines = [lines]
    rows: list[Row] = []
    for line in map(several, lines):
        if len(line) > n_models + 1:
            raise PylmValueError(
                f"Each of add_lines takes a label and at most {n_models} cells, not {line!r}."
            )
        rows.append([plain(text) for text in line] + [Cell()] * (n_models + 1 - len(line)))
    return rows
