"""Data and comparisons that the tests of marginal means share."""

import numpy as np

from pylm.emmeans import emmeans
from tests.support import assert_prints, fit_both, r, r_numbers, r_strings

CARS = """transform(mtcars, c = factor(cyl), g = factor(gear), l = vs == 1, o = ordered(cyl),
    ch = c("b", "A-x", "c d", "e/f")[carb %% 4 + 1])"""
NESTED = """{
    set.seed(1); n <- c(6, 8, 10, 6, 10)
    x <- data.frame(a = rep(c("A", "A", "A", "B", "B"), n), b = rep(c("p", "q", "r", "s", "t"), n),
        k = factor(rep(c(1, 2, 3, 1, 2), n)), t = c("u", "v"), x = rnorm(40), y = rnorm(40))
    transform(x, s = paste(b, t), same = a, z = as.numeric(a == "A"))[-c(1, 3, 40), ]
}"""


def both_means(formula, frame, specs):
    means = emmeans(fit_both(formula, frame), specs)
    r(f"e <- E({specs})")
    return means


def assert_same(result, code, rtol_of_rest=1e-8):
    """The same printout, columns, labels and numbers as R's summary of `code`."""
    r(f".s <- S({code})")
    assert_prints(result, ".s")
    table = result.table
    if table["df"].isna().all():  # R then calls the statistics asymptotic, and so does only pylm's printout
        r('names(.s) <- sub("z.ratio", "t.ratio", names(.s))')
    assert list(table) == r_strings("names(.s)")
    for name, column in table.items():
        if column.dtype.kind in "fb":
            # R's studentised range is good to about 1e-8, and its quantile to about 1e-4.
            is_tukey = r('any(grepl("tukey|dunnettx", attr(.s, "mesg")))')[0]
            atol = {"p.value": 1e-7, "lower.CL": 1e-4, "upper.CL": 1e-4}.get(name, 0) * is_tukey
            rtol = 1e-4 if is_tukey and name.startswith("asymp") else rtol_of_rest
            np.testing.assert_allclose(column, r_numbers(f'N(.s[["{name}"]])'), rtol=rtol, atol=atol + 1e-12)
        else:
            assert list(column) == r_strings(f'.s[["{name}"]]')
