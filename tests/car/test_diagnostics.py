import math

import numpy as np
import pytest

from pylm import PylmError, car, data, lm, mass
from tests.paths import PATHS, routed
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model, printed, r_frame

pytestmark = pytest.mark.filterwarnings("ignore:No intercept")


@pytest.mark.parametrize("key", [key for key in MODELS if key != "aliased"])
def test_vif(key):
    assert_numbers(car.vif(fit_model(key)), "suppressMessages(car::vif(fit))")


@pytest.mark.parametrize("right", ["type * (income + education) + women", "income * education + women"])
def test_vif_by_predictor(right):
    found = car.vif(fit_both(f"prestige ~ {right}", "carData::Prestige"), "predictor")
    wanted = r_frame(".found <- car::vif(fit, 'predictor')")
    assert_numbers(found.iloc[:, :3], ".found[1:3]")
    assert found.iloc[:, 3:].to_dict() == wanted.iloc[:, 3:].map(str.strip).to_dict()


def test_vif_by_predictor_sees_through_transformations():
    fit = fit_both("mpg ~ poly(wt, 2) + log(hp)", "mtcars")
    found = car.vif(lm("mpg ~ wt + I(wt^2) + log(hp)", data("mtcars")), "predictor")
    assert list(found.index) == ["wt", "hp"]
    np.testing.assert_allclose(found.iloc[:, :3], car.vif(fit))


@pytest.mark.parametrize("key", MODELS)
def test_outliers(key):
    assert_prints(car.outlierTest(fit_model(key)), "car::outlierTest(fit)")


@pytest.mark.parametrize(
    ("rows", "options", "code"),
    [
        ("", {}, ""),
        ("", {"order": False, "n_max": 2}, ", order = FALSE, n.max = 2"),
        ("", {"cutoff": 1e-9}, ", cutoff = 1e-9"),
        ("", {"cutoff": 5}, ", cutoff = 5"),
        ("1:12", {"cutoff": math.inf, "n_max": math.inf}, ", cutoff = Inf, n.max = Inf"),
        ("1:12", {"labels": list("abcdefghijkl")}, ", labels = letters[1:12]"),
        ("1:3", {}, ""),
    ],
)
def test_outlier_arguments(rows, options, code):
    fit = fit_both("medv ~ lstat + rm", f"MASS::Boston[{rows}, ]")
    assert_prints(car.outlierTest(fit, **options), f"car::outlierTest(fit{code})")


@pytest.mark.parametrize("key", [key for key in MODELS if key != "zero weights"])
def test_score_test(key):
    assert_prints(car.ncvTest(fit_model(key)), "car::ncvTest(fit)")


@pytest.mark.parametrize(
    ("key", "formula"),
    [
        ("plain", "~ wt + I(2 * wt)"),
        ("plain", "~ mpg"),
        ("weights", "~ log(disp) * factor(am)"),
        ("excluded", "~ Solar.R + Wind"),
    ],
)
def test_variance_formula(key, formula):
    found = car.ncvTest(fit_model(key), formula)
    assert_prints(found, f"car::ncvTest(fit, {formula})")
    assert_numbers(
        [found.ChiSquare, found.Df, found.p], f"with(car::ncvTest(fit, {formula}), c(ChiSquare, Df, p))"
    )


def test_variance_formula_with_a_subset():
    found = car.ncvTest(fit_model("omitted"), "~ Day")
    assert_prints(found, "car::ncvTest(lm(Ozone ~ Wind + Temp, d[d$Month < 8, ]), ~ Day)")


def test_score_test_leaves_out_zero_weights():
    found = car.ncvTest(fit_model("zero weights"))
    assert_prints(found, "car::ncvTest(update(fit, subset = carb > 1))")


def test_score_test_uses_the_model_as_fitted():
    found = car.ncvTest(lm("mpg ~ wt + (hp > 150)", data("mtcars")))
    assert_prints(found, "car::ncvTest(lm(mpg ~ wt + I(hp > 150), mtcars))")


def test_levene():
    fit = fit_both("breaks ~ wool * tension", "warpbreaks[-(1:9), ]")
    frame, air = r_frame("d"), data("airquality")
    cases = {
        "fit": car.leveneTest(fit),
        "breaks ~ wool:tension, d": car.leveneTest("breaks ~ wool:tension", frame),
        "log(breaks) ~ wool, d, center = mean": car.leveneTest(
            "log(breaks) ~ wool", data=frame, center="mean"
        ),
        "d$breaks, d$tension, mean": car.leveneTest(frame.breaks, list(frame.tension), np.mean),
        "d$breaks, d$wool, mean, trim = 0.2": car.leveneTest(frame.breaks, frame.wool, "mean", trim=0.2),
        "airquality$Ozone, airquality$Month": car.leveneTest(air.Ozone, air.Month),
    }
    for code, found in cases.items():
        assert_prints(found, f"car::leveneTest({code})")


@pytest.mark.parametrize("path", PATHS[1:])
def test_data_that_is_not_in_memory(path, tmp_path, monkeypatch):
    def results(source):
        fit = lm("Ozone ~ Wind + factor(Month)", source, weights="Temp")
        return [
            *(printed(test(fit)) for test in (car.Anova, car.outlierTest, car.ncvTest)),
            printed(car.ncvTest(fit, "~ Solar.R")),
            printed(car.leveneTest("Ozone ~ factor(Month)", source)),
            printed(lambda: car.residualPlots(fit, plot=False)),
            printed(car.avPlots(fit, "Wind")["Wind"].round(6).to_numpy()),
            printed(mass.boxcox(fit, plotit=False)),
        ]

    assert results(data("airquality")) == results(routed(path, data("airquality"), tmp_path, monkeypatch))


@pytest.mark.parametrize(
    ("function", "formula", "options", "cause"),
    [
        (car.vif, "mpg ~ wt", {}, "fewer than 2 terms"),
        (car.vif, "mpg ~ wt + I(2 * wt)", {}, "aliased"),
        (car.vif, "cbind(mpg, hp) ~ wt + qsec", {}, "one response"),
        (car.outlierTest, "mpg ~ wt", {"labels": ["a"]}, "each of the 32"),
        (car.outlierTest, "mpg ~ wt", {"n_max": 0}, "n_max"),
        (car.ncvTest, "mpg ~ wt", {"var_formula": "mpg ~ wt"}, "one side"),
        (car.ncvTest, "mpg ~ wt", {"var_formula": "~ 1"}, "no term"),
        (car.leveneTest, "mpg ~ cyl", {}, r"Use factor\(cyl\)"),
        (car.leveneTest, "mpg ~ factor(cyl) + factor(am)", {}, "completely crossed"),
        (car.leveneTest, "mpg ~ factor(cyl)", {"trim": 0.1}, "trim needs"),
        (car.leveneTest, "mpg ~ factor(cyl)", {"group": [1]}, "takes a fit"),
    ],
)
def test_refusals(function, formula, options, cause):
    with pytest.raises(PylmError, match=cause):
        function(lm(formula, data("mtcars")), **options)
