"""Time and memory, measured the same way in Python and in R."""

import os
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

SECONDS_FOR_EACH = 2.0
MOST_RUNS = 9

_R_TIMER = """
suppressMessages({{ library(fixest); library(sandwich) }})
setFixest_nthreads({threads}); setFixest_notes(FALSE)
column <- function(name) readBin(name, "double", {rows})
d <- data.frame({columns})
{setup}
seconds <- function(work) {{
  once <- function() {{
    gc()
    start <- Sys.time()
    for (i in 1:{loops}) work()
    as.double(Sys.time() - start, units = "secs")
  }}
  times <- once()
  for (run in seq_len(min({runs}, floor({budget} / times)))) times <- c(times, once())
  min(times) / {loops}
}}
cat({timings})
"""


def seconds(work: Callable[[], object], loops: int = 1, most_runs: int = MOST_RUNS) -> float:
    """The shortest time of several runs, or the time of one if that is long."""

    def once() -> float:
        start = time.perf_counter()
        for _ in range(loops):
            work()
        return time.perf_counter() - start

    first = once()
    return min([first, *(once() for _ in range(min(most_runs, int(SECONDS_FOR_EACH / first))))]) / loops


def r_seconds(frame: pd.DataFrame, codes: Sequence[str], setup: str = "", loops: int = 1) -> list[float]:
    """`seconds` of each piece of R code, in a new R that has the same data as `d`."""
    with tempfile.TemporaryDirectory() as folder:
        columns = []
        for name, values in frame.items():
            is_number = values.dtype.kind in "fi"
            numbers = values if is_number else values.astype("category").cat.codes
            numbers.to_numpy(dtype=float).tofile(Path(folder, str(name)))
            reading = "factor({})" if values.dtype == "category" else "{}" if is_number else "paste0('L', {})"
            columns.append(f"{name} = " + reading.format(f"column('{name}')"))
        script = _R_TIMER.format(
            threads=os.cpu_count(),
            rows=len(frame),
            columns=",\n".join(columns),
            setup=setup,
            loops=loops,
            budget=SECONDS_FOR_EACH,
            runs=MOST_RUNS,
            timings=",\n".join(f"seconds(function() {code})" for code in codes),
        )
        Path(folder, "script.R").write_text(script)
        output = subprocess.run(
            ["Rscript", "script.R"], cwd=folder, stdout=subprocess.PIPE, text=True, check=True
        )
    return [float(word) for word in output.stdout.split()]


def peak_megabytes(work: Callable[[], object]) -> float:
    """The most memory that Python and NumPy hold during the work, beyond what they held before."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def milliseconds(duration: float) -> str:
    return f"{duration * 1e3:,.0f}" if duration >= 0.01 else f"{duration * 1e3:.2g}"


def beside(peer: float, own: float) -> str:
    """A peer's time, and how many times as long it took."""
    return f"{milliseconds(peer)} ({peer / own:.1f}x)"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))
