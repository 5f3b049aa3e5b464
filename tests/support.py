"""Live R for the tests. Importing this fails, and so do they, if R or rpy2 is missing."""

import contextlib
import io

import numpy as np
import pandas as pd
from rpy2 import rinterface, robjects

from pylm import lm

robjects.r("""
    library(splines)
    options(width = 80, useFancyQuotes = "UTF-8", warn = -1)
    icuSetCollate(locale = "en_US")
""")


def r(code):
    """Run R code in the global environment."""
    return robjects.r(code)


def r_strings(code):
    return [None if item is rinterface.NA_Character else item for item in r(f"as.character({code})")]


def _doubles(code):
    values = np.array(r(f"as.double({code})"), dtype=float)
    return np.where(np.isnan(values), np.nan, values)  # R's NA makes NumPy warn


def r_numbers(code):
    """An array, or a Series or DataFrame if R's value has names."""
    r(f".value <- {{{code}}}; if (is.data.frame(.value)) .value <- as.matrix(as.data.frame(.value))")
    values = _doubles(".value")
    if not r("is.matrix(.value)")[0]:
        names = r_strings("names(.value)")
        return pd.Series(values, names) if names else values
    matrix = values.reshape(tuple(r("dim(.value)")), order="F")
    rows, columns = r_strings("rownames(.value)"), r_strings("colnames(.value)")
    return pd.DataFrame(matrix, rows or None, columns or None) if rows or columns else matrix


def _r_column(code):
    kind = r(f"class({code})[1]")[0]
    if kind in ("factor", "ordered"):
        return pd.Categorical(r_strings(code), r_strings(f"levels({code})"), kind == "ordered")
    if kind == "character":
        return pd.Series(r_strings(code)).array
    values = _doubles(code)
    if kind == "Date":
        return [None if pd.isna(day) else day.date() for day in pd.to_datetime(values, unit="D")]
    if kind == "POSIXct":
        return pd.to_datetime(values, unit="s")
    return (
        pd.array(values, dtype={"logical": "boolean", "integer": "Int64"}[kind])
        if kind != "numeric"
        else values
    )


def r_frame(code):
    """R's data frame in pandas, with R's row names as text."""
    r(f".frame <- as.data.frame({{{code}}})")
    names = r_strings("names(.frame)")
    columns = {name: _r_column(f".frame[[{number}]]") for number, name in enumerate(names, 1)}
    return pd.DataFrame(columns, index=r_strings("rownames(.frame)"))


def r_printed(code):
    """What R writes for `print(code)`, and whatever the code itself writes before that."""
    return "".join(f"{line}\n" for line in r(f"capture.output(print({{{code}}}))"))


def printed(value):
    """What Python writes for `print(value)`. A function is called first, and its output included."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        print(value() if isinstance(value, type(printed)) else value)
    return output.getvalue()


def assert_prints(value, code):
    assert printed(value) == r_printed(code)


def assert_numbers(value, code, rtol=1e-9, zero=0.0):
    """The same numbers, each to `rtol` of its own size, with R's labels where it has any.

    A number that is zero but for rounding has no digits to compare. Where a result has such
    numbers, `zero` gives the size below which both sides count as zero.
    """
    expected = r_numbers(code)
    for axis, labels in zip(("index", "columns"), getattr(expected, "axes", ()), strict=False):
        if not isinstance(labels, pd.RangeIndex):
            assert [str(label) for label in getattr(value, axis)] == list(labels)
    wanted = np.asarray(expected, dtype=float)
    got = np.asarray(value, dtype=float)
    assert got.size == wanted.size
    got = got.reshape(wanted.shape)
    both_zero = (np.abs(got) < zero) & (np.abs(wanted) < zero)
    np.testing.assert_allclose(np.where(both_zero, wanted, got), wanted, rtol=rtol, atol=0)


def fit_both(formula, data, name="fit", **arguments):
    """Fit in both languages to the frame that the R code `data` gives. R gets `d` and `name`."""
    d = r_frame(f"d <- as.data.frame({{{data}}})")
    written = {key.replace("_", "."): value for key, value in arguments.items()}
    if "contrasts" in written:
        pairs = (f'{variable} = "{choice}"' for variable, choice in written["contrasts"].items())
        written["contrasts"] = f"list({', '.join(pairs)})"
    r(f"{name} <- lm({formula}, data = d{''.join(f', {key} = {value}' for key, value in written.items())})")
    return lm(formula, d, **arguments)


# Models that between them have every feature that a method must handle: (formula, data, arguments).
MODELS = {
    "plain": ("mpg ~ wt + hp", "mtcars", {}),
    "factors": ("breaks ~ wool * tension", "warpbreaks", {}),
    "mixed": ("log(mpg) ~ poly(wt, 2) + factor(cyl) * hp", "mtcars", {}),
    "no intercept": ("mpg ~ 0 + factor(cyl) + wt", "mtcars", {}),
    "weights": ("mpg ~ wt + factor(gear)", "mtcars", {"weights": "1/disp"}),
    "zero weights": ("mpg ~ wt + hp", "mtcars", {"weights": "carb - 1"}),
    "offset": ("mpg ~ wt + qsec + offset(-hp/50)", "mtcars", {}),
    "aliased": ("mpg ~ wt + hp + I(wt + hp/100) + qsec", "mtcars", {}),
    "omitted": ("Ozone ~ Wind + Temp", "airquality", {"subset": "Month < 8"}),
    "excluded": ("Ozone ~ Wind + Temp", "airquality[1:60, ]", {"na_action": "na.exclude"}),
}


def fit_model(key, name="fit"):
    formula, data, arguments = MODELS[key]
    return fit_both(formula, data, name, **arguments)
