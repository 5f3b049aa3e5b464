import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from pylm import PylmError, PylmWarning, TukeyHSD, aov, cooks_distance, data, glm, lm, plot, residuals
from pylm.estimatr import lm_robust
from tests.plots.recorded import (
    assert_close,
    lines,
    points,
    r_line,
    r_named_points,
    r_series,
    record,
    straight_line,
)
from tests.support import MODELS, fit_both, fit_model, r, r_numbers, r_strings


def named_points(ax):
    names = [text for text in ax.texts if not text.get_in_layout()]
    return [text.get_text() for text in names], [text.xy for text in names]


def assert_panel_matches(ax, number, arguments=""):
    record(f"plot(fit, {number}{arguments})")
    if number == 4:
        assert_close([ends[1] for ends in ax.collections[0].get_segments()], r_series("h")[0])
    elif number == 2:  # tied residuals may swap places
        assert_close(np.sort(points(ax), axis=0), np.sort(r_series("p")[0], axis=0))
        assert_close(straight_line(ax), r_line())
    else:
        assert_close(points(ax), r_series("p")[0])
        if np.ptp(points(ax)[:, 0]) > 1e-9:
            # statsmodels always fits the last point but one, where R may interpolate.
            assert_close(np.delete(lines(ax, "smooth")[0], -2, 0), np.delete(r_series("l")[0], -2, 0), 1e-6)
    names, places = r_named_points()
    assert named_points(ax)[0] == names
    # R writes the names of negative residuals a little below their points.
    ours = np.array(named_points(ax)[1])
    assert_close(ours[:, 0], places[:, 0])
    assert_close(ours[:, 1].clip(0), places[:, 1].clip(0))


@pytest.mark.parametrize("key", MODELS)
def test_all_six_panels_draw_what_r_draws(key):
    for number, ax in enumerate(plot(fit_model(key), range(1, 7)).axes, 1):
        assert_panel_matches(ax, number)


@pytest.mark.parametrize(
    ("formula", "family", "weights"),
    [("am ~ wt", "binomial", "gear"), ("carb ~ wt + offset(log(hp))", "quasipoisson", "gear - 3")],
)
def test_all_six_panels_of_a_glm_are_those_of_r(formula, family, weights):
    r(f"fit <- glm({formula}, {family}, mtcars, weights = {weights})")
    axes = plot(glm(formula, family, data("mtcars"), weights=weights), range(1, 7)).axes
    for number, ax in enumerate(axes, 1):
        assert_panel_matches(ax, number)
    assert (axes[0].get_xlabel(), axes[0].get_ylabel()) == ("Predicted values", "Pearson Residuals")


def test_rows_of_leverage_one_are_left_out_with_a_warning():
    fit = fit_both("mpg ~ wt + factor(carb)", "mtcars")
    with pytest.warns(PylmWarning, match="leverage one: Ferrari Dino, Maserati Bora"):
        figure = plot(fit, range(1, 7))
    for number, ax in enumerate(figure.axes, 1):
        assert_panel_matches(ax, number)


def test_options_are_those_of_r():
    fit = fit_model("zero weights")
    figure = plot(fit, 3, id_n=5, labels_id=[f"car {at}" for at in range(1, 33)], iter_smooth=0)
    assert_panel_matches(figure.axes[0], 3, ', id.n = 5, labels.id = paste("car", 1:32), iter.smooth = 0')


def test_labels_in_a_series_are_matched_by_row():
    air = data("airquality")
    fit, labels = lm("Ozone ~ Wind", air), ("day " + air["Day"].astype(str))[::-1]
    worst = residuals(fit).abs().idxmax()
    assert named_points(plot(fit, 1, id_n=1, labels_id=labels).axes[0])[0] == [labels[worst]]


def test_default_panels_and_titles():
    fit = lm("dist ~ speed", data("cars"))
    figure = plot(fit)
    titles = ["Residuals vs Fitted", "Q-Q Residuals", "Scale-Location", "Residuals vs Leverage"]
    assert [ax.get_title() for ax in figure.axes] == titles
    assert figure.get_suptitle() == "lm(dist ~ speed)"
    figure = plot(fit, 2, list("abcdef"), main="Cars", sub_caption="")
    assert (figure.axes[0].get_title(), figure.get_suptitle()) == ("Cars\nb", "")


def test_extras_can_be_turned_off():
    figure = plot(fit_model("plain"), id_n=0, add_smooth=False, qqline=False, cook_levels=None)
    assert [(len(ax.lines), len(ax.texts)) for ax in figure.axes] == [(1, 0), (0, 0), (0, 0), (2, 0)]


