"""`regsubsets`: from the user's arguments to a search, and from the search to a result."""

import math
import string
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.core.model import least_squares_of
from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed, match_arg, warn, whole_number
from pylm.leaps import search
from pylm.leaps.calls import with_call
from pylm.leaps.results import Subsets
from pylm.methods.selection.submodels import Reduction
from pylm.models.lm.model import LinearModel, lm

MOST_CANDIDATES = 50
MOST_UNBOUNDED_SUBSETS = 1_000_000
MOST_OF_EACH_SIZE = 1_000


def _fit_matrix(x: Any, y: Any, options: dict[str, Any]) -> tuple[LinearModel, list[str]]:
    if y is None or np.ndim(x) != 2:
        raise PylmTypeError("regsubsets() takes a formula with its data, or a matrix x with a response y.")
    frame = pd.DataFrame(x.to_pandas() if hasattr(x, "to_pandas") else x)
    names, count = [str(name) for name in frame.columns], frame.shape[1]
    if isinstance(frame.columns, pd.RangeIndex):
        names = list(string.ascii_lowercase[:count]) if count <= 26 else [str(at + 1) for at in range(count)]
    if others := [name for name, kind in zip(names, frame.dtypes, strict=True) if kind.kind not in "fiub"]:
        raise PylmTypeError(
            f"x must hold numbers, and {listed(others)} does not. For factors, use a formula."
        )
    if len(y) != len(frame):
        raise PylmValueError(f"x has {len(frame):,} rows, and y has {len(y):,}.")
    if isinstance(y, pd.Series) and not isinstance(x, pd.DataFrame):
        frame.index = y.index
    frame = frame.astype(float).set_axis([f"x{at}" for at in range(count)], axis=1)
    options = options | {"env": {**(options["env"] or {}), "y": y}}
    return lm("y ~ .", frame, **options), names


def _marked(given: Any, names: Sequence[str], role: str) -> np.ndarray:
    """Which columns are meant by names, positions from 0, or a mask."""
    items = [] if given is None else np.ravel(np.array(given, dtype=object)).tolist()
    if len(items) == len(names) and all(isinstance(item, bool | np.bool_) for item in items):
        return np.array(items, dtype=bool)
    marked = np.zeros(len(names), bool)
    for item in items:
        if isinstance(item, str) and item not in names:
            raise PylmValueError(f"{role} has '{item}', which is not a column.{did_you_mean(item, names)}")
        if isinstance(item, bool | np.bool_) or not (isinstance(item, str) or item in range(len(names))):
            raise PylmValueError(
                f"{role} takes names of columns, positions from 0 to {len(names) - 1}, or a boolean for each."
            )
        marked[names.index(item) if isinstance(item, str) else int(item)] = True
    return marked


def _check_size(method: str, n_free: int, largest: int, df: int, really_big: bool) -> None:
    if method == "backward" and n_free > df:
        raise PylmValueError('There are more candidates than rows to fit them all. Use method="forward".')
    if method != "exhaustive" or really_big:
        return
    way_out = 'Use method="forward", or pass really_big=True and wait.'
    if n_free > MOST_CANDIDATES:
        raise PylmValueError(
            f"An exhaustive search takes {MOST_CANDIDATES} candidates, not {n_free}. {way_out}"
        )
    if (
        n_free >= df
        and (count := sum(math.comb(n_free, size + 1) for size in range(largest))) > MOST_UNBOUNDED_SUBSETS
    ):
        raise PylmValueError(
            f"With as many candidates as rows, most of {count:,} subsets must be tried, and the limit is "
            f"{MOST_UNBOUNDED_SUBSETS:,}. Lower nvmax. {way_out}"
        )


