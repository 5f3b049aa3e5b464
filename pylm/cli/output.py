"""An analysis as R's printouts or as JSON. docs/command.md lists the keys."""

import json
import math
import re
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pylm.cli.analysis import Analysis
from pylm.core.deviance import deviances_or_none
from pylm.core.distributions import f_upper
from pylm.core.model import estimates_of, least_squares_of
from pylm.methods.coefficients import coefficient_headers, coefficient_tests
from pylm.methods.wald import RobustEstimates
from pylm.printing.layout import Grid, NamedVector
from pylm.printing.numbers import format_numbers
from pylm.printing.objects import row_names
from pylm.rlang.deparse import bare_label, deparse

_QUARTILES = ("min", "q1", "median", "q3", "max")
_GLM_FIELDS = ("deviance", "null_deviance", "df_null", "aic", "iter", "converged", "separated")


def _in_full(table: pd.Series | pd.DataFrame, digits: int) -> str:
    """R's print with every row, since a command has no object in which to look up the rest."""
    names = row_names(table.index)
    if isinstance(table, pd.Series):
        return "\n".join(NamedVector(names, format_numbers(table, digits)).lines() or ["numeric(0)"])
    headings = [name or f"[,{number}]" for number, name in enumerate(table.columns, 1)]
    return "\n".join(Grid(names, headings, [format_numbers(own, digits) for _, own in table.items()]).lines())


def as_printed(analysis: Analysis, arguments: Namespace) -> str:
    """R's printouts, with an empty line between them."""
    tables = (table for table in (analysis.confint, analysis.predictions) if table is not None)
    parts = [analysis.anova, *(_in_full(table, arguments.digits or 7) for table in tables)]
    extras = "\n\n".join(str(part) for part in (*parts, analysis.check) if part is not None)
    return f"{analysis.summary}\n{extras}" if extras else str(analysis.summary)


def as_json(analysis: Analysis, arguments: Namespace, warnings: Iterable[str]) -> str:
    """One object. With several responses, what differs between them is under "responses"."""
    fit, check = analysis.fit, analysis.check
    estimates = estimates_of(fit, "json")
    data = estimates.data
    found: dict[str, Any] = {
        "call": fit.call,
        "formula": deparse(fit.terms.formula.expr),
        "nobs": data.n_counted,
        "n_omitted": data.n_omitted,
        "rank": estimates.rank,
        "df_residual": estimates.df_residual,
    }
    if arguments.confint or arguments.interval:
        found["level"] = arguments.level
    if arguments.family and arguments.predict:
        found["predict_type"] = arguments.predict_type or "link"
    if data.response_names is None:
        found |= _response(analysis, analysis.summary, bare_label(fit.terms.variables[0]), 0)
    else:
        named = enumerate(data.response_labels)
        found["responses"] = [_response(analysis, analysis.summary[n], name, n) for n, name in named]
    if analysis.anova is not None:
        found["anova"] = _records(analysis.anova.table, "term")
    if check is not None:
        found["check"] = {
            "ok": check.ok,
            "r_version": check.r_version,
            "table": _records(check.table, "item"),
        }
    return json.dumps(_plain(found | {"warnings": list(warnings)}), indent=2, allow_nan=False)


def _coefficients(analysis: Analysis, number: int) -> pd.DataFrame:
    """Aliased ones keep their place."""
    estimates = estimates_of(analysis.fit, "json")
    names, df = estimates.data.column_names, estimates.df_of()
    tests = coefficient_tests(estimates.values_or_na[:, number], estimates.errors[:, number], df)
    table = pd.DataFrame(tests, names, list(coefficient_headers(estimates.df)))
    if isinstance(estimates, RobustEstimates):
        table["df"] = np.where(estimates.kept, df, np.nan)
    if analysis.confint is not None:
        limits = analysis.confint.iloc[number * len(names) : (number + 1) * len(names)]
        table[["conf_low", "conf_high"]] = limits.to_numpy()
    return table


def _statistics(fit: Any, summary: Any, number: int) -> dict[str, Any]:
    if deviances := deviances_or_none(fit):
        found = {
            "family": deviances.family.family,
            "link": deviances.family.link,
            "dispersion": summary.dispersion,
        }
        found |= {key: getattr(fit, key) for key in _GLM_FIELDS}
        return found | ({"theta": fit.theta, "se_theta": fit.SE_theta} if hasattr(fit, "theta") else {})
    if isinstance(estimates := estimates_of(fit, "json"), RobustEstimates):
        found = {"se_type": estimates.se_type, "n_clusters": estimates.n_clusters, "sigma": fit.res_var**0.5}
    else:
        quartiles = least_squares_of(fit, "json").residual_quartiles(number)
        found = {
            "residuals": dict(zip(_QUARTILES, quartiles, strict=True)),
            "sigma": summary.sigma,
            "rss": summary.rss,
        }
    test = None if summary.fstatistic is None else _f_test(*summary.fstatistic)
    return found | {
        "r_squared": summary.r_squared,
        "adj_r_squared": summary.adj_r_squared,
        "fstatistic": test,
    }


def _response(analysis: Analysis, summary: Any, name: str, number: int) -> dict[str, Any]:
    found = {"response": name, "coefficients": _records(_coefficients(analysis, number), "term")}
    found |= _statistics(analysis.fit, summary, number)
    predictions = analysis.predictions
    if isinstance(predictions, pd.DataFrame) and summary is not analysis.summary:
        predictions = predictions.iloc[:, number]  # it has a column for each response
    if predictions is not None:
        columns = predictions.to_frame("fit") if isinstance(predictions, pd.Series) else predictions
        found["predictions"] = _records(columns, "row")
    return found


def _f_test(value: float, numdf: float, dendf: float) -> dict[str, float]:
    p_value = float(f_upper(value, numdf, dendf))
    return {"value": value, "numdf": int(numdf), "dendf": int(dendf), "p_value": p_value}


def _key(heading: str) -> str:
    """A heading such as Std. Error as std_error."""
    return "p_value" if heading.startswith("Pr(") else re.sub(r"\W+", "_", heading.lower())


def _records(table: pd.DataFrame, label_key: str) -> list[dict[str, Any]]:
    keys = [label_key, *map(_key, table.columns)]
    columns = (column.tolist() for _, column in table.items())
    return [dict(zip(keys, row, strict=True)) for row in zip(row_names(table.index), *columns, strict=True)]


def _plain(value: Any) -> Any:
    """Python's own types, with None for the numbers that JSON lacks."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
