"""`lm`, and the object that it returns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.call import DEFAULT_TOL, ModelCall
from pylm.core.fit import Fit
from pylm.methods import extractors
from pylm.methods.coefficients import coef, confint, fit_printout
from pylm.methods.predict.values import predict
from pylm.models.lm.anova import anova
from pylm.models.lm.effects import effects
from pylm.models.lm.summary import summarise
from pylm.plots import plot
from pylm.printing.layout import Part, Printable
from pylm.rlang.deparse import deparse
from pylm.sources.scope import Surroundings


class LinearModel(Fit, Printable):
    """A fitted linear model. What R reads with `$` is an attribute, with `_` for `.`."""

    summary = summarise
    predict = predict
    anova = anova
    plot = plot
    effects = property(effects)
    confint = confint
    coefficients = property(coef)
    na_action = property(extractors.na_action)
    model = property(extractors.model_frame)

    def printout(self) -> list[Part]:
        return fit_printout(self)

    @property
    def residuals(self) -> Any:
        """Unweighted, and without the rows that na.exclude pads."""
        return self.labelled(self.row_residuals, self.response_names, padded=False)

    @property
    def fitted_values(self) -> Any:
        return self.labelled(self.row_fitted, self.response_names, padded=False)

    # R's $ matches by prefix, and these short forms are habits.
    coef, resid, fitted = coefficients, residuals, fitted_values

    @property
    def weights(self) -> pd.Series | None:
        return extractors.weights(self, padded=False)

    @property
    def offset(self) -> pd.Series | None:
        return None if self.row_offset is None else self.labelled(self.row_offset, padded=False)

    @property
    def call(self) -> str:
        return deparse(self.specification.call)

    @property
    def assign(self) -> np.ndarray:
        """For each coefficient the number of its term, counted from 1, and 0 for the intercept."""
        return self.design.assign.copy()

    @property
    def xlevels(self) -> dict[str, list[str]]:
        return {
            name: list(found.levels) for name, found in self.design.factors.items() if found.kind != "logical"
        }

    @property
    def contrasts(self) -> dict[str, str | np.ndarray]:
        """For each factor, the name of its contrasts or their matrix."""
        chosen = {name: found.contrasts for name, found in self.design.factors.items()}
        return {name: own if isinstance(own, str) else own.matrix.copy() for name, own in chosen.items()}


class _Default(str):
    """A default that can be told from the same text passed by a caller, which the Call line shows."""


NA_OMIT = _Default("na.omit")


def specify(formula: str, function: str, **arguments: Any) -> ModelCall:
    """The specification of a call of `lm` or one of its kind, less the arguments left at their defaults."""
    defaults = {"na_action": NA_OMIT, "singular_ok": True, "tol": DEFAULT_TOL}
    given = {
        name: value
        for name, value in arguments.items()
        if value is not None and value is not defaults.get(name)
    }
    return ModelCall.of(formula, given, function)


def lm(
    formula: str,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    na_action: str = NA_OMIT,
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
        For a factor, a name such as "contr.sum" or a matrix with a row for each level.
    tol : float
        A column is aliased if less than this share of its norm is left by the earlier ones.
    env : dict
        Variables, strings and functions for the formula, in place of the caller's variables.

    Examples
    --------
    >>> from pylm import data
    >>> lm("Y ~ X", data("heights")).coefficients.round(4).tolist()
    [-122.088, 1.0971]
    """
    specification = specify(
        formula,
        "lm",
        data=data,
        subset=subset,
        weights=weights,
        na_action=na_action,
        singular_ok=singular_ok,
        contrasts=contrasts,
        offset=offset,
        tol=tol,
    )
    return LinearModel.of(specification, Surroundings.of_caller(env))
