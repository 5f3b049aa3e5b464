"""Seeded data for the benchmarks."""

import numpy as np
import pandas as pd


def numbers(n_rows: int, n_columns: int, n_with_effect: int | None = None, seed: int = 1) -> pd.DataFrame:
    """Columns x1, x2 and so on, and a response y that depends on all or on the first few."""
    random = np.random.default_rng(seed)
    columns = {
        f"x{number + 1}": random.normal(number % 7, 1 + number % 3, n_rows) for number in range(n_columns)
    }
    y = random.normal(size=n_rows)
    for column in list(columns.values())[:n_with_effect]:
        y += random.uniform(0.2, 1) * column
    return pd.DataFrame({"y": y, **columns})


def with_factors(frame: pd.DataFrame, **n_levels: int) -> pd.DataFrame:
    random = np.random.default_rng(2)
    for name, count in n_levels.items():
        codes = random.integers(count, size=len(frame))
        factor = pd.Categorical.from_codes(codes, [f"L{level}" for level in range(count)])
        frame = frame.assign(**{name: factor}, y=frame.y + random.normal(size=count)[codes])
    return frame


def with_gaps(frame: pd.DataFrame, share: float = 0.01) -> pd.DataFrame:
    random = np.random.default_rng(3)
    return frame.assign(
        **{name: frame[name].mask(random.random(len(frame)) < share) for name in frame.columns[:6]}
    )


def with_weights(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(w=np.random.default_rng(4).uniform(0.5, 2, len(frame)))


def sum_of(n_columns: int) -> str:
    return " + ".join(f"x{number + 1}" for number in range(n_columns))
