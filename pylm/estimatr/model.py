"""`lm_robust`, and the object that it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np

from pylm.core.arguments import Readers
from pylm.core.call import ModelCall
from pylm.core.model import LinearPredictor, Model, data_of, estimates_of, least_squares_of, predictor_of
from pylm.core.results import check_digits
from pylm.errors import PylmTypeError, PylmValueError, check_level, match_arg, user_frame
from pylm.estimatr.estimates import robust_estimates
from pylm.estimatr.summary import COLUMNS, RobustSummary
from pylm.formulas.terms import terms_of
from pylm.methods.coefficients import coefficient_tests, coefficients_of, covariance_of, wald_intervals
from pylm.methods.predict.values import predict
from pylm.methods.wald import RobustEstimates, read_covariance
from pylm.models.lm.model import LinearModel
from pylm.printing.labelled import RMatrix, RVector, r_matrix, r_vector
from pylm.printing.layout import Part
from pylm.printing.numbers import NA
from pylm.rlang import syntax
from pylm.sources.scope import Surroundings

SeType = Literal["HC0", "HC1", "HC2", "HC3", "classical", "CR0", "CR2", "stata"]


def _se_type(value: Any) -> tuple[str, syntax.Expr]:
    chosen = match_arg("se_type", value, get_args(SeType))
    return chosen, syntax.Literal(chosen, "character")


def _alpha(value: Any) -> tuple[float, syntax.Expr]:
    check_level(value, "alpha")
    return float(value), syntax.Literal(float(value))


@dataclass(frozen=True, eq=False)
class RobustCall(ModelCall):
    clusters: syntax.Expr | None = None
    se_type: str | None = None
    alpha: float = 0.05
    package: str | None = None

    ARGUMENTS: ClassVar[tuple[str, ...]] = ("data", "weights", "subset", "clusters", "se_type", "alpha")
    N_POSITIONAL: ClassVar[int] = 4
    ROW_ARGUMENTS: ClassVar[tuple[str, ...]] = ("weights", "subset", "clusters")
    READERS: ClassVar[Readers] = {"se_type": _se_type, "alpha": _alpha}

    @property
    def call(self) -> syntax.Call:
        call = super().call
        named = (replace(own, name="se_type") if own.name == "se.type" else own for own in call.arguments)
        return replace(call, arguments=tuple(named), package=self.package)

    def with_arguments(self, arguments: Mapping[str, Any], function: str) -> Self:
        call = super().with_arguments(arguments, function)
        return replace(call, terms=terms_of(call.terms.formula)) if "clusters" in arguments else call

    def chosen_type(self) -> str:
        if self.clusters is None:
            if self.se_type in ("CR0", "CR2"):
                raise PylmValueError(f'se_type="{self.se_type}" needs clusters=. Without them, use "HC2".')
            return "HC1" if self.se_type == "stata" else self.se_type or "HC2"
        if self.se_type not in (None, "CR0", "CR2", "stata"):
            raise PylmValueError(f'With clusters, se_type is "CR2", "CR0" or "stata", not "{self.se_type}".')
        return self.se_type or "CR2"

    def with_clusters_as_variable(self) -> Self:
        """A variable that is in no term is kept with the fit, and takes out the rows that lack it."""
        clusters = self.clusters
        if isinstance(clusters, syntax.Chain) and set(clusters.operators) & {"+", ":", "*"}:
            raise PylmValueError(
                "lm_robust() clusters in one way. For each combination of two variables write "
                '"interaction(a, b)", and for two ways use lm() and sandwich.vcovCL(fit, "~ a + b").'
            )
        if clusters is None or clusters in self.terms.variables:
            return self
        return replace(self, terms=replace(self.terms, variables=(*self.terms.variables, clusters)))


def _column(position: int, meaning: str) -> Any:
    return property(lambda self: self._table.iloc[:, position].rename(None), doc=meaning)


class RobustModel(Model):
    """A fit from `lm_robust`. What R reads with `$` is an attribute, with `_` for `.`.

    It has no likelihood and no working fit, so whatever would use classical errors refuses it.

    Attributes
    ----------
    se_type : str
    nclusters : int or None
    alpha, res_var, tss, r_squared, adj_r_squared : float
    nobs, k, rank, df_residual : int
    weighted, clustered : bool
    outcome : str
    """

    _kind = "a fit from lm_robust()"

    def __init__(self, plain: LinearModel, se_type: str, alpha: float, clusters: syntax.Expr | None) -> None:
        super().__init__(data := data_of(plain, "lm_robust", one_response=True))
        fit = least_squares_of(plain, "lm_robust")
        self._plain = plain
        self._robust = robust_estimates(fit, estimates_of(plain, "lm_robust"), se_type, clusters)
        self.se_type, self.alpha, self.nclusters = se_type, alpha, self._robust.n_clusters
        self.weighted, self.clustered = data.is_weighted, self.nclusters is not None
        self.nobs, self.k = data.n_counted, data.n_columns
        self.rank, self.df_residual = fit.rank, fit.df_residual
        self.outcome, self.res_var = data.terms.frame_labels[0], float(fit.dispersion[0])
        explained = float(fit.explained_squares(data.terms.intercept)[0])
        self.tss = explained + float(fit.rss[0])
        self.r_squared = explained / (self.tss or np.nan)
        growth = (self.nobs - data.terms.intercept) / (self.df_residual or np.nan)
        self.adj_r_squared = 1 - (1 - self.r_squared) * growth

    @classmethod
    def of(cls, call: ModelCall, surroundings: Surroundings | None = None) -> Self:
        assert isinstance(call, RobustCall)
        se_type = call.chosen_type()
        plain = LinearModel.of(call.with_clusters_as_variable(), surroundings)
        return cls(plain, se_type, call.alpha, call.clusters)

    @property
    def _estimates(self) -> RobustEstimates:
        return self._robust

    @property
    def _predictor(self) -> LinearPredictor:
        return replace(predictor_of(self._plain, "predict"), estimates=self._robust)

    @cached_property
    def _table(self) -> RMatrix:
        estimates = self._robust
        values, errors = estimates.values_or_na[:, 0], estimates.errors[:, 0]
        df = np.where(np.isnan(errors if self.se_type == "CR2" else values), NA, estimates.df_of())
        numbers = np.column_stack([coefficient_tests(values, errors, df), self.confint(), df])
        return r_matrix(np.where(np.isnan(numbers), NA, numbers), estimates.stacked_names, COLUMNS)

    std_error: RVector = _column(1, "The robust standard errors.")
    statistic: RVector = _column(2, "The t values.")
    p_value: RVector = _column(3, "The two-sided p-values.")
    conf_low: RVector = _column(4, "The lower limits at `1 - alpha`.")
    conf_high: RVector = _column(5, "The upper limits at `1 - alpha`.")
    df: RVector = _column(6, "Each coefficient's degrees of freedom.")

    @property
    def coefficients(self) -> RVector:
        """NaN where aliased."""
        return coefficients_of(self._robust)

    coef = coefficients

    @property
    def term(self) -> list[str]:
        """The names of the coefficients."""
        return self._robust.stacked_names

    @property
    def vcov(self) -> RMatrix:
        """The robust covariance."""
        return covariance_of(self._robust)

    @property
    def fitted_values(self) -> RVector:
        return self._plain.fitted_values

    @property
    def residuals(self) -> RVector:
        return self._plain.residuals

    @property
    def fstatistic(self) -> RVector | None:
        """The robust test of all terms: `value`, `numdf` and `dendf`. NaN if it cannot be made."""
        return None if self._overall is None else self._overall.copy()

    @cached_property
    def _overall(self) -> RVector | None:
        if not (count := self.rank - self.terms.intercept):
            return None
        if self.se_type == "classical":
            value = self.tss * self.r_squared / count / (self.res_var or np.nan)
        else:
            value = read_covariance(self, None, "summary").test_of_all_terms()[0]
        return r_vector([value, count, self._robust.df], ["value", "numdf", "dendf"])

    predict = predict

    def confint(self, parm: Any = None, level: float | None = None) -> RMatrix:
        """Intervals at `level`, by default `1 - alpha`, each with its own degrees of freedom."""
        return wald_intervals(self, parm, 1 - self.alpha if level is None else level)

    def summary(self, digits: int = 4) -> RobustSummary:
        """R's summary, whose `coefficients` has the limits and the degrees of freedom too."""
        return RobustSummary(self, self._table.copy(), self._data.call_lines, check_digits(digits))

    def printout(self) -> list[Part]:
        return self._table.printout()


