"""A progress bar for long passes, on a terminal or in a notebook and nowhere else."""

import sys
from typing import Any

QUIET_SECONDS = 1.0


def is_watched() -> bool:
    """Whether a person is likely to see standard error as it is written."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def bar_options(pass_number: int) -> dict[str, Any]:
    return {
        "desc": f"Pass {pass_number}",
        "delay": QUIET_SECONDS,
        "leave": False,
        "disable": not is_watched(),
    }


def progress_bar(pass_number: int, unit: str, total: int | None) -> Any:
    """A bar that appears once the pass has run for a second."""
    from tqdm.auto import tqdm

    return tqdm(total=total, unit=f" {unit}", unit_scale=unit == "rows", **bar_options(pass_number))
