"""Covariances for rows that are correlated within clusters (Cameron, Gelbach and Miller, 2011)."""

from functools import partial
from itertools import combinations
from typing import Any, Literal, get_args

import numpy as np

from pylm.core.alignment import Alignment
from pylm.core.data import ModelData
from pylm.core.gathered import Gathered
from pylm.core.model import Model
from pylm.core.working import LeastSquares
from pylm.errors import match_arg
from pylm.methods.robust.adjusted import AdjustedClusters
from pylm.methods.robust.meat import Meat
from pylm.methods.robust.passes import Beside, by_cluster, by_row, cluster_keys, inflated
from pylm.printing.labelled import RMatrix
from pylm.rlang.values import Numeric
from pylm.sandwich.scores import Scores

Type = Literal["HC", "HC0", "HC1", "HC2", "HC3"]
_POWERS = {"HC2": 1, "HC3": 2}


def _variables(data: ModelData, cluster: Any) -> Beside:
    """Data in parts has its clusters read in the same pass as its rows, if they are among its columns."""
    if cluster is None:
        return Beside()
    alignment = Alignment(data, "cluster")
    if expressions := alignment.in_each_part(cluster):
        return Beside((), expressions, data.call.surroundings())
    values = alignment.variables(cluster)
    return Beside([value if isinstance(value, Numeric) else Numeric(value.codes) for value in values])


def _one_way(scores: Scores, beside: Beside, ways: tuple[int, ...], type: str) -> tuple[Meat, int]:
    """The meat and the number of clusters. With no `ways`, each row is one."""
    fit, basis, power = scores.fit, scores.basis, _POWERS.get(type, 0)
    if not ways:
        meat, count = by_row(fit, basis, partial(inflated, power)).meat, scores.n_rows
    elif not power:
        meat, count = by_cluster(fit, basis, beside, ways)
    else:
        fit.data.require_one_response("A clustered HC2 or HC3")
        rows = Gathered(fit.data, beside.expressions, beside.surroundings)
        keys = cluster_keys([(beside.values or rows.beside)[way] for way in ways])
        adjusted = AdjustedClusters(fit, basis, rows, keys, power / 2, rescaled=True)
        meat, count = adjusted.meat(), adjusted.count
    if power:
        meat *= 1 - 1 / count
    return meat, count


def vcovCL(
    x: Model,
    cluster: Any = None,
    type: Type | None = None,
    sandwich: bool = True,
    fix: bool = False,
    *,
    cadjust: bool = True,
    multi0: bool = False,
) -> RMatrix:
    """The covariance of the coefficients, clustered in one way or in several.

    Parameters
    ----------
    cluster : formula, array, Series, frame, dict or list of arrays
        A formula such as "~ firm + year" is evaluated in the fit's data. An array has a value for
        each row of the data or each row fitted, and a Series is aligned by label.
    type : {"HC0", "HC1", "HC2", "HC3"}
        By default "HC1", as in Stata, and "HC0" for a glm or several responses.
    sandwich : bool
        False gives the meat alone.
    fix : bool
        Set negative eigenvalues, which several clusterings can give, to zero.
    cadjust : bool
        Multiply by G / (G - 1), for G clusters.
    multi0 : bool
        Use the unadjusted estimate by rows for the intersection of all the clusterings.

    Examples
    --------
    >>> from pylm import data, lm
    >>> vcovCL(lm("mpg ~ wt", data("mtcars")), "~ carb").round(3)
                (Intercept)     wt
    (Intercept)       9.834 -2.651
    wt               -2.651  0.718
    """
    scores = Scores(x, "vcovCL")
    default = "HC1" if isinstance(scores.fit, LeastSquares) and scores.basis.n_responses == 1 else "HC0"
    chosen = match_arg("type", default if type is None else type, get_args(Type))
    beside, total = _variables(scores.fit.data, cluster), Meat(*scores.basis.shape)
    n_ways = len(beside.values or beside.expressions)
    # Each clustering and each intersection of them, signed by inclusion and exclusion.
    for ways in [own for size in range(n_ways) for own in combinations(range(n_ways), size + 1)] or [()]:
        is_plain = multi0 and len(ways) == n_ways
        meat, count = _one_way(scores, beside, () if is_plain and n_ways > 1 else ways, chosen)
        factor = -1.0 if ways and len(ways) % 2 == 0 else 1.0
        if not is_plain:
            factor *= count / ((count - 1) or np.nan) if cadjust else 1
            factor *= scores.correction(len(scores.names), scores.n_rows - 1) if chosen == "HC1" else 1
        meat *= factor
        total += meat
    result = scores.finished(total, sandwich, count if n_ways == 1 else None)
    if fix and n_ways > 1:
        scores.require_small("fix=True", "Leave it out, or cluster in one way.")
        values, vectors = np.linalg.eigh(np.nan_to_num(np.asarray(result)))
        if (values < 0).any():
            return scores.labelled(
                np.where(np.isnan(np.asarray(result)), np.nan, vectors * np.maximum(values, 0) @ vectors.T)
            )
    return result
