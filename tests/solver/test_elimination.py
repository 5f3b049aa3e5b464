"""A factor with very many levels is eliminated, and the model stays the same."""

import pickle

import numpy as np
import pandas as pd
import pytest

import pylm
from pylm import PylmError, lm
from pylm.core.model import estimates_of
from tests.paths import choose_sizes

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")

TERMS = [
    *("x", "z", "far", "I(x + 2 * z)", "near", "year", "x:year", "poly(z, 2)", "flag"),
    *("size", "founded", "age", "industry", "region", "rare", "almost", "x:firm", "firm:flag", "offset(z)"),
]


def eliminate_any_factor(monkeypatch):
    choose_sizes(monkeypatch, fewest_eliminated_levels=1, fewest_grouped_cells=0, fewest_grouped_columns=1)


def panel(random):
    """Firms with columns that are nested in them, constant within them, or nearly so."""
    n_firms = random.integers(6, 60)
    n_rows = int(n_firms * random.choice([1.2, 3, 8]))
    firm, time = random.integers(n_firms, size=n_rows), random.integers(4, size=n_rows)
    x, z, noise = random.normal(size=(3, n_rows))
    size, founded = random.normal(size=n_firms)[firm], random.integers(1950, 2000, n_firms)[firm]
    numbers = {
        "x": x,
        "z": z,
        "far": 1e4 + random.normal(size=n_rows),
        "near": x + 1e-4 * noise,
        "size": size,
    }
    numbers |= {"founded": founded, "age": 2000 + time - founded, "rare": 1.0 * (firm == firm[0])}
    factors = {"firm": firm, "year": time, "industry": firm % 4, "region": firm * 3 // n_firms}
    return pd.DataFrame(numbers | {name: pd.Categorical(codes) for name, codes in factors.items()}).assign(
        almost=np.cos(firm) + 1e-4 * random.normal(size=n_rows),
        flag=random.random(n_rows) < 0.5,
        w=random.uniform(0.1, 3, n_rows),
        w0=random.integers(3, size=n_rows) * (firm != random.choice([firm.min(), firm.max()])),
        y=x + size + random.normal(size=n_rows),
    )


def generated(seed):
    random = np.random.default_rng(seed)
    terms = random.permutation([*random.choice(TERMS, random.integers(6), replace=False), "firm"])
    response, intercept = random.choice(["y", "y", "cbind(y, far)"]), random.choice(["1", "1", "0"])
    formula = f"{response} ~ {intercept} + {' + '.join(terms)}"
    contrasts = {"firm": str(random.choice(["contr.treatment"] * 4 + ["contr.SAS", "contr.sum"]))}
    return formula, panel(random), {"weights": [None, "w", "w0"][seed % 3], "contrasts": contrasts}


def results(fit, frame):
    estimates, solution = estimates_of(fit, "test"), fit.solution
    rows = np.random.default_rng(0).normal(size=(2, len(solution.kept)))
    found = {
        "coefficients": solution.coefficients,
        "errors": estimates.root.lengths,
        "rss": solution.rss,
        "effects": solution.effects,
        "explained": solution.triangle.explained_squares(fit.terms.intercept),
        "determinant": solution.triangle.log_determinant(solution.kept),
        "factor": solution.factor,
        "inverse": solution.inverse,
        "square": estimates.root.squared(),
        "of_rows": estimates.root.of_rows(rows),
        "solved": estimates.root.solved(rows),
        "to_coefficients": estimates.root.to_coefficients(rows[:, : solution.rank]),
        "dependencies": estimates.dependencies(),
        "residuals": solution.residuals,
        "predictions": pylm.predict(fit, frame.assign(x=frame.z).iloc[:9]),
    }
    if len(solution.rss) == 1:
        found["leverages"] = pylm.hatvalues(fit)
    return found


@pytest.mark.parametrize("seed", range(90))
def test_generated_designs_give_the_results_of_the_dense_path(seed, monkeypatch):
    formula, frame, arguments = generated(seed)
    plain = lm(formula, frame, **arguments)
    expected = results(plain, frame)
    eliminate_any_factor(monkeypatch)
    if seed % 2:
        choose_sizes(
            monkeypatch, most_thorough_cells=0, fewest_threaded_cells=0, block_cells=1, fewest_block_rows=9
        )
    fit = lm(formula, frame, **arguments)
    assert fit.solution.root.own is not None or arguments["contrasts"]["firm"] == "contr.sum"
    assert list(fit.solution.kept) == list(plain.solution.kept)
    for name, found in results(fit, frame).items():
        size = np.abs(np.nan_to_num(expected[name])).max(initial=1)
        np.testing.assert_allclose(found, expected[name], rtol=1e-7, atol=1e-8 * size, err_msg=name)


@pytest.mark.parametrize(
    "formula", ["y ~ I(x * 1e160) + size + firm + I(z / 1e160)", "I(y / 1e120) ~ size + firm + x"]
)
@pytest.mark.parametrize("weights", [None, "10^(4 * z)"])
def test_extreme_units_and_weights(formula, weights, monkeypatch):
    frame = panel(np.random.default_rng(3))

    def found():
        fit = pickle.loads(pickle.dumps(lm(formula, frame, weights=weights)))
        return (
            pylm.summary(fit).coefficients,
            pylm.anova(fit).table,
            pylm.summary(fit).r_squared,
            pylm.logLik(fit, REML=True),
        )

    expected = found()
    eliminate_any_factor(monkeypatch)
    for own, wanted in zip(found(), expected, strict=True):
        np.testing.assert_allclose(own, wanted, rtol=1e-7)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
@pytest.mark.parametrize(
    "side", ["x + firm + year", "industry + size + x + firm + age + year", "0 + z + firm"]
)
def test_glm_takes_the_same_steps(side, family, monkeypatch):
    random = np.random.default_rng(4)
    frame = pd.concat([panel(random)] * 3)
    frame = frame.assign(k=1 + random.poisson(3, len(frame)), x=random.normal(size=len(frame)))
    formula = f"{'k' if family == 'poisson' else 'cbind(k, 4)'} ~ {side}"
    plain = pylm.glm(formula, family, frame, weights="w0")
    eliminate_any_factor(monkeypatch)
    fit = pylm.glm(formula, family, frame, weights="w0")
    assert estimates_of(fit, "test").root.own is not None and fit.iter == plain.iter
    pd.testing.assert_frame_equal(pylm.summary(fit).coefficients, pylm.summary(plain).coefficients, rtol=1e-8)
    np.testing.assert_allclose(pylm.hatvalues(fit), pylm.hatvalues(plain))


@pytest.fixture(scope="module")
def large():
    random, firm = np.random.default_rng(0), np.arange(39_000) // 3
    frame = pd.DataFrame({"firm": firm, "year": np.arange(len(firm)) % 3, "x": random.normal(size=len(firm))})
    return frame.assign(y=frame.x + np.sin(firm) + random.normal(size=len(firm)), size=np.cos(firm))


def test_more_levels_than_a_dense_matrix_allows(large):
    fit = lm("y ~ size + x + factor(firm)", large)
    means = large.groupby("firm").transform("mean")
    x, y = large.x - means.x, large.y - means.y
    slope = x @ y / (x @ x)
    rss = np.square(y - slope * x).sum()
    table = pylm.summary(fit).coefficients
    assert pylm.coef(fit).isna().loc[lambda own: own].index.tolist() == ["factor(firm)12999"]
    np.testing.assert_allclose(table.loc["x"].iloc[:2], [slope, np.sqrt(rss / (25_999 * (x @ x)))])
    np.testing.assert_allclose(pylm.hatvalues(fit), 1 / 3 + x**2 / (x @ x))
    np.testing.assert_allclose(pylm.predict(fit, large.iloc[:5]), (means.y + slope * x).iloc[:5])
    smaller = pylm.anova(lm("y ~ size + x", large)).table["Sum Sq"].to_numpy()
    np.testing.assert_allclose(pylm.anova(fit).table["Sum Sq"], [*smaller[:2], smaller[2] - rss, rss])
    for needs_dense in (pylm.vcov, pylm.kappa, pylm.dfbetas):
        with pytest.raises(PylmError, match="This needs a matrix"):
            needs_dense(fit)


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("y ~ factor(firm) + factor(seq_along(x) %% 9000)", {}, "Only one factor can have very many"),
        ("y ~ factor(firm) * x", {}, "Only one factor can have very many"),
        ("y ~ factor(firm):x", {}, "the limit is 12,000 besides one factor"),
        ("y ~ factor(firm)", {"contrasts": {"factor(firm)": "contr.sum"}}, "Use contr.treatment"),
        ("y ~ factor(seq_along(x))", {}, "one for each row"),
    ],
)
def test_what_needs_a_matrix_of_levels_by_levels_is_refused(large, formula, arguments, message):
    with pytest.raises(PylmError, match=message):
        lm(formula, large, **arguments)
