"""Print the tables of docs/performance.md: all of them, or those named.

Every workload reads the result that a user reads, such as the table of coefficients.
"""

import argparse
import compileall
import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from measure import beside, milliseconds, peak_megabytes, print_header, print_row, r_seconds, seconds
from workloads import numbers, sum_of, with_factors, with_gaps, with_weights

import pylm
from pylm import coef, data, lm, lmtest, sandwich, step, summary

MILLION, LOOPS = 1_000_000, 200
CARS = "mpg ~ wt + hp + factor(cyl)"
NUMERIC, FACTORS, ABSORBED = f"y ~ {sum_of(20)}", f"y ~ {sum_of(5)} + f + g", f"y ~ {sum_of(5)} | f + g"
Chooser = Callable[[dict], dict]


def coefficient_table(formula: str, frame: pd.DataFrame) -> object:
    return summary(lm(formula, frame, weights="w" if "w" in frame else None)).coefficients


def in_lm(formula: str) -> str:
    return f"coef(summary(lm({formula}, d)))"


def in_fixest(formula: str, weighted: bool = False) -> str:
    return f"coeftable(feols({formula}, d, vcov = 'iid'{', weights = ~w' * weighted}))"


def with_statsmodels(formula: str, frame: pd.DataFrame) -> object:
    result = smf.ols(formula, frame).fit()
    return result.params, result.bse, result.tvalues, result.pvalues


def plain_frame(n_rows: int = MILLION) -> pd.DataFrame:
    return numbers(n_rows, 20)


def factor_frame(n_rows: int = MILLION, n_levels: int = 200) -> pd.DataFrame:
    return with_factors(numbers(n_rows, 5), f=n_levels, g=50)


def small(chosen: Chooser) -> None:
    print_header("Small fits", "Work", "pylm, ms", "R's lm")
    cars, random, formula = data("mtcars"), np.random.default_rng(0), f"y ~ {sum_of(2)} + f"
    frame = with_factors(numbers(32, 2), f=3)
    cases = {
        "32 rows, 2 numbers, a 3-level factor": (
            frame,
            partial(coefficient_table, formula, frame),
            in_lm(formula),
        ),
        "mtcars, with `factor(cyl)` in the formula": (
            cars,
            partial(coefficient_table, CARS, cars),
            in_lm(CARS),
        ),
        "`coef` of a refit of mtcars on a resampled `subset`": (
            cars,
            lambda: coef(lm("mpg ~ wt + hp", cars, subset=random.integers(32, size=32))),
            "coef(lm(mpg ~ wt + hp, d, subset = sample.int(32, replace = TRUE)))",
        ),
    }
    for name, (rows, work, code) in chosen(cases).items():
        own = seconds(work, LOOPS)
        print_row(name, milliseconds(own), beside(*r_seconds(rows, [code], loops=LOOPS), own))


def fits(chosen: Chooser) -> None:
    print_header(
        "Large fits", "Work", "pylm, ms", "R's lm", "fixest", "statsmodels", "X'X alone", "pylm's extra MB"
    )
    # patsy needs brackets in a long sum.
    wide = " + ".join(f"({' + '.join(f'x{j + k}' for k in range(1, 51))})" for j in range(0, 1000, 50))
    cases = {
        "1,000,000 x 20 numbers": (plain_frame, NUMERIC, NUMERIC, NUMERIC),
        "1,000,000 rows, 5 numbers, factors of 200 and 50 levels": (factor_frame, FACTORS, ABSORBED, FACTORS),
        "20,000 x 1,000 numbers": (
            partial(numbers, 20_000, 1000),
            "y ~ .",
            "y ~ .[names(d)[-1]]",
            f"y ~ {wide}",
        ),
    }
    for name, (make, formula, for_fixest, for_patsy) in chosen(cases).items():
        frame = make()
        work = partial(coefficient_table, formula, frame)
        own = seconds(work)
        peers = r_seconds(frame, [in_lm(formula), in_fixest(for_fixest)])
        peers.append(seconds(partial(with_statsmodels, for_patsy, frame)))
        matrix = np.array(frame.select_dtypes("number").to_numpy().T, order="C")
        floor = milliseconds(seconds(partial(np.dot, matrix, matrix.T)))
        print_row(
            name,
            milliseconds(own),
            *(beside(peer, own) for peer in peers),
            floor,
            f"{peak_megabytes(work):.0f}",
        )


