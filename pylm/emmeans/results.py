"""What users get: marginal means or contrasts, which print as their summary."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

import pandas as pd
from numpy.typing import ArrayLike

from pylm.emmeans.adjustments import Adjustment
from pylm.emmeans.hypotheses import joint_summary
from pylm.emmeans.inference import Estimands, Inference
from pylm.emmeans.options import IntervalKeywords, SummaryKeywords
from pylm.emmeans.summaries import NO_CONTRASTS, EmmSummary
from pylm.errors import PylmTypeError, PylmValueError
from pylm.printing.layout import Part, Printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def with_options(result: Estimands, options: Mapping[str, Any], function: str) -> Estimands:
    """A copy with other defaults for its summary."""
    result = replace(result, options=result.options.changed(options, list(result.grid), function))
    result.scale.for_type(result.options.type)  # so that the call which asks for it is the one refused
    return result


class EmmGrid(Printable):
    """Marginal means, trends or contrasts. It prints as its summary, whose numbers are in `table`.

    With specs such as "pairwise ~ a" it is R's `emm_list` too: it has `contrasts`, and prints and
    summarises both parts. Every other function takes its `emmeans`.
    """

    def __init__(self, estimands: Estimands, members: tuple[str, EmmGrid] | None = None) -> None:
        self._estimands, self._members = estimands, members

    @property
    def emmeans(self) -> EmmGrid:
        """The result without any `contrasts`."""
        return EmmGrid(self._estimands) if self._members else self

    emtrends = emmeans

    @property
    def contrasts(self) -> EmmGrid:
        if self._members is None:
            raise PylmValueError(NO_CONTRASTS)
        return self._members[1]

    def _summarised(
        self, options: Mapping[str, Any], function: str, task: Callable[[Estimands], EmmSummary] | None = None
    ) -> EmmSummary:
        chosen = with_options(self._estimands, options, function)
        own = task(chosen) if task else Inference(chosen).summary()
        if self._members is None:
            return own
        return replace(own, _members=(self._members[0], self.contrasts._summarised(options, function, task)))

    @cached_property
    def _default_summary(self) -> EmmSummary:
        return self._summarised({}, "summary")

    @property
    def table(self) -> pd.DataFrame:
        return self._default_summary.table.copy()

    @overload
    def __getitem__(self, key: Literal["emmeans", "emtrends", "contrasts"]) -> EmmGrid: ...
    @overload
    def __getitem__(self, key: str) -> pd.Series: ...
    def __getitem__(self, key: str) -> EmmGrid | pd.Series:
        is_member = self._members and key in (self._members[0], "contrasts")
        return getattr(self, key) if is_member else self.table[key]

    def printout(self) -> list[Part]:
        return self._default_summary.printout()

    def summary(
        self,
        infer: bool | Sequence[bool] | None = None,
        level: float | None = None,
        adjust: Adjustment | None = None,
        **options: Unpack[SummaryKeywords],
    ) -> EmmSummary:
        """The estimates, with intervals, tests or both.

        Parameters
        ----------
        infer : bool or (bool, bool)
            Whether to show intervals, and whether to show tests.
        adjust : str
            Each `by` group is one family. A method that does not apply gives way to Sidak's, and
            intervals take Bonferroni's in place of a stepwise one.
        by : str, list or None
        type : {"link", "response", "unlink"}
            "response" undoes the link and any transformation, and "unlink" the link alone.
        null : float or array
            What the estimates are tested against, on the model's scale.
        side : {"=", "<", ">"}
        df : float
            Degrees of freedom to use in place of the model's.
        """
        return self._summarised({"infer": infer, "level": level, "adjust": adjust, **options}, "summary")

    def confint(self, level: float = 0.95, **options: Unpack[IntervalKeywords]) -> EmmSummary:
        """The summary with intervals only."""
        return self._summarised({"infer": (True, False), "level": level, **options}, "confint")

    def test(
        self, null: ArrayLike | None = None, joint: bool = False, **options: Unpack[IntervalKeywords]
    ) -> EmmSummary:
        """The summary with tests only or, if `joint`, one test of all the estimates in each `by` group."""
        for name in options.keys() & {"adjust", "side"} if joint else ():
            raise PylmTypeError(f"A joint test takes no {name}.")
        chosen = {"infer": (False, True), "null": null, **options}
        return self._summarised(chosen, "test", joint_summary if joint else None)

    def plot(
        self,
        horizontal: bool = True,
        xlab: str | None = None,
        ylab: str | None = None,
        *,
        CIs: bool = True,
        int_adjust: Adjustment = "none",
        level: float | None = None,
        ax: Any = None,
        **options: Unpack[SummaryKeywords],
    ) -> Figure:
        """The estimates and their intervals, adjusted by `int_adjust`, with a panel for each `by` group."""
        chosen = {"infer": (CIs, False), "level": level, "adjust": int_adjust, **options}
        return self.emmeans._summarised(chosen, "plot").plot(horizontal, xlab, ylab, ax=ax)


def estimands_of(given: object, function: str) -> Estimands:
    if not isinstance(given, EmmGrid):
        raise PylmTypeError(f"{function}() takes a result of emmeans(), not {type(given).__name__}.")
    return given._estimands
