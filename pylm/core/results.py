"""The shapes of result that many functions share: a list, an ANOVA table and a test."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import pandas as pd

from pylm.errors import whole_number
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import format_number, format_numbers, format_pvalue
from pylm.printing.objects import value_parts
from pylm.printing.tables import anova_table

T = TypeVar("T")

_WRAPPED_WIDTH = 71
_RELATIONS = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}


def check_digits(digits: int) -> int:
    return whole_number(digits, "digits", 1, 22)


class NamedResults(Printable, Mapping[str, T]):
    """R's list, whose members are found by name or by position from 0. Two may share a name."""

    def __init__(self, members: Iterable[tuple[str, T]]) -> None:
        self._members = list(members)
        self._named = dict(self._members)

    def __getitem__(self, key: str | int) -> T:
        return self._members[key][1] if isinstance(key, int) else self._named[key]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._members)

    def __len__(self) -> int:
        return len(self._members)


@dataclass(frozen=True, eq=False, repr=False)
class AnovaTable(Printable):
    """A table under a heading. `table` holds the numbers, and `result["Pr(>F)"]` is one column.

    If the rows are models that are compared, `models` has their formulas.
    """

    table: pd.DataFrame
    heading: Sequence[str] = ()
    digits: int = 5
    signif_stars: bool = True
    models: Sequence[str] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "table", RMatrix(self.table))

    def __getitem__(self, column: str) -> RVector:
        return self.table[column]

    def printout(self) -> list[Part]:
        return [*self.heading, *anova_table(self.table, self.digits, self.signif_stars)]


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest(Printable):
    """R's `htest`. What a test does not have is None.

    Attributes
    ----------
    statistic, statistic_name
        NaN and "" for a test that has no statistic.
    parameter : RVector
        The degrees of freedom or the like. `parameters` has them as a mapping.
    estimate, null_value : RVector
    conf_int : RVector
        The lower and the upper limit, at the level `conf_level`.
    alternative : str
        "two.sided", "less", "greater", or a description.
    """

    method: str
    data_name: str
    statistic_name: str
    statistic: float
    p_value: float
    parameters: Mapping[str, float] = field(default_factory=dict)
    alternative: str | None = None
    estimate: RVector | None = field(default=None, kw_only=True)
    null_value: RVector | None = field(default=None, kw_only=True)
    conf_int: RVector | None = field(default=None, kw_only=True)
    conf_level: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.conf_int is not None:
            self.conf_int.attrs["conf.level"] = self.conf_level

    @property
    def parameter(self) -> RVector:
        return RVector(self.parameters, dtype=float)

    def _results(self) -> str:
        results = [f"{self.statistic_name} = {format_number(self.statistic, 5)}"] * bool(self.statistic_name)
        cells = format_numbers(list(self.parameters.values()), 5)
        results += [f"{name} = {cell.strip()}" for name, cell in zip(self.parameters, cells, strict=True)]
        p_value = format_pvalue(self.p_value, 4)
        return ", ".join([*results, f"p-value {p_value}" if p_value[0] == "<" else f"p-value = {p_value}"])

    def _hypothesis(self) -> list[Part]:
        if not self.alternative:
            return []
        start, null = "alternative hypothesis:", self.null_value
        if null is None:
            return [f"{start} {self.alternative}"]
        if len(null) > 1:
            return [f"{start} {self.alternative}", "null values:", *value_parts(null)]
        return [
            f"{start} true {null.index[0]} is {_RELATIONS[self.alternative]} {format_number(null.iloc[0])}"
        ]

    def printout(self) -> list[Part]:
        method = (f"\t{line}" for line in _wrapped(self.method))
        parts = ["", *method, "", f"data:  {self.data_name}", *_wrapped(self._results()), *self._hypothesis()]
        if self.conf_int is not None and self.conf_level is not None:
            parts.append(f"{format_number(100 * self.conf_level)} percent confidence interval:")
            parts.append(" " + " ".join(format_numbers(self.conf_int)))
        if self.estimate is not None:
            parts += ["sample estimates:", *value_parts(self.estimate)]
        return [*parts, ""]


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, _WRAPPED_WIDTH, break_long_words=False, break_on_hyphens=False)
