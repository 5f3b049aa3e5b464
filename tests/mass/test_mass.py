import numpy as np
import pytest
from matplotlib import pyplot

from pylm import PylmError, data, lm, mass
from tests.car.drawn import assert_close, r_drawn
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model, r

WEIGHTED = "weights", "zero weights"


@pytest.mark.parametrize("key", [key for key in MODELS if key not in WEIGHTED])
def test_boxcox(key):
    found = mass.boxcox(fit_model(key), plotit=False)
    assert_numbers(found.y, "MASS::boxcox(fit, plotit = FALSE)$y")
    assert repr(found) == f"Box-Cox profile of 41 powers, highest at lambda = {found.x[found.y.argmax()]:g}"
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("key", WEIGHTED)
def test_weighted_boxcox_is_the_profile_likelihood(key):
    found = mass.boxcox(fit_model(key), [1, -1, 0.5, 2], plotit=False)
    r("""profile <- sapply(c(1, -1, 0.5, 2), function(power) {
        d$z <- (d$mpg^power - 1) / power
        logLik(update(fit, z ~ ., data = d)) + (power - 1) * sum(log(d$mpg[weights(fit) > 0]))
    })""")
    assert_numbers(found.y - found.y[0], "profile - profile[1]")


@pytest.mark.parametrize(
    "powers", [[1], [2, 0], [2, 0, 1], [-1, 0, 1, 3], [-2, -1.5, 0, 0.2, 1, 3], [0, 1, 1, 2, 3, 4]]
)
def test_interpolation(powers):
    found = mass.boxcox(fit_model("plain"), powers, plotit=False, interp=True)
    code = f"MASS::boxcox(fit, c({str(powers)[1:-1]}), plotit = FALSE, interp = TRUE)"
    assert_numbers(np.column_stack([found.x, found.y]), f"unname(do.call(cbind, {code}))")


@pytest.mark.parametrize("grid", [(-2, 2, 41), (0.1, 2, 20), (-1, 1, 101)])
def test_plot(grid):
    ax = pyplot.subplots()[1]
    mass.boxcox("mpg ~ wt + hp", np.linspace(*grid), data=data("mtcars"), ax=ax)
    wanted = r_drawn("MASS::boxcox(mpg ~ wt + hp, seq({}, {}, length.out = {}), data = mtcars)".format(*grid))
    profile, _, *marks = ax.lines
    assert_close(profile.get_xydata(), wanted["l"][0])
    assert_close([mark.get_xydata()[1] for mark in marks], [own[0, 2:] for own in wanted["segment"]])


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("am ~ wt", {}, "must be positive"),
        ("mpg ~ wt", {"lambda_": []}, "finite numbers"),
        ("mpg ~ wt", {"lambda_": [0, 1e5]}, "not finite"),
        ("mpg ~ wt", {"eps": 0.1}, "no argument 'eps'"),
        ("cbind(mpg, hp) ~ wt", {}, "one response"),
    ],
)
def test_refusals(formula, options, cause):
    with pytest.raises(PylmError, match=cause):
        mass.boxcox(lm(formula, data("mtcars")), **options)


@pytest.mark.parametrize(
    ("formula", "options", "code"),
    [
        ("mpg ~ .", {}, ""),
        ("mpg ~ wt * hp", {}, ""),
        ("mpg ~ . + log(hp) + log(disp) + log(wt)", {"steps": 1}, ", steps = 1"),
        ("mpg ~ wt + drat + gear", {"direction": "both", "k": 3.5}, ", direction = 'both', k = 3.5"),
        (
            "mpg ~ 1",
            {"scope": "~ wt * factor(cyl)", "direction": "forward"},
            ", ~ wt * factor(cyl), direction = 'forward'",
        ),
        ("mpg ~ drat", {"scope": "~ . + wt + hp", "scale": 6}, ", ~ . + wt + hp, 6"),
        (
            "mpg ~ drat + hp",
            {"scope": {"lower": "~ drat", "upper": "~ .^2 + wt"}},
            ", list(lower = ~ drat, upper = ~ .^2 + wt)",
        ),
        ("mpg ~ wt + hp + I(wt + hp/100) + qsec", {}, ""),
        ("mpg ~ 0 + factor(cyl) + drat", {"scope": "~ . + wt"}, ", ~ . + wt"),
    ],
)
def test_stepAIC(formula, options, code):
    fit = fit_both(formula, "mtcars")
    assert_prints(lambda: mass.stepAIC(fit, **options).anova, f"MASS::stepAIC(fit{code})$anova")
    assert_numbers(
        mass.stepAIC(fit, trace=0, **options).coefficients, f"coef(MASS::stepAIC(fit{code}, trace = 0))"
    )


@pytest.mark.parametrize("name", ["stdres", "studres"])
def test_scaled_residuals(name):
    fit = lm("mpg ~ wt + hp", data("mtcars"), weights="carb")
    assert_prints(getattr(mass, name)(fit), f"MASS::{name}(lm(mpg ~ wt + hp, mtcars, weights = carb))")
