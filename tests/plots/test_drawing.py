import io
import pickle

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from pylm import TukeyHSD, aov, data, interaction_plot, learn, lm, plot, plot_fit, qqnorm, termplot
from pylm.plots.drawing import lowess
from tests.plots.recorded import assert_close
from tests.support import r_numbers

NOT_MATHEMATICS = "$ a_^ $"


@pytest.mark.parametrize(
    "x",
    [
        "rnorm(300)",
        "1e-9 * rnorm(40)",
        "1e9 + 1:40",
        "rep(0:1, c(30, 10))",
        "c(rep(0, 30), rnorm(10))",
        "1:3",
    ],
)
def test_lowess_is_that_of_r(x):
    pairs = r_numbers(f"set.seed(1); x <- {x}; y <- rt(length(x), 3); unname(cbind(x, y))")
    assert_close(lowess(*pairs.T)[1], r_numbers("lowess(x - min(x), y)$y"))


def test_lowess_of_many_rows_is_near_that_of_r():
    pairs = r_numbers("set.seed(1); x <- runif(1e5); y <- sin(6 * x) + rnorm(1e5); unname(cbind(x, y))")
    x, smooth = lowess(*pairs.T)
    assert np.abs(smooth - np.interp(x, np.sort(pairs[:, 0]), r_numbers("lowess(x, y)$y"))).max() < 0.05


def test_dollar_signs_stay_text_and_settings_stay_as_they_were():
    plants = data("PlantGrowth").rename(index=lambda row: f"{NOT_MATHEMATICS}{row}")
    plants[NOT_MATHEMATICS] = NOT_MATHEMATICS + plants["group"].astype(str)
    fit, settings = aov(f"weight ~ `{NOT_MATHEMATICS}`", plants), dict(matplotlib.rcParams)
    figures = [
        plot(fit, 5, main=NOT_MATHEMATICS),
        plot(TukeyHSD(fit)),
        plot_fit(fit),
        termplot(fit, main=True),
        qqnorm([1, 2], main=NOT_MATHEMATICS),
        plot(f"weight ~ `{NOT_MATHEMATICS}`", plants, sub=NOT_MATHEMATICS),
        plot(f"`{NOT_MATHEMATICS}` ~ weight", plants, col=plants[NOT_MATHEMATICS], pch="$"),
        plot(plants, main=NOT_MATHEMATICS),
        interaction_plot(plants[NOT_MATHEMATICS], plants[NOT_MATHEMATICS], plants["weight"]),
        learn.plot_cost(fit, 1),
        learn.plot_contours(fit),
    ]
    assert dict(matplotlib.rcParams) == settings
    for figure in figures:
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            figure.savefig(picture := io.StringIO(), format="svg")
        assert NOT_MATHEMATICS in picture.getvalue()


def test_given_axes_are_used_and_no_figure_opens():
    figure = Figure()
    axes = figure.subfigures(1, 1).subplots(2, 2)
    assert plot(lm("Y ~ X", data("heights")), ax=axes) is figure
    assert (axes[1, 0].get_title(), figure.get_suptitle(), pyplot.get_fignums()) == ("Scale-Location", "", [])


def test_a_figure_stays_open_for_show_unless_a_notebook_has_shown_it(monkeypatch):
    figure = plot(lm("Y ~ X", data("heights")), 1)
    figure._repr_mimebundle_(include=None, exclude=None)
    assert pyplot.get_fignums() == [figure.number]
    monkeypatch.setattr(pyplot, "get_backend", lambda: "module://matplotlib_inline.backend_inline")
    figure._repr_mimebundle_(include=None, exclude=None)
    assert pyplot.get_fignums() == []
    assert pickle.loads(pickle.dumps(figure)).axes[0].get_title() == "Residuals vs Fitted"
