"""The command with --family, --se-type and --cluster, and its long results."""

import inspect
import json
import re
import shlex

import numpy as np
import pytest

import pylm
from pylm.cli import main
from pylm.cli.arguments import parse_arguments
from tests.support import assert_numbers, r, r_printed


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.csv").write_text("wt\n2.5\n3.5\n")

    def call(line, status=0):
        try:
            returned = main(shlex.split(line))
        except SystemExit as stop:
            returned = stop.code
        out, err = capsys.readouterr()
        assert returned == status, err
        return err if status else json.loads(out) if "--json" in line else out

    return call


def numbers(records):
    return np.array([list(record.values())[1:] for record in records], float)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("'am ~ wt' --family binomial", "glm(am ~ wt, binomial, mtcars)"),
        ("'mpg ~ wt' --family gamma --link log", "glm(mpg ~ wt, Gamma(link = 'log'), mtcars)"),
        ("'mpg ~ wt' --family inverse_gaussian --weights hp", "glm(mpg ~ wt, inverse.gaussian, mtcars, hp)"),
        (
            "'carb ~ wt' --family quasi --link log --variance mu --offset log(hp)",
            "glm(carb ~ wt, quasi(link = 'log', variance = 'mu'), mtcars, offset = log(hp))",
        ),
        ("'hp ~ wt' --family negative.binomial", "local({glm.nb <- MASS::glm.nb; glm.nb(hp ~ wt, mtcars)})"),
        ("'mpg ~ wt' --se-type hc1", "lm_robust(mpg ~ wt, mtcars, se_type = 'HC1')"),
        ("'mpg ~ wt' --cluster carb", "lm_robust(mpg ~ wt, mtcars, clusters = carb)"),
    ],
)
def test_rs_summary(line, code, run):
    r(f"fit <- local({{lm_robust <- estimatr::lm_robust; {code}}})")
    texts = run(line.replace("' ", "' mtcars ", 1)), r_printed("summary(fit)")
    found, expected = (
        re.sub(r"(init.theta = [\d.]{8})\d+", r"\1", text) for text in texts
    )  # as far as R solves
    assert found == expected


def test_the_json_of_a_glm(run, tmp_path):
    found = run(
        "'am ~ wt' mtcars --family binomial --json --anova --confint --check --plot a.png "
        "--predict new.csv --predict-type response"
    )
    r("fit <- glm(am ~ wt, binomial, mtcars)")
    assert list(found["coefficients"][0])[3:] == ["z_value", "p_value", "conf_low", "conf_high"]
    assert_numbers(numbers(found["coefficients"])[:, :4], "unname(coef(summary(fit)))")
    assert_numbers(numbers(found["anova"]), "unname(as.matrix(anova(fit)))")
    assert_numbers(
        numbers(found["predictions"]).ravel(), "unname(predict(fit, list(wt = c(2.5, 3.5)), 'response'))"
    )
    keys = ("deviance", "null_deviance", "aic", "iter")
    assert_numbers(np.array([found[key] for key in keys]), "with(fit, c(deviance, null.deviance, aic, iter))")
    assert (found["link"], found["check"]["ok"], found["warnings"]) == ("logit", True, [])
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_json_has_the_warnings(run):
    found = run("'vs ~ I(cyl == 8)' mtcars --family binomial --json")
    assert ["separation" in text for text in found["warnings"]] == [True]
    assert (found["converged"], found["separated"]) == (False, ["I(cyl == 8)TRUE"])


def test_the_json_of_clustered_errors(run):
    found = run("'mpg ~ wt' mtcars --cluster carb --json --confint --level 0.9 --predict new.csv")
    r("fit <- estimatr::lm_robust(mpg ~ wt, mtcars, clusters = carb, alpha = 0.1)")
    assert_numbers(numbers(found["coefficients"]), "unname(coef(summary(fit))[, c(1:4, 7, 5:6)])")
    assert (found["se_type"], found["n_clusters"], found["fstatistic"]["dendf"]) == ("CR2", 6, 5)


@pytest.mark.parametrize("interval", ["none", "confidence"])
def test_every_prediction_is_printed(interval, run, tmp_path):
    (tmp_path / "new.csv").write_text("\n".join(["wt", *map(str, range(1200))]))
    out = run("'mpg ~ wt' mtcars --predict new.csv" + " --interval confidence" * (interval != "none"))
    code = f"predict(lm(mpg ~ wt, mtcars), data.frame(wt = 0:1199), interval = '{interval}')"
    assert out.endswith(r_printed(code))


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--family logistic", 2, "binomial"),
        ("--link log", 2, "--link needs --family"),
        ("--family poisson --link lg", 1, "log"),
        ("--family poisson --variance mu", 2, "--family quasi"),
        ("--family poisson --cluster cyl", 2, "coeftest"),
        ("--family poisson --rss", 2, "deviance"),
        ("--family binomial", 1, "Mazda RX4"),
        ("--family poisson --predict-type link", 2, "needs --predict"),
        ("--se-type HC1 --anova", 2, "equal variances"),
        ("--se-type CR2", 1, '--se-type "CR2" needs --cluster'),
        ("--cluster cyll", 1, "Did you mean 'cyl'"),
    ],
)
def test_bad_input(flags, status, message, run):
    assert message in run(f"'carb ~ wt' mtcars {flags}", status)


def test_every_option_of_read_is_a_flag():
    options = inspect.signature(pylm.read).parameters.keys() - {"path", "columns"}
    assert options <= vars(parse_arguments(["y ~ x", "d.csv"])).keys()
