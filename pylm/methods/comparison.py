"""What tables of one model or several share: their headings, and the check that fits can be compared."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.distributions import chisq_upper, f_upper
from pylm.core.model import M, data_of
from pylm.design.frame import ModelFrame
from pylm.errors import PylmValueError, listed, warn
from pylm.printing.numbers import NA
from pylm.rlang.deparse import deparse_lines
from pylm.rlang.syntax import Name
from pylm.rlang.values import doubles


def response_lines(data: ModelData) -> list[str]:
    """The line "Response: y" above a table, which R repeats for each line of a long response."""
    response = data.terms.variables[0]
    lines = [response.name] if isinstance(response, Name) else deparse_lines(response)
    return [f"Response: {line}" for line in lines]


def _response_sums(frame: ModelFrame) -> np.ndarray:
    values = doubles(frame.variable(0))
    return np.array([np.abs(values).sum(), np.square(values).sum(), values.size])


def _weight_sums(frame: ModelFrame) -> np.ndarray:
    weights = np.ones(frame.n_rows) if frame.weights is None else frame.used(frame.weights)
    sizes = np.abs(doubles(frame.variable(0))).reshape(frame.n_rows, -1).sum(axis=1)
    return np.array([weights.sum(), weights @ weights, weights @ sizes])


def _agree(task: Callable[[ModelFrame], np.ndarray], each: Sequence[ModelData]) -> bool:
    first, *others = (np.asarray(data.problem.parts.fold(task, np.add)) for data in each)
    return all(np.allclose(first, sums, 1e-10, 0) for sums in others)


def _may_share_rows(*both: ModelData) -> bool:
    """False if they pick different rows of one table in memory."""
    first, second = (data.problem.parts.sample for data in both)
    if not (all(data.in_memory for data in both) and first.all_labels.equals(second.all_labels)):
        return True
    every = np.arange(len(first.all_labels))
    return first.rows is None or np.array_equal(np.sort(first.used(every)), np.sort(second.used(every)))


def check_same_rows(each: Sequence[ModelData]) -> None:
    """Refuse to compare fits unless they have the same rows, with the same response and weights."""
    way_out = "Fit them all to the same complete rows, for example with data.dropna(subset=[...])."
    counts = [data.n_rows for data in each]
    if len(set(counts)) > 1:
        raise PylmValueError(
            f"The models were not all fitted to the same size of dataset: they used {listed(counts)} rows. "
            f"{way_out}"
        )
    if not (_agree(_response_sums, each) and all(_may_share_rows(each[0], data) for data in each[1:])):
        raise PylmValueError(f"The models were fitted to different rows. {way_out}")
    if any(data.is_weighted for data in each) and not _agree(_weight_sums, each):
        raise PylmValueError(
            "The models have different weights, so their fits are not on one scale. Give them the same."
        )


def model_list(each: Sequence[ModelData], names: Sequence[str] | None = None) -> str:
    """The lines "Model 1: y ~ x" above a comparison. `names` take the place of the formulas."""
    texts = names or ["\n".join(deparse_lines(data.terms.formula.expr)) for data in each]
    width = len(str(len(each)))
    return "\n".join(f"Model {number:{width}}: {text}" for number, text in enumerate(texts, 1))


def comparable(fits: Sequence[M], function: str) -> list[M]:
    """The fits that have the first one's response, which must then have its rows."""
    responses = [data_of(fit, function).terms.variable_labels[0] for fit in fits]
    if differing := [name for name in responses if name != responses[0]]:
        names = listed([f"‘{name}’" for name in differing])
        warn(f"models with response {names} removed because response differs from model 1")
    kept = [fit for fit, name in zip(fits, responses, strict=True) if name == responses[0]]
    if len(kept) > 1:
        check_same_rows([data_of(fit, function) for fit in kept])
    return kept


def add_test(table: pd.DataFrame, test: str, falls: pd.Series, scale: float, df_scale: float) -> None:
    """Add an "F" or else a chi-squared test of the `falls` in deviance that go with the table's "Df"."""
    df = table["Df"].to_numpy()
    with np.errstate(all="ignore"):
        scaled = falls.to_numpy() * np.sign(df) / scale
        untestable, df = np.isnan(df) | (df == 0) | (scaled < 0), np.abs(df)
        if test == "F":
            table["F"] = np.where(untestable, NA, scaled / df)
            table["Pr(>F)"] = np.where(untestable, NA, f_upper(scaled / df, df, df_scale))
        else:
            table["Pr(>Chi)"] = np.where(untestable, NA, chisq_upper(scaled, df))
