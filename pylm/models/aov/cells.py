"""A term's effects or means in each combination of its variables' levels."""

import math
from dataclasses import dataclass

import numpy as np

from pylm.core.fit import Fit
from pylm.design.schema import FactorVariable
from pylm.errors import PylmValueError, warn
from pylm.methods.coefficients import chosen_positions
from pylm.methods.extractors import labels
from pylm.models.lm.effects import projected
from pylm.printing.numbers import NA
from pylm.rlang.contrasts import level_label
from pylm.rlang.deparse import quoted_name
from pylm.rlang.values import Coded, Numeric, as_factor

_MOST_CELLS = 10_000_000


@dataclass(frozen=True, eq=False)
class Cells:
    """`values` and `counts` have an axis for each variable in `levels`. An empty cell's value is NA."""

    levels: dict[str, list[str]]
    values: np.ndarray
    counts: np.ndarray


def level_names(variable: FactorVariable) -> list[str]:
    return [level_label(level) for level in variable.levels]


def crossed_names(levels: list[list[str]]) -> list[str]:
    """A name such as "A:low" for each combination, the first variable varying fastest."""
    names = levels[0]
    for slower in levels[1:]:
        names = [f"{first}:{second}" for second in slower for first in names]
    return names


def list_tag(name: str) -> str:
    """The line above a member in R's print of a list."""
    return f"${name}" if quoted_name(name) == name else f"$`{name}`"


def chosen_terms(fit: Fit, chosen: object, parameter: str) -> list[int]:
    """The positions of the terms named, or of all that are not wholly aliased."""
    estimated = labels(fit)
    for name in [chosen] if isinstance(chosen, str) else chosen if isinstance(chosen, list | tuple) else []:
        if name in fit.terms.term_labels and name not in estimated:
            raise PylmValueError(
                f"The term '{name}' is aliased with earlier ones. Leave it out of {parameter}."
            )
    return [
        fit.terms.term_labels.index(estimated[at]) for at in chosen_positions(chosen, estimated, parameter)
    ]


def factor_terms(fit: Fit, terms: list[int]) -> list[int]:
    """Those of the terms that have only factors, with a warning for each of the others."""
    found = []
    for term in terms:
        if None in fit.design.term_columns[term].contrasts:
            names = (fit.terms.frame_labels[position] for position in fit.terms.terms[term])
            warn(f"non-factors ignored: {', '.join(names)}")
        else:
            found.append(term)
    return found


def _classified(fit: Fit, position: int) -> tuple[np.ndarray, list[str]]:
    """Each row's level, and the levels. Those of a numeric variable are its distinct values."""
    variable, value = fit.design.schema[position], fit.row_variable(position)
    if isinstance(variable, FactorVariable):
        codes = value.codes_in(variable.levels) if isinstance(value, Coded) else value.stored
        return codes.astype(np.intp), level_names(variable)
    if isinstance(value, Numeric) and value.stored.size > len(value):
        name = fit.terms.frame_labels[position]
        raise PylmValueError(f"'{name}' has several columns, so it has no table. Name other terms in cterms.")
    factor = as_factor(value)
    return factor.codes, list(factor.levels)


def term_cells(fit: Fit, term: int, means: bool) -> Cells:
    """Plain averages of the term's projection. `means` adds those of the intercept and its margins."""
    positions, sets = fit.terms.terms[term], fit.terms.term_sets
    codes, levels = zip(*(_classified(fit, position) for position in positions), strict=True)
    shape = tuple(map(len, levels))
    if math.prod(shape) > _MOST_CELLS:
        raise PylmValueError(
            f"'{fit.terms.term_labels[term]}' has {math.prod(shape):,} cells. Name other terms."
        )
    included = np.array([means, *(other <= sets[term] if means else other == sets[term] for other in sets)])
    values = projected(fit._working, [included[fit.design.assign[fit.solution.kept]]])[0]
    cells = np.asarray(np.ravel_multi_index(codes, shape))
    if fit.row_weights is not None:
        cells, values = cells[fit.row_is_counted], values[fit.row_is_counted]
    counts, sums = (np.bincount(cells, added, math.prod(shape)).reshape(shape) for added in (None, values))
    names = (fit.terms.frame_labels[position] for position in positions)
    averages = np.where(counts > 0, sums / np.maximum(counts, 1), NA)
    return Cells(dict(zip(names, levels, strict=True)), averages, counts)


def unweighted_variance(fit: Fit) -> float:
    """The error variance that R pairs with counts of rows."""
    if fit.row_weights is None:
        return float(fit.residual_variance[0])
    if np.ptp(fit.row_weights[fit.row_is_counted]):
        warn(
            "As in R, these standard errors take no account of the weights. pylm.emmeans gives ones that do."
        )
    return float(np.square(fit.row_residuals[0, fit.row_is_counted]).sum() / (fit.df_residual or np.nan))
