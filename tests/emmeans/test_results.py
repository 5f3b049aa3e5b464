import numpy as np
import pytest

from pylm import PylmError, PylmWarning, confint, data, lm, summary
from pylm.emmeans import emmeans, pairs, regrid, test
from tests.emmeans.cases import CARS, NESTED, assert_same
from tests.support import assert_prints, fit_both, r, r_frame

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")


def both_means(formula, frame, specs):
    means = emmeans(fit_both(formula, frame), specs)
    r(f"e <- E({specs})")
    return means


@pytest.mark.parametrize(
    "adjust",
    ["tukey", "scheffe", "sidak", "bonferroni", "holm", "hochberg", "hommel", "BH", "BY", "fdr", "none"],
)
@pytest.mark.parametrize("specs", ["~ c | g", "~ c * g"])
def test_adjustments(specs, adjust):
    # For Scheffé's rank alone, R counts the cells that cannot be estimated.
    means = both_means("mpg ~ c + g" if adjust == "scheffe" else "mpg ~ c * g", CARS, specs)
    options = f'infer = TRUE, adjust = "{adjust}"'
    assert_same(summary(means, infer=True, adjust=adjust), f"e, {options}")
    assert_same(pairs(means, infer=True, adjust=adjust), f"pairs(e), {options}")


CALLS = {
    "pairs(e, reverse = TRUE)": lambda e: pairs(e, reverse=True),
    "pairs(e, by = NULL)": lambda e: pairs(e, by=None),
    'pairs(e, by = "tension", adjust = "holm")': lambda e: pairs(e, by="tension", adjust="holm"),
    "pairs(pairs(e))": lambda e: pairs(pairs(e)),
    "pairs(e), by = NULL": lambda e: summary(pairs(e), by=None),
    'pairs(e), by = "contrast"': lambda e: summary(pairs(e), by="contrast"),
    'pairs(e), infer = TRUE, side = "<"': lambda e: summary(pairs(e), True, side="<"),
    'e, infer = TRUE, side = ">", adjust = "holm"': lambda e: summary(e, True, side=">", adjust="Holm"),
    "e, infer = FALSE": lambda e: summary(e, infer=False),
    'e, adjust = "bonferroni"': lambda e: summary(e, adjust="bonf"),
    "confint(pairs(e), level = 0.99)": lambda e: confint(pairs(e), level=0.99),
    "emmeans::test(e, null = 25)": lambda e: test(e, null=25),
    "emmeans::test(e, null = c(40, 25, 20))": lambda e: test(e, [40, 25, 20]),
}


@pytest.mark.parametrize("code", CALLS)
def test_summaries(code):
    assert_same(CALLS[code](both_means("breaks ~ wool * tension", "warpbreaks", "~ tension | wool")), code)


def test_a_fallback_warns():
    means = emmeans(lm("weight ~ group", data("PlantGrowth")), "group")
    with pytest.warns(PylmWarning, match='"tukey" was changed to "sidak"'):
        confint(means, adjust="tukey")


@pytest.mark.parametrize(
    ("formula", "frame", "specs"),
    [
        ("y ~ b + w", f"transform({NESTED}, w = c(p = 1, q = 1, r = 2, s = 2, t = 3)[b])", "~ b"),
        ("y ~ a", f'transform({NESTED}, a = paste(strrep("x", 35), a))', "~ a"),
        ("y ~ a + t", f'transform({NESTED}, a = ifelse(a == "A", "é日本", "<5"))', "~ a | t"),
        ("y ~ z", f"transform({NESTED}, z = 2 * z - 1)", "~ z"),
        *(
            ("y ~ b + x", f"transform({NESTED}, y = {y})", "~ b * x")
            for y in ("y * 1e6", "y / 1e6", "y + 1e4")
        ),
    ],
    ids=range(7),
)
def test_printing(formula, frame, specs):
    means = both_means(formula, frame, specs)
    assert_prints(summary(means, infer=True), "S(e, infer = TRUE)")
    assert_prints(pairs(means), "S(pairs(e))")


def test_tukey_families_are_the_groups_of_a_nested_design():
    frame = data("warpbreaks")
    nested, crossed = (
        pairs(emmeans(lm(f"breaks ~ wool {sign} tension", frame), "~ tension | wool")) for sign in "/*"
    )
    assert repr(nested) == repr(crossed)


def test_a_lone_mean_has_nothing_to_compare():
    table = pairs(emmeans(lm("mpg ~ wt", data("mtcars")), "wt")).table
    assert table["contrast"].tolist() == ["(nothing)"]
    assert table.drop(columns="contrast").isna().all(axis=None)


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
            "log(y / 2)",
        ),
        *("sqrt(y + 0.5)", "2 * sqrt(y)", "100 * log(y)", "scale(y)", "exp(y / 50)", "asin(sqrt(y / 100))"),
        *("I(y / 2)", "abs(y)", "y / 2"),
    ],
)
def test_transformed_responses(response):
    means = both_means(f"{response} ~ wool + tension", "transform(warpbreaks, y = breaks)", "~ tension")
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
    means = both_means(f"{response} ~ wool + tension", "transform(warpbreaks, y = breaks)", "~ tension")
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


def test_html_keeps_labels_as_text():
    frame = {"y": [1, 2, 4, 3], "g": ["<b>", "<b>", "a&b", "a&b"]}
    page = emmeans(lm("y ~ g", frame), "pairwise ~ g")._repr_html_()
    assert "<b>" not in page
    assert "&lt;b&gt; - a&amp;b" in page


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: summary(e, by="wool"), "only group"),
        (lambda e: summary(e, infer="yes"), "infer must be"),
        (lambda e: summary(e, side="up"), "side must be"),
        (lambda e: test(e, null=[1, 2]), "null must be"),
        (lambda e: test(e, joint=True), "'joint' is not supported"),
        (lambda e: pairs(e.table), "takes a result of emmeans"),
        (lambda e: regrid(pairs(e)), "takes means"),
        (regrid, "cannot be undone"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PylmError, match=message):
        call(emmeans(lm("abs(weight) ~ group", data("PlantGrowth")), "group"))
