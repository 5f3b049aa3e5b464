import pandas as pd
import pytest

from pylm import PylmError, PylmWarning, car, summary
from tests.support import assert_numbers, assert_prints, fit_both, r, r_frame

pytestmark = pytest.mark.filterwarnings("ignore:HF eps", "ignore:These type III")

# A little noise parts the ties in rounding that whole-number scores are full of.
SCORES = """{d <- carData::OBrienKaiser; d[-(1:2)] <- d[-(1:2)] + sin((1:240)^2) / 3
    d$treatment <- factor(as.character(d$treatment)); d$gender <- factor(as.character(d$gender)); d}"""
ALL = f"cbind({', '.join(f'{phase}.{hour}' for phase in ('pre', 'post', 'fup') for hour in range(1, 6))})"
THREE, PHASES = "cbind(pre.1, post.1, fup.1)", "data.frame(phase = gl(3, 1))"
HOURS = "expand.grid(hour = ordered(1:5), phase = c('pre', 'post', 'fup'))"


@pytest.mark.parametrize("type", [2, 3])
@pytest.mark.parametrize(
    ("formula", "idata", "idesign", "arguments"),
    [
        (f"{ALL} ~ treatment * gender", HOURS, "~ phase * hour", {"contrasts": {"gender": "contr.sum"}}),
        (f"{ALL} ~ 1", HOURS, "~ hour + phase", {}),
        (f"{THREE} ~ gender + pre.5", PHASES, "~ phase", {"weights": "1:16"}),
        (f"{THREE} ~ 0 + gender", PHASES, "~ phase", {"subset": "pre.2 > 2.5"}),
        (
            "cbind(pre.1, post.1) ~ treatment",
            "data.frame(time = c('b', 'a'), stringsAsFactors = TRUE)",
            "~ time",
            {},
        ),
    ],
)
def test_repeated_measures(formula, idata, idesign, arguments, type):
    fit = fit_both(formula, SCORES, **arguments)
    found = car.Anova(fit, type=type, idata=r_frame(idata), idesign=idesign)
    r(f"a <- suppressMessages(car::Anova(fit, type = {type}, idata = {idata}, idesign = {idesign}))")
    assert_prints(found, "a")
    assert_prints(summary(found, multivariate=False), "summary(a, multivariate = FALSE)")
    assert_numbers(summary(found).univariate_tests, "unclass(summary(a)$univariate.tests)")
    if "hour" not in idesign:  # where R prints the rounding errors of its polynomials
        assert_prints(summary(found), "summary(a)")


def test_corrections_and_mauchly():
    found = car.Anova(
        fit_both(f"{ALL} ~ gender", SCORES), idata=r_frame(HOURS), idesign="~ phase * hour"
    ).summary()
    r(f"s <- summary(car::Anova(fit, idata = {HOURS}, idesign = ~ phase * hour))")
    assert_numbers(found.sphericity_tests, "unclass(s$sphericity.tests)")
    assert_numbers(found.pval_adjustments, "s$pval.adjustments")


def test_matrices_and_labelled_rows():
    fit = fit_both(f"{THREE} ~ gender", SCORES)
    trend = pd.DataFrame({"l": [1, -1, 0], "q": [1, 1, -2]}, ["fup.1", "pre.1", "post.1"])
    found = car.Manova(fit, imatrix={"mean": [1, 1, 1], "trend": trend}, test_statistic="Roy")
    code = (
        "imatrix = list(mean = cbind(m = c(1, 1, 1)), trend = cbind(l = -1:1, q = c(1, -2, 1))), test = 'Roy'"
    )
    assert_prints(found, f"car::Anova(fit, {code})")
    idata = pd.DataFrame({"phase": ["c", "a", "b"]}, trend.index)
    assert car.Anova(fit, idata=idata, idesign="~ phase").terms["phase"].P["phase1"].tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, ""),
        ({"test_statistic": "Wilks"}, "test.statistic = 'Wilks'"),
        ({"test_statistic": ["Roy", "Wilks"]}, "test.statistic = c('Roy', 'Wilks')"),
        ({"univariate": True, "p_adjust_method": True}, "univariate = TRUE, p.adjust.method = TRUE"),
    ],
)
def test_summary_without_repeated_measures(options, code):
    found = car.Anova(fit_both(f"{THREE} ~ gender + pre.5", SCORES), "III")
    assert_prints(summary(found, **options), f"summary(car::Anova(fit, 'III'){', ' * bool(code)}{code})")


def test_responses_alone_allow_for_a_term_s_degrees_of_freedom():
    found = car.Anova(fit_both(f"{THREE} ~ treatment + gender", SCORES)).summary(univariate=True)
    assert_numbers(
        found.univariate_tests.loc["post.1"], "car::Anova(lm(post.1 ~ treatment + gender, d))[1:2, ]"
    )


def test_fewer_subjects_than_measures():
    fit = fit_both(f"{ALL} ~ gender", f"{SCORES}[1:7, ]")
    with pytest.warns(PylmWarning, match="too few subjects for a multivariate"):
        found = car.Anova(fit, idata=r_frame(HOURS), idesign="~ phase * hour")
    assert found["test stat"].isna().tolist() == [False] * 6 + [True] * 2
    with pytest.warns(PylmWarning, match="too few subjects for Mauchly"):
        tests = found.summary(multivariate=False)
    r(f"s <- summary(car::Anova(fit, idata = {HOURS}, idesign = ~ phase * hour), multivariate = FALSE)")
    assert_prints(tests, "s")


@pytest.mark.filterwarnings("error")
def test_type_iii_tests_within_subjects_depend_on_the_reference_group():
    with pytest.warns(PylmWarning, match="reference level of gender"):
        car.Anova(fit_both(f"{THREE} ~ gender", SCORES), type=3, idata={"t": list("abc")}, idesign="~ t")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"idata": {"t": list("abc")}}, "together with idesign"),
        ({"idata": {"t": list("ab")}, "idesign": "~ t"}, "one for each of the 3 responses"),
        ({"idata": {"t": [1, 2, 3]}, "idesign": "~ t"}, r"factor\(t\)"),
        ({"idata": {"t": ["a", None, "b"]}, "idesign": "~ t"}, "missing"),
        ({"idata": {"t": list("aab")}, "idesign": "~ t"}, "not orthogonal"),
        ({"idata": {"t": list("abc")}, "idesign": "y ~ t"}, "one side"),
        ({"idata": {"time": list("abc")}, "idesign": "~ Time"}, "Did you mean 'time'"),
        ({"imatrix": [[1, 1, 1]]}, "must map"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(PylmError, match=cause):
        car.Anova(fit_both(f"{THREE} ~ gender", SCORES), **options)
