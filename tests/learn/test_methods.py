import pickle
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, PylmWarning, data, fitted, glm, learn, lm, model_matrix
from tests.support import MODELS, assert_numbers, fit_model, r, r_numbers

AREAS = np.array([34.0, 52, 61, 75, 88, 104, 130, 167, 212])
HOUSES = pd.DataFrame({"m2": AREAS, "cm2": AREAS * 1e4, "price": 58_300 + 1_300 * AREAS})
HEIGHTS = lm("Y ~ X", data("heights"))
WIDE = lm("mpg ~ .", data("mtcars")[4:10])
PARTS = """
    X <- model.matrix(fit); w <- if (is.null(fit$weights)) rep(1, nrow(X)) else fit$weights
    y <- fit$model[[1]] - if (is.null(fit$offset)) 0 else fit$offset
    rss <- function(theta) sum(w * (y - X %*% theta)^2)
"""


@pytest.fixture(params=MODELS)
def fit(request):
    model = fit_model(request.param)
    r(PARTS)
    return model


def test_cost_is_half_the_mean_weighted_square(fit):
    thetas = r_numbers("set.seed(2); thetas <- matrix(rnorm(6 * ncol(X)), 6)")
    assert_numbers(learn.cost(fit, thetas), "apply(thetas, 1, rss) / (2 * nobs(fit))")
    assert_numbers([learn.cost(fit, fit.coefficients[::-1])], "deviance(fit) / (2 * nobs(fit))")
    assert learn.cost(fit, thetas.reshape(2, 3, -1)).shape == (2, 3)


def test_normal_equation_has_the_cross_products(fit):
    equation = learn.normal_equation(fit)
    assert_numbers(equation.xtx, "crossprod(X, w * X)", zero=1e-14)
    assert_numbers(equation.xty, "drop(crossprod(X, w * y))")
    assert_numbers(equation.coefficients, "coef(fit)")
    assert equation.singular == fit.coefficients.isna().any()


def test_pseudoinverse_is_that_of_r(fit):
    assert_numbers(
        learn.pseudoinverse(fit), "setNames(drop(MASS::ginv(sqrt(w) * X) %*% (sqrt(w) * y)), colnames(X))"
    )


def test_gradient_descent_reaches_the_coefficients(fit):
    descent = learn.gradient_descent(fit)
    assert descent.converged
    assert_numbers(descent.coefficients, "coef(fit)")
    assert descent.history.index.tolist() == list(range(descent.steps + 1))


def test_default_ranges_hold_the_minimum(fit):
    corners, best = learn.grid_search(fit, 2).trials.iloc[:, :-1], fit.coefficients.fillna(0)
    assert ((corners.min() <= best) & (best <= corners.max())).all()
    search = learn.random_search(fit)
    assert search.rss == search.trials["RSS"].min() == search.trials.loc[search.trial, "RSS"]


def test_points_on_a_line_cost_nothing_at_its_slope():
    x = np.arange(1.0, 9)
    costs = learn.cost(
        lm("y ~ x", {"x": x, "y": 1 + 0.4 * x}), [[1, slope] for slope in (0, 0.39, 0.4, 0.41, 1)]
    )
    assert costs[2] == pytest.approx(0, abs=1e-28)
    assert costs[0] > costs[1] > 1e-4 < costs[3] < costs[4]


def test_every_method_gives_the_house_prices_back():
    fit = lm("price ~ m2", HOUSES)
    found = [
        learn.closed_form(HOUSES["m2"], HOUSES["price"]),
        learn.normal_equation(fit).coefficients,
        learn.pseudoinverse(fit),
        learn.gradient_descent(fit).coefficients,
    ]
    np.testing.assert_allclose(found, [[58_300, 1_300]] * 4, rtol=0, atol=1e-6)


@pytest.mark.parametrize("mean", [0, 1e9, 1e15])
def test_closed_form_is_accurate_when_x_has_a_large_mean(mean):
    x, y = mean + np.array([0.0, 1, 3, 4, 9, 11, 12]), np.array([2.0, 3, 7, 6, 20, 21, 30])
    xs, ys = (np.array([Fraction(value) for value in column]) for column in (x, y))
    slope = (7 * xs @ ys - xs.sum() * ys.sum()) / (7 * xs @ xs - xs.sum() ** 2)
    exact = [float((ys.sum() - slope * xs.sum()) / 7), float(slope)]
    np.testing.assert_allclose(learn.closed_form(x, y), exact, rtol=1e-13)


def test_rss_matches_series_by_label():
    assert learn.rss(data("heights")["Y"][::-1], fitted(HEIGHTS)) == pytest.approx(HEIGHTS.summary().rss)


def test_singular_equations_name_their_dependencies():
    equation = learn.normal_equation(lm("price ~ m2 + cm2 + I(5 - m2)", HOUSES))
    assert "\n  cm2 = 10000 * m2\n  I(5 - m2) = 5 * (Intercept) - m2\n" in str(equation)
    assert "X has more columns (11) than rows (6)." in str(learn.normal_equation(WIDE))
    x, multiples = model_matrix(WIDE), learn.normal_equation(WIDE).dependencies
    np.testing.assert_allclose(x[multiples.columns] @ multiples.T, x[multiples.index], atol=1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e4, 1e12])
def test_pseudoinverse_shares_a_slope_between_two_units(unit):
    fit = lm("price ~ m2 + other", HOUSES.assign(other=AREAS * unit))
    share = 1_300 / (1 + unit**2)
    np.testing.assert_allclose(learn.pseudoinverse(fit), [58_300, share, share * unit], rtol=1e-9)


