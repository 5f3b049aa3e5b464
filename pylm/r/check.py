"""Refit a model in R, and compare."""

import math
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pylm.core.call import ModelCall
from pylm.core.model import Model, data_of, estimates_of, least_squares_of
from pylm.errors import without_warnings
from pylm.models.glm.model import GeneralizedLinearModel, fitting_of
from pylm.models.lm.model import LinearModel
from pylm.models.lm.summary import Summaries, summarise
from pylm.printing.layout import Grid, Part, Printable, as_text
from pylm.printing.objects import row_names
from pylm.r.export import export
from pylm.r.rounding import Numbers, glm_rounding, least_squares_rounding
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
_GLM_QUANTITIES = {
    "coefficients": ("coefficients",),
    "standard errors": ("errors", "dispersion"),
    "deviance": ("deviance", "null_deviance"),
    "AIC": ("aic",),
    "linear predictors": ("predictors",),
}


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


def _twin(fit: Model, portable: ModelCall) -> Model:
    """The fit with the call that R ran, so that both print that one, and an `aov` as an `lm`."""
    data = data_of(fit, "crosscheck")
    call = replace(portable, weights=data.call.weights, offset=data.call.offset)
    if isinstance(fit, GeneralizedLinearModel):
        fitted = fitting_of(fit)
        return GeneralizedLinearModel(replace(fitted, data=replace(fitted.data, call=call)))
    assert isinstance(fit, LinearModel)
    return LinearModel(replace(data, call=call), fit.solution)


def _own_results(fit: Model) -> tuple[Numbers, str]:
    """The numbers, and the printouts of the fit and its summary."""
    estimates = estimates_of(fit, "crosscheck")
    summary: Any
    summaries: list[Any]
    if isinstance(fit, GeneralizedLinearModel):
        summaries = [summary := fit.summary()]
        names = ("dispersion", "deviance", "null_deviance", "aic", "iter")
        numbers = {name: np.array([getattr(summary, name)], dtype=float) for name in names}
        numbers["predictors"] = fit.linear_predictors.to_numpy()[:, None]
    else:
        assert isinstance(fit, LinearModel)
        summary = summarise(fit)
        summaries = list(summary.values()) if isinstance(summary, Summaries) else [summary]
        numbers = {
            "sigma": np.array([own.sigma for own in summaries]),
            "rss": np.array([own.rss for own in summaries]),
            "r_squared": np.array([[own.r_squared, own.adj_r_squared] for own in summaries]).T,
            "f": np.array(
                [np.nan if own.fstatistic is None else own.fstatistic["value"] for own in summaries]
            ),
            "residuals": least_squares_of(fit, "crosscheck").residuals.T,
        }
    errors = np.full(estimates.values.shape, np.nan)
    errors[estimates.kept] = np.array([own.coefficients["Std. Error"] for own in summaries]).T
    numbers |= {"coefficients": estimates.values_or_na, "errors": errors}
    return numbers, as_text([*fit.printout(), *summary.printout()])


def _r_numbers(answer: dict[str, Any]) -> Numbers:
    found = {
        name: np.array(answer[name], dtype=float) for name in answer if not isinstance(answer[name], list)
    }
    n_responses = int(found["counts"][1])
    for name in found.keys() & {"coefficients", "errors", "r_squared", "residuals", "fitted", "predictors"}:
        found[name] = found[name].reshape(n_responses, -1).T
    errors, found["errors"] = found["errors"], np.full(found["coefficients"].shape, np.nan)
    found["errors"][~np.isnan(found["coefficients"][:, 0])] = errors
    return found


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
    pylm's numbers. A `glm` must also take the same number of steps.
    An `aov` is compared as the `lm` that it is. It needs R and rpy2.

    Examples
    --------
    >>> from pylm import data, lm
    >>> crosscheck(lm("mpg ~ poly(wt, 2) + factor(cyl)", data("mtcars"))).ok
    True
    """
    exported, data = export(fit, "crosscheck"), data_of(fit, "crosscheck")
    is_glm = isinstance(fit, GeneralizedLinearModel)
    exported = replace(exported, call=replace(exported.call, function="glm" if is_glm else "lm"))
    with without_warnings():
        own, printout = _own_results(_twin(fit, exported.call))
    lines = printout.split("\n")

    numbers = {
        name: encode.doubles(
            values, {"dim": encode.integers(values.shape)}, missing=name in ("coefficients", "aic")
        )
        for name, values in own.items()
    }
    more = {"numbers": encode.named(numbers)}
    if not (data.selection[0].is_unique and data.problem.parts.sample.all_labels.is_unique):
        more["labels"] = encode.strings(row_names(data.labels))  # R would number the repeats
    result = run_job("results", exported, **more)
    answer = dict(zip(result.names, result, strict=True))
    answer |= {name: list(answer[name]) for name in ("version", "names", "printout", "reprinted")}

    r = _r_numbers(answer)
    quantities = _GLM_QUANTITIES if is_glm else _QUANTITIES
    with np.errstate(all="ignore"):
        rounding = (glm_rounding if is_glm else least_squares_rounding)(r)
        rows = {quantity: _compare(keys, own, r, rounding) for quantity, keys in quantities.items()}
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
        is_layout = all(rows[quantity].ok for quantity in quantities) and text
        notes += _note(
            "The first line that differs:", _differing(lines, answer["reprinted"]) if is_layout else text
        )
    if exported.started:
        notes.append(
            "R's own steps do not reach the maximum of this model, so R started from pylm's estimates."
        )
    table = pd.DataFrame(list(rows.values()), list(rows)).astype({"difference": float, "tolerance": float})
    return Crosscheck(table, answer["version"][0], "\n".join(answer["printout"]), tuple(notes))
