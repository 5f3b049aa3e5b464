"""`stargazer`: models side by side, or a data frame, in the layout of Hlavac's R package."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from pylm.core.data import INTERCEPT
from pylm.core.keywords import check_switch
from pylm.core.model import Model
from pylm.errors import PylmTypeError, PylmValueError, check_level, listed, match_arg, whole_number
from pylm.printing.labelled import RMatrix
from pylm.regression_tables.cells import STATISTICS, CellFormat
from pylm.regression_tables.contents import Cell, Phrase, Span, TableContents, label_of, plain
from pylm.regression_tables.formats import WRITERS
from pylm.regression_tables.frames import SUMMARY_OPTIONS, frame_rows
from pylm.regression_tables.models import ModelColumn, transformed
from pylm.regression_tables.result import ModelTable, save
from pylm.regression_tables.rows import (
    added_rows,
    chosen_codes,
    chosen_rows,
    heading_rows,
    merged_order,
    omitted_rows,
    several,
)

FontSize = Literal[
    "tiny", "scriptsize", "footnotesize", "small", "normalsize", "large", "Large", "LARGE", "huge", "Huge"
]
Options = Mapping[str, Any]
Parts = tuple[pd.DataFrame, dict[str, Any]]  # the numbers, and some fields of `TableContents`

_FOR_FRAMES = ("summary", "flip", "rownames", *SUMMARY_OPTIONS)
_FOR_ALL = (
    *("type", "title", "label", "out", "header", "align", "font_size", "digits", "no_space"),
    *("keep", "omit", "order", "covariate_labels", "notes", "notes_append"),
)


def _refuse_unused(options: Options, used: Collection[str], what: str) -> None:
    for name, parameter in inspect.signature(stargazer).parameters.items():
        if name in options and name not in (*used, *_FOR_ALL) and options[name] is not parameter.default:
            raise PylmValueError(f"{name} does not apply to {what}. Leave it out.")


def _for_each_model(options: Options, parameter: str, n_models: int) -> list[Any]:
    """A list has an entry for each model. Anything else applies to all."""
    given = options[parameter]
    if not isinstance(given, list | tuple):
        return [given] * n_models
    if len(given) != n_models:
        raise PylmValueError(
            f"{parameter} must have an entry for each of the {n_models} model(s), not {len(given)}."
        )
    return list(given)


def _model_notes(columns: Sequence[ModelColumn]) -> list[Phrase]:
    users: dict[str, list[str]] = {}
    for own in columns:
        endless = ["Constant" if name == INTERCEPT else name for name in own.separated]
        for note in filter(
            None, (own.errors_note, f"No finite estimate of {listed(endless, 3)}" * bool(endless))
        ):
            users.setdefault(note, []).append(own.number)
    return [
        [Span(note if len(numbers) == len(columns) else f"{note} in {', '.join(numbers)}")]
        for note, numbers in users.items()
    ]


def _coefficients(
    columns: Sequence[ModelColumn], options: Options
) -> tuple[list[pd.DataFrame], list[str], Any]:
    """Each model's numbers in the rows shown, their labels, and the rows about those omitted."""
    tables = [own.table(options["ci_level"], options["t_auto"], options["p_auto"]) for own in columns]
    keys = reduce(merged_order, (table.index for table in tables), list[Any]())
    keys.sort(key=lambda key: (key[0] == INTERCEPT) == bool(options["intercept_bottom"]))
    names = ["Constant" if name == INTERCEPT else name for name, _ in keys]
    shown = chosen_rows(names, options, "coefficient")
    present = np.array([[key in own for key in keys] for own in (set(own.index) for own in tables)], bool).T
    omitted = omitted_rows(names, present, options["omit"], options["omit_labels"], options["omit_yes_no"])
    tables = [table.reindex([keys[i] for i in shown]).droplevel(1) for table in tables]
    if (function := options["apply_coef"]) is not None:
        if not callable(function):
            raise PylmTypeError(
                f"apply_coef must be a function of a number, such as np.exp, not {function!r}."
            )
        tables = [transformed(table, function) for table in tables]
    return tables, list(shown.values()), omitted


