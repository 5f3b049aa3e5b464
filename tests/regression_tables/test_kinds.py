"""Tables of glm, lm_robust and frames, beside R's stargazer, and the options that change numbers."""

import math
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pylm import PylmError, PylmWarning, binomial, cor, data, glm, lm, mass, stargazer
from pylm.estimatr import lm_robust
from pylm.regression_tables import Latex
from pylm.sandwich import vcovCL
from tests.regression_tables.pages import cells, page
from tests.support import assert_numbers, r, r_strings

CARS = data("mtcars")
LINE, LOGIT = lm("am ~ wt", CARS), glm("am ~ wt", binomial, CARS)
SETUP = """line <- lm(am ~ wt, mtcars); logit <- glm(am ~ wt, binomial, mtcars)
counts <- glm(carb ~ wt, poisson, mtcars); quasi <- glm(carb ~ wt, quasipoisson, mtcars)"""


def words(lines):
    """Each line's words, and of a rule its sign."""
    return [re.sub(r"([-=])\1+", r"\1", line).split() for line in lines if line.strip()]


@pytest.mark.parametrize(
    ("given", "options", "code"),
    [
        (lambda: [LOGIT], {}, "logit"),
        (
            lambda: [LINE, LOGIT, LOGIT, glm("am ~ wt", binomial("probit"), CARS)],
            {"column_labels": ["a", "b"]},
            "line, logit, logit, glm(am ~ wt, binomial('probit'), mtcars), column.labels = c('a', 'b')",
        ),
        (
            lambda: [glm("carb ~ wt", family, CARS) for family in ("poisson", "quasipoisson")],
            {},
            "counts, quasi",
        ),
        (
            lambda: [LOGIT],
            {"report": "vcs*t", "single_row": True},
            "logit, report = 'vcs*t', single.row = TRUE",
        ),
        (lambda: [LINE], {"report": "ct*"}, "line, report = 'ct*'"),
        (lambda: [LINE], {"p": [[0.5, 0.07]]}, "line, p = list(c(0.5, 0.07))"),
        (
            lambda: [LINE],
            {"se": [[9, 9]], "t_auto": False, "p_auto": False, "report": "vc*st"},
            "line, se = list(c(9, 9)), t.auto = FALSE, p.auto = FALSE, report = 'vc*st'",
        ),
        (lambda: [CARS], {"median": True}, "mtcars, median = TRUE"),
        (lambda: [data("airquality")], {"digits": 1, "omit": "Day"}, "airquality, digits = 1, omit = 'Day'"),
        (
            lambda: [pl.from_pandas(data("iris"))],
            {"summary_stat": ["mean", "n", "p25"], "flip": True},
            "iris, summary.stat = c('mean', 'n', 'p25'), flip = TRUE",
        ),
        (lambda: [CARS[:3]], {"summary": False}, "mtcars[1:3, ], summary = FALSE"),
        (lambda: [cor(CARS.iloc[:, :3])], {}, "cor(mtcars[1:3])"),
    ],
)
def test_the_words_of_rs_table(given, options, code):
    r(SETUP)
    expected = r_strings(f"capture.output(stargazer::stargazer({code}, type = 'text'))")
    assert words(str(stargazer(*given(), type="text", **options)).splitlines()) == words(expected)


def test_a_negative_binomial_fit():
    fit = mass.glm_nb("breaks ~ wool", data("warpbreaks"))
    r("fit <- MASS::glm.nb(breaks ~ wool, warpbreaks)")
    shown = cells(fit, model_names=True)
    assert shown["theta"] == r_strings("sprintf('%.3f (%.3f)', fit$theta, fit$SE.theta)")
    assert shown["Log Likelihood"] == r_strings("sprintf('%.3f', logLik(fit))")
    assert page(fit, model_names=True).rows[2:4] == [["", "negative"], ["", "binomial"]]


def test_a_separated_coefficient_has_no_test():
    with pytest.warns(PylmWarning, match="separation"):
        fit = glm("vs ~ I(cyl == 8) + wt", binomial, CARS)
    shown = cells(fit, se="HC0")
    assert "*" not in shown["I(cyl == 8)TRUE"][0]
    assert "No finite estimate of I(cyl == 8)TRUE" in page(fit).text


def test_lm_robust_brings_its_errors_and_names_them():
    fit = lm_robust("mpg ~ wt", CARS, clusters="carb")
    r("fit <- estimatr::lm_robust(mpg ~ wt, mtcars, clusters = carb)")
    table = stargazer(fit, intercept_bottom=False).table
    assert_numbers(table.to_numpy(), "unname(coef(summary(fit))[, 1:6])")
    assert cells(fit)["F Statistic"] == r_strings("sprintf('%.3f*** (df = 1; 5)', fit$fstatistic[1])")
    text = page(LINE, fit, lm_robust("mpg ~ wt", CARS)).text
    assert "CR2 standard errors by carb (6 clusters) in (2)" in text
    assert "HC2 standard errors in (3)" in text


