import pytest

from pylm import PylmError, PylmWarning, confint, data, lm, summary
from pylm.emmeans import emmeans, pairs, regrid, test
from tests.emmeans.cases import CARS, NESTED, assert_same, both_means
from tests.support import assert_prints

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")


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
    "e, df = 5": lambda e: summary(e, df=5),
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


@pytest.mark.parametrize("errors", [390.89, 390.90, 39089.4, 39089.6, 7.99e8, 8.01e8])
def test_digits_change_where_they_do_in_r(errors):
    y = f"rep(c(0.1234567891234, {errors} - 2), each = 2) + c(-1, 1)"
    frame = f"data.frame(y = {y}, g = gl(2, 2))"
    assert_prints(both_means("y ~ g", frame, "~ g"), "e")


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
        (lambda e: test(e, delta=1), "no argument 'delta'"),
        (lambda e: pairs(e.table), "takes a result of emmeans"),
        (lambda e: regrid(pairs(e)), "takes means"),
        (regrid, "cannot be undone"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PylmError, match=message):
        call(emmeans(lm("abs(weight) ~ group", data("PlantGrowth")), "group"))
