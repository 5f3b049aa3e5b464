"""From the orthonormal basis in which an eliminated factor comes first, to the one in X's own order.

Sequential sums of squares need the second. The columns that stand before the factor in X move past
a panel of its levels at a time, from the last to the first, so the work is linear in the levels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_FEWEST_PANEL_LEVELS = 24


@dataclass(frozen=True, eq=False)
class Arrangement:
    """Turns rows of coordinates, which in the first basis are along the other columns or along levels.

    There, the kept columns before the factor have the triangle `leading` along the first of the others,
    and `by_cell[rows][:, cells]` along the levels. A level's column has its `diagonal` along itself.
    """

    leading: np.ndarray
    by_cell: np.ndarray
    rows: np.ndarray
    cells: np.ndarray
    diagonal: np.ndarray

    @property
    def _size(self) -> int:
        return max(len(self.leading), _FEWEST_PANEL_LEVELS)

    @cached_property
    def _panels(self) -> tuple[np.ndarray, np.ndarray]:
        """Each panel's leading columns, below their triangle along the later panels, and its diagonal."""
        n, n_levels = len(self.leading), len(self.cells)
        n_panels = -(-n_levels // self._size)
        by_level, diagonal = np.zeros((n_panels * self._size, n)), np.ones(n_panels * self._size)
        by_level[:n_levels], diagonal[:n_levels] = (
            self.by_cell[np.ix_(self.rows, self.cells)].T,
            self.diagonal,
        )
        panels = np.empty((n_panels, n + self._size, n))
        panels[:, n:], upper = by_level.reshape(n_panels, self._size, n), self.leading
        for panel in panels[::-1]:
            panel[:n] = upper
            upper = np.linalg.qr(panel, mode="r")
            upper *= np.copysign(1, upper.diagonal())[:, None]
        return panels, diagonal.reshape(n_panels, self._size)

    def _turns(self, backwards: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each panel, the coordinates that it turns and its orthogonal matrix."""
        (panels, diagonals), n = self._panels, len(self.leading)
        step, order = 1 + (1 << 18) // (n + self._size) ** 2, -1 if backwards else 1
        for first in range(0, len(panels), step)[::order]:
            some = slice(first, first + step)
            columns = np.zeros((len(panels[some]), n + self._size, n + self._size))
            columns[:, :, :n], columns[:, n:, n:] = panels[some], diagonals[some, None] * np.eye(self._size)
            turns, upper = np.linalg.qr(columns)
            turns *= np.copysign(1, upper.diagonal(axis1=1, axis2=2))[:, None]
            for number, turn in list(enumerate(turns, first))[::order]:
                start = n + number * self._size
                places = np.concatenate([np.arange(n), np.arange(start, start + self._size)])
                used = min(len(places), 2 * n + len(self.cells) - start)
                yield places[:used], turn[:used, :used]

    def __call__(self, along_others: np.ndarray, along_levels: np.ndarray) -> np.ndarray:
        n = len(self.leading)
        result = np.concatenate([along_others[:, :n], along_levels, along_others[:, n:]], axis=1)
        for places, turn in self._turns(backwards=True) if n and len(result) else ():
            result[:, places] = result[:, places] @ turn
        return result

    def undone(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Back to the coordinates along the other columns, and those along the levels."""
        result, n = coordinates.astype(float), len(self.leading)
        for places, turn in self._turns(backwards=False) if n else ():
            result[:, places] = result[:, places] @ turn.T
        levels = slice(n, n + len(self.cells))
        return np.delete(result, levels, axis=1), result[:, levels]
