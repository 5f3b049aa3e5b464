"""The options of a summary, which every function that makes a result takes too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pylm.core.keywords import check_keywords
from pylm.emmeans.adjustments import METHODS, Adjustment
from pylm.errors import PylmTypeError, PylmValueError, check_level, listed, match_arg, positive_number
from pylm.printing.numbers import format_number

Names = str | Sequence[str] | None
_Levels = int | str | Sequence[int | str]
Type = Literal["link", "response", "unlink", "mu", "lp", "linear.predictor"]
_TYPES = {"response": "response", "mu": "unlink", "unlink": "unlink"}
_TYPES |= dict.fromkeys(("link", "lp", "linear.predictor"), "link")
_SIDES: dict[Any, int] = {
    **dict.fromkeys((-1, "-", "<", "left"), -1),
    **dict.fromkeys((1, "+", ">", "right"), 1),
    **dict.fromkeys((0, 2, "!=", "=", "two-sided", "both"), 0),
}


class _Common(TypedDict, total=False):
    type: Type
    side: Literal["=", "<", ">", "!=", "-", "+", "left", "right", "two-sided", "both", -1, 0, 1, 2]
    df: float


class _Shown(_Common, total=False):
    infer: bool | Sequence[bool]
    level: float
    adjust: Adjustment
    null: ArrayLike


class SummaryKeywords(_Common, total=False):
    by: Names
    null: ArrayLike


class IntervalKeywords(_Common, total=False):
    by: Names
    adjust: Adjustment


class PairsKeywords(_Shown, total=False):
    by: Names
    exclude: _Levels
    include: _Levels


class MeansKeywords(_Shown, total=False):
    """The options of a summary but `by`, and those of the families of contrasts."""

    ref: _Levels
    reverse: bool
    exclude: _Levels
    include: _Levels
    max_degree: int
    scores: ArrayLike
    wts: ArrayLike
    family: str


class ContrastKeywords(MeansKeywords, total=False):
    by: Names


def names_in(given: Any, parameter: str) -> tuple[str, ...]:
    """One name, several or none, without repeats."""
    names = (
        () if given is None else [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    )
    if not all(isinstance(name, str) for name in names):
        raise PylmTypeError(f"{parameter} must be a predictor's name or a list of names, not {given!r}.")
    return tuple(dict.fromkeys(names))


def level_text(level: object, digits: int = 15) -> str:
    if isinstance(level, bool | np.bool_):
        return str(level).upper()
    return format_number(level, digits) if isinstance(level, float) else str(level)


def labelled(given: Any) -> pd.Series | None:
    """A dict, or a Series whose labels are more than a count of its rows."""
    if isinstance(given, Mapping):
        return pd.Series(given)
    return given if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex) else None


def in_order_of(levels: pd.DataFrame, given: Any, name: str) -> np.ndarray:
    """A user's values as an array. Those that have labels are matched to the rows of `levels`."""
    if (values := labelled(given)) is None:
        return np.asarray(given)
    keys = values.index.to_frame(index=False)
    keys = keys[list(levels)] if set(keys) == set(levels) else keys
    have, wanted = (
        [" ".join(map(level_text, row)) for row in own.to_numpy(object)] for own in (keys, levels)
    )
    if sorted(have) != sorted(wanted):
        raise PylmValueError(
            f"{name} has the labels {listed(have)}, and needs {listed(wanted)}. A list goes by position."
        )
    return values.to_numpy()[list(map({label: at for at, label in enumerate(have)}.__getitem__, wanted))]


@dataclass(frozen=True)
class SummaryOptions:
    """What a summary shows. Results hold their own defaults."""

    infer: tuple[bool, bool] = (True, False)
    level: float = 0.95
    adjust: str = "none"
    by: tuple[str, ...] = ()
    type: str = "link"
    null: Any = 0.0
    side: int = 0
    df: float | None = None

    def changed(self, given: Mapping[str, Any], labels: list[str], function: str) -> "SummaryOptions":
        """A copy with a user's arguments checked and put in. None keeps a default, but ends grouping."""
        check_keywords(function, given, OPTIONS)
        new = {name: value for name, value in given.items() if value is not None or name == "by"}
        if "infer" in new:
            flags = np.ravel(new["infer"])
            if flags.dtype != bool or len(flags) not in (1, 2):
                raise PylmValueError("infer must be True, False, or a pair of them for intervals and tests.")
            new["infer"] = bool(flags[0]), bool(flags[-1])
        if "level" in new:
            check_level(new["level"])
        if "adjust" in new:
            adjust = new["adjust"]
            lowered = adjust.lower() if isinstance(adjust, str) and adjust not in METHODS else adjust
            new["adjust"] = match_arg("adjust", lowered, METHODS)
        if "by" in new:
            new["by"] = names_in(new["by"], "by")
            for name in set(new["by"]) - set(labels):
                raise PylmValueError(f"by has '{name}', and the results have only {listed(labels)}.")
        if "type" in new:
            new["type"] = _TYPES[match_arg("type", new["type"], list(_TYPES))]
        if "side" in new:
            if not isinstance(new["side"], str | int) or new["side"] not in _SIDES:
                raise PylmValueError(f'side must be "=", "<" or ">", not {new["side"]!r}.')
            new["side"] = _SIDES[new["side"]]
        if "df" in new:
            new["df"] = positive_number(new["df"], "df")
        return replace(self, **new)


OPTIONS = tuple(option.name for option in fields(SummaryOptions))
