"""What the solver needs from the data: passes over blocks, with results that add up."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from pylm.solver.blocks import Block

T = TypeVar("T")


class Problem(Protocol):
    """A least-squares problem. If it has an intercept, that is column 0."""

    @property
    def n_columns(self) -> int: ...

    @property
    def n_weighted_rows(self) -> int:
        """The number of rows whose weight is not zero."""

    @property
    def has_intercept(self) -> bool: ...

    @property
    def in_memory(self) -> bool:
        """Whether a pass may return a number for every row."""

    @property
    def only_block(self) -> Block | None:
        """All the rows, if they are very few. Its `dense` must not be written to."""

    def on_sample(self, task: Callable[[Block], T]) -> T:
        """The task's result on a block of some of the rows."""

    def fold(self, task: Callable[[Block], T], merge: Callable[[Any, Any], Any]) -> T:
        """The task's results on all blocks, merged in row order. Both functions must pickle.

        The task may overwrite a block's `dense` if that is writeable, and may run on several threads.
        """
