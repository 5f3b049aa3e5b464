import io
import os

import numpy as np
import pandas as pd
import polars as pl
import pytest
from rpy2 import robjects

from pylm import PylmError, aov, data, lm, predict, readRDS, residuals, saveRDS, termplot, update
from pylm.r import to_r
from tests.paths import PATHS, routed
from tests.r.cases import CASES, sample
from tests.support import MODELS, assert_numbers, fit_both, printed, r, r_frame, r_strings

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")
CARS = """transform(mtcars, g = c("b", "A", "a", "B"), o = ordered(gear), f = factor(cyl), flag = am == 1,
                    day = as.Date("2020-01-01") + round(disp))"""


@pytest.fixture
def stored(tmp_path):
    """Saves an object, has R read it as `saved`, and gives what pylm reads."""

    def store(value):
        saveRDS(value, tmp_path / "saved.rds")
        r(f"saved <- readRDS('{tmp_path}/saved.rds')")
        return readRDS(tmp_path / "saved.rds")

    return store


def assert_same_in_r(code, model="fit"):
    """R gets the same from the saved fit as from its own."""
    verdict = r_strings(f"all.equal((\\(m) {code})({model}), (\\(m) {code})(saved), tolerance = 1e-8)")
    assert verdict == ["TRUE"], code


IN_R = [
    "capture.output(print(m), print(summary(m)), print(anova(m)))",
    "unname(m[c('coefficients', 'residuals', 'fitted.values', 'rank', 'assign', 'xlevels', 'na.action')])",
    "lapply(c('variables', 'factors', 'term.labels', 'order', 'offset', 'dataClasses'), attr, x = m$terms)",
    "list(vcov(m), model.matrix(m), m$qr$pivot, m$effects[seq_len(m$rank)]^2, sort(names(m)))",
    "predict(m, d[c(1, 3, 4, 20), ], se.fit = TRUE, interval = 'confidence')",
    "list(influence.measures(m)$infmat, rstudent(m), residuals(m, 'partial'), drop1(m), logLik(m))",
]
MORE_MODELS = {
    "bases": ("mpg ~ poly(wt, 3) + ns(hp, 3) + bs(disp, df = 5) + scale(qsec) + ns(drat)", CARS, {}),
    "two variables": ("mpg ~ poly(wt, hp, degree = 2) + poly(qsec, 2, raw = TRUE)", CARS, {"subset": "-2"}),
    "kinds": ("mpg ~ g:o + flag + day + wt:hp", CARS, {"offset": "qsec/10"}),
    "contrasts": ("mpg ~ f * flag + g", CARS, {"contrasts": {"f": "contr.sum", "g": "contr.helmert"}}),
    "unused level": ("mpg ~ g + o", CARS, {"subset": "gear < 5"}),
    "mean only": ("mpg ~ 1", CARS, {}),
}


@pytest.mark.parametrize("key", [*MODELS, *MORE_MODELS])
def test_r_cannot_tell_it_from_its_own(stored, key):
    formula, frame, arguments = (MODELS | MORE_MODELS)[key]
    stored(fit_both(formula, frame, **arguments))
    r("saved$call$data <- quote(d)")
    for code in IN_R:
        assert_same_in_r(code)


@pytest.mark.parametrize("formula", ["cbind(mpg, log(hp)) ~ wt + f", "mpg ~ 0", "scale(mpg) ~ 0 + wt"])
@pytest.mark.parametrize("function", [lm, aov])
def test_other_shapes(stored, formula, function):
    d = r_frame(f"d <- {CARS}")
    stored(function(formula, d))
    r(f"fit <- {function.__name__}({formula}, data = d)")
    assert_same_in_r("list(class(m), unname(c(coef(m))), m$df.residual, c(predict(m, d[1:3, ])))")
    if "cbind" in formula:
        assert_same_in_r("capture.output(print(m), print(summary(m)), print(anova(m)))")


def test_other_packages_take_it(stored):
    d = r_frame(f"d <- {CARS}")
    stored(aov("mpg ~ f * flag", d))
    r("fit <- aov(mpg ~ f * flag, data = d)")
    for code in ("TukeyHSD(m, 'f')$f", "car::Anova(m)", "sandwich::vcovHC(m)", "coef(update(m, . ~ f))"):
        assert_same_in_r(code)


@pytest.mark.parametrize("case", CASES)
def test_it_comes_back(stored, case):
    fit = CASES[case]()
    back = stored(fit)
    again = stored(back)
    for own in (back, again):
        assert type(own) is type(fit)
        assert printed(own) + printed(own.summary()) == printed(fit) + printed(fit.summary())
        assert residuals(own).index.equals(residuals(fit).index)
        np.testing.assert_allclose(residuals(own), residuals(fit), atol=1e-10)
    robjects.globalenv["fit"] = to_r(fit)
    assert_same_in_r("list(coef(m), c(deviance(m)), unname(hatvalues(m)), unname(model.matrix(m)))")


