"""Negative binomial regression."""

from collections.abc import Mapping
from typing import Any, Literal

from pylm.core.arguments import NA_OMIT, NaAction
from pylm.models.glm.call import Control
from pylm.models.glm.negative_binomial import NegativeBinomialCall, NegativeBinomialModel


def glm_nb(
    formula: str,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: NaAction = NA_OMIT,
    start: Any = None,
    *,
    control: Control | Mapping[str, float] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    init_theta: float | None = None,
    link: Literal["log", "sqrt", "identity"] | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    trace: bool | None = None,
    env: Mapping[str, Any] | None = None,
) -> NegativeBinomialModel:
    """Fit counts whose variance is mu + mu²/theta, with theta by maximum likelihood.

    If the counts vary no more than Poisson counts, theta is infinite and the fit is the Poisson one.
    The other arguments are those of `glm`. Write an offset in the formula.

    Parameters
    ----------
    init_theta : float
        A first value for theta.
    link : {"log", "sqrt", "identity"}

    Examples
    --------
    >>> from pylm import data
    >>> round(glm_nb("breaks ~ wool + tension", data("warpbreaks")).theta, 3)
    9.944
    """
    arguments = {"data": data, "weights": weights, "subset": subset, "na_action": na_action, "start": start}
    arguments |= {"control": control, "contrasts": contrasts, "init_theta": init_theta, "link": link}
    arguments |= {"epsilon": epsilon, "maxit": maxit, "trace": trace}
    call = NegativeBinomialCall.of(formula, arguments, "glm_nb", env)
    return NegativeBinomialModel.of(call, call.surroundings())
