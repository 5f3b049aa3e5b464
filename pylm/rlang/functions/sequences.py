"""Functions that generate sequences and repetitions."""

import numpy as np

from pylm.errors import PylmValueError
from pylm.rlang.functions.factors import MAX_LEVELS
from pylm.rlang.functions.vectors import by_position, flattened, length, repeated
from pylm.rlang.operators import sequence
from pylm.rlang.values import (
    MAX_GENERATED_LENGTH,
    Factor,
    Numeric,
    Value,
    Vector,
    arithmetic_kind,
    as_numeric,
    as_text,
    count,
    doubles,
    numbers,
    scalar,
    take,
    take_or_missing,
    time_unit,
)

_ONE = numbers(1)


@by_position("seq", "seq.int")
def seq(
    from_: Value = None,
    to: float | None = None,
    by: Value = None,
    length_out: float | None = None,
    along_with: Value = None,
) -> Numeric:
    if along_with is not None:
        length_out = len(along_with)
    if from_ is not None and to is None and by is None and length_out is None:
        return sequence(1.0, scalar(from_, "to")) if len(from_) == 1 else seq_along(from_)
    start, step = (1.0 if own is None else scalar(own, name) for name, own in (("from", from_), ("by", by)))
    if length_out is None:
        stop = 1.0 if to is None else to
        if by is None:
            return sequence(start, stop)
        if step == 0 and stop != start:
            raise PylmValueError("'by' cannot be 0.")
        result = sequence(start, stop, step)
        given = [as_numeric(value) for value in (from_, by) if value is not None]
        return Numeric((np.minimum if step > 0 else np.maximum)(result.values, stop), arithmetic_kind(*given))
    size = count(numbers(np.ceil(length_out)), "length.out")
    if from_ is None and to is None and by is None:
        return seq_len(size)
    like = from_ if isinstance(from_, Numeric) and time_unit(from_) else _ONE  # dates stay dates
    if from_ is not None and to is not None:
        if by is not None:
            raise PylmValueError("seq() cannot take all of from, to, by and length.out.")
        return Numeric(np.linspace(start, to, size), like.kind, unit=like.unit)
    steps = step * np.arange(size)
    return Numeric(start + steps if to is None else to - steps[::-1], like.kind, unit=like.unit)


@by_position("seq_len")
def seq_len(length_out: int) -> Numeric:
    return Numeric(np.arange(1, length_out + 1), "integer")


@by_position("seq_along")
def seq_along(along_with: Value) -> Numeric:
    return seq_len(count(length(along_with), "length.out"))


@by_position("rep")
def rep(x: Value, times: Value = _ONE, length_out: int | None = None, each: int = 1) -> Vector:
    vector, repeats = flattened(x), doubles(times).ravel()
    n_once = len(vector) * each
    if repeats.size not in (1, n_once) or not (repeats >= 0).all():
        raise PylmValueError("'times' must be one count, or one for each element.")
    if max(n_once, repeats.sum() * (max(1, n_once) if repeats.size == 1 else 1)) > MAX_GENERATED_LENGTH:
        raise PylmValueError(f"rep() is limited to {MAX_GENERATED_LENGTH:,} elements.")
    rows = np.repeat(np.arange(len(vector)), each)
    if length_out is not None:
        return take_or_missing(vector, repeated(rows, length_out, -1))
    return take(
        vector, np.tile(rows, int(repeats[0])) if repeats.size == 1 else np.repeat(rows, repeats.astype(int))
    )


@by_position("rep_len")
def rep_len(x: Value, length_out: int) -> Vector:
    return rep(x, length_out=length_out)


@by_position("gl")
def generate_levels(
    n: Value, k: int, length: int | None = None, labels: Value = None, ordered: bool = False
) -> Factor:
    numbered = seq_len(count(n, "n", MAX_LEVELS))
    levels = tuple(as_text(numbered if labels is None else labels).strings())
    if not len(levels) == len(set(levels)) == len(numbered):
        raise PylmValueError("gl() needs one distinct label for each level.")
    codes = np.nan_to_num(doubles(rep(numbered, length_out=length, each=k))).astype(np.int32) - 1
    return Factor(codes, levels, ordered)
