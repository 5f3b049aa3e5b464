"""Tests of correlation: Pearson's, Kendall's and Spearman's."""

import math
from dataclasses import replace
from functools import cache
from typing import Any, get_args

import numpy as np
import scipy

from pylm.basics.correlation import Method, association, tie_sizes, untied_pairs
from pylm.basics.inputs import as_numbers, formula_columns
from pylm.basics.means import t_p_value
from pylm.basics.samples import (
    Alternative,
    Samples,
    check_finite,
    data_of_formula,
    formula_variables,
    named,
    p_value_of,
    read_alternative,
    read_samples,
    tail_areas,
)
from pylm.core.distributions import normal_quantile
from pylm.core.results import HypothesisTest
from pylm.errors import PylmValueError, check_level, match_arg, warn
from pylm.printing.labelled import r_vector
from pylm.rlang.deparse import bare_label

# These three limits are on the help page of R's `cor.test`, though trials show the series at 1,290 too.
_FEWEST_FOR_NORMAL, _FEWEST_FOR_SERIES, _FEWEST_FOR_T = 50, 10, 1291
_MOST_COUNTED, _MOST_KENDALL_EXACT = 14, 1000
# The Edgeworth series of Best and Roberts (1975), as regressing R's p-values on its terms gives it:
# a row for each of 1/n, 1/n² and 1/n³, and a column for each of z, z³, z⁵ and so on.
_SERIES = np.array(
    [
        [0.2274, -0.0758, 0, 0, 0, 0],
        [0.2531, 0.1033, -0.0879, 0.0072, 0, 0],
        [0.1745, 0.3932, -0.0151, -0.0831, 0.0131, -0.00046],
    ]
)


def _t_of(correlation: float, n: int) -> float:
    unexplained = (1 - correlation) * (1 + correlation)
    return correlation * math.sqrt((n - 2) / unexplained) if unexplained > 0 else correlation * math.inf


def _pearson(r: float, n: int, name: str, alternative: str, conf_level: float) -> HypothesisTest:
    t, method = _t_of(r, n), "Pearson's product-moment correlation"
    result = HypothesisTest(method, name, "t", t, t_p_value(t, n - 2, alternative), {"df": n - 2})
    if n < 4:
        return result
    reach = normal_quantile(tail_areas(alternative, conf_level)) * [1, -1] / math.sqrt(n - 3)
    with np.errstate(all="ignore"):
        limits = np.tanh(np.where(np.isinf(reach), reach, np.arctanh(r) + reach))
    return replace(result, conf_int=r_vector(limits), conf_level=conf_level)


def _kendall(
    tau: float, x: np.ndarray, y: np.ndarray, name: str, alternative: str, exact: bool, continuity: bool
) -> HypothesisTest:
    n, method = len(x), "Kendall's rank correlation tau"
    score = round(tau * math.sqrt(untied_pairs(x) * untied_pairs(y)))  # concordant less discordant
    if exact:
        if n > _MOST_KENDALL_EXACT:
            raise PylmValueError(
                f"An exact p-value needs at most {_MOST_KENDALL_EXACT:,} pairs. Pass exact=False."
            )
        p_value = scipy.stats.kendalltau(
            x, y, method="exact", alternative=alternative.replace(".", "-")
        ).pvalue
        return HypothesisTest(method, name, "T", (math.comb(n, 2) + score) / 2, float(p_value))

    def tuples(sizes: Any) -> np.ndarray:
        """The ordered pairs and triples within groups of these sizes."""
        return np.array([np.sum(sizes * (sizes - 1)), np.sum(sizes * (sizes - 1) * (sizes - 2))])

    # Kendall's variance with ties, in terms of the pairs and triples that are not all tied.
    every = tuples(float(n))
    pairs, triples = (every - tuples(tie_sizes(x))) * (every - tuples(tie_sizes(y))) / np.maximum(every, 1)
    z = float((score - continuity * np.sign(score)) / math.sqrt(pairs / 2 + triples / 9))
    return HypothesisTest(method, name, "z", z, p_value_of(alternative, *scipy.special.ndtr([z, -z])))


@cache
def _spearman_chances(n: int) -> np.ndarray:
    """The chance of each sum of squared differences in rank, built up over the sets of ranks in use."""
    size = (n**3 - n) // 3 + 1
    counts = {0: np.eye(1, size)[0]}
    for position in range(n):
        longer: dict[int, np.ndarray] = {}
        for used, sums in counts.items():
            for rank in (rank for rank in range(n) if not used >> rank & 1):
                square = (rank - position) ** 2
                longer.setdefault(used | 1 << rank, np.zeros(size))[square:] += sums[: size - square]
        counts = longer
    return counts[2**n - 1] / math.factorial(n)


