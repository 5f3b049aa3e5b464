"""Durbin-Watson statistics at several lags, with p-values from the bootstrap."""

from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from pylm.car.common import check_error_variance, simulated_residuals
from pylm.core.model import Model, least_squares_of
from pylm.errors import PylmTypeError, PylmValueError, match_arg, whole_number
from pylm.printing.labelled import RMatrix, RVector, r_vector
from pylm.printing.layout import Part, Printable, number_grid
from pylm.rlang.random import RStream, shared_stream

_RELATIONS = {"two.sided": "!=", "positive": ">", "negative": "<"}
_DEFAULT_SEED = 1


@dataclass(frozen=True, eq=False, repr=False)
class DurbinWatson(Printable):
    """The autocorrelation `r`, the statistic `dw` and its `p`: numbers for one lag, and else vectors."""

    table: RMatrix
    alternative: str

    def _column(self, name: str) -> Any:
        if name not in self.table:
            return None
        values = self.table[name].to_numpy(copy=True)
        return values.item() if len(values) == 1 else r_vector(values)

    @property
    def r(self) -> float | RVector:
        return self._column("Autocorrelation")

    @property
    def dw(self) -> float | RVector:
        return self._column("D-W Statistic")

    @property
    def p(self) -> float | RVector | None:
        return self._column("p-value")

    def printout(self) -> list[Part]:
        table, subject = self.table, "rho[lag]" if len(self.table) > 1 else "rho"
        grid = number_grid([""] * len(table), table.columns, table)
        return [grid, f" Alternative hypothesis: {subject} {_RELATIONS[self.alternative]} 0"]


def _statistics(residuals: np.ndarray, lags: range) -> np.ndarray:
    changes = [np.square(residuals[..., lag:] - residuals[..., :-lag]).sum(axis=-1) for lag in lags]
    return np.transpose(changes / np.square(residuals).sum(axis=-1))


def _lags(max_lag: int, n_rows: int) -> range:
    if whole_number(max_lag, "max_lag", 1) >= n_rows:
        raise PylmValueError(f"max_lag must be less than the number of residuals, {n_rows:,}.")
    return range(1, int(max_lag) + 1)


@overload
def durbinWatsonTest(
    model: Model,
    max_lag: int = 1,
    simulate: bool = True,
    reps: int = 1000,
    method: Literal["resample", "normal"] = "resample",
    alternative: Literal["two.sided", "positive", "negative"] = "two.sided",
    *,
    seed: int | None = None,
) -> DurbinWatson: ...
@overload
def durbinWatsonTest(model: pd.Series | np.ndarray | list[float], max_lag: int = 1) -> RVector: ...
def durbinWatsonTest(
    model: Any,
    max_lag: int = 1,
    simulate: bool = True,
    reps: int = 1000,
    method: Literal["resample", "normal"] = "resample",
    alternative: Literal["two.sided", "positive", "negative"] = "two.sided",
    *,
    seed: int | None = None,
) -> DurbinWatson | RVector:
    """Test for autocorrelation of the weighted residuals, in the order of the rows.

    Parameters
    ----------
    model : fit or residuals
        Residuals get the statistics alone.
    simulate, reps, method
        The p-values come from `reps` sets of errors: the residuals resampled, or normal ones.
    alternative : {"two.sided", "positive", "negative"}
        With several lags, only "two.sided".
    seed : int
        It gives R's p-values after `set.seed(seed)`. By default the draws follow `set_seed` if that
        has been called, and otherwise are those of seed 1, so that a result can always be repeated.

    Examples
    --------
    >>> from pylm import data, lm
    >>> round(durbinWatsonTest(lm("mpg ~ wt + hp", data("mtcars"))).dw, 4)
    1.3624
    """
    if isinstance(model, pd.Series | np.ndarray | list):
        if (simulate, reps, method, alternative, seed) != (True, 1000, "resample", "two.sided", None):
            raise PylmTypeError("Residuals have no p-values, and take only max_lag. Pass the fit instead.")
        values = np.asarray(model)
        if values.ndim != 1 or values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise PylmValueError("The residuals must be one column of numbers, with none missing.")
        return r_vector(_statistics(values.astype(float), _lags(max_lag, len(values))))
    fit = least_squares_of(model, "durbinWatsonTest", one_response=True)
    check_error_variance(fit)
    residuals = fit.weighted_residuals[0, fit.data.is_counted]
    count, lags = len(residuals), _lags(max_lag, len(residuals))
    is_normal = match_arg("method", method, ("resample", "normal")) == "normal"
    side = match_arg("alternative", alternative, list(_RELATIONS))
    if len(lags) > 1 and side != "two.sided":
        raise PylmValueError("With several lags the tests are two-sided. Leave out alternative, or max_lag.")
    observed = _statistics(residuals, lags)
    correlations = [residuals[lag:] @ residuals[:-lag] / (residuals @ residuals) for lag in lags]
    columns = {"lag": lags, "Autocorrelation": correlations, "D-W Statistic": observed}
    if simulate:
        stream = shared_stream()
        if seed is not None or not stream.is_seeded:
            stream = RStream(_DEFAULT_SEED if seed is None else seed)
        draw = stream.rnorm if is_normal else lambda size: residuals[stream.positions(count, size, True)]
        batches = simulated_residuals(fit, draw, whole_number(reps, "reps", 1))
        with np.errstate(all="ignore"):
            simulated = np.vstack([_statistics(own[:, fit.data.is_counted], lags) for own in batches])
        # With one residual degree of freedom, every sample gives the observed statistic but for rounding.
        tails = {
            "positive": (~(simulated > observed * (1 + 1e-10))).mean(axis=0),
            "negative": (~(simulated < observed * (1 - 1e-10))).mean(axis=0),
        }
        columns["p-value"] = tails.get(side, np.minimum(1, 2 * np.minimum(*tails.values())))
    return DurbinWatson(RMatrix(columns), side)
