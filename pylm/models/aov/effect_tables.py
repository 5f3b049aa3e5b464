"""R's `model.tables`: the effects or means of each term, level by level."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.model import Model, least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, match_arg, warn
from pylm.models.aov.adjusted import AdjustedCells
from pylm.models.aov.choice import chosen_terms, factor_terms, warn_unlike_r
from pylm.models.lm.effects import projected
from pylm.printing.layout import Grid, Part, Printable, number_grid, number_vector
from pylm.printing.numbers import NA, format_number, format_numbers, zapsmall

_DIGITS = 4


@dataclass(frozen=True, eq=False)
class Cells:
    """`values` and `counts` have an axis for each variable in `levels`. An empty cell's value is NA."""

    levels: dict[str, list[str]]
    values: np.ndarray
    counts: np.ndarray


def _one_way(cells: Cells, with_counts: bool) -> list[Part]:
    ((name, levels),) = cells.levels.items()
    if with_counts:
        return [number_grid(["", "rep"], levels, [zapsmall(cells.values, 13), cells.counts], _DIGITS)]
    return [name, number_vector(levels, zapsmall(cells.values, _DIGITS))]


def _several_ways(cells: Cells, with_counts: bool) -> Iterator[Part]:
    names, (rows, columns, *layers) = list(cells.levels), cells.levels.values()
    values = cells.values
    if with_counts:
        values = np.stack([values, cells.counts], axis=1).reshape(-1, *values.shape[1:])
        rows = [name for level in rows for name in (level, "rep")]
    texts = np.reshape(format_numbers(zapsmall(values, _DIGITS)), values.shape)
    texts[np.isnan(values)] = ""
    slices = texts.reshape(len(rows), len(columns), -1, order="F").T
    for layer, own in zip(product(*reversed(layers)), slices, strict=True):
        table = Grid(rows, columns, own.tolist(), right=False, variables=(names[0], names[1]))
        where = ", ".join(f"{name} = {level}" for name, level in zip(names[2:], reversed(layer), strict=True))
        yield from (f", , {where}\n", table, "") if layers else (table,)


def _labelled(cells: Cells, values: np.ndarray) -> Any:
    rows, *others = (pd.Index(levels, name=name) for name, levels in cells.levels.items())
    if not others:
        return pd.Series(values, rows, copy=True)
    columns = pd.MultiIndex.from_product(others) if others[1:] else others[0]
    return pd.DataFrame(values.reshape(len(rows), -1), rows, columns, copy=True)


def _grand_mean(data: ModelData) -> float:
    """From the rows themselves, since a mean of rounded data is often a tie in its last printed digit."""
    weights = data.weights_or_ones
    return math.fsum(weights * data.response_less_offset[0]) / math.fsum(weights)


def _projection_means(fit: LeastSquares, cells: AdjustedCells, term: int, means: bool) -> np.ndarray:
    """R's values: plain averages of the term's projection, and for means of its margins' too."""
    sets = fit.data.terms.term_sets
    included = np.array([means, *(other <= sets[term] if means else other == sets[term] for other in sets)])
    return cells.sums(projected(fit, [included[fit.data.assign[fit.kept]]])[0]) / cells.counts


def _values(fit: LeastSquares, cells: AdjustedCells, term: int, means: bool) -> tuple[np.ndarray, bool]:
    """A term's means, or what earlier terms leave of them, and whether those are R's."""
    adjusted, unknown = cells.rows @ cells.estimates.values[:, 0], cells.undetermined
    if means:
        centred = np.transpose([cells.swept(own, np.ones((len(own), 1))) for own in unknown.T])
        values = cells.swept(adjusted, centred.reshape(unknown.shape).round(9))
    else:
        values = cells.swept(adjusted, np.hstack([cells.rows[:, : fit.data.term_spans[term][0]], unknown]))
    in_r = _projection_means(fit, cells, term, means)
    if np.allclose(values, in_r, 0, 1e-8 * np.ptp(adjusted) + 1e-13 * np.abs(adjusted).max()):
        return values, True
    return np.where(unknown.any(axis=1), NA, adjusted) if means else values, False


def _mean_variance(cells: AdjustedCells) -> float:
    """The average variance of a difference between two cells, over the error variance."""
    variances = cells.differences()[1][np.triu_indices(len(cells.counts), 1)]
    return float(pd.Series(variances).mean())


