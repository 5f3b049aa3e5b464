"""What the tests of type II and type III say about the coefficients."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from pylm.core.data import INTERCEPT, ModelData
from pylm.core.working import LeastSquares
from pylm.errors import listed, warn
from pylm.methods.wald import hypothesis_products

Type = Literal["II", "III"]


class Hypothesis(NamedTuple):
    """That the `own` columns have no effect, in the model without the `ignored` ones."""

    label: str
    own: np.ndarray
    ignored: np.ndarray

    @property
    def columns(self) -> np.ndarray:
        return np.concatenate([self.ignored, self.own])

    def compared(self, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the columns of the smaller and of the larger model."""
        every = np.arange(n_columns)
        return ~np.isin(every, self.columns), ~np.isin(every, self.ignored)

    def products(self, fit: LeastSquares) -> np.ndarray:
        """Its sums of squares and products, if nothing is aliased."""
        columns = self.columns
        return hypothesis_products(fit.coefficients[columns], fit.root.of_columns(columns), len(self.ignored))


def hypotheses(data: ModelData, type: Type, intercept: bool) -> Iterator[Hypothesis]:
    """One for each term and, if asked, for the intercept. Type II ignores the terms that contain it."""
    columns = dict(zip(data.terms.term_sets, data.term_spans, strict=True))
    none = np.empty(0, np.intp)
    if intercept and data.terms.intercept:
        yield Hypothesis(INTERCEPT, np.array([0]), np.arange(1, data.n_columns) if type == "II" else none)
    interactions = [term for term in columns if len(term) > 1 and type == "II"]
    for label, (term, own) in zip(data.terms.term_labels, columns.items(), strict=True):
        yield Hypothesis(
            label, own, np.concatenate([none, *(columns[other] for other in interactions if term < other)])
        )


def warn_of_reference_levels(data: ModelData, intercept_matters: bool) -> None:
    """A type III test of a term is made where the factors that it interacts with are coded as zero."""
    terms = {frozenset(term) for term in data.terms.terms}
    tested = terms | {frozenset()} if intercept_matters and data.terms.intercept else terms
    names = []
    for position in sorted({own for term in terms for own in term if term - {own} in tested}):
        if factor := data.factors.get(name := data.terms.frame_labels[position]):
            coding = factor.contrasts
            if isinstance(coding, str):
                is_centred = coding not in ("contr.treatment", "contr.SAS")
            else:
                is_centred = coding.kept is None and np.allclose(coding.matrix.sum(axis=0), 0)
            names += [name] * (not is_centred)
    if names:
        warn(
            f"These type III tests depend on the reference level of {listed(names)}. For tests of average "
            f'effects, fit with contrasts={{"{names[0]}": "contr.sum"{", ..." * (len(names) > 1)}}}.'
        )
