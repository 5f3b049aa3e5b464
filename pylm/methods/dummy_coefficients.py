"""R's `dummy.coef`: a coefficient for every level of each factor."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.estimates import Estimates
from pylm.core.model import Model, estimates_of
from pylm.core.results import NamedResults
from pylm.design.columns import INTERCEPT, TermColumns
from pylm.design.schema import FactorVariable
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Grid, Part
from pylm.printing.numbers import NA, format_numbers
from pylm.printing.objects import list_parts
from pylm.rlang.contrasts import Contrasts, level_label


def level_names(variable: FactorVariable) -> list[str]:
    return [level_label(level) for level in variable.levels]


def crossed_names(levels: list[list[str]]) -> list[str]:
    """A name such as "A:low" for each combination, the first variable varying fastest."""
    names = levels[0]
    for slower in levels[1:]:
        names = [f"{first}:{second}" for second in slower for first in names]
    return names


class DummyCoefficients(NamedResults[Any]):
    """For each term a Series over its levels, or for several responses a DataFrame with a row for each."""

    def _rows(self) -> Iterator[list[str]]:
        for term, values in self.items():
            several = isinstance(values, pd.DataFrame)
            levels = list(values.axes[-1])
            rows = np.reshape(format_numbers(values), (-1, len(levels))).tolist()
            if several:
                rows = [[response, *row] for response, row in zip(values.index, rows, strict=True)]
            if len(levels) > 1:
                rows.insert(0, [""] * several + levels)
            label = f"{term}:{' ' * max(3, several * len(values) + 1)}"
            yield from ([label * (at == 0), *row] for at, row in enumerate(rows))

    def printout(self) -> list[Part]:
        rows = list(self._rows())
        width = max(map(len, rows), default=1)
        names, *columns = ([row[at] if at < len(row) else "" for row in rows] for at in range(width))
        return ["Full coefficients are ", Grid(names, [""] * len(columns), columns)]


class PlainCoefficients(DummyCoefficients):
    """Those of a model without factors, which R prints as a plain list."""

    def printout(self) -> list[Part]:
        return list_parts({name: own.to_numpy() for name, own in self.items()}) or ["list()"]


def _at_levels(values: np.ndarray, indicators: Contrasts) -> np.ndarray:
    """With zeros for the level that has no column."""
    every = np.zeros((indicators.n_levels, *values.shape[1:]), values.dtype)
    every[indicators.kept] = values
    return every


def _by_level(fit: Estimates, term: TermColumns, use_na: bool) -> tuple[np.ndarray, list[str]]:
    """The term's coefficients with each factor's contrasts undone, and their names, if they need any."""
    span, shape = slice(term.start, term.start + term.width), (*term.widths[::-1], -1)
    values, unknown = fit.values[span].reshape(shape), ~fit.kept[span].reshape(shape)
    levels = []
    for at, (position, contrasts) in enumerate(zip(term.variables, term.contrasts, strict=True)):
        variable, axis = fit.data.problem.design.schema[position], len(term.widths) - 1 - at
        assert variable is not None
        if not isinstance(variable, FactorVariable):
            levels += [list(variable.suffixes)] if term.widths[at] > 1 else []
        elif contrasts and not (variable.kind == "logical" and contrasts.labels == ("TRUE",)):
            values, unknown = (np.moveaxis(own, axis, 0) for own in (values, unknown))
            if contrasts.kept is None:
                values = np.tensordot(contrasts.matrix, values, 1)
                unknown = np.tensordot(contrasts.matrix != 0, unknown, 1)
            else:
                values, unknown = (_at_levels(own, contrasts) for own in (values, unknown))
            values, unknown = (np.moveaxis(own, 0, axis) for own in (values, unknown))
            levels.append(level_names(variable))
    values = np.where(unknown & use_na, NA, values)
    return values.reshape(-1, values.shape[-1]), crossed_names(levels) if levels else []


def dummy_coef(object: Model, use_na: bool = False) -> DummyCoefficients:
    """The coefficients by the factors' own levels rather than by their contrasts.

    Parameters
    ----------
    use_na : bool
        Give NaN where a value rests on an aliased coefficient, instead of taking that as zero.

    Examples
    --------
    >>> from pylm import data, lm
    >>> fit = lm("weight ~ group", data("PlantGrowth"), contrasts={"group": "contr.sum"})
    >>> dummy_coef(fit)["group"].round(3).to_dict()
    {'ctrl': -0.041, 'trt1': -0.412, 'trt2': 0.453}
    """
    fit = estimates_of(object, "dummy_coef")
    responses = fit.data.response_names
    if responses is None and all(variable.kind == "logical" for variable in fit.data.factors.values()):
        pairs = zip(fit.data.column_names, fit.values_or_na, strict=True)
        return PlainCoefficients({name: RVector(value, [name]) for name, value in pairs}.items())
    found = {INTERCEPT: (fit.values[:1], [INTERCEPT])} if fit.data.terms.intercept else {}
    for label, term in zip(fit.data.terms.term_labels, fit.data.problem.design.term_columns, strict=True):
        values, names = _by_level(fit, term, use_na)
        found[label] = values, names or [label]
    return DummyCoefficients(
        (
            label,
            RMatrix(values.T, list(responses), names, copy=True)
            if responses
            else RVector(values[:, 0], names, copy=True),
        )
        for label, (values, names) in found.items()
    )
