"""The arguments of `glm`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pylm.core.arguments import READERS, Readers
from pylm.core.call import ModelCall
from pylm.core.keywords import check_keywords
from pylm.design.frame import FrameExpressions
from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed
from pylm.formulas.terms import Terms
from pylm.models.glm.families import MAKERS, Family, gaussian
from pylm.rlang.syntax import Argument, Call, Expr, Literal, Name, Unary

ALIASING_TOL = 1e-11  # R's at its default epsilon. Here it does not change with epsilon.
_SETTINGS = ("epsilon", "maxit", "trace")


@dataclass(frozen=True)
class Control:
    """When `glm` stops. See `glm_control`."""

    epsilon: float = 1e-8
    maxit: int = 25
    trace: bool = False
    floor: float = field(default=0.1, repr=False)  # added to the deviance, by the help page of glm.control

    def __getitem__(self, name: str) -> float:
        return vars(self)[name]


def _number(value: float) -> Expr:
    if isinstance(value, bool):
        return Literal(float(value), "logical")
    return Unary("-", Literal(-float(value))) if value < 0 else Literal(float(value))


def _setting(name: str, value: Any) -> tuple[Any, Expr]:
    is_number = isinstance(value, int | float | np.number | np.bool_)
    if name == "epsilon" and not (is_number and 0 < value < np.inf):
        raise PylmValueError(f"epsilon must be a number above 0, such as 1e-8, not {value!r}.")
    if name == "maxit" and not (is_number and 1 <= value < np.inf):
        raise PylmValueError(f"maxit must be a number of steps, 1 or more, not {value!r}.")
    if not is_number:
        raise PylmTypeError(f"trace must be True or False, not {value!r}.")
    value = {"epsilon": float, "maxit": int, "trace": bool}[name](value)
    return value, _number(value)


def glm_control(epsilon: float = 1e-8, maxit: int = 25, trace: bool = False) -> Control:
    """Settings for the `control` of `glm`.

    Parameters
    ----------
    epsilon : float
        The steps end when one changes the deviance by less than this share of it.
    maxit : int
        The most steps that R's method may take. With 25 or more, a fit that needs further steps gets them.
    trace : bool
        Print the deviance after each step.
    """
    return _control({"epsilon": epsilon, "maxit": maxit, "trace": trace})[0]


def _control(value: Any) -> tuple[Control, Expr]:
    function = "glm.control" if isinstance(value, Control) else "list"
    if isinstance(value, Control):
        value = {name: value[name] for name in _SETTINGS if value[name] != getattr(Control, name)}
    if not isinstance(value, Mapping):
        raise PylmTypeError('control must come from glm_control(), or be a dict such as {"maxit": 50}.')
    check_keywords("glm_control", value, _SETTINGS)
    read = {name: _setting(name, own) for name, own in value.items()}
    shown = Call(function, tuple(Argument(expr, name) for name, (_, expr) in read.items()))
    return Control(**{name: own for name, (own, _) in read.items()}), shown


def _family(value: Any) -> tuple[Family, Expr]:
    if isinstance(value, Family):
        return value, value.written or Name(value.family)
    name = (value if isinstance(value, str) else str(getattr(value, "__name__", ""))).replace("_", ".")
    if name == "negative.binomial":
        raise PylmValueError("Give it a theta, as in mass.negative_binomial(2), or estimate one by glm_nb().")
    if name in MAKERS:
        return MAKERS[name](), Literal(name, "character") if isinstance(value, str) else Name(name)
    if isinstance(value, str):
        names = [own.replace(".", "_") for own in MAKERS if own != "negative.binomial"]
        raise PylmValueError(
            f"The family {value!r} is not recognised.{did_you_mean(value, names)} The families are "
            f'{listed(names)}. Choose a link as in binomial("probit"), and pass data as data=.'
        )
    raise PylmTypeError(
        f"The second argument of glm() is the family, such as pylm.binomial, not {type(value).__name__}. "
        "The data comes third, or as data=."
    )


def _start(value: Any) -> tuple[np.ndarray, Expr]:
    try:
        values = np.array(value, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        values = np.full(1, np.inf)
    if values.ndim > 1 or np.isinf(values).any():
        raise PylmValueError("start must hold a finite number for each coefficient.")
    values = np.nan_to_num(values)  # the coefficients of another fit have NaN where they are aliased
    return values, Call("c", tuple(Argument(_number(own)) for own in values.tolist()))


@dataclass(frozen=True, eq=False)
class GlmCall(ModelCall):
    """`epsilon`, `maxit` and `trace` are those given beside `control`, which they override."""

    family: Family = field(default_factory=gaussian)
    start: np.ndarray | None = None
    control: Control = field(default_factory=Control)
    epsilon: float | None = None
    maxit: int | None = None
    trace: bool | None = None
    tol: float = ALIASING_TOL
    start_names: tuple[str, ...] = ()  # if it was given with any
    start_is_new: bool = False  # given to `update`, and not yet used

    ARGUMENTS: ClassVar[tuple[str, ...]] = (
        *("family", "data", "weights", "subset", "na_action", "start", "offset", "control"),
        *("singular_ok", "contrasts", *_SETTINGS),
    )
    READERS: ClassVar[Readers] = {
        **READERS,
        "family": _family,
        "start": _start,
        "control": _control,
        **{name: partial(_setting, name) for name in _SETTINGS},
    }

    @classmethod
    def _read(cls, arguments: Mapping[str, Any], *context: Any) -> tuple[dict[str, Any], dict[str, Expr]]:
        fields, shown = super()._read(arguments, *context)
        if "start" in arguments:
            start = arguments["start"]
            fields["start_names"] = tuple(start.index) if isinstance(start, pd.Series) else ()
        return fields, shown

    def with_arguments(self, arguments: Mapping[str, Any], function: str) -> Self:
        return replace(super().with_arguments(arguments, function), start_is_new="start" in arguments)

    def with_terms(self, terms: Terms) -> Self:
        """Other terms have other coefficients, so they drop a `start` that was meant for these."""
        call = super().with_terms(terms)
        if self.start is None or self.start_is_new:
            return call
        return replace(
            call, start=None, shown={name: own for name, own in self.shown.items() if name != "start"}
        )

    @property
    def settings(self) -> Control:
        given = {name: own for name in _SETTINGS if (own := getattr(self, name)) is not None}
        return replace(self.control, **given) if given else self.control

    @property
    def expressions(self) -> FrameExpressions:
        expressions = super().expressions
        return replace(expressions, factor_response=True) if self.family.takes_trials else expressions
