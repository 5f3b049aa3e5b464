"""Tables of counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.basics.inputs import as_column, check_paired, written_name
from pylm.errors import PylmValueError, match_arg
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Part
from pylm.printing.numbers import format_numbers
from pylm.printing.objects import frame_grid, value_parts
from pylm.rlang.values import Factor, as_factor, as_text, check_cells


class Counts(RVector):
    """The counts of one variable, whose name is that of the index."""

    @property
    def _constructor(self) -> type["Counts"]:
        return Counts

    def printout(self) -> list[Part]:
        return [str(self.index.name or ""), *value_parts(self)] if len(self) else ["< table of extent 0 >"]


class TitledMatrix(RMatrix):
    """A matrix that prints the names of its index and of its columns."""

    shares_format = False

    @property
    def _constructor(self) -> type["TitledMatrix"]:
        return type(self)

    def printout(self) -> list[Part]:
        if not self.size:
            return [f"< table of extent {len(self)} x {self.shape[1]} >"]
        grid = replace(frame_grid(self), variables=(str(self.index.name or ""), str(self.columns.name or "")))
        is_whole = (len(grid.row_names), len(grid.columns)) == self.shape
        if self.shares_format and is_whole and (values := self.to_numpy()).dtype.kind in "fi":
            cells = format_numbers(values, fixed=values.dtype.kind == "i")
            grid = replace(grid, columns=np.reshape(cells, self.shape).T.tolist())
        return [grid]


class CrossTable(TitledMatrix):
    """The counts of two variables, whose names are those of the index and of the columns."""

    shares_format = True


def counted(factors: Sequence[Factor], titles: Sequence[str]) -> Counts | CrossTable:
    """The table of one factor or two, without the rows in which one is missing."""
    shape = [len(factor.levels) for factor in factors]
    check_cells(shape[0], int(np.prod(shape[1:])))
    codes = np.array([factor.codes for factor in factors], dtype=np.intp)
    complete = codes[:, (codes >= 0).all(axis=0)]
    cells = complete[0] * shape[1] + complete[1] if len(factors) == 2 else complete[0]
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    axes = [
        pd.Index(["<NA>" if level is None else level for level in factor.levels], name=title or None)
        for factor, title in zip(factors, titles, strict=True)
    ]
    return Counts(counts, *axes) if len(axes) == 1 else CrossTable(counts, *axes)


def _levels_counted(value: Any, name: str, excluded: set[str | None], use_na: str) -> Factor:
    factor = as_factor(as_column(value, name))
    levels = [level for level in factor.levels if level not in excluded]
    missing = factor.codes < 0
    if None not in levels and (use_na == "always" or (use_na == "ifany" and missing.any())):
        levels.append(None)
    position = {level: code for code, level in enumerate(levels)}
    codes = factor.per_row([position.get(level, -1) for level in factor.levels], position.get(None, -1))
    return Factor(codes, tuple(levels))


def table(
    *variables: Any,
    exclude: Any = (),
    useNA: Literal["no", "ifany", "always"] | None = None,
    dnn: str | Sequence[str] | None = None,
    **named: Any,
) -> Counts | CrossTable:
    """Count the values of one variable, or the combinations of two.

    Parameters
    ----------
    *variables, **named
        The variables, or one data frame of them. A keyword gives a variable its title.
    exclude
        Values to leave out. As in R, giving it counts missing values, unless it lists None or NaN.
    useNA : {"no", "ifany", "always"}
        Whether to count missing values.
    dnn
        The titles.

    Returns
    -------
    Counts or CrossTable
        A Series or a DataFrame, whose labels are text.

    Examples
    --------
    >>> from pylm import data
    >>> int(table(data("mtcars")["cyl"])["8"])
    14
    """
    if len(variables) == 1 and isinstance(variables[0], pd.DataFrame | Mapping) and not named:
        given = [(str(name), column) for name, column in variables[0].items()]
    else:
        names = (written_name(value, "...", "table", at) or "" for at, value in enumerate(variables))
        given = [*zip((name * name.isidentifier() for name in names), variables, strict=True), *named.items()]
    if not 1 <= len(given) <= 2:
        raise PylmValueError(
            f"table() counts one variable or two, and was given {len(given)}. For more, use pd.crosstab()."
        )
    titles = [title for title, _ in given] if dnn is None else [dnn] if isinstance(dnn, str) else list(dnn)
    if len(titles) != len(given):
        raise PylmValueError(f"dnn must have a title for each of the {len(given)} variables.")
    to_exclude = [] if exclude is None else [exclude] if np.isscalar(exclude) else list(exclude)
    excluded = set(as_text(as_column(to_exclude, "exclude")).strings())
    implied = "ifany" if exclude is None or (excluded and None not in excluded) else "no"
    use_na = match_arg("useNA", useNA or implied, ("no", "ifany", "always"))
    factors = [_levels_counted(value, title or "A variable", excluded, use_na) for title, value in given]
    check_paired(given[0][1], given[-1][1], "The variables")
    return counted(factors, titles)
