"""Least squares without each row in turn, from the one fit on all rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pylm.core.data import ModelData
from pylm.core.deviance import deviances_or_none
from pylm.core.model import Model, working_fit_of
from pylm.core.working import LeastSquares
from pylm.rlang.registry import FUNCTIONS, Reach
from pylm.rlang.syntax import Call, Expr, Subscript, children, walk

_FACTORS, _CENTRED = ("factor", "as.factor", "ordered", "as.ordered"), ("poly", "scale")
_HIGHEST_LEVERAGE = 1 - 1e-6  # above it, dividing by 1 - h loses digits that a refit keeps


def _looks_at_one_row(expr: Expr, data: ModelData) -> bool:
    for node in walk(expr):
        if isinstance(node, Subscript) or (
            isinstance(node, Call)
            and (
                node.function in data.call.captured.functions
                or FUNCTIONS[node.function].reach is not Reach.ROW
            )
        ):
            return False
    return True


def _spans_alike_on_any_rows(data: ModelData) -> bool:
    """Whether learning the terms again from other rows would leave the space of the columns as it is.

    `poly` and `scale` only shift and mix their columns, which their margins absorb. Knots would move.
    """
    terms = data.terms
    present = {frozenset(term) for term in terms.terms} | ({frozenset[int]()} if terms.intercept else set())
    parts = [expr for expr in (data.call.weights, data.call.offset) if expr]
    for at, variable in enumerate(terms.variables):
        name = variable.function if isinstance(variable, Call) and at in terms.predictors else ""
        has_margins = terms.intercept and all(term - {at} in present for term in present)
        is_harmless = name in _FACTORS or (name in _CENTRED and has_margins)
        parts += (
            children(variable) if is_harmless and name not in data.call.captured.functions else [variable]
        )
    # Fewer contrasts than levels, as in a trend, would change with the levels that are left.
    is_fully_coded = all(isinstance(own.contrasts, str) for own in data.factors.values())
    return is_fully_coded and all(_looks_at_one_row(part, data) for part in parts)


@dataclass(frozen=True, eq=False)
class Deletions:
    """With Z = X·S, leaving out row i adds `pulls[i]` times Z·zᵢ to the residuals."""

    residuals: np.ndarray
    rotated: np.ndarray  # Z'
    pulls: np.ndarray

    @classmethod
    def of(cls, model: Model) -> "Deletions | None":
        """None unless this gives what refitting would. The model must have no zero weights."""
        fit, glm = working_fit_of(model, "cv_glm"), deviances_or_none(model)
        is_normal = glm is not None and (glm.family.family, glm.family.link) == ("gaussian", "identity")
        if not ((is_normal or isinstance(fit, LeastSquares)) and _spans_alike_on_any_rows(fit.data)):
            return None
        leverages, residuals = fit.leverages(), fit.response_residuals[0]
        if leverages.max() > _HIGHEST_LEVERAGE:
            return None
        pulls = fit.data.weights_or_ones * residuals / (1 - leverages)
        return cls(residuals, fit.data.combined(fit.root.matrix.T), pulls)

    def each(self) -> Iterator[np.ndarray]:
        """The residuals of all rows, under the fit without each."""
        for row, pull in zip(self.rotated.T, self.pulls, strict=True):
            yield self.residuals + (pull * row) @ self.rotated

    def mean_squares(self) -> tuple[float, float]:
        """The mean square of the residual of the row left out, and that of all residuals, over all fits."""
        residuals, rotated, moves = self.residuals, self.rotated, self.rotated * self.pulls
        own = residuals + np.einsum("ij,ij->j", moves, rotated)
        change = 2 * moves.sum(axis=1) @ (rotated @ residuals) + np.sum(
            (moves @ moves.T) * (rotated @ rotated.T)
        )
        return float(np.mean(own**2)), float(np.mean(residuals**2) + change / len(residuals) ** 2)
