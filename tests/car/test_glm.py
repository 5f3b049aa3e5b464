import pytest
from matplotlib import pyplot

from pylm import PylmError, PylmWarning, car, glm, sandwich
from tests.car.drawn import assert_close, intercept_and_slope, points, r_drawn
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
    [car.ncvTest, car.hccm, car.durbinWatsonTest, car.qqPlot],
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


@pytest.fixture
def figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("am ~ hp + log(wt)", "binomial"),
        ("carb ~ hp + wt", "poisson"),
        ("mpg ~ hp + wt", "Gamma"),
    ],
)
def test_plots_of_terms(formula, family, figures):
    fit = both(formula, family, "mtcars", {})
    car.residualPlots(fit, tests=False)
    drawn = {
        "residualPlots": pyplot.gcf(),
        "crPlots": car.crPlots(fit).figure,
        "avPlots": car.avPlots(fit).figure,
    }
    for name, figure in drawn.items():
        wanted = r_drawn(f"suppressWarnings(car::{name}(fit, grid = FALSE))")
        for ax, own in zip(figure.axes, wanted["p"], strict=True):
            assert_close(points(ax), own, 1e-7)
    for ax, own in zip(figure.axes, wanted["abline"], strict=True):
        assert_close(intercept_and_slope(ax), own, 1e-7)


@pytest.mark.parametrize("family", ["poisson", "quasipoisson"])
def test_curvature_is_judged_against_the_dispersion(family):
    formula = "carb ~ hp + log(wt) + factor(cyl) + poly(qsec, 2) + offset(drat/9)"
    found = car.residualPlots(both(formula, family, "mtcars", {"weights": "gear"}), plot=False)
    r("table <- car::residualPlots(fit, plot = FALSE, tests = FALSE)")
    assert_numbers(found["Test stat"], "table[, 1] / summary(fit)$dispersion", 1e-6)
    if family == "poisson":
        assert_numbers(found, "table", 1e-6)


def test_added_variables_keep_the_offset_and_count_trials_once(figures):
    fit = both("cbind(carb, 8 - carb) ~ hp + wt + offset(drat/9)", "binomial", "mtcars", {"weights": "gear"})
    found = car.avPlots(fit, "hp")["hp"].to_numpy()
    assert_numbers(found[:, 0], "unname(resid(lm(hp ~ wt, d, weights = fit$weights)))", 1e-7)
    assert_numbers(found[:, 1], "unname(resid(update(fit, . ~ . - hp), 'pearson'))", 1e-7)
