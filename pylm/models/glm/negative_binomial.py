"""The negative binomial family, and the model whose theta is estimated (Lawless, 1987)."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy

from pylm.core.arguments import Readers
from pylm.core.data import Block, ModelData
from pylm.core.distributions import chisq_upper
from pylm.core.model import Model
from pylm.core.results import AnovaTable
from pylm.errors import PylmTypeError, PylmValueError, match_arg, positive_number, warn
from pylm.methods.comparison import check_same_rows
from pylm.models.glm.anova import anova
from pylm.models.glm.call import Control, GlmCall
from pylm.models.glm.families import (
    Family,
    Observed,
    Totals,
    factorial_rest,
    family_maker,
    stirling_rest,
    tabulated,
)
from pylm.models.glm.fitting import Fitted, fit_family, maximised
from pylm.models.glm.links import Link, LinkName, make_link
from pylm.models.glm.model import GeneralizedLinearModel
from pylm.models.glm.newton import descend
from pylm.models.glm.rows import Means, deviance_at
from pylm.models.glm.starts import estimable
from pylm.models.glm.summary import GlmSummary
from pylm.models.glm.variances import VARIANCES, Overdispersed
from pylm.printing.layout import Grid, Part, Printable
from pylm.printing.numbers import NA, format_number, format_numbers, signif
from pylm.rlang.deparse import deparse
from pylm.rlang.syntax import Call, Expr, Literal, Name
from pylm.solver.problem import Problem

_LARGEST_THETA = 1e12  # beyond it the likelihood cannot be told from Poisson's
_PRECISION = 1e-9  # in log(theta)
_MOST_STEPS = 100


@dataclass(frozen=True, repr=False)
class _NegativeBinomial(Family):
    """As in R, `glm` estimates a dispersion beside a given theta."""

    theta: float = math.inf
    n_extra_parameters: ClassVar[int] = 0

    def starting_means(self, rows: Observed) -> np.ndarray:
        return rows.y + 0.1 if self.theta == math.inf else np.where(rows.y == 0, 1 / 6, rows.y)

    def constant(self, rows: Observed) -> float:
        def saturated(counts: np.ndarray) -> np.ndarray:
            if self.theta == math.inf:
                return -factorial_rest(counts)
            return stirling_rest(counts + self.theta) - stirling_rest(self.theta) - factorial_rest(counts)

        return rows.total(tabulated(saturated, rows.y))

    def log_likelihood(self, deviance: float, totals: Totals) -> float:
        return totals.constant - deviance / 2


class _WithEstimatedTheta(_NegativeBinomial):
    dispersion, n_extra_parameters = 1.0, 1


def _family(kind: type[_NegativeBinomial], theta: float, link: Link) -> _NegativeBinomial:
    variance = VARIANCES["mu"] if theta == math.inf else Overdispersed(theta)
    return kind(f"Negative Binomial({format_number(round(theta, 4))})", link, variance, theta=theta)


def _init_theta(value: Any) -> tuple[float, Expr]:
    theta = positive_number(value, "init_theta")
    return theta, Literal(theta)


@family_maker
def negative_binomial(theta: float, link: LinkName | Link = "log") -> Family:
    """The family for `glm` of counts whose variance is mu + mu²/theta, for a known theta."""
    return _family(_NegativeBinomial, positive_number(theta, "theta"), make_link(link))


def _link(value: Any) -> tuple[str, Expr]:
    name = match_arg("link", value, ("log", "sqrt", "identity"))
    return name, Name(name)


@dataclass(frozen=True, eq=False)
class NegativeBinomialCall(GlmCall):
    init_theta: float | None = None
    link: str = "log"

    ARGUMENTS: ClassVar[tuple[str, ...]] = (
        *("data", "weights", "subset", "na_action", "start", "control", "contrasts"),
        *("epsilon", "maxit", "trace", "init_theta", "link"),
    )
    READERS: ClassVar[Readers] = {**GlmCall.READERS, "init_theta": _init_theta, "link": _link}

    @property
    def call(self) -> Call:
        """R adds init.theta and link, in that order, after the arguments that it was given."""
        arguments = super().call.arguments
        if [name for name in self.shown if name in ("link", "init_theta")] == ["link", "init_theta"]:
            arguments = (*arguments[:-2], arguments[-1], arguments[-2])
        return Call("glm.nb", arguments)


def _digamma_rest(x: np.ndarray) -> np.ndarray:
    """ψ(x) - log(x) and its derivative, without the cancellation of a large x."""
    r = 1 / x
    series = [-r / 2 - r**2 / 12 + r**4 / 120 - r**6 / 252, r**2 / 2 + r**3 / 6 - r**5 / 30 + r**7 / 42]
    return np.where(x > 100, series, [scipy.special.psi(x) - np.log(x), scipy.special.zeta(2, x) - r])


def _theta_sums(family: Family, coefficients: np.ndarray, theta: float, block: Block) -> np.ndarray:
    """The first two derivatives of the log-likelihood in theta, and the excess over Poisson's variance."""
    means = Means.of(family, coefficients, block)
    y, mu = means.where_counted(means.rows.y), means.mu
    rests = tabulated(lambda counts: _digamma_rest(counts + theta), y) - _digamma_rest(np.array([theta]))
    gap = (y - mu) / (theta + mu)
    terms = rests[0] + (np.log1p(gap) - gap), rests[1] + gap * gap / (theta + y), np.square(y - mu) - y
    return np.array([means.weighted(own).sum() for own in terms])


