"""`stargazer`: models side by side, in the layout of Hlavac's R package."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.model import Model, estimates_of
from pylm.errors import PylmFileNotFoundError, PylmTypeError, PylmValueError, check_level, match_arg
from pylm.models.lm.summary import summarise
from pylm.regression_tables.formats import WRITERS, as_html
from pylm.regression_tables.layout import Cell, Phrase, Span, TableContents, plain
from pylm.regression_tables.models import inference_table
from pylm.regression_tables.rows import (
    NumberFormat,
    added_rows,
    chosen_rows,
    chosen_statistics,
    heading_rows,
    several,
)

_SUFFIXES = {".tex": "latex", ".txt": "text", ".html": "html", ".htm": "html", ".md": "markdown"}


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable:
    """Prints in the format `type`, and shows as HTML in notebooks.

    `table` has the unrounded numbers of the coefficients shown, under each model's number.
    """

    table: pd.DataFrame
    layout: TableContents
    type: str

    def __repr__(self) -> str:
        return WRITERS[self.type](self.layout)

    def _repr_html_(self) -> str:
        return as_html(self.layout)


def _save(result: ModelTable, out: Any) -> None:
    if not isinstance(out, str | os.PathLike):
        raise PylmTypeError(f"out must be a path or a list of paths, not {out!r}.")
    path = Path(out).expanduser()
    if not path.parent.is_dir():
        raise PylmFileNotFoundError(f"There is no folder '{path.parent}' to write in. Create it first.")
    kind = _SUFFIXES.get(path.suffix.lower(), result.type)
    preamble = '<meta charset="utf-8">\n' if kind == "html" else ""
    path.write_text(f"{preamble}{WRITERS[kind](result.layout)}\n", encoding="utf-8")


def _models(given: Sequence[Any]) -> list[Model]:
    fits = [fit for item in given for fit in (item if isinstance(item, list | tuple) else [item])]
    if not fits:
        raise PylmValueError("stargazer() needs at least one fit.")
    for fit in fits:
        estimates_of(fit, "stargazer", one_response=True)
    return fits


def _for_each_model(given: Any, n_models: int, parameter: str) -> list[Any]:
    """A list has an entry for each model. Anything else applies to all."""
    if not isinstance(given, list | tuple):
        return [given] * n_models
    if len(given) != n_models:
        raise PylmValueError(
            f"{parameter} must have an entry for each of the {n_models} model(s), not {len(given)}."
        )
    return list(given)


def _robustness_notes(errors: list[Any]) -> list[Phrase]:
    users: dict[str, list[str]] = {}
    for number, given in enumerate(errors, 1):
        if isinstance(given, str):
            users.setdefault(given, []).append(f"({number})")
    return [
        [
            Span(
                f"{name} standard errors"
                + ("" if len(numbers) == len(errors) else f" in {', '.join(numbers)}")
            )
        ]
        for name, numbers in users.items()
    ]


def stargazer(
    *fits: Model | Sequence[Model],
    type: str = "latex",
    title: str = "",
    out: Any = None,
    column_labels: Any = None,
    column_separate: Any = None,
    covariate_labels: Any = None,
    dep_var_caption: str = "Dependent variable:",
    dep_var_labels: Any = None,
    se: Any = None,
    add_lines: Any = None,
    ci: bool | Sequence[bool] = False,
    ci_level: float = 0.95,
    digits: int = 3,
    intercept_bottom: bool = True,
    keep: Any = None,
    keep_stat: Any = None,
    label: str = "",
    model_numbers: bool | None = None,
    no_space: bool | None = None,
    notes: Any = None,
    notes_append: bool = True,
    omit: Any = None,
    omit_stat: Any = None,
    order: Any = None,
    single_row: bool = False,
    star_cutoffs: Any = (0.1, 0.05, 0.01),
) -> ModelTable:
    """A table with a column for each fit. All names and labels are written as plain text.

    Parameters
    ----------
    type : {"latex", "text", "html", "markdown"}
    title, label : str
        The caption, and a name for a reference in LaTeX or an `id` in HTML.
    out : path or list
        Files to write. The suffix .tex, .txt, .html or .md overrides `type`.
    column_labels, column_separate : list
        Labels for the columns, and the number of columns that each spans.
    covariate_labels, dep_var_labels : list or dict
        In the order shown, with None keeping a name, or by name.
    se : str, function, Series, matrix, or a list with one of those or None for each fit
        A type of `sandwich.vcovHC` such as "HC1", standard errors, a covariance, or a function of
        the fit that gives either. Stars and intervals follow them.
    add_lines : list of lists, or dict
        Rows to put above the statistics: a label, then a cell for each fit.
    ci, ci_level
        Show confidence intervals in place of standard errors, for all fits or for each.
    digits : int
        Decimals. A number that would look like zero gets more.
    keep, omit, order : str, int or list
        Coefficients, by a regular expression, a part of the name or a position counted from 0.
    keep_stat, omit_stat : str or list
        Any of "n", "rsq", "adj.rsq", "ll", "aic", "bic", "ser", "f" and "all".
    notes, notes_append
        Lines under the table, after the legend or in place of it.
    single_row, no_space, intercept_bottom, model_numbers : bool
    star_cutoffs : list
        The p-values under which there are one, two and three stars. None skips one.

    Examples
    --------
    >>> from pylm import data, lm
    >>> stargazer(lm("dist ~ speed", data("cars")), type="text", single_row=True, keep_stat="n")
    ========================================
                     Dependent variable:
                 ---------------------------
                            dist
    ----------------------------------------
    speed             3.932*** (0.416)
    Constant          -17.579** (6.758)
    ----------------------------------------
    Observations             50
    ========================================
    Note:        *p<0.1; **p<0.05; ***p<0.01
    """
    models, type = _models(fits), match_arg("type", type, tuple(WRITERS))
    n_models, style = len(models), NumberFormat(digits, several(star_cutoffs), single_row)
    check_level(ci_level, "ci_level")
    if not (isinstance(label, str) and re.fullmatch(r"[\w:./ -]*", label)):
        raise PylmValueError('label takes letters, digits and the signs _ : . / -, as in "tab:main".')
    errors, intervals = _for_each_model(se, n_models, "se"), _for_each_model(ci, n_models, "ci")
    numbers = [f"({number})" for number in range(1, n_models + 1)]
    tables = [
        inference_table(fit, given, ci_level, f"se for model {number}")
        for fit, given, number in zip(models, errors, numbers, strict=True)
    ]
    shown = chosen_rows(tables, keep, omit, order, covariate_labels, intercept_bottom)
    tables = [table.reindex(list(shown)).droplevel(1) for table in tables]
    by_row = np.stack(tables, axis=1)

    headings = heading_rows(models, dep_var_labels, column_labels, column_separate)
    if n_models > 1 if model_numbers is None else model_numbers:
        headings.append([Cell(), *map(plain, numbers)])
    summaries = [summarise(fit) for fit in models]
    statistics = [style.statistic_row(code, summaries) for code in chosen_statistics(keep_stat, omit_stat)]
    usual_notes = [style.legend, *_robustness_notes(errors)] if notes_append else []
    layout = TableContents(
        n_models,
        str(title or ""),
        label,
        str(dep_var_caption or ""),
        headings,
        [style.entry(text, found, intervals) for text, found in zip(shown.values(), by_row, strict=True)],
        added_rows(add_lines, n_models) + statistics,
        [*filter(None, usual_notes), *([Span(str(note))] for note in several(notes))],
        spaced=not (single_row if no_space is None else no_space),
    )
    result = ModelTable(pd.concat(tables, axis=1, keys=numbers), layout, type)
    for path in several(out):
        _save(result, path)
    return result