@pytest.mark.parametrize("key", ["plain", "aliased", "weights"])
def test_contours_pass_through_the_rows_that_lie_on_them(key):
    fit = fit_model(key)
    level = r_numbers("max(cooks.distance(fit))")[0]
    fifth, sixth = plot(fit, [5, 6], cook_levels=level).axes
    leverage, residual = named_points(fifth)[1][0]
    upper = lines(fifth, f"Cook's distance {level:g}")[0]
    assert np.interp(leverage, *upper.T) == pytest.approx(abs(residual), rel=1e-3)
    odds, distance = lines(sixth, "Standardized residual 1")[0][1]
    assert distance / odds * residual**2 == pytest.approx(level * (1 - leverage) / leverage)


def test_constant_leverage_shows_factor_levels():
    ax = plot(fit_both("breaks ~ tension + wool", "warpbreaks"), 5).axes[0]
    assert_panel_matches(ax, 5)
    ticks = "Find(function(call) !is.null(call[[3]]), drawn$C_axis)"
    assert_close(ax.get_xticks(), r_numbers(f"{ticks}[[2]]"))
    assert [label.get_text() for label in ax.get_xticklabels()] == r_strings(f"{ticks}[[3]]")


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ 0", "I(2 * x) ~ x", "I(0 * x) ~ x"])
@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
def test_degenerate_fits_still_draw(formula):
    figure = plot(lm(formula, {"x": [1, 2, 3, 4], "y": [1, 3, 2, 7]}), range(1, 7))
    figure.draw_without_rendering()
    assert len(points(figure.axes[0])) == 4


def test_many_rows_give_few_marks_and_keep_the_outlier():
    x, noise = np.random.default_rng(1).normal(size=(2, 200_000))
    noise[777] = 30
    fit = lm("y ~ x", {"x": x, "y": x + noise})
    first, fourth = plot(fit, [1, 4]).axes
    assert len(points(first)) < 10_000
    assert points(first)[:, 1].max() == residuals(fit)[777]
    assert named_points(first)[0][0] == "777"
    spikes = [ends[1, 1] for ends in fourth.collections[0].get_segments()]
    assert (len(spikes), max(spikes)) == (1_000, cooks_distance(fit).max())


def test_rows_with_several_or_repeated_labels():
    cars = data("cars").set_axis(pd.MultiIndex.from_product([["a", "b"], [0] * 25]))
    assert named_points(plot(lm("dist ~ speed", cars), 1).axes[0])[0] == ["b.0", "a.0", "b.0"]


def test_tukey_intervals_are_those_of_r():
    intervals = TukeyHSD(aov("breaks ~ wool + tension", data("warpbreaks")), conf_level=0.9)
    _, ax = plot(intervals).axes
    record('plot(TukeyHSD(aov(breaks ~ wool + tension, warpbreaks), "tension", conf.level = 0.9))')
    expected = r_numbers("unname(do.call(cbind, drawn$C_segments[[1]][1:4]))")
    assert_close(np.reshape(ax.collections[0].get_segments(), (-1, 4)), expected, 1e-5)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["M-L", "H-L", "H-M"]
    assert ax.get_title() == "90% family-wise confidence level"


def test_other_results_draw_themselves():
    result = type("Result", (), {"__module__": "pylm.other", "plot": lambda self, **options: options})()
    assert plot(result, ax=1) == {"ax": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"which": 0}, "numbers 1 to 6"),
        ({"which": []}, "numbers 1 to 6"),
        ({"id_n": -1}, "id_n must be a whole number"),
        ({"idn": 2}, "Did you mean 'id_n'"),
        ({"cook_levels": [-1]}, "positive"),
        ({"labels_id": ["a"]}, "each of the 50 residuals"),
        ({"caption": ["a"]}, "caption"),
        ({"ax": "left"}, "matplotlib axes"),
        ({"ax": []}, "4 panels"),
    ],
)
def test_bad_options_are_refused_before_a_figure_opens(options, message):
    with pytest.raises(PylmError, match=message):
        plot(lm("dist ~ speed", data("cars")), **options)
    assert not pyplot.get_fignums()


def test_what_cannot_be_plotted_is_refused():
    cars = data("cars")
    cases = {
        "one response": lm("cbind(dist, speed) ~ 1", cars),
        "no residual degrees": lm("dist ~ speed", cars[1:3]),
        "not object": object(),
        r"lm_robust\(\). Fit its terms with lm": lm_robust("dist ~ speed", cars),
        "strata": aov("len ~ supp + Error(factor(dose))", data("ToothGrowth")),
    }
    for message, thing in cases.items():
        with pytest.raises(PylmError, match=message):
            plot(thing)