def _best_theta(problem: Problem, family: Family, coefficients: np.ndarray, theta: float) -> float:
    """For fixed means, by Newton's steps in log(theta), kept within a bracket."""
    at, low, high = math.log(theta), -math.inf, math.inf
    for _ in range(_MOST_STEPS):
        theta = math.exp(at)
        score, bend, excess = problem.fold(partial(_theta_sums, family, coefficients, theta), np.add)
        if score > 0 and theta > (_LARGEST_THETA if excess > 0 else math.sqrt(_LARGEST_THETA)):
            return math.inf
        low, high = (at, high) if score > 0 else (low, at)
        curvature = -(score + theta * bend)
        change = min(max(score / curvature, -2), 2) if curvature > 0 else math.copysign(2, score)
        if abs(change) < math.sqrt(_PRECISION) or high - low < _PRECISION:
            return math.exp(at + change) if low <= at + change <= high else theta
        at = at + change if low < at + change < high else (low + high) / 2
    return theta


def _alternated(poisson: Fitted, theta: float) -> tuple[float, np.ndarray, bool]:
    """Theta, the coefficients, and whether they settled, from fitting each in turn."""
    problem = poisson.data.problem
    link = poisson.family.link_function
    coefficients = poisson.path.coefficients
    control = Control(min(poisson.control.epsilon, Control.epsilon) / 1e4)
    for number in range(1, max(poisson.control.maxit, _MOST_STEPS) + 1):
        family = _family(_WithEstimatedTheta, theta, link)
        if link.name == "log":  # no mean can reach an edge, and Newton's steps need far fewer passes
            coefficients = descend(problem, estimable(problem), family, Control(), 0, coefficients, 0)[0]
        else:
            coefficients = (maximised(problem, family, control, coefficients) or poisson.path).coefficients
        earlier, theta = theta, _best_theta(problem, family, coefficients, theta)
        if poisson.control.trace:
            print(f"Theta({number}) = {theta:f}, 2(Ls - Lm) = {deviance_at(problem, family, coefficients):f}")
        if theta == math.inf or abs(math.log(theta / earlier)) < _PRECISION * max(1, theta):
            return theta, coefficients, True
    return theta, coefficients, False


def _log_likelihood(fitted: Fitted) -> float:
    return fitted.family.log_likelihood(fitted.path.deviance, fitted.survey.totals)


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodRatios(Printable):
    """Negative binomial fits from the smallest to the largest, each tested within the next."""

    table: pd.DataFrame
    response: str

    def __getitem__(self, column: str) -> pd.Series:
        return self.table[column]

    def printout(self) -> list[Part]:
        def cells(column: pd.Series) -> list[str]:
            if column.name in ("Model", "Test"):
                return column.tolist()
            return ["" if text.strip() == "NA" else text for text in format_numbers(column)]

        names = [{"2 x log-lik.": "   2 x log-lik.", "df": "   df"}.get(own, own) for own in self.table]
        grid = Grid(list(map(str, self.table.index)), names, [cells(own) for _, own in self.table.items()])
        return ["Likelihood ratio tests of Negative Binomial Models\n", f"Response: {self.response}", grid]


