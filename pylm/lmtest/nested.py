"""Wald and likelihood ratio tests of each model against the one before it."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.core.column_space import ColumnSpace
from pylm.core.data import Block
from pylm.core.deviance import deviances_or_none
from pylm.core.distributions import chisq_upper, wald_test
from pylm.core.model import Model, data_of, estimates_of, likelihood_of, refit, working_fit_of
from pylm.core.results import AnovaTable
from pylm.errors import PylmValueError, listed, match_arg
from pylm.lmtest.arguments import as_model
from pylm.methods.coefficients import chosen_positions
from pylm.methods.comparison import check_same_rows, model_list
from pylm.methods.updating import update
from pylm.methods.wald import CovarianceLike, RobustEstimates, read_covariance
from pylm.printing.numbers import NA
from pylm.rlang.deparse import deparse


def _changed(fit: Model, change: Any) -> Model:
    """The fit under an update formula or without some terms, on the same rows."""
    if not (isinstance(change, str) and "~" in change):
        labels = fit.terms.term_labels
        if not (isinstance(change, str | int | np.integer) or np.iterable(change)):
            raise PylmValueError(f"{change!r} is not a fit, an update formula or a term to leave out.")
        dropped = chosen_positions(change, labels, "The list of terms")
        change = " - ".join([". ~ .", *(labels[position] for position in dropped)])
    other = update(fit, change)
    if data_of(other, "update").n_rows <= data_of(fit, "update").n_rows:
        return other
    # Variables that are in no term still take out the rows in which they are missing.
    variables = tuple(dict.fromkeys([*other.terms.variables, *fit.terms.variables]))
    return refit(other, replace(other.terms, variables=variables))


def _trivial(fit: Model, intercept: bool) -> str:
    """The update that drops every term, and keeps the offsets."""
    return " + ".join([f". ~ {int(intercept)}", *(fit.terms.variable_labels[at] for at in fit.terms.offsets)])


def _models(first: Model, others: Sequence[Any], function: str) -> list[Model]:
    fits = [first]
    for other in others:
        fits.append(other if isinstance(other, Model) else _changed(fits[-1], other))
    responses = list(dict.fromkeys(fit.terms.variable_labels[0] for fit in fits))
    if len(responses) > 1:
        raise PylmValueError(
            f"{function}() compares models of one response, and these have {listed(responses)}."
        )
    check_same_rows([data_of(fit, function, one_response=True) for fit in fits])
    return fits


def _table(
    title: str, fits: list[Model], name: Callable[[Model], Any] | None, columns: dict[str, Any]
) -> AnovaTable:
    models = [str(name(fit)) if name else deparse(fit.terms.formula.expr) for fit in fits]
    lines = model_list([data_of(fit, title) for fit in fits], models if name else None)
    return AnovaTable(pd.DataFrame(columns, range(1, len(fits) + 1)), [f"{title}\n", lines], models=models)


def _not_nested(function: str, way_out: str) -> PylmValueError:
    return PylmValueError(
        f"{function}() needs nested models, of which one is a special case of the other. {way_out}"
    )


def _column_keys(model: Model) -> list[Hashable]:
    """Keys for the kept columns, which may share a name or have their variables in another order."""
    estimates, terms = estimates_of(model, "waldtest"), (frozenset(), *model.terms.term_sets)
    keys, seen = list[Hashable](), Counter[Hashable]()
    for term, name in compress(zip(model.assign, estimates.data.column_names, strict=True), estimates.kept):
        key = terms[term], frozenset(name.split(":"))
        seen[key] += 1
        keys.append((key, seen[key]))
    return keys


def _mixture(model: Model) -> np.ndarray:
    """Arbitrary coefficients, with which every column counts."""
    estimates = estimates_of(model, "waldtest")
    shares = np.random.default_rng(0).uniform(1, 2, len(estimates.kept)) * estimates.kept
    return shares / np.where(estimates.kept, estimates.column_norms, 1)


def _moments(coefficients: np.ndarray, block: Block) -> np.ndarray:
    """Sums that tell one linear predictor and offset from another, in any order of the rows."""
    values, sizes = block.combine(coefficients[None])[0], np.abs(np.asarray(block.response)[0])
    offset = np.zeros(block.n_rows) if block.offset is None else block.offset
    parts = np.array([values**2, np.abs(values), np.maximum(offset, 0), np.maximum(-offset, 0)])
    return np.concatenate([parts.sum(axis=1), parts @ sizes])


def _restricted(small: Model, large: Model) -> np.ndarray | None:
    """The larger model's coefficients that the smaller one holds at zero. None if it has other columns."""
    inner, outer = (estimates_of(model, "waldtest") for model in (small, large))
    known = dict(zip(_column_keys(large), np.flatnonzero(outer.kept), strict=True))
    places = [known.get(key, -1) for key in _column_keys(small)]
    if -1 in places:
        return None
    mixture, moved = _mixture(small), np.zeros(len(outer.kept))
    moved[np.array(places, int)] = mixture[inner.kept]
    first, second = (
        own.data.fold(partial(_moments, b), np.add) for own, b in ((inner, mixture), (outer, moved))
    )
    return outer.kept & (moved == 0) if np.allclose(first, second, 1e-9, 0) else None


