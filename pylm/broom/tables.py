"""`tidy` and `glance` of ANOVA tables and their kin."""

import numpy as np
import pandas as pd

from pylm.broom.verbs import glancer, tidier
from pylm.car import LeveneTest, LinearHypothesis
from pylm.core.model import data_of
from pylm.core.results import AnovaTable
from pylm.errors import PylmValueError
from pylm.leaps import Subsets, SubsetsSummary
from pylm.models.aov.model import AnovaModel, StratifiedModel
from pylm.models.aov.strata import StrataSummary
from pylm.models.aov.tukey import TukeyIntervals
from pylm.models.glm.negative_binomial import LikelihoodRatios

_COLUMNS = {
    **{"Df": "df", "Res.Df": "df.residual", "#Df": "X.Df", "RSS": "rss", "Mean Sq": "meansq"},
    **dict.fromkeys(("Sum Sq", "Sum of Sq"), "sumsq"),
    **{"Deviance": "deviance", "Resid. Df": "df.residual", "Resid. Dev": "residual.deviance"},
    **dict.fromkeys(("F", "F value", "F values", "Chisq", "LR Chisq"), "statistic"),
}


def _renamed(table: pd.DataFrame) -> pd.DataFrame:
    def name_of(column: str) -> str:
        return "p.value" if column.startswith("Pr(") else _COLUMNS.get(column, column.replace(" ", "."))

    return table.rename(columns=name_of)


@tidier.register
def _anova(x: AnovaTable) -> pd.DataFrame:
    table = _renamed(x.table)
    table.insert(0, "term", x.models or [str(row).strip() for row in table.index])
    return table


@glancer.register
def _comparison(x: AnovaTable) -> pd.DataFrame:
    table = _renamed(x.table).drop(columns="deviance", errors="ignore")
    table = table.rename(columns={"rss": "deviance", "residual.deviance": "deviance"})
    if "df.residual" not in table:
        raise PylmValueError("glance() takes a comparison of models. For this table, use tidy().")
    return table.filter(["deviance", "df.residual"]).iloc[[table["df.residual"].argmin()]]


@tidier.register
def _aov(x: AnovaModel, intercept: bool = False) -> pd.DataFrame:
    data_of(x, "tidy", one_response=True)
    return _anova(x.summary(intercept))


@tidier.register
def _levene(x: LeveneTest) -> pd.DataFrame:
    table = _renamed(x.table)
    return table.iloc[:1][["statistic", "p.value", "df"]].assign(**{"df.residual": table["df"].iloc[1]})


@tidier.register
def _hypothesis(x: LinearHypothesis) -> pd.DataFrame:
    columns = {
        "term": x.terms,
        "null.value": x.rhs.to_numpy(),
        "estimate": x.value.to_numpy() + x.rhs.to_numpy(),
    }
    test, errors = _renamed(x.table).iloc[1], np.sqrt(np.diag(x.vcov))
    return pd.DataFrame(columns | {"std.error": errors} | dict(test.iloc[-2:]) | dict(test.iloc[:-2]))


@tidier.register
def _tukey(x: TukeyIntervals) -> pd.DataFrame:
    table = pd.concat(dict(x), names=["term", "contrast"])
    table.columns = ["estimate", "conf.low", "conf.high", "adj.p.value"]
    table.insert(0, "null.value", 0.0)
    return table.reset_index()


@tidier.register
def _strata(x: StratifiedModel | StrataSummary) -> pd.DataFrame:
    table = _renamed((x if isinstance(x, StrataSummary) else x.summary()).table).reset_index()
    return table.assign(term=table["term"].str.strip())


@tidier.register
def _likelihood_ratios(x: LikelihoodRatios) -> pd.DataFrame:
    names = {"Model": "term", "Resid. df": "df.residual", "LR stat.": "statistic", "Pr(Chi)": "p.value"}
    table = x.table.drop(columns="Test").rename(columns=names | {"2 x log-lik.": "logLik"})
    return table.assign(logLik=table["logLik"] / 2)


@tidier.register
def _subsets(x: Subsets | SubsetsSummary) -> pd.DataFrame:
    found = x if isinstance(x, SubsetsSummary) else x.summary()
    scores = {"r.squared": found.rsq, "adj.r.squared": found.adjr2, "BIC": found.bic, "mallows_cp": found.cp}
    which = pd.DataFrame(found.which).reset_index(drop=True)
    return pd.concat([which, pd.DataFrame({name: own.to_numpy() for name, own in scores.items()})], axis=1)
