"""What tables of one model or several share: their headings, and the check that fits can be compared."""

from collections.abc import Sequence

import numpy as np

from pylm.core.data import ModelData
from pylm.core.model import M, data_of
from pylm.design.frame import ModelFrame
from pylm.errors import PylmValueError, listed, warn
from pylm.rlang.deparse import deparse_lines
from pylm.rlang.syntax import Name
from pylm.rlang.values import doubles


def response_lines(data: ModelData) -> list[str]:
    """The line "Response: y" above a table, which R repeats for each line of a long response."""
    response = data.terms.variables[0]
    return [
        f"Response: {line}"
        for line in ([response.name] if isinstance(response, Name) else deparse_lines(response))
    ]


def _response_sums(frame: ModelFrame) -> np.ndarray:
    values = doubles(frame.variable(0))
    return np.array([np.abs(values).sum(), np.square(values).sum(), values.size])


def _row_positions(data: ModelData) -> np.ndarray:
    frame = data.problem.parts.sample
    return np.sort(frame.used(np.arange(len(frame.all_labels))))


def check_same_rows(each: Sequence[ModelData]) -> None:
    """Refuse to compare fits unless they have the same rows and the same response in them."""
    way_out = "Fit them all to the same complete rows, for example with data.dropna(subset=[...])."
    counts = [data.n_rows for data in each]
    if len(set(counts)) > 1:
        raise PylmValueError(
            f"The models were not all fitted to the same size of dataset: they used {listed(counts)} rows. "
            f"{way_out}"
        )
    first, *others = each
    sums = first.problem.parts.fold(_response_sums, np.add)
    for data in others:
        same = np.allclose(
            np.asarray(sums), np.asarray(data.problem.parts.fold(_response_sums, np.add)), 1e-10, 0
        )
        if same and first.in_memory and data.in_memory:
            both = [own.problem.parts.sample for own in (first, data)]
            if both[0].all_labels.equals(both[1].all_labels) and both[0].rows is not None:
                same = np.array_equal(_row_positions(first), _row_positions(data))
        if not same:
            raise PylmValueError(f"The models were fitted to different rows. {way_out}")


def model_list(each: Sequence[ModelData]) -> str:
    """The lines "Model 1: y ~ x" above a comparison."""
    formulas = ("\n".join(deparse_lines(data.terms.formula.expr)) for data in each)
    width = len(str(len(each)))
    return "\n".join(f"Model {number:{width}}: {text}" for number, text in enumerate(formulas, 1))


def comparable(fits: Sequence[M], function: str) -> list[M]:
    """The fits that have the first one's response, which must then have its rows."""
    responses = [data_of(fit, function).terms.variable_labels[0] for fit in fits]
    if differing := [name for name in responses if name != responses[0]]:
        names = listed([f"‘{name}’" for name in differing])
        warn(f"models with response {names} removed because response differs from model 1")
    kept = [fit for fit, name in zip(fits, responses, strict=True) if name == responses[0]]
    if len(kept) > 1:
        check_same_rows([data_of(fit, function) for fit in kept])
    return kept
