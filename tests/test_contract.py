"""Every public function gives every kind of model a result that prints, or a clear refusal."""

import ast
import inspect
import io
import pickle
import pkgutil
import re
from functools import cache
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import pylm
from pylm import Gamma, PylmError, aov, glm, lm, poisson, summary
from pylm.estimatr import lm_robust
from pylm.mass import glm_nb
from pylm.printing.layout import Printable

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")

random = np.random.default_rng(1)
d = pd.DataFrame({"x": random.normal(size=36), "z": random.uniform(1, 2, 36), "g": list("abc") * 12})
d["block"] = np.repeat(list("pqrstu"), 6)
d["y"] = 1 + random.negative_binomial(3, 3 / (3 + np.exp(2.5 + 0.3 * d.x)))

KINDS = {
    "lm": lambda right: lm(f"y ~ {right}", d),
    "several": lambda right: lm(f"cbind(y, z) ~ {right}", d),
    "aov": lambda right: aov(f"y ~ {right}", d),
    "strata": lambda right: aov(f"y ~ {right} + Error(block)", d),
    "poisson": lambda right: glm(f"y ~ {right}", poisson, d),
    "gamma": lambda right: glm(f"y ~ {right}", Gamma, d),
    "nb": lambda right: glm_nb(f"y ~ {right}", d),
    "robust": lambda right, **more: lm_robust(f"y ~ {right}", d, **more),
}

# For each set of kinds, the functions that refuse those and no others. The rest take every kind.
REFUSALS = {
    "strata": """alias coef confint confint_default df_residual dummy_coef fitted labels predict residuals
        sigma variable_names vcov Anova coefci coeftest""",
    "strata robust": """anova cooks_distance covratio deviance dfbeta dfbetas dffits extractAIC family
        hatvalues influence kappa lm_influence rstandard rstudent weighted_residuals
        NeweyWest bread bwNeweyWest estfun meat sandwich vcovCL vcovHC""",
    "strata nb robust": "saveRDS crosscheck to_r write_script",
    "strata poisson gamma nb robust": "aov effects summary_aov summary_lm",
    "several strata": """abline plot_fit stargazer termplot augment glance deltaMethod linearHypothesis
        emmeans emmip emtrends joint_tests waldtest""",
    "several strata robust": """AIC BIC add1 drop1 influence_measures logLik plot simulate step to_statsmodels
        cv_glm avPlots crPlots influencePlot outlierTest residualPlots vif lrtest stepAIC""",
    "several strata poisson gamma nb robust": """TukeyHSD model_tables proj
        durbinWatsonTest hccm ncvTest qqPlot
        cost gradient_descent grid_search normal_equation plot_contours plot_cost plot_residuals plot_surface
        pseudoinverse random_search bgtest bptest dwtest resettest boxcox stdres studres""",
    "several": "leveneTest",
    "lm aov strata poisson gamma nb robust": "Manova",
}
REFUSED = {name: kinds.split() for kinds, names in REFUSALS.items() for name in names.split()}

# Functions whose first argument is of any type, but never a model.
WITHOUT_A_MODEL = {"closed_form", "from_r", "interaction_plot", "qqline", "qqnorm", "regsubsets", "rss"}
# What some functions need besides the model, or to be quick.
ARGUMENTS = {
    "abline": {"type": "response"},
    "add1": {"scope": "~ . + I(x^2)"},
    "cost": {"theta": [1, 2, 3, 4]},
    "deltaMethod": {"g_": "x/gb"},
    "durbinWatsonTest": {"reps": 20, "seed": 1},
    "emmeans": {"specs": "g"},
    "emmip": {"formula": "~ g", "CIs": True},
    "emtrends": {"specs": "g", "var": "x"},
    "linearHypothesis": {"hypothesis_matrix": "x = 0"},
    "plot_cost": {"value": 1, "coefficient": "x"},
    "qqPlot": {"reps": 20, "seed": 1},
    "simulate": {"seed": 1},
    "termplot": {"se": True},
    "update": {"formula": ". ~ . - x"},
}
# Any other function must give a glm other numbers than it gives the lm of the same formula.
OF_THE_DATA_ALONE = {"leveneTest", "model_frame", "model_matrix"}
# These must give lm_robust other numbers than they would with classical errors, and no others may.
WITH_ERRORS = """confint confint_default plot_fit stargazer summary termplot update vcov glance
    tidy Anova deltaMethod linearHypothesis emmeans emmip emtrends joint_tests coefci coeftest waldtest"""
RIGHT_SIDES = {"abline": "x", "leveneTest": "g", "plot_fit": "x"}


@cache
def model(kind, right="g + x"):
    return KINDS[kind](right)


def takes_a_model(function):
    first, *others = [str(own.annotation) for own in inspect.signature(function).parameters.values()] or [""]
    if any(re.search(r"\bModel\b|\bFit\b|~M\b", annotation) for annotation in [first, *others]):
        return True
    is_open = re.fullmatch(r"(typing\.)?Any|(<class ')?object('>)?|.*\b_Has.*", first)
    return is_open and not inspect.unwrap(function).__module__.startswith("pylm.basics.")


def public_functions():
    """By name, and under its own name alone where a function has others, as `resid` is."""
    names = [found.name for found in pkgutil.iter_modules(pylm.__path__) if found.ispkg]
    for package in [pylm, *(import_module(f"pylm.{name}") for name in names)]:
        for name in set(getattr(package, "__all__", ())) - WITHOUT_A_MODEL:
            function = getattr(package, name)
            if inspect.isfunction(function) and takes_a_model(function):
                own_name = inspect.unwrap(function).__name__
                if own_name == name or own_name not in package.__all__:
                    yield name, function


