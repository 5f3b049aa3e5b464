"""Seeded data in both languages, and calls that are written once for the two."""

import re
import warnings

import numpy as np

import pylm
from tests.support import assert_numbers, printed, r, r_frame, r_printed


def seeded(seed, n, decimals=9, missing=0):
    """The variables `x`, `y`, `g` (two groups), `h` (three) and `k` (counts), alone and in the frame `d`."""
    d = r_frame(f"""
        set.seed({seed}); n <- {n}
        x <- rnorm(n, 1, 2); y <- round(x / 2 + rexp(n), {decimals}); x <- round(x, {decimals})
        g <- sample(rep_len(c("u", "v"), n)); h <- factor(sample(rep_len(c("lo", "mid", "high"), n)))
        k <- rbinom(n, 3, 0.4); x[sample(n, {missing})] <- NA; y[sample(n, {missing})] <- NA
        d <- data.frame(x, y, g, h, k)""")
    return {"d": d, **d}


def in_r(code):
    code = re.sub(r'"([^"]*~[^"]*)"|(?<=subset=)"([^"]*)"', lambda found: found[1] or found[2], code)
    code = re.sub(r'(?<=\w)\["(\w+)"\]', r"$\1", code).replace("[", "c(").replace("]", ")")
    code = code.replace("True", "TRUE").replace("False", "FALSE").replace("None", "NA")
    return code.replace("_=", "=").replace("_", ".")


def evaluated(code, variables=()):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pylm.PylmWarning)
        return eval(code, {**vars(pylm), "np": np, **dict(variables)})


def assert_same_print(code, variables=()):
    result = evaluated(code, variables)
    got, wanted = printed(result), r_printed(f"result <- {in_r(code)}")
    wanted = re.sub(r"(D\^. =) \S+e-1[67],", r"\1 0,", wanted)  # R's sum of steps misses zero
    assert got == wanted, f"{code}\n{got}\nR prints:\n{wanted}"
    return result


def assert_same_test(code, variables=(), rtol=1e-9):
    """The same printout, and the same numbers in each field."""
    result = assert_same_print(code, variables)
    for field in ("statistic", "parameter", "p_value", "estimate", "null_value", "conf_int"):
        value = getattr(result, field, None)
        if not r(f"is.null(result${in_r(field)})")[0]:
            assert_numbers(value, f"unname(result${in_r(field)})", rtol, zero=1e-14 * (field != "p_value"))
