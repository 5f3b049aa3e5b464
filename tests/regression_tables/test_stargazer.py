import re
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, PylmWarning, data, lm, stargazer
from pylm.sandwich import vcovHC
from tests.regression_tables.pages import cells, page
from tests.support import MODELS, assert_numbers, fit_both, fit_model, r, r_strings

CARS = data("mtcars")
SHORT, LONG = lm("mpg ~ wt", CARS), lm("mpg ~ wt + hp + factor(cyl)", CARS)
TABLE_TAGS = {"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td", "p", "strong", "em", "sup"}


def r_cells(table):
    """The cells for one of R's tables of coefficients."""
    r(f"s <- {table}; stars <- strrep('*', (s[, 4] < 0.1) + (s[, 4] < 0.05) + (s[, 4] < 0.01))")
    names = r_strings('sub("(Intercept)", "Constant", rownames(s), fixed = TRUE)')
    texts = r_strings('sprintf("%.6f%s (%.6f)", s[, 1], stars, s[, 2])')
    return {name: [text] for name, text in zip(names, texts, strict=True)}


@pytest.mark.parametrize("key", MODELS)
def test_numbers_are_those_of_rs_summary(key):
    fit = fit_model(key)
    expected = r_cells("coef(summary(fit))")
    r("s <- summary(fit); f <- s$fstatistic; p <- pf(f[1], f[2], f[3], lower.tail = FALSE)")
    statistics = {
        "Observations": "nobs(fit)",
        "R2": 'sprintf("%.6f", s$r.squared)',
        "Adjusted R2": 'sprintf("%.6f", s$adj.r.squared)',
        "Log Likelihood": 'sprintf("%.6f", logLik(fit))',
        "Akaike Inf. Crit.": 'sprintf("%.6f", AIC(fit))',
        "Bayesian Inf. Crit.": 'sprintf("%.6f", BIC(fit))',
        "Residual Std. Error": 'sprintf("%.6f (df = %d)", s$sigma, s$df[2])',
        "F Statistic": """sprintf("%.6f%s (df = %d; %d)", f[1],
            strrep("*", sum(p < c(0.1, 0.05, 0.01))), f[2], f[3])""",
    }
    expected |= {name: r_strings(code) for name, code in statistics.items()}
    expected |= {name: [""] for name in r_strings("names(which(is.na(coef(fit))))")}
    assert cells(fit, digits=6, keep_stat="all", notes_append=False) == expected


@pytest.mark.parametrize(
    "se",
    [
        lambda fit: "HC1",
        lambda fit: partial(vcovHC, type="HC1"),
        lambda fit: [vcovHC(fit, "HC1")],
        lambda fit: vcovHC(fit, "HC1").to_numpy(),
        lambda fit: np.sqrt(np.diag(vcovHC(fit, "HC1"))),
        lambda fit: [np.sqrt(vcovHC(fit, "HC1").apply(lambda column: column[column.name]))[::-1]],
    ],
    ids=["name", "function", "frame", "matrix", "array", "series"],
)
def test_stars_and_intervals_follow_the_errors_shown(se):
    fit = fit_both("mpg ~ wt + I(2 * wt) + hp + factor(cyl)", "mtcars")
    r('v <- sandwich::vcovHC(fit, "HC1")')
    expected = r_cells("lmtest::coeftest(fit, v)")
    shown = cells(fit, se=se(fit), digits=6)
    assert {name: shown[name] for name in expected} == expected
    assert shown["hp"][0].count("*") != cells(fit)["hp"][0].count("*")
    limits = stargazer(fit, se=se(fit), ci_level=0.9, intercept_bottom=False).table["(1)"][["lwr", "upr"]]
    assert_numbers(limits.dropna().to_numpy(), "unname(lmtest::coefci(fit, vcov. = v, level = 0.9))")


def test_errors_and_intervals_are_chosen_for_each_model():
    shown = cells(SHORT, SHORT, SHORT, se=[None, "HC3", None], ci=[False, False, True])
    assert shown["wt"] == ["-5.344*** (0.559)", "-5.344*** (0.738)", "-5.344*** (-6.486, -4.203)"]
    assert "HC3 standard errors in (2)" in page(SHORT, SHORT, se=[None, "HC3"]).text


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["wt", "hp", "factor(cyl)6", "factor(cyl)8", "Constant"]),
        ({"intercept_bottom": False, "omit": "cyl"}, ["Constant", "wt", "hp"]),
        ({"omit": ["factor(cyl)", "(Intercept)"]}, ["wt", "hp"]),
        ({"keep": "^(wt|Constant)$"}, ["wt", "Constant"]),
        ({"keep": [0, 1], "order": "hp"}, ["hp", "wt"]),
        ({"keep": ["wt", "hp", "Const"], "covariate_labels": [None, "Power"]}, ["wt", "Power", "Constant"]),
        ({"keep": "wt", "covariate_labels": {"wt": "Weight"}}, ["Weight"]),
        ({"keep": [], "keep_stat": ["adj_rsq", "n"]}, ["Observations", "Adjusted R2"]),
        (
            {"keep": [], "keep_stat": None, "omit_stat": ["f", "ser", "LL", "rsq"]},
            ["Observations", "Adjusted R2"],
        ),
        ({"keep": [], "keep_stat": "n", "add_lines": [["A", 1], ["B"]]}, ["A", "B", "Observations"]),
        ({"keep": [], "add_lines": {"A": ["No", "Yes"]}}, ["A"]),
    ],
)
def test_choice_of_rows(options, expected):
    assert list(cells([SHORT, LONG], **{"keep_stat": []} | options, notes_append=False)) == expected


