"""A term's effects or means in each combination of its variables' levels."""

import math
from dataclasses import dataclass

import numpy as np

from pylm.core.data import ModelData
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, warn
from pylm.methods.coefficients import chosen_positions
from pylm.methods.dummy_coefficients import level_names
from pylm.models.lm.effects import projected
from pylm.printing.numbers import NA
from pylm.rlang.values import Coded, Numeric, as_factor

_MOST_CELLS = 10_000_000


@dataclass(frozen=True, eq=False)
class Cells:
    """`values` and `counts` have an axis for each variable in `levels`. An empty cell's value is NA."""

    levels: dict[str, list[str]]
    values: np.ndarray
    counts: np.ndarray


def chosen_terms(fit: LeastSquares, chosen: object, parameter: str) -> list[int]:
    """The positions of the terms named, or of all that are not wholly aliased."""
    labels = fit.data.terms.term_labels
    estimated = [name for name in fit.term_effects() if name in labels]
    for name in [chosen] if isinstance(chosen, str) else chosen if isinstance(chosen, list | tuple) else []:
        if name in labels and name not in estimated:
            raise PylmValueError(
                f"The term '{name}' is aliased with earlier ones. Leave it out of {parameter}."
            )
    return [labels.index(estimated[at]) for at in chosen_positions(chosen, estimated, parameter)]


def factor_terms(data: ModelData, terms: list[int]) -> list[int]:
    """Those of the terms that have only factors, with a warning for each of the others."""
    found = []
    for term in terms:
        names = [data.terms.frame_labels[position] for position in data.terms.terms[term]]
        if not data.factors.keys() >= set(names):
            warn(f"non-factors ignored: {', '.join(names)}")
        else:
            found.append(term)
    return found


def _classified(data: ModelData, position: int) -> tuple[np.ndarray, list[str]]:
    """Each row's level, and the levels. Those of a numeric variable are its distinct values."""
    name, value = data.terms.frame_labels[position], data.variable(position)
    if variable := data.factors.get(name):
        codes = value.codes_in(variable.levels) if isinstance(value, Coded) else value.stored
        return codes.astype(np.intp), level_names(variable)
    if isinstance(value, Numeric) and value.stored.size > len(value):
        raise PylmValueError(f"'{name}' has several columns, so it has no table. Name other terms in cterms.")
    factor = as_factor(value)
    return factor.codes, list(factor.levels)


def term_cells(fit: LeastSquares, term: int, means: bool) -> Cells:
    """Plain averages of the term's projection. `means` adds those of the intercept and its margins."""
    positions, sets = fit.data.terms.terms[term], fit.data.terms.term_sets
    codes, levels = zip(*(_classified(fit.data, position) for position in positions), strict=True)
    shape = tuple(map(len, levels))
    if math.prod(shape) > _MOST_CELLS:
        raise PylmValueError(
            f"'{fit.data.terms.term_labels[term]}' has {math.prod(shape):,} cells. Name other terms."
        )
    included = np.array([means, *(other <= sets[term] if means else other == sets[term] for other in sets)])
    values = projected(fit, [included[fit.data.assign[fit.kept]]])[0]
    cells = np.asarray(np.ravel_multi_index(codes, shape))
    if fit.weights is not None:
        cells, values = cells[fit.data.is_counted], values[fit.data.is_counted]
    counts, sums = (np.bincount(cells, added, math.prod(shape)).reshape(shape) for added in (None, values))
    names = (fit.data.terms.frame_labels[position] for position in positions)
    averages = np.where(counts > 0, sums / np.maximum(counts, 1), NA)
    return Cells(dict(zip(names, levels, strict=True)), averages, counts)


def unweighted_variance(fit: LeastSquares) -> float:
    """The error variance that R pairs with counts of rows."""
    if fit.weights is None:
        return float(fit.dispersion[0])
    if np.ptp(fit.weights[fit.data.is_counted]):
        warn(
            "As in R, these standard errors take no account of the weights. pylm.emmeans gives ones that do."
        )
    return float(np.square(fit.residuals[0, fit.data.is_counted]).sum() / (fit.df_residual or np.nan))
