import numpy as np
import pytest

from pylm import PylmError, data, lm, summary
from pylm.emmeans import emmeans, pairs, regrid
from tests.emmeans.cases import CARS, assert_same, both_means
from tests.support import assert_prints, fit_both, r, r_frame

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")

BREAKS = "transform(warpbreaks, y = breaks, p = breaks / 100, x = 1 + 1:54 / 54)"


@pytest.mark.parametrize(
    "response",
    [
        *(
            "log(y)",
            "log2(y)",
            "log10(y)",
            "log1p(y)",
            "sqrt(y)",
            "log(y + 1)",
            "log10(y + 0.5)",
        ),
        *("sqrt(y + 0.5)", "2 * sqrt(y)", "100 * log(y)", "scale(y)", "exp(p)", "asin(sqrt(p))"),
        *("I(y + 1)", "log(y / x)", "log(y / x + 1)", "I(y / x)", "I(y > 20)"),
    ],
)
def test_transformed_responses(response):
    means = both_means(f"{response} ~ wool + tension", BREAKS, "~ tension")
    for type in ("link", "response"):
        assert_same(summary(means, infer=True, type=type), f'e, infer = TRUE, type = "{type}"')
        assert_same(pairs(means, infer=True, type=type), f'pairs(e), infer = TRUE, type = "{type}"')


@pytest.mark.parametrize(
    ("response", "told"),
    [
        ("1/y", '"inverse"'),
        ("I(1/y)", '"inverse"'),
        ("y^2", 'emmeans::make.tran("power", 2)'),
        ("I(y^-0.5)", 'emmeans::make.tran("power", -0.5)'),
        ("log(1 + y)", 'emmeans::make.tran("genlog", 1)'),
        ("log(y - 1)", 'emmeans::make.tran("genlog", -1)'),
        ("log(y, 2)", '"log2"'),
        ("log(y, base = 10)", '"log10"'),
        ("I(log(y))", '"log"'),
    ],
)
def test_transformations_that_r_must_be_told_of(response, told):
    r("suppressWarnings(rm(y))")  # R would take a global y for the constant in log(1 + y)
    means = both_means(f"{response} ~ wool + tension", BREAKS, "~ tension")
    assert_same(means, "e")
    expected = r_frame(f'S(update(e, tran = {told}), type = "response")')
    table = summary(means, type="response").table
    np.testing.assert_allclose(table[["response", "SE"]], expected.iloc[:, 1:3], rtol=1e-9)
    np.testing.assert_allclose(table.iloc[:, 4:], np.sort(expected.iloc[:, 4:]), rtol=1e-9)


@pytest.mark.parametrize(
    ("response", "same"), [("-log(y)", "log(y)"), ("100/y", "1/y"), ("sqrt(y)/2", "sqrt(y)")]
)
def test_a_multiplier_changes_nothing_on_the_response_scale(response, same):
    frame = data("warpbreaks").rename(columns={"breaks": "y"})
    first, second = (
        emmeans(lm(f"{y} ~ tension", frame), "tension", type="response") for y in (response, same)
    )
    np.testing.assert_allclose(first.table.iloc[:, 1:], second.table.iloc[:, 1:], rtol=1e-9)


def test_intervals_stop_at_the_end_of_a_scale():
    frame = {"y": [0.01, 9, 16, 25], "g": list("aabb")}
    assert emmeans(lm("sqrt(y) ~ g", frame), "g", type="response")["lower.CL"][0] == 0
    assert emmeans(lm("1/y ~ g", frame), "g", type="response")["upper.CL"][0] == np.inf


def test_ratios_follow_the_type_of_the_means():
    fit = fit_both("log(mpg) ~ c * g", CARS)
    assert_prints(emmeans(fit, "pairwise ~ c | g", type="response"), 'E(pairwise ~ c | g, type = "response")')


def test_regrid():
    means = regrid(both_means("sqrt(mpg) ~ c * g", CARS, "~ c | g"))
    assert_same(means, "emmeans::regrid(e)")
    assert_same(pairs(means), "pairs(emmeans::regrid(e))")


def test_a_summary_inside_the_response_is_a_constant():
    fit = lm("log(y - min(y) + 1) ~ g", {"y": [10, 13, 18, 25], "g": list("aabb")})
    np.testing.assert_allclose(emmeans(fit, "g", type="response")["response"], [11, 21])


@pytest.mark.parametrize(
    ("response", "centres"),
    [
        *(
            (response, [3, 7])
            for response in (
                *("log(y / 2)", "log(2 * y + 1)", "log(y) + 1", "sqrt(log(y))", "(y^0.5 - 1) / 0.5", "y / 2"),
                *("asin(sqrt(y / 100))", "exp(-y / 50)", "2^y", "log(max(y) + 1 - y)", "qlogis(y / 10)"),
                *("I((y - mean(y)) / sd(y))", "scale(log(y))", "-1 / sqrt(y)", "log1p(y^2)", "expm1(y)"),
            )
        ),
        ("log(y / (1 - y))", [0.3, 0.7]),
        *((response, [-3, -7]) for response in ("1 / y", "y^2", "y^3", "y^-2", "log(-y)")),
        ("y^3", [-3, 7]),
    ],
)
def test_a_transformation_is_undone_whole(response, centres):
    # With so little spread, any monotone transformation leaves the means and their errors as they are.
    frame = {"y": np.repeat(centres, 2) + np.array([-1e-4, 1e-4, 0, 0]), "g": list("aabb")}
    table = emmeans(lm(f"{response} ~ g", frame), "g", type="response").table
    np.testing.assert_allclose(table["response"], centres, rtol=1e-6)
    np.testing.assert_allclose(table["SE"][0], 1e-4 / np.sqrt(2), rtol=1e-5)
    assert ((table["lower.CL"] < table["response"]) & (table["response"] < table["upper.CL"])).all()


@pytest.mark.parametrize(
    "response", ["abs(y)", "rank(y)", "y^2", "1 / y", "I(y + y^3)", "log(x) - y", "log(y^2 + 1)", "sqrt(x)"]
)
def test_what_cannot_be_undone_is_refused(response):
    frame = {"y": [-2, 3, 5, 9], "x": [1, 2, 3, 5], "g": list("aabb")}
    fit = lm(f"{response} ~ g", frame, env={"sqrt": np.cbrt})
    assert emmeans(fit, "g")["emmean"].notna().all()
    with pytest.raises(PylmError, match="cannot be undone"):
        emmeans(fit, "g", type="response")


@pytest.mark.parametrize("response", ["log(y / 2)", "-log(y)", "log(sqrt(y))", "log10(1 / y) + 2"])
def test_ratios_are_of_the_response_itself(response):
    frame = data("warpbreaks").rename(columns={"breaks": "y"})
    first, second = (
        pairs(emmeans(lm(f"{y} ~ tension", frame), "tension", type="response")) for y in (response, "log(y)")
    )
    np.testing.assert_allclose(first.table[["ratio", "SE"]], second.table[["ratio", "SE"]], rtol=1e-9)
