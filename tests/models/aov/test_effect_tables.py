import pytest

from pylm import PylmError, PylmWarning, model_tables
from tests.models.aov.cases import ADJUSTED, CARS, aov_both, set_cell_rows
from tests.support import assert_numbers, assert_prints

LONG_LABELS = "transform(ChickWeight[ChickWeight$Time == 0, ], g = paste('group', 1:25), h = gl(2, 25))"
FOUR_WAY = "transform(expand.grid(a = gl(2, 1), b = gl(3, 1), c = gl(2, 1), e = gl(2, 2)), y = sin((1:48)^2))"


@pytest.mark.filterwarnings("ignore::pylm.PylmWarning", "error:R would print")
@pytest.mark.parametrize("type", ["effects", "means"])
@pytest.mark.parametrize(
    ("formula", "frame", "arguments"),
    [
        ("breaks ~ wool * tension", "warpbreaks", {}),
        ("breaks ~ wool / tension", "warpbreaks", {}),
        ("log(yield) ~ block + N * P * K", "npk", {}),
        ("log(yield) ~ N:P:K", "npk[-1, ]", {}),
        ("y ~ a * b * c * e", FOUR_WAY, {}),
        ("log(weight) ~ g + h", LONG_LABELS, {}),
        ("log(mpg) ~ cyl / gear", CARS, {}),
        ("log(mpg) ~ 0 + am + offset(wt / 9)", CARS, {}),
        ("weight ~ group", "PlantGrowth", {"weights": "rep(2, 30)"}),
        ("log(len) ~ supp * dose", "ToothGrowth", {}),
        ("log(weight) ~ Chick", "ChickWeight", {}),
        ("log(uptake) ~ Type + Plant", "CO2", {}),
        ("uptake ~ Type:Plant", "CO2", {}),
        ("log(Ozone) ~ factor(Month)", "airquality", {"na_action": "na.exclude"}),
    ],
)
def test_printouts(formula, frame, arguments, type):
    fit = aov_both(formula, frame, **arguments)
    assert_prints(model_tables(fit, type, se=True), f"model.tables(fit, '{type}', se = TRUE)")


def test_numbers_of_a_balanced_design():
    result = model_tables(aov_both("log(yield) ~ N * P * K", "npk"), "m", True, ["N:P:K", "N", "P:K"])
    code = "model.tables(fit, 'm', TRUE, c('N:P:K', 'N', 'P:K'))"
    assert_prints(result, code)
    assert_numbers(result.tables["Grand mean"], f"{code}$tables[[1]]")
    assert_numbers(result.tables["N"], f"{code}$tables$N")
    assert_numbers(result.tables["P:K"], f"{code}$tables$`P:K`")
    assert_numbers(result.tables["N:P:K"]["1", "0"], f"{code}$tables$`N:P:K`[, '1', '0']")
    assert_numbers(result.n, f"{code}$n")
    assert_numbers(result.se, f"unlist({code}$se)")
    assert ">K</th>" in result._repr_html_()


@pytest.mark.parametrize(("formula", "shorter", "term", "frame", "arguments"), ADJUSTED)
def test_adjusted_means(formula, shorter, term, frame, arguments):
    with pytest.warns(PylmWarning, match=f"R would print other numbers for {term}"):
        result = model_tables(aov_both(formula, frame, **arguments), "means", cterms=term)
    set_cell_rows(shorter, term)
    assert_numbers(result.tables[term].to_numpy().ravel("F"), "c(L %*% coef(shorter))")


@pytest.mark.filterwarnings("ignore:R would print")
@pytest.mark.parametrize(
    ("formula", "arguments"), [("len ~ supp", {"weights": "dose"}), ("len ~ sin(len) + supp", {})]
)
def test_errors_respect_weights_and_covariates(formula, arguments):
    fit = aov_both(formula, "ToothGrowth", **arguments)
    means, effects = (model_tables(fit, type, True, "supp") for type in ("means", "effects"))
    assert_numbers(means.se, "unname(sqrt(vcov(fit)['suppVC', 'suppVC']))")
    assert_numbers(effects.tables["supp"].diff().iloc[1], "unname(coef(fit)['suppVC'])")


@pytest.mark.filterwarnings("error")
def test_a_nested_factor_is_averaged_within_its_own_group():
    fit = aov_both("uptake ~ Type / Plant + Type * conc", "transform(CO2, conc = factor(conc))")
    found = model_tables(fit, "means").tables["Type:conc"]
    assert_numbers(found, "with(d, tapply(uptake, list(Type, conc), mean))")


def test_errors_that_differ_between_pairs_are_called_averages():
    with pytest.warns(PylmWarning, match="R would print"):
        result = model_tables(aov_both("weight ~ group", "PlantGrowth", weights="1:30"), "means", se=True)
    assert_numbers(result.se, "sqrt(mean(summary(pairs(emmeans::emmeans(fit, 'group')))$SE^2))")
    assert str(result).endswith("For group, the root mean square over all pairs of cells")


@pytest.mark.filterwarnings("ignore:R would print")
def test_an_unbalanced_design_has_counts_and_no_errors():
    with pytest.warns(PylmWarning, match="unbalanced"):
        result = model_tables(aov_both("mpg ~ cyl * gear", CARS), se=True)
    assert result.se is None
    assert_numbers(result.n["cyl:gear"], "model.tables(fit)$n$`cyl:gear`")
    assert_numbers(result.tables["cyl:gear"], "model.tables(fit)$tables$`cyl:gear`")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("mpg ~ 1", {}, "no terms"),
        ("mpg ~ cyl", {"type": "residuals"}, "'effects', 'means'"),
        ("mpg ~ cyl", {"cterms": "gear"}, "not in the model"),
        ("mpg ~ cyl + poly(wt, 2)", {}, "several columns"),
        ("mpg ~ wt:hp:qsec:disp:drat", {}, "cells"),
        ("cbind(mpg, hp) ~ cyl", {}, "one response"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(PylmError, match=message):
        model_tables(aov_both(formula, CARS), **options)
