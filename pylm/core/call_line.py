"""How the arguments of a Python call are written in the Call line."""

import ast
from typing import Any

from pylm.errors import user_frame
from pylm.rlang.deparse import Verbatim
from pylm.rlang.syntax import Expr

_LONGEST_SOURCE = 200


def _identifier(node: ast.expr) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


def _source_of(function: str, parameter: str, position: int | None) -> str | None:
    """The text that the user's running call of `function` has for a parameter, if it can be found."""
    import executing

    running = executing.Source.executing(user_frame()[0])
    call = running.node
    if not isinstance(call, ast.Call) or _identifier(call.func) != function:
        return None
    known = vars(call).setdefault("pylm_sources", {})  # a loop asks again and again
    if parameter not in known:
        given: dict[str | None, ast.expr] = {keyword.arg: keyword.value for keyword in call.keywords}
        unpacks = any(isinstance(argument, ast.Starred) for argument in call.args)
        if position is not None and position < len(call.args) and not unpacks:
            given[parameter] = call.args[position]
        known[parameter] = _written(given[parameter], running.source.text) if parameter in given else None
    return known[parameter]


def _written(node: ast.expr, text: str) -> str | None:
    match node:
        case ast.Call(args=[ast.Constant(value=str(name))]) if _identifier(node.func) == "data":
            return name
    source = ast.get_source_segment(text, node) or "\n"
    source = ast.unparse(node) if "\n" in source else source
    return source if len(source) <= _LONGEST_SOURCE else None


def shown_as(value: Any, parameter: str, function: str, position: int | None = None) -> Expr:
    """The caller's name for an argument of `function`, or else its source, or else `parameter`."""
    frame = user_frame()[0]
    names = [name for name, held in frame.f_locals.items() if held is value and name.isidentifier()]
    if not names and frame.f_locals is not frame.f_globals:
        names = [name for name, held in frame.f_globals.items() if held is value]
    # Consoles keep recent results under names such as _ and _12.
    names = [name for name in names if not name.startswith("_")] or names
    source = None if len(names) == 1 else _source_of(function, parameter, position)
    return Verbatim(source or (names[0] if names else parameter))
