"""What a model learns about its variables from the rows in use: their kinds, levels and contrasts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from pylm.design.frame import ModelFrame
from pylm.errors import PylmValueError, did_you_mean, listed, warn
from pylm.formulas.terms import Terms
from pylm.rlang.collate import r_sorted
from pylm.rlang.contrasts import Contrasts, level_label, matrix_contrasts
from pylm.rlang.functions.factors import MAX_LEVELS
from pylm.rlang.syntax import variable_names
from pylm.rlang.values import Coded, Factor, Numeric, Vector
from pylm.sizes import SIZES

LOGICAL_LEVELS = ("FALSE", "TRUE")


class NumericVariable(NamedTuple):
    """`suffixes` follow the variable's label in the names of its columns."""

    suffixes: tuple[str, ...]


class FactorVariable(NamedTuple):
    levels: tuple[Any, ...]
    contrasts: str | Contrasts
    kind: str  # factor, ordered, character or logical


@dataclass(frozen=True, eq=False)
class LabelledContrasts(Numeric):
    """A user's contrasts whose rows have labels."""

    row_labels: tuple[str, ...] = ()

    def in_order(self, name: str, levels: tuple[Any, ...]) -> Numeric:
        """With a row for each level. Labels that only count the rows, as `contr_sum(3)` has, name none."""
        wanted, labels = list(map(level_label, levels)), self.row_labels
        if sorted(labels) == sorted(wanted):
            places = {label: place for place, label in enumerate(labels)}
            return Numeric(self.stored[[places[level] for level in wanted]], self.kind, self.column_names)
        if labels not in (tuple(map(str, range(start, start + len(labels)))) for start in (0, 1)):
            raise PylmValueError(
                f"The contrasts of '{name}' have the rows {listed(labels)}, and its levels are "
                f"{listed(wanted)}. Label the rows with those, or pass .to_numpy() to pair them by position."
            )
        return self


Schema = tuple[NumericVariable | FactorVariable | None, ...]
"""One entry for each variable of the terms, None where no term uses it."""


@dataclass(frozen=True)
class RowTally:
    """Counts of one part of the data, which add up over the parts."""

    n_rows: int
    n_weighted_rows: int
    n_omitted: int
    weight_range: tuple[float, float]
    used_levels: dict[int, tuple[Any, ...] | set[Any]]  # those of one part are in its order

    @classmethod
    def of(cls, terms: Terms, frame: ModelFrame) -> "RowTally":
        used_levels: dict[int, tuple[Any, ...] | set[Any]] = {}
        for position in terms.predictors:
            value = frame.variables[position]
            if isinstance(value, Coded):
                counts = np.bincount(frame.used(value.codes))
                _check_level_count(terms.frame_labels[position], int(np.count_nonzero(counts)))
                used_levels[position] = tuple(compress(value.levels, counts.tolist()))
        if frame.weights is None:
            return cls(frame.n_rows, frame.n_rows, frame.n_omitted, (1, 1), used_levels)
        weights = frame.used(frame.weights)
        weight_range = weights.min(initial=np.inf), weights.max(initial=0)
        return cls(frame.n_rows, int(np.count_nonzero(weights)), frame.n_omitted, weight_range, used_levels)

    def merged(self, other: "RowTally", terms: Terms) -> "RowTally":
        used_levels: dict[int, tuple[Any, ...] | set[Any]] = {
            position: {*levels, *other.used_levels[position]} for position, levels in self.used_levels.items()
        }
        for position, levels in used_levels.items():
            _check_level_count(terms.frame_labels[position], len(levels))
        return RowTally(
            self.n_rows + other.n_rows,
            self.n_weighted_rows + other.n_weighted_rows,
            self.n_omitted + other.n_omitted,
            (
                min(self.weight_range[0], other.weight_range[0]),
                max(self.weight_range[1], other.weight_range[1]),
            ),
            used_levels,
        )