FUNCTIONS = dict(sorted(public_functions(), key=lambda pair: pair[0]))


def called(name, fit, folder):
    if name == "cv_glm":
        return FUNCTIONS[name](d, fit)
    files = {"saveRDS": {"file": io.BytesIO()}, "write_script": {"folder": folder}}
    return FUNCTIONS[name](fit, **(ARGUMENTS | files).get(name, {}))


def figures(result):
    """The numbers that a result prints or, for a plot, draws."""
    if not plt.get_fignums():
        return re.findall(r"\d+\.\d+", str(result))
    axes = plt.gcf().axes
    drawn = [line.get_xydata() for ax in axes for line in ax.lines]
    drawn += [path.vertices for ax in axes for shapes in ax.collections for path in shapes.get_paths()]
    plt.close("all")
    return [f"{number:.5g}" for points in drawn for number in points.ravel()]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_result_of_its_own_kind_or_a_refusal_in_the_name_of_the_function(name, tmp_path):
    right, refused, shown = RIGHT_SIDES.get(name, "g + x"), [], {}
    for kind in KINDS:
        try:
            result = called(name, model(kind, right), tmp_path / kind)
        except PylmError as error:
            assert f"{name}(" in str(error), kind
            refused.append(kind)
            continue
        assert str(result) and not re.search(r"<pylm\.\S+ object at", str(result)), kind
        if isinstance(result, Printable):
            assert repr(result) == str(result) and "</" in result._repr_html_(), kind
        shown[kind] = figures(result)
    assert refused == REFUSED.get(name, []), refused

    for kind in shown.keys() & {"poisson", "gamma", "nb"}:
        assert not shown[kind] or (shown[kind] == shown["lm"]) == (name in OF_THE_DATA_ALONE), kind
    if "robust" in shown:
        classical = figures(called(name, KINDS["robust"](right, se_type="classical"), tmp_path))
        assert (shown["robust"] != classical) == (name in WITH_ERRORS.split()), "robust"


def test_the_tables_name_only_functions_that_exist():
    assert REFUSED.keys() | ARGUMENTS.keys() | RIGHT_SIDES.keys() <= FUNCTIONS.keys()


@pytest.mark.parametrize("name", sorted(FUNCTIONS.keys() - {"saveRDS", "to_r"}))
def test_what_is_no_model_is_refused(name, tmp_path):
    with pytest.raises(PylmError):
        called(name, Ellipsis, tmp_path)


# What a user sees of a fit

EVERY_FIT = "assign call contrasts na_action offset summary terms xlevels"
REGRESSION = f"{EVERY_FIT} coef coefficients confint df_residual fitted_values predict rank residuals"
LINEAR = f"{REGRESSION} anova effects fitted model plot resid solution weights"
GENERALIZED = f"""{REGRESSION} aic anova boundary control converged deviance df_null family fitted iter
    linear_predictors model null_deviance plot prior_weights resid separated weights y"""
ATTRIBUTES = {
    "lm": LINEAR,
    "several": LINEAR,
    "aov": LINEAR,
    "strata": f"{EVERY_FIT} strata",
    "poisson": GENERALIZED,
    "gamma": GENERALIZED,
    "nb": f"{GENERALIZED} SE_theta theta twologlik",
    "robust": f"""{REGRESSION} adj_r_squared alpha clustered conf_high conf_low df fstatistic k nclusters nobs
        outcome p_value r_squared res_var se_type statistic std_error term tss vcov weighted""",
}


@pytest.mark.parametrize("kind", KINDS)
def test_dir_shows_what_a_user_should_use(kind):
    assert dir(model(kind)) == sorted(ATTRIBUTES[kind].split())
    for name in dir(model(kind)):
        getattr(model(kind), name)


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_and_its_summary_pickle(kind):
    fit = KINDS[kind]("g + poly(x, 2)")
    before_use = pickle.dumps(fit)
    expected = str(summary(fit))
    assert str(summary(pickle.loads(before_use))) == expected
    assert str(summary(pickle.loads(pickle.dumps(fit)))) == expected
    assert str(pickle.loads(pickle.dumps(summary(fit)))) == expected
    assert str(pylm.update(pickle.loads(before_use))) == str(fit)


# What companions see of a fit

PACKAGE = Path(pylm.__file__).parent
# `r` writes out each kind of model whole, so it must know them from the inside.
NO_COMPANIONS = "basics core design formulas methods models printing r rfiles rlang solver sources"
COMPANIONS = sorted({path.parent.name for path in PACKAGE.glob("*/*.py")} - set(NO_COMPANIONS.split()))


OWN = ("self", "search")  # a companion's own objects may have private names that a model has too


@cache
def insides():
    """The names that are private to a model or to one of its parts, and the ways down to the solver."""
    fits = [model(kind) for kind in KINDS]
    parts = [
        getattr(fit, f"_{name}") for fit in fits for name in ("data", "estimates", "likelihood", "working")
    ]
    names = {name for thing in fits + parts for name in object.__dir__(thing)}
    return {name for name in names if re.fullmatch(r"_\w*[a-z]", name)} | {"solution", "problem", "design"}


@pytest.mark.parametrize("companion", COMPANIONS)
def test_companions_use_only_the_model_interface(companion):
    found = [
        f"{path.name}:{node.lineno} {ast.unparse(node)}"
        for path in (PACKAGE / companion).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in insides() and ast.unparse(node.value) not in OWN
    ]
    assert not found, "\n".join(found)
