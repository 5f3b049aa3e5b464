"""The scale of some estimates, and the way back from it through a link and a transformed response."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pylm.core.deviance import FamilyLike
from pylm.core.model import LinkLike
from pylm.errors import PylmValueError

Kind = Literal["line", "log", "logit", "exp", "asin", "power", "odd power"]
_RATIO_LABELS = ("log", "log2", "log10", "log odds ratio")


@dataclass(frozen=True)
class Monotone:
    """A monotone function. `parameter` is a line's slope, the base of a log or of exp, or a power."""

    kind: Kind
    parameter: float = math.e
    shift: float = 0.0  # a line's value at zero

    def undone(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """The inverse and its slope. Values outside the function's range go to its nearest end."""
        parameter = self.parameter
        match self.kind:
            case "line":
                return (values - self.shift) / parameter, 1 / parameter
            case "log":
                return parameter**values, parameter**values * math.log(parameter)
            case "logit":
                return 1 / (1 + np.exp(-values)), 0.25 / np.cosh(values / 2) ** 2
            case "asin":
                values = np.clip(values, -math.pi / 2, math.pi / 2)
                return np.sin(values), np.cos(values)
        signs, sizes = (np.sign(values), abs(values)) if self.kind == "odd power" else (1, values.clip(0))
        if self.kind == "exp":
            return np.log(sizes) / math.log(parameter), 1 / (sizes * math.log(parameter))
        return signs * sizes ** (1 / parameter), sizes ** (1 / parameter - 1) / parameter


@dataclass(frozen=True)
class Scale:
    """The default is that of estimates which need no undoing.

    Attributes
    ----------
    steps, link
        What made the model's scale of the response, the outermost step first, and then the link.
    label, name
        What the notes call the scale when estimates are left on it, and when they are taken back.
    heading : str
        The column of the estimates once they are taken back.
    fault : str
        Why they cannot be.
    is_stuck : bool
        Whether they are contrasts that the notes should say are still on the scale.
    """

    steps: tuple[Monotone, ...] = ()
    link: tuple[LinkLike, FamilyLike] | None = None
    label: str | None = None
    name: str | None = None
    heading: str = "response"
    fault: str | None = None
    is_stuck: bool = False

    @property
    def can_be_undone(self) -> bool:
        return bool(self.steps or self.link)

    def for_type(self, type: str) -> "Scale":
        """The part of it that a summary of this type undoes."""
        if type == "unlink" and self.link:
            return replace(self, steps=(), name=self.label, fault=None)
        if type == "link":
            return replace(self, steps=(), link=None, fault=None)
        if self.fault:
            raise PylmValueError(self.fault)
        return replace(self, is_stuck=self.is_stuck or not self.can_be_undone)

    def _through_steps(self, values: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        for step in self.steps:
            values, slope = step.undone(values)
            slopes = slopes * slope
        return values, slopes

    def undone(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The responses and their slopes."""
        with np.errstate(all="ignore"):
            if self.link is None:
                return self._through_steps(values, np.ones_like(values))
            return self._through_steps(self.link[0].linkinv(values), self.link[0].mu_eta(values))

    def _limits(self, values: np.ndarray, reach: np.ndarray) -> np.ndarray:
        ends = self.link[1].mean_limits(values, reach) if self.link else values + np.outer([-1, 1], reach)
        return np.sort(self._through_steps(ends, np.ones_like(ends))[0], axis=0)

    def limits(self, values: np.ndarray, reach: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest response within `reach`, which has no end on the given `side`."""
        with np.errstate(all="ignore"):
            near = self._limits(values, reach)
            far = self._limits(values, reach + np.inf) if side else near
        opens = side * np.copysign(1, self.undone(values)[1])
        return np.where(opens < 0, far[0], near[0]), np.where(opens > 0, far[1], near[1])

    def _ratio_step(self) -> Monotone | None:
        """What takes a difference back to a ratio of responses, or of their odds."""
        steps, sign = list(self.steps), 1.0
        if self.link:
            if self.link[0].name not in ("log", "logit"):
                return None
            steps.insert(0, Monotone("log" if self.link[0].name == "log" else "logit"))
        elif steps and steps[0].kind == "line" and abs(steps[0].parameter) == 1:
            sign = steps.pop(0).parameter
        if self.fault or not steps or steps[0].kind not in ("log", "logit"):
            return None
        first, *inner = steps
        if any(first.kind == "logit" or step.shift or step.kind not in ("line", "power") for step in inner):
            return None
        power = sign * math.prod(step.parameter for step in inner if step.kind == "power")
        return Monotone(first.kind, first.parameter ** (1 / power))

    def of_contrasts(self, as_ratios: bool) -> "Scale":
        """The scale of linear combinations. `as_ratios` says that their weights sum to zero."""
        step = self._ratio_step() if as_ratios else None
        if step is None:
            label = self.label and self.label.replace("asin(sqrt(mu))", "asin.sqrt")
            name = self.name and self.name.replace("asin(sqrt(mu))", "asin.sqrt")
            return Scale(label=label, name=name, is_stuck=not (as_ratios and label in _RATIO_LABELS))
        is_odds = step.kind == "logit" or self.heading == "odds.ratio"
        label = "log odds ratio" if is_odds else self.label
        return Scale(
            (replace(step, kind="log"),),
            label=label,
            name=label if label in _RATIO_LABELS else self.name,
            heading="odds.ratio" if is_odds else "ratio",
            is_stuck=label not in _RATIO_LABELS,
        )

    def notes(self, type: str) -> list[str]:
        """What to say of estimates that a summary of this type leaves on the scale."""
        label = self.label if type == "link" else self.name or self.label
        if label is None or self.can_be_undone:
            return []
        if not self.is_stuck:
            return [f"Results are given on the {label} (not the response) scale."]
        return [
            f"Note: contrasts are still on the {label} scale. Consider using\n"
            "      regrid() if you want contrasts of back-transformed estimates."
        ]
