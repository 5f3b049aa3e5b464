import pickle

import pytest
from rpy2 import robjects

from pylm import (
    PylmError,
    PylmWarning,
    anova,
    data,
    drop1,
    formula,
    load,
    model_frame,
    predict,
    readRDS,
    residuals,
    rstudent,
    step,
    update,
)
from pylm.r import crosscheck, from_r, to_r, write_script
from tests.support import assert_numbers, assert_prints, r, r_frame

DATA = """
    d <- transform(mtcars, g = c("b", "A", "a", "B"), o = ordered(gear), f = factor(cyl), flag = am == 1,
                   day = as.Date("2020-01-01") + round(disp), gap = replace(qsec, c(2, 9), NA))
    d$`my wt` <- d$wt; d$größe <- d$drat
    new <- d[c(1, 3, 5, 20, 30), ]; new$wt <- new$wt + 0.1; new$hp <- new$hp - 3
"""
FITS = [
    "lm(mpg ~ wt * f + g + o + flag + day, d)",
    "lm(log(mpg) ~ poly(wt, 3) + ns(hp, 3) + bs(disp, df = 5) + scale(qsec), d)",
    "lm(mpg ~ poly(wt, hp, degree = 2) + poly(qsec, 2, raw = TRUE) + splines::ns(drat, knots = 3.5), d)",
    "lm(mpg ~ I(-wt^2) + factor(cyl) + cut(hp, c(0, 120, Inf)) + I(!(gear %in% 3:4)) + sin(pi * wt), d)",
    "lm(mpg ~ log(wt) + offset(hp/100), d, subset = disp > 90, weights = carb - 1, offset = sqrt(disp))",
    "lm(mpg ~ gap + wt, d, na.action = na.exclude, weights = 1/hp)",
    "lm(mpg ~ gap, d[1:7, ])",
    "lm(Ozone ~ Wind, airquality[3:11, ], subset = c(1, 1:8))",
    "lm(mpg ~ f + g + flag, d, contrasts = list(f = 'contr.sum', g = contr.helmert, flag = 'contr.SAS'))",
    "lm(mpg ~ f + wt, d, contrasts = list(f = cbind(lin = c(-1, 0, 2))))",
    "lm(mpg ~ C(f, sum) + C(o, poly, 1), d)",
    "local({old <- options(contrasts = c('contr.sum', 'contr.SAS')); on.exit(options(old)); "
    "lm(mpg ~ g + o + flag, d)})",
    "lm(mpg ~ wt + I(2 * wt) + hp + I(hp + wt/1000), d, tol = 1e-3)",
    "lm(mpg ~ `my wt` + größe - 1, d, x = TRUE, y = TRUE)",
    "lm(mpg ~ . - hp, d[c('mpg', 'wt', 'hp', 'f')])",
    "lm(terms(mpg ~ wt:hp + qsec, keep.order = TRUE), d)",
    "local({model <- mpg ~ wt; stats::lm(model, data = subset(d, cyl > 4))})",
    "lm(as.formula(paste('mpg ~', 'hp')), d[-1, ])",
    "local({k <- 2; lm(mpg ~ I(wt^k), d)})",
    "(function(shift, hp) lm(mpg ~ log(wt + shift) + sqrt(hp), d))(1.5, 7)",
    "{degree <- 2; lm(mpg ~ poly(wt, degree), d)}",
    "lm(cbind(mpg, qsec) ~ log(wt) + f, d)",
    "lm(mpg ~ 1, d)",
    "lm(mpg > 20 ~ addNA(factor(ifelse(cyl > 6, NA, cyl))), d)",
    "aov(mpg ~ f * flag + log(wt), d)",
    "aov(cbind(mpg, hp) ~ f, d)",
]


@pytest.fixture
def saved(tmp_path):
    def save(code, writer="saveRDS(fit, path)"):
        robjects.globalenv["path"] = str(tmp_path / "saved")
        r(f"{DATA} fit <- {code}; {writer}")
        return tmp_path / "saved"

    return save


