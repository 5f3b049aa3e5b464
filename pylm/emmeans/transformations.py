"""Read a model's scale from its link and from how its response is written.

The response is peeled from the outside in, one monotone step at a time, down to a column. Arithmetic
on several columns, as in `log(y/x)`, and a condition, as in `I(y > 0)`, are responses in themselves.
"""

import math
from dataclasses import replace

from pylm.core.data import ModelData
from pylm.core.deviance import FamilyLike
from pylm.core.model import LinkLike
from pylm.core.predictors import extent
from pylm.emmeans.scales import Monotone, Scale
from pylm.errors import PylmError
from pylm.printing.numbers import format_number, number_label, signif
from pylm.rlang.deparse import bare_label
from pylm.rlang.evaluate import Evaluator, kept_value
from pylm.rlang.syntax import Argument, Call, Chain, Expr, Member, Name, Parenthesis, Subscript, Unary, walk
from pylm.rlang.syntax import children as children_of
from pylm.rlang.values import doubles, numbers, scalar
from pylm.sources.scope import Variables

_MINUS = Monotone("line", -1)
_FUNCTIONS = {
    **dict.fromkeys(("I", "identity", "as.numeric", "as.double", "as.integer", "as.vector", "unname"), ()),
    "log": (Monotone("log"),),
    "log2": (Monotone("log", 2),),
    "log10": (Monotone("log", 10),),
    "log1p": (Monotone("log"), Monotone("line", 1, 1)),
    "exp": (Monotone("exp"),),
    "expm1": (Monotone("line", 1, -1), Monotone("exp")),
    "sqrt": (Monotone("power", 0.5),),
    "asin": (Monotone("asin"),),
    "qlogis": (Monotone("logit"),),
}
_ARITHMETIC = ("+", "-", "*", "/", "^")
_COUNTS = ("poisson", "quasipoisson", "Negative Binomial")

_Layer = tuple[tuple[Monotone, ...], Expr | None]
"""Some steps, and what they were applied to unless that is the response itself."""


class _Irreversible(Exception):
    pass


def _bare(expr: Expr) -> Expr:
    return _bare(expr.inner) if isinstance(expr, Parenthesis) else expr


def _calls(expr: Expr) -> list[Call]:
    return [node for node in walk(expr) if isinstance(node, Call)]


def _plus(name: str, shift: float) -> str:
    size = number_label(round(abs(shift), 3) or abs(shift))
    return f"{name}(mu {'+' if shift > 0 else '-'} {size})" if shift else name


