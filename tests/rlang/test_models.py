"""Functions inside `lm` and `predict`, which must reuse what was learned from the fitted rows."""

import pickle

import numpy as np
import pytest

from pylm import PylmError, PylmWarning, anova, lm, predict
from tests.rlang.oracle import cases
from tests.support import assert_numbers, assert_prints, r, r_frame

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")

CARS = """transform(
    mtcars, f = factor(carb), o = ordered(gear), s = c("few", "Some", "many")[cyl / 2 - 1], l = am == 1,
    name = rownames(mtcars), day = as.Date("2020-01-01") + hp, gap = replace(qsec, c(2, 9), NA)
)"""
d = r_frame(CARS)
ROWS = [0, 2, 4, 19, 30]


@pytest.fixture(autouse=True)
def cars_in_r():
    r(f"d <- {CARS}")


def fit_in_both(side, **arguments):
    r(f"fit <- lm(mpg ~ {side}, data = d{''.join(f', {key} = {text}' for key, text in arguments.items())})")
    return lm(f"mpg ~ {side}", d, **arguments)


PREDICTED = cases("""
    poly(wt, 3) ; poly(wt, 2L) * l ; poly(wt, hp, degree = 2) ; poly(gap, 2, raw = TRUE)
    poly(cbind(wt, hp), degree = 2) ; ns(wt, 3) ; ns(gap, df = 2)
    ns(wt, knots = 3, Boundary.knots = c(2, 5)) ; ns(carb, 4) ; ns(day, 2) ; 0 + ns(wt, 3, intercept = TRUE)
    bs(hp, 5) ; bs(wt, knots = c(2, 4), degree = 1) ; bs(carb, df = 5, degree = 2) ; scale(wt)
    scale(gap, scale = FALSE):s ; scale(cbind(wt, hp)) ; cut(wt, c(-Inf, 2, 4, Inf))
    cut(hp, c(0, 100, Inf), right = FALSE) ; cut(wt, 1:6, labels = FALSE)
    cut(wt, c(0, 3, 4, 9), ordered_result = TRUE) ; factor(cyl) ; factor(cyl, c(8L, 6L, 4L))
    factor(l, 0:1, c("auto", "manual")) ; factor(gap > 18, exclude = NULL) ; addNA(gap > 18) ; ordered(s)
    interaction(cyl, l) ; interaction(s, o, drop = TRUE, sep = "/") ; relevel(f, "4")
    relevel(factor(s), ref = "many") ; reorder(s, wt) ; o:f ; C(f, sum) ; C(f, contr.helmert)
    C(o, treatment) ; C(f, base = 3) ; C(f, contr.treatment(6, base = 2)) ; C(f, poly, 2) ; C(o) ; C(f, SAS)
    C(o, c(1, 0, -1)) ; C(o, cbind(first = c(1, -1, 0))) ; C(o, cbind(first = c(1, -1, 0)), 1)
    C(f, treatment, 2) ; C(f, contr.sum, how.many = 1) ; C(cyl, sum) * wt ; C(s)
    C(o, contr.poly(3, scores = c(1, 2, 5))) ; 0 + C(f, sum) ; C(o, contr.treatment(3)) ; C(o, contr.SAS)
    I(hp^2L) + I(hp^2) ; ifelse(wt > 2, wt, NA_real_) ; grepl("^M", name) ; substr(s, 1, 1)
    sub("[a-z]+", "", s) ; stats::offset(wt) ; I(hp %/% 100) + I(hp %% 2) ; pmax(wt - 3, 0)
    I((wt - 3) * (wt > 3)) ; months(day) ; format(day, "%m") ; paste(l, vs) ; rowMeans(cbind(wt, drat))
""")


@pytest.mark.parametrize("side", PREDICTED)
def test_fit_and_predictions(side):
    fit = pickle.loads(pickle.dumps(fit_in_both(side)))
    assert_prints(fit, "fit")
    assert list(anova(fit).table.index) == list(r("rownames(anova(fit))"))
    assert_numbers(predict(fit, d.iloc[ROWS]), f"predict(fit, d)[c{tuple(row + 1 for row in ROWS)}]")


