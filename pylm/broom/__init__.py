"""R's broom package: results as DataFrames with fixed column names."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pylm.car.hypothesis import LinearHypothesis
from pylm.core.alignment import Alignment
from pylm.core.distributions import f_upper
from pylm.core.fit import Fit
from pylm.core.fit_argument import require_fit
from pylm.core.results import AnovaTable, HypothesisTest
from pylm.design.frame import evaluate_variable
from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, match_arg
from pylm.lmtest.coefficients import CoefficientTests, coeftest
from pylm.methods.frames import model_frame
from pylm.methods.influence.measures import Diagnostics
from pylm.methods.likelihood import AIC, BIC, logLik
from pylm.methods.predict.values import predict
from pylm.models.aov.model import AnovaModel
from pylm.models.aov.tukey import TukeyIntervals
from pylm.models.lm.summary import Summary, summarise
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.syntax import variable_names
from pylm.rlang.values import doubles
from pylm.sources.columns import to_column
from pylm.sources.frames import Table
from pylm.sources.opening import open_data
from pylm.sources.partitions import Partitions
from pylm.sources.scope import Variables

__all__ = ["augment", "glance", "tidy"]

_ANOVA_COLUMNS = {
    **{"Df": "df", "Res.Df": "df.residual", "#Df": "X.Df", "RSS": "rss", "Mean Sq": "meansq"},
    **dict.fromkeys(("Sum Sq", "Sum of Sq"), "sumsq"),
    **dict.fromkeys(("F", "F value", "Chisq"), "statistic"),
}
Tidier = Callable[..., pd.DataFrame]


def _tidy_coefficients(x: CoefficientTests, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    table = pd.DataFrame(x.table).set_axis(["estimate", "std.error", "statistic", "p.value"], axis=1)
    if conf_int:
        table[["conf.low", "conf.high"]] = x.confint(level=conf_level).to_numpy()
    return table.reset_index(names="term")


def _tidy_fit(
    x: Fit, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
) -> pd.DataFrame:
    table = _tidy_coefficients(coeftest(x), conf_int, conf_level)
    if exponentiate:
        scaled = table.columns.intersection(["estimate", "conf.low", "conf.high"])
        table[scaled] = np.exp(table[scaled])
    if x.response_names is not None:
        table["term"] = x.design.column_names * len(x.response_names)
        table.insert(0, "response", np.repeat(x._data.response_labels, x.problem.n_columns))
    return table


def _tidy_summary(x: Summary, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    return _tidy_coefficients(
        CoefficientTests(x.coefficients, x.fit.df_residual, x.fit), conf_int, conf_level
    )


def _tidy_aov(x: AnovaModel, intercept: bool = False) -> pd.DataFrame:
    x.require_one_response("tidy() of an aov")
    return _tidy_anova(x.summary(intercept))


def _renamed(x: AnovaTable) -> pd.DataFrame:
    def name_of(column: str) -> str:
        return "p.value" if column.startswith("Pr(") else _ANOVA_COLUMNS.get(column, column.replace(" ", "."))

    return x.table.rename(columns=name_of)


def _tidy_anova(x: AnovaTable) -> pd.DataFrame:
    table, heading = _renamed(x), "\n".join(x.heading)
    if heading.startswith("Levene"):
        return table.iloc[:1][["statistic", "p.value", "df"]].assign(**{"df.residual": table["df"].iloc[1]})
    # A long formula goes on in indented lines.
    models = re.findall(r"^Model +\d+: (.*)", heading.replace("\n    ", ""), re.MULTILINE)
    table.insert(
        0, "term", models if len(models) == len(table) else [str(row).strip() for row in table.index]
    )
    return table


def _sides(equation: str) -> tuple[str, float]:
    """An equation that is shown as it was typed may have no number on its right."""
    left, _, right = equation.rpartition("=")
    with suppress(ValueError):
        return left.strip(), float(right.replace(" ", ""))
    return equation, 0.0


def _tidy_hypothesis(x: LinearHypothesis) -> pd.DataFrame:
    terms, constants = zip(*map(_sides, x.value.index), strict=True)
    columns = {
        "term": terms,
        "null.value": constants,
        "estimate": x.value.to_numpy(),
        "std.error": np.sqrt(np.diag(x.vcov)),
    }
    test = _renamed(x).iloc[1]
    return pd.DataFrame(columns | dict(test.iloc[-2:]) | dict(test.iloc[:-2]))


def _tidy_test(x: HypothesisTest) -> pd.DataFrame:
    several = len(x.parameters) > 1
    row: dict[str, Any] = {
        **(x.parameters if several else {}),
        "statistic": x.statistic,
        "p.value": x.p_value,
    }
    if len(x.parameters) == 1:
        [row["parameter"]] = x.parameters.values()
    return pd.DataFrame(
        [row | {"method": x.method} | ({"alternative": x.alternative} if x.alternative else {})]
    )


def _tidy_tukey(x: TukeyIntervals) -> pd.DataFrame:
    table = pd.concat(x.tables, names=["term", "contrast"])
    table.columns = ["estimate", "conf.low", "conf.high", "adj.p.value"]
    table.insert(0, "null.value", 0.0)
    return table.reset_index()


def _glance_summary(x: Summary) -> pd.DataFrame:
    fit, found = x.fit, x.fstatistic
    statistic, df = (np.nan, np.nan) if found is None else found.iloc[:2]
    row = {
        **{"r.squared": x.r_squared, "adj.r.squared": x.adj_r_squared, "sigma": x.sigma},
        **{"statistic": statistic, "p.value": f_upper(statistic, df, fit.df_residual), "df": df},
        **{"df.residual": fit.df_residual, "nobs": fit.tally.n_weighted_rows},
    }
    return pd.DataFrame([row])


def _likelihoods(fit: Fit) -> dict[str, float]:
    likelihood = logLik(fit)
    return {"logLik": float(likelihood), "AIC": AIC(likelihood), "BIC": BIC(likelihood)}


def _glance_fit(x: Fit) -> pd.DataFrame:
    x.require_one_response("glance()")
    table, more = _glance_summary(summarise(x)), _likelihoods(x) | {"deviance": x.solution.rss[0]}
    return pd.concat([table.iloc[:, :-2], pd.DataFrame([more]), table.iloc[:, -2:]], axis=1)


def _glance_aov(x: AnovaModel) -> pd.DataFrame:
    return _glance_fit(x)[["logLik", "AIC", "BIC", "deviance", "nobs", "r.squared"]]


def _glance_coefficients(x: CoefficientTests) -> pd.DataFrame:
    if x.saved or not isinstance(x.object, Fit):
        return glance(x.object)
    return pd.DataFrame([_likelihoods(x.object) | {"nobs": x.object.tally.n_weighted_rows}])


def _glance_anova(x: AnovaTable) -> pd.DataFrame:
    table = _renamed(x).rename(columns={"rss": "deviance"})
    if "df.residual" not in table:
        raise PylmValueError("glance() takes a comparison of models. For this table, use tidy().")
    return table.filter(["deviance", "df.residual"]).iloc[[table["df.residual"].argmin()]]


_TIDIERS: dict[type, Tidier] = {
    Fit: _tidy_fit,
    Summary: _tidy_summary,
    AnovaModel: _tidy_aov,
    AnovaTable: _tidy_anova,
    LinearHypothesis: _tidy_hypothesis,
    HypothesisTest: _tidy_test,
    CoefficientTests: _tidy_coefficients,
    TukeyIntervals: _tidy_tukey,
}
_GLANCERS: dict[type, Tidier] = {
    Fit: _glance_fit,
    Summary: _glance_summary,
    AnovaModel: _glance_aov,
    AnovaTable: _glance_anova,
    HypothesisTest: _tidy_test,
    CoefficientTests: _glance_coefficients,
}


def _dispatch(
    verb: str, methods: dict[type, Tidier], x: Any, *arguments: Any, **options: Any
) -> pd.DataFrame:
    kind = type(x).__name__
    method = next((methods[base] for base in type(x).__mro__ if base in methods), None)
    if method is None:
        raise PylmTypeError(f"{verb}() takes a fit, a summary, an ANOVA table or a test, not {kind}.")
    _, *accepted = inspect.signature(method).parameters
    unknown = [name for name in options if name not in accepted[len(arguments) :]]
    if unknown or len(arguments) > len(accepted):
        hint = did_you_mean(unknown[0], accepted) if unknown else ""
        raise PylmTypeError(f"{verb}() of {kind} takes {', '.join(accepted) or 'no options'}.{hint}")
    return method(x, *arguments, **options).reset_index(drop=True)


def tidy(x: Any, *arguments: Any, **options: Any) -> pd.DataFrame:
    """A row for each coefficient, term, comparison or test.

    Parameters
    ----------
    x : fit, summary, ANOVA table, test, or the result of `coeftest` or `TukeyHSD`
    conf_int, conf_level
        For coefficients: add the columns conf.low and conf.high.
    exponentiate : bool
        For a fit from `lm`: exponentiate the estimates and their limits.
    intercept : bool
        For a fit from `aov`: give the intercept a row.

    Examples
    --------
    >>> from pylm import data, lm
    >>> tidy(lm("dist ~ speed", data("cars"))).round(3)
              term  estimate  std.error  statistic  p.value
    0  (Intercept)   -17.579      6.758     -2.601    0.012
    1        speed     3.932      0.416      9.464    0.000
    """
    return _dispatch("tidy", _TIDIERS, x, *arguments, **options)


def glance(x: Any) -> pd.DataFrame:
    """One row for a fit, a summary, a test or a comparison of models.

    Examples
    --------
    >>> from pylm import data, lm
    >>> glance(lm("dist ~ speed", data("cars")))[["r.squared", "AIC", "nobs"]].round(3)
       r.squared      AIC  nobs
    0      0.651  419.157    50
    """
    return _dispatch("glance", _GLANCERS, x)


def _opened(data: Any) -> tuple[Table, pd.DataFrame]:
    """Any kind of data, as a table for formulas and as a pandas frame."""
    opened = open_data(data)
    table = opened.whole(opened.names) if isinstance(opened, Partitions) else opened
    if isinstance(data, pd.DataFrame):
        return table, data
    columns = {name: table.column(name) for name in table.names}
    return table, pd.DataFrame(
        {name: to_column(own) for name, own in columns.items() if own is not None}, table.labels
    )


def _predictions(fit: Fit, newdata: Any, se_fit: bool, interval: str, level: float) -> dict[str, np.ndarray]:
    weights = 1 if interval == "prediction" and newdata is None else None
    found = predict(fit, newdata, se_fit, interval=interval, level=level, weights=weights)
    values = np.atleast_2d((found.fit if se_fit else found).to_numpy().T)
    columns = dict(zip((".fitted", ".lower", ".upper"), values, strict=False))
    return columns | {".se.fit": found.se_fit.to_numpy()} if se_fit else columns


def _with_new_rows(fit: Fit, newdata: Any, *settings: Any) -> pd.DataFrame:
    table, frame = _opened(newdata)
    columns = _predictions(fit, table, *settings)
    response, captured = fit.expressions.variables[0], fit.specification.captured
    names = variable_names(response)
    if set(names) & set(table.names) and set(names) <= {*table.names, *captured.values}:
        with np.errstate(all="ignore"):
            observed = doubles(evaluate_variable(Evaluator(Variables(table, captured.copy())), response))
        columns[".resid"] = observed.ravel() - columns[".fitted"]
    return frame.assign(**columns)


def _diagnostics(fit: Fit) -> dict[str, np.ndarray]:
    found, counted = Diagnostics(fit._working), fit.row_is_counted
    with np.errstate(all="ignore"):
        return {
            ".resid": fit.row_residuals[0],
            ".hat": found.hat,
            ".sigma": np.where(counted, found.sigma[0], 0),
            ".cooksd": np.where(counted, found.cooks_distance[0], 0),
            ".std.resid": np.where(counted, found.standardised[0], np.nan),
        }


def _with_fitted_rows(fit: Fit, data: Any, *settings: Any) -> pd.DataFrame:
    in_use, is_padded = fit.selection[1], fit.specification.na_action == "na.exclude"
    columns = {
        name: values[in_use] if is_padded else values
        for name, values in _predictions(fit, None, *settings).items()
    } | _diagnostics(fit)
    if data is None:
        return model_frame(fit).assign(**columns)
    table, frame = _opened(data)
    rows = Alignment(fit._data, "data").positions(len(frame), table.labels if table.has_labels else None)
    if not (is_padded and len(frame) == len(in_use) and np.array_equal(rows, np.flatnonzero(in_use))):
        return frame.iloc[rows].assign(**columns)
    fills = {".hat": 0.0, ".sigma": fit.residual_variance[0] ** 0.5}
    return frame.assign(
        **{
            name: fit.labelled(values, fill=fills.get(name, np.nan)).to_numpy()
            for name, values in columns.items()
        }
    )


def augment(
    x: Fit,
    data: Any = None,
    newdata: Any = None,
    se_fit: bool = False,
    interval: str = "none",
    conf_level: float = 0.95,
) -> pd.DataFrame:
    """The rows of a fit with their fitted values and diagnostics, or new rows with their predictions.

    Parameters
    ----------
    data : frame
        The fitted data, to show its columns in place of the model's variables.
    newdata : frame, dict or path
        These rows get .fitted, and .resid if they hold the response.
    se_fit : bool
        Add .se.fit.
    interval : {"none", "confidence", "prediction"}
        Add .lower and .upper, at `conf_level`. A prediction interval is for a row of weight 1.

    Examples
    --------
    >>> from pylm import data, lm
    >>> augment(lm("dist ~ speed", data("cars")), newdata={"speed": [21]}).round(2)
       speed  .fitted
    0     21     65.0
    """
    require_fit(x, "augment", one_response=True)
    settings = se_fit, match_arg("interval", interval, ("none", "confidence", "prediction")), conf_level
    return _with_fitted_rows(x, data, *settings) if newdata is None else _with_new_rows(x, newdata, *settings)
