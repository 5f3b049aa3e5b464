"""Sums and products with about twice the digits of a float, held as unevaluated pairs (high, low).

Matrix products follow Ozaki, Ogita, Oishi and Rump (2012): numbers are cut into slices so short
that BLAS multiplies and adds them without any rounding.
"""

import numpy as np

from pylm.solver.products import combined, dots

Pair = tuple[np.ndarray, np.ndarray]

# Sorts the nine products of three slices by three: the leading one, the next two, and the rest.
_BY_SIZE = np.array(
    [[1, 0, 0, 0, 0, 0, 0, 0, 0], [0, 1, 0, 1, 0, 0, 0, 0, 0], [0, 0, 1, 0, 1, 1, 1, 1, 1]], float
)


def two_sum(a: np.ndarray, b: np.ndarray) -> Pair:
    """The rounded sum and its rounding error (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def add(a: Pair, b: Pair) -> Pair:
    total, error = two_sum(a[0], b[0])
    return two_sum(total, error + a[1] + b[1])


def _halves(a: np.ndarray) -> Pair:
    spread = a * (2.0**27 + 1)
    high = spread - (spread - a)
    return high, a - high


def multiply(a: Pair, b: np.ndarray) -> Pair:
    """A pair times a float (Dekker)."""
    product = a[0] * b
    (a1, a2), (b1, b2) = _halves(a[0]), _halves(b)
    return product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2 + a[1] * b


def power_of_two_above(sizes: np.ndarray) -> np.ndarray:
    return np.ldexp(1.0, np.frexp(sizes)[1])


def _slices(matrix: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Three slices that sum to the matrix once each row is divided by its scale, and those scales."""
    slices = np.empty((3, *matrix.shape))
    scales = power_of_two_above(np.abs(matrix, out=slices[0]).max(axis=1, keepdims=True, initial=0))
    rest = np.divide(matrix, scales, out=slices[2])
    for part, pivot in ((slices[0], 1.5 * 2.0 ** (52 - bits)), (slices[1], 1.5 * 2.0 ** (52 - 2 * bits))):
        np.add(rest, pivot, out=part)
        part -= pivot
        rest -= part
    return slices, scales


class SlicedMatrix:
    """A matrix prepared for accurate products from the left, with itself or its transpose."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._bits = (52 - max(matrix.shape).bit_length()) // 2
        self._slices, scales = _slices(matrix, self._bits)
        self._scales = scales.T

    def combine_rows(self, weights: Pair) -> Pair:
        """weights @ matrix"""
        left, scales = self._sliced((weights[0] * self._scales, weights[1] * self._scales))
        return _total(combined(left, self._slices), scales)

    def dot_rows(self, vectors: Pair) -> Pair:
        """vectors @ matrix.T"""
        left, scales = self._sliced(vectors)
        products = dots(left, self._slices.reshape(-1, left.shape[1]))
        return _total(products.reshape(len(left), 3, -1).swapaxes(0, 1), scales * self._scales)

    def _sliced(self, rows: Pair) -> tuple[np.ndarray, np.ndarray]:
        slices, scales = _slices(rows[0], self._bits)
        slices[2] += rows[1] / scales
        return slices.reshape(3 * len(scales), -1), scales


def _total(products: np.ndarray, scales: np.ndarray) -> Pair:
    """The sum of the nine products of slices, in the original units."""
    sums = combined(_BY_SIZE, products.reshape(9, -1)).reshape(3, len(scales), -1) * scales
    high, low = two_sum(sums[0], sums[1])
    return two_sum(high, low + sums[2])


def group_sums(codes: np.ndarray, size: int, values: Pair) -> Pair:
    """For each row of values, the sums within groups."""
    pivots = (
        power_of_two_above(np.abs(values[0]).max(axis=1, keepdims=True)) * 3 * 2.0 ** len(codes).bit_length()
    )
    leading = (values[0] + pivots) - pivots
    high, low = (
        np.array([np.bincount(codes, row, size) for row in part])
        for part in (leading, (values[0] - leading) + values[1])
    )
    return two_sum(high, low)
