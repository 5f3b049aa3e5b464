"""Stata, SPSS and SAS files, with R's haven as their writer and the judge of their fits."""

import gzip
import pickle
import subprocess
from datetime import date

import pandas as pd
import pytest

from pylm import coef, lm, read
from pylm.errors import PylmValueError

pytestmark = pytest.mark.filterwarnings("error")

SCRIPT = r"""
library(haven)
d <- data.frame(gain = c(4.1, 6.3, 5.2, 9.4, 7.7, 8.8, 3.5, 6.9), id = 100000:100007)
d$day <- as.Date("2024-02-01") + c(0:6, NA)
d$time <- as.POSIXct("2024-02-01 10:30", tz = "UTC") + 0:7
d$town <- c("\u00c9vora", "", rep("Faro", 6))
write_xpt(d, "d.xpt")
d$group <- labelled(c(3, 1, 2, 3, 1, 2, 3, NA), c(high = 3, low = 1, mid = 2, unused = 7))
d$scale <- labelled(c(1, 2, 3, 4, 5, 1, 2, 4), c(never = 1, always = 5))
dose <- c(1, 3, 2, 7, 99, 6, 1, 4)
d$dose <- labelled(replace(dose, 5, tagged_na("a")), c(refused = tagged_na("a")))
write_dta(d, "d.dta"); write_dta(d[names(d) != "town"], "old.dta", version = 12)
d$dose <- labelled_spss(dose, c(refused = 99), na_range = c(90, 99))
write_sav(d, "d.sav"); write_sav(d, "d.zsav", compress = "zsav")
file.copy(system.file("examples", "iris.sas7bdat", package = "haven"), ".")
shown <- function(fit, path) write.csv(data.frame(value = coef(fit)), paste0(path, ".csv"))
for (path in c("d.dta", "old.dta", "d.sav", "d.zsav")) {
  back <- if (endsWith(path, "dta")) read_dta(path) else read_sav(path)
  shown(lm(gain ~ group + dose + scale, transform(back, group = as_factor(group))), path)
}
shown(lm(Sepal_Length ~ ., read_sas("iris.sas7bdat")), "iris.sas7bdat")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("haven")
    (folder / "write.R").write_text(SCRIPT)
    subprocess.run(["Rscript", "write.R"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", ["d.dta", "old.dta", "d.sav", "d.zsav", "iris.sas7bdat"])
def test_the_fit_is_that_of_haven(folder, name):
    fit = lm("Sepal_Length ~ ." if "iris" in name else "gain ~ group + dose + scale", folder / name)
    expected = pd.read_csv(folder / f"{name}.csv", index_col=0)["value"].to_dict()
    assert list(coef(fit).index) == list(expected)
    assert coef(pickle.loads(pickle.dumps(fit))).to_dict() == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("name", ["d.dta", "d.sav", "d.xpt"])
def test_dates_times_and_text(folder, saved, name):
    frame = read(saved(gzip.compress((folder / name).read_bytes()), "nameless"))
    assert frame.loc[0, ["day", "time", "town"]].tolist() == [
        date(2024, 2, 1),
        pd.Timestamp("2024-02-01 10:30"),
        "Évora",
    ]
    assert frame[["day", "town"]].isna().sum().tolist() == [1, 1]
    assert frame["id"].dtype == float


@pytest.mark.parametrize("name", ["d.dta", "d.sav"])
def test_only_a_wholly_labelled_column_is_a_factor(folder, name):
    frame = read(folder / name)
    assert frame["group"].dtype == pd.CategoricalDtype(["low", "mid", "high", "unused"])
    assert frame["scale"].dtype == frame["dose"].dtype == float
    assert frame["dose"].isna().tolist() == [row == 4 for row in range(8)]


@pytest.mark.parametrize("name", ["d.dta", "d.sav", "iris.sas7bdat"])
def test_a_truncated_file_is_refused(folder, saved, name):
    content = (folder / name).read_bytes()
    with pytest.raises(PylmValueError, match="truncated"):
        read(saved(content[: len(content) * 9 // 10], name))
