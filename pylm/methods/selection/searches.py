"""How models that differ by a term are scored: by refitting, or by a quicker way that a model allows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from pylm.core.data import ModelData
from pylm.core.distributions import chisq_upper, f_upper
from pylm.core.model import Model, data_of, estimates_of, least_squares_of, likelihood_of, working_fit_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, match_arg, warn
from pylm.formulas.terms import Terms
from pylm.methods.selection.scopes import Candidate
from pylm.methods.selection.submodels import Change, Reduction, Submodel, selection_criterion
from pylm.printing.numbers import NA

Test = Literal["none", "Chisq", "LRT", "Rao", "F"]
Columns = dict[str, np.ndarray]
"""A table with a row for the model itself, and then one for each change."""


class Standing(NamedTuple):
    df_residual: int
    deviance: float
    criterion: float


class Search:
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
        self.call, self.surroundings = (
            self.data.call.with_arguments({}, function),
            self.data.call.surroundings(env),
        )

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
        """`fitted`, but not twice in a row."""
        if terms is not self._latest.terms:
            self._latest = self.fitted(terms)
        return self._latest

    def standing(self, terms: Terms) -> Standing:
        fit = self.current(terms)
        likelihood, df = likelihood_of(fit, self.function), estimates_of(fit, self.function).df_residual
        return Standing(df, float(likelihood.deviance[0]), likelihood.criterion(self.scale, self.k)[1])

    def _refits(self, *each: Terms) -> Columns:
        df, _, criteria = np.array([self.standing(terms) for terms in each]).T
        return {"Df": np.array([NA, *np.abs(df[1:] - df[0])]), "AIC": criteria}

    def drops(self, terms: Terms, candidates: Sequence[Candidate]) -> Columns:
        return self._refits(terms, *(terms.changed(dropped=found.key) for found in candidates))

    def additions(self, terms: Terms, candidates: Sequence[Candidate]) -> Columns:
        return self._refits(terms, *(terms.changed([found.variables]) for found in candidates))


def f_test(gains: np.ndarray, df: np.ndarray, larger_deviance: Any, larger_df: Any) -> Columns:
    with np.errstate(all="ignore"):
        ratios = np.where(df > 0, gains / df / np.divide(larger_deviance, larger_df), NA)
        return {"F value": ratios, "Pr(>F)": np.where(df > 0, f_upper(ratios, df, larger_df), NA)}


def chisq_test(statistics: np.ndarray, df: np.ndarray) -> Columns:
    with np.errstate(all="ignore"):
        return {"Pr(>Chi)": np.where(df > 0, chisq_upper(statistics, df), NA)}


class SquaresSearch(Search):
    """Works on the triangular factor, and goes back to the rows only for columns that it has not seen."""

    tests = ("none", "Chisq", "F")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        fit = least_squares_of(self.first, self.function)
        if fit.is_essentially_perfect:
            warn("attempting model selection on an essentially perfect fit is nonsense")
        self.criterion_name = "Cp" if self.scale > 0 else "AIC"
        self._model = Submodel(Reduction(fit), self.first.terms.term_sets)

    def _submodel(self, terms: Terms, among: Terms) -> Submodel:
        reduction = self._model.reduction
        if not reduction.covers(among):
            reduction = Reduction(least_squares_of(self.fitted(among, singular_ok=True), self.function))
        if reduction is not self._model.reduction or terms.term_sets != self._model.terms:
            self._model = Submodel(reduction, terms.term_sets)
        return self._model

    def _n(self, model: Submodel) -> int:
        """R's criterion for `lm` counts rows of zero weight, each with a parameter in `extractAIC`."""
        data = model.reduction.data
        return data.n_counted if self.function == "stepAIC" else data.n_rows

    def standing(self, terms: Terms) -> Standing:
        if self.data.n_omitted and terms is not self.first.terms:
            self.check_rows(ModelData.of(self.call.with_terms(terms), self.surroundings))
        model = self._submodel(terms, terms)
        n, df = self._n(model), self.data.n_counted - model.rank
        return Standing(df, model.rss, selection_criterion(model.rss, n - df, n, self.scale, self.k))

    def _columns(self, model: Submodel, changes: Sequence[Change], adding: bool) -> Columns:
        df, squares, rss = np.array([(NA, NA, model.rss), *changes]).T
        rank, n_counted = (
            model.rank + np.nan_to_num(df) * (1 if adding else -1),
            model.reduction.data.n_counted,
        )
        criteria = selection_criterion(rss, rank, self._n(model), self.scale, self.k)
        columns = {"Df": df, "Sum of Sq": squares, "RSS": rss, self.criterion_name: criteria}
        larger_rss, larger_rank = (rss, rank) if adding else (model.rss, model.rank)
        if self.test == "Chisq":
            with np.errstate(all="ignore"):
                gains = squares / self.scale if self.scale > 0 else n_counted * np.log1p(squares / larger_rss)
            return columns | chisq_test(gains, df)
        return columns | (
            f_test(squares, df, larger_rss, n_counted - larger_rank) if self.test == "F" else {}
        )

    def drops(self, terms: Terms, candidates: Sequence[Candidate]) -> Columns:
        model = self._submodel(terms, terms)
        return self._columns(model, [model.without(found.key) for found in candidates], adding=False)

    def additions(self, terms: Terms, candidates: Sequence[Candidate]) -> Columns:
        model = self._submodel(terms, terms.changed([found.variables for found in candidates]))
        return self._columns(model, [model.with_term(found.key) for found in candidates], adding=True)


def search_from(
    fit: Model, function: str, scale: float, k: float, test: str, env: Mapping[str, Any] | None
) -> Search:
    """The quickest search that is right for this kind of model."""
    likelihood_of(fit, function, one_response=True)
    kind = SquaresSearch if isinstance(working_fit_of(fit, function), LeastSquares) else Search
    return kind(fit, function, scale, k, test, env)
