"""The columns of the model matrix: their names, their order and how each term's are made."""

import math
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce

import numpy as np

from pylm.design.schema import FactorVariable, NumericVariable, Schema
from pylm.errors import PylmValueError
from pylm.formulas.terms import Terms, TermSet
from pylm.rlang.contrasts import Contrasts, indicators, named_contrasts
from pylm.sizes import SIZES
from pylm.solver.blocks import Coding

INTERCEPT = "(Intercept)"
_MOST_ELIMINATED_COLUMNS = 1_000_000
_MOST_MEANS = 100_000_000  # of the other columns within levels; the fit takes about 25 bytes for each
_MOST_CACHED_LEVELS = 1_000


@dataclass(frozen=True, eq=False)
class TermColumns:
    """A term's columns, from `start` on. The first variable varies fastest.

    `contrasts` has an entry for each variable, None for a numeric one, and `widths` their columns.
    """

    variables: tuple[int, ...]
    contrasts: tuple[Contrasts | None, ...]
    widths: tuple[int, ...]
    start: int

    @cached_property
    def width(self) -> int:
        return math.prod(self.widths)

    @property
    def span(self) -> np.ndarray:
        """The numbers of the term's columns."""
        return np.arange(self.start, self.start + self.width)

    @cached_property
    def factors(self) -> tuple[tuple[int, Contrasts], ...]:
        pairs = zip(self.variables, self.contrasts, strict=True)
        return tuple((variable, contrasts) for variable, contrasts in pairs if contrasts is not None)

    @cached_property
    def n_cells(self) -> int:
        return math.prod(contrasts.n_levels for _, contrasts in self.factors)

    @property
    def suits_group_sums(self) -> bool:
        """Not so if many two-level factors are crossed, which makes far more cells than columns."""
        n_columns = math.prod(
            w for w, own in zip(self.widths, self.contrasts, strict=True) if own is not None
        )
        return bool(self.factors) and SIZES.fewest_grouped_columns <= n_columns >= self.n_cells / 8

    @property
    def is_indicators(self) -> bool:
        """Whether each column marks one cell of the term's factors, and is held as such."""
        return (
            all(own is not None and own.kept is not None for own in self.contrasts) and self.suits_group_sums
        )

    @cached_property
    def level_columns(self) -> tuple[np.ndarray | None, ...]:
        """For each factor, its columns by its levels."""
        return tuple(None if own is None else np.ascontiguousarray(own.matrix.T) for own in self.contrasts)

    @cached_property
    def coding(self) -> Coding:
        """The map from the cells of all the term's factors to their columns."""
        slowest_first = [contrasts for _, contrasts in reversed(self.factors)]
        if all(contrasts.kept is not None for contrasts in slowest_first):
            kept = np.ix_(*(np.asarray(contrasts.kept) for contrasts in slowest_first))
            cells = np.ravel_multi_index(kept, [contrasts.n_levels for contrasts in slowest_first])
            return Coding(self.n_cells, kept=np.ravel(cells))
        return Coding(self.n_cells, matrix=reduce(np.kron, [contrasts.matrix for contrasts in slowest_first]))

    @cached_property
    def positions(self) -> np.ndarray:
        """The column numbers, with a row for each product of numeric columns."""
        grid = self.span.reshape(self.widths[::-1])
        numeric_first = sorted(range(grid.ndim), key=lambda axis: self.contrasts[::-1][axis] is not None)
        n_products = math.prod(
            w for w, contrasts in zip(self.widths, self.contrasts, strict=True) if contrasts is None
        )
        return grid.transpose(numeric_first).reshape(n_products, -1)


@dataclass(frozen=True, eq=False)
class Design:
    """The model matrix in the abstract, shared by fitting and predicting."""

    terms: Terms
    schema: Schema
    term_columns: tuple[TermColumns, ...]
    column_names: tuple[str, ...]

    @cached_property
    def assign(self) -> np.ndarray:
        """For each column the number of its term, counted from 1, and 0 for the intercept."""
        widths = [self.terms.intercept, *(term.width for term in self.term_columns)]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def factors(self) -> dict[str, FactorVariable]:
        pairs = zip(self.terms.frame_labels, self.schema, strict=True)
        return {name: variable for name, variable in pairs if isinstance(variable, FactorVariable)}