@pytest.mark.filterwarnings("error::pylm.PylmWarning")
@pytest.mark.parametrize("code", FITS)
def test_saved_fit_is_as_it_was_in_r(saved, code):
    fit = pickle.loads(pickle.dumps(readRDS(saved(code))))
    assert_prints(fit, "fit")
    assert_prints(fit.summary(), "summary(fit)")
    if "subset = c(1, 1:8)" in code:
        r("new <- airquality[1:3, ]")
    assert_numbers(residuals(fit), "residuals(fit)", zero=1e-14)
    assert_numbers(predict(fit, r_frame("new")), "predict(fit, new)", zero=1e-14)


@pytest.mark.parametrize("code", [FITS[number] for number in (0, 1, 4, 5, 8, 10, 11, 15, 16, 19, 21, 24)])
def test_saved_fit_goes_back_to_r(saved, code):
    fit = readRDS(saved(code))
    assert crosscheck(fit).ok
    robjects.globalenv["sent"] = to_r(fit)
    assert r("isTRUE(all.equal(predict(sent, new), predict(fit, new)))")[0]


def test_other_functions_work_on_the_model_frame(saved):
    fit = readRDS(saved("lm(log(mpg) ~ poly(wt, 2) + log(hp) + f + drat, d, weights = 1/disp, subset = -3)"))
    assert_prints(anova(fit), "anova(fit)")
    assert_prints(drop1(fit, test="F"), "drop1(fit, test = 'F')")
    assert_numbers(rstudent(fit), "rstudent(fit)")
    assert model_frame(fit).shape == (31, 7)
    smaller = update(fit, ". ~ . - log(hp) + I(drat^2)")
    assert_prints(smaller.summary(), "summary(smaller <- update(fit, . ~ . - log(hp) + I(drat^2)))")
    assert_numbers(predict(smaller, r_frame("new")), "predict(smaller, new)")
    assert_prints(step(fit, trace=0), "step(fit, trace = 0)")
    assert_numbers(update(fit, data=r_frame("d[1:25, ]")).coefficients, "coef(update(fit, data = d[1:25, ]))")
    for change, message in [({"formula": ". ~ . + hp"}, "lacks hp"), ({"subset": "1:9"}, "its own subset")]:
        with pytest.raises(PylmError, match=message):
            update(fit, **change)


def test_new_data_in_a_file_or_lacking_a_column(saved, tmp_path):
    fit = readRDS(saved("lm(mpg ~ log(wt) + f, d)"))
    r_frame("new").to_csv(tmp_path / "new.csv", index=False)
    assert_numbers(predict(fit, tmp_path / "new.csv"), "unname(predict(fit, new))")
    with pytest.raises(PylmError, match="lacks the column 'wt'"):
        predict(fit, {"f": ["4"]})
    with pytest.raises(PylmError, match="came from R"):
        write_script(fit, tmp_path)


def test_members_of_a_frame(saved):
    fit = readRDS(saved("lm(d$mpg ~ log(d$wt) + d$f)"))
    assert_prints(fit.summary(), "summary(fit)")
    assert_numbers(predict(fit, r_frame("d")), "unname(fitted(fit))")


def test_levels_sorted_in_another_locale(saved):
    code = (
        "local({icuSetCollate(locale = 'ASCII'); on.exit(icuSetCollate(locale = 'en_US')); lm(mpg ~ g, d)})"
    )
    fit = readRDS(saved(code))
    assert list(fit.coefficients.index) == ["(Intercept)", "gB", "ga", "gb"]
    assert_numbers(predict(fit, r_frame("new")), "predict(fit, new)")


def test_many_terms(saved):
    fit = readRDS(saved("{set.seed(1); lm(V1 ~ ., as.data.frame(matrix(rnorm(410 * 400), 410)))}"))
    assert_numbers(fit.coefficients, "coef(fit)")


def test_global_function_and_constant_come_from_env(saved):
    path = saved("{cube <- function(x) x^3; power <- 2; lm(mpg ~ cube(wt) + I(hp^power), d)}")
    assert_prints(readRDS(path).summary(), "summary(fit)")
    with pytest.raises(PylmError, match=r"Unknown function 'cube'.*env"):
        predict(readRDS(path, env={"power": 2}), r_frame("new"))
    with pytest.raises(PylmError, match="'power'"):
        predict(readRDS(path), r_frame("new"))
    fit = readRDS(path, env={"cube": lambda x: x**3, "power": 2})
    assert_numbers(predict(fit, r_frame("new")), "predict(fit, new)")


