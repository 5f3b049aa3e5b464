import numpy as np
import pytest

import pylm
from pylm import data, influence_measures, lm, summary
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model, r_strings

NAMES = ["hatvalues", "rstandard", "rstudent", "cooks.distance", "dffits", "covratio", "dfbeta", "dfbetas"]


@pytest.mark.parametrize("model", MODELS)
def test_diagnostics(model):
    fit = fit_model(model)
    for name in NAMES:
        assert_numbers(getattr(pylm, name.replace(".", "_"))(fit), f"{name}(fit)", zero=1e-13)
    assert_numbers(pylm.rstandard(fit, type="predictive"), "rstandard(fit, type = 'predictive')")
    assert_numbers(pylm.lm_influence(fit).sigma, "lm.influence(fit)$sigma")
    assert_numbers(influence_measures(fit).infmat, "influence.measures(fit)$infmat", zero=1e-13)
    assert_numbers(
        influence_measures(fit).is_inf, "replace(m <- influence.measures(fit)$is.inf, is.na(m), 0)"
    )


@pytest.mark.parametrize("model", ["plain", "weights", "aliased", "omitted", "excluded"])
def test_influence_measures_print(model):
    found = influence_measures(fit_model(model))
    assert_prints(found, "influence.measures(fit)")
    assert str(summary(found)).split("\n") == r_strings("capture.output(summary(influence.measures(fit)))")


def test_a_row_with_its_own_coefficient():
    fit = fit_both("mpg ~ factor(carb) + wt", "mtcars")
    assert (pylm.hatvalues(fit) == 1).sum() == 2
    for name in NAMES:
        assert_numbers(getattr(pylm, name.replace(".", "_"))(fit), f"{name}(fit)", zero=1e-13)


def test_several_responses():
    fit = fit_both("cbind(mpg, qsec) ~ wt + hp", "mtcars")
    for name in NAMES[:-2]:
        assert_numbers(getattr(pylm, name.replace(".", "_"))(fit), f"{name}(fit)", zero=1e-13)
    assert_numbers(pylm.dfbetas(fit), "c(dfbetas(fit))")


def test_zero_weights_with_na_exclude_keep_rows_under_their_own_labels():
    air = data("airquality")[:15].assign(w=lambda frame: frame.Day % 4)
    padded = pylm.cooks_distance(lm("Ozone ~ Wind", air, weights="w", na_action="na.exclude"))
    assert list(padded.index) == [day for day in air.Day if day % 4]
    np.testing.assert_allclose(
        padded.dropna(), pylm.cooks_distance(lm("Ozone ~ Wind", air[air.w > 0], weights="w"))
    )
