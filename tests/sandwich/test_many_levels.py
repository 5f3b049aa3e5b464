import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pylm import PylmError, PylmWarning, glm, lm, lmtest
from pylm.estimatr import lm_robust
from pylm.sandwich import LargeCovariance, NeweyWest, bread, meat, vcovCL, vcovHC
from tests.paths import choose_sizes


def panel(n_firms, n_years):
    rng, rows = np.random.default_rng(0), np.arange(n_firms * n_years)
    firm, year, x = rows // n_years, rows % n_years, rng.normal(size=len(rows))
    y = x + rng.normal(size=n_firms)[firm] + rng.normal(size=len(rows)) * (1 + x**2)
    return pd.DataFrame({"y": y, "x": x, "firm": firm, "year": year, "state": firm // 3, "w": rows % 5})


def results(fit):
    covariances = [vcovHC(fit, type) for type in ("const", "HC1", "HC3", "HC5")]
    covariances += [vcovCL(fit, own) for own in ("~ state", "~ year", "~ state + year")]
    return [*covariances, bread(fit), meat(fit), NeweyWest(fit, 2.5, "~ x", prewhite=False)]


@pytest.mark.parametrize(
    "fitter",
    [
        lambda d: lm("y ~ x + factor(firm) + I(state)", d, weights="w"),
        lambda d: lm("cbind(y, y^2) ~ 0 + factor(firm) + x", d),
        lambda d: glm("w ~ x + factor(firm)", "quasipoisson", d),
    ],
)
def test_an_eliminated_factor_changes_nothing(fitter, monkeypatch):
    def found():
        fit = fitter(panel(9, 8))
        if fit.residuals.ndim == 2:
            return results(fit)
        more = [NeweyWest(fit), *(vcovCL(fit, own, "HC2") for own in ("~ state", "~ year"))]
        if not hasattr(fit, "family"):
            tests = lmtest.bptest(fit), lmtest.bgtest(fit, 2), lmtest.resettest(fit)
            tests += lmtest.dwtest(fit, "~ x", exact=False), lmtest.dwtest(fit, exact=True)
            more += [test.p_value for test in tests]
        return results(fit) + more

    expected = found()
    choose_sizes(
        monkeypatch, fewest_eliminated_levels=3, fewest_grouped_cells=0, block_cells=1, fewest_block_rows=20
    )
    for got, wanted in zip(found(), expected, strict=True):
        assert_allclose(got, wanted, rtol=1e-7, atol=1e-10 * np.abs(np.asarray(wanted)).max())


@pytest.fixture(scope="module")
def large():
    frame = panel(13_000, 3)
    return frame, lm("y ~ x + factor(firm)", frame)


def test_errors_need_no_matrix_of_levels(large):
    frame, fit = large
    within = lm("y ~ 0 + x", frame - frame.groupby("firm").transform("mean"))
    tracemalloc.start()
    plain, clustered = vcovHC(fit, "HC0"), vcovCL(fit, "~ year", "HC0")
    table, wald = lmtest.coeftest(fit, clustered).table, lmtest.waldtest(fit, "x", vcov=2 * clustered)
    robust = lm_robust("y ~ x + factor(firm)", frame, clusters="firm")
    for test in (lmtest.bptest, lmtest.dwtest, lmtest.bgtest, lmtest.resettest, lmtest.lrtest):
        test(fit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    assert plain.loc["x", "x"] == pytest.approx(vcovHC(within, "HC0").iloc[0, 0])
    assert table["Std. Error"]["x"] ** 2 == pytest.approx(vcovCL(within, frame["year"], "HC0").iloc[0, 0])
    assert wald["F"][2] == pytest.approx(table["t value"]["x"] ** 2 / 2)
    assert robust.df.notna().all()
    demeaned = lm_robust("y ~ 0 + x", within.model, clusters=frame["firm"])
    assert (robust.std_error["x"], robust.df["x"]) == pytest.approx(
        (demeaned.std_error["x"], demeaned.df["x"])
    )


def test_a_large_covariance_gives_its_parts_and_refuses_the_whole(large):
    frame, fit = large
    v = vcovHC(fit)
    assert isinstance(v, LargeCovariance) and v.shape == (13_001, 13_001)
    assert_allclose(np.diag(v)[:5], np.diag(v.iloc[:5, :5]))
    assert_allclose(v.loc[["x", "(Intercept)"], "x"], v.iloc[[1, 0], 1])
    for call in (
        v.to_frame,
        lambda: meat(fit),
        lambda: NeweyWest(fit),
        lambda: lmtest.waldtest(fit, vcov=v),
        lambda: lm_robust("y ~ x + factor(firm)", frame, clusters="year"),
    ):
        with pytest.raises(PylmError, match=r"too large|too many|limited to"):
            call()


def test_a_level_with_one_row_leaves_only_its_own_error_undefined(large):
    fit = lm("y ~ x + factor(firm)", large[0][:-2])
    with pytest.warns(PylmWarning, match="hat value 1"):
        variances = vcovHC(fit).diagonal()
    assert variances.index[variances.isna()].tolist() == ["factor(firm)12999"]
