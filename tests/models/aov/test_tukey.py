import numpy as np
import pytest
from scipy import stats

from pylm import PylmError, PylmWarning, TukeyHSD, aov, confint, data, lm
from tests.models.aov.cases import ADJUSTED, CARS, aov_both, set_cell_rows
from tests.support import assert_numbers, assert_prints, fit_both, r, r_frame, r_numbers

CASES = [
    ("breaks ~ wool * tension", "warpbreaks", {}, ["wool", "tension", "wool:tension"]),
    ("mpg ~ cyl * gear", CARS, {}, ["cyl", "cyl:gear"]),
    ("mpg ~ cyl * wt", CARS, {"contrasts": {"cyl": "contr.sum"}}, ["cyl"]),
    ("mpg ~ 0 + am + cyl", CARS, {}, ["am"]),
    ("mpg ~ am / cyl + offset(wt)", CARS, {}, ["am:cyl"]),
    ("mpg ~ cyl", CARS, {"weights": "0 * hp + 3"}, ["cyl"]),
    ("yield ~ N * P * K", "npk[-1, ]", {}, ["N:P:K"]),
    ("log(yield) ~ block + N * P * K", "npk", {}, ["K", "N:K", "P:K"]),
    ("uptake ~ Type / Plant + Type * conc", "transform(CO2, conc = factor(conc))", {}, ["conc"]),
    ("Ozone ~ factor(Month)", "airquality", {"na_action": "na.exclude"}, ["factor(Month)"]),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("formula", "frame", "arguments", "which"), CASES)
@pytest.mark.parametrize(("ordered", "level"), [(False, 0.95), (True, 0.9)])
def test_numbers(formula, frame, arguments, which, ordered, level):
    result = TukeyHSD(aov_both(formula, frame, **arguments), which, ordered, level)
    r(f"result <- TukeyHSD(fit, c({str(which)[1:-1]}), {str(ordered).upper()}, {level})")
    assert list(result) == which
    assert result.conf_level == level
    for term, table in result.items():
        assert_numbers(table["diff"], f"x <- result[['{term}']]; setNames(x[, 1], rownames(x))")
        wanted = r_numbers(f"result[['{term}']]")
        assert list(table.columns) == list(wanted.columns)
        # R's studentised range has about six digits.
        np.testing.assert_allclose(table["p adj"], wanted["p adj"], atol=1e-6)
        for end in ("lwr", "upr"):
            np.testing.assert_allclose(table[end] - table["diff"], wanted[end] - wanted["diff"], rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "frame"),
    [
        ("weight ~ group", "PlantGrowth"),
        ("breaks ~ wool * tension", "warpbreaks"),
        ("len ~ supp * factor(dose)", "ToothGrowth"),
        ("Sepal.Width ~ Species", "iris"),
        ("count ~ spray", "InsectSprays"),
        ("weight ~ feed", "chickwts"),
    ],
)
def test_printouts(formula, frame):
    assert_prints(TukeyHSD(aov_both(formula, frame)), "TukeyHSD(fit)")


@pytest.mark.parametrize(("formula", "frame"), [("mpg ~ cyl", CARS), ("yield ~ block + N * P * K", "npk")])
def test_layout_where_the_last_digit_of_r_is_inexact(formula, frame):
    fit = aov_both(formula, frame)
    result = TukeyHSD(fit)
    r("result <- TukeyHSD(fit)")
    for term, table in result.items():
        count = round((1 + (1 + 8 * len(table)) ** 0.5) / 2)
        exact = stats.studentized_range.ppf(0.95, count, fit.df_residual)
        r(f"""x <- result[['{term}']]
            margin <- (x[, 3] - x[, 1]) * {exact} / qtukey(0.95, {count}, fit$df.residual)
            result[['{term}']][, 2:3] <- x[, 1] + cbind(-margin, margin)""")
    assert_prints(result, "result")


def test_printout_of_options():
    fit = fit_both("breaks ~ wool + tension", "warpbreaks")
    assert_prints(TukeyHSD(aov(fit), "tension", True, 0.975), "TukeyHSD(aov(fit), 'tension', TRUE, 0.975)")


@pytest.mark.parametrize("rows", [[1, 2, 3], [1, 2, 3, 4]])
def test_two_levels_give_the_t_interval_with_few_degrees_of_freedom(rows):
    fit = lm("mpg ~ am == 1", data("mtcars").iloc[rows])
    np.testing.assert_allclose(TukeyHSD(fit)["am == 1"][["lwr", "upr"]], confint(fit, 1), rtol=1e-9)


