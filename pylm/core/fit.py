"""The least-squares view of a fit, for the modules that do not yet use the model interface."""

from typing import Any

from pylm.core.model import Model


def _via(path: str) -> Any:
    from operator import attrgetter

    return property(attrgetter(path))


class Fit(Model):
    solution = _via("_solution")
    rank = _via("_working.rank")
    df_residual = _via("_working.df_residual")
    _working: Any
    _estimates: Any
    specification = _via("_data.call")
    expressions = _via("_data.expressions")
    problem = _via("_data.problem")
    design = _via("_data.problem.design")
    tally = _via("_data.problem.tally")
    table = _via("_data.table")
    is_weighted = _via("_data.is_weighted")
    has_offset = _via("_data.has_offset")
    response_names = _via("_data.response_names")
    residual_variance = _via("_working.dispersion")
    is_essentially_perfect = _via("_working.is_essentially_perfect")
    require_one_response = _via("_data.require_one_response")
    row_response = _via("_data.response")
    row_weights = _via("_data.weights")
    row_weights_or_ones = _via("_data.weights_or_ones")
    row_is_counted = _via("_data.is_counted")
    row_offset = _via("_data.offset")
    row_residuals = _via("_working.residuals")
    row_weighted_residuals = _via("_working.weighted_residuals")
    row_fitted = _via("_working.fitted")
    row_variable = _via("_data.variable")
    selection = _via("_data.selection")
    row_labels = _via("_data.labels")
    labelled = _via("_data.labelled")
