"""Predictions, their standard errors and their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypedDict, TypeVar, Unpack, get_args, overload

import numpy as np

from pylm.core.deviance import deviances_of
from pylm.core.distributions import t_quantile
from pylm.core.estimates import Estimates
from pylm.core.keywords import check_switch
from pylm.core.model import LinearPredictor, Model, predictor_of
from pylm.errors import PylmValueError, check_level, listed, match_arg, warn
from pylm.methods.coefficients import chosen_positions
from pylm.methods.predict.rows import FittedRows, NewRows, PredictedRows
from pylm.methods.predict.terms import term_values
from pylm.methods.wald import RobustEstimates
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA
from pylm.printing.objects import list_parts

Fitted = TypeVar("Fitted")
Errors = TypeVar("Errors")
Band = Literal["confidence", "prediction"]
Scale = Literal["link", "response"]
MissingRows = Literal["na.pass", "na.omit", "na.exclude", "na.fail"]
RankDeficient = Literal["warnif", "simple", "non-estim", "NA", "NAwarn"]
_BAND = ("fit", "lwr", "upr")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Printable, Generic[Fitted, Errors]):
    """What `predict` gives with `se_fit=True`. `lwr` and `upr` are for `type="terms"` with an interval."""

    fit: Fitted
    se_fit: Errors
    df: float | None
    residual_scale: float
    lwr: RMatrix | None = None
    upr: RMatrix | None = None

    def printout(self) -> list[Part]:
        names = ("fit", "se_fit", "lwr", "upr", "df", "residual_scale")
        return list_parts({name.replace("_", "."): getattr(self, name) for name in names})


def _future_variance(rows: PredictedRows, variance: float, pred_var: Any, weights: Any) -> np.ndarray:
    if isinstance(rows, FittedRows):
        warn("predictions on current data refer to _future_ responses")
    if pred_var is not None:
        return rows.argument(pred_var, "pred_var")
    return variance / (rows.weights() if weights is None else rows.argument(weights, "weights"))


def _doubtful_rows(estimates: Estimates, rows: PredictedRows, policy: str, tol: float) -> np.ndarray | None:
    """The new rows that the fit cannot estimate, after the warning that the policy asks for."""
    if isinstance(rows, FittedRows) or estimates.kept.all():
        return None
    if policy == "simple":
        warn("prediction from a rank-deficient fit may be misleading")
        return None
    estimable = rows.per_row(estimates.estimability(tol).of_block, estimates.data.n_columns)
    doubtful = (estimable == 0) & ~np.isnan(rows.values()[0])
    if doubtful.any() and policy in ("warnif", "NAwarn"):
        flags = rows.labelled(doubtful)
        outcome = "are doubtful" if policy == "warnif" else "are NaN"
        warn(
            "prediction from rank-deficient fit: "
            f"row(s) {listed(flags.index[flags])} cannot be estimated and {outcome}"
        )
    return doubtful if doubtful.any() else None


def _error_scale(predictor: LinearPredictor, variance: float | None) -> tuple[float, float]:
    """The variance of an error, and what the squares of the covariance's root are multiplied by."""
    own, multiplier = float(predictor.dispersion[0]), float(predictor.estimates.scale[0, 0])
    if variance is None:
        return own, multiplier
    if isinstance(predictor.estimates, RobustEstimates):
        raise PylmValueError(
            "Robust errors do not rest on one variance, so scale and dispersion cannot be set."
        )
    if not (isinstance(variance, int | float) and variance >= 0):
        raise PylmValueError("scale and dispersion must be numbers, 0 or more.")
    return variance, variance


class _Options(TypedDict, total=False):
    """The arguments of `predict` that leave the type of its result alone."""

    scale: float | None
    df: float
    level: float
    terms: Any
    na_action: MissingRows
    pred_var: Any
    weights: Any
    rankdeficient: RankDeficient
    tol: float
    dispersion: float | None


