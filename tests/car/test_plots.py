import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from pylm import PylmError, PylmWarning, car, data, lm
from tests.car.drawn import assert_close, curve, intercept_and_slope, points, r_drawn, texts
from tests.support import (
    assert_numbers,
    fit_both,
    fit_model,
    printed,
    r,
    r_frame,
    r_numbers,
    r_printed,
    r_strings,
)

PLOTS = car.qqPlot, car.influencePlot, car.residualPlots, car.avPlots, car.crPlots
CURVED = "mpg ~ poly(wt, 2) + ns(hp, 2) + log(disp)", "mtcars"


def assert_band(ax, polygon, tolerance=1e-9):
    ours, wanted = (
        pd.DataFrame(own).groupby(0)[1].agg(["min", "max"])
        for own in (ax.collections[1].get_paths()[0].vertices, polygon)
    )
    assert_close(ours.reset_index(), wanted.reset_index().to_numpy(), tolerance)


@pytest.mark.parametrize("key", ["plain", "mixed", "aliased", "omitted"])
def test_qq_plot_of_a_fit(key):
    noted, ax = car.qqPlot(fit_model(key), seed=3, reps=20), pyplot.gca()
    wanted = r_drawn("set.seed(3); car::qqPlot(fit, reps = 20, grid = FALSE)")
    assert_close(points(ax), wanted["p"][0])
    assert_band(ax, wanted["polygon"][0])
    assert_close(intercept_and_slope(ax), wanted["abline"][0], 1e-3)  # R's iteration stops early
    assert list(noted) == r_strings(
        "rownames(d)[sort(match(names(sort(-abs(rstudent(fit))))[1:2], rownames(d)))]"
    )
    assert sorted(texts(ax)) == sorted(noted)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, ""),
        ({"distribution": "chisq", "df": 3, "envelope": 0.8}, ", 'chisq', df = 3, envelope = 0.8"),
        ({"distribution": "t", "df": 5}, ", 't', df = 5"),
        ({"distribution": "f", "df1": 2, "df2": 9}, ", 'f', df1 = 2, df2 = 9"),
        ({"distribution": "exp", "rate": 2}, ", 'exp', rate = 2"),
        ({"distribution": "gamma", "shape": 2, "rate": 3}, ", 'gamma', shape = 2, rate = 3"),
        ({"distribution": "weibull", "shape": 2, "scale": 3}, ", 'weibull', shape = 2, scale = 3"),
        ({"distribution": "lnorm", "meanlog": 1, "sdlog": 2}, ", 'lnorm', meanlog = 1, sdlog = 2"),
        ({"distribution": "beta", "shape1": 2, "shape2": 3}, ", 'beta', shape1 = 2, shape2 = 3"),
        ({"distribution": "unif", "min": 2, "max": 5}, ", 'unif', min = 2, max = 5"),
        ({"distribution": "logis", "scale": 2}, ", 'logis', scale = 2"),
        ({"distribution": "cauchy", "id": {"n": 3}}, ", 'cauchy', id = list(n = 3)"),
    ],
)
def test_qq_plot_of_values(options, code):
    noted, ax = car.qqPlot(data("airquality").Ozone.to_numpy(), **options), pyplot.gca()
    wanted = r_drawn(f"car::qqPlot(airquality$Ozone{code}, grid = FALSE)")
    assert_close(points(ax), wanted["p"][0])
    assert_close(intercept_and_slope(ax), wanted["abline"][0])
    assert_band(ax, wanted["polygon"][0])
    assert list(noted + 1) == list(r_numbers("unname(.returned)"))


def test_qq_plot_without_simulation():
    car.qqPlot(fit_model("weights"), simulate=False, line="quartiles")
    wanted = r_drawn("car::qqPlot(fit, simulate = FALSE, line = 'quartiles', grid = FALSE)")
    assert_band(pyplot.gca(), wanted["polygon"][0])


def test_qq_plot_by_group():
    plants = data("PlantGrowth")
    wanted = r_drawn("car::qqPlot(weight ~ group, data = PlantGrowth, grid = FALSE)")
    for x, options in (("weight ~ group", {"data": plants}), (plants.weight, {"groups": plants.group})):
        car.qqPlot(x, **options)
        assert_close([points(ax) for ax in pyplot.gcf().axes], wanted["p"])
        assert pyplot.gca().get_title().endswith(" = trt2")


