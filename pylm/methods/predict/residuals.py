"""The kinds of residual."""

from typing import Any, Literal, overload

from pylm.core.model import Model, predictor_of, working_fit_of
from pylm.errors import match_arg
from pylm.methods.predict.values import predict
from pylm.methods.wald import RobustEstimates
from pylm.printing.labelled import RMatrix, RVector

Kind = Literal["working", "response", "deviance", "pearson"]


@overload
def residuals(fit: Model, type: Kind | None = None) -> RVector: ...
@overload
def residuals(fit: Model, type: Literal["partial"]) -> RMatrix: ...
def residuals(fit: Model, type: str | None = None) -> Any:
    """The residuals: by default "working" for `lm`, and "deviance" for `glm`.

    In a linear model, "working" and "response" are the response less the fitted values, and "pearson"
    and "deviance" are those times the roots of the weights. "partial" adds each term to the working
    residuals, in a column of its own.
    """
    predictor = predictor_of(fit, "residuals")
    if isinstance(predictor.estimates, RobustEstimates) and type in (None, "response", "working"):
        return predictor.estimates.data.by_response(predictor.estimates.data.response - predictor.fitted())
    working = working_fit_of(fit, "residuals")
    kinds = ("working", "response", "deviance", "pearson", "partial")
    kind = match_arg("type", working.default_residuals if type is None else type, kinds)
    if kind != "partial":
        return working.data.by_response(getattr(working, f"{kind}_residuals".removeprefix("working_")))
    working.data.require_one_response('residuals(type="partial")')
    by_term = predict(fit, type="terms")
    partial_residuals = by_term + working.data.labelled(working.residuals).to_numpy()[:, None]
    partial_residuals.attrs = by_term.attrs
    return partial_residuals
