import pytest

from pylm import car
from pylm.estimatr import lm_robust
from tests.support import assert_numbers, assert_prints, r, r_frame


def both(**arguments):
    d = r_frame("d <- mtcars")
    others = "".join(f", {key} = {value}" for key, value in arguments.items())
    r(f"fit <- estimatr::lm_robust(mpg ~ wt + hp + factor(am), d{others})")
    return lm_robust("mpg ~ wt + hp + factor(am)", d, **arguments)


def test_without_clusters_all_is_as_in_r():
    fit = both(weights="disp")
    assert_prints(car.lht(fit, ["wt", "hp"]), "car::linearHypothesis(fit, c('wt', 'hp'))")
    assert_prints(car.lht(fit, "wt = 1", test="F"), "car::linearHypothesis(fit, 'wt = 1', test = 'F')")
    assert_prints(car.deltaMethod(fit, "wt / hp"), "car::deltaMethod(fit, 'wt / hp')")
    assert_numbers(car.Anova(fit)["Chisq"], "fit$statistic[-1]^2 |> setNames(labels(terms(fit)))")
    assert_numbers(car.Anova(fit, test_statistic="F")["Pr(>F)"].iloc[:3], "unname(fit$p.value[-1])")


@pytest.mark.parametrize("se_type", ["CR2", "stata"])
def test_clusters_bring_their_degrees_of_freedom(se_type):
    d = r_frame("d <- mtcars")
    fit = lm_robust("mpg ~ wt + hp", d, clusters="carb", se_type=se_type)
    r(f"fit <- estimatr::lm_robust(mpg ~ wt + hp, d, clusters = carb, se_type = '{se_type}')")
    assert_numbers(car.lht(fit, "wt = 0")["Pr(>F)"][2], "fit$p.value[['wt']]")
    assert_numbers(car.Anova(fit, type=3)["Pr(>F)"].iloc[:3], "fit$p.value")
    found = car.deltaMethod(fit, "hp", rhs=0).table
    assert_numbers(found.iloc[0, [2, 3, 6]], "with(fit, unname(c(conf.low[3], conf.high[3], p.value[3])))")
