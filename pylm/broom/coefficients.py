"""`tidy` with a row for each coefficient."""

import numpy as np
import pandas as pd

from pylm.broom.verbs import tidier
from pylm.core.model import data_of
from pylm.lmtest import CoefficientTests, coeftest
from pylm.models.lm.model import LinearModel
from pylm.models.lm.summary import Summary


@tidier.register
def _tests(x: CoefficientTests, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    table = pd.DataFrame(x.table).set_axis(["estimate", "std.error", "statistic", "p.value"], axis=1)
    if conf_int:
        table[["conf.low", "conf.high"]] = x.confint(level=conf_level).to_numpy()
    return table.reset_index(names="term")


@tidier.register
def _fit(
    x: LinearModel, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
) -> pd.DataFrame:
    table, data = _tests(coeftest(x), conf_int, conf_level), data_of(x, "tidy")
    if exponentiate:
        scaled = table.columns.intersection(["estimate", "conf.low", "conf.high"])
        table[scaled] = np.exp(table[scaled])
    if data.response_names is not None:
        table["term"] = data.column_names * len(data.response_names)
        table.insert(0, "response", np.repeat(data.response_labels, data.n_columns))
    return table


@tidier.register
def _summary(x: Summary, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    return _tests(CoefficientTests(x.coefficients, x.df[1], x.fit), conf_int, conf_level)
