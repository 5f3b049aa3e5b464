"""termplot and plot_fit."""

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from matplotlib import colors, dates

from pylm import PylmError, PylmWarning, data, fitted, glm, lm, plot_fit, termplot
from pylm.estimatr import lm_robust
from tests.plots.recorded import assert_close, lines, points, r_series, record
from tests.support import MODELS, assert_numbers, fit_both, fit_model, r_numbers, r_strings, robjects


@pytest.mark.filterwarnings("ignore:the model has interactions")
@pytest.mark.parametrize("key", MODELS)
def test_termplot_tables_are_those_of_r(key):
    tables = termplot(fit_model(key), se=True, plot=False)
    # Under na.exclude, R also lists the rows that it left out, with NA.
    robjects.r("tables <- termplot(update(fit, na.action = na.omit), data = d, se = TRUE, plot = FALSE)")
    for number, (name, table) in enumerate(tables.items(), 1):
        if name == "I(wt + hp/100)":  # R puts it against wt alone
            continue
        assert name == r_strings("names(tables)")[number - 1]
        assert [f"{x:.15g}" if isinstance(x, float) else str(x) for x in table["x"]] == r_strings(
            f"tables[[{number}]]$x"
        )
        assert_numbers(table[["y", "se"]].to_numpy(), f"unname(as.matrix(tables[[{number}]][-1]))")
        assert_numbers([table.attrs["constant"]], 'attr(tables, "constant")')
    assert len(tables) == r_numbers("length(tables)")[0]


@pytest.mark.parametrize("transform", [False, True])
def test_termplot_draws_what_r_draws(transform):
    fit = fit_both("mpg ~ log(wt) + factor(cyl)", "mtcars")
    curve, steps = termplot(fit, partial_resid=True, se=True, smooth=True, transform_x=transform).axes
    options = (
        f"partial.resid = TRUE, se = TRUE, smooth = panel.smooth, transform.x = {str(transform).upper()}"
    )
    record(f"termplot(fit, terms = 1, {options})")
    assert_close(points(curve), r_series("p")[0])
    drawn = [line for label in ("term", "two standard errors", "smooth") for line in lines(curve, label)]
    for ours, theirs in zip(drawn, r_series("l"), strict=True):
        assert_close(ours[:, 1], np.interp(ours[:, 0], *theirs[theirs[:, 0].argsort()].T))
    record(f"termplot(fit, terms = 2, {options})")
    assert_close(points(steps), r_series("p")[0])
    assert_close(lines(steps, "term")[0], np.concatenate(r_series("l")[::3]))
    assert curve.get_ylim() == steps.get_ylim()
    assert (curve.get_xlabel(), curve.get_ylabel()) == (
        "log(wt)" if transform else "wt",
        "Partial for log(wt)",
    )


def test_termplot_options():
    fit = lm("mpg ~ wt + hp + qsec", data("mtcars"))
    first, second = termplot(fit, terms=["qsec", 0], xlabs=["a", "b"], main=True, ylim=(-1, 1), rug=True).axes
    assert (first.get_xlabel(), second.get_ylabel(), second.get_ylim()) == ("a", "Partial for wt", (-1, 1))
    assert first.get_title().startswith("lm(formula = mpg ~ wt")
    assert {ends[0, 0] for ends in first.collections[0].get_segments()} == set(data("mtcars")["qsec"])


def test_each_term_finds_its_axis():
    d = data("mtcars")
    fit = lm("d$mpg ~ log(d$wt) + I(d$wt^2) + I(d$hp * d$drat) + poly(d$qsec, d$disp, degree = 1)")
    tables = termplot(fit, plot=False)
    assert list(tables) == ["d$wt", "I(d$wt^2)", "I(d$hp * d$drat)", "poly(d$qsec, d$disp, degree = 1)"]
    assert tables["I(d$wt^2)"]["x"].tolist() == sorted(set(d["wt"]))
    assert tables["I(d$hp * d$drat)"]["x"].tolist() == sorted(set(d["hp"] * d["drat"]))


def test_data_in_parts_gives_the_same_plots():
    air, formula = data("airquality").reset_index(drop=True), "Ozone ~ log(Wind)"
    fits = [lm(formula, own) for own in (air, dask.dataframe.from_pandas(air, npartitions=3))]
    for draw in (plot_fit, lambda fit: termplot(fit, partial_resid=True)):
        whole, in_parts = (draw(fit).axes[0] for fit in fits)
        assert_close(points(in_parts), points(whole))
        assert_close(in_parts.lines[0].get_xydata(), whole.lines[0].get_xydata())


