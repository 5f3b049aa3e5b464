"""Fit, or only read, a folder of Parquet files, and print the seconds and the peak megabytes."""

import sys
import time
from pathlib import Path

from pyarrow import parquet

from pylm import lm, summary


def main(job: str, folder: str) -> None:
    start = time.perf_counter()
    if job == "fit":
        str(summary(lm("y ~ .", folder)))
    else:
        for path in Path(folder).iterdir():
            for _ in parquet.ParquetFile(path, pre_buffer=False).iter_batches(250_000):
                pass
    # getrusage would report the peak of the parent process if that were higher.
    status = Path("/proc/self/status").read_text()
    print(time.perf_counter() - start, int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6)


if __name__ == "__main__":
    main(*sys.argv[1:])
