"""Fisher's exact test of a table of counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from pylm.basics.counts import ROUNDING, check_counts, simulated_p_value, simulation_note, two_way_table
from pylm.basics.samples import Alternative, named, read_alternative, tail_areas
from pylm.core.results import HypothesisTest
from pylm.errors import PylmValueError, check_level, positive_number, whole_number
from pylm.printing.labelled import r_vector

_METHOD = "Fisher's Exact Test for Count Data"
_MOST_PATHS = 10_000_000


def _log_factorial(counts: Any) -> Any:
    return scipy.special.gammaln(counts + 1.0)


def _check_size(size: float, room: int) -> None:
    if size > room:
        raise PylmValueError(
            "The table is too large for an exact p-value. Pass simulate_p_value=True or a workspace above "
            "100,000,000, or use chisq_test()."
        )


def _ranges(starts: np.ndarray, ends: np.ndarray, room: int) -> tuple[np.ndarray, np.ndarray]:
    """Every number of every range, with the position of its range."""
    lengths = ends - starts
    _check_size(lengths.sum(), room)
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (ends - lengths.cumsum())[owners]


@dataclass(frozen=True)
class _ColumnFillings:
    """The ways to fill one column. Those from `bounds[i]` to `bounds[i + 1]` start from node i."""

    bounds: np.ndarray
    log_chances: np.ndarray
    targets: np.ndarray


def _fillings(nodes: np.ndarray, total: int, is_last: bool, room: int) -> tuple[_ColumnFillings, np.ndarray]:
    """A node is the row totals that are left, in order of size. Gives a stage, and the next nodes."""
    logs = _log_factorial(np.arange(nodes[0].sum() + 1))
    origins, to_place = np.arange(len(nodes)), np.full(len(nodes), total)
    log_chances = np.full(len(nodes), logs[total] + logs[len(logs) - 1 - total] - logs[-1])
    left = np.empty((len(nodes), 0), np.int32)
    for row in range(nodes.shape[1]):
        own, later = nodes[origins, row], nodes[:, row + 1 :].sum(axis=1)[origins]
        kept, counts = _ranges(np.maximum(to_place - later, 0), np.minimum(own, to_place) + 1, room)
        origins, to_place, own = origins[kept], to_place[kept] - counts, own[kept]
        log_chances = log_chances[kept] + logs[own] - logs[counts] - logs[own - counts]
        if not is_last:
            left = np.column_stack([left[kept], (own - counts).astype(np.int32)])
    bounds = origins.searchsorted(np.arange(len(nodes) + 1))
    if is_last:
        return _ColumnFillings(bounds, log_chances, np.zeros(len(origins), np.intp)), nodes
    left.sort(axis=1)
    targets = np.zeros(len(left), np.int64)
    for column in left.T:
        targets = pd.factorize(targets * len(logs) + column)[0]
    following = np.empty((targets.max() + 1, left.shape[1]), np.int64)
    following[targets] = left
    return _ColumnFillings(bounds, log_chances, targets), following


def _merged(nodes: np.ndarray, logs: np.ndarray, masses: np.ndarray) -> list[np.ndarray]:
    """Paths in order of node and chance, with those that agree in both taken together."""
    order = np.lexsort((logs, nodes))
    nodes, logs = nodes[order], logs[order]
    firsts = np.flatnonzero((np.diff(nodes, prepend=-1) > 0) | (np.diff(logs, prepend=0) > ROUNDING / 1000))
    return [nodes[firsts], logs[firsts], np.add.reduceat(masses[order], firsts)]


def _network_p_value(counts: np.ndarray, room: int) -> float:
    """The chance of a table no likelier than this one, by the network of Mehta and Patel (1983).

    A table is a path that fills one column after another. A path is settled as soon as all the
    ways to finish it lie on one side of the observed table.
    """
    counts = counts if len(counts) <= counts.shape[1] else counts.T
    rows, columns = counts.sum(axis=1), counts.sum(axis=0)
    _check_size(rows.sum(), room)
    margins = _log_factorial(rows).sum() + _log_factorial(columns).sum() - _log_factorial(rows.sum())
    limit = margins - _log_factorial(counts).sum() + ROUNDING
    stages, nodes = list[_ColumnFillings](), np.sort(rows)[None]
    for number, total in enumerate(np.sort(columns)[:-1], 2):
        stage, nodes = _fillings(nodes, total, number == len(columns), room)
        stages.append(stage)
        _check_size(sum(len(own.targets) for own in stages) / 2, room)
    # For each filling, the log chances of the least and of the most likely way to the end.
    extremes, least, most = [], np.zeros(1), np.zeros(1)
    for stage in reversed(stages):
        extremes.append((stage.log_chances + least[stage.targets], stage.log_chances + most[stage.targets]))
        least = np.minimum.reduceat(extremes[-1][0], stage.bounds[:-1])
        most = np.maximum.reduceat(extremes[-1][1], stage.bounds[:-1])

    p_value, (at, logs, masses) = 0.0, (np.zeros(1, int), np.zeros(1), np.ones(1))
    for stage, (least, most) in zip(stages, reversed(extremes), strict=True):
        chances, paths = np.exp(stage.log_chances), at.searchsorted(np.arange(len(stage.bounds)))
        starts, ends = np.zeros((2, len(chances)), np.intp)
        for node in np.unique(at):
            own, ways = slice(*paths[node : node + 2]), slice(*stage.bounds[node : node + 2])
            settled = logs[own].searchsorted(limit - most[ways], side="right")
            p_value += chances[ways] @ np.append(0, masses[own].cumsum())[settled]
            starts[ways] = own.start + settled
            ends[ways] = own.start + logs[own].searchsorted(limit - least[ways], side="right")
        way, path = _ranges(starts, ends, room)
        if not len(way):
            break
        at, logs, masses = _merged(
            stage.targets[way], logs[path] + stage.log_chances[way], masses[path] * chances[way]
        )
    return min(float(p_value), 1)


def _odds_where(rising: Callable[[float], float], target: float) -> float:
    """The odds ratio at which a rising function of its log reaches the target."""
    return math.exp(scipy.optimize.brentq(lambda log_odds: rising(log_odds) - target, -200, 200, xtol=1e-13))


def _two_by_two(
    counts: np.ndarray, name: str, odds: float, side: str, level: float | None, room: int
) -> HypothesisTest:
    (a, b), (c, d) = counts
    _check_size(min(a, d) + min(b, c), room)
    shifts = np.arange(-min(a, d), min(b, c) + 1)  # of the first count, in the tables with these margins
    logs = -sum(_log_factorial(cell) for cell in (a + shifts, b - shifts, c - shifts, d + shifts))

    def chances(log_odds: float) -> np.ndarray:
        return scipy.special.softmax(logs + shifts * log_odds)

    null = chances(math.log(odds))
    extreme = {
        "less": shifts <= 0,
        "greater": shifts >= 0,
        "two.sided": null <= null[min(a, d)] * (1 + ROUNDING),
    }
    is_least, is_most = shifts[0] == 0, shifts[-1] == 0
    if is_least or is_most:
        estimate = math.nan if is_least and is_most else 0 if is_least else math.inf
    else:
        estimate = _odds_where(lambda at: chances(at) @ shifts, 0)
    result = HypothesisTest(
        *(_METHOD, name, "", math.nan, min(float(null[extreme[side]].sum()), 1)),
        alternative=side,
        estimate=named({"odds ratio": estimate}),
        null_value=named({"odds ratio": odds}),
    )
    if level is None:
        return result
    below, above = tail_areas(side, level)
    limits = [
        _odds_where(lambda at: chances(at)[shifts >= 0].sum(), below) if below and not is_least else 0.0,
        _odds_where(lambda at: -chances(at)[shifts <= 0].sum(), -above)
        if above and not is_most
        else math.inf,
    ]
    return replace(result, conf_int=r_vector(limits), conf_level=level)


def fisher_test(
    x: Any,
    y: Any = None,
    workspace: float = 200_000,
    *,
    or_: float = 1,
    alternative: Alternative = "two.sided",
    conf_int: bool = True,
    conf_level: float = 0.95,
    simulate_p_value: bool = False,
    B: int = 2000,
) -> HypothesisTest:
    """Test the independence of a table's rows and columns exactly, given its margins.

    Parameters
    ----------
    x, y
        A table of counts, or two variables to tabulate.
    workspace : int
        Above 100,000,000, it lets larger tables through. Memory then grows by about ten bytes a unit.
    or_, alternative, conf_int, conf_level
        For a 2 by 2 table: the odds ratio to test, the side, and the interval for the odds ratio.
        Its estimate is that of greatest likelihood given the margins.
    simulate_p_value, B
        For a larger table, take the p-value from B random tables. See `set_seed`.

    Examples
    --------
    >>> round(fisher_test([[3, 1], [1, 3]], alternative="greater").p_value, 4)
    0.2429
    """
    side, B = read_alternative(alternative), whole_number(B, "B", 1)
    check_level(conf_level, "conf_level")
    positive_number(or_, "or_", finite=True)
    room = max(_MOST_PATHS, whole_number(workspace, "workspace", 1) // 10)
    # As in R, a level that is not used keeps its row, unless the options call for a 2 by 2 table.
    table, name = two_way_table("fisher_test", x, y, unused_levels=side == "two.sided" and or_ == 1)
    check_counts(table.to_numpy(dtype=float), whole=True)
    counts = table.to_numpy(dtype=float).round().astype(np.int64)
    if counts.shape == (2, 2):
        return _two_by_two(counts, name, or_, side, conf_level if conf_int else None, room)
    if side != "two.sided" or or_ != 1:
        raise PylmValueError("alternative and or_ apply only to a 2 by 2 table.")
    counts, method = counts[counts.any(axis=1)][:, counts.any(axis=0)], _METHOD
    if min(counts.shape) < 2:
        p_value = 1.0
    elif simulate_p_value:
        p_value = simulated_p_value(counts, lambda tables: _log_factorial(tables).sum(axis=(-2, -1)), B)
        method += simulation_note(B)
    else:
        p_value = _network_p_value(counts, room)
    return HypothesisTest(method, name, "", math.nan, p_value, alternative=side)
