"""The two shapes of result that many functions share: an ANOVA table and a test."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from pylm.errors import PylmValueError
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import format_number, format_pvalue
from pylm.printing.tables import anova_table

_WRAPPED_WIDTH = 71


def check_digits(digits: int) -> int:
    if not (isinstance(digits, int) and 1 <= digits <= 22):
        raise PylmValueError(f"digits must be a whole number from 1 to 22, not {digits!r}.")
    return digits


@dataclass(frozen=True, eq=False, repr=False)
class AnovaTable(Printable):
    """A table under a heading. `table` holds the numbers, and `result["Pr(>F)"]` is one column."""

    table: pd.DataFrame
    heading: Sequence[str] = ()
    digits: int = 5
    signif_stars: bool = True

    def __getitem__(self, column: str) -> pd.Series:
        return self.table[column]

    def printout(self) -> list[Part]:
        return [*self.heading, *anova_table(self.table, self.digits, self.signif_stars)]


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest(Printable):
    """R's `htest`. `parameters` maps names such as "df" to values, and `parameter` is their Series."""

    method: str
    data_name: str
    statistic_name: str
    statistic: float
    p_value: float
    parameters: Mapping[str, float] = field(default_factory=dict)
    alternative: str | None = None

    @property
    def parameter(self) -> pd.Series:
        return pd.Series(self.parameters, dtype=float)

    def printout(self) -> list[Part]:
        named = {self.statistic_name: self.statistic, **self.parameters}
        p_value = "NA" if math.isnan(self.p_value) else format_pvalue(self.p_value, 4)
        results = [f"{name} = {format_number(value, 5)}" for name, value in named.items()]
        results.append(f"p-value {p_value}" if p_value.startswith("<") else f"p-value = {p_value}")
        alternative = [f"alternative hypothesis: {self.alternative}"] if self.alternative else []
        method = (f"\t{line}" for line in _wrapped(self.method))
        return ["", *method, "", f"data:  {self.data_name}", *_wrapped(", ".join(results)), *alternative, ""]


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, _WRAPPED_WIDTH, break_long_words=False, break_on_hyphens=False)
