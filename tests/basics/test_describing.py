"""Summaries, tables, correlations and codings beside R's."""

import itertools

import numpy as np
import pandas as pd
import pytest

import pylm
from pylm import PylmError
from pylm.basics.summaries import summarise_data
from tests.basics.both import assert_same_print, evaluated, in_r, seeded
from tests.support import assert_numbers, assert_prints, r, r_frame

MIXED = """data.frame(
    n = c(1e5, 2.5e6, NA, 7), s = c("a", "b", "a", NA), l = c(TRUE, NA, FALSE, TRUE), yes = TRUE,
    f = factor(c("x", NA, "体", "x")), t = as.Date("2024-01-01") + c(0, 9, NA, 300), none = NA_real_,
    p = as.POSIXct("2024-01-01 10:00", tz = "UTC") + c(0, 9.5, 4e4, 3e6), big = c(1, Inf, 2, 3),
    a_very_long_name_for_a_column = c(1e-9, 1.23456, 200, 5))"""


@pytest.mark.parametrize(
    "code",
    [
        MIXED,
        "mtcars",
        "iris[0, ]",
        "airquality",
        "MASS::Cars93",
        "MASS::Boston",
        "state.x77",
        "esoph",
        "longley",
    ],
)
def test_summaries(code):
    d = r_frame(f"d <- as.data.frame({code})")
    assert_prints(summarise_data(d), "summary(d)")
    assert_prints(summarise_data(d, maxsum=3, digits=6), "summary(d, maxsum = 3, digits = 6)")
    for number, name in enumerate(d if len(d) else [], 1):
        assert_prints(summarise_data(d[name]), f"summary(d[[{number}]])")


@pytest.mark.parametrize("seed", range(3))
def test_summaries_of_numbers_of_any_size(seed):
    d = r_frame(f"""set.seed({seed}); d <- as.data.frame(replicate(40,
        round(rnorm({seed + 6}, sample(0:3, 1)), sample(1:5, 1)) * 10^sample(-6:9, 1)))""")
    assert_prints(summarise_data(d), "summary(d)")
    for name in d:
        assert_prints(summarise_data(d[name]), f"summary(d${name})")


@pytest.mark.parametrize(
    "code", ["carData::Chile$statusquo", "c(1e-9, 3e-8, NA, 5e-7)", "c(-Inf, 1, 2, 3, Inf)", "numeric()"]
)
def test_summaries_with_gaps(code):
    d = r_frame(f"d <- data.frame(x = {code})")
    assert_prints(summarise_data(d), "summary(d)")
    assert_prints(summarise_data(d["x"]), "summary(d$x)")


@pytest.mark.parametrize("digits", [3, 15])
def test_a_frames_summary_rounds_twice(digits):
    assert_prints(
        summarise_data(r_frame("d <- MASS::Boston[1]"), digits=digits), f"summary(d, digits = {digits})"
    )


def test_a_missing_value_does_not_turn_tiny_numbers_to_zeros():
    assert "2.0e-12" in str(summarise_data([1e-12, 2e-12, 3e-12, None]))


def test_the_summary_of_a_table_with_a_large_statistic():
    d = r_frame("d <- carData::TitanicSurvival[c(1, 4)]")
    assert_prints(summarise_data(pylm.table(d)), "summary(table(d))")


@pytest.mark.parametrize("name", ["morley", "OrchardSprays[1:3]"])
def test_balanced_factors_have_no_correlation(name):
    d = r_frame(name)
    assert_prints(pylm.cor(d), f"cor({name})")
    assert_prints(pylm.cov(d), f"cov({name})")


def test_the_options_and_numbers_of_a_summary():
    variables = seeded(1, 14, 2, 2)
    for code in (*(f"x, quantile_type={type}" for type in range(1, 10)), "x, digits=2", "h, maxsum=2"):
        assert_numbers(assert_same_print(f"summary({code})", variables), "c(result)")
    assert_numbers(summarise_data(variables["d"]).table[["x", "y"]], "sapply(d[1:2], summary)")
    assert_prints(summarise_data(np.arange(6).reshape(2, 3).T), "summary(matrix(0:5, 3))")
    durations = pd.to_timedelta([9, 31, 260, None], unit="D")
    r("w <- as.difftime(c(9, 31, 260, NA), units = 'days')")
    assert_prints(summarise_data(durations), "summary(w)")
    assert_prints(summarise_data({"w": durations}), "summary(data.frame(w))")


