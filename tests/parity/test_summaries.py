"""Each case of R's summary: (formula, data, arguments, text that shows the case was reached)."""

import numpy as np
import pytest

from pylm import PylmWarning, data, lm
from pylm.models.lm.summary import summarise
from pylm.r import crosscheck, to_r
from tests.support import printed, r

CARS, AIR, IRIS, BREAKS = map(data, ("mtcars", "airquality", "iris", "warpbreaks"))
LONG = IRIS.rename(columns={"Species": "the_species_of_iris_as_recorded_by_the_botanist"})
ACCENTS = CARS.rename(columns={"wt": "größe_für_käufer", "hp": "馬力"})
EVERYTHING = "mpg ~ cyl + disp + hp + drat + wt + qsec + vs + am + gear + carb + I(wt^2) + log(disp)"
CASES = {
    "plain": ("Y ~ X", data("heights"), {}, "Multiple R-squared:  0.7966"),
    "no stars": ("qsec ~ 0 + I(drat - 3.6)", CARS, {}, "\n\nResidual standard error"),
    "collinear": ("Employed ~ .", data("longley"), {}, "GNP.deflator"),
    "factors": ("breaks ~ wool * tension", BREAKS, {}, "woolB:tensionH"),
    "ordered": ("mpg ~ ordered(carb)", CARS, {}, "ordered(carb)^5"),
    "contrasts": ("breaks ~ wool/tension", BREAKS, {"contrasts": {"tension": "contr.sum"}}, "woolB:tension2"),
    "narrow contrasts": (
        "breaks ~ tension",
        BREAKS,
        {"contrasts": {"tension": np.c_[[1, 0, -1]]}},
        "on 1 and",
    ),
    "one contrast": ("breaks ~ tension", BREAKS, {"contrasts": {"tension": [1, 0, -1]}}, "on 2 and"),
    "weights": ("mpg ~ wt", CARS, {"weights": "1/disp"}, "Weighted Residuals:"),
    "equal weights": ("mpg ~ wt", CARS, {"weights": "rep(3, 32)"}, "\nResiduals:"),
    "zero weights": ("mpg ~ wt", CARS, {"weights": "am"}, "on 11 degrees"),
    "singularity": ("mpg ~ wt + I(2 * wt) + hp", CARS, {}, "(1 not defined because of singularities)"),
    "empty cells": ("disp ~ factor(cyl) * factor(carb)", CARS, {}, "(9 not defined"),
    "level of zero weight": ("mpg ~ factor(cyl)", CARS, {"weights": "as.numeric(cyl < 8)"}, "(1 not defined"),
    "all aliased": ("mpg ~ 0 + I(0 * wt)", CARS, {}, "(1 not defined"),
    "deleted rows": ("Ozone ~ Solar.R", AIR, {}, "(42 observations deleted due to missingness)"),
    "one deleted row": ("Ozone ~ Wind", AIR, {"subset": "1:9", "na_action": "na.exclude"}, "(1 observation "),
    "missing in subset": ("Temp ~ Wind", AIR, {"subset": "Ozone > 30"}, "(37 observations"),
    "five df": ("mpg ~ wt", CARS, {"subset": "1:7"}, "Hornet Sportabout"),
    "six df": ("mpg ~ wt", CARS, {"subset": "1:8"}, "Median"),
    "one df": ("mpg ~ wt", CARS, {"subset": "1:3", "weights": "hp"}, "on 1 degrees"),
    "few df, zero weights": ("mpg ~ wt", CARS, {"weights": "as.numeric(carb > 4 | hp < 65)"}, "Volvo 142E"),
    "no df": ("mpg ~ wt + hp", CARS, {"subset": "3:5"}, "ALL 3 residuals are 0"),
    "more columns than rows": (EVERYTHING, CARS, {"subset": "c(3, 5, 8, 10)"}, "(9 not defined"),
    "one row": ("mpg ~ 1", CARS, {"subset": "1"}, "ALL 1 residuals"),
    "no intercept": ("mpg ~ 0 + wt + hp", CARS, {}, "on 2 and 30 DF"),
    "cell means": ("Sepal.Width ~ Species - 1", IRIS, {}, "Speciessetosa"),
    "intercept only": ("mpg ~ 1", CARS, {}, "on 31 degrees of freedom\n"),
    "no coefficients": ("mpg ~ 0", CARS, {}, "No Coefficients"),
    "offset": ("mpg ~ wt + offset(-hp/20)", CARS, {"offset": "drat", "weights": "cyl"}, "F-statistic"),
    "offset alone": ("mpg ~ offset(-5 * wt)", CARS, {}, "(Intercept)"),
    "offset, no intercept": ("mpg ~ 0 + qsec + offset(wt)", CARS, {}, "F-statistic"),
    "large numbers": ("I(mpg * 1e9) ~ wt", CARS, {}, "e+09"),
    "small numbers": ("I(mpg/1e9) ~ wt", CARS, {}, "e-09"),
    "mixed sizes": ("mpg ~ I(disp * 1e5) + I(wt/1e4)", CARS, {}, "e-07"),
    "tiny p-value": ("Petal.Length ~ Petal.Width", IRIS, {}, "p-value: < 2.2e-16"),
    "negative adjusted": ("qsec ~ drat", CARS, {}, "Adjusted R-squared:  -0."),
    "wrapped call": (EVERYTHING, CARS, {"subset": "hp > 60 & disp < 450", "tol": 1e-9}, "+ \n    "),
    "wrapped table": (f"Sepal.Length ~ Petal.Width * {LONG.columns[-1]}", LONG, {}, " Estimate\n"),
    "wide letters": ("mpg ~ größe_für_käufer * 馬力 + drat + qsec + cyl + am", ACCENTS, {}, ":馬力"),
    "responses": ("cbind(mpg, qsec) ~ wt", CARS, {"weights": "cyl"}, "Response qsec :"),
    "unnamed responses": ("cbind(log(mpg), sqrt(hp)) ~ wt", CARS, {}, "Response log(mpg) :"),
    "responses and a dot": ("cbind(Sepal.Length, Sepal.Width) ~ .", IRIS, {}, "Response Sepal.Width :"),
}


@pytest.mark.parametrize("case", CASES)
def test_summary_is_rs_to_the_letter(case):
    formula, d, arguments, sign = CASES[case]
    report = crosscheck(lm(formula, d, **arguments))
    assert report.ok and not report.notes, report
    assert sign in report.r_printout


@pytest.mark.parametrize("formula", ["I(2 * wt + 1) ~ wt", "I(0 * wt + 3) ~ wt", "I(wt + hp) ~ 0 + wt + hp"])
def test_perfect_fit_warns_and_differs_only_by_rounding(formula):
    fit = lm(formula, CARS)
    with pytest.warns(PylmWarning, match="essentially perfect fit"):
        fit.summary()
    assert crosscheck(fit).ok


@pytest.mark.parametrize("stars", [True, False])
@pytest.mark.parametrize("digits", [3, 5, 8])
@pytest.mark.parametrize("case", ["plain", "singularity", "five df", "mixed sizes"])
def test_digits_and_stars(case, digits, stars):
    formula, d, arguments, _ = CASES[case]
    fit = lm(formula, d, **arguments)
    show = r("function(f, k, s) capture.output(print(summary(f), digits = k, signif.stars = s))")
    expected = "".join(f"{line}\n" for line in show(to_r(fit), digits, stars))
    assert printed(summarise(fit, digits=digits, signif_stars=stars)) == expected