@overload
def predict(
    fit: Model,
    newdata: Any = None,
    se_fit: Literal[False] | Scale = False,
    *,
    interval: Literal["none"] = "none",
    type: Scale = "link",
    **options: Unpack[_Options],
) -> RVector: ...
@overload
def predict(
    fit: Model,
    newdata: Any = None,
    se_fit: Literal[False] = False,
    *,
    interval: Band,
    type: Scale = "link",
    **options: Unpack[_Options],
) -> RMatrix: ...
@overload
def predict(
    fit: Model,
    newdata: Any = None,
    *,
    interval: Literal["none"] = "none",
    type: Literal["terms"],
    se_fit: Literal[False] = False,
    **options: Unpack[_Options],
) -> RMatrix: ...
@overload
def predict(
    fit: Model,
    newdata: Any = None,
    se_fit: Literal[True] = ...,
    *,
    interval: Literal["none"] = "none",
    type: Scale = "link",
    **options: Unpack[_Options],
) -> Prediction[RVector, RVector]: ...
@overload
def predict(
    fit: Model,
    newdata: Any = None,
    se_fit: Literal[True] = ...,
    *,
    interval: Band,
    type: Scale = "link",
    **options: Unpack[_Options],
) -> Prediction[RMatrix, RVector]: ...
@overload
def predict(
    fit: Model,
    newdata: Any = None,
    *,
    type: Literal["terms"],
    se_fit: Literal[True],
    **options: Unpack[_Options],
) -> Prediction[RMatrix, RMatrix]: ...
@overload
def predict(
    fit: Model,
    newdata: Any = None,
    *,
    interval: Band,
    type: Literal["terms"],
    se_fit: bool = False,
    **options: Unpack[_Options],
) -> Prediction[RMatrix, RMatrix]: ...
@overload  # for choices that are known only as the program runs
def predict(
    fit: Model,
    newdata: Any = None,
    se_fit: bool = False,
    *,
    interval: Band | Literal["none"] = "none",
    type: Scale | Literal["terms"] = "link",
    **options: Unpack[_Options],
) -> Any: ...
def predict(
    fit: Model,
    newdata: Any = None,
    se_fit: Any = False,
    scale: float | None = None,
    df: float = np.inf,
    interval: str = "none",
    level: float = 0.95,
    type: str = "link",
    terms: Any = None,
    na_action: str = "na.pass",
    pred_var: Any = None,
    weights: Any = None,
    rankdeficient: str = "NAwarn",
    tol: float = 1e-6,
    *,
    dispersion: float | None = None,
) -> Any:
    """Predictions for new rows, or for the fitted ones.

    Parameters
    ----------
    newdata : frame, dict or path
        Rows with a missing value keep their place, unless `na_action` is "na.omit" or "na.fail".
    se_fit : bool
        Return a `Prediction`, with `fit`, `se_fit`, `df` and `residual_scale`.
    scale, df : float
        A residual standard error, and its degrees of freedom, to use in place of the fit's.
    interval : {"none", "confidence", "prediction"}
        An interval at `level` gives the columns `fit`, `lwr` and `upr`. For a `glm`, a confidence
        interval is made on the scale of the link, and cut where the means cease to be valid.
    type : {"link", "response", "terms"}
        The first two differ only for a `glm`, where this is also the third argument by position.
        "terms" gives a centred column for each term, or for each of `terms`, and `.attrs["constant"]`.
    pred_var, weights : number, array or R text
        For a prediction interval, the variance of a new response, or else its weight. By default the
        fit's own `weights` are evaluated in the new rows.
    rankdeficient : {"NAwarn", "NA", "warnif", "non-estim", "simple"}
        What to do with rows that an aliased model cannot estimate, as judged with `tol`. The first two
        give NaN. The others give R's number, and the rows' labels in `.attrs["non-estim"]`.
    dispersion : float
        The square of `scale`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> predict(lm("Y ~ X", data("heights")), {"X": [170, 180]}).round(2).tolist()
    [64.41, 75.38]
    """
    predictor = predictor_of(fit, "predict")
    estimates, data, link = predictor.estimates, predictor.estimates.data, predictor.link
    if link and isinstance(se_fit, str):
        type, se_fit, scale = se_fit, scale, None
    check_switch("predict", "se_fit", se_fit)
    interval = match_arg("interval", interval, ("none", "confidence", "prediction"))
    type = match_arg("type", type, ("link", "response", "terms"))
    na_action = match_arg("na_action", na_action, get_args(MissingRows))
    policy = match_arg("rankdeficient", rankdeficient, get_args(RankDeficient))
    check_level(level)
    if link and interval == "prediction":
        raise PylmValueError('A glm has no prediction interval. For the mean, use interval="confidence".')
    with_errors = se_fit or interval != "none"
    if with_errors or type == "terms":
        data.require_one_response("predict() with standard errors, intervals or terms")
    rows = FittedRows(predictor) if newdata is None else NewRows(predictor, newdata, na_action)
    variance, multiplier = _error_scale(predictor, dispersion if scale is None else scale**2)
    df = estimates.df if scale is None and dispersion is None else df

    with np.errstate(all="ignore"):
        columns, attrs = data.response_names, dict[str, Any]()
        doubtful = _doubtful_rows(estimates, rows, policy, tol)
        if type == "terms":
            chosen = chosen_positions(terms, data.terms.term_labels, "terms")
            (values, unscaled), attrs["constant"] = term_values(estimates, rows, chosen, with_errors)
            columns = tuple(data.terms.term_labels[number] for number in chosen)
        else:
            values = rows.values()
            unscaled = rows.per_row(estimates.root.variances, estimates.root.width) if with_errors else None
        if doubtful is not None and policy.startswith("NA"):
            values = np.where(doubtful, NA, values)
        elif doubtful is not None:
            flags = rows.labelled(doubtful)
            attrs["non-estim"] = flags.index[flags].tolist()
        link = link if type == "response" else None

        def labelled(array: np.ndarray, names: Sequence[str] | None = columns) -> Any:
            result = rows.labelled(
                np.where(np.isnan(array), array, link.linkinv(array)) if link else array, names
            )
            result.attrs = attrs
            return result

        if not with_errors:
            return labelled(values)
        variances = np.where(np.isnan(values), NA, unscaled * multiplier)
        errors = np.sqrt(variances) * (np.abs(link.mu_eta(values)) if link else 1)
        shown_df = None if predictor.link else df
        prediction = Prediction(labelled(values), rows.labelled(errors, columns), shown_df, variance**0.5)
        if interval == "none":
            return prediction
        if interval == "prediction":
            variances = variances + _future_variance(rows, variance, pred_var, weights)
        own_df: float | np.ndarray = df
        if isinstance(estimates, RobustEstimates) and type != "terms":
            own_df = estimates.df_of_predictions(rows.per_row)
        reach = -t_quantile((1 - level) / 2, own_df) * np.sqrt(variances)
        if type == "terms":
            return replace(prediction, lwr=labelled(values - reach), upr=labelled(values + reach))
        if link:
            limits = deviances_of(fit, "predict").family.mean_limits(values[0], reach[0])
            means = np.where(np.isnan(values), values, link.linkinv(values))
            band = rows.labelled(np.concatenate([means, limits]), _BAND)
            band.attrs = attrs
        else:
            band = labelled(np.concatenate([values, values - reach, values + reach]), _BAND)
    return replace(prediction, fit=band) if se_fit else band
