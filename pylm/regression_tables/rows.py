"""The rows of a table of models: headings, coefficients and statistics."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.distributions import f_upper
from pylm.core.model import Model
from pylm.errors import PylmValueError, did_you_mean, listed, match_arg, warn
from pylm.methods.coefficients import chosen_positions
from pylm.methods.likelihood import AIC, BIC, logLik
from pylm.models.lm.summary import Summary
from pylm.regression_tables.layout import Cell, Phrase, Row, Span, number, plain

INTERCEPT = "(Intercept)"
_SQUARED = Span("2", "raised")
_STATISTICS = {
    "n": [Span("Observations")],
    "rsq": [Span("R"), _SQUARED],
    "adj.rsq": [Span("Adjusted R"), _SQUARED],
    "ll": [Span("Log Likelihood")],
    "aic": [Span("Akaike Inf. Crit.")],
    "bic": [Span("Bayesian Inf. Crit.")],
    "ser": [Span("Residual Std. Error")],
    "f": [Span("F Statistic")],
}
_USUAL_STATISTICS = ("n", "rsq", "adj.rsq", "ser", "f")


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
        return [str(labels.get(name, name)) for name in defaults]
    given = several(labels)
    if len(given) > len(defaults):
        raise PylmValueError(
            f"{parameter} has {len(given)} labels, and the table has {len(defaults)} {what}."
        )
    given += [None] * (len(defaults) - len(given))
    return [default if label is None else str(label) for default, label in zip(defaults, given, strict=True)]


def heading_rows(
    fits: Sequence[Model], dep_var_labels: Any, column_labels: Any, column_separate: Any
) -> list[Row]:
    """The responses, which neighbours share, and then any labels for the columns."""
    responses = [fit.terms.frame_labels[0] for fit in fits]
    runs = [(name, len(list(run))) for name, run in groupby(responses)]
    if not isinstance(dep_var_labels, Mapping) and len(several(dep_var_labels)) > len(runs):
        runs = [(name, 1) for name in responses]
    names, widths = zip(*runs, strict=True)
    rows = [[Cell(), *map(plain, _relabelled(names, dep_var_labels, "dep_var_labels", "models"), widths)]]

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


def _matching(names: list[str], patterns: Any, parameter: str) -> list[int]:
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
            warn(f"{parameter} has {pattern!r}, which matches no coefficient.{did_you_mean(pattern, names)}")
        positions += sorted(found)
    return list(dict.fromkeys(positions))


def chosen_rows(
    tables: Sequence[pd.DataFrame], keep: Any, omit: Any, order: Any, labels: Any, intercept_bottom: bool
) -> dict[tuple[str, int], str]:
    """The coefficients to show, in order, and their labels."""
    keys = list(dict.fromkeys(key for table in tables for key in table.index))
    keys.sort(key=lambda key: (key[0] == INTERCEPT) == bool(intercept_bottom))
    names = ["Constant" if name == INTERCEPT else name for name, _ in keys]
    wanted = set(range(len(keys)) if keep is None else _matching(names, keep, "keep"))
    wanted -= set(_matching(names, omit, "omit"))
    shown = [i for i in dict.fromkeys([*_matching(names, order, "order"), *range(len(keys))]) if i in wanted]
    texts = _relabelled([names[i] for i in shown], labels, "covariate_labels", "coefficients")
    return {keys[i]: text for i, text in zip(shown, texts, strict=True)}


def chosen_statistics(keep_stat: Any, omit_stat: Any) -> list[str]:
    def codes(given: Any, parameter: str) -> set[str]:
        spelt = (str(code).lower().replace("_", ".") for code in several(given))
        found = {match_arg(parameter, code, (*_STATISTICS, "all")) for code in spelt}
        return set(_STATISTICS) if "all" in found else found

    wanted = set(_USUAL_STATISTICS) if keep_stat is None else codes(keep_stat, "keep_stat")
    return [code for code in _STATISTICS if code in wanted - codes(omit_stat, "omit_stat")]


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
        rows.append(
            [plain("" if text is None else text) for text in line] + [Cell()] * (n_models + 1 - len(line))
        )
    return rows


@dataclass(frozen=True)
class NumberFormat:
    """How numbers are shown. The nth of `cutoffs` earns n stars, unless it is None."""

    digits: int
    cutoffs: Sequence[float | None]
    single_row: bool

    def __post_init__(self) -> None:
        if not (isinstance(self.digits, int | np.integer) and 0 <= self.digits <= 22):
            raise PylmValueError(f"digits must be a whole number from 0 to 22, not {self.digits!r}.")
        given = [cutoff for cutoff in self.cutoffs if cutoff is not None]
        are_probabilities = all(isinstance(cutoff, int | float) and 0 < cutoff <= 1 for cutoff in given)
        if not are_probabilities or given != sorted(set(given), reverse=True):
            raise PylmValueError("star_cutoffs must be p-values that decrease, such as [0.05, 0.01, 0.001].")

    def _levels(self) -> list[tuple[Span, float]]:
        return [(Span("*" * n, "raised"), cutoff) for n, cutoff in enumerate(self.cutoffs, 1) if cutoff]

    def _starred(self, value: float, p_value: float) -> list[Span]:
        earned = [stars for stars, cutoff in self._levels() if p_value < cutoff]
        return [number(value, self.digits), *earned[-1:]]

    @property
    def legend(self) -> Phrase:
        return [
            span for stars, cutoff in self._levels() for span in (Span("; "), stars, Span(f"p<{cutoff:g}"))
        ][1:]

    def entry(self, label: str, found: Sequence[np.ndarray], ci: Sequence[bool]) -> list[Row]:
        """A coefficient's rows, from its row of each model's inference table."""
        upper, lower = [plain(label)], [Cell()]
        for (estimate, error, _, p_value, low, high), as_interval in zip(found, ci, strict=True):
            above, below = list[Span](), list[Span]()
            if not math.isnan(estimate):
                limits = [number(low, self.digits), Span(", "), number(high, self.digits)]
                above = self._starred(estimate, p_value)
                below = [Span("("), *(limits if as_interval else [number(error, self.digits)]), Span(")")]
            upper.append(Cell([*above, Span(" "), *below] if self.single_row and above else above))
            lower.append(Cell(below))
        return [upper] if self.single_row else [upper, lower]

    def _statistic(self, code: str, summary: Summary) -> Phrase:
        fit = summary.fit
        if code == "n":
            return [number(sum(summary.df[:2]), 0)]
        if code == "ser":
            return [number(summary.sigma, self.digits), Span(f" (df = {summary.df[1]})")]
        if code == "f":
            if summary.fstatistic is None:
                return []
            value, above, below = summary.fstatistic
            stars = self._starred(value, float(f_upper(value, above, below)))
            return [*stars, Span(f" (df = {above:.0f}; {below:.0f})")]
        if code in ("rsq", "adj.rsq"):
            return [number(summary.r_squared if code == "rsq" else summary.adj_r_squared, self.digits)]
        return [
            number(
                float(logLik(fit) if code == "ll" else AIC(fit) if code == "aic" else BIC(fit)), self.digits
            )
        ]

    def statistic_row(self, code: str, summaries: Sequence[Summary]) -> Row:
        return [Cell(_STATISTICS[code]), *(Cell(self._statistic(code, summary)) for summary in summaries)]