def beside_fixest(title: str, cases: dict) -> None:
    print_header(title, "Work", "pylm, ms", "fixest", "pylm's extra MB")
    for name, (make, formula, for_fixest) in cases.items():
        frame = make()
        work = partial(coefficient_table, formula, frame)
        own, [peer] = seconds(work), r_seconds(frame, [in_fixest(for_fixest, "w" in frame)])
        print_row(name, milliseconds(own), beside(peer, own), f"{peak_megabytes(work):.0f}")


def variations(chosen: Chooser) -> None:
    numeric = {
        "20 numbers, 18 with no effect": lambda: numbers(MILLION, 20, 2),
        "20 numbers, weights": lambda: with_weights(plain_frame()),
        "20 numbers, 6% of rows incomplete": lambda: with_gaps(plain_frame()),
        "20 numbers, one aliased": lambda: plain_frame().eval("x20 = x1 + x2"),
        "20 numbers, two nearly equal": lambda: plain_frame().eval("x20 = x1 + x20 / 1e5"),
    }
    factors = {
        "Factors as strings": lambda: factor_frame().astype({"f": str, "g": str}),
        "Factors, weights": lambda: with_weights(factor_frame()),
        "Factors, 6% of rows incomplete": lambda: with_gaps(factor_frame()),
    }
    cases = {name: (make, NUMERIC, NUMERIC) for name, make in numeric.items()}
    cases |= {name: (make, FACTORS, ABSORBED) for name, make in factors.items()}
    slopes = factor_frame, f"{FACTORS} + g:x1", "y ~ x2 + x3 + x4 + x5 | f + g[x1]"
    cases["Factors, and a slope for each of 50 levels"] = slopes
    beside_fixest("Variations on a million rows", chosen(cases))


def levels(chosen: Chooser) -> None:
    def numbered() -> pd.DataFrame:
        frame = factor_frame(n_levels=100_000)
        return frame.assign(f=frame.f.cat.codes.astype(int), g=frame.g.cat.codes.astype(int))

    cases = {
        "5,000 and 50 levels": (partial(factor_frame, n_levels=5000), FACTORS, ABSORBED),
        "100,000 and 50 levels": (partial(factor_frame, n_levels=100_000), FACTORS, ABSORBED),
        "The same, from integers with `factor()`": (
            numbered,
            f"y ~ {sum_of(5)} + factor(f) + factor(g)",
            ABSORBED,
        ),
    }
    beside_fixest("Many levels: a million rows, 5 numbers and two factors", chosen(cases))


