"""`tidy` and `glance` of tests."""

from typing import Any

import numpy as np
import pandas as pd

from pylm.basics.means import TTest
from pylm.basics.pairwise import PairwiseTests
from pylm.broom.verbs import glancer, tidier
from pylm.car import DurbinWatson
from pylm.core.results import HypothesisTest

_PARAMETERS = {"num df": "num.df", "denom df": "den.df"}


def _estimates(x: HypothesisTest) -> dict[str, float]:
    values = [] if x.estimate is None else x.estimate.tolist()
    if len(values) == 1:
        return {"estimate": values[0]}
    numbered = {f"estimate{number}": value for number, value in enumerate(values, 1)}
    return {"estimate": values[0] - values[1], **numbered} if isinstance(x, TTest) else numbered


@tidier.register
@glancer.register
def _test(x: HypothesisTest) -> pd.DataFrame:
    row: dict[str, Any] = _estimates(x)
    if len(x.parameters) > 1:
        row |= {_PARAMETERS.get(name, name): value for name, value in x.parameters.items()}
    if x.statistic_name:
        row["statistic"] = x.statistic
    row["p.value"] = x.p_value
    if len(x.parameters) == 1:
        [row["parameter"]] = x.parameters.values()
    if x.conf_int is not None:
        row["conf.low"], row["conf.high"] = x.conf_int
    row |= {"method": x.method} | ({"alternative": x.alternative} if x.alternative else {})
    return pd.DataFrame([row])


@tidier.register
def _pairwise(x: PairwiseTests) -> pd.DataFrame:
    table = x.p_value
    rows, columns = np.tril_indices(len(table))
    groups = {"group1": table.index[rows], "group2": table.columns[columns]}
    return pd.DataFrame(groups | {"p.value": table.to_numpy()[rows, columns]}).dropna()


@glancer.register
def _pairwise_family(x: PairwiseTests) -> pd.DataFrame:
    return pd.DataFrame(
        [{"n.tests": len(_pairwise(x)), "method": x.method, "p.adjust.method": x.p_adjust_method}]
    )


@tidier.register
@glancer.register
def _durbin_watson(x: DurbinWatson) -> pd.DataFrame:
    numbers = {"statistic": x.dw, "p.value": x.p, "autocorrelation": x.r}
    table = pd.DataFrame({name: np.atleast_1d(own) for name, own in numbers.items() if own is not None})
    return table.assign(method="Durbin-Watson Test", alternative=x.alternative)
