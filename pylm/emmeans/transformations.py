"""Recognise a transformed response, and undo it.

What is undone is a constant times a function of something plus a constant, as in `2*sqrt(y + 1)`.
Whatever lies deeper is taken as the response, so `log(y/x)` goes back to `y/x`.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pylm.core.data import ModelData
from pylm.errors import PylmError
from pylm.printing.numbers import format_number, number_label, signif
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.syntax import Argument, Call, Chain, Expr, Parenthesis, Unary, variable_names, walk
from pylm.rlang.values import doubles, numbers, scalar
from pylm.sources.scope import Variables

_LOG_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True)
class Transformation:
    """`multiplier * f(y + shift)`, where f is a log to the base `parameter`, a power, exp or asin.

    `name` is None if it cannot be undone. `label` is what emmeans calls the model's scale.
    """

    name: str | None = None
    kind: str = "power"
    parameter: float = 1.0
    shift: float = 0.0
    multiplier: float = 1.0
    label: str | None = None

    @property
    def gives_ratios(self) -> bool:
        """Whether a difference on this scale goes back to a ratio."""
        return self.kind == "log" and self.shift == 0 and abs(self.multiplier) == 1

    @property
    def is_labelled_log(self) -> bool:
        return self.label in _LOG_BASES

    def undone(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The responses and their derivatives. Values outside the range of f go to its nearest end."""
        eta, parameter = values / self.multiplier, self.parameter
        with np.errstate(all="ignore"):
            if self.kind == "log":
                response = parameter**eta
                slope = response * math.log(parameter)
            elif self.kind == "exp":
                response, slope = np.log(np.maximum(eta, 0)), 1 / np.maximum(eta, 0)
            elif self.kind == "asin":
                eta = np.clip(eta, 0, math.pi / 2)
                response, slope = np.sin(eta) ** 2, np.sin(2 * eta)
            else:
                eta = eta if parameter == 1 else np.maximum(eta, 0)
                response, slope = eta ** (1 / parameter), eta ** (1 / parameter - 1) / parameter
        return response - self.shift, slope / self.multiplier


def _bare(expr: Expr) -> Expr:
    return _bare(expr.inner) if isinstance(expr, Parenthesis) else expr


class _Reader:
    def __init__(self, data: ModelData) -> None:
        self._columns = set(data.call.data.names if data.call.data else ())
        self._evaluator = Evaluator(Variables(None, data.call.captured.copy()))

    def constant(self, expr: Expr) -> float | None:
        if self._columns.intersection(variable_names(expr)):
            return None
        try:
            return scalar(self._evaluator.evaluate(expr), "constant")
        except PylmError:
            return None

    def shifted(self, name: str, kind: str, parameter: float, inner: Expr) -> Transformation:
        """A function of `inner`, from which constant addends are split off."""
        inner, shift = _bare(inner), 0.0
        if isinstance(inner, Chain) and inner.operators[0] in "+-":
            for sign, operand in zip(("+", *inner.operators), inner.operands, strict=True):
                shift += (self.constant(operand) or 0) * (1 if sign == "+" else -1)
        full = (
            f"{name}(mu {'+' if shift > 0 else '-'} {number_label(round(abs(shift), 3) or abs(shift))})"
            if shift
            else name
        )
        is_seen_by_r = shift > 0 and isinstance(inner, Chain) and self.constant(inner.operands[-1]) == shift
        return Transformation(full, kind, parameter, shift, label=full if is_seen_by_r else name)

    def call(self, call: Call, inner: Expr) -> Transformation | None:
        match call.function, call.arguments[1:], _bare(inner):
            case "I", (), _:
                found = self.read(inner)
                return (
                    replace(found, label="identity") if found else self.shifted("identity", "power", 1, inner)
                )
            case name, (), _ if name in _LOG_BASES:
                return self.shifted(name, "log", _LOG_BASES[name], inner)
            case "log", (Argument(Expr() as given),), _ if base := self.constant(given):
                found = self.shifted(f"log{number_label(base)}", "log", base, inner)
                return replace(found, label="log")
            case "log1p", (), _:
                return Transformation("log1p", "log", math.e, 1, label="log1p")
            case "sqrt", (), _:
                return self.shifted("sqrt", "power", 0.5, inner)
            case "exp", (), _:
                return self.shifted("exp", "exp", 1, inner)
            case "asin", (), Call("sqrt"):
                return Transformation("asin(sqrt(mu))", "asin", label="asin(sqrt(mu))")
            case "scale", _, _ if len(ends := doubles(call.learned(numbers([0, 1]))).ravel()) == 2:
                return _scaling(ends)
        return None

    def read(self, expr: Expr) -> Transformation | None:
        match _bare(expr):
            case Call(arguments=(Argument(Expr() as inner), *_)) as call:
                return self.call(call, inner)
            case Unary("-", operand) if found := self.read(operand):
                return replace(found, name=f"-{found.name}", multiplier=-found.multiplier)
            case Chain((left, right), ("^",)) if power := self.constant(right):
                return replace(self.shifted(f"mu^{number_label(power)}", "power", power, left), label=None)
            case Chain((left, right), ("/",)) if factor := self.constant(left):
                return replace(_times(factor, self.shifted("inverse", "power", -1, right)), label=None)
            case Chain((left, right), ("*",)) if (factor := self.constant(left)) and (
                found := self.read(right)
            ):
                return _times(factor, found)
            case Chain((left, right), ("*" | "/" as sign,)) if (factor := self.constant(right)) and (
                found := self.read(left)
            ):
                return replace(_times(factor if sign == "*" else 1 / factor, found), label=found.label)
        return None


def _times(factor: float, found: Transformation) -> Transformation:
    prefix = "" if factor == 1 else f"{number_label(factor)}*"
    label = found.label and prefix + found.label
    return replace(found, name=f"{prefix}{found.name}", multiplier=factor * found.multiplier, label=label)


def _scaling(ends: np.ndarray) -> Transformation:
    """`scale(y)`, from what it makes of 0 and 1."""
    slope = ends[1] - ends[0]
    centre, spread = (format_number(value) for value in signif([-ends[0] / slope, 1 / slope], 3))
    name = f"scale({centre}, {spread})"
    return Transformation(name, "power", 1, ends[0] / slope, slope, name)


def transformation_of(data: ModelData) -> Transformation:
    """The transformation of a fit's response. With neither a name nor a label, there is none."""
    response = data.expressions.variables[0]
    found = _Reader(data).read(response)
    if found is not None:
        return found
    return Transformation(
        label=next((node.function for node in walk(response) if isinstance(node, Call)), None)
    )
