"""R's `drop1` and `add1`: the effect of each term by itself."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pylm.core.model import Model
from pylm.core.results import AnovaTable
from pylm.errors import PylmValueError, did_you_mean
from pylm.methods.selection.refits import TermSearch
from pylm.methods.selection.scopes import Candidate, addable, droppable, is_labels, listed_terms
from pylm.methods.selection.searches import Test, search_from
from pylm.printing.numbers import format_number
from pylm.rlang.deparse import deparse_lines


def _table(search: TermSearch, candidates: Sequence[Candidate], adding: bool) -> AnovaTable:
    terms, title = search.first.terms, "additions" if adding else "deletions"
    note = [f"\nscale:  {format_number(search.scale)} \n"] if search.scale > 0 else []
    heading = [f"Single term {title}", "\nModel:", *deparse_lines(terms.formula.expr), *note]
    rows = ["<none>", *(found.label for found in candidates)]
    return AnovaTable(pd.DataFrame(search.changes(terms, candidates, adding), rows), heading)


def drop1(
    fit: Model, scope: Any = None, scale: float = 0, *, test: Test = "none", k: float = 2
) -> AnovaTable:
    """The effect of dropping each term that no other contains, or each term of `scope`.

    Parameters
    ----------
    scope : formula or list of term labels
    scale : float
        A known error variance, which gives Mallows' Cp in place of AIC, or a glm's known dispersion.
    test : {"none", "Chisq", "F", "LRT", "Rao"}
        The last two are for a glm. "LRT" is "Chisq" by another name, and "Rao" is the score test.
    k : float
        The penalty for each coefficient. `log(n)` gives BIC.
    """
    search = search_from(fit, "drop1", scale, k, test, {})
    candidates = droppable(fit.terms) if scope is None else listed_terms(fit, scope)
    for found in candidates:
        if found.key not in fit.terms.term_sets:
            hint = did_you_mean(found.label, fit.terms.term_labels)
            raise PylmValueError(f"scope has '{found.label}', which is not a term of the model.{hint}")
    return _table(search, candidates, adding=False)


def add1(
    fit: Model,
    scope: Any,
    scale: float = 0,
    test: Test = "none",
    *,
    k: float = 2,
    env: Mapping[str, Any] | None = None,
) -> AnovaTable:
    """The effect of adding each term of `scope` whose margins are present. See `drop1`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> list(add1(lm("mpg ~ wt", data("mtcars")), "~ . * hp + qsec").table.index)
    ['<none>', 'hp', 'qsec']
    """
    search = search_from(fit, "add1", scale, k, test, env)
    candidates = listed_terms(fit, scope)
    if not is_labels(scope):
        candidates = addable(fit.terms, candidates)
    if not candidates:
        raise PylmValueError("scope has no term to add: the model has them all.")
    return _table(search, candidates, adding=True)
