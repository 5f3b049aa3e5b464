"""r_reference/article.R, run in R and followed step by step in pylm."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pylm import data, fitted, learn, lm, summary
from pylm.printing.layout import as_text
from pylm.printing.objects import frame_grid, value_parts
from tests.support import assert_numbers, printed, r, r_numbers, r_strings, robjects

SCRIPT = Path(__file__).parents[2] / "r_reference" / "article.R"
RANGES = [(-250, 100), (-1.5, 1.5)]


@pytest.fixture(autouse=True)
def output():
    robjects.globalenv["script"] = str(SCRIPT)
    r("article <- new.env()")
    return "".join(f"{line}\n" for line in r_strings("capture.output(source(script, local = article))"))


@pytest.fixture
def model():
    regvariable = data("heights")
    return lm("Y~X", data=regvariable)


def test_the_whole_output_is_the_same(output, model):
    heights = data("heights")
    line = learn.closed_form(heights["X"], heights["Y"])
    from_sums = pd.Series([*line, learn.rss(heights["Y"], fitted(model))], ["intercept", "slope", "RSS"])
    search = learn.random_search(model, n=400, ranges=RANGES, seed=1)
    best = search.trials.loc[[search.trial]].set_axis(from_sums.index, axis=1)
    steps = [model, summary(model), as_text(value_parts(from_sums)), as_text([frame_grid(best, 12)])]
    assert "".join(map(printed, steps)) == output


def test_the_fit_has_the_same_numbers(model):
    found = summary(model)
    assert_numbers(data("heights")[["X", "Y"]], "article$regvariable")
    assert_numbers(found.coefficients, "coef(summary(article$model))")
    assert_numbers([found.r_squared], "summary(article$model)$r.squared")
    assert_numbers([found.rss], "with(article, rss(intercept, slope))")
    assert found.coefficients.iloc[:, :2].round(4).to_numpy().tolist() == [
        [-122.088, 31.0507],
        [1.0971, 0.1753],
    ]
    assert (round(found.rss, 4), round(found.r_squared, 4)) == (272.5615, 0.7966)


def test_the_sums_give_the_same_line(model):
    heights, equation = data("heights"), learn.normal_equation(model)
    sums = [equation.xtx.iloc[0, 1], *equation.xty, equation.xtx.iloc[1, 1]]
    assert sums == r_numbers("article$sums").tolist()
    assert_numbers(learn.closed_form(heights["X"], heights["Y"]), "with(article, c(intercept, slope))", 1e-12)


def test_the_random_search_is_the_same(model):
    search, expected = learn.random_search(model, n=400, ranges=RANGES, seed=1), r_numbers("article$trials")
    np.testing.assert_array_equal(search.trials.iloc[:, :2], expected.iloc[:, :2])
    np.testing.assert_allclose(search.trials["RSS"], expected["RSS"], rtol=1e-11)
    assert search.trial == r_numbers("article$best")[0] == 241
    np.testing.assert_allclose(
        [*search.coefficients, search.rss], [-142.74485938950, 1.21363994339, 284.62774130803], rtol=1e-11
    )
