"""What each term adds to a prediction."""

from functools import partial

import numpy as np

from pylm.core.data import Block
from pylm.core.estimates import Estimates
from pylm.methods.predict.rows import PredictedRows
from pylm.printing.numbers import NA


def _term_values(
    columns: list[np.ndarray],
    means: np.ndarray,
    coefficients: np.ndarray,
    inverse: np.ndarray | None,
    block: Block,
) -> np.ndarray:
    """For each term its centred contribution, and below those their unscaled variances."""
    design, result = block.columns(), np.zeros((2, len(columns), block.n_rows))
    for number, own in enumerate(columns):
        centred = design[own] - means[own, None]
        result[0, number] = coefficients[own] @ centred
        if inverse is not None:
            result[1, number] = np.square(inverse[own].T @ centred).sum(axis=0)
    return result


def term_values(
    estimates: Estimates, rows: PredictedRows, chosen: list[int], with_variances: bool
) -> tuple[np.ndarray, float]:
    """For the chosen terms their (terms, rows) values and unscaled variances, and the constant left over."""
    data, coefficients = estimates.data, estimates.values[:, 0]
    means = data.column_means() if data.terms.intercept else np.zeros(data.n_columns)
    columns = [np.flatnonzero((data.assign == number + 1) & estimates.kept) for number in chosen]
    root = estimates.root.matrix if with_variances else None
    values = rows.per_row(partial(_term_values, columns, means, coefficients, root), data.n_columns)
    for position, number in enumerate(chosen):
        values[:, position, rows.gaps(data.terms.terms[number])] = NA
    return values, float(means @ coefficients)
