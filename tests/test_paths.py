"""A model gives the same results whichever way its data reaches the solver."""

import re

import numpy as np
import pandas as pd
import pytest

import pylm
from pylm import anova, confint, drop1, lm, predict, summary
from pylm.sources.opening import open_data
from tests.paths import PATHS, routed

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")


def survey():
    random, n = np.random.default_rng(5), 90
    frame = pd.DataFrame({"x": random.normal(50, 9, n), "z": random.gamma(2, size=n), "k": np.arange(n) % 4})
    frame["g"] = random.choice(["b", "B", "c"], n)
    frame.loc[n - 2 :, "g"] = "a"  # the reference level, seen only in the last part
    frame["size"] = pd.Categorical(random.choice(["S", "M", "L"], n), ["S", "M", "L", "XL"], ordered=True)
    frame["flag"] = random.random(n) < 0.5
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n), unit="D")
    frame["gappy"] = np.where((np.arange(n) < 31) | (random.random(n) < 0.1), np.nan, random.normal(size=n))
    frame["y"] = frame.x / 9 + frame.k + random.normal(size=n)
    return frame


MODELS = [
    ("y ~ x + g", {}),
    ("y ~ . - gappy", {}),
    ("y ~ g * x + size + flag:z", {"weights": "k"}),
    ("log(y) ~ poly(x, 3) + scale(z) + factor(k)", {"subset": "z < median(z) + 1"}),
    ("y ~ I(x - mean(x)) + I((z - min(z))/sd(z)) + I(x + 1)", {}),
    ("y ~ ns(x, 3) + bs(z, df = 4) + cut(x, quantile(x, 0:3/3), include.lowest = TRUE)", {}),
    ("y ~ gappy + relevel(factor(g), 'c') + offset(z)", {"na_action": "na.exclude"}),
    ("y ~ 0 + interaction(flag, k) + as.numeric(size) + scale(log(x - min(x) + 1))", {"offset": "z/2"}),
    ("y ~ g:factor(k) + x", {"contrasts": {"g": "contr.helmert"}}),
    ("y ~ x + z", {"subset": "k == 1 & x > 55"}),
]


def without_call(result):
    return re.sub(r"Call:\n.*?\n\n", "", str(result), flags=re.DOTALL)


@pytest.mark.parametrize("path", PATHS[1:])
@pytest.mark.parametrize(("formula", "arguments"), MODELS)
def test_results_do_not_depend_on_the_path(formula, arguments, path, tmp_path, monkeypatch):
    frame = survey()
    reports = [summary, anova, drop1, pylm.logLik]
    numbers = [confint, pylm.residuals, pylm.fitted, pylm.cooks_distance, pylm.model_matrix]
    numbers.append(lambda fit: predict(fit, frame.iloc[40:50], interval="prediction"))
    plain = lm(formula, frame, **arguments)
    expected = [without_call(report(plain)) for report in reports], [result(plain) for result in numbers]

    fit = lm(formula, routed(path, frame, tmp_path, monkeypatch), **arguments)
    assert fit._data.problem.in_memory == (path == "large")
    assert [without_call(report(fit)) for report in reports] == expected[0]
    for result, wanted in zip(numbers, expected[1], strict=True):
        pd.testing.assert_frame_equal(pd.DataFrame(result(fit)), pd.DataFrame(wanted), rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("path", PATHS[1:])
def test_several_responses_and_selection(path, tmp_path, monkeypatch):
    frame = survey()

    def reports(data):
        chosen = pylm.step(lm("y ~ 1", data), "~ x + z + g + factor(k)", trace=0)
        return [
            without_call(found) for found in (summary(lm("cbind(y, z) ~ x + g", data)), chosen, chosen.anova)
        ]

    expected = reports(frame)
    assert reports(routed(path, frame, tmp_path, monkeypatch)) == expected


@pytest.mark.parametrize(
    ("formula", "n_passes"), [("y ~ x + z", 1), ("y ~ x + g", 2), ("I(1e4 * z + y) ~ x + z", 2)]
)
def test_a_fit_makes_no_more_passes_than_it_needs(formula, n_passes, tmp_path, monkeypatch):
    data = open_data(routed("dask", survey(), tmp_path, monkeypatch))
    data.samples(list("yxzg"))
    before, fit = data.n_passes, lm(formula, data)
    assert data.n_passes - before == n_passes
    assert pylm.sigma(fit) == pytest.approx(pylm.sigma(lm(formula, survey())), rel=1e-11)


@pytest.mark.parametrize("path", PATHS[2:])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"subset": "x < 0"}, "picks no rows"), ({"weights": "0 * x"}, "weights are zero")],
)
def test_parts_without_a_row_to_fit_are_refused(arguments, message, path, tmp_path, monkeypatch):
    with pytest.raises(pylm.PylmError, match=message):
        lm("y ~ x", routed(path, survey(), tmp_path, monkeypatch), **arguments)
