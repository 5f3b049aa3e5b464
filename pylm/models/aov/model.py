"""`aov`: a linear model that prints and summarises as an analysis of variance."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pylm.core.call import ModelCall
from pylm.core.call_line import shown_as
from pylm.core.data import ModelData
from pylm.core.estimates import Estimates
from pylm.core.model import Model, least_squares_of
from pylm.errors import FormulaError
from pylm.methods.updating import update
from pylm.models.aov.summary import summarise_anova
from pylm.models.lm.model import LinearModel
from pylm.printing.layout import Grid, Part
from pylm.printing.numbers import format_number, format_numbers, zapsmall
from pylm.rlang.deparse import deparse, deparse_lines
from pylm.rlang.syntax import Argument, Call
from pylm.solver.solve import Solution
from pylm.sources.scope import Surroundings


class AnovaCall(ModelCall):
    ARGUMENTS = tuple(dict.fromkeys(("data", "contrasts", *ModelCall.ARGUMENTS)))
    N_POSITIONAL = 1


class AnovaModel(LinearModel):
    """A fit from `aov`. Whatever takes a fit from `lm` takes this too."""

    _kind = "a fit from aov()"
    summary = summarise_anova  # type: ignore[assignment]

    @classmethod
    def of(cls, call: ModelCall, surroundings: Surroundings | None = None) -> Self:
        for variable in call.terms.variables:
            if isinstance(variable, Call) and variable.function == "Error":
                raise FormulaError(
                    f"{deparse(variable)} asks for error strata, which aov() does not support. For effects "
                    "within subjects or blocks, add those as a factor, as in y ~ subject + treatment. "
                    "For effects between them, use a mixed model such as statsmodels' MixedLM."
                )
        return super().of(call, surroundings)

    def __init__(self, data: ModelData, solution: Solution, written: Call | None = None) -> None:
        """`written` is the call to show, if it is not the one that was fitted."""
        super().__init__(data, solution)
        self._call = written or data.call.call

    @property
    def call(self) -> str:
        return deparse(self._call)

    @cached_property
    def _estimates(self) -> Estimates:
        return replace(super()._estimates, complete=self._data.response_names is not None)

    def _squares_grid(self, effects: Mapping[str, np.ndarray]) -> Grid:
        columns = [(name, np.square(own).sum(axis=0), len(own)) for name, own in effects.items()]
        if self.df_residual or not columns:
            columns.append(
                ("Residuals" if self.df_residual else "<empty>", self._working.rss, self.df_residual)
            )
        names, squares, df = zip(*columns, strict=True)
        texts = format_numbers(zapsmall(squares)) if effects else [*map(format_number, self._working.rss)]
        cells = np.column_stack([np.reshape(texts, (len(names), -1)), format_numbers(df)])
        responses = self._data.response_names or ["Sum of Squares"]
        rows = responses if any(responses) else [f"resp {at + 1}" for at in range(len(responses))]
        return Grid([*rows, "Deg. of Freedom"], names, cells.tolist())

    def _notes_on_effects(self) -> list[str]:
        kept = self._working.kept
        # Only if the columns are orthogonal is each coefficient as precise as its column is long.
        inflation = (self._working.root.lengths * self._estimates.column_norms)[kept]
        is_orthogonal = (inflation < 1 + 1e-12).all()
        notes = [
            "" if kept.all() else f"{len(kept) - self.rank} out of {len(kept)} effects not estimable",
            f"Estimated effects {'are balanced' if is_orthogonal else 'may be unbalanced'}",
            self._data.omitted_note,
        ]
        return [note for note in notes if note]

    def printout(self) -> list[Part]:
        effects = {name: own for name, own in self._working.term_effects().items() if name != "(Intercept)"}
        call = "   " + "\n".join(deparse_lines(self._call))
        parts: list[Part] = ["Call:", call, "", "Terms:", self._squares_grid(effects)]
        if effects or self.df_residual:
            parts.append("")
        if self.df_residual:
            errors = " ".join(map(format_number, np.sqrt(self._working.dispersion)))
            parts.append(f"Residual standard error{'s' if self._data.response_names else ''}: {errors}")
        return [*parts, *self._notes_on_effects()] if effects else parts


def aov(
    formula: str | Model,
    data: Any = None,
    *,
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> AnovaModel:
    """Fit an analysis of variance: `lm`'s fit, with its own printed form and summary.

    Parameters
    ----------
    formula : str or fit
        A fit is used as it stands, unless other arguments change it. `Error()` terms are refused.
    data, contrasts, env, **arguments
        As for `lm`, whose other arguments, such as `subset` and `weights`, are given by name.

    Examples
    --------
    >>> from pylm import data
    >>> aov("weight ~ group", data("PlantGrowth")).summary()["Df"].tolist()
    [2, 27]
    """
    arguments = {"data": data, "contrasts": contrasts, **arguments}
    if not isinstance(formula, Model):
        call = AnovaCall.of(formula, arguments, "aov", env)
        return AnovaModel.of(call, call.surroundings())
    fitted = least_squares_of(formula, "aov").data
    assert isinstance(formula, LinearModel)
    written = Call("aov", (Argument(shown_as(formula, "formula", "aov", 0), "formula"),))
    model = AnovaModel(replace(fitted, call=replace(fitted.call, function="aov")), formula._solution, written)
    changes = {name: value for name, value in arguments.items() if value is not None}
    return update(model, env=env, **changes) if changes else model
