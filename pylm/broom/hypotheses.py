"""`tidy` and `glance` of tests."""

from typing import Any

import pandas as pd

from pylm.broom.verbs import glancer, tidier
from pylm.core.results import HypothesisTest


@tidier.register
@glancer.register
def _test(x: HypothesisTest) -> pd.DataFrame:
    row: dict[str, Any] = dict(x.parameters) if len(x.parameters) > 1 else {}
    row |= {"statistic": x.statistic, "p.value": x.p_value}
    if len(x.parameters) == 1:
        [row["parameter"]] = x.parameters.values()
    row |= {"method": x.method} | ({"alternative": x.alternative} if x.alternative else {})
    return pd.DataFrame([row])
