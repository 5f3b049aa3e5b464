"""Refit a model in R, and compare.

R's QR gives the exact fit to data that is off by a few roundings. Each tolerance is the effect of
such a change (Higham, "Accuracy and Stability of Numerical Algorithms", chapter 20), worked out
from R's results alone, so that a wrong fit cannot widen it.
"""

import math
import warnings
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pylm.core.model import Model, estimates_of, least_squares_of
from pylm.errors import PylmWarning
from pylm.models.lm.model import LinearModel
from pylm.models.lm.summary import Summaries, Summary, summarise
from pylm.printing.layout import Grid, Part, Printable, as_text
from pylm.printing.objects import row_names
from pylm.r.export import export, exportable
from pylm.r.session import run_job
from pylm.rfiles import encode

RELATIVE_TOLERANCE = 1e-9
_QUANTITIES = {
    "coefficients": ("coefficients",),
    "standard errors": ("errors", "sigma"),
    "RSS": ("rss",),
    "R-squared": ("r_squared",),
    "F": ("f",),
    "residuals": ("residuals",),
}
Numbers = dict[str, np.ndarray]
"""Each has a last axis for the responses."""


class _Row(NamedTuple):
    difference: float
    tolerance: float
    ok: bool


@dataclass(frozen=True, eq=False, repr=False)
class Crosscheck(Printable):
    """How a fit compares with R's. It is true if they agree.

    Attributes
    ----------
    ok : bool
    table : DataFrame
        For each quantity, the largest absolute `difference` (of those that fail, if any does), the
        `tolerance` for that number, and `ok`. Names and printouts count the names and lines that differ.
    r_version : str
    r_printout : str
        What R prints for the fit and its summary.
    notes : tuple of str
        The first name and the first line that differ.
    """

    table: pd.DataFrame
    r_version: str
    r_printout: str
    notes: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return bool(self.table["ok"].all())

    def __bool__(self) -> bool:
        return self.ok

    def printout(self) -> list[Part]:
        table = self.table
        cells = [[f"{number:.2g}" for number in table[name]] for name in ("difference", "tolerance")]
        verdicts = ["yes" if ok else "NO" for ok in table["ok"]]
        return [
            f"Cross-check with R {self.r_version}: {'the fits agree' if self.ok else 'THE FITS DIFFER'}",
            "",
            Grid(list(table.index), list(table.columns), [*cells, verdicts]),
            *(["", *self.notes] if self.notes else []),
        ]


def _own_numbers(fit: Model, summaries: list[Summary]) -> Numbers:
    estimates = estimates_of(fit, "crosscheck")
    errors = np.full(estimates.values.shape, np.nan)
    errors[estimates.kept] = np.array([own.coefficients["Std. Error"] for own in summaries]).T
    return {
        "coefficients": estimates.values_or_na,
        "errors": errors,
        "sigma": np.array([own.sigma for own in summaries]),
        "rss": np.array([own.rss for own in summaries]),
        "r_squared": np.array([[own.r_squared, own.adj_r_squared] for own in summaries]).T,
        "f": np.array([np.nan if own.fstatistic is None else own.fstatistic["value"] for own in summaries]),
        "residuals": least_squares_of(fit, "crosscheck").residuals.T,
    }


def _r_numbers(answer: dict[str, Any]) -> Numbers:
    found = {
        name: np.array(answer[name], dtype=float) for name in answer if not isinstance(answer[name], list)
    }
    n_responses = int(found["counts"][1])
    for name in ("coefficients", "errors", "r_squared", "residuals", "fitted"):
        found[name] = found[name].reshape(n_responses, -1).T
    errors, found["errors"] = found["errors"], np.full(found["coefficients"].shape, np.nan)
    found["errors"][~np.isnan(found["coefficients"][:, 0])] = errors
    return found


def _length(values: np.ndarray) -> np.ndarray:
    """The length of each column, without overflow."""
    return np.hypot.reduce(values, axis=0, initial=0)


def _rounding(r: Numbers) -> Numbers:
    """How far rounding may have moved each of R's numbers."""
    n_rows, _, df, intercept = r["counts"]
    kept, weights = ~np.isnan(r["coefficients"][:, 0]), r["weights"][:, None]
    rank, roots, offset = int(kept.sum()), np.sqrt(weights), r["offset"].reshape(-1, 1)
    unit = np.finfo(float).eps * (32 + 4 * math.sqrt(n_rows) + rank)

    triangle = r["triangle"].reshape(rank, rank).T
    norms = _length(triangle)
    inverse = np.linalg.inv(triangle / norms)  # for columns of unit length
    spreads, condition = _length(inverse.T), _length(inverse.ravel())
    residual = np.sqrt(r["rss"])
    size = _length(roots * (abs(r["fitted"]) + abs(offset))) + residual + norms @ abs(r["coefficients"][kept])
    shift = unit * (size + condition * residual)  # of the weighted residuals, as a vector

    coefficients, errors = np.zeros((2, *r["coefficients"].shape))
    coefficients[kept] = np.outer(spreads / norms, shift)
    errors[kept] = coefficients[kept] / math.sqrt(df or 1) + unit * condition * r["errors"][kept]
    residuals = shift / roots
    if (unweighted := weights[:, 0] == 0).any():  # R predicts these rows from the coefficients
        rows = r["unweighted_rows"].reshape(len(kept), unweighted.sum()).T
        residuals[unweighted] = abs(rows) @ coefficients + unit * abs(r["fitted"][unweighted])

    centred = r["fitted"] - offset
    centred = centred - intercept * (weights * centred).sum(axis=0) / weights.sum()
    explained = _length(roots * centred)
    # The least and the greatest ratio of explained to residual squares.
    low = np.square(np.maximum(explained - shift, 0) / (residual + shift))
    high = np.square((explained + shift) / np.maximum(residual - shift, 0))
    share = np.nan_to_num(1 / (1 + low) - 1 / (1 + high), nan=np.inf)
    share = np.where(np.hypot(explained, residual) <= 2 * shift, np.inf, share + unit)
    return {
        "coefficients": coefficients,
        "errors": errors,
        "sigma": shift / math.sqrt(df or 1),
        "rss": shift * (2 * residual + shift),
        "r_squared": np.array([share, share * (n_rows - intercept) / (df or 1)])
        * (rank > intercept or np.nan),
        "f": np.where(np.isfinite(high), (high - low) * df / max(1, rank - intercept), np.inf),
        "residuals": residuals,
    }