def test_own_function_under_a_known_name(saved):
    path = saved("local({sqrt <- function(x) x^3; lm(mpg ~ sqrt(wt), d)})")
    for fit in (readRDS(path), from_r(r("fit"))):
        with pytest.raises(PylmError, match="function of your own"):
            predict(fit, r_frame("new"))
    assert_numbers(predict(readRDS(path, env={"sqrt": lambda x: x**3}), r_frame("new")), "predict(fit, new)")


def test_vectors_keep_their_names(saved):
    counts, named = readRDS(saved("list(table(d$cyl), c(a = 1))"))
    assert counts.to_dict() == {"4": 11, "6": 7, "8": 14} and named.to_dict() == {"a": 1}


def test_code_in_a_file_is_never_run(saved, tmp_path):
    mark = "call('file.create', paste0(path, '.ran'))"
    writer = f"attr(fit$terms, 'predvars')[[3]] <- fit$call$data <- {mark}; saveRDS(fit, path)"
    fit = readRDS(saved("lm(mpg ~ wt, d)", writer))
    assert "file.create" in fit.call
    for action in (lambda: predict(fit, data("mtcars")), lambda: crosscheck(fit), lambda: to_r(fit)):
        with pytest.raises(PylmError, match=r"file\.create"):
            action()
    assert not (tmp_path / "saved.ran").exists()


def test_formula_with_its_dot_written_out(saved):
    fit = readRDS(saved("lm(mpg ~ 1 + . + wt:. + I(2^hp^-1), d[c('mpg', 'wt', 'hp')])"))
    assert formula(fit) == r("deparse1(formula(fit))")[0]


def test_call_made_by_do_call(saved):
    assert readRDS(saved("do.call(lm, list(mpg ~ wt, d))")).call == "lm(formula = mpg ~ wt, data = ...)"


def test_changed_coefficients_are_noticed(saved):
    with pytest.warns(PylmWarning, match="changed after fitting"):
        readRDS(saved("lm(mpg ~ wt, d)", "fit$coefficients[2] <- -5.35; saveRDS(fit, path)"))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("lm(mpg ~ wt, d, model = FALSE)", "without model = FALSE"),
        ("MASS::glm.nb(carb ~ wt, d)", "class negbin"),
        ("glm(carb ~ wt, MASS::negative.binomial(2), d)", "not one of base R"),
        ("MASS::rlm(mpg ~ wt, d)", "class rlm"),
        ("aov(yield ~ N + Error(block), npk)", "class aovlist"),
        ("summary(lm(mpg ~ wt, d))", "class summary.lm"),
        ("{contr.own <- contr.sum; lm(mpg ~ f, d, contrasts = list(f = 'contr.own'))}", r"contr\.own\(\)"),
        ("replace(lm(mpg ~ wt, d), 'terms', 1)", "missing or changed"),
        ("function(x) x", "a function"),
    ],
)
def test_what_cannot_be_rebuilt(saved, code, message):
    with pytest.raises(PylmError, match=f"Cannot read .*saved.*{message}"):
        readRDS(saved(code))


@pytest.mark.parametrize("options", ["compress = 'xz'", "ascii = TRUE", "version = 2"])
def test_workspace(saved, options):
    objects = """both <- list(a = fit, b = list(1:2, NULL))
        helper <- list(lm, as.raw(1:3), glm(am ~ wt, binomial, d), as.environment("package:stats"), sapply)"""
    path = saved(
        "lm(mpg ~ ns(wt, 2), d)", f"{objects}; save(fit, iris, helper, both, file = path, {options})"
    )
    with pytest.warns(PylmWarning, match="'helper'.*left out"):
        found = load(path)
    assert list(found) == ["fit", "iris", "both"]
    assert found["iris"].equals(data("iris"))
    assert_prints(found["both"]["a"].summary(), "summary(fit)")
    assert found["both"]["b"][0].tolist() == [1, 2] and found["both"]["b"][1] is None
    with pytest.raises(PylmError, match=r"Use load\(\)"):
        readRDS(path)


def test_file_that_r_did_not_write(tmp_path):
    (tmp_path / "cars.rds").write_text("speed,dist\n4,2\n")
    with pytest.raises(PylmError, match="not written by R"):
        readRDS(tmp_path / "cars.rds")


def test_load_of_one_object(saved):
    with pytest.raises(PylmError, match=r"Use readRDS\(\)"):
        load(saved("d"))
