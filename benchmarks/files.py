"""Fitting `y ~ .` on files and printing the summary, beside one read of them by pyarrow.

Usage: python benchmarks/files.py [csv] [parquet] [--size SHARE]

At full size the CSV files have 200 MB each, and the Parquet files take 8 GB in the temporary folder.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
from measure import print_header, print_row
from pyarrow import csv, parquet
from workloads import numbers, with_factors

from pylm import lm, summary

CSV_BYTES = 200_000_000
PARQUET_ROWS, PARQUET_FILES = 100_000_000, 20
RUNS = 3


def read(path: str) -> None:
    if path.endswith(".csv"):
        csv.read_csv(path)
        return
    for part in Path(path).iterdir():
        for _ in parquet.ParquetFile(part, pre_buffer=False).iter_batches(250_000):
            pass


def fit(path: str) -> None:
    str(summary(lm("y ~ .", path)))


def run_job(job: str, path: str) -> None:
    """Print the seconds on the clock, the seconds of all cores, and the peak megabytes of this process."""
    str(summary(lm("y ~ .", numbers(20, 2))))  # imports are not part of the work
    start, cpu_start = time.perf_counter(), time.process_time()
    {"read": read, "fit": fit}[job](path)
    times = time.perf_counter() - start, time.process_time() - cpu_start
    # getrusage would report the peak of the parent process if that were higher.
    status = Path("/proc/self/status").read_text()
    print(*times, int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6)


def measured(job: str, path: Path) -> list[float]:
    command = [sys.executable, __file__, "--job", job, str(path)]
    return list(map(float, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()))


def compare(name: str, path: Path) -> None:
    runs = [(measured("read", path), measured("fit", path)) for _ in range(RUNS)]
    (read_time, read_cpu, _), (fit_time, fit_cpu, peak) = map(min, zip(*runs, strict=True))
    ratios = f"{fit_time / read_time:.1f}", f"{fit_cpu / read_cpu:.1f}"
    print_row(name, f"{read_time:.2f}", f"{fit_time:.2f}", *ratios, f"{peak:.0f}")


def text_files(folder: Path, size: float) -> None:
    kinds = {
        "10 numbers in full": lambda n_rows: numbers(n_rows, 9),
        "10 short numbers and a factor": lambda n_rows: with_factors(numbers(n_rows, 9), g=20).round(3),
    }
    for name, make in kinds.items():
        n_rows = int(size * CSV_BYTES * 1000 / len(make(1000).to_csv(index=False)))
        options = csv.WriteOptions(quoting_style="none")
        csv.write_csv(pa.Table.from_pandas(make(n_rows)), folder / "d.csv", options)
        compare(f"CSV of {(folder / 'd.csv').stat().st_size / 1e6:.0f} MB, {name}", folder / "d.csv")


def parquet_files(folder: Path, size: float) -> None:
    n_rows = int(size * PARQUET_ROWS)
    n_files = max(1, round(size * PARQUET_FILES))
    for number in range(n_files):
        numbers(n_rows // n_files, 9, seed=number).to_parquet(
            folder / f"{number}.parquet", use_dictionary=False
        )
    compare(f"Parquet, {n_rows:,} rows of 10 numbers", folder)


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