def _lies_within(small: Model, large: Model) -> bool:
    """Whether the larger model can give any linear predictor that the smaller one can."""
    if _restricted(small, large) is not None:
        return True
    inner, space = data_of(small, "lrtest"), ColumnSpace(working_fit_of(large, "lrtest"))
    offsets = [0 if own is None else own for own in (inner.offset, data_of(large, "lrtest").offset)]
    vectors = np.array(np.broadcast_arrays(inner.combined(_mixture(small)[None])[0], offsets[0] - offsets[1]))
    vectors *= space.roots
    return bool((np.linalg.norm(space.rest(vectors), axis=1) <= 1e-7 * np.linalg.norm(vectors, axis=1)).all())


def _check_one_kind(small: Model, large: Model, function: str) -> None:
    """Refuse other links or families, but for Poisson within the negative binomial."""
    families = [found and found.family for found in map(deviances_or_none, (small, large))]
    links = {own.link if own else "identity" for own in families}
    inner, outer = (own.family.partition("(")[0] if own else "gaussian" for own in families)
    is_limit = function == "lrtest" and (inner, outer) == ("poisson", "Negative Binomial")
    if len(links) > 1 or not (inner == outer or is_limit):
        raise _not_nested(function, "These have different families or links.")


def _wald_pair(pair: tuple[Model, Model], vcov: CovarianceLike | None, test: str) -> tuple[float, float]:
    small, large = sorted(pair, key=lambda fit: estimates_of(fit, "waldtest").rank)
    if len({isinstance(estimates_of(fit, "waldtest"), RobustEstimates) for fit in pair}) > 1:
        raise PylmValueError("waldtest() cannot tell which errors to use. Fit both models with lm_robust().")
    _check_one_kind(small, large, "waldtest")
    tested = _restricted(small, large)
    if tested is None or not tested.any():
        raise _not_nested("waldtest", "For models that are coded differently, use anova() or lrtest().")
    return wald(large, tested, vcov, test, "waldtest")


