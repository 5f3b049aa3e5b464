"""R's `update`: a fit again, with a changed formula or changed arguments."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pylm.core.call import ModelCall
from pylm.core.fit import Fit
from pylm.errors import PylmTypeError
from pylm.formulas.terms import parse_formula, updated
from pylm.methods.selection.scopes import as_formula
from pylm.rlang.syntax import Expr, variable_names
from pylm.sources.scope import Surroundings


def _looking_afresh(specification: ModelCall, written: list[Expr], surroundings: Surroundings) -> ModelCall:
    """Forget what was captured for the names in newly written text, so that they get today's values."""
    captured = specification.captured.copy()
    for name in variable_names(*written):
        if surroundings.offers(surroundings.get(name)):
            captured.values.pop(name, None)
    return replace(specification, captured=captured)


def update(fit: Any, formula: Any = None, *, env: Mapping[str, Any] | None = None, **arguments: Any) -> Any:
    """Refit with a changed formula, in which `.` stands for the old side, or with other arguments of `lm`.

    The data is as it was when fitted, with any columns that its pandas frame has gained since.
    None restores an argument's default. Given a formula in place of a fit, it returns a formula.

    Examples
    --------
    >>> update("y ~ a * b", ". ~ . - a:b + log(x)")
    'y ~ a + b + log(x)'
    """
    if not isinstance(fit, Fit):
        if arguments:
            raise PylmTypeError("Only a fit has arguments to update.")
        return str(updated(parse_formula(fit), as_formula(formula)).formula)
    surroundings = Surroundings.of_caller(env)
    specification = fit.specification.with_arguments(arguments, "update")
    written = [
        getattr(specification, name)
        for name in ("subset", "weights", "offset")
        if arguments.get(name) is not None
    ]
    if formula is not None:
        change = as_formula(formula)
        specification = specification.with_terms(updated(fit.terms.formula, change))
        written.append(change.expr)
    elif "data" in arguments:
        specification = specification.reread()
    return type(fit).of(_looking_afresh(specification, written, surroundings), surroundings)