@pytest.mark.parametrize("side", ["poly(wt, 3)", "ns(wt, 3)", "bs(wt, 4)", "scale(wt)"])
def test_predictions_beyond_the_data(side):
    new = r_frame("new <- data.frame(wt = c(-1, 3, NA, 9))")
    assert_numbers(predict(fit_in_both(side), new), "predict(fit, new)")


@pytest.mark.parametrize(
    "side",
    cases("""
        cut(wt, 3) ; cut(hp, quantile(hp), include.lowest = TRUE) ; I(scale(wt)^2) ; poly(wt, 2)[, 2]
        as.numeric(factor(carb)) ; as.numeric(interaction(cyl, gear, drop = TRUE))
        relevel(factor(carb), 3) ; C(factor(carb), sum) ; c(scale(hp))
    """),
)
def test_state_stays_frozen_where_r_would_learn_it_again(side):
    fit = fit_in_both(side)
    assert_prints(fit, "fit")
    np.testing.assert_allclose(predict(fit, d.iloc[ROWS]), fit.fitted_values.iloc[ROWS])


@pytest.mark.parametrize(
    "arguments",
    [{"subset": text} for text in ("-c(1, 3)", '!grepl("Merc", name)', "!duplicated(wt)", "order(wt)[1:20]")]
    + [
        {"subset": text}
        for text in ("setdiff(1:32, 5:9)", "abs(wt - median(wt)) < 2 * mad(wt)", 'day > "2020-05-01"')
    ]
    + [{"weights": text} for text in ("1 / ave(mpg, cyl, FUN = var)", "dnorm(wt, 3, 2)", "c(1, 2, 4)[o]")],
    ids=str,
)
def test_subsets_and_weights(arguments):
    assert_prints(fit_in_both("wt + s", **arguments), "fit")


@pytest.mark.parametrize(
    "side",
    cases("""
        I(wt / mad(wt)) ; I(wt / prod(drat) * 1e17) ; I(wt * any(hp > 330) + all(hp < 330)) ; C(cyl, sum)
        as.numeric(interaction(cyl, gear, drop = TRUE)) ; grepl("^M", name) + sub("[a-z]+", "", s)
        findInterval(wt, 2:4) + match(cyl, c(8, 4, 6)) ; substr(s, nchar(s), 9) + pnorm(wt, 3)
    """),
)
def test_data_in_parts_gives_the_same_fit(side, tmp_path):
    for start in range(0, len(d), 8):
        d.iloc[start : start + 8].to_csv(tmp_path / f"{start:02}.csv", index=False)
    in_parts = lm(f"mpg ~ {side}", str(tmp_path / "*.csv"))
    np.testing.assert_allclose(in_parts.coefficients, lm(f"mpg ~ {side}", d).coefficients)


def test_contrasts_are_dropped_with_a_level():
    with pytest.warns(PylmWarning, match="contrasts dropped"):
        fit = fit_in_both("C(f, sum)", subset="carb < 6")
    assert_prints(fit, "fit")


@pytest.mark.parametrize(
    "side", ["factor(carb)", "interaction(carb, l)", "C(carb, sum)", "relevel(factor(carb), 2)"]
)
def test_new_levels_are_refused(side):
    with pytest.raises(PylmError, match="new level"):
        predict(fit_in_both(side), d.assign(carb=5))


@pytest.mark.parametrize(
    ("side", "hint"),
    [
        ("np.log(wt)", "R writes log"),
        ('Q("a b")', "backticks"),
        ("I(resid(first)^2)", "Compute it first"),
        ("polly(wt, 2)", "Did you mean 'poly'"),
        ("ns(wt, dof = 2)", "no argument 'dof'"),
        ("stats::ns(wt)", "not in the package"),
        ("log(s)", "as.numeric"),
        ('grepl("(?=M)", name)', "Look-arounds"),
    ],
)
def test_errors_name_the_way_out(side, hint):
    with pytest.raises(PylmError, match=hint):
        lm(f"mpg ~ {side}", d)
