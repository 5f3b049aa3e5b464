"""How models that differ by a term are scored: by refitting, or by a quicker way that a model allows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from pylm.core.data import ModelData
from pylm.core.deviance import Submodels, deviances_of, deviances_or_none
from pylm.core.distributions import chisq_upper, f_upper
from pylm.core.model import Model, data_of, estimates_of, least_squares_of, likelihood_of, working_fit_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, match_arg, warn, without_warnings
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
        """The model that the search has come to."""
        if terms is not self._latest.terms:
            self._latest = self.fitted(terms)
        return self._latest

    def standing(self, terms: Terms) -> Standing:
        return self._standing_of(self.current(terms))

    def _standing_of(self, fit: Model) -> Standing:
        likelihood, df = likelihood_of(fit, self.function), estimates_of(fit, self.function).df_residual
        return Standing(df, float(likelihood.deviance[0]), likelihood.criterion(self.scale, self.k)[1])

    def _refits(self, terms: Terms, *others: Terms) -> Columns:
        own = self.standing(terms)
        with without_warnings():
            df, _, criteria = np.array([own, *(self._standing_of(self.fitted(other)) for other in others)]).T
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
        if among is terms and terms.term_sets == self._model.terms:
            return self._model
        if not reduction.covers(among):
            reduction = Reduction(least_squares_of(self.fitted(among, singular_ok=True), self.function))
        if reduction is not self._model.reduction or terms.term_sets != self._model.terms:
            self._model = Submodel(reduction, terms.term_sets)
        return self._model

    def standing(self, terms: Terms) -> Standing:
        if self.data.n_omitted and terms is not self.first.terms:
            self.check_rows(ModelData.of(self.call.with_terms(terms), self.surroundings))
        model = self._submodel(terms, terms)
        n, rank = self.data.n_counted, model.rank
        return Standing(n - rank, model.rss, selection_criterion(model.rss, rank, n, self.scale, self.k))

    def _columns(self, model: Submodel, changes: Sequence[Change], adding: bool) -> Columns:
        df, squares, rss = np.array([(NA, NA, model.rss), *changes]).T
        rank, n = model.rank + np.nan_to_num(df) * (1 if adding else -1), model.reduction.data.n_counted
        criteria = selection_criterion(rss, rank, n, self.scale, self.k)
        columns = {"Df": df, "Sum of Sq": squares, "RSS": rss, self.criterion_name: criteria}
        larger_rss, larger_rank = (rss, rank) if adding else (model.rss, model.rank)
        if self.test == "Chisq":
            with np.errstate(all="ignore"):
                gains = squares / self.scale if self.scale > 0 else n * np.log1p(squares / larger_rss)
            return columns | chisq_test(gains, df)
        return columns | (f_test(squares, df, larger_rss, n - larger_rank) if self.test == "F" else {})

    def drops(self, terms: Terms, candidates: Sequence[Candidate]) -> Columns:
        model = self._submodel(terms, terms)
        return self._columns(model, [model.without(found.key) for found in candidates], adding=False)

    def additions(self, terms: Terms, candidates: Sequence[Candidate]) -> Columns:
        model = self._submodel(terms, terms.changed([found.variables for found in candidates]))
        return self._columns(model, [model.with_term(found.key) for found in candidates], adding=True)


class DevianceSearch(Search):
    """Fits a glm on fewer or more columns, holding its dispersion, or a negative binomial's theta."""

    tests = ("none", "Rao", "LRT", "Chisq", "F")

    def _columns(
        self, fit: Model, source: Submodels, n: int, masks: list[np.ndarray], adding: bool
    ) -> Columns:
        """The first mask has the model's own columns among those of `source`, which has `n` observations."""
        family = deviances_of(fit, self.function).family.family
        models = [source.on_columns(mask) for mask in masks]
        deviances, ranks = np.array([(model.deviance, model.rank) for model in models]).T
        df, sign = np.array([NA, *np.abs(ranks[1:] - ranks[0])]), -1 if adding else 1
        dispersion = self.scale or float(working_fit_of(fit, self.function).dispersion[0])
        with np.errstate(all="ignore"):
            # Minus twice the log-likelihood, up to a constant. That of normal errors needs no dispersion.
            losses = (
                n * np.log(deviances) if family == "gaussian" and not self.scale else deviances / dispersion
            )
            start = likelihood_of(fit, self.function).criterion(self.scale, self.k)[1]
            criteria = start + np.append(0, losses[1:] - losses[0]) + self.k * (ranks - ranks[0])
            columns = {"Df": df, "Deviance": deviances} | ({} if np.isnan(start) else {"AIC": criteria})
            if self.test == "none":
                return columns
            if self.test == "F":
                if family in ("binomial", "poisson"):
                    warn(f"F test assumes 'quasi{family}' family")
                larger = slice(None) if adding else 0
                gains = np.maximum(sign * (deviances - deviances[0]), 0)
                return columns | f_test(gains, df, deviances[larger], n - ranks[larger])
            if self.test == "Rao":
                pairs = zip(models[1:], masks[1:], strict=True)
                scores = [models[0].score(mask) if adding else model.score(masks[0]) for model, mask in pairs]
                name = "Rao score" if dispersion == 1 else "scaled Rao sc."
                values = np.divide(scores, dispersion)
            else:
                name, values = "LRT" if dispersion == 1 else "scaled dev.", sign * (losses[1:] - losses[0])
        statistics = np.array([NA, *np.maximum(values, 0)])
        return columns | {name: statistics} | chisq_test(statistics, df)

    def drops(self, terms: Terms, candidates: Sequence[Candidate]) -> Columns:
        fit = self.current(terms)
        data = data_of(fit, self.function)
        others = [~_columns_of(data, found) for found in candidates]
        return self._columns(
            fit, deviances_of(fit, self.function), data.n_counted, [data.assign >= 0, *others], False
        )

    def additions(self, terms: Terms, candidates: Sequence[Candidate]) -> Columns:
        fit, widest = self.current(terms), terms.changed([found.variables for found in candidates])
        data = ModelData.of(self.call.with_terms(widest), self.surroundings)
        self.check_rows(data)
        source = deviances_of(fit, self.function).on_data(data)
        own = np.array([True, *(key in terms.term_sets for key in widest.term_sets)])[data.assign]
        others = [own | _columns_of(data, found) for found in candidates]
        with without_warnings():  # only a fit knows which rows have no trials
            counted = data_of(fit if data.n_rows == self.data.n_rows else self.fitted(widest), self.function)
        return self._columns(fit, source, counted.n_counted, [own, *others], True)


def _columns_of(data: ModelData, term: Candidate) -> np.ndarray:
    return data.assign == data.terms.term_sets.index(term.key) + 1


def search_from(
    fit: Model, function: str, scale: float, k: float, test: str, env: Mapping[str, Any] | None
) -> Search:
    """The quickest search that is right for this kind of model."""
    likelihood_of(fit, function, one_response=True)
    kind: Callable[..., Search] = Search
    if glm := deviances_or_none(fit):
        estimates_theta_again = function == "stepAIC" and glm.family.family.startswith("Negative Binomial")
        kind = Search if estimates_theta_again else DevianceSearch
    elif isinstance(working_fit_of(fit, function), LeastSquares):
        kind = SquaresSearch
    return kind(fit, function, scale, k, test, env)