class _Reader:
    def __init__(self, data: ModelData) -> None:
        self._data, self._names = data, set(data.call.data.names if data.call.data else ())
        self._evaluator = Evaluator(Variables(None, data.call.captured.copy()))

    def _reads_data(self, expr: Expr) -> bool:
        if isinstance(expr, Name):
            return expr.name in self._names
        return kept_value(expr) is None and any(map(self._reads_data, children_of(expr)))

    def constant(self, expr: Expr) -> float | None:
        try:
            return None if self._reads_data(expr) else scalar(self._evaluator.evaluate(expr), "constant")
        except PylmError:
            return None

    def _columns(self, expr: Expr) -> set[str]:
        if self.constant(expr) is not None:
            return set()
        if isinstance(expr, Name | Member | Subscript):
            return {bare_label(expr)}
        return set().union(*map(self._columns, children_of(expr)))

    def _power(self, power: float, inner: Expr) -> tuple[Monotone, ...]:
        """A whole power takes negative numbers too, so its inverse depends on the signs in the data."""
        least, greatest = (0, 0) if power % 1 else extent(self._data, inner)
        if least >= 0:
            return (Monotone("power", power),)
        if greatest <= 0:
            return (*[_MINUS] * int(power % 2), Monotone("power", power), _MINUS)
        if power > 0 and power % 2:
            return (Monotone("odd power", power),)
        raise _Irreversible

    def _is_odds(self, expr: Expr) -> Expr | None:
        match _bare(expr):
            case Chain((share, Parenthesis(Chain((one, other), ("-",)))), ("/",)):
                return share if self.constant(one) == 1 and _bare(share) == _bare(other) else None
        return None

    def _call(self, call: Call, inner: Expr) -> _Layer:
        if call.package is None and call.function in self._data.call.captured.functions:
            raise _Irreversible
        match call.function, call.arguments[1:]:
            case "log", () if share := self._is_odds(inner):
                return (Monotone("logit"),), share
            case name, () if name in _FUNCTIONS:
                return _FUNCTIONS[name], inner
            case "log" | "logb", (Argument(Expr() as given),) if base := self.constant(given):
                return (Monotone("log", base),), inner
            case "scale", _ if call.learned:
                at_0, at_1 = doubles(call.learned(numbers([0, 1]))).ravel()
                return (Monotone("line", at_1 - at_0, at_0),), inner
            case "ifelse", results if not any(own.value and self._columns(own.value) for own in results):
                return (), None
        raise _Irreversible

    def _chain(self, chain: Chain) -> _Layer:
        is_sum = chain.operators[0] in "+-"
        signs = [1, *(-1 if operator in "-/" else 1 for operator in chain.operators)]
        values = list(map(self.constant, chain.operands))
        fixed = [(sign, value) for sign, value in zip(signs, values, strict=True) if value is not None]
        varying = [(signs[at], own) for at, own in enumerate(chain.operands) if values[at] is None]
        shift = sum(sign * value for sign, value in fixed) if is_sum else 0
        sign, inner = varying[0]
        if len(varying) > 1:
            functions = {call.function for _, own in varying for call in _calls(own) if self._columns(call)}
            are_logs = is_sum and all(isinstance(own, Call) and not own.arguments[1:] for _, own in varying)
            if len(self._columns(chain)) > 1 and (not functions or (are_logs and functions == {"log"})):
                return (Monotone("line", 1, shift), *[Monotone("log")] * len(functions)), None
            raise _Irreversible
        if is_sum:
            return (Monotone("line", sign, shift),), inner
        if chain.operators[0] == "^":
            if not (constant := fixed[0][1]) or (values[1] is None and (constant < 0 or constant == 1)):
                raise _Irreversible
            return (Monotone("exp", constant),) if values[1] is None else self._power(constant, inner), inner
        if not all(value for _, value in fixed):
            raise _Irreversible
        factor = Monotone("line", math.prod(value**sign for sign, value in fixed))
        return (factor, *(self._power(-1, inner) if sign < 0 else ())), inner

    def _layer(self, expr: Expr) -> _Layer:
        match expr:
            case Call(arguments=(Argument(Expr() as inner), *_)):
                return self._call(expr, inner)
            case Unary("-" | "+" as sign, inner):
                return (_MINUS,) * (sign == "-"), inner
            case Chain(operators=(first, *_)) if first in _ARITHMETIC:
                return self._chain(expr)
        return (), None

    def steps(self, response: Expr) -> tuple[Monotone, ...]:
        """All the steps, with neighbouring lines made one."""
        found: list[Monotone] = []
        expr: Expr | None = response
        while expr is not None and self.constant(expr) is None:
            layer, expr = self._layer(_bare(expr))
            for step in layer:
                if found and step.kind == found[-1].kind == "line":
                    outer = found.pop()
                    step = Monotone(
                        "line", outer.parameter * step.parameter, outer.parameter * step.shift + outer.shift
                    )
                found.append(step)
        return tuple(step for step in found if step != Monotone("line", 1))

    def label(self, response: Expr) -> str | None:
        """What R calls the scale, going by the functions written and by constants in two places."""
        calls = _calls(response)
        match _bare(response), [call.function for call in calls]:
            case _, []:
                return None
            case Chain((factor, rest), ("*",)), _ if times := self.constant(factor):
                return f"{number_label(times)}*{self.label(rest)}"
            case _, ["asin", "sqrt"]:
                return "asin(sqrt(mu))"
            case Call("scale", learned=learned), [_] if learned:
                at_0, at_1 = doubles(learned(numbers([0, 1]))).ravel()
                return f"scale({', '.join(map(format_number, signif([-at_0, 1] / (at_1 - at_0), 3)))})"
            case _, ["I", _, *_]:
                return "identity"
            case _, [_, _, *_] as names:
                return ".".join(names)
        name = "identity" if calls[0].function == "I" else calls[0].function
        match calls[0].arguments:
            case (Argument(Chain((_, last), ("+",))),):
                return _plus(name, self.constant(last) or 0)
        return name


def _name(response: Expr, label: str | None, steps: tuple[Monotone, ...]) -> str:
    """R's label where that tells all the steps, and otherwise the response as it is written."""
    told: dict[str | None, tuple[Monotone, ...]] = {
        "identity": (),
        "asin(sqrt(mu))": (Monotone("asin"), Monotone("power", 0.5)),
    }
    for function, own in (_FUNCTIONS | {"identity": ()}).items():
        prefix, rest = "", steps
        if own and steps and steps[0].kind == "line" and not steps[0].shift:
            prefix, rest = f"{number_label(steps[0].parameter)}*", steps[1:]
        shift = rest[-1].shift if rest[:-1] == own and rest[-1:] and rest[-1].parameter == 1 else 0
        if rest == own or shift:
            told[prefix + _plus(function, shift)] = steps
    is_scaled = label is not None and label.startswith("scale(") and len(steps) == 1
    return label if label and (is_scaled or told.get(label) == steps) else bare_label(response)


def _of_response(data: ModelData) -> Scale:
    response, reader = data.expressions.variables[0], _Reader(data)
    label = reader.label(response)
    try:
        steps = reader.steps(response)
    except (_Irreversible, PylmError):  # a fit that R saved may lack the column whose signs are needed
        return Scale(
            label=label,
            fault=f"The transformation in {bare_label(response)} cannot be undone. Leave out type=, or "
            'with a link use type="unlink". If it is the response that you mean, store it as a column.',
        )
    if not steps and label is not None:
        return Scale((Monotone("line", 1),), label=label, name=label)
    return Scale(steps, label=label, name=_name(response, label, steps) if steps else None)


def scale_of(data: ModelData, link: LinkLike | None, family: FamilyLike | None) -> Scale:
    """The scale of a model's linear predictor."""
    kind = "" if family is None else family.family
    # What is written for these families is how the shares or the counts were made.
    own = Scale() if kind.endswith("binomial") else _of_response(data)
    if kind.startswith(_COUNTS) and all(step.kind == "line" for step in own.steps):
        own = Scale()
    if link is None or family is None or link.name == "identity":
        return own
    heading = "prob" if kind.endswith("binomial") else "rate" if kind.endswith("poisson") else "response"
    return replace(
        own,
        steps=tuple(step for step in own.steps if step != Monotone("line", 1)),
        link=(link, family),
        label=link.name,
        name=f"{own.name}[{link.name}]" if own.name else link.name,
        heading="response" if own.name else heading,
    )
