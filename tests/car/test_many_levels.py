import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, TukeyHSD, aov, car, dummy_coef, model_tables
from tests.paths import choose_sizes
from tests.support import printed

pytestmark = pytest.mark.filterwarnings("ignore:R would print")


def test_nothing_needs_a_matrix_of_levels_by_levels(monkeypatch):
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(1800, 2)), columns=["x", "y"])
    d = d.assign(firm=np.arange(1800) // 3, g=rng.choice(list("abc"), 1800)).astype({"firm": "category"})

    def results():
        fit = aov("y ~ x + firm + g", d)
        return fit, [
            *(printed(function(fit)) for function in (car.Anova, car.ncvTest, car.outlierTest, dummy_coef)),
            printed(car.lht(fit, "gb = gc")),
            printed(car.deltaMethod(fit, "gb / x")),
            printed(car.ncvTest(fit, "~ firm")),
            printed(car.dwt(fit, reps=10, seed=1)),
            printed(car.residualPlots(fit, "~ x", plot=False, tests=False)),
            printed(TukeyHSD(fit, "g")),
            printed(model_tables(fit, "means", cterms="g")),
            printed(fit),
        ]

    with monkeypatch.context() as dense:
        choose_sizes(dense, fewest_eliminated_levels=10**6)
        wanted = results()[1]
    choose_sizes(monkeypatch, most_dense_columns=200)
    fit, found = results()
    assert found == wanted
    with pytest.raises(PylmError, match="for each of the 603 coefficients"):
        car.vif(fit)
