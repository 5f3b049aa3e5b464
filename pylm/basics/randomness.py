"""R's random numbers: after `set_seed(1)`, the draws that R makes after `set.seed(1)`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pylm.basics.inputs import as_numbers
from pylm.errors import PylmTypeError, PylmValueError, whole_number
from pylm.printing.labelled import RArray
from pylm.rlang.random import shared_stream
from pylm.rlang.values import check_cells
from pylm.sources.frames import is_frame


def set_seed(seed: int | None) -> None:
    """Start the stream of `runif`, `rnorm`, `sample` and simulated p-values. None draws a fresh seed.

    Examples
    --------
    >>> set_seed(1)
    >>> sample(range(1, 11), 3).tolist()
    [9, 4, 7]
    """
    shared_stream().restart(seed)


def _recycled(n: Any, **parameters: Any) -> list[np.ndarray]:
    """Each parameter with a value for every draw. As in R, a sequence as `n` stands for its length."""
    size = whole_number(n, "n") if np.ndim(n) == 0 else len(n)
    check_cells(size, 1)
    arrays = [as_numbers(value, name) for name, value in parameters.items()]
    for name, array in zip(parameters, arrays, strict=True):
        if not (len(array) and np.isfinite(array).all()):
            raise PylmValueError(f"{name} must hold finite numbers.")
    return [np.broadcast_to(array, size) if len(array) == 1 else np.resize(array, size) for array in arrays]


def runif(n: Any, min: Any = 0, max: Any = 1) -> RArray:
    """Draw `n` uniform numbers between `min` and `max`."""
    low, high = _recycled(n, min=min, max=max)
    if (low > high).any():
        raise PylmValueError("min must not be above max.")
    return shared_stream().runif(len(low), low, high).view(RArray)


def rnorm(n: Any, mean: Any = 0, sd: Any = 1) -> RArray:
    """Draw `n` normal numbers."""
    centre, spread = _recycled(n, mean=mean, sd=sd)
    if (spread < 0).any():
        raise PylmValueError("sd must not be negative.")
    scores = np.zeros(len(centre))
    scores[spread > 0] = shared_stream().rnorm(int(np.count_nonzero(spread)))  # no spread uses up nothing
    return (centre + spread * scores).view(RArray)


def _weights(prob: Any, n: int, needed: int) -> np.ndarray:
    weights = as_numbers(prob, "prob")
    if len(weights) != n or not (np.isfinite(weights) & (weights >= 0)).all():
        raise PylmValueError(f"prob must have a weight of 0 or more for each of the {n:,} elements.")
    if np.count_nonzero(weights) < needed:
        raise PylmValueError(f"prob must have at least {needed:,} weights above 0.")
    return weights


def sample(
    x: Any, size: int | None = None, replace: bool = False, prob: Any = None
) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """Draw `size` elements of a sequence, or shuffle it.

    `sample(range(n), k)` gives the positions that R's `sample(n, k)` gives, counted from 0.

    Parameters
    ----------
    replace : bool
        Whether an element can be drawn again.
    prob : sequence
        The elements' weights.

    Returns
    -------
    array
        It has no labels, so that pandas does not put it back in order when it is assigned to a column.
    """
    if isinstance(x, int | float | np.number):
        raise PylmTypeError(
            "sample() takes a sequence, since R would count from 1 and Python from 0. "
            f"Use sample(range({x})) for positions, or sample(range(1, {x} + 1)) for R's numbers."
        )
    if is_frame(x) or isinstance(x, str) or not (isinstance(x, Sequence) or np.ndim(x) == 1):
        raise PylmTypeError("sample() takes a sequence. For rows, use d.iloc[sample(range(len(d)), size)].")
    n = len(x)
    size = n if size is None else whole_number(size, "size")
    check_cells(size, 1)
    if size > n and not (replace and n):
        raise PylmValueError(
            f"{size:,} cannot be drawn from {n:,} elements" + " without replace=True" * (n > 0) + "."
        )
    if prob is None:
        drawn = shared_stream().positions(n, size, replace)
    else:
        drawn = shared_stream().weighted_positions(_weights(prob, n, 1 if replace else size), size, replace)
    if isinstance(x, range):
        return x.start + x.step * drawn
    values = pd.Series(x, dtype=None if n else float)
    return values.array[drawn] if isinstance(values.dtype, pd.CategoricalDtype) else values.to_numpy()[drawn]