class ModelTables(Printable):
    """The result of `model_tables`.

    Attributes
    ----------
    tables : dict
        For each term a Series, or a DataFrame whose rows are the levels of its first variable.
        Tables of means start with the number "Grand mean".
    n : Series or dict
        The rows in each cell: one number for each term if the design is balanced, otherwise tables.
    se : Series or None
        Each term's standard error of an effect, or of a difference between two means. With weights or
        adjustment, it is the root mean square over the term's pairs of cells.
    """

    def __init__(self, model: Model, type: str, terms: list[int], se: bool) -> None:
        fit = least_squares_of(model, "model_tables")
        labels = fit.data.terms.term_labels
        adjusted = {labels[term]: AdjustedCells(model, term, "model_tables") for term in terms}
        self.type, self._cells, unlike_r = type, {}, []
        for term, (label, own) in zip(terms, adjusted.items(), strict=True):
            values, is_as_in_r = _values(fit, own, term, type == "means")
            self._cells[label] = Cells(own.levels, own.table(values), own.table(own.counts, 0).astype(int))
            unlike_r += [label] * (not is_as_in_r)
        self.tables: dict[str, Any] = {}
        if type == "means" and fit.data.terms.intercept:
            self.tables["Grand mean"] = _grand_mean(fit.data)
        self.tables |= {label: _labelled(own, own.values) for label, own in self._cells.items()}

        counts = {labels[term]: self._cells[labels[term]].counts for term in factor_terms(fit.data, terms)}
        self._balanced = not any(np.ptp(own) for own in counts.values())
        self.n: Any = (
            pd.Series({label: own.flat[0] for label, own in counts.items()}, dtype=int)
            if self._balanced
            else {label: _labelled(self._cells[label], own) for label, own in counts.items()}
        )
        self.se: pd.Series | None = None
        self._averaged: list[str] = []
        if se and not self._balanced:
            warn("The design is unbalanced, so there are no standard errors. pylm.emmeans gives them.")
        elif se and counts:
            weights = fit.data.weights_or_ones[fit.data.is_counted]
            inexact = [label for label in counts if label in unlike_r or np.ptp(weights)]
            variances = 2 / (weights[0] * self.n)
            for label in inexact:
                variances[label] = _mean_variance(adjusted[label])
            self.se = (fit.dispersion[0] * variances / (1 if type == "means" else 2)) ** 0.5
            self._averaged = [label for label in inexact if counts[label].size > 2]
            unlike_r += [label for label in inexact if label not in unlike_r]
        warn_unlike_r(unlike_r)

    def printout(self) -> list[Part]:
        parts: list[Part] = [f"Tables of {self.type}"]
        if "Grand mean" in self.tables:
            parts += ["Grand mean", number_vector([""], [self.tables["Grand mean"]])]
        for label, cells in self._cells.items():
            layout = _one_way if len(cells.levels) == 1 else _several_ways
            parts += [f"\n {label} ", *layout(cells, not self._balanced)]
        if self.se is not None:
            subject = "for differences of means" if self.type == "means" else "of effects"
            columns = list(zip(format_numbers(self.se, _DIGITS), map(format_number, self.n), strict=True))
            parts += [f"\nStandard errors {subject}", Grid(["", "replic."], list(self.n.index), columns)]
        if self._averaged:
            parts.append(f"For {', '.join(self._averaged)}, the root mean square over all pairs of cells")
        return parts


def model_tables(
    x: Model,
    type: Literal["effects", "means"] = "effects",
    se: bool = False,
    cterms: str | Sequence[str] | None = None,
) -> ModelTables:
    """Tables of each term's effects or means. They are least-squares values, adjusted for earlier terms.

    Parameters
    ----------
    x : fit
        From `aov` or `lm`.
    type : {"effects", "means"}
    se : bool
        Add standard errors, which need a balanced design.
    cterms : str or list of str
        The terms to tabulate. By default, all.

    Examples
    --------
    >>> from pylm import data, lm
    >>> model_tables(lm("weight ~ group", data("PlantGrowth")), "means").tables["group"].round(3).to_dict()
    {'ctrl': 5.032, 'trt1': 4.661, 'trt2': 5.526}
    """
    fit = least_squares_of(x, "model_tables", one_response=True)
    terms = list(dict.fromkeys(chosen_terms(fit, cterms, "cterms")))
    if not terms:
        raise PylmValueError("There are no terms to tabulate. Add a factor to the formula.")
    return ModelTables(x, match_arg("type", type, ("effects", "means")), terms, se)