def _spearman_upper(squares: int, n: int) -> float:
    """P(S >= squares) without ties."""
    if squares <= 0:
        return 1
    if n >= _FEWEST_FOR_SERIES:
        z = (6 * (squares - 1) / (n**3 - n) - 1) * math.sqrt(n - 1)
        series = (1 / n) ** np.arange(1, 4) @ _SERIES @ z ** np.arange(1, 12, 2)
        tail = scipy.special.ndtr(-z) + series * math.exp(-(z**2) / 2)
        if tail > 0:
            return float(tail)
    # Far out in the tail the series turns negative, and R reports a p-value of 0.
    if n <= _MOST_COUNTED:
        return float(_spearman_chances(n)[squares:].sum())
    by_t = scipy.special.stdtr(n - 2, _t_of(1 - 6 * squares / (n**3 - n), n))
    return max(float(by_t), math.exp(-math.lgamma(n + 1)))


def _spearman(
    rho: float, n: int, name: str, alternative: str, exact: bool, continuity: bool
) -> HypothesisTest:
    middle = (n**3 - n) / 6
    squares = middle * (1 - rho)
    if exact and n < _FEWEST_FOR_T:
        squares = round(squares)
        tails = _spearman_upper(squares, n), _spearman_upper(round(2 * middle - squares), n)
        p_value = p_value_of(alternative, *tails)
    else:
        p_value = t_p_value(_t_of(1 - squares / (middle + 1) if continuity else rho, n), n - 2, alternative)
    return HypothesisTest("Spearman's rank correlation rho", name, "S", float(squares), p_value)


def _pairs_of_formula(formula: str, data: Any, subset: Any, na_action: str | None) -> Samples:
    response, right = formula_variables(formula, data)
    if response is not None or len(right) != 2:
        raise PylmValueError('The formula of cor_test() has one side and two variables: "~ x + y".')
    labels, columns = [bare_label(expr) for expr in right], formula_columns(right, data, subset, na_action)
    x, y = (as_numbers(column, f"'{label}'") for column, label in zip(columns, labels, strict=True))
    return Samples(x, y, " and ".join(labels), paired=True)


def cor_test(
    x: Any,
    y: Any = None,
    alternative: Alternative = "two.sided",
    method: Method = "pearson",
    exact: bool | None = None,
    conf_level: float = 0.95,
    continuity: bool = False,
    *,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
) -> HypothesisTest:
    """Test whether two variables are correlated. Incomplete pairs are left out.

    Parameters
    ----------
    x, y
        The variables. Or `x` is a formula "~ u + v", which goes with `data`, `subset` and `na_action`.
    method : {"pearson", "kendall", "spearman"}
    exact : bool
        By default, without ties, Kendall's p-value is exact for under 50 pairs. Spearman's is exact for
        under 10, and comes from a series for up to 1,290.
    continuity : bool
        Correct an approximate rank test for continuity.

    Examples
    --------
    >>> from pylm import data
    >>> round(cor_test("~ speed + dist", data("cars")).statistic, 3)
    9.464
    """
    side, kind = read_alternative(alternative), match_arg("method", method, get_args(Method))
    check_level(conf_level, "conf_level")
    if isinstance(x, str):
        samples = _pairs_of_formula(x, data_of_formula(y, data), subset, na_action)
    else:
        samples = read_samples("cor_test", x, y, True, data, subset, na_action)
    samples.check_size(3)
    pairs, n = np.array([samples.x, samples.y]), len(samples.x)
    n_distinct = min(len(np.unique(values)) for values in pairs)
    if n_distinct == 1:
        raise PylmValueError("One of the variables is constant, so they have no correlation.")
    if exact is None:
        exact = kind == "spearman" or n < _FEWEST_FOR_NORMAL
    if kind == "pearson":
        check_finite(pairs)
    elif exact and n_distinct < n:
        if kind == "kendall" or n < _FEWEST_FOR_T:
            warn("Cannot compute exact p-value with ties")
        exact = False
    estimate = association(pairs[:1], pairs[1:], kind).item()
    if kind == "pearson":
        result = _pearson(estimate, n, samples.name, side, conf_level)
    elif kind == "kendall":
        result = _kendall(estimate, pairs[0], pairs[1], samples.name, side, exact, continuity)
    else:
        result = _spearman(estimate, n, samples.name, side, exact, continuity)
    label = {"pearson": "cor", "kendall": "tau", "spearman": "rho"}[kind]
    null_value = named({"correlation" if kind == "pearson" else label: 0})
    return replace(result, alternative=side, estimate=named({label: estimate}), null_value=null_value)
