"""The model matrix and the model frame."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.call import ModelCall
from pylm.core.data import ModelData
from pylm.core.model import Model, data_of
from pylm.design.frame import ModelFrame
from pylm.design.schema import FactorVariable, numeric_variable
from pylm.errors import PylmTypeError, PylmValueError
from pylm.formulas.terms import Formula, terms_of
from pylm.printing.labelled import RMatrix
from pylm.rlang.syntax import Name
from pylm.rlang.values import Coded, Factor, Numeric, Vector
from pylm.sources.columns import concatenated, to_column
from pylm.sources.frames import Table


def _data_of_formula(formula: str, data: Any, contrasts: Any) -> ModelData:
    call = ModelCall.of(formula, {"data": data, "contrasts": contrasts}, "model_matrix")
    if call.formula.response is None:
        if not isinstance(call.data, Table):
            raise PylmValueError("A formula with no response needs a frame in memory as data.")
        call.captured.values["(response)"] = Numeric(np.zeros(call.data.n_rows))
        call = call.with_terms(terms_of(Formula(Name("(response)"), call.terms.formula.right)))
    return ModelData.of(call, call.surroundings())


def model_matrix(object: Model | str, data: Any = None, contrasts: Any = None) -> RMatrix:
    """The model matrix of a fit, or of a formula with one side or two on `data`.

    `.attrs["assign"]` has each column's term, counted from 1, and `.attrs["contrasts"]` each factor's
    contrasts if they have a name.
    """
    if isinstance(object, str):
        found = _data_of_formula(object, data, contrasts)
    elif data is None and contrasts is None:
        found = data_of(object, "model_matrix")
    else:
        raise PylmTypeError("A fit has its own data and contrasts. Pass formula(fit) to use others.")
    matrix = RMatrix(found.matrix(), found.labels, list(found.column_names), copy=False)
    matrix.attrs["assign"] = found.assign.tolist()
    # A matrix of contrasts stays out, since pandas compares `attrs` with ==.
    if named := {
        name: own.contrasts for name, own in found.factors.items() if isinstance(own.contrasts, str)
    }:
        matrix.attrs["contrasts"] = named
    return matrix


def _frame_columns(name: str, value: Vector, variable: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Numeric) and value.stored.ndim == 2:
        suffixes = numeric_variable(value).suffixes
        names = [f"{name}.{suffix or number + 1}" for number, suffix in enumerate(suffixes)]
        return list(zip(names if len(names) > 1 else [name], to_column(value).T, strict=True))
    if isinstance(value, Coded) and isinstance(variable, FactorVariable) and variable.kind != "character":
        value = Factor(value.codes_in(variable.levels), variable.levels, variable.kind == "ordered")
    return [(name, to_column(value))]


def _response_factor(frame: ModelFrame) -> Factor:
    assert frame.response_factor is not None
    return replace(frame.response_factor, codes=frame.used(frame.response_factor.codes))


def variable_as_given(data: ModelData, position: int) -> Vector:
    """One of the model's variables. A binomial response that was a factor is that factor."""
    parts = data.problem.parts
    if position == 0 and parts.sample.response_factor is not None:
        return concatenated(list(parts.map(_response_factor)))
    return data.variable(position)


def model_frame(fit: Model) -> pd.DataFrame:
    """The variables in the rows used. A matrix such as `poly(x, 2)` gives one column for each of its own."""
    data = data_of(fit, "model_frame")
    columns = [
        column
        for position, name in enumerate(data.terms.frame_labels)
        for column in _frame_columns(name, variable_as_given(data, position), data.factors.get(name))
    ]
    if data.is_weighted:
        columns.append(("(weights)", data.weights))
    if data.call.offset is not None:
        in_formula = sum(to_column(data.variable(position)).ravel() for position in data.terms.offsets)
        columns.append(("(offset)", np.asarray(data.offset) - in_formula))
    return pd.DataFrame(dict(columns), index=data.labels)