@pytest.mark.parametrize(
    ("formula", "arguments", "interval"),
    [
        ("Ozone ~ Temp", {}, "confidence"),
        ("log(Ozone) ~ poly(Temp, 2)", {"na_action": "na.exclude"}, "prediction"),
        ("Ozone ~ ns(Temp, 3) + offset(Temp/2)", {"weights": "Wind", "subset": "Month > 5"}, "prediction"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_plot_fit_draws_the_band_of_r(formula, arguments, interval):
    weights = 1 if "weights" in arguments else None
    ax = plot_fit(fit_both(formula, "airquality", **arguments), interval, 0.9, weights=weights).axes[0]
    x, y = lines(ax, "fit")[0].T
    robjects.globalenv["grid"] = robjects.FloatVector(x)
    band = r_numbers(f'predict(fit, data.frame(Temp = grid), interval = "{interval}", level = 0.9)')
    outline = pd.DataFrame(ax.collections[1].get_paths()[0].vertices).groupby(0)[1]
    assert_close(np.column_stack([y, outline.min(), outline.max()]), band)
    rows = "rownames(fit$model)"
    assert_close(points(ax), r_numbers(f'unname(cbind(d[{rows}, "Temp"], fit$model[[1]]))'))


@pytest.mark.parametrize(
    "formula",
    [
        "mpg ~ I(wt - mean(wt))",
        "mpg ~ wt * I(wt > 3)",
        "mpg ~ factor(cyl)",
        "mpg ~ seq_along(mpg)",
        "mpg ~ cumsum(wt)",
    ],
)
@pytest.mark.filterwarnings("error")
def test_plot_fit_passes_through_the_fitted_values(formula):
    fit = lm(formula, data("mtcars"))
    ax = plot_fit(fit).axes[0]
    assert_close(np.interp(points(ax)[:, 0], *lines(ax, "fit")[0].T), fitted(fit))


@pytest.mark.parametrize("as_dates", [False, True])
def test_plot_fit_puts_times_on_a_time_axis(as_dates):
    times = pd.date_range("2020-01-01", periods=5)
    fit = lm("y ~ t", {"t": times.date if as_dates else times, "y": [1, 3, 2, 5, 4]})
    ax = plot_fit(fit, "none").axes[0]
    assert_close(points(ax)[:, 0], dates.date2num(times))
    assert_close(np.interp(dates.date2num(times), *lines(ax, "fit")[0].T), fitted(fit))


def band_of(ax, number=0):
    """The places of one curve, and there its height and the limits of its band."""
    x, y = lines(ax, "fit")[number].T
    outline = pd.DataFrame(ax.collections[number + 1].get_paths()[0].vertices).groupby(0)[1]
    robjects.globalenv["grid"] = robjects.FloatVector(x)
    return x, np.column_stack([y, outline.min(), outline.max()])


@pytest.mark.parametrize(
    ("formula", "family"),
    [("am ~ wt", "binomial"), ("cbind(carb, 8 - carb) ~ log(wt)", "quasibinomial"), ("hp ~ wt", "Gamma")],
)
def test_a_glm_is_drawn_as_r_predicts_it(formula, family):
    fit = glm(formula, family, data("mtcars"))
    record(f"fit <- glm({formula}, {family}, mtcars); termplot(fit, se = TRUE, partial.resid = TRUE)")
    ax = termplot(fit, se=True, partial_resid=True).axes[0]
    assert_close(points(ax), r_series("p")[0])
    for ours, theirs in zip(ax.lines, r_series("l"), strict=True):
        assert_close(ours.get_ydata(), np.interp(ours.get_xdata(), *theirs[theirs[:, 0].argsort()].T))
    ax = plot_fit(fit).axes[0]
    assert_close(points(ax), r_numbers("unname(cbind(mtcars$wt, fit$y))"))
    band = band_of(ax)[1]
    robjects.r(f"""
        link <- predict(fit, data.frame(wt = grid), se.fit = TRUE)
        reach <- qt(0.975, {"Inf" if family == "binomial" else 30}) * link$se.fit
        ends <- lapply(c(-1, 1), function(side) fit$family$linkinv(link$fit + side * reach))
    """)
    expected = "unname(cbind(fit$family$linkinv(link$fit), do.call(pmin, ends), do.call(pmax, ends)))"
    assert_close(band, r_numbers(expected))
    with pytest.raises(PylmError, match="no prediction interval"):
        plot_fit(fit, "prediction")


def test_a_band_without_end_fills_the_view():
    ax = plot_fit(glm("y ~ x", "Gamma", {"x": [1, 2, 3, 4], "y": [1, 0.2, 9, 3]})).axes[0]
    x, band = band_of(ax)
    assert x[-1] == 4
    assert band[-1, 2] >= ax.get_ylim()[1] < 30


def test_robust_fits_get_robust_errors():
    fit = lm_robust("dist ~ speed", data("cars"))
    band = band_of(plot_fit(fit).axes[0])[1]
    robjects.r("fit <- estimatr::lm_robust(dist ~ speed, cars)")
    assert_close(
        band, r_numbers('unname(predict(fit, data.frame(speed = grid), interval = "confidence")$fit)')
    )
    ax = termplot(fit, se=True, partial_resid=True).axes[0]
    x, upper = lines(ax, "two standard errors")[0].T
    assert_close(upper - lines(ax, "term")[0][:, 1], 2 * abs(x - 15.4) * r_numbers("fit$std.error[[2]]")[0])
    assert_close(points(ax)[:, 1], r_numbers("cars$dist - mean(cars$dist)"))


@pytest.mark.parametrize(
    ("formula", "name", "levels"),
    [("mpg ~ poly(wt, 2) * factor(cyl)", "cyl", ["4", "6", "8"]), ("mpg ~ am * log(wt)", "am", ["0", "1"])],
)
def test_plot_fit_draws_a_curve_for_each_level(formula, name, levels):
    ax = plot_fit(fit_both(formula, "mtcars", subset="hp < 300")).axes[0]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == levels
    for number, level in enumerate(levels):
        x, band = band_of(ax, number)
        assert_close(x[[0, -1]], r_numbers(f"range(subset(d, hp < 300 & {name} == {level})$wt)"))
        new = f"data.frame(wt = grid, {name} = {level})"
        assert_close(band, r_numbers(f'unname(predict(fit, {new}, interval = "confidence"))'))


@pytest.mark.parametrize("right", ["Wind + cut(Temp, 3)", "Wind * is.na(Solar.R)", "rank(Wind) + I(Day > 9)"])
def test_each_row_is_fitted_by_the_curve_of_its_colour(right):
    fit = lm(f"Ozone ~ {right}", data("airquality"))
    ax = plot_fit(fit).axes[0]
    heights = np.full(len(points(ax)), np.nan)
    for line in ax.lines:
        own = (ax.collections[0].get_edgecolors() == colors.to_rgba(line.get_color())).all(axis=1)
        heights[own] = np.interp(points(ax)[own, 0], *line.get_data())
    assert_close(heights, fitted(fit))


def test_a_prediction_band_does_not_depend_on_the_unit_of_the_weights():
    cars = data("mtcars")
    first, second = (plot_fit(lm("mpg ~ wt", cars, weights=own), "prediction") for own in ("1/wt", "1000/wt"))
    assert_close(band_of(first.axes[0])[1], band_of(second.axes[0])[1])
    with pytest.raises(PylmError, match="weights=1"):
        plot_fit(lm("mpg ~ wt", cars, weights="hp"), "prediction")


def test_rows_of_zero_weight_are_not_drawn():
    fit = lm("mpg ~ wt", data("mtcars"), weights="am")
    assert len(points(plot_fit(fit).axes[0])) == len(points(termplot(fit, partial_resid=True).axes[0])) == 13


def test_interactions_are_left_out_with_a_warning():
    with pytest.warns(PylmWarning, match="interactions"):
        axes = termplot(lm("mpg ~ wt * hp + qsec", data("mtcars"))).axes
    assert [ax.get_ylabel() for ax in axes[1:]] == ["Partial for hp, without wt:hp", "Partial for qsec"]


@pytest.mark.parametrize(
    ("draw", "formula", "options", "message"),
    [
        (plot_fit, "mpg ~ wt + hp", {}, "exactly one predictor"),
        (plot_fit, "mpg ~ wt + offset(hp)", {}, "exactly one predictor"),
        (plot_fit, "mpg ~ wt + I(1:32)", {}, "exactly one predictor"),
        (plot_fit, "mpg ~ factor(am) * factor(vs)", {}, "interaction_plot"),
        (plot_fit, "mpg ~ wt + factor(qsec)", {}, "30 curves"),
        (plot_fit, "mpg ~ wt", {"weights": 2}, "only with"),
        (plot_fit, "mpg ~ 1", {}, "exactly one predictor"),
        (plot_fit, "cbind(mpg, hp) ~ wt", {}, "one response"),
        (termplot, "mpg ~ 1", {}, "main effects only"),
        (termplot, "mpg ~ wt * hp", {"terms": "wt:hp"}, "main effects only"),
        (termplot, "mpg ~ wt", {"terms": "w"}, "not in the model"),
        (termplot, "mpg ~ wt", {"smooth": True}, "partial_resid=True"),
        (termplot, "mpg ~ wt", {"xlabs": ["a", "b"]}, "one for each"),
    ],
)
def test_bad_input_is_refused(draw, formula, options, message):
    with pytest.raises(PylmError, match=message):
        draw(lm(formula, data("mtcars")), **options)
