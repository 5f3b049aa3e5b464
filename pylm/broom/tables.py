"""`tidy` and `glance` of ANOVA tables and their kin."""

import re

import numpy as np
import pandas as pd

from pylm.broom.verbs import glancer, tidier
from pylm.car import LeveneTest, LinearHypothesis
from pylm.core.model import data_of
from pylm.core.results import AnovaTable
from pylm.errors import PylmValueError
from pylm.models.aov.model import AnovaModel
from pylm.models.aov.tukey import TukeyIntervals

_COLUMNS = {
    **{"Df": "df", "Res.Df": "df.residual", "#Df": "X.Df", "RSS": "rss", "Mean Sq": "meansq"},
    **dict.fromkeys(("Sum Sq", "Sum of Sq"), "sumsq"),
    **dict.fromkeys(("F", "F value", "Chisq"), "statistic"),
}


def _renamed(table: pd.DataFrame) -> pd.DataFrame:
    def name_of(column: str) -> str:
        return "p.value" if column.startswith("Pr(") else _COLUMNS.get(column, column.replace(" ", "."))

    return table.rename(columns=name_of)


@tidier.register
def _anova(x: AnovaTable) -> pd.DataFrame:
    table = _renamed(x.table)
    models = x.models or re.findall(r"(?m)^Model +\d+: (.*)", "\n".join(x.heading).replace("\n    ", ""))
    table.insert(0, "term", models or [str(row).strip() for row in table.index])
    return table


@glancer.register
def _comparison(x: AnovaTable) -> pd.DataFrame:
    table = _renamed(x.table).rename(columns={"rss": "deviance"})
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
    columns = {"term": x.terms, "null.value": x.rhs.to_numpy(), "estimate": x.value.to_numpy()}
    test, errors = _renamed(x.table).iloc[1], np.sqrt(np.diag(x.vcov))
    return pd.DataFrame(columns | {"std.error": errors} | dict(test.iloc[-2:]) | dict(test.iloc[:-2]))


@tidier.register
def _tukey(x: TukeyIntervals) -> pd.DataFrame:
    table = pd.concat(x.tables, names=["term", "contrast"])
    table.columns = ["estimate", "conf.low", "conf.high", "adj.p.value"]
    table.insert(0, "null.value", 0.0)
    return table.reset_index()
