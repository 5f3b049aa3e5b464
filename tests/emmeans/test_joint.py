import numpy as np
import pytest

from pylm import PylmError, car, data, glm, lm, sandwich
from pylm.emmeans import emmeans, joint_tests, pairs, test
from tests.emmeans.cases import CARS, both_means
from tests.support import assert_prints, fit_both, printed, r, r_frame, r_numbers, r_printed

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")


@pytest.mark.parametrize(
    ("formula", "frame", "arguments", "code"),
    [
        ("mpg ~ c * am * wt + vs", CARS, {}, ""),
        ("mpg ~ (am + wt + qsec + hp)^2", CARS, {}, ""),
        ("mpg ~ c * am + vs", CARS, {"by": "am"}, 'by = "am"'),
        ("mpg ~ c * am", CARS, {"weights": "outer"}, 'weights = "outer"'),
        ("mpg ~ am * poly(wt, 2)", CARS, {"at": {"wt": [2, 3, 4]}}, "at = list(wt = 2:4)"),
        ("mpg ~ c * am", CARS, {"vcov_": sandwich.vcovHC}, "vcov. = sandwich::vcovHC"),
        ("mpg ~ c * g", CARS, {"by": "g"}, 'by = "g"'),
        ("mpg ~ c/g + log(wt)", CARS, {}, ""),
    ],
    ids=lambda value: str(value)[:30],
)
def test_joint_tests(formula, frame, arguments, code):
    found = joint_tests(fit_both(formula, frame), **arguments)
    assert_prints(found, f"suppressMessages(emmeans::joint_tests(fit{', ' * bool(code)}{code}))")


@pytest.mark.parametrize(
    ("formula", "frame"),
    [("mpg ~ c * g", CARS), ("mpg ~ c * vs + wt + I(2 * wt)", CARS), ("yield ~ block + N * P * K", "npk")],
    ids=range(3),
)
def test_confounded_effects(formula, frame):
    found = joint_tests(fit_both(formula, frame))
    *lines, last = printed(found).split("\n\n")[0].splitlines()
    assert lines == r_printed("j <- emmeans::joint_tests(fit)").splitlines()[: len(lines)]
    assert last.startswith(" (confounded)")
    # R works this row out from F ratios that it has rounded to three decimals.
    np.testing.assert_allclose(
        found.table[["df1", "F.ratio"]], r_numbers("cbind(j$df1, j$F.ratio)"), atol=0.01
    )


def test_a_glm_has_chi_squared_tests():
    fit = glm("breaks ~ wool * tension", "poisson", r_frame("warpbreaks"))
    r("fit <- glm(breaks ~ wool * tension, poisson, warpbreaks)")
    assert_prints(joint_tests(fit), "emmeans::joint_tests(fit)")
    assert_prints(
        test(pairs(emmeans(fit, "~ tension | wool")), joint=True),
        "emmeans::test(pairs(E(~ tension | wool)), joint = TRUE)",
    )


def test_they_are_type_iii_tests_in_any_units():
    frame = data("mtcars").assign(
        wt=lambda cars: cars.wt - cars.wt.mean(), hp=lambda cars: cars.hp - cars.hp.mean()
    )
    formula, coding = "mpg ~ factor(cyl) + wt * hp", {"factor(cyl)": "contr.sum"}
    expected = car.Anova(lm(formula, frame, contrasts=coding), type=3)["F value"].iloc[1:-1]
    for scaled in (frame, frame.assign(wt=1e7 * (frame.wt + 3), hp=1e5 * (frame.hp + 150))):
        np.testing.assert_allclose(joint_tests(lm(formula, scaled))["F.ratio"], expected, rtol=1e-7)


def test_means_and_contrasts_can_be_tested_jointly():
    means = both_means("mpg ~ c * g + am", CARS, "~ c * g")
    assert_prints(test(pairs(means), joint=True), "emmeans::test(pairs(e), joint = TRUE)")
    means = both_means("mpg ~ c * am", CARS, "~ c | am")
    assert_prints(joint_tests(means), "emmeans::joint_tests(e)")
    assert_prints(test(means, 20, joint=True), "emmeans::test(e, 20, joint = TRUE)")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: joint_tests(fit, by="group"), "nothing to test"),
        (lambda fit: joint_tests(emmeans(fit, "group"), weights="cells"), "apply to a fit"),
        (lambda fit: test(pairs(emmeans(fit, "group")), 1, joint=True), "depend on one another"),
        (lambda fit: test(emmeans(fit, "group"), joint=True, side="<"), "takes no side"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PylmError, match=message):
        call(lm("weight ~ group", data("PlantGrowth")))