def lm_robust(
    formula: str,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    clusters: Any = None,
    *,
    se_type: SeType | None = None,
    alpha: float | None = None,
    fixed_effects: None = None,
    env: Mapping[str, Any] | None = None,
) -> RobustModel:
    """Fit by least squares, with robust errors that every later test, interval and table uses.

    Parameters
    ----------
    formula, data, weights, subset, env
        As for `lm`.
    clusters : R text or array
        One variable, such as "firm". Rows in which it is missing are left out.
    se_type : str
        Without clusters "HC2" (the default), "HC0", "HC1" or "stata", "HC3" or "classical". With
        them "CR2" (the default, with Satterthwaite's degrees of freedom), "CR0" or "stata".
    alpha : float
        One less the level of the intervals, 0.05 by default.
    fixed_effects
        Not supported. Add `factor(firm)` to the formula, which is as quick.

    Examples
    --------
    >>> from pylm import data
    >>> lm_robust("mpg ~ wt", data("mtcars"), clusters="carb").df.round(2).tolist()
    [2.22, 2.15]
    """
    if fixed_effects is not None:
        raise PylmTypeError(
            "lm_robust() has no fixed_effects. Add them to the formula, as in + factor(firm)."
        )
    arguments = {"data": data, "weights": weights, "subset": subset, "clusters": clusters}
    call = RobustCall.of(formula, arguments | {"se_type": se_type, "alpha": alpha}, "lm_robust", env)
    # R's Call line names the package if the user had to.
    caller = user_frame()[0]
    is_imported = "lm_robust" in caller.f_globals or "lm_robust" in caller.f_locals
    return RobustModel.of(replace(call, package=None if is_imported else "estimatr"), call.surroundings())