@pytest.mark.parametrize("key", ["plain", "mixed", "weights", "aliased", "omitted"])
def test_influence_plot(key):
    found, ax = car.influencePlot(fit_model(key), fill=False), pyplot.gca()
    wanted = r_drawn("car::influencePlot(fit)")["p"][0]
    assert_numbers(found, ".returned")
    distances = r_numbers("unname(cooks.distance(fit))")
    order, areas = np.argsort(-distances), ax.collections[0].get_sizes()
    assert_close(points(ax), wanted[order])
    assert_close(areas / areas.max(), distances[order] / distances.max())
    assert sorted(texts(ax)) == sorted(found.index)


@pytest.mark.parametrize(
    "key", ["plain", "mixed", "no intercept", "offset", "aliased", "omitted", "excluded"]
)
def test_curvature_table(key):
    fit = fit_model(key)
    found = printed(lambda: len(car.residualPlots(fit, plot=False)))
    assert found == r_printed("nrow(car::residualPlots(fit, plot = FALSE))").replace("[1] ", "")
    assert_numbers(car.residualPlots(fit, plot=False), "car::residualPlots(fit, plot = FALSE, tests = FALSE)")


@pytest.mark.parametrize("key", ["weights", "zero weights"])
def test_curvature_with_weights_is_the_t_test_of_the_square(key):
    found = car.residualPlots(fit_model(key), "wt", plot=False)["Test stat"].to_numpy()
    r("t_of <- function(x) { d$x <- x^2; coef(summary(update(fit, . ~ . + x, data = d)))['x', 3] }")
    assert_numbers(found, "c(t_of(d$wt), t_of(fitted(fit)))")


def test_curvature_of_variables_within_interactions():
    found = car.residualPlots(fit_both("mpg ~ wt + wt:factor(am)", "mtcars"))
    assert_numbers(found, "car::residualPlots(fit, plot = FALSE, tests = FALSE)")
    found = car.residualPlots(fit_both("mpg ~ factor(am) / wt", "mtcars"), plot=False)
    assert_numbers(found["Test stat"]["wt"], "coef(summary(update(fit, . ~ . + I(wt^2))))['I(wt^2)', 3]")


def test_curvature_without_an_intercept():
    found = car.residualPlots(fit_both("mpg ~ 0 + wt", "mtcars"), plot=False)["Test stat"].to_numpy()
    assert_numbers(found, "rep(coef(summary(update(fit, . ~ . + I(wt^2))))[2, 3], 2)")


def test_squares_that_the_model_holds_have_no_test():
    found = car.residualPlots(lm("mpg ~ am + wt + I(wt^2)", data("mtcars")), AsIs=False, plot=False)
    assert found["Test stat"].isna().to_dict() == {"am": True, "wt": True, "Tukey test": False}
    with pytest.warns(PylmWarning, match="No possible lack-of-fit"):
        car.residualPlots(lm("weight ~ group", data("PlantGrowth")))


@pytest.mark.parametrize("type", ["pearson", "response", "rstudent", "rstandard"])
def test_residual_plots(type):
    car.residualPlots(fit_both(*CURVED, weights="carb"), type=type)
    wanted, axes = r_drawn(f"car::residualPlots(fit, type = '{type}', grid = FALSE)"), pyplot.gcf().axes
    assert_close([points(ax) for ax in axes], wanted["p"])
    assert_close([curve(ax) for ax in axes], wanted["l"])


def test_boxes():
    car.crPlots(fit_both("weight ~ feed", "chickwts"))
    r(".boxes <- boxplot(residuals(fit, 'partial') ~ d$feed, plot = FALSE)")
    ax = pyplot.gca()
    for box, wanted in zip(ax.patches, r_numbers(".boxes$stats").T, strict=True):
        assert_close(np.unique(box.get_path().vertices[:, 1]), wanted[[1, 3]])
    heights = np.concatenate([line.get_ydata() for line in ax.lines])
    assert_close(
        np.unique(heights.round(6)), r_numbers("sort(unique(round(c(.boxes$stats, .boxes$out), 6)))")
    )
    assert [label.get_text() for label in ax.get_xticklabels()] == r_strings(".boxes$names")