def _check_level_count(name: str, n_levels: int, n_rows: int | None = None) -> None:
    """Refuse more levels than a factor may have, and very many that each have one row."""
    if n_levels > MAX_LEVELS or (n_levels == n_rows and n_levels > SIZES.most_dense_columns):
        fault = "one for each row" if n_levels == n_rows else f"and the limit is {MAX_LEVELS:,}"
        raise PylmValueError(
            f"'{name}' has {n_levels:,} levels, {fault}. "
            "If it is an ID, leave it out; if it holds numbers, use as.numeric(as.character(x))."
        )


def is_logical(value: Vector | None) -> bool:
    """Whether the variable is coded as a factor with the levels FALSE and TRUE."""
    return isinstance(value, Numeric) and value.kind == "logical" and value.stored.ndim == 1


def numeric_variable(value: Numeric) -> NumericVariable:
    if value.stored.ndim == 1 or value.stored.shape[1] == 1:
        return NumericVariable(("",))
    return NumericVariable(value.column_names or tuple(str(i + 1) for i in range(value.stored.shape[1])))


def _factor_variable(
    name: str, value: Vector, used: tuple[Any, ...] | set[Any], chosen: str | Numeric | None
) -> FactorVariable:
    own = None
    if isinstance(value, Factor):
        levels = used if isinstance(used, tuple) else tuple(filter(used.__contains__, value.levels))
        kind, own = "ordered" if value.ordered else "factor", value.contrasts
        if own is not None and chosen is None and len(levels) < len(value.levels):
            warn(
                f"contrasts dropped from factor {name} due to missing levels. Its coefficients are those of "
                "the default contrasts. To code the levels that remain, use the argument contrasts=."
            )
            own = None
    else:
        levels, kind = (
            (LOGICAL_LEVELS, "logical") if is_logical(value) else (tuple(r_sorted(used)), "character")
        )
    if len(levels) < 2:
        raise PylmValueError(
            f"The factor '{name}' has only one level, '{levels[0]}', in the rows used. "
            "It needs 2 or more: remove it from the formula, or keep more rows."
        )
    if isinstance(chosen, LabelledContrasts):
        chosen = chosen.in_order(name, levels)
    if isinstance(chosen, Numeric):
        # R takes a matrix as it is, and completes a vector.
        given = matrix_contrasts(chosen.values, chosen.column_names, len(levels), *chosen.stored.shape[1:])
        return FactorVariable(levels, given, kind)
    return FactorVariable(
        levels, chosen or own or ("contr.poly" if kind == "ordered" else "contr.treatment"), kind
    )


def check_contrast_names(terms: Terms, names: Iterable[str]) -> None:
    """Refuse contrasts that a user gave for something that is not a variable of the model."""
    variables = terms.frame_labels[terms.formula.response is not None :]
    for name in names:
        if (bare := name.strip("`")) not in variables:
            around = [
                label
                for label, expr in zip(terms.frame_labels, terms.variables, strict=True)
                if bare in variable_names(expr) and label in variables
            ]
            hint = f" Did you mean '{around[0]}'?" if around else did_you_mean(bare, variables)
            raise PylmValueError(
                f"contrasts names '{bare}', which is not among the model's predictors: "
                f"{listed(variables) or 'it has none'}.{hint}"
            )


def learn_schema(
    terms: Terms, sample: ModelFrame, tally: RowTally | None, contrasts: Mapping[str, str | Numeric]
) -> Schema:
    """The schema, from any part of the frame and, if there are factors, the tally of all of it.

    Contrasts of variables that a refit has dropped are passed over.
    """
    chosen = {name.strip("`"): choice for name, choice in contrasts.items()}
    schema: list[NumericVariable | FactorVariable | None] = [None] * len(terms.variables)
    for position in terms.predictors:
        name, value = terms.frame_labels[position], sample.variables[position]
        if isinstance(value, Numeric) and not is_logical(value):
            if name in chosen:
                raise PylmValueError(
                    f"Contrasts apply only to factors, and '{name}' is numeric. Use factor({name})."
                )
            schema[position] = numeric_variable(value)
        elif value is not None:
            used = tally.used_levels.get(position, set()) if tally else set()
            _check_level_count(name, len(used), tally.n_rows if tally else None)
            schema[position] = _factor_variable(name, value, used, chosen.get(name))
    return tuple(schema)