@pytest.mark.parametrize(
    "terms",
    [
        "I(wt - mean(wt)) + I((hp > median(hp)) * sd(disp)) + I(day > mean(day))",
        "I(scale(wt)^2) + log(scale(hp, center = FALSE)) + poly(disp, 2)[, 2]",
        "cut(wt, 3) + cut(hp, quantile(hp), include.lowest = TRUE, labels = FALSE)",
        'factor(cyl, labels = c("few", "some", "many")) + as.numeric(factor(g))',
        'relevel(factor(gear), "4") + C(f, sum) + C(o, poly, 1):wt',
        "as.numeric(interaction(g, am, drop = TRUE)) + addNA(factor(ifelse(cyl > 6, NA, cyl)))",
        "I(wt^k) + ns(hp, knots = knots) + I(g %in% chosen) + poly(disp, k) + I(qsec^settings$power)",
        "f + as.numeric(f):hp",
        "polym(wt, hp, degree = 2) + poly(qsec, drat, degree = 1, raw = TRUE)",
    ],
)
def test_what_was_learned_is_kept(stored, terms):
    """R's own fits get most of these wrong on new rows."""
    d = r_frame(f"d <- {CARS}")
    env = {"k": 2, "knots": [100, 200], "chosen": ["a", "B"], "settings": {"power": -1}}
    subset = "cyl > 4" if "as.numeric(f)" in terms else None
    fit = lm(f"mpg ~ {terms}", d, subset, offset="k * (drat - mean(drat))", env=env)
    back, rows = stored(fit), ["Valiant", "Duster 360"]
    expected = fit.fitted_values[rows]
    np.testing.assert_allclose(predict(back, d.loc[rows]), expected, rtol=1e-9)
    assert_numbers(expected, "predict(saved, d[c('Valiant', 'Duster 360'), ])")
    assert_numbers(expected[:1], "predict(saved, d['Valiant', ])")
    assert back.call == fit.call


def test_prediction_intervals_keep_their_weights(stored):
    fit = lm("y ~ x", sample(), weights="(w / mean(w))^k", env={"k": 2})
    for back in (stored(fit), stored(stored(fit))):
        np.testing.assert_allclose(
            *(predict(own, sample()[:3], interval="prediction") for own in (back, fit))
        )


def test_new_levels_and_arrays_are_still_refused(stored):
    d = sample()
    with pytest.raises(PylmError, match="new level"):
        predict(stored(lm("y ~ factor(g)", d)), {"g": ["z"]})
    x = d.gap  # has the name of a column
    with pytest.raises(PylmError, match="given as an array"):
        predict(stored(lm("y ~ x", d, offset=x)), d)


def test_the_columns_behind_the_terms_come_back(stored):
    fit = lm("mpg ~ log(wt) + poly(hp, 2)", data("mtcars"))
    back = stored(fit)
    assert printed(update(back, ". ~ . + wt").summary()) == printed(update(fit, ". ~ . + wt").summary())
    assert printed(termplot(back, plot=False)) == printed(termplot(fit, plot=False))


def test_only_the_fitted_rows_and_columns_are_written():
    d = pd.DataFrame({"y": [1, 3, 2, 5], "g": ["a", "bb", "a", "secret"], "other": "private"})
    saveRDS(lm("y ~ nchar(g)", d, subset="y < 5"), file := io.BytesIO(), compress=False)
    assert b"bb" in file.getvalue() and not any(word in file.getvalue() for word in (b"secret", b"private"))


@pytest.mark.parametrize("path", PATHS)
def test_a_fit_from_any_source(stored, tmp_path, monkeypatch, path):
    d = routed(path, sample(), tmp_path, monkeypatch)
    fit = lm("y ~ poly(x, k) + g + I(gap - mean(x))", d, weights="w", env={"k": 2})
    back = stored(fit)
    assert printed(back.summary()) == printed(fit.summary())
    np.testing.assert_allclose(predict(back, sample()), predict(fit, sample()))


def test_frames_and_lists(stored):
    both = stored({"cars": data("mtcars"), "more": [sample(), pl.from_pandas(sample())]})
    assert r_strings("all.equal(saved$cars, mtcars)") == ["TRUE"]
    pd.testing.assert_frame_equal(both["cars"], data("mtcars"))
    for frame in both["more"]:
        pd.testing.assert_frame_equal(frame, sample())


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    path = tmp_path / "kept.rds"
    saveRDS(sample(), path)
    before = path.read_bytes()
    with pytest.raises(PylmError, match=r"your own function.* twice"):
        saveRDS(lm("y ~ twice(x)", sample(), env={"twice": lambda x: 2 * x}), path)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(PylmError, match=r"kept\.rds': No space left"):
        saveRDS(data("cars"), path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    (path := tmp_path / "private.rds").touch(0o600)
    (link := tmp_path / "link.rds").symlink_to(path)
    saveRDS(data("cars"), link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600 and len(readRDS(path)) == 50


def test_what_is_written_can_be_read(tmp_path, monkeypatch):
    for module in ("r.files", "sources.files.source"):
        monkeypatch.setattr(f"pylm.{module}.ALWAYS_ALLOWED_BYTES", 0)
    saveRDS(pd.DataFrame({"x": np.zeros(10**6)}), tmp_path / "zeros.rds")
    assert len(readRDS(tmp_path / "zeros.rds")) == 10**6


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda folder: saveRDS(folder / "a.rds", sample()), "takes a fit, a data frame"),
        (lambda folder: saveRDS(lm("y ~ x", sample()).summary(), folder / "a.rds"), "not Summary"),
        (lambda folder: saveRDS(sample(), folder), "not a plain file"),
        (lambda folder: saveRDS(sample(), folder / "absent" / "a.rds"), "No such file or directory"),
        (lambda folder: saveRDS(sample(), io.StringIO()), "binary mode"),
        (lambda folder: saveRDS(sample(), folder / "a.rds", compress="xz"), "True or False"),
    ],
)
def test_refusals(tmp_path, action, message):
    with pytest.raises(PylmError, match=message):
        action(tmp_path)
    assert not list(tmp_path.iterdir())
