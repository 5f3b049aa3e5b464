"""`aov`: a linear model that prints and summarises as an analysis of variance."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from pylm.core.call import ModelCall
from pylm.core.call_line import shown_as
from pylm.core.data import ModelData
from pylm.core.estimates import Estimates
from pylm.core.model import Model, least_squares_of
from pylm.methods.updating import update
from pylm.models.aov.printout import squares_parts
from pylm.models.aov.strata import StrataSummary, Stratum, fitted_strata, has_strata
from pylm.models.aov.summary import Split, summarise_anova
from pylm.models.lm.model import LinearModel
from pylm.printing.layout import Part, number_vector
from pylm.printing.numbers import format_number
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
    def of(cls, call: ModelCall, surroundings: Surroundings | None = None) -> Any:
        if has_strata(call.terms):
            return StratifiedModel(*fitted_strata(call, surroundings))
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

    def printout(self) -> list[Part]:
        call, data = "   " + "\n".join(deparse_lines(self._call)), self._data
        return ["Call:", call, *squares_parts(self._working, data.n_columns, data.omitted_note)]


def shown_call(fit: AnovaModel) -> Call:
    """The call that the fit prints, which for `aov(fit)` is not the one that was fitted."""
    return fit._call


class StratifiedModel(Model):
    """A fit from `aov` with an `Error()` term. `fit["Within"]` is one of its `strata`."""

    _kind = (
        "a fit with Error() strata. Its tests are in summary(fit). For effects within subjects or blocks, "
        "fit those as a factor, as in y ~ subject + treatment. For effects between them, fit their means"
    )

    def __init__(self, data: ModelData, strata: dict[str, Stratum]) -> None:
        super().__init__(data)
        self.strata = strata

    @classmethod
    def of(cls, call: ModelCall, surroundings: Surroundings | None = None) -> Any:
        return AnovaModel.of(call, surroundings)

    def __getitem__(self, name: str) -> Stratum:
        return self.strata[name]

    @property
    def _tested(self) -> dict[str, Stratum]:
        return {name: own for name, own in self.strata.items() if name != "(Intercept)"}

    def summary(
        self,
        *,
        split: Split | None = None,
        expand_split: bool = True,
        digits: int | None = None,
        signif_stars: bool = True,
    ) -> StrataSummary:
        """A sequential table for each stratum. The options are those of `AnovaModel.summary`."""
        return StrataSummary(
            (name, own.summary(split, expand_split, digits=digits, signif_stars=signif_stars))
            for name, own in self._tested.items()
        )

    def printout(self) -> list[Part]:
        data = self._data
        parts: list[Part] = ["", "Call:", *data.call_lines]
        if data.terms.intercept:
            means = [math.fsum(own) / data.n_rows for own in data.response_less_offset]
            if data.response_names:
                parts += ["\nGrand Means:", number_vector(data.response_names, means)]
            else:
                parts.append(f"\nGrand Mean: {format_number(means[0])}")
        for number, (name, own) in enumerate(self._tested.items(), 1):
            parts += [f"\nStratum {number}: {name}", *own.printout()]
        return parts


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
        A fit is used as it stands, unless other arguments change it. With an `Error()` term, as in
        "y ~ dose + Error(subject/dose)", the result is a `StratifiedModel`, which only prints and summarises.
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
