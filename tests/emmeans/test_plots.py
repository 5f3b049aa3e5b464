import numpy as np
import pytest
from matplotlib import pyplot

from pylm import PylmError, data, lm, plot
from pylm.emmeans import emmeans, emmip, joint_tests


@pytest.fixture
def fit():
    yield lm("log(breaks) ~ wool * tension", data("warpbreaks"))
    pyplot.close("all")


def test_intervals_have_a_panel_for_each_group(fit):
    means = emmeans(fit, "~ tension | wool", type="response")
    axes, table = plot(means).axes, means.table.iloc[3:]
    assert [own.get_title() for own in axes] == ["wool: A", "wool: B"]
    assert [tick.get_text() for tick in axes[1].get_yticklabels()] == ["L", "M", "H"]
    np.testing.assert_allclose(axes[1].lines[0].get_xdata(), table["response"])
    ends = np.array(axes[1].collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, table[["lower.CL", "upper.CL"]])


def test_an_interaction_plot_has_a_line_for_each_level(fit):
    (axes,) = emmip(fit, "wool ~ tension", CIs=True).axes
    expected = emmeans(fit, "~ tension * wool")["emmean"].to_numpy().reshape(2, 3)
    np.testing.assert_allclose([line.get_ydata() for line in axes.lines], expected)
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["A", "B"]


def test_a_covariate_is_drawn_to_scale(fit):
    (axes,) = emmip(lm("mpg ~ am * wt", data("mtcars")), "am ~ wt", at={"wt": [5, 2, 3]}).axes
    assert axes.lines[0].get_xdata().tolist() == [2, 3, 5]


def test_labels_stay_text(fit):
    odd = lm("y ~ g * h", {"y": [1, 2, 4, 3, 5], "g": [r"$\bad$", "_b"] * 2 + ["_b"], "h": list("uuvvv")})
    figure = emmip(odd, "g ~ h")
    assert len(figure.axes[0].get_legend().get_texts()) == 2
    for own in (figure, plot(emmeans(odd, "~ h | g"))):
        own.canvas.draw()


def test_bad_input(fit):
    with pytest.raises(PylmError, match="must name each of these once"):
        emmip(emmeans(fit, "~ wool * tension"), "~ wool")
    with pytest.raises(PylmError, match="only tests"):
        plot(joint_tests(fit))
    with pytest.raises(PylmError, match="no argument 'comparisons'"):
        plot(emmeans(fit, "~ wool * tension"), comparisons=True)
