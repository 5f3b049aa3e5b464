"""Print the table of speeds in docs/glm.md.

python3 r_reference/environment.py python benchmarks/glm.py
"""

from functools import partial

import numpy as np
import pandas as pd
from measure import beside, milliseconds, peak_megabytes, print_header, print_row, r_seconds, seconds
from workloads import numbers, sum_of, with_factors

from pylm import glm, summary

MILLION = 1_000_000


def _standardised(frame: pd.DataFrame) -> np.ndarray:
    return ((frame.y - frame.y.mean()) / frame.y.std()).to_numpy()


def with_outcomes(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(y=(np.random.default_rng(5).logistic(size=len(frame)) < _standardised(frame)) * 1.0)


def with_counts(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(y=np.random.default_rng(5).poisson(np.exp(0.5 + _standardised(frame) / 2)) * 1.0)


def coefficient_table(formula: str, family: str, frame: pd.DataFrame) -> object:
    return summary(glm(formula, family, frame)).coefficients


def main() -> None:
    peers = "R's glm", "fastglm", "fixest"
    print_header("Generalised linear models", "Work", "pylm, ms", *peers, "pylm's extra MB")
    numeric, small, factors = f"y ~ {sum_of(20)}", f"y ~ {sum_of(2)}", f"y ~ {sum_of(5)}"
    cases = {
        "Logistic, 1,000,000 x 20": (
            (numeric, "binomial", with_outcomes(numbers(MILLION, 20))),
            {
                "R's glm": f"coef(summary(glm({numeric}, binomial, d)))",
                # Its quickest method, from a model matrix that is made beforehand.
                "fastglm": "coef(summary(fastglm::fastglm(x, d$y, family = binomial(), method = 2)))",
            },
        ),
        "Poisson, 1,000,000 rows, 5 numbers, factors of 200 and 50 levels": (
            (f"{factors} + f + g", "poisson", with_counts(with_factors(numbers(MILLION, 5), f=200, g=50))),
            {"fixest": f"coeftable(fepois({factors} | f + g, d, vcov = 'iid'))"},
        ),
        "Logistic, 32 rows": (
            (small, "binomial", with_outcomes(numbers(32, 2))),
            {"R's glm": f"coef(summary(glm({small}, binomial, d)))"},
        ),
    }
    for name, ((formula, family, frame), codes) in cases.items():
        work, loops = partial(coefficient_table, formula, family, frame), 1 if len(frame) > 32 else 200
        own, setup = seconds(work, loops), f"x <- model.matrix({formula}, d)" if "fastglm" in codes else ""
        times = dict(zip(codes, r_seconds(frame, list(codes.values()), setup, loops), strict=True))
        cells = (beside(times[peer], own) if peer in times else "" for peer in peers)
        print_row(name, milliseconds(own), *cells, f"{peak_megabytes(work):.0f}")


if __name__ == "__main__":
    main()