class NegativeBinomialSummary(GlmSummary):
    """It also has the fit's `theta`, `SE_theta` and `twologlik`."""

    def __init__(self, fit: "NegativeBinomialModel", *arguments: Any) -> None:
        super().__init__(fit, *arguments)
        self.theta, self.SE_theta, self.twologlik = fit.theta, fit.SE_theta, fit.twologlik

    def printout(self) -> list[Part]:
        error = self.SE_theta
        decimals = max(2 - math.floor(math.log10(error)), 0) if 0 < error < math.inf else 0
        theta, shown_error = (format_number(round(own, decimals), 7, decimals) for own in (self.theta, error))
        return [
            *super().printout(),
            *("", f"              Theta:  {theta} ", f"          Std. Err.:  {shown_error} ", ""),
            f" 2 x log-likelihood:  {format_number(round(self.twologlik, 3), 7, decimals)} ",
        ]


class NegativeBinomialModel(GeneralizedLinearModel):
    """A fit from `mass.glm_nb`.

    Attributes
    ----------
    theta, SE_theta : float
        The variance is mu + mu²/theta. An infinite theta means that the fit is the Poisson one.
    twologlik : float
        Twice the log-likelihood.
    """

    _kind = "a fit from glm_nb()"
    _summary_class = NegativeBinomialSummary

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        assert isinstance(fitted.family, _NegativeBinomial)
        self.theta, self.SE_theta, self.twologlik = fitted.family.theta, NA, 2 * _log_likelihood(fitted)
        if self.theta < math.inf:
            sums = partial(_theta_sums, fitted.family, fitted.path.coefficients, self.theta)
            self.SE_theta = float(np.sqrt(-1 / fitted.data.fold(sums, np.add)[1]))

    @classmethod
    def _fit(cls, data: ModelData, call: GlmCall) -> Self:
        assert isinstance(call, NegativeBinomialCall)
        link = make_link(call.link)  # type: ignore[arg-type]
        quiet = replace(data, call=replace(data.call, trace=False))  # type: ignore[call-arg]
        best = poisson = fit_family(quiet, _family(_WithEstimatedTheta, math.inf, link), call.start)
        theta = math.inf
        if poisson.survey.highest > 0 and poisson.data.n_counted > poisson.path.solution.rank:
            guess = min(call.init_theta or 1, _LARGEST_THETA)
            first = _best_theta(data.problem, poisson.family, poisson.path.coefficients, guess)
            # Where the Poisson fit is a local maximum, a small theta with other means may still do better.
            first = 1 if first == math.inf else first
            found, coefficients, settled = _alternated(replace(poisson, control=call.settings), first)
            if found < math.inf:
                fitted = fit_family(quiet, _family(_WithEstimatedTheta, found, link), coefficients)
                if _log_likelihood(fitted) > _log_likelihood(poisson):
                    path = replace(fitted.path, converged=fitted.path.converged and settled)
                    best, theta = replace(fitted, path=path), found
        if theta == math.inf:
            warn("theta is infinite: the counts vary no more than Poisson counts, so this is the Poisson fit")
        shown = dict(call.shown, init_theta=Literal(float(signif(theta, 10))), link=Name(call.link))
        recorded = replace(data.call, shown=shown, family=best.family)  # type: ignore[call-arg]
        return cls(replace(best, data=replace(best.data, call=recorded)))

    def anova(self, *others: Model, **options: Any) -> AnovaTable | LikelihoodRatios:  # type: ignore[override]
        """For one fit, the analysis of deviance at its theta. For several, likelihood-ratio tests."""
        if not others:
            warn("tests made without re-estimating 'theta'")
            return anova(self, **options)
        if options not in ({}, {"test": "Chisq"}, {"test": "LRT"}):
            raise PylmValueError("Negative binomial fits are compared by their likelihoods, with no options.")
        fits = [own for own in (self, *others) if isinstance(own, NegativeBinomialModel)]
        if len(fits) <= len(others):
            raise PylmTypeError("anova() compares a fit from glm_nb() only with others. Use lmtest.lrtest().")
        check_same_rows([own._data for own in fits])
        fits.sort(key=lambda own: -own.df_residual)
        df, ratios = -np.diff([own.df_residual for own in fits]), np.diff([own.twologlik for own in fits])
        columns = {
            "Model": [deparse(own.terms.formula.right) for own in fits],
            "theta": [own.theta for own in fits],
            "Resid. df": [own.df_residual for own in fits],
            "2 x log-lik.": [own.twologlik for own in fits],
            "Test": ["", *(f"{number} vs {number + 1}" for number in range(1, len(fits)))],
            "df": np.r_[NA, df],
            "LR stat.": np.r_[NA, ratios],
            "Pr(Chi)": np.r_[NA, np.where(df > 0, chisq_upper(ratios, df), NA)],
        }
        return LikelihoodRatios(pd.DataFrame(columns, range(1, len(fits) + 1)), self.terms.variable_labels[0])
