"""Fitting `y ~ .` on files and printing the summary, beside one read of them by pyarrow.

Usage: python benchmarks/files.py [csv] [parquet] [--size SHARE]

At full size the CSV files have 200 MB each, and the Parquet files take 8 GB in the temporary folder.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from measure import print_header, print_row
from pyarrow import csv, parquet
from workloads import numbers, with_factors

from pylm import lm, summary
from pylm.solver.products import combined, dots

CSV_BYTES = 200_000_000
PARQUET_ROWS, PARQUET_FILES = 100_000_000, 20
RUNS, BARE_ROWS = 3, 40_000


def read(path: str) -> None:
    if path.endswith(".csv"):
        csv.read_csv(path)
        return
    for part in Path(path).iterdir():
        for _ in parquet.ParquetFile(part, pre_buffer=False).iter_batches(250_000):
            pass


def fit(path: str) -> None:
    str(summary(lm("y ~ .", path)))


def bare_passes(path: str) -> None:
    """The arithmetic of a fit and its quartiles on ten columns of Parquet, with no formula and no checks."""

    def cross_products(block: np.ndarray) -> None:
        block[1:11] -= 1
        dots(block, block)

    def residuals(block: np.ndarray) -> None:
        values = combined(np.ones((1, 11)), block[:11])[0]
        reached = values >= np.array([[0], [30], [30.1], [35], [35.1], [40], [40.1], [70]])
        values.compress(np.logical_xor.reduce(reached))
        list(map(np.count_nonzero, reached))

    def one_file(work: Callable[[np.ndarray], None], part: Path) -> None:
        block = np.ones((12, BARE_ROWS))  # BLAS is quickest with vectors in fours
        file = parquet.ParquetFile(part, pre_buffer=False, buffer_size=2**14)
        for batch in file.iter_batches(BARE_ROWS, use_threads=False):
            for row, column in enumerate(batch.columns, 1):
                block[row, : len(batch)] = column.to_numpy()
            work(block[:, : len(batch)])

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for work in (cross_products, residuals):
            list(pool.map(partial(one_file, work), Path(path).iterdir()))


def run_job(job: str, path: str) -> None:
    """Print the seconds on the clock, the seconds of all cores, and the peak megabytes of this process."""
    str(summary(lm("y ~ .", numbers(20, 2))))  # imports are not part of the work
    start, cpu_start = time.perf_counter(), time.process_time()
    {"read": read, "fit": fit, "bare": bare_passes}[job](path)
    times = time.perf_counter() - start, time.process_time() - cpu_start
    # getrusage would report the peak of the parent process if that were higher.
    status = Path("/proc/self/status").read_text()
    print(*times, int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6)


def measured(job: str, path: Path) -> list[float]:
    command = [sys.executable, __file__, "--job", job, str(path)]
    return list(map(float, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()))


def compare(path: Path, **names: str) -> None:
    """A row with the given name for each job."""
    runs = [[measured(job, path) for job in ("read", *names)] for _ in range(RUNS)]
    (read_time, read_cpu, _), *others = map(min, zip(*runs, strict=True))
    for name, (own_time, own_cpu, peak) in zip(names.values(), others, strict=True):
        ratios = f"{own_time / read_time:.1f}", f"{own_cpu / read_cpu:.1f}"
        print_row(name, f"{read_time:.2f}", f"{own_time:.2f}", *ratios, f"{peak:.0f}")


def text_files(folder: Path, size: float) -> None:
    kinds = {
        "10 numbers in full": lambda n_rows: numbers(n_rows, 9),
        "10 short numbers and a factor": lambda n_rows: with_factors(numbers(n_rows, 9), g=20).round(3),
    }
    for name, make in kinds.items():
        n_rows = int(size * CSV_BYTES * 1000 / len(make(1000).to_csv(index=False)))
        options = csv.WriteOptions(quoting_style="none")
        csv.write_csv(pa.Table.from_pandas(make(n_rows)), folder / "d.csv", options)
        compare(folder / "d.csv", fit=f"CSV of {(folder / 'd.csv').stat().st_size / 1e6:.0f} MB, {name}")


def parquet_files(folder: Path, size: float) -> None:
    n_rows = int(size * PARQUET_ROWS)
    n_files = max(1, round(size * PARQUET_FILES))
    for number in range(n_files):
        numbers(n_rows // n_files, 9, seed=number).to_parquet(
            folder / f"{number}.parquet", use_dictionary=False
        )
    compare(folder, fit=f"Parquet, {n_rows:,} rows of 10 numbers", bare="The same, by two bare passes")


def main() -> None:
    formats = {"csv": text_files, "parquet": parquet_files}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", help="csv, parquet or, by default, both")
    parser.add_argument("--size", type=float, default=1.0, help="the share of the full size, such as 0.1")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        return run_job(*arguments.job)
    if not set(arguments.formats) <= formats.keys():
        parser.error("the formats are csv and parquet")
    print_header("Files", "Data", "One read, s", "Fit, s", "Reads", "Reads in CPU time", "Peak MB")
    for name in arguments.formats or formats:
        with tempfile.TemporaryDirectory() as folder:
            formats[name](Path(folder), arguments.size)


if __name__ == "__main__":
    main()
