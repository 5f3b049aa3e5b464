"""`aov`: a linear model that prints and summarises as an analysis of variance."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pylm.core.call import ARGUMENTS, ModelCall
from pylm.core.call_line import shown_as
from pylm.core.fit import Fit
from pylm.errors import FormulaError, PylmTypeError, did_you_mean
from pylm.methods.coefficients import confint
from pylm.methods.updating import update
from pylm.models.aov.summary import summarise_anova
from pylm.models.lm.anova import term_effects
from pylm.models.lm.model import LinearModel, specify
from pylm.models.lm.summary import deleted_rows_note
from pylm.printing.layout import Grid, Part
from pylm.printing.numbers import EPSILON, format_number, format_numbers, zapsmall
from pylm.rlang.deparse import deparse, deparse_lines
from pylm.rlang.syntax import Argument, Call
from pylm.sources.scope import Surroundings


class AnovaModel(LinearModel):
    """A fit from `aov`. Whatever takes a fit from `lm` takes this too."""

    summary = summarise_anova  # type: ignore[assignment]

    @classmethod
    def of(cls, specification: ModelCall, surroundings: Surroundings | None = None) -> Self:
        for variable in specification.terms.variables:
            if isinstance(variable, Call) and variable.function == "Error":
                raise FormulaError(
                    f"{deparse(variable)} asks for error strata, which aov() does not support. For effects "
                    "within subjects or blocks, add those as a factor, as in y ~ subject + treatment. "
                    "For effects between them, use a mixed model such as statsmodels' MixedLM."
                )
        return super().of(specification, surroundings)

    @cached_property
    def _call(self) -> Call:
        return self.specification.call

    @property
    def call(self) -> str:
        return deparse(self._call)

    @property
    def complete_by_default(self) -> bool:
        """Whether `coef` and `vcov` keep a place for aliased coefficients."""
        return self.response_names is not None

    def confint(self, parm: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Confidence intervals, by default for the coefficients that are not aliased."""
        if parm is None and not self.complete_by_default:
            parm = np.flatnonzero(self.solution.kept)
        return confint(self, parm, level)

    def _squares_grid(self, effects: Mapping[str, np.ndarray]) -> Grid:
        columns = [(name, np.square(own).sum(axis=0), len(own)) for name, own in effects.items()]
        if self.df_residual or not columns:
            columns.append(
                ("Residuals" if self.df_residual else "<empty>", self.solution.rss, self.df_residual)
            )
        names, squares, df = zip(*columns, strict=True)
        texts = format_numbers(zapsmall(squares)) if effects else [*map(format_number, self.solution.rss)]
        cells = np.column_stack([np.reshape(texts, (len(names), -1)), format_numbers(df)])
        responses = self.response_names or ["Sum of Squares"]
        rows = responses if any(responses) else [f"resp {at + 1}" for at in range(len(responses))]
        return Grid([*rows, "Deg. of Freedom"], names, cells.tolist())

    def _notes_on_effects(self) -> list[str]:
        kept = self.solution.kept
        sizes = np.abs(self.solution.factor[:, kept])
        is_orthogonal = np.triu(sizes, 1).sum() <= np.sqrt(EPSILON) * sizes.trace()
        notes = [
            "" if kept.all() else f"{len(kept) - self.rank} out of {len(kept)} effects not estimable",
            f"Estimated effects {'are balanced' if is_orthogonal else 'may be unbalanced'}",
            deleted_rows_note(self),
        ]
        return [note for note in notes if note]

    def printout(self) -> list[Part]:
        effects = {name: own for name, own in term_effects(self).items() if name != "(Intercept)"}
        call = "   " + "\n".join(deparse_lines(self._call))
        parts: list[Part] = ["Call:", call, "", "Terms:", self._squares_grid(effects)]
        if effects or self.df_residual:
            parts.append("")
        if self.df_residual:
            errors = " ".join(map(format_number, np.sqrt(self.residual_variance)))
            parts.append(f"Residual standard error{'s' if self.response_names else ''}: {errors}")
        return [*parts, *self._notes_on_effects()] if effects else parts


def aov(
    formula: str | Fit,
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
    for name in arguments.keys() - set(ARGUMENTS):
        raise PylmTypeError(f"aov() has no argument '{name}'.{did_you_mean(name, ARGUMENTS)}")
    arguments = {"data": data, "contrasts": contrasts, **arguments}
    if not isinstance(formula, Fit):
        return AnovaModel.of(specify(formula, "aov", **arguments), Surroundings.of_caller(env))
    specification = replace(formula.specification, function="aov")
    model = AnovaModel(specification, formula.expressions, formula.problem, formula.solution)
    if changes := {name: value for name, value in arguments.items() if value is not None}:
        return update(model, env=env, **changes)
    vars(model)["_call"] = Call("aov", (Argument(shown_as(formula, "formula", "aov", 0), "formula"),))
    return model