def _of_models(fits: Sequence[Model], options: Options) -> Parts:
    _refuse_unused(options, options.keys() - _FOR_FRAMES, "a table of models")
    check_level(options["ci_level"], "ci_level")
    single_row, cutoffs = options["single_row"], several(options["star_cutoffs"])
    style = CellFormat(options["digits"], cutoffs, single_row, options["report"] or "vc*s")
    errors, p_values, intervals = (_for_each_model(options, name, len(fits)) for name in ("se", "p", "ci"))
    for interval in intervals:
        check_switch("stargazer", "ci", interval)
    numbers = [f"({number})" for number in range(1, len(fits) + 1)]
    columns = list(map(ModelColumn, fits, numbers, errors, p_values))
    tables, labels, omitted = _coefficients(columns, options)

    labelling = ("dep_var_labels", "model_names", "column_labels", "column_separate")
    headings = heading_rows(columns, *(options[name] for name in labelling))
    if len(fits) > 1 if options["model_numbers"] is None else options["model_numbers"]:
        headings.append([Cell(), *map(plain, numbers)])
    kept, dropped = (chosen_codes(options[name], name, STATISTICS) for name in ("keep_stat", "omit_stat"))
    usual = options["keep_stat"] is None
    codes = [code for code in STATISTICS if (usual or code in kept) and code not in dropped]
    statistics = added_rows(options["add_lines"], len(fits)) + style.statistic_rows(codes, columns, usual)
    by_row = zip(labels, np.stack(tables, axis=1), strict=True)
    return pd.concat(tables, axis=1, keys=numbers), {
        "caption": label_of(options["dep_var_caption"]),
        "headings": headings,
        "entries": [style.entry(label, found, intervals) for label, found in by_row],
        "sections": list(filter(None, (omitted, statistics))),
        "notes": [*filter(None, [style.legend]), *_model_notes(columns)] if options["notes_append"] else [],
        "spaced": not (single_row if options["no_space"] is None else options["no_space"]),
    }


def _of_frame(given: Any, options: Options) -> Parts:
    summary = not isinstance(given, RMatrix) if options["summary"] is None else options["summary"]
    used = ("summary", "flip", *(SUMMARY_OPTIONS if summary else ["rownames"]))
    _refuse_unused(options, used, "the summary of a frame" if summary else "the cells of a frame")
    table, rows = frame_rows(
        given if isinstance(given, pd.DataFrame) else pd.DataFrame(given.to_pandas()), summary, options
    )
    return table, {"headings": rows[:1], "entries": [rows[1:]] if rows[1:] else [], "is_of_data": True}


