"""A model's numbers as cells: coefficients with their stars, and the statistics below them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pylm.core.distributions import f_upper
from pylm.errors import PylmValueError
from pylm.regression_tables.contents import Cell, Latex, Phrase, Row, Span, number, plain
from pylm.regression_tables.models import ModelColumn

_SQUARED = Span("2", "raised")
STATISTICS = {
    "n": [Span("Observations")],
    "rsq": [Span("R"), _SQUARED],
    "adj.rsq": [Span("Adjusted R"), _SQUARED],
    "ll": [Span("Log Likelihood")],
    "theta": [Span(Latex(r"$\theta$", "theta"))],
    "aic": [Span("Akaike Inf. Crit.")],
    "bic": [Span("Bayesian Inf. Crit.")],
    "res.dev": [Span("Residual Deviance")],
    "null.dev": [Span("Null Deviance")],
    "ser": [Span("Residual Std. Error")],
    "f": [Span("F Statistic")],
}


@dataclass(frozen=True)
class CellFormat:
    """The nth of `cutoffs` earns n stars, unless it is None. `report` is as for `stargazer`."""

    digits: int
    cutoffs: Sequence[float | None]
    single_row: bool
    report: str

    def __post_init__(self) -> None:
        given = [cutoff for cutoff in self.cutoffs if cutoff is not None]
        are_probabilities = all(isinstance(cutoff, int | float) and 0 < cutoff <= 1 for cutoff in given)
        if not are_probabilities or given != sorted(set(given), reverse=True):
            raise PylmValueError("star_cutoffs must be p-values that decrease, such as [0.05, 0.01, 0.001].")
        if not (isinstance(self.report, str) and re.fullmatch(r"v?([cstp]\*?)+", self.report)):
            raise PylmValueError(
                'report is such as "vc*sp": v for the names, then any of c, s, t and p for estimates, '
                "errors, test statistics and p-values, with * after the one that takes the stars."
            )

    def _levels(self) -> list[tuple[Span, float]]:
        return [(Span("*" * n, "raised"), cutoff) for n, cutoff in enumerate(self.cutoffs, 1) if cutoff]

    def _stars(self, p_value: float) -> list[Span]:
        return [stars for stars, cutoff in self._levels() if p_value < cutoff][-1:]

    @property
    def legend(self) -> Phrase:
        return [
            span for stars, cutoff in self._levels() for span in (Span("; "), stars, Span(f"p<{cutoff:g}"))
        ][1:]

    def _line(self, items: str, numbers: np.ndarray, as_interval: bool) -> Cell:
        estimate, error, t, p_value, low, high = numbers
        if math.isnan(estimate):
            return Cell()
        spans: list[Span] = []
        for item in items:
            if item == "*":
                spans += self._stars(p_value)
            elif item == "c":
                spans.append(number(estimate, self.digits))
            elif item == "s":
                limits = [number(low, self.digits), Span(", "), number(high, self.digits)]
                inside = limits if as_interval else [number(error, self.digits)]
                spans += [Span(" (" if spans else "("), *inside, Span(")")]
            else:
                spans += [Span(f"{item} = "), number(t if item == "t" else p_value, self.digits)]
        return Cell(spans)

    def entry(self, label: str, found: Sequence[np.ndarray], ci: Sequence[bool]) -> list[Row]:
        """A coefficient's rows, from its row of each model's table."""
        lines = re.findall(r"c\*?s\*?|[cstp]\*?" if self.single_row else r"[cstp]\*?", self.report)
        return [
            [
                plain(label) if "v" in self.report and not position else Cell(),
                *(self._line(items, *pair) for pair in zip(found, ci, strict=True)),
            ]
            for position, items in enumerate(lines)
        ]

    def _statistic(self, code: str, value: float, *more: float) -> Phrase:
        spans = [number(float(value), 0 if code == "n" else self.digits)]
        if code == "theta":
            return (
                spans if math.isinf(value) else [*spans, Span(" ("), number(more[0], self.digits), Span(")")]
            )
        if code == "f":
            spans += self._stars(float(f_upper(value, *more)))
        df = "; ".join(f"{round(own, 1):.12g}" for own in more)
        return [*spans, Span(f" (df = {df})")] if more else spans

    def statistic_rows(self, codes: Sequence[str], columns: Sequence[ModelColumn], usual: bool) -> list[Row]:
        """A row for each statistic that some model has. With `usual`, each shows only those of its kind."""
        rows: list[Row] = []
        for code in codes:
            found = [
                () if usual and code not in own.usual_statistics else own.statistic(code) for own in columns
            ]
            if any(found):
                cells = (Cell(self._statistic(code, *own) if own else ()) for own in found)
                rows.append([Cell(STATISTICS[code]), *cells])
        return rows
