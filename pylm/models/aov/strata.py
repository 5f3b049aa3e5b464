"""`aov` with an `Error()` term: a separate regression in each stratum of the rows' space.

The method is that of Chambers, Freeny and Heiberger (1992), Statistical Models in S, chapter 5.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pylm.core.call import ModelCall
from pylm.core.data import INTERCEPT, ModelData
from pylm.core.results import NamedResults
from pylm.core.working import LeastSquares
from pylm.errors import PylmTypeError, PylmValueError
from pylm.formulas.terms import Formula, Terms, terms_of
from pylm.models.aov.error_spaces import ErrorSpace
from pylm.models.aov.printout import squares_parts
from pylm.models.aov.summary import AnovaSummaries, AnovaSummary, Split, summary_of
from pylm.models.lm.model import LinearModel, lm
from pylm.printing.labelled import RMatrix, RVector, r_matrix, r_vector
from pylm.printing.layout import Part, Printable
from pylm.rlang.parse import error_at
from pylm.rlang.syntax import Call, Expr
from pylm.rlang.values import Numeric, as_factor, doubles
from pylm.sources.scope import Surroundings


def _is_error(variable: Expr) -> bool:
    return isinstance(variable, Call) and variable.function == "Error"


def has_strata(terms: Terms) -> bool:
    return any(map(_is_error, terms_of(terms.formula).variables))


def _separated(formula: Formula) -> tuple[Terms, Terms]:
    """The terms outside `Error()` and those inside. The first have the variables of both, for their rows."""
    terms = terms_of(formula)
    at, *more = (at for at, variable in enumerate(terms.variables) if _is_error(variable))
    error = terms.variables[more[0] if more else at]
    assert isinstance(error, Call)
    if more or len(error.arguments) != 1 or (inside := error.arguments[0].value) is None:
        raise error_at(
            error, "A formula takes one Error() with one argument, as in Error(a + b) or Error(a/b)."
        )
    if [term for term in terms.terms if at in term] != [(at,)]:
        raise error_at(error, "Error() must be a term of its own, as in y ~ x + Error(subject).")
    strata = terms_of(Formula(None, inside))
    fixed = tuple(tuple(own - (own > at) for own in term) for term in terms.terms if term != (at,))
    variables = (*terms.variables[:at], *terms.variables[at + 1 :], *strata.variables)
    offsets = tuple(own - (own > at) for own in terms.offsets)
    return replace(terms, variables=variables, terms=fixed, offsets=offsets), strata


def _spaces(data: ModelData, strata: Terms) -> dict[str, ErrorSpace]:
    """For each stratum but the last, the span of its term and of those before it."""
    variables, first = [], len(data.terms.variables) - len(strata.variables)
    for position in range(first, len(data.terms.variables)):
        value = data.variable(position)
        is_numeric = isinstance(value, Numeric) and value.kind != "logical"
        variables.append(doubles(value).reshape(data.n_rows, -1) if is_numeric else as_factor(value).codes)
    named = {INTERCEPT: ()} if data.terms.intercept else {}
    for label, term in zip(strata.term_labels, strata.terms, strict=True):
        if all(variables[own].ndim == 2 for own in term):
            name = strata.variable_labels[term[0]]
            raise PylmValueError(
                f"In Error(), '{name}' is numeric, so it would be taken as a slope and the tests would be "
                f"wrong. To say that it names subjects or blocks, write factor({name})."
            )
        named[strata.frame_labels[term[0]] if len(term) == 1 else label] = term  # type: ignore[assignment]
    terms = list(named.values())
    return {name: ErrorSpace(terms[: at + 1], variables, data.n_rows) for at, name in enumerate(named)}


def _factors(fit: LeastSquares, spaces: list[ErrorSpace]) -> list[np.ndarray]:
    """For each space and for all that lies outside them, a triangular factor of what it adds to [X y]."""
    spaces = [space for space in spaces if space.rank < fit.data.n_rows]
    sums: list[Any] = [0] * len(spaces)
    for rows, piece in fit.in_order():
        columns = piece.block.columns().T
        sums = [total + space.columns[rows].T @ columns for total, space in zip(sums, spaces, strict=True)]
    slopes = [space.coefficients(total) for total, space in zip(sums, spaces, strict=True)]
    factors = [np.empty((0, fit.data.n_columns + len(fit.rss)))] * (len(spaces) + 1)
    for rows, piece in fit.in_order():
        fitted = (space.columns[rows] @ own for own, space in zip(slopes, spaces, strict=True))
        added = np.diff([*fitted, piece.block.columns().T], axis=0, prepend=0)
        factors = [np.linalg.qr(np.vstack(both), mode="r") for both in zip(factors, added, strict=True)]
    return factors


@dataclass(frozen=True, eq=False)
class _StratumFit(LeastSquares):
    """It has sums of squares, and no rows. `present` marks the columns that have a part in the stratum."""

    df: int
    present: np.ndarray

    @classmethod
    def of(cls, data: ModelData, factor: np.ndarray, df: int, limits: np.ndarray) -> Self:
        present = np.linalg.norm(factor, axis=0) > limits
        x, y = np.split(factor * present, [data.n_columns], axis=1)
        small = lm("y ~ 0 + x" if x.size else "y ~ 0", tol=data.call.tol, env={"x": x, "y": y})
        solution = small._solution
        if solution.rank == df:
            solution = replace(solution, residual_products=0 * solution.residual_products)
        return cls(data, solution, df, present[: data.n_columns])

    @property
    def df_residual(self) -> int:
        return self.df - self.rank


class Stratum(Printable):
    """The regression in one stratum."""

    def __init__(self, fit: _StratumFit) -> None:
        self._fit = fit

    @property
    def coefficients(self) -> RVector | RMatrix:
        """Those that the stratum estimates."""
        fit, responses = self._fit, self._fit.data.response_names
        values, names = fit.coefficients[fit.kept], fit.kept_names
        return r_matrix(values, names, responses) if responses else r_vector(values[:, 0], names)

    coef = coefficients

    @property
    def df_residual(self) -> int:
        return self._fit.df_residual

    def summary(
        self,
        split: Split | None = None,
        expand_split: bool = True,
        *,
        digits: int | None = None,
        signif_stars: bool = True,
    ) -> AnovaSummary | AnovaSummaries:
        """The stratum's table. The options are those of `AnovaModel.summary`."""
        return summary_of(self._fit, False, split, expand_split, digits, signif_stars)

    def printout(self) -> list[Part]:
        return squares_parts(self._fit, int(self._fit.present.sum()))


