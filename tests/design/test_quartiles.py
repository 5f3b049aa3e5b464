"""Exact quantiles of data in parts, with the help of rows from all over it."""

import numpy as np
import pandas as pd
import pytest

from pylm import lm, scan, summary
from pylm.rlang.column import Column
from pylm.rlang.values import Numeric
from pylm.sources.spool import spooled
from tests.paths import choose_sizes

SHARES = [0, 0.25, 0.5, 0.75, 1]
NORMAL = np.random.default_rng(0).normal(size=40_001)
VALUES = {
    "normal": NORMAL,
    "sorted": np.sort(NORMAL),
    "tied": NORMAL.round(),
    "constant": 0 * NORMAL,
    "missing": np.where(NORMAL > 1, np.nan, NORMAL),
}


@pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)
@pytest.mark.parametrize("shift", [0, 0.5, -100, np.nan])
def test_quantiles_are_exact_whatever_the_guide(values, shift):
    passes = []

    def parts(function):
        passes.append(function)
        return (function(Numeric(part)) for part in np.split(values, [1, 9_000, 9_000, 30_000]))

    column = Column(Numeric(values[:1]), parts, spooled, values[::7] + shift)
    found = column.quantiles(SHARES, np.isfinite(values).sum())
    assert found == pytest.approx(np.nanquantile(values, SHARES), rel=1e-15, abs=0)
    assert len(passes) == 1 or shift != 0


def test_a_summary_takes_one_pass_and_keeps_few_residuals(tmp_path, monkeypatch):
    random, n_rows = np.random.default_rng(1), 400_000
    x = np.arange(n_rows) % 16 + random.normal(size=n_rows)
    frame = pd.DataFrame({"x": x, "y": x * np.linspace(0, 1, n_rows), "w": random.uniform(size=n_rows)})
    frame.to_parquet(tmp_path / "d.parquet")
    expected = lm("y ~ x", frame, weights="w")
    choose_sizes(monkeypatch, most_cells_in_memory=0, chunk_rows=32_000)
    files, kept = scan(tmp_path), []
    files.keep = lambda runs: kept.extend(runs) or (lambda: kept)
    fit = lm("y ~ x", files, weights="w")
    n_passes = files.n_passes
    assert str(summary(fit)).partition("Residuals")[2] == str(summary(expected)).partition("Residuals")[2]
    assert files.n_passes == n_passes + 1
    assert 0 < sum(map(len, kept)) < n_rows / 8
