"""The samples that a test compares, from vectors or from a formula, and what the tests share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from pylm.basics.inputs import (
    as_groups,
    as_numbers,
    check_no_formula,
    check_paired,
    data_name,
    formula_columns,
)
from pylm.errors import PylmTypeError, PylmValueError, listed, match_arg
from pylm.formulas.terms import parse_formula, terms_of
from pylm.printing.labelled import RVector, r_vector
from pylm.rlang import syntax
from pylm.rlang.contrasts import level_label
from pylm.rlang.deparse import bare_label, deparse
from pylm.rlang.values import Factor
from pylm.sources.frames import Table, is_frame

Alternative = Literal["two.sided", "less", "greater"]


class NothingToTest(PylmValueError):
    """Samples too small or too alike for a test. Among many pairs, the others can still be tested."""


def read_alternative(alternative: str) -> str:
    spelt = alternative.replace("_", ".").replace("-", ".") if isinstance(alternative, str) else alternative
    return match_arg("alternative", spelt, get_args(Alternative))


def p_value_of(alternative: str, lower: float, upper: float) -> float:
    """The p-value, from the chances of a statistic as low and of one as high."""
    tails = {"less": lower, "greater": upper, "two.sided": 2 * np.minimum(lower, upper)}
    return float(np.minimum(tails[alternative], 1))


def tail_areas(alternative: str, conf_level: float) -> tuple[float, float]:
    """The chances that an interval leaves out below its lower limit and above its upper one."""
    alpha = 1 - conf_level
    return {"less": (0, alpha), "greater": (alpha, 0), "two.sided": (alpha / 2, alpha / 2)}[alternative]


def named(values: Mapping[str, Any]) -> RVector:
    return r_vector(np.array(list(values.values()), dtype=float), list(values))


def check_finite(*samples: np.ndarray) -> None:
    if not all(np.isfinite(sample).all() for sample in samples):
        raise PylmValueError("The data has infinite values. Remove them, or make them missing.")


def is_constant(spread: float, *samples: np.ndarray) -> bool:
    """Whether a standard deviation is no more than the rounding of the values."""
    return bool(spread <= 2 * np.spacing(max(np.abs(sample).max() for sample in samples)))


def _present(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def split(values: np.ndarray, groups: Factor) -> dict[str, np.ndarray]:
    """The values of each level, in the order of the rows."""
    ordered = values[np.argsort(groups.codes, kind="stable")][np.count_nonzero(groups.codes < 0) :]
    pieces = np.split(ordered, np.cumsum(groups.level_counts())[:-1])
    return dict(zip(map(level_label, groups.levels), pieces, strict=False))


def values_by_group(x: Any, g: Any, ordinal: bool = False) -> dict[str, np.ndarray]:
    """The values of `x`, missing ones too, at each level of `g`."""
    values, factor = as_numbers(x, "x", ordinal), as_groups(g, "g")
    check_paired(x, g, "x and g")
    return split(values, factor)


def data_of_formula(second: Any, data: Any) -> Any:
    """The data of a formula, which may be the second argument."""
    if second is not None and (data is not None or not (is_frame(second) or isinstance(second, Mapping))):
        raise PylmTypeError("A formula is followed by its data frame, and by no second sample.")
    return data if second is None else second


def formula_variables(formula: str, data: Any) -> tuple[syntax.Expr | None, list[syntax.Expr]]:
    """The response, and the variables on the right."""
    parsed = parse_formula(formula)
    terms = terms_of(parsed, Table.of(data).names if is_frame(data) or isinstance(data, Mapping) else None)
    return parsed.response, [terms.variables[position] for position in terms.predictors]


@dataclass(frozen=True)
class Samples:
    """One sample or two. `groups` are their levels, if a formula made them."""

    x: np.ndarray
    y: np.ndarray | None
    name: str
    paired: bool = False
    groups: tuple[str, ...] = ()

    def complete(self) -> "Samples":
        """Without the missing values, or the pairs that have one."""
        if self.y is None or not self.paired:
            return replace(self, x=_present(self.x), y=None if self.y is None else _present(self.y))
        both = ~(np.isnan(self.x) | np.isnan(self.y))
        return replace(self, x=self.x[both], y=self.y[both])

    def check_size(self, fewest: int) -> None:
        labels = [f"group {group}" for group in self.groups] or ["x", "y"]
        for label, sample in zip(labels, (self.x, self.y), strict=True):
            if sample is not None and len(sample) < fewest:
                raise NothingToTest(
                    f"Not enough observations: the test needs {fewest} or more that are not missing, "
                    f"and {label} has {len(sample)}."
                )


def _samples_of_formula(formula: str, data: Any, subset: Any, na_action: str | None) -> Samples:
    response, right = formula_variables(formula, data)
    if response is None or len(right) > 1:
        raise PylmValueError('The formula must be "y ~ group", or "y ~ 1" for one sample.')
    name = bare_label(response)
    if isinstance(response, syntax.Call) and response.function == "Pair":
        members = [argument.value for argument in response.arguments if argument.value is not None]
        if right or len(members) != 2:
            raise PylmValueError('The formula of a paired test is "Pair(before, after) ~ 1".')
        x, y = (as_numbers(column, name) for column in formula_columns(members, data, subset, na_action))
        return Samples(x, y, name, paired=True)
    column, *grouping = formula_columns([response, *right], data, subset, na_action)
    values = as_numbers(column, f"'{name}'")
    if not right:
        return Samples(values, None, name)
    groups = split(values, as_groups(grouping[0], "The group"))
    if len(groups) != 2:
        raise PylmValueError(
            f"The test compares exactly 2 groups, and '{bare_label(right[0])}' has {len(groups):,}: "
            f"{listed(list(groups))}. Pick two with subset=, or use a test of several groups, such as "
            "oneway_test(), kruskal_test() or bartlett_test()."
        )
    x, y = groups.values()
    return Samples(x, y, f"{name} by {bare_label(right[0])}", groups=tuple(groups))


def read_samples(
    function: str, x: Any, y: Any, paired: bool, data: Any, subset: Any, na_action: str | None
) -> Samples:
    """The samples of a test of one or two, without missing values."""
    if isinstance(x, str):
        if paired:
            raise PylmValueError(
                'A formula cannot say which rows are pairs. Write "Pair(before, after) ~ 1".'
            )
        return _samples_of_formula(x, data_of_formula(y, data), subset, na_action)
    check_no_formula(data=data, subset=subset, na_action=na_action)
    first, second = as_numbers(x, "x"), None if y is None else as_numbers(y, "y")
    if paired:
        if y is None:
            raise PylmValueError("A paired test needs both x and y.")
        check_paired(x, y)
    return Samples(first, second, data_name(function, x=x, y=y), paired).complete()


def _groups_of_formula(
    formula: str, data: Any, subset: Any, na_action: str | None, crossed: bool, ordinal: bool
) -> tuple[dict[str, np.ndarray], str]:
    response, right = formula_variables(formula, data)
    if response is None or not right or (len(right) > 1 and not crossed):
        raise PylmValueError(
            'The formula must be "y ~ group". For two factors, write "y ~ interaction(a, b)".'
        )
    column, *factors = formula_columns([response, *right], data, subset, na_action)
    groups = as_groups(factors[0], "The group")
    for other in factors[1:]:
        groups = as_groups(groups.strings() + ":" + as_groups(other, "The group").strings(), "The group")
    values = as_numbers(column, f"'{bare_label(response)}'", ordinal)
    if crossed:
        return split(values, groups), f"{deparse(response)} and {deparse(parse_formula(formula).right)}"
    return split(values, groups), f"{bare_label(response)} by {bare_label(right[0])}"


def listed_samples(x: Any) -> dict[str, Any] | None:
    """The members of a list of samples, by name. None if `x` is itself one sample."""
    if isinstance(x, Mapping | pd.DataFrame):
        return {str(name): sample for name, sample in x.items()}
    if isinstance(x, list | tuple) and x and not (x[0] is None or np.isscalar(x[0])):
        return {str(number): sample for number, sample in enumerate(x, 1)}
    return None


def read_groups(
    function: str, x: Any, g: Any, data: Any, subset: Any, na_action: str | None, crossed: bool = False
) -> tuple[dict[str, np.ndarray], str]:
    """The samples of a test of several, without missing values, and the name of the data."""
    ordinal = function == "kruskal_test"  # the others need more than ranks
    if isinstance(x, str):
        groups, name = _groups_of_formula(x, data_of_formula(g, data), subset, na_action, crossed, ordinal)
    else:
        check_no_formula(data=data, subset=subset, na_action=na_action)
        name, members = data_name(function, x=x, g=g), listed_samples(x)
        if (members is None) == (g is None):
            raise PylmTypeError(
                f"{function}() takes a formula, values and their groups, or a list of samples."
            )
        if members is None:
            members = values_by_group(x, g, ordinal)
        groups = {label: _present(as_numbers(sample, f"Sample {label}")) for label, sample in members.items()}
    groups = {label: sample for label, sample in groups.items() if len(sample)}
    if len(groups) < 2:
        raise PylmValueError(f"The test needs 2 or more groups with values, and there are {len(groups)}.")
    return groups, name
