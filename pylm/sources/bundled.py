"""Small data sets that come with pylm. docs/data.md credits their sources."""

from importlib import resources

import pandas as pd

from pylm.errors import PylmValueError, did_you_mean

# Each data set's factors, with their levels in R's order.
DATASETS: dict[str, dict[str, list[str]]] = {
    "heights": {},
    "mtcars": {},
    "iris": {"Species": ["setosa", "versicolor", "virginica"]},
    "cars": {},
    "airquality": {},
    "PlantGrowth": {"group": ["ctrl", "trt1", "trt2"]},
    "ToothGrowth": {"supp": ["OJ", "VC"]},
    "warpbreaks": {"wool": ["A", "B"], "tension": ["L", "M", "H"]},
    "longley": {},
}


def data(name: str) -> pd.DataFrame:
    """A fresh copy of a bundled data set, with R's row names as its index.

    Examples
    --------
    >>> data("heights").shape
    (12, 2)
    """
    if not isinstance(name, str) or name not in DATASETS:
        hint = did_you_mean(str(name), DATASETS)
        raise PylmValueError(f"There is no data set {name!r}. pylm has: {', '.join(DATASETS)}.{hint}")
    with (resources.files(__package__) / "datasets" / f"{name}.csv").open("rb") as file:
        frame = pd.read_csv(file)
    if frame.columns[0].startswith("Unnamed"):
        frame = frame.set_index(frame.columns[0]).rename_axis(None)
    else:
        frame.index += 1
    factors = {column: pd.CategoricalDtype(levels) for column, levels in DATASETS[name].items()}
    return frame.astype(factors).copy()  # which joins columns of one type, so that pandas works faster
