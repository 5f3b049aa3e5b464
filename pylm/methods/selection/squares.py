"""Scores of least-squares models that differ by a term."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pylm.core.data import ModelData
from pylm.core.model import least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import warn
from pylm.formulas.terms import Terms
from pylm.methods.selection.refits import Columns, Standing, TermSearch, chisq_columns, f_columns
from pylm.methods.selection.scopes import Candidate, with_all
from pylm.methods.selection.submodels import (
    Change,
    ReducedFit,
    Reduction,
    has_columns_of,
    selection_criterion,
)
from pylm.printing.numbers import NA
from pylm.sizes import SIZES


class SquaresSearch(TermSearch):
    """Works on the triangular factor, and goes back to the rows only for columns that it has not seen."""

    tests = ("none", "Chisq", "F")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._fit = least_squares_of(self.first, self.function)
        if self._fit.is_essentially_perfect:
            warn("attempting model selection on an essentially perfect fit is nonsense")
        self.criterion_name = "Cp" if self.scale > 0 else "AIC"
        self._model: ReducedFit | None = None

    def _submodel(self, terms: Terms, among: Terms, may_refit: bool = True) -> ReducedFit | None:
        """The model within the factor of `among`. None if refits are quicker, as with very many levels."""
        known = self._model
        if known and among is terms and terms.term_sets == known.terms:
            return known
        if known and known.reduction.covers(among):
            reduction = known.reduction
        else:
            model = self.first if among is self.first.terms else self.fitted(among, singular_ok=True)
            fit = least_squares_of(model, self.function)
            if may_refit and fit.data.n_columns > SIZES.most_reduced_columns and fit.root.own is not None:
                return None
            reduction = Reduction(fit)
        if not (known and reduction is known.reduction and terms.term_sets == known.terms):
            self._model = ReducedFit(reduction, terms.term_sets)
        return self._model

    def standing(self, terms: Terms) -> Standing:
        if self.data.n_omitted and terms is not self.first.terms:
            self.check_rows(ModelData.of(self.call.with_terms(terms), self.surroundings))
        if not (model := self._submodel(terms, terms)):
            return super().standing(terms)
        n, rank = self.data.n_counted, model.rank
        return Standing(n - rank, model.rss, selection_criterion(model.rss, rank, n, self.scale, self.k))

    def _columns(self, own: float, own_rank: int, n: int, changes: Sequence[Change], adding: bool) -> Columns:
        df, squares, rss = np.array([(NA, NA, own), *changes]).T
        squares = self._fit.beyond_rounding(squares, np.minimum(rss, own))
        rss = np.where(squares == 0, own, rss)
        rank = own_rank + np.nan_to_num(df) * (1 if adding else -1)
        criteria = selection_criterion(rss, rank, n, self.scale, self.k)
        columns = {"Df": df, "Sum of Sq": squares, "RSS": rss, self.criterion_name: criteria}
        larger_rss, larger_rank = (rss, rank) if adding else (own, own_rank)
        if self.test == "Chisq":
            with np.errstate(all="ignore"):
                gains = squares / self.scale if self.scale > 0 else n * np.log1p(squares / larger_rss)
            return columns | chisq_columns(np.where((n > larger_rank) | (self.scale > 0), gains, NA), df)
        return columns | (f_columns(squares, df, larger_rss, n - larger_rank) if self.test == "F" else {})

    def _refitted(self, own: LeastSquares, terms: Terms, adding: bool) -> Change | None:
        """None unless a refit has just the rows and the columns that the factor would give it."""
        call = replace(self.call.with_terms(terms), singular_ok=True)
        other = least_squares_of(type(self.first).of(call, self.surroundings), self.function)
        smaller, larger = (own, other) if adding else (other, own)
        if other.data.n_rows != own.data.n_rows or not has_columns_of(larger.data, smaller.data.terms):
            return None
        df = larger.rank - smaller.rank
        return Change(df, max(0.0, smaller.rss[0] - larger.rss[0]) if df else 0.0, other.rss[0])

    def changes(self, terms: Terms, candidates: Sequence[Candidate], adding: bool) -> Columns:
        among = with_all(terms, candidates) if adding else terms
        if not (model := self._submodel(terms, among)):
            own = least_squares_of(self.current(terms), self.function)
            others = (found.moved(terms, adding) for found in candidates)
            changes = [change for other in others if (change := self._refitted(own, other, adding))]
            if len(changes) == len(candidates):
                return self._columns(own.rss[0], own.rank, own.data.n_counted, changes, adding)
            model = self._submodel(terms, among, may_refit=False)
        assert model is not None
        changes = [(model.with_term if adding else model.without)(found.key) for found in candidates]
        return self._columns(model.rss, model.rank, model.reduction.data.n_counted, changes, adding)
