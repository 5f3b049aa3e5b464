import pytest

from pylm import PylmError, PylmWarning, car, glm, sandwich
from tests.support import assert_numbers, assert_prints, r, r_frame

pytestmark = pytest.mark.filterwarnings("ignore:These type III")

MODELS = {
    "logistic": ("low ~ age * factor(race) + lwt", "binomial", "MASS::birthwt", {}),
    "trials": ("cbind(ncases, ncontrols) ~ alcgp + tobgp", "binomial", "esoph", {}),
    "offset": ("Claims ~ District + Group + offset(log(Holders))", "poisson", "MASS::Insurance", {}),
    "quasi": ("breaks ~ wool * tension", "quasipoisson", "warpbreaks[-1, ]", {}),
    "gamma": ("Ozone ~ Wind + factor(Month)", "Gamma", "airquality", {"weights": "Day"}),
}


def both(formula, family, frame, arguments):
    d = r_frame(f"d <- {frame}")
    others = "".join(f", {key} = {value}" for key, value in arguments.items())
    r(f"fit <- glm({formula}, {family}, d{others})")
    return glm(formula, family, d, **arguments)


@pytest.mark.parametrize("key", MODELS)
def test_tests_of_terms(key):
    fit = both(*MODELS[key])
    for type in (2, 3):
        for test in ("LR", "Wald", "F"):
            assert_prints(
                car.Anova(fit, type=type, test_statistic=test), f"car::Anova(fit, {type}, '{test}')"
            )


@pytest.mark.parametrize("key", MODELS)
def test_other_functions(key):
    fit = both(*MODELS[key])
    row = [0, 1, -1] + [0] * (fit.rank - 3)
    assert_numbers(car.vif(fit), "suppressMessages(car::vif(fit))", 1e-7)
    for test in (None, "F"):
        code = f"car::linearHypothesis(fit, c(0, 1, -1, rep(0, fit$rank - 3)), test = '{test or 'Chisq'}')"
        assert_prints(car.linearHypothesis(fit, row, test=test), code)
    assert_prints(car.outlierTest(fit), "car::outlierTest(fit)")


def test_options():
    fit = both(*MODELS["quasi"])
    assert_prints(car.Anova(fit, 3, "Wald"), "car::Anova(fit, 3, 'Wald')")
    for estimate in ("dispersion", "deviance"):
        found = car.Anova(fit, test_statistic="F", error_estimate=estimate)
        assert_prints(found, f"car::Anova(fit, test = 'F', error.estimate = '{estimate}')")
    found = car.Anova(fit, test_statistic="Wald", vcov_=sandwich.vcovHC)
    assert_prints(found, "car::Anova(fit, test = 'Wald', vcov. = sandwich::vcovHC)")
    assert_prints(car.deltaMethod(fit, "exp(woolB)"), "car::deltaMethod(fit, 'exp(woolB)')")


def test_influence_plot():
    found = car.influencePlot(both(*MODELS["logistic"]))
    assert_numbers(found, "pdf(NULL); found <- car::influencePlot(fit); dev.off(); found", 1e-7)


@pytest.mark.parametrize("type", [2, 3])
@pytest.mark.parametrize("test", ["LR", "F"])
def test_aliased_terms(test, type):
    fit = both("carb ~ wt + I(2 * wt) + factor(cyl) * factor(gear)", "quasipoisson", "mtcars", {})
    found = car.Anova(fit, type=type, test_statistic=test, singular_ok=True)
    assert_prints(found, f"car::Anova(fit, {type}, '{test}', singular.ok = TRUE)")


def test_intercept_alone():
    with pytest.warns(PylmWarning, match="Type III test substituted"):
        found = car.Anova(both("am ~ 1", "binomial", "mtcars", {}))
    assert_numbers(found["LR Chisq"].item(), "deviance(glm(am ~ 0, binomial, d)) - deviance(fit)")


@pytest.mark.parametrize(
    "function",
    [car.ncvTest, car.hccm, car.durbinWatsonTest, car.qqPlot, car.residualPlots, car.avPlots, car.crPlots],
)
def test_what_needs_least_squares(function):
    with pytest.raises(PylmError, match=r"needs the least squares of lm\(\)"):
        function(both(*MODELS["offset"]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vcov_": sandwich.vcovHC}, 'pass test_statistic="Wald"'),
        ({"error_estimate": "deviance"}, "error_estimate cannot be used"),
        ({"test_statistic": "Roy"}, "one of LR, Wald, F"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(PylmError, match=cause):
        car.Anova(both(*MODELS["offset"]), **options)


def test_vif_of_a_saturated_model_with_a_known_dispersion():
    fit = both("Freq ~ Admit * Gender * Dept", "poisson", "as.data.frame(UCBAdmissions)", {})
    assert_numbers(car.vif(fit), "suppressMessages(car::vif(fit))", 1e-7)
