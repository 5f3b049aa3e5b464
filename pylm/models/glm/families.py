"""R's families: a link, a variance function, and all but the quasi ones a distribution."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial, wraps
from typing import Any, ClassVar, Literal, NamedTuple, ParamSpec

import numpy as np
import scipy

from pylm.core.keywords import keywords_checked
from pylm.errors import PylmValueError, did_you_mean
from pylm.models.glm.links import Link, LinkName, Power, make_link
from pylm.models.glm.variances import VARIANCES, Variance
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA
from pylm.rlang import syntax
from pylm.rlang.syntax import Argument, Call, Expr

P = ParamSpec("P")


class Observed(NamedTuple):
    """Some rows' response as R's `y`, their prior weights, and their trials if it had two columns."""

    y: np.ndarray
    weights: np.ndarray | None
    trials: np.ndarray | None = None

    def total(self, values: np.ndarray) -> float:
        """The weighted sum."""
        return float((values if self.weights is None else values * self.weights).sum())


class Totals(NamedTuple):
    """What a likelihood needs of the response: its rows, their weight, and the family's `constant`."""

    n_rows: int
    weight: float
    constant: float


@dataclass(frozen=True, repr=False)
class Family(Printable):
    """A family for `glm`, with R's members. `family` and `link` are names.

    This class is that of the quasi families, which have no likelihood.
    """

    family: str
    link_function: Link
    variance: Variance
    written: Expr | None = field(default=None, compare=False)  # as the Call line shows it
    in_submodel: bool = field(default=False, compare=False)  # where R no longer knows the trials
    exact_tails: bool = field(default=False, compare=False)  # in place of R's bounds on a share

    dispersion: ClassVar[float] = NA  # unless it is fixed
    n_extra_parameters: ClassVar[int] = 1  # beside the coefficients, as logLik() counts them

    @property
    def link(self) -> str:
        return self.link_function.name

    def linkfun(self, mu: Any) -> np.ndarray:
        """The linear predictor of a mean."""
        return self.link_function.linkfun(mu)

    def linkinv(self, eta: Any) -> np.ndarray:
        """The mean of a linear predictor."""
        return self.link_function.linkinv(eta)

    def mu_eta(self, eta: Any) -> np.ndarray:
        """The slope of `linkinv`."""
        return self.link_function.mu_eta(eta)

    def dev_resids(self, y: Any, mu: Any, wt: Any = 1) -> np.ndarray:
        """Each row's share of the deviance."""
        return wt * self.variance.deviances(np.asarray(y, dtype=float), np.asarray(mu, dtype=float))

    def validmu(self, mu: Any) -> bool:
        return bool(np.min(mu) > self.variance.lowest and np.max(mu) < self.variance.highest)

    def valideta(self, eta: Any) -> bool:
        return self.link_function.valideta(eta)

    def mean_limits(self, eta: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """The least and the greatest valid mean within `reach` of each linear predictor."""
        link, variance = self.link_function, self.variance
        first, last = link.branch(eta)
        lower = np.where(eta - reach > first, eta - reach, first)
        upper = np.where(eta + reach < last, eta + reach, last)
        ends = link.linkinv([lower, upper])
        limits = np.clip(np.sort(ends, axis=0), variance.lowest, variance.highest)
        if link.name == "inverse" and variance.lowest < 0:  # the means beyond the pole are valid too
            limits = np.where(
                reach > np.abs(eta), np.multiply.outer([-1, 1], np.full(eta.shape, np.inf)), limits
            )
        mu = link.linkinv(eta)
        is_valid = (limits[0] <= mu) & (mu <= limits[1]) & ((last > 0) | (link.name == "inverse"))
        return np.where(is_valid & ~np.isnan(reach), limits, NA)

    @property
    def takes_trials(self) -> bool:
        """Whether the response may be a factor, or two columns."""
        return self.family in ("binomial", "quasibinomial")

    @property
    def needs_positive(self) -> bool:
        return self.family == "Gamma" or self.variance.name == "mu^3"

    def starting_means(self, rows: Observed) -> np.ndarray:
        """Where R starts, as the `mustart` of its families shows."""
        y = rows.y
        if self.takes_trials:
            counts = rows.weights if rows.trials is None or self.in_submodel else rows.trials
            return (y + 0.5) / 2 if counts is None else (counts * y + 0.5) / (counts + 1)
        if self.family in ("poisson", "quasipoisson"):
            return y + 0.1
        if self.variance.name == "mu(1-mu)":
            return np.clip(y, 0.001, 0.999)
        return y if self.variance.name == "constant" else np.where(y == 0, 0.1, y)

    def constant(self, rows: Observed) -> float:
        """The sum over rows of positive weight that the log-likelihood needs beside the deviance."""
        return 0

    def log_likelihood(self, deviance: float, totals: Totals) -> float:
        return NA

    def printout(self) -> list[Part]:
        return ["", f"Family: {self.family} ", f"Link function: {self.link} ", ""]


def _normal_log_likelihood(deviance: float, n: float) -> float:
    return -n / 2 * (math.log(2 * math.pi * deviance / n) + 1) if deviance > 0 else math.inf


class _Gaussian(Family):
    def constant(self, rows: Observed) -> float:
        return 0 if rows.weights is None else np.log(rows.weights).sum() / 2

    def log_likelihood(self, deviance: float, totals: Totals) -> float:
        return totals.constant + _normal_log_likelihood(deviance, totals.n_rows)


class _InverseGaussian(Family):
    def constant(self, rows: Observed) -> float:
        return -1.5 * rows.total(np.log(rows.y))

    def log_likelihood(self, deviance: float, totals: Totals) -> float:
        return totals.constant + _normal_log_likelihood(deviance, totals.weight)


def stirling_rest(x: Any) -> np.ndarray:
    """log Γ(x) - x·log(x) + x, without the cancellation of a large x."""
    series = (1 / 12 - (1 / 360 - 1 / 1260 / x / x) / x / x) / x - np.log(x / (2 * np.pi)) / 2
    return np.where(x > 100, series, scipy.special.gammaln(x) - x * np.log(x) + x)


class _Gamma(Family):
    def constant(self, rows: Observed) -> float:
        return -rows.total(np.log(rows.y))

    def log_likelihood(self, deviance: float, totals: Totals) -> float:
        """As in R, at the dispersion that the mean deviance gives."""
        if deviance <= 0:
            return math.inf
        return totals.constant - totals.weight * (float(stirling_rest(totals.weight / deviance)) + 0.5)


class Discrete(Family):
    """A family of fixed dispersion, whose `constant` is the log-likelihood of the saturated model."""

    dispersion, n_extra_parameters = 1.0, 0

    def log_likelihood(self, deviance: float, totals: Totals) -> float:
        return totals.constant - deviance / 2


def tabulated(function: Callable[[np.ndarray], np.ndarray], counts: np.ndarray) -> np.ndarray:
    """function(counts), through a table if the counts are whole and repeat."""
    largest = counts.max(initial=0)
    if 2 * largest + 2 < len(counts) and ((whole := counts.astype(np.intp)) == counts).all():
        return function(np.arange(largest + 1)).take(whole, axis=-1)
    return function(counts)


def _factorial_rest(counts: np.ndarray) -> np.ndarray:
    """log(k!) - k·log(k) + k"""
    positive = np.where(counts > 0, counts, 1)
    return np.where(counts > 0, stirling_rest(positive) + np.log(positive), 0)


factorial_rest = partial(tabulated, _factorial_rest)


class _Poisson(Discrete):
    def constant(self, rows: Observed) -> float:
        return -rows.total(factorial_rest(rows.y))


class _Binomial(Discrete):
    def constant(self, rows: Observed) -> float:
        y, trials = rows.y, rows.weights if rows.trials is None else rows.trials
        if trials is None or rows.weights is None:
            return 0
        logs = factorial_rest(trials) - factorial_rest(trials * y) - factorial_rest(trials * (1 - y))
        return rows.total(logs / trials)


def _exponent(value: float) -> Expr:
    """As a fraction, such as 1/3, where decimals would not give it back."""
    fraction = Fraction(value).limit_denominator(100)
    if float(f"{value:.15g}") == value or float(fraction) != value:
        return syntax.Literal(value)
    return syntax.Chain(tuple(syntax.Literal(float(own)) for own in fraction.as_integer_ratio()), ("/",))


def _written(value: Any) -> Expr:
    if isinstance(value, Power) and value.name.startswith("mu^"):
        return Call("power", (Argument(_exponent(value.exponent)),))
    value = value.name if isinstance(value, Link) else value
    return syntax.Literal(value, "character") if isinstance(value, str) else syntax.Literal(float(value))


MAKERS: dict[str, Callable[..., Family]] = {}


def family_maker(make: Callable[P, Family]) -> Callable[P, Family]:
    """Have a family remember how it was asked for."""
    name, checked = make.__name__.replace("_", "."), keywords_checked(make, make.__name__)

    @wraps(make)
    def recording(*arguments: P.args, **options: P.kwargs) -> Family:
        made = checked(*arguments, **options)
        given = [*((None, value) for value in arguments), *options.items()]
        return replace(made, written=Call(name, tuple(Argument(_written(own), key) for key, own in given)))

    MAKERS[name] = recording
    return recording


@family_maker
def gaussian(link: LinkName | Link = "identity") -> Family:
    """Normal errors of constant variance."""
    return _Gaussian("gaussian", make_link(link), VARIANCES["constant"])


@family_maker
def binomial(link: LinkName | Link = "logit") -> Family:
    """For 0 and 1, logicals, a factor, a share with its trials as weights, or `cbind(successes, failures)`.

    A factor's first level is failure, and all others are success.
    """
    return _Binomial("binomial", make_link(link), VARIANCES["mu(1-mu)"])


@family_maker
def poisson(link: LinkName | Link = "log") -> Family:
    """For counts whose variance is their mean."""
    return _Poisson("poisson", make_link(link), VARIANCES["mu"])


@family_maker
def Gamma(link: LinkName | Link = "inverse") -> Family:
    """For positive amounts whose standard deviation grows as their mean does."""
    return _Gamma("Gamma", make_link(link), VARIANCES["mu^2"])


@family_maker
def inverse_gaussian(link: LinkName | Link = "1/mu^2") -> Family:
    """For positive amounts whose variance grows as the cube of their mean."""
    return _InverseGaussian("inverse.gaussian", make_link(link), VARIANCES["mu^3"])


@family_maker
def quasibinomial(link: LinkName | Link = "logit") -> Family:
    """`binomial`, with a dispersion that is estimated."""
    return Family("quasibinomial", make_link(link), VARIANCES["mu(1-mu)"])


@family_maker
def quasipoisson(link: LinkName | Link = "log") -> Family:
    """`poisson`, with a dispersion that is estimated."""
    return Family("quasipoisson", make_link(link), VARIANCES["mu"])


@family_maker
def quasi(
    link: LinkName | Link = "identity",
    variance: Literal["constant", "mu(1-mu)", "mu", "mu^2", "mu^3"] = "constant",
) -> Family:
    """Any link with any variance function, and a dispersion that is estimated."""
    name = variance.replace(" ", "") if isinstance(variance, str) else ""
    if name not in VARIANCES:
        raise PylmValueError(
            f"The variance {variance!r} is not recognised.{did_you_mean(name, VARIANCES)} "
            f"The variances are {', '.join(map(repr, VARIANCES))}."
        )
    return Family("quasi", make_link(link), VARIANCES[name])
