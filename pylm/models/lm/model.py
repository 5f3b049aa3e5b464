"""`lm`, and the object that it returns."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from pylm.core.arguments import DEFAULT_TOL, NA_OMIT, NaAction
from pylm.core.call import ModelCall
from pylm.core.data import ModelData
from pylm.core.estimates import Estimates
from pylm.core.model import LinearPredictor
from pylm.core.working import LeastSquares
from pylm.methods.coefficients import wald_intervals
from pylm.models.lm.anova import anova
from pylm.models.lm.effects import effects
from pylm.models.lm.likelihood import NormalLikelihood
from pylm.models.lm.summary import summarise
from pylm.models.regression import Regression, check_singular_ok
from pylm.printing.labelled import RVector
from pylm.printing.layout import Grid, Part, number_vector
from pylm.printing.numbers import format_numbers
from pylm.solver.solve import Solution
from pylm.sources.scope import Surroundings


class LinearModel(Regression):
    """A fitted linear model. What R reads with `$` is an attribute, with `_` for `.`."""

    _kind = "a fit from lm()"

    def __init__(self, data: ModelData, solution: Solution) -> None:
        super().__init__(data)
        self._solution = solution

    @classmethod
    def of(cls, call: ModelCall, surroundings: Surroundings | None = None) -> Self:
        data = ModelData.of(call, surroundings)
        solution = data.problem.solved(call.tol)
        check_singular_ok(data, solution.kept)
        return cls(data, solution)

    @cached_property
    def _working(self) -> LeastSquares:
        return LeastSquares(self._data, self._solution)

    @cached_property
    def _estimates(self) -> Estimates:
        fit = self._working
        scale = fit.residual_products / (fit.df_residual or np.nan)
        return Estimates(self._data, self._solution, fit.root, scale, fit.df_residual)

    @property
    def _likelihood(self) -> NormalLikelihood:
        return NormalLikelihood(self._working)

    @property
    def _predictor(self) -> LinearPredictor:
        return LinearPredictor(
            self._estimates, partial(getattr, self._working, "fitted"), self._working.dispersion
        )

    summary = summarise
    anova = anova
    confint = wald_intervals

    @property
    def effects(self) -> RVector:
        """The response in an orthonormal basis. See `pylm.effects`."""
        return effects(self)

    @property
    def solution(self) -> Solution:
        """In place of R's `qr`: `solution.factor` is the triangular factor."""
        return self._solution

    def printout(self) -> list[Part]:
        names, values = self._data.column_names, self._estimates.values_or_na
        call, responses = ["", "Call:", *self._data.call_lines, ""], self._data.response_names
        if not names:
            return [*call, "No coefficients", ""]
        if responses is None:
            return [*call, "Coefficients:", number_vector(names, values, 4, gap=2), ""]
        headers = responses if any(responses) else [f"[,{number + 1}]" for number in range(len(responses))]
        cells = np.reshape(format_numbers(values, 4), values.shape).T.tolist()
        return [*call, "Coefficients:", Grid(names, headers, cells, right=False, gap=2), ""]


def lm(
    formula: str,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    na_action: NaAction = NA_OMIT,
    singular_ok: bool = True,
    contrasts: Mapping[str, Any] | None = None,
    offset: Any = None,
    tol: float = DEFAULT_TOL,
    env: Mapping[str, Any] | None = None,
) -> LinearModel:
    """Fit a linear model by least squares, as R does.

    Parameters
    ----------
    formula : str
        An R formula, such as "y ~ x + log(z) * group".
    data : frame, dict or path
        A pandas, polars, Arrow or Dask frame, a dict of columns, a file, a folder or a pattern such
        as "data/*.parquet". Names that are not columns are looked up among the caller's variables.
    subset, weights, offset : R text or array
        Text follows R, so "-c(23, 49)" counts from 1. Arrays follow Python. A Series is aligned by label.
    na_action : {"na.omit", "na.exclude", "na.fail"}
        "na.exclude" also keeps a place for each dropped row in residuals and fitted values.
    singular_ok : bool
        False refuses a model with aliased coefficients.
    contrasts : dict
        For a factor, a name such as "contr.sum", that function, or a matrix with a row for each level.
    tol : float
        A column is aliased if less than this share of its norm is left by the earlier ones.
    env : dict
        Variables, strings and functions for the formula, in place of the caller's variables. It holds
        for later calls on the fit too.

    Examples
    --------
    >>> from pylm import data
    >>> lm("Y ~ X", data("heights")).coefficients.round(4).tolist()
    [-122.088, 1.0971]
    """
    arguments = {"data": data, "subset": subset, "weights": weights, "na_action": na_action}
    arguments |= {"singular_ok": singular_ok, "contrasts": contrasts, "offset": offset, "tol": tol}
    call = ModelCall.of(formula, arguments, "lm", env)
    return LinearModel.of(call, call.surroundings())
