"""A progress bar for long passes, on a terminal or in a notebook and nowhere else."""

import sys
from typing import Any

QUIET_SECONDS = 1.0


def is_watched() -> bool:
    """Whether a person is likely to see standard error as it is written."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def progress_bar(pass_number: int, unit: str, total: int | None) -> Any:
    """A bar that appears once the pass has run for a second."""
    from tqdm import tqdm  # tqdm.auto would warn in every notebook that lacks widgets

    return tqdm(
        desc=f"Pass {pass_number}",
        total=total,
        unit=f" {unit}",
        unit_scale=unit == "rows",
        delay=QUIET_SECONDS,
        leave=False,
        disable=not is_watched(),
    )
