"""Analysis of variance or of deviance in which each term is tested after the others."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pylm.car.common import (
    check_error_variance,
    chosen_covariance,
    least_squares_or_none,
    message,
    refuse_aliased,
    wald_tests,
)
from pylm.car.hypotheses import Type, warn_of_reference_levels
from pylm.car.manova import MultivariateAnova, Test, multivariate_anova
from pylm.car.term_tests import by_covariance, by_deviance_ratios, by_likelihood, by_squares
from pylm.car.within import within_terms
from pylm.core.call_line import shown_as
from pylm.core.data import ModelData
from pylm.core.deviance import deviances_or_none
from pylm.core.model import Model, estimates_of, least_squares_of
from pylm.core.results import AnovaTable
from pylm.errors import PylmValueError, listed, match_arg, warn
from pylm.methods.multivariate import TESTS
from pylm.methods.wald import CovarianceLike
from pylm.rlang.deparse import deparse

_TYPES: dict[str, Type] = {"II": "II", "2": "II", "III": "III", "3": "III"}
_CONTRASTS = ("contr.sum", "contr.poly")


def _type_for(data: ModelData, type: object) -> Type:
    if str(type) not in _TYPES:
        raise PylmValueError(f"type must be 2, 3, 'II' or 'III', not {type!r}. For type I, use anova().")
    if not data.n_columns:
        raise PylmValueError("The model has no coefficients, so there is nothing to test.")
    if not data.terms.terms and _TYPES[str(type)] == "II":
        if data.response_names:
            message("Note: model has only an intercept; equivalent type-III tests substituted.")
        else:
            warn("the model contains only an intercept: Type III test substituted")
        return "III"
    return _TYPES[str(type)]


def _allow_only(given: Mapping[str, Any], allowed: Sequence[str], case: str) -> None:
    if extra := [name for name, value in given.items() if value is not None and name not in allowed]:
        raise PylmValueError(f"{listed(extra)} cannot be used in Anova() {case}.")


def Anova(
    mod: Model,
    error: Model | None = None,
    type: Literal[2, 3, "II", "III"] = "II",
    white_adjust: bool | str = False,
    vcov_: CovarianceLike | None = None,
    singular_ok: bool | None = None,
    *,
    test_statistic: Literal["F", "Chisq", "LR", "Wald"] | Test | None = None,
    error_estimate: Literal["pearson", "dispersion", "deviance"] | None = None,
    idata: Any = None,
    idesign: str | None = None,
    icontrasts: Sequence[str] | None = None,
    imatrix: Mapping[str, Any] | None = None,
) -> AnovaTable:
    """Test each term after all the others (type III), or all that do not contain it (type II).

    Parameters
    ----------
    error : fit
        Another model, whose residual mean square divides each F.
    type : {2, 3, "II", "III"}
        With interactions, type III needs contrasts that sum to zero, such as "contr.sum".
    white_adjust, vcov_
        Another covariance for the coefficients, as in `linearHypothesis`.
    singular_ok : bool
        Whether to accept aliased coefficients. By default, only for type II.
    test_statistic : str
        For `glm`: "LR" (the default), "Wald" or "F". For `lm_robust`: "Chisq" or "F", the default with
        clusters. For several responses: "Pillai", "Wilks", "Hotelling-Lawley" or "Roy".
    error_estimate : {"pearson", "dispersion", "deviance"}
        The source of the dispersion in F tests of a `glm`.
    idata, idesign
        For repeated measures, which are the responses: a frame of factors with a row for each response,
        and a formula in them such as "~ phase * hour".
    icontrasts : (str, str)
        The contrasts of those factors, unordered and ordered: by default "contr.sum" and "contr.poly".
    imatrix : dict
        In place of `idata` and `idesign`: for each term, a matrix with a row for each response.

    Examples
    --------
    >>> from pylm import data, lm
    >>> Anova(lm("mpg ~ wt * hp", data("mtcars")))["Sum Sq"].round(2).tolist()
    [252.63, 83.27, 65.29, 129.76]
    """
    estimates, is_glm = estimates_of(mod, "Anova"), deviances_or_none(mod) is not None
    data, fit = estimates.data, least_squares_or_none(mod)
    if isinstance(error, int | str):  # for a glm or several responses, R's second argument is type
        error, type, test_statistic = None, error, test_statistic if type == "II" else type
    chosen = _type_for(data, type)
    given = {
        "error": error,
        "white_adjust": white_adjust or None,
        "vcov_": vcov_,
        "error_estimate": error_estimate,
    }
    given |= {"idata": idata, "idesign": idesign, "icontrasts": icontrasts, "imatrix": imatrix}
    is_adjusted = bool(white_adjust) or vcov_ is not None
    tests = ("LR", "Wald", "F") if is_glm else TESTS[:4] if data.response_names else wald_tests(mod)
    if test_statistic and not any(name.startswith(str(test_statistic)) for name in tests):
        kind = "a glm" if is_glm else "several responses" if data.response_names else "one response"
        raise PylmValueError(f"For {kind}, test_statistic should be one of {listed(tests)}.")
    test = match_arg("test_statistic", test_statistic or tests[0], tests)
    is_wald = test in ("Wald", "Chisq") or (not is_glm and (is_adjusted or fit is None))
    if is_wald or data.response_names:
        refuse_aliased(estimates, "For Wald tests or several responses, remove them first.")
    if not (chosen == "II" if singular_ok is None else singular_ok):
        refuse_aliased(estimates, "Remove them, or pass singular_ok=True.")

    result: AnovaTable
    within = None
    if fit is not None and data.response_names:
        _allow_only(given, ("idata", "idesign", "icontrasts", "imatrix"), "with more than one response")
        check_error_variance(fit)
        if any(value is not None for value in given.values()):
            within = within_terms(data.response_labels, idata, idesign, icontrasts or _CONTRASTS, imatrix)
        result = multivariate_anova(fit, chosen, test, within)
    elif is_wald:
        _allow_only(given, ("white_adjust", "vcov_"), "with Wald tests of one response")
        covariance = chosen_covariance(mod, "Anova", vcov_, white_adjust)
        if is_adjusted:
            source = "hccm()" if white_adjust else deparse(shown_as(vcov_, "vcov_", "Anova", 4))
            message(f"Coefficient covariances computed by {source}")
        result = by_covariance(mod, chosen, covariance, "F" if test == "F" else "Chisq")
    elif test == "LR":
        _allow_only(given, (), 'with LR tests. For another covariance, pass test_statistic="Wald"')
        result = by_likelihood(mod, chosen)
    elif is_glm:
        _allow_only(given, ("error", "error_estimate"), "with F tests of a glm")
        estimate = match_arg(
            "error_estimate", error_estimate or "pearson", ("pearson", "dispersion", "deviance")
        )
        result = by_deviance_ratios(mod, chosen, mod if error is None else error, estimate)
    else:
        _allow_only(given, ("error",), "with a linear model of one response")
        against = least_squares_of(mod if error is None else error, "Anova", one_response=True)
        check_error_variance(against)
        result = by_squares(mod, chosen, against)
    if chosen == "III":
        warn_of_reference_levels(data, intercept_matters=within is not None)
    return result


def Manova(mod: Model, type: Literal[2, 3, "II", "III"] = "II", **options: Any) -> MultivariateAnova:
    """`Anova`, for a model with several responses."""
    if not estimates_of(mod, "Manova").data.response_names:
        raise PylmValueError('Manova() needs several responses, as in "cbind(a, b) ~ x". Use Anova().')
    result = Anova(mod, type=type, **options)
    assert isinstance(result, MultivariateAnova)
    return result