@pytest.mark.parametrize(
    "code",
    [
        *("table(g)", 'table(d["h"])', "table(g, h)", 'table(d["h"], d["k"])', "table(g, x)", "table(y)"),
        *('table(x, useNA="ifany")', 'table(x, h, useNA="always")', "table(k, exclude=[0, 1])"),
        *("table(x, exclude=1)", "table(x, exclude=[1, None])", 'table(h, g, exclude="lo")'),
        *('table(g, k, dnn=["long title", "b"])', "table(first=h, second=g)", "table(k > 1)"),
        *(
            "table(h) / 7",
            "table(h, k) / 7",
            "table(h, k) * 2.5",
            "summary(table(g, h))",
            "summary(table(g))",
        ),
    ],
)
def test_tables(code):
    assert_same_print(code, seeded(1, 70, 1, 4))


def test_a_table_of_a_frame_keeps_unused_levels():
    assert_prints(pylm.table(r_frame("warpbreaks[1:20, 2:3]")), "table(warpbreaks[1:20, 2:3])")


@pytest.mark.parametrize("method", ["pearson", "kendall", "spearman"])
def test_correlations(method):
    variables = seeded(2, 15, 0, 2)
    variables["m"] = r_frame("m <- cbind(d[c('x', 'y', 'k')], one = 0.1, big = k > 1)")
    uses = ("everything", "complete.obs", "na.or.complete", "pairwise")
    for name, use, given in itertools.product(("cor", "cov"), uses, ("m", "m, k", "y, m", "x, y")):
        if not (name == "cov" and use == "pairwise" and method != "pearson"):
            code = f'{name}({given}, use="{use}", method="{method}")'
            assert_numbers(evaluated(code, variables), in_r(code), zero=1e-15)
    assert_same_print(f'cor(m, method="{method}")', variables)


def test_codings():
    variables = seeded(1, 9)
    for name, n in itertools.product(("treatment", "sum", "helmert", "SAS"), ("2", "11", '["b", "a", "c"]')):
        assert_same_print(f"contr_{name}({n})")
        assert_same_print(f"contr_{name}({n}, contrasts=False)")
    for code in ("contr_treatment(4, base=3)", "contrasts(h)", "contrasts(x > 1)", "contr_poly(4)"):
        assert_same_print(code, variables)
    for code in ("contr_poly(7)", "contr_poly(3, scores=[1, 2, 5])", "contr_poly(4, contrasts=False)"):
        assert_numbers(evaluated(code), in_r(code), zero=1e-15)
    assert_prints(pylm.contrasts(r_frame("esoph")["alcgp"]), "contrasts(esoph$alcgp)")


def test_a_coding_goes_into_a_model():
    cars = pylm.data("warpbreaks")
    for name, coding in {"contr.sum": pylm.contr_sum(3), "contr.poly": pylm.contr_poly(3)}.items():
        fit = pylm.lm("breaks ~ tension", cars, contrasts={"tension": coding})
        assert_numbers(
            fit.coef, f"coef(lm(breaks ~ tension, warpbreaks, contrasts = list(tension = {name}(3))))"
        )


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("summary(object())", "takes a fit, a data frame"),
        ("summary(x, quantile_type=10)", "from 1 to 9"),
        ("table(g, h, k)", "one variable or two"),
        ("table(g, h[:3])", "same length"),
        ("cor(d)", "Column 'g' must hold numbers"),
        ("cor(x)", "both x and y"),
        ('cor(x, y, use="all.obs")', "complete.obs"),
        ("cor(x, y[::-1])", "different orders"),
        ("contrasts(x)", "only to factors"),
        ("contr_sum(1)", "2 or more"),
        ("contr_sum(g)", "repeats a level"),
    ],
)
def test_refusals(code, message):
    with pytest.raises(PylmError, match=message):
        evaluated(code, seeded(1, 12, 1, 1))
