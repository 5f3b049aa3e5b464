"""abline, qqnorm and qqline."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates, pyplot
from scipy import special

from pylm import PylmError, abline, data, fitted, glm, lm, plot, qqline, qqnorm
from pylm.estimatr import lm_robust
from tests.plots.recorded import assert_close, points, r_line, r_series, record, straight_line
from tests.support import assert_numbers, fit_both, r_numbers


@pytest.mark.parametrize("formula", ["dist ~ speed", "dist ~ 0 + speed", "dist ~ 1"])
def test_abline_draws_the_line_of_r_and_keeps_the_limits(formula):
    fit, cars = fit_both(formula, "cars"), data("cars")
    ax = pyplot.scatter(cars["speed"], cars["dist"]).axes
    limits = ax.axis()
    abline(fit)
    record("plot(cars); abline(fit)")
    assert_close(straight_line(ax), r_line())
    assert ax.axis() == limits


@pytest.mark.parametrize(
    ("right", "cause"),
    [("wt + hp", "2 slopes"), ("factor(am)", "a factor"), ("wt + offset(hp)", "an offset")],
)
def test_abline_refuses_a_model_that_is_no_line(right, cause):
    with pytest.raises(PylmError, match=cause):
        abline(lm(f"mpg ~ {right}", data("mtcars")))


def test_abline_skips_aliased_columns_and_takes_robust_fits():
    cars = data("cars")
    for fit in (lm("dist ~ I(0 * speed) + speed", cars), lm_robust("dist ~ speed", cars)):
        abline(fit)
        assert_close(straight_line(pyplot.gca()), r_numbers("coef(lm(dist ~ speed, cars))"))


def test_abline_of_a_glm_follows_the_scale_of_the_axes():
    cars = data("mtcars")
    fit = glm("am ~ wt", "binomial", cars)
    record("fit <- glm(am ~ wt, binomial, mtcars); plot(am ~ wt, mtcars); abline(fit)")
    ax = pyplot.scatter(cars["wt"], cars["am"]).axes
    limits = ax.axis()
    abline(fit)
    x, y = ax.lines[-1].get_xydata().T
    assert_close(y, special.expit(r_line() @ [x**0, x]))
    assert ax.axis() == limits == (x[0], x[-1], *limits[2:])
    ax = pyplot.subplots()[1]
    ax.scatter(cars["wt"], fit.linear_predictors)
    with pytest.raises(PylmError, match='type="link"'):
        abline(fit)
    abline(fit, type="link")
    assert_close(straight_line(ax), r_line())


def test_abline_of_a_fit_on_logarithmic_axes():
    cars = data("cars")
    ax, fit = pyplot.loglog(cars["speed"], cars["dist"])[0].axes, lm("dist ~ speed", cars)
    with pytest.raises(PylmError, match="untf=True"):
        abline(fit)
    abline(fit, untf=True)
    x, y = ax.lines[-1].get_xydata().T
    assert_close(y, fit.predict({"speed": x}))
    abline(fit := lm("log10(dist) ~ log10(speed)", cars))
    x, y = (ax.lines[-1].get_transform() - ax.transData).transform(ax.lines[-1].get_xydata()).T
    assert_close(np.log10(y), fit.predict({"speed": x}))


@pytest.mark.parametrize("arguments", [{"a": 0.2, "b": 2}, {"a": [0.2, 2]}, {"coef": pd.Series([0.2, 2])}])
def test_abline_takes_numbers(arguments):
    _, (ax, current) = pyplot.subplots(2)
    abline(**arguments, ax=ax, col=2, lty=2, lwd=3, alpha=0.5)
    line = ax.lines[0]
    assert_close(straight_line(ax), [0.2, 2])
    assert (line.get_color(), line.get_ls(), line.get_lw(), line.get_alpha()) == ("#DF536B", "--", 3, 0.5)
    assert not current.lines


def test_abline_draws_levels():
    abline(h=[1, 2], v=3)
    first, second, third = pyplot.gca().lines
    assert (first.get_ydata()[0], second.get_ydata()[0], third.get_xdata()[0]) == (1, 2, 3)


def test_abline_is_a_line_in_the_logarithms_on_logarithmic_axes():
    (ax,) = {line.axes for line in pyplot.loglog([1, 100], [1, 1e6])}
    abline(1, 2)
    x, y = (ax.lines[-1].get_transform() - ax.transData).transform(ax.lines[-1].get_xydata()).T
    np.testing.assert_allclose(y, 10 * x**2)


def test_abline_follows_a_time_axis():
    times, y = pd.date_range("2020-01-01", periods=5, freq="7h"), [1, 3, 2, 5, 4]
    fit, ax = lm("y ~ t", {"t": times, "y": y}), pyplot.scatter(times, y).axes
    abline(fit)
    intercept, slope = straight_line(ax)
    assert_close(intercept + slope * dates.date2num(times), fitted(fit))


@pytest.mark.parametrize("datax", [False, True])
@pytest.mark.parametrize("code", ["unname(precip)", "c(3, NA, 1, 1, 5)", "airquality$Ozone"])
def test_quantile_plots_are_those_of_r(code, datax):
    y, flag = r_numbers(code), str(datax).upper()
    ax = qqnorm(y, datax=datax).axes[0]
    qqline(y, datax=datax)
    record(f"qqnorm({code}, datax = {flag}); qqline({code}, datax = {flag})")
    assert_close(points(ax), r_series("p")[0])
    assert_close(straight_line(ax), r_line())
    assert (ax.get_xlabel() == "Sample Quantiles") == datax
    expected = f"do.call(cbind, qqnorm({code}, plot.it = FALSE, datax = {flag}))"
    assert_numbers(qqnorm(y, plot_it=False, datax=datax), expected)


@pytest.mark.parametrize("qtype", range(1, 10))
def test_qqline_with_other_quantiles(qtype):
    qqline(r_numbers("rivers / 1000"), distribution=special.logit, probs=[0.1, 0.6], qtype=qtype)
    record(f"plot(1); qqline(rivers / 1000, distribution = qlogis, probs = c(0.1, 0.6), qtype = {qtype})")
    assert_close(straight_line(pyplot.gca()), r_line())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: abline(), "one fit or one intercept and slope"),
        (lambda: abline(1), "two finite numbers"),
        (lambda: abline(1, np.nan), "two finite numbers"),
        (lambda: abline(h=0, pch=2), "col, lty, lwd"),
        (lambda: qqnorm([np.nan]), "only missing"),
        (lambda: qqnorm(["a"]), "Numbers are needed"),
        (lambda: qqnorm(data("cars")), "several columns"),
        (lambda: qqnorm(lm("Y ~ X", data("heights"))), r"residuals\(fit\)"),
        (lambda: qqline([1, 2], probs=[0.5, 0.5]), "two different"),
        (lambda: qqline([1, 2], qtype=10), "1 to 9"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(PylmError, match=message):
        call()


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("dist ~ log(speed)", {}),
        ("dist ~ rank(speed)", {}),
        ("dist ~ scale(speed)", {"xlab": "Miles an hour"}),
        ("dist ~ I(speed + 1)", {"xlab": "Miles an hour"}),
        ("sqrt(dist) ~ speed", {"ylab": "Feet"}),
        ("dist ~ log(speed)", {"log": "x"}),
    ],
)
def test_abline_refuses_axes_that_show_the_column_behind_a_variable(formula, options):
    cars = data("cars")
    ax = plot("dist ~ speed", cars, **options).axes[0]
    with pytest.raises(PylmError, match=r"The axes show (speed|dist), .* plot_fit"):
        abline(lm(formula, cars, subset="speed > 7"), untf=False)
    assert not ax.lines


def test_abline_knows_an_axis_of_other_rows_by_its_title():
    cars = data("cars")
    plot("dist ~ speed", cars + 0.5)
    with pytest.raises(PylmError, match="The axes show speed"):
        abline(lm("dist ~ log(speed)", cars))


@pytest.mark.parametrize(
    ("formula", "drawn", "options"),
    [
        ("log(dist) ~ log(speed)", "log(dist) ~ log(speed)", {"xlab": "speed", "ylab": "dist"}),
        ("dist ~ I(speed + 1)", "dist ~ I(speed + 1)", {}),
        ("dist ~ as.numeric(speed)", "dist ~ speed", {}),
        ("log10(dist) ~ log10(speed)", "dist ~ speed", {"log": "xy"}),
    ],
)
def test_abline_takes_axes_that_show_the_variables_of_the_model(formula, drawn, options):
    cars = data("cars")
    ax = plot(drawn, cars, **options).axes[0]
    abline(fit := lm(formula, cars))
    assert ax.lines[0].get_slope() == pytest.approx(fit.coefficients.iloc[1])
