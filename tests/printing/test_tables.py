"""Generated vectors, matrices and tables, printed as R does."""

import random

import numpy as np
import pandas as pd
import pytest

from pylm.printing.layout import Grid, NamedVector, Printable, as_html, as_text, number_grid, number_vector
from pylm.printing.names import abbreviated, syntactic_names
from pylm.printing.numbers import NA
from pylm.printing.objects import frame_grid, lower_triangle, symbolic_triangle, value_parts
from pylm.printing.tables import anova_table, coefficient_table
from tests.printing.test_numbers import generated, to_r
from tests.support import r, robjects

NAMES = [
    "x",
    "(Intercept)",
    "größe",
    "体重",
    "e\u0301",
    "a\\b",
    "a\tb",
    "poly(a_long_name, 2)1:groupTreated",
    "",
]


def names(rng, size):
    return [f"{name}{number}" for number, name in enumerate(rng.choice(NAMES, size))]


def send(frame):
    """Make the frame R's matrix `m`."""
    labels = r("list")(robjects.StrVector(list(frame.index)), robjects.StrVector(list(frame.columns)))
    values = to_r(frame.to_numpy().ravel(order="F"))
    robjects.globalenv["m"] = r("matrix")(values, len(frame), dimnames=labels)


def assert_same(parts, code):
    assert as_text(parts) == "\n".join(r(f"capture.output({code})"))


def random_frame(rng, columns):
    n_rows = rng.integers(1, 6)
    return pd.DataFrame({name: generated(rng, n_rows) for name in columns}, names(rng, n_rows))


def p_values(rng, size):
    values = 10 ** -(rng.random(size) * rng.choice([1, 5, 20]))
    return np.where(rng.random(size) < 0.15, rng.choice([0, 1, 0.05, 0.1, NA, np.nan], size), values)


@pytest.mark.parametrize("digits", [3, 7])
@pytest.mark.parametrize("seed", range(8))
def test_vectors_and_matrices(seed, digits):
    rng = np.random.default_rng([seed, digits])
    frame = random_frame(rng, names(rng, rng.integers(2, 14)))
    send(frame)
    row = frame.iloc[0]
    assert_same([number_grid(frame.index, frame.columns, frame, digits)], f"print(m, digits = {digits})")
    assert_same([number_vector(row.index, row, digits)], f"print(m[1, ], digits = {digits})")
    assert_same(value_parts(frame.to_numpy().ravel(order="F"), digits), f"print(c(m), digits = {digits})")
    assert_same([frame_grid(frame, digits)], f"print(as.data.frame(m), digits = {digits})")


@pytest.mark.parametrize("digits", [2, 4, 5, 7])
@pytest.mark.parametrize("seed", range(12))
def test_coefficient_tables(seed, digits):
    rng = np.random.default_rng([seed, digits])
    frame = random_frame(rng, ["Estimate", "Std. Error", "tz"[seed % 2] + " value"])
    frame["Pr(>|t|)"] = p_values(rng, len(frame))
    send(frame)
    stars = bool(seed % 4)
    code = f"printCoefmat(m, digits = {digits}, signif.stars = {str(stars).upper()})"
    assert_same(coefficient_table(frame, digits, signif_stars=stars), code)


ANOVA_COLUMNS = [
    ["Df", "Sum Sq", "Mean Sq", "F value", "Pr(>F)"],
    ["Res.Df", "RSS", "Df", "Sum of Sq", "F", "Pr(>F)"],
    ["Df", "Sum of Sq", "RSS", "AIC"],
    ["Df", "Sum of Sq", "RSS", "Cp", "Pr(>Chi)"],
    ["#Df", "LogLik", "Df", "Chisq", "Pr(>Chisq)"],
    ["Df", "Pillai", "approx F", "num Df", "den Df", "Pr(>F)"],
    ["Df", "Deviance", "Resid. Df", "Resid. Dev", "Rao", "Pr(>Chi)"],
    ["Df", "Deviance", "AIC", "LRT", "Pr(>Chi)"],
    ["Df", "Deviance", "AIC", "scaled dev.", "Pr(>Chi)"],
    ["LR Chisq", "Df", "Pr(>Chisq)"],
    ["Df", "Deviance", "Cp", "F value", "Pr(>F)"],
    ["Resid. Df", "Resid. Dev", "Df", "Deviance", "F", "P(>|Chi|)"],
]


@pytest.mark.parametrize("digits", [3, 5, 7])
@pytest.mark.parametrize("seed", range(24))
def test_anova_tables(seed, digits):
    rng = np.random.default_rng([seed, digits])
    frame = random_frame(rng, ANOVA_COLUMNS[seed % len(ANOVA_COLUMNS)])
    for name in frame:
        if name.startswith(("Pr(", "P(")):
            frame[name] = p_values(rng, len(frame))
        elif name.endswith("Df"):
            frame[name] = rng.choice([1, 2, -3, 28, 123456, NA], len(frame))
    send(frame)
    code = f"print(structure(as.data.frame(m), class = c('anova', 'data.frame')), digits = {digits})"
    assert_same(anova_table(frame, digits), code)


@pytest.mark.parametrize("seed", range(15))
def test_correlation_triangles(seed):
    rng = np.random.default_rng(seed)
    labels = names(rng, rng.integers(2, 25))
    correlations = np.corrcoef(rng.normal(size=(len(labels), 4)))
    correlations[0, 1] = correlations[1, 0] = rng.choice([0.3, -0.95, 0, 0.9999999, -1, 0.99999, 0.999])
    np.fill_diagonal(correlations, 1)
    send(pd.DataFrame(correlations, labels, labels))
    assert_same(symbolic_triangle(labels, correlations), "print(symnum(m, abbr.colnames = NULL))")
    r("cells <- format(round(m, 2), nsmall = 2, digits = 4); cells[!lower.tri(cells)] <- ''")
    assert_same(
        [lower_triangle(labels, correlations, 4)], "print(cells[-1, -ncol(m), drop = FALSE], quote = FALSE)"
    )


WORDS = [
    "Sepal.Length",
    "international",
    "(Intercept)",
    "aeiou",
    "GDP",
    "per",
    "I(x^2)",
    "factor(cyl)6",
    "a",
    "A1",
]


@pytest.mark.parametrize("length", [1, 4, 8])
def test_abbreviated(length):
    rng = random.Random(length)
    for _ in range(60):
        labels = [rng.choice(" :_").join(rng.choices(WORDS, k=rng.randint(1, 3))) for _ in range(5)]
        assert abbreviated(labels, length) == list(r("abbreviate")(robjects.StrVector(labels), length))


def test_syntactic_names():
    labels = ["a b", "a.b", "a-b", "größe", "x_1", "dfb.I(x^2)", "a.b.1"]
    assert syntactic_names(labels) == list(r("make.names")(robjects.StrVector(labels), unique=True))


def test_html_keeps_users_text_as_text():
    markup = "<b>&"

    class Result(Printable):
        def printout(self):
            return [markup, NamedVector([markup], [markup]), Grid([markup], [markup], [[markup]])]

    page = Result()._repr_html_()
    assert page == as_html(Result().printout())
    assert page.count("&lt;b&gt;&amp;") == 6
    assert "<b>" not in page
