"""The numbers in one model's column, with the standard errors and p-values that were asked for."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd

from pylm.core.deviance import deviances_or_none
from pylm.core.distributions import t_two_sided
from pylm.core.model import Model, estimates_of
from pylm.errors import PylmTypeError, PylmValueError
from pylm.methods.coefficients import interval_table, numbered
from pylm.methods.likelihood import AIC, BIC, logLik
from pylm.methods.wald import Covariance, RobustEstimates, coefficient_places, read_covariance
from pylm.models.lm.summary import summarise
from pylm.rlang.deparse import deparse

_KINDS = {
    ("binomial", "logit"): "logistic",
    ("binomial", "probit"): "probit",
    ("poisson", "log"): "Poisson",
    ("gaussian", "identity"): "normal",
    ("Gamma", "inverse"): "gamma",
}


def _is_vector(given: Any) -> bool:
    return isinstance(given, Mapping) or (not isinstance(given, Covariance) and np.ndim(given) == 1)


class ModelColumn:
    """`se` and `p` are a user's, or None, and `number` names the model in messages."""

    def __init__(self, fit: Model, number: str, se: Any, p: Any) -> None:
        self.fit, self.number, self._se = fit, number, se
        self.estimates = estimates = estimates_of(fit, "stargazer", one_response=True)
        self._deviances = deviances_or_none(fit)
        self.separated: list[str] = getattr(fit, "separated", [])
        if isinstance(se, str):
            from pylm.sandwich import vcovHC

            se = partial(vcovHC, type=cast(Any, se))
        se, p = (given(fit) if callable(given) else given for given in (se, p))
        self._covariance = None
        if _is_vector(se):
            self._errors = self._in_order(se, "se", math.inf)
        else:
            self._covariance = read_covariance(fit, se, "stargazer", f"se for model {number}")
            self._errors = self._covariance.errors
        self._p_values = None if p is None else self._in_order(p, "p", 1)
        self.is_robust = isinstance(estimates, RobustEstimates)

    def _in_order(self, given: Any, name: str, most: float) -> np.ndarray:
        name = f"{name} for model {self.number}"
        if not _is_vector(given) or (values := pd.Series(given)).dtype.kind not in "fiu":
            raise PylmTypeError(f"{name} must be a number for each coefficient.")
        if (values < 0).any() or (values > most).any():
            raise PylmValueError(f"{name} has a negative number{' or one above 1' * (most == 1)}.")
        places = coefficient_places(self.estimates, values.index, name)
        found = np.full(len(places), np.nan)
        found[places >= 0] = values.to_numpy(float, na_value=np.nan)[places[places >= 0]]
        return found

    def table(self, level: float, t_auto: bool, p_auto: bool) -> pd.DataFrame:
        """The columns of a summary, then Wald limits. `t_auto` and `p_auto` make the tests follow `se`."""
        estimates, errors = self.estimates, self._errors
        names, values, own_df = estimates.stacked_names, estimates.values_or_na[:, 0], estimates.df_of()
        df = math.inf if self._deviances and self._se is not None else own_df  # as coeftest has it
        with np.errstate(all="ignore"):
            t, own_t = values / errors, values / estimates.errors[:, 0]
        p_values = t_two_sided(t, df) if p_auto else t_two_sided(own_t, own_df)
        limits = interval_table(names, values, errors, df, level)
        numbers = np.column_stack([values, errors, t if t_auto else own_t, p_values, limits])
        numbers[pd.Index(names).isin(self.separated), 1:] = np.nan
        if self._p_values is not None:
            numbers[:, 3] = self._p_values
        return pd.DataFrame(
            numbers, numbered(names), ["Estimate", "Std. Error", "t value", "Pr(>|t|)", "lwr", "upr"]
        )

    @property
    def kind(self) -> tuple[str, str]:
        """The two lines that name the kind of model."""
        if self._deviances is None:
            return "OLS", ""
        family, link = self._deviances.family.family, self._deviances.family.link
        if hasattr(self.fit, "theta"):
            return "negative", "binomial" if link == "log" else f"binomial, link = {link}"
        return (
            (_KINDS[family, link], "") if (family, link) in _KINDS else (f"glm: {family}", f"link = {link}")
        )

    @property
    def errors_note(self) -> str:
        """What the errors are, if that is known and they are not the usual ones."""
        n_clusters = self._covariance and self._covariance.n_clusters
        if isinstance(self._se, str):
            return f"{self._se} standard errors"
        if self._se is not None:
            return f"Clustered standard errors ({n_clusters:,} clusters)" if n_clusters else ""
        own = self.estimates
        if not isinstance(own, RobustEstimates) or own.se_type == "classical":
            return ""
        note = f"{'Stata' if own.se_type == 'stata' else own.se_type} standard errors"
        if not n_clusters:
            return note
        return f"{note} by {deparse(own.data.call.shown['clusters'])} ({n_clusters:,} clusters)"

    @property
    def usual_statistics(self) -> tuple[str, ...]:
        return ("n", "ll", "theta", "aic") if self._deviances else ("n", "rsq", "adj.rsq", "ser", "f")

    @cached_property
    def _summary(self) -> Any:
        return self.fit if self.is_robust else summarise(self.fit)

    def _f_test(self) -> tuple[float, ...]:
        """Under the covariance shown. Bare standard errors allow no joint test, so they keep the fit's."""
        if self._se is None or self._covariance is None:
            return () if self._summary.fstatistic is None else tuple(self._summary.fstatistic)
        return self._covariance.test_of_all_terms()

    def statistic(self, code: str) -> tuple[float, ...]:
        """The value, then its degrees of freedom or its error. Empty if this model has none."""
        fit: Any = self.fit
        df = self.estimates.df_residual
        known: dict[str, Callable[[], tuple[float, ...]]] = {"n": lambda: (self.estimates.data.n_counted,)}
        if not self.is_robust:
            known |= {"ll": lambda: (logLik(fit),), "aic": lambda: (AIC(fit),), "bic": lambda: (BIC(fit),)}
        if hasattr(fit, "theta"):
            known["theta"] = lambda: (fit.theta, fit.SE_theta)
        if self._deviances:
            known["res.dev"] = lambda: (fit.deviance, df)
            known["null.dev"] = lambda: (fit.null_deviance, fit.df_null)
        else:
            known["rsq"] = lambda: (self._summary.r_squared,)
            known["adj.rsq"] = lambda: (self._summary.adj_r_squared,)
            known["ser"] = lambda: (fit.res_var**0.5 if self.is_robust else self._summary.sigma, df)
            known["f"] = self._f_test
        found = known[code]() if code in known else ()
        return () if found and math.isnan(found[0]) else found


def transformed(table: pd.DataFrame, function: Callable[[float], float]) -> pd.DataFrame:
    """Estimates and limits on another scale, with errors by the delta method. The tests do not change."""

    def one(value: float) -> float:
        with suppress(ArithmeticError, ValueError):  # as math.log and math.exp raise
            return math.nan if math.isnan(value) else function(value)
        return math.nan

    values, errors, _, _, low, high = table.to_numpy().T
    applied = np.vectorize(one, otypes=[float])
    with np.errstate(all="ignore"):
        step = 1e-5 * np.clip(errors, 1e-3 * np.abs(values), np.maximum(1, np.abs(values)))
        slopes = (applied(values + step) - applied(values - step)) / (2 * step)
        # The ends of an interval carry over only if the function keeps one direction between them.
        along = applied(np.linspace(low, high, 17))
        rises, falls = (along[1:] >= along[:-1]).all(axis=0), (along[1:] <= along[:-1]).all(axis=0)
        limits = np.where(rises | falls, np.sort(along[[0, -1]], axis=0), np.nan)
        changed = {"Estimate": applied(values), "Std. Error": np.abs(slopes) * errors}
    return table.assign(**changed, lwr=limits[0], upr=limits[1])
