"""What the tests take, a fit or a formula, and the further regressions that they run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.call import ModelCall
from pylm.core.call_line import shown_as
from pylm.core.data import ModelData
from pylm.core.gathered import Gathered
from pylm.core.model import Model, data_of, least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmTypeError, PylmValueError
from pylm.formulas.terms import Formula, Terms
from pylm.models.lm.model import LinearModel, lm
from pylm.rlang.deparse import deparse, deparse_lines
from pylm.rlang.syntax import Name
from pylm.rlang.values import Factor, Numeric, Vector
from pylm.sources.frames import Table


def as_model(given: Any, data: Any, function: str, reader: Any = None, weights: Any = None) -> Model:
    """A fit with one response, from a fit or from a formula and its data.

    R code often repeats a fit's own data, which is harmless. Other data is only for the formula `reader`.
    """
    if not isinstance(given, Model | str):
        raise PylmTypeError(f"{function}() takes a fit from lm() or a formula, not {type(given).__name__}.")
    model = lm(given, data, weights=weights) if isinstance(given, str) else given
    table = data_of(model, function, one_response=True).table
    if model is given and weights is not None:
        raise PylmValueError("weights go with a formula. A fit has its own: pass them to lm().")
    is_used = data is None or model is not given or isinstance(reader, str)
    if not (is_used or (isinstance(data, pd.DataFrame) and table and data.index.equals(table.labels))):
        raise PylmValueError("data goes with a formula, and a fit keeps its own. To change it, use update().")
    return model


def tested_fit(
    given: Any, data: Any, function: str, reader: Any = None, weights: Any = None
) -> tuple[LeastSquares, str]:
    """The fit, and what follows "data:" in the printout: the caller's name for it, or the formula."""
    fit = least_squares_of(as_model(given, data, function, reader, weights), function)
    if isinstance(given, str):
        return fit, "".join(deparse_lines(fit.data.call.formula.expr))
    return fit, deparse(shown_as(given, "formula", function, 0))


def regression(
    response: np.ndarray, terms: Terms, variables: Sequence[Vector], weights: np.ndarray, added: Any = None
) -> LinearModel:
    """The fit on the terms, whose variables are given, and then on the columns of a matrix."""
    columns = {"y": Numeric(response), **{f"v{at}": variables[at] for at in terms.predictors}}
    places = {at: place for place, at in enumerate(terms.predictors, 1)}
    chosen = [tuple(places[at] for at in term) for term in terms.terms]
    if added is not None:
        chosen.append((len(columns),))
        columns["added"] = Numeric(added)
    names = tuple(map(Name, columns))
    own = Terms(Formula(names[0], Name(".")), names, tuple(chosen), terms.intercept, ()).simplified()
    table = Table.of_vectors(columns | {"w": Numeric(weights)}, pd.RangeIndex(len(response)))
    return LinearModel.of(
        ModelCall(own.formula, own, table, weights=None if (weights == 1).all() else Name("w"))
    )


def coded_variables(data: ModelData) -> list[Vector]:
    """The model's variables, with each factor carrying the contrasts that it was fitted with."""
    variables = list(Gathered(data).variables)
    for at, value in enumerate(variables):
        if found := data.factor_at(at):
            codes = (
                value.stored.astype(np.int8) if isinstance(value, Numeric) else value.codes_in(found.levels)
            )
            variables[at] = Factor(codes, found.levels, contrasts=found.contrasts)
    return variables
