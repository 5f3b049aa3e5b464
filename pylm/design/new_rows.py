"""Whether an expression means on new rows what it meant on the fitted ones.

Most are known to look at one row at a time. The rest, such as `rank(x)`, a lag or a user's function,
are tried out, since their names do not tell: `c(NA, diff(x))` is safe and `c(0, diff(x))` is not. A
row's value must stay the same when rows are added or taken away, except that it may become missing.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pylm.design.frame import evaluate_variable
from pylm.errors import PylmError, PylmTypeError, without_warnings
from pylm.rlang.deparse import bare_label
from pylm.rlang.evaluate import BUILT_IN_VALUES, Evaluator, find_function, kept_value, matched_arguments
from pylm.rlang.parse import error_at
from pylm.rlang.registry import Reach
from pylm.rlang.syntax import Call, Chain, Expr, Literal, Member, Name, Subscript, children, walk
from pylm.rlang.values import (
    Coded,
    Numeric,
    Record,
    Value,
    Vector,
    as_vector,
    is_missing,
    take,
    text,
    type_name,
)
from pylm.sources.columns import concatenated
from pylm.sources.scope import Captured, Variables

_ROWS_TRIED_ALONE = 5
_ROUNDING = 1e-6  # of a column's spread; a user's function may work in single precision

Columns = Mapping[str, Value]


def names_read(expr: Expr) -> Iterator[str]:
    """The names that are looked up on new rows: not those behind a kept value, as in `mean(x)`."""
    if isinstance(expr, Name):
        yield expr.name
    elif kept_value(expr) is None:
        for child in children(expr):
            yield from names_read(child)


def _is_row_wise(expr: Expr, columns: Collection[str], scope: Variables) -> bool:
    """Whether the form of the expression shows that each row is evaluated alone."""

    def holds(part: Expr, along_rows: bool) -> bool:
        if along_rows:
            return _is_row_wise(part, columns, scope)
        return not any(name in columns for name in names_read(part))

    if (kept := kept_value(expr)) is not None:
        return len(kept) == 1
    match expr:
        case Name(name) if name not in columns:
            constant = scope.captured.values.get(name, BUILT_IN_VALUES.get(name))
            return constant is None or len(constant) == 1
        case Chain(operands, operators):
            steps = zip(("", *operators), operands, strict=True)
            return ":" not in operators and all(holds(x, sign not in ("%in%", "%*%")) for sign, x in steps)
        case Call():
            function = find_function(expr, scope)
            is_settled = function.reach is Reach.STATEFUL and expr.learned is not None
            return (is_settled or function.reach is Reach.ROW) and all(
                holds(argument, function.runs_along_rows(parameter))
                for parameter, _, argument in matched_arguments(expr, function)
                if function.runs_along_rows(parameter) or not is_settled
            )
    return not isinstance(expr, Subscript) and all(holds(child, True) for child in children(expr))


def agree(fewer: Vector, more: Vector, gaps_allowed: bool = True) -> bool:
    """Whether the same rows have the same values, when evaluated with fewer other rows and with more."""
    if isinstance(fewer, Numeric) and isinstance(more, Numeric):
        if fewer.stored.shape != more.stored.shape:
            return False
        spread = np.where(np.isfinite(more.values), more.values, 0).std(axis=0) if len(more) else 0
        close = np.isclose(fewer.values, more.values, rtol=1e-12, atol=0, equal_nan=True)
        same = close | (np.abs(fewer.values - more.values) <= _ROUNDING * spread)
    elif isinstance(fewer, Coded) and isinstance(more, Coded) and len(fewer) == len(more):
        same = fewer.strings() == more.strings()
    else:
        return gaps_allowed and len(fewer) == len(more) and bool(is_missing(fewer).all())
    return bool((same | is_missing(fewer) if gaps_allowed else same).all())


def _changed(change: Callable[..., Vector], n_rows: int, *values: Value) -> Value:
    """A change of vectors, applied to each column if they are frames."""
    frames = [value for value in values if isinstance(value, Record)]
    if not frames:
        return change(*values)
    return Record(frames[0].names, lambda at: change(*(frame.member(at) for frame in frames)), n_rows)


def _stacked(fitted: Vector, new: Vector) -> Vector:
    shapes = {isinstance(part, Numeric) and part.stored.shape[1:] for part in (fitted, new)}
    if len(shapes) > 1:
        raise PylmTypeError(f"newdata has {type_name(new)} where the fitted data had {type_name(fitted)}.")
    return concatenated([fitted, new])


def _with_other_values(new: Vector) -> Vector:
    """The rows, then as many with lower values, then with higher ones."""
    if isinstance(new, Numeric):
        others: list[Vector] = [replace(new, stored=new.values + step) for step in (-1, 3)]
    else:
        others = [text([label] * len(new)) for label in ("", "zzz")]
    return concatenated([new, *others])


@dataclass(frozen=True)
class _Rows:
    """Some rows of the variables that an expression reads."""

    columns: Columns
    n_rows: int

    def changed(self, change: Callable[..., Vector], n_rows: int, *others: "_Rows") -> "_Rows":
        every = (self, *others)
        return _Rows(
            {
                name: _changed(change, n_rows, *(rows.columns[name] for rows in every))
                for name in self.columns
            },
            n_rows,
        )

    def value(self, expr: Expr, constants: Captured) -> Vector:
        scope = Variables(None, Captured({**constants.values, **self.columns}, constants.functions))
        return evaluate_variable(Evaluator(scope), expr)


def _holds_in_windows(expr: Expr, rows: _Rows, whole: Vector, constants: Captured) -> bool:
    n = rows.n_rows
    alone = np.linspace(0, n - 1, _ROWS_TRIED_ALONE).astype(int).tolist()
    for start, stop in {(1, n), (n // 2, n), (0, n - 1), *((row, row + 1) for row in alone)}:
        window = slice(start, stop)
        with suppress(Exception):  # it may need more rows than these, and then gives no wrong value
            part = rows.changed(partial(take, rows=window), stop - start).value(expr, constants)
            if len(part) == stop - start > 0 and not agree(part, take(whole, window)):
                return False
    return True


def _is_independent(expr: Expr, old: _Rows, new: _Rows, constants: Captured) -> bool:
    before, n = old.value(expr, constants), old.n_rows
    if len(before) != n or not _holds_in_windows(expr, old, before, constants):
        return False
    together = old.changed(_stacked, n + new.n_rows, new).value(expr, constants)
    return (
        len(together) == n + new.n_rows
        and agree(before, take(together, slice(n)))
        and agree(new.value(expr, constants), take(together, slice(n, None)))
    )


def _are_the_same(expr: Expr, fitted: Value, new: Value) -> bool:
    """Whether a variable is unchanged. Of a frame, the columns that the expression names are compared."""
    if not (isinstance(fitted, Record) and isinstance(new, Record)):
        return fitted is None or agree(as_vector(new), as_vector(fitted), gaps_allowed=False)
    named = {node.name for node in walk(expr) if isinstance(node, Member)}
    named |= {str(node.value) for node in walk(expr) if isinstance(node, Literal)}
    used = [at for at, name in enumerate(fitted.names) if name in named] or range(len(fitted))
    return all(_are_the_same(expr, fitted.member(at), new.member(at)) for at in used)


def check_new_rows(expr: Expr, fitted: Columns, n_fitted: int, scope: Variables, stored: Value) -> None:
    """Refuse an expression whose values in the scope's rows would depend on which other rows are there.

    `fitted` has the variables of the fitted rows, or None for those that a fit from R has not kept.
    `stored` is the value that the expression had in them, if that is at hand.
    """
    if _is_row_wise(expr, fitted, scope):
        return
    assert scope.labels is not None
    names = [name for name in names_read(expr) if name in fitted]
    old = _Rows({name: fitted[name] for name in names}, n_fitted)
    new = _Rows({name: scope.find(name) for name in names}, len(scope.labels))
    is_known = all(value is not None for value in old.columns.values())
    with without_warnings(), np.errstate(all="ignore"):
        if (
            new.n_rows == n_fitted
            and all(_are_the_same(expr, fitted[name], scope.find(name)) for name in names or fitted)
            and (is_known if stored is None else agree(new.value(expr, scope.captured), as_vector(stored)))
        ):
            return
        if is_known:
            if _is_independent(expr, old, new, scope.captured):
                return
        else:
            try:
                made_up = new.changed(_with_other_values, 3 * new.n_rows)
                if _is_independent(expr, made_up, new, scope.captured):
                    return
            except PylmError:  # made-up values need not suit it, as in factor(x, labels = ...)
                if _holds_in_windows(expr, new, new.value(expr, scope.captured), scope.captured):
                    return
    raise error_at(
        expr,
        f"'{bare_label(expr)}' depends on the other rows of the data, so it would mean something else in "
        "new rows. Store it as a column of the data and of newdata, and fit with that column. "
        "A lag or a difference works if it is padded with NA, as in c(NA, diff(x)).",
    )
