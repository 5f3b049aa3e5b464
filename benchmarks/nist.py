"""Print the table of docs/solver.md: correct digits on NIST's certified linear regressions.

The folder holds NAME.csv for each data set, and certified.json, which maps each NAME to its
"formula" and to NIST's certified "coef" and "se" as lists of strings. Without a folder, only Wampler1
and Wampler2 are run, which are exact polynomials and so can be built from their definitions.
"""

import argparse
import json
import math
import subprocess
import tempfile
import warnings
from decimal import Decimal
from pathlib import Path

import pandas as pd
from measure import print_header, print_row
from pyarrow import csv

from pylm import PylmWarning, lm, summary

MOST_DIGITS = 15
TOLS = {"Filip": 1e-10}  # the default drops its last column

_IN_R = """
given <- commandArgs(TRUE)
fit <- lm(as.formula(given[2]), read.csv(given[1]), tol = as.numeric(given[3]))
cat(sprintf("%a", suppressWarnings(coef(summary(fit)))[, 1:2]))
"""


def write_polynomials(folder: Path) -> None:
    """Wampler (1970): polynomials of degree 5 in 0, 1, ..., 20, with no error."""
    formula, certified = "y ~ x + I(x^2) + I(x^3) + I(x^4) + I(x^5)", {}
    for name, ratio in (("Wampler1", Decimal(1)), ("Wampler2", Decimal("0.1"))):
        coefficients = [ratio**power for power in range(6)]
        y = [sum(own * x**power for power, own in enumerate(coefficients)) for x in range(21)]
        pd.DataFrame({"y": y, "x": range(21)}).to_csv(folder / f"{name}.csv", index=False)
        certified[name] = {"formula": formula, "coef": list(map(str, coefficients)), "se": ["0"] * 6}
    (folder / "certified.json").write_text(json.dumps(certified))


def digits(values: list[float], certified: list[str]) -> float:
    """The fewest correct digits among the values. The error of a certified zero is taken as it is."""
    pairs = zip(map(Decimal, values), map(Decimal, certified), strict=True)
    worst = max(abs(value - exact) / (abs(exact) or 1) for value, exact in pairs)
    return min(MOST_DIGITS, -math.log10(worst)) if worst else MOST_DIGITS


def from_pylm(path: Path, formula: str, tol: float) -> list[float]:
    table = summary(lm(formula, csv.read_csv(path), tol=tol)).coefficients
    return [*table["Estimate"], *table["Std. Error"]]


def from_r(path: Path, formula: str, tol: float) -> list[float]:
    output = subprocess.check_output(["Rscript", "-", str(path), formula, str(tol)], input=_IN_R, text=True)
    return list(map(float.fromhex, output.split()))


def print_table(folder: Path) -> None:
    print_header("Correct digits of the coefficients / of their standard errors", "Data", "pylm", "R")
    for name, known in json.loads((folder / "certified.json").read_text()).items():
        n, cells = len(known["coef"]), []
        for fitter in (from_pylm, from_r):
            found = fitter(folder / f"{name}.csv", known["formula"], TOLS.get(name, 1e-7))
            cells.append(f"{digits(found[:n], known['coef']):.1f} / {digits(found[n:], known['se']):.1f}")
        print_row(name, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore", PylmWarning)  # of the perfect fits
    with tempfile.TemporaryDirectory() as temporary:
        if folder is None:
            write_polynomials(folder := Path(temporary))
        print_table(folder)


if __name__ == "__main__":
    main()
