"""Each term's contribution to the fitted values, against its predictor."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import pandas as pd

from pylm.core.model import Model, data_of, predictor_of, working_fit_of
from pylm.errors import PylmValueError, listed, match_arg, warn
from pylm.methods.coefficients import chosen_positions
from pylm.methods.predict.values import predict
from pylm.plots.drawing import GREY, RED, add_lowess, panels, plain, scatter, spaced_rows, wrapped
from pylm.plots.predictors import Predictor, unpadded
from pylm.rlang.values import Numeric, take
from pylm.sources.columns import to_column

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_RUG_MARKS = 300


@dataclass(frozen=True)
class _Term:
    """The arrays span the rows in use."""

    label: str
    interactions: list[str]
    predictor: Predictor
    values: np.ndarray
    errors: np.ndarray | None
    constant: float

    @classmethod
    def of(cls, fit: Model, number: int, se: bool, transform_x: bool) -> _Term:
        label, data = fit.terms.term_labels[number], data_of(fit, "termplot")
        found = predict(fit, type="terms", terms=number, se_fit=se)
        table = found.fit if se else found
        values = unpadded(data, table)[:, 0]
        predictor = Predictor.behind(data, fit.terms.terms[number])
        if predictor is None or (transform_x and not predictor.levels):
            predictor = Predictor(label, Numeric(values))
        errors = unpadded(data, found.se_fit)[:, 0] if se else None
        own, terms = set(fit.terms.terms[number]), zip(fit.terms.term_labels, fit.terms.terms, strict=True)
        interactions = [name for name, term in terms if own < set(term)]
        return cls(label, interactions, predictor, values, errors, table.attrs["constant"])

    def table(self) -> pd.DataFrame:
        rows = np.unique(self.predictor.places, return_index=True)[1]
        table = pd.DataFrame(
            {"x": to_column(take(self.predictor.values, rows)).ravel(), "y": self.values[rows]}
        )
        if self.errors is not None:
            table["se"] = self.errors[rows]
        table.attrs["constant"] = self.constant
        return table

    def draw(self, ax: Axes, residuals: np.ndarray | None, span: float | None, rug: bool) -> None:
        places = self.predictor.places
        if residuals is not None:
            scatter(ax, places, self.values + residuals, GREY)
            if span is not None and not self.predictor.levels:
                add_lowess(ax, places, self.values + residuals, span, color="darkred", linestyle="--")
        ax.plot(*self.predictor.trace(self.values), color=RED, linewidth=1.6, label="term")
        if self.errors is not None:
            across, *limits = self.predictor.trace(*(self.values + reach * self.errors for reach in (2, -2)))
            for limit in limits:
                ax.plot(across, limit, "--", color="orange", linewidth=1, label="two standard errors")
        if rug:
            marks = places[spaced_rows(places, _MOST_RUG_MARKS)]
            ax.vlines(marks, 0, 0.03, GREY, linewidth=0.6, transform=ax.get_xaxis_transform(), label="rug")
        self.predictor.mark(ax)
        without = f", without {listed(self.interactions, 2)}" if self.interactions else ""
        ax.set_ylabel(wrapped(f"Partial for {self.label}{without}", 36, 3))


def _main_effects(fit: Model, terms: Any) -> list[int]:
    chosen = chosen_positions(terms, fit.terms.term_labels, "terms")
    alone = [number for number in chosen if len(fit.terms.terms[number]) == 1]
    if not alone or (terms is not None and alone != chosen):
        raise PylmValueError("termplot() draws main effects only. It needs at least one, and no interaction.")
    if alone != chosen:
        warn("the model has interactions, which are left out. plot_fit() and interaction_plot() show them")
    return alone


def _one_each(given: Any, count: int, name: str) -> list[Any]:
    each = list(given) if np.ndim(given) else [given] * count
    if len(each) != count:
        raise PylmValueError(f"{name} must be one value, or one for each of the {count} terms drawn.")
    return each


@overload
def termplot(model: Model, *, plot: Literal[False], **options: Any) -> dict[str, pd.DataFrame]: ...
@overload
def termplot(model: Model, **options: Any) -> Figure: ...
def termplot(  # type: ignore[misc]
    model: Model,
    *,
    partial_resid: bool = False,
    rug: bool = False,
    terms: Any = None,
    se: bool = False,
    xlabs: str | Sequence[str] | None = None,
    ylabs: str | Sequence[str] | None = None,
    main: bool | str | Sequence[str] | None = None,
    span_smth: float = 2 / 3,
    smooth: bool = False,
    ylim: Literal["common", "free"] | tuple[float, float] = "common",
    plot: bool = True,
    transform_x: bool | Sequence[bool] = False,
    ax: Any = None,
) -> Figure | dict[str, pd.DataFrame]:
    """Plot each main effect, centred, against its predictor, and return the Figure.

    For a glm the scale is that of the link, and partial residuals add the working residuals.

    Parameters
    ----------
    partial_resid, rug, se : bool
        Add the partial residuals, marks at the predictor's values, or lines at two standard errors.
    terms : str, int or list
        The terms to draw, by label or counted from 0.
    xlabs, ylabs, main : str or list
        `main=True` shows the call.
    smooth : bool
        Add a lowess smooth of the partial residuals, with the span `span_smth`.
    ylim : "common", "free" or a pair
    plot : bool
        False draws nothing, and returns a dict that has for each predictor a DataFrame with the columns
        `x`, `y` and perhaps `se`, and with `.attrs["constant"]`.
    transform_x : bool or list
        Draw a numeric term against its own values, so that it is a straight line.

    Examples
    --------
    >>> from pylm import data, lm
    >>> fit = lm("mpg ~ log(wt) + factor(cyl)", data("mtcars"))
    >>> termplot(fit, plot=False)["cyl"]["y"].round(1).tolist()
    [2.9, -0.2, -2.2]
    """
    linear = predictor_of(model, "termplot", one_response=True)
    if smooth not in (None, False, True) or (smooth and not (partial_resid and 0 < span_smth <= 1)):
        raise PylmValueError("For a smooth, pass smooth=True, partial_resid=True and a span_smth in (0, 1].")
    limits = match_arg("ylim", ylim, ("common", "free")) if isinstance(ylim, str) else ylim
    chosen = _main_effects(model, terms)
    transformed = _one_each(transform_x, len(chosen), "transform_x")
    found = (_Term.of(model, number, se, own) for number, own in zip(chosen, transformed, strict=True))
    if not plot:
        tables: dict[str, pd.DataFrame] = {}
        for term in found:
            tables[term.label if term.predictor.name in tables else term.predictor.name] = term.table()
        return tables

    if isinstance(main, bool):
        main = textwrap.fill(model.call, 45, max_lines=3) if main else None
    given = {"xlabel": xlabs, "ylabel": ylabs, "title": main}
    texts = zip(
        *(_one_each(value, len(chosen), "xlabs, ylabs and main") for value in given.values()), strict=True
    )
    residuals = None
    if partial_resid:
        data = linear.estimates.data
        working = (
            working_fit_of(model, "termplot").residuals if linear.link else data.response - linear.fitted()
        )
        residuals = np.where(data.is_counted, working[0], np.nan)
    figure, axes = panels(len(chosen), ax)
    for term, own, titles in zip(found, axes, texts, strict=True):
        term.draw(own, residuals, span_smth if smooth else None, rug)
        own.set(**{name: plain(text) for name, text in zip(given, titles, strict=True) if text is not None})
    if limits != "free":
        ends = np.array([own.get_ylim() for own in axes])
        for own in axes:
            own.set(ylim=(ends.min(), ends.max()) if limits == "common" else limits)
    return figure
