"""The plain parts of a fit, and its printouts, against R."""

import pandas as pd
import pytest

import pylm
from pylm import PylmError, PylmWarning, data, lm, summary
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model, r, r_frame, r_strings

# R's extractAIC counts rows of zero weight, so it gets the fit without them.
r("without_zeros <- function(f) if (0 %in% weights(f)) update(f, data = d[weights(f) > 0, ]) else f")
NUMBERS = {
    "coef(fit)": pylm.coef,
    "coef(fit, complete = FALSE)": lambda fit: pylm.coef(fit, complete=False),
    "coef(summary(fit))": lambda fit: pylm.coef(summary(fit)),
    "vcov(fit)": pylm.vcov,
    "vcov(fit, complete = FALSE)": lambda fit: pylm.vcov(fit, complete=False),
    "vcov(summary(fit))": lambda fit: pylm.vcov(summary(fit)),
    "confint(fit)": pylm.confint,
    "confint(fit, c(3, 2), 0.999)": lambda fit: fit.confint([2, 1], 0.999),
    "fitted(fit)": pylm.fitted,
    "fit$fitted.values": lambda fit: fit.fitted_values,
    "fit$residuals": lambda fit: fit.residuals,
    "resid(fit)": pylm.resid,
    "residuals(fit, 'deviance')": lambda fit: pylm.residuals(fit, "deviance"),
    "residuals(fit, 'partial')": lambda fit: pylm.residuals(fit, "partial"),
    "unname(weighted.residuals(fit))": pylm.weighted_residuals,
    "model.matrix(fit)": pylm.model_matrix,
    "fit$assign": lambda fit: fit.assign,
    "c(deviance(fit), sigma(fit))": lambda fit: [pylm.deviance(fit), pylm.sigma(fit)],
    "c(nobs(fit), df.residual(fit), fit$rank)": lambda fit: [pylm.nobs(fit), pylm.df_residual(fit), fit.rank],
    "summary(fit)$residuals": lambda fit: summary(fit).residuals,
    "summary(fit)$cov.unscaled": lambda fit: summary(fit).cov_unscaled,
    "summary(fit)$fstatistic": lambda fit: summary(fit).fstatistic,
    "summary(fit)$aliased": lambda fit: summary(fit).aliased,
    "summary(fit)$df": lambda fit: summary(fit).df,
    "summary(fit, TRUE)$correlation": lambda fit: summary(fit, True).correlation,
    "c(AIC(fit), BIC(fit), AIC(fit, k = 3))": lambda fit: [pylm.AIC(fit), pylm.BIC(fit), pylm.AIC(fit, k=3)],
    "c(logLik(fit), logLik(fit, TRUE))": lambda fit: [pylm.logLik(fit), pylm.logLik(fit, REML=True)],
    "extractAIC(without_zeros(fit), 2, 3)": lambda fit: pylm.extractAIC(fit, 2, 3),
}
PRINTOUTS = {
    "fit": lambda fit: fit,
    "logLik(fit)": pylm.logLik,
    "summary(fit)": summary,
    "summary(fit, correlation = TRUE)": lambda fit: fit.summary(correlation=True),
    "summary(fit, TRUE, symbolic.cor = TRUE)": lambda fit: summary(fit, True, symbolic_cor=True),
}


@pytest.mark.parametrize("model", MODELS)
def test_numbers_printouts_and_names(model):
    fit = fit_model(model)
    for code, result in NUMBERS.items():
        assert_numbers(result(fit), code)
    for code, result in PRINTOUTS.items():
        assert_prints(result(fit), code)
    assert pylm.variable_names(fit) == r_strings("variable.names(fit)")
    assert pylm.labels(fit) == r_strings("labels(fit)")
    assert list(pylm.case_names(fit)) == r_strings("case.names(fit)")
    assert pylm.formula(fit) == r_strings("deparse1(formula(fit))")[0]
    assert list(fit.na_action if fit.na_action is not None else []) == r_strings("names(fit$na.action)")


@pytest.mark.parametrize("digits", [2, 3, 5, 7])
def test_summary_options(digits):
    fit = fit_model("mixed")
    code = f"capture.output(print(summary(fit), digits = {digits}, signif.stars = FALSE))"
    assert str(summary(fit, digits=digits, signif_stars=False)).split("\n") == r_strings(code)


@pytest.mark.parametrize("response", ["cbind(mpg, qsec)", "cbind(mpg, log(hp))", "cbind(log(mpg), log(hp))"])
def test_several_responses(response):
    fit = fit_both(f"{response} ~ wt + factor(cyl)", "mtcars")
    assert_prints(fit, "fit")
    assert_prints(summary(fit), "summary(fit)")
    for name in ("coef", "vcov", "fitted", "residuals", "deviance", "sigma"):
        assert_numbers(getattr(pylm, name)(fit), f"{name}(fit)")
    # R repeats the first response's intervals when the responses have no names.
    assert_numbers(
        pylm.confint(fit), "c(coef(fit)) + outer(unname(sqrt(diag(vcov(fit)))), qt(c(0.025, 0.975), 28))"
    )
    assert list(summary(fit)) == r_strings("names(summary(fit))")
    assert summary(fit)[1].sigma == pylm.sigma(fit).iloc[1]


