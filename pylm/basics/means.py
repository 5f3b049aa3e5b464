"""Tests of means: Student's and Welch's t tests, and the one-way analysis."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from pylm.basics.inputs import one_number
from pylm.basics.samples import (
    Alternative,
    NothingToTest,
    Samples,
    check_finite,
    is_constant,
    named,
    p_value_of,
    read_alternative,
    read_groups,
    read_samples,
    tail_areas,
)
from pylm.basics.summaries import exact_mean
from pylm.core.distributions import f_upper, t_quantile
from pylm.core.results import HypothesisTest
from pylm.errors import PylmTypeError, PylmValueError, check_level
from pylm.printing.labelled import r_vector


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TTest(HypothesisTest):
    """A `HypothesisTest` with `stderr`, the standard error of the mean or of the difference."""

    stderr: float


def t_p_value(t: float, df: float, alternative: str) -> float:
    return p_value_of(alternative, scipy.special.stdtr(df, t), scipy.special.stdtr(df, -t))


def pooled_variance(samples: list[np.ndarray]) -> tuple[float, int]:
    """The variance within the samples, and its degrees of freedom."""
    df = sum(map(len, samples)) - len(samples)
    if df < 1:
        raise PylmValueError("Not enough observations: no group has more than one value.")
    return float(sum(sample.var() * len(sample) for sample in samples) / df), df


def check_varies(variance: float, *samples: np.ndarray) -> None:
    if is_constant(np.sqrt(variance), *samples):
        raise NothingToTest("The data are essentially constant, so there is no variance to test against.")


def _difference_error(x: np.ndarray, y: np.ndarray, var_equal: bool) -> tuple[float, float]:
    """The standard error of the difference in means, and its degrees of freedom."""
    variance, df = pooled_variance([x, y])
    check_varies(variance, x, y)
    sizes = np.array([len(x), len(y)])
    if var_equal:
        return np.sqrt(variance * np.sum(1 / sizes)), df
    parts = np.array([x.var(ddof=1), y.var(ddof=1)]) / sizes
    return np.sqrt(parts.sum()), 1 / np.sum((parts / parts.sum()) ** 2 / (sizes - 1))


def t_test_of(
    samples: Samples, alternative: str, mu: float = 0, var_equal: bool = False, conf_level: float = 0.95
) -> TTest:
    """The t test of samples that have been read."""
    x, y = samples.x, samples.y
    given = [x] if y is None else [x, y]
    check_finite(*given)
    if y is None or samples.paired:
        samples.check_size(2)
        values = x if y is None else x - y
        check_varies(values.var(ddof=1), *given)
        centre, error, df = exact_mean(values), values.std(ddof=1) / np.sqrt(len(x)), len(x) - 1.0
        method, subject = ("One Sample", "mean") if y is None else ("Paired", "mean difference")
        estimate = {"mean of x" if y is None else subject: centre}
    else:
        samples.check_size(1 if var_equal else 2)
        means = exact_mean(x), exact_mean(y)
        centre, (error, df) = means[0] - means[1], _difference_error(x, y, var_equal)
        method, subject = "Two Sample" if var_equal else "Welch Two Sample", "difference in means"
        labels = [f"mean in group {group}" for group in samples.groups] or ["mean of x", "mean of y"]
        estimate = dict(zip(labels, means, strict=True))
        subject += " between group {} and group {}".format(*samples.groups) if samples.groups else ""
    t = float((centre - mu) / error)
    below, above = (t_quantile(area, df) if area else -np.inf for area in tail_areas(alternative, conf_level))
    return TTest(
        *(f"{method} t-test", samples.name, "t", t, t_p_value(t, df, alternative), {"df": float(df)}),
        alternative,
        estimate=named(estimate),
        null_value=named({subject: mu}),
        conf_int=r_vector([centre + error * below, centre - error * above]),
        conf_level=conf_level,
        stderr=float(error),
    )


def t_test(
    x: Any,
    y: Any = None,
    alternative: Alternative = "two.sided",
    mu: float = 0,
    paired: bool = False,
    var_equal: bool = False,
    conf_level: float = 0.95,
    *,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
) -> TTest:
    """Test a mean, or the difference of two, against `mu`. Missing values are left out.

    Parameters
    ----------
    x, y
        One sample or two. Or `x` is a formula: "y ~ group", "y ~ 1" or "Pair(before, after) ~ 1".
    alternative : {"two.sided", "less", "greater"}
        "greater" says that x, or the first group, has the larger mean.
    var_equal : bool
        Pool the two variances. The default is Welch's test, which does not.
    data, subset, na_action
        For a formula, as in `lm`.

    Examples
    --------
    >>> from pylm import data
    >>> round(t_test("mpg ~ am", data=data("mtcars")).p_value, 6)
    0.001374
    """
    check_level(conf_level, "conf_level")
    samples = read_samples("t_test", x, y, paired, data, subset, na_action)
    return t_test_of(samples, read_alternative(alternative), one_number(mu, "mu"), var_equal, conf_level)


def sizes_and_variances(groups: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For a test in which each group needs a variance of its own."""
    for label, sample in groups.items():
        check_finite(sample)
        if len(sample) < 2 or is_constant(sample.std(ddof=1), sample):
            cause = "has only one observation" if len(sample) < 2 else "is constant"
            raise PylmValueError(f"The test needs a variance in each group, and group {label} {cause}.")
    return np.array([len(x) for x in groups.values()]), np.array([x.var(ddof=1) for x in groups.values()])


def oneway_test(
    formula: str, data: Any = None, subset: Any = None, na_action: str | None = None, var_equal: bool = False
) -> HypothesisTest:
    """Test whether groups have the same mean, by Welch's (1951) method unless `var_equal`.

    The formula is "y ~ group". With several variables on the right, their combinations are the groups.
    """
    if not isinstance(formula, str):
        raise PylmTypeError('oneway_test() takes a formula such as "y ~ group".')
    groups, name = read_groups("oneway_test", formula, None, data, subset, na_action, crossed=True)
    samples, k = list(groups.values()), len(groups)
    check_finite(*samples)
    df: float
    if var_equal:
        variance, df = pooled_variance(samples)
        check_varies(variance, *samples)
        weights, inflation = np.array([len(sample) for sample in samples]) / variance, 1
    else:
        sizes, variances = sizes_and_variances(groups)
        weights = sizes / variances
        df = (k**2 - 1) / (3 * np.sum((1 - weights / weights.sum()) ** 2 / (sizes - 1)))
        inflation = 1 + 2 * (k - 2) / (3 * df)
    means = np.array([sample.mean() for sample in samples])
    ratio = float(weights @ (means - np.average(means, weights=weights)) ** 2 / (k - 1) / inflation)
    method = "One-way analysis of means" + ("" if var_equal else " (not assuming equal variances)")
    parameters = {"num df": k - 1, "denom df": float(df)}
    return HypothesisTest(method, name, "F", ratio, float(f_upper(ratio, k - 1, df)), parameters)
