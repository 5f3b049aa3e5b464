"""The likelihood of a glm, fits on some of its columns, and score tests."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from pylm.core.data import Block, ModelData
from pylm.core.deviance import Deviances
from pylm.core.working import WorkingFit
from pylm.design.problem import DesignProblem
from pylm.errors import PylmValueError
from pylm.models.glm.call import ALIASING_TOL, Control
from pylm.models.glm.columns import SomeColumns
from pylm.models.glm.draws import drawn
from pylm.models.glm.families import Family, factorial_rest
from pylm.models.glm.fitting import Fitted, maximised
from pylm.models.glm.rows import Means, linear_predictor
from pylm.models.glm.scoring import Path
from pylm.models.glm.working import ScoringFit, piece
from pylm.solver.problem import Problem
from pylm.solver.steps import Step, Working

T = TypeVar("T")


def _rounded_binomial(family: Family, coefficients: np.ndarray, block: Block) -> float:
    """R's log-likelihood where the counts are not whole: that of the nearest whole ones."""
    means = Means.of(family, coefficients, block)
    y, weights, trials = means.rows
    weights = np.ones_like(y) if weights is None else weights
    trials = weights if trials is None else trials
    whole, successes = np.rint(trials), np.rint(trials * y)
    logs = factorial_rest(whole) - factorial_rest(successes) - factorial_rest(whole - successes)
    logs -= family.dev_resids(successes / np.maximum(whole, 1), means.mu, whole) / 2
    return means.where_counted(logs * weights / trials).sum()


def _explained(problem: Problem, working: Callable[[Block], Working]) -> float:
    """The sum of squares that the columns explain of a working response, beyond any intercept."""
    effects = Step(problem, working, ALIASING_TOL).solution().effects
    return float(np.square(effects[problem.has_intercept :]).sum())


def _at(family: Family, weighed_at: np.ndarray | None, coefficients: np.ndarray, block: Block) -> Working:
    found = piece(family, weighed_at, coefficients, block)
    return Working(found.residuals[0], np.asarray(found.weights), np.zeros(1))


def _pearson(family: Family, coefficients: np.ndarray, block: Block) -> np.ndarray:
    found = piece(family, coefficients, coefficients, block)
    return found.weighted_residuals[0] * np.sign(family.mu_eta(linear_predictor(coefficients, block)))


def _as_given(block: Block) -> Working:
    return Working(np.asarray(block.response)[0], np.asarray(block.weights), np.zeros(1))


class _WithResponse:
    """A fit's columns, beside a response and weights that are arrays over its rows."""

    only_block = None

    def __init__(self, fit: WorkingFit, response: np.ndarray, weights: np.ndarray) -> None:
        self._fit, self._response, self._weights = fit, response, weights
        self.n_columns, self.n_weighted_rows = fit.data.n_columns, fit.data.n_counted
        self.has_intercept, self.in_memory = fit.data.terms.intercept, fit.data.in_memory

    def _blocks(self) -> Any:
        for span, own in self._fit.in_order():
            yield replace(own.block, response=self._response[:, span], weights=self._weights[span])

    def on_sample(self, task: Callable[[Block], T]) -> T:
        return task(next(self._blocks()))

    def fold(self, task: Callable[[Block], T], merge: Callable[[Any, Any], Any]) -> T:
        return reduce(merge, map(task, self._blocks()))


@dataclass(frozen=True, eq=False)
class _Submodel:
    """`path` is None if the columns cannot give valid means, as when none is left for an inverse link."""

    problem: DesignProblem
    family: Family
    columns: SomeColumns
    path: Path | None

    @property
    def deviance(self) -> float:
        return math.nan if self.path is None else self.path.deviance

    @property
    def rank(self) -> int:
        return self.columns.n_columns if self.path is None else self.path.solution.rank

    def pearson_residuals(self, data: ModelData) -> np.ndarray:
        if self.path is None:
            return np.full(data.n_rows, math.nan)
        return data.per_row(partial(_pearson, self.family, self.columns.widened(self.path.coefficients)))

    def score(self, columns: np.ndarray) -> float:
        path, larger = self.path, SomeColumns(self.problem, columns)
        if path is None:
            return math.nan

        before, after = (
            own if own is None else self.columns.widened(own)[columns]
            for own in (path.weighed_at, path.coefficients)
        )
        with self.problem.solving():
            return _explained(larger, partial(_at, self.family, before, np.asarray(after)))


@dataclass(frozen=True, eq=False)
class _Submodels:
    problem: DesignProblem
    family: Family
    control: Control
    null_deviance: float

    def on_columns(self, columns: np.ndarray) -> _Submodel:
        problem, family = self.problem, replace(self.family, in_submodel=True)
        chosen = SomeColumns(problem, columns)
        ceiling = self.null_deviance if chosen.has_intercept == problem.has_intercept else math.inf
        with problem.solving():
            path = maximised(chosen, family, replace(self.control, trace=False), ceiling=ceiling)
        return _Submodel(problem, path.family if path else family, chosen, path)


class GlmLikelihood(Deviances):
    family: Family

    def __init__(self, fitted: Fitted, working: ScoringFit) -> None:
        self._fitted, self._working = fitted, working
        data, family, survey = fitted.data, fitted.family, fitted.survey
        self.family, self.dispersion_is_fixed = family, family.dispersion == 1
        self.null_deviance, self.df_null = fitted.null_deviance, data.n_counted - data.terms.intercept
        self.deviance = np.array([fitted.path.deviance])
        self.endless = fitted.separation.endless if fitted.separation else None
        self.n_parameters = working.rank + family.n_extra_parameters
        self._value = family.log_likelihood(fitted.path.deviance, survey.totals)
        if survey.n_fractional and family.family == "binomial":
            self._value = data.fold(partial(_rounded_binomial, family, fitted.path.coefficients), np.add)
        elif survey.n_fractional:
            self._value = -math.inf

    def log_likelihood(self, restricted: bool = False) -> float:
        if restricted:
            raise PylmValueError("A glm has no restricted likelihood. Leave out REML.")
        return float(self._value)

    @property
    def aic(self) -> float:
        return self._value if math.isnan(self._value) else float(2 * (self.n_parameters - self._value))

    def criterion(self, scale: float, k: float) -> tuple[float, float]:
        """As in R, `scale` plays no part, and an estimated dispersion adds 2 but theta nothing."""
        rank, extra = self._working.rank, 0 if self.dispersion_is_fixed else self.family.n_extra_parameters
        return float(rank), float(2 * (extra - self._value) + k * rank)

    def draws(self, generator: np.random.Generator, nsim: int) -> np.ndarray:
        return drawn(self._working, self._fitted.path.deviance, generator, nsim)

    def on_columns(self, columns: np.ndarray) -> _Submodel:
        problem = self._fitted.data.problem
        if columns.all():
            return _Submodel(problem, self.family, SomeColumns(problem, columns), self._fitted.path)
        return _Submodels(problem, self.family, self._fitted.control, self.null_deviance).on_columns(columns)

    def on_data(self, data: ModelData) -> _Submodels:
        return _Submodels(data.problem, self.family, self._fitted.control, math.inf)

    def score_from(self, smaller: WorkingFit) -> float:
        residuals = np.where(smaller.data.is_counted, smaller.residuals, 0)
        with self._fitted.data.problem.solving():
            return _explained(_WithResponse(self._working, residuals, np.asarray(smaller.weights)), _as_given)
