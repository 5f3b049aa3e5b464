import mpmath
import numpy as np
import pytest
from scipy import stats

from pylm.core.distributions import t_two_sided
from pylm.core.studentised_range import ptukey_upper, qtukey
from tests.support import r_numbers


@pytest.mark.parametrize("df", [1, 2, 3.5, 27, 999, 1000, 1e5, 1e9, np.inf])
def test_two_means_are_a_t_test_however_small_the_tail(df):
    q = np.array([1e-9, 0.013, 0.5, 2, 5, 11.1, 20, 45, 1e3, 1e8])
    np.testing.assert_allclose(ptukey_upper(q, 2, df), t_two_sided(q / 2**0.5, df), rtol=1e-9, atol=1e-300)


@pytest.mark.parametrize("n_means", [3, 10, 50, 1000])
@pytest.mark.parametrize("df", [1, 4, 30, 2000])
def test_tails_agree_with_scipy(n_means, df):
    q = np.array([0.7, 3.333, 5.555, 8.1, 14])
    wanted = stats.studentized_range.sf(q, n_means, df)
    np.testing.assert_allclose(ptukey_upper(q, n_means, df), wanted, rtol=1e-8, atol=1e-10)


def test_a_tail_too_small_for_scipy():
    def density(z):
        return 5 * mpmath.npdf(z) * (mpmath.ncdf(z) ** 4 - (mpmath.ncdf(z) - mpmath.ncdf(z - 15)) ** 4)

    with mpmath.workdps(60):
        wanted = float(mpmath.quad(density, [-2, 5, 10, 17]))
    assert ptukey_upper(15, 5, np.inf) == pytest.approx(wanted, rel=1e-9, abs=0)


def test_quantiles_agree_with_r_and_invert_the_tail():
    p, n_means, df = np.array([0.5, 0.9, 0.95, 0.999]), [2, 3, 12, 6], [10, 27, 100, np.inf]
    q = qtukey(p, n_means, df)
    wanted = r_numbers("qtukey(c(0.5, 0.9, 0.95, 0.999), c(2, 3, 12, 6), c(10, 27, 100, Inf))")
    np.testing.assert_allclose(q, wanted, rtol=1e-6)
    np.testing.assert_allclose(ptukey_upper(q, n_means, df), 1 - p, rtol=1e-10)


def test_edges():
    tails = ptukey_upper([-1, 0, np.inf, np.nan, 1, 1], [3, 3, 3, 3, 1, 3], [5, 5, 5, 5, 5, 0])
    np.testing.assert_array_equal(tails, [1, 1, 0, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(qtukey([0, 1, 2, 0.5], 3, [5, 5, 5, 0]), [0, np.inf, np.nan, np.nan])
    assert ptukey_upper(np.ones((40, 30)), 3, 5).shape == (40, 30)
