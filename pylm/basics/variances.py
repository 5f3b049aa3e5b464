"""Tests of equal variances: the F test, Bartlett's, and Fligner and Killeen's."""

from typing import Any

import numpy as np
import scipy

from pylm.basics.correlation import ranks
from pylm.basics.inputs import check_no_formula, data_name
from pylm.basics.means import sizes_and_variances
from pylm.basics.ranks import score_test
from pylm.basics.samples import (
    Alternative,
    check_finite,
    listed_samples,
    named,
    p_value_of,
    read_alternative,
    read_groups,
    read_samples,
    tail_areas,
)
from pylm.core.distributions import chisq_upper, f_upper, normal_quantile
from pylm.core.model import Model, least_squares_of
from pylm.core.results import HypothesisTest
from pylm.errors import PylmValueError, check_level, positive_number
from pylm.printing.labelled import r_vector


def _residual_variances(fits: list[Any], function: str) -> tuple[np.ndarray, np.ndarray]:
    """The degrees of freedom and the residual variance of each fit."""
    parts = [least_squares_of(fit, function, one_response=True) for fit in fits]
    variances = np.array([part.dispersion[0] for part in parts])
    if not (variances > 0).all():
        raise PylmValueError("A fit is exact, so it has no residual variance to compare.")
    return np.array([part.df_residual for part in parts]), variances


def var_test(
    x: Any,
    y: Any = None,
    ratio: float = 1,
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
    *,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
) -> HypothesisTest:
    """Test the ratio of two normal samples' variances against `ratio`.

    `x` and `y` are two samples or two fits, or `x` is a formula "y ~ group", as in `t_test`.
    """
    side = read_alternative(alternative)
    check_level(conf_level, "conf_level")
    positive_number(ratio, "ratio", finite=True)
    if isinstance(x, Model):
        check_no_formula(data=data, subset=subset, na_action=na_action)
        name, (dfs, variances) = data_name("var_test", x=x, y=y), _residual_variances([x, y], "var_test")
    else:
        samples = read_samples("var_test", x, y, False, data, subset, na_action)
        if samples.y is None or samples.paired:
            raise PylmValueError('var_test() compares two samples: give x and y, or "y ~ group".')
        samples.check_size(2)
        groups = dict(zip(samples.groups or "xy", (samples.x, samples.y), strict=True))
        sizes, variances = sizes_and_variances(groups)
        name, dfs = samples.name, sizes - 1
    estimate, (df1, df2) = float(variances[0] / variances[1]), dfs.tolist()
    statistic, (below, above) = estimate / ratio, tail_areas(side, conf_level)
    p_value = p_value_of(side, scipy.special.fdtr(df1, df2, statistic), float(f_upper(statistic, df1, df2)))
    lower = estimate * scipy.special.fdtri(df2, df1, below) if below else 0
    upper = estimate / scipy.special.fdtri(df1, df2, above) if above else np.inf
    return HypothesisTest(
        *("F test to compare two variances", name, "F", statistic, p_value, {"num df": df1, "denom df": df2}),
        side,
        estimate=named({"ratio of variances": estimate}),
        null_value=named({"ratio of variances": ratio}),
        conf_int=r_vector([lower, upper]),
        conf_level=conf_level,
    )


def bartlett_test(
    x: Any, g: Any = None, *, data: Any = None, subset: Any = None, na_action: str | None = None
) -> HypothesisTest:
    """Test whether normal samples have the same variance.

    The samples are given as in `kruskal_test`, or `x` is a list of fits.
    """
    members = list((listed_samples(x) or {}).values())
    if len(members) > 1 and isinstance(members[0], Model):
        check_no_formula(g=g, data=data, subset=subset, na_action=na_action)
        name = data_name("bartlett_test", x=x)
        dfs, variances = _residual_variances(members, "bartlett_test")
    else:
        groups, name = read_groups("bartlett_test", x, g, data, subset, na_action)
        sizes, variances = sizes_and_variances(groups)
        dfs = sizes - 1
    df = len(dfs) - 1
    correction = 1 + (np.sum(1 / dfs) - 1 / dfs.sum()) / (3 * df)
    statistic = float(dfs @ np.log(np.average(variances, weights=dfs) / variances) / correction)
    method, p_value = "Bartlett test of homogeneity of variances", float(chisq_upper(statistic, df))
    return HypothesisTest(method, name, "Bartlett's K-squared", statistic, p_value, {"df": df})


def fligner_test(
    x: Any, g: Any = None, *, data: Any = None, subset: Any = None, na_action: str | None = None
) -> HypothesisTest:
    """Test whether samples have the same variance, by the ranks of their distances from their medians.

    The samples are given as in `kruskal_test`.
    """
    groups, name = read_groups("fligner_test", x, g, data, subset, na_action)
    check_finite(*groups.values())
    distances = np.concatenate([np.abs(sample - np.median(sample)) for sample in groups.values()])
    scores = normal_quantile((1 + ranks(distances) / (len(distances) + 1)) / 2)
    method = "Fligner-Killeen test of homogeneity of variances"
    return score_test(scores, groups, method, name, "Fligner-Killeen:med chi-squared")
