import pickle

import numpy as np
import pandas as pd
import pytest

import pylm
from pylm import PylmError, aov, car, summary, update
from tests.paths import PATHS, routed
from tests.support import assert_numbers, assert_prints, printed, r, r_frame

WITHIN = """transform(expand.grid(a = gl(2, 1), b = gl(3, 1, ordered = TRUE), s = gl(8, 1)),
    g = gl(2, 24), y = sin((1:48)^2) + cos(as.numeric(s)),
    x = cos(3 * (1:48)^1.5), t = c(1, 2, 4, 7, 8, 9))"""
GAPS = f"within({WITHIN}, {{y[c(2, 9, 30)] <- NA}})"


def both(formula, frame, **arguments):
    d = r_frame(f"d <- {frame}")
    r(f"fit <- aov({formula}, data = d{''.join(f', {key} = {value}' for key, value in arguments.items())})")
    return aov(formula, d, **arguments)


@pytest.mark.parametrize(
    ("formula", "frame", "arguments"),
    [
        ("log(yield) ~ N * P * K + Error(block)", "npk", {}),
        ("log(Y) ~ N * V + Error(B/V)", "MASS::oats", {}),
        ("y ~ g * a * b + Error(s/(a * b))", WITHIN, {}),
        ("y ~ Error(s/a) + x + g * a", WITHIN, {}),
        ("y ~ g * a + Error(s + b)", WITHIN, {}),
        ("y ~ g + a + Error(s * b)", WITHIN, {}),
        ("y ~ g * t + Error(s/t)", WITHIN, {}),
        ("y ~ a + Error(s:t)", WITHIN, {}),
        ("y ~ a + Error(g/s)", WITHIN, {}),
        ("y ~ 0 + a + Error(s)", WITHIN, {}),
        ("y ~ Error(s)", WITHIN, {}),
        ("y ~ s + a + Error(s)", WITHIN, {}),
        ("y ~ a + Error(1)", WITHIN, {}),
        ("y ~ b + Error(factor(as.numeric(s) %% 3) + (t > 4))", WITHIN, {}),
        ("y ~ g * a * b + Error(s/(a * b))", WITHIN, {"subset": "-c(1, 8, 9, 40)"}),
        ("y ~ x + a + Error(s + b)", WITHIN, {"subset": "x > -0.8"}),
        ("y ~ g * b + Error(s/b)", GAPS, {}),
        ("cbind(y, z = exp(x) / 50) ~ g * a + Error(s)", WITHIN, {}),
        ("log(yield) ~ N + Error(`my b`/N)", "cbind(npk, `my b` = npk$block)", {}),
    ],
)
def test_printouts(formula, frame, arguments):
    fit = both(formula, frame, **arguments)
    assert_prints(summary(fit), "summary(fit)")
    assert_prints(fit, "fit")


def test_numbers():
    fit = both("y ~ x + g * b + Error(s/b)", GAPS)
    found = summary(fit)
    assert list(found) == ["s", "s:b", "Within"]
    assert found["Error: s:b"] is found[1]
    for name in found:
        assert_numbers(
            found.table.loc[name],
            f"x <- summary(fit)[['Error: {name}']][[1]]; rownames(x) <- trimws(rownames(x)); x",
        )
        assert_numbers(fit[name].coefficients, f"coef(fit)[['{name}']]")


def test_split():
    found = summary(both("y ~ g * b + Error(s/b)", WITHIN), split={"b": {"L": 0, "Q": 1}})
    assert_prints(found, "summary(fit, split = list(b = list(L = 1, Q = 2)))")


def test_what_r_drops_or_refuses():
    """R ignores an offset, drops columns in small units, and fails if only the strata have gaps."""
    d = r_frame(f"d <- within({WITHIN}, s[5] <- NA)")
    found = summary(aov("y ~ I(x / 1e6) + a + offset(t) + Error(s)", d)).table
    r("wanted <- summary(aov(y - t ~ x + a + Error(s), na.omit(d)))")
    assert_numbers(found["Sum Sq"], "unname(unlist(lapply(wanted, function(own) own[[1]][, 2])))")


def test_rounding_errors_are_not_tested():
    found = summary(aov("log(as.numeric(s) + 0.1) ~ x + Error(s)", r_frame(WITHIN)))["Within"]
    assert found["Sum Sq"].tolist() == [0, 0]
    assert found["Pr(>F)"].isna().all()


def test_update_and_pickle():
    fit = both("y ~ a + Error(s)", WITHIN)
    assert_prints(pickle.loads(pickle.dumps(fit)), "fit")
    assert_prints(summary(update(fit, ". ~ . + g")), "summary(aov(y ~ a + g + Error(s), d))")
    assert_prints(summary(update(fit, subset="t < 9")), "summary(aov(y ~ a + Error(s), d, subset = t < 9))")
    plain = update(fit, ". ~ . - Error(s)")
    assert_prints(summary(plain), "summary(aov(y ~ a, d))")
    assert_prints(summary(update(plain, ". ~ . + Error(s)")), "summary(fit)")


@pytest.mark.parametrize("path", PATHS[1:])
def test_data_in_parts(path, tmp_path, monkeypatch):
    formula, d = "y ~ x + g * b + Error(s/b)", r_frame(GAPS)
    wanted = printed(summary(aov(formula, d)))
    assert printed(summary(aov(formula, routed(path, d, tmp_path, monkeypatch)))) == wanted


def test_thousands_of_subjects():
    s, a, b = np.indices((3000, 2, 3)).reshape(3, -1)
    y = np.random.default_rng(0).normal(size=len(s))
    d = pd.DataFrame({"s": s, "a": a, "b": b}).astype(str).assign(y=y)
    found = summary(aov("y ~ a * b + Error(s/(a * b))", d))
    changes = np.diff(y.reshape(3000, 2, 3).mean(axis=2))
    assert found["s:a"]["F value"]["a"] == pytest.approx(3000 * changes.mean() ** 2 / changes.var(ddof=1))
    assert found["s:a:b"]["Df"].tolist() == [2, 5998]


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("y ~ a + Error(as.numeric(s))", {}, r"write factor\(as.numeric"),
        ("y ~ a + Error(s) + Error(b)", {}, "takes one Error"),
        ("y ~ a + Error()", {}, "takes one Error"),
        ("y ~ a * Error(s)", {}, "term of its own"),
        ("y ~ a + Error(ss)", {}, "Unknown name 'ss'"),
        ("y ~ a + Error(s)", {"weights": "t"}, "weights are not supported"),
    ],
)
def test_refusals(formula, arguments, message):
    with pytest.raises(PylmError, match=message):
        aov(formula, r_frame(WITHIN), **arguments)


@pytest.mark.parametrize(
    "function", [pylm.TukeyHSD, pylm.model_tables, pylm.coef, pylm.anova, pylm.residuals, car.Anova]
)
def test_other_functions_name_the_way_out(function):
    with pytest.raises(PylmError, match=r"Error\(\) strata\. Its tests are in summary"):
        function(both("y ~ a + Error(s)", WITHIN))
