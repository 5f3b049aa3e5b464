"""Scores of generalised linear models that differ by a term."""

from collections.abc import Sequence

import numpy as np

from pylm.core.data import ModelData
from pylm.core.deviance import Submodels, deviances_of
from pylm.core.model import Model, data_of, likelihood_of, working_fit_of
from pylm.errors import warn, without_warnings
from pylm.formulas.terms import Terms
from pylm.methods.selection.refits import Columns, TermSearch, chisq_columns, f_columns
from pylm.methods.selection.scopes import Candidate
from pylm.printing.numbers import NA


class DevianceSearch(TermSearch):
    """Fits a glm on fewer or more columns, holding its dispersion, or a negative binomial's theta."""

    tests = ("none", "Rao", "LRT", "Chisq", "F")

    def _columns(
        self, fit: Model, source: Submodels, n: int, masks: list[np.ndarray], adding: bool
    ) -> Columns:
        """The first mask has the model's own columns among those of `source`, which has `n` observations."""
        family = deviances_of(fit, self.function).family.family
        models = [source.on_columns(mask) for mask in masks]
        deviances, ranks = np.array([(model.deviance, model.rank) for model in models]).T
        df, sign = np.array([NA, *np.abs(ranks[1:] - ranks[0])]), -1 if adding else 1
        dispersion = self.scale or float(working_fit_of(fit, self.function).dispersion[0])
        with np.errstate(all="ignore"):
            # Minus twice the log-likelihood, up to a constant. That of normal errors needs no dispersion.
            losses = (
                n * np.log(deviances) if family == "gaussian" and not self.scale else deviances / dispersion
            )
            start = likelihood_of(fit, self.function).criterion(self.scale, self.k)[1]
            criteria = start + np.append(0, losses[1:] - losses[0]) + self.k * (ranks - ranks[0])
            columns = {"Df": df, "Deviance": deviances} | ({} if np.isnan(start) else {"AIC": criteria})
            if self.test == "none":
                return columns
            if self.test == "F":
                if family in ("binomial", "poisson"):
                    warn(f"F test assumes 'quasi{family}' family")
                larger = slice(None) if adding else 0
                gains = np.maximum(sign * (deviances - deviances[0]), 0)
                return columns | f_columns(gains, df, deviances[larger], n - ranks[larger])
            if self.test == "Rao":
                pairs = zip(models[1:], masks[1:], strict=True)
                scores = [models[0].score(mask) if adding else model.score(masks[0]) for model, mask in pairs]
                name = "Rao score" if dispersion == 1 else "scaled Rao sc."
                values = np.divide(scores, dispersion)
            else:
                name, values = "LRT" if dispersion == 1 else "scaled dev.", sign * (losses[1:] - losses[0])
        statistics = np.array([NA, *np.maximum(values, 0)])
        return columns | {name: statistics} | chisq_columns(statistics, df)

    def drops(self, terms: Terms, candidates: Sequence[Candidate]) -> Columns:
        fit = self.current(terms)
        data = data_of(fit, self.function)
        others = [~_columns_of(data, found) for found in candidates]
        return self._columns(
            fit, deviances_of(fit, self.function), data.n_counted, [data.assign >= 0, *others], False
        )

    def additions(self, terms: Terms, candidates: Sequence[Candidate]) -> Columns:
        fit, widest = self.current(terms), terms.changed([found.variables for found in candidates])
        data = ModelData.of(self.call.with_terms(widest), self.surroundings)
        self.check_rows(data)
        source = deviances_of(fit, self.function).on_data(data)
        own = np.array([True, *(key in terms.term_sets for key in widest.term_sets)])[data.assign]
        others = [own | _columns_of(data, found) for found in candidates]
        with without_warnings():  # only a fit knows which rows have no trials
            counted = data_of(fit if data.n_rows == self.data.n_rows else self.fitted(widest), self.function)
        return self._columns(fit, source, counted.n_counted, [own, *others], True)


def _columns_of(data: ModelData, term: Candidate) -> np.ndarray:
    return data.assign == data.terms.term_sets.index(term.key) + 1
