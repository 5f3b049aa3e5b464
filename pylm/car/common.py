"""What car's functions share: checks of a fit, R's messages, and regressions on a fit's columns."""

import sys
from functools import partial
from typing import Any

import numpy as np

from pylm.core.fit import Fit
from pylm.core.fit_argument import require_fit
from pylm.solver.blocks import Block


def single_response(model: Any, function: str) -> Fit:
    require_fit(model, function, one_response=True)
    return model


def message(text: str) -> None:
    """R's `message`: a note that is neither a warning nor part of the printout."""
    print(text, file=sys.stderr)


def term_columns(fit: Fit) -> list[np.ndarray]:
    """The positions of each term's coefficients."""
    return [term.span for term in fit.design.term_columns]


def combined_columns(fit: Fit, combinations: np.ndarray) -> np.ndarray:
    """combinations @ X', over the rows in use."""
    return fit.problem.per_row(partial(Block.combine, coefficients=combinations), len(combinations))


class ColumnSpace:
    """Regresses other vectors on a fit's columns, through the orthonormal basis √W·X·S."""

    def __init__(self, fit: Fit) -> None:
        self.roots = np.sqrt(fit.row_weights_or_ones)
        self._basis = combined_columns(fit, fit.solution.inverse.T)
        self._basis *= self.roots

    def rest(self, weighted: np.ndarray) -> np.ndarray:
        """The weighted residuals of a vector that is already multiplied by `roots`."""
        for _ in range(2):  # X·S is orthonormal only to the digits that X's condition leaves
            weighted = weighted - (self._basis @ weighted) @ self._basis
        return weighted
