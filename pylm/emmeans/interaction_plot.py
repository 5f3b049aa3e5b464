"""`emmip`: marginal means as an interaction plot."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pylm.core.model import Model
from pylm.emmeans.drawing import draw_traces
from pylm.emmeans.inference import Inference
from pylm.emmeans.means import Margins, Weights, read_specs
from pylm.emmeans.options import Type
from pylm.emmeans.results import EmmGrid, estimands_of, with_options
from pylm.emmeans.summaries import groups_of
from pylm.errors import PylmTypeError, PylmValueError, listed
from pylm.methods.wald import CovarianceLike
from pylm.rlang.syntax import variable_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def emmip(
    object: Model | EmmGrid,
    formula: str,
    type: Type | None = None,
    CIs: bool = False,
    *,
    level: float | None = None,
    at: Mapping[str, Any] | None = None,
    weights: Weights | None = None,
    vcov_: CovarianceLike | None = None,
    xlab: str | None = None,
    ylab: str | None = None,
    tlab: str | None = None,
    ax: Any = None,
) -> Figure:
    """Plot marginal means against one predictor, with a line for each level of another.

    Parameters
    ----------
    object : fit or EmmGrid
        Means that are given must be for just the predictors of the formula.
    formula : str
        "lines ~ x | panels", in which only `x` is needed. For curves, give a covariate's values in `at`.
    CIs : bool
        Add confidence intervals at `level`.
    xlab, ylab, tlab : str
        The titles of the axes and of the legend.
    type, at, weights, vcov_
        As for `emmeans`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> emmip(lm("breaks ~ wool * tension", data("warpbreaks")), "wool ~ tension").axes[0].get_xlabel()
    'Levels of tension'
    """
    left, along, by = read_specs(formula, None)
    if not along:
        raise PylmValueError('formula needs a predictor for the x axis, as in "lines ~ x".')
    traced, along, by = list(variable_names(left)) if left else [], list(along), list(by)
    if isinstance(object, EmmGrid):
        if not (at is weights is vcov_ is None):
            raise PylmTypeError("at, weights and vcov_ apply to a fit. Give them to emmeans() instead.")
        means, is_factor = estimands_of(object, "emmip"), False
    else:
        margins = Margins(object, "emmip", at, weights, vcov_)
        means = margins.means(margins.chosen(along + traced, by)[0])
        is_factor = margins.grid.axes[margins.grid.number(along[0], "formula")].is_factor
    named = [*traced, *along, *by]
    if len(set(named)) < len(named) or set(named) - set(means.grid) or means.grid.duplicated(named).any():
        raise PylmValueError(f"formula must name each of these once: {listed(list(means.grid))}.")
    chosen = {"infer": (CIs, False), "type": type, "level": level, "adjust": "none", "by": None}
    shown = Inference(with_options(means, chosen, "emmip")).summary()
    labels, numbers = means.grid, shown.table.iloc[:, shown.n_labels :]
    is_numeric = len(along) == 1 and labels[along[0]].dtype.kind == "f" and not is_factor
    is_curve = is_numeric and labels[along[0]].nunique() > 1
    heading = "Linear prediction" if numbers.columns[0] == "emmean" else str(numbers.columns[0])
    defaults = along[0] if is_numeric else f"Levels of {' * '.join(along)}", heading, " * ".join(traced)
    x, y, legend = (
        default if own is None else own for default, own in zip(defaults, (xlab, ylab, tlab), strict=True)
    )
    return draw_traces(
        labels, numbers, (traced, along, by), groups_of(labels, by), (x, y, legend), is_curve, ax
    )
