"""MASS's `stepAIC`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pylm.core.model import M
from pylm.methods.selection.searches import search_from
from pylm.methods.selection.stepwise import Direction, StepPath, walk
from pylm.printing.layout import Part
from pylm.printing.objects import frame_grid
from pylm.rlang.deparse import deparse_lines


class ModelPath(StepPath):
    """The steps as MASS prints them, with blanks in place of NA."""

    def printout(self) -> list[Part]:
        grid = frame_grid(self.table)
        columns = [["" if cell.strip() == "NA" else cell for cell in column] for column in grid.columns]
        return [*self.heading, replace(grid, columns=columns)]


def stepAIC(
    object: M,
    scope: Any = None,
    scale: float = 0,
    direction: Direction | None = None,
    trace: int = 1,
    *,
    steps: int = 1000,
    k: float = 2,
    env: Mapping[str, Any] | None = None,
) -> M:
    """Choose a model by AIC, as `step` does and with its arguments. The fit's `.anova` has MASS's heading.

    Examples
    --------
    >>> from pylm import data, formula, lm
    >>> formula(stepAIC(lm("mpg ~ wt + drat + hp", data("mtcars")), trace=0))
    'mpg ~ wt + hp'
    """
    table, chosen = walk(
        search_from(object, "stepAIC", scale, k, "none", env), scope, direction, trace, steps
    )
    initial, final = (deparse_lines(fit.terms.formula.expr) for fit in (object, chosen))
    title = "Stepwise Model Path \nAnalysis of Deviance Table"
    heading = [title, "\nInitial Model:", *initial, "\nFinal Model:", *final, "\n"]
    return ModelPath(table.assign(Df=table["Df"].abs()), chosen, heading).on_fit()