def growth(chosen: Chooser) -> None:
    sizes = (MILLION // 10, MILLION, 10 * MILLION)
    print_header("Nanoseconds for each row", "Work", *(f"{size:,} rows" for size in sizes))
    cases = {
        "20 numbers": lambda n: partial(coefficient_table, NUMERIC, plain_frame(n)),
        "5 numbers and the two factors": lambda n: partial(coefficient_table, FACTORS, factor_frame(n)),
        "A fit and its `cooks_distance`, 10 numbers": lambda n: partial(
            after_fit, pylm.cooks_distance, "y ~ .", numbers(n, 10)
        ),
    }
    for name, work in chosen(cases).items():
        print_row(name, *(f"{seconds(work(size), most_runs=3) / size * 1e9:.0f}" for size in sizes))


def after_fit(method: Callable, formula: str, frame: pd.DataFrame) -> object:
    """A fit keeps some results, so each run needs a new one."""
    return method(lm(formula, frame))


def methods(chosen: Chooser) -> None:
    print_header("Selection and robust errors", "Work", "pylm, ms", "R")
    scope = f"~ {sum_of(30)}"
    few, many = partial(numbers, 10_000, 30, 15), lambda: with_factors(plain_frame(), f=1000)
    cases = {
        "`step` down from 30 candidates, 10,000 rows": (
            few,
            "y ~ .",
            lambda fit: coef(step(fit, trace=0)),
            "coef(step(fit, trace = 0))",
        ),
        "`step` up to them": (
            few,
            "y ~ 1",
            lambda fit: coef(step(fit, scope, trace=0)),
            f"coef(step(fit, {scope}, trace = 0))",
        ),
        "`vcovHC`, 1,000,000 x 20": (many, NUMERIC, sandwich.vcovHC, "vcovHC(fit)"),
        "`vcovHC`, HC1": (many, NUMERIC, partial(sandwich.vcovHC, type="HC1"), "vcovHC(fit, type = 'HC1')"),
        "`vcovCL`, 1,000 clusters": (
            many,
            NUMERIC,
            partial(sandwich.vcovCL, cluster="~ f"),
            "vcovCL(fit, d$f)",
        ),
    }
    for name, (make, formula, method, code) in chosen(cases).items():
        frame = make()
        own = seconds(partial(method, lm(formula, frame)))
        print_row(name, milliseconds(own), beside(*r_seconds(frame, [code], f"fit <- lm({formula}, d)"), own))


def designs(chosen: Chooser) -> None:
    frames = {
        "200,000 rows, 1,000 levels": factor_frame(200_000, 1000),
        "1,000,000 rows, 100,000 levels": factor_frame(MILLION, 100_000),
    }
    print_header("A fit and a method on large designs, in ms (extra MB)", "Method", *frames)
    cases = {
        "`coef`": coef,
        "`anova`": lambda fit: pylm.anova(fit).table,
        "`predict` with intervals": partial(pylm.predict, interval="confidence"),
        "`hatvalues`": pylm.hatvalues,
        "`coeftest` with HC1 errors": lambda fit: (
            lmtest.coeftest(fit, sandwich.vcovHC(fit, type="HC1")).table
        ),
        "`coeftest` with clustered errors": lambda fit: (
            lmtest.coeftest(fit, sandwich.vcovCL(fit, "~ f")).table
        ),
        "`bptest`": lambda fit: lmtest.bptest(fit).p_value,
        "`dwtest`": lambda fit: lmtest.dwtest(fit).p_value,
        "`resettest`": lambda fit: lmtest.resettest(fit).p_value,
    }
    for name, method in chosen(cases).items():
        works = [partial(after_fit, method, FACTORS, frame) for frame in frames.values()]
        print_row(
            name,
            *(f"{milliseconds(seconds(work, most_runs=1))} ({peak_megabytes(work):.0f})" for work in works),
        )


def imports(chosen: Chooser) -> None:
    compileall.compile_dir(Path(pylm.__file__).parent, quiet=1)  # as pip does on installing
    print_header("Importing", "After pandas", "Seconds")
    for name, statement in chosen(
        {f"`{own}`": own for own in ("import pylm", "import statsmodels.formula.api")}
    ).items():
        code = f"import pandas, time; start = time.time(); {statement}; print(time.time() - start)"
        print_row(
            name, f"{min(float(subprocess.check_output([sys.executable, '-c', code])) for _ in range(3)):.2f}"
        )


def main() -> None:
    tables = {
        own.__name__: own for own in (small, fits, variations, levels, growth, methods, designs, imports)
    }
    scripts = ("glm", "files")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join([*tables, *scripts]))
    parser.add_argument("--only", default="", metavar="TEXT", help="just the workloads whose names hold this")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", pylm.PylmWarning)  # some levels have a single row
    if unknown := set(arguments.tables) - {*tables, *scripts}:
        parser.error(f"no table is named {unknown.pop()}")
    for name in arguments.tables or [*tables, *(() if arguments.only else scripts)]:
        if name in scripts:
            subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
        else:
            tables[name](lambda cases: {key: own for key, own in cases.items() if arguments.only in key})


if __name__ == "__main__":
    main()
