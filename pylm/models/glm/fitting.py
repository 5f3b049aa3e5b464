"""From data and a family to a fit: R's path where that ends well, and a safe one elsewhere."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pylm.core.data import Block, ModelData
from pylm.errors import PylmValueError, listed
from pylm.models.glm.call import Control, GlmCall
from pylm.models.glm.columns import SomeColumns
from pylm.models.glm.families import Family
from pylm.models.glm.newton import safe_path
from pylm.models.glm.response import GlmData, Survey, surveyed
from pylm.models.glm.rows import Means
from pylm.models.glm.scoring import Closing, Path, allowance, deviance_alone, fisher_scoring, promised
from pylm.models.glm.separation import Separation, separation_of, sides, unproven
from pylm.printing.numbers import EPSILON
from pylm.solver.problem import Problem

_NOTHING = 1e-3  # as a share of the floor: a deviance so small that the floor decides when steps end
_EXACT = 1e-10  # of the null deviance
_NEGLIGIBLE = 1e-4  # of the dispersion: the deviance that a hundredth of a standard error makes


def maximised(
    problem: Problem,
    family: Family,
    control: Control,
    start: np.ndarray | None = None,
    closing: Closing = deviance_alone,
    ceiling: float = math.inf,
    is_endless: Callable[[Path], bool] | None = None,
) -> Path | None:
    """None if no coefficients give valid means.

    `ceiling` is a deviance that the model can reach. `is_endless` tells that further steps would be vain.
    """
    if not problem.n_columns:
        path = fisher_scoring(problem, family, replace(control, maxit=1, trace=False), np.zeros(0), closing)
        return path and replace(path, n_steps=0, converged=True)
    path = fisher_scoring(problem, family, control, start, closing)
    if path and path.converged and not path.deviance > ceiling + allowance(ceiling, control):
        return path
    if path and not path.converged and path.n_steps == control.maxit < Control.maxit:
        return path  # a few steps are all that was asked for
    if path and path.descended and not (path.converged or path.sums[1]) and is_endless and is_endless(path):
        return path
    valid = path.coefficients if path and path.descended else start
    safe = safe_path(problem, family, control, closing, valid)
    if safe and valid is not None and not (safe.converged and not safe.deviance > ceiling):
        fresh = safe_path(problem, family, control, closing)
        safe = fresh if fresh and fresh.deviance < safe.deviance else safe
    if path and path.converged and not (safe and safe.deviance < path.deviance - allowance(ceiling, control)):
        return path
    return safe or path


def _closing(
    null_means: Callable[[Block], np.ndarray | float] | None,
    may_separate: bool,
    family: Family,
    before: np.ndarray | None,
    after: np.ndarray,
    block: Block,
) -> np.ndarray:
    """The sums of `deviance_alone`, the null deviance, the rows that may be separated, and Pearson's."""
    means, sums = Means.of(family, after, block), np.zeros(5)
    sums[:2] = means.deviance, means.n_misjudged
    if null_means is not None:
        sums[2] = means.deviances(null_means(block)).sum()
    if may_separate or family.dispersion != 1:
        earlier = Means.of(family, before, block)
    if family.dispersion != 1:
        sums[4] = means.where_counted(earlier.weights * means.residuals**2).sum()
    if may_separate:
        sums[3] = np.count_nonzero(unproven(earlier, [means.eta - earlier.eta]))
    return sums


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that is found while the data is at hand, so that printing never needs the rows again."""

    data: GlmData
    family: Family
    control: Control
    survey: Survey
    path: Path
    pearson: float
    null_deviance: float
    separation: Separation | None


def _constant(mean: float, block: Block) -> float:
    return mean


def _from_offset(family: Family, intercept: float, block: Block) -> np.ndarray:
    return family.linkinv(intercept + (np.zeros(1) if block.offset is None else block.offset))


def _null_means(
    data: ModelData, family: Family, survey: Survey
) -> Callable[[Block], np.ndarray | float] | None:
    """Those of the null model, unless it has to be fitted."""
    variance = family.variance
    if not data.terms.intercept:
        return partial(_from_offset, family, 0)
    if not data.has_offset:
        return partial(
            _constant, min(max(survey.mean, variance.lowest + EPSILON**2), variance.highest - EPSILON / 2)
        )
    if (family.link, variance.name) == ("log", "mu") and survey.total > 0 and 0 < survey.exposure < math.inf:
        return partial(_from_offset, family, math.log(survey.total / survey.exposure))
    return None


def _null_deviance(data: ModelData, family: Family, control: Control) -> float:
    columns = SomeColumns(data.problem, np.arange(data.n_columns) < data.terms.intercept)
    path = maximised(columns, family, replace(control, maxit=max(control.maxit, Control.maxit), trace=False))
    return math.nan if path is None else path.deviance


def fit_family(given: ModelData, family: Family, start: np.ndarray | None) -> Fitted:
    """Call it within `problem.solving()`."""
    call = given.call
    assert isinstance(call, GlmCall)
    survey, control = surveyed(given, family), call.settings
    data = GlmData.counting(given, survey.n_rows)
    if start is not None and len(start) != data.n_columns:
        raise PylmValueError(
            f"start has {len(start)} values, and the model has {data.n_columns} coefficients: "
            f"{listed(data.column_names)}."
        )
    names = call.start_names if start is call.start and start is not None else ()
    if any(
        own != name and own in data.column_names for own, name in zip(names, data.column_names, strict=False)
    ):
        raise PylmValueError(
            f"The labels of start are not in the model's order: {listed(data.column_names)}."
        )
    null_means = _null_means(data, family, survey)
    ends = np.array([survey.lowest, min(max(0, survey.lowest), survey.highest), survey.highest])
    may_separate = bool(data.n_columns and sides(family, ends).any())
    closing = partial(_closing, null_means, may_separate)
    separation_at = cache(partial(separation_of, data.problem, family))

    def is_endless(path: Path) -> bool:
        return may_separate and promised(path.solution) < _NEGLIGIBLE and separation_at(path) is not None

    path = maximised(data.problem, family, control, start, closing, is_endless=is_endless)
    if path is None:
        raise PylmValueError(
            f"No coefficients were found for which the {family.link} link gives every row a mean that the "
            f"{family.family} family allows. Pass start=, add an intercept, or choose another link."
        )
    null_deviance = _null_deviance(data, family, control) if null_means is None else float(path.sums[2])
    if path.deviance > null_deviance + allowance(null_deviance, control):
        path = maximised(data.problem, family, control, start, closing, null_deviance) or path
    if survey.lowest == survey.highest and data.terms.intercept and not data.has_offset:
        null_deviance = 0
    # A deviance that is small because the fit is exact or separated tells nothing of its units.
    size = null_deviance if may_separate or path.deviance < _EXACT * null_deviance else path.deviance
    if path.converged and null_deviance > 0 and 0 < size < _NOTHING * control.floor:
        # In small units R's floor swamps the deviance, and ends the steps wherever they happen to be.
        control = replace(control, floor=size)
        further = maximised(
            data.problem, family, replace(control, trace=False), start, closing, null_deviance
        )
        if further and path.deviance - further.deviance > max(
            _NEGLIGIBLE * further.deviance / data.n_counted, allowance(0, control)
        ):
            path = replace(further, is_rs=False)
        null_deviance = null_deviance if null_means else _null_deviance(data, family, control)
    separation = None
    if may_separate and (path.sums[3] or not (path.converged and path.is_rs)):
        separation = separation_at(path)
    solution = replace(path.solution, coefficients=path.coefficients[:, None])
    path = replace(path, solution=solution)
    return Fitted(data, path.family, control, survey, path, float(path.sums[4]), null_deviance, separation)