@pytest.mark.parametrize("key", ["plain", "factors", "weights", "no intercept", "omitted"])
def test_added_variable_plots(key):
    fit = fit_model(key)
    found, wanted = car.avPlots(fit), r_drawn("car::avPlots(fit, grid = FALSE)")
    assert list(found) == r_strings("names(.returned)")
    assert_close([points(ax) for ax in found.figure.axes], wanted["p"])
    assert_close(list(found.values()), wanted["p"])
    assert_close([intercept_and_slope(ax)[1] for ax in found.figure.axes], fit.coefficients[list(found)])


def test_added_variable_plots_with_offsets_and_aliases():
    found = car.avPlots(fit_model("offset"), "~ . - qsec", intercept=True)
    wanted = r_drawn("car::avPlots(lm(I(mpg + hp/50) ~ wt + qsec, d), intercept = TRUE, grid = FALSE)")
    assert_close(found["wt"], wanted["p"][1])
    assert list(found) == ["(Intercept)", "wt"]
    assert list(car.avPlots(fit_model("aliased"))) == ["wt", "hp", "qsec"]


@pytest.mark.parametrize("arguments", [{}, {"weights": "1/disp"}])
def test_component_plots(arguments):
    axes = car.crPlots(fit_both(*CURVED, **arguments)).figure.axes
    wanted = r_drawn("car::crPlots(fit, grid = FALSE)")
    assert_close([points(ax) for ax in axes], wanted["p"])
    assert_close([intercept_and_slope(ax) for ax in axes], wanted["abline"])
    for ax, loess in zip(axes, wanted["l"], strict=True):  # lowess, beside R's loess
        assert np.abs(np.interp(loess[:, 0], *curve(ax, "smooth").T) - loess[:, 1]).max() < 0.1 * np.ptp(
            points(ax)[:, 1]
        )


def test_point_labels():
    fit = fit_both("prestige ~ income + education", "carData::Duncan")
    axes = car.avPlots(fit, ["income"]).figure.axes
    assert set(texts(axes[0])) == {"minister", "reporter", "conductor", "RR.engineer"}
    axes = car.crPlots(fit, "income", id={"n": 1, "method": "x", "labels": range(45)}).figure.axes
    assert texts(axes[0]) == [str(r_frame("d").income.argmax())]
    assert car.influencePlot(fit, id=False).empty


@pytest.mark.parametrize("plot", PLOTS)
def test_awkward_fits_and_names(plot):
    cars = data("mtcars").rename(columns={"wt": "$\\w$"}).set_axis(["$\\a$"] * 32)
    cars.iloc[3, 0] = np.nan
    fit = lm(
        "mpg ~ `$\\\\w$` + factor(pmin(carb, 2) + (carb > 6))",
        cars,
        weights="gear - 3",
        na_action="na.exclude",
    )
    settings, (figure, axes) = matplotlib.rcParams.copy(), pyplot.subplots(1, 6)
    plot(fit, ax=axes, id=True, main="$\\b$")
    figure.canvas.draw()
    assert 10 < len(points(axes[0])) <= 17
    assert pyplot.get_fignums() == [figure.number]
    assert matplotlib.rcParams == settings


@pytest.mark.parametrize("plot", PLOTS)
def test_many_rows_draw_few_marks(plot):
    x, noise = np.random.default_rng(1).normal(size=(2, 30_000))
    plot(lm("y ~ x", {"x": x, "y": x + noise}), **({"reps": 5} if plot is car.qqPlot else {}))
    assert len(points(pyplot.gcf().axes[0])) < 10_000


@pytest.mark.parametrize(
    ("plot", "formula", "options", "cause"),
    [
        (car.crPlots, "mpg ~ wt * hp", {}, "interactions"),
        (car.crPlots, "mpg ~ wt + I(2 * wt)", {}, "aliased"),
        (car.avPlots, "mpg ~ 1", {}, "no term"),
        (car.residualPlots, "mpg ~ wt", {"terms": "~ WT"}, "Did you mean 'wt'"),
        (car.influencePlot, "mpg ~ wt", {"id": {"cex": 2}}, "id must be"),
        (car.qqPlot, "mpg ~ wt", {"envelope": 95}, "between 0 and 1"),
        (car.qqPlot, "mpg ~ wt", {"col": "red"}, "no argument col"),
    ],
)
def test_refusals(plot, formula, options, cause):
    with pytest.raises(PylmError, match=cause):
        plot(lm(formula, data("mtcars")), **options)


def test_missing_parameter():
    with pytest.raises(PylmError, match="takes valid df"):
        car.qqPlot([1, 2, 3], "t")
