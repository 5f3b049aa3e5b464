"""`tidy` with a row for each coefficient."""

from typing import Any

import numpy as np
import pandas as pd

from pylm.broom.verbs import tidier
from pylm.core.model import estimates_of
from pylm.estimatr import RobustModel, RobustSummary
from pylm.lmtest import CoefficientTests
from pylm.methods.coefficients import coefficient_tests
from pylm.models.glm.model import GeneralizedLinearModel
from pylm.models.glm.summary import GlmSummary
from pylm.models.lm.model import LinearModel
from pylm.models.lm.summary import Summary

_COLUMNS, _LIMITS = ["estimate", "std.error", "statistic", "p.value"], ["conf.low", "conf.high"]


def _tidied(table: pd.DataFrame, limits: pd.DataFrame | None) -> pd.DataFrame:
    table = pd.DataFrame(table).set_axis(_COLUMNS, axis=1)
    if limits is not None:
        table[_LIMITS] = np.asarray(limits)
    return table.reset_index(names="term")


@tidier.register
def _tests(x: CoefficientTests, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    return _tidied(x.table, x.confint(level=conf_level) if conf_int else None)


@tidier.register
def _fit(
    x: LinearModel | GeneralizedLinearModel,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
) -> pd.DataFrame:
    estimates = estimates_of(x, "tidy")
    data, values, errors = estimates.data, estimates.values_or_na.T.ravel(), estimates.errors.T.ravel()
    tests = coefficient_tests(values, errors, estimates.df_of())
    limits = x.confint(level=conf_level) if conf_int else None
    table = _tidied(pd.DataFrame(tests, data.column_names * len(estimates.scale)), limits)
    if exponentiate:
        scaled = table.columns.intersection(["estimate", *_LIMITS])
        with np.errstate(all="ignore"):
            table[scaled] = np.exp(table[scaled])
    if data.response_names is not None:
        table.insert(0, "response", np.repeat(data.response_labels, data.n_columns))
    return table


@tidier.register
def _robust(
    x: RobustModel | RobustSummary,
    conf_int: bool = True,
    conf_level: float | None = None,
    exponentiate: bool = False,
) -> pd.DataFrame:
    fit: Any = x.fit if isinstance(x, RobustSummary) else x
    table = _fit(fit, conf_int, 1 - fit.alpha if conf_level is None else conf_level, exponentiate)
    return table.assign(df=fit.df.to_numpy(), outcome=fit.outcome)


@tidier.register
def _summary(x: Summary, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    return _tests(CoefficientTests(x.coefficients, x.df[1], x.fit), conf_int, conf_level)


@tidier.register
def _glm_summary(x: GlmSummary) -> pd.DataFrame:
    return _tidied(x.coefficients, None)
