"""Print the table of docs/model-choice.md: the exhaustive search of `regsubsets`, beside leaps.

python3 r_reference/environment.py python benchmarks/subsets.py
"""

import itertools
from functools import partial

import numpy as np
import pandas as pd
from measure import beside, milliseconds, print_header, print_row, r_seconds, seconds

from pylm import summary
from pylm.leaps import regsubsets

ROWS = 500


def correlated(n_columns: int, n_with_effect: int) -> pd.DataFrame:
    """Columns with correlations of 0.5. The first few have weak effects, which makes the choice hard."""
    random = np.random.default_rng(1)
    x = random.normal(size=(ROWS, n_columns)) + random.normal(size=(ROWS, 1))
    y = x[:, :n_with_effect] @ random.normal(0, 0.2, n_with_effect) + random.normal(size=ROWS)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def search(frame: pd.DataFrame, nvmax: int) -> object:
    return summary(regsubsets("y ~ .", frame, nvmax=nvmax)).bic


def main() -> None:
    print_header("Best subsets", "Candidates", "With an effect", "nvmax", "pylm, ms", "leaps")
    for n_columns, share in itertools.product((20, 30), (0, 0.2, 1)):
        frame, sizes = correlated(n_columns, round(share * n_columns)), (8, n_columns)
        codes = [f"summary(leaps::regsubsets(y ~ ., d, nvmax = {nvmax}))$bic" for nvmax in sizes]
        for nvmax, peer in zip(sizes, r_seconds(frame, codes), strict=True):
            own = seconds(partial(search, frame, nvmax))
            print_row(n_columns, round(share * n_columns), nvmax, milliseconds(own), beside(peer, own))


if __name__ == "__main__":
    main()
