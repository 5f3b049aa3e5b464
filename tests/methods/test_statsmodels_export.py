import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, data, lm, model_matrix, predict, to_statsmodels
from tests.support import MODELS, assert_numbers, fit_both

HARD = [
    ("pop ~ year + I(year^2) + I(year^3)", "data.frame(pop = c(uspop), year = c(time(uspop)))", {}),
    ("mpg ~ I(wt * 1e-9) + I(hp * 1e9)", "mtcars", {}),
    ("mpg ~ wt", "mtcars", {"weights": "carb - 1", "offset": "qsec"}),
]


@pytest.mark.parametrize(("formula", "frame", "arguments"), [*MODELS.values(), *HARD])
def test_numbers_are_those_of_r(formula, frame, arguments):
    result = to_statsmodels(fit_both(formula, frame, **arguments))
    for column, values in enumerate([result.params, result.bse, result.tvalues, result.pvalues], 1):
        assert_numbers(values, f"coef(summary(fit))[, {column}]")
    assert_numbers(result.wresid, "c(na.omit(weighted.residuals(fit)))")
    assert_numbers(result.llf, "logLik(fit)")
    assert_numbers([result.df_resid, result.nobs], "c(df.residual(fit), nobs(fit))")
    assert_numbers([result.rsquared, result.rsquared_adj], "with(summary(fit), c(r.squared, adj.r.squared))")
    assert_numbers(result.fvalue, "unname(summary(fit)$fstatistic[1])")
    assert result.params.index[-1] in str(result.summary())


def test_leads_to_other_tools():
    result = to_statsmodels(fit_both("mpg ~ wt + I(2 * wt) + hp", "mtcars"))
    assert_numbers(result.get_influence().cooks_distance[0], "unname(cooks.distance(fit))")
    assert_numbers(result.HC3_se, "sqrt(diag(sandwich::vcovHC(fit)))")


@pytest.mark.parametrize(
    ("formula", "message"), [("mpg ~ 0", "one coefficient"), ("cbind(mpg, hp) ~ wt", "one response")]
)
def test_refusals(formula, message):
    with pytest.raises(PylmError, match=message):
        to_statsmodels(fit_both(formula, "mtcars"))


def test_predictions_come_from_the_right_columns():
    cars = data("mtcars")
    fit = lm("mpg ~ log(wt) + hp", cars)
    result, wanted, matrix = to_statsmodels(fit), predict(fit, cars), pd.DataFrame(model_matrix(fit))
    for new in (cars[["qsec", "hp", "wt"]], cars, matrix, matrix.iloc[:, ::-1], matrix.to_numpy()):
        np.testing.assert_allclose(result.predict(new), wanted)
    band = predict(fit, cars, interval="confidence")[["lwr", "upr"]]
    np.testing.assert_allclose(result.get_prediction(cars).conf_int(), band)
    with pytest.raises(PylmError, match="lacks the column 'wt'"):
        result.predict(cars[["qsec", "hp", "disp"]])