@with_call
def regsubsets(
    x: Any,
    data: Any = None,
    weights: Any = None,
    nbest: int = 1,
    nvmax: int | None = 8,
    force_in: Any = None,
    force_out: Any = None,
    intercept: bool = True,
    method: Literal["exhaustive", "backward", "forward"] = "exhaustive",
    really_big: bool = False,
    *,
    y: Any = None,
    subset: Any = None,
    env: Mapping[str, Any] | None = None,
) -> Subsets:
    """Find the subsets of columns of each size that have the least residual sum of squares.

    Parameters
    ----------
    x : formula or matrix
        The largest model. Each column of a factor is a candidate of its own.
    data, weights, subset, env
        As for `lm`. After a matrix, the second argument is the response, which can also be given as `y`.
    nbest : int
        How many subsets of each size to keep, up to 1,000.
    nvmax : int or None
        The largest size, forced columns included. None means all columns.
    force_in, force_out : names, positions counted from 0, or a mask
        Columns that are in every model, or in none.
    intercept : bool
    method : {"exhaustive", "backward", "forward"}
    really_big : bool
        Allow an exhaustive search of more than 50 candidates, or of more than a million subsets
        where there are as many candidates as rows.

    Examples
    --------
    >>> from pylm import coef, data
    >>> list(coef(regsubsets("mpg ~ .", data("mtcars")), 3).index)
    ['(Intercept)', 'wt', 'qsec', 'am']
    """
    way = match_arg("method", method, ("exhaustive", "backward", "forward"))
    if (nbest := whole_number(nbest, "nbest", 1)) > MOST_OF_EACH_SIZE:
        raise PylmValueError(f"nbest is {nbest:,}, and the limit is {MOST_OF_EACH_SIZE:,}.")
    options = {"weights": weights, "subset": subset, "env": env}
    if y is not None and (isinstance(x, str) or data is not None):
        raise PylmTypeError("y goes with a matrix x, in place of a formula and data.")
    model, given_names = (
        (lm(x, data, **options), None)
        if isinstance(x, str)
        else _fit_matrix(x, data if y is None else y, options)
    )
    fit = least_squares_of(model, "regsubsets", one_response=True)
    first = int(model.terms.intercept)
    names, n_constants = given_names or list(fit.data.column_names[first:]), int(bool(first and intercept))

    inside, outside = _marked(force_in, names, "force_in"), _marked(force_out, names, "force_out")
    if (inside & outside).any():
        raise PylmValueError(f"{names[np.argmax(inside & outside)]} is in both force_in and force_out.")
    n_forced, n_free = int(inside.sum()), int((~inside & ~outside).sum())
    nvmax = len(names) if nvmax is None else min(whole_number(nvmax, "nvmax", 1), len(names))
    if not n_free or nvmax <= n_forced:
        raise PylmValueError(
            "There is nothing to choose. Leave a column free, and nvmax above the number forced in."
        )
    n_fixed, largest = n_constants + n_forced, min(nvmax - n_forced, n_free)
    _check_size(way, n_free, largest, fit.data.n_counted - n_fixed, really_big)

    order = np.argsort(outside.astype(int) - inside, kind="stable")
    reduction = Reduction(fit)
    factor = reduction.factor[:, [*range(n_constants), *order + first]]
    lengths = np.linalg.norm(factor, axis=0)
    lengths[lengths == 0] = 1
    whole = search.Candidates(factor / lengths, reduction.effects, reduction.rss, fit.data.call.tol)
    problem = whole.among(np.arange(n_fixed + n_free))
    if not problem.among(np.arange(n_fixed)).is_regular:
        raise PylmValueError("A column in force_in can be made from the others there. Leave it out.")
    free = problem._replace(columns=problem.columns[n_fixed:, n_fixed:], response=problem.response[n_fixed:])

    everything = whole.among(np.arange(len(lengths)))
    everything = everything.among(search.independent(everything))
    rank = len(everything.response)
    if rank < len(lengths):
        warn(f"{len(lengths) - rank} linear dependencies found. Subsets that have one are left out.")
    found = search.best_subsets(free, way, nbest, largest)
    if not found:
        raise PylmValueError(
            "There is nothing to choose: no candidate varies beside the columns that must stay."
        )
    which = np.zeros((len(found), len(lengths)), bool)
    which[:, :n_fixed], which[:, n_fixed : n_fixed + n_free] = True, [members for members, _ in found]
    return Subsets(
        xnames=["(Intercept)"] * n_constants + [names[at] for at in order],
        method=way,
        nbest=nbest,
        intercept=bool(n_constants),
        nn=fit.data.n_counted,
        nullrss=whole.among(np.arange(n_constants)).rest,
        sserr=everything.rest,
        _rank=rank,
        _largest=min(nvmax, rank - n_constants),
        _forced=np.array([inside[order], outside[order]]),
        _which=which,
        _rss=np.array([rss for _, rss in found]),
        _problem=whole,
        _lengths=lengths,
    )