@pytest.mark.parametrize(
    "models",
    [
        ["wt * hp", "wt * hp + qsec"],
        ["wt", "hp + wt"],
        ["wt + hp", "hp + wt + qsec"],
        ["wt + hp + am", "am + vs + hp + drat + wt"],
        ["wt - 1", "hp + am", "vs + am + qsec"],
    ],
)
def test_a_list_of_labels_falls_on_the_rows_that_it_does_in_r(models):
    fits = [fit_both(f"mpg ~ {terms}", "mtcars", f"m{number}") for number, terms in enumerate(models)]
    names = ", ".join(f"m{number}" for number in range(len(fits)))
    lines = r_strings(f'capture.output(stargazer::stargazer({names}, type = "text", report = "vc"))')
    shown = list(cells(fits, keep_stat=[], notes_append=False))
    assert shown == [word for line in lines if (word := line.partition(" ")[0]) in shown]


def test_a_pattern_that_matches_nothing_warns():
    with pytest.warns(PylmWarning, match="matches no coefficient"):
        stargazer(SHORT, omit="weight")


def test_headings():
    fits = SHORT, LONG, lm("log(qsec) ~ wt", CARS)
    assert page(*fits, column_labels=["A", "B"], column_separate=[1, 2], dep_var_labels="Miles").rows[:4] == [
        ["", *["Dependent variable:"] * 3],
        ["", "Miles", "Miles", "log(qsec)"],
        ["", "A", "B", "B"],
        ["", "(1)", "(2)", "(3)"],
    ]
    rows = page(*fits, dep_var_labels=list("xyz"), dep_var_caption="", model_numbers=False).rows
    assert [rows[0], rows[1][0]] == [["", "x", "y", "z"], "wt"]


@pytest.mark.parametrize(
    ("cutoffs", "cell", "note"),
    [
        ([0.05, 0.01, 0.001], "-0.023 (0.012)", "*p<0.05; **p<0.01; ***p<0.001"),
        ([None, 0.1], "-0.023** (0.012)", "**p<0.1"),
        (None, "-0.023 (0.012)", "Mine"),
    ],
)
def test_star_cutoffs(cutoffs, cell, note):
    shown = cells(LONG, star_cutoffs=cutoffs, notes="Mine")
    assert (shown["hp"], shown["Note:"]) == ([cell], [note])


@pytest.mark.parametrize(
    ("scale", "digits", "expected"),
    [
        (1e4, 3, "-0.001*** (0.0001)"),
        (1e5, 3, "-0.0001*** (0.00001)"),
        (1e12, 3, "-5.3e-12*** (5.6e-13)"),
        (100, 0, "-0.1*** (0.01)"),
        (1e-3, 1, "-5,344.5*** (559.1)"),
    ],
)
def test_small_numbers_never_look_like_zero(scale, digits, expected):
    assert cells(lm("mpg ~ wt", CARS.assign(wt=CARS.wt * scale)), digits=digits)["wt"] == [expected]


def test_unusual_fits():
    twins = pd.DataFrame(
        {"a": list("x1x1x1x1"), "a1": [3, 1, 4, 1, 5, 9, 2, 6], "y": [2, 7, 1, 8, 2, 8, 1, 9]}
    )
    fit = lm("y ~ 0 + a + a1", twins)
    assert stargazer(fit, se="HC0").table["(1)"]["Estimate"].equals(fit.coefficients)
    assert cells(lm("mpg ~ 1", CARS), lm("mpg ~ 0", CARS)).keys() >= {"R2"}
    assert cells(lm("mpg ~ 1", CARS), SHORT)["F Statistic"][0] == ""
    assert cells(lm("mpg ~ wt", CARS[:2]))["Constant"] == ["21.000 (NaN)"]
    assert cells(lm("mpg ~ wt", dd.from_pandas(CARS, 2)), se="HC1") == cells(SHORT, se="HC1")


AWKWARD = [
    "<i>a</i> &amp; b",
    "*a* _b_ `c` ~~d~~",
    "a | b \\| c \\",
    "[a](b) ![c](d) <e:f>",
    "$x^2$ 5% #1 {y}",
    "- 日本",
    "1. é",
    "# a",
]


def with_text(text):
    fit = lm("y ~ g", {"y": [1, 2, 4, 3], "g": pd.Categorical(["", "", text, text])})
    labels = dict.fromkeys(("title", "column_labels", "dep_var_labels", "notes"), text)
    return fit, labels | {"add_lines": [[text, text]]}