def test_round_degrees_of_freedom_print_as_in_r():
    fit = fit_both("y ~ x", "data.frame(x = sin(1:100002), y = cos(1:100002)^2)")
    assert_prints(summary(fit), "summary(fit)")


def test_model_frame_has_the_rows_and_types_used():
    days = "transform(warpbreaks, day = as.Date('2024-02-27') + breaks, long = breaks > 30)"
    fit = fit_both("log(breaks) ~ tension + day + long", days, subset="tension != 'M'", weights="breaks")
    pd.testing.assert_frame_equal(fit.model, r_frame("model.frame(fit)"), check_dtype=False)
    assert list(pylm.model_frame(lm("Y ~ poly(X, 2)", data("heights")))) == [
        "Y",
        "poly(X, 2).1",
        "poly(X, 2).2",
    ]


def test_model_frame_keeps_a_factor_response():
    fit = pylm.glm("factor(am) ~ wt", "binomial", r_frame("mtcars"), subset="cyl > 4")
    expected = r_frame("model.frame(glm(factor(am) ~ wt, binomial, mtcars, subset = cyl > 4))")
    pd.testing.assert_frame_equal(fit.model, expected, check_dtype=False)


def test_model_matrix_prints_its_contrasts():
    fit = fit_both("mpg ~ factor(cyl) + I(wt > 3)", "head(mtcars)")
    assert_prints(pylm.model_matrix(fit), "model.matrix(fit)")


def test_model_matrix_of_a_formula():
    cars = r_frame("mtcars")
    assert_numbers(pylm.model_matrix("~ wt * factor(cyl)", cars), "model.matrix(~ wt * factor(cyl), mtcars)")
    assert_numbers(
        pylm.model_matrix("mpg ~ . - wt", cars.astype({"am": str}), contrasts={"am": "contr.sum"}),
        "model.matrix(mpg ~ . - wt, transform(mtcars, am = factor(am)), list(am = 'contr.sum'))",
    )


def test_rss_is_one_extra_line():
    fit = lm("Y ~ X", data("heights"))
    extra = set(str(summary(fit, rss=True)).splitlines()) - set(str(summary(fit)).splitlines())
    assert extra == {"Residual sum of squares: 272.5615"}


def test_a_table_of_criteria_names_the_fits():
    small, large = fit_both("mpg ~ wt", "mtcars", "small"), fit_both("mpg ~ wt * hp", "mtcars", "large")
    assert_numbers(pylm.AIC(small, large), "AIC(small, large)")
    assert_numbers(pylm.BIC(small, large), "BIC(small, large)")
    with pytest.warns(PylmWarning, match="same number of observations"):
        pylm.AIC(small, pylm.update(small, subset="-1"))


def test_a_perfect_fit_warns():
    with pytest.warns(PylmWarning, match="essentially perfect fit"):
        summary(lm("I(0.1 * X + 0.3) ~ X", data("heights")))


@pytest.mark.filterwarnings("ignore:.*perfect fit")
@pytest.mark.parametrize("exact", ["I(2 * cyl + 1) ~ cyl", "I(0.1 * wt + 0.3) ~ wt"])
def test_rounding_is_no_effect_in_a_perfect_fit(exact):
    small, large = lm(exact, data("mtcars")), lm(f"{exact} + hp", data("mtcars"))
    tables = pylm.anova(large), pylm.anova(small, large), pylm.drop1(large, test="F")
    for result in (*tables, pylm.add1(small, "~ . + hp", test="F")):
        row = result.table.drop(index="Residuals", errors="ignore").iloc[-1]
        assert row.get("Sum Sq", row.get("Sum of Sq")) == 0
        assert not row["Pr(>F)"] < 1
    assert pylm.anova(large).table["Pr(>F)"].iloc[0] == 0


def test_html_shows_names_as_text():
    name = "<script>$a$ & b"
    fit = lm(f"Y ~ `{name}`", data("heights").rename(columns={"X": name}))
    for result in (fit, summary(fit), pylm.anova(fit), pylm.influence_measures(fit)):
        assert "<script>" not in result._repr_html_()
        assert "&lt;script&gt;$a$ &amp; b" in result._repr_html_()


def test_misuse_names_the_way_out():
    fit = lm("Y ~ X", data("heights"))
    with pytest.raises(PylmError, match=r"anova\(\) takes a fit"):
        pylm.anova("Y ~ X")
    with pytest.raises(PylmError, match=r"summary\(\) has no argument 'cor'. Did you mean 'correlation'"):
        summary(fit, cor=True)
    for call in (fit.predict, lambda **options: pylm.predict(fit, **options)):
        with pytest.raises(PylmError, match=r"predict\(\) has no argument 'se'. Did you mean 'se_fit'"):
            call(se=True)
    with pytest.raises(PylmError, match=r"such as 0.95"):
        pylm.confint(fit, level=95)
    with pytest.raises(PylmError, match="Did you mean 'X'"):
        pylm.confint(fit, "x")
    with pytest.raises(TypeError, match="colour"):
        summary(fit, colour=True)
