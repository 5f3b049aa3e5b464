import numpy as np
import pandas as pd
import polars as pl
import pytest

import pylm
from pylm import PylmError, PylmWarning, data, fitted, lm, predict
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model, r_frame

quiet = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")
OPTIONS = {
    "": {},
    "interval = 'conf', level = 0.9": {"interval": "conf", "level": 0.9},
    "interval = 'prediction'": {"interval": "prediction"},
    "interval = 'prediction', pred.var = 3": {"interval": "prediction", "pred_var": 3},
    "interval = 'prediction', weights = 0.5": {"interval": "prediction", "weights": 0.5},
    "interval = 'confidence', scale = 2, df = 7": {"interval": "confidence", "scale": 2, "df": 7},
    "interval = 'confidence', scale = 2": {"interval": "confidence", "scale": 2},
    "type = 'terms'": {"type": "terms"},
    "type = 'terms', terms = 2": {"type": "terms", "terms": 1},
}


@quiet
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rows", ["", "new, "])
def test_predictions_match_r(model, rows):
    fit = fit_model(model)
    new = r_frame("new <- d[c(9, 2, 30, 5), ]") if rows else None
    for code, options in OPTIONS.items():
        if options == {"interval": "prediction"} and rows and "weights" in model:
            code += f", weights = ~ {MODELS[model][2]['weights']}"  # R would take every weight for 1
        if not (model == "zero weights" and not rows):
            assert_numbers(predict(fit, new, **options), f"predict(fit, {rows}{code})")
    assert_numbers(fit.predict(new, se_fit=True).se_fit, f"predict(fit, {rows}se.fit = TRUE)$se.fit")
    by_term = predict(fit, new, type="terms", interval="confidence")
    code = f"predict(fit, {rows}type = 'terms', interval = 'confidence')"
    assert_numbers(
        by_term.se_fit if rows else by_term.se_fit.dropna(), f"{code}$se.fit"
    )  # R forgets to pad it
    assert_numbers(by_term.upr, f"{code}$upr")
    assert_numbers(
        [by_term.fit.attrs["constant"]],
        "attr(predict(update(fit, na.action = na.omit), type = 'terms'), 'c')",
    )


def test_results_with_errors_print_as_lists():
    fit, new = fit_model("mixed"), r_frame("new <- d[1:3, ]")
    assert_prints(predict(fit, new, se_fit=True), "predict(fit, new, se.fit = TRUE)")
    assert_prints(
        predict(fit, new, True, interval="confidence"), "predict(fit, new, TRUE, interval = 'confidence')"
    )
    assert_prints(predict(fit, new, True, type="terms"), "predict(fit, new, TRUE, type = 'terms')")


def test_rows_with_missing_values_keep_their_place():
    fit = fit_both("Sepal.Length ~ Species * Petal.Width + ns(Sepal.Width, 2)", "iris")
    new = r_frame("new <- iris[c(1, 60, 120, 130), ]; new$Species[2] <- NA; new$Petal.Width[3] <- NA; new")
    assert_numbers(predict(fit, new, interval="prediction"), "predict(fit, new, interval = 'prediction')")
    assert_numbers(predict(fit, new, type="terms"), "predict(fit, new, type = 'terms')")
    assert_numbers(predict(fit, new, na_action="na.omit"), "predict(fit, new, na.action = na.omit)")
    with pytest.raises(PylmError, match="row 60"):
        predict(fit, new, na_action="na.fail")


def test_weights_for_new_rows():
    fit, new = fit_model("weights"), r_frame("new <- d[1:3, ]")
    code = "predict(fit, new, interval = 'prediction', weights = ~ 1/disp)"
    for weights in ("1/disp", "~ 1/disp", 1 / new.disp[::-1], (1 / new.disp).tolist()):
        assert_numbers(predict(fit, new, interval="prediction", weights=weights), code)
    assert_numbers(predict(fit, new, interval="prediction"), code)


