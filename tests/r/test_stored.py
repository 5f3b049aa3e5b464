"""Files from earlier releases, which every later one must open. Add to `stored/`, and never change it.

Beside each fit is the text of its printout, its summary and its predictions for `NEW`, as first saved.
"""

import datetime
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from rpy2 import robjects

from pylm import data, lm, readRDS
from pylm.r import to_r
from tests.support import assert_numbers, printed

STORED = Path(__file__).parent / "stored"
NEW = data("mtcars").iloc[[0, 2, 4]]


def record_of(fit):
    return "".join(map(printed, (fit, fit.summary(), fit.predict(NEW))))


def sample_frame():
    columns = {
        "x": pd.array([0.5, None], "Float32"),
        "id": [2**62 + 1, 3],
        "text": ["Évora", None],
        "dose": pd.Categorical([10, 2], [10, 5, 2], ordered=True),
        "day": pd.array([datetime.date(2020, 2, 29), None], "date32[pyarrow]"),
        "time": pd.to_datetime(["2020-01-01 10:00", None]).as_unit("us").tz_localize("Asia/Tokyo"),
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.txt")), ids=lambda path: path.stem)
def test_fit(path):
    fit = readRDS(path.with_suffix(".rds"))
    assert record_of(fit) == path.read_text("utf-8")
    robjects.globalenv["new"] = to_r(NEW)
    assert_numbers(fit.predict(NEW), f"predict(readRDS('{path.with_suffix('.rds')}'), new)")


def test_frames():
    plain, indexed = readRDS(STORED / "frames-0.1.rds")
    pd.testing.assert_frame_equal(plain, sample_frame())
    pd.testing.assert_frame_equal(indexed, sample_frame().set_index(["id", "dose"]))


def test_script():
    folder = STORED / "script-0.1"
    expected = (folder / "printed.txt").read_text("utf-8")
    assert (
        subprocess.run(["Rscript", folder / "fit.R"], capture_output=True, check=True).stdout.decode()
        == expected
    )
    variables = readRDS(folder / "fit.rds")
    cars, w = variables["cars"], variables["w"].to_numpy()
    fit = lm("mpg ~ poly(wt, 2) + ns(hp, k) + gears + box + day + qsec", cars, weights=w, env=variables)
    assert printed(fit.summary()) == expected
