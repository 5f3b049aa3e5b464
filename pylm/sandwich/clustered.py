"""Covariances for rows that are correlated within clusters (Cameron, Gelbach and Miller, 2011)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.alignment import Alignment
from pylm.core.fit import Fit
from pylm.errors import PylmValueError, match_arg, warn
from pylm.methods.wald import N_CLUSTERS
from pylm.printing.numbers import EPSILON
from pylm.rlang.values import Numeric
from pylm.sandwich.scores import Scores, orthonormal_basis

_POWERS = {"HC2": 0.5, "HC3": 1.0}
_MOST_CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class _Clustering:
    """A cluster number for each row in use. `count` leaves out clusters that have no weight."""

    codes: np.ndarray
    size: int
    count: int

    @classmethod
    def of(cls, fit: Fit, keys: np.ndarray) -> "_Clustering":
        codes, distinct = pd.factorize(keys)
        weights = fit.row_weights
        count = len(distinct) if weights is None else np.count_nonzero(np.bincount(codes, weights))
        if count < 2:
            raise PylmValueError("cluster puts all the rows in one cluster, and at least two are needed.")
        return cls(codes, len(distinct), int(count))


def _signed_clusterings(fit: Fit, cluster: Any, multi0: bool) -> list[tuple[int, _Clustering]]:
    """Each clustering and each intersection of them, signed by inclusion and exclusion."""
    if cluster is None:
        return [(1, _Clustering.of(fit, np.arange(fit.tally.n_rows)))]
    values = Alignment(fit._data, "cluster").variables(cluster)
    keys = (value.stored.ravel() if isinstance(value, Numeric) else value.codes for value in values)
    found: dict[tuple[int, ...], _Clustering] = {
        (at,): _Clustering.of(fit, own) for at, own in enumerate(keys)
    }
    for size in range(2, len(values) + 1):
        for chosen in combinations(range(len(values)), size):
            rest, last = found[chosen[:-1]], found[chosen[-1:]]
            by_row = multi0 and size == len(values)
            found[chosen] = _Clustering.of(
                fit, np.arange(len(last.codes)) if by_row else rest.codes * last.size + last.codes
            )
    return [(1 if len(chosen) % 2 else -1, clustering) for chosen, clustering in found.items()]


def _plain_products(scores: Scores, clustering: _Clustering) -> np.ndarray:
    """The scores are summed first and turned afterwards, which is as exact and far less work."""
    sums, kept = np.zeros((len(scores.names), clustering.size)), np.flatnonzero(scores.fit.solution.kept)
    for rows, piece in scores.in_order():
        columns, codes = piece.block.columns(), clustering.codes[rows]
        factors = ((residuals, columns[position]) for residuals in piece.residuals for position in kept)
        for total, (residuals, column) in zip(sums, factors, strict=True):
            np.add.at(total, codes, residuals * column)
    rotated = scores.inverse.T @ sums
    return rotated @ rotated.T


def _equal_clusters(codes: np.ndarray, width: int) -> Iterator[np.ndarray]:
    """The rows of some clusters of one size at a time, so that they can be decomposed together."""
    sizes = np.bincount(codes)[codes]
    order = np.lexsort((codes, sizes))
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        members = rows.reshape(-1, sizes[rows[0]])
        yield from np.array_split(members, min(len(members), 1 + len(rows) * width // _MOST_CELLS_AT_ONCE))


def _leverage_products(scores: Scores, clustering: _Clustering, power: float) -> np.ndarray:
    """Bell and McCaffrey's (2002) residuals (I - QQ')^-power · e, from the SVD of each cluster's Q."""
    fit = scores.fit
    fit.require_one_response("A clustered HC2 or HC3")
    basis, residuals = orthonormal_basis(fit), fit.row_weighted_residuals[0]
    products = np.zeros((fit.rank, fit.rank))
    for members in _equal_clusters(clustering.codes, fit.rank):
        left, singular, right = np.linalg.svd(basis[members], full_matrices=False)
        room = 1 - np.square(singular)
        if (room < EPSILON**0.5).any():
            warn(
                "clustered HC2 and HC3 are undefined when a cluster has a coefficient to itself, "
                'as with cluster fixed effects: use type="HC1"'
            )
            return products * np.nan
        along = np.einsum("gi,gij->gj", residuals[members], left) * singular / room**power
        sums = np.einsum("gj,gjk->gk", along, right)
        products += sums.T @ sums
    return products * (1 - 1 / clustering.count)


def vcovCL(
    x: Fit,
    cluster: Any = None,
    type: str | None = None,
    sandwich: bool = True,
    fix: bool = False,
    *,
    cadjust: bool = True,
    multi0: bool = False,
) -> pd.DataFrame:
    """The covariance of the coefficients, clustered in one way or in several.

    Parameters
    ----------
    cluster : formula, array, Series, frame, dict or list of arrays
        A formula such as "~ firm + year" is evaluated in the fit's data. An array has a value for
        each row of the data or each row fitted, and a Series is aligned by label.
    type : {"HC0", "HC1", "HC2", "HC3"}
        By default "HC1", as in Stata, and "HC0" for several responses.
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
    (Intercept)        9.834 -2.651
    wt                -2.651  0.718
    """
    scores = Scores(x, "vcovCL")
    default = "HC1" if scores.n_responses == 1 else "HC0"
    type = match_arg("type", default if type is None else type, ("HC", "HC0", "HC1", "HC2", "HC3"))
    clusterings, total = _signed_clusterings(x, cluster, multi0), np.zeros_like(scores.inverse)
    for number, (sign, clustering) in enumerate(clusterings, 1):
        if type in _POWERS:
            products = _leverage_products(scores, clustering, _POWERS[type])
        else:
            products = _plain_products(scores, clustering)
        if not (multi0 and number == len(clusterings)):
            products *= clustering.count / (clustering.count - 1) if cadjust else 1
            products *= scores.correction(len(scores.names), scores.n_rows - 1) if type == "HC1" else 1
        total += sign * products
    result = scores.finished(total, sandwich)
    if len(clusterings) == 1:
        result.attrs[N_CLUSTERS] = clusterings[0][1].count
    if fix and np.isfinite(total).all():
        values, vectors = np.linalg.eigh(result)
        if (values < 0).any():
            return scores.labelled(vectors * np.maximum(values, 0) @ vectors.T)
    return result