def test_an_interval_asks_for_weights_that_it_cannot_work_out():
    cars, new = data("mtcars"), {"wt": [3.0]}
    w = 1 / cars.disp
    for weights in ("1/disp", "w", w):
        with pytest.raises(PylmError, match="Pass weights= or pred_var="):
            predict(lm("mpg ~ wt", cars, weights=weights), new, interval="prediction")
    equal = predict(lm("mpg ~ wt", cars, weights=np.full(32, 50)), new, interval="prediction")
    np.testing.assert_allclose(equal, predict(lm("mpg ~ wt", cars), new, interval="prediction"))


def test_rows_that_an_aliased_fit_cannot_estimate():
    fit = fit_both("mpg ~ factor(cyl) * factor(gear) + wt", "mtcars")
    new = r_frame("new <- cbind(expand.grid(cyl = c(4, 8), gear = 3:5), wt = 3)")
    with pytest.warns(PylmWarning, match=r"rank-deficient fit: row\(s\) 4 cannot"):
        assert_numbers(predict(fit, new), "predict(fit, new, rankdeficient = 'NA')")
    with pytest.warns(PylmWarning, match="are doubtful"):
        assert_numbers(found := predict(fit, new, rankdeficient="warnif"), "c(predict(fit, new))")
    assert found.attrs["non-estim"] == ["4"]
    assert_numbers(predict(fit, new, rankdeficient="NA"), "predict(fit, new, rankdeficient = 'NA')")
    assert not predict(fit, new.drop("4")).attrs


def test_new_data_in_any_form_is_matched_by_label():
    cars = data("mtcars").astype({"cyl": "category"})
    fit = lm("mpg ~ cyl + factor(gear) + as.numeric(cyl):wt", cars)
    row = {"cyl": 6, "gear": 4, "wt": 2.62}
    reordered = {"cyl": pd.Categorical(["6"], ["8", "6"]), "gear": ["4"], "wt": [2.62]}
    for new in (row, [row], pd.Series(row), cars.iloc[0], pl.DataFrame([row]), reordered):
        assert predict(fit, new).tolist() == pytest.approx([fitted(fit).iloc[0]])
    assert predict(fit, row | {"wt": [2.62, 2.62]}).tolist() == pytest.approx([fitted(fit).iloc[0]] * 2)
    assert predict(fit, cars[:0], interval="confidence").shape == (0, 3)


def test_the_fitted_rows_never_stand_in_for_new_ones():
    d = data("heights")
    x, y, power = d.X.to_numpy(), d.Y.to_numpy(), 1
    expected = predict(lm("Y ~ X", d), {"X": [170]}).tolist()
    assert predict(lm("y ~ I(x^power)"), {"x": [170]}).tolist() == pytest.approx(expected)
    assert predict(lm("d$Y ~ d$X"), {"X": [170]}).tolist() == pytest.approx(expected)
    with pytest.raises(PylmError, match=r"lacks the column 'x'. Did you mean 'X'"):
        predict(lm("y ~ x"), d)
    with pytest.raises(PylmError, match="offset was given as an array"):
        predict(lm("Y ~ X", d, offset=y / power), {"X": x})


def test_bad_new_data():
    fit = lm("Sepal.Length ~ Species + Petal.Width", data("iris"))
    with pytest.raises(PylmError, match=r"new level.*Setosa.*Did you mean 'setosa'"):
        predict(fit, {"Species": ["Setosa"], "Petal.Width": [1]})
    with pytest.raises(PylmError, match="fitted as numeric"):
        predict(fit, {"Species": ["setosa"], "Petal.Width": ["1"]})
    with pytest.raises(PylmError, match="one response"):
        predict(lm("cbind(X, Y) ~ 1", data("heights")), interval="confidence")


def test_a_robust_fit_has_its_own_degrees_of_freedom_and_the_plain_residuals():
    d = data("mtcars")
    fit, plain = pylm.estimatr.lm_robust("mpg ~ wt", d, clusters="carb"), lm("mpg ~ wt", d)
    band = predict(fit, {"wt": [0]}, interval="confidence")
    np.testing.assert_allclose(band.iloc[0, 1:], pylm.confint(fit).iloc[0])
    for result in (pylm.fitted, pylm.residuals, pylm.sigma):
        np.testing.assert_allclose(result(fit), result(plain))
    with pytest.raises(PylmError, match="one variance"):
        predict(fit, scale=2)
