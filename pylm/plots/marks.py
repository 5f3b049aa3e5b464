"""How data is drawn: points, lines, boxes and bars, in R's colours and symbols."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.errors import PylmValueError
from pylm.plots.drawing import Symbol, add_legend, scatter
from pylm.plots.predictors import Predictor
from pylm.plots.style import MOST_GROUPS, colour, group_colours, symbol
from pylm.rlang.values import Numeric, Text, as_factor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STEPS = {"s": "steps-post", "S": "steps-pre"}
_MOST_SYMBOLS = 100
_MOST_REPEATED = 26  # a longer list is meant to have a value for each row


@dataclass(frozen=True)
class Choices:
    """`codes` pick from `options`, -1 picking none. If a factor chose them, its levels go in a legend."""

    options: list[Any]
    codes: np.ndarray
    factor: Predictor | None = None

    @classmethod
    def _listed(cls, given: Predictor) -> tuple[list[Any], np.ndarray]:
        values = given.values
        codes, distinct = pd.factorize(values.values if isinstance(values, Numeric) else values.strings())
        return distinct.tolist(), codes

    @classmethod
    def _of_factor(cls, options: list[Any], given: Predictor) -> Choices:
        return cls(options, np.nan_to_num(given.places).astype(np.intp) - 1, given)

    @classmethod
    def of_colours(cls, given: Predictor) -> Choices:
        """Numbers and names of colours, or else a factor. So are numbers with a 0, which R leaves unseen."""
        distinct, codes = cls._listed(given)
        if not given.levels and not (0 in distinct and len(distinct) > 1):
            return cls(list(map(colour, distinct)), codes)
        # A column of text is a factor, unless it clearly holds colours.
        may_name_colours = all(re.match(r"[a-zA-Z#]..", str(own)) for own in distinct)
        if isinstance(given.values, Text) and (may_name_colours or not given.name):
            with suppress(PylmValueError) if given.name else nullcontext():
                return cls(list(map(colour, distinct)), codes)
        if len(distinct) > MOST_GROUPS:
            raise PylmValueError(f"col has {len(distinct):,} groups, and colours tell {MOST_GROUPS} apart.")
        given = Predictor(given.name, as_factor(given.values))
        return cls._of_factor(group_colours(len(given.levels)), given)

    @classmethod
    def of_symbols(cls, given: Predictor, cex: float) -> Choices:
        distinct, codes = cls._listed(given)
        if len(distinct) > _MOST_SYMBOLS:
            raise PylmValueError(
                f"pch has {len(distinct):,} different values, and the limit is {_MOST_SYMBOLS}."
            )
        is_written = isinstance(given.values, Text) and not (
            given.name and max(map(len, distinct), default=0) > 1
        )
        if is_written or not given.levels:
            return cls([symbol(own, cex) for own in distinct], codes)
        return cls._of_factor([symbol((at + 1) % 26, cex) for at in range(len(given.levels))], given)

    def repeated(self, count: int, name: str) -> np.ndarray:
        """A code for each of `count` things."""
        if len(self.codes) != count and (self.factor or len(self.codes) > _MOST_REPEATED):
            raise PylmValueError(f"{name} has {len(self.codes):,} values, for {count:,} things to draw.")
        return np.resize(self.codes, count)

    def tints(self, count: int) -> np.ndarray:
        from matplotlib import colors

        return colors.to_rgba_array([*self.options, "none"])[self.repeated(count, "col")]


@dataclass(frozen=True)
class Marks:
    """Each kind of mark checks its style, and returns what draws it. `line` is in matplotlib's words."""

    type: str | None
    colours: Choices | None
    symbols: Choices
    line: dict[str, Any]

    def points(self, x: np.ndarray, y: np.ndarray) -> Callable[[Axes], None]:
        """Or lines, as `type` says."""
        kind, codes = self.type or "p", self.symbols.repeated(len(x), "pch")
        tints = self.colours.tints(len(x)) if self.colours else None

        def draw(ax: Axes) -> None:
            if kind in "lbosS":
                line = self.line if tints is None else self.line | {"color": tints[0]}
                ax.plot(x, y, drawstyle=_STEPS.get(kind, "default"), **line)
            if kind == "h":
                base = np.nanmin(y) / 2 if ax.get_yscale() == "log" else 0
                ax.vlines(x, base, y, **self.line if tints is None else self.line | {"color": tints})
            if kind == "n":
                ax.plot(x, y, linestyle="none")
            for code, own in enumerate(self.symbols.options if kind in "pbo" else ()):
                rows = codes == code
                scatter(ax, x[rows], y[rows], None if tints is None else tints[rows], own)

        return draw

    def _fills(self, count: int) -> Any:
        if self.symbols.factor or (self.colours and self.colours.factor):
            raise PylmValueError(
                'Boxes and bars take a colour for each level, not a factor. For points, pass type="p".'
            )
        return self.colours.tints(count) if self.colours else ["lightgray"] * count

    @property
    def _edge(self) -> dict[str, Any]:
        return {"edgecolor" if name == "color" else name: value for name, value in self.line.items()}

    def boxes(self, x: np.ndarray, y: np.ndarray, n_levels: int) -> Callable[[Axes], None]:
        fills, known = self._fills(n_levels), np.isfinite(x) & np.isfinite(y)
        x, y = x[known].astype(np.intp), y[known]
        groups = pd.Series(y).groupby(x).indices
        boxes = {place: box_of(np.sort(y[rows])) for place, rows in groups.items()}
        outside = np.zeros(len(y), bool)
        for place, rows in groups.items():
            outside[rows] = (y[rows] < boxes[place]["whislo"]) | (y[rows] > boxes[place]["whishi"])
        style: dict[str, Any] = {"patch_artist": True, "showfliers": False, "manage_ticks": False}
        style |= {
            "medianprops": self.line | {"linewidth": 2},
            "whiskerprops": {"linestyle": "--", **self.line},
        }

        def draw(ax: Axes) -> None:
            drawn = ax.bxp(list(boxes.values()), list(boxes), widths=0.8, capprops=self.line, **style)
            for place, box in zip(boxes, drawn["boxes"], strict=True):
                box.set(facecolor=fills[place - 1], **self._edge)
            scatter(ax, x[outside], y[outside], symbol=next(iter(self.symbols.options), None))

        return draw

    def bars(self, heights: np.ndarray) -> Callable[[Axes], None]:
        fills = self._fills(len(heights))

        def draw(ax: Axes) -> None:
            ax.bar(np.arange(len(heights)) + 1, heights, color=fills, **self._edge)
            if ax.get_yscale() == "linear" and not (heights % 1).any():
                ax.locator_params(axis="y", integer=True)

        return draw

    def add_legend(self, ax: Axes, widen: bool) -> None:
        """Name the levels that chose the colours and the symbols, if any did."""
        entries: dict[tuple[str, Any], dict[str, Any]] = {}  # one factor may have chosen both
        for name, choices in (("tint", self.colours), ("own", self.symbols)):
            if choices and choices.factor:
                for level, option in zip(choices.factor.levels, choices.options, strict=True):
                    entries.setdefault((choices.factor.name, level), {})[name] = option
        if 0 < len(entries) <= MOST_GROUPS:
            plain = Symbol() if self.symbols.factor else next(iter(self.symbols.options), Symbol())
            keys = [key(**{"tint": self.line["color"], "own": plain} | own) for own in entries.values()]
            titles = list(dict.fromkeys(title for title, _ in entries))
            names = [f"{title}: {level}" if len(titles) > 1 else level for title, level in entries]
            add_legend(ax, keys, names, titles[0] if len(titles) == 1 else "", widen)


def box_of(values: np.ndarray) -> dict[str, float]:
    """Of sorted values: Tukey's hinges, and whiskers to the last values within 1.5 times their distance."""
    half = (len(values) + 1) // 2  # a middle value belongs to both halves
    low, middle, high = (float(np.median(own)) for own in (values[:half], values, values[-half:]))
    inside = values[(low - 1.5 * (high - low) <= values) & (values <= high + 1.5 * (high - low))]
    return {"whislo": inside[0], "q1": low, "med": middle, "q3": high, "whishi": inside[-1]}


def key(tint: Any, own: Symbol | None, **line: Any) -> Any:
    """What stands for some points, and perhaps their line, in a legend."""
    from matplotlib.lines import Line2D

    points: dict[str, Any] = {}
    if own is not None:
        face, edge = tint if own.filled else "none", 0.7 * isinstance(own.marker, str)
        points = {"marker": own.marker, "markerfacecolor": face, "markeredgewidth": edge}
    return Line2D([], [], **{"linestyle": "none", **line, "color": tint, "markersize": 6, **points})
