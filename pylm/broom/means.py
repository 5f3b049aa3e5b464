"""`tidy` of marginal means, their contrasts and their joint tests."""

from typing import Any

import pandas as pd

from pylm.broom.verbs import tidier
from pylm.emmeans import EmmGrid, EmmSummary

_COLUMNS = {
    **{"emmean": "estimate", "prediction": "estimate", "SE": "std.error"},
    **{"df1": "num.df", "df2": "den.df"},
    **dict.fromkeys(("lower.CL", "asymp.LCL"), "conf.low"),
    **dict.fromkeys(("upper.CL", "asymp.UCL"), "conf.high"),
    **dict.fromkeys(("t.ratio", "z.ratio", "F.ratio"), "statistic"),
}


@tidier.register
def _summary(x: EmmSummary) -> pd.DataFrame:
    table = pd.DataFrame(x.table)
    labels = table.iloc[:, : x.n_labels].rename(columns={"model term": "term"})
    numbers = table.iloc[:, x.n_labels :].rename(columns=_COLUMNS)
    if x.adjust != "none":
        numbers = numbers.rename(columns={"p.value": "adj.p.value"})
    if x.term is None or "contrast" not in labels:
        return pd.concat([labels, numbers], axis=1)
    contrasts = {"term": x.term, "contrast": labels["contrast"], "null.value": numbers.get("null", 0.0)}
    return pd.concat([labels.drop(columns="contrast"), pd.DataFrame(contrasts), numbers], axis=1)


@tidier.register
def _grid(
    x: EmmGrid, conf_int: bool = False, conf_level: float | None = None, **options: Any
) -> pd.DataFrame:
    options = {"infer": (bool(conf_int), True), "level": conf_level, **options}
    return _summary(x.summary(**options))
