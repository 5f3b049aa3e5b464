"""An analysis as R's printouts or as JSON. docs/command.md lists the keys."""

import json
import math
import re
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from pylm.cli.analysis import Analysis
from pylm.core.distributions import f_upper
from pylm.core.model import data_of, least_squares_of
from pylm.models.lm.summary import Summary
from pylm.printing.layout import as_text
from pylm.printing.objects import row_names, value_parts
from pylm.rlang.deparse import bare_label, deparse

_QUARTILES = ("min", "q1", "median", "q3", "max")


def as_printed(analysis: Analysis, arguments: Namespace) -> str:
    """R's printouts, with an empty line between them."""
    tables = (table for table in (analysis.confint, analysis.predictions) if table is not None)
    parts = [analysis.anova, *(as_text(value_parts(table, arguments.digits or 7)) for table in tables)]
    extras = "\n\n".join(str(part) for part in (*parts, analysis.check) if part is not None)
    return f"{analysis.summary}\n{extras}" if extras else str(analysis.summary)


def as_json(analysis: Analysis, arguments: Namespace) -> str:
    """One object. With several responses, what differs between them is under "responses"."""
    fit, check = analysis.fit, analysis.check
    data = data_of(fit, "json")
    found: dict[str, Any] = {
        "call": fit.call,
        "formula": deparse(fit.terms.formula.expr),
        "nobs": data.n_counted,
        "n_omitted": data.n_omitted,
        "rank": fit.rank,
        "df_residual": fit.df_residual,
    }
    if arguments.confint or arguments.interval:
        found["level"] = arguments.level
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
    return json.dumps(_plain(found), indent=2, allow_nan=False)


def _response(analysis: Analysis, summary: Summary, name: str, number: int) -> dict[str, Any]:
    fit, predictions = least_squares_of(analysis.fit, "json"), analysis.predictions
    names = list(fit.data.column_names)
    # By position, since names may repeat. Aliased coefficients keep their place.
    table = summary.coefficients.set_axis(fit.kept.nonzero()[0]).reindex(range(len(names)))
    if analysis.confint is not None:
        limits = analysis.confint.iloc[number * len(names) : (number + 1) * len(names)]
        table[["conf_low", "conf_high"]] = limits.to_numpy()
    test = summary.fstatistic
    found = {
        "response": name,
        "coefficients": _records(table.set_axis(names), "term"),
        "residuals": dict(zip(_QUARTILES, fit.residual_quartiles(number), strict=True)),
        **{key: getattr(summary, key) for key in ("sigma", "rss", "r_squared", "adj_r_squared")},
        "fstatistic": None if test is None else _f_test(*test),
    }
    if isinstance(predictions, pd.DataFrame) and fit.data.response_names is not None:
        predictions = predictions.iloc[:, number]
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
