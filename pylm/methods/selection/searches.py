"""The choice of how to score models that differ by a term."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from pylm.core.deviance import deviances_or_none
from pylm.core.model import Model, likelihood_of, working_fit_of
from pylm.core.working import LeastSquares
from pylm.methods.selection.deviances import DevianceSearch
from pylm.methods.selection.refits import TermSearch
from pylm.methods.selection.squares import SquaresSearch

Test = Literal["none", "Chisq", "LRT", "Rao", "F"]


def search_from(
    fit: Model, function: str, scale: float, k: float, test: str, env: Mapping[str, Any] | None
) -> TermSearch:
    """The quickest search that is right for this kind of model."""
    likelihood_of(fit, function, one_response=True)
    kind: Callable[..., TermSearch] = TermSearch
    if glm := deviances_or_none(fit):
        estimates_theta_again = function == "stepAIC" and glm.family.family.startswith("Negative Binomial")
        kind = TermSearch if estimates_theta_again else DevianceSearch
    elif isinstance(working_fit_of(fit, function), LeastSquares):
        kind = SquaresSearch
    return kind(fit, function, scale, k, test, env)