def test_the_f_statistic_follows_a_covariance():
    fit = lm("mpg ~ wt + hp", CARS)
    r("fit <- lm(mpg ~ wt + hp, mtcars); v <- sandwich::vcovHC(fit, 'HC1')")
    assert cells(fit, se="HC1")["F Statistic"] == r_strings(
        "sprintf('%.3f*** (df = 2; 29)', lmtest::waldtest(fit, vcov = v)$F[2])"
    )
    assert "F Statistic" not in cells(fit, se=vcovCL(fit, "~ am"))  # two clusters cannot test two


@pytest.mark.parametrize("function", [np.exp, math.exp])
def test_odds_ratios_keep_their_tests(function):
    r(f"{SETUP}; s <- coef(summary(logit))")
    table = stargazer(LOGIT, apply_coef=function, intercept_bottom=False).table.to_numpy()
    expected = "cbind(exp(s[, 1]), exp(s[, 1]) * s[, 2], s[, 3:4], exp(confint.default(logit)))"
    assert_numbers(table, f"unname({expected})")
    assert cells(LOGIT, apply_coef=function)["wt"] == ["0.018*** (0.026)"]


def test_limits_under_a_function_that_falls_or_turns():
    r(f"{SETUP}; b <- -100 * c(coef(line)[2], confint(line)[2, ])")
    expected = r_strings("sprintf('%.3f*** (%.3f, %.3f)', b[1], b[3], b[2])")
    assert cells(LINE, apply_coef=lambda b: -100 * b, ci=True)["wt"] == expected
    assert cells(lm("qsec ~ am", CARS), apply_coef=abs, ci=True)["am"] == ["0.823 (NaN, NaN)"]


def test_p_values_are_rounded_to_the_nearest():
    r(SETUP)
    expected = r_strings("sprintf('p = %.3f', coef(summary(logit))[2, 4])")
    assert cells(LOGIT, report="vp")["wt"] == expected


def test_omit_labels():
    fits = LINE, lm("am ~ wt + factor(cyl)", CARS)
    shown = cells(*fits, omit=["cyl", "Constant"], omit_labels=["Cylinders", None], keep_stat=[])
    assert list(shown) == ["wt", "Cylinders", "Note:"]
    assert shown["Cylinders"] == ["No", "Yes"]


def test_options_for_latex():
    fit = lm("I(1000 * mpg) ~ wt", CARS)
    lines = str(stargazer(fit, align=True, font_size="small")).splitlines()
    assert "dcolumn" in lines[1] and r"\small" in lines
    assert r"wt & -5{,}344.472^{***} \\" in lines and r" & (559.101) \\" in lines
    assert r"Observations & \multicolumn{1}{c}{32} \\" in lines
    assert str(stargazer(fit, header=False)).startswith(r"\begin{table}")


def test_only_marked_labels_are_latex():
    label = Latex(r"$\beta_1$", "<b1>")
    names = ("title", "column_labels", "dep_var_labels", "dep_var_caption", "covariate_labels", "notes")
    options = dict.fromkeys(names, label) | {"add_lines": [[label, "$x$"]]}
    latex = str(stargazer(LINE, **options))
    assert latex.count(r"$\beta_1$") == 7 and r"\$x\$" in latex
    assert page(LINE, **options).text.count("<b1>") == 7


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pdf", "folder.tex"])
def test_a_file_that_cannot_be_written_loses_nothing(name, tmp_path):
    (tmp_path / "folder.tex").mkdir()
    files = [tmp_path / own for own in ("a.tex", "a.docx", "a.xlsx", "a.pdf")]
    for path in files:
        path.write_text("mine")
    with pytest.raises(PylmError, match="annot write"):
        stargazer(LINE, out=[files[0], tmp_path / name])
    assert [path.read_text() for path in files] == ["mine"] * 4
    assert len(list(tmp_path.iterdir())) == 5


def test_a_frame_of_awkward_columns():
    frame = pd.DataFrame(
        {"a_b": pd.array([1, None, 4]), "b": pd.array([True, None, False]), "c": np.nan, "d": list("x<y")}
    ).assign(e=pd.to_timedelta([1, 2, 3], "D"))
    assert page(frame, summary_stat=["n", "mean"]).rows[1:] == [
        ["a_b", "2", "2.500"],
        ["b", "2", "0.500"],
        ["c", "0", ""],
    ]
    assert page(frame.iloc[:, :4], type="markdown", summary=False, rownames=False).rows[2] == [
        "",
        "",
        "",
        "<",
    ]


def test_a_factor_too_large_for_a_whole_covariance():
    generator = np.random.default_rng(1)
    frame = pd.DataFrame(generator.normal(size=(60_000, 2)), columns=["x", "y"]).assign(
        g=np.arange(60_000) // 3
    )
    fit, within = lm("y ~ x + factor(g)", frame), frame - frame.groupby("g").transform("mean")
    table = stargazer(fit, se="HC0", omit=["factor(g)", "Constant"]).table
    expected = stargazer(lm("y ~ 0 + x", within), se="HC0").table
    np.testing.assert_allclose(table.iloc[:, :3], expected.iloc[:, :3])