def stargazer(
    *fits: Model | Sequence[Model] | pd.DataFrame,
    type: Literal["latex", "text", "html", "markdown"] = "latex",
    title: str = "",
    summary: bool | None = None,
    out: Any = None,
    column_labels: Any = None,
    column_separate: Any = None,
    covariate_labels: Any = None,
    dep_var_caption: str = "Dependent variable:",
    dep_var_labels: Any = None,
    align: bool = False,
    se: Any = None,
    p: Any = None,
    t_auto: bool = True,
    p_auto: bool = True,
    add_lines: Any = None,
    apply_coef: Callable[[float], float] | None = None,
    ci: bool | Sequence[bool] = False,
    ci_level: float = 0.95,
    digits: int = 3,
    flip: bool = False,
    font_size: FontSize | None = None,
    header: bool = True,
    intercept_bottom: bool = True,
    keep: Any = None,
    keep_stat: Any = None,
    label: str = "",
    model_names: bool | None = None,
    model_numbers: bool | None = None,
    no_space: bool | None = None,
    notes: Any = None,
    notes_append: bool = True,
    omit: Any = None,
    omit_labels: Any = None,
    omit_stat: Any = None,
    omit_summary_stat: Any = None,
    omit_yes_no: Sequence[str] = ("Yes", "No"),
    order: Any = None,
    report: str | None = None,
    rownames: bool = True,
    single_row: bool = False,
    star_cutoffs: Any = (0.1, 0.05, 0.01),
    summary_stat: Any = None,
    nobs: bool = True,
    mean_sd: bool = True,
    min_max: bool = True,
    median: bool = False,
    iqr: bool = False,
) -> ModelTable:
    """A table with a column for each fit, or a summary of one data frame.

    Names and labels are written as plain text, unless they are given as `Latex`.

    Parameters
    ----------
    type : {"latex", "text", "html", "markdown"}
    title, label : str
        The caption, and a name for a reference in LaTeX or an `id` in HTML.
    out : path or list
        Files to write. The suffix .tex, .txt, .html or .md overrides `type`. Others are refused.
    header, align, font_size
        For LaTeX: begin with a comment, align the decimal points with dcolumn, and a size such as "small".
    column_labels, column_separate : list
        Labels for the columns, and the number of columns that each spans.
    covariate_labels, dep_var_labels : list or dict
        In the order shown, with None keeping a name, or by name.
    se : str, function, Series, matrix, or a list with one of those or None for each fit
        A type of `sandwich.vcovHC` such as "HC1", standard errors, a covariance, or a function of
        the fit that gives either. Stars and intervals follow them, unless `t_auto` and `p_auto` are False.
    p : function, Series, array, or a list with one of those or None for each fit
        The p-values that decide the stars.
    apply_coef : function
        Such as `np.exp`, for the estimates and their limits. Errors follow by the delta method, and
        the tests stay those of the model.
    report : str
        What to show, in order, by default "vc*s": v for names, c estimates, s errors or intervals,
        t test statistics and p p-values. A * puts the stars on the one before it.
    add_lines : list of lists, or dict
        Rows to put above the statistics: a label, then a cell for each fit.
    ci, ci_level
        Show confidence intervals in place of standard errors, for all fits or for each.
    digits : int
        Decimals. A number that would look like zero gets more.
    keep, omit, order : str, int or list
        Coefficients, by a regular expression, a part of the name or a position counted from 0.
    omit_labels, omit_yes_no : list
        For each pattern of `omit`, the label of a row that says which fits have it, and its two words.
    keep_stat, omit_stat : str or list
        Any of "n", "rsq", "adj.rsq", "ll", "theta", "aic", "bic", "res.dev", "null.dev", "ser", "f", "all".
    notes, notes_append
        Lines under the table, after the legend or in place of it.
    single_row, no_space, intercept_bottom, model_names, model_numbers : bool
    star_cutoffs : list
        The p-values under which there are one, two and three stars. None skips one.
    summary, flip, rownames : bool
        For a frame: summarise it or show its cells, exchange rows and columns, and show its index.
    summary_stat, omit_summary_stat : str or list
        Any of "n", "mean", "sd", "min", "p25", "median", "p75" and "max".
    nobs, mean_sd, min_max, median, iqr : bool
        Choose among those in groups.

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
    options = {name: value for name, value in locals().items() if name != "fits"}
    given: list[Any] = [fit for item in fits for fit in (item if isinstance(item, list | tuple) else [item])]
    chosen_type = match_arg("type", type, tuple(WRITERS))
    size = None if font_size is None else match_arg("font_size", font_size, get_args(FontSize))
    options["digits"] = whole_number(digits, "digits", 0, 22)
    if not (isinstance(label, str) and re.fullmatch(r"[\w:./ -]*", label)):
        raise PylmValueError('label takes letters, digits and the signs _ : . / -, as in "tab:main".')
    has_frame = any(isinstance(own, pd.DataFrame) or hasattr(own, "to_pandas") for own in given)
    if not given or (has_frame and given[1:]):
        raise PylmValueError("stargazer() needs at least one fit, or else one data frame alone.")
    table, parts = _of_frame(given[0], options) if has_frame else _of_models(given, options)
    parts["notes"] = [*parts.get("notes", []), *([Span(label_of(note))] for note in several(notes))]
    contents = TableContents(
        **parts, title=label_of(title), label=label, header=bool(header), align=bool(align), font_size=size
    )
    save(result := ModelTable(table, contents, chosen_type), several(out))
    return result
