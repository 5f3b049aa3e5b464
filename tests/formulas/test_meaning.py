"""What surely means something else is refused, and no hint leads to another model."""

import pytest

from pylm import PylmError, coef, data, lm, update
from tests.paths import routed

CARS = data("mtcars").assign(g=lambda cars: cars.gear.astype(str), manual=lambda cars: cars.am == 1)


@pytest.mark.parametrize("path", ["small", "files"])
@pytest.mark.parametrize(
    "side",
    ["wt + (1 | cyl)", "wt | cyl + gear", "(wt || g)", "wt + g | cyl", "(1 | g/cyl)", "manual | g"],
)
def test_bars_of_other_packages_are_refused(side, path, tmp_path, monkeypatch):
    with pytest.raises(PylmError, match="lme4"):
        lm(f"mpg ~ {side}", routed(path, CARS, tmp_path, monkeypatch))


@pytest.mark.parametrize("side", ["(manual | vs == 1)", "((am > 0) | !!vs)", "I(am | vs)"])
def test_a_bar_that_can_only_mean_or(side):
    either = CARS.assign(either=CARS.manual | (CARS.vs == 1))
    assert coef(lm(f"mpg ~ {side}", CARS)).tolist() == pytest.approx(
        coef(lm("mpg ~ either", either)).tolist()
    )


@pytest.mark.parametrize(
    ("side", "hint"),
    [("logit(wt)", "qlogis"), ("sample(wt)", "random"), ("lag(wt)", "groupby"), ("i(cyl)", "factor")]
    + [(f"{name}(wt)", r"in env\.\n") for name in ("pexp", "dlogis", "colSums", "cot", "sqr", "mode", "log3")]
    + [("Log(wt)", "mean 'log'"), ("sqtr(wt)", "mean 'sqrt'"), ("as_factor(wt)", "mean 'as.factor'")]
    + [("power", "not a column"), ("C(g, Sum)", "contr.sum")],
)
def test_hints(side, hint):
    with pytest.raises(PylmError, match=hint):
        lm(f"mpg ~ {side}", CARS)


@pytest.mark.parametrize("side", ["I(cyl == c(4, 6, 8))", "matrix(1:5, 32, 2)"])
def test_a_vector_that_does_not_repeat_evenly_is_refused(side):
    with pytest.raises(PylmError, match="evenly"):
        lm(f"mpg ~ {side}", CARS)


@pytest.mark.parametrize(
    ("name", "hint"), [("cly", "predictors: factor"), ("cyl", "mean 'factor"), ("mpg", "mpg")]
)
def test_contrasts_must_name_a_predictor(name, hint):
    with pytest.raises(PylmError, match=hint):
        lm("mpg ~ factor(cyl)", CARS, contrasts={name: "contr.sum"})


def test_a_refit_may_drop_a_factor_with_contrasts():
    fit = update(lm("mpg ~ wt + g", CARS, contrasts={"g": "contr.sum"}), ". ~ . - g")
    assert list(coef(fit).index) == ["(Intercept)", "wt"]
