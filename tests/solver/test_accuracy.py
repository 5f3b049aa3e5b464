"""Hard designs, solved on every path and compared with 120-digit arithmetic and with R's aliasing."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from rpy2 import robjects

from pylm import coef, hatvalues, lm, model_matrix, summary
from tests.paths import PATHS, routed
from tests.support import r

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")
N = 60


def base(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({name: random.normal(size=N) for name in ("a", "b", "c", "e")})
    levels = {"g": random.permutation(np.resize(list("pqrst"), N)), "h": np.resize(list("uvw"), N)}
    return frame.assign(**levels, w=np.exp(4 * random.normal(size=N)), t=1950.0 + np.arange(N))


# name: (formula, arguments). The designs are full rank at their tolerance.
HARD = {
    "plain": ("I(a + e) ~ a + b + c", {}),
    "cubic in years": ("I(t/10 + e) ~ t + I(t^2) + I(t^3)", {"tol": 1e-10}),
    "large means": ("I(1e9 + a + e) ~ I(1e6 + a) + I(b - 3e5)", {}),
    "near twins": ("I(a + e) ~ a + I(a + 1e-6 * b) + c", {}),
    "chain of near twins": ("I(c + e) ~ a + I(a + 1e-3 * b) + I(a + 1e-3 * b + 1e-6 * c)", {}),
    "tiny residuals": ("I(1 + a + 2 * b + 1e-11 * e) ~ a + b", {}),
    "huge residuals": ("I(1e8 * e) ~ poly(t - 1949, 5, raw = TRUE)", {}),
    "extreme scales": ("I(1e120 * (a + e)) ~ I(1e150 * a) + I(1e-120 * b)", {}),
    "no intercept": ("I(1e5 + e) ~ 0 + I(1e5 + a) + I(1e5 + b)", {}),
    "wild weights": ("I(a + e) ~ a + t + I(t^2)", {"weights": "w"}),
    "zero weights": ("I(a + e) ~ a + g", {"weights": "w * (b > -1)"}),
    "slopes by level": ("I(t + e) ~ g * t + h", {}),
    "polynomial contrasts": ("I(a + e) ~ ordered(g) * I(a + 1e4) + h", {"contrasts": {"h": "contr.sum"}}),
    "covariate nearly set by level": ("I(a + e) ~ g + I(100 * (g == 'q') + 1e-4 * a)", {}),
}


def exact_solution(fit):
    """Coefficients, standard errors, sigma and leverages for the floats that the fit was given."""
    with mpmath.workdps(120):
        weights = fit._data.weights_or_ones
        roots = mpmath.diag([mpmath.sqrt(weight) for weight in weights.tolist()])
        x = roots * mpmath.matrix(model_matrix(fit).to_numpy().tolist())
        y = roots * mpmath.matrix(fit._data.response[0].tolist())
        scales = mpmath.diag([1 / mpmath.norm(x[:, j]) for j in range(x.cols)])
        inverse = scales * (scales * x.T * x * scales) ** -1 * scales
        estimates = inverse * (x.T * y)
        sigma = mpmath.norm(y - x * estimates) / mpmath.sqrt(np.count_nonzero(weights) - x.cols)
        errors = [sigma * mpmath.sqrt(inverse[j, j]) for j in range(x.cols)]
        leverages = [(x[i, :] * inverse * x[i, :].T)[0] for i in np.flatnonzero(weights).tolist()]
        return [
            np.array([float(value) for value in values]) for values in (estimates, errors, [sigma], leverages)
        ]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name", HARD)
def test_hard_designs_keep_their_digits(name, path, tmp_path, monkeypatch):
    formula, arguments = HARD[name]
    fit = lm(formula, routed(path, base(len(name)), tmp_path, monkeypatch), **arguments)
    estimates, errors, sigma, leverages = exact_solution(fit)
    found = summary(fit)
    # Large data is refined only as far as its standard errors make worthwhile.
    digits, slack = (13, 0) if path == "small" else (11, 1e-9)
    assert (np.abs(coef(fit) - estimates) <= 10.0**-digits * np.abs(estimates) + slack * errors).all()
    np.testing.assert_allclose(found.coefficients["Std. Error"], errors, rtol=10.0**-digits)
    np.testing.assert_allclose(found.sigma, sigma[0], rtol=10.0**-digits)
    np.testing.assert_allclose(hatvalues(fit), leverages, atol=1e-7)


def dependent_design(seed):
    """Columns that are combinations of earlier ones, exactly or but for a part well clear of 1e-7."""
    random = np.random.default_rng(seed)
    n = int(random.choice([6, 12, 50]))
    columns = [np.ones(n), random.normal(size=n)]
    for _ in range(8):
        mixed = random.normal(size=len(columns)) * (random.random(len(columns)) < 0.6) @ np.array(columns)
        own = random.choice([0, 1e-12, 1e-9, 1e-3, 1e-1, 1, 1]) * random.normal(size=n)
        columns.append((mixed / max(np.abs(mixed).max(), 1e-300) + own) * 10.0 ** random.integers(-3, 4))
    return pd.DataFrame({f"x{j}": column for j, column in enumerate(columns[1:])}).assign(
        y=random.normal(size=n)
    )


@pytest.mark.parametrize("path", ["small", "large"])
def test_aliased_columns_are_those_of_r(path, tmp_path, monkeypatch):
    for seed in range(150):
        frame = dependent_design(seed)
        robjects.globalenv["values"] = robjects.FloatVector(frame.to_numpy().ravel(order="F"))
        expected = r(
            "m <- matrix(values, ncol = 10); is.na(lm.fit(cbind(1, m[, 1:9]), m[, 10])$coefficients)"
        )
        fit = lm("y ~ .", routed(path, frame, tmp_path, monkeypatch))
        assert coef(fit).isna().tolist() == list(expected), seed


@pytest.mark.parametrize("path", PATHS)
def test_an_exact_fit_has_exact_coefficients_and_no_residuals(path, tmp_path, monkeypatch):
    frame = pd.DataFrame({"x": np.arange(40.0), "z": np.arange(40.0) ** 2 % 7}).eval("y = 3 + 2 * x")
    fit = lm("y ~ x + z", routed(path, frame, tmp_path, monkeypatch))
    assert coef(fit).tolist() == [3, 2, 0]
    assert not fit.residuals.any()
