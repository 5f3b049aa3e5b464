"""The family and the settings of a `glm`, to R and back."""

from contextlib import suppress
from typing import Any

import numpy as np

from pylm.errors import PylmError, PylmValueError
from pylm.models.glm.call import Control, GlmCall
from pylm.models.glm.families import MAKERS, Family
from pylm.models.glm.links import power
from pylm.models.glm.model import GeneralizedLinearModel, fitting_of
from pylm.rfiles import encode
from pylm.rfiles.decode import numbers_of
from pylm.rfiles.objects import RObject
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.syntax import Call, Expr, Member
from pylm.rlang.values import doubles
from pylm.rlang.written_out import call, code_for
from pylm.sources.scope import Captured, Variables

BASE_FAMILIES = (
    *("gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian"),
    *("quasibinomial", "quasipoisson", "quasi"),
)
_MEMBERS = ("linkfun", "linkinv", "variance", "dev.resids", "aic", "mu.eta", "validmu", "valideta")
_SIMULATED = ("binomial", "poisson", "Gamma", "inverse.gaussian")


def _family_code(family: Family, prefix: str = "") -> Call:
    link: Any = (family.link,)
    if family.link.startswith("mu^"):
        link = call(f"{prefix}power", code_for(vars(family.link_function)["exponent"]))
    variance = {"variance": (family.variance.name,)} if family.family == "quasi" else {}
    return call(prefix + family.family, link=link, **variance)


def needs_start(fit: object) -> bool:
    """Whether this is a glm whose estimates R's own steps do not reach."""
    return isinstance(fit, GeneralizedLinearModel) and not fitting_of(fit).path.is_rs


def glm_arguments(fit: GeneralizedLinearModel, given: GlmCall, is_from_r: bool) -> dict[str, Expr]:
    """The arguments with which R reaches the same fit. A family that R's user wrote may name anything."""
    start = np.nan_to_num(fit.coefficients.to_numpy()) if needs_start(fit) else given.start
    changed = {name: own for name in ("epsilon", "maxit") if (own := fit.control[name]) != Control()[name]}
    arguments = {
        "family": _family_code(fit.family) if is_from_r else given.shown.get("family"),
        "start": None if start is None else code_for(start),
        "control": call("glm.control", **changed) if changed else None,
    }
    return {name: expr for name, expr in arguments.items() if expr is not None}


def family_for_r(family: Family) -> bytes:
    """R's family object. Each of its functions calls the one that the R which reads it has."""
    own = _family_code(family, "stats::")
    functions = (*_MEMBERS, *["simulate"] * (family.family in _SIMULATED))
    members = {
        "family": encode.strings([family.family]),
        "link": encode.strings([family.link]),
        **{name: encode.forwarding_function(Member(own, name)) for name in functions},
        "initialize": encode.language(call("eval", Member(own, "initialize"))),
        "varfun": encode.strings([family.variance.name]) if family.family == "quasi" else None,
        "dispersion": encode.doubles([family.dispersion]),
    }
    return encode.named(members, {"class": encode.strings(["family"])})


@np.errstate(all="ignore")
def _saved_family(fit: RObject) -> Family:
    """By its names, and checked against the fitted values, since its functions are never run."""
    names = {
        name: member.strings[0] for name, member in fit.member("family").members.items() if member.strings
    }
    eta, mu = (numbers_of(fit.member(name)) for name in ("linear.predictors", "fitted.values"))
    with suppress(PylmError):
        if names["family"] in BASE_FAMILIES:
            link: Any = names["link"]
            if link.startswith("mu^"):  # the name has only three decimals of the power
                row = np.nanargmax(np.abs(np.log(mu)))
                link = power(float(f"{np.log(eta[row]) / np.log(mu[row]):.14g}"))
            variance = {"variance": names["varfun"]} if names["family"] == "quasi" else {}
            family = MAKERS[names["family"]](link=link, **variance)
            if np.allclose(family.linkinv(eta), mu, rtol=1e-8, atol=1e-12, equal_nan=True):
                return family
    raise PylmValueError(
        f"its family, {names['family']} with the link {names['link']}, is not one of base R's. "
        "Read its data, and fit it again."
    )


def saved_settings(fit: RObject, start: Expr | None) -> dict[str, Any]:
    """The fields of a `GlmCall` for a saved glm. R keeps `start` only as it was written in the call."""
    epsilon, most_steps = (numbers_of(fit.member("control").member(name))[0] for name in ("epsilon", "maxit"))
    settings = {"family": _saved_family(fit), "control": Control(float(epsilon), int(most_steps))}
    with suppress(PylmError):
        if start is not None:
            settings["start"] = doubles(Evaluator(Variables(None, Captured())).evaluate(start))
    return settings
