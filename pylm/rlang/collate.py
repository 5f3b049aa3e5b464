"""R's order of strings (ICU, English), which decides a factor's reference level."""

from collections.abc import Iterable
from functools import cache
from typing import Any

_ASCII_ORDER = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"
# Letters of either case share a weight, and other control characters have none.
_WEIGHTS = bytes(max(0, _ASCII_ORDER.find(chr(code).lower())) for code in range(256))
_WEIGHTLESS = bytes(code for code in range(128) if chr(code).lower() not in _ASCII_ORDER)
# ICU takes curly quotes as variants of the straight ones; pyuca's older table does not.
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


@cache
def _unicode_collator() -> Any:
    import pyuca  # takes half a second, so ASCII labels go without it

    return pyuca.Collator()


def r_sorted(labels: Iterable[str]) -> list[str]:
    """The labels in the order of R's `sort`."""
    labels = list(labels)
    if all(map(str.isascii, labels)):
        labels.sort(key=str.swapcase)  # breaks the ties of the next sort
        return sorted(labels, key=lambda label: label.encode().translate(_WEIGHTS, _WEIGHTLESS))
    sort_key = _unicode_collator().sort_key
    return sorted(labels, key=lambda label: (sort_key(label.translate(_STRAIGHT_QUOTES)), label))
