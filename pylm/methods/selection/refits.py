"""Scores of models that differ by a term, from a fit of each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pylm.core.data import ModelData
from pylm.core.distributions import chisq_upper, f_test
from pylm.core.model import Model, data_of, estimates_of, likelihood_of
from pylm.errors import PylmValueError, match_arg, warn, without_warnings
from pylm.formulas.terms import Terms
from pylm.methods.selection.scopes import Candidate
from pylm.printing.numbers import NA

Columns = dict[str, np.ndarray]
"""A table with a row for the model itself, and then one for each change."""


class Standing(NamedTuple):
    df_residual: int
    deviance: float
    criterion: float


class TermSearch:
    """Scores each model by fitting it, which serves any model with a likelihood."""

    tests: ClassVar[tuple[str, ...]] = ("none",)
    criterion_name = "AIC"

    def __init__(
        self, fit: Model, function: str, scale: float, k: float, test: str, env: Mapping[str, Any] | None
    ) -> None:
        if not all(isinstance(setting, Real) and setting >= 0 for setting in (scale, k)):
            raise PylmValueError(
                "scale and k must be numbers, 0 or more. For BIC, use k=math.log(nobs(fit))."
            )
        self.first = self._latest = fit
        self.function, self.scale, self.k = function, scale, k
        self.test = match_arg("test", test, self.tests)
        self.data = data_of(fit, function)
        self.call = self.data.call.with_arguments({}, function)
        self.surroundings = self.data.call.surroundings(env)

    def check_rows(self, data: ModelData) -> None:
        """Criteria compare only on the same rows. `add1` alone has one table, which can be on fewer."""
        if data.n_rows < self.data.n_rows and self.function == "add1":
            warn(f"using the {data.n_rows}/{self.data.n_rows} rows from a combined fit")
        elif data.n_rows != self.data.n_rows:
            raise PylmValueError(
                "The number of rows in use has changed, because some variables have missing values. "
                "Remove the incomplete rows first, for example with data.dropna()."
            )

    def fitted(self, terms: Terms, **changes: Any) -> Model:
        fit = type(self.first).of(replace(self.call.with_terms(terms), **changes), self.surroundings)
        self.check_rows(data_of(fit, self.function))
        return fit

    def current(self, terms: Terms) -> Model:
        """The model that the search has come to."""
        if terms is not self._latest.terms:
            self._latest = self.fitted(terms)
        return self._latest

    def standing(self, terms: Terms) -> Standing:
        return self._standing_of(self.current(terms))

    def _standing_of(self, fit: Model) -> Standing:
        likelihood, df = likelihood_of(fit, self.function), estimates_of(fit, self.function).df_residual
        return Standing(df, float(likelihood.deviance[0]), likelihood.criterion(self.scale, self.k)[1])

    def changes(self, terms: Terms, candidates: Sequence[Candidate], adding: bool) -> Columns:
        """The scores of the model, and of it with each candidate added, or else dropped."""
        own, others = self.standing(terms), (self.fitted(found.moved(terms, adding)) for found in candidates)
        with without_warnings():
            df, _, criteria = np.array([own, *map(self._standing_of, others)]).T
        return {"Df": np.array([NA, *np.abs(df[1:] - df[0])]), "AIC": criteria}


def f_columns(gains: np.ndarray, df: np.ndarray, larger_deviance: Any, larger_df: Any) -> Columns:
    return dict(zip(("F value", "Pr(>F)"), f_test(gains, df, larger_deviance, larger_df), strict=True))


def chisq_columns(statistics: np.ndarray, df: np.ndarray) -> Columns:
    with np.errstate(all="ignore"):
        return {"Pr(>Chi)": np.where(df > 0, chisq_upper(statistics, df), NA)}
