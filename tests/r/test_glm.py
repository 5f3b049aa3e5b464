"""A glm by every way to R and back."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from rpy2 import robjects

import pylm
from pylm import PylmError, PylmWarning, binomial, glm, poisson, power, predict, quasi, readRDS, saveRDS
from pylm.r import crosscheck, from_r, to_r, write_script
from tests.paths import PATHS, routed
from tests.r.cases import failing_with_error_in
from tests.support import assert_numbers, assert_prints, printed, r, r_strings

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")


def sample(n=60):
    rng = np.random.default_rng(4)
    x, trials = rng.uniform(0, 1, n), rng.integers(0, 9, n)
    wins = rng.binomial(trials, 0.2 + 0.3 * x)
    columns = {
        "x": x,
        "gap": np.where(np.arange(n) % 11 == 2, np.nan, rng.normal(size=n)),
        "g": np.resize(["b", "a", "c"], n),
        "w": np.resize([1, 2, 0, 3], n),
        "hit": rng.binomial(1, 0.3 + 0.3 * x),
        "answer": pd.Categorical(rng.choice(["no", "yes", "maybe"], n), ["unused", "no", "yes", "maybe"]),
        "wins": wins,
        "trials": trials,
        "share": wins / np.maximum(trials, 1),
        "count": rng.poisson(6 + 3 * x),
        "amount": rng.gamma(20, (2 + x) / 20),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, n + 1))


LINKS = {
    ("gaussian", "amount"): ("identity", "log", "inverse"),
    ("binomial", "cbind(wins, trials - wins)"): ("logit", "probit", "cauchit", "cloglog", "log"),
    ("poisson", "count"): ("log", "identity", "sqrt"),
    ("Gamma", "amount"): ("inverse", "identity", "log"),
    ("inverse_gaussian", "amount"): ("1/mu^2", "log"),
    ("quasibinomial", "hit"): ("logit",),
    ("quasipoisson", "count"): ("log",),
}
CASES = {
    f"{family} {link}": (f"{response} ~ x + g", getattr(pylm, family)(link), {})
    for (family, response), links in LINKS.items()
    for link in links
} | {
    "default": ("amount ~ poly(x, 2)", None, {"weights": "w"}),
    "quasi": ("amount ~ x", quasi(power(1 / 3), "mu^2"), {}),
    "logical": ("I(count > 7) ~ scale(x) + gap", "binomial", {"na_action": "na.exclude"}),
    "factor": ("answer ~ x * g", binomial, {"contrasts": {"g": "contr.sum"}, "subset": "x > 0.1"}),
    "share": ("share ~ ns(x, 2)", binomial, {"weights": "trials"}),
    "weighted trials": ("cbind(wins, trials - wins) ~ x", binomial, {"weights": "w"}),
    "offset": ("count ~ x + offset(log(amount))", poisson, {"offset": "x/2"}),
    "aliased": ("count ~ x + I(2 * x) + g", poisson, {}),
    "settings": ("count ~ x", poisson, {"start": [1.5, -0.1], "control": {"epsilon": 1e-3}, "maxit": 30}),
    "few steps": ("hit ~ x", binomial, {"maxit": 2}),
    "empty": ("count ~ 0 + offset(log(amount))", poisson, {}),
}


def fitted(case):
    formula, family, arguments = CASES[case]
    d = sample()
    return glm(formula, family, d, **arguments)


def after_the_call(text):
    return text[text.rindex("Coefficients") :]


IN_R = """list(coef(m), vcov(m), logLik(m), deviance(m), m$null.deviance, m$iter, weights(m), m$y,
    c(m$model[[1]]), residuals(m), residuals(m, "working"), rstandard(m), cooks.distance(m), m$R,
    capture.output(print(anova(m, test = "Chisq")), print(m$family)), drop1(m)$Deviance,
    predict(m, new, type = "response", se.fit = TRUE))"""


@pytest.mark.parametrize("case", CASES)
def test_every_way(case, tmp_path):
    fit, new = fitted(case), sample().iloc[[0, 4]]
    summary = printed(fit.summary())
    report = crosscheck(fit)
    assert report.ok and (not report.notes or case == "default"), report

    robjects.globalenv["sent"], robjects.globalenv["new"] = to_r(fit), to_r(new)
    saveRDS(fit, tmp_path / "own.rds")
    r(f"saveRDS(sent, '{tmp_path}/r.rds'); saved <- readRDS('{tmp_path}/own.rds')")
    assert r_strings("c(class(sent), class(saved))") == ["glm", "lm"] * 2
    if case == "default":  # R's AIC counts the rows of zero weight, and is infinite
        r("sent$aic <- saved$aic")
    else:
        script = write_script(fit, tmp_path)
        lines = r("function(path) capture.output(source(path, local = new.env()))")(str(script))
        assert after_the_call("".join(f"{line}\n" for line in lines)) == after_the_call(summary)
    assert r_strings(f"all.equal((\\(m) {IN_R})(sent), (\\(m) {IN_R})(saved), tolerance = 1e-7)") == ["TRUE"]
    assert_prints(fit.summary(), "summary(saved)")

    assert printed(readRDS(tmp_path / "own.rds")) == printed(fit)
    for back in (readRDS(tmp_path / "own.rds"), readRDS(tmp_path / "r.rds"), from_r(r("sent"))):
        back = pickle.loads(pickle.dumps(back))
        assert after_the_call(printed(back.summary())) == after_the_call(summary)
        assert_numbers(predict(back, new, type="response"), "predict(sent, new, type = 'response')")
    assert crosscheck(back).ok


@pytest.mark.filterwarnings("error::pylm.PylmWarning")
@pytest.mark.parametrize(
    "code",
    [
        "local({own <- binomial('probit'); glm(am ~ wt, own, mtcars, y = FALSE, x = TRUE)})",
        "glm(Days ~ Eth * Sex, quasipoisson, MASS::quine, epsilon = 1e-12)",
        "glm(cbind(ncases, ncontrols) ~ agegp + tobgp, data = esoph, family = binomial())",
        "glm(carb ~ wt, poisson, mtcars, start = rep(0.1, 2))",
    ],
)
def test_a_fit_that_r_made(code, tmp_path):
    r(f"fit <- {code}; save(fit, file = '{tmp_path}/w.RData')")
    fit = pylm.load(tmp_path / "w.RData")["fit"]
    assert_prints(fit, "fit")
    assert_prints(fit.summary(), "summary(fit)")
    assert crosscheck(fit).ok and list(to_r(fit).rclass) == ["glm", "lm"]


def test_a_saved_fit_can_be_changed():
    fit = from_r(r("(fit <- glm(factor(am) ~ log(wt) + hp, binomial, mtcars))"))
    assert_prints(pylm.update(fit, ". ~ . - hp").summary(), "summary(update(fit, . ~ . - hp))")
    assert_numbers(
        pylm.update(fit, family=binomial("probit")).coef,
        "coef(update(fit, family = binomial('probit')))",
        1e-7,
    )


def test_other_packages_take_a_saved_fit(tmp_path):
    d = sample().astype({"g": "category"})
    robjects.globalenv["d"] = to_r(d)
    saveRDS(glm("hit ~ poly(x, 2) + g", binomial, d), tmp_path / "fit.rds")
    code = """list(suppressMessages(confint(m)), simulate(m, seed = 1), termplot(m, plot = FALSE),
                   car::Anova(m), sandwich::sandwich(m), coef(update(m, family = family(m))))"""
    both = f"list(glm(hit ~ poly(x, 2) + g, binomial, d), readRDS('{tmp_path}/fit.rds'))"
    assert r_strings(f"do.call(all.equal, lapply({both}, \\(m) {code}))") == ["TRUE"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda d: pylm.mass.glm_nb("trials ~ x", d), "not a fit from glm_nb"),
        (lambda d: glm("count ~ x", pylm.mass.negative_binomial(2), d), "only the families of base R"),
        (lambda d: pylm.aov("count ~ x + Error(g)", d), "strata"),
    ],
)
def test_other_kinds_of_fit_are_refused(make, message, tmp_path):
    fit = make(sample())
    for function in (
        crosscheck,
        to_r,
        partial(write_script, folder=tmp_path),
        partial(saveRDS, file=tmp_path / "a"),
    ):
        with pytest.raises(PylmError, match=message):
            function(fit)
    assert not list(tmp_path.iterdir())


def test_a_link_of_ones_own_is_refused():
    for name in ("logit", "shifted"):
        r(f"own <- make.link('probit'); own$name <- '{name}'")
        with pytest.raises(PylmError, match="not one of base R's"):
            from_r(r("glm(am ~ wt, binomial(own), mtcars)"))


def test_r_is_started_where_it_would_go_astray(tmp_path):
    d = pd.DataFrame({"y": [1, 0, 0, 1, 0, 0, 0, 1, 0], "w": np.linspace(900, 1100, 9), "x": np.arange(9.0)})
    astray = glm("y ~ 1", binomial, d, weights="w")
    for fit in (astray, glm("y ~ x", binomial, d, weights="w")):
        report = crosscheck(fit)
        assert report.ok and "started from pylm's" in report.notes[-1], report
        robjects.globalenv["sent"] = to_r(fit)
        assert_numbers(fit.coef, "coef(sent)", 1e-5)
        assert "start = " in write_script(fit, tmp_path).read_text()
    robjects.globalenv["d"] = to_r(d)
    with pytest.warns(PylmWarning, match="R did not converge"):
        assert from_r(r("glm(y ~ 1, binomial, d, weights = w)")).coef.equals(astray.coef)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("I(x > 0.5) ~ x", binomial),
        ("I(hit * (g != 'a')) ~ x + g", binomial),
        ("I(count * (g != 'a')) ~ x + g", poisson),
        ("I(count * 1e7) ~ x", poisson),
        ("count ~ factor(seq_along(x))", poisson),
        ("I(2 + 3 * x) ~ x", None),
        ("hit ~ poly(I(x + 5), 4, raw = TRUE)", binomial),
    ],
)
def test_no_alarm_at_rounding_error(formula, family):
    report = crosscheck(glm(formula, family, sample()))
    assert report.ok, report


@pytest.mark.parametrize("case", ["binomial probit", "Gamma inverse", "offset"])
def test_fails_on_an_error_in_the_seventh_digit(case, monkeypatch):
    fit = fitted(case)
    rows = {"errors": "standard errors", "dispersion": "standard errors", "predictors": "linear predictors"}
    for number, row in (
        rows | {"coefficients": "coefficients", "deviance": "deviance", "aic": "AIC"}
    ).items():
        assert failing_with_error_in(number, fit, monkeypatch) == [row]


def test_fails_on_another_count_of_steps():
    fit = fitted("poisson log")
    fit._fitted = replace(fit._fitted, path=replace(fit._fitted.path, n_steps=fit.iter + 1))
    assert not crosscheck(fit).table["ok"]["printout"]


@pytest.mark.parametrize("path", PATHS[2:])
def test_data_in_parts(path, tmp_path, monkeypatch):
    fit = glm("answer ~ x + gap", binomial, routed(path, sample(), tmp_path, monkeypatch), weights="w")
    saveRDS(fit, tmp_path / "fit.rds")
    assert crosscheck(fit).ok and printed(readRDS(tmp_path / "fit.rds").summary()) == printed(fit.summary())
