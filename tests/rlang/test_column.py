import numpy as np
import pytest

from pylm.rlang.column import Column
from pylm.rlang.values import Numeric
from pylm.sizes import SIZES
from pylm.sources.spool import spooled

RANDOM = np.random.default_rng(3)
SAMPLES = {
    "normal": RANDOM.normal(size=5_001),
    "ties": RANDOM.integers(-2, 3, 5_000).astype(float),
    "rising": np.arange(5_000.0) ** 2,
    "narrow": 1e9 + RANDOM.normal(size=4_000) * 1e-5,
    "wide": RANDOM.normal(size=3_000) * 10.0 ** RANDOM.integers(-200, 200, 3_000),
    "gaps and signed zeros": np.array([np.nan, -0.0, 0.0, 2.5, np.nan, -1]),
}


@pytest.mark.parametrize(("n_parts", "keep"), [(1, None), (7, None), (7, spooled), (300, spooled)])
@pytest.mark.parametrize("name", SAMPLES)
def test_quantiles_in_parts_are_exactly_those_of_the_whole(name, n_parts, keep, monkeypatch):
    monkeypatch.setattr(SIZES, "most_spooled_bytes", 20_000)
    values, shares = SAMPLES[name], [0, 0.1, 0.25, 0.5, 0.75, 1]
    parts = [Numeric(part) for part in np.array_split(values, n_parts)]
    found = Column(parts[0], lambda function: map(function, parts), keep).quantiles(shares)
    assert found.tolist() == Column(Numeric(values)).quantiles(shares).tolist()
    np.testing.assert_allclose(found, np.nanquantile(values, shares), rtol=1e-14)