def test_covariates_are_passed_over():
    with pytest.warns(PylmWarning, match="non-factors ignored: poly"):
        result = TukeyHSD(aov_both("mpg ~ cyl + poly(wt, 2)", CARS))
    assert list(result) == ["cyl"]
    assert_numbers(result["cyl"]["diff"], "TukeyHSD(aov(mpg ~ cyl + wt + I(wt^2), d), 'cyl')$cyl[, 1]")


@pytest.mark.parametrize(("formula", "shorter", "term", "frame", "arguments"), ADJUSTED)
def test_adjusted_differences(formula, shorter, term, frame, arguments):
    with pytest.warns(PylmWarning, match=f"R would print other numbers for {term}"):
        table = TukeyHSD(aov_both(formula, frame, **arguments), term)[term]
    set_cell_rows(shorter, term)
    r("""pairs <- combn(nrow(L), 2); D <- L[pairs[2, ], , drop = FALSE] - L[pairs[1, ], , drop = FALSE]
        diff <- c(D %*% coef(shorter))
        se <- sigma(fit) * sqrt(diag(D %*% summary.lm(shorter)$cov.unscaled %*% t(D)) / 2)""")
    assert_numbers(table["diff"], "diff")
    assert_numbers(table["upr"] - table["diff"], "unname(se) * qtukey(0.95, nrow(L), fit$df.residual)", 1e-6)
    below = r_numbers("ptukey(abs(diff) / se, nrow(L), fit$df.residual)")
    np.testing.assert_allclose(table["p adj"], 1 - below, atol=1e-6)  # all the digits that R has


@pytest.mark.filterwarnings("ignore:R would print")
def test_known_differences():
    y = [1.1, 1.9, 3.2, 9, 10.1, 10.8, 17.2, 17.9, 19.1]
    after_x = aov("y ~ x + g", {"x": range(1, 10), "g": list("aaabbbccc"), "y": y})
    assert TukeyHSD(after_x, "g")["g"]["diff"].tolist() == pytest.approx([5, 10.2, 5.2])
    weighted = aov("mpg ~ factor(am)", data("mtcars"), weights="1/disp")
    assert TukeyHSD(weighted)["factor(am)"]["p adj"].item() == pytest.approx(
        weighted.anova()["Pr(>F)"].iloc[0]
    )


def test_blocks_that_share_no_treatment_determine_no_difference():
    d = {"block": list("11223344"), "t": list("ABABCDCD"), "y": [1, 3, 2, 4.5, 7, 9, 6, 8.5]}
    with pytest.warns(PylmWarning, match="R would print"):
        found = TukeyHSD(aov("y ~ block + t", d), "t")["t"]
    assert found.dropna(how="all")["diff"].to_dict() == pytest.approx({"B-A": 2.25, "D-C": 2.25})


@pytest.mark.filterwarnings("ignore:R would print")
def test_coding_aliased_columns_and_units_of_weights_change_nothing():
    cars, sums = r_frame(CARS), {"am": "contr.sum", "cyl": "contr.helmert"}
    plain = aov("mpg ~ wt * am + cyl * am", cars, weights="carb - 1", subset="carb > 0")
    other = aov("mpg ~ wt * am + I(2 * wt) + cyl * am", cars, weights="(carb - 1) / 1e6", contrasts=sums)
    for term in ("cyl", "am:cyl"):
        np.testing.assert_allclose(TukeyHSD(other, term)[term], TukeyHSD(plain, term)[term], 1e-8)


@pytest.mark.filterwarnings("ignore:R would print")
def test_data_in_parts():
    import dask.dataframe as dd

    frame = data("warpbreaks").iloc[3:]
    whole, parts = (TukeyHSD(aov("breaks ~ wool * tension", d)) for d in (frame, dd.from_pandas(frame, 3)))
    np.testing.assert_allclose(parts["wool:tension"], whole["wool:tension"], rtol=1e-9)


@pytest.mark.filterwarnings("ignore:non-factors")
@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("mpg ~ wt", {}, "no factors in the fitted model"),
        ("mpg ~ wt + cyl", {"which": "wt"}, "names no factors"),
        ("mpg ~ cyl", {"which": "cyll"}, "Did you mean 'cyl'"),
        ("mpg ~ cyl + factor(cyl)", {"which": "factor(cyl)"}, "aliased"),
        ("mpg ~ cyl", {"conf_level": 95}, "between 0 and 1"),
        ("cbind(mpg, hp) ~ cyl", {}, "one response"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(PylmError, match=message):
        TukeyHSD(aov_both(formula, CARS), **options)


def test_only_fits_are_taken():
    with pytest.raises(PylmError, match=r"takes a fit from lm\(\) or the like, not AnovaSummary"):
        TukeyHSD(aov("weight ~ group", data("PlantGrowth")).summary())
