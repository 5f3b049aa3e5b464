"""Series and DataFrames that print as in R, whatever pandas does to them."""

import io
import pickle
import sys

import numpy as np
import pandas as pd
import pytest

from pylm import TukeyHSD, anova, aov, car, data, lm, summary
from pylm.printing.labelled import RMatrix, RVector, r_matrix, r_vector
from pylm.printing.layout import Grid, NamedVector, as_html, as_text
from pylm.printing.numbers import NA
from pylm.printing.tables import coefficient_table
from tests.support import assert_prints, r

V = r_vector([1.668163e-06, -2.5, NA], ["a", "(Intercept)", "c"])
M = r_matrix([[1.5, 2e-9], [-300.25, 4e-8]], ["r", "s"], ["x", "y"])
CASES = {
    "v": V,
    "exp(v / 100) + 1": np.exp(V / 100) + 1,
    "round(v, 2)": round(V, 2),
    "v[1:2]": V.iloc[:2],
    "v[0]": V.iloc[:0],
    "v[1:2] > 0": V.iloc[:2] > 0,
    "c(v, v)": pd.concat([V, V]),
    "cbind(p = v, q = 2 * v)": pd.concat({"p": V, "q": 2 * V}, axis=1),
    "m": pickle.loads(pickle.dumps(M)),
    "sqrt(abs(m))": np.sqrt(abs(M)),
    "round(m, 1)": M.round(1),
    "t(m)": M.T,
    "m[, 'y']": M["y"],
    "m['s', ]": M.loc["s"],
    "colSums(m)": M.sum(),
    "m > 1": M > 1,
    "m[0, ]": M.iloc[:0],
    "rbind(m, m)": pd.concat([M, M]),
    "(1:30) / 7": r_vector(np.arange(1, 31)) / 7,
    "c(100000L, 200000L)": r_vector([100_000, 200_000]),
    "matrix(1:24 / 2, 12)": r_matrix(np.arange(1, 25).reshape(2, 12).T / 2),
    "c(a = 'x', b = 'say \"y\"', c = NA)": RVector({"a": "x", "b": 'say "y"', "c": None}),
    "c('x', 'long')": r_vector(["x", "long"]),
    "c(a = TRUE, b = NA)": RVector({"a": True, "b": None}, dtype="boolean"),
    "c(a = 1.5, b = NA)": RVector({"a": 1.5, "b": None}, dtype="Float64"),
    "data.frame(n = c(1.5, 2), s = c('a', NA))": RMatrix({"n": [1.5, 2], "s": ["a", None]}, [1, 2]),
}


@pytest.mark.parametrize("code", CASES)
def test_prints_as_in_r(code):
    r("""v <- c(a = 1.668163e-06, `(Intercept)` = -2.5, c = NA)
         m <- rbind(r = c(x = 1.5, y = 2e-9), s = c(-300.25, 4e-8))""")
    assert_prints(CASES[code], code)


def test_attributes_outlast_arithmetic_but_not_slicing():
    m = M.copy()
    m.attrs = {"assign": [0, 1], "contrasts": {"g": "contr.sum", "factor(h)": "contr.poly"}, "_own": 1}
    r("""m <- structure(rbind(r = c(x = 1.5, y = 2e-9), s = c(-300.25, 4e-8)), assign = 0:1,
         contrasts = list(g = "contr.sum", `factor(h)` = "contr.poly"))""")
    for code, value in {"2 * m": 2 * m, "head(m, 1)": m.head(1), "m[, 1]": m["x"]}.items():
        assert_prints(value, code)
        assert value.attrs["_own"] == 1
    assert m.x.r == 1.5


def test_the_tables_of_results_have_rs_digits():
    fit = lm("mpg ~ wt + hp", data("mtcars"))
    r("fit <- lm(mpg ~ wt + hp, mtcars)")
    assert_prints(anova(fit).table, "as.matrix(anova(fit))")
    assert_prints(car.deltaMethod(fit, "hp/wt").table, "as.matrix(car::deltaMethod(fit, 'hp/wt'))")
    pairs = TukeyHSD(aov("weight ~ group", data("PlantGrowth")))["group"]
    assert_prints(pairs.round(4), "round(TukeyHSD(aov(weight ~ group, PlantGrowth))$group, 4)")


def test_rs_dollar():
    fit = aov("weight ~ group", data("PlantGrowth"))
    assert TukeyHSD(fit).group.equals(TukeyHSD(fit)["group"])
    assert_prints(anova(fit)["Pr(>F)"], "as.matrix(anova(lm(weight ~ group, PlantGrowth)))[, 5]")
    with pytest.raises(AttributeError, match="'r_sq' in full, as 'r_squared'"):
        _ = summary(lm("dist ~ speed", data("cars"))).r_sq
    assert not hasattr(fit, "nothing")


def test_html_has_rs_digits_and_escapes_labels():
    for value in (V.rename({"a": "<b>"}), M.rename({"r": "<b>"})):
        assert "e-0" in value._repr_html_()
        assert "&lt;b&gt;" in value._repr_html_()


def test_results_do_not_share_the_name_of_an_index():
    first = r_vector([1.0], ["a"])
    first.index.name = "changed"
    assert r_vector([1.0], ["a"]).index.name is None


def test_a_thousand_rows_print_whole():
    assert_prints(r_matrix(np.arange(2000.0).reshape(2, 1000).T), "matrix(0:1999, 1000)")


def test_long_results_show_their_ends():
    values = np.arange(200_000.0)
    labels = [str(at) for at in range(2000)]
    table = pd.DataFrame(values[:8000].reshape(-1, 4))
    for parts, note, last in [
        (RVector(values).printout(), "199960 of 200000 entries", "199999"),
        (r_vector(values).printout(), "199960 of 200000 entries", "199999"),
        (RMatrix(values.reshape(-1, 2)).printout(), "99960 of 100000 rows", "199999"),
        (RMatrix(values.reshape(400, 500)).printout(), "460 of 500 columns", "199999"),
        ([Grid(labels, ["x"], [labels])], "1960 of 2000 rows", "1999"),
        ([NamedVector(labels, labels)], "1960 of 2000 entries", "1999"),
        (coefficient_table(table), "1960 of 2000 rows", "7996"),
    ]:
        assert as_text(parts).count("\n") < 200
        for shown in (as_text(parts), as_html(parts)):
            assert note in shown
            assert last in shown


@pytest.mark.parametrize(("encoding", "quote", "name"), [("ascii", "'", r"gr\xf6"), ("cp1252", "‘", "grö")])
def test_a_summary_prints_on_any_console(encoding, quote, name, monkeypatch):
    result = summary(lm("mpg ~ grö", data("mtcars").rename(columns={"wt": "grö"})))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    print(result, flush=True)
    written = sys.stdout.buffer.getvalue().decode(encoding)
    assert f"0 {quote}***" in written
    assert name in written
