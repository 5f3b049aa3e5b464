"""`joint_tests`: a test of the contrasts among marginal means that make up each effect."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from pylm.core.model import Model
from pylm.emmeans.functions import combined
from pylm.emmeans.hypotheses import (
    JointTest,
    check_size,
    difference,
    joint_test,
    require_plain,
    table_of_tests,
)
from pylm.emmeans.inference import Estimands
from pylm.emmeans.means import Margins, Weights
from pylm.emmeans.options import Names, names_in
from pylm.emmeans.results import EmmGrid, estimands_of, with_options
from pylm.emmeans.summaries import EmmSummary, groups_of
from pylm.errors import PylmTypeError, PylmValueError, positive_number
from pylm.methods.wald import CovarianceLike
from pylm.rlang.values import doubles

_Effect = tuple[list[str], list[str], Estimands]
"""The predictors of an effect, those of them that others are nested in, and their means in each group."""


def _subsets(sets: list[set[int]]) -> list[tuple[int, ...]]:
    found = {own for whole in sets for n in range(len(whole)) for own in combinations(sorted(whole), n + 1)}
    return sorted(found, key=lambda own: (len(own), own))


def _effects_of_model(margins: Margins, by: list[int], at: Mapping[str, Any]) -> list[_Effect]:
    """Only predictors that share a term have an effect, so the others need no means."""
    grid, nesting = margins.grid, margins.nesting
    given = {grid.number(name, "at") for name in at}
    for number, axis in enumerate(grid.axes):
        if not (axis.is_factor or axis.is_matrix or number in given):
            mean = doubles(axis.values).item()
            # A step of 1 would be lost in the rounding of a product of large covariates.
            grid = grid.with_values(number, mean + np.array([-1, 1]) * max(1, abs(mean) / 1000))
    for axis in (axis for axis in grid.axes if axis.is_matrix):
        raise PylmValueError(f"'{axis.name}' is a matrix, so it has no levels to contrast. Use car.Anova.")
    varying = {number for number, axis in enumerate(grid.axes) if len(axis) > 1} - set(by)
    terms = [
        inputs.union(*(nesting.get(own, ()) for own in inputs)) & varying for inputs in grid.term_inputs()
    ]
    effects = []
    for own in _subsets(terms):
        outer = {number for inner in own for number in nesting.get(inner, ())}
        if outer <= {*own, *by}:
            names, groupers = ([grid.axes[number].name for number in chosen] for chosen in (own, outer))
            effects.append((names, groupers, margins.means([*own, *by], grid)))
    return effects


def _effects_of_means(means: Estimands, by: list[str]) -> list[_Effect]:
    require_plain(means)
    if means.is_ragged:
        raise PylmValueError("For nested factors, give joint_tests() the fit rather than its means.")
    effects: list[_Effect] = []
    varying = {
        at for at, (name, column) in enumerate(means.grid.items()) if name not in by and column.nunique() > 1
    }
    for own in _subsets([varying]):
        names = [str(means.grid.columns[at]) for at in own]
        groups = groups_of(means.grid, names + by)
        sizes = np.array(list(map(len, groups)))
        places = np.repeat(np.arange(len(groups)), sizes), np.concatenate(groups)
        functions = means.functions.contrasted(sparse.csr_array((np.repeat(1 / sizes, sizes), places)))
        grid = means.grid[names + by].iloc[[rows[0] for rows in groups]]
        effects.append((names, [], replace(means, grid=grid, functions=functions)))
    return effects


def _contrasts(effect: _Effect, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and values of all contrasts of some means that no lower effect accounts for."""
    names, groupers, means = effect
    own = means.functions
    check_size(len(members), own.rows.shape[1])
    members = members[~np.isnan(own.combinations[members] @ own.means)]
    table, lower = means.grid.iloc[members], []
    for left_out in set(names) - set(groupers):
        for rows in groups_of(table, [name for name in names if name != left_out]):
            lower.append(np.isin(np.arange(len(table)), rows) * 1.0)
    ordered = np.array(sorted(lower, key=np.ndarray.tobytes))
    basis = linalg.null_space(ordered).T if len(table) else np.zeros((0, 0))
    weights = sparse.csr_array(basis) @ own.combinations[members]
    return combined(weights, own.rows), weights @ own.means


def _pooled(test: Callable[..., JointTest], parts: list[tuple[np.ndarray, np.ndarray]]) -> JointTest:
    return test(*(np.concatenate(each) for each in zip(*parts, strict=True)))


def joint_tests(
    object: Model | EmmGrid,
    by: Names = None,
    *,
    at: Mapping[str, Any] | None = None,
    weights: Weights | None = None,
    vcov_: CovarianceLike | None = None,
    df: float | None = None,
) -> EmmSummary:
    """An F test of each main effect and interaction among the marginal means, within each `by` group.

    For factors these are type III tests, whatever the coding. A covariate is tested between its mean
    less 1 and its mean plus 1, unless `at` gives other values. What empty cells leave to no single
    effect is tested as "(confounded)". The other arguments are those of `emmeans`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> joint_tests(lm("breaks ~ wool * tension", data("warpbreaks")))["F.ratio"].round(3).tolist()
    [3.765, 8.498, 4.189]
    """
    if isinstance(object, EmmGrid):
        if not (at is weights is vcov_ is None):
            raise PylmTypeError("at, weights and vcov_ apply to a fit. Give them to emmeans() instead.")
        means = with_options(estimands_of(object, "joint_tests"), {"by": by, "df": df}, "joint_tests")
        groups, df = list(means.options.by), means.options.df
        effects = _effects_of_means(means, groups)
    else:
        margins = Margins(object, "joint_tests", at, weights, vcov_)
        columns, groups = margins.chosen([], names_in(by, "by"))
        effects = _effects_of_model(margins, columns, at or {})
        df = None if df is None else positive_number(df, "df")
    if not effects:
        raise PylmValueError("There is nothing to test: no predictor varies within the groups.")
    first = effects[0][2]

    def test(rows: np.ndarray, values: np.ndarray) -> JointTest:
        found = joint_test(first.functions, rows, values, df)
        return replace(found, flags=found.flags.replace("d", ""))

    labels, places, tests = list[str](), list[int](), list[JointTest]()
    for members in zip(*(groups_of(effect[2].grid, groups) for effect in effects), strict=True):
        parts = [_contrasts(effect, rows) for effect, rows in zip(effects, members, strict=True)]
        found = [(":".join(effect[0]), test(*part)) for effect, part in zip(effects, parts, strict=True)]
        if any(own.flags for _, own in found):
            separate = _pooled(test, [(own.rows, own.values) for _, own in found])
            found.append(("(confounded)", difference(_pooled(test, parts), separate)))
        found = [(name, own) for name, own in found if own.df1 > 0]
        labels, tests = labels + [name for name, _ in found], tests + [own for _, own in found]
        places += [members[0][0]] * len(found)
    table = first.grid[groups].iloc[places]
    table.insert(0, "model term", pd.array(labels, dtype=str))
    return table_of_tests(table, tests, tuple(groups))
