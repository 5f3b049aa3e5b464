"""R's link functions.

As R's do, those with a bounded mean keep it, and its slope, a machine epsilon away from the bounds.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import scipy

from pylm.errors import PylmValueError, did_you_mean
from pylm.printing.numbers import EPSILON, format_number

LinkName = Literal["logit", "probit", "cauchit", "cloglog", "identity", "log", "sqrt", "1/mu^2", "inverse"]

_LARGEST_LOGIT = 30  # beyond it R's inverse logit jumps to its bound
_LARGEST_EXPONENT = 100  # far beyond any fit, and well within a float


@dataclass(frozen=True)
class Link:
    """A link, with the members of R's `link-glm`. The functions take and give arrays."""

    name: str

    # The means that an infinite linear predictor approaches, if there are such.
    mean_at_minus_infinity: ClassVar[float | None] = None
    mean_at_infinity: ClassVar[float | None] = None

    def linkfun(self, mu: Any) -> np.ndarray:
        """The linear predictor of a mean."""
        raise NotImplementedError

    def linkinv(self, eta: Any) -> np.ndarray:
        """The mean of a linear predictor."""
        return self.mean_and_slope(np.asanyarray(eta, dtype=float))[0]

    def mu_eta(self, eta: Any) -> np.ndarray:
        """The slope of `linkinv`."""
        return self.mean_and_slope(np.asanyarray(eta, dtype=float))[1]

    def valideta(self, eta: Any) -> bool:
        return True

    def mean_and_slope(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def bend(self, eta: np.ndarray) -> np.ndarray | float:
        """The second derivative of `linkinv` over its first."""
        raise NotImplementedError

    def branch(self, eta: np.ndarray) -> tuple[Any, Any]:
        """The ends of the stretch around each value on which `linkinv` is monotone."""
        return -np.inf, np.inf


class ToShare(Link):
    """A link whose inverse is a distribution function."""

    mean_at_minus_infinity, mean_at_infinity = 0, 1

    def logs(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """log(mu), log(1 - mu) and the sizes of their slopes, right however far out in the tails."""
        raise NotImplementedError

    def mean_and_slope(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mu, slope = self._unbounded(eta)
        return np.minimum(np.maximum(mu, EPSILON), 1 - EPSILON), np.maximum(slope, EPSILON)

    def _unbounded(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError


class _Logit(ToShare):
    def linkfun(self, mu: Any) -> np.ndarray:
        return np.log(np.divide(mu, np.subtract(1, mu)))

    def mean_and_slope(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not -_LARGEST_LOGIT <= eta.min(initial=0) <= eta.max(initial=0) <= _LARGEST_LOGIT:
            eta = np.where(np.abs(eta) > _LARGEST_LOGIT, np.copysign(math.log(EPSILON), eta), eta)
        odds = np.exp(eta)
        total = odds + 1
        odds /= total
        return odds, odds / total

    def bend(self, eta: np.ndarray) -> np.ndarray:
        return -np.tanh(eta / 2)

    def logs(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        lower, upper = -np.logaddexp(0, -eta), -np.logaddexp(0, eta)
        return lower, upper, np.exp(upper), np.exp(lower)


class _Probit(ToShare):
    def linkfun(self, mu: Any) -> np.ndarray:
        return scipy.special.ndtri(mu)

    def _unbounded(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return scipy.special.ndtr(eta), np.exp(-0.5 * eta * eta) / math.sqrt(2 * math.pi)

    def bend(self, eta: np.ndarray) -> np.ndarray:
        return -eta

    def logs(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        slopes = (math.sqrt(2 / math.pi) / scipy.special.erfcx(own / math.sqrt(2)) for own in (-eta, eta))
        return scipy.special.log_ndtr(eta), scipy.special.log_ndtr(-eta), next(slopes), next(slopes)


class _Cauchit(ToShare):
    def linkfun(self, mu: Any) -> np.ndarray:
        return np.tan(np.pi * np.subtract(mu, 0.5))

    def _unbounded(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.arctan2(1, -eta) / np.pi, 1 / (np.pi * (1 + eta * eta))

    def bend(self, eta: np.ndarray) -> np.ndarray:
        return -2 * eta / (1 + eta * eta)

    def logs(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        (lower, slope), upper = self._unbounded(eta), self._unbounded(-eta)[0]
        return np.log(lower), np.log(upper), slope / lower, slope / upper


class _Cloglog(ToShare):
    def linkfun(self, mu: Any) -> np.ndarray:
        return np.log(-np.log1p(np.negative(mu)))

    def _unbounded(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hazard = np.exp(np.minimum(eta, _LARGEST_EXPONENT))
        return -np.expm1(-hazard), hazard * np.exp(-hazard)

    def bend(self, eta: np.ndarray) -> np.ndarray:
        return -np.expm1(np.minimum(eta, _LARGEST_EXPONENT))

    def logs(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        hazard = np.exp(np.clip(eta, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
        lower = np.where(eta < -_LARGEST_EXPONENT, eta, np.log(-np.expm1(-hazard)))
        return lower, -hazard, hazard / np.expm1(hazard), hazard


class _Log(Link):
    mean_at_minus_infinity = 0

    def linkfun(self, mu: Any) -> np.ndarray:
        return np.log(mu)

    def mean_and_slope(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mu = np.maximum(np.exp(eta), EPSILON)
        return mu, mu

    def bend(self, eta: np.ndarray) -> float:
        return 1


class _Identity(Link):
    def linkfun(self, mu: Any) -> np.ndarray:
        return np.asanyarray(mu, dtype=float)

    def mean_and_slope(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return eta, np.ones_like(eta)

    def bend(self, eta: np.ndarray) -> float:
        return 0


@dataclass(frozen=True)
class Power(Link):
    exponent: float

    def linkfun(self, mu: Any) -> np.ndarray:
        return np.asanyarray(mu, dtype=float) ** self.exponent

    def mean_and_slope(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inverse = 1 / self.exponent
        return eta**inverse, inverse * eta ** (inverse - 1)

    def valideta(self, eta: Any) -> bool:
        return bool(np.min(eta, initial=1) > 0)

    def bend(self, eta: np.ndarray) -> np.ndarray:
        return (1 / self.exponent - 1) / eta

    def branch(self, eta: np.ndarray) -> tuple[Any, Any]:
        return np.where(eta < 0, -np.inf, 0.0), np.where(eta < 0, -0.0, np.inf)


class _InverseSquare(Power):
    mean_at_infinity = 0


class _Inverse(_InverseSquare):
    def mean_and_slope(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mu = 1 / eta
        return mu, -mu * mu

    def valideta(self, eta: Any) -> bool:
        return bool(np.all(eta))


_LINKS = {
    link.name: link
    for link in (
        *(_Logit("logit"), _Probit("probit"), _Cauchit("cauchit"), _Cloglog("cloglog")),
        *(_Identity("identity"), _Log("log"), Power("sqrt", 0.5)),
        *(_InverseSquare("1/mu^2", -2), _Inverse("inverse", -1)),
    )
}


def make_link(link: LinkName | Link) -> Link:
    """The link of this name, with `linkfun`, `linkinv` and `mu_eta`."""
    if isinstance(link, Link):
        return link
    if not isinstance(link, str) or link not in _LINKS:
        raise PylmValueError(
            f"The link {link!r} is not recognised.{did_you_mean(str(link), _LINKS)} "
            f"The links are {', '.join(map(repr, _LINKS))}, and those from power()."
        )
    return _LINKS[link]


def power(lambda_: float = 1) -> Link:
    """The link mu^lambda. As in R, 0 or less gives the log link."""
    if not (isinstance(lambda_, int | float) and math.isfinite(lambda_)):
        raise PylmValueError(f"lambda_ must be a number, not {lambda_!r}.")
    if lambda_ <= 0 or lambda_ == 1:
        return _LINKS["log" if lambda_ <= 0 else "identity"]
    return Power(f"mu^{format_number(round(lambda_, 3))}", lambda_)
