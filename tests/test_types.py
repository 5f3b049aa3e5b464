"""Type checkers and editors know what pylm's functions give, and which choices they take."""

import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import pylm

START = """\
import pylm
from pylm import AIC, anova, coef, confint, glm, lm, predict, residuals, sigma, step, summary, t_test, update
from pylm import car, sandwich
from pylm.broom import tidy
from pylm.emmeans import emmeans, pairs

cars = pylm.data("mtcars")
fit = lm("mpg ~ wt + factor(cyl)", cars)
logit = glm("am ~ wt", pylm.binomial(), cars)
robust = pylm.estimatr.lm_robust("mpg ~ wt", cars)
means = emmeans(fit, "cyl")
"""
TYPES = {
    "fit": "LinearModel",
    "summary(fit).r_squared": "float",
    "summary(fit).coef": "RMatrix",
    "fit.summary().sigma": "float",
    "summary(logit).dispersion": "float",
    "summary(robust).coefficients": "RMatrix",
    "coef(fit)": "RVector",
    "coef(summary(fit))": "RMatrix",
    "fit.coef": "RVector",
    "predict(fit)": "RVector",
    "predict(fit, cars, se_fit=False)": "RVector",
    "predict(fit, cars, interval='prediction', level=0.9)": "RMatrix",
    "predict(fit, cars, se_fit=True).se_fit": "RVector",
    "predict(fit, cars, interval='confidence', se_fit=True).fit": "RMatrix",
    "predict(fit, type='terms')": "RMatrix",
    "predict(fit, type='terms', se_fit=True).se_fit": "RMatrix",
    "predict(fit, type='terms', interval='confidence').fit": "RMatrix",
    "predict(logit, cars, type='response')": "RVector",
    "predict(logit, cars, 'response')": "RVector",
    "fit.predict(cars, interval='confidence')": "RMatrix",
    "confint(fit, level=0.9)": "RMatrix",
    "confint(logit)": "RMatrix",
    "residuals(logit, type='pearson')": "RVector",
    "pylm.resid(fit, 'partial')": "RMatrix",
    "sigma(fit)": "float",
    "AIC(fit)": "float",
    "AIC(fit, logit)": "RMatrix",
    "update(logit, '. ~ . + hp')": "GeneralizedLinearModel",
    "anova(fit)": "AnovaTable",
    "anova(logit, test='Chisq')": "AnovaTable",
    "anova(pylm.mass.glm_nb('carb ~ wt', cars))": "AnovaTable | LikelihoodRatios",
    "step(fit, trace=0)": "LinearModel",
    "pylm.TukeyHSD(pylm.aov('mpg ~ factor(cyl)', cars))": "TukeyIntervals",
    "means": "EmmGrid",
    "pairs(means, adjust='holm')": "EmmGrid",
    "summary(pylm.aov('mpg ~ factor(cyl)', cars))": "AnovaSummary",
    "t_test(cars.mpg).p_value": "float",
    "car.Anova(fit, type=2)": "AnovaTable",
    "pylm.car.ncvTest(fit).p": "float",
    "sandwich.vcovHC(fit, type='HC1')": "RMatrix",
    "pylm.lmtest.coeftest(fit, sandwich.vcovHC).table": "RMatrix",
    "pylm.__version__": "str",
}
# pandas has no stubs of its own, and without them a type checker takes a plain frame for Any.
ACCEPTED = ["tidy(fit, conf_int=True)"]
MISTAKES = [
    "summary(fit).r_sqared",
    "summary(logit).r_squared",
    "summary(fit, corelation=True)",
    "fit.coeficients",
    "predict(fit, cars, interval='predicton')",
    "predict(logit, cars, type='respnse')",
    "predict(fit, cars, levl=0.9)",
    "fit.predict(cars, interval='predicton')",
    "residuals(logit, type='pearsn')",
    "anova(fit, fit, test='Chisk')",
    "anova(logit, test='Chisk')",
    "step(fit, direction='backwrd')",
    "lm('mpg ~ wt', cars, na_action='na.omitt')",
    "t_test(cars.mpg, alternative='lesser')",
    "pairs(means, adjust='tuky')",
    "car.Anova(fit, type=4)",
    "pylm.sandwich.vcovHC(fit, type='HC9')",
    "pylm.car.viff",
    "pylm.sumary",
]


@pytest.fixture(scope="module")
def remarks(tmp_path_factory):
    """What mypy says of each line. It runs with the project's settings, and so with the project's cache."""
    lines = [*START.splitlines(), *(f"reveal_type({code})" for code in TYPES), *ACCEPTED, *MISTAKES]
    script = tmp_path_factory.mktemp("types") / "user_script.py"
    script.write_text("\n".join(lines), encoding="utf-8")
    command = [sys.executable, "-m", "mypy", str(script)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)
    assert "user_script.py" in done.stdout, done.stdout + done.stderr
    found = {line: [] for line in lines}
    for number, remark in re.findall(r"user_script\.py:(\d+): (.*)", done.stdout):
        found[lines[int(number) - 1]].append(remark)
    return found


def test_results_have_their_own_types(remarks):
    revealed = {code: re.sub(r"\b\w+\.", "", " ".join(remarks[f"reveal_type({code})"])) for code in TYPES}
    assert revealed == {code: f'note: Revealed type is "{name}"' for code, name in TYPES.items()}
    assert not [remark for line in [*START.splitlines(), *ACCEPTED] for remark in remarks[line]]


def test_mistakes_are_found(remarks):
    assert [code for code in MISTAKES if not any(own.startswith("error") for own in remarks[code])] == []


# What these give depends on what a file or R holds.
OF_ANY_TYPE = {"readRDS", "from_r", "to_r"}


def public_signatures():
    for package in [pylm, *(getattr(pylm, name) for name in (*pylm._PACKAGES, "r"))]:
        for name in package.__all__:
            if inspect.isfunction(function := inspect.unwrap(getattr(package, name))):
                yield (
                    name,
                    function,
                    [inspect.signature(own) for own in typing.get_overloads(function) or [function]],
                )


def test_every_public_function_has_a_return_type():
    untyped = {
        name
        for name, _, signatures in public_signatures()
        if signatures[0].return_annotation in (typing.Any, "Any", inspect.Signature.empty)
    }
    assert untyped == OF_ANY_TYPE


def test_every_choice_is_a_literal():
    """An argument that goes to `match_arg` has a few choices."""
    plain = [
        f"{name}({argument})"
        for name, function, signatures in public_signatures()
        for argument in re.findall(r'match_arg\(\s*"(\w+)"', inspect.getsource(function))
        for own in signatures
        if argument in own.parameters
        and own.parameters[argument].annotation in (str, "str", str | None, "str | None")
    ]
    assert plain == []