def contrasts_of(variable: FactorVariable) -> Contrasts:
    chosen = variable.contrasts
    return named_contrasts(chosen, variable.levels) if isinstance(chosen, str) else chosen


def codings(terms: Terms, factors: Container[str]) -> dict[TermSet, set[str]]:
    """For each term, the labels of those of its `factors` that have a column for every level.

    Contrasts suffice where the rest of the term is empty or lies within an earlier term. Without
    an intercept, the first factor stands in for it.
    """
    found: dict[TermSet, set[str]] = {key: set() for key in terms.term_sets}
    earlier: dict[int, None] = {0: None}
    needs_constant = not terms.intercept
    for key, term in zip(terms.term_sets, terms.terms, strict=True):
        bits = sum(1 << variable for variable in term)
        for variable in term:
            if terms.variable_labels[variable] in factors:
                rest = bits ^ 1 << variable
                if needs_constant or not (rest in earlier or any(rest & other == rest for other in earlier)):
                    found[key].add(terms.variable_labels[variable])
                needs_constant = False
        earlier[bits] = None
    return found


def _check_size(terms: Terms, term_columns: list[TermColumns], n_columns: int) -> None:
    """Past the limit for dense matrices, one term must be a factor that the solver can eliminate."""
    by_width = sorted(zip(terms.term_labels, term_columns, strict=True), key=lambda pair: -pair[1].width)
    label, apart = next((pair for pair in by_width if pair[1].is_indicators), (None, None))
    if apart is None or not SIZES.fewest_eliminated_levels <= apart.width <= _MOST_ELIMINATED_COLUMNS:
        raise PylmValueError(
            f"With the term '{by_width[0][0]}' the model has {n_columns:,} columns, and the limit is "
            f"{SIZES.most_dense_columns:,} besides one factor in treatment coding, which may have "
            f"{_MOST_ELIMINATED_COLUMNS:,}. Remove the term, or merge some levels."
        )
    n_others, most = n_columns - apart.width, min(SIZES.most_dense_columns, _MOST_MEANS // apart.width)
    if n_others > most:
        second = next(name for name, _ in by_width if name != label)
        raise PylmValueError(
            f"Beside the {apart.width:,} columns of '{label}' the limit is {most:,} others, and with the "
            f"term '{second}' there are {n_others:,}. Only one factor can have very many levels: remove "
            "that term, or merge some of its levels."
        )


def _design(terms: Terms, schema: Schema) -> Design:
    coded = {
        i: contrasts_of(variable) for i, variable in enumerate(schema) if isinstance(variable, FactorVariable)
    }
    labels = terms.variable_labels
    all_levels = codings(terms, {labels[position] for position in coded})
    n_columns, term_columns, term_suffixes = int(terms.intercept), [], []
    for number, term in enumerate(terms.terms):
        contrasts: list[Contrasts | None] = []
        suffixes = []
        for position in term:
            variable = schema[position]
            if isinstance(variable, FactorVariable):
                own = (
                    indicators(variable.levels)
                    if labels[position] in all_levels[terms.term_sets[number]]
                    else coded[position]
                )
                contrasts.append(own)
                suffixes.append(own.labels)
            elif isinstance(variable, NumericVariable):
                contrasts.append(None)
                suffixes.append(variable.suffixes)
        term_columns.append(TermColumns(term, tuple(contrasts), tuple(map(len, suffixes)), n_columns))
        n_columns += term_columns[-1].width
        term_suffixes.append(suffixes)
    if n_columns > SIZES.most_dense_columns:
        _check_size(terms, term_columns, n_columns)
    names = [INTERCEPT] if terms.intercept else []
    for term, suffixes in zip(terms.terms, term_suffixes, strict=True):
        parts = [list(map(labels[i].__add__, ends)) for i, ends in zip(term, suffixes, strict=True)]
        names += reduce(lambda fast, slow: [f"{first}:{second}" for second in slow for first in fast], parts)
    return Design(terms, schema, tuple(term_columns), tuple(names))


_cached_design = lru_cache(maxsize=16)(_design)


def lay_out(terms: Terms, schema: Schema) -> Design:
    """The design for these terms and variables. Small ones are cached, for loops of small fits."""
    n_levels = sum(len(variable.levels) for variable in schema if isinstance(variable, FactorVariable))
    return (_cached_design if n_levels <= _MOST_CACHED_LEVELS else _design)(terms, schema)