@pytest.mark.parametrize("type", ["html", "markdown"])
@pytest.mark.parametrize("text", AWKWARD)
def test_labels_stay_text(text, type):
    fit, options = with_text(text)
    shown = page(fit, type=type, **options)
    assert set(shown.tags) <= TABLE_TAGS
    assert (shown.tags.count("em"), shown.tags.count("strong")) == (1 + (type == "html"), 1)
    assert shown.text.count(text) == 7
    assert [text, text] in shown.rows


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a_b & 5% #1 $x {y}", r"a\_b \& 5\% \#1 \$x \{y\}"),
        (r"\a^b~c", r"\textbackslash{}a\textasciicircum{}b\textasciitilde{}c"),
        ("[0,1] * <|>", r"{[}0,1{]} {*} \textless{}\textbar{}\textgreater{}"),
        ("a--b\n\nc", "a-{}-b  c"),
    ],
)
def test_labels_stay_text_in_latex(text, expected):
    fit, options = with_text(text)
    assert str(stargazer(fit, **options)).count(expected) == 7


def test_every_format_has_the_same_cells():
    fits, options = (SHORT, LONG), {"no_space": True, "add_lines": ["Controls", "No", "Yes"]}
    expected = page(*fits, **options).rows[3:-1]
    markdown = page(*fits, type="markdown", **options).rows
    assert [[cell.replace("²", "2") for cell in row] for row in markdown] == [
        ["", "mpg (1)", "mpg (2)"],
        *expected,
    ]
    latex = [line for line in str(stargazer(*fits, **options)).splitlines() if " & " in line][3:-1]
    assert [re.sub(r"[$^{}]| \\\\$", "", line).split(" & ") for line in latex] == expected
    text = [
        line for line in str(stargazer(*fits, type="text", **options)).splitlines()[6:-2] if line[0] != "-"
    ]
    assert [line.split() for line in text] == [" ".join(row).split() for row in expected]


def test_notebooks_and_files(tmp_path):
    kinds = {"a.tex": "latex", "a.HTML": "html", "a.md": "markdown", "a.txt": "text", "a": "markdown"}
    result = stargazer(SHORT, type="markdown", title="é", out=[tmp_path / name for name in kinds])
    assert result._repr_html_() == str(stargazer(SHORT, type="html", title="é"))
    for name, type in kinds.items():
        assert (tmp_path / name).read_text("utf-8").endswith(f"{stargazer(SHORT, type=type, title='é')}\n")
    with pytest.raises(PylmError, match="no folder"):
        stargazer(SHORT, out=tmp_path / "absent" / "a.tex")


@pytest.mark.parametrize(
    ("fits", "options", "message"),
    [
        ([], {}, "at least one fit"),
        ([CARS, SHORT], {}, "one data frame alone"),
        ([3], {}, "not int"),
        ([lm("cbind(mpg, hp) ~ wt", CARS)], {}, "one response"),
        ([SHORT], {"type": "word"}, "'markdown'"),
        ([SHORT, LONG], {"se": ["HC1"]}, "each of the 2"),
        ([SHORT], {"se": "robust"}, "'HC1'"),
        ([SHORT], {"se": vcovHC(LONG)}, "has factor.*another model"),
        ([LONG], {"se": vcovHC(SHORT)}, "lacks hp.*another model"),
        ([SHORT], {"se": np.ones(3)}, "for 3 coefficients"),
        ([SHORT], {"se": -np.ones(2)}, "negative"),
        ([SHORT], {"se": True}, "square matrix"),
        ([SHORT], {"covariate_labels": list("abc")}, "has 3 labels"),
        ([SHORT], {"covariate_labels": {"Wt": "a"}}, "Did you mean 'wt'"),
        ([SHORT], {"column_labels": list("ab")}, "has 2 labels"),
        ([SHORT], {"column_separate": [2]}, "add up to 1"),
        ([SHORT], {"add_lines": [list("abc")]}, "at most 1"),
        ([SHORT], {"keep_stat": "wald"}, "'rsq'"),
        ([SHORT], {"star_cutoffs": [0.01, 0.05]}, "decrease"),
        ([SHORT], {"digits": -1}, "digits must"),
        ([SHORT], {"ci_level": 95}, "ci_level must"),
        ([SHORT], {"label": "a}b"}, "label takes"),
        ([SHORT], {"report": "vcx"}, "report is"),
        ([SHORT], {"font_size": "12pt"}, "'small'"),
        ([SHORT], {"p": np.full(2, 5)}, "above 1"),
        ([SHORT], {"p": vcovHC(SHORT)}, "a number for each"),
        ([SHORT], {"apply_coef": "exp"}, "np.exp"),
        ([SHORT], {"omit_labels": "A"}, "each of omit"),
        ([SHORT], {"median": True}, "does not apply to a table of models"),
        ([CARS], {"se": "HC1"}, "does not apply to the summary"),
        ([CARS], {"summary_stat": "mode"}, "'median'"),
        ([CARS.astype(str)], {}, "no column of numbers"),
        ([SHORT], {"out": 3}, "out must"),
    ],
)
def test_bad_input(fits, options, message):
    with pytest.raises(PylmError, match=message):
        stargazer(*fits, **options)
