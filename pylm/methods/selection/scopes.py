"""Which terms may be added to a model or dropped from it, respecting marginality."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pylm.core.model import Model
from pylm.errors import PylmTypeError, PylmValueError, listed
from pylm.formulas.terms import Formula, Terms, TermSet, parse_formula, terms_of, updated
from pylm.methods.updating import as_formula
from pylm.rlang.syntax import Expr


@dataclass(frozen=True)
class Candidate:
    """A term that may be added or dropped."""

    label: str
    key: TermSet
    variables: tuple[Expr, ...]

    def moved(self, terms: Terms, adding: bool) -> Terms:
        """The terms with this one added, or else dropped."""
        return terms.changed([self.variables]) if adding else terms.changed(dropped=self.key)


def with_all(terms: Terms, candidates: Sequence[Candidate]) -> Terms:
    return terms.changed([found.variables for found in candidates])


def candidates_of(terms: Terms) -> list[Candidate]:
    variables = (tuple(terms.variables[number] for number in term) for term in terms.terms)
    return list(map(Candidate, terms.term_labels, terms.term_sets, variables))


def droppable(terms: Terms, lower: Sequence[TermSet] = ()) -> list[Candidate]:
    """The terms that no other contains."""
    interactions = [term for term in terms.term_sets if len(term) > 1]
    free = (found for found in candidates_of(terms) if found.key not in lower)
    return [found for found in free if not any(found.key < other for other in interactions)]


def addable(terms: Terms, upper: Sequence[Candidate]) -> list[Candidate]:
    """The absent terms that contain no other absent one."""
    present = set(terms.term_sets)
    absent = [found for found in upper if found.key not in present]
    return [
        found for found in absent if len(found.key) == 1 or not any(other.key < found.key for other in absent)
    ]


def scope_terms(fit: Model, scope: Any) -> Terms:
    return updated(fit.terms.formula, Formula(None, as_formula(scope).right))


def is_labels(scope: Any) -> bool:
    return not isinstance(scope, Model) and not (isinstance(scope, str) and "~" in scope)


def listed_terms(fit: Model, scope: Any) -> list[Candidate]:
    """The terms of a formula, or those that a label or a list of labels names, in that order."""
    if not is_labels(scope):
        return candidates_of(scope_terms(fit, scope))
    formulas = [parse_formula(f"~ {label}") for label in ([scope] if isinstance(scope, str) else scope)]
    return [found for formula in formulas for found in candidates_of(terms_of(formula))]


def bounds_of(fit: Model, scope: Any) -> tuple[Sequence[TermSet], list[Candidate]]:
    """The terms that must stay, and those that may come in."""
    if scope is None:
        return (), candidates_of(fit.terms)
    bounds = scope if isinstance(scope, Mapping) else {"upper": scope}
    if not bounds.keys() <= {"lower", "upper"}:
        raise PylmTypeError(
            'scope must be a formula, or a dict such as {"lower": "~ 1", "upper": "~ a * b"}.'
        )
    lower = candidates_of(scope_terms(fit, bounds["lower"])) if "lower" in bounds else []
    if absent := [found.label for found in lower if found.key not in fit.terms.term_sets]:
        raise PylmValueError(
            f"The lower scope has {listed(absent)}, which the model lacks. Start from a model with it."
        )
    if "upper" not in bounds:
        return [found.key for found in lower], []
    upper = scope_terms(fit, bounds["upper"])
    if beyond := [found.label for found in candidates_of(fit.terms) if found.key not in upper.term_sets]:
        raise PylmValueError(
            f"The model has {listed(beyond)}, which the upper scope lacks. Write it as ~ . + more."
        )
    return [found.key for found in lower], candidates_of(upper)
