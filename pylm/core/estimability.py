"""Which linear functions of the coefficients a rank-deficient fit determines."""

import numpy as np

from pylm.solver.solve import Solution


def dependencies(solution: Solution) -> np.ndarray:
    """For each aliased column, the combination of all columns that equals it: (p, aliased)."""
    return solution.inverse @ solution.factor[:, ~solution.kept]


class Estimability:
    """Tests rows against the null space of the design, with columns on a common scale."""

    def __init__(self, solution: Solution, tol: float = 1e-6) -> None:
        norms = np.linalg.norm(solution.factor, axis=0)
        self._scales = np.where(norms > 0, norms, 1)
        null = -dependencies(solution)
        null[~solution.kept] = np.eye(null.shape[1])
        null *= self._scales[:, None]
        self._null, self._tol = null / np.linalg.norm(null, axis=0), tol

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Whether each row of a matrix with a column for each coefficient can be estimated."""
        scaled = rows / self._scales
        return ~(
            np.abs(scaled @ self._null).max(axis=1, initial=0) > self._tol * np.linalg.norm(scaled, axis=1)
        )
