"""Which factors are nested in which, so that their levels are averaged within each group."""

import numpy as np

from pylm.emmeans.reference import ReferenceGrid

Nesting = dict[int, list[int]]
"""For each nested factor, all the factors that it lies within, the outermost first."""

_ROWS_OF_FIRST_LOOK = 500


def _by_data(grid: ReferenceGrid, factors: list[int]) -> dict[int, set[int]]:
    """A factor lies within another if each of its levels occurs with just one level of that."""
    codes = grid.cells[factors].to_numpy()
    within: dict[int, set[int]] = {}
    for column, factor in reversed(list(enumerate(factors))):
        others = np.delete(np.arange(len(factors)), column)
        for rows in (codes[:_ROWS_OF_FIRST_LOOK], codes):
            usual = np.zeros((len(grid.axes[factor]), len(others)), codes.dtype)
            usual[rows[:, column]] = rows[:, others]
            others = others[(usual[rows[:, column]] == rows[:, others]).all(axis=0)]
        within[factor] = {factors[other] for other in others}
    # Of two factors that are the same but for their labels, the earlier lies within the later.
    return {
        factor: {outer for outer in outers if outer > factor or factor not in within[outer]}
        for factor, outers in within.items()
    }


def _by_formula(grid: ReferenceGrid, factors: list[int]) -> dict[int, set[int]]:
    """A factor lies within those that every one of its terms has, as `b` does in `a/b`."""
    positions = grid.data.terms.terms
    within: dict[int, set[int]] = {}
    terms = [
        (set(term), inputs & set(factors)) for term, inputs in zip(positions, grid.term_inputs(), strict=True)
    ]
    while True:
        found = {}
        for factor in set(factors) - within.keys():
            # Predictors that share a variable, as in interaction(a, b), are crossed.
            partners = [
                inputs.difference(*(grid.inputs[own] for own in term if factor in grid.inputs[own]))
                for term, inputs in terms
                if factor in inputs
            ]
            if partners and (common := set.intersection(*partners)):
                found[factor] = common
        if not found:
            return within
        within |= found
        terms = [(term, inputs) for term, inputs in terms if inputs.isdisjoint(found)]


def find_nesting(grid: ReferenceGrid) -> Nesting:
    """The nesting that the data or the formula shows."""
    factors = [number for number, axis in enumerate(grid.axes) if axis.is_factor and len(axis) > 1]
    if len(factors) < 2 or grid.cells.empty:
        return {}
    within = _by_data(grid, factors)
    for factor, outers in _by_formula(grid, factors).items():
        within[factor] |= outers
    for middle in factors:
        for outers in within.values():
            if middle in outers:
                outers |= within[middle]
    # Factors that lie within each other, as in a model of a:b alone, are crossed.
    nested = {factor: within[factor] for factor in factors if within[factor] and factor not in within[factor]}
    return {
        factor: sorted(outers, key=lambda outer: (len(nested.get(outer, ())), outer))
        for factor, outers in nested.items()
    }


def describe(grid: ReferenceGrid, nesting: Nesting) -> str:
    """The nesting in R's notation."""
    parts = []
    for factor, outers in nesting.items():
        names = "*".join(grid.axes[outer].name for outer in outers)
        parts.append(f"{grid.axes[factor].name} %in% {f'({names})' if outers[1:] else names}")
    return ", ".join(parts)