class StrataSummary(NamedResults[Any]):
    """A summary for each stratum, by its name, by R's "Error: name", or by position from 0."""

    def __getitem__(self, key: str | int) -> Any:
        return super().__getitem__(key.removeprefix("Error: ") if isinstance(key, str) else key)

    @property
    def table(self) -> pd.DataFrame:
        """All the rows, indexed by stratum and term."""
        if any(isinstance(own, AnovaSummaries) for own in self.values()):
            raise PylmTypeError('Each response has its own tables, as in summary(fit)["Within"][0].table.')
        return pd.concat({name: own.table for name, own in self.items()}, names=["stratum", "term"])

    def printout(self) -> list[Part]:
        return [part for name, own in self.items() for part in (f"\nError: {name}", *own.printout())]


def fitted_strata(call: ModelCall, surroundings: Surroundings | None) -> tuple[ModelData, dict[str, Stratum]]:
    if call.weights is not None:
        raise PylmValueError("weights are not supported in a fit with Error() strata. Leave them out.")
    fixed, strata = _separated(call.terms.formula)
    whole = LinearModel.of(replace(call, terms=fixed), surroundings)
    data, spaces = whole._data, _spaces(whole._data, strata)
    factors = _factors(whole._working, list(spaces.values()))
    df = np.diff([0, *(space.rank for space in spaces.values()), data.n_rows]).tolist()
    # What a stratum has of a column counts if it is above `tol`, and of a response if above rounding.
    shares = np.where(np.arange(factors[0].shape[1]) < data.n_columns, max(call.tol, 1e-12), 1e-14)
    limits = shares * np.linalg.norm(np.vstack(factors), axis=0)
    # A space that holds everything has the last factor, and leaves nothing to those after it.
    found = zip([*spaces, "Within"], factors, df, strict=False)
    return (data, {name: Stratum(_StratumFit.of(data, own, n, limits)) for name, own, n in found if n})
