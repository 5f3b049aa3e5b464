"""What each term adds to a prediction."""

from dataclasses import replace
from functools import partial

import numpy as np

from pylm.core.data import Block
from pylm.core.estimates import Estimates, Root
from pylm.methods.predict.rows import PredictedRows
from pylm.printing.numbers import NA


def _term_values(
    columns: list[np.ndarray], means: np.ndarray, coefficients: np.ndarray, root: Root | None, block: Block
) -> np.ndarray:
    """For each term its centred contribution, and below those their unscaled variances."""
    # Plain columns are centred before they are multiplied, which keeps their digits.
    plain = block.dense_positions[block.dense_positions < len(means)]
    dense, left = block.dense.copy(), means.copy()
    dense[: len(plain)] -= means[plain, None]
    left[plain] = 0
    block, result = replace(block, dense=dense), np.zeros((2, len(columns), block.n_rows))

    def centred(own: np.ndarray, values: np.ndarray) -> np.ndarray:
        combinations = np.zeros((len(values), len(means)))
        combinations[:, own] = values[:, own]
        return block.combine(combinations) - (combinations @ left)[:, None]

    for number, own in enumerate(columns):
        result[0, number] = centred(own, coefficients[None])[0]
        if root is not None:
            result[1, number] = np.square(centred(own, root.shared.T)).sum(axis=0)
        if root is not None and root.own is not None:  # of indicators, so (x - m)² = (1 - 2m)(x - m) + m - m²
            squares = np.square(root.own)
            result[1, number] += centred(own, (squares * (1 - 2 * means))[None])[0]
            result[1, number] += (squares * means * (1 - means))[own].sum()
    return result


def term_values(
    estimates: Estimates, rows: PredictedRows, chosen: list[int], with_variances: bool
) -> tuple[np.ndarray, float]:
    """For the chosen terms their (terms, rows) values and unscaled variances, and the constant left over."""
    data, coefficients = estimates.data, estimates.values[:, 0]
    means = data.column_means() if data.terms.intercept else np.zeros(data.n_columns)
    columns = [np.flatnonzero((data.assign == number + 1) & estimates.kept) for number in chosen]
    root = estimates.root if with_variances else None
    width = 2 * len(columns) + estimates.root.width
    values = rows.per_row(partial(_term_values, columns, means, coefficients, root), width)
    for position, number in enumerate(chosen):
        values[:, position, rows.gaps(data.terms.terms[number])] = NA
    return values, float(means @ coefficients)