def test_pseudoinverse_with_more_columns_than_rows():
    x, theta = model_matrix(WIDE), learn.pseudoinverse(WIDE)
    np.testing.assert_allclose(x @ theta, fitted(WIDE), rtol=1e-10)
    np.testing.assert_allclose(theta, np.linalg.pinv(x) @ fitted(WIDE), atol=1e-10)


@pytest.mark.parametrize(
    ("formula", "name"),
    [
        ("Employed ~ .", "longley"),
        ("mpg ~ hp + I(hp^2) + I(hp^3)", "mtcars"),
        ("I(Y + 1e9) ~ I(X + 1e6)", "heights"),
        ("I(2 * X) ~ X + Y", "heights"),
        ("I(0 * X) ~ X", "heights"),
    ],
)
def test_gradient_descent_on_awkward_data(formula, name):
    fit = lm(formula, data(name))
    descent = learn.gradient_descent(fit, start=np.ones(fit.rank))
    assert descent.converged
    np.testing.assert_allclose(descent.coefficients, fit.coefficients, rtol=1e-8, atol=1e-9)


def test_unscaled_steps_are_the_textbook_ones_and_stopping_early_is_reported():
    with pytest.warns(PylmWarning, match="did not converge in 50 steps"):
        descent = learn.gradient_descent(HEIGHTS, 5e-5, [1, 2], scale=False, max_iter=50)
    x, y, theta = model_matrix(HEIGHTS).to_numpy(), data("heights")["Y"].to_numpy(), np.array([1.0, 2])
    for step in descent.history.to_numpy():
        np.testing.assert_allclose(step, [*theta, learn.rss(y, x @ theta) / 24], rtol=1e-10)
        theta = theta - 5e-5 * x.T @ (x @ theta - y) / 12
    assert (descent.converged, descent.steps) == (False, 50)
    assert "did not converge" in str(descent)


def test_tiny_steps_are_not_taken_for_convergence():
    with pytest.warns(PylmWarning):
        assert not learn.gradient_descent(HEIGHTS, rate=1e-20, max_iter=10).converged


def test_draws_are_those_of_r_across_batches():
    ranges = {"wt": (2, 2), "hp": (-1, 0), "(Intercept)": (0, 50)}
    search = learn.random_search(lm("mpg ~ wt + hp", data("mtcars")), 100_000, ranges, seed=7)
    expected = r_numbers("set.seed(7); cbind(runif(1e5, 0, 50), runif(1e5, 2, 2), runif(1e5, -1, 0))")
    np.testing.assert_array_equal(search.trials.iloc[:, :3], expected)
    assert search.trial == search.trials["RSS"].idxmin()


def test_a_search_without_a_seed_remembers_its_draws():
    search = pickle.loads(pickle.dumps(learn.random_search(HEIGHTS, seed=None)))
    assert search.trials.loc[search.trial].tolist() == [*search.coefficients, search.rss]


def test_ten_million_trials_need_little_memory():
    tracemalloc.start()
    search = learn.random_search(HEIGHTS, 10**7)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25e6
    assert search.rss == pytest.approx(HEIGHTS.summary().rss, rel=1e-4)


def test_the_grid_is_that_of_expand_grid():
    search = learn.grid_search(HEIGHTS, 5, [(-200, 0), (0, 2)])
    expected = "unname(as.matrix(expand.grid(seq(-200, 0, length = 5), seq(0, 2, length = 5))))"
    assert_numbers(search.trials.iloc[:, :2], expected)


def test_a_predictor_may_share_its_name_with_the_scores():
    fit = lm("Y ~ cost", data("heights").rename(columns={"X": "cost"}))
    assert learn.gradient_descent(fit).history.columns.tolist() == ["(Intercept)", "cost", "(cost)"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learn.rss([1, 2], [1]), "Lengths differ"),
        (lambda: learn.closed_form([1, None], [1, 2]), "missing"),
        (lambda: learn.closed_form([0.1] * 3, [1, 2, 3]), "two different values"),
        (lambda: learn.cost(HEIGHTS, [1]), "each of the 2 coefficients"),
        (lambda: learn.cost(HEIGHTS, [1, np.nan]), "finite number"),
        (lambda: learn.cost(HEIGHTS, {"a": 1, "X": 2}), r"\(Intercept\), X"),
        (lambda: learn.cost(HOUSES, [1]), "takes a fit"),
        (lambda: learn.pseudoinverse(lm("cbind(m2, price) ~ 1", HOUSES)), "one response"),
        (lambda: learn.gradient_descent(HEIGHTS, 0.01, scale=False), "diverges.*below 6.37e-05"),
        (lambda: learn.gradient_descent(HEIGHTS, 2.1), "diverges"),
        (lambda: learn.gradient_descent(HEIGHTS, -1), "positive"),
        (lambda: learn.gradient_descent(HEIGHTS, momentum=1), "less than 1"),
        (lambda: learn.gradient_descent(lm("price ~ 0", HOUSES)), "no coefficients"),
        (lambda: learn.random_search(HEIGHTS, 0), "1 or more"),
        (lambda: learn.random_search(HEIGHTS, ranges=[(0, 1)]), "pair for each"),
        (lambda: learn.random_search(HEIGHTS, ranges=[(0, 1), (1, 0)]), "pair for each"),
        (lambda: learn.grid_search(HEIGHTS, 10**6), "limit"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(PylmError, match=message):
        call()


@pytest.mark.parametrize(
    "function", [learn.gradient_descent, learn.grid_search, learn.normal_equation, learn.plot_contours]
)
def test_only_least_squares_is_taken(function):
    with pytest.raises(PylmError, match=rf"{function.__name__}\(\) needs the least squares of lm"):
        function(glm("am ~ wt", "binomial", data("mtcars")))
