"""plot of data, and interaction_plot."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import colors, dates, pyplot

from pylm import PylmError, PylmWarning, abline, data, fitted, interaction_plot, lm, plot, residuals, table
from tests.plots.recorded import assert_close, finite, points, r_line, r_series, record, straight_line
from tests.support import r_numbers, r_strings

air, cars, mtcars, teeth = map(data, ["airquality", "cars", "mtcars", "ToothGrowth"])


def tints(ax):
    return [colors.to_hex(own).upper() for own in ax.collections[0].get_edgecolors()]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("draw", "code"),
    [
        (lambda: plot(air["Wind"], air["Ozone"]), "air$Wind, air$Ozone"),
        (lambda: plot(air["Ozone"]), "air$Ozone"),
        (lambda: plot(cars), "cars"),
        (lambda: plot("~ dist + speed", cars), "~ dist + speed, cars"),
        (
            lambda: plot("log(Ozone) ~ Wind", air, subset="Month > 6"),
            "log(Ozone) ~ Wind, air, subset = Month > 6",
        ),
        (lambda: plot("mpg ~ I(hp > 99)", data=mtcars), "mpg ~ I(hp > 99), mtcars"),
        (lambda: plot("dist ~ 1", cars, xlab="a", ylab="b"), 'dist ~ 1, cars, xlab = "a", ylab = "b"'),
    ],
)
def test_points_and_names_are_those_of_r(draw, code):
    (ax,) = draw().axes
    record(f"air <- airquality; plot({code})")
    assert_close(points(ax), r_series("p")[0])
    names = [name.replace("\\", "") for name in (ax.get_xlabel(), ax.get_ylabel())]
    assert names == r_strings("unlist(drawn$C_title[[1]][3:4])")


def test_limits_are_those_of_r_and_abline_follows():
    ax = plot("dist ~ speed", cars, xlim=(30, 0), ylim=[0, 200], main="Cars").axes[0]
    abline(lm("dist ~ speed", cars))
    record("plot(cars, xlim = c(30, 0), ylim = c(0, 200)); abline(lm(dist ~ speed, cars)); usr <- par()$usr")
    assert_close(ax.axis(), r_numbers("usr"))
    assert_close(straight_line(ax), r_line())
    assert ax.get_title() == "Cars"


def test_results_are_data_too():
    fit = lm("dist ~ speed", cars)
    assert_close(points(plot(residuals(fit)).axes[0])[:, 1], residuals(fit))
    assert plot(fitted(fit), residuals(fit)).axes[0].get_ylabel() == "residuals(fit)"


def test_boxes_are_those_of_r():
    ax = plot("Ozone ~ factor(Month, 4:9)", air).axes[0]
    record("boxes <- boxplot(Ozone ~ Month, airquality)")
    # Each box has two whiskers, two caps and a median.
    heights = np.reshape([line.get_ydata() for line in ax.lines], (5, -1))
    assert_close(np.sort(heights[:, [0, 1, 2, 3, 8]]).T, r_numbers("boxes$stats"))
    assert_close(points(ax), r_numbers("cbind(boxes$group + 1, boxes$out)"))
    assert [text.get_text() for text in ax.get_xticklabels()] == list("456789")


def test_a_factor_and_a_table_give_bars():
    for counted in (mtcars["cyl"].astype("category"), table(mtcars["cyl"])):
        assert [bar.get_height() for bar in plot(counted).axes[0].patches] == [11, 7, 14]


def test_several_variables_give_several_panels():
    assert [ax.get_xlabel() for ax in plot("len ~ .", teeth).axes] == ["supp", "dose"]
    cells = plot(mtcars[["mpg", "wt", "hp"]]).axes[0].child_axes
    assert_close(points(cells[1]), mtcars[["wt", "mpg"]])
    assert [cell.texts[0].get_text() for cell in cells[::4]] == ["mpg", "wt", "hp"]


def test_types():
    x, y = [1, 3, 2, 4], [2, None, 5, 1]
    drawn = {kind: plot(x, y, kind).axes[0] for kind in "lbhSn"}
    np.testing.assert_array_equal(drawn["l"].lines[0].get_ydata(), [2, np.nan, 5, 1])
    assert (len(drawn["l"].collections), len(points(drawn["b"]))) == (0, 3)
    assert drawn["h"].collections[0].get_segments()[-1].tolist() == [[4, 0], [4, 1]]
    assert drawn["S"].lines[0].get_drawstyle() == "steps-pre"
    assert drawn["n"].get_ylim() == drawn["l"].get_ylim()


def test_logarithmic_axes():
    with pytest.warns(PylmWarning, match="1 y value <= 0 omitted"):
        ax = plot([1, 10, 100], [0, 2, 3], log="xy").axes[0]
    assert (ax.get_xscale(), points(ax).tolist()) == ("log", [[10, 2], [100, 3]])


def test_times():
    days = pd.date_range("2020-01-01", periods=3)
    ax = plot(days, [1, 3, 2], xlim=days[:2]).axes[0]
    assert_close(points(ax)[:, 0], dates.date2num(days))
    assert np.mean(ax.get_xlim()) == pytest.approx(dates.date2num(days[:2]).mean())


@pytest.mark.parametrize("col", ["Month - 4", air["Month"] - 4, "factor(Month)", air["Month"].astype(str)])
def test_colours_follow_their_rows_through_subset_and_missing_values(col):
    ax = plot("Ozone ~ Wind", air, subset="Day < 9", col=col).axes[0]
    shown = "subset(airquality, Day < 9 & !is.na(Ozone))"
    assert tints(ax) == r_strings(f"rgb(t(col2rgb({shown}$Month - 4)), maxColorValue = 255)")


def test_groups_get_a_legend_and_none_is_unseen():
    ax = plot("mpg ~ wt", mtcars, col="am").axes[0]
    assert (set(tints(ax)), legend(ax)) == ({"#000000", "#DF536B"}, ["0", "1"])
    ax = plot("len ~ dose", teeth, col="supp", pch="supp").axes[0]
    assert (legend(ax), [len(own.get_offsets()) for own in ax.collections]) == (["OJ", "VC"], [30, 30])
    ax = plot([1, 2, 3], col=["red", "grey80"], pch=19).axes[0]
    assert (tints(ax), len(ax.collections[0].get_facecolors())) == (["#FF0000", "#CCCCCC", "#FF0000"], 3)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot([1, 2], [1, 2, 3]), "same length"),
        (lambda: plot(cars["speed"], cars["dist"][::-1]), "different orders"),
        (lambda: plot(cars, col=cars["dist"][::-1]), "different orders"),
        (lambda: plot([np.nan]), "nothing to plot"),
        (lambda: plot([]), "nothing to plot"),
        (lambda: plot("dist ~ sped", cars), "speed"),
        (lambda: plot(cars, subset="speed > 9"), "only with a formula"),
        (lambda: plot(cars, type="x"), "type must be"),
        (lambda: plot(cars, log=True), "log must be"),
        (lambda: plot(cars, xlim=[1]), "two different"),
        (lambda: plot(cars, xlim=[0, 9], log="x"), "positive"),
        (lambda: plot(cars, col="rde"), "no colour"),
        (lambda: plot(cars, col=(0.2, 0.4, 0.6)), "no colour"),
        (lambda: plot(cars, col=mtcars["cyl"]), "32 values, for 50"),
        (lambda: plot(cars, pch=99), "0 to 25"),
        (lambda: plot(cars, las=2), "no argument 'las'"),
        (lambda: plot(teeth["supp"], teeth["supp"]), "both factors"),
        (lambda: plot("len ~ supp", teeth, log="x"), "cannot be logarithmic"),
        (lambda: plot("len ~ dose", teeth, type="l", col="supp"), "One line has one colour"),
        (lambda: plot("mpg ~ wt | am", mtcars), "no panels by group"),
        (lambda: plot(table(mtcars["am"], mtcars["vs"])), "table of one variable"),
        (lambda: plot(np.ones((3, 4))), "several columns"),
        (lambda: interaction_plot([1, 2], [1, 2], [1]), "same length"),
        (lambda: interaction_plot([1, 2], [1, 2], ["a", "b"]), "must hold numbers"),
        (lambda: interaction_plot([1, 2], [1, 2], [1, 2], np.sort), "one number"),
    ],
)
def test_bad_input_is_refused_before_a_figure_opens(draw, message):
    with pytest.raises(PylmError, match=message):
        draw()
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("ordered", [False, True])
def test_interaction_plot_draws_what_r_draws(ordered):
    carb = pd.Categorical(mtcars["carb"], ordered=True) if ordered else mtcars["carb"]
    ax = interaction_plot(carb, mtcars["am"], mtcars["mpg"], np.median).axes[0]
    record(f"""
        carb <- factor(mtcars$carb, ordered = {str(ordered).upper()})
        interaction.plot(carb, mtcars$am, mtcars$mpg, median)
    """)
    for ours, theirs in zip(ax.lines, r_series("l"), strict=True):
        assert_close(finite(ours.get_xydata()), theirs)
    assert legend(ax) == r_strings("drawn$C_text[[2]][[2]]")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("carb", r"median of mtcars\$mpg")


def test_interaction_plot_leaves_out_missing_values_and_shows_lone_cells():
    ax = interaction_plot([1, 1, 2, 3, None], list("aabaa"), [1, None, 5, 2, 9], fixed=True).axes[0]
    assert (points(ax).tolist(), legend(ax)) == ([[1, 1], [3, 2]], ["a", "b"])
