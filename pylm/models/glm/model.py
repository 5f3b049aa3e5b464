"""`glm`, and the object that it returns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, Self

from pylm.core.arguments import NA_OMIT, NaAction
from pylm.core.call import ModelCall
from pylm.core.data import ModelData
from pylm.core.estimates import Estimates
from pylm.core.model import LinearPredictor, Model, estimates_of, least_squares_of
from pylm.core.results import check_digits
from pylm.errors import listed, warn
from pylm.methods.coefficients import chosen_positions, interval_table, limit_names
from pylm.models.glm.anova import anova
from pylm.models.glm.call import Control, GlmCall
from pylm.models.glm.families import Family, gaussian
from pylm.models.glm.fitting import Fitted, fit_family
from pylm.models.glm.likelihood import GlmLikelihood
from pylm.models.glm.profile import profile_limits
from pylm.models.glm.summary import GlmSummary
from pylm.models.glm.working import ScoringFit
from pylm.models.regression import Regression, check_singular_ok
from pylm.models.summary import SummaryStyle
from pylm.printing.labelled import RMatrix, RVector, r_matrix
from pylm.printing.layout import Part, number_vector
from pylm.printing.numbers import format_number, signif
from pylm.sources.scope import Surroundings


def _separated(fitted: Fitted) -> list[str]:
    return list(compress(fitted.data.column_names, fitted.separation.endless)) if fitted.separation else []


def _remark_on(fitted: Fitted) -> None:
    data, path = fitted.data, fitted.path
    check_singular_ok(data, path.solution.kept)
    if fitted.survey.n_fractional and fitted.family.family == "binomial":
        warn("non-integer #successes in a binomial glm! Give the trials as weights, or use quasibinomial.")
    elif fitted.survey.n_fractional:
        warn("non-integer counts in a poisson glm, which so has no AIC. quasipoisson allows them.")
    if fitted.separation:
        names, n_rows = _separated(fitted), fitted.separation.n_rows
        warn(
            f"{'complete' if n_rows == data.n_counted else 'partial'} separation: {listed(names)} "
            f"{'have' if names[1:] else 'has'} no finite estimate, because the model can fit {n_rows:,} "
            f"row{'s' * (n_rows > 1)} ever more closely. The values and errors shown for "
            f"{'them' if names[1:] else 'it'} only mark where the steps stopped. confint() and the tests of "
            "anova() still hold. Merge levels or drop a term to get estimates."
        )
    elif not path.converged:
        warn(f"algorithm did not converge in {path.n_steps} steps, so these are not the estimates")
    if path.boundary:
        warn(
            "algorithm stopped at boundary value: the likelihood is greatest with some means at the edge of "
            "their range, where standard errors do not hold. confint() gives profile intervals."
        )


class GeneralizedLinearModel(Regression):
    """A fit from `glm`. What R reads with `$` is an attribute, with `_` for `.`.

    Attributes
    ----------
    family : Family
    deviance, null_deviance, aic : float
    df_null, iter : int
    converged : bool
        Whether the coefficients maximise the likelihood.
    separated : list of str
        The coefficients that have no finite estimate. If there are any, `converged` is False.
    boundary : bool
        Whether some fitted means are at the edge of the family's range.
    """

    _kind = "a fit from glm()"
    _summary_class: type[GlmSummary] = GlmSummary

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted.data)
        self._fitted, path = fitted, fitted.path
        self.family, self.control = fitted.family, fitted.control
        self.deviance, self.null_deviance = path.deviance, fitted.null_deviance
        self.iter, self.boundary, self.separated = path.n_steps, path.boundary, _separated(fitted)
        self.converged = bool(path.converged) and not self.separated
        self.df_null, self.aic = self._likelihood.df_null, self._likelihood.aic

    @classmethod
    def of(cls, call: ModelCall, surroundings: Surroundings | None = None) -> Self:
        assert isinstance(call, GlmCall)
        data = ModelData.of(replace(call, start_is_new=False) if call.start_is_new else call, surroundings)
        with data.problem.solving():
            model = cls._fit(data, call)
        _remark_on(model._fitted)
        return model

    @classmethod
    def _fit(cls, data: ModelData, call: GlmCall) -> Self:
        return cls(fit_family(data, call.family, call.start))

    @cached_property
    def _working(self) -> ScoringFit:
        fitted, path = self._fitted, self._fitted.path
        df = self._data.n_counted - path.solution.rank
        scale = 1.0 if self.family.dispersion == 1 else fitted.pearson / df if df else math.nan
        return ScoringFit(self._data, path.solution, self.family, path.weighed_at, scale)

    @cached_property
    def _estimates(self) -> Estimates:
        fit = self._working
        df = math.inf if self.family.dispersion == 1 else fit.df_residual
        return Estimates(self._data, self._fitted.path.solution, fit.root, fit.dispersion[None], df)

    @cached_property
    def _likelihood(self) -> GlmLikelihood:
        return GlmLikelihood(self._fitted, self._working)

    @property
    def _predictor(self) -> LinearPredictor:
        fitted = partial(getattr, self._working, "linear_predictors")
        return LinearPredictor(self._estimates, fitted, self._working.dispersion, self.family.link_function)

    @property
    def linear_predictors(self) -> RVector:
        """The fitted values on the scale of the link, offset included."""
        return self._data.labelled(self._working.linear_predictors, padded=False)

    @property
    def prior_weights(self) -> RVector:
        """The weights that were given, times the trials of a response with two columns."""
        return self._data.labelled(self._data.weights_or_ones, padded=False)

    @property
    def y(self) -> RVector:
        """The response, which for the binomial families is the share of successes."""
        return self._data.labelled(self._data.response, padded=False)

    def summary(
        self,
        dispersion: float | None = None,
        correlation: bool = False,
        symbolic_cor: bool = False,
        *,
        digits: int = 4,
        signif_stars: bool = True,
        show_residuals: bool = False,
    ) -> GlmSummary:
        """R's summary of the fit.

        Parameters
        ----------
        dispersion : float
            A known dispersion, which gives z tests.
        correlation, symbolic_cor : bool
            Print the correlations of the coefficients, as numbers or as symbols.
        digits : int
        signif_stars : bool
        show_residuals : bool
            Print the quartiles of the deviance residuals.
        """
        digits = check_digits(digits)
        style = SummaryStyle(correlation, symbolic_cor, digits, signif_stars, show_residuals=show_residuals)
        return self._summary_class(self, dispersion, style)

    anova = anova

    def confint(self, parm: Any = None, level: float = 0.95) -> RMatrix:
        """Profile-likelihood intervals for all coefficients, or those that `parm` names or counts from 0.

        A coefficient with no finite estimate has an infinite limit. `confint_default` gives Wald intervals.
        """
        names, headers = self._data.column_names, limit_names(level)
        columns = chosen_positions(parm, names, "parm")
        limits = profile_limits(self._fitted, self._estimates, columns, level)
        return r_matrix(limits, [names[column] for column in columns], headers)

    def printout(self) -> list[Part]:
        data = self._data
        table: list[Part] = ["No coefficients", ""]
        if data.n_columns:
            table = [
                "Coefficients:",
                number_vector(data.column_names, self._estimates.values_or_na, 4, gap=2),
            ]
        null, residual, aic = (
            format_number(own if math.isnan(own) else float(signif(own, 4)))
            for own in (self.null_deviance, self.deviance, self.aic)
        )
        return [
            *("", "Call:  " + "\n".join(data.call_lines), "", *table, ""),
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual",
            *([f"  ({data.omitted_note})"] if data.n_omitted else []),
            f"Null Deviance:\t    {null} ",
            f"Residual Deviance: {residual} \tAIC: {aic}",
        ]


def glm(
    formula: str,
    family: Family | Callable[[], Family] | str | None = None,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: NaAction = NA_OMIT,
    start: Any = None,
    offset: Any = None,
    control: Control | Mapping[str, float] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
    *,
    singular_ok: bool = True,
    epsilon: float | None = None,
    maxit: int | None = None,
    trace: bool | None = None,
) -> GeneralizedLinearModel:
    """Fit a generalised linear model by maximum likelihood, as R does.

    Parameters
    ----------
    formula : str
        An R formula, such as "y ~ x + log(z) * group".
    family : family or str
        Such as `binomial`, `binomial("probit")` or "binomial". By default `gaussian`.
    data, weights, subset, na_action, offset, contrasts, env, singular_ok
        As for `lm`. For a binomial share, the weights are the trials.
    start : array
        A first value for each coefficient. It is seldom needed: where R asks for one, pylm finds one.
    control : dict, or from `glm_control`
        Its `epsilon`, `maxit` and `trace` can also be given directly.

    Examples
    --------
    >>> from pylm import binomial, data
    >>> glm("am ~ wt", binomial, data("mtcars")).coefficients.round(3).tolist()
    [12.04, -4.024]
    """
    arguments = {"family": family, "data": data, "weights": weights, "subset": subset, "na_action": na_action}
    arguments |= {"start": start, "offset": offset, "control": control, "contrasts": contrasts}
    arguments |= {"singular_ok": singular_ok, "epsilon": epsilon, "maxit": maxit, "trace": trace}
    call = GlmCall.of(formula, arguments, "glm", env)
    return GeneralizedLinearModel.of(call, call.surroundings())


def fitting_of(fit: GeneralizedLinearModel) -> Fitted:
    """What the fitter found, with the steps that it took."""
    return fit._fitted


def family(object: Model) -> Family:
    """The family of a fit, which for `lm` is `gaussian()`."""
    if isinstance(object, GeneralizedLinearModel):
        return object.family
    least_squares_of(object, "family")
    return gaussian()


def confint_default(object: Model, parm: Any = None, level: float = 0.95) -> RMatrix:
    """Wald intervals: each estimate, plus and minus a normal quantile times its standard error."""
    estimates = estimates_of(object, "confint_default")
    values, errors = estimates.values_or_na.T.ravel(), estimates.errors.T.ravel()
    return interval_table(estimates.stacked_names, values, errors, math.inf, level, parm)