def waldtest(
    object: Model | str,
    *others: Any,
    vcov: CovarianceLike | None = None,
    test: Literal["F", "Chisq"] | None = None,
    name: Callable[[Model], Any] | None = None,
    data: Any = None,
) -> AnovaTable:
    """Wald tests of nested models. One model alone is compared with that of no terms.

    Parameters
    ----------
    object : fit, or a formula with `data`
    others : fits, update formulas, or terms
        Terms, by name or by position from 0, are left out of the model before.
    vcov : function or matrix
        The covariance of the larger model of each pair. A matrix serves for one pair only.
    test : {"F", "Chisq"}
        By default "F", but "Chisq" for a fit from `lm_robust` that has no clusters.
    name : function
        Describes a fit in the heading, in place of its formula.

    Examples
    --------
    >>> from pylm import data, lm, sandwich
    >>> fit = lm("mpg ~ wt + hp", data("mtcars"))
    >>> waldtest(fit, "hp", vcov=sandwich.vcovHC)["F"].round(3).tolist()
    [nan, 11.461]
    """
    first = as_model(object, data, "waldtest")
    own = estimates_of(first, "waldtest")
    default = "Chisq" if isinstance(own, RobustEstimates) and not own.n_clusters else "F"
    chosen = match_arg("test", default if test is None else test, ("F", "Chisq"))
    fits = _models(first, others or [_trivial(first, first.terms.intercept)], "waldtest")
    if len(fits) > 2 and not (vcov is None or callable(vcov)):
        raise PylmValueError(
            "To compare more than two models, vcov must be a function such as sandwich.vcovHC."
        )
    statistics, p_values = zip(*(_wald_pair(pair, vcov, chosen) for pair in pairwise(fits)), strict=True)
    df_residual = np.array([estimates_of(fit, "waldtest").df_residual for fit in fits])
    columns = {
        "Res.Df": df_residual,
        "Df": [NA, *-np.diff(df_residual)],
        chosen: [NA, *statistics],
        f"Pr(>{chosen})": [NA, *p_values],
    }
    return _table("Wald test", fits, name, columns)


def lrtest(
    object: Model | str, *others: Any, name: Callable[[Model], Any] | None = None, data: Any = None
) -> AnovaTable:
    """Likelihood ratio tests of nested models, which are given as for `waldtest`.

    Examples
    --------
    >>> from pylm import data
    >>> lrtest("mpg ~ wt", ". ~ . + hp", data=data("mtcars"))["Chisq"].round(3).tolist()
    [nan, 11.377]
    """
    first = as_model(object, data, "lrtest")
    likelihood_of(first, "lrtest")
    if not others:
        constant = _changed(first, _trivial(first, True))
        others = (constant if _lies_within(constant, first) else _trivial(first, False),)
    fits = _models(first, others, "lrtest")
    sizes = [likelihood_of(fit, "lrtest").n_parameters for fit in fits]
    likelihoods = [likelihood_of(fit, "lrtest").log_likelihood() for fit in fits]
    for at, pair in enumerate(pairwise(fits)):
        small, large = pair if sizes[at] <= sizes[at + 1] else pair[::-1]
        _check_one_kind(small, large, "lrtest")
        if not _lies_within(small, large):
            raise _not_nested("lrtest", "To compare models that are not nested, use AIC().")
    with np.errstate(invalid="ignore"):  # two exact fits have infinite likelihoods
        df, statistics = np.diff(sizes), 2 * np.abs(np.diff(likelihoods))
    p_values = np.where(df == 0, 1, chisq_upper(statistics, np.maximum(abs(df), 1)))
    # A fit that has no degrees of freedom left for its variance has an infinite likelihood on any data.
    is_saturated = np.array([estimates_of(fit, "lrtest").df == 0 for fit in fits])
    p_values[np.isnan(statistics) | is_saturated[1:] | is_saturated[:-1]] = NA
    columns = {
        "#Df": sizes,
        "LogLik": np.array(likelihoods),
        "Df": [NA, *df],
        "Chisq": [NA, *statistics],
        "Pr(>Chisq)": [NA, *p_values],
    }
    return _table("Likelihood ratio test", fits, name, columns)


def wald(
    model: Model, tested: np.ndarray, vcov: CovarianceLike | None, test: str, function: str
) -> tuple[float, float]:
    """The statistic and p-value for the hypothesis that the coefficients marked in `tested` are zero."""
    chisq, df_error = read_covariance(model, vcov, function).test_of_zeros(tested)
    statistic, p_value = wald_test(test, chisq, int(tested.sum()), df_error)
    return statistic, float(p_value)
