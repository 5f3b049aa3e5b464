"""Variance inflation factors, generalised as by Fox and Monette (1992)."""

from typing import Literal

import numpy as np
import pandas as pd

from pylm.car.common import message, refuse_aliased
from pylm.core.model import Model, working_fit_of
from pylm.core.newdata import fitted_variables
from pylm.core.working import WorkingFit
from pylm.errors import PylmValueError, match_arg, warn
from pylm.printing.labelled import RMatrix, RVector
from pylm.rlang.syntax import variable_names


def _log_volume(vectors: np.ndarray) -> float:
    return float(np.log(np.abs(np.linalg.qr(vectors, mode="r").diagonal())).sum())


def _table(fit: WorkingFit, groups: dict[str, np.ndarray]) -> pd.DataFrame:
    """With A the centred X'WX, a group's GVIF is its block's determinant in A times that in A⁻¹."""
    centred = slice(fit.data.terms.intercept, None)  # F's first row holds the columns' means
    factor = fit.factor[centred]
    every = np.arange(len(fit.kept))[centred]
    # A group has the GVIF of all the other columns together, which may be far fewer.
    fewer = (
        np.setdiff1d(every, own) if len(every) / 2 < len(own) < len(every) else own for own in groups.values()
    )
    logs = np.array([_log_volume(factor[:, own]) + _log_volume(fit.root.of_columns(own).T) for own in fewer])
    if np.isnan(fit.dispersion).any():  # the coefficients have no variances to inflate
        logs[:] = np.nan
    df = np.array([len(own) for own in groups.values()])
    return pd.DataFrame(
        {"GVIF": np.exp(2 * logs), "Df": df, "GVIF^(1/(2*Df))": np.exp(logs / df)}, list(groups)
    )


def _by_predictor(fit: WorkingFit) -> pd.DataFrame:
    known = fitted_variables(fit.data)
    used = [
        [name for name in variable_names(fit.data.terms.term_expr(number)) if name in known] or [label]
        for number, label in enumerate(fit.data.terms.term_labels)
    ]
    predictors, columns = list(dict.fromkeys(name for own in used for name in own)), fit.data.term_spans
    groups, partners, others = {}, [], []
    for name in predictors:
        related = {other for own in used if name in own for other in own}
        groups[name] = np.concatenate(
            [at for at, own in zip(columns, used, strict=True) if related >= {*own}]
        )
        partners.append(", ".join(other for other in predictors if other in related - {name}) or "--")
        others.append(", ".join(other for other in predictors if other not in related) or "--")
    return _table(fit, groups).assign(**{"Interacts With": partners, "Other Predictors": others})


def vif(mod: Model, type: Literal["terms", "predictor"] = "terms") -> RVector | RMatrix:
    """How much collinearity inflates each term's variance.

    It is a Series or, if some term has several coefficients, a table of generalised factors.
    `type="predictor"` takes each predictor together with those that it interacts with.

    Examples
    --------
    >>> from pylm import data, lm
    >>> vif(lm("mpg ~ wt + hp + qsec", data("mtcars"))).round(2).to_dict()
    {'wt': 2.53, 'hp': 4.92, 'qsec': 2.87}
    """
    fit, by = working_fit_of(mod, "vif", one_response=True), match_arg("type", type, ("terms", "predictor"))
    refuse_aliased(fit, "Their inflation is infinite. Remove them; alias() shows what they repeat.")
    if len(fit.data.terms.terms) < 2:
        raise PylmValueError("The model contains fewer than 2 terms, so none can inflate another's variance.")
    if not fit.data.terms.intercept:
        warn("No intercept: these factors measure collinearity about zero, not about the means.")
    if by == "predictor":
        table = _by_predictor(fit)
    else:
        if any(len(term) > 1 for term in fit.data.terms.terms):
            message(
                "there are higher-order terms (interactions) in this model\nconsider setting type='predictor'"
            )
        table = _table(fit, dict(zip(fit.data.terms.term_labels, fit.data.term_spans, strict=True)))
    return RVector(table["GVIF"].rename(None)) if (table["Df"] == 1).all() else RMatrix(table)
