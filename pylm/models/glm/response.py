"""The response of a glm: its reading as shares and weights, its checks, and its sums."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pylm.core.data import Block, ModelData, response_of
from pylm.design.frame import ModelFrame
from pylm.errors import PylmTypeError, PylmValueError
from pylm.models.glm.call import GlmCall
from pylm.models.glm.families import Family, Observed, Totals
from pylm.models.glm.links import ToShare
from pylm.printing.numbers import format_number

# How far a count may be from a whole number before R says so, as trials show.
_SUCCESSES_SLACK, _COUNT_SLACK = 1e-3, 1e-7


def _observed(response: np.ndarray, weights: np.ndarray | None) -> Observed:
    if len(response) == 1:
        return Observed(response[0], weights)
    trials = response[0] + response[1]
    shares = response[0] / np.where(trials == 0, 1, trials)
    return Observed(shares, trials if weights is None else trials * weights, trials)


def observed(block: Block) -> Observed:
    assert block.response is not None
    return _observed(block.response, block.weights)


def _columns(frame: ModelFrame) -> tuple[np.ndarray, np.ndarray | None]:
    weights = None if frame.weights is None else frame.used(frame.weights)
    return response_of(frame), weights


def _y(frame: ModelFrame) -> np.ndarray:
    return _observed(*_columns(frame)).y[None]


def _prior_weights(frame: ModelFrame) -> np.ndarray:
    weights = _observed(*_columns(frame)).weights
    return np.ones(frame.n_rows) if weights is None else weights


class Survey(NamedTuple):
    """Sums over the rows that count. `fault` is the first row out of range, and its response."""

    n_rows: int
    weight: float
    constant: float
    total: float
    n_fractional: int
    exposure: float  # the weighted sum of exp(offset)
    lowest: float
    highest: float
    fault: tuple[str, str] | None = None

    def merged(self, other: "Survey") -> "Survey":
        sums = (own + more for own, more in zip(self[:6], other[:6], strict=True))
        ends = min(self.lowest, other.lowest), max(self.highest, other.highest)
        return Survey(*sums, *ends, self.fault or other.fault)  # type: ignore[arg-type, call-arg]

    @property
    def totals(self) -> Totals:
        return Totals(self.n_rows, self.weight, self.constant)

    @property
    def mean(self) -> float:
        return self.total / self.weight


def _n_fractional(family: Family, rows: Observed) -> int:
    if family.family == "poisson":
        counts, slack = rows.y, _COUNT_SLACK * np.maximum(rows.y.max(), 1)
    elif family.family == "binomial":
        trials = rows.weights if rows.trials is None else rows.trials
        counts = rows.y if trials is None else np.concatenate([trials * rows.y, trials * (1 - rows.y)])
        slack = _SUCCESSES_SLACK
    else:
        return 0
    gaps = np.rint(counts) - counts
    return int(np.count_nonzero(np.abs(gaps) > slack)) if gaps.any() else 0


@np.errstate(all="ignore")
def _survey(family: Family, frame: ModelFrame) -> Survey | None:
    if not frame.n_rows:
        return None
    response, weights = _columns(frame)
    outside = (response <= 0 if family.needs_positive else response < family.variance.lowest).any(axis=0)
    if len(response) == 1:
        outside |= response[0] > family.variance.highest
    if weights is not None:
        outside &= weights > 0
    if outside.any():
        at = int(outside.argmax())
        label = frame.all_labels[at if frame.rows is None else frame.rows[at]]
        shown = " and ".join(format_number(own, 15) for own in response[:, at])
        return Survey(0, 0, 0, 0, 0, 0, 0, 0, (str(label), shown))
    rows, exposure = _observed(response, weights), 0.0
    if frame.offset is not None:
        exposure = rows.total(np.exp(frame.used(frame.offset)))
    if rows.weights is not None and not rows.weights.all():
        rows = _observed(
            response[:, rows.weights > 0], None if weights is None else weights[rows.weights > 0]
        )
    y = rows.y
    if not len(y):
        return None
    weight = len(y) if rows.weights is None else float(rows.weights.sum())
    sums = weight, float(family.constant(rows)), rows.total(y), _n_fractional(family, rows), exposure
    return Survey(len(y), *sums, float(y.min()), float(y.max()))


def _range_rule(family: Family, n_responses: int) -> str:
    if n_responses == 2:
        return "Successes and failures cannot be negative. The second column is failures, not trials."
    if family.variance.highest == 1:
        return (
            f"The {family.family} family needs values from 0 to 1. For two classes write factor(y), and for "
            "counts cbind(successes, failures)."
        )
    needed = "values above 0" if family.needs_positive else "values of 0 or more"
    name = family.family.partition("(")[0]  # without a theta
    return f"The {name} family needs {needed}. Choose another family, or leave such rows out."


def surveyed(data: ModelData, family: Family) -> Survey:
    """The sums of the response, which must suit the family."""
    _ = data.n_rows  # for data in parts, the pass that refuses a text response or a lack of rows
    name, n_responses = data.terms.frame_labels[0], len(_columns(data.problem.parts.sample)[0])
    if n_responses > 1 + family.takes_trials:
        raise PylmTypeError(
            f"The response '{name}' has {n_responses} columns. glm() takes one, or for the binomial "
            "families cbind(successes, failures)."
        )
    survey = data.problem.parts.fold(partial(_survey, family), Survey.merged)
    if survey is None:
        raise PylmValueError(f"'{name}' has no trials in any row.")
    if survey.fault:
        row, value = survey.fault
        raise PylmValueError(
            f"The response '{name}' is {value} in row {row}. {_range_rule(family, n_responses)}"
        )
    if isinstance(family.link_function, ToShare) and family.variance.highest > 1 and survey.mean >= 1:
        raise PylmValueError(
            f"The {family.link} link gives means between 0 and 1, and the response '{name}' averages "
            f"{format_number(survey.mean)}. Choose another link."
        )
    return survey


@dataclass(frozen=True, eq=False, repr=False)
class GlmData(ModelData):
    """Data with R's `y` as its one response, and R's `prior.weights`, which include any trials.

    Its blocks have the response and the weights as they were given.
    """

    @classmethod
    def counting(cls, data: ModelData, n_counted: int) -> "GlmData":
        problem = data.problem
        if n_counted != data.n_counted:  # a row without trials has no weight
            problem = replace(problem, known_tally=replace(problem.tally, n_weighted_rows=n_counted))
        return cls(data.call, data.expressions, problem)

    @cached_property
    def response_names(self) -> None:
        return None

    @cached_property
    def response(self) -> np.ndarray:
        y = self._gathered(_y)
        assert isinstance(self.call, GlmCall)
        if self.call.family.takes_trials and len(_columns(self.problem.parts.sample)[0]) == 1:
            return np.where(self.is_counted, y, 0)  # the weights are the trials, and R's share of none is 0
        return y

    @cached_property
    def weights(self) -> np.ndarray:
        return self._gathered(_prior_weights)
