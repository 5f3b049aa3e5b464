"""The subsets of each size with the least residual sum of squares, from a triangular factor.

The exhaustive search is branch and bound (Furnival and Wilson, 1974). A node is a model, some of
whose columns are still open. It branches on the open column that costs most to drop: one child
drops it, and the other keeps it for good. Dropping t columns costs at least as much as dropping any
one of them, so at least the t-th smallest cost. A node is cut off when that bound beats no record.
Both children have one open column fewer, so whole levels of the tree are worked on as one array.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pylm.sizes import SIZES

_RIDGE = 1e-9  # makes dependent columns invertible. Far below `tol`, and far above rounding


class Candidates(NamedTuple):
    """Regress `response` on some `columns`, which had length 1. `rest` is the RSS that none can reach."""

    columns: np.ndarray
    response: np.ndarray
    rest: float
    tol: float

    @property
    def is_regular(self) -> bool:
        """Whether no column depends on others. The columns must form a triangle."""
        return bool((np.abs(self.columns.diagonal()) > self.tol).all())

    def among(self, chosen: np.ndarray, ridge: float = 0) -> "Candidates":
        """The problem on some of the columns, as a triangle."""
        both = np.column_stack([self.columns[:, chosen], self.response])
        size = both.shape[1] - 1
        upper = np.linalg.qr(np.vstack([both, np.diag([ridge] * size + [0.0])]), mode="r")
        return Candidates(
            upper[:size, :size], upper[:size, size], self.rest + upper[size, size] ** 2, self.tol
        )


class Records:
    """For each size the best subsets so far, and in `bars` the RSS that a new one has to beat."""

    def __init__(self, problem: Candidates, n_best: int, largest: int) -> None:
        self._problem, self._n_best, self._is_regular = problem, n_best, problem.is_regular
        self._found: list[dict[bytes, float]] = [{} for _ in range(largest + 1)]
        self.bars = np.full(len(problem.response) + 1, -np.inf)
        self.bars[1 : largest + 1] = np.inf

    def offer(self, members: np.ndarray, size: int, rss: float) -> None:
        if not rss < self.bars[size] or (key := members.tobytes()) in self._found[size]:
            return
        if not self._is_regular:
            own = self._problem.among(members)
            if not own.is_regular:
                return
            rss = own.rest
        found = self._found[size]
        found[key] = rss
        if len(found) > self._n_best:
            del found[max(reversed(found), key=found.__getitem__)]
        if len(found) == self._n_best:
            self.bars[size] = max(found.values())

    def in_order(self) -> Iterator[tuple[np.ndarray, float]]:
        for found in self._found:
            for key in sorted(found, key=found.__getitem__):
                yield np.frombuffer(key, bool), found[key]


def _take_out(problem: Candidates, column: int) -> Candidates:
    """What is left of the columns and the response beside one column."""
    columns, response = problem.columns, problem.response
    unit = columns[:, column] / np.linalg.norm(columns[:, column])
    return problem._replace(
        columns=columns - unit[:, None] * (unit @ columns), response=response - unit * (unit @ response)
    )


def forward(problem: Candidates, records: Records, n_best: int, largest: int) -> int:
    """Add the best column each time, and record the runners-up too. Returns the size that it reaches."""
    members = np.zeros(len(problem.response), bool)
    for size in range(1, largest + 1):
        squares = np.einsum("ij,ij->j", problem.columns, problem.columns)
        usable = np.flatnonzero(~members & (squares > problem.tol**2))
        if not len(usable):
            return size - 1
        products = problem.response @ problem.columns
        best = usable[np.argsort(-(products[usable] ** 2) / squares[usable], kind="stable")[:n_best]]
        for column in best:
            left = problem.response - problem.columns[:, column] * (products[column] / squares[column])
            members[column] = True
            records.offer(members, size, problem.rest + left @ left)
            members[column] = False
        members[best[0]], problem = True, _take_out(problem, best[0])
    return largest


def leading(problem: Candidates, members: np.ndarray, records: Records) -> None:
    """Record the first of these independent columns, the first two, and so on."""
    own, first = problem.among(members), np.zeros_like(members)
    later = np.append(np.cumsum(own.response[::-1] ** 2)[::-1], 0)
    for size, column in enumerate(np.flatnonzero(members), 1):
        first[column] = True
        records.offer(first, size, own.rest + later[size])


def independent(problem: Candidates) -> np.ndarray:
    """The columns that do not depend on earlier ones."""
    members = np.full(len(problem.response), problem.is_regular)
    for column in np.flatnonzero(~members).tolist():
        if np.linalg.norm(problem.columns[:, column]) > problem.tol:
            members[column], problem = True, _take_out(problem, column)
    return members


class _Nodes(NamedTuple):
    """Models with equally many open columns. For each of those, `roots` has its row of the inverse factor
    and then its coefficient. Dropping it adds the coefficient's square, over the row's, to the RSS.
    """

    members: np.ndarray
    sizes: np.ndarray
    rss: np.ndarray
    open: np.ndarray
    roots: np.ndarray

    @classmethod
    def of(cls, problem: Candidates, members: np.ndarray, ridge: float = 0) -> "_Nodes":
        own, open = problem.among(members, ridge), np.flatnonzero(members)
        inverse = np.linalg.inv(own.columns)
        roots = np.column_stack([inverse, inverse @ own.response])
        return cls(members[None], np.array([len(open)]), np.array([own.rest]), open[None], roots[None])

    def costs(self) -> np.ndarray:
        rows = self.roots[:, :, :-1]
        return self.roots[:, :, -1] ** 2 / np.einsum("nij,nij->ni", rows, rows)

    def branch(self, parents: np.ndarray, places: np.ndarray, costs: np.ndarray, n_dropping: int) -> "_Nodes":
        """For each parent, a child in which the column at that place is closed. The first ones drop it."""
        members, sizes, rss, open, roots = (array[parents] for array in self)
        each, first = np.arange(len(parents)), slice(n_dropping)
        members[each[first], open[each[first], places[first]]] = False
        sizes[first] -= 1
        rss[first] += costs[parents[first], places[first]]
        pivots = roots[each[first], places[first]]
        open[each, places], roots[each, places] = open[:, -1], roots[:, -1]
        open, roots = open[:, :-1], roots[:, :-1]
        along = pivots[:, :-1] / np.einsum("ni,ni->n", pivots[:, :-1], pivots[:, :-1])[:, None]
        roots[first] -= np.einsum("nij,nj->ni", roots[first, :, :-1], along)[:, :, None] * pivots[:, None]
        return _Nodes(members, sizes, rss, open, roots)


def backward(problem: Candidates, records: Records, with_leading: bool) -> None:
    """Drop the least useful column each time, from all that are independent."""
    node, only = _Nodes.of(problem, independent(problem)), np.zeros(1, int)
    for size in range(node.sizes[0], 0, -1):
        records.offer(node.members[0], size, node.rss[0])
        if with_leading:
            leading(problem, node.members[0], records)
        costs = node.costs()
        node = node.branch(only, costs.argmin(axis=1), costs, 1)


def exhaustive(problem: Candidates, records: Records, n_best: int, largest: int) -> None:
    # Good records from the start cut off most of the tree.
    records.bars[forward(problem, records, n_best, largest) + 1 :] = -np.inf
    backward(problem, records, with_leading=False)
    waiting = [_Nodes.of(problem, np.ones(len(problem.response), bool), 0 if problem.is_regular else _RIDGE)]
    while waiting:
        nodes = waiting.pop()
        costs = nodes.costs()
        bounds = nodes.rss[:, None] + np.sort(costs, axis=1)
        sizes = nodes.sizes[:, None] - np.arange(1, costs.shape[1] + 1)
        bars = records.bars[sizes]
        dropping = np.flatnonzero(bounds[:, -1] < bars.max(axis=1))
        keeping = np.flatnonzero((bounds[:, :-1] < bars[:, :-1]).any(axis=1))
        parents = np.concatenate([dropping, keeping])
        children = nodes.branch(parents, costs.argmax(axis=1)[parents], costs, len(dropping))
        members, sizes, rss = (array[: len(dropping)] for array in children[:3])
        better = np.flatnonzero(rss < records.bars[sizes])
        for at in better[np.argsort(rss[better])]:
            records.offer(members[at], sizes[at], rss[at])
        if children.roots.size:
            batch = max(1, SIZES.subset_batch_cells // children.roots[0].size)
            for start in range(0, len(parents), batch):
                waiting.append(_Nodes(*(array[start : start + batch] for array in children)))


def best_subsets(
    problem: Candidates, method: str, n_best: int, largest: int
) -> list[tuple[np.ndarray, float]]:
    """Each subset that the method finds, as a mask with its RSS, by size and then by RSS.

    For more than one of each size, the stepwise methods look where leaps is seen to: at the first
    columns of the full model and, going backward, at those of each model on the way.
    """
    records = Records(problem, n_best, largest)
    if method == "exhaustive":
        exhaustive(problem, records, n_best, largest)
    elif method == "backward":
        backward(problem, records, with_leading=n_best > 1)
    else:
        forward(problem, records, n_best, largest)
        if n_best > 1:
            leading(problem, independent(problem), records)
    return list(records.in_order())
