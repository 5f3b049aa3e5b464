"""Data that is seen one part at a time, with each column given one type in all parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pylm.errors import PylmValueError
from pylm.rlang.column import Keep
from pylm.rlang.values import Factor, Numeric, Text, Vector, is_missing, take, type_name
from pylm.sources.columns import concatenated, concatenated_labels, conformed, to_vector
from pylm.sources.frames import Table

T = TypeVar("T")
Merge = Callable[[Any, Any], Any]


def merge_present(merge: Merge, first: Any, second: Any) -> Any:
    """A merge that passes over the None of an empty part."""
    return second if first is None else first if second is None else merge(first, second)


def _in_common_type(name: str, value: Vector, model: Vector) -> Vector:
    if isinstance(value, Numeric) and isinstance(model, Numeric) and value.kind == model.kind == "double":
        return value
    same_family = type(value) is type(model) or {type(value), type(model)} == {Text, Factor}
    result = conformed(value, model) if same_family or is_missing(value).all() else None
    if result is None:
        raise PylmValueError(
            f"The column '{name}' changes type: it is {type_name(model)} in one part of the data and "
            f"{type_name(value)} in another. Give it one type throughout."
        )
    return result


def _on_table(types: dict[str, Vector], task: Callable[[Table], T], part: pd.DataFrame) -> T | None:
    if not len(part.index):
        return None
    columns = {name: _in_common_type(name, to_vector(part[name], name), types[name]) for name in types}
    with np.errstate(all="ignore"):
        return task(Table.of_vectors(columns, part.index))


def _contents(table: Table) -> tuple[dict[str, Vector], pd.Index]:
    return table.converted, table.labels


def _first_rows(names: list[str], part: pd.DataFrame) -> dict[str, Vector] | None:
    if not len(part.index):
        return None
    return {name: take(to_vector(part[name], name), np.arange(1)) for name in names}


def _sightings(names: list[str], part: pd.DataFrame) -> dict[str, list[Vector]]:
    """For each column, one value that is not missing, if there is any."""
    values = {name: to_vector(part[name], name) for name in names}
    present = {name: np.flatnonzero(~is_missing(value))[:1] for name, value in values.items()}
    return {name: [take(values[name], rows)] if rows.size else [] for name, rows in present.items()}


def _is_narrow(value: Vector) -> bool:
    """Whether another part may hold the column more finely, with fractions or times of day."""
    return isinstance(value, Numeric) and value.kind in ("integer", "Date")


def _merge_sightings(*parts: dict[str, list[Vector]]) -> dict[str, list[Vector]]:
    def distinct(values: list[Vector]) -> list[Vector]:
        return list(
            {
                value.levels if isinstance(value, Factor) else _is_narrow(value): value for value in values
            }.values()
        )

    return {name: distinct([value for part in parts for value in part[name]]) for name in parts[0]}


def _common_levels(orders: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    """All the levels, in an order that agrees with that of every part where there is one."""
    levels = tuple(dict.fromkeys(level for order in orders for level in order))
    complete = next((order for order in orders if len(order) == len(levels)), None)
    if complete is not None:
        return complete
    keys: tuple[Callable[[Any], Any], ...] = (float, str)
    for key in keys:
        with suppress(ValueError):
            if all(list(order) == sorted(order, key=key) for order in orders):
                return tuple(sorted(levels, key=key))
    precedence: TopologicalSorter[Any] = TopologicalSorter(dict.fromkeys(levels, ()))
    for earlier, later in (pair for order in orders for pair in pairwise(order)):
        precedence.add(later, earlier)
    with suppress(CycleError):
        return tuple(precedence.static_order())
    return levels


class Partitions(ABC):
    """A table in parts. Tasks get each part that has rows, and may be sent to other processes."""

    keep: Keep | None = None  # for results of a pass that are needed twice, if they can be kept here
    n_rows: int | None = None  # if the rows are read by this process, and their number is known yet

    def __init__(self, names: list[str], types_may_differ: bool = False) -> None:
        self.names, self._types_may_differ = names, types_may_differ
        self.n_passes = 0
        self._samples: dict[str, Vector] = {}

    @abstractmethod
    def _map(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T]) -> Iterable[T]:
        """One pass: the task's result for each part, in order."""

    def _first(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T | None]) -> T | None:
        """The first result that is not None, from no more parts than it takes."""
        return next((found for found in self._map(columns, task) if found is not None), None)

    def _fold(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T], merge: Merge) -> T:
        return reduce(merge, self._map(columns, task))

    def rely_on_order(self) -> None:  # noqa: B027
        """Refuse, now or in a later pass, if the rows do not come in the same order every time."""

    def in_memory(self, columns: Sequence[str]) -> Table | None:
        """All the rows as one table, if these columns are small enough."""
        return None

    def samples(self, columns: Sequence[str]) -> dict[str, Vector]:
        """One value of each column, in the type and with the levels that it has in every part."""
        unseen = [name for name in columns if name not in self._samples]
        for name in unseen:
            if self.names.count(name) > 1:
                raise PylmValueError(f"More than one column is named '{name}'. Rename or drop one.")
        if unseen:
            found = self._first(unseen, partial(_first_rows, unseen))
            if found is None:
                raise PylmValueError("The data has no rows.")
            self._samples |= found | self._survey(
                [
                    name
                    for name, value in found.items()
                    if isinstance(value, Factor)
                    or is_missing(value).any()
                    or (self._types_may_differ and _is_narrow(value))
                ]
            )
        return {name: self._samples[name] for name in columns}

    def _survey(self, columns: list[str]) -> dict[str, Vector]:
        """Samples of the columns whose type or levels the first part does not settle."""
        samples: dict[str, Vector] = {}
        for name, seen in (
            self._fold(columns, partial(_sightings, columns), _merge_sightings) if columns else {}
        ).items():
            factors = [value for value in seen if isinstance(value, Factor)]
            if factors:
                levels = _common_levels([factor.levels for factor in factors])
                contrasts = factors[0].contrasts if len(factors) == 1 else None  # they would no longer fit
                samples[name] = replace(
                    factors[0], codes=factors[0].codes_in(levels), levels=levels, contrasts=contrasts
                )
            elif seen:
                samples[name] = min(seen, key=_is_narrow)
        return samples

    def _for_frames(
        self, columns: Sequence[str], task: Callable[[Table], T]
    ) -> Callable[[pd.DataFrame], T | None]:
        return partial(_on_table, self.samples(columns), task)

    def map(self, columns: Sequence[str], task: Callable[[Table], T | None]) -> Iterable[T]:
        """The task's results in row order, less those that are None."""
        return (found for found in self._map(columns, self._for_frames(columns, task)) if found is not None)

    def fold(self, columns: Sequence[str], task: Callable[[Table], T | None], merge: Merge) -> T | None:
        """The task's results, merged in row order."""
        return self._fold(columns, self._for_frames(columns, task), partial(merge_present, merge))

    def first(self, columns: Sequence[str], task: Callable[[Table], T | None]) -> T | None:
        """The first result that is not None."""
        return self._first(columns, self._for_frames(columns, task))

    def whole(self, columns: Sequence[str]) -> Table:
        """All the rows of these columns as one table, however large."""
        parts = list(self.map(columns, _contents))
        if not parts:
            raise PylmValueError("The data has no rows.")
        vectors = {name: concatenated([part[name] for part, _ in parts]) for name in columns}
        return Table.of_vectors(vectors, concatenated_labels([labels for _, labels in parts]))
