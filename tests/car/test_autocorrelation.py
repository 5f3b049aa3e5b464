import pytest

from pylm import PylmError, car, data, lm, residuals, set_seed
from tests.support import assert_numbers, assert_prints, fit_both, fit_model, printed


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, ""),
        ({"max_lag": 3, "reps": 200}, ", max.lag = 3, reps = 200"),
        ({"method": "normal", "alternative": "positive"}, ", method = 'normal', alternative = 'positive'"),
        ({"alternative": "negative"}, ", alternative = 'negative'"),
    ],
)
def test_p_values_are_those_of_r_with_the_same_seed(options, code):
    found = car.durbinWatsonTest(fit_both("mpg ~ wt * hp", "mtcars"), seed=7, **options)
    assert_prints(found, f"set.seed(7); car::durbinWatsonTest(fit{code})")


def test_it_is_repeatable():
    fit = fit_model("factors")
    set_seed(None)
    assert car.dwt(fit).p == car.dwt(fit).p == car.dwt(fit, seed=1).p
    set_seed(3)
    assert_numbers([car.dwt(fit).p, car.dwt(fit).p], "set.seed(3); replicate(2, car::dwt(fit)$p)")


def test_statistics_alone():
    fit = fit_model("omitted")
    found = car.dwt(fit, 2, simulate=False)
    assert found.p is None
    assert_numbers([*found.r, *found.dw], "with(car::dwt(fit, 2, FALSE), c(r, dw))")
    assert_prints(car.dwt(residuals(fit), 2), "car::dwt(residuals(fit), 2)")


def test_the_model_is_tested_as_it_was_fitted():
    cars = data("mtcars")
    weighted = lm("mpg ~ wt + offset(hp / 50)", cars, weights="1000 * (carb - 1)")
    scaled = lm(
        "I((mpg - hp / 50) * s) ~ 0 + s + I(wt * s)", cars.assign(s=(cars.carb - 1) ** 0.5), "carb > 1"
    )
    assert printed(car.dwt(weighted, seed=1)) == printed(car.dwt(scaled, seed=1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_lag": 32}, "less than"),
        ({"reps": 0}, "reps"),
        ({"max_lag": 2, "alternative": "positive"}, "two-sided"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(PylmError, match=cause):
        car.dwt(fit_model("plain"), **options)
