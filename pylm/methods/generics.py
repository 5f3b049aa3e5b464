"""R's generic functions whose method differs with the kind of model or result."""

from collections.abc import Iterable
from typing import Any, ParamSpec, Protocol, TypeVar, overload

from pylm.basics.summaries import ColumnSummary, FrameSummary, TableSummary, summarise_data
from pylm.core.keywords import check_keywords, check_switch, keywords_checked
from pylm.core.model import Model, estimates_of
from pylm.errors import PylmTypeError
from pylm.methods.coefficients import coefficients_of, covariance_of
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Printable

P = ParamSpec("P")
R = TypeVar("R", covariant=True)
_summarise_data = keywords_checked(summarise_data, "summary")


class _HasSummary(Protocol[P, R]):
    def summary(self, *arguments: P.args, **options: P.kwargs) -> R: ...


class _HasAnova(Protocol[P, R]):
    def anova(self, *arguments: P.args, **options: P.kwargs) -> R: ...


class _HasConfint(Protocol[P, R]):
    def confint(self, *arguments: P.args, **options: P.kwargs) -> R: ...


class _ComputesCoef(Protocol[P, R]):
    def coef(self, *arguments: P.args, **options: P.kwargs) -> R: ...


class _HasCoef(Protocol[R]):
    @property
    def coef(self) -> R: ...


def member_of(thing: Any, name: str) -> Any:
    """What one of pylm's own results has under the name of a generic function, or a refusal in that name."""
    if isinstance(thing, Model) and not hasattr(thing, name):
        raise PylmTypeError(f"{name}() does not take {thing._kind}.")
    is_own = type(thing).__module__.startswith("pylm.") and not isinstance(thing, RVector | RMatrix)
    if not (isinstance(thing, Model) or (is_own and hasattr(thing, name))):
        raise PylmTypeError(f"{name}() takes a fit from lm() or the like, not {type(thing).__name__}.")
    return getattr(thing, name)


def method_of(thing: Any, name: str) -> Any:
    method = member_of(thing, name)
    return method if isinstance(thing, Model) else keywords_checked(method, name)


@overload
def summary(object: _HasSummary[P, R], *arguments: P.args, **options: P.kwargs) -> R: ...
@overload
def summary(
    object: Iterable[Any], maxsum: int | None = None, digits: int | None = None, quantile_type: int = 7
) -> ColumnSummary | FrameSummary | TableSummary: ...
def summary(object: Any, *arguments: Any, **options: Any) -> Any:
    """Summarise a fit or another result, a data frame or a column, as R does.

    For a result, the options are those of its `summary` method, such as `LinearModel.summary`. For
    data they are `maxsum`, the most levels to show, `digits` and `quantile_type`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> round(summary(lm("Y ~ X", data("heights"))).r_squared, 4)
    0.7966
    """
    if isinstance(object, Printable) and not isinstance(object, RVector | RMatrix):
        return method_of(object, "summary")(*arguments, **options)
    return _summarise_data(object, *arguments, **options)


def anova(object: _HasAnova[P, R], *others: P.args, **options: P.kwargs) -> R:
    """The sequential table of one fit, or a comparison of several in the order given.

    The options are those of its `anova` method, such as `LinearModel.anova`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> anova(lm("weight ~ group", data("PlantGrowth")))["Df"].tolist()
    [2, 27]
    """
    return method_of(object, "anova")(*others, **options)


def confint(object: _HasConfint[P, R], *arguments: P.args, **options: P.kwargs) -> R:
    """Confidence intervals at `level` for all coefficients, or those that `parm` names or counts from 0."""
    return method_of(object, "confint")(*arguments, **options)


def _complete(function: str, /, complete: bool | None = None, **others: Any) -> bool | None:
    check_keywords(function, others, ["complete"])
    check_switch(function, "complete", complete)
    return complete


@overload
def coef(object: Model, complete: bool | None = None) -> RVector: ...
@overload
def coef(object: _HasCoef[R]) -> R: ...
@overload
def coef(object: _ComputesCoef[P, R], *arguments: P.args, **options: P.kwargs) -> R: ...
def coef(object: Any, *arguments: Any, **options: Any) -> Any:
    """The coefficients of a fit, or the table of a summary.

    Aliased ones are NaN if `complete`, which is the default except for `aov`, and else left out.
    The result of `leaps.regsubsets` takes an `id` instead.
    """
    if isinstance(object, Model):
        return coefficients_of(estimates_of(object, "coef"), _complete("coef", *arguments, **options))
    if callable(member := member_of(object, "coef")):
        return method_of(object, "coef")(*arguments, **options)
    if arguments or options:
        raise PylmTypeError("coef() of a summary takes no other argument.")
    return member


def vcov(object: object, *arguments: Any, **options: Any) -> RMatrix:
    """The covariance matrix of the coefficients. `complete` and `id` are as for `coef`."""
    if isinstance(object, Model):
        return covariance_of(estimates_of(object, "vcov"), _complete("vcov", *arguments, **options))
    return method_of(object, "vcov")(*arguments, **options)
