"""Print the tables of docs/performance.md: all of them, or those named.

python3 r_reference/environment.py python benchmarks/run.py [fits variations growth methods files imports]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from measure import beside, milliseconds, peak_megabytes, print_header, print_row, r_seconds, seconds
from workloads import numbers, sum_of, with_factors, with_gaps, with_weights

from pylm import data, influence_measures, lm, sandwich, step, summary

MILLION = 1_000_000
CARS = "mpg ~ wt + hp + factor(cyl)"
NUMERIC, FACTORS, ABSORBED = f"y ~ {sum_of(20)}", f"y ~ {sum_of(5)} + f + g", f"y ~ {sum_of(5)} | f + g"


def fit_and_summarise(formula: str, frame: pd.DataFrame, weights: str | None = None) -> object:
    return summary(lm(formula, frame, weights=weights))


def factor_frame(n_rows: int = MILLION) -> pd.DataFrame:
    return with_factors(numbers(n_rows, 5), f=200, g=50)


def with_statsmodels(formula: str, frame: pd.DataFrame) -> object:
    result = smf.ols(formula, frame).fit()
    return result.pvalues, result.rsquared, result.f_pvalue, result.resid


def floor_seconds(frame: pd.DataFrame, loops: int) -> float:
    matrix = np.array(frame.select_dtypes("number").to_numpy().T, order="C")
    return seconds(lambda: matrix @ matrix.T, loops)


def fits() -> None:
    columns = "pylm, ms", "R's lm", "fixest", "statsmodels", "X'X alone", "pylm's extra MB"
    print_header("Fits in memory", "Work", *columns)
    small = f"y ~ {sum_of(2)} + f"
    wide = "y ~ " + " + ".join(
        f"({' + '.join(f'x{j + k}' for k in range(1, 51))})" for j in range(0, 1000, 50)
    )
    cases = {
        "32 rows, 2 numbers, a 3-level factor": (
            lambda: with_factors(numbers(32, 2), f=3),
            small,
            small,
            200,
        ),
        "mtcars, with `factor(cyl)` in the formula": (lambda: data("mtcars"), CARS, CARS, 200),
        "1,000,000 x 20 numbers": (lambda: numbers(MILLION, 20), NUMERIC, NUMERIC, 1),
        "1,000,000 rows, 5 numbers, factors of 200 and 50 levels": (factor_frame, FACTORS, ABSORBED, 1),
        "20,000 x 1,000 numbers": (
            lambda: numbers(20_000, 1000),
            f"y ~ {sum_of(1000)}",
            "y ~ .[names(d)[-1]]",
            1,
        ),
    }
    for name, (make, formula, for_fixest, loops) in cases.items():
        frame = make()
        work = partial(fit_and_summarise, formula, frame)
        own = seconds(work, loops)
        codes = [f"summary(lm({formula}, d))", f"summary(feols({for_fixest}, d, vcov = 'iid'))"]
        peers = r_seconds(frame, codes, loops=loops)
        for_patsy = (
            wide if len(formula) > 1000 else formula.replace("factor(", "C(")
        )  # a long sum needs brackets
        peers.append(seconds(partial(with_statsmodels, for_patsy, frame), loops))
        floor = milliseconds(floor_seconds(frame, loops))
        print_row(
            name,
            milliseconds(own),
            *(beside(peer, own) for peer in peers),
            floor,
            f"{peak_megabytes(work):.0f}",
        )


def variations() -> None:
    print_header("Variations on a million rows", "Work", "pylm, ms", "fixest", "pylm's extra MB")
    plain, factors = numbers(MILLION, 20), factor_frame()
    cases = {
        "20 numbers, 18 with no effect": (numbers(MILLION, 20, 2), NUMERIC, NUMERIC),
        "20 numbers, weights": (with_weights(plain), NUMERIC, NUMERIC),
        "20 numbers, 6% of rows incomplete": (with_gaps(plain), NUMERIC, NUMERIC),
        "20 numbers, one aliased": (plain.eval("x20 = x1 + x2"), NUMERIC, NUMERIC),
        "20 numbers, two nearly equal": (plain.eval("x20 = x1 + x20 / 1e5"), NUMERIC, NUMERIC),
        "Factors as strings": (factors.astype({"f": str, "g": str}), FACTORS, ABSORBED),
        "Factors, weights": (with_weights(factors), FACTORS, ABSORBED),
        "Factors, 6% of rows incomplete": (with_gaps(factors), FACTORS, ABSORBED),
        "Factors, and a slope for each of 50 levels": (
            factors,
            f"{FACTORS} + g:x1",
            "y ~ x2 + x3 + x4 + x5 | f + g[x1]",
        ),
        "Factors of 5,000 and 50 levels": (
            with_factors(numbers(MILLION, 5), f=5000, g=50),
            FACTORS,
            ABSORBED,
        ),
    }
    for name, (frame, formula, for_fixest) in cases.items():
        work = partial(fit_and_summarise, formula, frame, "w" if "w" in frame else None)
        own, weights = seconds(work), ", weights = ~w" if "w" in frame else ""
        [peer] = r_seconds(frame, [f"summary(feols({for_fixest}, d, vcov = 'iid'{weights}))"])
        print_row(name, milliseconds(own), beside(peer, own), f"{peak_megabytes(work):.0f}")


def growth() -> None:
    sizes = (MILLION // 10, MILLION, 10 * MILLION)
    print_header("Nanoseconds for each row", "Work", *(f"{size:,} rows" for size in sizes))
    cases = {
        "20 numbers": lambda n: partial(fit_and_summarise, NUMERIC, numbers(n, 20)),
        "5 numbers and the two factors": lambda n: partial(fit_and_summarise, FACTORS, factor_frame(n)),
        "`influence_measures`, 10 numbers": lambda n: partial(
            influence_measures, lm("y ~ .", numbers(n, 10))
        ),
    }
    for name, work in cases.items():
        print_row(name, *(f"{seconds(work(size)) / size * 1e9:.0f}" for size in sizes))


def methods() -> None:
    print_header("Selection and robust errors", "Work", "pylm, ms", "R")
    frame, scope = numbers(10_000, 30, 15), f"~ {sum_of(30)}"
    full, empty = lm("y ~ .", frame), lm("y ~ 1", frame)
    works = {
        "`step` down from 30 candidates, 10,000 rows": (lambda: step(full, trace=0), "step(full, trace = 0)"),
        "`step` up to them": (lambda: step(empty, scope, trace=0), f"step(empty, {scope}, trace = 0)"),
    }
    compare(works, frame, "full <- lm(y ~ ., d); empty <- lm(y ~ 1, d)")
    frame = with_factors(numbers(MILLION, 20), f=1000)
    fit = lm(NUMERIC, frame)
    works = {
        "`vcovHC`, 1,000,000 x 20": (lambda: sandwich.vcovHC(fit), "vcovHC(fit)"),
        "`vcovHC`, HC1": (lambda: sandwich.vcovHC(fit, type="HC1"), "vcovHC(fit, type = 'HC1')"),
        "`vcovCL`, 1,000 clusters": (
            lambda: sandwich.vcovCL(fit, cluster=frame.f),
            "vcovCL(fit, cluster = d$f)",
        ),
    }
    compare(works, frame, f"fit <- lm({NUMERIC}, d)")


def compare(works: dict, frame: pd.DataFrame, setup: str) -> None:
    peers = r_seconds(frame, [code for _, code in works.values()], setup)
    for (name, (work, _)), peer in zip(works.items(), peers, strict=True):
        own = seconds(work)
        print_row(name, milliseconds(own), beside(peer, own))


def python_numbers(*arguments: object) -> list[float]:
    return [float(word) for word in subprocess.check_output([sys.executable, *map(str, arguments)]).split()]


def files() -> None:
    print_header("100,000,000 rows by 10 columns in Parquet", "Work", "Seconds", "Peak MB of the process")
    with tempfile.TemporaryDirectory() as folder:
        for number in range(20):
            numbers(5 * MILLION, 9, seed=number).to_parquet(
                Path(folder, f"{number}.parquet"), use_dictionary=False
            )
        for job, name in (
            ("read", "Reading them once with pyarrow"),
            ("fit", "Fitting and printing the summary"),
        ):
            script = Path(__file__).with_name("past_memory.py")
            duration, peak = min(python_numbers(script, job, folder) for _ in range(2))
            print_row(name, f"{duration:.1f}", f"{peak:.0f}")


def imports() -> None:
    print_header("Importing", "After pandas", "Seconds")
    for module in ("pylm", "statsmodels.formula.api"):
        code = f"import pandas, time; start = time.time(); import {module}; print(time.time() - start)"
        print_row(f"`import {module}`", f"{min(python_numbers('-c', code)[0] for _ in range(7)):.2f}")


if __name__ == "__main__":
    TABLES = {table.__name__: table for table in (fits, variations, growth, methods, files, imports)}
    if not set(sys.argv[1:]) <= TABLES.keys():
        sys.exit(__doc__)
    for chosen in sys.argv[1:] or TABLES:
        TABLES[chosen]()
