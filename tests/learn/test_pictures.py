import numpy as np
import pytest
from matplotlib import pyplot

from pylm import PylmError, data, learn, lm
from tests.plots.recorded import assert_close, lines, points
from tests.support import MODELS, fit_model, r_numbers

HEIGHTS = lm("Y ~ X", data("heights"))


def segment_lengths(ax):
    return np.array([ends[1, 1] - ends[0, 1] for ends in ax.collections[0].get_segments()])


@pytest.mark.parametrize("key", MODELS)
def test_segments_are_the_residuals(key):
    assert_close(segment_lengths(learn.plot_residuals(fit_model(key)).axes[0]), r_numbers("fit$residuals"))


@pytest.mark.parametrize(
    "formula", ["mpg ~ wt", "mpg ~ poly(wt, 2)", "mpg ~ factor(cyl)", "mpg ~ wt + hp", "mpg ~ 1"]
)
def test_the_trial_line_has_the_cost_marked_beside_it(formula):
    left, right = learn.plot_cost(lm(formula, data("mtcars")), 2.5).axes
    assert_close(lines(right, "trial")[0], [[2.5, np.square(segment_lengths(left)).sum() / 64]])
    curve = right.lines[0].get_xydata()
    assert_close(lines(right, "minimum")[0][0], curve[curve[:, 1].argmin()])


def test_all_trials_are_drawn():
    search = learn.random_search(HEIGHTS)
    drawn = np.array(learn.plot_lines(search).axes[0].collections[0].get_segments())
    intercepts, slopes, _ = search.trials.to_numpy().T[:, :, None]
    assert_close(drawn[..., 1], intercepts + slopes * drawn[..., 0])
    for name, ax in zip(search.coefficients.index, learn.plot_trials(search).axes, strict=True):
        assert_close(points(ax), search.trials[[name, "RSS"]])


def test_a_long_search_is_sampled():
    search = learn.grid_search(HEIGHTS, 500)
    assert 1_500 < len(learn.plot_lines(search).axes[0].collections[0].get_segments()) < 2_500
    assert "trials" not in vars(search)


def test_landscapes_show_the_path_and_the_minimum():
    descent = learn.gradient_descent(HEIGHTS, start=[400, 3])
    flat = learn.plot_contours(HEIGHTS, descent).axes[0]
    assert_close(lines(flat, "descent")[0], descent.history.iloc[:, :2])
    assert_close(lines(flat, "minimum")[0][0], HEIGHTS.coefficients)
    contours = flat.collections[1]
    for level, path in zip(contours.levels[2:], contours.get_paths()[2:], strict=True):
        np.testing.assert_allclose(learn.cost(HEIGHTS, path.vertices), level, rtol=0.02)
    solid = learn.plot_surface(HEIGHTS, descent).axes[0]
    assert_close(np.transpose(solid.lines[0].get_data_3d()), descent.history)


@pytest.mark.parametrize("key", ["aliased", "zero weights", "no intercept"])
@pytest.mark.filterwarnings("error")
def test_larger_models_are_drawn_in_slices(key):
    fit = fit_model(key)
    figure = learn.plot_surface(fit, learn.gradient_descent(fit), [-1, 1])
    figure.draw_without_rendering()
    lowest = np.ravel(figure.axes[0].lines[1].get_data_3d())
    assert_close(lowest, r_numbers("c(coef(fit)[c(length(coef(fit)), 2)], deviance(fit) / 2 / nobs(fit))"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learn.plot_contours(lm("Y ~ 1", data("heights"))), "exactly 2"),
        (lambda: learn.plot_contours(HEIGHTS, coefficients=["X", "X"]), "exactly 2"),
        (lambda: learn.plot_contours(HEIGHTS, [1, 2]), "gradient_descent"),
        (lambda: learn.plot_surface(HEIGHTS, ax=pyplot.gca()), "3d"),
        (lambda: learn.plot_cost(HEIGHTS, 1, "x"), "Did you mean 'X'"),
        (lambda: learn.plot_lines(HEIGHTS), "random_search"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(PylmError, match=message):
        call()
