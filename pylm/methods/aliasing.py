"""R's `alias`: which columns of a model depend on which."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd

from pylm.core.estimates import Estimates
from pylm.core.model import Model, estimates_of
from pylm.printing.labelled import RMatrix
from pylm.printing.layout import Grid, Part, Printable, number_grid, pad_all
from pylm.printing.numbers import EPSILON, format_number
from pylm.rlang.deparse import deparse, deparse_lines
from pylm.rlang.syntax import Expr

_MOST_STEPS = 10
_LARGEST_STEP = 2000
_ROUNDING = 1e-5  # a step this close below a whole number is that number


def _fraction(value: float) -> str:
    """The value's continued fraction, cut off after many steps or before a very large one."""
    steps = [math.floor(value)]
    rest = value - steps[0]
    while len(steps) <= _MOST_STEPS and rest > 1 / _LARGEST_STEP:
        steps.append(math.floor(1 / rest + _ROUNDING))
        rest = 1 / rest - steps[-1]
    ratio = Fraction(steps.pop())
    for step in reversed(steps):
        ratio = step + 1 / ratio
    numerator = format_number(ratio.numerator, 15)
    return numerator if ratio.denominator == 1 else f"{numerator}/{ratio.denominator}"


@dataclass(frozen=True, eq=False, repr=False)
class Aliases(Printable):
    """The result of `alias`. A table is None if it was not asked for, or has nothing to show.

    Attributes
    ----------
    Model : str
    Complete : DataFrame or None
        A row for each aliased column, which is that combination of the other columns.
    Partial : DataFrame or None
        The correlations of the coefficients above the diagonal, and zeros elsewhere.
    """

    _formula: Expr
    Complete: RMatrix | None
    Partial: RMatrix | None

    @property
    def Model(self) -> str:
        return deparse(self._formula)

    def printout(self) -> list[Part]:
        parts: list[Part] = ["Model :", *deparse_lines(self._formula), ""]
        if (table := self.Complete) is not None:
            texts = pad_all(map(_fraction, table.to_numpy().T.ravel().tolist()), right=True)
            columns = np.reshape(texts, table.shape[::-1]).tolist()
            parts += ["Complete :", Grid(list(table.index), list(table.columns), columns, right=False), ""]
        if (table := self.Partial) is not None:
            parts += ["Partial :", number_grid(table.index, table.columns, table), ""]
        return parts


def _complete(fit: Estimates) -> RMatrix | None:
    kept = fit.kept
    if kept.all():
        return None
    weights, norms = fit.dependencies()[kept].T, fit.column_norms
    weights[np.abs(weights) * norms[kept] < 1e-12 * norms[~kept, None]] = 0
    return RMatrix(weights, pd.Index(fit.data.column_names)[~kept], fit.kept_names)


def _partial(fit: Estimates) -> RMatrix | None:
    kept, names = fit.kept, fit.kept_names
    directions = fit.root.matrix[kept] / fit.root.lengths[kept, None]
    correlations = np.triu(directions @ directions.T, 1)
    correlations[np.abs(correlations) < math.sqrt(EPSILON)] = 0
    return RMatrix(correlations, names, names) if correlations.any() else None


def alias(object: Model, complete: bool = True, partial: bool = False) -> Aliases:
    """Show how each aliased column is made from the others.

    Parameters
    ----------
    complete : bool
        Give those combinations.
    partial : bool
        Give the correlations of the other coefficients.

    Examples
    --------
    >>> from pylm import data, lm
    >>> alias(lm("mpg ~ wt + I(2 * wt - 1)", data("mtcars"))).Complete.round(9).to_numpy().tolist()
    [[-1.0, 2.0]]
    """
    fit = estimates_of(object, "alias")
    return Aliases(
        fit.data.terms.formula.expr, _complete(fit) if complete else None, _partial(fit) if partial else None
    )
