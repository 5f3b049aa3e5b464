"""Adjusted p-values, and tests of every pair of groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from pylm.basics.inputs import as_numbers, check_paired, data_name, one_number
from pylm.basics.means import check_varies, pooled_variance, t_p_value, t_test_of
from pylm.basics.ranks import wilcox_test_of
from pylm.basics.samples import (
    Alternative,
    NothingToTest,
    Samples,
    check_finite,
    read_alternative,
    values_by_group,
)
from pylm.errors import PylmValueError, match_arg, warn, whole_number
from pylm.printing.labelled import RArray, RMatrix, RVector, r_matrix
from pylm.printing.layout import Grid, Part, Printable
from pylm.printing.numbers import NA, format_pvalues

Adjustment = Literal["holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"]
_ADJUSTMENTS = get_args(Adjustment)


def _hommel(ordered: np.ndarray) -> np.ndarray:
    """The largest p-value of Simes' test over the sets that hold a hypothesis.

    Of the sets of m, that is the one which it forms with the largest p-values.
    """
    adjusted = ordered.copy()
    for m in range(2, len(ordered) + 1):
        simes = (ordered[-m:] / np.arange(1, m + 1)).min()
        np.maximum(adjusted, m * np.minimum(ordered, simes), out=adjusted)
    return adjusted


def _adjusted(ordered: np.ndarray, method: str, n: int) -> np.ndarray:
    """For p-values in increasing order, which are the smallest of n."""
    rank = np.arange(1, len(ordered) + 1)
    if method in ("none", "bonferroni"):
        return ordered * (1 if method == "none" else n)
    if method == "holm":
        return np.maximum.accumulate(ordered * (n + 1 - rank))
    if method == "hommel":
        return _hommel(np.pad(ordered, (0, n - len(ordered)), constant_values=1))[: len(ordered)]
    factors = n + 1 - rank if method == "hochberg" else n / rank
    dependence = np.sum(1 / np.arange(1, n + 1)) if method == "BY" else 1
    return np.minimum.accumulate((dependence * factors * ordered)[::-1])[::-1]


def p_adjust(p: Any, method: Adjustment = "holm", n: int | None = None) -> RArray | RVector:
    """Adjust p-values for their number. A Series keeps its labels, and missing values stay missing.

    Parameters
    ----------
    method : {"holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"}
        The first four bound the chance of any false rejection, and the next three the expected share.
    n : int
        The number of tests, if it is more than the p-values given.

    Examples
    --------
    >>> p_adjust([0.01, 0.02, 0.04]).tolist()
    [0.03, 0.04, 0.04]
    """
    p = pd.Series(p) if isinstance(p, Mapping) else p
    values = as_numbers(p, "p")
    if ((values < 0) | (values > 1)).any():
        raise PylmValueError("p-values must lie between 0 and 1.")
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    n = len(order) if n is None else whole_number(n, "n", len(order))
    adjusted = np.full(len(values), NA)
    adjusted[order] = np.minimum(_adjusted(values[order], match_arg("method", method, _ADJUSTMENTS), n), 1)
    return RVector(adjusted, p.index) if isinstance(p, pd.Series) else adjusted.view(RArray)


@dataclass(frozen=True, eq=False, repr=False)
class PairwiseTests(Printable):
    """`p_value` has the adjusted p-value of each row's group against each earlier column's."""

    method: str
    data_name: str
    p_value: RMatrix
    p_adjust_method: str

    @property
    def table(self) -> RMatrix:
        return self.p_value

    def printout(self) -> list[Part]:
        cells = np.reshape(format_pvalues(self.p_value, 2), self.p_value.shape)
        columns = np.where(self.p_value.isna(), "-", cells).T.tolist()
        return [
            f"\n\tPairwise comparisons using {self.method} \n\ndata:  {self.data_name} \n",
            Grid(list(self.p_value.index), list(self.p_value.columns), columns, right=False),
            f"\nP value adjustment method: {self.p_adjust_method} ",
        ]


def _groups(x: Any, g: Any) -> dict[str, np.ndarray]:
    """Each group's values, with the missing ones, which keep pairs in step."""
    groups = values_by_group(x, g)
    if len(groups) < 2:
        raise PylmValueError(f"There must be 2 or more groups to compare, and g has {len(groups)}.")
    return groups