def _compare(keys: tuple[str, ...], own: Numbers, r: Numbers, rounding: Numbers) -> _Row:
    if any(own[key].shape != r[key].shape for key in keys):
        return _Row(math.inf, 0, False)
    mine, theirs, slack = (np.concatenate([side[key].ravel() for key in keys]) for side in (own, r, rounding))
    same = (mine == theirs) | (np.isnan(mine) & np.isnan(theirs))
    differences = np.where(same, 0, np.nan_to_num(abs(mine - theirs), nan=np.inf, posinf=np.inf))
    tolerances = np.nan_to_num(slack, posinf=np.inf) + RELATIVE_TOLERANCE * np.nan_to_num(
        abs(theirs), posinf=0
    )
    if not differences.size:
        return _Row(0, 0, True)
    failed = differences > tolerances
    worst = np.argmax(np.where(failed, differences, -1) if failed.any() else differences)
    return _Row(differences[worst], tolerances[worst], not failed.any())


def _differing(mine: list[str], theirs: list[str]) -> list[tuple[str, str]]:
    return [pair for pair in zip_longest(mine, theirs, fillvalue="(nothing)") if pair[0] != pair[1]]


def _note(heading: str, pairs: list[tuple[str, str]]) -> list[str]:
    return [f"{heading}\n  pylm: {mine}\n  R:    {theirs}" for mine, theirs in pairs[:1]]


def crosscheck(fit: Model) -> Crosscheck:
    """Refit the model in R, from the original data and formula, and compare the two.

    Numbers agree if they differ by less than one part in 10⁹, or by no more than R's own rounding
    error on this problem. Printouts agree if they are the same text, or become so when R prints
    pylm's numbers. An `aov` is compared as the `lm` that it is. It needs R and rpy2.

    Examples
    --------
    >>> from pylm import data, lm
    >>> crosscheck(lm("mpg ~ poly(wt, 2) + factor(cyl)", data("mtcars"))).ok
    True
    """
    data = exportable(fit, "crosscheck")
    assert isinstance(fit, LinearModel)
    exported = export(data)
    exported = replace(exported, call=replace(exported.call, function="lm"))
    # R can only show a call that it can run, so both sides print that one.
    shown = replace(exported.call, weights=data.call.weights, offset=data.call.offset)
    twin = LinearModel(replace(data, call=shown), fit.solution)
    with warnings.catch_warnings(action="ignore", category=PylmWarning):
        summary = summarise(twin)
    own = _own_numbers(fit, list(summary.values()) if isinstance(summary, Summaries) else [summary])
    lines = as_text([*twin.printout(), *summary.printout()]).split("\n")

    numbers = {
        name: encode.doubles(values, {"dim": encode.integers(values.shape)}, missing=name == "coefficients")
        for name, values in own.items()
    }
    more = {"numbers": encode.named(numbers)}
    if not (data.selection[0].is_unique and data.problem.parts.sample.all_labels.is_unique):
        more["labels"] = encode.strings(row_names(data.labels))  # R would number the repeats
    result = run_job("results", exported, **more)
    answer = dict(zip(result.names, result, strict=True))
    answer |= {name: list(answer[name]) for name in ("version", "names", "printout", "reprinted")}

    r = _r_numbers(answer)
    with np.errstate(all="ignore"):
        rounding = _rounding(r)
        rows = {quantity: _compare(keys, own, r, rounding) for quantity, keys in _QUANTITIES.items()}
    names = _differing(list(data.column_names), answer["names"])
    text = _differing(lines, answer["printout"])
    only_rounding = lines == answer["reprinted"] and all(row.ok for row in rows.values())
    rows = {
        "names": _Row(len(names), 0, not names),
        **rows,
        "printout": _Row(len(text), len(text) if only_rounding else 0, only_rounding or not text),
    }
    notes = _note("The first name that differs:", names)
    if only_rounding:
        notes += _note("The printouts differ only by rounding error or a known slip of R's, first in:", text)
    else:
        is_layout = all(rows[quantity].ok for quantity in _QUANTITIES) and text
        notes += _note(
            "The first line that differs:", _differing(lines, answer["reprinted"]) if is_layout else text
        )
    table = pd.DataFrame(list(rows.values()), list(rows)).astype({"difference": float, "tolerance": float})
    return Crosscheck(table, answer["version"][0], "\n".join(answer["printout"]), tuple(notes))
