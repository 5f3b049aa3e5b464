"""Scores of generalised linear models that differ by a term."""

from collections.abc import Sequence

import numpy as np

from pylm.core.data import ModelData
from pylm.core.deviance import Submodels, deviances_of
from pylm.core.model import Model, data_of, likelihood_of, working_fit_of
from pylm.errors import warn, without_warnings
from pylm.formulas.terms import Terms, TermSet
from pylm.methods.selection.refits import Columns, TermSearch, chisq_columns, f_columns
from pylm.methods.selection.scopes import Candidate, with_all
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

    def changes(self, terms: Terms, candidates: Sequence[Candidate], adding: bool) -> Columns:
        fit = self.current(terms)
        data, deviances = data_of(fit, self.function), deviances_of(fit, self.function)
        if not adding:
            others = [~_columns_of(data, [found.key]) for found in candidates]
            return self._columns(fit, deviances, data.n_counted, [data.assign >= 0, *others], adding)
        widest = with_all(terms, candidates)
        data = ModelData.of(self.call.with_terms(widest), self.surroundings)
        self.check_rows(data)
        own = _columns_of(data, terms.term_sets) | (data.assign == 0)
        others = [own | _columns_of(data, [found.key]) for found in candidates]
        with without_warnings():  # only a fit knows which rows have no trials
            counted = data_of(fit if data.n_rows == self.data.n_rows else self.fitted(widest), self.function)
        return self._columns(fit, deviances.on_data(data), counted.n_counted, [own, *others], adding)


def _columns_of(data: ModelData, chosen: Sequence[TermSet]) -> np.ndarray:
    return np.array([False, *(key in chosen for key in data.terms.term_sets)])[data.assign]