def _each_pair(
    groups: dict[str, np.ndarray], paired: bool, test: Callable[[Samples], float], adjustment: Any
) -> RMatrix:
    labels, refusals = list(groups), []
    p_values = np.full((len(labels) - 1, len(labels) - 1), NA)
    for row, column in zip(*np.tril_indices(len(p_values)), strict=True):
        pair = labels[row + 1], labels[column]
        x, y = (groups[label] for label in pair)
        if paired:
            check_paired(x, y, "Paired groups")
        try:
            p_values[row, column] = test(Samples(x, y, "", paired, pair).complete())
        except NothingToTest as error:
            refusals.append(f"{pair[0]} and {pair[1]}: {error}")
    if np.isnan(p_values).all():
        raise PylmValueError(f"No pair of groups can be tested. For {refusals[0]}")
    if refusals:
        warn(f"{len(refusals):,} of the pairs have no p-value. For {refusals[0]}")
    return r_matrix(
        np.reshape(p_adjust(p_values.ravel(), adjustment), p_values.shape), labels[1:], labels[:-1]
    )


def pairwise_t_test(
    x: Any,
    g: Any,
    p_adjust_method: Adjustment = "holm",
    pool_sd: bool | None = None,
    paired: bool = False,
    alternative: Alternative = "two.sided",
    *,
    var_equal: bool = False,
    mu: float = 0,
) -> PairwiseTests:
    """Compare the mean of `x` between every two groups of `g`, and adjust the p-values.

    Parameters
    ----------
    p_adjust_method
        A method of `p_adjust`.
    pool_sd : bool
        Use one standard deviation from all groups. It is the default, unless `paired`.
    paired : bool
        The groups' rows are pairs, in order.
    var_equal, mu
        As in `t_test`.

    Examples
    --------
    >>> from pylm import data
    >>> plants = data("PlantGrowth")
    >>> float(pairwise_t_test(plants["weight"], plants["group"]).p_value.loc["trt2", "trt1"].round(3))
    0.013
    """
    side = read_alternative(alternative)
    adjustment = match_arg("p_adjust_method", p_adjust_method, _ADJUSTMENTS)
    groups, mu, pooled = _groups(x, g), one_number(mu, "mu"), not paired if pool_sd is None else pool_sd
    if pooled and paired:
        raise PylmValueError("Paired tests cannot pool the standard deviation. Leave out pool_sd.")
    if pooled:
        present = [sample[~np.isnan(sample)] for sample in groups.values() if not np.isnan(sample).all()]
        check_finite(*present)
        variance, df = pooled_variance(present)
        check_varies(variance, *present)

    def test(samples: Samples) -> float:
        if not pooled or samples.y is None:
            return t_test_of(samples, side, mu, var_equal).p_value
        samples.check_size(1)
        error = np.sqrt(variance * (1 / len(samples.x) + 1 / len(samples.y)))
        return t_p_value((samples.x.mean() - samples.y.mean() - mu) / error, df, side)

    method = "paired t tests" if paired else f"t tests with {'pooled' if pooled else 'non-pooled'} SD"
    name = data_name("pairwise_t_test", x=x, g=g)
    return PairwiseTests(method, name, _each_pair(groups, paired, test, adjustment), adjustment)


def pairwise_wilcox_test(
    x: Any,
    g: Any,
    p_adjust_method: Adjustment = "holm",
    paired: bool = False,
    *,
    alternative: Alternative = "two.sided",
    mu: float = 0,
    exact: bool | None = None,
    correct: bool = True,
    digits_rank: float = np.inf,
) -> PairwiseTests:
    """Compare `x` between every two groups of `g` by `wilcox_test`, and adjust the p-values by `p_adjust`."""
    side = read_alternative(alternative)
    adjustment = match_arg("p_adjust_method", p_adjust_method, _ADJUSTMENTS)
    methods = []

    def test(samples: Samples) -> float:
        result = wilcox_test_of(samples, side, one_number(mu, "mu"), exact, correct, None, digits_rank)
        methods.append(result.method)
        return result.p_value

    p_values = _each_pair(_groups(x, g), paired, test, adjustment)
    return PairwiseTests(methods[0], data_name("pairwise_wilcox_test", x=x, g=g), p_values, adjustment)
