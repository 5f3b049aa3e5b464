"""R's `update`: a fit again, with a changed formula or changed arguments."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, overload

from pylm.core.model import M, Model, data_of
from pylm.design.schema import check_contrast_names
from pylm.errors import PylmTypeError
from pylm.formulas.terms import Formula, parse_formula, updated
from pylm.rlang.syntax import variable_names


def as_formula(given: Any) -> Formula:
    """A formula from its text or from a fit."""
    return given.terms.formula if isinstance(given, Model) else parse_formula(given)


@overload
def update(fit: M, formula: Any = None, *, env: Mapping[str, Any] | None = None, **arguments: Any) -> M: ...
@overload
def update(fit: str, formula: Any) -> str: ...
def update(fit: Any, formula: Any = None, *, env: Mapping[str, Any] | None = None, **arguments: Any) -> Any:
    """Refit with a changed formula, in which `.` stands for the old side, or with other arguments.

    The data is as it was when fitted, with any columns that its pandas frame has gained since.
    None restores an argument's default. Given a formula in place of a fit, it returns a formula.

    Examples
    --------
    >>> update("y ~ a * b", ". ~ . - a:b + log(x)")
    'y ~ a + b + log(x)'
    """
    if not isinstance(fit, Model):
        if arguments:
            raise PylmTypeError("Only a fit has arguments to update.")
        return str(updated(parse_formula(fit), as_formula(formula)).formula)
    call = data_of(fit, "update").call.with_arguments(arguments, "update")
    call = call if env is None else replace(call, env=env)
    written = [getattr(call, name) for name in call.ROW_ARGUMENTS if arguments.get(name) is not None]
    if formula is not None:
        change = as_formula(formula)
        call = call.with_terms(updated(call.terms.formula, change))
        written.append(change.expr)
    elif "data" in arguments:
        call = call.reread()
    if arguments.get("contrasts"):
        check_contrast_names(call.terms, call.contrasts)
    surroundings = call.surroundings()
    for name in variable_names(*written):  # names in newly written text get today's values
        if surroundings.offers(surroundings.get(name)):
            call.captured.values.pop(name, None)
    return type(fit).of(call, surroundings)
